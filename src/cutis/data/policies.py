"""Label policies: what a screening model is asked to find."""

import pandas as pd

from cutis.data.taxonomy import TAXONOMY, plain
from cutis.errors import CutisError

DEFAULT = "default"
EVERY_DIAGNOSIS = "diagnosis"
POLICIES = (DEFAULT, "melanoma", "malignant", "referable", EVERY_DIAGNOSIS)
OWN_LABEL = "target"


def policy_name(target: str) -> str:
    """A policy by its name, or else the user's own positive values as they were given."""
    name = {"multiclass": EVERY_DIAGNOSIS}.get(target.casefold(), target.casefold())
    return name if name in POLICIES else target


def labels_for(cases: pd.DataFrame, policy: str) -> list[str]:
    present = [name for name in TAXONOMY if name in set(cases["diagnosis"])]
    if policy == EVERY_DIAGNOSIS:
        return [name for name in present if not TAXONOMY[name].coarse]
    if policy == DEFAULT:
        if not any(TAXONOMY[name].malignant for name in present if name != "melanoma"):
            return ["melanoma"]
        return ["melanoma", "malignant"] if "melanoma" in present else ["malignant"]
    if policy in POLICIES:
        return [policy]
    for value in policy.split(","):
        if not _has_value(cases, value).any():
            found = ", ".join(sorted(set(cases["written"]))[:20])
            raise CutisError(
                f'--target "{value.strip()}" is neither a policy ({", ".join(POLICIES[1:])}) '
                f"nor a diagnosis in the data ({found})."
            )
    return [OWN_LABEL]


def truth_for(cases: pd.DataFrame, labels: list[str], policy: str) -> pd.DataFrame:
    """A column per label, of 1, 0, or NaN where the diagnosis does not settle it."""
    if policy not in POLICIES:
        matches = pd.concat([_has_value(cases, value) for value in policy.split(",")], axis=1)
        return matches.any(axis=1).astype(float).to_frame(OWN_LABEL)

    def answer(name: str, label: str) -> bool | None:
        if policy != EVERY_DIAGNOSIS:
            return getattr(TAXONOMY[name], label)
        return None if TAXONOMY[name].coarse else name == label

    answers = {label: {name: answer(name, label) for name in TAXONOMY} for label in labels}
    columns = {label: cases["diagnosis"].map(answers[label]).astype(float) for label in labels}
    return pd.DataFrame(columns, index=cases.index)


def refers_on(labels: list[str], policy: str) -> list[bool]:
    """Whether each label leads to referral: all do, but for the harmless diagnoses."""
    return [policy != EVERY_DIAGNOSIS or bool(TAXONOMY[label].referable) for label in labels]


def _has_value(cases: pd.DataFrame, value: str) -> pd.Series:
    written = cases["written"].isin([w for w in set(cases["written"]) if plain(w) == plain(value)])
    return written | (cases["diagnosis"] == value.strip().casefold())
