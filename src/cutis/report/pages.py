"""Filling the HTML templates. Everything that a user wrote is escaped."""

from functools import cache
from math import isnan
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from cutis.errors import CutisError
from cutis.evaluation.intervals import Estimate
from cutis.progress import counted, decimal
from cutis.storage.atomic import check_writable, replacing

NOT_ESTIMABLE = "not estimable"
LOSS_NAMES = {
    "hamming_loss": "Hamming loss",
    "one_error": "One-error",
    "coverage": "Coverage",
    "ranking_loss": "Ranking loss",
    "average_precision": "Average precision",
}


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def check_page_destination(path: Path) -> None:
    if path.exists() and (path.is_dir() or b'content="cutis"' not in path.read_bytes()):
        raise CutisError(
            f"{path} is not a page from cutis, and would be lost. Choose another name."
        )
    check_writable(path)


def write_page(page: str, path: Path) -> None:
    with replacing(path, durable=False) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="backslashreplace")


def number(value: float | Estimate, form: str = "") -> str:
    """Write a figure as `0.850 (0.830 to 0.870)`, or without the interval where there is none."""
    if not isinstance(value, Estimate):
        return NOT_ESTIMABLE if isnan(value) else format(value, form) if form else decimal(value)
    form = form or ".3f"
    if form.endswith("%"):
        form = _short_of_certainty(value, int(form[1:-1]))
    interval = "" if isnan(value.low) else f" ({value.low:{form}} to {value.high:{form}})"
    return number(value.value, form) + interval


def _short_of_certainty(share: Estimate, digits: int) -> str:
    """A percentage format with digits enough to show the interval's width, and no false 100%."""
    doubt = min(1 - share.low, share.high)
    while (
        0 < 100 * doubt <= 0.5 * 10**-digits or 1e-3 < 100 * (share.high - share.low) < 10**-digits
    ):
        digits += 1
    return f".{digits}%"


def p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p, ".3f")


def cell(value: float | Estimate, form: str = "") -> Markup:
    """Write a figure for a table, with its interval set back."""
    return set_back(number(value, form))


def set_back(text: str) -> Markup:
    figure, _, interval = text.partition(" (")
    if figure == NOT_ESTIMABLE:
        return Markup('<span class="faint">{}</span>').format(figure)
    return Markup("{} <small>{}</small>").format(figure, interval and f"({interval}")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cutis.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "cell": cell, "counted": counted, "p": p_text}
    environment.filters["set_back"] = set_back
    environment.filters["prefixed"] = lambda text, prefix: prefix + text
    return environment
