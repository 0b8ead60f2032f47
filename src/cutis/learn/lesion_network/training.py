"""The training loop of the lesion network."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cutis.features.lesion_network.answers import USABLE
from cutis.features.lesion_network.framing import GLANCE_SIDE
from cutis.features.lesion_network.network import Answers, LesionNetwork, network_of
from cutis.features.networks.pretrained import load_pretrained
from cutis.features.networks.runtime import has_cuda
from cutis.features.networks.skin import bundled_weights, is_bundled
from cutis.learn import checkpoints
from cutis.learn.lesion_network.album import UNKNOWN, Lesson
from cutis.learn.lesion_network.cameras import on_device
from cutis.learn.lesion_network.recipe import Recipe
from cutis.learn.lesion_network.views import Props, Studio, Views
from cutis.progress import track

HEAD_RATE = 1e-3
WARM_UP = 0.08
WEIGHT_DECAY = 0.05
LABEL_SMOOTHING = 0.03
TEMPERATURE = 2


class Trainer:
    """Fits a network to a lesson, and to a teacher's answers on the same views if there is one."""

    def __init__(
        self,
        network: LesionNetwork,
        recipe: Recipe,
        props: Props,
        lesson: Lesson,
        teacher: LesionNetwork | None = None,
    ) -> None:
        self.network, self.recipe, self.lesson, self.teacher = network, recipe, lesson, teacher
        self.device = network.class_token.device
        self.studio = Studio(props, lesson, self.device, recipe.colour)
        self.clinic_odds = recipe.clinic * lesson.clinic_odds()
        groups = list(_parameter_groups(network, recipe))
        if teacher:
            widths = (model.photo_head.in_features for model in (network, teacher))
            with torch.random.fork_rng():
                torch.manual_seed(recipe.seed)
                self.to_teacher = nn.Linear(*widths).to(self.device)
            groups.append({"params": list(self.to_teacher.parameters()), "peak": HEAD_RATE})
        self.optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
        network.drop_path = recipe.drop_path

    def run(self, epochs: int, checkpoint: Path) -> None:
        """Take every step, in this many stretches. A resumed run ends as an unbroken one would."""
        learning = nn.ModuleList([self.network, *([self.to_teacher] if self.teacher else [])])
        stretches = np.array_split(np.arange(self.recipe.steps), epochs)
        for epoch in range(checkpoints.resume(learning, self.optimiser, checkpoint), epochs):
            task = f"Fine-tuning, epoch {epoch + 1} of {epochs}"
            with torch.random.fork_rng():
                for number in track(stretches[epoch].tolist(), task, len(stretches[epoch])):
                    self.step(number)
            checkpoints.save(learning, self.optimiser, epoch + 1, checkpoint)

    def step(self, number: int) -> Tensor:
        """Take one step, which seeds itself, and return its loss."""
        recipe, rng = self.recipe, np.random.default_rng([self.recipe.seed, number])
        torch.manual_seed(int(rng.integers(2**31)))
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak"] * one_cycle((number + 1) / (recipe.steps + 1))
        self.network.train()
        close = self.studio.views(recipe.batch_size, recipe.close_side, False, rng)
        glance = self.studio.views(recipe.batch_size // 2, GLANCE_SIDE, True, rng)
        loss = self._loss(close, 1) + self._loss(glance, 0.4)
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0)
        self.optimiser.step()
        return loss.detach()

    def _loss(self, views: Views, diagnosis_weight: float) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device)):
            answers = self.network(views.pictures)
            with torch.no_grad():
                taught = self.teacher(views.pictures) if self.teacher else None
        usable = on_device(views.verdicts == USABLE, self.device)
        logits = answers.diagnoses + on_device(self.clinic_odds[views.rows], self.device)
        diagnosis = set_loss(logits, on_device(self.lesson.allowed[views.rows], self.device))
        loss = self._photo_loss(answers, views) + _outline_loss(answers.outline, views.outlines)
        if taught:
            diagnosis = 0.25 * diagnosis + 0.75 * _disagreement(answers.diagnoses, taught.diagnoses)
            imitation = self.to_teacher(answers.embedding.float())
            target = taught.embedding.float()
            likeness = functional.cosine_similarity(imitation, target - target.mean(0))
            loss = loss + 2 * self.recipe.imitate * diagnosis_weight * (1 - likeness).mean()
        return loss + diagnosis_weight * (diagnosis * usable).mean()

    def _photo_loss(self, answers: Answers, views: Views) -> Tensor:
        verdicts, clinical = (on_device(a, self.device) for a in (views.verdicts, views.clinical))
        modality = functional.binary_cross_entropy_with_logits(
            answers.clinical, clinical.clamp(min=0).float(), (clinical != UNKNOWN).float()
        )
        return 0.4 * functional.cross_entropy(answers.verdicts, verdicts) + 0.1 * modality


def starting_network(
    encoder: str, classes: list[str], seed: int, pools: bool = True
) -> LesionNetwork:
    """A network to train, on the GPU if there is one. Skin keeps what it knows of the classes."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        if is_bundled(encoder):
            network, known = network_of(bundled_weights()), bundled_weights().classes
            rows = [known.index(name) if name in known else -1 for name in classes]
            head = network.diagnosis_head
            for name, values in list(head.named_parameters()):
                average = values.mean(0, keepdim=True)
                setattr(head, name, nn.Parameter(torch.cat([values, average])[rows].detach()))
        else:
            network = LesionNetwork(load_pretrained(encoder), len(classes), pools)
    return network.to(training_device())


def training_device() -> torch.device:
    return torch.device("cuda" if has_cuda() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16, which is far slower where it is imitated."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def set_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """For each row, minus the log of the summed probability of its allowed classes, smoothed."""
    logs = logits.log_softmax(1)
    exact = -logs.masked_fill(~allowed, -torch.inf).logsumexp(1)
    return (1 - LABEL_SMOOTHING) * exact - LABEL_SMOOTHING * logs.mean(1)


def _disagreement(logits: Tensor, taught: Tensor) -> Tensor:
    logs, target = ((values / TEMPERATURE).log_softmax(1) for values in (logits, taught))
    return TEMPERATURE**2 * (target.exp() * (target - logs)).sum(1)


def _outline_loss(logits: Tensor, outlines: Tensor) -> Tensor:
    """Cross-entropy, and Dice's loss, by which a small lesion counts as much as a large one."""
    truth = functional.adaptive_avg_pool2d(outlines, logits.shape[1:])[:, 0]
    found = logits.sigmoid()
    dice = (2 * (found * truth).sum((1, 2)) + 1) / ((found + truth).sum((1, 2)) + 1)
    return 0.5 * (functional.binary_cross_entropy_with_logits(logits, truth) + 1 - dice.mean())


def _parameter_groups(network: LesionNetwork, recipe: Recipe) -> Iterator[dict]:
    """Earlier blocks learn more slowly, so that they keep what they knew of other pictures."""
    stages = [[network.class_token, *network.patches.parameters()]]
    stages += [list(block.parameters()) for block in network.blocks]
    peaks = [recipe.learning_rate * recipe.layer_decay**k for k in reversed(range(len(stages)))]
    staged = {parameter for stage in stages for parameter in stage}
    heads = [p for p in network.parameters() if p.requires_grad and p not in staged]
    for stage, peak in zip([*stages, heads], [*peaks, HEAD_RATE], strict=True):
        yield {"params": [p for p in stage if p.ndim == 2], "peak": peak}
        yield {"params": [p for p in stage if p.ndim != 2], "peak": peak, "weight_decay": 0}


def one_cycle(progress: float, warm_up: float = WARM_UP) -> float:
    """The learning rate's share of its peak: a linear rise, then a cosine's fall."""
    if progress < warm_up:
        return progress / warm_up
    return (1 + math.cos(math.pi * (progress - warm_up) / (1 - warm_up))) / 2
