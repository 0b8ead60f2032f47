"""One declaration gives an option both its keyword and its flag."""

import inspect
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from cutis import CutisError
from cutis.cli.records import with_flags
from cutis.options import Flag, Seeded, one, pairs, several, switch, with_keywords


@dataclass(frozen=True, eq=False)
class Slicing(Seeded):
    block: Path = Flag(Path, "BLOCK", "The block.").field()
    levels: int | None = one(int, "N", "How many levels.")
    stain: Sequence[str] = several(str, "NAME", "A stain.")
    inks: Mapping[str, str] | None = pairs("--ink", "COLOUR=MARGIN", "What an ink marks.")
    at_once: bool = switch("Do not wait.")


@with_keywords(Slicing)
def cut(request):
    """Cut a block."""
    return request.given()


def run_command(*arguments, without=()):
    seen = []

    @with_flags(without)
    def command(request: Slicing):
        seen.append(cut.run(request))

    app = typer.Typer(rich_markup_mode=None)
    app.command()(command)
    return CliRunner().invoke(app, arguments), seen


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("", {}),
        ("--levels 0 --at-once --seed 3", {"levels": 0, "at_once": True, "seed": 3}),
        ("--stain PAS", {"stain": "PAS"}),
        ("--stain PAS --stain HE", {"stain": ("PAS", "HE")}),
        ("--ink red=deep=1", {"inks": {"red": "deep=1"}}),
    ],
)
def test_flags_and_keywords_make_the_same_request(flags, keywords):
    _, seen = run_command("A1", *flags.split())
    assert seen == [cut("A1", **keywords)]


def test_a_request_holds_paths_and_lists():
    expected = {"block": Path("A1"), "stain": ["PAS"], "at_once": False, "seed": 0}
    assert cut("A1", stain="PAS") == expected


def test_both_kinds_of_help_describe_the_option():
    assert "--levels N How many levels." in " ".join(run_command("--help")[0].output.split())
    assert "levels: How many levels." in cut.__doc__
    assert inspect.signature(cut).parameters["levels"].default is None


def test_unknown_and_malformed_options_are_refused():
    with pytest.raises(CutisError, match=r'unknown option "level".*levels'):
        cut("A1", level=2)
    assert run_command("A1", "--levels", "2", without=["levels"])[0].exit_code == 2
    assert run_command("A1", "--seed", "-1")[0].exit_code == 2
    assert 'has no "="' in str(run_command("A1", "--ink", "red")[0].exception)


def test_the_command_line_starts_without_heavy_libraries():
    code = "import sys, cutis.cli; print({'numpy', 'pandas', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
