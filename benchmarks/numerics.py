"""The k-means and L-BFGS of cutis beside scikit-learn's and SciPy's.

    python benchmarks/numerics.py DATA {kmeans,lbfgs}

Times are CPU seconds, with BLAS and OpenMP held to one thread.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from PIL import Image
from scipy.optimize import minimize
from sklearn.cluster import KMeans
from sparse_miml import PAPER_BAGS, generated_bags
from threadpoolctl import threadpool_limits

from cutis.features.photos.wavelets import WaveletPatches
from cutis.learn.numerics import codebook, lbfgs
from cutis.learn.numerics.scaling import Scaling
from cutis.learn.sparse_miml import SparseMiml, anchor


def timed(name: str, work: Callable[..., Any], *arguments: Any) -> Any:
    start = time.process_time()
    result = work(*arguments)
    print(f"  {name:14} {time.process_time() - start:6.2f} s", flush=True)
    return result


def compare_kmeans(data: Path) -> None:
    """The codebook of `wavelet-bow`, at the size that 2,000 photos give, from the same seeds."""
    describe = WaveletPatches()
    describe.prepare()
    photos = sorted((data / "ham10000" / "images").glob("*.jpg"))[:500]
    sample = np.vstack([describe(Image.open(photo)).instances for photo in photos])
    points = Scaling.fit(sample)(sample)
    print(f"200 words from {len(points):,} descriptors")
    codebook.kmeans(points[:100], 2, 0)  # Compilation is not timed.
    timed("cutis", codebook.kmeans, points, 200, 0)

    def peer() -> np.ndarray:
        seeds = codebook.kmeans(points, 200, 0, iterations=0)
        return KMeans(200, init=seeds, max_iter=1000).fit(points).cluster_centers_

    alone = timed("scikit-learn", peer)
    with threadpool_limits(2, "openmp"):
        print(f"  On two threads its centres move by up to {np.abs(peer() - alone).max():.2g} SD.")


def scipy_minimise(
    objective: lbfgs.Objective, start: np.ndarray, tolerance: float, rounds: int
) -> np.ndarray:
    """One problem at a time, each stopped by the same decrease as in cutis."""

    def solve(row: int) -> np.ndarray:
        def one(point: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = objective(point[None].astype(start.dtype), np.array([row]))
            return float(value[0]), gradient[0].astype(float)

        values = [np.inf]

        def stop(intermediate_result: Any) -> None:
            values.append(intermediate_result.fun)
            if values[-2] - values[-1] < tolerance:
                raise StopIteration

        limits = {"maxiter": rounds, "maxcor": lbfgs.MEMORY}
        return minimize(
            one, start[row], jac=True, method="L-BFGS-B", callback=stop, options=limits
        ).x

    return np.array([solve(row) for row in range(len(start))], start.dtype)


def compare_lbfgs(data: Path) -> None:
    """A whole `sparse-miml` fit at the paper's size."""
    bags, y = generated_bags(PAPER_BAGS)
    SparseMiml(learners=2).fit(bags[:30], y[:30])  # Compilation is not timed.
    timed("cutis", SparseMiml().fit, bags, y)
    with patch.object(anchor, "minimise", scipy_minimise):
        timed("SciPy", SparseMiml().fit, bags, y)


if __name__ == "__main__":
    comparisons = {"kmeans": compare_kmeans, "lbfgs": compare_lbfgs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("comparison", choices=comparisons)
    options = parser.parse_args()
    with threadpool_limits(1):
        comparisons[options.comparison](options.data)
