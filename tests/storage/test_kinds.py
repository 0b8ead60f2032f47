"""Files name classes by their kinds, which only cutis's own classes can claim."""

import re
from pathlib import Path

import pytest

import cutis
from cutis.learn.bag_of_words.wavelet_bow import WaveletBow
from cutis.methods import METHODS
from cutis.storage.archive import KINDS, pack, read_archive

MODEL = Path(__file__).parents[1] / "stored" / "format-1" / "wavelet-bow.cutis"


@pytest.mark.parametrize("claim", [{}, {"kind": "WaveletBow"}])
def test_a_users_class_of_the_same_name_does_not_disturb_loading(claim):
    type("WaveletBow", (WaveletBow,), {"__module__": "notebook"}, **claim)
    assert type(cutis.load_model(MODEL).learner) is WaveletBow


def test_a_subclass_is_not_stored_as_its_parent():
    with pytest.raises(TypeError, match="cannot store a Mine"):
        pack(type("Mine", (WaveletBow,), {})(), {})


def test_every_part_of_a_method_has_a_kind():
    assert {part for method in METHODS.values() for part in method.parts()} <= set(KINDS.values())


def test_no_two_classes_claim_one_kind():
    source = "".join(path.read_text("utf-8") for path in Path(cutis.__file__).parent.rglob("*.py"))
    claimed = re.findall(r'^class \w+\([^)]*kind="(\w+)"', source, re.MULTILINE)
    assert set(KINDS) <= set(claimed)
    assert len(claimed) == len(set(claimed))


def test_the_first_skin_encoder_is_still_written_as_it_was_read():
    path = MODEL.with_name("skin.cutis")
    written = read_archive(path)[0]["content"]["state"]["extractor"]
    assert pack(cutis.load_model(path).extractor, {}) == written
