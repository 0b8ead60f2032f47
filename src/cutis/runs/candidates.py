"""What an evaluation tests, and how its report names and describes each."""

from cutis.evaluation.evaluation import SAVED, MethodDescription
from cutis.features.tiles.stored_features import StoredFeatures
from cutis.methods import METHODS, Pipeline
from cutis.model.trained import Model
from cutis.progress import counted
from cutis.runs.custom_method import OwnPipeline

Candidate = Pipeline | Model
"""What is evaluated: a method to fit in every fold, or a model to take as it is."""


def method_name(candidate: Candidate) -> str:
    return candidate.method if isinstance(candidate, Model) else candidate.method.name


def describe(candidate: Candidate) -> MethodDescription:
    """Gather what the report says of a candidate: its steps, notes and settings."""
    notes = candidate.extractor.notes() if candidate.extractor else []
    method = METHODS[candidate.method] if isinstance(candidate, Model) else candidate.method
    on_images = candidate.extractor or isinstance(candidate, OwnPipeline)
    steps = (candidate.learner.steps or method.steps).split(" > ") if on_images else []
    if isinstance(candidate.extractor, StoredFeatures):
        steps = []  # The method's diagram begins with pictures.
    if isinstance(candidate, Model):
        # The digest alone is the setting, so that a renamed file is the same model to `rerun`.
        settings: dict[str, object] = {"model": candidate.name.rpartition("@")[2]}
        return MethodDescription(steps, notes, settings, SAVED, _origin_of(candidate))
    return MethodDescription(steps, notes, candidate.settings)


def _origin_of(model: Model) -> str:
    """Name a saved model, and say what it learnt from."""
    card, (name, _, digest) = model.card, model.name.rpartition("@")
    named = f"The saved model “{name}” (SHA-256 {digest}…)" if name else "An unsaved model"
    return (
        f"{named} had been trained with cutis {card.version} on {counted(card.images, 'image')} "
        f"in {counted(card.groups, 'group')}. {card.credit}"
    ).strip()
