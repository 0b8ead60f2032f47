"""The `skin` encoder: DINOv2-S, with last blocks that were adapted to lesion photos."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from cutis.data.seen import Seen
from cutis.errors import CutisError
from cutis.features.adaptation import Adaptation, pooled
from cutis.stored import Stored, read_value

SKIN = "skin"
ASSETS = Path(__file__).parent.parent / "assets"


@dataclass(frozen=True, eq=False)
class SkinWeights(Stored):
    encoder: str
    side: int
    adaptation: Adaptation
    seen: Seen

    @property
    def name(self) -> str:
        """Models name their edition by content, so every edition ever released must stay."""
        return f"{SKIN}-{self.adaptation.digest[:8]}"


def is_skin(pinned: str) -> bool:
    return pinned.startswith(f"{SKIN}-") and pinned.removeprefix(f"{SKIN}-").isalnum()


def current_edition() -> str:
    return (ASSETS / "skin.txt").read_text().strip()


@cache
def skin_weights(edition: str) -> SkinWeights:
    if not (ASSETS / f"{edition}.zip").exists():
        raise CutisError(f"this release has no encoder {edition}. Upgrade cutis.")
    return read_value(ASSETS / f"{edition}.zip")


def skin_features(readings: np.ndarray, adapted: np.ndarray) -> np.ndarray:
    """One view's frozen readings, then its adapted class token and mean token."""
    return np.concatenate([readings, pooled(adapted)], dtype=np.float32)
