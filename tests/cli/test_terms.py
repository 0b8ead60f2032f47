"""`cutis terms`, and training on what it writes."""

import pandas as pd
import pytest

import cutis

REPORTS = ["Acanthosis. Possible horn cyst.", "", "Horn cysts, no acanthosis.", "No parakeratosis."]


@pytest.fixture
def reports(tmp_path):
    table = pd.DataFrame({"image": [f"{n}.png" for n in range(4)], "Befund": REPORTS})
    table.to_csv(tmp_path / "reports.csv", index=False)
    return tmp_path / "reports.csv"


def test_the_table_of_terms_trains_like_its_reports(reports, tmp_path, cli):
    out = tmp_path / "checked" / "terms.csv"
    done = cli("terms", reports, "--report-column", "Befund", "--out", out)
    assert (done.status, f"--images {tmp_path}" in done.stderr) == (0, True)
    assert out.with_suffix(".html").read_text().count("blank, so unlabelled") == 1
    direct = cutis.load_dataset(reports, report_column="Befund")
    again = cutis.load_dataset(out, images=tmp_path)
    assert list(again.cases["content"]) == list(direct.cases["content"])
    assert again.truth.equals(direct.truth[["acanthosis", "horn cyst"]])


def test_a_long_page_is_cut_short_and_says_so(reports, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("cutis.report.terms_page.REPORTS_SHOWN", 2)
    cli("terms", reports, "--report-column", "Befund", "--out", tmp_path / "terms.csv")
    page = (tmp_path / "terms.html").read_text()
    assert "Showing the first 2 of 4" in page
    assert "2.png" not in page
    assert "<td>horn cyst</td><td>1</td><td>1</td>" in page


def test_the_table_never_replaces_the_page(reports, tmp_path, cli):
    done = cli("terms", reports, "--report-column", "Befund", "--out", tmp_path / "terms.html")
    assert (done.status, "both the table and the page" in done.stderr) == (2, True)


def table_of(reports, tmp_path):
    pd.DataFrame({"report": reports}).to_csv(tmp_path / "texts.csv", index=False)
    return tmp_path / "texts.csv"


def test_reports_in_another_script_are_unlabelled_and_counted(tmp_path, cli):
    table = table_of(["Acanthosis.", "Акантоз выражен.", "棘层肥厚。"], tmp_path)
    done = cli("terms", table, "--out", tmp_path / "terms.csv")
    assert (done.status, "2 of 3 reports are not in" in done.stderr) == (0, True)
    uncertain = pd.read_csv(tmp_path / "terms.csv")["uncertain"].fillna("")
    assert list(uncertain.str.count(";")) == [0, 14, 14]
    assert (tmp_path / "terms.html").read_text().count("script, so unlabelled") == 2


def test_a_table_wholly_in_another_script_is_refused(tmp_path):
    with pytest.raises(cutis.CutisError, match="--vocabulary"):
        cutis.terms(table_of(["Акантоз выражен."], tmp_path))


def test_english_negators_are_not_trusted_with_another_language(tmp_path):
    vocabulary = tmp_path / "words.toml"
    vocabulary.write_text('terms = ["atypia", "atypie"]')
    english = table_of(["No atypia.", "Compound nevus with mild atypia."], tmp_path)
    assert list(cutis.terms(english, vocabulary=vocabulary)["terms"]) == ["", "atypia"]
    german = table_of(["Keine Atypie.", "Nävus mit geringer Atypie."], tmp_path)
    with pytest.raises(cutis.CutisError, match=r"not seem to be English.*\[negators\]"):
        cutis.terms(german, vocabulary=vocabulary)
