"""The photo itself, for a learner that makes its own views of it."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from PIL import Image

from cutis.data.duplicates.training_images import Seen
from cutis.features.extractor import Extractor
from cutis.features.frames import frame_box
from cutis.features.lesion_network.looks import DECODED_SIDE, NON_COMMERCIAL
from cutis.features.networks.published import SHORT_NAMES, Published
from cutis.features.networks.runtime import has_cuda, settled_precision
from cutis.features.networks.skin import PUBLIC_START, bundled_weights, can_outline, is_bundled
from cutis.features.networks.weights import pin_weights


@dataclass(frozen=True)
class PhotoPixels(Extractor, kind="PhotoPixels"):
    """(height, width, 3) bytes. Its settings say which network the learner starts from."""

    is_cached: ClassVar[bool] = False
    """The cache must hold no patient's picture, and decoding is quick."""

    encoder: str = PUBLIC_START
    precision: str = "auto"

    def pinned(self) -> Self:
        from_skin = is_bundled(self.encoder)
        encoder = bundled_weights().name if from_skin else pin_weights(self.encoder)
        return replace(self, encoder=encoder, precision=settled_precision(self.precision))

    @property
    def side_needed(self) -> int:
        return DECODED_SIDE

    def seen(self) -> Seen | None:
        return bundled_weights().seen if is_bundled(self.encoder) else None

    def notes(self) -> list[str]:
        adapted = "all of it" if has_cuda() else "its last third"
        return [f"Encoder: {self.encoder}, {adapted} adapted in each fit.", NON_COMMERCIAL]

    def __call__(self, picture: Image.Image) -> np.ndarray:
        frame_box(picture)  # Refuses a blank one.
        return np.asarray(picture)


def suits_lesion_network(encoder: str) -> bool:
    """Whether this machine can train the lesion network from an encoder in fair time."""
    is_dinov2 = Published.parse(encoder).name in SHORT_NAMES.values()
    return can_outline(encoder) or (is_dinov2 and has_cuda())
