"""One BossaNova fold against VLFeat with scikit-learn: python benchmarks/bossanova.py DATA

Both sides start from the photos, use every core, and have the paper's settings. The peer's SVM
grid takes hours, so it stops after --peer-seconds: the time so far is a lower bound on its total.
"""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product, takewhile
from pathlib import Path

import numpy as np
import pandas as pd
import vlfeat
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import MinMaxScaler, normalize
from sklearn.svm import SVC

from cutis.data.images import content_digest
from cutis.data.subset import Subset
from cutis.evaluation.metrics import auc
from cutis.evaluation.splits import Split, inner_splits
from cutis.features.extraction import FeatureList
from cutis.features.frames import crop_frame
from cutis.features.root_sift import RootSift, shrink
from cutis.learn.bossanova import BossaNova
from cutis.workers import core_count, in_parallel

WORDS, BINS = BossaNova.codebook_size, BossaNova.distance_bins


@contextmanager
def stage(name: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"  {name}: {wall:.1f} s, {cpu:.1f} processor seconds", flush=True)


def run_cutis(paths: list[Path], y: np.ndarray, groups: np.ndarray, split: Split) -> None:
    train, test = split
    with tempfile.TemporaryDirectory() as cache:
        os.environ["CUTIS_CACHE"] = cache
        with stage("extraction into an empty cache, once for all folds"):
            X = FeatureList(RootSift(), paths, [content_digest(path) for path in paths])
        with stage("fold"):
            learner = BossaNova().fit(Subset(X, train), y[train], groups[train])
            scores = learner.decision_function(Subset(X, test))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"  peak memory {peak:.2f} GiB; AUC {auc(y[test, 0], scores[:, 0]):.3f}")


def peer_descriptors(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """RootSIFT, and the quadrant of each descriptor."""
    grey = shrink(crop_frame(Image.open(path).convert("RGB")).convert("L"), RootSift.max_pixels)
    pixels = np.asarray(grey, np.float32) / 255
    found = [vlfeat.dense_sift(pixels, size, RootSift.step) for size in RootSift.bin_sizes]
    sift, centres, contrast = map(np.concatenate, zip(*found, strict=True))
    sift[contrast < RootSift.min_contrast] = 0
    return np.sqrt(normalize(sift.clip(0), "l1")), (2 * centres >= grey.size) @ [1, 2]


def peer_pooling(ratios: np.ndarray, words: np.ndarray, quadrants: np.ndarray) -> np.ndarray:
    weights, slots = np.exp(-(ratios**2) / 2), quadrants[:, None] * WORDS + words
    bins = np.floor(BINS * (ratios - 0.6)).astype(int)
    inside = (bins >= 0) & (bins < BINS)
    z = np.bincount((slots * BINS + bins)[inside], weights[inside], 4 * WORDS * BINS)
    t = np.bincount(slots.ravel(), weights.ravel(), 4 * WORDS)
    cells = [np.vstack([part.reshape(4, -1).sum(axis=0), part.reshape(4, -1)]) for part in (z, t)]
    return np.hstack([normalize(np.sqrt(part)) for part in cells]).ravel()


def peer_vectors(paths: list[Path], train: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(0)
    with stage("VLFeat"):
        bags = list(in_parallel(peer_descriptors, paths))
    with stage("PCA and codebook"):
        each = BossaNova.sample_size // len(train)
        sample = np.concatenate([rng.choice(bags[row][0], each, replace=False) for row in train])
        pca = PCA(BossaNova.components).fit(sample)
        sample = pca.transform(sample)
        codebook = rng.choice(sample, WORDS, replace=False)
        search = NearestNeighbors(n_neighbors=BossaNova.neighbours, algorithm="brute").fit(codebook)
        distances, words = (column[:, 0] for column in search.kneighbors(sample, 1))
        sigma = np.bincount(words, distances, WORDS) / np.bincount(words, None, WORDS).clip(1)
        sigma[sigma < 1e-4] = np.median(sigma)
    with stage("encoding"):
        vectors = []
        for descriptors, quadrants in bags:
            distances, words = search.kneighbors(pca.transform(descriptors))
            vectors.append(peer_pooling(distances / sigma[words], words, quadrants))
        return MinMaxScaler((-1, 1)).fit_transform(np.array(vectors)[train])


def peer_grid(X: np.ndarray, y: np.ndarray, groups: np.ndarray, deadline: float) -> float:
    """Runs inner fits in random order until the deadline. Returns the seconds that would remain."""
    fits = list(product(BossaNova.costs, BossaNova.gammas, inner_splits(y, groups, 5, 0)))
    order = np.random.default_rng(0).permutation(len(fits))

    def fit(turn: int) -> np.ndarray | None:
        if turn >= core_count() and time.perf_counter() > deadline:
            return None
        cost, gamma, (train, test) = fits[order[turn]]
        return SVC(C=cost, gamma=gamma).fit(X[train], y[train, 0]).decision_function(X[test])

    start = time.perf_counter()
    outcomes = in_parallel(fit, range(len(fits)))
    done = len(list(takewhile(lambda scores: scores is not None, outcomes)))
    seconds = time.perf_counter() - start
    print(f"  {done} of the grid's {len(fits)} SVM fits: {seconds:.1f} s")
    return seconds / done * (len(fits) - done)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds milk10k")
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--side", choices=["both", "cutis", "peer"], default="both")
    parser.add_argument("--peer-seconds", type=float, default=400)
    options = parser.parse_args()
    folder = options.data / "milk10k"
    table = pd.read_csv(folder / "metadata.csv").sort_values("lesion_id")[: options.images]
    paths = [folder / "images" / f"{name}.jpg" for name in table.isic_id]
    y = table.diagnosis_3.str.startswith("Melanoma", na=False).to_numpy(float)[:, None]
    groups = table.lesion_id.to_numpy()
    train, test = inner_splits(y, groups, 10, 0)[0]
    print(f"{len(train)} training and {len(test)} test images")

    if options.side != "peer":
        with stage("cutis in all"):
            run_cutis(paths, y, groups, (train, test))
    if options.side != "cutis":
        deadline = time.perf_counter() + options.peer_seconds
        with stage("peer so far, measured"):
            remaining = peer_grid(peer_vectors(paths, train), y[train], groups[train], deadline)
        print(f"  the rest of the peer's grid, extrapolated: {remaining:.0f} s")


if __name__ == "__main__":
    main()
