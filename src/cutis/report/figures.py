"""The look shared by all plots, and their files."""

import io
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""
GREY = "#8a919c"
STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titley": 1.0,
    "grid.color": "#eceef1",
    "svg.fonttype": "none",  # Text stays text, which a journal can restyle.
    "svg.hashsalt": "cutis",
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
}


def new_axes(x_label: str, y_label: str, size: tuple[float, float] = (3.9, 3.6)) -> Axes:
    figure = Figure(figsize=size)
    left, bottom = 0.66 / size[0], 0.52 / size[1]
    with rc_context(STYLE):
        axes = figure.add_axes((left, bottom, 0.97 - left, 0.97 - bottom))
    axes.set(xlabel=x_label, ylabel=y_label)
    # Left to place these itself, Matplotlib would measure every tick anew for each file.
    axes.xaxis.set_label_coords(0.5, -0.29 / (size[1] * (0.97 - bottom)))
    axes.yaxis.set_label_coords(-0.48 / (size[0] * (0.97 - left)), 0.5)
    return axes


def vector_files(figure: Figure) -> dict[str, bytes]:
    """Save a figure as SVG and PDF, by suffix. The same figure gives the same bytes."""
    files = {}
    with rc_context(STYLE):
        for suffix, dated in (("svg", "Date"), ("pdf", "CreationDate")):
            buffer = io.BytesIO()
            figure.savefig(buffer, format=suffix, metadata={dated: None, "Creator": None})
            files[suffix] = buffer.getvalue()
    return files
