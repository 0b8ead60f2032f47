"""Results on standard output: a table on a terminal, CSV in a pipe."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from cutis.progress import counted, decimal, log

if TYPE_CHECKING:
    import pandas as pd

STYLES = {"refer": "bold red", "retake": "yellow", "error": "magenta"}


def check_destination(out: Path | None, inputs: list, force: bool) -> None:
    from cutis.data.tables.writing import check_table_destination

    if out:
        check_table_destination(out, inputs, force)


def show(
    results: "pd.DataFrame",
    out: Path | None = None,
    columns: list[str] | None = None,
    force: bool = False,
) -> None:
    """Write results to `out`, or print them. A terminal gets only `columns`, to fit its width."""
    from cutis.data.tables.writing import UTF8_MARK, to_csv, write_results

    if out:
        write_results(results, out, force)
        log.info("Wrote %s to %s", counted(len(results), "row"), out)
    elif sys.stdout.isatty():
        _print_table(results[columns] if columns else results)
    else:
        text = to_csv(results).removeprefix(UTF8_MARK)
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        sys.stdout.flush()


def _print_table(results: "pd.DataFrame") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def text(cell: object) -> Text:
        shown = ("" if cell != cell else decimal(cell)) if isinstance(cell, float) else str(cell)
        printable = "".join(letter if letter.isprintable() else " " for letter in shown)
        return Text(printable, style=STYLES.get(shown, ""))

    headings = (
        Column(text(name.replace("auc_", "auc ")), overflow="fold") for name in results.columns
    )
    table = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in results.itertuples(index=False):
        table.add_row(*map(text, row))
    Console().print(table)
