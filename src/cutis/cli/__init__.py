"""The command line: parse, call the Python API, show. Commands import what they need."""

import atexit
import gc
import logging
import sys

import typer

from cutis import __version__
from cutis.cli import predict, serve, train, upkeep, verify
from cutis.errors import CutisError
from cutis.progress import log

REFUSED = 2

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    upkeep.demo,
    predict.screen,
    predict.annotate,
    train.train,
    train.evaluate,
    verify.audit,
    predict.terms,
    train.recalibrate,
    train.card,
    verify.seal,
    verify.rerun,
    verify.compare,
    serve.serve,
    upkeep.cache,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"cutis {__version__}")
        raise typer.Exit


@app.callback()
def cutis(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, help="Show the version."
    ),
) -> None:
    """Screen lesion photos for melanoma, and annotate biopsy images with pathology terms.

    Research and triage support, never a diagnosis.
    """


def main() -> None:
    gc.set_threshold(20_000)  # The usual 700 spends a second searching modules and rows for cycles.
    atexit.register(gc.freeze)  # Nor are they searched as the process ends.
    log.handlers, log.propagate = [logging.StreamHandler(sys.stderr)], False
    log.setLevel(logging.INFO)
    try:
        app(prog_name="cutis")
    except (CutisError, OSError, MemoryError) as error:
        print(f"Error: {str(error) or 'out of memory.'}", file=sys.stderr)
        sys.exit(REFUSED)
