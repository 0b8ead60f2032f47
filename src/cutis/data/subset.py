"""Some rows of a sequence, without reading them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Subset(Sequence):
    """Keeps features that stream from the cache lazy when a fold selects among them."""

    source: Sequence | np.ndarray
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Subset(self.source, self.rows[index])
        return self.source[int(self.rows[index])]
