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
    monkeypatch.setattr("cutis.report.highlights.REPORTS_SHOWN", 2)
    cli("terms", reports, "--report-column", "Befund", "--out", tmp_path / "terms.csv")
    page = (tmp_path / "terms.html").read_text()
    assert "Showing the first 2 of 4" in page
    assert "2.png" not in page
    assert "<td>horn cyst</td><td>1</td><td>1</td>" in page


def test_the_table_never_replaces_the_page(reports, tmp_path, cli):
    done = cli("terms", reports, "--report-column", "Befund", "--out", tmp_path / "terms.html")
    assert (done.status, "both the table and the page" in done.stderr) == (2, True)
