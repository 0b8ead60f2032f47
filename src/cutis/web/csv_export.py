"""The page's lists as CSV, in the forms that the command line writes and reads."""

from collections.abc import Iterable

import pandas as pd
from fastapi import Response

from cutis.data.labels.terms import MOST_TERMS, SEPARATOR
from cutis.data.tables.writing import FORMULA, to_csv
from cutis.errors import CutisError
from cutis.web.schema import Case, Review


class CsvResponse(Response):
    media_type = "text/csv"


def worklist_csv(cases: list[Case]) -> str:
    """Write screening results in the columns of `cutis screen`."""
    labels = _distinct(label for case in cases for label in case.probabilities)

    def row(case: Case) -> list[object]:
        scores, diagnoses = map(case.probabilities.get, labels), SEPARATOR.join(case.diagnoses)
        return [case.image, case.decision, *scores, case.note, diagnoses, case.model]

    scores = [f"p_{label}" for label in labels]
    columns = ["image", "decision", *scores, "note", "diagnoses", "model"]
    table = pd.DataFrame(map(row, cases), columns=columns).astype(dict.fromkeys(scores, float))
    return to_csv(table if any(table["diagnoses"]) else table.drop(columns="diagnoses"))


def corrections_csv(reviews: list[Review]) -> str:
    """Write reviews as a table for `cutis train`. A term that was not on offer is uncertain."""
    reviews = [review for review in reviews if review.reviewed]
    if not reviews:
        raise CutisError("no image has been reviewed, and predictions are not exported as truth.")
    known = _distinct(term for review in reviews for term in review.terms)

    def row(review: Review) -> dict[str, object]:
        judged = {*review.offered, *review.terms}
        return {
            # The apostrophe that would keep this name text would also make it another file's.
            "image": f"./{review.image}" if FORMULA.match(review.image) else review.image,
            "patient_id": review.patient_id,
            "mpp": review.mpp,
            "terms": SEPARATOR.join(review.terms),
            "uncertain": SEPARATOR.join(term for term in known if term not in judged),
            "diagnosis": review.diagnosis or None,
        }

    table = pd.DataFrame(map(row, reviews))
    unused = [name for name in ("mpp", "diagnosis") if table[name].isna().all()]
    if not known and "diagnosis" not in unused:
        unused += ["terms", "uncertain"]
    return to_csv(table.drop(columns=unused))


def _distinct(labels: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(labels))
    if len(distinct) > MOST_TERMS:
        raise CutisError(f"{len(distinct):,} different labels is over the limit of {MOST_TERMS}.")
    return distinct
