"""The `deep-miml` learner: an evidence map per term, from which its probability is computed."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from cutis.data.bags import CellBag
from cutis.data.specimens import images_of
from cutis.errors import check_at_least
from cutis.evaluation.splits import Split, inner_splits
from cutis.learn.calibration import Calibration, sigmoid
from cutis.learn.deep_miml.drawn_cells import DrawnCells, Lesson
from cutis.learn.deep_miml.embedding import UnitEmbedding
from cutis.learn.deep_miml.map_checks import weaker_half, why_withheld
from cutis.learn.deep_miml.pooled_logistic import PooledLogistic, Spool
from cutis.learn.deep_miml.term_relations import balanced_threshold, fit_relations, related
from cutis.learn.distribution import SoftmaxCalibration
from cutis.learn.learner import Learner, Samples, as_terms
from cutis.learn.numerics.pooling import soft_maximum
from cutis.parallel.threads import in_parallel, one_blas_thread
from cutis.progress import counted

INNER_FOLDS = 4
CERTAIN = 25.0
"""Log odds beyond which a rival counts no more, so that its odds swamp no sum."""
WHOLE = np.zeros(1, dtype=int)


class HeldOut(NamedTuple):
    """The training images' pooled maps, each from the inner fold that did not learn from it."""

    scores: np.ndarray
    """(images, terms)"""
    weaker_halves: np.ndarray
    """The same, with the stronger half of each map deleted."""
    starts: np.ndarray
    """Where each bag's images begin."""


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

    Where the labels are diagnoses, e = l, and all w are fitted together through one softmax of s.
    Then p = softmax(A (s - mean s) + c), with A and c from out-of-fold s.
    """

    learns_distribution: ClassVar[bool] = True
    learns_from_masks: ClassVar[bool] = True

    sharpness: float = 2.0
    competition: float = 0.5
    """κ. At 0 terms are independent; at 1, e is a softmax's log odds, so a place has one term."""
    ridge: float = 0.2
    invariance: float = 0.3
    relation_ridge: float = 10.0
    components: int = 256
    passes: int = 14
    random_state: int = 0
    mask_worth: float = 10.0
    """How many bags one image counts for, where its mask shows a term."""

    # A file that was written before these existed has no masks, and draws every map.
    masks_ = 0
    withheld_ = ()  # type: Sequence[str]

    def check(self) -> None:
        check_at_least(0.01, sharpness=self.sharpness, relation_ridge=self.relation_ridge)
        check_at_least(1e-4, ridge=self.ridge)
        check_at_least(0, invariance=self.invariance, competition=self.competition)
        check_at_least(0, mask_worth=self.mask_worth)
        check_at_least(1, components=self.components, passes=self.passes)

    def fit(
        self,
        X: Samples,
        y: np.ndarray,
        groups: np.ndarray | None = None,
        lessons: Sequence[Lesson] = (),
    ) -> Self:
        import scipy.optimize  # noqa: F401  Its BLAS has to be loaded to be limited.

        self.check()
        # The cores are shared out between bags. BLAS's own threads would only spin against them.
        with one_blas_thread:
            return self._fit(X, as_terms(y), groups, lessons)

    def _fit(
        self, X: Samples, y: np.ndarray, groups: np.ndarray | None, lessons: Sequence[Lesson]
    ) -> Self:
        splits = inner_splits(y, groups, INNER_FOLDS, self.random_state)
        self.embedding_, nuisance = UnitEmbedding.fit(X, self.components, self.random_state)
        penalty = self.ridge * np.eye(len(nuisance)) + self.invariance * len(y) * nuisance
        trainings = [*(train for train, _ in splits), np.arange(len(y))]
        balancing = _balancing_classes if self.distribution else _balancing
        weight = np.vstack([balancing(y, rows) for rows in trainings])
        targets = np.tile(np.nan_to_num(y).T, (len(trainings), 1))
        self.masks_, drawn = len(lessons), None
        if lessons:
            drawn = DrawnCells.of(lessons, X, self.embedding_, trainings, self.mask_worth)
        embedded = in_parallel(lambda row: self._for_training(X[row]), range(len(X)))
        with closing(Spool(embedded)) as bags:
            classes = len(self.diagnoses)
            problem = PooledLogistic(bags, targets, weight, penalty, self.sharpness, drawn, classes)
            *by_fold, self.weights_ = np.split(problem.solve(self.passes), len(trainings))
            held_out = self._held_out(bags, by_fold, splits)
        (self._fit_classes if self.distribution else self._fit_terms)(held_out, y, splits)
        return self

    def predict_proba(self, X: Samples) -> np.ndarray:
        def scores(row: int) -> np.ndarray:
            maps = (
                self._evidence(self.weights_, self.embedding_(bag)) for bag in images_of(X[row])
            )
            return np.max([*map(self._pooled, maps)], axis=0)

        def logits(row: int) -> np.ndarray:
            return np.max([self._read(bag)[1] for bag in images_of(X[row])], axis=0)

        rows, shape = range(len(X)), (len(X), len(self.weights_))
        if self.distribution:
            return self.softmax_(_centred(np.reshape([*map(scores, rows)], shape)))
        return sigmoid(np.reshape([*map(logits, rows)], shape))

    def explain(self, X: Samples) -> list[np.ndarray]:
        """Each bag's evidence as (instances, terms) log odds.

        At sharpness r / a_t, their soft maximum is the log odds of p_t.
        """
        return [
            np.vstack([self._read(bag)[0] for bag in images_of(X[row])]) for row in range(len(X))
        ]

    @property
    def thresholds(self) -> np.ndarray:
        # From a half, a diagnosis is sure to be the likeliest.
        return (
            np.full(len(self.weights_), 0.5) if self.distribution else self.calibration_.thresholds
        )

    @property
    def evidence_cuts(self) -> np.ndarray:
        return np.log(self.thresholds) - np.log1p(-self.thresholds)

    def notes(self) -> list[str]:
        untaught = int((~self.weights_.any(axis=1)).sum())
        said = "in every training case or in none, and so with no evidence to show"
        notes = [f"It has {counted(untaught, 'term')} {said}."] if untaught else []
        masks = f"Its maps also learnt from the masks of {counted(self.masks_, 'training image')}."
        return [*notes, masks] if self.masks_ else notes

    def withheld_maps(self) -> dict[int, str]:
        return {term: why for term, why in enumerate(self.withheld_) if why}

    def _for_training(self, sample: Any) -> list[np.ndarray]:
        bags = (bag.thinned() if isinstance(bag, CellBag) else bag for bag in images_of(sample))
        return [*map(self.embedding_, bags)]

    def _read(self, bag: Any) -> tuple[np.ndarray, np.ndarray]:
        """One image's map and its log odds."""
        evidence = self._evidence(self.weights_, self.embedding_(bag))
        scores = self._pooled(evidence)
        if self.distribution:
            p = self.softmax_(_centred(scores)).clip(1e-12, 1 - 1e-12)
            slope, logits = self.softmax_.weights.diagonal().clip(1e-3), np.log(p / (1 - p))
        else:
            slope, intercept = self.calibration_.slope, self.calibration_.intercept
            logits = slope * related(scores, self.relations_) + intercept
        return logits + slope * (evidence.T - scores), logits

    def _evidence(self, weights: np.ndarray, instances: np.ndarray) -> np.ndarray:
        """The (terms, instances) map e. Rival terms keep co-occurring ones from sharing places."""
        logits = weights[:, :-1].astype(np.float32) @ instances.T + weights[:, -1:]
        if self.distribution:  # Its softmax sets the classes against each other.
            return logits
        odds = np.exp(np.minimum(logits, CERTAIN))
        return logits - self.competition * np.log1p(odds.sum(axis=0) - odds)

    def _held_out(self, bags: Spool, by_fold: list[np.ndarray], splits: list[Split]) -> HeldOut:
        weights = {row: own for own, (_, test) in zip(by_fold, splits, strict=True) for row in test}
        scores, halves, owners = [], [], []
        for owner, instances in bags.images():
            evidence = self._evidence(weights[owner], instances)
            scores.append(self._pooled(evidence))
            halves.append(self._pooled(weaker_half(evidence)))
            owners.append(owner)
        return HeldOut(
            np.array(scores), np.array(halves), np.flatnonzero(np.diff(owners, prepend=-1))
        )

    def _pooled(self, evidence: np.ndarray) -> np.ndarray:
        return soft_maximum(evidence, WHOLE, self.sharpness)[0][:, 0]

    def _fit_terms(self, held_out: HeldOut, y: np.ndarray, splits: list[Split]) -> None:
        """Fit the relations, calibration and thresholds, and check each map."""
        scores, starts = held_out.scores, held_out.starts
        own, combined = np.maximum.reduceat(scores, starts), np.empty(y.shape)
        for train, test in splits:
            relations = fit_relations(own[train], y[train], self.relation_ridge)
            combined[test] = np.maximum.reduceat(related(scores, relations), starts)[test]
        self.relations_ = fit_relations(own, y, self.relation_ridge)
        lent = sigmoid(own) @ self.relations_
        weaker = np.maximum.reduceat(held_out.weaker_halves, starts)
        self.withheld_ = [*map(why_withheld, y.T, own.T, lent.T, weaker.T)]
        platt = Calibration.fit(combined, y)
        cuts = np.array([*map(balanced_threshold, platt(combined).T, y.T)])
        self.calibration_ = Calibration(platt.slope, platt.intercept, cuts)

    def _fit_classes(self, held_out: HeldOut, y: np.ndarray, splits: list[Split]) -> None:
        """Calibrate the distribution, and check each map. A diagnosis may rest on the setting."""
        scores = _centred(np.maximum.reduceat(held_out.scores, held_out.starts))
        self.withheld_ = [
            why_withheld(truth, own, np.zeros(1), None)
            for truth, own in zip(y.T, scores.T, strict=True)
        ]
        for train, test in splits:  # A fold says nothing of a class that it never saw.
            scores[np.ix_(test, ~(y[train] == 1).any(axis=0))] = np.nan
        self.softmax_ = SoftmaxCalibration.fit(scores, y)


def _centred(scores: np.ndarray) -> np.ndarray:
    """Remove what a bag's scores share, which a softmax leaves free."""
    return scores - scores.mean(axis=-1, keepdims=True)


def _balancing_classes(y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Weigh bags, as (classes, bags), so that all classes among `rows` count alike."""
    own, weight = y[rows] == 1, np.zeros(len(y))
    counts = own.sum(axis=0)
    weight[rows] = own @ (counts.sum() / max(np.count_nonzero(counts), 1) / counts.clip(1))
    return np.tile(weight, (y.shape[1], 1))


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
