"""The photo itself, for a learner that trains a whole network."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from PIL import Image

from cutis.data.duplicates.training_images import Seen
from cutis.errors import CutisError
from cutis.features.extractor import Extractor
from cutis.features.frames import frame_box
from cutis.features.lesion_network.looks import DECODED_SIDE
from cutis.features.networks.published import SHORT_NAMES, Published
from cutis.features.networks.runtime import settled_precision
from cutis.features.networks.skin import bundled_weights, is_bundled
from cutis.features.networks.weights import pin_weights


@dataclass(frozen=True)
class PhotoPixels(Extractor, kind="PhotoPixels"):
    """(height, width, 3) bytes. Its settings say which network the learner starts from."""

    is_cached: ClassVar[bool] = False
    """The cache must hold no patient's picture, and decoding is quick."""

    encoder: str = "dinov2-small"
    precision: str = "auto"

    def pinned(self) -> Self:
        if not suits_whole_training(self.encoder):
            raise CutisError(
                f"finetune-whole starts from skin, {', '.join(SHORT_NAMES)}, not {self.encoder}. "
                "For other vision transformers use --method finetune."
            )
        from_skin = is_bundled(self.encoder)
        encoder = bundled_weights().name if from_skin else pin_weights(self.encoder)
        return replace(self, encoder=encoder, precision=settled_precision(self.precision))

    @property
    def side_needed(self) -> int:
        return DECODED_SIDE

    def seen(self) -> Seen | None:
        return bundled_weights().seen if is_bundled(self.encoder) else None

    def notes(self) -> list[str]:
        return [f"Encoder: {self.encoder}, all of it adapted in each fit."]

    def __call__(self, picture: Image.Image) -> np.ndarray:
        frame_box(picture)  # Refuses a blank one.
        return np.asarray(picture)


def suits_whole_training(encoder: str) -> bool:
    return is_bundled(encoder) or Published.parse(encoder).name in SHORT_NAMES.values()
