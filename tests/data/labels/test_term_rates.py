import random

import numpy as np
import pytest

from cutis.data.labels.term_rates import read_rates
from cutis.errors import CutisError

TERMS = ("acanthosis", "horn cyst", "cd4+")
WIDE = "diagnosis,prior,Horn cyst,acanthosis\nwart,0.25,0.1,0.8\nnevus,0.75,,0.2\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "rates.csv").write_text(text, encoding="utf-8")
        return read_rates(tmp_path / "rates.csv", TERMS)

    return read


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        "Diagnosis;Prior;horn_cyst;ACANTHOSIS\nwart;25 %;10%;0,8\nnevus;75%;n/a;20,0%\n",
        "diagnosis,prior,horn cyst (%),acanthosis %,CD4+\nwart,10,10,80,\nnevus,30,,20,\n",
        "diagnosis,term,rate,prior\nwart,horn cyst,.1,.25\nWart,acanthosis,80%,\n"
        "nevus,acanthosis,0.2,.75\n",
    ],
)
def test_every_form_gives_the_same_arrays(read, text):
    table = read(text)
    assert (table.diagnoses, table.groups) == (("wart", "nevus"), ())
    np.testing.assert_allclose(table.priors, [0.25, 0.75])
    np.testing.assert_allclose(table.rates, [[0.8, 0.1, np.nan], [0.2, np.nan, np.nan]])


def test_a_joint_column_gives_the_four_states(read):
    table = read("diagnosis,acanthosis,cd4+,cd4+ + acanthosis\na,0.5,0.4,0.3\nb,0.5,,\n")
    assert table.groups == ((0, 2),)
    np.testing.assert_allclose(table.joints[0], [[0.4, 0.2, 0.1, 0.3], [np.nan] * 4])
    np.testing.assert_allclose(table.priors, 0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WIDE.replace("0.8", "80"), 'row 2, column "acanthosis": "80" is not a rate'),
        (WIDE.replace("0.8", "-0.8"), "not a rate"),
        (WIDE.replace("0.8", "often"), "not a rate"),
        (WIDE.replace("Horn", "Corn"), 'no term "Corn cyst"'),
        (WIDE.replace("0.75", ""), '"nevus" has no prior'),
        (WIDE + "wart,0.25,0.3,\n", "row 4.*second rate"),
        (WIDE + "wart,0.5,,\n", "row 4.*second prior"),
        (WIDE.replace("nevus", ""), "row 3.*blank"),
        (WIDE.replace("diagnosis", "name"), 'no column "diagnosis"'),
        ("diagnosis,prior\na,1\nb,1\n", "no rates"),
        ("diagnosis,acanthosis\na,1\n", "two diagnoses"),
        ("diagnosis,acanthosis,acanthosis+horn cyst\na,1,1\nb,1,\n", 'needs one for "horn cyst"'),
        ("diagnosis,acanthosis,horn cyst,acanthosis+horn cyst\na,.2,.2,.3\nb,,,\n", "impossible"),
    ],
)
def test_a_bad_table_is_explained(read, text, message):
    with pytest.raises(CutisError, match=message):
        read(text)


def test_a_damaged_table_holds_probabilities_or_is_refused(read):
    rng, accepted = random.Random(0), 0
    for _ in range(200):
        at = rng.randrange(len(WIDE))
        try:
            table = read(WIDE[:at] + rng.choice('",;%+-e9.\n ') + WIDE[at + rng.randrange(3) :])
        except CutisError:
            continue
        accepted += 1
        assert table.priors.sum() == pytest.approx(1)
        assert not ((table.rates < 0) | (table.rates > 1)).any()
    assert accepted
