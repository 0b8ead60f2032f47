"""Generated reports for the drawn skin sections."""

from collections.abc import Collection

import numpy as np

TERMS = {
    "hypergranulosis": ("hypergranulosis", "thickening of the granular layer"),
    "horn cyst": ("horn cyst formation", "pseudohorn cyst formation"),
    "infiltration of lymphocytes": ("lymphocytic infiltration", "infiltration by lymphocytes"),
    "hyperpigmentation of basal cell layer": ("basal hyperpigmentation", "increased basal melanin"),
    "acanthosis": ("acanthosis", "epidermal hyperplasia"),
    "hyperkeratosis": ("hyperkeratosis", "orthohyperkeratosis", "thickened stratum corneum"),
}
"""The planted terms, and how a report words them."""

DIAGNOSES = {
    "seborrheic keratosis": ("horn cyst", "acanthosis", "hyperkeratosis"),
    "lichen planus": ("hypergranulosis", "infiltration of lymphocytes"),
    "lentigo": ("hyperpigmentation of basal cell layer",),
    "lichen simplex chronicus": ("acanthosis", "hyperkeratosis", "hypergranulosis"),
}
"""The terms that each usually gets here: a caricature, not clinical knowledge."""

HEDGE_RATE, DENIAL_RATE = 0.03, 0.4
_AFFIRMED = ("There is {}.", "Sections show {}.", "{} is present.", "No atypia, but focal {}.")
_DENIED = ("No {}.", "{} is not seen.", "There is no evidence of {}.", "{}: absent.")
_HEDGED = ("Possible {}.", "{} cannot be excluded.")
_HISTORIES = (
    "hyperkeratotic papule on the back",
    "itchy plaque, rule out acanthosis",
    "brown macule",
)


def compose_report(terms: Collection[str], rng: np.random.Generator) -> str:
    """A report that affirms `terms`, denies some of the others, and hedges now and then."""
    sentences = []
    for term in rng.permutation(list(TERMS)):
        if rng.random() < HEDGE_RATE:
            forms: tuple[str, ...] = _HEDGED
        elif term in terms:
            forms = _AFFIRMED
        elif rng.random() < DENIAL_RATE:
            forms = _DENIED
        else:
            continue
        sentences.append(rng.choice(forms).format(rng.choice(TERMS[term])).capitalize())
    findings = " ".join(sentences) or "No parakeratosis."
    return f"Synthetic report.\nClinical history: {rng.choice(_HISTORIES)}.\nMicroscopy: {findings}"
