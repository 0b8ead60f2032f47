"""Masks that score a model's maps, and that teach them."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cutis
from cutis.errors import CutisError


@pytest.fixture(scope="module")
def drawn(tmp_path_factory, write_features):
    """48 slides. Half have a faint nest on one patch and, beside it, a plain halo on another."""
    folder, rng, rows = tmp_path_factory.mktemp("drawn"), np.random.default_rng(0), []
    for row in range(48):
        features, labels, shapes = rng.normal(size=(16, 8)), np.zeros((4, 4), np.uint8), []
        if row % 2:
            nest, halo, *others = rng.permutation(16)[:3]
            features[nest, :2] += 4
            features[halo, 2:] += 6
            features[others, 2:] += 6
            labels.flat[[nest, halo]] = 1, 2
            for name, patch in (("Nest", nest), ("Halo", halo)):
                ring = 256 * (np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) + divmod(patch, 4)[::-1])
                geometry = {"type": "Polygon", "coordinates": [ring.tolist()]}
                said = {"classification": {"name": name}}
                shapes.append({"type": "Feature", "geometry": geometry, "properties": said})
        write_features(folder / f"{row}.h5", features, level0_width=1024, level0_height=1024)
        Image.fromarray(labels.repeat(16, 0).repeat(16, 1)).save(folder / f"{row}.png")
        (folder / f"{row}.geojson").write_text(json.dumps(shapes))
        rows.append((f"{row}.h5", "nest" * (row % 2), f"{row}.geojson", row // 24))
    table = pd.DataFrame(rows, columns=["image", "terms", "mask", "fold"])
    return table, {"images": folder}


def evidence(table, options, **more):
    run = cutis.evaluate(table, fold_column="fold", **options, **more)
    return run.evaluation.evidence[0], run.evaluation.predictions[0]


def test_a_drawing_scores_as_its_label_image_does_and_teaches_the_map(drawn):
    table, options = drawn
    classes, _ = evidence(table, options, mask_values={"Halo": "other"})
    pictures = table.assign(mask=table["mask"].str.replace("geojson", "png"))
    numbers, _ = evidence(pictures, options, mask_values={1: "nest", 2: "other"})
    assert (classes.mask_values, classes.images) == (["nest"], 24)
    assert classes.pixel_auc == pytest.approx(numbers.pixel_auc)
    taught, _ = evidence(table, options, mask_values={"Halo": "other"}, learn_from_masks=True)
    assert classes.pixel_auc < 0.3 < 0.7 < taught.pixel_auc


def test_no_test_images_mask_reaches_its_own_score(drawn):
    table, options = drawn
    blind = table.assign(mask=table["mask"].where(table["fold"] == 0, ""))
    found = [evidence(own, options, learn_from_masks=True)[1] for own in (table, blind)]
    with_masks, without = (p.probabilities[p.rows >= 24] for p in found)
    assert np.array_equal(with_masks, without)


def test_train_says_whether_it_learnt_from_the_masks(drawn, caplog):
    table, options = drawn
    cutis.train(table, **options)
    assert "Not learning from 48 masks" in caplog.text
    model = cutis.train(table, learn_from_masks=True, **options)
    assert "masks of 48 training images" in " ".join(model.card.text())
    assert "no term, and so left out: halo" in caplog.text


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ({"method": "mimlsvm"}, "only deep-miml"),
        ({"mask_values": {"Hallo": "other"}}, "Choose from: halo, nest"),
        ({"mask_values": {"Nest": "background"}}, "no mask value follows a term"),
    ],
)
def test_masks_that_cannot_teach_are_refused(drawn, more, said):
    with pytest.raises(CutisError, match=said):
        cutis.train(drawn[0], learn_from_masks=True, **drawn[1], **more)


def test_a_withheld_map_is_drawn_nowhere(drawn, tmp_path):
    model = cutis.train(drawn[0], **drawn[1])
    model.learner.withheld_ = ["it is borrowed"]
    results = model.annotate(drawn[1]["images"] / "1.h5", explain=tmp_path)
    (shapes,) = tmp_path.glob("*.geojson")
    page = shapes.with_suffix(".html").read_text()
    assert list(results["terms"]) == ["nest"]
    assert json.loads(shapes.read_text())["features"] == []
    assert "No map is drawn: it is borrowed" in page
    assert "Evidence for nest" not in page
