"""Time and memory on a huge slide: python benchmarks/slides.py DATA [--patches 4 32]

DATA holds `skin_he` and `wsss4luad`. The huge slide is 40,000 x 40,000 pixels of glass with
patches of real skin on it, 2048 x 1536 each, so its tile count can be chosen.
"""

import argparse
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from measuring import CUTIS, cost
from PIL import Image

import cutis
from cutis.data.images.staining import tissue_mask
from cutis.data.slides.slide import overview
from cutis.features.tiles.grid import Tiling

SIDE, BLOCK, MPP = 40_000, 512, 0.5
PATCH = (3, 4)
"""Rows and columns of blocks."""


def memory(arguments):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model = folder / "lung.cutis"
        cutis.train(arguments.data / "wsss4luad", mpp=MPP).save(model)
        for patches in arguments.patches:
            slide = folder / f"{patches}.tif"
            write_slide(slide, arguments.data, patches)
            command = ["annotate", slide, "--model", model, "--explain", folder / "evidence"]
            spent = cost(*CUTIS, *command, "--out", folder / "terms.csv")
            print(f"{SIDE:,} x {SIDE:,}, {len(tile_corners(slide)):,} tiles of tissue: {spent}")


def tile_corners(path):
    picture, size = overview(path)
    tiling, tiles = Tiling.of(size, 256, tissue_mask(picture))
    return [tuple(map(int, tiling.box(tile)[:2])) for tile in tiles]


def write_slide(path, data, patches):
    """A pyramid of two levels. Every block of glass is the same JPEG, encoded once."""
    fields = [Image.open(file) for file in sorted((data / "skin_he").glob("*.jpg"))]
    blocks = [field.crop((0, 0, BLOCK, BLOCK)) for field in fields]
    blocks.append(Image.new("RGB", (BLOCK, BLOCK), (243, 243, 243)))
    count, rng = -(-SIDE // BLOCK), np.random.default_rng()  # So that no run finds it cached.
    layout = np.full((count, count), -1)
    places = np.argwhere(np.ones(np.floor_divide(count - 1, PATCH))) * PATCH
    for y, x in rng.permutation(places)[:patches]:
        layout[y : y + PATCH[0], x : x + PATCH[1]] = rng.integers(len(fields), size=PATCH)
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for shrink in (1, 16):
            encoded = [imagecodecs.jpeg8_encode(np.asarray(b.reduce(shrink))) for b in blocks]
            file.write(
                (encoded[block] for block in layout.flat),
                shape=(SIDE // shrink, SIDE // shrink, 3),
                dtype=np.uint8,
                tile=(BLOCK // shrink,) * 2,
                compression="jpeg",
                subfiletype=int(shrink > 1),
                resolution=(1e4 / MPP / shrink,) * 2,
                resolutionunit="CENTIMETER",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--patches", type=int, nargs="+", default=[4, 32])
    memory(parser.parse_args())
