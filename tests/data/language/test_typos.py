import pytest

from cutis.data.reports import read_report
from cutis.data.vocabulary import load_vocabulary
from tests.data.test_reports import expected, found


def slips(word):
    """Each way to drop, double or swap an inner letter."""
    for at in range(5, len(word) - 3):
        yield word[:at] + word[at + 1 :]
        yield word[:at] + word[at] + word[at:]
        yield word[:at] + word[at + 1] + word[at] + word[at + 2 :]


@pytest.mark.parametrize(
    ("word", "code"),
    [("parakeratosis", "PK"), ("papillomatosis", "PAP"), ("hypergranulosis", "GRAN")],
)
def test_one_slip_is_read_through(word, code):
    for slip in slips(word):
        assert found(f"There is mild {slip}.") == expected(code), slip
        assert found(f"There is no {slip}.") == expected(""), slip


@pytest.mark.parametrize(
    "word",
    [
        *("acantholysis", "acanthoma", "porokeratosis", "hypokeratosis", "orthokeratosis"),
        *("basal hypopigmentation", "epidermal hypoplasia", "refraction", "aparakeratosis"),
        *("hyprgranulosis", "porokeratsis", "parokeratosis"),
    ],
)
def test_a_real_word_or_a_slip_between_two_is_left_alone(word):
    assert found(f"There is mild {word}.") == expected("")


def test_acantholysis_and_acanthosis_stay_apart_as_terms():
    vocabulary = load_vocabulary("dermpath")
    assert read_report("Focal acantholisis.", vocabulary).present == ("acantholysis",)
    assert read_report("Focal acanthossis.", vocabulary).present == ("acanthosis",)
