"""Keeping what a table says of one patient out of model files and shareable reports.

Text may leave only if its words are known, or if it is plainly the name of a class.
"""

import re
from dataclasses import replace
from pathlib import Path
from unicodedata import east_asian_width

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.labels.policies import POLICIES
from cutis.data.labels.taxonomy import classify
from cutis.data.language.vocabulary_file import shipped_terms
from cutis.data.layouts.known import TERMS
from cutis.data.tables.cells import value_key
from cutis.data.tables.table import Table
from cutis.errors import CutisError
from cutis.progress import counted, log

ONE_WORD = re.compile(r"[^\W\d_]+|\d{1,3}|[a-z]\d\d(\.\d\d?)?", re.IGNORECASE)
"""Or a class's number, or an ICD-10 code."""
FEW_WORDS = re.compile(r"[^\W\d_]+([ '’-][^\W\d_]+){0,4}")
GROUPS_FOR_KNOWN_WORDS, GROUPS_FOR_ONE_WORD, PATIENTS_FOR_FEW_WORDS = 2, 3, 5


def is_known(diagnosis: str) -> bool:
    """Whether every word is one of cutis's own. A number may be a date or an id."""
    return classify(diagnosis) is not None and not re.search(r"\d{3}|\d\W\d+\W\d", diagnosis)


def names_a_class(diagnosis: str, dataset: Dataset, rows: np.ndarray) -> bool:
    """Whether the diagnosis that these rows have is no remark about a patient.

    Several groups may be one patient's slides, so unknown phrases need patient ids to vouch.
    """
    groups = dataset.count_groups(rows)
    if is_known(diagnosis):
        return groups >= GROUPS_FOR_KNOWN_WORDS
    if ONE_WORD.fullmatch(diagnosis) and not _runs_words_together(diagnosis):
        return groups >= GROUPS_FOR_ONE_WORD
    patients = {links.get("patient") for links in dataset.cases["links"].iloc[rows]} - {None}
    return bool(FEW_WORDS.fullmatch(diagnosis)) and len(patients) >= PATIENTS_FOR_FEW_WORDS


def remarks_in_target(dataset: Dataset) -> list[str]:
    """The values of `--target` that name no class."""
    if dataset.policy in POLICIES:
        return []
    written = dataset.cases["written"].map(value_key).to_numpy()
    values = (value for value in map(value_key, dataset.policy.split(",")) if not is_known(value))
    return [v for v in values if not names_a_class(v, dataset, np.flatnonzero(written == v))]


def without_remarks(dataset: Dataset) -> Dataset:
    """The dataset without the unfamiliar phrases that its terms column has for only one group."""
    if dataset.exclusive and dataset.job.reads_tissue:
        return _without_remarks_as_diagnoses(dataset)
    if dataset.job.labels_from_diagnosis or not Table(Path(), dataset.table).find(TERMS):
        return dataset
    groups = (dataset.truth == 1).groupby(dataset.groups).any().sum()
    lone = [term for term in groups.index[groups == 1] if not ONE_WORD.fullmatch(term)]
    remarks = [term for term in lone if term not in shipped_terms()]
    if not remarks:
        return dataset
    if len(remarks) == len(dataset.labels):
        raise CutisError(
            f"no two patients or slides of {dataset.name} share a term. If the column of terms "
            "holds free text, name it with --report-column."
        )
    log.warning(
        "Passed over %s that only one patient or slide has, in case of free text: %s",
        counted(len(remarks), "term"),
        "; ".join(remarks),
    )
    return replace(dataset, truth=dataset.truth.drop(columns=remarks))


def _without_remarks_as_diagnoses(dataset: Dataset) -> Dataset:
    """Leave out the sections whose diagnosis is unfamiliar, and in too few groups to be a class."""
    marked = dataset.truth == 1
    groups = marked.groupby(dataset.groups).any().sum()
    has_patients = all("patient" in links for links in dataset.cases["links"])
    rare = groups.index[groups < (2 if has_patients else GROUPS_FOR_ONE_WORD)]
    remarks = [
        name
        for name in rare
        if not is_known(name) and (not ONE_WORD.fullmatch(name) or _runs_words_together(name))
    ]
    if len(dataset.labels) - len(remarks) < 2:
        raise CutisError(
            f"{dataset.name} needs two diagnoses that several patients or slides each share. If "
            "its column of diagnoses holds free text, name it with --report-column."
        )
    if remarks:
        log.warning("Too rare to be a class, and perhaps free text: %s", "; ".join(remarks))
    kept = dataset.without(marked[remarks].any(axis=1), "too few cases have the diagnosis")
    return kept.only([name for name in dataset.labels if name not in remarks])


def _runs_words_together(text: str) -> bool:
    """Whether it has Chinese, Japanese or Thai, where no space parts a name from a diagnosis."""
    return any(east_asian_width(letter) == "W" or "\u0e00" <= letter <= "\u0e7f" for letter in text)
