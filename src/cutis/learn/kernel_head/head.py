"""The `encoder` method's learner: kernel ridge regression that stores nobody's embedding."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from cutis.data.bags import Subset
from cutis.errors import CutisError
from cutis.learn.calibration import CalibratedLearner
from cutis.learn.learner import Samples, as_targets
from cutis.learn.numerics.scaling import mean_and_deviation
from cutis.parallel.threads import in_parallel, one_blas_thread

GROUPS_PER_LANDMARK = 4
ROWS_AT_ONCE = 2048
ONE_PHOTO = 8
"""Its flips and turns, which are not worth starting threads for."""
USUAL_SHARE = 0.995
FEWEST_LANDMARKS = 10
"""With fewer, the head cannot say what is unusual."""
GAMMA_SHARE_OF_A_DISTRIBUTION = 0.25
"""A rare class has no case near most photos of it, so it needs a kernel that reaches further."""


@dataclass(eq=False)
class KernelHead(CalibratedLearner, kind="KernelHead"):
    """Kernel ridge regression on one vector per photo.

    It approximates the kernel k(x, z) = exp(-|x - z|²) on standardised vectors by two parts.

    Vectors are scaled so that their mean squared length is `gamma`. Then

        k(x, z) = e(x) e(z) (1 + 2 x·z + ...),  e(x) = exp(-|x|²),

    whose first-order term, the features √2 e(x) x, is kept exactly. Nyström features on landmarks
    supply the curvature. Landmarks alone span too few directions to match the exact kernel.

    Each landmark is the mean of four similar groups, and no group is in two. Calibration and
    thresholds come from leave-one-group-out scores.
    """

    takes_vectors: ClassVar[bool] = True
    small_fit: ClassVar[int] = 3000

    gamma: float = 1.0
    ridge: float = 0.3
    landmarks: int = 1024

    def fit(self, X: Samples, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        import scipy.linalg  # noqa: F401  Its BLAS has to be loaded to be limited.

        if min(self.gamma, self.ridge, self.landmarks) <= 0:
            raise CutisError("gamma, ridge and landmarks must be above zero.")
        groups = np.unique(np.arange(len(y)) if groups is None else groups, return_inverse=True)[1]
        with one_blas_thread:  # Its sums then run in one order, whatever the number of cores.
            return self._fit(X, as_targets(y), groups)

    def _fit(self, X: Samples, y: np.ndarray, groups: np.ndarray) -> Self:
        from cutis.learn.kernel_head.grouped_ridge import grouped_ridge

        self._fit_scaling(X)
        self.landmarks_ = self._place_landmarks(X, groups)
        for derived in ("_lengths", "_spread"):
            vars(self).pop(derived, None)
        count = len(self.landmarks_)
        values, vectors = np.linalg.eigh(self._similarity(self.landmarks_).astype(float))
        whitening = (vectors / np.sqrt(np.maximum(values, 1e-3))).astype(np.float32)

        def design(rows: np.ndarray) -> np.ndarray:
            phi = self._expand(self._scaled(X, rows))
            phi[:, :count] = phi[:, :count] @ whitening
            return phi

        shares = np.nansum(y, axis=0) / np.maximum((~np.isnan(y)).sum(axis=0), 1)
        weights, held_out = grouped_ridge(design, y - shares, groups, self.ridge)
        self.weights_ = np.vstack([whitening @ weights[:count], weights[count:]], dtype=np.float32)
        self.usual_distance_ = self._usual_distance(X)
        if self.distribution and len(coarse := np.flatnonzero(np.isnan(y).any(axis=1))):
            # A class's fit never saw the cases that may or may not be of it.
            unseen = self.decision_function(Subset(X, coarse))
            held_out[coarse] = np.where(np.isnan(y[coarse]), unseen, held_out[coarse])
        self.calibrate(held_out, y)
        return self

    def decision_function(self, X: Samples) -> np.ndarray:
        def scores(rows: np.ndarray) -> np.ndarray:
            return self._expand(self._scaled(X, rows)) @ self.weights_

        parts = in_parallel(scores, _chunks(len(X)), alone=lambda rows: len(rows) <= ONE_PHOTO)
        return np.concatenate(list(parts)).astype(float)

    def novelty(self, X: Samples) -> np.ndarray:
        """The squared distance to the nearest landmark, over what is usual."""
        if not self.usual_distance_:
            return np.zeros(len(X))
        return (
            self._distances(self._scaled(X, np.arange(len(X)))).min(axis=1) / self.usual_distance_
        )

    def explain(self, X: Samples) -> list[np.ndarray]:
        """Each cell's first-order effect on the scores, for bags whose mean is the vector.

        Cells differ far more than photos do, mostly in ways that the head was never shown. So a
        cell's deviation counts only as far as the landmarks, too, vary in its direction.
        """
        effects = []
        for bag in X:
            cells = self._scaled(bag, np.arange(len(bag)))
            x = cells.mean(axis=0)
            pattern = self.landmarks_.T @ (self.landmarks_ @ self._gradient(x)) / self._spread
            effects.append((cells - x) @ pattern)
        return effects

    @cached_property
    def _lengths(self) -> np.ndarray:
        return _squared_lengths(self.landmarks_)

    @cached_property
    def _spread(self) -> float:
        return float(np.linalg.norm(self.landmarks_ @ self.landmarks_.T)) or 1

    def _gradient(self, x: np.ndarray) -> np.ndarray:
        """The scores' (features, labels) gradient at a scaled vector."""
        count = len(self.landmarks_)
        curved = self._similarity(x[None]).T * self.weights_[:count]
        linear = np.sqrt(2) * np.exp(-x @ x) * self.weights_[count:]
        return 2 * (self.landmarks_ - x).T @ curved + linear - 2 * np.outer(x, x @ linear)

    def _usual_distance(self, X: Samples) -> float:
        """How far from the landmarks nearly all training images lie.

        It measures to the second nearest, since a training image may be part of its nearest.
        """
        if len(self.landmarks_) < FEWEST_LANDMARKS:
            return 0.0
        sample = np.random.default_rng(self.random_state).permutation(len(X))[:ROWS_AT_ONCE]
        second = np.partition(self._distances(self._scaled(X, sample)), 1, axis=1)[:, 1]
        return float(np.quantile(second, USUAL_SHARE, method="higher"))

    def _fit_scaling(self, X: Samples) -> None:
        mean, deviation = mean_and_deviation(_stack(X, rows) for rows in _chunks(len(X)))
        varies = deviation > 0
        self.mean_ = mean.astype(np.float32)
        self.scale_ = np.zeros_like(self.mean_)
        gamma = self.gamma * (GAMMA_SHARE_OF_A_DISTRIBUTION if self.distribution else 1)
        self.scale_[varies] = np.sqrt(gamma / (deviation[varies] ** 2 * varies.sum()))

    def _place_landmarks(self, X: Samples, groups: np.ndarray) -> np.ndarray:
        """Average one image of each of four similar groups into each landmark."""
        rng = np.random.default_rng(self.random_state)
        shuffled = rng.permutation(len(groups))
        one_each = shuffled[np.unique(groups[shuffled], return_index=True)[1]]
        points = self._scaled(X, rng.permutation(one_each)[: self.landmarks * GROUPS_PER_LANDMARK])
        distances = np.square(points).sum(axis=1) - 2 * (points @ points.T)
        taken = np.zeros(len(points), dtype=bool)
        landmarks = np.zeros((len(points) // GROUPS_PER_LANDMARK, points.shape[1]), np.float32)
        for landmark in landmarks:
            nearness = np.where(taken, np.inf, distances[taken.argmin()])
            nearest = np.argpartition(nearness, GROUPS_PER_LANDMARK - 1)[:GROUPS_PER_LANDMARK]
            landmark[:] = points[nearest].mean(axis=0)
            taken[nearest] = True
        return landmarks

    def _scaled(self, X: Samples, rows: np.ndarray) -> np.ndarray:
        return (_stack(X, rows) - self.mean_) * self.scale_

    def _similarity(self, points: np.ndarray) -> np.ndarray:
        return np.exp(-self._distances(points))

    def _distances(self, points: np.ndarray) -> np.ndarray:
        lengths = _squared_lengths(points)[:, None] + self._lengths
        return lengths - 2 * (points @ self.landmarks_.T)

    def _expand(self, points: np.ndarray) -> np.ndarray:
        envelope = np.float32(np.sqrt(2)) * np.exp(-_squared_lengths(points))
        return np.hstack([self._similarity(points), envelope[:, None] * points])


def _squared_lengths(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)


def _stack(X: Samples, rows: np.ndarray) -> np.ndarray:
    return np.array([X[row] for row in rows], dtype=np.float32)


def _chunks(count: int) -> list[np.ndarray]:
    return np.array_split(np.arange(count), count // ROWS_AT_ONCE + 1)


class Blend(CalibratedLearner, kind="Blend"):
    """A kernel head on the frozen readings, plus fine-tuning's own head on the adapted ones.

    One head fitted on both would overtrust the adapted features, which have memorised the
    training photos. Nothing fits one now: it is the learner in model files of the first starter.
    """

    head_: KernelHead
    linear_: np.ndarray
    centres_: np.ndarray
    scales_: np.ndarray
    """With `centres_`, these standardise each head's scores, so that both weigh alike."""

    def decision_function(self, X: Samples) -> np.ndarray:
        return ((self._opinions(X) - self.centres_[:, None]) * self.scales_[:, None]).sum(axis=0)

    def novelty(self, X: Samples) -> np.ndarray:
        return self.head_.novelty(self._parts(X)[0])

    def explain(self, X: Samples) -> list[np.ndarray]:
        return [
            self.head_.explain([frozen])[0] * self.scales_[0]
            + (adapted - adapted.mean(axis=0)) @ self.linear_ * self.scales_[1]
            for frozen, adapted in map(self._parts, X)
        ]

    def _opinions(self, X: Samples) -> np.ndarray:
        """Both heads' scores, as (2, images, labels)."""
        frozen, adapted = self._parts(X)
        return np.array([self.head_.decision_function(frozen), adapted @ self.linear_])

    def _parts(self, X: Samples) -> list[np.ndarray]:
        return np.split(np.asarray(X), [-len(self.linear_)], axis=1)
