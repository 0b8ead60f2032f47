"""Bringing a model from an earlier file format up to the present one."""

from dataclasses import replace
from typing import TYPE_CHECKING

from cutis.features.networks.published import Published
from cutis.features.networks.skin import is_skin
from cutis.features.networks.weights import is_local
from cutis.methods import WEIGHTS

if TYPE_CHECKING:
    from cutis.model.trained import Model

FORMAT = 2
"""Format 1 named published weights without their revision and digest."""


def migrate(model: "Model", written_as: int) -> None:
    """Update, in place, a model that was just unpacked from a file of that format."""
    if written_as < 2:
        _pin_known_weights(model)


def unverifiable_weights(model: "Model") -> list[str]:
    """The published weights of which the model holds no digest."""
    published = _published_weights(model.extractor).values()
    return [str(weights) for weights in published if not weights.digest]


def _pin_known_weights(model: "Model") -> None:
    pinned = {name: str(weights) for name, weights in _published_weights(model.extractor).items()}
    if model.extractor and pinned:
        model.extractor = replace(model.extractor, **pinned)
        # A learner that adapted the encoder names it too.
        shared = pinned.keys() & model.learner.get_params().keys()
        model.learner.set_params(**{name: pinned[name] for name in shared})


def _published_weights(extractor: object) -> dict[str, Published]:
    """By the setting that names them."""
    named = {setting: getattr(extractor, setting, "") for setting in WEIGHTS}
    return {
        setting: Published.parse(name)
        for setting, name in named.items()
        if name and not is_local(name) and not is_skin(name)
    }
