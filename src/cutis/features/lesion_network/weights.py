"""A trained lesion network's weights, as a model file carries them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.data.duplicates.training_images import Seen
from cutis.features.networks.shipped_graphs import LEVELS, NamedWeights, Rounded
from cutis.storage.archive import Stored


@dataclass(frozen=True, eq=False)
class LesionWeights(Stored, kind="LesionWeights"):
    """Every weight, so nothing is downloaded. The large matrices take one byte a weight."""

    architecture: str
    """timm's name for the transformer."""
    classes: list[str]
    """What the diagnosis head tells apart."""
    names: list[str]
    values: list[np.ndarray]
    scales: list[np.ndarray]
    """Each array of `values` is multiplied by its own."""
    digest: str
    seen: Seen | None = None
    """The photos that it learnt from, unless the model's card holds them."""

    @classmethod
    def of(cls, architecture: str, classes: Sequence[str], state: Mapping[str, np.ndarray]) -> Self:
        values, scales = zip(*(_compressed(name, state[name]) for name in state), strict=True)
        digest = hashlib.sha256(b"".join(array.tobytes() for array in values + scales)).hexdigest()
        return cls(architecture, [*classes], [*state], [*values], [*scales], digest[:16])

    @property
    def name(self) -> str:
        return f"skin-{self.digest}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LesionWeights) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def array(self, name: str) -> np.ndarray:
        at = self.names.index(name)
        return self.values[at].astype(np.float32) * self.scales[at]

    def by_name(self) -> NamedWeights:
        """The weights as they are stored. An int8 graph takes the rounded ones unchanged."""
        parts = zip(self.names, self.values, self.scales, strict=True)
        return {n: Rounded(v, s) if v.dtype == np.int8 else v for n, v, s in parts}

    def head(self, name: str) -> np.ndarray:
        """(embedding + 1, outputs): a linear head's weights, above its biases."""
        return np.vstack([self.array(f"{name}.weight").T, self.array(f"{name}.bias")])


def _compressed(name: str, array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not (name.startswith(("blocks.", "reader.")) and array.ndim == 2):
        return array.astype(np.float32), np.ones(1, np.float32)
    scale = np.abs(array).max(axis=1, keepdims=True).astype(np.float32) / LEVELS + 1e-20
    return np.rint(array / scale).astype(np.int8), scale
