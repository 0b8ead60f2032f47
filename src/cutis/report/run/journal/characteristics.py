"""The cohort table: who and what was trained on and tested.

The report is sent on, so of a column that nobody named it shows only the words listed here.
"""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.labels.modalities import COLUMNS as MODALITY_COLUMNS
from cutis.data.labels.modalities import stated_modalities
from cutis.data.labels.taxonomy import TAXONOMY
from cutis.data.layouts.known import PROVENANCE
from cutis.data.tables.cells import column_key, is_blank, value_key
from cutis.evaluation.evaluation import Evaluation
from cutis.evaluation.subgroups import NOT_GIVEN, subgroups_of
from cutis.report.run.paper_table import PaperTable

OTHER = "other"
OLDEST = 120
AGE = ("age", "ageapprox", "ageyears", "patientage")
SEXES = dict.fromkeys(("f", "female", "woman"), "female") | dict.fromkeys(
    ("m", "male", "man"), "male"
)
SITE_WORD = re.compile(
    "(abdomen|acral|and|ankle|anterior|arm|back|buttock|cheek|chest|ear|extremit(y|ie)|eyelid|face"
    "|finger|foot|feet|forearm|forehead|genital|groin|hand|head|knee|lateral|leg|limb|lip|lower"
    "|mucosa|nail|neck|nose|oral|or|palm|posterior|scalp|shoulder|sole|temple|thigh|toe|torso"
    "|trunk|upper)s?"
)
CONFIRMATIONS = {
    "histopathology": "histo|histology|histopathology|biopsy",
    "follow-up": "follow ?up|serial imaging showing no change",
    "confocal microscopy": "confocal( microscopy( with consensus dermoscopy)?)?",
    "expert opinion": "(single image expert )?consensus|single contributor clinical assessment",
}


def _site(text: str) -> str | None:
    return text if all(map(SITE_WORD.fullmatch, text.split())) else None


def _skin_type(text: str) -> str | None:
    return text.upper() if re.fullmatch("10|[0-9]|i{1,3}|iv|vi?", text) else None


def _confirmation(text: str) -> str | None:
    return next((name for name, words in CONFIRMATIONS.items() if re.fullmatch(words, text)), None)


CATEGORIES: dict[str, tuple[tuple[str, ...], Callable[[str], str | None]]] = {
    "Sex": (("sex", "gender"), SEXES.get),
    "Site": (
        ("anatomsitegeneral", "anatomsitegeneralchallenge", "localization", "localisation",
         "bodysite", "site", "region", "location"),
        _site,
    ),
    "Fitzpatrick type": (("fitzpatrick", "fitzpatrickskintype", "fitspatrick"), _skin_type),
    "Skin tone": (("skintone", "skintoneclass"), _skin_type),
    "Confirmed by": (PROVENANCE, _confirmation),
}  # fmt: skip
"""For each characteristic: its columns, and what gives a cell's name if the cell is known."""


def cohort_table(evaluation: Evaluation) -> PaperTable:
    """Describe each set of cases, with a row per characteristic."""
    dataset, sets = evaluation.dataset, _columns(evaluation)

    def row(name: str, value: str, cell: Callable[[np.ndarray], str]) -> dict[str, str]:
        return {"Characteristic": name, "Value": value} | {s: cell(r) for s, r in sets.items()}

    rows = [row(name, "", count) for name, count in _counts(dataset).items()]
    ages = pd.to_numeric(_cells(dataset, AGE).str.replace(",", "."), errors="coerce")
    ages = ages.where(ages.between(0, OLDEST))
    if ages.notna().any():
        rows.append(row("Age", "median (quartiles)", lambda own: _quartiles(ages.iloc[own])))
        rows += [row("Age", NOT_GIVEN, _share_of(ages.isna()))] if ages.hasnans else []
    for label, truth in dataset.truth.items():
        if not dataset.exclusive or not dataset.job.labels_from_diagnosis:
            rows.append(row("Label", str(label), _share_of(truth == 1)))
            rows += [row("Label", f"{label}: not known", _share_of(truth.isna()))] * truth.hasnans
    for name, values in _categories(evaluation):
        marks = {value: (values == value).where(values.notna()) for value in _in_order(values)}
        rows += [row(name, value, _share_of(own)) for value, own in marks.items()]
    return PaperTable.of(f"The cohort. Percentages are of each column's {dataset.unit}s.", rows)


def _columns(evaluation: Evaluation) -> dict[str, np.ndarray]:
    """Name the rows of each use, and then the tested ones by source or else by outcome."""
    sets = {use.capitalize(): rows for use, rows in evaluation.uses.items()}
    tested, dataset = evaluation.tested, evaluation.for_referral.dataset
    sources, truth = dataset.cases["source"].to_numpy()[tested], dataset.y[tested, 0]
    if len(set(sources)) > 1:
        sets |= {f"Tested: {source}": tested[sources == source] for source in pd.unique(sources)}
    elif dataset.job.decides:
        label = dataset.labels[0]
        sets |= {f"Tested: {label}": tested[truth == 1], f"Tested: not {label}": tested[truth == 0]}
    return {name: rows for name, rows in sets.items() if len(rows)}


def _counts(dataset: Dataset) -> dict[str, Callable[[np.ndarray], str]]:
    """Give the ways to count a set: its images, cases, lesions, patients and groups."""
    sizes = np.maximum(dataset.cases["members"].map(len).to_numpy(), 1)
    counts = {"Images": lambda rows: f"{sizes[rows].sum():,}"}
    numbers = {dataset.unit: np.arange(len(dataset))} if dataset.unit != "image" else {}
    for kind in ("lesion", "patient"):
        ids = pd.factorize(pd.Series([links.get(kind) for links in dataset.cases["links"]]))[0]
        if (ids >= 0).all():  # A count of only those with an id would mislead.
            numbers.setdefault(kind, ids)
    for kind, own in (numbers | {"independent group": dataset.groups}).items():
        counts[f"{kind.capitalize()}s"] = _distinct(own)
    return counts


def _categories(evaluation: Evaluation) -> Iterator[tuple[str, pd.Series]]:
    """Give each characteristic's value per case: the usual ones, then the columns of `--by`."""
    dataset, shown = evaluation.dataset, {"source", *MODALITY_COLUMNS}
    if dataset.job.labels_from_diagnosis:
        diagnoses = dataset.cases["diagnosis"]
        yield "Diagnosis", diagnoses.where(diagnoses.isin(TAXONOMY), OTHER)
    modalities = pd.Series(stated_modalities(dataset.table))
    if dataset.images is None and (modalities != "").any():
        yield "Modality", modalities.replace("", NOT_GIVEN)
    for name, (columns, known) in CATEGORIES.items():
        cells = _cells(dataset, columns)
        words = {cell: " ".join(re.findall(r"[^\W_]+", value_key(cell))) for cell in set(cells)}
        values = cells.map({c: (known(w) or OTHER) if w else NOT_GIVEN for c, w in words.items()})
        if not values.isin([OTHER, NOT_GIVEN]).all():
            shown |= set(columns)
            yield name, values
    for column in evaluation.subgroups_by_column:
        if column_key(column) not in shown | set(AGE):
            yield column, _subgroups(evaluation, column)


def _subgroups(evaluation: Evaluation, column: str) -> pd.Series:
    """Give the tested cases' subgroups. Only their values were checked, so training has none."""
    tested, dataset = evaluation.tested, evaluation.dataset
    cells = subgroups_of(dataset.take(tested), column)
    return cells.set_axis(tested).reindex(dataset.cases.index)


def _cells(dataset: Dataset, columns: tuple[str, ...]) -> pd.Series:
    """Take each row's first cell that is not blank, as sources name their columns differently."""
    names = {column_key(str(name)): name for name in dataset.table}
    cells = pd.Series("", dataset.cases.index, dtype=str)
    for own in (dataset.table[names[key]] for key in columns if key in names):
        given = ~own.isin([cell for cell in own.unique() if is_blank(cell)])
        cells = cells.mask((cells == "") & given, own)
    return cells


def _in_order(values: pd.Series) -> list[str]:
    present = values.dropna().drop_duplicates().sort_values()
    return sorted(present, key=lambda value: (value == NOT_GIVEN, value == OTHER))


def _distinct(numbers: np.ndarray) -> Callable[[np.ndarray], str]:
    return lambda rows: f"{len(np.unique(numbers[rows])):,}"


def _share_of(marks: pd.Series) -> Callable[[np.ndarray], str]:
    marked = marks.to_numpy(float)

    def cell(rows: np.ndarray) -> str:
        count = marked[rows].sum()
        return "–" if np.isnan(count) else f"{count:,.0f} ({count / len(rows):.1%})"

    return cell


def _quartiles(ages: pd.Series) -> str:
    low, median, high = ages.quantile([0.25, 0.5, 0.75])
    return f"{median:.0f} ({low:.0f} to {high:.0f})" if ages.notna().any() else "–"
