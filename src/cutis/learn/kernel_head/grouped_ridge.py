"""Ridge regression with exact leave-one-group-out predictions, for the price of one fit.

With hat matrix H, group g's held-out residual is (I - H_gg)⁻¹ (y - ŷ)_g. A row whose label is
unknown counts as a row of zeros.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from cutis.parallel.threads import core_count, in_parallel

Design = Callable[[np.ndarray], np.ndarray]
"""Gives the (rows, width) float32 design matrix of some row numbers."""

ROWS_AT_ONCE = 4096
MOST_THREADS = 8
"""Each holds a few hundred megabytes."""


class Family(NamedTuple):
    """Labels that are known on the same rows, and so share one factorisation."""

    known: np.ndarray
    labels: list[int]


def grouped_ridge(
    design: Design, y: np.ndarray, groups: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Fit (width, labels) weights, and predict each row by a fit that lacks its group.

    `y` is NaN where unknown, and so are those predictions. Time is linear in the rows, and memory
    does not grow with them.
    """
    solve = _dual if len(y) <= design(np.arange(1)).shape[1] else _primal
    weights, residuals = solve(design, np.nan_to_num(y), _families(y), _stacks(groups), penalty)
    return weights, y - residuals


def _dual(
    design: Design, y: np.ndarray, families: list[Family], stacks: list[np.ndarray], penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Solve through the kernel matrix, when there are fewer rows than columns.

    I - H = penalty * A, where A = (ΦΦᵀ + penalty I)⁻¹.
    """
    phi = design(np.arange(len(y)))
    kernel = phi @ phi.T
    alpha, residuals = np.empty(y.shape, dtype=np.float32), np.empty_like(y)
    for known, labels in families:
        root = _inverse_root(kernel * np.outer(known, known), penalty)
        alpha[:, labels] = own = root @ (root.T @ y[:, labels].astype(root.dtype))
        for stack in stacks:
            part = root[stack]
            residuals[stack[..., None], labels] = np.linalg.solve(part @ part.mT, own[stack])
    return phi.T @ alpha, residuals


def _primal(
    design: Design, y: np.ndarray, families: list[Family], stacks: list[np.ndarray], penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Solve through ΦᵀΦ, when there are more rows than columns.

    H = ZZᵀ, where Z = ΦR and RRᵀ = (ΦᵀΦ + penalty I)⁻¹. A huge group is left out in fact.
    """
    huge = [stack[0] for stack in stacks if stack.size > ROWS_AT_ONCE]
    usual = [stack for stack in stacks if stack.size <= ROWS_AT_ONCE]
    rest = np.concatenate([np.arange(0), *(stack.ravel() for stack in usual)])
    chunks = [chunk for rows in (rest, *huge) for chunk in _chunks(rows)]
    grams, moment = _moments(design, y, families, chunks)

    residuals = np.empty_like(y)
    for group in huge:
        own_grams, own_moment = _moments(design, y, families, _chunks(group))
        others, _ = _solve(grams - own_grams, moment - own_moment, families, penalty)
        for chunk in _chunks(group):
            residuals[chunk] = y[chunk] - design(chunk) @ others

    weights, roots = _solve(grams, moment, families, penalty)

    def held_out(stack: np.ndarray) -> np.ndarray:
        phi = design(stack.ravel())
        errors = y[stack] - (phi @ weights).reshape(*stack.shape, -1)
        for (known, labels), root in zip(families, roots, strict=True):
            z = _times_upper(phi, root).reshape(*stack.shape, -1) * known[stack, None]
            errors[..., labels] = _undo_leverage(z, errors[..., labels])
        return errors

    for stack, errors in zip(usual, in_parallel(held_out, usual, threads=_threads()), strict=True):
        residuals[stack] = errors
    return weights, residuals


def _moments(
    design: Design, y: np.ndarray, families: list[Family], chunks: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Each family's ΦᵀΦ, and Φᵀy. The rows that all families know are multiplied once."""
    width = design(np.arange(1)).shape[1]
    grams, moment = np.zeros((len(families), width, width)), np.zeros((width, y.shape[1]))
    by_all = np.all([family.known for family in families], axis=0)
    parts = [(slice(None), by_all), *enumerate(family.known & ~by_all for family in families)]

    def products(chunk: np.ndarray) -> tuple[np.ndarray, list]:
        phi = design(chunk)
        owned = ((owners, phi[rows[chunk]]) for owners, rows in parts)
        return phi.T @ y[chunk], [(owners, own.T @ own) for owners, own in owned if len(own)]

    for own_moment, own_grams in in_parallel(products, chunks, threads=_threads()):
        moment += own_moment
        for owners, gram in own_grams:
            grams[owners] += gram
    return grams, moment


def _threads() -> int:
    return min(core_count(), MOST_THREADS)


def _solve(
    grams: np.ndarray, moment: np.ndarray, families: list[Family], penalty: float
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The weights, and each family's R. Overwrites `grams`."""
    weights, roots = np.empty_like(moment), []
    for gram, (_, labels) in zip(grams, families, strict=True):
        root = _inverse_root(gram, penalty)
        weights[:, labels] = root @ (root.T @ moment[:, labels])
        roots.append(root.astype(np.float32))
    return weights, roots


def _undo_leverage(z: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Turn residuals r into held-out ones, (I - ZZᵀ)⁻¹ r, for each of a stack of groups."""
    z = z.astype(float)
    return np.linalg.solve(np.eye(z.shape[1]) - z @ z.mT, residuals)


def _inverse_root(gram: np.ndarray, penalty: float) -> np.ndarray:
    """The upper triangular R with RRᵀ = (gram + penalty I)⁻¹. Overwrites `gram`."""
    gram[np.diag_indices_from(gram)] += penalty
    factor = linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
    (invert,) = linalg.get_lapack_funcs(("trtri",), (factor,))
    return invert(factor, lower=True, overwrite_c=True)[0].T


def _times_upper(phi: np.ndarray, root: np.ndarray) -> np.ndarray:
    """Multiply Φ by R band by band, which skips most of R's zeros."""
    z = np.empty_like(phi)
    for band in np.array_split(np.arange(len(root)), min(8, len(root))):
        start, end = band[0], band[-1] + 1
        z[:, start:end] = phi[:, :end] @ root[:end, start:end]
    return z


def _families(y: np.ndarray) -> list[Family]:
    patterns, of_label = np.unique(np.packbits(~np.isnan(y.T), axis=1), axis=0, return_inverse=True)
    members = (np.flatnonzero(of_label == k).tolist() for k in range(len(patterns)))
    return [Family(~np.isnan(y[:, labels[0]]), labels) for labels in members]


def _stacks(groups: np.ndarray) -> list[np.ndarray]:
    """Row numbers as (groups, size) arrays of equally large groups, ROWS_AT_ONCE or one group."""
    _, number, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.lexsort((number, sizes[number]))
    alike = np.split(order, np.flatnonzero(np.diff(sizes[number[order]])) + 1)
    return [stack for rows in alike for stack in _split(rows.reshape(-1, sizes[number[rows[0]]]))]


def _split(stack: np.ndarray) -> Iterator[np.ndarray]:
    step = max(ROWS_AT_ONCE // stack.shape[1], 1)
    return (stack[start : start + step] for start in range(0, len(stack), step))


def _chunks(rows: np.ndarray) -> list[np.ndarray]:
    return [chunk[:, 0] for chunk in _split(rows[:, None])]
