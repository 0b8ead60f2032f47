import doctest
import inspect
import re
import shutil
from pathlib import Path

import cutis
from cutis.data.synthetic_biopsies import write_biopsies
from cutis.data.synthetic_lesions import write_lesions

PAGE = Path(__file__).parents[1] / "docs" / "python.md"


def test_the_examples_run(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        exec(example, names)
        names["ENCODER"] = {"encoder": str(tiny_encoder), "settings": {"side": 32}}
    assert len(names["scores"]) == 6
    assert all(0 <= auc <= 1 for auc in [*names["aucs"], names["search"].best_score_])
    assert (tmp_path / "encoder-run" / "report.html").is_file()


def test_every_public_name_is_documented():
    page = PAGE.read_text("utf-8")
    assert not [name for name in cutis.__all__ if not re.search(rf"`(cutis\.)?{name}\b", page)]


def test_the_docstrings_examples_run(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    shutil.copytree(tiny_encoder, "dinov2-small")  # A folder comes before a published name.
    for seed, (name, patients) in enumerate({"lesions": 24, "clinic": 60, "held-out": 3}.items()):
        write_lesions(Path(name), patients=patients, seed=seed)
    write_biopsies(Path("biopsies"), patients=6)
    # Each example may use the files that those before it wrote.
    verbs = "load_dataset audit train load_model recalibrate evaluate rerun compare terms seal"
    functions = [getattr(cutis, name) for name in verbs.split()]
    assert set(verbs.split()) == {name for name in cutis.__all__ if name.islower()}
    for function in (*functions, cutis.Model.screen, cutis.Model.annotate, cutis.SklearnClassifier):
        text, name = inspect.getdoc(function), function.__name__
        example = doctest.DocTestParser().get_doctest(text, {"cutis": cutis}, name, None, None)
        assert example.examples, name
        assert not doctest.DocTestRunner().run(example).failed
