"""Shi and Malik's normalized cut into k parts, discretised as by Yu and Shi (2003)."""

import numpy as np

LEAST_AFFINITY = 0.001
LEAST_SIGMA = 0.1
"""In LUV units. Where most of a field is empty glass, the median distance is zero."""
STARTS = 4
ROUNDS = 30


def colour_affinities(colours: np.ndarray, pairs: np.ndarray, width: float) -> np.ndarray:
    """(n, n): exp(−d² / 2σ²) + 0.001 for adjacent `pairs` of colours d apart.

    σ is `width` times the median d. Zhang et al. give no affinity; this one is ours.
    """
    count = len(colours)
    a, b = np.divmod(np.unique(np.minimum(*pairs.T) * count + np.maximum(*pairs.T)), count)
    distances = np.linalg.norm(colours[a] - colours[b], axis=1)
    sigma = max(width * np.median(distances), LEAST_SIGMA)
    weights = np.zeros((count, count))
    weights[a, b] = weights[b, a] = np.exp(-0.5 * (distances / sigma) ** 2) + LEAST_AFFINITY
    return weights


def normalized_cut(weights: np.ndarray, k: int) -> np.ndarray:
    """(n,) part of each node of a connected graph: at most `k` parts."""
    if k >= len(weights):
        return np.arange(len(weights))
    embedding = _embed(weights, k)
    firsts = np.random.default_rng(0).integers(len(weights), size=STARTS)
    return max((_discretise(embedding, first) for first in firsts), key=lambda fit: fit[0])[1]


def _embed(weights: np.ndarray, k: int) -> np.ndarray:
    """(n, k) top eigenvectors of D^(−1/2) W D^(−1/2), with rows of unit length."""
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import eigsh

    a, b = (weights > 0).nonzero()
    scale = weights.sum(axis=1) ** -0.5
    normalised = csc_array((weights[a, b] * scale[a] * scale[b], (a, b)), weights.shape)
    # The wanted eigenvalues crowd just under 1; inverting about that point spreads them out.
    # A dense solver finds the same vectors, but holds the interpreter lock for much longer.
    start = np.random.default_rng(0).random(len(weights))
    vectors = eigsh(normalised, k, sigma=1.0001, v0=start)[1]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _discretise(embedding: np.ndarray, first: int) -> tuple[float, np.ndarray]:
    """Alternate the nearest partition and the best rotation; return their agreement and it."""
    k = embedding.shape[1]
    axes = embedding[[first]]
    while len(axes) < k:
        axes = np.vstack([axes, embedding[np.abs(embedding @ axes.T).sum(axis=1).argmin()]])
    agreement = 0.0
    for _ in range(ROUNDS):
        parts = (embedding @ axes.T).argmax(axis=1)
        left, singular, right = np.linalg.svd(np.eye(k)[parts].T @ embedding)
        if singular.sum() <= agreement + 1e-9:
            break
        axes, agreement = left @ right, singular.sum()
    return agreement, parts
