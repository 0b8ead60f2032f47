"""Diagnoses ranked from term probabilities: naive Bayes with soft evidence.

This departs from Zhang et al. (2014), whose untested Σ_t P(d|t) P(t|image) is no distribution,
because terms do not exclude each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.errors import CutisError
from cutis.learn.distribution import softmax
from cutis.storage.archive import Stored

CLIP = 1e-6


@dataclass(frozen=True, eq=False)
class DiagnosisRates(Stored, kind="DiagnosisRates"):
    """How often each term occurs with each diagnosis, from which diagnoses are ranked."""

    diagnoses: tuple[str, ...]
    priors: np.ndarray
    """(diagnoses,)"""
    rates: np.ndarray
    """(diagnoses, terms): P(term | diagnosis), NaN where the term says nothing."""
    groups: tuple[tuple[int, ...], ...] = ()
    """Disjoint sets of dependent terms."""
    joints: tuple[np.ndarray, ...] = ()
    """Per group, (diagnoses, 2^k): P(state | diagnosis), where bit i is the group's term i.
    A row of NaN leaves the terms independent for that diagnosis."""

    @classmethod
    def learn(cls, y: np.ndarray, diagnoses: Sequence[str]) -> Self:
        """Count rates in (cases, terms) `y`, add-one smoothed, less NaN and blank diagnoses."""
        given = np.asarray(diagnoses, dtype=str)
        names = [str(name) for name in np.unique(given) if name]
        if not names:
            raise CutisError("no case has a diagnosis, so there are no term rates to learn.")
        cases = [np.asarray(y, dtype=float)[given == name] for name in names]
        sizes = np.array([len(rows) for rows in cases]) + 1
        rates = [((rows == 1).sum(0) + 1) / ((~np.isnan(rows)).sum(0) + 2) for rows in cases]
        return cls(tuple(names), sizes / sizes.sum(), np.array(rates))

    def posterior(self, q: np.ndarray, prevalence: np.ndarray) -> np.ndarray:
        """Turn term probabilities into (images, diagnoses) probabilities.

        P(d|image) ∝ π_d Π_t [θ_dt q_t/ρ_t + (1−θ_dt)(1−q_t)/(1−ρ_t)]

        `q` is (images, terms) and `prevalence` ρ is (terms,), from the training set. A dependent
        group's factors become one sum over its joint states. A term with a NaN, or that never
        varied in training, is no evidence; an image with no probability at all gets NaN.
        """
        q, rho = np.asarray(q, dtype=float), np.asarray(prevalence, dtype=float)
        silent = np.isnan(q) | ~((rho > 0) & (rho < 1))
        ratios = np.stack([_clip(1 - q) / _clip(1 - rho), _clip(q) / _clip(rho)], axis=2)
        ratios[silent] = 1
        states = np.stack([1 - self.rates, self.rates], axis=2)

        def independent(terms: Sequence[int]) -> np.ndarray:
            factors = (_log_factor(ratios[:, term], states[:, term]) for term in terms)
            return sum(map(np.nan_to_num, factors), np.zeros((len(q), len(self.priors))))

        alone = set(range(q.shape[1])).difference(*self.groups)
        logs = np.log(np.maximum(self.priors, np.finfo(float).tiny)) + independent(sorted(alone))
        for group, joint in zip(self.groups, self.joints, strict=True):
            bits = np.arange(joint.shape[1])[:, None] >> np.arange(len(group)) & 1
            together = _log_factor(ratios[:, np.array(group), bits].prod(axis=2), joint)
            logs += np.where(np.isnan(together), independent(group), together)
        logs[np.isnan(q).all(axis=1)] = np.nan
        return softmax(logs)


def _clip(probabilities: np.ndarray) -> np.ndarray:
    return np.clip(probabilities, CLIP, 1 - CLIP)


def _log_factor(ratios: np.ndarray, states: np.ndarray) -> np.ndarray:
    """log Σ_s θ_ds r_is, from (images, states) ratios and (diagnoses, states) rates."""
    states = _clip(states)
    return np.log(ratios @ (states / states.sum(axis=1, keepdims=True)).T)
