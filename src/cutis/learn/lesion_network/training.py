"""The training loop of the lesion network."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cutis.features.lesion_network.answers import USABLE
from cutis.features.lesion_network.network import Answers, LesionNetwork, weights_of
from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.networks.gpu import has_cuda, own_random_state
from cutis.learn import checkpoints
from cutis.learn.lesion_network.album import UNKNOWN, Lesson
from cutis.learn.lesion_network.batches import Batch, Batches, thinned
from cutis.learn.lesion_network.evening import even_out
from cutis.learn.lesion_network.nuisances.cameras import on_device
from cutis.learn.lesion_network.recipe import Recipe
from cutis.progress import track

WARM_UP = 0.08
WEIGHT_DECAY = 0.05
LABEL_SMOOTHING = 0.03
KEPT_SQUARES = 24
"""Of a close look's 49 and a glance's 25. That halves the cost, and checks overfitting."""


class Trainer:
    """Fits a network to a lesson."""

    def __init__(
        self, network: LesionNetwork, recipe: Recipe, lesson: Lesson, batches: Batches
    ) -> None:
        self.network, self.recipe, self.lesson, self.batches = network, recipe, lesson, batches
        self.device = network.class_token.device
        groups = list(_parameter_groups(network, recipe))
        self.optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
        network.drop_path = recipe.drop_path
        for block in network.blocks:  # On a CPU, the fused kernel's backward pass is slow.
            block.attn.fused_attn = self.device.type == "cuda"

    def run(self, epochs: int, checkpoint: Path) -> None:
        """Take every step, in this many stretches. A resumed run ends as an unbroken one would."""
        stretches = np.array_split(np.arange(self.recipe.steps), epochs)
        for epoch in range(checkpoints.resume(self.network, self.optimiser, checkpoint), epochs):
            task = f"Fine-tuning, epoch {epoch + 1} of {epochs}"
            with own_random_state():
                for number in track(stretches[epoch].tolist(), task, len(stretches[epoch])):
                    self.step(number)
            checkpoints.save(self.network, self.optimiser, epoch + 1, checkpoint)

    def step(self, number: int) -> Tensor:
        """Take one step, which seeds itself, and return its loss."""
        recipe, rng = self.recipe, np.random.default_rng([self.recipe.seed, number])
        torch.manual_seed(int(rng.integers(2**31)))
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak"] * one_cycle((number + 1) / (recipe.steps + 1))
        self.network.train()
        glances = max(recipe.batch_size // 4, 1)
        with in_bfloat16(self.device):
            close = self.batches.draw(recipe.batch_size - glances, False, rng)
            glance = self.batches.draw(glances, True, rng)
            answers = self.network(thinned([close.summary, glance.summary], KEPT_SQUARES))
        loss = self._loss(answers, [close, glance]) + close.outline_loss + glance.outline_loss
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0)
        self.optimiser.step()
        return loss.detach()

    def _loss(self, answers: Answers, batches: list[Batch]) -> Tensor:
        """The loss on each opinion of the diagnosis, on the verdict and on the modality."""
        rows = np.concatenate([batch.rows for batch in batches])
        verdicts = on_device(np.concatenate([batch.verdicts for batch in batches]), self.device)
        clinical = on_device(np.concatenate([batch.clinical for batch in batches]), self.device)
        allowed = on_device(self.lesson.allowed[rows, None], self.device)
        diagnosis = set_loss(answers.opinions, allowed)
        verdict = functional.cross_entropy(answers.verdicts, verdicts)
        modality = functional.binary_cross_entropy_with_logits(
            answers.clinical, clinical.clamp(min=0).float(), (clinical != UNKNOWN).float()
        )
        return (diagnosis.sum(1) * (verdicts == USABLE)).mean() + 0.6 * verdict + 0.1 * modality


def finished(network: LesionNetwork, batches: Batches, classes: list[str]) -> LesionWeights:
    """Even out the blocks that these batches have trained, and round the network for storing."""
    unfrozen = [block for block in network.blocks if block.attn.qkv.weight.requires_grad]
    rng = np.random.default_rng(0)
    network.eval()
    with own_random_state():
        torch.manual_seed(0)
        even_out(unfrozen, lambda: network(batches.draw(48, False, rng).summary))
    return weights_of(network, classes)


def training_device() -> torch.device:
    return torch.device("cuda" if has_cuda() else "cpu")


def in_bfloat16(device: torch.device) -> torch.autocast:
    """A context that multiplies in bfloat16, where the hardware can."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16, which is far slower where it is imitated."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def set_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """For each row, minus the log of the summed probability of its allowed classes, smoothed."""
    logs = logits.log_softmax(-1)
    exact = -logs.masked_fill(~allowed, -torch.inf).logsumexp(-1)
    return (1 - LABEL_SMOOTHING) * exact - LABEL_SMOOTHING * logs.mean(-1)


def _parameter_groups(network: LesionNetwork, recipe: Recipe) -> Iterator[dict]:
    """Earlier blocks learn more slowly, so that they keep what they knew of other pictures."""
    stages = [[network.class_token, *network.patches.parameters()]]
    stages += [list(block.parameters()) for block in network.blocks]
    peaks = [recipe.learning_rate * recipe.layer_decay**k for k in reversed(range(len(stages)))]
    staged = {parameter for stage in stages for parameter in stage}
    heads = [p for p in network.parameters() if p.requires_grad and p not in staged]
    for stage, peak in zip([*stages, heads], [*peaks, recipe.head_rate], strict=True):
        yield {"params": [p for p in stage if p.ndim == 2], "peak": peak}
        yield {"params": [p for p in stage if p.ndim != 2], "peak": peak, "weight_decay": 0}


def one_cycle(progress: float, warm_up: float = WARM_UP) -> float:
    """The learning rate's share of its peak: a linear rise, then a cosine's fall."""
    if progress < warm_up:
        return progress / warm_up
    return (1 + math.cos(math.pi * (progress - warm_up) / (1 - warm_up))) / 2
