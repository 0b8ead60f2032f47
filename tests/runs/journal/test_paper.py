"""What a run gives a journal: the cohort, subgroup gaps, figures, methods and checklist."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import cutis

ITEMS = (
    "1 2 3a 3b 3c 4 5a 5b 6a 6b 6c 7 8a 8b 8c 9a 9b 9c 10 11 12a 12b 12c 12d 12e 12f 12g 13 14 15 "
    "16 17 18a 18b 18c 18d 18e 18f 19 20a 20b 20c 21 22 23a 23b 24 25 26 27a 27b 27c"
)


def table(run, caption):
    """The paper's table whose caption starts so."""
    text = (run / "paper/tables.md").read_text("utf-8")
    (number,) = re.findall(rf"\*\*Table (\d+)\.\*\* {caption}", text)
    return pd.read_csv(run / f"paper/table-{number}.csv", dtype=str, keep_default_na=False)


def checklist(run):
    lines = (run / "paper/tripod-ai.md").read_text("utf-8").splitlines()[4:]
    rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {item: (status, where) for item, _, status, where, _ in rows}


@pytest.fixture(scope="module")
def external(write_clinic, evaluate, tmp_path_factory):
    """Trained on one clinic and tested on another, which names its columns differently."""
    folder = tmp_path_factory.mktemp("external")
    sites = ["Lower_Extremity"] * 40 + ["back, says Dr Haddad"] * 8
    north = write_clinic(folder / "north", sex=list("ffmm") * 12, age=range(20, 68), site=sites)
    genders = ["FEMALE"] * 20 + ["MALE"] * 14 + ["unknown"] * 2
    south = write_clinic(folder / "south", 18, 1, gender=genders)
    (folder / "south/photos/img-1-35.jpg").write_bytes(b"")
    evaluate(north, test=south, by="gender", skip_unreadable=True, out=folder / "run")
    return folder / "run"


def test_the_cohort_table_sets_the_test_beside_the_training(external):
    cohort = table(external, "The cohort").set_index(["Characteristic", "Value"])
    found = {name: list(row) for name, row in cohort[["Training", "Test"]].iterrows()}
    assert found["Images", ""] == ["48", "35"]
    assert found["Patients", ""] == ["24", "18"]
    assert found["Label", "melanoma"] == ["16 (33.3%)", "12 (34.3%)"]
    assert found["Sex", "female"] == ["24 (50.0%)", "20 (57.1%)"]
    assert found["Age", "median (quartiles)"] == ["44 (32 to 55)", "–"]
    assert found["Site", "lower extremity"] == ["40 (83.3%)", "0 (0.0%)"]
    assert found["Site", "other"][0] == "8 (16.7%)"
    assert "haddad" not in (external / "report.html").read_text("utf-8").lower()


def test_the_flow_diagram_accounts_for_every_row(external):
    svg = ElementTree.parse(external / "paper/figure-1-flow.svg")
    lines = {text.text for text in svg.iterfind(".//{*}text")}
    assert {"Given: 84 rows", "1 row (the image cannot be read)", "Included: 83 images"} <= lines
    assert {"Training: 48 images", "Test: 35 images", "melanoma: 12 with, 23 without"} <= lines


def test_the_methods_say_which_data_trained_and_which_tested(external):
    methods = (external / "paper/methods.md").read_text("utf-8")
    assert "Training used 48 images from north, with melanoma in 16." in methods
    assert "Testing used 35 images from south, with melanoma in 12." in methods


def test_the_checklist_has_every_item_and_cites_what_the_run_has(external):
    items = checklist(external)
    assert list(items) == ITEMS.split()
    assert items["20a"] == ("answered", "Figure 1")
    assert items["17"] == items["23b"] == ("authors", "")
    cohort = pd.read_csv(external / f"paper/table-{items['20c'][1].split()[1]}.csv")
    assert "Characteristic" in cohort


def test_a_saved_model_is_named_without_its_folder(clinic, write_clinic, tiny_encoder, tmp_path):
    model = cutis.train(clinic, encoder=str(tiny_encoder), settings={"side": 32})
    model.save(tmp_path / "mine.cutis")
    other = write_clinic(tmp_path / "other", 9, 2)
    cutis.evaluate(other, model=tmp_path / "mine.cutis", out=tmp_path / "run")
    methods = (tmp_path / "run/paper/methods.md").read_text("utf-8")
    assert f"“mine.cutis” (SHA-256 {model.name[-8:]}…)" in methods
    assert "on 48 images in 24 groups" in methods
    assert tmp_path.name not in methods
    assert checklist(tmp_path / "run")["12c"][0] == "not applicable"


@pytest.fixture
def scored(tmp_path):
    """A table that is its own file of predictions. Women are served better than men."""
    rng = np.random.default_rng(0)
    truth, women = np.arange(300) % 3 == 0, np.arange(300) < 180
    rows = {"image": [f"{k}.jpg" for k in range(300)], "sex": np.where(women, "f", "m")}
    rows["diagnosis"] = np.where(truth, "melanoma", "nevus")
    rows["p_melanoma"] = 1 / (1 + np.exp(1 - truth * (0.5 + 2 * women) - rng.normal(size=300)))
    cases = pd.DataFrame(rows).assign(size=np.arange(300) % 20)
    cases.drop(columns="p_melanoma").to_csv(tmp_path / "truth.csv", index=False)
    cases[["image", "p_melanoma"]].to_csv(tmp_path / "scores.csv", index=False)

    def run(**options):
        return cutis.evaluate(
            tmp_path / "truth.csv", predictions=tmp_path / "scores.csv", **options
        )

    return cases.assign(truth=truth), run


def test_subgroups_have_their_rates_and_their_gap_to_the_largest(scored, tmp_path):
    cases, run = scored
    women, men = run(by="sex", out=tmp_path / "run").metrics["results"][0]["subgroups"]
    assert (women["gaps"], men["reference"]) == ({}, "f")
    aucs = cases.groupby("sex").apply(lambda own: roc_auc_score(own.truth, own.p_melanoma))
    caught = (cases.p_melanoma >= 0.5)[cases.truth].groupby(cases.sex).mean()
    gap = men["gaps"]["melanoma"]
    assert gap["auc"]["value"] == pytest.approx(aucs["m"] - aucs["f"])
    assert gap["sensitivity"]["value"] == pytest.approx(caught["m"] - caught["f"])
    assert gap["sensitivity"]["high"] < 0 < gap["specificity"]["high"]
    rates = table(tmp_path / "run", "AUC under").set_index("Subgroup")
    assert rates["predictions"]["m"].startswith(f"{aucs['m']:.3f} (")
    assert rates["Sensitivity"]["f"].startswith(f"{caught['f']:.1%} (")


def test_quartiles_keep_their_columns_name(scored, tmp_path):
    scored[1](by="size", out=tmp_path / "run")
    assert list(table(tmp_path / "run", "Gaps by size")["Minus"]) == ["0 to 4"] * 3
    assert "size" in set(table(tmp_path / "run", "The cohort")["Characteristic"])


def test_the_opening_warns_only_of_a_threshold_that_refers_nearly_everyone(scored):
    warned = ["refers nearly everyone" in scored[1](threshold=t)._repr_html_() for t in (0.05, 0.5)]
    assert warned == [True, False]


def test_figures_are_vector_files_and_only_a_runs_own_are_replaced(scored, tmp_path):
    paper = tmp_path / "run/paper"
    run = scored[1](prevalence=0.02, out=tmp_path / "run")
    kinds = ["flow", "roc", "precision-recall", "calibration", "trade-off", "decision-curve"]
    for number, kind in enumerate(kinds, start=1):
        assert (paper / f"figure-{number}-{kind}.pdf").read_bytes().startswith(b"%PDF")
        assert ElementTree.parse(paper / f"figure-{number}-{kind}.svg").getroot().tag[-3:] == "svg"
    assert len(table(tmp_path / "run", "Operating points for melanoma.* of 2%")) == 5

    for name in ("figure-7-old.pdf", "figure-8-mine.pdf"):
        (paper / name).write_bytes(b"")
    with (paper / "figures.md").open("a") as listing:
        listing.write("![](figure-7-old.svg)\n")
    run.save(tmp_path / "run", force=True)
    assert [path.name for path in paper.glob("figure-[78]*")] == ["figure-8-mine.pdf"]
