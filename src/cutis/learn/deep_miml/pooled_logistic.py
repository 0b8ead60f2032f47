"""Logistic regression through a soft maximum over instances, for many columns at once."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from cutis.learn.calibration import sigmoid
from cutis.learn.deep_miml.drawn_cells import DrawnCells
from cutis.learn.numerics.pooling import soft_maximum
from cutis.parallel.threads import in_parallel
from cutis.storage.cache import cache_section, writing_cache

HELD_BYTES = 192 << 20
INSTANCES_AT_ONCE = 4096
CURVATURE = 0.12
"""A typical p(1 - p) along the way, for the preconditioner."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Where the bags and images lie in one batch of spooled instances."""

    rows: slice
    """Its bags, among all."""
    bag_starts: np.ndarray
    """Where each bag's instances begin."""
    image_starts: np.ndarray
    """Likewise for each image. A specimen's bag has several."""
    shape: tuple[int, int]


class Spool:
    """Holds bags in a temporary file and reads them back in batches, until it is closed.

    Each bag is a list of (instances, features) float32 arrays, one per image. Close it.
    """

    def __init__(self, bags: Iterable[list[np.ndarray]]) -> None:
        folder = str(cache_section("features"))  # The system's own is often held in memory.
        self._file = tempfile.SpooledTemporaryFile(HELD_BYTES, dir=folder)  # noqa: SIM115
        self._batches: list[Batch] = []
        sizes: list[list[int]] = []
        for images in bags:
            with writing_cache():
                self._file.writelines(image.tobytes() for image in images)
            sizes.append([len(image) for image in images])
            self.width = images[0].shape[1]
            if sum(map(sum, sizes)) >= INSTANCES_AT_ONCE:
                self._end_batch(sizes)
        if sizes:
            self._end_batch(sizes)

    def __iter__(self) -> Iterator[tuple[Batch, np.ndarray]]:
        self._file.seek(0)
        for batch in self._batches:
            instances = np.empty(batch.shape, dtype=np.float32)
            self._file.readinto(instances.data)
            yield batch, instances

    def images(self) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each image's bag number and its instances."""
        for batch, instances in self:
            starts = batch.image_starts
            owners = batch.rows.start + np.searchsorted(batch.bag_starts, starts, "right") - 1
            yield from zip(owners.tolist(), np.split(instances, starts[1:]), strict=True)

    def close(self) -> None:
        self._file.close()

    def _end_batch(self, sizes: list[list[int]]) -> None:
        first = self._batches[-1].rows.stop if self._batches else 0
        bags, images = np.cumsum([0, *map(sum, sizes)]), np.cumsum([0, *np.concatenate(sizes)])
        rows = slice(first, first + len(sizes))
        self._batches.append(Batch(rows, bags[:-1], images[:-1], (int(bags[-1]), self.width)))
        sizes.clear()


@dataclass(frozen=True, eq=False)
class PooledLogistic:
    """Logistic regression on bags, each scored by the soft maximum of its instances.

    A column's loss is Σ_bags weight * cross-entropy(y, soft_maximum(w·z) + b) + wᵀ penalty w / 2.

    A column is one term in one fold, so that a pass over the disk serves them all.
    """

    bags: Spool
    y: np.ndarray
    weight: np.ndarray
    """(columns, bags), like `y`. Zero hides a bag from a column."""
    penalty: np.ndarray
    sharpness: float
    drawn: DrawnCells | None = None
    """A further loss on the same w. Its intercept follows b among the parameters."""
    classes: int = 0
    """If not zero, each run of this many columns shares one softmax, and has the same weights."""

    def solve(self, passes: int) -> np.ndarray:
        """Minimise the loss by L-BFGS, giving (columns, features + 1) with the intercept last."""
        from scipy.optimize import minimize

        root = self._inverse_root()

        def whitened(flat: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.loss(flat.reshape(len(self.y), -1) @ root.T)
            return value, (gradient @ root).ravel()

        start, limits = np.zeros(len(self.y) * len(root)), {"maxiter": passes, "ftol": 1e-5}
        found = minimize(whitened, start, jac=True, method="L-BFGS-B", options=limits)
        return (found.x.reshape(len(self.y), -1) @ root.T)[:, : len(self.penalty) + 1]

    def loss(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        width = len(self.penalty)
        weights, intercepts = parameters[:, :width].astype(np.float32), parameters[:, [width]]

        def of_batch(item: tuple[Batch, np.ndarray]) -> tuple[float, np.ndarray]:
            batch, instances = item
            pooled, shares = soft_maximum(weights @ instances.T, batch.bag_starts, self.sharpness)
            logits, y, weight = (
                pooled + intercepts,
                self.y[:, batch.rows],
                self.weight[:, batch.rows],
            )
            losses, p = self._cross_entropy(logits, y)
            errors = (weight * (p - y)).astype(np.float32)
            shares *= errors.repeat(np.diff(batch.bag_starts, append=len(instances)), axis=1)
            value = (weight * losses).sum()
            return value, np.column_stack([shares @ instances, errors.sum(axis=1)])

        gradient = np.zeros_like(parameters)
        gradient[:, :width] = parameters[:, :width] @ self.penalty
        total = (gradient * parameters).sum() / 2
        for value, slope in in_parallel(of_batch, self.bags):
            total += value
            gradient[:, : width + 1] += slope
        if self.drawn:
            value, slope = self.drawn.loss(weights, parameters[:, -1:])
            total += value
            gradient[:, np.r_[:width, -1]] += slope
        return total, gradient

    def _cross_entropy(self, logits: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The loss and the probability of each column and bag."""
        if not self.classes:
            return np.logaddexp(0, logits) - y * logits, sigmoid(logits)
        runs = logits.reshape(-1, self.classes, logits.shape[1])
        logs = (runs - np.logaddexp.reduce(runs, axis=1, keepdims=True)).reshape(logits.shape)
        return -y * logs, np.exp(logs)

    def _inverse_root(self) -> np.ndarray:
        """The matrix that whitens the search, from the curvature at the bags' means."""
        hessian = np.pad(self.penalty, (0, 1)).astype(float)
        for batch, instances in self.bags:
            means = [bag.mean(axis=0) for bag in np.split(instances, batch.bag_starts[1:])]
            design = np.column_stack([means, np.ones(len(means))])
            hessian += CURVATURE * design.T @ design
        if self.drawn:
            hessian, own = np.pad(hessian, (0, 1)), np.r_[: len(self.penalty), -1]
            hessian[np.ix_(own, own)] += CURVATURE * self.drawn.moments()
            hessian[-1, -1] += 1  # In case no cell has any weight.
        values, vectors = np.linalg.eigh(hessian)
        return vectors / np.sqrt(values)
