"""The sparse Bayesian ensemble of Zhang et al. (2014)."""

from dataclasses import dataclass

import numpy as np

from cutis.errors import check_at_least
from cutis.evaluation.metrics import auc
from cutis.evaluation.splits import Split
from cutis.learn.bags.learner import CheckedBags
from cutis.learn.bags.stack import BagStack
from cutis.learn.sparse_miml.anchor import Anchor, GaussianProcessLearner
from cutis.learn.sparse_miml.ensemble import GpEnsemble, Laplace, moderated_logits
from cutis.learn.sparse_miml.relevance_vectors import Relevance
from cutis.parallel.threads import in_parallel

MOST_CORRELATION = 0.9
MOST_RESCALING = 4.0
NIL_GAIN = 0.005
"""A smaller gain in macro AUC is reported as nil."""


@dataclass(eq=False)
class SparseMiml(GaussianProcessLearner, kind="SparseMiml"):
    """Gaussian-process learners with random term covariances, pruned by relevance.

    Fitted: `survivors_`, and `ensemble_gain_`, the held-out macro AUC of the ensemble less the
    anchor's (NaN where no inner fold has both classes of a term).
    """

    learners: int = 200

    def check(self) -> None:
        super().check()
        check_at_least(1, learners=self.learners)

    def _fit(self, bags: CheckedBags, y: np.ndarray, groups: np.ndarray) -> tuple[GpEnsemble, None]:
        splits = self._splits(y, groups)
        anchor = self._anchor(BagStack.of(bags), y, splits)
        features = anchor.features
        draws = anchor.tau * draw_covariances(self.learners, y.shape[1], self.random_state)

        logits = self._held_out_logits(anchor, y, splits, draws)
        single, drawn = logits[..., 0], logits[..., 1:]
        relevance = Relevance.fit(drawn, y, groups)
        self.survivors_ = len(relevance.kept)
        self.ensemble_gain_ = ensemble_gain(single, drawn, y, groups, splits)

        laplace = Laplace.at(anchor.mode(features, y), features, y)
        moderation = laplace.moderation(anchor.tau)
        if not self.survivors_:
            return GpEnsemble.of_anchor(anchor.kernel, moderation), None
        survivors = self._fit_learners(laplace, features, y, draws[relevance.kept])
        return GpEnsemble(anchor.kernel, survivors, moderation, relevance), None

    def _held_out_logits(
        self, anchor: Anchor, y: np.ndarray, splits: list[Split], draws: np.ndarray
    ) -> np.ndarray:
        """Score each bag out of fold, as (bags, terms, 1 + learners) with the anchor first."""
        bags, logits = anchor.features, np.empty((*y.shape, 1 + len(draws)), np.float32)
        for train, test in splits:
            training = bags.take(train)
            mode = anchor.mode(training, y[train])
            laplace = Laplace.at(mode, training, y[train])
            learners = np.vstack([[mode], self._fit_learners(laplace, training, y[train], draws)])
            moderation = laplace.moderation(anchor.tau)
            logits[test] = moderated_logits(bags.take(test), learners, moderation)
        return logits

    def _fit_learners(
        self, laplace: Laplace, bags: BagStack, y: np.ndarray, covariances: np.ndarray
    ) -> np.ndarray:
        """Fit each learner's (terms, features) weights. The benchmark overrides this."""
        return laplace.newton_steps(covariances)

    def facts(self) -> dict[str, float]:
        counts = {"learners": float(self.learners), "survivors": float(self.survivors_)}
        return counts | {"ensemble_gain": float(self.ensemble_gain_)}

    def notes(self) -> list[str]:
        survival = f"{self.survivors_} of the {self.learners} learners survive"
        if not self.survivors_:
            return [f"{survival}, so the single anchor learner is used and the gain is nil."]
        if np.isnan(self.ensemble_gain_):
            return [f"{survival}. Too few images show a term to measure the gain over one learner."]
        gain = f"{self.ensemble_gain_:+.3f} in held-out macro AUC"
        if self.ensemble_gain_ < NIL_GAIN:
            return [f"{survival}. The ensemble's gain over one learner is nil: {gain}."]
        return [f"{survival}. The ensemble's gain over one learner is {gain}."]


def draw_covariances(count: int, terms: int, seed: int) -> np.ndarray:
    """Draw (count, terms, terms) covariances u[(1 - ρ)I + ρR], R a random correlation matrix.

    The paper does not give its distribution. Here ρ is uniform and u log-uniform about one.
    """
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((count, terms, terms))
    factors /= np.linalg.norm(factors, axis=2, keepdims=True)
    rho = rng.uniform(0, MOST_CORRELATION, (count, 1, 1))
    size = MOST_RESCALING ** rng.uniform(-1, 1, (count, 1, 1))
    return size * ((1 - rho) * np.eye(terms) + rho * factors @ factors.mT)


def ensemble_gain(
    single: np.ndarray, drawn: np.ndarray, y: np.ndarray, groups: np.ndarray, splits: list[Split]
) -> float:
    """The mean gain in AUC over folds and terms, each fold scored by weights from the others."""

    def gains(split: Split) -> list[float]:
        train, test = split
        relevance = Relevance.fit(drawn[train], y[train], groups[train])
        combined = relevance(drawn[test][..., relevance.kept])
        scores = combined if len(relevance.kept) else single[test]
        columns = zip(y[test].T, scores.T, single[test].T, strict=True)
        return [auc(truth, ensemble) - auc(truth, anchor) for truth, ensemble, anchor in columns]

    found = np.array(list(in_parallel(gains, splits)))
    return float("nan") if np.isnan(found).all() else float(np.nanmean(found))
