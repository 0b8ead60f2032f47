"""Dense SIFT against VLFeat's flat window: python benchmarks/sift.py DATA"""

import sys
from pathlib import Path

import numpy as np
import vlfeat
from measuring import seconds
from PIL import Image
from threadpoolctl import threadpool_limits

from cutis.features.photos.root_sift import RootSift
from cutis.features.sift import describe, orientation_planes

SIZE = (387, 258)
"""What the Atlas's 768 x 512 shrinks to."""
BINS, STEP = RootSift.bin_sizes, RootSift.step


def shared_gradients(grey: np.ndarray) -> list:
    planes = orientation_planes(grey)
    return [describe(planes, size, STEP) for size in BINS]


CONTENDERS = {
    "VLFeat": lambda grey: [vlfeat.dense_sift(grey, size, STEP) for size in BINS],
    "cutis": shared_gradients,
}


def cosines(grey: np.ndarray) -> np.ndarray:
    """Of each pair of descriptors, leaving out flat patches, which have no direction."""
    ours, theirs = (
        np.concatenate([found[0] for found in CONTENDERS[name](grey)])
        for name in ("cutis", "VLFeat")
    )
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    return (ours * theirs).sum(axis=1)[lengths > 0] / lengths[lengths > 0]


def photos(data: Path) -> list[np.ndarray]:
    paths = sorted(data.glob("isic_uda1/images/*.jpg"))[:100]
    return [np.asarray(Image.open(p).convert("L").resize(SIZE), np.float32) / 255 for p in paths]


def race(data: Path) -> list[float]:
    greys = photos(data)
    with threadpool_limits(1):
        return [seconds(CONTENDERS[name], greys) for name in ("cutis", "VLFeat")]


if __name__ == "__main__":
    found = np.concatenate([cosines(grey) for grey in photos(Path(sys.argv[1]))])
    print(f"cosine: mean {found.mean():.7f}, least {found.min():.7f}")
