"""The triage on made-up scores, where clinical photos score lower and tell less."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cutis.features.photos.quality import Quality
from cutis.learn.calibration import CalibratedLearner
from cutis.model.judging import judge, together
from cutis.model.lesions.covariates import Quantity
from cutis.model.lesions.stage import Photos
from cutis.model.triage import TriageData

LESIONS = 1200
AGE = Quantity("age", 0, 1, signed=True)


@dataclass(eq=False)
class AsGiven(CalibratedLearner):
    def decision_function(self, X):
        return np.array(list(X))


def clinic(seed):
    rng, lesions = np.random.default_rng(seed), np.arange(LESIONS).repeat(2)
    y, modalities = (lesions % 2.0)[:, None], np.array(["dermoscopic", "clinical"] * LESIONS)
    scores = y * np.tile([[2], [0.7]], (LESIONS, 1)) + rng.normal(size=y.shape)
    ages = y + rng.normal(size=(LESIONS, 1)).repeat(2, axis=0)
    return scores, Photos(y, lesions, lesions, modalities, ages)


def judged(covariates, stated=True, with_values=True):
    (scores, photos), (new, tested) = clinic(0), clinic(1)
    learner = AsGiven(sensitivity=0.9)
    learner.calibrate(scores, photos.y)
    triage = TriageData(Quality(0, 0, 0, 0), photos, covariates).triage(learner)
    values = tested.values * (1 if with_values else np.nan)
    modalities = tested.modalities if stated else ()
    return judge(learner, triage, [new], [Quality()] * len(new), modalities, values)


def sensitivities(scores):
    """Of the dermoscopic and of the clinical photos, each on its own."""
    return [np.mean([score.called for score in scores[k::4]]) for k in (2, 3)]


@pytest.mark.parametrize(("covariates", "with_values"), [(None, 0), ([AGE], 1), ([AGE], 0)])
def test_each_modality_alone_keeps_the_sensitivity(covariates, with_values):
    assert sensitivities(judged(covariates, True, with_values)) == pytest.approx(
        [0.9] * 2, abs=0.04
    )


@pytest.mark.parametrize("covariates", [None, [AGE]])
def test_a_photo_of_unknown_modality_keeps_at_least_the_sensitivity(covariates):
    assert min(sensitivities(judged(covariates, stated=False))) > 0.86


def test_a_lesion_gains_from_each_photo_and_its_covariates_in_any_order():
    def auc(scores):
        return roc_auc_score(np.arange(LESIONS) % 2, [score.probabilities[0] for score in scores])

    def lesions(scores):
        return [together(pair) for pair in zip(scores[::2], scores[1::2], strict=True)]

    plain, photos, whole = judged(None), judged([AGE], with_values=False), judged([AGE])
    assert max(auc(plain[::2]), auc(lesions(plain))) < auc(lesions(photos)) < auc(lesions(whole))
    assert np.mean([s.called for s in lesions(whole)[1::2]]) == pytest.approx(0.9, abs=0.04)
    assert together(whole[:2]).probabilities == together(whole[1::-1]).probabilities
    assert (photos[0].lacking, whole[0].lacking) == (["age"], [])
