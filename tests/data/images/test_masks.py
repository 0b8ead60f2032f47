"""Label images as masks."""

import pytest
from PIL import ExifTags, Image

from cutis.data.dataset import Case
from cutis.data.images.masks import read_mask
from cutis.errors import CutisError


@pytest.mark.parametrize(("orientation", "shown"), [(1, (80, 40)), (6, (40, 80))])
def test_a_mask_must_have_the_shape_in_which_its_image_is_shown(tmp_path, orientation, shown):
    image, mask, exif = tmp_path / "field.jpg", tmp_path / "mask.png", Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.new("RGB", (80, 40)).save(image, exif=exif)
    case = Case("field.jpg", image, "lab", "labels.csv row 2", {}, mask=mask, size=(80, 40))

    Image.new("L", shown).save(mask)
    assert read_mask(case).values.shape == shown[::-1]
    Image.new("L", shown[::-1]).save(mask)
    with pytest.raises(CutisError, match="another shape than its image"):
        read_mask(case)
