"""A few test images of an annotation run, with each method's evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from cutis.data.bags import PlacedBag
from cutis.data.dataset import Dataset
from cutis.data.slides.feature_files import FeatureFile
from cutis.data.specimens import images_of
from cutis.learn.learner import Learner

EXAMPLES = 4
PLAN = "Where the patches lie, in grey. Stored features hold no picture."


@dataclass(frozen=True, eq=False)
class Evidence:
    """One image's terms, and the regions behind them."""

    labels: list[str]
    probabilities: np.ndarray
    called: np.ndarray
    regions: np.ndarray
    scores: np.ndarray
    """(instances, labels)"""
    cuts: np.ndarray | None = None
    """(labels,) if the scores are log odds on a grid of cells: those that call each term."""
    withheld: dict[int, str] = field(default_factory=dict)
    """For each label whose map is no evidence and must not be drawn, the reason."""
    noun: str = "term"
    """What a label is: a term or a diagnosis."""
    caption: str = "The image"
    """What the picture under the maps is."""

    @classmethod
    def of(cls, learner: Learner, bag: Any, labels: list[str]) -> Self:
        probabilities, (scores,) = learner.predict_proba([bag]), learner.explain([bag])
        regions = bag.regions if isinstance(bag, PlacedBag) else np.empty((0, 0), dtype=int)
        called = learner.decide(probabilities)[0]
        cuts, withheld = learner.evidence_cuts, learner.withheld_maps()
        noun = "diagnosis" if learner.distribution else "term"
        caption = PLAN if isinstance(bag, FeatureFile) else cls.caption
        return cls(labels, probabilities[0], called, regions, scores, cuts, withheld, noun, caption)

    def area(self, label: int) -> np.ndarray:
        """Mark, like `regions`, the places that reach the term's cut, or else its top instance."""
        scores = self.scores[:, label]
        cut = scores.max() if self.cuts is None else min(self.cuts[label], scores.max())
        return np.append(scores >= cut, False)[self.regions]

    @property
    def ranking(self) -> np.ndarray:
        return np.argsort(-self.probabilities, kind="stable")

    @property
    def terms(self) -> list[str]:
        """The called labels, likeliest first."""
        return [self.labels[k] for k in self.ranking if self.called[k]]

    @property
    def marked(self) -> list[int]:
        """The numbers of the called labels that have a place to show."""
        return [k for k in self.ranking if self.called[k] and k not in self.withheld]

    @property
    def places(self) -> dict[str, int]:
        """Each marked term's top-scoring instance."""
        return {self.labels[k]: int(self.scores[:, k].argmax()) for k in self.marked}


@dataclass(frozen=True, eq=False)
class Example:
    row: int
    method: str
    evidence: Evidence
    bag: PlacedBag | np.ndarray
    describer: object | None


def explained_examples(
    dataset: Dataset, test: np.ndarray, method: str, learner: Learner, features: Sequence
) -> list[Example]:
    """Explain evenly spaced test rows, so as to show neither the best cases nor the worst."""
    examples = []
    for row in test[np.unique(np.linspace(0, len(test) - 1, EXAMPLES).astype(int))]:
        bag = images_of(features[row])[0]  # The image that stands for a specimen.
        try:
            evidence = Evidence.of(learner, bag, dataset.labels)
        except NotImplementedError:  # A user's own learner need not say where it looked.
            return []
        examples.append(
            Example(int(row), method, evidence, bag, getattr(learner, "describer", None))
        )
    return examples
