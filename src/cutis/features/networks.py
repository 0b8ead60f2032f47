"""Running a frozen network: through ONNX Runtime on a CPU, through PyTorch on CUDA."""

import ctypes
import sys
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cutis.errors import CutisError, check_choice
from cutis.features.batches import Batched
from cutis.features.cache import cache_section, discard, settings_key, writing_cache
from cutis.features.sessions import OnnxNetwork
from cutis.files import replacing
from cutis.progress import log
from cutis.workers import core_count

if TYPE_CHECKING:
    import torch

HALF = "float16"
PRECISIONS = ("int8", HALF, "float32")
GPU_BATCH = 16
GRAPH = "network.onnx"

Builder = Callable[[], "torch.nn.Module"]
Network = Callable[[np.ndarray], np.ndarray]
"""Takes one input with no batch axis, so that int8 scales never depend on its neighbours."""


def open_network(
    identity: tuple[object, ...], precision: str, build: Builder, example: np.ndarray | None = None
) -> Network:
    """`identity` names the weights and the architecture; `build` runs once on a CPU machine.

    Inputs are all shaped like `example`, or else like the module's attribute of that name.
    """
    check_choice("precision", precision, PRECISIONS)
    if precision != "int8" and has_cuda():
        return in_torch(build(), "cuda", half=precision == HALF)
    precision = "float32" if precision == HALF else precision  # A CPU gains nothing by halves.
    return OnnxNetwork(partial(_graph, identity, precision, build, example))


def _graph(
    identity: tuple[object, ...], precision: str, build: Builder, example: np.ndarray | None
) -> Path:
    folder = cache_section("networks") / settings_key(identity, precision)
    if folder.exists():
        if _is_intact(folder):
            return folder / GRAPH
        discard(folder)
    log.info("Preparing the network at %s for this machine; this happens once.", precision)
    from cutis.features.export import export

    # A cluster's workers all get here at once, and the first to finish may be reading its own.
    with writing_cache(), replacing(folder, first_stays=True) as scratch:
        scratch.mkdir()
        module = build()
        export(module, module.example if example is None else example, scratch / GRAPH, precision)
        (scratch / _checksum(scratch)).touch()
    return folder / GRAPH


def blank_square(side: int) -> np.ndarray:
    return np.zeros((side, side, 3), dtype=np.uint8)


def default_precision() -> str:
    return HALF if has_cuda() else "int8"


def settled_precision(asked: str) -> str:
    """The precision that was asked for, or this machine's default for "auto"."""
    precision = default_precision() if asked == "auto" else asked
    check_choice("precision", precision, PRECISIONS)
    return precision


def decoding_threads(precision: str) -> int | None:
    """With a GPU, enough to go on decoding while one batch runs and the next one waits."""
    return core_count() + 2 * GPU_BATCH if precision == HALF and has_cuda() else None


@cache
def has_cuda() -> bool:
    """Looks for the driver first, so that a machine without one never imports PyTorch."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def in_torch(module: "torch.nn.Module", device: str, half: bool = False) -> Network:
    """With `half`, matrix products are in float16 and in batches; the output is float32."""
    import torch

    module = module.eval().to(device)

    def run(batch: np.ndarray) -> np.ndarray:
        with torch.inference_mode(), torch.autocast(device, torch.float16, enabled=half):
            outputs = module(torch.tensor(batch, device=device)).float()
        if half and not outputs.isfinite().all():
            raise CutisError("this encoder overflows at float16. Train with --precision float32.")
        return outputs.cpu().numpy()

    return Batched(run, GPU_BATCH) if half else lambda one: run(one[None])[0]


def _is_intact(folder: Path) -> bool:
    return (folder / _checksum(folder)).exists()


def _checksum(folder: Path) -> str:
    """Damaged weights would still load, and give wrong scores."""
    crc = 0
    for path in sorted(folder.glob(f"{GRAPH}*")):
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                crc = zlib.crc32(block, crc)
    return f"{crc:08x}.crc"
