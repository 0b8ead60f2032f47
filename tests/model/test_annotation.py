"""deep-miml as it is used: fields, specimens, slides, evidence and masks."""

import html
import io
import json
import shutil
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tifffile
from matplotlib.path import Path as Outline
from PIL import Image

import cutis
from cutis.data.duplicates.survey import survey
from cutis.data.synthetic_biopsies import draw_section
from cutis.report.explain.evidence_pages import outlines

SPOT = 96


def field(rng, spot=None):
    pixels = np.array(draw_section([], rng).crop((0, 0, 240, 240)).resize((256, 256)))
    mask = np.full((256, 256), 2, np.uint8)
    mask[:16] = 0
    if spot is not None:
        inside = np.s_[spot[1] : spot[1] + SPOT, spot[0] : spot[0] + SPOT]
        pixels[inside], mask[inside] = rng.normal((70, 30, 120), 8, (SPOT, SPOT, 3)), 7
    return Image.fromarray(pixels), Image.fromarray(mask)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Twelve patients with a specimen A of two fields. Half have a nodule, in the second field."""
    folder, rng, rows = tmp_path_factory.mktemp("archive"), np.random.default_rng(0), []
    for number in range(24):
        spot = rng.integers(20, 150, 2) if number % 4 == 1 else None
        picture, mask = field(rng, spot)
        picture.save(folder / f"{number}.png")
        mask.save(folder / f"mask{number}.png")
        terms = "" if spot is None else "nodule"
        rows.append((f"{number}.png", f"p{number // 2}", "A", terms, f"mask{number}.png", "20x"))
    columns = ["image", "patient_id", "part", "terms", "mask", "magnification"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


@pytest.fixture(scope="module")
def tiny(tiny_encoder):
    return {"encoder": str(tiny_encoder), "settings": {"side": 64}}


@pytest.fixture(scope="module")
def model(archive, tiny):
    cutis.train(archive, bag_column="part", **tiny).save(archive.with_name("m.cutis"))
    return cutis.load_model(archive.with_name("m.cutis"))


def write_slide(path, **tags):
    """At 0.25 microns per pixel, with a nodule from (1224, 712) to (1416, 904)."""
    slide = Image.new("RGB", (3000, 2000), (244, 241, 245))
    slide.paste(field(np.random.default_rng(1), (100, 100))[0].resize((512, 512)), (1024, 512))
    with tifffile.TiffWriter(path) as file:
        file.write(np.asarray(slide), tile=(256, 256), compression="zlib", **tags)
        file.write(np.asarray(slide.reduce(4)), tile=(256, 256), subfiletype=1)
    return path


def test_the_default_records_its_scale(model):
    assert (model.method, model.extractor.working_mpp) == ("deep-miml", 0.5)


def test_a_row_per_specimen(model, archive, cli):
    done = cli("annotate", archive, "--model", archive.with_name("m.cutis"), "--bag-column", "part")
    rows = pd.read_csv(io.StringIO(done.stdout), keep_default_na=False)
    assert list(rows["terms"]) == ["nodule", ""] * 6
    assert list(rows.loc[0, ["image", "images", "patient_id"]]) == ["p0/A", "0.png;1.png", "p0"]
    assert list(model.annotate(archive)["terms"]) == ["", "nodule", "", ""] * 6


def test_specimen_a_of_several_patients_needs_their_column(model, archive, cli, tmp_path):
    table = tmp_path / "new.csv"
    pd.read_csv(archive)[:4].rename(columns={"patient_id": "Name"}).to_csv(table, index=False)
    options = ["--model", archive.with_name("m.cutis"), "--images", archive.parent]
    command = ["annotate", table, *options, "--bag-column", "part"]
    assert '--group-column "Name"' in cli(*command).stderr
    rows = pd.read_csv(io.StringIO(cli(*command, "--group-column", "Name").stdout))
    assert list(rows["image"]) == ["p0/A", "p1/A"]


def test_a_specimen_passes_over_a_blank_image_but_not_a_lost_one(model, archive):
    Image.new("RGB", (256, 256), "white").save(archive.with_name("blank.png"))
    table = pd.DataFrame({"image": ["1.png", "blank.png", "0.png", "lost.png"], "id": list("aabb")})
    rows = model.annotate(table, images=archive.parent, bag_column="id", mpp=0.5)
    assert list(rows["terms"]) == ["nodule", ""]
    assert rows["note"][0].startswith("passed over blank.png: blank")
    assert rows["note"][1].startswith("error: lost.png")
    assert np.isnan(rows["p_nodule"][1])


def test_a_specimen_keeps_the_caution_about_any_of_its_images(model, archive):
    unscaled = replace(model, extractor=replace(model.extractor, working_mpp=0.0))
    table = pd.DataFrame({"image": ["0.png", "1.png"], "id": "a", "mpp": ["", "0.5"]})
    (row,) = unscaled.annotate(table, images=archive.parent, bag_column="id").itertuples()
    assert row.note.startswith("read unchanged at 0.5 microns")
    assert row.mpp == "0.5"


@pytest.mark.parametrize("method", ["deep-miml", "dd-svm"])
def test_blank_and_unstained_pictures_get_a_note_and_no_terms(method, model, archive):
    model = model if method == "deep-miml" else cutis.train(archive, method)
    grey = Image.open(archive.with_name("1.png")).convert("L")
    rows = model.annotate([Image.new("RGB", (300, 300), "white"), grey])
    assert [note.split(":")[0] for note in rows["note"]] == ["blank", "not stained tissue"]
    assert (rows["terms"] == "").all()
    assert rows["p_nodule"].isna().all()


def test_a_slide_is_resampled_and_its_finding_outlined(model, tmp_path):
    path = write_slide(tmp_path / "s.tif", resolution=(40_000,) * 2, resolutionunit="CENTIMETER")
    assert list(model.annotate(path, explain=tmp_path)["terms"]) == ["nodule"]
    (feature,) = json.loads((tmp_path / "0001-s.geojson").read_text())["features"]
    assert feature["properties"]["classification"]["name"] == "nodule"
    rings = [Outline(polygon[0]) for polygon in feature["geometry"]["coordinates"]]
    assert any(ring.contains_point((1320, 808)) for ring in rings)
    assert not any(ring.contains_point((1070, 980)) for ring in rings)
    assert "Evidence for nodule" in (tmp_path / "0001-s.html").read_text()


def test_outlines_count_from_a_slides_bounds(model, tmp_path):
    """The nodule is from (1224, 712) to (1416, 904), and only tiles around it were scanned."""
    pixels = tifffile.imread(write_slide(tmp_path / "s.tif"))
    tiles = (
        zlib.compress(pixels[y : y + 256, x : x + 256].tobytes())
        if 1024 <= x < 1536 and 512 <= y < 1024
        else b""
        for y in range(0, 2000, 256)
        for x in range(0, 3000, 256)
    )
    layout = {"shape": pixels.shape, "dtype": "u1", "tile": (256, 256), "compression": "zlib"}
    tifffile.imwrite(tmp_path / "s.tif", tiles, **layout)
    model.annotate(tmp_path / "s.tif", explain=tmp_path, mpp=0.25)
    (feature,) = json.loads((tmp_path / "0001-s.geojson").read_text())["features"]
    rings = [Outline(polygon[0]) for polygon in feature["geometry"]["coordinates"]]
    assert any(ring.contains_point((1320 - 1024, 808 - 512)) for ring in rings)


def test_features_take_a_path_as_text_and_the_files_own_scale(model, tmp_path):
    path = write_slide(tmp_path / "s.tif", resolution=(40_000,) * 2, resolutionunit="CENTIMETER")
    for one in (model, model.without_cache()):
        np.testing.assert_array_equal(one.features(str(path)), model.features(path, mpp=0.25))


def test_what_an_earlier_reader_cached_is_not_used(model, archive, monkeypatch, tmp_path):
    field(np.random.default_rng(77))[0].save(path := tmp_path / "a.png")
    with monkeypatch.context() as earlier:
        for module in ("features.feature_cache", "data.duplicates.survey"):
            earlier.setattr(f"cutis.{module}.READING", 1)
        earlier.setattr("cutis.data.images.reading.as_seen", lambda picture: picture.rotate(90))
        misread = survey([path]), replace(model).features(path, mpp=0.5)
    assert survey([path])[0].digest == misread[0][0].digest
    assert survey([path]) != misread[0]
    assert not np.array_equal(replace(model).features(path, mpp=0.5), misread[1])


def test_diagnoses_need_a_called_term(model, archive, tmp_path):
    (rates := tmp_path / "rates.csv").write_text("diagnosis,nodule\na,.9\nb,.2\n")
    images = [archive.with_name("0.png"), archive.with_name("1.png"), Image.new("RGB", (99, 99))]
    rows = model.annotate(images, rates, explain=tmp_path, mpp=0.5)
    assert [ranked[:1] for ranked in rows["diagnoses"]] == ["", "a", ""]
    assert "Diagnoses" not in (tmp_path / "0001-0.html").read_text()


def test_an_evidence_page_shows_its_rows_caution(model, archive, tmp_path):
    unscaled = replace(model, extractor=replace(model.extractor, working_mpp=0.0))
    (note,) = unscaled.annotate(archive.with_name("1.png"), explain=tmp_path, mpp=0.5)["note"]
    assert note.startswith("read unchanged")
    assert note in html.unescape((tmp_path / "0001-1.html").read_text())


def test_an_unknown_scale_is_asked_for(model, archive, tiny, tmp_path, cli):
    command = ("annotate", write_slide(tmp_path / "s.tif"), "--model", archive.with_name("m.cutis"))
    asked = cli(*command)
    assert (asked.status, "--mpp" in asked.stderr) == (1, True)
    assert ",nodule," in cli(*command, "--mpp", 0.25).stdout
    assert cli(*command, "--mpp", 0).status == 2
    table = pd.DataFrame({"image": ["s.tif"], "terms": ["nodule"]})
    with pytest.raises(cutis.CutisError, match=r"s\.tif.* is not known.*--mpp"):
        cutis.train(table, images=tmp_path, **tiny)
    with pytest.raises(cutis.CutisError, match="whole slides"):
        cutis.train(table, "sparse-miml", images=tmp_path)


def test_slides_train_beside_fields(archive, tiny):
    write_slide(archive.with_name("s.tif"))
    table = pd.read_csv(archive, keep_default_na=False)
    table.loc[len(table)] = ["s.tif", "q", "A", "nodule", "", "40"]
    assert cutis.train(table, images=archive.parent, **tiny).card.images == 25


def test_evaluate_scores_specimens_and_evidence(archive, tiny_encoder, tmp_path, cli):
    options = ["--encoder", tiny_encoder, "--set", "side=64", "--bag-column", "part", "--folds", 2]
    masks = ["--mask-value", "7=nodule", "--mask-value", "2=other"]
    methods = ["--method", "deep-miml", "--method", "sparse-miml", "--set", "learners=5"]
    assert cli("evaluate", archive, *options, *masks, *methods, "--out", tmp_path / "r").status == 0
    counts = pd.read_csv(tmp_path / "r" / "predictions.csv")["method"].value_counts()
    assert counts.to_dict() == {"deep-miml": 12, "sparse-miml-encoder": 12}
    found = json.loads((tmp_path / "r" / "metrics.json").read_text())["evidence"][0]
    assert (found["images"], found["mask_values"]) == (6, [7])
    assert found["pixel_auc"] > 0.9
    report = (tmp_path / "r" / "report.html").read_text()
    assert "Evidence against the masks" in report
    assert "12 specimens" in report


def test_mask_values_are_found_from_the_labels(archive, tiny):
    (found,) = cutis.evaluate(archive, folds=2, **tiny).evaluation.evidence
    assert (found.label, found.mask_values) == ("nodule", [7])


def test_region_methods_learn_from_specimens(archive):
    model = cutis.train(archive, "mimlsvm", bag_column="part")
    p = model.annotate(archive, bag_column="part")["p_nodule"]
    assert p[::2].mean() > p[1::2].mean()


def test_a_run_records_every_image_of_a_specimen(archive, tiny, tmp_path):
    folder = shutil.copytree(archive.parent, tmp_path / "archive")
    run = cutis.evaluate(folder / "labels.csv", bag_column="part", folds=2, **tiny)
    field(np.random.default_rng(9), (50, 50))[0].save(folder / "1.png")
    assert "with other content" in repr(cutis.rerun(run))


def test_annotated_specimens_are_matched_to_their_truth(model, archive, tmp_path):
    model.annotate(archive, bag_column="part").to_csv(tmp_path / "p.csv", index=False)
    run = cutis.evaluate(archive, predictions=tmp_path / "p.csv", bag_column="part")
    assert list(run.predictions["image"]) == [f"p{n}/A" for n in range(12)]
    assert list(run.predictions["p_nodule"] > 0.5) == [True, False] * 6


def test_a_doubt_written_once_is_the_whole_specimens():
    rows = [("a", "x", "y"), ("a", "", ""), ("b", "N/A", ""), ("b", "y", ""), ("c", "x", "")]
    table = pd.DataFrame(rows, columns=["part", "terms", "uncertain"]).assign(image=list("12345"))
    y = cutis.load_dataset(table, bag_column="part").y
    np.testing.assert_array_equal(y, [[1, np.nan], [1, np.nan], [0, 1], [0, 1], [1, 0]])


def test_rates_may_name_terms_that_were_never_present(archive, tiny, tmp_path, caplog):
    table = pd.read_csv(archive, keep_default_na=False)[:12]
    table = table.assign(Befund=table.pop("terms"), Diagnose=["a"] * 6 + ["b"] * 6)
    table = table.assign(Befund=table["Befund"].replace("", "No ulcer."))
    (tmp_path / "words.toml").write_text('terms = ["nodule", "ulcer"]\nnegators.before = ["no"]')
    columns = {"report_column": "Befund", "label_column": "Diagnose", "images": archive.parent}
    cutis.train(table, vocabulary=tmp_path / "words.toml", **columns, **tiny).save(tmp_path / "m")
    model = cutis.load_model(tmp_path / "m")
    assert (model.labels, model.diagnoses.diagnoses) == (["nodule"], ("a", "b"))
    assert "unreliable: nodule" in caplog.text

    def ranked(rates):
        (tmp_path / "rates.csv").write_text(rates)
        return list(model.annotate(archive, tmp_path / "rates.csv")["diagnoses"])

    wide = "diagnosis,nodule,ulcer,horn cyst,nodule + ulcer\na,.9,.9,.1,.85\nb,.2,.1,.9,\n"
    assert ranked(wide) == ranked("diagnosis,nodule\na,.9\nb,.2\n")
    assert "no evidence for a diagnosis: ulcer, horn cyst" in caplog.text
    with pytest.raises(cutis.CutisError, match='no term "nodle"'):
        ranked("diagnosis,nodle\na,.9\nb,.2\n")
    with pytest.raises(cutis.CutisError, match="none of the model's terms"):
        ranked("diagnosis,ulcer\na,.9\nb,.2\n")


def test_bad_masks_are_refused(archive, tiny):
    with pytest.raises(cutis.CutisError, match='unknown term "nodle"'):
        cutis.evaluate(archive, mask_values={7: "nodle"}, folds=2, **tiny)
    table = pd.read_csv(archive, keep_default_na=False).assign(mask="0.png")
    with pytest.raises(cutis.CutisError, match="in colour"):
        cutis.evaluate(table, images=archive.parent, folds=2, **tiny)


@pytest.mark.parametrize("seed", range(4))
def test_outlines_hold_exactly_their_cells(seed):
    area = np.random.default_rng(seed).random((9, 12)) < 0.6
    centres = np.argwhere(np.ones_like(area))[:, ::-1] * 10 + 5
    inside = np.zeros(area.size, dtype=int)
    for outer, *holes in outlines(area, (120, 90)):
        assert all(ring[0] == ring[-1] for ring in (outer, *holes))
        inside += Outline(outer).contains_points(centres)
        inside -= sum(Outline(hole).contains_points(centres) for hole in holes)
    assert (inside == area.ravel()).all()


def test_a_run_records_a_shipped_vocabulary_by_its_name(archive, tiny, tmp_path):
    table = pd.read_csv(archive, keep_default_na=False)
    reports = np.where(table.pop("terms").str.contains("nodule"), "Spongiosis.", "No spongiosis.")
    table.assign(report=reports).to_csv(tmp_path / "r.csv", index=False)
    options = {"images": archive.parent, "vocabulary": "dermpath", "folds": 2, **tiny}
    run = cutis.evaluate(tmp_path / "r.csv", **options)
    assert "p_spongiosis" in run.predictions
    assert cutis.rerun(run).matches
