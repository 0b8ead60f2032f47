"""The training loop of fine-tuning, with a checkpoint after every epoch."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from cutis.features.networks.adaptation import Adaptation
from cutis.features.networks.gpu import has_cuda, own_random_state
from cutis.features.networks.last_blocks import Tail
from cutis.learn import checkpoints
from cutis.learn.finetune.recipe import Recipe, Tuned
from cutis.learn.learner import Samples
from cutis.learn.lesion_network.training import one_cycle
from cutis.progress import track

HEAD_SPEED_UP = 10
LABEL_SMOOTHING = 0.05
WEIGHT_DECAY = 0.05
WARM_UP = 0.15
NO_CLASS = -1


@dataclass(frozen=True, eq=False)
class Lesson:
    """The training images with their labels and diagnoses."""

    X: Samples
    y: np.ndarray
    classes: np.ndarray
    """Each image's diagnosis as a number, or NO_CLASS."""
    exclusive: bool = False
    """Whether the labels are themselves the classes of one distribution."""

    def order(self, rng: np.random.Generator) -> np.ndarray:
        """Draw one epoch's rows. A distribution's classes come by the root of their counts."""
        count = len(self.y)
        if not self.exclusive:
            return rng.permutation(count)
        _, kinds, sizes = np.unique(self.y != 0, axis=0, return_inverse=True, return_counts=True)
        rows = rng.permutation(count)
        reach = np.cumsum(sizes[kinds[rows]] ** -0.5)
        # Evenly spaced draws repeat no image more often than its weight asks.
        drawn = reach.searchsorted((np.arange(count) + rng.random()) * reach[-1] / count)
        return rng.permutation(rows[drawn.clip(max=count - 1)])


class Student(torch.nn.Module):
    """The tail, with one output per label and then one per diagnosis."""

    def __init__(self, tail: Tail, labels: int, classes: int) -> None:
        super().__init__()
        self.tail, self.labels = tail, labels
        self.head = torch.nn.Linear(2 * tail.norm.weight.numel(), labels + classes)
        torch.nn.init.zeros_(self.head.weight)
        torch.nn.init.zeros_(self.head.bias)

    def loss(
        self, tokens: torch.Tensor, y: torch.Tensor, classes: torch.Tensor, exclusive: bool
    ) -> torch.Tensor:
        tokens = self.tail(tokens)
        logits = self.head(torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], dim=1))
        if exclusive:
            return smoothed_set_loss(logits[:, : self.labels], y)
        soft = y.nan_to_num() * (1 - LABEL_SMOOTHING) + LABEL_SMOOTHING / 2
        of_labels = functional.binary_cross_entropy_with_logits(
            logits[:, : self.labels], soft, weight=(~y.isnan()).float()
        )
        of_classes = functional.cross_entropy(
            logits[:, self.labels :], classes, ignore_index=NO_CLASS, reduction="sum",
            label_smoothing=LABEL_SMOOTHING,
        )  # fmt: skip
        return of_labels + of_classes / len(y)


def smoothed_set_loss(logits: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Average `distribution.set_loss` over a batch, with label smoothing."""
    logs = logits.log_softmax(dim=1)
    allowed = (y != 0) | (y == 0).all(dim=1, keepdim=True)
    of_sets = logs.masked_fill(~allowed, -torch.inf).logsumexp(dim=1)
    return -((1 - LABEL_SMOOTHING) * of_sets + LABEL_SMOOTHING * logs.mean(dim=1)).mean()


def tune(recipe: Recipe, lesson: Lesson, checkpoint: Path) -> Tuned:
    """Train the encoder's last blocks. Each epoch seeds itself, so resuming changes nothing."""
    device = "cuda" if has_cuda() else "cpu"
    tail = Tail(recipe.encoder, recipe.side)
    public, labels = tail.arrays(), lesson.y.shape[1]
    student = Student(tail, labels, max(lesson.classes.max() + 1, 1)).to(device).train()
    groups = [{"params": part.parameters()} for part in (student.tail, student.head)]
    optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
    for epoch in range(checkpoints.resume(student, optimiser, checkpoint), recipe.epochs):
        with own_random_state():
            _train_epoch(student, optimiser, recipe, lesson, epoch)
        checkpoints.save(student, optimiser, epoch + 1, checkpoint)
    head = student.head.weight[:labels].detach().cpu().numpy().T
    return Tuned(Adaptation.between(public, tail.arrays()), head)


def _train_epoch(
    student: Student, optimiser: torch.optim.AdamW, recipe: Recipe, lesson: Lesson, epoch: int
) -> None:
    rng = np.random.default_rng([recipe.random_state, epoch])
    torch.manual_seed(int(rng.integers(2**31)))
    count, device = len(lesson.y), student.head.weight.device
    batches = np.array_split(lesson.order(rng), math.ceil(count / recipe.batch_size))
    task = f"Fine-tuning, epoch {epoch + 1} of {recipe.epochs}"
    for step, rows in enumerate(track(batches, task, len(batches))):
        rate = recipe.learning_rate * one_cycle(
            (epoch + (step + 1) / len(batches)) / recipe.epochs, WARM_UP
        )
        for group, factor in zip(optimiser.param_groups, (1, HEAD_SPEED_UP), strict=True):
            group["lr"] = rate * factor
        views = [(lesson.X[row].tokens, epoch + row) for row in rows.tolist()]
        tokens = np.array([_some_tokens(own, turn, recipe, rng) for own, turn in views])
        batch = (tokens, lesson.y[rows].astype(np.float32), lesson.classes[rows])
        optimiser.zero_grad()
        images, y, classes = (torch.tensor(part, device=device) for part in batch)
        student.loss(images, y, classes, lesson.exclusive).backward()
        torch.nn.utils.clip_grad_norm_(student.parameters(), 3.0)
        optimiser.step()


def _some_tokens(
    views: np.ndarray, turn: int, recipe: Recipe, rng: np.random.Generator
) -> np.ndarray:
    """The class token and a random share of the cells, of each view in turn."""
    view = views[turn % len(views)]
    cells = 1 + rng.permutation(len(view) - 1)[: math.ceil(recipe.kept_tokens * (len(view) - 1))]
    return view[[0, *cells]]
