"""What a plain install does, with no PyTorch. `make test-light` runs these from a wheel."""

import io
import json
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

import cutis

FORMAT_1 = Path(__file__).parent / "stored" / "format-1"
PHOTO = FORMAT_1 / "synthetic-lesion.png"
pytestmark = pytest.mark.skipif(bool(find_spec("torch")), reason="make test-light runs these")


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Runs a command that must succeed, and gives its output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        finished = cli(*arguments)
        assert finished.status == 0, finished.stderr
        return finished.stdout

    return run


def probabilities(output):
    values = pd.read_csv(io.StringIO(output)).filter(like="p_").to_numpy()
    assert values.size
    assert ((values >= 0) & (values <= 1)).all()
    return values


def test_it_is_installed_from_a_wheel():
    assert "site-packages" in Path(cutis.__file__).parts


def test_the_starter_screens(run):
    """It may well ask for a retake of a generated picture, but only its network can tell."""
    (row,) = pd.read_csv(io.StringIO(run("screen", PHOTO))).itertuples()
    assert row.decision in ("refer", "routine", "retake")


@pytest.mark.parametrize("encoder", [(), ("--encoder", "skin")])
def test_screening(run, lesions, encoder):
    run("train", lesions, *encoder, "--out", "m.cutis")
    probabilities(run("screen", PHOTO, "--model", "m.cutis", "--explain", "heat"))
    run("evaluate", lesions, *encoder, "--folds", 2, "--out", "run")
    assert "torch" not in json.loads(Path("run/run.json").read_text())["versions"]


def test_annotation(run, biopsies):
    run("train", biopsies, "--out", "m.cutis")
    section = FORMAT_1 / "synthetic-section.png"
    probabilities(run("annotate", section, "--model", "m.cutis", "--explain", "evidence"))
    run("evaluate", biopsies, "--folds", 2, "--out", "run")
    assert Path("run/report.html").exists()


def test_audit_and_terms(run, lesions, biopsies):
    run("audit", lesions, "--out", "audit")
    assert "acanthosis" in run("terms", biopsies)


@pytest.mark.parametrize("name", ["skin", "recalibrated-starter"])
def test_a_stored_model_answers_as_it_did_with_pytorch(name):
    answers = json.loads((FORMAT_1 / "answers.json").read_text())[name]
    model = cutis.load_model(FORMAT_1 / f"{name}.cutis")
    results = model.screen([FORMAT_1 / image for image in answers["images"]])
    assert list(results["p_melanoma"]) == pytest.approx(answers["p_melanoma"], abs=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        ("--method", "finetune"),
        ("--method", "finetune-blocks"),
        ("--method", "vgg-transfer"),
        ("--encoder", "dinov2-base"),
        ("--encoder", "convnext_tiny"),
        ("--encoder", "hf-hub:owner/model"),
        ("--encoder", FORMAT_1 / "tiny-encoder"),
        ("--set", "side=336"),
        ("--set", "blocks=12"),
    ],
)
def test_the_rest_names_the_extra(cli, lesions, options, tmp_path):
    refused = cli("train", lesions, *options, "--out", tmp_path / "m.cutis")
    assert refused.status == 2
    assert 'pip install "cutis[torch]"' in refused.stderr
