"""The audit's page. Its size is bounded; findings.csv holds everything."""

from cutis.data.dataset import Dataset
from cutis.evaluation.audit import findings as f
from cutis.evaluation.audit.shortcuts import NOTABLE
from cutis.evaluation.audit.summary import Audit
from cutis.report.pages import render
from cutis.report.run.tiles import Tile, tile_of

PAIRS_SHOWN, ROWS_SHOWN = 60, 100
TITLES = {
    f.CONFLICT: "Conflicting labels",
    f.SEVERAL_IDS: "One lesion under several ids",
    f.STRADDLE: "Groups that straddle the split",
    f.UNREADABLE: "Unreadable files",
    f.DUPLICATE: "Images listed twice",
}


def audit_page(name: str, dataset: Dataset, audit: Audit) -> str:
    pairs, tables = [], {kind: list[f.Finding]() for kind in TITLES}
    for finding in audit.findings:
        if finding.kind == f.DUPLICATE and finding.rows:
            pairs.append(finding)
        elif finding.kind in tables:
            tables[finding.kind].append(finding)
    troubled = {finding.rows for found in tables.values() for finding in found}
    pairs.sort(key=lambda pair: pair.rows not in troubled)
    return render(
        "audit.html",
        name=name,
        dataset=dataset,
        audit=audit,
        pair_count=len(pairs),
        pairs=[(pair.detail, _tiles(dataset, pair)) for pair in pairs[:PAIRS_SHOWN]],
        tables={TITLES[kind]: found for kind, found in tables.items() if found},
        rows_shown=ROWS_SHOWN,
        cues=list(dict.fromkeys(shortcut.cue for shortcut in audit.shortcuts)),
        shortcuts={(shortcut.cue, shortcut.label): shortcut for shortcut in audit.shortcuts},
        notable=NOTABLE,
    )


def _tiles(dataset: Dataset, pair: f.Finding) -> list[Tile]:
    def caption(row: int) -> str:
        case, truth = dataset.cases.iloc[row], dataset.truth.iloc[row]
        label = case["written"] or ", ".join(truth.index[truth == 1])
        size = "" if dataset.has_bags else "{} × {}".format(*case["size"])
        return " · ".join(filter(None, [label, size, case["place"]]))

    return [tile_of(dataset, row, caption(row)) for row in pair.rows]
