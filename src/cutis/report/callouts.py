"""Words on a picture, each tied to its point and clear of the others."""

from collections.abc import Iterator

import numpy as np
from matplotlib.font_manager import FontProperties, findfont
from PIL import Image, ImageDraw, ImageFont

FONT_SIZE = 17
PADDING = 4

Box = tuple[int, int, int, int]
Callout = tuple[str, str, tuple[int, int]]
"""Text, colour, and the x and y that it points at."""


def write_callouts(image: Image.Image, labels: list[Callout], clearance: int) -> Image.Image:
    """Put each label in the free place nearest its point; the picture grows if none is left."""
    # Matplotlib's own font has the accents and alphabets that Pillow's lacks.
    font = ImageFont.truetype(findfont(FontProperties(family="DejaVu Sans")), FONT_SIZE)
    boxes = [(x - clearance, y - clearance, x + clearance, y + clearance) for *_, (x, y) in labels]
    for text, _, point in labels:
        *_, right, bottom = ImageDraw.Draw(image).multiline_textbbox((0, 0), text, font)
        size = (int(right) + 2 * PADDING, int(bottom) + 2 * PADDING)
        places = _places(size, point, image.size, below=max(box[3] for box in boxes))
        boxes.append(next(box for box in places if not any(_meet(box, old) for old in boxes)))
    extent = np.max([image.size, *(box[2:] for box in boxes)], axis=0)
    page = Image.new("RGB", tuple(extent), "white")
    page.paste(image)
    pen = ImageDraw.Draw(page)
    placed = list(zip(labels, boxes[len(labels) :], strict=True))
    for (_, colour, (x, y)), (left, top, right, bottom) in placed:
        tie = (x, y, min(max(x, left), right), min(max(y, top), bottom))
        pen.line(tie, "black", 5)
        pen.line(tie, colour, 3)
        pen.circle((x, y), 5, colour, "black")
    for (text, colour, _), box in placed:
        pen.rounded_rectangle(box, PADDING, "black", colour, 2)
        pen.multiline_text((box[0] + PADDING, box[1] + PADDING - 1), text, "white", font)
    return page


def _places(
    size: tuple[int, int], point: tuple[int, int], page: tuple[int, int], below: int
) -> Iterator[Box]:
    """Boxes of `size` on the page, nearest to `point` first, and last one beneath all others."""
    width, height = size
    corners = np.mgrid[0 : max(page[0] - width, 1) : 8, 0 : max(page[1] - height, 1) : 8]
    corners = corners.reshape(2, -1).T
    gaps = np.linalg.norm(corners + np.divide(size, 2) - point, axis=1)
    for left, top in [*corners[gaps.argsort()].tolist(), (0, below + PADDING)]:
        yield left, top, left + width, top + height


def _meet(a: Box, b: Box) -> bool:
    return all(a[i] < b[i + 2] + PADDING and b[i] < a[i + 2] + PADDING for i in range(2))
