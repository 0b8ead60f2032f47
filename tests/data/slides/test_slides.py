import sys

import numpy as np
import pytest
import tifffile
from PIL import Image

from cutis.data.images.reading import read_image, read_with_size
from cutis.data.images.scales import recorded_scale, scale_of
from cutis.data.images.staining import BLANK, UNSTAINED, why_not_a_section
from cutis.data.slides import slide as slides
from cutis.data.slides.slide import is_slide, open_slide
from cutis.data.synthetic_biopsies import draw_section
from cutis.errors import CutisError, UnreadableImage

FIELD = draw_section(["acanthosis"], np.random.default_rng(0))
PIXELS = np.asarray(FIELD.resize((1280, 960)))
LAYOUTS = {
    "tiles": {"tile": (128, 128), "compression": "zlib"},
    "one strip": {},
    "deflated strips": {"rowsperstrip": 50, "compression": "zlib"},
    "lzw strips": {"rowsperstrip": 7, "compression": "lzw"},
    "jpeg strips": {"rowsperstrip": 64, "compression": "jpeg"},
}


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(slides, "LARGEST_FIELD", 1_000_000)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_flat_tiffs_are_streamed(layout, tmp_path, small_limit):
    path = tmp_path / "flat.tif"
    tifffile.imwrite(path, PIXELS, **LAYOUTS[layout])
    stored = tifffile.imread(path)
    assert is_slide(path)
    with open_slide(path) as slide:
        assert (
            np.asarray(slide.read((1000, 701, 1280, 960), (280, 259))) == stored[701:, 1000:]
        ).all()
    picture, size = read_with_size(path, None)
    assert size == (1280, 960)
    assert (np.asarray(picture) == stored).all()


def test_a_pyramid_is_read_from_the_level_that_suits(tmp_path):
    with tifffile.TiffWriter(tmp_path / "p.tif") as file:
        file.write(PIXELS, tile=(128, 128))
        file.write(np.full((240, 320, 3), 7, np.uint8), tile=(128, 128), subfiletype=1)
    assert is_slide(tmp_path / "p.tif")
    with open_slide(tmp_path / "p.tif") as slide:
        assert np.asarray(slide.read((0, 0, 512, 512), (128, 128))).max() == 7
        assert np.asarray(slide.read((0, 0, 512, 512), (256, 256))).mean() > 100


@pytest.mark.parametrize("layout", ["tiles", "one strip", "deflated strips"])
def test_a_truncated_slide_is_unreadable(layout, tmp_path, small_limit):
    path = tmp_path / "cut.tif"
    tifffile.imwrite(path, PIXELS, **LAYOUTS[layout])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnreadableImage, match="truncated"):
        read_image(path)


def test_a_missing_extra_names_its_command(tmp_path, monkeypatch):
    (tmp_path / "a.svs").write_text("no slide")
    with pytest.raises(UnreadableImage, match="not a slide"):
        read_image(tmp_path / "a.svs")
    monkeypatch.setitem(sys.modules, "openslide", None)
    with pytest.raises(CutisError, match=r'pip install "cutis\[slides\]"'):
        read_image(tmp_path / "a.svs")


@pytest.mark.parametrize(
    ("tags", "mpp"),
    [
        ({"resolution": (40_000, 40_000), "resolutionunit": "CENTIMETER"}, 0.25),
        ({"resolution": (50_800, 50_800), "resolutionunit": "INCH"}, 0.5),
        ({"resolution": (300, 300), "resolutionunit": "INCH"}, None),
        ({"resolution": (2, 2), "imagej": True, "metadata": {"unit": "um"}}, 0.5),
        ({"ome": True, "metadata": {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm"}}, 0.25),
        ({"description": "Aperio Image Library\n|AppMag = 40"}, 0.25),
        ({}, None),
    ],
)
def test_a_files_own_scale(tags, mpp, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS[:40, :40], **tags)
    assert recorded_scale(tmp_path / "a.tif") == mpp


def test_which_scale_wins(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, PIXELS[:40, :40], resolution=(40_000,) * 2, resolutionunit="CENTIMETER")
    assert scale_of(path, {"MPP": "0,3 µm", "magnification": "10x"}, 2) == 0.3
    assert scale_of(path, {"mpp": "", "magnification": "10x"}, 2) == 0.25
    assert scale_of(FIELD, {"Magnification": "x10"}, 2) == 1
    assert scale_of(FIELD, {}, 2) == 2
    for cells in ({"mpp": "high"}, {"mpp": "0"}, {"magnification": "400x"}):
        with pytest.raises(UnreadableImage, match="not a microscope's scale"):
            scale_of(FIELD, cells, 2)


def test_the_real_slide_agrees_with_openslide(real_data):
    import openslide

    path = real_data / "skin_he" / "CMU-1-Small-Region.svs"
    with openslide.OpenSlide(path) as theirs, open_slide(path) as ours:
        assert recorded_scale(path) == float(theirs.properties["openslide.mpp-x"])
        region = theirs.read_region((900, 1500), 0, (256, 256)).convert("RGB")
        assert ours.read((900, 1500, 1156, 1756), (256, 256)).tobytes() == region.tobytes()


def test_what_is_no_section():
    noise = np.random.default_rng(0).integers(256, size=(200, 200, 3), dtype=np.uint8)
    assert why_not_a_section(FIELD) is None
    assert why_not_a_section(Image.fromarray((PIXELS * (1, 0.95, 0.8)).astype(np.uint8))) is None
    for colour in ("white", "black", "pink"):
        assert why_not_a_section(Image.new("RGB", (300, 200), colour)) == BLANK
    assert why_not_a_section(FIELD.convert("L").convert("RGB")) == UNSTAINED
    assert why_not_a_section(Image.fromarray(noise)) == UNSTAINED
    brown = Image.merge("RGB", [FIELD.getchannel(band) for band in "RBG"])
    assert (why_not_a_section(brown), why_not_a_section(brown, h_and_e=False)) == (UNSTAINED, None)


def test_real_sections_pass_and_lesion_photos_do_not(real_data):
    def passing(pattern, step):
        files = sorted(real_data.glob(pattern))[::step]
        return np.mean([why_not_a_section(read_image(file, 512)) is None for file in files])

    assert passing("skin_he/*.jpg", 1) == 1
    assert passing("ham10000/**/*.jpg", 50) < 0.05
