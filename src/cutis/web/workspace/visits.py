"""A lesion at one visit: the unit that has an outcome."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from cutis.web.workspace.worklist import Case


def visits_among(photos: Iterable[Case]) -> list[list[Case]]:
    """Group photos by lesion and date. One with no named lesion is a visit of its own."""
    visits: dict[Hashable, list[Case]] = defaultdict(list)
    for photo in photos:
        lesion = detail(photo, "lesion")
        key = (detail(photo, "patient"), lesion, photo["date"]) if lesion else photo["id"]
        visits[key].append(photo)
    return list(visits.values())


def detail(photo: Case, name: str) -> str:
    value = (photo["details"] or {}).get(name)
    return "" if value is None else str(value)


def histology_of(visit: list[Case]) -> str:
    """The diagnosis recorded on the visit's photos; blank if there is none, or they disagree."""
    return _agreed((photo["histology"] or {}).get("diagnosis") for photo in visit)


def action_of(visit: list[Case]) -> str:
    return _agreed((photo["decision"] or {}).get("action") for photo in visit)


def has_histology(visit: list[Case]) -> bool:
    return any((photo["histology"] or {}).get("diagnosis") for photo in visit)


def _agreed(said: Iterable[str | None]) -> str:
    distinct = set(filter(None, said))
    return distinct.pop() if len(distinct) == 1 else ""
