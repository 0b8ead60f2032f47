"""Instances from a grid of blocks: their SIFT descriptors, or their clusters.

These are representations D2 to D4 of Zhang et al. (2014). D4 follows Chen and Wang (2004).
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from cutis.data.bags import BLOCK, RegionBag, stretch
from cutis.features.regions.appearance import cell_means, describe_regions, to_luv, wavelet_energies
from cutis.features.sift import dense_sift
from cutis.features.working_size import FieldExtractor

BYTE_SCALE = 512
"""Lowe's scale for storing a unit descriptor as bytes."""
SAMPLED_BLOCKS = 4096
ROUNDS = 10


@dataclass(frozen=True)
class BlockSift(FieldExtractor, kind="BlockSift"):
    """Gives a bag of (blocks, 128) uint8 descriptors, row by row, with the grid of their blocks."""

    descriptors: int = 0
    """How many blocks to keep, as a sample that depends only on the field's size. 0 keeps all."""

    @property
    def most_instances(self) -> int:
        blocks = self.working_area // BLOCK**2
        return min(self.descriptors or blocks, blocks)

    def prepare(self) -> None:
        super().prepare()
        self.check_range("descriptors", 0)

    def __call__(self, picture: Image.Image) -> RegionBag:
        grey = np.asarray(self.working_field(picture).convert("L"), np.float32) / 255
        # A descriptor spans four blocks, so mirrored margins let one sit on every block.
        descriptors = dense_sift(np.pad(grey, (BLOCK, 2 * BLOCK), "reflect"), BLOCK, BLOCK)[0]
        shuffled = np.random.default_rng(0).permutation(len(descriptors))
        kept = np.sort(shuffled[: self.descriptors or None])
        grid = np.full(np.floor_divide(grey.shape, BLOCK), -1, np.min_scalar_type(-len(kept)))
        grid.flat[kept] = np.arange(len(kept))
        return RegionBag(np.minimum(descriptors[kept] * BYTE_SCALE, 255).astype(np.uint8), grid)


@dataclass(frozen=True)
class SampledSift(BlockSift, kind="SampledSift"):
    """Gives a sample of the descriptors, which are themselves the instances (D3)."""

    descriptors: int = 256


@dataclass(frozen=True)
class BlockClusters(FieldExtractor, kind="BlockClusters"):
    """Clusters blocks by colour and texture, and gives each cluster's features 1-9 as a bag."""

    most_clusters: int = 16
    least_gain: float = 0.1
    """k grows from 2 while one more cluster removes this share of the squared error."""

    def prepare(self) -> None:
        super().prepare()
        self.check_range("most_clusters", 2, 100)
        self.check_range("least_gain", 0, 1)

    def __call__(self, picture: Image.Image) -> RegionBag:
        luv = to_luv(np.asarray(self.working_field(picture)))
        grid = np.dstack([cell_means(luv, BLOCK), wavelet_energies(luv)])
        blocks = grid.reshape(-1, grid.shape[2]).astype(float)
        sample = blocks[np.random.default_rng(0).permutation(len(blocks))[:SAMPLED_BLOCKS]]
        clusters = np.unique(_nearest(blocks, self._centres(sample))[0], return_inverse=True)[1]
        regions = clusters.reshape(grid.shape[:2]).astype(np.int8)
        return RegionBag(describe_regions(luv, stretch(regions, luv.shape)), regions)

    def _centres(self, blocks: np.ndarray) -> np.ndarray:
        centres, error = _add_cluster(blocks, blocks.mean(axis=0, keepdims=True))
        for _ in range(2, self.most_clusters):
            more, new_error = _add_cluster(blocks, centres)
            if new_error >= (1 - self.least_gain) * error:
                break
            centres, error = more, new_error
        return centres


def _add_cluster(blocks: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, float]:
    """Split the worst cluster along its main axis and run k-means: centres and squared error."""
    clusters, errors = _nearest(blocks, centres)
    worst = np.bincount(clusters, errors).argmax()
    offsets = blocks[clusters == worst] - centres[worst]
    variances, axes = np.linalg.eigh(offsets.T @ offsets / max(len(offsets), 1))
    step = np.sqrt(variances[-1]) * axes[:, -1]
    halves = [centres[worst] - step, centres[worst] + step]
    centres = np.vstack([np.delete(centres, worst, axis=0), *halves])
    for _ in range(ROUNDS):
        members = np.eye(len(centres)).take(_nearest(blocks, centres)[0], axis=1)
        sizes = members.sum(axis=1, keepdims=True)
        np.divide(members @ blocks, sizes, out=centres, where=sizes > 0)
    return centres, _nearest(blocks, centres)[1].sum()


def _nearest(blocks: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find each block's nearest centre and its squared distance."""
    from scipy.cluster.vq import vq

    clusters, distances = vq(blocks, centres, check_finite=False)
    return clusters, distances**2
