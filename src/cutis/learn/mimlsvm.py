"""The two methods named MIMLSVM."""

from dataclasses import dataclass
from math import ceil
from typing import ClassVar

import numpy as np

from cutis.bounds import check_at_least
from cutis.errors import CutisError, check_choice
from cutis.learn.bag_learner import BagLearner, BagModel, CheckedBags
from cutis.learn.bag_stack import BagStack
from cutis.learn.codebook import sample_descriptors
from cutis.learn.hausdorff import MOST_INSTANCES
from cutis.learn.mean_embedding import EmbeddingSvm, MeanEmbedding
from cutis.learn.medoids import MedoidSvm
from cutis.learn.nystrom import NARROWEST, Nystrom
from cutis.learn.scaling import SAMPLE, Scaling
from cutis.learn.svm import MOST_IMAGES, check_grid

VARIANTS = ("li", "zhou-zhang")


@dataclass(eq=False)
class MimlSvm(BagLearner):
    """SVMs on Li et al.'s bag kernel, or on Zhou and Zhang's distances to medoid bags."""

    limit: ClassVar[int] = MOST_IMAGES

    variant: str = "li"
    landmarks: int = 512
    kernel_width: float = 0.5
    medoid_share: float = 0.2
    costs: tuple[float, ...] = (0.3, 1.0, 3.0, 10.0)
    at_least_one: bool = True

    @property
    def instance_limit(self) -> int | None:
        return MOST_INSTANCES if self.variant == "zhou-zhang" else None

    def _fit(
        self, bags: CheckedBags, y: np.ndarray, groups: np.ndarray
    ) -> tuple[BagModel, np.ndarray]:
        splits = self._splits(y, groups)
        if self.variant == "zhou-zhang":
            count = ceil(self.medoid_share * len(bags))
            return MedoidSvm.fit(BagStack.of(bags), y, splits, count, self.costs, self.random_state)
        # Departure from Li et al.: each term chooses between standardised and whitened instances.
        sample = sample_descriptors(bags, SAMPLE, self.random_state)
        embeddings = [self._embedding(sample, whiten) for whiten in (False, True)]
        return EmbeddingSvm.fit(bags, y, splits, embeddings, self.costs)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Where no term is called, the best one is, unless it is the model's only label."""
        called = super().decide(probabilities)
        if self.at_least_one and probabilities.shape[1] > 1:
            best = probabilities.argmax(axis=1)
            # A row of NaN, from an image that failed, calls nothing.
            called[np.arange(len(called)), best] = ~np.isnan(probabilities).any(axis=1)
        return called

    def _embedding(self, sample: np.ndarray, whiten: bool) -> MeanEmbedding:
        scaling = Scaling.fit(sample, whiten)
        nystrom = Nystrom.fit(scaling(sample), self.landmarks, self.kernel_width, self.random_state)
        return MeanEmbedding(scaling, nystrom)

    def check(self) -> None:
        check_choice("variant", self.variant, VARIANTS)
        check_at_least(1, landmarks=self.landmarks)
        check_at_least(NARROWEST, kernel_width=self.kernel_width)
        check_grid("costs", self.costs)
        if not 0 < self.medoid_share <= 1:
            raise CutisError(f"medoid_share is {self.medoid_share:g}. Give a fraction such as 0.2.")
