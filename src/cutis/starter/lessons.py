"""From the sources to what training reads: an album of their photos, and a lesson."""

import numpy as np
import pandas as pd
from PIL import Image

from cutis.data.images.reading import read_image
from cutis.data.labels.modalities import CLINICAL
from cutis.features.lesion_network.framing import lesion_box
from cutis.learn.lesion_network.album import (
    HEIGHT,
    OUTLINE_SIDE,
    Lesson,
    album_page,
    landscape,
    on_disk,
)
from cutis.parallel.threads import in_parallel
from cutis.progress import track
from cutis.starter.sources import CLASSES, Sources

MELANOMA_EMPHASIS = 2
DIFFUSE = ("actinic keratosis", "squamous cell carcinoma", "other benign")
"""These reach beyond any outline, so the skin around them is no example of bare skin."""


def lesson_of(sources: Sources, aspects: np.ndarray) -> Lesson:
    """What is known of each photo. One without a mask has an empty outline."""
    photos, allowed = sources.photos, sources.allowed
    outlines = np.zeros((len(photos), OUTLINE_SIDE, OUTLINE_SIDE), np.uint8)
    for row, file in photos["mask"].dropna().items():
        with Image.open(file) as mask:
            grey = landscape(mask.convert("L"))
            outlines[row] = np.asarray(grey.resize(outlines.shape[1:], Image.Resampling.BOX))
    return Lesson(
        pages=np.arange(len(photos)),
        aspects=aspects,
        outlines=outlines,
        boxes=np.array([lesion_box(outline / 255) for outline in outlines]),
        allowed=allowed,
        clinical=(photos["modality"] == CLINICAL).to_numpy(int),
        has_clear_skin=allowed[:, np.isin(CLASSES, DIFFUSE)].sum(axis=1) == 0,
        strata=pd.factorize(photos["clinic"] + photos["modality"])[0],
        lesions=sources.dataset.lesions,
        emphasis=np.where(photos["diagnosis"] == "melanoma", MELANOMA_EMPHASIS, 1.0),
    )


def album_of(sources: Sources) -> tuple[np.ndarray, np.ndarray]:
    """Read every photo. Give the pages, and each photo's longer side over its shorter."""
    files = sources.dataset.cases["content"]
    aspects = np.zeros(len(files))

    def page(row: int) -> np.ndarray:
        photo = read_image(files[row], HEIGHT)
        aspects[row] = max(photo.size) / min(photo.size)
        return album_page(photo)[None]

    pages = track(in_parallel(page, range(len(files))), "Reading photos", len(files))
    return on_disk(pages), aspects


def histology_pages(sources: Sources) -> list[np.ndarray]:
    """Make examples of what is no photo of skin, from the fields of histology."""
    return [album_page(crop) for file in sources.histology for crop in _crops(read_image(file))]


def _crops(field: Image.Image) -> list[Image.Image]:
    """A field of histology, and nine overlapping quarters of it."""
    half = np.array(field.size) // 2
    boxes = [np.r_[half * step // 2, half * step // 2 + half] for step in np.ndindex(3, 3)]
    return [field, *(field.crop(box.tolist()) for box in boxes)]
