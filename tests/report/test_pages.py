import pytest

from cutis.evaluation.intervals import Estimate
from cutis.report.pages import number


@pytest.mark.parametrize(
    ("share", "text"),
    [
        (Estimate(0.95, 0.9, 0.999), "95% (90% to 100%)"),
        (Estimate(0.9998, 0.9997, 0.9999), "99.98% (99.97% to 99.99%)"),
        (Estimate(0.002, 0.001, 0.003), "0.2% (0.1% to 0.3%)"),
        (Estimate(0.49, 0.488, 0.492), "49.0% (48.8% to 49.2%)"),
        (Estimate(1), "100%"),
    ],
)
def test_rounding_claims_no_certainty(share, text):
    assert number(share, ".0%") == text


def test_a_rare_diseases_threshold_is_not_shown_as_zero():
    assert [number(p) for p in (0.25, 0.0123, 0.00123, 0.000231, 0.0)] == [
        "0.250", "0.012", "0.0012", "0.00023", "0.000"
    ]  # fmt: skip
