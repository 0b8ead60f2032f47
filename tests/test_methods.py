"""The contract that every row of the table of methods keeps."""

from dataclasses import dataclass, replace

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

import cutis
from cutis.data.synthetic_biopsies import TERMS, draw_section
from cutis.evaluation.metrics import auc
from cutis.jobs import SCREENING
from cutis.learn.kernel_head import KernelHead
from cutis.methods import TABLE
from cutis.runs import folds

SMALL = {
    "side": 32, "codebook_size": 8, "sample_size": 500, "costs": (1.0,), "gammas": (0.1,),
    "inner_folds": 2, "components": 8, "neighbours": 2, "max_pixels": 8000, "step": 16,
    "working_area": 40_000, "superpixels": 80, "learners": 4, "taus": (4.0,), "descriptors": 16,
    "starts": 2, "epochs": 2, "batch_size": 4, "learning_rate": 1e-3, "holdout": 0.4, "views": 1,
}  # fmt: skip
NETWORKS = {"encoder": "tiny_encoder", "backbone": "tiny_vgg"}
SHUFFLED = [f"shuffled {k}" for k in range(6)]
"""Several, as one label's AUC on so few patients is mostly noise."""
BEYOND_CHANCE, LEARNT = 0.6, 0.75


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


@pytest.fixture(params=TABLE, ids=lambda method: method.name)
def method(request):
    return request.param


@pytest.fixture
def settings(method, request):
    settings = {name: value for name, value in SMALL.items() if name in method.defaults()}
    for name in NETWORKS.keys() & method.defaults():
        settings[name] = request.getfixturevalue(NETWORKS[name])
    if method.name == "finetune":
        request.getfixturevalue("tiny_starter")
        settings["encoder"] = "skin"
    return settings


def draw_photo(ill, rng):
    """A plain brown lesion, or a speckled blue one, with a few spots that are the patient's own."""
    photo = Image.fromarray(rng.normal((220, 180, 150), 3, (192, 256, 3)).astype(np.uint8))
    pen = ImageDraw.Draw(photo)
    pen.circle(rng.normal((128, 96), 4).tolist(), 70, (40, 50, 110) if ill else (150, 100, 60))
    for radius in [12] * 8 + [2] * 300 * ill:
        pen.circle(
            rng.uniform((70, 38), (186, 154)).tolist(), radius, tuple(rng.integers(0, 160, 3))
        )
    return photo


def draw_biopsy(ill, rng):
    return draw_section(TERMS if ill else (), rng)


def plain_cases(folder, draw, column, answers):
    """24 patients, of whom half are so plainly ill that even a tiny random network sees it.

    Each has two nearly equal images, so a fold that divides a patient gives away their labels.
    """
    rng, rows = np.random.default_rng(0), []
    for patient in range(24):
        image = draw(patient % 2, rng)
        for quality in (90, 95):
            image.save(folder / (name := f"{patient}-{quality}.jpg"), quality=quality)
            rows.append({"image": name, "patient_id": f"p{patient}", column: answers[patient % 2]})
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)
    return cutis.load_dataset(folder / "labels.csv")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    return plain_cases(folder, draw_photo, "diagnosis", ["nevus", "melanoma"])


@pytest.fixture(scope="module")
def sections(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sections")
    return plain_cases(folder, draw_biopsy, "terms", ["none", "acanthosis;horn cyst"])


@pytest.fixture
def dataset(method, request):
    return request.getfixturevalue("photos" if method.job == SCREENING else "sections")


def test_a_saved_model_and_the_same_seed_give_the_same_answers(method, settings, dataset, tmp_path):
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


def test_true_labels_are_learnt_and_shuffled_ones_are_not(method, settings, dataset, monkeypatch):
    def as_on_a_cluster(work, jobs, **_):
        return (sent(work(sent(job))) for job in jobs)

    monkeypatch.setattr(folds, "anywhere", as_on_a_cluster)
    true, shuffled = cross_validated_aucs(dataset, method=method.name, settings=settings)
    assert true > LEARNT
    assert shuffled < BEYOND_CHANCE


def test_shuffled_labels_expose_a_learner_that_remembers_other_folds(photos, tiny_encoder):
    remembered = {}

    @dataclass(eq=False)
    class Leaky(KernelHead):
        small_fit = 0  # One fold after another.

        def fit(self, X, y, groups=None):
            remembered.update(zip((x.tobytes() for x in X), y, strict=True))
            return super().fit(X, y, groups)

        def predict_proba(self, X):
            honest = zip(X, super().predict_proba(X), strict=True)
            return np.array([remembered.get(x.tobytes(), p) for x, p in honest])

    small = {"encoder": tiny_encoder, "side": 32}
    _, shuffled = cross_validated_aucs(photos, learner=Leaky(), settings=small)
    assert shuffled > BEYOND_CHANCE


def test_shuffled_labels_expose_folds_that_divide_patients(photos, tiny_encoder, monkeypatch):
    honest = folds._learning

    def with_a_photo_of_each_tested_patient(dataset, fold, *others):
        return honest(dataset, replace(fold, train=np.r_[fold.train, fold.test[::2]]), *others)

    monkeypatch.setattr(folds, "_learning", with_a_photo_of_each_tested_patient)
    _, shuffled = cross_validated_aucs(photos, settings={"encoder": tiny_encoder, "side": 32})
    assert shuffled > BEYOND_CHANCE


def sent(value):
    return cloudpickle.loads(cloudpickle.dumps(value))


def cross_validated_aucs(dataset, **options):
    """The mean AUC of the true labels, and of labels dealt to the patients at random.

    The evaluation is given every label of every fold, so a leak of any of them can show.
    """
    rng, patient = np.random.default_rng(0), np.arange(len(dataset)) // 2
    # Half of the ill and half of the others get each, so that no true label hints at it.
    halves = np.repeat([[0.0, 0.0], [1.0, 1.0]], 6, axis=0)
    dealt = {name: rng.permuted(halves, axis=0).ravel()[patient] for name in SHUFFLED}
    both = replace(dataset, truth=dataset.truth.assign(**dealt))
    run = cutis.evaluate(both, folds=2, **options)
    (found,) = run.evaluation.predictions
    aucs = np.array([*map(auc, both.y[found.rows].T, found.probabilities.T)])
    return aucs[: -len(SHUFFLED)].mean(), aucs[-len(SHUFFLED) :].mean()
