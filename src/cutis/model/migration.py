"""Bringing a model from an earlier file format up to the present one."""

from dataclasses import replace
from typing import Any

from cutis.features.networks.published import Published
from cutis.features.networks.skin import is_skin
from cutis.features.networks.weights import is_local
from cutis.features.photos.encoder import Encoder
from cutis.features.photos.first_skin import FirstSkin
from cutis.methods import share_settings
from cutis.model.fitted import FittedModel

FORMAT = 2
"""Format 1 named published weights without their revision and digest."""


def migrate(model: FittedModel, written_as: int) -> None:
    """Update, in place, a model that was just unpacked from a file of that format."""
    if isinstance(model.extractor, Encoder) and is_skin(model.extractor.encoder):
        model.extractor = FirstSkin(**model.extractor.settings)
    if written_as < 2 and model.extractor and (published := _published(model)):
        pinned: dict[str, Any] = {setting: str(weights) for setting, weights in published.items()}
        model.extractor = replace(model.extractor, **pinned)
        share_settings(pinned, model.learner)


def unverifiable_weights(model: FittedModel) -> list[str]:
    """List the published weights of which the model holds no digest."""
    return [str(weights) for weights in _published(model).values() if not weights.digest]


def _published(model: FittedModel) -> dict[str, Published]:
    """Return the extractor's published weights, by the setting that names them."""
    named = model.extractor.pretrained if model.extractor else {}
    return {
        setting: Published.parse(name)
        for setting, name in named.items()
        if not is_local(name) and not is_skin(name)
    }
