"""Repeating a run from its record."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cutis.errors import CutisError
from cutis.features.networks.weights import is_local
from cutis.methods import METHODS
from cutis.progress import counted
from cutis.runs.evaluating import evaluate
from cutis.runs.request import DATASETS, IN_MEMORY
from cutis.runs.run import Run
from cutis.runs.saved import AnyRun, SavedRun
from cutis.storage.atomic import check_not_input

SAME_PROBABILITY = {"rtol": 1e-3, "atol": 1e-5}
SAME_FIGURE = 5e-4
"""Single-precision sums in another order, as on another processor, differ by less."""
NAMED = 3


@dataclass(frozen=True, eq=False, repr=False)
class Rerun:
    """A repeated run, and how it differs from the record."""

    run: Run
    differences: pd.DataFrame
    """`kind` is result, data, settings, versions or record; `detail` is a sentence."""

    @property
    def matches(self) -> bool:
        """Whether the same data gave the same result, whatever the versions."""
        return not self.differences["kind"].isin(["result", "data"]).any()

    def __repr__(self) -> str:
        verdict = "The rerun matches the record." if self.matches else "The rerun differs."
        return "\n".join(
            [verdict, *(f"  {kind}: {text}" for kind, text in self.differences.values)]
        )


def rerun(
    run: AnyRun, out: str | PathLike[str] | None = None, force: bool = False, **moved: Any
) -> Rerun:
    """Evaluate again with a run's recorded arguments and settings, and say what differs.

    Parameters:
        run: A run folder, or a result of `evaluate`.
        out: The run folder to write. `force` replaces an earlier run there.
        moved: Arguments of `evaluate` to replace: data that now lies elsewhere, or Python objects.

    Example:
        >>> cutis.rerun("run", out="again").matches
        True
    """
    before = SavedRun.open(run)
    if out and not isinstance(run, Run):
        check_not_input(Path(out), [Path(run)])
    again = evaluate(**_arguments(before, moved), out=out, force=force)
    after = SavedRun.open(again)
    found = {
        "result": _results(before, after),
        "data": _data(before, after),
        "settings": _changes(*(_settings(saved) for saved in (before, after))),
        "versions": _changes(before.record["versions"], after.record["versions"]),
        "record": ["run.json was edited after the run"] if before.is_edited else [],
    }
    rows = [(kind, detail) for kind, details in found.items() for detail in details]
    return Rerun(again, pd.DataFrame(rows, columns=["kind", "detail"]))


def _arguments(saved: SavedRun, moved: dict[str, Any]) -> dict[str, Any]:
    arguments = saved.record["arguments"] | {"supersedes": None}
    # Defaults are recorded too, in case they have changed. Local weights go by their path.
    defaults = {
        f"{method}.{name}": value
        for method, settings in saved.record["methods"].items()
        for name, value in settings.items()
        if method in METHODS and name in METHODS[method].defaults() and not is_local(str(value))
    }
    if not arguments["model"] and not arguments["predictions"]:
        arguments["method"] = [name for name in saved.record["methods"] if name in METHODS]
        arguments["settings"] = arguments["settings"] | defaults
    arguments = arguments.pop("options") | arguments | moved
    for name, value in arguments.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict) and IN_MEMORY in item:
                raise CutisError(
                    f"this run's {name} was a {item[IN_MEMORY]} in Python. Give it again: "
                    f"cutis.rerun(run, {name}=...)."
                )
            if name in DATASETS and isinstance(item, str) and not Path(item).exists():
                option = name.replace("_", "-")
                raise CutisError(f"{item} is not there. Say where it now lies with --{option}.")
    return arguments


def _settings(saved: SavedRun) -> dict[str, Any]:
    record = saved.record
    return {
        "labels": record["labels"],
        "protocol": [trial["description"] for trial in record["trials"]],
    } | {f"{m}.{name}": v for m, own in record["methods"].items() for name, v in own.items()}


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return [
        f"{name} was {before.get(name, 'absent')}, and is {after.get(name, 'absent')}"
        for name in dict.fromkeys([*before, *after])
        if before.get(name) != after.get(name)
    ]


def _data(before: SavedRun, after: SavedRun) -> Iterator[str]:
    old, new = (saved.images.set_axis(_keys(saved)) for saved in (before, after))
    both = old.index.intersection(new.index)

    def companions(images: pd.DataFrame) -> pd.Series:
        return images["image"].groupby(images["group"]).transform("min")

    changes = {
        "no longer used": old.index.difference(new.index),
        "added": new.index.difference(old.index),
        "with other content": both[old["sha256"][both] != new["sha256"][both]],
        "with other labels": both[old["truth"][both] != new["truth"][both]],
        "in another group": both[companions(old.loc[both]) != companions(new.loc[both])],
    }
    for how, keys in changes.items():
        if len(keys):
            names = ", ".join(key.partition("/")[2] for key in keys[:NAMED])
            yield f"{counted(len(keys), 'image')} {how}: {names}{', ...' * (len(keys) > NAMED)}"


def _results(before: SavedRun, after: SavedRun) -> Iterator[str]:
    old, new = (
        saved.predictions.assign(row=_keys(saved)[saved.predictions["row"]])
        .set_index(["trial", "method", "row"])
        .sort_index()
        for saved in (before, after)
    )
    if unpaired := len(old.index.symmetric_difference(new.index)):
        yield f"{counted(unpaired, 'prediction')} in only one of the runs"
    old, new = old.align(new, join="inner")
    if moved := (old.pop("fold") != new.pop("fold")).sum():
        yield f"{counted(moved, 'prediction')} from another fold"
    retaken = old.isna().all(axis=1) != new.isna().all(axis=1)
    if retaken.any():
        yield f"{counted(retaken.sum(), 'image')} scored in one run and a retake in the other"
    old, new = old[~retaken], new[~retaken]
    same = np.isclose(old, new, equal_nan=True, **SAME_PROBABILITY)
    if not same.all():
        changed, gap = (~same.all(axis=1)).sum(), (old - new).abs().max(axis=None)
        yield f"{counted(changed, 'prediction')} changed, by up to {gap:.3g}"
    figures = dict(_figures(after.metrics["results"]))
    changed = [
        f"{name} was {was:.4f}, and is {figures[name]:.4f}"
        for name, was in _figures(before.repeatable_results)
        if abs(was - figures.get(name, was)) > SAME_FIGURE
    ]
    if changed:
        first = next((text for text in changed if ".auc.value" in text), changed[0])
        yield f"{counted(len(changed), 'figure')} of metrics.json changed: {first}"


def _figures(value: Any, name: str = "results") -> Iterator[tuple[str, float]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _figures(item, f"{name}.{key}")
    elif isinstance(value, int | float):
        yield name, value


def _keys(saved: SavedRun) -> pd.Index:
    """Identify images by name and repeat. The source is no help, as moving a dataset renames it."""
    images = saved.images
    return pd.Index(images.groupby("image").cumcount().astype(str) + "/" + images["image"])
