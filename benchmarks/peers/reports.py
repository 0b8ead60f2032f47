"""medspaCy's matcher and ConText, given just the phrases that the generated reports use."""

import csv
from functools import cache

import medspacy
from loguru import logger
from medspacy.ner import TargetRule

from cutis.data.synthetic_biopsies import TERMS

logger.remove()


@cache
def pipeline():
    nlp = medspacy.load()
    rules = [TargetRule(phrase, term) for term, phrases in TERMS.items() for phrase in phrases]
    nlp.get_pipe("medspacy_target_matcher").add(rules)
    return nlp


def terms(table, out):
    with table.open() as source, out.open("w") as result:
        for report in pipeline().pipe(row["report"] for row in csv.DictReader(source)):
            found = {entity.label_ for entity in report.ents if not entity._.is_negated}
            csv.writer(result).writerow([report.text, ";".join(found)])
