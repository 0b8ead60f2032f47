"""The `deep-miml` learner: an evidence map per term, from which its probability is computed."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cutis.data.bags import CellBag
from cutis.data.specimens import images_of
from cutis.errors import check_at_least
from cutis.evaluation.splits import Split, inner_splits
from cutis.learn.calibration import Calibration, sigmoid
from cutis.learn.deep_miml.embedding import UnitEmbedding
from cutis.learn.deep_miml.pooled_logistic import PooledLogistic, Spool
from cutis.learn.deep_miml.term_relations import balanced_threshold, fit_relations, related
from cutis.learn.learner import Learner, Samples, as_terms
from cutis.learn.numerics.pooling import soft_maximum
from cutis.parallel.threads import in_parallel, one_blas_thread
from cutis.progress import counted

INNER_FOLDS = 4
CERTAIN = 25.0
"""Log odds beyond which a rival counts no more, so that its odds swamp no sum."""
WHOLE = np.zeros(1, dtype=int)


@dataclass(eq=False)
class DeepMiml(Learner, kind="DeepMiml"):
    """Learns an evidence map per term, and pools it into the term's probability.

    For an image with unit instances z_i, and each term t:

        l_it = w_t·z_i + b_t
        e_it = l_it - κ log(1 + Σ_{u≠t} exp(l_iu))     evidence, less what other terms explain
        s_t  = log(mean_i exp(r e_it)) / r             its soft maximum
        p_t  = sigmoid(a_t (s_t + Σ_u R_ut sigmoid(s_u)) + c_t)

    A specimen's p_t is the highest of its images'. Each w is fitted alone, through the soft maximum
    of l, under the penalty `ridge` |w|² + `invariance` * bags * E(w·Δz)², where Δz is the change
    in an instance that is restained and turned. R, a, c and the thresholds are fitted on
    out-of-fold s.
    """

    sharpness: float = 2.0
    competition: float = 0.5
    """κ. At 0 terms are independent; at 1, e is a softmax's log odds, so a place has one term."""
    ridge: float = 0.2
    invariance: float = 0.3
    relation_ridge: float = 10.0
    components: int = 256
    passes: int = 14
    random_state: int = 0

    def check(self) -> None:
        check_at_least(0.01, sharpness=self.sharpness, relation_ridge=self.relation_ridge)
        check_at_least(1e-4, ridge=self.ridge)
        check_at_least(0, invariance=self.invariance, competition=self.competition)
        check_at_least(1, components=self.components, passes=self.passes)

    def fit(self, X: Samples, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        import scipy.optimize  # noqa: F401  Its BLAS has to be loaded to be limited.

        self.check()
        # The cores are shared out between bags. BLAS's own threads would only spin against them.
        with one_blas_thread:
            return self._fit(X, as_terms(y), groups)

    def _fit(self, X: Samples, y: np.ndarray, groups: np.ndarray | None) -> Self:
        splits = inner_splits(y, groups, INNER_FOLDS, self.random_state)
        self.embedding_, nuisance = UnitEmbedding.fit(X, self.components, self.random_state)
        penalty = self.ridge * np.eye(len(nuisance)) + self.invariance * len(y) * nuisance
        trainings = [*(train for train, _ in splits), np.arange(len(y))]
        weight = np.vstack([_balancing(y, rows) for rows in trainings])
        targets = np.tile(np.nan_to_num(y).T, (len(trainings), 1))
        embedded = in_parallel(lambda row: self._for_training(X[row]), range(len(X)))
        with closing(Spool(embedded)) as bags:
            fitted = PooledLogistic(bags, targets, weight, penalty, self.sharpness).solve(
                self.passes
            )
            *by_fold, self.weights_ = np.split(fitted, len(trainings))
            scores, owners = self._image_scores(bags, by_fold)
        self._fit_decisions(scores, owners, y, splits)
        return self

    def predict_proba(self, X: Samples) -> np.ndarray:
        def logits(row: int) -> np.ndarray:
            return np.max([self._read(bag)[1] for bag in images_of(X[row])], axis=0)

        return sigmoid(np.array([*map(logits, range(len(X)))]).reshape(-1, len(self.weights_)))

    def explain(self, X: Samples) -> list[np.ndarray]:
        """Each bag's evidence as (instances, terms) log odds.

        At sharpness r / a_t, their soft maximum is the log odds of p_t.
        """
        return [
            np.vstack([self._read(bag)[0] for bag in images_of(X[row])]) for row in range(len(X))
        ]

    @property
    def thresholds(self) -> np.ndarray:
        return self.calibration_.thresholds

    @property
    def evidence_cuts(self) -> np.ndarray:
        return np.log(self.thresholds) - np.log1p(-self.thresholds)

    def notes(self) -> list[str]:
        untaught = int((~self.weights_.any(axis=1)).sum())
        said = "in every training case or in none, and so with no evidence to show"
        return [f"It has {counted(untaught, 'term')} {said}."] if untaught else []

    def _for_training(self, sample: Any) -> list[np.ndarray]:
        bags = (bag.thinned() if isinstance(bag, CellBag) else bag for bag in images_of(sample))
        return [*map(self.embedding_, bags)]

    def _read(self, bag: Any) -> tuple[np.ndarray, np.ndarray]:
        """One image's map and its log odds."""
        evidence = self._evidence(self.weights_, self.embedding_(bag))
        scores = soft_maximum(evidence, WHOLE, self.sharpness)[0][:, 0]
        slope, intercept = self.calibration_.slope, self.calibration_.intercept
        logits = slope * related(scores, self.relations_) + intercept
        return logits + slope * (evidence.T - scores), logits

    def _evidence(self, weights: np.ndarray, instances: np.ndarray) -> np.ndarray:
        """The (terms, instances) map e. Rival terms keep co-occurring ones from sharing places."""
        logits = weights[:, :-1].astype(np.float32) @ instances.T + weights[:, -1:]
        odds = np.exp(np.minimum(logits, CERTAIN))
        return logits - self.competition * np.log1p(odds.sum(axis=0) - odds)

    def _image_scores(
        self, bags: Spool, by_fold: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pool each image's maps into (images, folds, terms), and give each image's bag."""
        scores, owners = [], []
        for batch, instances in bags:
            starts = batch.image_starts
            maps = (self._evidence(weights, instances) for weights in by_fold)
            scores.append(np.stack([soft_maximum(e, starts, self.sharpness)[0].T for e in maps], 1))
            owners.append(batch.rows.start + np.searchsorted(batch.bag_starts, starts, "right") - 1)
        return np.vstack(scores), np.concatenate(owners)

    def _fit_decisions(
        self, scores: np.ndarray, owners: np.ndarray, y: np.ndarray, splits: list[Split]
    ) -> None:
        """Fit relations, calibration and thresholds on held-out (images, folds, terms) scores."""
        fold = np.empty(len(y), dtype=int)
        for number, (_, test) in enumerate(splits):
            fold[test] = number
        held_out = scores[np.arange(len(scores)), fold[owners]]
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        own, combined = np.maximum.reduceat(held_out, starts), np.empty(y.shape)
        for train, test in splits:
            relations = fit_relations(own[train], y[train], self.relation_ridge)
            combined[test] = np.maximum.reduceat(related(held_out, relations), starts)[test]
        self.relations_ = fit_relations(own, y, self.relation_ridge)
        platt = Calibration.fit(combined, y)
        cuts = np.array([*map(balanced_threshold, platt(combined).T, y.T)])
        self.calibration_ = Calibration(platt.slope, platt.intercept, cuts)


def _balancing(y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Weigh bags, as (terms, bags), so that a term's two classes among `rows` count alike.

    A term with one class there has nothing to teach, and gets none.
    """
    weight = np.zeros(y.shape)
    positive, negative = y[rows] == 1, y[rows] == 0
    positives, negatives = positive.sum(axis=0), negative.sum(axis=0)
    half = (positives + negatives) / 2 * (positives * negatives > 0)
    weight[rows] = half * (positive / positives.clip(1) + negative / negatives.clip(1))
    return weight.T
