"""The anchor: one Gaussian process per term over regions, pooled by a soft maximum.

Region score f_it = φ(x_i)·w_t, bag logit g_t = log mean_i exp(f_it), p_t = sigmoid(g_t). The last
feature is the constant; the other weights have the prior N(0, τ I).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.errors import check_at_least
from cutis.evaluation.splits import Split
from cutis.learn.bags.learner import BagLearner
from cutis.learn.bags.stack import BagStack
from cutis.learn.numerics.lbfgs import minimise
from cutis.learn.numerics.nystrom import NARROWEST, Nystrom
from cutis.learn.numerics.scaling import Scaling
from cutis.learn.numerics.svm import check_grid
from cutis.learn.sparse_miml.likelihood import likelihood
from cutis.parallel.threads import in_parallel
from cutis.storage.archive import Stored

INTERCEPT_VARIANCE = 100.0
TOLERANCE = 0.02
"""In nats of the log posterior."""
SEARCH_TOLERANCE = 0.5
"""Rough modes are enough to rank settings."""
ROUNDS = 200


@dataclass(frozen=True, eq=False)
class RegionKernel(Stored, kind="RegionKernel"):
    """Maps regions to the features on which the Gaussian process is linear.

    φ(x) = [Nyström features of (z, context * the bag's mean z) - centre, 1], for scaled z.

    With `context` above zero, two regions are alike only if their images are alike too.
    """

    scaling: Scaling
    context: float
    nystrom: Nystrom
    centre: np.ndarray
    """The landmarks' mean feature. Taking it out leaves the base rate to the constant."""

    @classmethod
    def fit(
        cls, bags: BagStack, whiten: bool, context: float, landmarks: int, width: float, seed: int
    ) -> Self:
        scaling = Scaling.fit(bags.instances, whiten)
        nystrom = Nystrom.fit(_in_context(bags, scaling, context), landmarks, width, seed)
        return cls(scaling, context, nystrom, nystrom(nystrom.landmarks).mean(axis=0))

    def __call__(self, bags: BagStack) -> BagStack:
        features = np.ones((len(bags.instances), len(self.centre) + 1), np.float32)
        for rows, block in bags.blocks():
            place = slice(bags.bounds[rows.start], bags.bounds[rows.stop])
            points = _in_context(block, self.scaling, self.context)
            features[place, :-1] = self.nystrom(points) - self.centre
        return bags.holding(features)


def _in_context(bags: BagStack, scaling: Scaling, context: float) -> np.ndarray:
    scaled = bags.holding(scaling(bags.instances))
    if not context:
        return scaled.instances
    return np.column_stack([scaled.instances, context * scaled.spread(scaled.means())])


def prior_precision(tau: float, features: int) -> np.ndarray:
    """Give the diagonal of the prior's precision. The constant's weight is last."""
    return np.append(np.full(features - 1, 1 / tau), 1 / INTERCEPT_VARIANCE)


def eigenpairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Decompose a positive semi-definite matrix in single precision, which NumPy would widen."""
    from scipy.linalg import eigh

    values, vectors = eigh(matrix.astype(np.float32), driver="evd")
    return values.clip(0), vectors


def search_space(
    bags: BagStack, y: np.ndarray, precision: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Choose coordinates v for the search, w = (v * scale) @ basis.T: `basis`, `scale` and a start.

    A linear model on bag means has about unit curvature in v. `y` is (bags, columns), and the
    prior's `precision` (columns, features).
    """
    means = bags.means()[:, :-1]
    spectrum, axes = eigenpairs(means.T @ means)
    spectrum, basis = np.append(spectrum, len(bags)), np.pad(axes, (0, 1))
    basis[-1, -1] = 1
    rate = (np.nansum(y, axis=0) + 1) / (np.sum(~np.isnan(y), axis=0) + 2)
    scale = ((precision + np.outer(rate * (1 - rate) / 2, spectrum)) ** -0.5).astype(np.float32)
    start = np.zeros_like(scale)
    start[:, -1] = np.log(rate / (1 - rate)) / scale[:, -1]
    return basis, scale, start


def posterior_modes(
    bags: BagStack, y: np.ndarray, taus: np.ndarray, tolerance: float
) -> np.ndarray:
    """Find the likeliest (columns, features) weights for each column of `y`, under its own τ."""
    y, features = y.astype(np.float32), bags.instances.shape[1]
    precision = np.array([prior_precision(tau, features) for tau in taus], np.float32)
    basis, scale, start = search_space(bags, y, precision)

    def objective(points: np.ndarray, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        turned = points * scale[which]
        losses, gradients = likelihood(bags, y[:, which], turned @ basis.T)
        pull = turned * precision[which]
        return losses + np.vecdot(turned, pull) / 2, (gradients @ basis + pull) * scale[which]

    return (minimise(objective, start, tolerance, ROUNDS) * scale) @ basis.T


@dataclass(frozen=True, eq=False)
class Anchor:
    """One kernel and τ, and how well they predicted the inner folds."""

    kernel: RegionKernel
    features: BagStack
    """The training bags, mapped by the kernel."""
    tau: float
    held_out_loss: float

    def mode(self, bags: BagStack, y: np.ndarray) -> np.ndarray:
        """Find the likeliest (terms, features) weights, for bags already mapped by the kernel."""
        return posterior_modes(bags, y, np.full(y.shape[1], self.tau), TOLERANCE)


def best_tau(
    kernel: RegionKernel, raw: BagStack, y: np.ndarray, splits: list[Split], taus: Sequence[float]
) -> Anchor:
    """Choose τ by held-out likelihood. Each fold fits every τ and term in one batch."""
    bags, columns, losses = kernel(raw), np.tile(y, len(taus)), np.zeros(len(taus))
    column_taus = np.repeat(taus, y.shape[1])
    for train, test in splits:
        modes = posterior_modes(bags.take(train), columns[train], column_taus, SEARCH_TOLERANCE)
        held_out, _ = likelihood(bags.take(test), columns[test], modes)
        losses += held_out.reshape(len(taus), -1).sum(axis=1)
    return Anchor(kernel, bags, taus[int(losses.argmin())], losses.min())


@dataclass(eq=False)
class GaussianProcessLearner(BagLearner):
    """A bag learner that chooses its anchor's settings by held-out likelihood.

    Zhang et al. give no kernel settings. Besides τ, inner validation chooses between two
    kernels: on standardised regions alone, and on whitened regions in their bag's context.
    """

    landmarks: int = 256
    kernel_width: float = 0.7
    taus: tuple[float, ...] = (1.0, 4.0, 16.0, 64.0)
    context: float = 1.0

    def check(self) -> None:
        check_at_least(1, landmarks=self.landmarks)
        check_at_least(NARROWEST, kernel_width=self.kernel_width)
        check_at_least(0, context=self.context)
        check_grid("taus", self.taus)

    def _anchor(self, raw: BagStack, y: np.ndarray, splits: list[Split]) -> Anchor:
        def tuned(choice: tuple[bool, float]) -> Anchor:
            kernel = RegionKernel.fit(
                raw, *choice, self.landmarks, self.kernel_width, self.random_state
            )
            return best_tau(kernel, raw, y, splits, self.taus)

        choices = [(False, 0.0), (True, self.context)]
        return min(in_parallel(tuned, choices), key=lambda anchor: anchor.held_out_loss)
