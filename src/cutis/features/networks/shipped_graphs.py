"""The ONNX graphs that come with cutis. They hold no weights, and are filled from named arrays.

They let the usual networks run without PyTorch. `cutis.starter.graphs` writes them.
"""

import json
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

GRAPHS = Path(__file__).parents[2] / "assets" / "graphs"
LEVELS = 64
"""On each side of zero. Seven-bit weights keep the sums of CPUs without VNNI from saturating."""


class Rounded(NamedTuple):
    """An array as whole steps, and the size of a step in each row."""

    steps: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> Self:
        """Round a matrix exactly as ONNX Runtime's quantiser does, but all rows at once."""
        scales = np.abs(matrix).max(axis=1, keepdims=True) / LEVELS
        scales[scales < np.finfo(np.float32).tiny] = 1
        return cls(np.rint(matrix / scales).astype(np.int8), scales)


NamedWeights = Mapping[str, np.ndarray | Rounded]


class Slot(NamedTuple):
    """A tensor that a graph leaves out, and how it is made from a named array."""

    tensor: str
    shape: list[int]
    source: str
    form: str
    """One of `FORMS`."""


EXACT_FORMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "plain": np.asarray,
    "transposed": np.transpose,
}
ROUNDED_FORMS: dict[str, Callable[[Rounded], np.ndarray]] = {
    "steps": lambda rounded: rounded.steps.T,
    "scales": lambda rounded: rounded.scales,
}
FORMS = (*EXACT_FORMS, *ROUNDED_FORMS)


@dataclass(frozen=True)
class Shipped:
    """A shipped graph, and where its weights come from."""

    name: str
    weights: Callable[[], NamedWeights]
    is_at_hand: bool = False
    """Whether the weights are in memory and rounded, so that caching them would gain nothing."""

    def read(self, precision: str) -> tuple[bytes, list[Slot]]:
        """Return the graph and the tensors that it leaves out."""
        with zipfile.ZipFile(graph_file(self.name)) as archive:
            slots = json.loads(archive.read(f"{precision}.json"))
            return archive.read(f"{precision}.onnx"), [Slot(*slot) for slot in slots]


def graph_file(name: str) -> Path:
    return GRAPHS / f"{name}.zip"


def filled(slots: list[Slot], weights: NamedWeights) -> list[np.ndarray]:
    """Make each slot's tensor."""
    matrices = {slot.source for slot in slots if slot.form in ROUNDED_FORMS}
    rounded = {name: _as_rounded(weights[name]) for name in matrices}

    def tensor(slot: Slot) -> np.ndarray:
        if slot.form in ROUNDED_FORMS:
            return ROUNDED_FORMS[slot.form](rounded[slot.source])
        return EXACT_FORMS[slot.form](_as_floats(weights[slot.source]))

    return [np.ascontiguousarray(tensor(slot)).reshape(slot.shape) for slot in slots]


def _as_rounded(weight: np.ndarray | Rounded) -> Rounded:
    return weight if isinstance(weight, Rounded) else Rounded.of(weight)


def _as_floats(weight: np.ndarray | Rounded) -> np.ndarray:
    return weight.steps * weight.scales if isinstance(weight, Rounded) else weight
