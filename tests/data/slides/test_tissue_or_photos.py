import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cutis
from cutis.data.slides.tissue_or_photos import lists_tissue
from cutis.errors import CutisError


def test_smooth_purple_pictures_are_never_taken_for_sections(tmp_path):
    depth = np.linspace(0, 1, 200)[:, None, None] * np.ones((1, 200, 1))
    Image.fromarray((255 - depth * [90, 180, 70]).astype(np.uint8)).save(tmp_path / "a.png")
    with pytest.raises(CutisError, match="--job screening"):
        lists_tissue([tmp_path / "a.png"], "cases.csv")


def test_real_vascular_lesions_are_photos_and_real_skin_is_tissue(real_data):
    table = pd.read_csv(real_data / "ham10000/HAM10000_metadata.csv").query("dx == 'vasc'")
    photos = [real_data / f"ham10000/images/{name}.jpg" for name in table["image_id"]]
    assert not any(lists_tissue(photos[k : k + 5], "") for k in range(0, len(photos), 5))
    assert lists_tissue(sorted((real_data / "skin_he").rglob("*.jpg"))[:3], "")


@pytest.mark.parametrize("options", [{}, {"bag_column": "case"}])
def test_a_refused_table_of_fields_in_another_stain_names_the_remedy(options, tmp_path):
    Image.new("RGB", (200, 200), (150, 110, 70)).save(tmp_path / "dab.png")
    table = pd.DataFrame({"image": ["dab.png"], "diagnosis": ["own class"], "case": ["A"]})
    with pytest.raises(CutisError, match="other than H&E, add --job annotation"):
        cutis.load_dataset(table, images=tmp_path, **options)
    assert cutis.load_dataset(table, images=tmp_path, job="annotation", **options).exclusive
