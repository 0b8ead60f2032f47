"""What a photo's score rests on beside its pixels: its details, and its visit's other photos."""

import hashlib
from collections.abc import Iterable, Sequence

from cutis.data.tables.cells import column_key
from cutis.jobs import SCREENING
from cutis.model.trained import Model
from cutis.web.workspace.store import Workspace
from cutis.web.workspace.visits import detail, visits_among
from cutis.web.workspace.worklist import Case, cases_of, photos_of

COVARIATES = {
    "age": ("age", "age_approx", "age_years"),
    "sex": ("sex", "gender"),
    "site": ("site", "anatom_site_general", "anatom_site", "body_site", "localization", "region"),
}
"""For each detail, the names that a model's covariate may have for it."""
DETAILS = {column_key(name): own for own, names in COVARIATES.items() for name in names}

Basis = dict[int, dict[str, str]]
"""By case, the row that each photo would have in a table for `cutis screen`."""


def basis_of(workspace: Workspace, model: Model, photo: Case) -> Basis:
    """Gather a photo's details and, for a model of whole lesions, those of its visit's photos."""
    together = [photo]
    if model.stage and detail(photo, "lesion"):
        visits = visits_among(photos_of(workspace, detail(photo, "patient")))
        together = next((v for v in visits if photo["id"] in [p["id"] for p in v]), together)
    return {one["id"]: _row(model, one) for one in together if one["has_file"]}


def digest_of(basis: Basis) -> str:
    """Hash a basis. That of a photo alone, with no details, is blank."""
    is_bare = len(basis) <= 1 and not any(basis.values())
    return "" if is_bare else hashlib.sha256(repr(sorted(basis.items())).encode()).hexdigest()[:16]


def with_their_patients_photos(workspace: Workspace, cases: Sequence[int]) -> set[int]:
    patients = {detail(photo, "patient") for photo in cases_of(workspace, cases)} - {""}
    return {*cases, *(photo["id"] for name in patients for photo in photos_of(workspace, name))}


def outdated(workspace: Workspace, models: Sequence[Model], cases: Iterable[int]) -> list[Case]:
    """Pick the photos whose model would now be given another basis, or is at work on them."""
    served = {model.name: model for model in models if model.job.decides}

    def is_outdated(photo: Case) -> bool:
        model = photo["result"] and served.get(photo["result"]["model"])
        if photo["state"] != "scored" or not model:
            return photo["state"] == "waiting" and photo["job"] == SCREENING.name
        return digest_of(basis_of(workspace, model, photo)) != photo["result"]["basis"]

    return list(filter(is_outdated, cases_of(workspace, list(cases))))


def _row(model: Model, photo: Case) -> dict[str, str]:
    assert model.triage
    names = {c.name: DETAILS.get(column_key(c.name), "") for c in model.triage.covariates}
    if model.stage or model.triage.modality_thresholds is not None:
        names["modality"] = "modality"
    return {name: value for name, own in names.items() if (value := detail(photo, own))}
