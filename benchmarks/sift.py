"""Dense SIFT against VLFeat's flat window, on one core: python benchmarks/sift.py DATA"""

import argparse
import time
from pathlib import Path

import numpy as np
import vlfeat
from PIL import Image

from cutis.features.root_sift import RootSift
from cutis.features.sift import dense_sift, describe, orientation_planes

SIZE = (387, 258)
"""What the Atlas's 768 x 512 shrinks to."""
BINS, STEP = RootSift.bin_sizes, RootSift.step


def shared_gradients(grey: np.ndarray) -> list:
    planes = orientation_planes(grey)
    return [describe(planes, size, STEP) for size in BINS]


CONTENDERS = {
    "VLFeat": lambda grey: [vlfeat.dense_sift(grey, size, STEP) for size in BINS],
    "cutis": shared_gradients,
    "cutis, one call per size": lambda grey: [dense_sift(grey, size, STEP) for size in BINS],
}


def cosines(grey: np.ndarray) -> np.ndarray:
    """Of each pair of descriptors, leaving out flat patches, which have no direction."""
    ours, theirs = (
        np.concatenate([found[0] for found in CONTENDERS[name](grey)])
        for name in ("cutis", "VLFeat")
    )
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    return (ours * theirs).sum(axis=1)[lengths > 0] / lengths[lengths > 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds isic_uda1")
    parser.add_argument("--images", type=int, default=100)
    options = parser.parse_args()
    paths = sorted(options.data.glob("isic_uda1/images/*.jpg"))[: options.images]
    greys = [np.asarray(Image.open(p).convert("L").resize(SIZE), np.float32) / 255 for p in paths]

    found = np.concatenate([cosines(grey) for grey in greys])
    print(f"{len(greys)} images; cosine: mean {found.mean():.7f}, least {found.min():.7f}")
    seconds = {name: [] for name in CONTENDERS}
    for grey in greys:
        for name, run in CONTENDERS.items():
            start = time.perf_counter()
            run(grey)
            seconds[name].append(time.perf_counter() - start)
    for name, times in seconds.items():
        speed = np.median(seconds["VLFeat"]) / np.median(times)
        print(f"{name}: median {1000 * np.median(times):.1f} ms an image, {speed:.1f}x")


if __name__ == "__main__":
    main()
