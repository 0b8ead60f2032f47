import pytest

from cutis.data.reports import read_report
from cutis.data.vocabulary import load_vocabulary

# The expected terms are model-labelled. "?" marks an uncertain one, and "¶" a line break.
COUNTS = """
There are 0 mitoses. =>
There are 0 mitoses per mm2. =>
0 dermal mitoses/mm2 =>
Microscopy: 0 mitoses. =>
mitoses: 0/mm2 =>
mitoses: 0/mm² =>
Mitotic rate: 0 mitoses/mm2 =>
Mitotic rate is 0.0 per mm2. =>
The mitotic count is 0 per 10 high-power fields. =>
The mitotic rate is zero per square millimetre. =>
A mitotic rate of 0/mm2 and ulceration. => ulceration
Mitoses per mm2: 0 =>
Mitoses per 10 HPF: 0 =>
Mitoses: none per mm2 =>
Mitoses (n=0) =>
Mitoses are counted at 0/mm2. =>
Mitoses are seen in 0 of 10 fields. =>
0/10 fields show mitoses. =>
0% necrosis =>
Necrosis is 0%. =>
Necrosis is 0. =>
Mitotic rate: <1/mm2 => ?mitoses
Mitotic rate is less than 1 per mm2. => ?mitoses
<1 mitosis/mm2 => ?mitoses
Mitoses: 0-1/mm2 => ?mitoses
There are 0 to 2 mitoses per mm2. => ?mitoses
No mitoses (<1/mm2). =>
Mitoses: present (<1/mm2) => mitoses
Necrosis (0-3) 2 => necrosis
Necrosis (0 = none, 1 = some): 1 => necrosis
Necrosis 0/1: 1 => necrosis
Nodes involved: 0 Ulceration present => ?ulceration
Necrosis (<1%) => necrosis
Mitoses: 0.5/mm² => mitoses
Mitoses: 10 per 10 HPF => mitoses
Ulcerated stage 0 melanoma. => ulceration
Stage 0 ulcerated melanoma. => ulceration
Ulceration 0 mm from the margin. => ulceration
Ulcerated melanoma, 0/3 nodes involved. => ulceration
Ulceration, 0 mitoses. => ulceration
Ulceration and 0 mitoses. => ulceration
Ulceration¶0 mitoses => ulceration
Ulcerated melanoma (0 mitoses/mm2). => ulceration
Ulceration: present (0 mitoses) => ulceration
0 mitoses, ulceration present. => ulceration
Ulceration 0 Mitoses 2 => mitoses
Ulceration: 0 Mitoses: 2 => mitoses
Mitoses: 0 ulceration present => ?ulceration
Mitoses: 0/mm2 Ulceration: present => ulceration
Mitoses: 0/mm2 with ulceration => ulceration
Mitotic rate 0/mm2 ulcerated => ulceration
"""


@pytest.mark.parametrize("line", COUNTS.strip().splitlines())
def test_a_count_of_zero_denies_its_own_term_and_no_other(line):
    text, terms = line.replace("¶", "\n").split("=>")
    findings = read_report(text, load_vocabulary("dermpath"))
    assert [*findings.present, *(f"?{term}" for term in findings.uncertain)] == terms.split()
