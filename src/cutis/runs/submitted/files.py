"""Held-out predictions from a file: that of `screen`, `annotate`, a run or any other program."""

from pathlib import Path

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.decisions import REFER, RETAKE, ROUTINE
from cutis.data.labels.policies import refers_on
from cutis.data.layouts.known import IMAGE, LESION
from cutis.data.loading import as_dataset, without_unlabelled
from cutis.data.specimens import by_specimen, specimen_numbers
from cutis.data.tables.cells import column_key
from cutis.data.tables.table import Table, read_table
from cutis.errors import CutisError
from cutis.evaluation.evaluation import SUBMITTED, MethodDescription
from cutis.evaluation.metrics import are_probabilities
from cutis.evaluation.predictions import Predictions
from cutis.evaluation.protocols import Fold, Trial
from cutis.model.preparation import report_unreadable, surveyed
from cutis.progress import counted, log
from cutis.runs.decisions import with_submitted_decisions
from cutis.runs.folds import Experiment
from cutis.runs.request import Request
from cutis.runs.restating.differential import referable_scores
from cutis.runs.restating.lesions import joined_lesions, lesion_numbers
from cutis.runs.submitted.matching import matching_lines
from cutis.runs.submitted.scores import SCORE, label_scores

RUN_HEADER = ["image", "method", "fold"]
UNSCORED = "the file of predictions gives it no score"
NAME = (*IMAGE, "id")


def submitted_experiment(request: Request) -> Experiment:
    """Match a file of predictions to the truth. The images are checked if they are at hand."""
    assert request.predictions
    table = read_table(Path(request.predictions), [*IMAGE, *LESION, *SCORE])
    dataset = as_dataset(request.data, request.reading)
    scores = label_scores(table, dataset)
    dataset = without_unlabelled(dataset.with_labels(list(scores.columns), dataset.policy))
    dataset, lines = _scored_part(dataset, table, scores, request.skip_unreadable)
    names = table.cells["fold"].loc[lines.iloc[:, 0]] if _is_run(table) else ["test"] * len(lines)
    folds, fold_names = pd.factorize(np.array(names), sort=True)
    rows = np.arange(len(dataset))
    parts = [Fold(name, rows[:0], rows[folds == k]) for k, name in enumerate(fold_names)]
    experiment = Experiment(dataset, [Trial("a file of predictions", parts)], {})
    for method in lines.columns:
        p = scores.loc[lines[method]].to_numpy()
        cells = table.cells.loc[lines[method]]
        called, threshold, note = _calls(cells, p, dataset, request)
        decisions = _decisions(cells, called, dataset, request)
        thresholds = np.full((1, len(dataset.labels)), threshold)
        experiment.methods[method] = MethodDescription([], [note], {}, SUBMITTED)
        predictions = Predictions(method, "", rows, folds, p, called, thresholds, decisions)
        if dataset.job.decides:
            predictions = with_submitted_decisions(dataset, predictions)
        experiment.predictions.append(predictions)
    return experiment


def _scored_part(
    dataset: Dataset, table: Table, scores: pd.DataFrame, skip_unreadable: bool
) -> tuple[Dataset, pd.DataFrame]:
    """Keep the cases that every method scores or calls a retake, and give their rows there.

    The cases are specimens if there are any, and lesions where the file answers for whole ones.
    """
    lines = _lines_by_method(table, by_specimen(dataset))
    if dataset.has_specimens:
        lines = lines.iloc[_specimen_numbers(dataset)].reset_index(drop=True)
    if per_lesion := _answers_for_lesions(table, dataset, lines):
        lines = lines.groupby(lesion_numbers(dataset)).transform("first")
    answered = scores.notna().any(axis=1) | (_said(table.cells, dataset) == RETAKE)
    unscored = ~lines.isin(scores.index[answered]).all(axis=1)
    if lines.empty or unscored.all():
        names = by_specimen(dataset).cases["image"]
        example = "".join(f', such as "{name}"' for name in names[:1])
        raise CutisError(f"{table.name} scores no image of the truth table{example}.")
    if unscored.any():
        log.warning("%s has no score for %s.", table.name, counted(unscored.sum(), "image"))
    dataset, lines = dataset.without(unscored, UNSCORED), lines[~unscored]
    if dataset.has_bags or any(content.is_file() for content in dataset.cases["content"]):
        readable, failures = surveyed(dataset)
        report_unreadable(dataset, failures, skip_unreadable)
        dataset, lines = readable, lines.drop(lines.index[list(failures)])
    if per_lesion:
        lesions = lesion_numbers(dataset)
        return joined_lesions(dataset, lesions), lines.groupby(lesions).first()
    if dataset.has_specimens:
        return _as_specimens(dataset), lines.groupby(_specimen_numbers(dataset)).first()
    return dataset, lines


def _specimen_numbers(images: Dataset) -> np.ndarray:
    return specimen_numbers(images.cases["links"], images.cases["source"])


def _as_specimens(images: Dataset) -> Dataset:
    """Join the images. Each specimen goes by its first image's hash, as stored runs record it."""
    specimens, digests = by_specimen(images), images.cases["digest"]
    return specimens.with_fields(digest=[digests[rows[0]] for rows in specimens.cases["members"]])


def _answers_for_lesions(table: Table, dataset: Dataset, lines: pd.DataFrame) -> bool:
    """Whether rows name a lesion or several photos, and no lesion of the truth has two rows."""
    column = table.find(NAME)
    joins = not column or table.cells[column].str.contains(";").any()
    if not dataset.job.decides or not joins:
        return False
    return bool((lines.groupby(lesion_numbers(dataset)).count() <= 1).all(axis=None))


def _lines_by_method(table: Table, dataset: Dataset) -> pd.DataFrame:
    """Find each image's row in the file, with a column per method."""
    column, images = _names(table, dataset)
    cells = _without_own_repeats(table, column)
    methods = cells["method"] if _is_run(table) else lambda _: "predictions"
    lines = {
        method: pd.Series(matching_lines(list(images), names, table.name), images.index, object)
        for method, names in cells[column].groupby(methods, sort=False)
    }
    return pd.DataFrame(lines, index=dataset.cases.index)


def _names(table: Table, dataset: Dataset) -> tuple[str, pd.Series]:
    """Give the file's column of names, and the truth's names that it refers to.

    A row for a lesion, as in a MILK10k submission, is found by the lesion's first photo.
    """
    if column := table.find(NAME):
        return column, dataset.cases["image"]
    if column := table.find(LESION):
        return column, dataset.column(column).drop_duplicates()
    return table.require("image"), dataset.cases["image"]


def _without_own_repeats(table: Table, column: str) -> pd.DataFrame:
    """Drop the second answer that `screen` and `annotate` give to an image listed twice."""
    if not {"note", "model"} <= set(table.cells.columns):
        return table.cells
    answers = [name for name in table.cells if name.startswith("p_") or name == "decision"]
    return table.cells.drop_duplicates([column, *answers])


def _calls(
    cells: pd.DataFrame, scores: np.ndarray, dataset: Dataset, request: Request
) -> tuple[np.ndarray, float, str]:
    """Work out which labels are called, from what threshold, and a sentence that says so."""
    threshold = request.threshold
    said = _said(cells, dataset)
    if threshold is None and said.all():
        called = np.broadcast_to((said == REFER).to_numpy(float)[:, None], scores.shape)
        return called, np.nan, "Every label counts as called where the file says “refer”."
    if threshold is None and list(cells.columns[:2]) == ["image", "terms"] and "model" in cells:
        # As `annotate` writes it. In another file, such a column may be the truth.
        named = [set(map(column_key, cell.split(";"))) for cell in cells["terms"]]
        called = np.array([[column_key(term) in own for term in dataset.labels] for own in named])
        return called, np.nan, "A term counts as called where the file lists it."
    if threshold is None and not are_probabilities(scores):
        note = "The scores are no probabilities; --threshold would turn them into decisions."
        return np.full(scores.shape, np.nan), np.nan, note
    threshold = 0.5 if threshold is None else threshold
    if dataset.exclusive and dataset.job.decides:
        called = np.broadcast_to(referable_scores(dataset, scores) >= threshold, scores.shape)
        return called, threshold, f"A case counts as referred from a sum of {threshold:g} upwards."
    return scores >= threshold, threshold, f"A label counts as called from {threshold:g} upwards."


def _decisions(
    cells: pd.DataFrame, called: np.ndarray, dataset: Dataset, request: Request
) -> np.ndarray | None:
    """Take the file's decisions, or else derive them from the calls. A retake always stands."""
    said = _said(cells, dataset)
    if request.threshold is None and said.all():
        return said.to_numpy(str)
    if not dataset.job.decides or np.isnan(called).any():
        return None
    referred = called[:, refers_on(dataset.labels, dataset.policy)].any(axis=1)
    return np.where(said == RETAKE, RETAKE, np.where(referred, REFER, ROUTINE))


def _said(cells: pd.DataFrame, dataset: Dataset) -> pd.Series:
    """Read each row's screening decision, or "" where it has none."""
    if not dataset.job.decides or "decision" not in cells:
        return pd.Series("", cells.index, object)
    said = cells["decision"].str.casefold().astype(object)
    return said.where(said.isin([REFER, ROUTINE, RETAKE]), "")


def _is_run(table: Table) -> bool:
    return list(table.cells.columns[:3]) == RUN_HEADER
