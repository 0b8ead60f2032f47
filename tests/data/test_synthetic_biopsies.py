import csv

import numpy as np
import pytest
from PIL import Image

from cutis.data.reports import read_report
from cutis.data.synthetic_biopsies import TERMS, compose_report, draw_section, write_biopsies
from cutis.data.vocabulary import load_vocabulary


def test_the_table_is_reproducible_and_says_it_is_synthetic(tmp_path):
    first, second = (write_biopsies(tmp_path / name, 3, seed=1) for name in "ab")
    assert first.read_bytes() == second.read_bytes()
    rows = list(csv.DictReader(first.read_text().splitlines(keepends=True)))
    assert (len(rows), len({row["patient_id"] for row in rows})) == (6, 3)
    for row in rows:
        assert "synthetic" in row["image"]
        assert row["report"].startswith("Synthetic")
        with Image.open(first.parent / row["image"]) as image:
            assert image.size == (320, 240)


def test_reports_are_read_back_as_their_planted_terms():
    rng, vocabulary, hedged = np.random.default_rng(0), load_vocabulary(), 0
    for _ in range(300):
        terms = {term for term in TERMS if rng.random() < 0.5}
        findings = read_report(compose_report(terms, rng), vocabulary)
        assert set(findings.present) == terms - set(findings.uncertain)
        hedged += len(findings.uncertain)
    assert 0 < hedged < 0.06 * 300 * len(TERMS)


@pytest.mark.parametrize("term", TERMS)
def test_each_term_is_visible(term):
    plain, planted = (
        np.asarray(draw_section(terms, np.random.default_rng(0)), float) for terms in ([], [term])
    )
    assert (np.abs(plain - planted).max(axis=2) > 50).mean() > 0.02
