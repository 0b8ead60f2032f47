"""One BossaNova fit beside VLFeat with scikit-learn, for speed.py.

Both sides start from the photos, use every core, and have the paper's settings and SVM grid.
"""

import os
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import vlfeat
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import MinMaxScaler, normalize
from sklearn.svm import SVC

from cutis.data.images.reading import content_digest
from cutis.evaluation.splits import Split, inner_splits
from cutis.features.extraction import FeatureList
from cutis.features.frames import crop_frame
from cutis.features.photos.root_sift import RootSift, shrink
from cutis.learn.bag_of_words.bossanova import BossaNova
from cutis.parallel.threads import in_parallel

IMAGES = 60
WORDS, BINS = BossaNova.codebook_size, BossaNova.distance_bins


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


def peer_vectors(paths: list[Path]) -> np.ndarray:
    rng = np.random.default_rng(0)
    bags = list(in_parallel(peer_descriptors, paths))
    each = BossaNova.sample_size // len(bags)
    sample = np.concatenate(
        [rng.choice(bag, min(each, len(bag)), replace=False) for bag, _ in bags]
    )
    pca = PCA(BossaNova.components).fit(sample)
    sample = pca.transform(sample)
    codebook = rng.choice(sample, WORDS, replace=False)
    search = NearestNeighbors(n_neighbors=BossaNova.neighbours, algorithm="brute").fit(codebook)
    distances, words = (column[:, 0] for column in search.kneighbors(sample, 1))
    sigma = np.bincount(words, distances, WORDS) / np.bincount(words, None, WORDS).clip(1)
    sigma[sigma < 1e-4] = np.median(sigma)
    vectors = []
    for descriptors, quadrants in bags:
        distances, words = search.kneighbors(pca.transform(descriptors))
        vectors.append(peer_pooling(distances / sigma[words], words, quadrants))
    return MinMaxScaler((-1, 1)).fit_transform(np.array(vectors))


def run_peer(paths: list[Path], y: np.ndarray, groups: np.ndarray) -> None:
    X = peer_vectors(paths)

    def fit(choice: tuple[float, float, Split]) -> np.ndarray:
        cost, gamma, (train, test) = choice
        return SVC(C=cost, gamma=gamma).fit(X[train], y[train, 0]).decision_function(X[test])

    list(
        in_parallel(fit, product(BossaNova.costs, BossaNova.gammas, inner_splits(y, groups, 5, 0)))
    )


def run_cutis(paths: list[Path], y: np.ndarray, groups: np.ndarray) -> None:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["CUTIS_CACHE"] = cache
        X = FeatureList(RootSift(), paths, [content_digest(path) for path in paths])
        BossaNova().fit(X, y, groups)


def race(data: Path) -> list[float]:
    folder = data / "milk10k"
    table = pd.read_csv(folder / "metadata.csv").sort_values("lesion_id")[:IMAGES]
    paths = [folder / "images" / f"{name}.jpg" for name in table.isic_id]
    y = table.diagnosis_3.str.startswith("Melanoma", na=False).to_numpy(float)[:, None]
    clock = [time.perf_counter()]
    for run in (run_cutis, run_peer):
        run(paths, y, table.lesion_id.to_numpy())
        clock.append(time.perf_counter())
    return np.diff(clock).tolist()
