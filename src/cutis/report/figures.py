"""The look shared by all figures, and their embedding in a page."""

import base64
import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""
GREY = "#8a919c"


def new_axes(x_label: str, y_label: str, size: tuple[float, float] = (3.9, 3.6)) -> Axes:
    figure = Figure(figsize=size)
    figure.subplots_adjust(left=0.66 / size[0], bottom=0.52 / size[1], right=0.97, top=0.97)
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#eceef1")
    axes.set_axisbelow(True)
    axes.tick_params(labelsize=9)
    return axes


def plot_uri(axes: Axes) -> str:
    """The axes' figure as an SVG data URI."""
    buffer = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return _uri("image/svg+xml", buffer)


def picture_uri(picture: Image.Image, longest_side: int = 800) -> str:
    """A JPEG data URI of the pixels alone, with none of the source file's tags."""
    picture = shrunk(picture.convert("RGB"), longest_side)
    picture.info = {}
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=85)
    return _uri("image/jpeg", buffer)


def png_uri(picture: Image.Image) -> str:
    """A PNG data URI, for a drawing with transparent parts."""
    buffer = io.BytesIO()
    picture.save(buffer, "PNG")
    return _uri("image/png", buffer)


def shrunk(picture: Image.Image, longest_side: int) -> Image.Image:
    """A copy that is no longer than this. Pillow's `thumbnail` can leave a strip with no pixels."""
    ratio = min(longest_side / max(picture.size), 1)
    width, height = (max(round(side * ratio), 1) for side in picture.size)
    return picture.resize((width, height), reducing_gap=2)


def _uri(kind: str, buffer: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
