"""Ridge regression with exact leave-one-group-out predictions, for the price of one fit."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import linalg

Design = Callable[[np.ndarray], np.ndarray]
"""Gives the (rows, width) float32 design matrix of some row numbers."""

ROWS_AT_ONCE = 4096


def grouped_ridge(
    design: Design, rows: np.ndarray, y: np.ndarray, groups: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (width, labels), and each row's prediction by a fit that lacks its group.

    With hat matrix H, group g's held-out residual is (I - H_gg)⁻¹ (y - ŷ)_g. `y` and `groups`
    run parallel to `rows`. Time is linear in the rows, and memory does not grow with them.
    """
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(groups[order][1:] != groups[order][:-1]) + 1)
    solve = _dual if len(rows) <= design(rows[:1]).shape[1] else _primal
    weights, residuals = solve(lambda some: design(rows[some]), y, members, penalty)
    return weights, y - residuals


def _dual(
    design: Design, y: np.ndarray, members: list[np.ndarray], penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """For fewer rows than columns. I - H = penalty * A, where A = (ΦΦᵀ + penalty I)⁻¹."""
    phi = design(np.arange(len(y)))
    root = _inverse_root(phi @ phi.T, penalty)
    alpha = root @ (root.T @ y.astype(root.dtype))
    residuals = np.empty_like(y)
    for group in members:
        residuals[group] = np.linalg.solve(root[group] @ root[group].T, alpha[group])
    return phi.T @ alpha, residuals


def _primal(
    design: Design, y: np.ndarray, members: list[np.ndarray], penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """H = ZZᵀ, where Z = ΦR and RRᵀ = (ΦᵀΦ + penalty I)⁻¹."""
    width = design(np.arange(1)).shape[1]
    gram, moment = np.zeros((width, width)), np.zeros((width, y.shape[1]))
    for batch in _batches(members):
        phi = design(np.concatenate(batch))
        gram += phi.T @ phi
        moment += phi.T @ y[np.concatenate(batch)]
    root = _inverse_root(gram, penalty)
    weights = root @ (root.T @ moment)
    root = root.astype(np.float32)

    residuals = np.empty_like(y)
    for batch in _batches(members):
        phi = design(np.concatenate(batch))
        ends = np.cumsum([len(group) for group in batch])[:-1]
        fitted, whitened = np.split(phi @ weights, ends), np.split(phi @ root, ends)
        for group, fit, z in zip(batch, fitted, whitened, strict=True):
            residuals[group] = _undo_leverage(z.astype(float), y[group] - fit)
    return weights, residuals


def _undo_leverage(z: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """(I - ZZᵀ)⁻¹ r, by Woodbury's identity where the group is larger than the design is wide."""
    rows, width = z.shape
    if rows <= width:
        return np.linalg.solve(np.eye(rows) - z @ z.T, residual)
    return residual + z @ np.linalg.solve(np.eye(width) - z.T @ z, z.T @ residual)


def _inverse_root(gram: np.ndarray, penalty: float) -> np.ndarray:
    """R with RRᵀ = (gram + penalty I)⁻¹. Overwrites `gram`."""
    gram[np.diag_indices_from(gram)] += penalty
    factor = linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
    (invert,) = linalg.get_lapack_funcs(("trtri",), (factor,))
    return invert(factor, lower=True, overwrite_c=True)[0].T


def _batches(members: list[np.ndarray]) -> Iterator[list[np.ndarray]]:
    batch: list[np.ndarray] = []
    size = 0
    for group in members:
        if batch and size + len(group) > ROWS_AT_ONCE:
            yield batch
            batch, size = [], 0
        batch.append(group)
        size += len(group)
    yield batch
