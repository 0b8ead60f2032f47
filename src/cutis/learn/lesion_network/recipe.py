"""The settings of one training of the lesion network."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch_size: int = 64
    """Views in a step. A quarter are glances, and the rest close looks."""
    learning_rate: float = 8e-5
    """The last block's peak."""
    layer_decay: float = 0.85
    """Each block learns at this share of the next one's rate."""
    head_rate: float = 1e-3
    drop_path: float = 0.1
    seed: int = 0
