"""A table for a paper, as text cells that are written as Markdown or LaTeX."""

import re
from dataclasses import dataclass
from typing import Self

import pandas as pd

from cutis.evaluation.evaluation import Evaluation
from cutis.evaluation.results import Result

BRACKETS = "In brackets, 95% intervals."
LATEX = {mark: rf"\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}",
    "−": "$-$",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class PaperTable:
    caption: str
    cells: pd.DataFrame
    """As text."""

    @classmethod
    def of(cls, caption: str, rows: list[dict[str, str]]) -> Self:
        """Make a table, without the columns that are empty throughout."""
        cells = pd.DataFrame(rows).fillna("")
        return cls(caption, cells.loc[:, (cells != "").any()])

    def markdown(self) -> str:
        head, *body = (f"| {' | '.join(map(markdown_text, row))} |" for row in self._rows)
        rule = "|-" * self.cells.shape[1] + "|"
        return "\n".join([markdown_text(self.caption), "", head, rule, *body])

    def latex(self) -> str:
        """Write the table in LaTeX, for the booktabs package."""

        def escaped(text: str) -> str:
            return " ".join(text.split()).translate(str.maketrans(LATEX))

        head, *body = (" & ".join(map(escaped, row)) + r" \\" for row in self._rows)
        opening = [r"\begin{table}", r"\centering\small", rf"\caption{{{escaped(self.caption)}}}"]
        grid = [
            rf"\begin{{tabular}}{{{'l' * self.cells.shape[1]}}}",
            r"\toprule",
            head,
            r"\midrule",
        ]
        return "\n".join([*opening, *grid, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"])

    @property
    def _rows(self) -> list[list[str]]:
        return [list(self.cells.columns), *self.cells.to_numpy().tolist()]


def markdown_text(text: str) -> str:
    """Escape text, so that Markdown shows it as it is."""
    return re.sub(r"([\\`*_\[\]<>|&$])", r"\\\1", " ".join(text.split()))


def naming(evaluation: Evaluation, result: Result) -> dict[str, str]:
    """Give the cells that tell a result from the run's others. They are empty if it has none."""
    return {
        "Set": result.trial if len(evaluation.main_trials) > 1 else "",
        "Method": result.method if len(evaluation.methods) > 1 else "",
    }
