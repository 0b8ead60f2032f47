"""How often the 95% intervals hold the truth, with correlated images per patient.

    python benchmarks/intervals.py [STUDIES [RESAMPLES]]

Scores are binormal, so the true AUC, sensitivity and specificity are known exactly. The peer is
the usual percentile bootstrap over patients.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.integrate import quad
from scipy.special import expit, logit
from scipy.stats import norm

from cutis.evaluation import intervals
from cutis.evaluation.clinical.calibration import calibration_line
from cutis.evaluation.clinical.gaps import gap
from cutis.evaluation.intervals import Bootstrap
from cutis.evaluation.label_scores import LabelScores, macro, paired_gap

FOLDS = 3
CLINIC = 0.05
"""The prevalence for predictive values."""
RIVAL_SHIFT = 0.8
"""A second method separates the classes by this share of the first's distance."""


class Study(NamedTuple):
    patients: int
    prevalence: float
    auc: float
    correlation: float
    """Between the scores of one patient's images, of which there are three on average."""


STUDIES = (
    Study(40, 0.3, 0.8, 0.7),
    Study(60, 0.2, 0.9, 0.7),
    Study(100, 0.3, 0.6, 0.3),
    Study(150, 0.1, 0.95, 0.7),
    Study(200, 0.3, 0.85, 0.7),
)


def clinical_cases(ours: LabelScores, study: Study, shift: float) -> dict[str, tuple]:
    """Pair each figure beyond the AUC with its true value."""
    rate, (ppv, npv) = norm.cdf(shift / 2), ours.outcomes.predictive_values(CLINIC)
    caught, alarms = CLINIC * rate, (1 - CLINIC) * (1 - rate)
    area = quad(lambda sensitivity: norm.cdf(shift - norm.ppf(sensitivity)), 0.8, 1)[0]
    calibrated = expit(logit(study.prevalence) + shift * (ours.p - shift / 2))
    slope, intercept = calibration_line(ours.truth, calibrated, ours.bootstrap.groups)
    # Two subgroups that are served alike, and that divide most patients' images.
    frame = pd.DataFrame({"truth": ours.truth, "p": ours.p, "called": ours.called})
    frame = frame.assign(fold=0, retake=False)
    halves = gap(*(LabelScores(frame, ours.rows[k::2], ours.bootstrap).rates for k in (0, 1)))
    return {
        "partial AUC": (ours.partial_auc(), area),
        "PPV": (ppv, caught / (caught + alarms)),
        "NPV": (npv, (1 - CLINIC) * rate / (1 - caught - alarms)),
        "slope": (slope, 1),
        "intercept": (intercept, 0),
        "AUC gap": (halves.auc, 0),
        "sensitivity gap": (halves.sensitivity, 0),
    }


def covered(study: Study, seed: int) -> dict[str, bool]:
    rng = np.random.default_rng([seed, study.patients])
    patient = np.repeat(np.arange(study.patients), rng.geometric(1 / 3, study.patients))
    truth, rows = patient < study.patients * study.prevalence, np.arange(len(patient))
    shift = np.sqrt(2) * norm.ppf(study.auc)

    def noise() -> np.ndarray:
        shared, own = rng.normal(size=study.patients)[patient], rng.normal(size=len(patient))
        return np.sqrt(study.correlation) * shared + np.sqrt(1 - study.correlation) * own

    def scores(p: np.ndarray, bootstrap: Bootstrap) -> LabelScores:
        columns = {"truth": truth, "p": p, "called": p > shift / 2, "fold": patient % FOLDS}
        return LabelScores(pd.DataFrame(columns | {"retake": False}), rows, bootstrap)

    error, by_patient = noise(), Bootstrap(patient, seed)
    ours = scores(shift * truth + error, by_patient)
    rival = scores(RIVAL_SHIFT * shift * truth + 0.8 * error + 0.6 * noise(), by_patient)
    result, (paired, _, _) = ours.discrimination(), paired_gap(macro([ours]), macro([rival]))
    cases = {
        "AUC": (result.auc, study.auc),
        "fold mean": (result.auc_mean_per_fold, study.auc),
        "sensitivity": (result.sensitivity, norm.cdf(shift / 2)),
        "specificity": (result.specificity, norm.cdf(shift / 2)),
        "difference": (paired, study.auc - norm.cdf(RIVAL_SHIFT * shift / np.sqrt(2))),
    }
    cases |= clinical_cases(ours, study, shift)
    hits = {name: found.low <= true <= found.high for name, (found, true) in cases.items()}
    low, high = np.nanpercentile(ours.pooled[1:], [2.5, 97.5])
    return hits | {"peer's AUC": low <= study.auc <= high}


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    intervals.DRAWS = int(sys.argv[2]) if len(sys.argv) > 2 else intervals.DRAWS
    rates = [pd.DataFrame(covered(study, k) for k in range(count)).mean() for study in STUDIES]
    print(pd.DataFrame(STUDIES).join(pd.DataFrame(rates).round(3)).to_string(index=False))
