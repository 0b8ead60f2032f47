"""Whether a table with only diagnoses lists tissue sections or lesion photos."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from cutis.data.images.reading import read_image
from cutis.data.images.staining import BLANK, SIDE, is_plainly_a_section, why_not_a_section
from cutis.data.slides.feature_files import is_feature_file
from cutis.data.slides.slide import is_slide
from cutis.errors import CutisError, UnreadableImage

FIRST_LOOK, MOST_LOOKED_AT = 5, 16
FEWEST_SECTIONS, MOST_SECTIONS = 0.25, 0.6
"""The shares of sections between which a table is neither kind. The test of one picture can err."""
MOST_PURPLE_PHOTOS = 0.5
"""The share of a table of photos that may pass for sections, if none is plainly one."""


def lists_tissue(files: Sequence[Path], table: str) -> bool:
    """Look at a few of the files, and refuse a table that is not plainly of one kind."""
    if any(map(is_feature_file, files)):
        return True
    verdicts: list[bool] = []
    any_plain = False
    for row in np.random.default_rng(0).permutation(len(files))[: 4 * MOST_LOOKED_AT]:
        with suppress(UnreadableImage):  # Checking the images says what is wrong with it.
            picture = None if is_slide(files[row]) else read_image(files[row], SIDE)
            why = why_not_a_section(picture) if picture else None
            verdicts += [why is None] if why != BLANK else []
            any_plain = any_plain or (not why and (not picture or is_plainly_a_section(picture)))
        if len(verdicts) == (MOST_LOOKED_AT if any(verdicts) else FIRST_LOOK):
            break
    share = sum(verdicts) / max(len(verdicts), 1)
    if share >= MOST_SECTIONS and any_plain:
        return True
    if share <= (FEWEST_SECTIONS if any_plain else MOST_PURPLE_PHOTOS):
        return False
    raise CutisError(
        f"{table}: {sum(verdicts)} of {len(verdicts)} images look like stained sections, which "
        "leaves open whether it lists sections or photos. List one kind only, or say which they "
        "are: --job annotation for sections, or --job screening for lesion photos."
    )
