import json
import re

import pandas as pd
import pytest

import cutis
from cutis.errors import CutisError

HOSTILE = "=1+1 <script>alert(1)</script> $x_$ 50% | \\input{a}"


def words(path):
    return re.sub(r"data:image/[^\"]+", "", path.read_text())


@pytest.fixture(scope="module")
def screening(evaluate, write_clinic, tmp_path_factory):
    folder = tmp_path_factory.mktemp("screening")
    sites = [HOSTILE] * 40 + ["one melanoma"] * 4 + ["none"] * 2 + ["ear"] * 2
    table = write_clinic(folder / "data", site=sites, seen_by=[f"Dr {k // 2}x" for k in range(48)])
    (folder / "data/photos/img-0-3.jpg").write_bytes(b"")
    options = {"where": "patient_id!=person-0-2", "skip_unreadable": True}
    evaluate(table, by="site", out=folder / "run", **options)
    return folder / "run"


@pytest.fixture(scope="module")
def annotation(biopsies, tmp_path_factory):
    out = tmp_path_factory.mktemp("annotation") / "run"
    small = {"working_area": 40_000, "superpixels": 80, "learners": 4, "taus": 4, "starts": 2}
    methods = ["sparse-miml", "dd-svm"]
    cutis.evaluate(biopsies, methods, settings=small, train_fraction=[0.4, 0.6], out=out)
    return out


def test_the_shareable_files_hold_no_photo_path_id_or_report(screening, annotation, biopsies):
    reports = [text[:40] for text in pd.read_csv(biopsies)["report"]]
    private = ["image/jpeg", ".jpg", "img-0", "person-", "synthetic-0", str(screening.parents[1])]
    for run in (screening, annotation):
        for path in (run / "report.html", run / "metrics.json", *(run / "paper").iterdir()):
            text = path.read_text(errors="replace")
            assert not [secret for secret in (*private, *reports) if secret in text], path.name
        assert not re.search(r"(src|href)=\"(?!data:)", (run / "report.html").read_text())
    assert "image/jpeg" in (screening / "cases.html").read_text()


def test_a_column_of_names_is_no_subgroup(evaluate, screening):
    with pytest.raises(CutisError, match="identifies cases"):
        evaluate(screening.parent / "data", by="seen_by", skip_unreadable=True)


def test_hostile_text_stays_text(screening):
    assert "<script>" not in words(screening / "report.html")
    assert "&lt;script&gt;" in words(screening / "report.html")
    assert f"'{HOSTILE}" in list(pd.read_csv(screening / "paper/table-2.csv")["Subgroup"])
    assert r"\$x\_\$ 50\% \textbar{} \textbackslash{}input\{a\}" in words(
        screening / "paper/tables.tex"
    )
    assert r"\<script\>" in words(screening / "paper/tables.md")


def test_the_report_opens_with_the_audit_and_what_was_left_out(screening):
    opening = words(screening / "report.html").partition("<h2>")[0]
    assert "ranks them correctly" in opening
    assert "no exact or near duplicate" in opening
    assert "2 rows (filtered by patient_id); 1 row (the image cannot be read)" in opening


def test_small_subgroups_are_not_estimable(screening):
    table = pd.read_csv(screening / "paper/table-2.csv").set_index("Subgroup")["colour"]
    assert list(table[["one melanoma", "ear", "not given"]]) == ["not estimable"] * 3
    assert not re.search(r"\bnan\b", words(screening / "report.html"), re.IGNORECASE)
    json.loads((screening / "metrics.json").read_text(), parse_constant=pytest.fail)


def test_the_manifest_accounts_for_every_row(screening):
    manifest = pd.read_csv(screening / "export/manifest.csv")
    assert len(manifest) == 48
    assert (manifest["sha256"].isna() == manifest["left_out"].notna()).all()


def test_the_figures_of_the_biopsy_paper_are_drawn(annotation):
    def captions(name):
        return re.findall(r"<figcaption>([^<]+)", words(annotation / name))

    curves = {"Hamming loss", "One-error", "Coverage", "Ranking loss", "Learners that survive"}
    assert curves <= set(captions("report.html"))
    assert sum(caption.startswith("Accuracy: ") for caption in captions("report.html")) == 3
    pictures = " ".join(captions("cases.html"))
    for subject in ("terms on their regions", "k = 3", "k = 11", "clusters", "graph", "blocks"):
        assert subject in pictures.lower()
    assert "<blockquote>" in words(annotation / "cases.html")
    assert "<meter" in words(annotation / "cases.html")
    assert "of its 4 learners survive" in words(annotation / "report.html")


def test_annotation_runs_compare_on_the_macro_average(annotation):
    table = cutis.compare(annotation, annotation)
    assert len(table) == 8
    assert set(table["label"]) == {"macro average"}
    assert (table["difference"][table["method"] == table["other_method"]] == 0).all()
