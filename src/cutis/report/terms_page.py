"""The page on which a lab checks how its reports were read."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from cutis.data.reports import Findings, Mention, unmatched_phrases
from cutis.data.vocabulary import Vocabulary
from cutis.report.pages import render

REPORTS_SHOWN = 20_000
PHRASES_SHOWN = 40


def terms_page(
    names: Sequence[str],
    reports: Sequence[str],
    findings: Sequence[Findings | None],
    vocabulary: Vocabulary,
) -> str:
    read = [found for found in findings if found]
    counts = {
        term: (sum(term in f.present for f in read), sum(term in f.uncertain for f in read))
        for term in vocabulary.terms
    }
    rows = [
        {
            "name": name,
            "findings": found,
            "pieces": list(_pieces(text, found.mentions if found else ())),
        }
        for name, text, found in islice(zip(names, reports, findings, strict=True), REPORTS_SHOWN)
    ]
    distinct = {text: found for text, found in zip(reports, findings, strict=True) if found}
    unmatched = unmatched_phrases(islice(distinct.items(), REPORTS_SHOWN), vocabulary)
    return render(
        "terms.html",
        rows=rows,
        counts=counts,
        read=len(read),
        total=len(names),
        silent=sum(not found.mentions for found in read),
        unmatched=unmatched[:PHRASES_SHOWN],
    )


def _pieces(text: str, mentions: Sequence[Mention]) -> Iterator[tuple[str, list[Mention]]]:
    """The text in runs, each with the mentions that cover it. One phrase can set several terms."""
    starting: dict[int, list[Mention]] = {}
    for mention in mentions:
        starting.setdefault(mention.start, []).append(mention)
    covering: list[Mention] = []
    for start, end in pairwise(sorted({0, len(text), *starting, *(m.end for m in mentions)})):
        covering = [m for m in covering if m.end > start] + starting.get(start, [])
        yield text[start:end], covering
