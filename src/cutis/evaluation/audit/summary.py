"""What could make results on a dataset look better than they are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.groups import connect
from cutis.data.tables.cells import is_blank, value_key
from cutis.evaluation.audit import findings as f
from cutis.evaluation.audit.findings import Finding
from cutis.evaluation.audit.overlap import SAME_PHOTO, across_datasets
from cutis.evaluation.audit.shortcuts import Shortcut, shortcuts_of
from cutis.progress import counted

SHORTCUTS_TOLD = 3


@dataclass(frozen=True, eq=False)
class Audit:
    findings: list[Finding]
    """Private: they name images and ids. The other fields do not."""
    shortcuts: list[Shortcut]
    """All that were measured, notable or not."""
    sentences: list[str]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([row[:4] for row in self.findings], columns=list(Finding._fields[:4]))


def audit_of(
    dataset: Dataset,
    fold_column: str | None = None,
    seed: int = 0,
    *,
    sources_are_split: bool = False,
    unreadable: Sequence[Finding] = (),
) -> Audit:
    """Audit a checked dataset, or any part or combination of such. No file is opened."""
    shortcuts = shortcuts_of(dataset, seed)
    notable = sorted((s for s in shortcuts if s.notable), key=lambda s: -s.auc.value)
    splits = {}
    if fold_column:
        folds = ["" if is_blank(cell) else value_key(cell) for cell in dataset.column(fold_column)]
        splits["the given folds"] = list(f.straddles(dataset, dataset.groups, folds))
    if sources_are_split and dataset.cases["source"].nunique() > 1:
        groups = connect([map(across_datasets, own.values()) for own in dataset.cases["links"]])
        splits["the datasets"] = list(f.straddles(dataset, groups, list(dataset.cases["source"])))
    found = [
        *f.duplicates(dataset),
        *f.relisted(dataset),
        *_once_per_pair([*f.several_ids(dataset), *f.conflicts(dataset)]),
        *(finding for straddles in splits.values() for finding in straddles),
        *unreadable,
        *(Finding(f.SHORTCUT, "", "", str(shortcut)) for shortcut in notable),
    ]
    sentences = [
        *_on_repeats(dataset, found),
        *(f"Groups that straddle {split}: {len(own) or 'none'}." for split, own in splits.items()),
        *([f"{counted(len(unreadable), 'image')} cannot be read."] if unreadable else []),
        *_on_shortcuts(shortcuts, notable),
    ]
    return Audit(found, shortcuts, sentences)


def _once_per_pair(found: list[Finding]) -> list[Finding]:
    """Keep one finding of a kind for each pair, as two copies often share a lesion too."""
    first: dict[tuple, Finding] = {}
    for finding in found:
        first.setdefault((finding.kind, finding.rows), finding)
    return list(first.values())


def _on_repeats(dataset: Dataset, found: list[Finding]) -> list[str]:
    copies = sum(len(rows) - 1 for rows in f.photos(dataset))
    among = f"among {counted(len(dataset), 'image')}"
    # Features have no picture by which to recognise an altered copy.
    duplicate = "exact or near duplicate" if dataset.has_pictures else "exact duplicate"
    sentences = [
        f"Found {counted(copies, duplicate)} {among}; copies of a photo count as one group."
        if copies
        else f"Found no {duplicate} {among}."
    ]
    counts = Counter(
        finding.kind for finding in found if finding.rows or finding.kind != f.DUPLICATE
    )
    if again := sum(finding.kind == f.DUPLICATE for finding in found) - counts[f.DUPLICATE]:
        sentences.append(f"Left out {counted(again, 'row')} naming an image already listed.")
    for kind, fault in ((f.SEVERAL_IDS, "several ids"), (f.CONFLICT, "conflicting labels")):
        if counts[kind]:
            sentences.append(
                f"In {counted(counts[kind], 'case')}, one photo or lesion has {fault}."
            )
    links = dataset.cases["links"]
    if alone := sum(all(link.kind in SAME_PHOTO for link in own.values()) for own in links):
        which = "any image" if alone == len(dataset) else counted(alone, "image")
        sentences.append(
            f"There is no patient, lesion or slide id for {which}, so each was taken as its own "
            "patient. If some share a patient, results will look better than they are."
        )
    return sentences


def _on_shortcuts(shortcuts: list[Shortcut], notable: list[Shortcut]) -> list[str]:
    if not notable:
        cues = dict.fromkeys(s.cue for s in shortcuts if s.auc.value >= 0)
        if not cues:
            return ["Shortcuts are not estimable: too few cases, or no cue varies."]
        return [f"No clear shortcut was found in {', '.join(cues)}."]
    sentences = [f"Possible shortcut: {shortcut}." for shortcut in notable[:SHORTCUTS_TOLD]]
    if more := len(notable[SHORTCUTS_TOLD:]):
        sentences.append(f"Found {counted(more, 'weaker shortcut')} too.")
    return sentences
