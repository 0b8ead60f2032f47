"""Where a run answers each item of TRIPOD+AI, and what is left to the authors."""

import tomllib
from collections.abc import Callable, Sequence
from importlib.resources import files

from cutis.report.run.paper_table import PaperTable

CAPTION = (
    "TRIPOD+AI (Collins et al., BMJ 2024;385:e078378): where this run answers each item. The "
    "topics are paraphrased, so submit the official checklist with your own page numbers."
)
ANSWERED, PARTLY, AUTHORS, NOT_APPLICABLE = "answered", "in part", "authors", "not applicable"


def tripod_table(cite: Callable[[Sequence[str]], str], fitted: bool) -> PaperTable:
    """Fill in the checklist. `cite` says where the run has some kinds of content, if anywhere."""
    items = tomllib.loads((files(__package__) / "tripod.toml").read_text("utf-8"))["items"]
    rows = []
    for item in items:
        where = cite(item.get("see", []))
        left = item.get("add", "") if where else item.get("otherwise", item.get("add", ""))
        status = (PARTLY if left else ANSWERED) if where else AUTHORS
        if item.get("development") and not fitted:
            status, where, left = NOT_APPLICABLE, "", "Nothing was fitted here. Cite the model."
        row = {"Item": item["number"], "Topic": item["topic"], "Status": status}
        rows.append(row | {"Where": where, "Left to the authors": left})
    return PaperTable.of(CAPTION, rows)
