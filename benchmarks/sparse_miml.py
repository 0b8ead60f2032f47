"""SparseMiml beside two peers: its learners fitted from scratch, and mimllearning.

    python benchmarks/sparse_miml.py DATA paper-size [--scratch-learners N]
    python benchmarks/sparse_miml.py DATA scene-scratch
    python benchmarks/sparse_miml.py DATA mimllearning [--only NAME]

Times are CPU seconds with BLAS held to one thread. mimllearning 1.0.11 needs tabulate,
setuptools<81 and numpy<2.4, so install those four in a folder of their own, on PYTHONPATH.
"""

import argparse
import resource
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cutis.data.tables.arff import read_arff
from cutis.evaluation.metrics import auc, bag_losses
from cutis.evaluation.splits import assign_parts, label_strata
from cutis.learn.bags.stack import BagStack
from cutis.learn.mimlsvm import MimlSvm
from cutis.learn.numerics.lbfgs import minimise
from cutis.learn.sparse_miml import anchor
from cutis.learn.sparse_miml.ensemble import Laplace
from cutis.learn.sparse_miml.learner import SparseMiml

PAPER_BAGS, REGIONS, FEATURES = 3810, 11, 26
TERM_PERCENTAGES = (29, 23, 2, 32, 4, 6, 3, 9, 37, 19, 8, 19, 23, 7, 11)


@dataclass(eq=False)
class FromScratch(SparseMiml):
    """The same ensemble, but each learner's mode is searched for as the anchor's is."""

    def _fit_learners(
        self, laplace: Laplace, bags: BagStack, y: np.ndarray, covariances: np.ndarray
    ) -> np.ndarray:
        y = y.astype(np.float32)
        # The coordinates are found once and shared, which favours this peer.
        taus = covariances.diagonal(axis1=1, axis2=2).ravel()
        precision = np.array([anchor.prior_precision(t, bags.instances.shape[1]) for t in taus])
        basis, *per_term = anchor.search_space(bags, np.tile(y, len(covariances)), precision)
        scales, starts = (part.reshape(len(covariances), y.shape[1], -1) for part in per_term)
        priors = np.linalg.inv(covariances).astype(np.float32)
        searches = zip(priors, scales, starts, strict=True)
        return np.array([joint_mode(bags, y, basis, *search) for search in searches])


def joint_mode(
    bags: BagStack,
    y: np.ndarray,
    basis: np.ndarray,
    prior: np.ndarray,
    scale: np.ndarray,
    start: np.ndarray,
) -> np.ndarray:
    def objective(point: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        turned = point.reshape(scale.shape) * scale
        losses, gradients = anchor.likelihood(bags, y, turned @ basis.T)
        pull = np.hstack([prior @ turned[:, :-1], turned[:, -1:] / anchor.INTERCEPT_VARIANCE])
        value = losses.sum() + np.vdot(turned, pull) / 2
        return np.array([value]), ((gradients @ basis + pull) * scale).reshape(1, -1)

    tolerance = anchor.TOLERANCE * y.shape[1]  # The anchor's, which is for one term.
    point = minimise(objective, start.reshape(1, -1), tolerance, anchor.ROUNDS)
    return (point.reshape(scale.shape) * scale) @ basis.T


def generated_bags(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Noise regions; a term moves one of them by that term's own offset."""
    rng = np.random.default_rng(0)
    y = rng.random((count, len(TERM_PERCENTAGES))) < np.array(TERM_PERCENTAGES) / 100
    bags = rng.standard_normal((count, REGIONS, FEATURES))
    for truth, offset in zip(y.T, 0.7 * rng.standard_normal((y.shape[1], FEATURES)), strict=True):
        bags[truth, rng.integers(REGIONS, size=truth.sum())] += offset
    return bags, y.astype(float)


def scene_split(data: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    scene = read_arff(data / "miml" / "scene.arff")
    parts = assign_parts(label_strata(scene.y), np.arange(len(scene.y)), [0.8, 0.2], seed=1)
    return np.array(scene.bags), scene.y, parts == 0


def measure(name: str, learner: Any, training: tuple, test: Any, truth: np.ndarray) -> float:
    """Print the times and the test scores; return the seconds that fitting took."""
    start = time.process_time()
    learner.fit(*training)
    fitted = time.process_time()
    p = learner.predict_proba(test)
    predicting = time.process_time() - fitted
    precision = np.nanmean(bag_losses(truth, p, p >= 0.5)["average_precision"])
    print(
        f"{name:42} fit {fitted - start:6.1f} s, predict {predicting:4.1f} s, macro AUC "
        f"{np.mean(list(map(auc, truth.T, p.T))):.4f}, average precision {precision:.4f}",
        flush=True,
    )
    return fitted - start


def on_bags(bags: np.ndarray, y: np.ndarray, train: np.ndarray) -> Callable[[str, Any], float]:
    print(f"{train.sum():,} training bags, {(~train).sum():,} test bags")
    for learner in (SparseMiml(learners=2), MimlSvm()):  # Imports and compilation are not timed.
        learner.fit(bags[:30], y[:30])
    training = bags[train], y[train]
    return lambda name, learner: measure(name, learner, training, bags[~train], y[~train])


def paper_size(scratch_learners: int) -> None:
    bags, y = generated_bags(2 * PAPER_BAGS)
    run = on_bags(bags, y, np.arange(len(y)) < PAPER_BAGS)
    fast = run("one Newton step, 200 learners", SparseMiml())
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
    slow = run(f"from scratch, {scratch_learners} learners", FromScratch(learners=scratch_learners))
    if scratch_learners != 200:
        shared = run(
            f"one Newton step, {scratch_learners} learners", SparseMiml(learners=scratch_learners)
        )
        slow = fast + (slow - shared) * 200 / scratch_learners
        print(f"from scratch, extrapolated to 200 learners: {slow:.0f} s")
    print(f"{slow / fast:.1f} times as fast")


def scene_scratch(data: Path) -> None:
    run = on_bags(*scene_split(data))
    run("one Newton step, 200 learners", SparseMiml())
    run("from scratch, 200 learners", FromScratch())


def peer_classifiers() -> Iterator[tuple[str, Any]]:
    """Each of mimllearning's reductions, around scikit-learn classifiers at their defaults."""
    from miml import classifier, transformation
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.tree import DecisionTreeClassifier

    for kind in ("Arithmetic", "Geometric", "MinMax"):
        for base in (KNeighborsClassifier(), RandomForestClassifier(random_state=0)):
            summary = getattr(transformation, f"{kind}Transformation")()
            yield f"ML/{kind}/{type(base).__name__}", classifier.MIMLtoMLClassifier(base, summary)
    yield "BR/APR", classifier.MIMLtoMIBRClassifier(classifier.APRClassifier())
    for kind in ("BR", "LP"):
        for base in (DecisionTreeClassifier, RandomForestClassifier):
            wrapper = classifier.MIWrapperClassifier(base(random_state=0))
            reduction = getattr(classifier, f"MIMLtoMI{kind}Classifier")
            yield f"{kind}/MIWrapper/{base.__name__}", reduction(wrapper)


def mimllearning(data: Path, only: str | None) -> list[float]:
    """The seconds that SparseMiml took to fit, and each peer."""
    from miml.data import MIMLDataset, load_dataset

    bags, y, train = scene_split(data)
    run = on_bags(bags, y, train)
    seconds = [run("cutis SparseMiml", SparseMiml())]
    run("cutis MimlSvm", MimlSvm())

    whole, training, test = (
        load_dataset(str(data / "miml" / "scene.arff")),
        MIMLDataset(),
        MIMLDataset(),
    )
    for part, rows in ((training, train), (test, ~train)):
        part.set_features_name(whole.get_features_name())
        part.set_labels_name(whole.get_labels_name())
        for row in np.flatnonzero(rows).tolist():
            part.add_bag(whole.get_bag(row))
    np.testing.assert_array_equal(test.get_labels_by_bag(), y[~train])
    for name, peer in peer_classifiers():
        if only in (None, name):
            seconds.append(measure(name, peer, (training,), test, y[~train]))
    return seconds


def race(data: Path) -> list[float]:
    """Against the most accurate of mimllearning's eleven."""
    with threadpool_limits(1):
        return mimllearning(data, "LP/MIWrapper/RandomForestClassifier")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("comparison", choices=["paper-size", "scene-scratch", "mimllearning"])
    parser.add_argument("--scratch-learners", type=int, default=10)
    parser.add_argument("--only", help="one of mimllearning's classifiers, as it is printed")
    options = parser.parse_args()
    with threadpool_limits(1):
        if options.comparison == "paper-size":
            paper_size(options.scratch_learners)
        elif options.comparison == "scene-scratch":
            scene_scratch(options.data)
        else:
            mimllearning(options.data, options.only)
