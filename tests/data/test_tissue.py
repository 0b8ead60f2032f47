import numpy as np

from cutis.data.bags import block_regions, stretch


def test_stretch_repeats_cells_and_reduces_back():
    regions = np.arange(6).reshape(2, 3)
    large = stretch(regions, (8, 6, 3))
    assert np.array_equal(large, np.kron(regions, np.ones((4, 2))))
    assert np.array_equal(stretch(large, (2, 3)), regions)


def test_one_foreign_pixel_spoils_a_block():
    regions = np.kron([[0, 1], [2, 3]], np.ones((4, 4), int))
    regions[3, 6] = 0
    assert block_regions(regions).tolist() == [[0, -1], [2, 3]]
