"""A case's thumbnail and caption, for the private galleries."""

from dataclasses import dataclass

from cutis.data.dataset import Dataset
from cutis.data.images.reading import read_image
from cutis.errors import UnreadableImage
from cutis.report.pictures import picture_uri

SHOWN = 12
THUMBNAIL = 260


@dataclass(frozen=True)
class Tile:
    uri: str
    image: str
    caption: str


def tile_of(dataset: Dataset, row: int, caption: str) -> Tile:
    content, uri = dataset.cases["content"][row], ""
    try:
        if not dataset.has_bags:
            uri = picture_uri(read_image(content, THUMBNAIL // 2), THUMBNAIL)
    except UnreadableImage as error:  # Moved since it was scored; the run is still worth saving.
        caption += f" ({error})"
    return Tile(uri, dataset.cases["image"][row], caption)
