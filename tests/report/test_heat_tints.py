import numpy as np
import pytest

from cutis.data.evidence_maps import Heat
from cutis.report.explain.heat_maps import HOT, VIOLET, heat_tint

LESION = np.zeros((7, 7))
LESION[1:3, 3:6] = 1
OUTLINE = np.kron(LESION, np.ones((4, 4)))


def tinted(effect, outline):
    heat = Heat(effect * LESION[..., None], np.array([0, 0, 1, 1]), outline)
    return np.asarray(heat_tint(heat, 0, (7, 7)))


@pytest.mark.parametrize(("effect", "colour"), [(1, HOT), (-1, VIOLET)])
def test_the_lesion_is_tinted_by_the_way_it_moves_the_score(effect, colour):
    tint = tinted(effect, OUTLINE)
    assert ((tint[..., 3] > 0) == LESION).all()
    assert (tint[LESION == 1, :3] == colour).all()


def test_with_no_outline_the_tint_shows_what_raises_the_score():
    assert ((tinted(-1, None)[..., 3] > 0) == 1 - LESION).all()
