import pytest

from cutis.data.reports import read_report
from tests.data.test_reports import VOCABULARY, expected, found

FIRST = "Microscopy: Acanthosis and parakeratosis.\n\n"
# The expected terms are model-labelled. "?" marks an uncertain one, and "¶" a line break.
ADDENDA = """
Addendum: On review, there is no parakeratosis. => AC
ADDENDUM (12 March)¶The finding of parakeratosis is retracted. => AC
Addendum: The parakeratosis noted above was an artefact. => AC
Addendum: The previously reported parakeratosis has been withdrawn. => AC
Addendum: Parakeratosis was reported in error. Acanthosis is confirmed. => AC
Addendum: Please disregard the parakeratosis. => AC
Addendum 2: Contrary to the first report, parakeratosis is not present. => AC
Correction: "parakeratosis" should read "hyperkeratosis". => AC HK ?PK
Addendum: Parakeratosis was previously reported, but is not seen on review. => AC ?PK
Addendum: The diagnosis of parakeratosis was incorrect. => AC ?PK
Amended report¶Diagnosis: no parakeratosis. => AC
On second review, parakeratosis is absent. => AC
Addendum: There is no parakeratosis. => AC ?PK
Addendum: Deeper levels show no parakeratosis. => AC ?PK
Addendum: On review of deeper levels, parakeratosis is not seen. => AC ?PK
Addendum: The parakeratosis is not confirmed. => AC ?PK
Addendum: The original report stated parakeratosis. This was an error. => AC ?PK
Addendum: Parakeratosis was described. This is incorrect. => AC ?PK
Correction: no parakeratosis.¶Addendum: Deeper levels show parakeratosis. => AC PK
Addendum: Horn cysts.¶Correction: no horn cysts. => AC PK
Addendum: No parakeratosis at the edge, but there is parakeratosis centrally. => AC PK
Addendum: The PAS stain is negative. => AC PK
Addendum: The patient has a history of parakeratosis. => AC PK
Addendum: The stroma is retracted. => AC PK RET
Correction: The site was stated in error. => AC PK
Comment: See addendum. No parakeratosis at the edge. => AC PK
"""


@pytest.mark.parametrize("line", ADDENDA.strip().splitlines())
def test_an_addendum_takes_back_what_it_denies(line):
    text, codes = line.replace("¶", "\n").split("=>")
    assert found(FIRST + text) == expected(codes)
    assert found((FIRST + text).upper()) == expected(codes)


def test_an_addendum_may_be_printed_above_the_report():
    assert found("Addendum: On review, there is no parakeratosis.\n\n" + FIRST) == expected("AC")


def test_a_withdrawal_is_no_negator_outside_an_addendum():
    assert found("The retraction is an artefact.") == expected("RET")


@pytest.mark.parametrize(
    ("addendum", "present", "uncertain"),
    [
        ("Part B shows no parakeratosis.", "A", ""),
        ("There is no parakeratosis in part A.", "B", ""),
        ("There is no parakeratosis.", "", "AB"),
    ],
)
def test_a_correction_of_one_specimen_leaves_the_other(addendum, present, uncertain):
    text = f"A. Skin, arm: parakeratosis.\nB. Skin, leg: parakeratosis.\nAmendment: {addendum}"
    for part in "AB":
        findings = read_report(text, VOCABULARY, part)
        assert bool(findings.present) == (part in present)
        assert bool(findings.uncertain) == (part in uncertain)
