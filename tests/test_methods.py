"""The contract that every row of the table of methods keeps."""

from dataclasses import replace

import cloudpickle
import numpy as np
import pytest

import cutis
from cutis.data.bags import Subset
from cutis.evaluation.metrics import auc
from cutis.jobs import SCREENING
from cutis.methods import TABLE, build_pipelines
from cutis.model.preparation import checked, extracted
from cutis.model.training import fitting

SMALL = {
    "side": 32, "codebook_size": 8, "sample_size": 500, "costs": (1.0,), "gammas": (0.1,),
    "inner_folds": 2, "components": 8, "neighbours": 2, "max_pixels": 8000, "step": 16,
    "working_area": 40_000, "superpixels": 80, "learners": 4, "taus": (4.0,), "descriptors": 16,
    "starts": 2, "epochs": 1, "views": 1,
}  # fmt: skip
NETWORKS = {"encoder": "tiny_encoder", "backbone": "tiny_vgg"}


@pytest.fixture(scope="module")
def tiny_vgg(tmp_path_factory):
    """A MatConvNet file of a random network."""
    from scipy.io import savemat

    rng = np.random.default_rng(0)

    def convolution(name, *shape):
        weights = np.empty(2, dtype=object)
        weights[:] = [rng.normal(size=shape).astype("f4"), np.zeros((shape[-1], 1), "f4")]
        layer = {
            "type": "conv",
            "name": name,
            "weights": weights,
            "stride": shape[:2],
            "pad": [0] * 4,
        }
        return [layer, {"type": "relu", "name": f"relu{name[-1]}"}]

    layers = np.array([*convolution("fc6", 14, 14, 3, 8), *convolution("fc7", 16, 16, 8, 16)])
    mean = {"averageImage": np.full(3, 120.0)}
    path = tmp_path_factory.mktemp("vgg") / "tiny.mat"
    savemat(path, {"layers": layers, "meta": {"normalization": mean}})
    return path


@pytest.mark.parametrize("method", TABLE, ids=lambda method: method.name)
def test_contract(method, lesions, biopsies, tmp_path, request):
    settings = {name: value for name, value in SMALL.items() if name in method.defaults()}
    for name in NETWORKS.keys() & method.defaults():
        settings[name] = request.getfixturevalue(NETWORKS[name])
    if method.name == "finetune-whole":
        request.getfixturevalue("tiny_starter")
        settings["encoder"] = "skin"
    dataset = cutis.load_dataset(lesions if method.job == SCREENING else biopsies)

    def probabilities(model):
        verb = model.screen if method.job == SCREENING else model.annotate
        return verb(list(dataset.cases["content"][:4])).filter(regex="^p_").to_numpy()

    model, again = (cutis.train(dataset, method.name, settings=settings, seed=1) for _ in range(2))
    model.save(tmp_path / "model.cutis")
    answer = probabilities(model)
    assert ((answer >= 0) & (answer <= 1)).all()
    assert answer.std(axis=0).any()
    same = pytest.approx(answer, abs=1e-6)
    assert probabilities(cutis.load_model(tmp_path / "model.cutis")) == same
    assert probabilities(again) == same
    assert _auc_on_shuffled_labels(dataset, method, settings) == pytest.approx(0.5, abs=0.2)


def _sent(value):
    """As to or from a cluster's worker."""
    return cloudpickle.loads(cloudpickle.dumps(value))


def _auc_on_shuffled_labels(dataset, method, settings):
    """Over four labels at once, as one label's AUC on so few images is mostly noise."""
    (pipeline,) = build_pipelines([method.name], dataset, settings, seed=0)
    dataset, (X,) = extracted(checked(dataset), [pipeline.extractor])
    rng, tested = np.random.default_rng(0), dataset.groups % 2 == 0
    train, test = np.flatnonzero(~tested), np.flatnonzero(tested)
    y = np.empty((len(dataset), 4))
    for rows in (train, test):
        y[rows] = rng.permuted(np.tile(np.arange(len(rows))[:, None] % 2, 4), axis=0)
    shuffled = replace(
        dataset, truth=dataset.truth[[]].assign(**dict(zip("abcd", y.T, strict=True)))
    )
    learner = _sent(_sent(fitting(pipeline, Subset(X, train), shuffled.take(train)))())
    scores = learner.predict_proba(Subset(X, test))
    return np.mean([auc(y[test, k], scores[:, k]) for k in range(4)])
