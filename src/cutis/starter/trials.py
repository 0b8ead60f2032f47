"""The starter's trials, in each of which a network is trained without some of the sources."""

from dataclasses import dataclass

import numpy as np

from cutis.starter.sources import Sources

LEFT_OUT = (
    (("ISIC acral", "ISIC UDA-1 and 2017", "PAD-UFES-20"), 0.2),
    (("MILK10k",), 0),
    (("HAM10000",), 0),
)
"""Each trial's sources to leave out, and the share of the other sources' groups to keep back."""


@dataclass(frozen=True, eq=False)
class Trial:
    """Rows of the sources. No group that is trained on is tested."""

    train: np.ndarray
    outside: np.ndarray
    """Of the sources that are left out."""
    inside: np.ndarray
    """New lesions of the others."""


def trials_of(sources: Sources) -> list[Trial]:
    """Divide the sources as LEFT_OUT says, dropping whatever one set repeats of another."""
    groups = sources.dataset.groups
    draws = np.random.default_rng(0).random(groups.max() + 1)[groups]
    trials = []
    for clinics, kept_back in LEFT_OUT:
        outside = sources.photos["clinic"].isin(clinics).to_numpy()
        others = ~np.isin(groups, groups[outside])
        inside = others & (draws < kept_back)
        trials.append(Trial(*map(np.flatnonzero, (others & ~inside, outside, inside))))
    return trials
