"""Tiles per second beside a plain OpenSlide and timm loop, and memory on a huge slide.

    python benchmarks/slides.py DATA [speed] [memory] [--patches 4 32]

DATA holds `skin_he` and `wsss4luad`. The huge slide is 40,000 x 40,000 pixels of glass with
patches of real skin on it, 2048 x 1536 each, so its tile count can be chosen.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import imagecodecs
import numpy as np
import openslide
import tifffile
from PIL import Image

import cutis
from cutis.data.slides import _overview, overview
from cutis.data.staining import tissue_mask
from cutis.features.tiles import TissueTiles
from cutis.features.tiling import Tiling

SIDE, BLOCK, MPP = 40_000, 512, 0.5
PATCH = (3, 4)
"""Rows and columns of blocks."""
BATCH = 16


def speed(arguments):
    """Both sides encode the same tiles. Only cutis's time includes finding the tissue."""
    import timm
    import torch

    path = arguments.data / "skin_he" / "CMU-1-Small-Region.svs"
    extractor = TissueTiles().pinned().for_scoring()
    extractor.prepare()
    network = timm.create_model(extractor.encoder, pretrained=True, img_size=224).eval()
    settings = timm.data.resolve_model_data_config(network)
    transform = timm.data.create_transform(**settings | {"input_size": 224, "crop_pct": 1.0})
    with torch.inference_mode():
        network(torch.zeros(1, 3, 224, 224))

    def plain():
        with openslide.OpenSlide(path) as slide, torch.inference_mode():
            for start in range(0, len(corners), BATCH):
                regions = (slide.read_region(at, 0, (256, 256)) for at in corners[start:][:BATCH])
                network(torch.stack([transform(region.convert("RGB")) for region in regions]))

    def ours():
        _overview.cache_clear()
        extractor.of_source(path, 1.0)

    corners = tile_corners(path)
    for name, run in [("cutis", ours), ("OpenSlide and timm", plain)] * 2:
        wall, cpu = time.perf_counter(), time.process_time()
        run()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        count = len(corners)
        print(f"{name}: {count} tiles, {count / wall:.1f} per s, {count / cpu:.1f} per CPU s")


def memory(arguments):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model = folder / "lung.cutis"
        cutis.train(arguments.data / "wsss4luad", mpp=MPP).save(model)
        for patches in arguments.patches:
            slide = folder / f"{patches}.tif"
            write_slide(slide, arguments.data, patches)
            command = ["annotate", slide, "--model", model, "--explain", folder / "evidence"]
            start = time.perf_counter()
            child = subprocess.Popen(
                [sys.executable, "-c", REPORTING, *command, "--out", folder / "terms.csv"],
                stdout=subprocess.PIPE,
                text=True,
            )
            peak = child.communicate()[0].split()[1]
            assert child.returncode == 0
            print(
                f"{SIDE:,} x {SIDE:,}, {len(tile_corners(slide)):,} tiles of tissue: "
                f"{int(peak) / 1024:,.0f} MB at the peak, {time.perf_counter() - start:.0f} s",
                flush=True,
            )


# A child's getrusage starts from its parent's peak, so the child reads its own. Linux only.
REPORTING = """
import atexit, cutis.cli
atexit.register(lambda: print(*(n for n in open("/proc/self/status") if "VmHWM" in n)))
cutis.cli.main()
"""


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
    parts = {part.__name__: part for part in (speed, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--patches", type=int, nargs="+", default=[4, 32])
    given = parser.parse_args()
    for part in given.parts or parts:
        parts[part](given)
