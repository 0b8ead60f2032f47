"""Instances as unit vectors in the training data's main directions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.data.bags import CellBag
from cutis.data.slides.feature_files import FeatureFile
from cutis.data.specimens import images_of
from cutis.learn.learner import Samples
from cutis.learn.numerics.scaling import Scaling
from cutis.storage.archive import Stored

SAMPLED_BAGS = 1024
SAMPLED_INSTANCES = 8192


@dataclass(frozen=True, eq=False)
class UnitEmbedding(Stored, kind="UnitEmbedding"):
    """Projects instances onto the principal axes, and scales each to unit length.

    z = u / |u|, u = (x - mean) @ axes. At unit length, no odd cell outshouts the others.
    """

    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, X: Samples, components: int, seed: int) -> tuple[Self, np.ndarray]:
        """Fit the embedding, and give the second moment of z's change under the nuisance probes."""
        instances, probes = _sample(X, np.random.default_rng(seed))
        scaling = Scaling.fit(instances)
        standard = scaling(instances)
        variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        axes = (scaling.factor[:, None] * axes[:, -components:]).astype(np.float32)
        changes = probes @ axes / np.sqrt(max(variances[-components:].sum(), 1e-12))
        nuisance = changes.T @ changes / max(len(changes), 1)
        return cls(scaling.mean.astype(np.float32), axes), nuisance

    def __call__(self, bag: object) -> np.ndarray:
        """Embed a bag as (instances, components) float32."""
        if isinstance(bag, FeatureFile):
            return np.vstack([*map(self, bag.blocks())])
        if isinstance(bag, CellBag):  # Decoding folds into the projection, which saves a pass.
            points = bag.instances.astype(np.float32) @ (bag.step[:, None] * self.axes)
            points += (bag.low - self.mean) @ self.axes
        else:
            points = (np.asarray(bag, dtype=np.float32) - self.mean) @ self.axes
        points /= np.sqrt(np.einsum("ij,ij->i", points, points) + 1e-12)[:, None]
        return points


def _sample(X: Samples, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw instances and probes equally from each sampled bag, so a large slide counts once."""
    rows = np.sort(rng.permutation(len(X))[:SAMPLED_BAGS])
    each = -(-SAMPLED_INSTANCES // len(rows))
    instances, probes = [], []
    for row in rows:
        images = images_of(X[int(row)])
        bag = images[rng.integers(len(images))]
        if isinstance(bag, CellBag):
            codes = rng.choice(bag.instances, min(each, len(bag.instances)), replace=False)
            instances.append(bag.low + bag.step * codes)
            probes.append(rng.permutation(bag.nuisance)[:each])
        elif isinstance(bag, FeatureFile):
            instances.append(bag.sample(each, rng))
        else:
            instances.append(rng.permutation(np.asarray(bag, dtype=np.float32))[:each])
    return np.vstack(instances), np.vstack([instances[0][:0], *probes])
