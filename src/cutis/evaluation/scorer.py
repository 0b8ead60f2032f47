"""Scoring held-out predictions against a dataset's truth."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.decisions import REFER, RETAKE, ROUTINE
from cutis.data.labels.policies import EVERY_DIAGNOSIS, refers_on, truth_for
from cutis.data.visits import visits_of
from cutis.evaluation import metrics
from cutis.evaluation.clinical.gaps import Gap, Rates, gap, mean_gap, mean_rates
from cutis.evaluation.clinical.operating_points import (
    USUAL_PREVALENCE,
    Answers,
    TradeOff,
    trade_offs,
)
from cutis.evaluation.differential import DifferentialResult, DifferentialScores
from cutis.evaluation.intervals import (
    Bootstrap,
    Estimate,
    auc_estimate,
    plain_estimate,
    share_estimate,
)
from cutis.evaluation.label_scores import AucDraws, LabelScores, macro
from cutis.evaluation.metrics import bag_losses
from cutis.evaluation.predictions import LesionAnswers, Predictions
from cutis.evaluation.results import (
    Discrimination,
    LabelResult,
    PredictiveValues,
    Referral,
    Result,
    Subgroup,
    Tally,
)
from cutis.evaluation.subgroups import NOT_GIVEN

PREVALENCES = (0.01, 0.05, 0.2)
MACRO = "macro average"


class Scorer:
    """Computes all the metrics of one method in one trial."""

    def __init__(self, dataset: Dataset, predictions: Predictions, seed: int) -> None:
        self.dataset, self.predictions, self.seed = dataset, predictions, seed
        self.y = dataset.y[predictions.rows]
        self.bootstrap = Bootstrap(dataset.groups[predictions.rows], seed)
        self.frames = self._frames(self.y, predictions, predictions.folds)
        self.labels = self._on(np.arange(len(self.y)))

    def result(self, subgroups: Mapping[str, pd.Series], prevalences: Sequence[float]) -> Result:
        job = self.dataset.job
        answers = self.predictions.probabilities, self.predictions.called
        losses = bag_losses(self.y, *answers) if job.averages_labels else {}
        pooled, fold_mean, groups = self.auc_draws(MACRO)
        return Result(
            method=self.predictions.method,
            trial=self.predictions.trial,
            images=len(self.y),
            groups=self.bootstrap.count_groups(np.arange(len(self.y))),
            labels={name: self._label(name, prevalences or PREVALENCES) for name in self.labels},
            macro_auc=auc_estimate(pooled, groups),
            macro_auc_mean_per_fold=auc_estimate(fold_mean, groups),
            referral=self._referral() if job.decides else None,
            losses={name: self._loss(name, v) for name, v in losses.items()},
            unranked=int(np.isnan(losses["one_error"]).sum()) if losses else 0,
            subgroups=[
                s for name, cells in subgroups.items() for s in self._subgroups(name, cells)
            ],
            trade_offs=self._trade_offs(prevalences or [USUAL_PREVALENCE]),
            modality_thresholds={
                modality: dict(zip(self.labels, own.tolist(), strict=False))
                for modality, own in self.predictions.modality_thresholds.items()
                if not self.dataset.exclusive
            },
            differential=self.differential.result() if self.differential else None,
            differential_per_lesion=self._lesion_differential(),
        )

    def auc_draws(self, label: str, rows: np.ndarray | None = None) -> AucDraws:
        labels = self.labels if rows is None else self._on(rows)
        return macro(labels.values() if label == MACRO else [labels[label]])

    @cached_property
    def differential(self) -> DifferentialScores | None:
        if not self.dataset.exclusive:
            return None
        own = self.predictions
        shares = None if own.shares is None else own.shares[own.folds]
        labels = self.dataset.labels
        return DifferentialScores(labels, self.y, own.probabilities, self.bootstrap, shares)

    def _lesion_differential(self) -> DifferentialResult | None:
        photos = self.differential
        if not photos or not self._lesions:
            return None
        lesions, first, bootstrap = self._lesions
        by_lesion = pd.DataFrame(np.nan_to_num(self.y, nan=0.5)).groupby(lesions.numbers)
        y = by_lesion.max().replace(0.5, np.nan).to_numpy()  # A coarse photo stays coarse.
        shares = None if photos.shares is None else photos.shares[first]
        return DifferentialScores(
            photos.classes, y, lesions.probabilities, bootstrap, shares
        ).result()

    @cached_property
    def retaken(self) -> np.ndarray:
        decisions = self.predictions.decisions
        return np.zeros(len(self.y), bool) if decisions is None else decisions == RETAKE

    def _frames(
        self, y: np.ndarray, answers: Predictions | LesionAnswers, folds: np.ndarray
    ) -> dict[str, pd.DataFrame]:
        """Tabulate each label's answers. A referral calls them all, unless they are diagnoses."""
        called, decisions = answers.called, answers.decisions
        if self.dataset.exclusive:
            called = metrics.likeliest_marks(answers.probabilities)
        elif decisions is not None and self.dataset.policy != EVERY_DIAGNOSIS:
            called = np.broadcast_to((decisions == REFER)[:, None], called.shape)
        shared = {"fold": folds, "retake": decisions is not None and decisions == RETAKE}
        columns = zip(self.dataset.labels, y.T, answers.probabilities.T, called.T, strict=True)
        return {
            label: pd.DataFrame({"truth": truth, "p": p, "called": calls} | shared)
            for label, truth, p, calls in columns
        }

    def _on(self, rows: np.ndarray) -> dict[str, LabelScores]:
        return {
            name: LabelScores(frame, rows, self.bootstrap) for name, frame in self.frames.items()
        }

    def _loss(self, name: str, values: np.ndarray) -> Estimate:
        rows = np.flatnonzero(~np.isnan(values))
        estimate = partial(plain_estimate, least=0) if name == "coverage" else share_estimate
        return estimate(self.bootstrap.mean(values, rows), self.bootstrap.count_groups(rows))

    def _label(self, name: str, prevalences: Sequence[float]) -> LabelResult:
        scores = self.labels[name]
        basics, rows = scores.discrimination(), scores.answered
        right = np.where(scores.truth == 1, scores.called, scores.cleared)
        share = _share(scores.truth[rows])
        decides = self.dataset.job.decides
        slope, intercept = scores.calibration() if decides else (Estimate(), Estimate())
        threshold = self.predictions.thresholds[:, self.dataset.labels.index(name)].mean()
        return LabelResult(
            **vars(basics),
            threshold=np.nan if self.dataset.exclusive else float(threshold),
            average_precision=scores.share(
                metrics.weighted_average_precision, scores.ranks, scores.rows
            ),
            partial_auc=scores.partial_auc() if decides else Estimate(),
            calibration_slope=slope,
            calibration_intercept=intercept,
            brier=metrics.brier(scores.truth[scores.rows], scores.p[scores.rows]),
            accuracy=self.bootstrap.proportion(right, rows),
            f1=scores.share(metrics.weighted_f1, scores.called, rows),
            prevalence_among_scored=_share(scores.truth[scores.rows]),
            always_absent_accuracy=1 - share,
            majority_accuracy=max(share, 1 - share),
            predictive_values=[
                PredictiveValues(p, ppv.value, npv.value, ppv, npv)
                for p in (prevalences if decides else ())
                for ppv, npv in [scores.outcomes.predictive_values(p)]
            ],
            per_lesion=self._per_lesion.get(name),
        )

    @cached_property
    def _per_lesion(self) -> dict[str, Discrimination]:
        if not self._lesions:
            return {}
        lesions, first, bootstrap = self._lesions
        y = pd.DataFrame(self.y).groupby(lesions.numbers).max().to_numpy()
        return {
            name: LabelScores(frame, np.arange(len(first)), bootstrap).discrimination()
            for name, frame in self._frames(y, lesions, self.predictions.folds[first]).items()
        }

    @cached_property
    def _lesions(self) -> tuple[LesionAnswers, np.ndarray, Bootstrap] | None:
        """The answers per lesion, each lesion's first row, and the resamples of lesions."""
        if not (lesions := self.predictions.per_lesion or self._undecided_lesions()):
            return None
        first = np.unique(lesions.numbers, return_index=True)[1]
        return lesions, first, Bootstrap(self.bootstrap.groups[first], self.seed)

    def _undecided_lesions(self) -> LesionAnswers | None:
        """Average per lesion the scores that came without a threshold."""
        if not self.dataset.job.decides or self.predictions.decisions is not None:
            return None
        visits = visits_of(self.dataset.take(self.predictions.rows))
        means = pd.DataFrame(self.predictions.probabilities).groupby(visits).mean().to_numpy()
        several = len(means) < len(visits)
        return LesionAnswers(visits, means, means * np.nan, None) if several else None

    def _referral(self) -> Referral:
        decisions = self.predictions.decisions
        if decisions is None:
            return Referral(dict.fromkeys(self.labels, Estimate()), Estimate(), 0, 0, {}, None)
        referring = refers_on(self.dataset.labels, self.dataset.policy)
        harmless = np.flatnonzero((self.y[:, referring] == 0).all(axis=1))
        positives = {name: scores.positives for name, scores in self.labels.items()}
        retakes = self.dataset.cases.iloc[self.predictions.rows[self.retaken]]

        def tally(rows: np.ndarray) -> Tally:
            return Tally(*(int((decisions[rows] == one).sum()) for one in (REFER, ROUTINE, RETAKE)))

        return Referral(
            referred={
                name: self.bootstrap.proportion(decisions == REFER, rows)
                for name, rows in positives.items()
            },
            routine=self.bootstrap.proportion(decisions == ROUTINE, harmless),
            retakes=len(retakes),
            cancer_retakes=int(truth_for(retakes, ["malignant"], "malignant").eq(1).sum().item()),
            positives={name: tally(rows) for name, rows in positives.items()},
            negatives=tally(harmless),
        )

    def _trade_offs(self, prevalences: Sequence[float]) -> list[TradeOff]:
        """Weigh each label's thresholds, unless the labels are diagnoses, which refer jointly."""
        if not self.dataset.job.decides or self.dataset.policy == EVERY_DIAGNOSIS:
            return []
        found = []
        for name, scores in self.labels.items():
            answers = Answers.of(scores.truth, scores.p, self.predictions.decisions)
            found += trade_offs(name, answers, self.bootstrap, prevalences)
        return found

    def _subgroups(self, column: str, cells: pd.Series) -> list[Subgroup]:
        """Score each subgroup of a column, and compare it with the reference."""
        codes = cells.cat.codes.to_numpy()[self.predictions.rows]
        scored = [
            self._subgroup(column, cells.cat.categories[code], np.flatnonzero(codes == code))
            for code in np.unique(codes)
        ]

        def merit(part: Subgroup) -> tuple[bool, bool, int]:
            return part.value != NOT_GIVEN, not np.isnan(part.macro_auc.value), part.images

        reference, theirs = max(scored, key=lambda pair: merit(pair[0]))

        def gaps(own: dict[str, Rates]) -> dict[str, Gap]:
            if self.dataset.job.averages_labels:
                return {MACRO: mean_gap(own, theirs)}
            return {name: gap(own[name], theirs[name]) for name in own}

        return [
            replace(part, reference=reference.value, gaps={} if part is reference else gaps(own))
            for part, own in scored
        ]

    def _subgroup(
        self, column: str, value: str, rows: np.ndarray
    ) -> tuple[Subgroup, dict[str, Rates]]:
        """Give a subgroup's own figures, and each label's rates, from which its gaps will come."""
        scores = self._on(rows)
        pooled, fold_mean, rarer = macro(scores.values())
        rates = {name: own.rates for name, own in scores.items()}
        means = mean_rates(list(rates.values()))
        subgroup = Subgroup(
            column,
            value,
            images=len(rows),
            groups=self.bootstrap.count_groups(rows),
            labels={name: own.discrimination() for name, own in scores.items()},
            macro_auc=auc_estimate(pooled, rarer),
            macro_auc_mean_per_fold=auc_estimate(fold_mean, rarer),
            macro_sensitivity=means.sensitivity.estimate,
            macro_specificity=means.specificity.estimate,
            retakes=int(self.retaken[rows].sum()),
            reference=value,
            gaps={},
        )
        return subgroup, rates


def _share(marks: np.ndarray) -> float:
    return float(marks.mean()) if len(marks) else np.nan
