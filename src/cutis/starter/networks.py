"""Training the starter's networks: one on everything, and one for each source that is left out."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PIL import Image

from cutis.data.images.reading import read_image
from cutis.data.labels.modalities import CLINICAL
from cutis.features.lesion_network.framing import CLOSE_SIDE, lesion_box
from cutis.features.lesion_network.looks import LesionLooks
from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.networks.runtime import default_precision
from cutis.learn.lesion_network.album import (
    HEIGHT,
    OUTLINE_SIDE,
    Lesson,
    album_page,
    empty_album,
    landscape,
    outlined,
)
from cutis.learn.lesion_network.recipe import Recipe
from cutis.parallel.threads import in_parallel
from cutis.progress import log, track
from cutis.starter.sources import CLASSES, Sources
from cutis.storage.cache import cache_section, keep, recall, settings_key

if TYPE_CHECKING:
    from cutis.learn.lesion_network.views import Props

STUDENT, TEACHER = "dinov2-small", "dinov2-base"
OUTLINING = Recipe(steps=350, learning_rate=2e-4)
TEACHING = Recipe(steps=1000, learning_rate=8e-5)
LEARNING = Recipe(steps=1000, learning_rate=2e-4)
FINAL_LENGTH = 3
"""The shipped network and its teacher train this many times as long as the others."""
CHECKPOINTS = 10
DRAWINGS = 300
MELANOMA_EMPHASIS = 2
DIFFUSE = ("actinic keratosis", "squamous cell carcinoma", "other benign")
"""These reach beyond any outline, so the skin around them is no example of bare skin."""
LEFT_OUT = (
    (("ISIC acral", "ISIC UDA-1 and 2017", "PAD-UFES-20"), 0.2),
    (("MILK10k",), 0),
    (("HAM10000",), 0),
)
"""Each trial's sources to leave out, and the share of the other sources' groups to keep back."""


@dataclass(frozen=True, eq=False)
class Trial:
    """Rows of the sources. No group that is trained on is tested."""

    train: np.ndarray
    outside: np.ndarray
    """Of the sources that are left out."""
    inside: np.ndarray
    """New lesions of the others."""


def trials_of(sources: Sources) -> list[Trial]:
    groups = sources.dataset.groups
    draws = np.random.default_rng(0).random(groups.max() + 1)[groups]
    trials = []
    for clinics, kept_back in LEFT_OUT:
        outside = sources.photos["clinic"].isin(clinics).to_numpy()
        others = ~np.isin(groups, groups[outside])
        inside = others & (draws < kept_back)
        trials.append(Trial(*map(np.flatnonzero, (others & ~inside, outside, inside))))
    return trials


def trained_networks(sources: Sources) -> tuple[LesionWeights, list[tuple[Trial, LesionWeights]]]:
    """The network to ship, and each trial's. Every training resumes from the cache."""
    from cutis.learn.lesion_network.training import training_device
    from cutis.learn.lesion_network.views import Props

    album, aspects = _album(sources)
    histology = [
        album_page(crop) for file in sources.histology for crop in _crops(read_image(file))
    ]
    props = Props.drawn(album, DRAWINGS, training_device(), histology)
    content = list(sources.dataset.cases["digest"])

    def train(rows: np.ndarray, length: int) -> LesionWeights:
        teaching, learning = (replace(r, steps=length * r.steps) for r in (TEACHING, LEARNING))
        return _trained(props, lesson.take(rows), learning, teaching, content)

    lesson = lesson_of(sources, aspects)
    masked = sources.photos["mask"].notna().to_numpy()
    log.info("Learning to outline from the masks")
    outliner = _trained(props, lesson.take(np.flatnonzero(masked)), OUTLINING, None, content)
    _outline_pages(lesson, album, np.flatnonzero(~masked), outliner)
    trials = []
    for trial, (clinics, _) in zip(trials_of(sources), LEFT_OUT, strict=True):
        log.info("Leaving out %s", ", ".join(clinics))
        trials.append((trial, train(trial.train, 1)))
    log.info("Training on everything")
    return train(np.arange(len(album)), FINAL_LENGTH), trials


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


def _album(sources: Sources) -> tuple[np.ndarray, np.ndarray]:
    """The pages, and each photo's longer side over its shorter."""
    files = sources.dataset.cases["content"]
    album = empty_album(len(files))

    def enter(row: int) -> float:
        photo = read_image(files[row], HEIGHT)
        album[row] = album_page(photo)
        return max(photo.size) / min(photo.size)

    aspects = track(in_parallel(enter, range(len(files))), "Reading photos", len(files))
    return album, np.array(list(aspects))


def _crops(field: Image.Image) -> list[Image.Image]:
    """A field of histology, and nine overlapping quarters of it."""
    half = np.array(field.size) // 2
    boxes = [np.r_[half * step // 2, half * step // 2 + half] for step in np.ndindex(3, 3)]
    return [field, *(field.crop(box.tolist()) for box in boxes)]


def _outline_pages(
    lesson: Lesson, album: np.ndarray, rows: np.ndarray, outliner: LesionWeights
) -> None:
    """Fill in these rows' outlines, as the mean of a look at each page and at it upside down."""
    looks = LesionLooks.of(outliner, default_precision())
    looks.prepare()

    def outline(pixels: np.ndarray) -> np.ndarray:
        page = Image.fromarray(pixels)
        return looks.look(page, (0, 0, *page.size), CLOSE_SIDE).outline

    def enter(row: int) -> None:
        both = (outline(album[row]) + outline(album[row, ::-1, ::-1])[::-1, ::-1]) / 2
        lesson.outlines[row], lesson.boxes[row], is_sure = outlined(both)
        lesson.has_clear_skin[row] &= is_sure

    list(track(in_parallel(enter, rows, threads=looks.threads), "Outlining lesions", len(rows)))


def _trained(
    props: "Props", lesson: Lesson, recipe: Recipe, teaching: Recipe | None, content: list[str]
) -> LesionWeights:
    """A small network, taught by a larger one if there is a recipe for that."""
    from cutis.features.lesion_network.network import weights_of
    from cutis.learn.lesion_network.training import Trainer, starting_network

    key = settings_key(content, lesson.pages.tolist(), repr(recipe), repr(teaching))
    result = cache_section("tuning") / f"{key}.zip"
    if (weights := recall(result)) is not None:
        return weights
    teacher = None
    if teaching:
        teacher = starting_network(TEACHER, CLASSES, teaching.seed, pools=False)
        Trainer(teacher, teaching, props, lesson).run(CHECKPOINTS, result.with_suffix(".teacher"))
        teacher.eval()
    student = starting_network(STUDENT, CLASSES, recipe.seed)
    trainer = Trainer(student, recipe, props, lesson, teacher)
    trainer.run(CHECKPOINTS, result.with_suffix(".checkpoint"))
    weights = weights_of(student, CLASSES)
    keep(result, weights)
    for suffix in (".teacher", ".checkpoint"):
        result.with_suffix(suffix).unlink(missing_ok=True)
    return weights
