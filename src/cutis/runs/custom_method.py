"""A method made from the user's own extractor, learner, or both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from cutis.data.bags import Bag
from cutis.data.dataset import Dataset
from cutis.data.images.reading import read_photo
from cutis.data.specimens import by_case
from cutis.errors import CutisError
from cutis.features.extractor import Extractor
from cutis.features.photos.quality import Measured, unusable_rows
from cutis.learn.bags.described import Described
from cutis.learn.calibration import SENSITIVITY
from cutis.learn.learner import Learner
from cutis.learn.sklearn_learner import Classifier, OneDistribution
from cutis.methods import Pipeline
from cutis.model.preparation import Prepared
from cutis.progress import track


@dataclass(frozen=True, eq=False)
class OwnPipeline(Pipeline):
    """A pipeline with the user's own extractor or learner."""

    function: Callable[[Image.Image], Any] | None = None
    """The user's extractor. No key can tell when its code or state changes, so it is never
    cached; nor is it assumed to be thread-safe."""

    def features(self, prepared: Prepared, qualities: Sequence[Measured]) -> Sequence:
        """Call the function on each image, for a vector or a bag. An unusable photo gets None."""
        dataset, unusable = prepared.images, unusable_rows(qualities)
        if isinstance(self.function, Extractor):
            self.function.prepare()
        cases = track(dataset.cases.itertuples(), "Extracting features", len(dataset))
        features: list[Any] = [
            None if c.Index in unusable else self._one(c.image, c.content) for c in cases
        ]
        if len(widths := {np.shape(one)[-1] for one in features if one is not None}) > 1:
            raise CutisError(f"your extractor gave features of several lengths: {sorted(widths)}.")
        if dataset.has_specimens:  # An image's vector is one instance of its specimen's bag.
            features = [one[None] if np.ndim(one) == 1 else one for one in features]
        return by_case(prepared.cases, features)

    def _one(self, name: str, content: Any) -> np.ndarray | Bag:
        assert self.function
        given = self.function(read_photo(content))
        values = np.array(given, dtype=float)  # A copy, as the function may reuse its buffer.
        if values.ndim > 2 or not values.size or not np.isfinite(values).all():
            raise CutisError(
                f'"{name}": your extractor must give a vector, or a row per instance, of finite '
                f"numbers. It gave shape {values.shape}."
            )
        return given if isinstance(given, Bag) else np.atleast_1d(values)


def own_pipeline(usual: Pipeline, extractor: Any, learner: Any, dataset: Dataset) -> OwnPipeline:
    """Build the job's `usual` method, with the parts that are given in place of its own."""
    if extractor is not None and not (dataset.has_pictures and callable(extractor)):
        raise CutisError("extractor must be a function of a PIL picture, and the data images.")
    if learner is None and dataset.job.reads_tissue:
        learner = _linear_classifier()
    name = "+".join(_name(part) for part in (extractor, learner) if part is not None)
    parts = [(extractor, usual.extractor), (learner, usual.learner)]
    steps = [_name(part if own is None else own) for own, part in parts if part or own is not None]
    fitted = usual.learner if learner is None else _as_learner(learner, usual, dataset)
    if extractor is None and isinstance(usual.learner, Described):
        fitted = Described(usual.learner.describer, fitted)
    settings = {} if extractor is not None or not usual.extractor else usual.extractor.settings
    aim = (
        {"sensitivity": fitted.sensitivity}
        if isinstance(fitted, Classifier) and fitted.refers
        else {}
    )
    return OwnPipeline(
        method=replace(usual.method, name=name, steps=" > ".join(steps)),
        extractor=usual.extractor if extractor is None else None,
        learner=fitted,
        settings=settings | _settings(usual.learner if learner is None else learner) | aim,
        limit=getattr(learner, "limit", None),
        function=extractor,
    )


def _as_learner(learner: Any, usual: Pipeline, dataset: Dataset) -> Learner:
    sensitivity = usual.settings.get("sensitivity", SENSITIVITY)
    seed = usual.settings["random_state"]
    if isinstance(learner, Learner):
        learner.check()
        if dataset.exclusive and not learner.learns_distribution:
            return OneDistribution(sensitivity, seed, learner)
        return learner
    scores = hasattr(learner, "decision_function") or hasattr(learner, "predict_proba")
    if isinstance(learner, type) or not (scores and hasattr(learner, "fit")):
        raise CutisError(
            "learner must be an object with fit, and with decision_function or predict_proba, "
            "such as LogisticRegression()."
        )
    return Classifier(sensitivity, seed, learner, dataset.job.decides)


def _linear_classifier() -> Any:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def _name(part: Any) -> str:
    if steps := getattr(part, "named_steps", None):
        part = list(steps.values())[-1]
    return getattr(part, "__name__", type(part).__name__).strip("<>")


def _settings(learner: Any) -> dict[str, Any]:
    """List the settings that are numbers or single words. Other text may be a private path."""
    return {
        name: value
        for name, value in getattr(learner, "get_params", dict)().items()
        if isinstance(value, int | float) or (isinstance(value, str) and value.isalnum())
    }
