"""Representation D1 of Zhang et al. (2014): a field as a bag of normalized-cut regions.

The cut is Shi and Malik's, into k parts, and is discretised as by Yu and Shi (2003).
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from cutis.data.bags import BLOCK, TissueBag, stretch
from cutis.features.regions.appearance import cell_means, describe_regions, label_means, to_luv
from cutis.features.regions.superpixels import merge_strays, superpixels, touching
from cutis.features.working_size import FieldExtractor

CELL = 2
"""Regions are cut on cells of this many pixels a side; features use every pixel."""
PALETTE_SAMPLE = (56, 42)
LEAST_AFFINITY = 0.001
LEAST_SIGMA = 0.1
"""In LUV units. Where most of a field is empty glass, the median distance is zero."""
STARTS = 4
ROUNDS = 30


@dataclass(frozen=True)
class Regions(FieldExtractor, kind="Regions"):
    """Cuts a field into regions and gives features 1-9. `TissueGraph` adds the other 17."""

    regions: int = 11
    """The k of the cut. Merging may leave fewer."""
    smallest_region: int = 1500
    """Pixels, in a field of the working area. Smaller pictures scale it by their area."""
    superpixels: int = 600
    compactness: float = 20.0
    """The LUV distance that counts as much as one superpixel's width."""
    affinity_width: float = 0.6
    """σ, in median colour distances. At 1, epidermis often fuses with a dense dermis."""

    @property
    def most_instances(self) -> int:
        return self.regions

    def prepare(self) -> None:
        super().prepare()
        self.check_range("regions", 1, 100)
        self.check_range("smallest_region", 0)
        self.check_range("superpixels", max(self.regions, 16), 4000)
        self.check_range("compactness", 1, 1000)
        self.check_range("affinity_width", 0.01, 100)

    def __call__(self, picture: Image.Image) -> TissueBag:
        field = self.working_field(picture)
        luv = to_luv(np.asarray(field))
        regions = self._cut(cell_means(luv, CELL))
        pixels = _palette_indices(field)
        return TissueBag(
            instances=describe_regions(luv, stretch(regions, luv.shape)),
            regions=regions,
            pixels=pixels,
            palette=label_means(luv, pixels, 256).astype(np.float32),
        )

    def _cut(self, cells: np.ndarray) -> np.ndarray:
        patches = superpixels(cells, self.superpixels, self.compactness)
        if not patches.any():
            return patches.astype(np.int8)
        colours = label_means(cells, patches, patches.max() + 1)
        weights = colour_affinities(colours, touching(patches), self.affinity_width)
        parts = normalized_cut(weights, self.regions)
        floor = max(self.smallest_region * patches.size / self.working_area, (BLOCK / CELL) ** 2)
        return merge_strays(parts.take(patches), cells, floor).astype(np.int8)


def _palette_indices(field: Image.Image) -> np.ndarray:
    """Reduce a field to (height, width) uint8 indices of a palette, made from a quick sample."""
    sample = field.resize(PALETTE_SAMPLE, Image.Resampling.NEAREST)
    palette = sample.quantize(256, Image.Quantize.MEDIANCUT)  # Pillow's default varies by release.
    return np.array(field.quantize(palette=palette, dither=Image.Dither.NONE))


def colour_affinities(colours: np.ndarray, pairs: np.ndarray, width: float) -> np.ndarray:
    """Weigh adjacent `pairs` of colours d apart by exp(−d² / 2σ²) + 0.001, as an (n, n) matrix.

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
    """Cut a connected graph into at most `k` parts, and return each node's part."""
    if k >= len(weights):
        return np.arange(len(weights))
    embedding = _embed(weights, k)
    firsts = np.random.default_rng(0).integers(len(weights), size=STARTS)
    return max((_discretise(embedding, first) for first in firsts), key=lambda fit: fit[0])[1]


def _embed(weights: np.ndarray, k: int) -> np.ndarray:
    """Embed the nodes by the top k eigenvectors of D^(−1/2) W D^(−1/2), in rows of unit length."""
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
