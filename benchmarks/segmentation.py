"""Lesion segmentation against scikit-image's chan_vese: python benchmarks/segmentation.py DATA

Every contour runs on one core, between the same median filter and morphology, from the same disc.
Photos are not cropped, so that they line up with their masks.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.segmentation import chan_vese

from cutis.features.photos.level_set import ITERATIONS, SMOOTHNESS, level_set
from cutis.features.photos.segmentation import COMPONENTS, Contour, lesion_mask, two_means
from cutis.parallel.threads import in_parallel


def scikit_image(grey: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Its "small disk" is `start`: centred, with a quarter of the shorter side as radius."""
    return chan_vese(grey, SMOOTHNESS, tol=0, max_num_iter=ITERATIONS, init_level_set="small disk")


CONTOURS = {"two-means": two_means, "level-set": level_set, "scikit-image": scikit_image}


def measure(mask_path: Path, contour: Contour) -> list[float]:
    """Processor seconds for a whole segmentation, then Dice under each choice of component."""
    name = mask_path.name.replace("_segmentation.png", ".jpg")
    grey = np.asarray(Image.open(mask_path.parents[1] / "images" / name).convert("L"))
    truth = np.asarray(Image.open(mask_path).convert("L")) > 0
    regions = []

    def once(smooth: np.ndarray, start: np.ndarray) -> np.ndarray:
        if not regions:
            regions.append(contour(smooth, start))
        return regions[0]

    start = time.thread_time()
    lesion_mask(grey, once)
    seconds = time.thread_time() - start
    masks = [lesion_mask(grey, once, component) for component in COMPONENTS]
    return [seconds, *(2 * (mask & truth).sum() / (mask.sum() + truth.sum()) for mask in masks)]


def race(data: Path) -> list[float]:
    mask = min(data.glob("ham10000/masks/*.png"))
    return [measure(mask, contour)[0] for contour in (two_means, two_means, scikit_image)][1:]


def report(name: str, masks: list[Path]) -> None:
    seconds, *dices = np.transpose(list(in_parallel(lambda p: measure(p, CONTOURS[name]), masks)))
    print(f"{name}, {len(masks)} images: median {1000 * np.median(seconds):,.1f} ms an image")
    for component, dice in zip(COMPONENTS, dices, strict=True):
        each = dice.round(3).tolist() if len(masks) <= 30 else ""
        print(f"  {component}: Dice mean {dice.mean():.3f}, median {np.median(dice):.3f}", each)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds ham10000")
    parser.add_argument("--sample", type=int, default=20, help="images for the slow contours")
    parser.add_argument("--skip", type=int, default=0, help="to continue an earlier sample")
    options = parser.parse_args()
    masks = sorted(options.data.glob("ham10000/masks/*.png"))
    order = np.random.default_rng(0).permutation(len(masks))
    sample = [masks[i] for i in order[options.skip :][: options.sample]]
    report("two-means", masks)
    for name in CONTOURS if sample else ():
        report(name, sample)


if __name__ == "__main__":
    main()
