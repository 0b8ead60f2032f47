import os
import random
from pathlib import Path

import numpy as np
import pytest

from cutis.data.tables.arff import read_arff
from cutis.errors import CutisError

ARFF = r"""% two bags
@RELATION tiny
@attribute id {007,'b, 2'}
@attribute bag relational
  @attribute x numeric
  @attribute y REAL % a comment
@end bag
@attribute 'horn cyst' { 0, 1 }
@attribute sea {0,1}
@data
007, "1, 2\n3,4e-1", 1, ?
'b, 2','5,6',0,1 % a comment
"""


@pytest.fixture
def read(tmp_path):
    def read(text=ARFF, xml=None):
        (tmp_path / "a.arff").write_text(text, encoding="utf-8")
        if xml:
            (tmp_path / "a.xml").write_text(xml)
        return read_arff(tmp_path / "a.arff")

    return read


@pytest.mark.parametrize(
    "text", [ARFF, "\ufeff" + ARFF.replace("\n", "\r\n"), ARFF.replace(", 1, ", "\t1\t")]
)
def test_bags_ids_and_labels(read, text):
    data = read(text)
    assert (data.ids, data.labels) == (["007", "b, 2"], ("horn cyst", "sea"))
    assert [bag.tolist() for bag in data.bags] == [[[1, 2], [3, 0.4]], [[5, 6]]]
    np.testing.assert_array_equal(data.y, [[1, np.nan], [0, 1]])


def test_the_xml_picks_labels_by_name(read):
    data = read(xml='<labels xmlns="urn:labels"><label name="sea"/></labels>')
    assert data.labels == ("sea",)
    np.testing.assert_array_equal(data.y, [[np.nan], [1]])


@pytest.mark.parametrize(
    ("xml", "message"),
    [("<a", "not valid XML"), ('<a><label name="sky"/></a>', '"sky"'), ("<a/>", "no labels")],
)
def test_a_bad_xml_is_explained(read, xml, message):
    with pytest.raises(CutisError, match=message):
        read(xml=xml)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("5,6", "5", "line 12: instance 1 has 1 values"),
        ("5,6", "5,?", "line 12, instance 1"),
        ("5,6", "5,inf", "line 12.*infinite"),
        ("5,6", "", "line 12.*empty"),
        ("6',0", "6,0", "line 12.*quotation"),
        ("1, ?", "1", "line 11 has 3 values for 4"),
        ("1, ?", "1, 2", 'line 11: "sea" is "2"'),
        ("'b, 2','5", "007,'5", "line 12: a second bag"),
        ("x numeric", "x string", "line 5.*numeric"),
        ("relational", "numeric", "no bag is declared"),
        ("@data", "", "line 11: expected"),
    ],
)
def test_a_bad_line_is_named(read, old, new, message):
    with pytest.raises(CutisError, match=message):
        read(ARFF.replace(old, new))


def test_a_damaged_file_is_consistent_or_refused(read):
    rng, accepted = random.Random(0), 0
    for _ in range(400):
        at = rng.randrange(len(ARFF))
        try:
            data = read(ARFF[:at] + rng.choice("'\"\\,%{}@?\n\t 0") + ARFF[at + rng.randrange(6) :])
        except CutisError:
            continue
        accepted += 1
        assert data.y.shape == (len(data.bags), len(data.labels))
        assert all(bag.size and np.isfinite(bag).all() for bag in data.bags)
    assert accepted


@pytest.mark.skipif("CUTIS_TEST_DATA" not in os.environ, reason="needs real data")
@pytest.mark.parametrize(
    ("name", "shape", "features"), [("scene", (2000, 5), 15), ("birds", (257, 19), 38)]
)
def test_public_sets(name, shape, features):
    data = read_arff(Path(os.environ["CUTIS_TEST_DATA"], "miml", f"{name}.arff"))
    assert data.y.shape == shape
    assert {bag.shape[1] for bag in data.bags} == {features}
