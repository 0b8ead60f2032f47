import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import cutis
from cutis.errors import CutisError
from cutis.learn.kernel_head.head import KernelHead


def test_a_changed_extractor_is_never_answered_from_a_cache(evaluate, clinic):
    channels = [0, 1]

    def colour(picture):
        return np.asarray(picture).mean(axis=(0, 1))[channels]

    red = evaluate(clinic, extractor=colour).summary["auc"][0]
    channels[0] = 2
    assert evaluate(clinic, extractor=colour).summary["auc"][0] < red - 0.15


@pytest.mark.parametrize(
    "learner",
    [make_pipeline(StandardScaler(), SVC()), RandomForestClassifier(5), KernelHead(ridge=1.0)],
)
def test_own_learners_learn_repeatably_and_are_left_unfitted(evaluate, clinic, learner):
    run, again = (evaluate(clinic, learner=learner, folds=2) for _ in range(2))
    assert run.summary["auc"][0] > 0.7
    assert run.predictions.equals(again.predictions)
    assert not hasattr(learner, "classes_")


def test_an_own_method_shares_the_folds_of_a_named_one(clinic, tiny_encoder):
    settings = {"encoder": tiny_encoder, "side": 32}
    run = cutis.evaluate(clinic, "encoder", learner=SVC(), settings=settings, folds=2)
    assert [(d.method, d.other) for d in run.evaluation.differences] == [("SVC", "encoder")]
    assert (run.predictions.groupby("image")["fold"].nunique() == 1).all()
    assert "“SVC”" in run._repr_html_()


def test_an_own_extractor_annotates_from_bags(biopsies):
    def strips(picture):
        return np.asarray(picture.resize((1, 4)))[:, 0]

    run = cutis.evaluate(biopsies, extractor=strips, train_fraction=0.6)
    probabilities = run.predictions.filter(regex="^p_").to_numpy()
    assert probabilities.shape[1] == len(run.evaluation.dataset.labels)
    assert ((probabilities > 0) & (probabilities < 1)).all()


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"extractor": lambda picture: [np.nan]}, r"img-0-0.jpg.*finite"),
        ({"extractor": np.asarray}, r"shape \(128, 128, 3\)"),
        ({"extractor": "colour"}, "must be a function"),
        ({"learner": SVC}, "must be an object"),
    ],
)
def test_bad_parts_are_named(evaluate, clinic, parts, message):
    with pytest.raises(CutisError, match=message):
        evaluate(clinic, **parts)
