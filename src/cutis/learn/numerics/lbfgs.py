"""L-BFGS on many independent problems at once, so that they share each matrix product.

SciPy's solves one at a time, which doubles a `sparse-miml` fit (benchmarks/numerics.py).
"""

from collections import deque
from collections.abc import Callable

import numpy as np

Objective = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""(points (k, dimensions), which k problems they belong to) -> values (k,) and gradients."""

MEMORY = 6
SUFFICIENT_DECREASE = 1e-4
BACKTRACK = 0.3


def minimise(objective: Objective, start: np.ndarray, tolerance: float, rounds: int) -> np.ndarray:
    """Find a local minimum from each row of `start`, which should have a curvature near one.

    A problem stops when its next step promises a decrease under `tolerance`. A step that fails
    Armijo's test is shortened in the next round, so no problem waits for another's line search.
    """
    minima, active = start.copy(), np.arange(len(start))
    value, gradient = objective(minima, active)
    length, scale = np.ones((2, len(start)), start.dtype)
    history: deque[tuple[np.ndarray, ...]] = deque(maxlen=MEMORY)
    for _ in range(rounds):
        step = -length[:, None] * inverse_hessian_times(gradient, history, scale)
        promise = -np.vecdot(step, gradient)
        going = promise > tolerance
        if not going.any():
            break
        if not going.all():
            active, value, gradient, length, scale, step, promise = (
                array[going] for array in (active, value, gradient, length, scale, step, promise)
            )
            history = deque((tuple(part[going] for part in pair) for pair in history), MEMORY)

        new_value, new_gradient = objective(minima[active] + step, active)
        accepted = new_value <= value - SUFFICIENT_DECREASE * promise
        change = new_gradient - gradient
        curvature = np.vecdot(step, change)
        convex = accepted & (curvature > 1e-6 * promise)
        np.divide(curvature, np.vecdot(change, change), out=scale, where=convex)
        history.append((step, change, convex / np.where(convex, curvature, 1)))

        minima[active[accepted]] += step[accepted]
        value[accepted], gradient[accepted] = new_value[accepted], new_gradient[accepted]
        length[:] = np.where(convex, 1, length * np.where(accepted, 2, BACKTRACK))
    return minima


def inverse_hessian_times(gradient: np.ndarray, history: deque, scale: np.ndarray) -> np.ndarray:
    """Apply the two-loop recursion. A pair whose inverse curvature is zero has no effect."""
    direction, shares = gradient.copy(), []
    for step, change, inverse in reversed(history):
        shares.append(inverse * np.vecdot(step, direction))
        direction -= shares[-1][:, None] * change
    direction *= scale[:, None]
    for (step, change, inverse), share in zip(history, reversed(shares), strict=True):
        direction += (share - inverse * np.vecdot(change, direction))[:, None] * step
    return direction
