import re
from pathlib import Path

import cutis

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
