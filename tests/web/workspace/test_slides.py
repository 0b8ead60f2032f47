import io
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

import cutis
from cutis.report.explain.evidence import Evidence
from cutis.web.viewer.evidence_files import packed, unpacked
from cutis.web.viewer.overlays import term_layer, top_boxes
from cutis.web.viewer.tiles import Zoomable
from cutis.web.workspace.slide_folder import SlideFolder


def write_slide(path, pixels):
    scale = {"tile": (256, 256), "resolution": (20_000, 20_000), "resolutionunit": "CENTIMETER"}
    with tifffile.TiffWriter(path) as pyramid:
        pyramid.write(pixels, **scale)
        pyramid.write(pixels[::4, ::4], tile=(256, 256), subfiletype=1)


@pytest.fixture
def archive(tmp_path, sections):
    folder = tmp_path / "archive"
    (folder / "2026").mkdir(parents=True)
    write_slide(folder / "2026" / "slide.tif", np.asarray(Image.open(sections[0])))
    shutil.copy(sections[1], folder / "field.png")
    (folder / "notes.csv").write_text("image\n../outside/secret.png\n")
    return folder


def test_slides_are_scored_and_reviewed_where_they_lie(working, scaled, archive, tmp_path):
    def files():
        return {path: path.stat().st_mtime_ns for path in archive.rglob("*")}

    before, slide = files(), archive / "2026" / "slide.tif"
    with working([scaled], slides=SlideFolder(archive)) as team:
        assert [one["name"] for one in team.get("slides")] == ["2026/slide.tif", "field.png"]
        (case,), again = (team.post("slides", names=["2026/slide.tif"]).json() for _ in range(2))
        assert again == [case]
        result = team.wait("annotation")["cases"][0]["result"]
        expected = scaled.annotate(slide).filter(regex="^p_").iloc[0]
        assert (list(result["probabilities"].values()), result["mpp"]) == (list(expected), 0.5)
        term = scaled.labels[0]
        team.save([case], "terms", present=[term], offered=scaled.labels, confirmed=True)
        (tmp_path / "table.csv").write_bytes(team.http.get("downloads/corrections.csv").content)
        assert list(cutis.load_dataset(tmp_path / "table.csv").cases["content"]) == [slide]
        assert not team.workspace.file(case).exists()
    with working([], slides=SlideFolder(archive)) as team:
        assert team.get(f"cases/{case}/evidence", term=term)["top_tiles"]
        team.post("erasures", everything=True).raise_for_status()
    assert files() == before


def test_nothing_outside_the_folder_is_listed_or_read(working, archive, sections, tmp_path):
    (tmp_path / "outside").mkdir()
    secret = shutil.copy(sections[2], tmp_path / "outside" / "secret.png")
    (archive / "link.png").symlink_to(secret)
    (archive / "linked").symlink_to(secret.parent)
    (archive / "loop.png").symlink_to(archive / "loop.png")
    with working(slides=SlideFolder(archive)) as team:
        assert len(team.get("slides")) == 2
        outside = ["../outside/secret.png", str(secret), "link.png", "linked/secret.png"]
        for name in (*outside, "notes.csv", "2026", "loop.png", "a\0.png", "x" * 999):
            assert team.post("slides", names=[name]).status_code == 422, name
        (case,) = team.post("slides", names=["field.png"]).json()
        team.wait("annotation")
        shutil.copy(sections[3], archive / "field.png")
        assert "another file of this name" in team.http.get(f"cases/{case}/image").text
    with working() as team:
        assert "--slides DIR" in team.http.get(f"cases/{case}/image").text


@pytest.mark.parametrize("name", ["slide.tif", "field.png"])
def test_tiles_are_the_images_own_pixels(tmp_path, name):
    smooth = np.random.default_rng(0).integers(256, size=(6, 40, 3), dtype=np.uint8)
    whole = Image.fromarray(smooth).resize((5001, 701), Image.Resampling.BICUBIC)
    write_slide(tmp_path / "slide.tif", np.asarray(whole))
    whole.save(tmp_path / "field.png", compress_level=0)
    image = Zoomable(tmp_path / name)
    np.testing.assert_array_equal(image.tile(0, 9, 1), whole.crop((4608, 512, 5001, 701)))
    for level, column in [(1, 3), (2, 2), (4, 0)]:
        expected = whole.reduce(2**level).crop((512 * column, 0, 512 * column + 190, 40))
        tile = image.tile(level, column, 0).crop((0, 0, 190, 40))
        assert np.abs(np.asarray(tile, dtype=int) - np.asarray(expected)).mean() < 4
    with pytest.raises(cutis.CutisError, match="outside"):
        image.tile(0, 10, 0)


def test_evidence_lies_on_its_own_cells():
    regions = np.arange(32).reshape(4, 8) - 1
    scores = np.full((31, 1), -9.0)
    scores[[regions[1, 6], regions[3, 2]], 0] = 5, 3
    evidence = Evidence(["x"], np.ones(1), np.ones(1, bool), regions, scores, np.zeros(1))
    assert top_boxes(evidence, 0, (1600, 800))[:2] == [(1200, 200, 1400, 400), (400, 600, 600, 800)]
    Image.new("RGB", (1600, 800)).save(file := io.BytesIO(), "PNG")
    rings = term_layer(evidence, 0, Zoomable(file.getvalue())).outline
    assert sorted(np.ptp(ring, axis=0)[0] / 2 + min(ring)[0] for ring in rings) == [500, 1300]


def test_a_withheld_map_stays_withheld_and_another_models_is_not_shown(tmp_path):
    arrays = np.ones(2), np.ones(2, bool), np.zeros((1, 1), int), np.zeros((1, 2))
    (file := tmp_path / "1.npz").write_bytes(
        packed(Evidence(["x", "y"], *arrays, withheld={1: "it rests on x"}), "ours")
    )
    assert unpacked(file, "another") is None
    image = Zoomable(Image.new("RGB", (64, 64)))
    assert term_layer(unpacked(file, "ours"), 0, image).top_tiles
    with pytest.raises(cutis.CutisError, match="for y: it rests on x"):
        term_layer(unpacked(file, "ours"), 1, image)
