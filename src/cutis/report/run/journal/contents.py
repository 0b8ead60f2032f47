"""The numbered tables and figures of a run, which its report and its `paper/` folder share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from cutis.data.tables.writing import to_csv
from cutis.evaluation.evaluation import FITTED, SUBMITTED, TRAINED, Evaluation
from cutis.report.run.curves import Plot
from cutis.report.run.journal.characteristics import cohort_table
from cutis.report.run.journal.flow import flow_plot
from cutis.report.run.journal.methods import methods_paragraph
from cutis.report.run.journal.operating import operating_plots, operating_tables
from cutis.report.run.journal.tables import (
    auc_tables,
    calibration_table,
    differences_table,
    predictive_table,
    subgroup_tables,
)
from cutis.report.run.journal.tripod import tripod_table
from cutis.report.run.paper_table import PaperTable, markdown_text


@dataclass(frozen=True, eq=False)
class Contents:
    """Everything that is drawn or tabulated once, and then shown in both places."""

    evaluation: Evaluation
    tables: list[tuple[str, PaperTable]]
    """In the order of their numbers, each with its kind as tripod.toml names it."""
    flow: Plot
    curves: dict[str, list[Plot]]
    """Rows of plots by title, as is `operating`."""
    operating: dict[str, list[Plot]]
    learning: list[Plot]

    @classmethod
    def of(
        cls,
        evaluation: Evaluation,
        own_tables: Iterable[PaperTable],
        curves: Iterable[tuple[str, list[Plot]]],
        learning: Iterable[Plot],
    ) -> "Contents":
        """Add to a job's own tables and plots those that every run has."""
        referral = evaluation.for_referral
        kinds = {
            c: "source" if c == "source" else "subgroups" for c in referral.subgroups_by_column
        }
        performance = [calibration_table(referral), predictive_table(referral)]
        tables = chain(
            zip(["performance", *kinds.values()], auc_tables(referral), strict=True),
            (("performance", t) for t in (*own_tables, differences_table(referral), *performance)),
            (("operating", table) for table in operating_tables(referral)),
            (
                (kind, t)
                for column, kind in kinds.items()
                for t in subgroup_tables(referral, column)
            ),
            [("cohort", cohort_table(evaluation))],
        )
        return cls(
            evaluation,
            [(kind, table) for kind, table in tables if len(table.cells)],
            flow_plot(evaluation),
            {title: plots for title, plots in curves if plots},
            operating_plots(referral),
            list(learning) if evaluation.is_learning_curve else [],
        )

    def tables_of(self, kind: str) -> list[PaperTable]:
        return [table for own, table in self.tables if own == kind]

    @property
    def figures(self) -> list[tuple[str, Plot]]:
        """List the figures in order, each with its kind. A caption starts with its row's title."""
        rows = {"curves": self.curves, "operating": self.operating}
        titled = [
            (kind, replace(plot, caption=f"{title}: {plot.caption}"))
            for kind, own in rows.items()
            for title, plots in own.items()
            for plot in plots
        ]
        return [("flow", self.flow), *titled, *(("learning", plot) for plot in self.learning)]

    @property
    def tripod(self) -> PaperTable:
        evaluation = self.evaluation
        described = any(about.steps for about in evaluation.methods.values())
        named = {
            "methods": "methods.md",
            "record": "run.json",
            "manifest": "export/manifest.csv",
            "audit": "the report's cautions",
            "labels": "the report's “Data and protocol”",
            "steps": "the report's “Data and protocol”" * described,
            "retakes": "the report's “Decisions”" * evaluation.dataset.job.decides,
            "computed": "methods.md; run.json" * (evaluation.origin != SUBMITTED),
        }
        numbered: dict[str, Sequence] = {"Table": self.tables, "Figure": self.figures}

        def cite(kinds: Sequence[str]) -> str:
            if "sets" in kinds and TRAINED in evaluation.uses:
                kinds = ["cohort"]  # It then has a column for training and one for the test.
            cited = [_numbers(noun, items, kinds) for noun, items in numbered.items()]
            return "; ".join(filter(None, [*cited, *map(named.get, kinds)]))

        return tripod_table(cite, evaluation.origin == FITTED)

    def files(self, versions: dict[str, str]) -> dict[str, str | bytes]:
        """Write the `paper/` folder, by file name."""
        tables = dict(enumerate((table for _, table in self.tables), start=1))
        files: dict[str, str | bytes] = {
            "methods.md": methods_paragraph(self.evaluation, versions) + "\n",
            "tables.md": _paragraphs(f"**Table {k}.** {t.markdown()}" for k, t in tables.items()),
            "tables.tex": _paragraphs(table.latex() for table in tables.values()),
            "tripod-ai.md": _paragraphs([self.tripod.markdown()]),
        }
        files |= {f"table-{k}.csv": to_csv(table.cells) for k, table in tables.items()}
        captions = []
        for k, (_, plot) in enumerate(self.figures, start=1):
            stem = f"figure-{k}-{plot.name}"
            files |= {f"{stem}.{suffix}": content for suffix, content in plot.files.items()}
            captions.append(f"![]({stem}.svg)\n\n**Figure {k}.** {markdown_text(plot.caption)}")
        return files | {"figures.md": _paragraphs(captions)}


def _numbers(noun: str, items: Sequence[tuple[str, object]], kinds: Sequence[str]) -> str:
    """Cite the items of these kinds, as in "Tables 1, 4"."""
    numbers = [str(k) for k, (kind, _) in enumerate(items, start=1) if kind in kinds]
    return f"{noun}{'s' * (len(numbers) > 1)} {', '.join(numbers)}" if numbers else ""


def _paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(texts) + "\n"
