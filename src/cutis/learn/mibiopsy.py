"""MIBiopsy (Zhang et al. 2013): an independent multi-instance learner for each term."""

from dataclasses import dataclass

import numpy as np

from cutis.bounds import check_at_least
from cutis.errors import check_choice
from cutis.learn.bag_gp import GaussianProcessLearner
from cutis.learn.bag_learner import BagModel, CheckedBags
from cutis.learn.bag_stack import BagStack
from cutis.learn.citation_knn import CitationKnn
from cutis.learn.gp_ensemble import GpEnsemble, moderated_logits
from cutis.learn.hausdorff import MOST_INSTANCES
from cutis.learn.laplace import Laplace, Moderation

VARIANTS = ("anchor", "citation-knn")


@dataclass(eq=False)
class MiBiopsy(GaussianProcessLearner):
    """The anchor Gaussian process, or Citation-KNN with `references` and `citers`."""

    variant: str = "anchor"
    references: int = 3
    citers: int = 5

    @property
    def instance_limit(self) -> int | None:
        return MOST_INSTANCES if self.variant == "citation-knn" else None

    def check(self) -> None:
        super().check()
        check_choice("variant", self.variant, VARIANTS)
        check_at_least(1, references=self.references, citers=self.citers)

    def _fit(
        self, bags: CheckedBags, y: np.ndarray, groups: np.ndarray
    ) -> tuple[BagModel, np.ndarray]:
        raw, splits = BagStack.of(bags), self._splits(y, groups)
        if self.variant == "citation-knn":
            return CitationKnn.fit(raw, y, groups, self.references, self.citers)

        anchor = self._anchor(raw, y, splits)
        features, held_out = anchor.features, np.empty(y.shape)

        def posterior(training: BagStack, truth: np.ndarray) -> Moderation:
            return Laplace.at(anchor.mode(training, truth), training, truth).moderation(anchor.tau)

        for train, test in splits:
            fold = posterior(features.take(train), y[train])
            held_out[test] = moderated_logits(features.take(test), fold.mode[None], fold)[..., 0]
        return GpEnsemble.of_anchor(anchor.kernel, posterior(features, y)), held_out
