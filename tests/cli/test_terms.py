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
    assert (tmp_path / "terms.html").read_text().count("language, so unlabelled") == 2


@pytest.mark.parametrize(
    "texts",
    [
        ["Акантоз выражен."],
        ["Mild solar elastosis.", "No solar elastosis. <i>Scar</i>", "Acanthosis."],
    ],
)
def test_reports_that_match_nothing_are_written_out_and_only_training_stops(texts, tmp_path, cli):
    table = tmp_path / "texts.csv"
    pd.DataFrame({"report": texts}).rename_axis("image").to_csv(table)
    done = cli("terms", table, "--out", tmp_path / "terms.csv")
    assert (done.status, "mention no term" in done.stderr) == (0, True)
    assert len(pd.read_csv(tmp_path / "terms.csv")) == len(texts)
    page = (tmp_path / "terms.html").read_text()
    assert "mention no term" in page
    assert ('solar elastosis&nbsp;<span class="faint">2<' in page) == (len(texts) > 1)
    with pytest.raises(cutis.CutisError, match=r"mention no term.*--vocabulary"):
        cutis.load_dataset(table)


def test_a_shipped_vocabulary_is_named(tmp_path, cli):
    table = table_of(["Spongiosis, no atypia."], tmp_path)
    assert cli("terms", table, "--vocabulary", "dermpath", "--out", tmp_path / "t.csv").status == 0
    assert list(pd.read_csv(tmp_path / "t.csv")["terms"]) == ["spongiosis"]
    done = cli("terms", table, "--vocabulary", "dermpth")
    assert (done.status, "default, dermpath, zh" in done.stderr) == (2, True)


TWO_PARTS = "A. Skin, arm: acanthosis and horn cysts.\nB. Skin, leg: acanthosis."
OWN, UNTOLD = [("horn cyst;acanthosis", ""), ("acanthosis", "")], [("acanthosis", "horn cyst")] * 2


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"part": ["A", "b"]}, OWN),
        ({"Specimen part": ["Part A", "B2"], "image": ["x_B.png", "y_A.png"]}, OWN),
        ({"specimen_id": ["S24-118-A", "S24-118-B"]}, OWN),
        ({"block": ["A1", "B1"]}, OWN),
        ({"image": ["2024B/S24-118A1_HE.svs", "S24-118_B.svs"]}, OWN),
        ({"image": ["118a.png", "118_H&E.png"]}, UNTOLD),
        ({"image": ["118_A.png", "118_B.png"], "specimen": ["B", "A"]}, UNTOLD),
        ({"part": ["", "C"]}, UNTOLD),
        ({}, UNTOLD),
    ],
)
def test_each_row_gets_the_terms_of_its_own_part(columns, expected, tmp_path, cli):
    pd.DataFrame(columns | {"report": [TWO_PARTS] * 2}).to_csv(tmp_path / "r.csv", index=False)
    done = cli("terms", tmp_path / "r.csv", "--out", tmp_path / "t.csv")
    read = pd.read_csv(tmp_path / "t.csv", keep_default_na=False)
    assert list(zip(read["terms"], read["uncertain"], strict=True)) == expected
    assert ('Add a column "part"' in done.stderr) == (expected == UNTOLD)


def test_training_reads_parts_too(tmp_path):
    table = pd.DataFrame({"image": ["1.png", "2.png"], "part": ["A", "B"], "report": TWO_PARTS})
    table.to_csv(tmp_path / "r.csv", index=False)
    assert list(cutis.load_dataset(tmp_path / "r.csv").truth["horn cyst"]) == [1, 0]


def test_a_row_that_is_only_a_report_stands_for_all_its_parts(tmp_path):
    assert list(cutis.terms(table_of([TWO_PARTS], tmp_path))["terms"]) == ["horn cyst;acanthosis"]


def test_english_negators_are_not_trusted_with_another_language(tmp_path):
    vocabulary = tmp_path / "words.toml"
    vocabulary.write_text('terms = ["atypia", "atypie"]')
    english = table_of(["No atypia.", "Compound nevus with mild atypia."], tmp_path)
    assert list(cutis.terms(english, vocabulary=vocabulary)["terms"]) == ["", "atypia"]
    german = table_of(["Keine Atypie.", "Nävus mit geringer Atypie."], tmp_path)
    with pytest.raises(cutis.CutisError, match=r"not seem to be English.*\[negators\]"):
        cutis.terms(german, vocabulary=vocabulary)


def test_a_data_frame_is_read_as_its_file_is(reports):
    frame = pd.read_csv(reports, dtype=str)
    from_frame, from_file = (cutis.terms(one, report_column="Befund") for one in (frame, reports))
    pd.testing.assert_frame_equal(from_frame, from_file)
    with pytest.raises(cutis.CutisError, match="data frame has no report column"):
        cutis.terms(frame)
