"""The settings of one training of the lesion network."""

from dataclasses import dataclass

from cutis.features.lesion_network.framing import CLOSE_SIDE


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch_size: int = 128
    """Close looks in a step. It also takes half as many glances."""
    learning_rate: float = 1e-4
    """The last block's peak."""
    layer_decay: float = 0.85
    """Each block learns at this share of the next one's rate."""
    drop_path: float = 0.1
    colour: float = 1.0
    clinic: float = 1.0
    imitate: float = 1.0
    close_side: int = CLOSE_SIDE
    seed: int = 0
