"""The `skin` encoder: the starter's network, and the first edition that older models name."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from cutis.data.duplicates.training_images import Seen
from cutis.errors import CutisError
from cutis.features.lesion_network.looks import LesionLooks
from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.networks.adaptation import Adaptation, pooled
from cutis.features.networks.published import Published
from cutis.storage.archive import Stored, read_archive, read_value, unpack

SKIN = "skin"
PUBLIC_START = "dinov2-small"
"""The encoder that the starter's network began as."""
ASSETS = Path(__file__).parents[2] / "assets"
STARTER = ASSETS / "starter.cutis"


@dataclass(frozen=True, eq=False)
class SkinWeights(Stored, kind="SkinWeights"):
    """The first edition: DINOv2-S, with its last blocks adapted. Its models hold only its name."""

    encoder: str
    side: int
    adaptation: Adaptation
    seen: Seen


def is_skin(pinned: str) -> bool:
    return pinned.startswith(f"{SKIN}-") and pinned.removeprefix(f"{SKIN}-").isalnum()


def is_bundled(encoder: str) -> bool:
    """Whether a name means the starter's network."""
    return encoder == SKIN or (is_skin(encoder) and encoder == bundled_weights().name)


def is_public_start(encoder: str) -> bool:
    """Whether a name means the public network that the starter began as."""
    return Published.parse(encoder) == Published.parse(PUBLIC_START)


def can_outline(encoder: str) -> bool:
    """Whether the package has an outline head for this encoder's trunk as it stands."""
    return is_bundled(encoder) or is_public_start(encoder)


@cache
def bundled_weights() -> LesionWeights:
    """The starter's network, with the fingerprints that its card holds."""
    document, arrays = read_archive(STARTER)
    starter = document["content"]["state"]
    looks: LesionLooks = unpack(starter["extractor"], arrays)
    return replace(looks.weights, seen=unpack(starter["card"]["state"]["seen"], arrays))


@cache
def skin_weights(edition: str) -> SkinWeights:
    if not (ASSETS / f"{edition}.zip").exists():
        raise CutisError(
            f"this release has no encoder {edition}. Use the release that had it, or --encoder "
            f"{SKIN} for this one's."
        )
    return read_value(ASSETS / f"{edition}.zip")


def skin_features(readings: np.ndarray, adapted: np.ndarray) -> np.ndarray:
    """One view's frozen readings, then its adapted class token and mean token."""
    return np.concatenate([readings, pooled(adapted)], dtype=np.float32)
