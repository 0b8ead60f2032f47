import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from cutis import CutisError, SklearnClassifier
from cutis.data.bags import PatchBag, TokenViews
from cutis.features.networks.weights import pin_weights
from cutis.learn.bags.described import Described
from cutis.learn.finetune.learner import Finetune
from cutis.learn.kernel_head.head import KernelHead
from cutis.learn.linear_svm import LinearSvm
from cutis.learn.mimlsvm import MimlSvm
from cutis.learn.tissue_graph.graph import TissueGraph
from cutis.methods import TABLE

ON_ARRAYS = [method for method in TABLE if method.name != "finetune"]  # That takes photos.
LEARNERS = {method.learner: method.parts()[1] for method in ON_ARRAYS}.values()
QUICK = {
    "codebook_size": 8,
    "components": 4,
    "costs": (1.0,),
    "gammas": (0.01,),
    "inner_folds": 2,
    "landmarks": 16,
    "learners": 5,
    "starts": 2,
    "side": 32,
    "epochs": 4,
    "learning_rate": 1e-3,
}
GROUPS = np.arange(64) // 2
Y = GROUPS // 2 % 2


def samples(kind):
    """Whatever this learner takes, with the class planted in it."""
    rng = np.random.default_rng(0)
    if kind is Finetune:
        planted = Y[:, None, None, None] * 4 * np.eye(32)[0]
        return [TokenViews.of(views) for views in rng.normal(size=(64, 2, 11, 32)) + planted]
    sizes = rng.integers(8, 12, len(Y))
    bags = [rng.normal((4 * y - 2, 0, 0, 0, 0), 1, (n, 5)) for y, n in zip(Y, sizes, strict=True)]
    if kind.takes_vectors:
        return np.array([bag.mean(axis=0) for bag in bags])
    return [PatchBag(bag.astype(np.float32), rng.random((len(bag), 2))) for bag in bags]


@parametrize_with_checks(
    [SklearnClassifier(KernelHead()), SklearnClassifier(LinearSvm(costs=(1.0,), inner_folds=2))]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", LEARNERS, ids=lambda kind: kind.__name__)
def test_every_learner_works_in_a_grouped_search_over_a_pipeline(kind, request):
    learner = kind(**{name: QUICK[name] for name in QUICK.keys() & kind().get_params().keys()})
    if kind is Finetune:
        learner.encoder = pin_weights(str(request.getfixturevalue("tiny_encoder")))
    pipeline = make_pipeline(FunctionTransformer(), SklearnClassifier(learner))
    grid = {"sklearnclassifier__learner__random_state": [7]}
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=GroupKFold(2), error_score="raise")
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(samples(kind), np.array(["benign", "melanoma"])[Y], groups=GROUPS)
    assert search.best_score_ > 0.8
    assert search.best_estimator_[-1].learner_.random_state == 7
    assert vars(learner) == vars(clone(learner)), "the given learner was changed"


def test_groups_reach_the_learner():
    X = samples(KernelHead)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), SklearnClassifier(KernelHead()))
        pipeline.fit(X, Y, groups=GROUPS)
    scaled = pipeline[0].transform(X)
    grouped, ungrouped = (KernelHead().fit(scaled, Y, groups) for groups in (GROUPS, None))
    found = pipeline.predict_proba(X)[:, 1:]
    np.testing.assert_allclose(found, grouped.predict_proba(scaled), atol=1e-5)
    assert not np.allclose(found, ungrouped.predict_proba(scaled), atol=1e-5)


def test_two_labels_are_scored_as_two_labels_on_a_series_of_bags():
    X = pd.Series([bag.instances for bag in samples(MimlSvm)], index=np.arange(64)[::-1] + 100)
    y = np.column_stack([Y, np.random.default_rng(0).integers(2, size=64)])
    options = {"groups": GROUPS, "cv": GroupKFold(2), "params": {"groups": GROUPS}}
    classifier = SklearnClassifier(MimlSvm(landmarks=16))
    scores = cross_val_score(classifier, X, y, scoring="roc_auc", **options)
    p = cross_val_predict(classifier, X, y, method="predict_proba", **options)
    tests = [test for _, test in options["cv"].split(X, y, GROUPS)]
    np.testing.assert_allclose(scores, [roc_auc_score(y[test], p[test]) for test in tests])
    assert roc_auc_score(Y, p[:, 0]) > 0.9


def test_nested_parameters_are_cloned_and_set():
    learner = Described(TissueGraph(), MimlSvm())
    changed = clone(learner).set_params(learner__landmarks=5, learner=MimlSvm(random_state=3))
    assert changed.get_params()["learner__landmarks"] == 5
    assert (changed.learner.random_state, learner.learner.random_state) == (3, 0)
    with pytest.raises(CutisError, match="learner__landmarks"):
        learner.set_params(learner__landmark=5)


def test_the_prediction_path_does_not_import_scikit_learn():
    code = "import sys, cutis.model.screening, cutis.model.trained, cutis.learn.kernel_head.head; "
    assert not subprocess.call([sys.executable, "-c", code + "sys.exit('sklearn' in sys.modules)"])
