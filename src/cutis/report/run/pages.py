"""The pages of a run, put together from shared parts and its job's own."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, Protocol

from cutis.data.dataset import Dataset
from cutis.data.tables.free_text import remarks_in_target
from cutis.evaluation.evaluation import Evaluation
from cutis.jobs import Job
from cutis.report.explain.evidence import Example
from cutis.report.pages import LOSS_NAMES, render
from cutis.report.run import differential
from cutis.report.run.curves import Plot
from cutis.report.run.journal import tables
from cutis.report.run.journal.contents import Contents
from cutis.report.run.journal.methods import methods_paragraph
from cutis.report.run.paper_table import PaperTable
from cutis.report.run.summary import cautions, checks


class Figures(Protocol):
    """The functions of a module that tabulates and plots one kind of labels."""

    tables: Callable[[Evaluation], Iterable[PaperTable]]
    plots: Callable[[Evaluation], Iterable[tuple[str, list[Plot]]]]
    """Rows of plots, each with its title."""
    learning_plots: Callable[[Evaluation], Iterable[Plot]]
    """Figures against the training fraction."""


class JobParts(Figures, Protocol):
    """The functions of a job's module in this package. It and its template bear the job's name."""

    findings: Callable[[Evaluation], list[str]]
    """The report's opening paragraphs."""
    cases_page: Callable[[Evaluation, Sequence[Example]], str]
    """cases.html, which is private: it has photos, ids and report text."""


def parts_of(job: Job) -> JobParts:
    """Import the job's own module, so that a report loads nothing of the other job's."""
    return import_module(f"cutis.report.run.{job.name}")


def contents_of(evaluation: Evaluation) -> Contents:
    """Draw a run's figures and fill its tables."""
    own: Figures = parts_of(evaluation.dataset.job)
    # A distribution over diagnoses has the same part in either job. Its referrals come after that.
    parts = [(differential if evaluation.dataset.exclusive else own, evaluation)]
    parts += [(own, evaluation.referable)] if evaluation.referable else []
    return Contents.of(
        evaluation,
        [table for part, scored in parts for table in part.tables(scored)],
        [row for part, scored in parts for row in part.plots(scored)],
        (plot for part, scored in parts for plot in part.learning_plots(scored)),
    )


def report_page(contents: Contents, record: dict[str, Any]) -> str:
    """Write report.html: one self-contained file with no photo, path, id or report text."""
    own = parts_of(contents.evaluation.dataset.job)
    # Of a distribution over diagnoses, all but its own part of the page is about referral.
    whole, evaluation = contents.evaluation, contents.evaluation.for_referral
    trials, results = evaluation.main_trials, evaluation.main_results
    return render(
        f"{evaluation.dataset.job}.html",
        dataset=_shareable(evaluation.dataset),
        evaluation=evaluation,
        whole=whole,
        differential=differential,
        run={name: record[name] for name in ("id", "created", "supersedes", "versions")},
        results=results,
        has_trials=len(trials) > 1,
        folded=len(evaluation.trials[0].folds) > 1,
        differences=[d for d in evaluation.differences if d.trial in trials],
        checks=checks(evaluation),
        findings=own.findings(whole),
        cautions=cautions(whole),
        subgroups=evaluation.subgroups_by_column,
        auc_tables=tables.auc_tables(evaluation) if len(evaluation.results) > 1 else [],
        contents=contents,
        tables=tables,
        fit_notes=_fit_notes(evaluation),
        loss_names=LOSS_NAMES,
        paragraph=methods_paragraph(whole, record["versions"]),
    )


def _shareable(dataset: Dataset) -> Dataset:
    """Hide a label policy that quotes the table, as the page names it."""
    private = remarks_in_target(dataset)
    return replace(dataset, policy="chosen diagnoses, listed in run.json") if private else dataset


def _fit_notes(evaluation: Evaluation) -> dict[str, list[str]]:
    """Count each method's notes over its fits. An ensemble's are in the summary instead."""
    notes = {}
    for method in evaluation.methods:
        fits = [fit for fit in evaluation.fits if fit.method == method and not fit.facts]
        counts = Counter(note for fit in fits for note in dict.fromkeys(fit.notes))
        notes[method] = [f"In {n} of {len(fits)} fits: {note}" for note, n in counts.most_common()]
    return notes
