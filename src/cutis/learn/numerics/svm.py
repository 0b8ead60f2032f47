"""Kernel SVMs tuned on a grid, one per label, with every kernel computed once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from cutis.errors import CutisError
from cutis.evaluation.metrics import auc
from cutis.evaluation.splits import Split
from cutis.learn.learner import as_targets, has_both
from cutis.parallel.threads import within_memory

COSTS = tuple(2.0**power for power in range(-5, 16, 2))
"""LIBSVM's usual grid."""
FEATURE_BLOCK = 2048
MOST_IMAGES = 10_000
"""The limit of a method with a kernel between all training images."""
BYTES_PER_PAIR = 18
"""What fitting one SVM holds: a kernel, its training part, and LIBSVM's cache."""


def squared_distances(
    a: np.ndarray, b: np.ndarray | None = None, scale: np.ndarray | None = None
) -> np.ndarray:
    """The squared distances |scale * (a_i - b_j)|² in float64; within `a` if there is no `b`.

    Features are widened a block at a time, so long half-precision rows are never copied whole.
    """
    distances = np.zeros((len(a), len(a if b is None else b)))
    scale = np.ones(a.shape[1]) if scale is None else scale.astype(float)
    for start in range(0, a.shape[1], FEATURE_BLOCK):
        block = slice(start, start + FEATURE_BLOCK)
        left = a[:, block] * scale[block]
        right = left if b is None else b[:, block] * scale[block]
        distances -= 2 * (left @ right.T)
        distances += np.einsum("ij,ij->i", left, left)[:, None]
        distances += np.einsum("ij,ij->i", right, right)
    if b is None:
        np.fill_diagonal(distances, 0)
    return np.maximum(distances, 0, out=distances)


@dataclass(frozen=True, eq=False)
class TunedSvm:
    """Each label's best SVM on the grid.

    Label l scores x as `kernel[l](x, training rows) @ dual[:, l] + intercept[l]`.
    """

    kernel: np.ndarray
    """(labels,) the index of the chosen kernel."""
    cost: np.ndarray
    """(labels,) the chosen C."""
    dual: np.ndarray
    """(rows, labels), zero off the support."""
    intercept: np.ndarray
    """(labels,)"""
    held_out: np.ndarray
    """(rows, labels) out-of-fold decision values at the chosen point."""


def tune_svm(
    kernels: Sequence[Callable[[], np.ndarray]],
    y: np.ndarray,
    splits: Sequence[Split],
    costs: Sequence[float] = COSTS,
    balanced: bool = False,
) -> TunedSvm:
    """For each label, refit the kernel and C whose pooled out-of-fold AUC is highest.

    Each of `kernels` computes a (rows, rows) matrix on demand. Ties go to the smaller C, then the
    earlier kernel. Rows where a label is NaN are not trained on. A label with one class scores a
    constant, +1 or -1 (0 if nothing is known). Where a label has both classes and an inner
    training fold has not, that fold's held-out values are NaN.
    """
    check_grid("costs", costs)
    y, costs = as_targets(y), sorted(costs)
    labels, size = range(y.shape[1]), BYTES_PER_PAIR * len(y) ** 2

    def search(job: tuple[int, int]) -> np.ndarray:
        kernel, label = job
        return _held_out_scores(kernels[kernel](), y[:, label], splits, costs, balanced)

    found = within_memory(search, product(range(len(kernels)), labels), size)
    scores = np.reshape(found, (len(kernels), len(labels), len(costs), len(y)))

    def refit(label: int) -> tuple:
        truth, candidates = y[:, label], scores[:, label].swapaxes(0, 1)
        cost, kernel = best_candidate(truth, candidates)
        rows = np.flatnonzero(~np.isnan(truth))
        dual = np.zeros(len(y))
        dual[rows], intercept = next(
            _cost_path(kernels[kernel]()[np.ix_(rows, rows)], truth[rows], [costs[cost]], balanced)
        )
        held_out = candidates[cost, kernel] if has_both(truth) else np.full(len(y), intercept)
        return kernel, costs[cost], dual, intercept, held_out

    fitted = within_memory(refit, labels, size)
    return TunedSvm(*(np.array(part).T for part in zip(*fitted, strict=True)))


def best_candidate(truth: np.ndarray, scores: np.ndarray) -> tuple[int, ...]:
    """The first index into the leading axes of `scores` (..., rows) with the highest AUC."""
    areas = np.nan_to_num([auc(truth, row) for row in scores.reshape(-1, len(truth))])
    return tuple(map(int, np.unravel_index(np.argmax(areas), scores.shape[:-1])))


def check_grid(name: str, grid: Sequence[float]) -> None:
    """Refuse a grid that is empty or has a value that is not a number above zero."""
    if not len(grid) or not all(0 < value < np.inf for value in grid):
        raise CutisError(f"{name} is {tuple(grid)}. Give one or more numbers above zero.")


def edge_notes(name: str, chosen: np.ndarray, grid: Sequence[float]) -> list[str]:
    """A sentence for each end of the grid at which some label's optimum lies."""
    ends = {"smallest": min(grid), "largest": max(grid)} if len(set(grid)) > 1 else {}
    return [
        f"The SVM's search ended at the {end} of its {name} ({value:g}); "
        f"a wider grid may do better."
        for end, value in ends.items()
        if value in chosen
    ]


def _held_out_scores(
    kernel: np.ndarray,
    truth: np.ndarray,
    splits: Sequence[Split],
    costs: Sequence[float],
    balanced: bool,
) -> np.ndarray:
    """One label's out-of-fold decision values at each cost, as (costs, rows)."""
    scores = np.full((len(costs), len(truth)), np.nan)
    for train, test in splits:
        train = train[~np.isnan(truth[train])]
        if has_both(truth[train]):
            crossing = kernel[np.ix_(test, train)]
            path = _cost_path(kernel[np.ix_(train, train)], truth[train], costs, balanced)
            scores[:, test] = [crossing @ dual + intercept for dual, intercept in path]
    return scores


def _cost_path(
    kernel: np.ndarray, truth: np.ndarray, costs: Sequence[float], balanced: bool
) -> Iterator[tuple[np.ndarray, float]]:
    """Dual coefficients and intercept at each of the rising `costs`.

    Once no coefficient reaches its bound, the solution is that of every larger C too.
    """
    from sklearn import config_context
    from sklearn.svm import SVC

    settled = not has_both(truth)
    dual, intercept = np.zeros(len(truth)), (2 * truth[0] - 1 if len(truth) else 0.0)
    kernel, classes = np.asarray(kernel, float), truth.astype(int)
    for cost in costs:
        if not settled:
            svm = SVC(C=cost, kernel="precomputed", class_weight="balanced" if balanced else None)
            with config_context(assume_finite=True, skip_parameter_validation=True):
                svm.set_params(random_state=0).fit(kernel, classes)
            dual, intercept = np.zeros(len(truth)), svm.intercept_[0]
            dual[svm.support_] = svm.dual_coef_[0]
            settled = bool(np.all(np.abs(dual) < 0.999 * cost * svm.class_weight_[classes]))
        yield dual, intercept
