"""A model trained at float16, scored so and in float32: python benchmarks/half_precision.py DATA

With a GPU it also races the timm script there. Without one, half precision is imitated: each
product's inputs and output are rounded to float16, and its sums are float32, as on tensor cores.
"""

import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import torch
from measuring import copies
from torch.nn import functional

import cutis
from cutis.features.networks import runtime

PRODUCTS = (
    functional.linear,
    functional.conv2d,
    functional.scaled_dot_product_attention,
    functional.gelu,
)
RACED = 5000


class Rounding(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function not in PRODUCTS:
            return function(*args, **(kwargs or {}))
        rounded = (a.half().float() if isinstance(a, torch.Tensor) else a for a in args)
        return function(*rounded, **(kwargs or {})).half().float()


def imitated(module, device, half):
    module.eval()

    def run(one):
        with torch.no_grad(), Rounding():
            return module(torch.tensor(one[None]))[0].numpy()

    return run


def agreement(data, folder):
    photos = sorted(data.glob("milk10k/images/*"))[:200]
    with ExitStack() as stack:
        if not runtime.has_cuda():
            torch.set_num_threads(1)
            stack.enter_context(patch.multiple(runtime, has_cuda=lambda: True, in_torch=imitated))
        model = cutis.train(data / "isic_uda1", precision="float16")
        model.save(folder / "half.cutis")
        halves = model.without_cache().screen(photos)
    with patch.object(runtime, "has_cuda", lambda: False):
        exact = cutis.load_model(folder / "half.cutis").without_cache().screen(photos)
    gap = (halves["p_melanoma"] - exact["p_melanoma"]).abs()
    changed = (halves["decision"] != exact["decision"]).sum()
    print(
        f"{gap.count()} new photos: differences up to {gap.max():.4f}; {changed} decisions differ"
    )
    return model


def race(model, data, folder):
    os.environ.update(WORKERS=str(len(os.sched_getaffinity(0))), BATCH="64")
    from peers import networks as peer

    photos = copies(sorted(data.glob("isic_uda1/images/*")), RACED, folder / "photos")
    peer.score(photos / "0.jpg")
    for name, score in {"cutis": model.screen, "timm": peer.score}.items():
        start = time.perf_counter()
        score(photos)
        print(f"{name}: {RACED / (time.perf_counter() - start):,.0f} photos a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CUTIS_CACHE"] = scratch
        trained = agreement(Path(sys.argv[1]), Path(scratch))
        if runtime.has_cuda():
            race(trained, Path(sys.argv[1]), Path(scratch))
