"""Label policies: what a screening model is asked to find."""

import pandas as pd

from cutis.data.labels.classes import class_truth, classes_for
from cutis.data.labels.taxonomy import TAXONOMY, classify, contradict
from cutis.data.tables.cells import value_key
from cutis.errors import CutisError

DEFAULT = "default"
EVERY_DIAGNOSIS = "diagnosis"
REFERABLE = "referable"
POLICIES = (DEFAULT, "melanoma", "malignant", REFERABLE, EVERY_DIAGNOSIS)
OWN_LABEL = "target"
SHORT_NAMES = ("mel", "bcc", "scc", "ak", "nv", "bkl", "df", "vasc")


def policy_name(target: str | None) -> str:
    """A policy by its name, or else the user's own positive values as they were given."""
    target = DEFAULT if target is None else str(target)
    name = {"multiclass": EVERY_DIAGNOSIS}.get(target.casefold(), target.casefold())
    return name if name in POLICIES else target


def labels_for(cases: pd.DataFrame, policy: str) -> list[str]:
    diagnoses = set(cases["diagnosis"].unique())
    present = [name for name in TAXONOMY if name in diagnoses]
    if policy == EVERY_DIAGNOSIS:
        return classes_for(present)
    if policy == DEFAULT:
        if not any(TAXONOMY[name].malignant for name in present if name != "melanoma"):
            return ["melanoma"]
        return ["melanoma", "malignant"] if "melanoma" in present else ["malignant"]
    if policy in POLICIES:
        return [policy]
    for value in policy.split(","):
        if not (_has_value(cases, value) == 1).any():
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
        found = matches.max(axis=1)
        return found.where((found == 1) | matches.notna().all(axis=1)).to_frame(OWN_LABEL)

    def answer(name: str, label: str) -> float | None:
        if policy == EVERY_DIAGNOSIS:
            return class_truth(name, labels)[labels.index(label)]
        return getattr(TAXONOMY[name], label)

    answers = {label: {name: answer(name, label) for name in TAXONOMY} for label in labels}
    columns = {label: cases["diagnosis"].map(answers[label]).astype(float) for label in labels}
    return pd.DataFrame(columns, index=cases.index)


def refers_on(labels: list[str], policy: str) -> list[bool]:
    """Whether each label leads to referral: all do, but for the harmless diagnoses."""
    return [policy != EVERY_DIAGNOSIS or bool(TAXONOMY[label].referable) for label in labels]


def _has_value(cases: pd.DataFrame, value: str) -> pd.Series:
    """Mark with 1 the rows written as this value or, for a class, in any of its spellings."""
    key = value_key(value)
    spellings = [text for text in cases["written"].unique() if value_key(text) == key]
    written = cases["written"].isin(spellings)
    wanted = classify(key) if key in (*TAXONOMY, *SHORT_NAMES) else None
    if wanted is None:
        return written.astype(float)
    answers = {name: _is_a(name, wanted) for name in TAXONOMY}
    return cases["diagnosis"].map(answers).astype(float).mask(written, 1.0)


def _is_a(name: str, wanted: str) -> bool | None:
    given = TAXONOMY[name]
    if wanted in ("melanoma", "malignant"):
        return getattr(given, wanted)
    if wanted == "benign":
        return None if given.malignant is None else not given.referable
    if name != wanted and given.coarse and not contradict(name, wanted):
        return None
    return name == wanted
