"""Each label's scores, from whichever columns a file of predictions has."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.labels.classes import class_of, classes_in_common
from cutis.data.labels.policies import EVERY_DIAGNOSIS, truth_for
from cutis.data.labels.taxonomy import TAXONOMY, classify
from cutis.data.layouts.known import layout_of
from cutis.data.tables.cells import is_blank, value_key, yes_or_no
from cutis.data.tables.table import Table
from cutis.errors import CutisError
from cutis.evaluation.differential import can_be_summed
from cutis.progress import log

SCORE = ("score", "probability", "prob", "p", "prediction", "pred", "y_score", "y_prob")
SCORE_FORMS = ("p_{}", "prob_{}", "score_{}", "{}_probability", "{}_prob", "{}_score")
CALL = (
    "prediction", "pred", "y_pred", "predicted", "predicted_class", "predicted_label",
    "predicted_diagnosis", "pred_class", "pred_label", "top1",
)  # fmt: skip
"""Columns that may name the class which the model chose."""
SYNONYMS = {"melanoma": ("MEL",)}
FEWEST_CLASSES = 3
"""Of a file with a column for every diagnosis, as ISIC's challenges take."""
DIFFERENTIAL_FORM = "d_{}"
"""As `screen --differential` writes it."""


def label_scores(table: Table, dataset: Dataset) -> pd.DataFrame:
    """Read the file's scores, with a column for each label that it scores."""
    if dataset.policy == EVERY_DIAGNOSIS and dataset.job.labels_from_diagnosis:
        return _differential(table, dataset)
    classes = _class_columns(table) if dataset.job.labels_from_diagnosis else {}
    columns = _label_columns(table, dataset)
    is_by_class = len(classes) >= FEWEST_CLASSES and set(columns.values()) <= set(classes)
    if is_by_class:
        _check_covered(table, set(classes.values()), dataset)
        return _combined(table, classes, dataset)
    if not columns:
        raise CutisError(
            f"{table.name} needs a column such as p_{dataset.labels[0]}, or --target to match its "
            f"scores. Its columns: {', '.join(table.cells.columns)}."
        )
    if (
        dataset.job.labels_from_diagnosis
        and (score := table.find(SCORE))
        and score in columns.values()
    ):
        _refuse_confidences(table, score, dataset.labels[0])
    log.info("Scores: %s", "; ".join(f"{name} for {label}" for label, name in columns.items()))
    if unscored := [label for label in dataset.labels if label not in columns]:
        log.warning("%s has no scores for %s.", table.name, ", ".join(unscored))
    return _numbers(table, list(columns.values())).set_axis(list(columns), axis=1)


def _label_columns(table: Table, dataset: Dataset) -> dict[str, str]:
    """Find each label's column. Its bare name is tried last, as that may be the truth."""

    def named(*forms: str) -> dict[str, str | None]:
        names = {label: (label, *SYNONYMS.get(label, ())) for label in dataset.labels}
        return {k: table.find(f.format(n) for n in names[k] for f in forms) for k in names}

    def general(*names: str) -> dict[str, str | None]:
        return {dataset.labels[0]: table.find(names)} if dataset.job.labels_from_diagnosis else {}

    readings = [named(*SCORE_FORMS), general(*SCORE)]
    if not table.has_header and len(table.cells.columns) == 2:  # As in ISIC 2016.
        readings.append(general(table.cells.columns[1]))
    if not any(name.startswith("p_") for name in table.cells.columns):
        readings += [named("{}"), general("target")]
    found = ({label: name for label, name in reading.items() if name} for reading in readings)
    return next(filter(None, found), {})


def _refuse_confidences(table: Table, column: str, label: str) -> None:
    """Stop where the score is that of whichever class was chosen, so is high for benign calls."""
    scores = _numbers(table, [column])[column]
    for calls in filter(None, (table.find([name]) for name in CALL)):
        cells = table.cells[calls]
        benign = cells.isin([cell for cell in cells.unique() if _is_benign_call(cell)])
        if scores[benign].median() > 0.5 and scores[benign].max() >= scores[~benign].min():
            raise CutisError(
                f'{table.name}: "{column}" is high where "{calls}" is benign, so it looks like the '
                f"confidence in that call. Give the probability of {label} as p_{label}."
            )


def _is_benign_call(cell: str) -> bool:
    diagnosis = classify(cell)
    return not TAXONOMY[diagnosis].referable if diagnosis else yes_or_no(cell) is False


def _differential(table: Table, dataset: Dataset) -> pd.DataFrame:
    """Read a score for each diagnosis. One that the truth lacks stays, as it can be likeliest."""
    classes = _class_columns(table, (DIFFERENTIAL_FORM, *SCORE_FORMS), dataset.labels)
    labels = classes_in_common(list(classes.values()), dataset.labels)
    if lacking := [name for name in dataset.labels if class_of(name, labels) is None]:
        raise _lacking(table, lacking)
    return _combined(table, classes, dataset.with_labels(labels, EVERY_DIAGNOSIS))


def _class_columns(
    table: Table, forms: Sequence[str] = SCORE_FORMS, coarse: Collection[str] = ()
) -> dict[str, str]:
    """Find the columns that are named after a diagnosis. Bare names are tried last here too.

    A coarse diagnosis counts only if it is among `coarse`.
    """
    meanings = layout_of(table).meanings
    for form in (*forms, "{}"):
        start, end = form.split("{}")
        names = {
            column: value_key(column).removeprefix(start).removesuffix(end)
            for column in table.cells.columns
            if value_key(column).startswith(start) and value_key(column).endswith(end)
        }
        classes = {
            column: diagnosis
            for column, name in names.items()
            if (diagnosis := meanings.get(name) or classify(name))
            and (diagnosis in coarse or not TAXONOMY[diagnosis].coarse)
        }
        if classes or (names and start == "p_"):
            return classes
    return {}


def _combined(table: Table, classes: dict[str, str], dataset: Dataset) -> pd.DataFrame:
    """Score each label by the sum of its classes, or their highest if they are no distribution."""
    scores = _numbers(table, list(classes))
    is_distribution = can_be_summed(scores.to_numpy())
    named = pd.DataFrame({"diagnosis": classes, "written": {name: name for name in classes}})
    members = truth_for(named, dataset.labels, dataset.policy) == 1
    combined, readings = {}, []
    for label, is_member in members.items():
        own = scores.loc[:, is_member]
        if own.columns.empty:
            raise _lacking(table, [label])
        if is_distribution:
            combined[label] = own.sum(axis=1, skipna=False).clip(upper=1)
        else:
            combined[label] = own.max(axis=1, skipna=False)
        how = "" if own.shape[1] == 1 else "the sum of " if is_distribution else "the highest of "
        readings.append(f"{how}{', '.join(own.columns)} for {label}")
    log.info("Scores: %s", "; ".join(readings))
    return pd.DataFrame(combined)


def _check_covered(table: Table, scored: set[str], dataset: Dataset) -> None:
    positives = set(dataset.cases["diagnosis"][(dataset.y == 1).any(axis=1)])
    lacking = [name for name in TAXONOMY if name in positives - scored]
    if lacking := [name for name in lacking if not TAXONOMY[name].coarse]:
        raise _lacking(table, lacking)


def _lacking(table: Table, diagnoses: list[str]) -> CutisError:
    return CutisError(
        f"{table.name} has no scores for {', '.join(diagnoses)}, which the truth has. Add a column "
        "for each, or give a --target that it scores, such as melanoma. "
        f"Its columns: {', '.join(table.cells.columns)}."
    )


def _numbers(table: Table, columns: list[str]) -> pd.DataFrame:
    cells = table.cells[columns]
    numbers = cells.apply(lambda c: pd.to_numeric(c.str.replace(",", "."), errors="coerce"))
    wrong = (~np.isfinite(numbers.astype(float)) & ~cells.map(is_blank).astype(bool)).stack()
    if wrong.any():
        line, column = wrong.idxmax()
        raise CutisError(f'{table.name} row {line}: {column} "{cells[column][line]}" is no number.')
    return numbers.astype(float)
