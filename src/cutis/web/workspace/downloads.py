"""The workspace's lists as tables, and its outcomes and corrections as datasets."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd

from cutis.data.decisions import ERROR
from cutis.data.labels.taxonomy import TAXONOMY
from cutis.data.tables.writing import to_csv
from cutis.errors import CutisError
from cutis.model.prediction import FAILED
from cutis.web import csv_export, schema
from cutis.web.workspace.images import CaseImages
from cutis.web.workspace.store import Workspace
from cutis.web.workspace.visits import (
    action_of,
    detail,
    has_histology,
    histology_of,
    visits_among,
)
from cutis.web.workspace.worklist import Case, in_order

UNSCORED = {"missing": "its file has not arrived", "waiting": "not scored yet"}
LONGEST_NAME = 60


def worklist_table(workspace: Workspace) -> str:
    """Every photo, in the columns of `cutis screen`. One with no score is an error."""

    def row(case: Case) -> schema.Case:
        why = case["problem"] or UNSCORED.get(case["state"], "")
        result = case["result"] or {"decision": ERROR, "note": FAILED + why}
        return schema.Case.model_construct(**result | {"image": case["name"]})

    return csv_export.worklist_csv(list(map(row, in_order(workspace, "screening"))))


def corrections_table(images: CaseImages) -> str:
    """The reviewed biopsy images, under the paths with which they were added."""
    return csv_export.corrections_csv([_review(c, c["name"], images) for c in _reviewed(images)])


def corrections_archive(images: CaseImages) -> Iterator[bytes]:
    cases = [case for case in _reviewed(images) if case["has_file"]]
    table = csv_export.corrections_csv([_review(c, _member(c), images) for c in cases])
    return _archive(images.workspace, table, [case for case in cases if not case["in_place"]])


def outcomes_archive(workspace: Workspace, with_discharged: bool) -> Iterator[bytes]:
    """The photos of every visit that has a histology, and if asked of those discharged without."""
    rows, photos = [], []
    every = in_order(workspace, "screening")
    # Such a lesion may have been discharged by mistake, and must not be learnt as benign.
    worrying = {_lesion_id(photo) for photo in every if _needed_referral(photo)}
    for visit in visits_among(every):
        diagnosis, source = histology_of(visit), "histology"
        discharged = not has_histology(visit) and action_of(visit) == "discharge"
        if with_discharged and discharged and _lesion_id(visit[0]) not in worrying:
            diagnosis, source = "benign", "clinician"
        usable = [photo for photo in visit if diagnosis and photo["has_file"]]
        photos += usable
        rows += [_outcome(photo, diagnosis, source) for photo in usable]
    if not rows:
        raise CutisError("no lesion has a histology yet, and scores are not exported as truth.")
    table = pd.DataFrame(rows)
    return _archive(workspace, to_csv(table.loc[:, (table != "").any()]), photos)


def _needed_referral(photo: Case) -> bool:
    diagnosis = histology_of([photo])
    return bool(diagnosis and TAXONOMY[diagnosis].referable)


def _lesion_id(photo: Case) -> str:
    lesion = detail(photo, "lesion")
    return f"{detail(photo, 'patient')}/{lesion}" if lesion else f"photo-{photo['id']}"


def _outcome(photo: Case, diagnosis: str, source: str) -> dict[str, str]:
    return {
        "image": _member(photo),
        "diagnosis": diagnosis,
        "verified_by": source,
        # A photo of nobody in particular is a group of its own.
        "patient_id": detail(photo, "patient") or f"unknown-{photo['id']}",
        "lesion_id": _lesion_id(photo),
        "date": photo["date"],
        **{name: detail(photo, name) for name in ("age", "sex", "site", "modality")},
    }


def _reviewed(images: CaseImages) -> list[Case]:
    cases = in_order(images.workspace, "annotation")
    return [case for case in cases if case["status"] == "reviewed"]


def _review(case: Case, image: str, images: CaseImages) -> schema.Review:
    """Restate a case's review. A slide stays where it lies, so it is named by its whole path."""
    if case["in_place"]:
        image = str((images.slides.folder if images.slides else Path()) / case["path"])
    review = case["terms"]
    is_diagnosis = review.get("is_diagnosis")
    return schema.Review(
        image=image,
        reviewed=True,
        terms=[] if is_diagnosis else review["present"],
        offered=[] if is_diagnosis else review["offered"],
        diagnosis="".join(review["present"]) if is_diagnosis else "",
        patient_id=review["patient"],
        mpp=(case["result"] or {}).get("mpp") or case["mpp"],
    )


def _member(case: Case) -> str:
    """A numbered name, which is safe on any disk and keeps namesakes apart."""
    plain = re.sub(r"[^\w.-]+", "_", case["path"]).rstrip(".")
    return f"images/{case['id']}-{plain[-LONGEST_NAME:]}"


class _Outbox(io.RawIOBase):
    """Takes what a ZIP file writes, so that it is sent on and never touches the disk."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []

    def write(self, content: bytes) -> int:  # type: ignore[override]
        self.parts.append(bytes(content))
        return len(content)

    def emptied(self) -> bytes:
        parts, self.parts = self.parts, []
        return b"".join(parts)


def _archive(workspace: Workspace, table: str, cases: list[Case]) -> Iterator[bytes]:
    outbox = _Outbox()
    with zipfile.ZipFile(outbox, "w") as archive:
        archive.writestr("labels.csv", table)
        for case in cases:
            with suppress(FileNotFoundError):  # Erased during the download.
                archive.writestr(_member(case), workspace.file(case["id"]).read_bytes())
            yield outbox.emptied()
    yield outbox.emptied()
