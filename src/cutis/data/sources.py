"""Reading one source: a table, a dataset folder or a file of ready-made bags."""

from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset, cases_frame
from cutis.data.groups import GroupColumns, Link, group_columns, read_links
from cutis.data.images.masks import MASK_COLUMNS, mask_paths
from cutis.data.labels.diagnoses import REASONS, SKIPPED, first_said, read_diagnoses
from cutis.data.labels.own_diagnoses import class_marks, one_per_specimen, own_diagnoses
from cutis.data.labels.policies import DEFAULT, EVERY_DIAGNOSIS, POLICIES, policy_name
from cutis.data.labels.terms import read_reports, truth_from_reports, truth_from_terms, why_unsuited
from cutis.data.labels.truth_columns import truth_columns
from cutis.data.layouts import known
from cutis.data.layouts.image_paths import ISIC_ID, ImageFinder, image_column
from cutis.data.layouts.joining import CLASS_FOLDERS, Sheet, open_sheet
from cutis.data.options import DataOptions
from cutis.data.slides.tissue_or_photos import lists_tissue
from cutis.data.specimens import shared_truth, specimen_names, specimen_numbers
from cutis.data.tables.cells import is_blank
from cutis.data.tables.table import Table, rows_of
from cutis.data.vocabulary import load_vocabulary
from cutis.errors import CutisError
from cutis.jobs import ANNOTATION, SCREENING

OTHER_STAIN = "If the images are sections in a stain other than H&E, add --job annotation."


def read_source(
    data: Path | pd.DataFrame, name: str, options: DataOptions, needs_truth: bool = True
) -> Dataset:
    """Read one source. In screening its truth is left empty, as labels depend on all the sources.

    Unless it `needs_truth`, rows stay whose diagnosis is missing, unknown or contradicted.
    """
    if isinstance(data, Path) and not data.exists():
        raise CutisError(f"{data}: no such file or folder.")
    if isinstance(data, Path) and data.suffix.lower() == ".arff":
        return _read_bags(data, name)
    return _read_sheet(open_sheet(data, options, labelled=True), name, options, needs_truth)


def _read_sheet(sheet: Sheet, name: str, options: DataOptions, needs_truth: bool) -> Dataset:
    table = sheet.table
    image = image_column(table, options.image_column)
    if table.cells.empty:
        raise CutisError(f"{table.name} has a header but no rows.")
    used = [*options.named_columns, *known.TRUTH, *chain(*sheet.layout.truth)]
    grouping = group_columns(table, options.group_column, image, options.bag_column, used=used)
    finder = ImageFinder.of(options.images, sheet.root, table, image)
    cases = _located(sheet, finder, grouping, name)
    terms, report = _annotation_columns(table, options)
    columns = table.cells.reset_index(drop=True)
    exclusive = not (terms or report) and _lists_tissue(sheet, cases, options)
    if exclusive:
        job = ANNOTATION
        origin, truth = _add_own_diagnoses(cases, sheet, finder, grouping, options, needs_truth)
    elif terms or report:
        job, origin = ANNOTATION, str(terms or report)
        truth = _annotation_truth(table, terms, report, options, cases)
        _add_specimens(cases, finder, grouping, options)
        truth = shared_truth(truth, cases) if grouping.specimen else truth
    else:
        job, origin = SCREENING, _add_diagnoses(cases, sheet, options, needs_truth)
        truth = pd.DataFrame(index=cases.index)
        if not table.find(["diagnosis"]):
            columns["diagnosis"] = cases["diagnosis"]
    reading = f"{name}: {_reading(sheet, image, origin, grouping)}"
    private = frozenset(filter(None, [image, report, table.find(MASK_COLUMNS), *grouping.names]))
    dataset = Dataset(
        job,
        cases,
        columns,
        truth,
        readings=(reading,),
        private_columns=private,
        has_specimens=bool(grouping.specimen),
        policy=EVERY_DIAGNOSIS if exclusive else DEFAULT,
        exclusive=exclusive,
    )
    return _usable(dataset, REASONS if needs_truth else (SKIPPED,))


def _located(sheet: Sheet, finder: ImageFinder, grouping: GroupColumns, name: str) -> pd.DataFrame:
    file = sheet.table.name
    cases = cases_frame(
        image=finder.cells,
        content=[finder(cell) if cell else None for cell in finder.cells],
        source=name,
        place=[f"{file} row {number}" for number in sheet.table.cells.index],
        links=read_links(sheet.table, grouping, scope=str(sheet.root.resolve())),
    )
    _link_repeats(cases, sheet)
    return cases


def _add_diagnoses(cases: pd.DataFrame, sheet: Sheet, options: DataOptions, needed: bool) -> str:
    """Fill in the cases' diagnoses, and say which columns they were read from."""
    table = sheet.table
    hint = OTHER_STAIN if _may_be_tissue(sheet, options) else ""
    if options.bag_column:
        raise CutisError(
            f"--bag-column is for biopsies, but {table.name} lists lesion photos. {hint}".strip()
        )
    truth = truth_columns(table, sheet.layout, options.label_column, needed)
    # A target of the user's own values matches text as it is written.
    strict = needed and policy_name(options.target) in POLICIES
    cases["written"] = list(map(cache(first_said), rows_of(truth.written)))
    cases["diagnosis"] = read_diagnoses(
        truth, table.name, sheet.layout, options.mapping or {}, strict, hint
    )
    checks = ", ".join(truth.checks.columns)
    return ", ".join(truth.written.columns) + (f", checked against {checks}" if checks else "")


def _may_be_tissue(sheet: Sheet, options: DataOptions) -> bool:
    """Whether nothing says that a table is of lesion photos, as every public layout does."""
    return sheet.layout in (known.PLAIN, CLASS_FOLDERS) and options.job != SCREENING.name


def _lists_tissue(sheet: Sheet, cases: pd.DataFrame, options: DataOptions) -> bool:
    """Whether a table of diagnoses is of sections."""
    return _may_be_tissue(sheet, options) and bool(
        options.job
        or options.mpp
        or lists_tissue(list(cases["content"].dropna()), sheet.table.name)
    )


def _add_own_diagnoses(
    cases: pd.DataFrame,
    sheet: Sheet,
    finder: ImageFinder,
    grouping: GroupColumns,
    options: DataOptions,
    needed: bool,
) -> tuple[str, pd.DataFrame]:
    """Fill in sections' diagnoses and specimens. Give the columns that were read, and the truth."""
    if policy_name(options.target) not in (DEFAULT, EVERY_DIAGNOSIS):
        raise CutisError(
            f"{sheet.table.name} lists tissue sections, whose classes are its diagnoses. Drop "
            "--target, and merge classes with --map. For lesion photos, add --job screening."
        )
    written = truth_columns(sheet.table, sheet.layout, options.label_column, needed).written
    cases["diagnosis"] = own_diagnoses(written, options.mapping or {})
    _add_specimens(cases, finder, grouping, options)
    cases["diagnosis"] = one_per_specimen(cases, specimen_numbers(cases["links"], cases["source"]))
    truth = class_marks(cases["diagnosis"], sorted(set(cases["diagnosis"]) - {""}))
    return f"{', '.join(written.columns)}, as the classes of tissue sections", truth


def _add_specimens(
    cases: pd.DataFrame, finder: ImageFinder, grouping: GroupColumns, options: DataOptions
) -> None:
    """Fill in each image's scale, mask and specimen."""
    cases["mpp"] = options.mpp or 0.0
    cases["mask"] = mask_paths(finder.table, finder.base, finder.root)
    if grouping.specimen:
        cases["specimen"] = specimen_names(finder.table, grouping, cases["links"])


def _reading(sheet: Sheet, image: str, truth: str, grouping: GroupColumns) -> str:
    groups = ", ".join(grouping.names) or "none, so each image is taken as its own patient"
    layout = sheet.layout.name + (" with its metadata" if sheet.joined else "")
    return f"{layout}; images: {image}; truth: {truth}; groups: {groups}"


def _usable(dataset: Dataset, reasons: tuple[str, ...]) -> Dataset:
    dataset = dataset.without(dataset.cases["image"] == "", "no image named")
    for reason in reasons if dataset.job.labels_from_diagnosis else ():
        dataset = dataset.without(dataset.cases["diagnosis"] == reason, reason)
    return dataset


def _link_repeats(cases: pd.DataFrame, sheet: Sheet) -> None:
    """Link the rows of one ISIC photo, in any dataset, and the repeats that ISIC 2020 lists."""
    originals = {repeat.casefold(): first.casefold() for first, repeat in sheet.twins}
    for content, links in zip(cases["content"], cases["links"], strict=True):
        if content and (match := ISIC_ID.fullmatch(content.stem.casefold())):
            links["image"] = Link("", "image", originals.get(match[1], match[1]))


def _annotation_columns(table: Table, options: DataOptions) -> tuple[str | None, str | None]:
    if options.job == SCREENING.name or policy_name(options.target) == EVERY_DIAGNOSIS:
        return None, None
    if options.report_column:
        return None, table.require(options.report_column)
    terms = table.find(known.TERMS)
    if options.label_column and table.require(options.label_column) != terms:
        return None, None
    return terms, table.find(known.REPORT)


def _annotation_truth(
    table: Table, terms: str | None, report: str | None, options: DataOptions, cases: pd.DataFrame
) -> pd.DataFrame:
    named = options.report_column and options.label_column and table.require(options.label_column)
    if diagnosis := named or table.find(("diagnosis", "dx", "final_diagnosis")):
        cells = table.cells[diagnosis]
        cases["diagnosis"] = [
            "" if is_blank(cell) else " ".join(cell.lower().split()) for cell in cells
        ]
    if report:
        cases["report"] = list(table.cells[report])
    if terms:
        return truth_from_terms(table, terms, report)
    vocabulary = load_vocabulary(options.vocabulary)
    image = image_column(table, options.image_column)
    findings = read_reports(table, str(report), vocabulary, image)
    if unsuited := why_unsuited(table, str(report), findings):
        raise CutisError(f"{unsuited} `cutis terms` shows how they were read.")
    return truth_from_reports(findings, vocabulary.terms)


def _read_bags(path: Path, name: str) -> Dataset:
    from cutis.data.tables.arff import read_arff

    ready = read_arff(path)
    content = np.fromiter(ready.bags, dtype=object)
    cases = cases_frame(
        image=ready.ids,
        content=content,
        source=name,
        place=[f"{path.name} bag {bag}" for bag in ready.ids],
        links=[{} for _ in ready.ids],
    )
    truth = pd.DataFrame(ready.y, columns=list(ready.labels))
    reading = f"{name}: ready-made bags in relational ARFF; each bag is its own group"
    return Dataset(ANNOTATION, cases, pd.DataFrame(index=cases.index), truth, readings=(reading,))
