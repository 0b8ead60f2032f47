import io
import struct
import zlib

import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image, ImageCms
from pydicom import uid

from cutis.data.images.reading import content_digest, looks_like_image, read_image
from cutis.errors import UnreadableImage

COLOURS = np.array([[[200, 60, 40], [60, 160, 90]], [[40, 70, 190], [220, 200, 170]]], np.uint8)
SEEN = COLOURS.repeat(32, axis=0).repeat(48, axis=1)
GREY = SEEN[..., 0]
STORED = {
    1: SEEN,
    2: SEEN[:, ::-1],
    3: SEEN[::-1, ::-1],
    4: SEEN[::-1],
    5: SEEN.swapaxes(0, 1),
    6: np.rot90(SEEN),
    7: SEEN[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(SEEN, -1),
}
"""The pixels that each EXIF orientation stores for the picture that is seen."""


def assert_shows(source, expected, tolerance=4):
    picture = read_image(source)
    assert (picture.mode, picture.size, picture.info) == ("RGB", (96, 64), {})
    assert not picture.getexif()
    centres = np.asarray(picture)[16::32, 24::48].astype(int)
    assert abs(centres - np.atleast_3d(expected)[16::32, 24::48]).max() <= tolerance


def saved(picture, path, **options):
    picture.save(path, **options)
    return path


@pytest.mark.parametrize("suffix", ["jpg", "tif", "png", "webp", "heic", "avif"])
def test_every_orientation(tmp_path, suffix):
    for orientation, pixels in STORED.items():
        exif = Image.Exif()
        exif.update({274: orientation, 315: "A. Patient"})
        path = saved(Image.fromarray(pixels), tmp_path / f"a.{suffix}", exif=exif.tobytes())
        assert_shows(path, SEEN)
        with Image.open(path) as opened:
            assert_shows(opened, SEEN)


def test_a_compressed_tiff_is_turned_once(tmp_path):
    picture = Image.fromarray(STORED[6])
    assert_shows(
        saved(picture, tmp_path / "a.tif", tiffinfo={274: 6}, compression="tiff_lzw"), SEEN
    )


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        *(("RGB", suffix) for suffix in ("bmp", "jfif")),
        *(("RGBA", suffix) for suffix in ("png", "tif", "webp", "heic")),
        *(("P", suffix) for suffix in ("png", "tif", "bmp")),
        ("CMYK", "jpg"),
        ("CMYK", "tif"),
        ("LAB", "tif"),
        ("L", "jpg"),
        ("LA", "png"),
    ],
)
def test_colour_modes(tmp_path, mode, suffix):
    pixels = GREY if mode in ("L", "LA") else SEEN
    picture = Image.fromarray(pixels).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert_shows(saved(picture, tmp_path / f"a.{suffix}"), pixels)


def test_transparency_shows_white(tmp_path):
    half = Image.fromarray(np.dstack([SEEN, np.full_like(GREY, 128)]))
    assert_shows(saved(half, tmp_path / "a.png"), SEEN / 2 + 127.5, 1)
    palette = Image.fromarray(SEEN).quantize(4)
    expected = SEEN.copy()
    expected[:32, :48] = 255
    path = saved(palette, tmp_path / "b.png", transparency=palette.getpixel((0, 0)))
    assert_shows(path, expected, 0)


def test_sixteen_bits_and_floats(tmp_path):
    assert_shows(saved(Image.fromarray(GREY * np.uint16(257)), tmp_path / "a.png"), GREY, 0)
    for pixels, order in ((SEEN, "<"), (GREY, "<"), (GREY, ">")):
        tifffile.imwrite(tmp_path / "a.tif", pixels * np.uint16(257), byteorder=order)
        assert_shows(tmp_path / "a.tif", pixels, 0)
    for array in (SEEN, SEEN / 255, SEEN.astype(float), SEEN * np.uint16(257), GREY[..., None]):
        assert_shows(array, SEEN if array.shape[2] == 3 else GREY, 0)
    with pytest.raises(UnreadableImage, match="height, width, channels"):
        read_image(SEEN.transpose(2, 0, 1))


def swapped_profile():
    """sRGB with its red and blue primaries exchanged."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        *(("RGB", s) for s in ("jpg", "png", "tif", "webp", "heic", "avif")),
        ("RGBA", "png"),
        ("P", "png"),
    ],
)
def test_colour_profiles(tmp_path, mode, suffix):
    picture = Image.fromarray(SEEN[..., ::-1]).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert_shows(saved(picture, tmp_path / f"a.{suffix}", icc_profile=swapped_profile()), SEEN)


def test_a_broken_or_unsuited_profile_and_broken_tags_are_ignored(tmp_path):
    path = tmp_path / "a.jpg"
    assert_shows(saved(Image.fromarray(SEEN), path, icc_profile=b"broken"), SEEN)
    assert_shows(saved(Image.fromarray(GREY), path, icc_profile=swapped_profile()), GREY)
    for path in (tmp_path / "a.jpg", tmp_path / "a.png", tmp_path / "a.webp"):
        assert_shows(saved(Image.fromarray(SEEN), path, exif=b"Exif\0\0broken tags"), SEEN)


def test_a_callers_picture_is_left_as_it_was():
    picture = Image.fromarray(SEEN)
    picture.info["comment"] = "mine"
    assert read_image(picture) is not picture
    assert picture.info == {"comment": "mine"}


def test_reduced_decoding_keeps_the_side_needed(tmp_path):
    path = saved(Image.fromarray(SEEN).resize((1500, 1000)), tmp_path / "a.jpg")
    assert read_image(path, side_needed=224).size == (375, 250)


def dicom(path, pixels, kind, bits=8, syntax=None, **tags):
    record = pydicom.Dataset()
    record.SOPClassUID = uid.VLPhotographicImageStorage
    record.set_pixel_data(pixels, kind, bits)
    record.update(tags)
    if syntax == uid.JPEGBaseline8Bit:
        stream = io.BytesIO()
        Image.fromarray(pixels).save(stream, "JPEG", quality=95, subsampling="4:2:2")
        record.PixelData = pydicom.encaps.encapsulate([stream.getvalue()])
        record.PhotometricInterpretation = "YBR_FULL_422"
        record.file_meta.TransferSyntaxUID = syntax
    elif syntax == uid.RLELossless:
        record.compress(syntax)
    elif syntax:
        record.file_meta.TransferSyntaxUID = syntax
    record.save_as(path, enforce_file_format=True)
    return path


def test_dicom_in_colour(tmp_path):
    path = tmp_path / "IM0001"
    deflated = uid.DeflatedExplicitVRLittleEndian
    for syntax in (None, uid.JPEGBaseline8Bit, uid.RLELossless, deflated):
        assert_shows(dicom(path, SEEN, "RGB", syntax=syntax), SEEN)
    assert looks_like_image(path)
    assert_shows(dicom(path, np.asarray(Image.fromarray(SEEN).convert("YCbCr")), "YBR_FULL"), SEEN)
    assert_shows(dicom(path, SEEN * np.uint16(257), "RGB", 16), SEEN, 0)
    assert_shows(dicom(path, SEEN[..., ::-1].copy(), "RGB", ICCProfile=swapped_profile()), SEEN)
    assert_shows(dicom(path, np.stack([SEEN, 255 - SEEN]), "RGB"), SEEN, 0)
    for syntax in (None, deflated):
        large = dicom(path, SEEN.repeat(10, 0).repeat(10, 1), "RGB", syntax=syntax)
        assert (np.asarray(read_image(large))[::10, ::10] == SEEN).all()


def test_dicom_with_a_palette(tmp_path):
    tags = {}
    for name, levels in zip(("Red", "Green", "Blue"), COLOURS.reshape(4, 3).T, strict=True):
        tags[f"{name}PaletteColorLookupTableDescriptor"] = [4, 0, 16]
        tags[f"{name}PaletteColorLookupTableData"] = (levels.astype("<u2") * 257).tobytes()
    indices = np.arange(4, dtype=np.uint8).reshape(2, 2).repeat(32, 0).repeat(48, 1)
    assert_shows(dicom(tmp_path / "a.dcm", indices, "PALETTE COLOR", **tags), SEEN, 0)


def test_dicom_in_grey(tmp_path):
    path, deep = tmp_path / "a.dcm", GREY.astype(np.uint16) * 2 + 1000
    assert_shows(dicom(path, GREY, "MONOCHROME2"), GREY, 0)
    assert_shows(dicom(path, 255 - GREY, "MONOCHROME1"), GREY, 0)
    assert_shows(dicom(path, deep, "MONOCHROME2", 12, WindowCenter=1255, WindowWidth=510), GREY, 1)
    assert_shows(dicom(path, deep, "MONOCHROME2", 16), (GREY - 40.0) * 255 / 180, 1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "suffix", ["jpg", "png", "tif", "bmp", "webp", "heic", "avif", "dcm", "dicom"]
)
def test_truncated_files_are_errors(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(256, size=SEEN.shape, dtype=np.uint8)
    path = tmp_path / f"a.{suffix}"
    if suffix.startswith("d"):
        dicom(path, noise, "RGB", syntax=uid.JPEGBaseline8Bit if suffix == "dcm" else None)
    else:
        Image.fromarray(noise).save(path)
    content = path.read_bytes()
    for kept in (0, 0.02, 0.5, 0.95):
        path.write_bytes(content[: int(kept * len(content))])
        for side in (None, 1):
            with pytest.raises(UnreadableImage):
                read_image(path, side)


def test_missing_files_and_other_files_are_named(tmp_path):
    (tmp_path / "a.jpg").write_text("<html>")
    with pytest.raises(UnreadableImage, match="not an image"):
        read_image(tmp_path / "a.jpg")
    for path in (tmp_path / "b.jpg", tmp_path):
        with pytest.raises(UnreadableImage, match="no such file"):
            content_digest(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [12_000, 60_000])
def test_oversized_pictures_are_refused_from_their_header(tmp_path, side):
    content = bytearray(saved(Image.fromarray(SEEN), tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    record = dicom(tmp_path / "a.dcm", SEEN, "RGB", Rows=side, Columns=side)
    for path in (tmp_path / "a.png", record):
        with pytest.raises(UnreadableImage, match="over the limit of 120 megapixels"):
            read_image(path)


def test_deflated_dicom_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr("cutis.data.images.dicom.LARGEST_UNPACKED", 1 << 20)
    blank = np.zeros((700, 700, 3), np.uint8)
    path = dicom(tmp_path / "a.dcm", blank, "RGB", syntax=uid.DeflatedExplicitVRLittleEndian)
    with pytest.raises(UnreadableImage, match="unpacks to over the limit of 1 MB"):
        read_image(path)
