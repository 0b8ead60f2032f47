import pandas as pd
import pytest

import cutis
from cutis.errors import CutisError


def truth(*cells, **columns):
    images = [f"{k}.png" for k in range(len(cells))]
    return cutis.load_dataset(pd.DataFrame({"image": images, "terms": cells, **columns})).truth


@pytest.mark.parametrize(
    "form",
    [
        "{};{}", "{}\n{}", "{} / {}", "{}/{}", "{}；{}", "{}, {}", "{}，{}", "{}、{}", "{} | {}",
        "{}\t{}", "{} + {}", "{}+{}", "{} & {}", "{} and {}", "['{}', '{}']", '["{}","{}"]',
        "[{}, {}]", "- {}\n- {}", "1. {}\n2. {}", "• {} • {}", "{};\n{}.",
    ],
)  # fmt: skip
def test_other_separators_invent_no_term(form):
    usual = truth(form.format("Acanthosis", "parakeratosis"), "")
    assert usual.to_dict("list") == {"acanthosis": [1, 0], "parakeratosis": [1, 0]}
    own = truth(form.format("red cells", "mucin"), "mucin", "red cells")
    assert own.to_dict("list") == {"mucin": [1, 1, 0], "red cells": [1, 0, 1]}


@pytest.mark.parametrize(
    "cells",
    [
        ["mucin, red cells"],
        ["mucin/red cells"],
        ["mucin and red cells"],
        ["mucin, red cells", "mucin;scar"],
        ["acanthosis parakeratosis"],
        ["acanthosis or parakeratosis"],
        ["acanthosis - parakeratosis"],
        ["acanthosis: parakeratosis", "a;b"],
        ["acanthosis\\parakeratosis"],
        ["acanthosis・parakeratosis"],
        ["acanthosis. parakeratosis"],
        ["acanthosis\nparakeratosis; mucin"],
        ["acanthosis?", "a;b"],
    ],
)
def test_what_may_be_several_terms_is_refused(cells):
    with pytest.raises(CutisError, match="looks like several terms"):
        truth(*cells)


@pytest.mark.parametrize(
    ("cells", "terms"),
    [
        (["CD4+ T-cells", "Munro's abscess"], ["cd4+ t-cells", "munro's abscess"]),
        (["infiltrate (dense, deep)"], ["infiltrate (dense, deep)"]),
        (["high n/c ratio;mucin"], ["high n/c ratio", "mucin"]),
        (["scar", "scar, old;", "scar, old"], ["scar", "scar, old"]),
        (["red\ncells", "red cells"], ["red cells"]),
        (["red\ncells; mucin"], ["mucin", "red cells"]),
        (["角化不全", "अकैंथोसिस"], ["अकैंथोसिस", "角化不全"]),
    ],
)
def test_a_term_keeps_its_own_punctuation(cells, terms):
    assert list(truth(*cells)) == terms


def test_uncertain_terms_are_separated_alike():
    found = truth("scar", "mucin", "ulcer", uncertain=["mucin, ulcer", "", ""])
    assert found.iloc[0].isna().tolist() == [True, False, True]
