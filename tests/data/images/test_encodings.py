"""One picture, however a TIFF, a DICOM file or a JPEG stores it."""

import io

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom import uid

from cutis.data.images import reading
from cutis.data.images.reading import read_image, read_photo
from cutis.errors import CutisError, UnreadableImage

ROWS, COLUMNS = np.mgrid[:64, :96]
SEEN = np.dstack([255 - 2 * COLUMNS, 3 * ROWS, 40 + ROWS + COLUMNS]).astype(np.uint8)
PLANES = np.moveaxis(SEEN, 2, 0)
DEEP = PLANES * np.uint16(257)
TWELVE_BITS = np.rint(PLANES * (4095 / 255)).astype(np.uint16)
YCBCR = np.asarray(Image.fromarray(SEEN).convert("YCbCr"))
OPAQUE = np.full_like(DEEP[:1], 65535)
RAMPS = [np.outer(np.eye(3)[k], np.arange(256)).astype(np.uint8) for k in range(3)]
NOISY = np.random.default_rng(0).integers(256, size=SEEN.shape, dtype=np.uint8)


def assert_shows(source, expected=SEEN, tolerance=0):
    assert np.abs(np.asarray(read_photo(source)).astype(int) - expected).max() <= tolerance


def planar(photometric="rgb", **options):
    return {"photometric": photometric, "planarconfig": "separate"} | options


def imagej(axes="CYX", **metadata):
    return {"imagej": True, "metadata": {"axes": axes} | metadata}


def ome(axes="CYX", **metadata):
    return {"ome": True, "photometric": "minisblack", "metadata": {"axes": axes} | metadata}


TIFFS = {
    "planar": (PLANES, planar()),
    "planar, 16 bits": (DEEP, planar()),
    "planar, big-endian LZW": (DEEP, planar(byteorder=">", compression="lzw", predictor=True)),
    "planar tiles": (DEEP, planar(tile=(32, 32), bigtiff=True)),
    "planar floats": (PLANES / np.float32(255), planar()),
    "planar with alpha": (np.vstack([DEEP, OPAQUE]), planar(extrasamples=["unassalpha"])),
    "planar, premultiplied": (np.vstack([DEEP, OPAQUE]), planar(extrasamples=["assocalpha"])),
    "planar CMYK": (np.vstack([65535 - DEEP, 0 * OPAQUE]), planar("separated")),
    "planar grey samples": (PLANES, planar("minisblack")),
    "planar and turned": (np.rot90(DEEP, axes=(1, 2)), planar(extratags=[(274, 3, 1, 6)])),
    "twelve bits": (TWELVE_BITS, planar(extratags=[(281, 3, 3, (4095,) * 3)])),
    "floats": (SEEN / 255, {"photometric": "rgb"}),
    "32 bits": (SEEN * np.uint32(0x01010101), {"photometric": "rgb"}),
    "jpeg 2000": (SEEN, {"compression": "jpeg2000"}),
    "webp": (SEEN, {"compression": "webp", "compressionargs": {"lossless": True}}),
    "bare pages": (PLANES, {"photometric": "minisblack", "metadata": None}),
    "tiled pages": (PLANES, {"photometric": "minisblack", "tile": (32, 32)}),
    "composite": (PLANES, imagej(mode="composite")),
    "composite stack": (np.stack([DEEP, DEEP // 2]), imagej("ZCYX", mode="composite")),
    "composite, blue first": (PLANES[::-1], imagej(mode="composite", LUTs=RAMPS[::-1])),
    "composite with ranges": (TWELVE_BITS, imagej(mode="composite", Ranges=(0, 4095) * 3)),
    "imagej channels": (PLANES, imagej()),
    "ome": (PLANES, ome()),
    "ome, depth inside": (np.stack([PLANES, PLANES // 2], axis=1), ome("CZYX")),
    "ome by name": (PLANES[::-1], ome(Channel={"Name": ["Blue", "Green", "Red"]})),
    "ome by colour": (PLANES[::-1], ome(Channel={"Color": [65535, 16711935, -16776961]})),
    "ome, twelve bits": (TWELVE_BITS, ome(SignificantBits=12)),
}


@pytest.mark.parametrize("name", TIFFS)
def test_tiff_layouts(name, tmp_path):
    pixels, options = TIFFS[name]
    tifffile.imwrite(path := tmp_path / "a.tif", pixels, **options)
    assert_shows(path)
    assert_shows(content := path.read_bytes())
    with pytest.raises(UnreadableImage):
        read_image(content[: len(content) // 4])


def test_a_tiffs_thumbnail_is_passed_over(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(NOISY[:20, :20], subfiletype=1, metadata=None)
        file.write(SEEN, metadata=None)
    assert_shows(tmp_path / "a.tif")


def test_depths_are_no_colours_and_two_channels_need_theirs(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", PLANES, **imagej("ZYX"))
    assert_shows(path, SEEN[..., :1])
    tifffile.imwrite(path, PLANES[:2], **imagej(mode="composite"))
    assert_shows(path, SEEN * (1, 1, 0))
    tifffile.imwrite(path, PLANES[:2], **ome())
    with pytest.raises(UnreadableImage, match="2 channels without colours"):
        read_image(path)


def test_a_layout_that_no_reader_knows_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PLANES, **planar("cielab"))
    with pytest.raises(UnreadableImage, match=r"does not read \(CIELAB\)"):
        read_image(tmp_path / "a.tif")


def jpeg(pixels=SEEN, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=98, **options)
    return file.getvalue()


def remarked(content, marker=b""):
    """With another marker in place of its first, which is JFIF's or Adobe's."""
    return content[:2] + marker + content[4 + int.from_bytes(content[4:6]) :]


def lossless(pixels, **options):
    same = {"colorspace": "RGB", "outcolorspace": "RGB"}
    stream = imagecodecs.jpeg8_encode(pixels, lossless=True, **same, **options)
    return (
        remarked(stream)
        .replace(b"R\x11\0G\x11\0B", b"\1\x11\0\2\x11\0\3", 1)
        .replace(b"\3R\0G\0B\0", b"\3\1\0\2\0\3\0", 1)
    )


ADOBE = b"\xff\xee\0\x0eAdobe\0d\0\0\0\0\1"
BASELINE = uid.JPEGBaseline8Bit
TWELVE = np.ascontiguousarray(np.moveaxis(TWELVE_BITS, 0, 2))
FRAMES = {
    "jfif": (BASELINE, "YBR_FULL_422", jpeg),
    "adobe": (BASELINE, "YBR_FULL_422", lambda: remarked(jpeg(), ADOBE)),
    "adobe, tagged rgb": (BASELINE, "RGB", lambda: remarked(jpeg(subsampling=0), ADOBE)),
    "no marker": (BASELINE, "YBR_FULL", lambda: remarked(jpeg(subsampling=0))),
    "jfif, tagged rgb": (BASELINE, "RGB", jpeg),
    "rgb": (BASELINE, "RGB", lambda: jpeg(keep_rgb=True)),
    "rgb, tagged ybr": (BASELINE, "YBR_FULL", lambda: jpeg(keep_rgb=True)),
    "no end marker": (BASELINE, "YBR_FULL_422", lambda: jpeg()[:-2]),
    "12 bits": (
        uid.JPEGExtended12Bit,
        "YBR_FULL",
        lambda: imagecodecs.jpeg8_encode(TWELVE, 98, bitspersample=12),
    ),
    "lossless": (uid.JPEGLosslessSV1, "RGB", lambda: lossless(SEEN)),
    "lossless ybr": (uid.JPEGLossless, "YBR_FULL", lambda: lossless(YCBCR)),
    "jpeg-ls": (uid.JPEGLSLossless, "RGB", lambda: imagecodecs.jpegls_encode(SEEN)),
    "jpeg-ls ybr": (uid.JPEGLSLossless, "YBR_FULL", lambda: imagecodecs.jpegls_encode(YCBCR)),
    "jpeg 2000": (uid.JPEG2000Lossless, "YBR_RCT", lambda: imagecodecs.jpeg2k_encode(SEEN)),
    "jpeg 2000, 12 bits": (
        uid.JPEG2000Lossless,
        "YBR_RCT",
        lambda: imagecodecs.jpeg2k_encode(TWELVE, codecformat="j2k", bitspersample=12),
    ),
    "htj2k": (uid.HTJ2KLossless, "YBR_RCT", lambda: imagecodecs.htj2k_encode(SEEN)),
    "jpeg xl": ("1.2.840.10008.1.2.4.110", "RGB", lambda: imagecodecs.jpegxl_encode(SEEN)),
}


def dicom(syntax, kind, frame, pixels=SEEN, bits=8):
    record = pydicom.Dataset()
    record.SOPClassUID = uid.VLPhotographicImageStorage
    record.set_pixel_data(pixels, "RGB" if pixels.ndim == 3 else kind, bits)
    record.PhotometricInterpretation, record.file_meta.TransferSyntaxUID = kind, syntax
    record.PixelData = pydicom.encaps.encapsulate([frame])
    record["PixelData"].is_undefined_length = True
    record.preamble, encoding = bytes(128), {"implicit_vr": False, "little_endian": True}
    pydicom.dcmwrite(file := io.BytesIO(), record, force_encoding=True, **encoding)
    return file.getvalue()


@pytest.mark.parametrize("name", FRAMES)
def test_dicom_compressions(name):
    syntax, kind, encode = FRAMES[name]
    frame, depth = bytes(encode()), (TWELVE, 12) if "12" in name else ()
    assert_shows(dicom(syntax, kind, frame, *depth), tolerance=6)
    with pytest.raises(UnreadableImage):
        read_image(dicom(syntax, kind, frame[: len(frame) * 4 // 5], *depth))


def test_signed_grey_dicom_and_video():
    signed = SEEN[..., 0].astype(np.int16) - 200
    frame = imagecodecs.jpegls_encode(signed.view(np.uint16) & 0xFFF)
    spread = (SEEN[..., :1] - 65.0) * 255 / 190
    assert_shows(dicom(uid.JPEGLSLossless, "MONOCHROME2", frame, signed, 12), spread, 1)
    with pytest.raises(UnreadableImage, match=r"MPEG2.*does not read"):
        read_image(dicom(uid.MPEG2MPML, "YBR_PARTIAL_420", b"film"))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_needs_every_pixel_but_no_end_marker(options):
    whole = jpeg(NOISY, **options)
    for side in (None, 8):
        for kept in (whole[:-2], whole[:-1]):
            assert read_image(kept, side) == read_image(whole, side)
    at_markers = [k for k in range(len(whole) - 2) if whole[k] == 255 and whole[k + 1] > 0]
    for end in (*at_markers, len(whole) // 2, len(whole) - 12):
        with pytest.raises(UnreadableImage):
            read_image(whole[:end])


def test_a_path_may_be_text_and_anything_else_is_the_callers_mistake(tmp_path):
    Image.fromarray(SEEN).save(tmp_path / "a.png")
    assert_shows(str(tmp_path / "a.png"))
    with pytest.raises(CutisError, match="not list") as raised:
        read_image([tmp_path / "a.png"])
    assert not isinstance(raised.value, UnreadableImage)


@pytest.mark.parametrize(
    ("own", "content"),
    [
        ("reading.as_seen", jpeg()),
        ("reading.check_pixels", jpeg()),
        ("dicom_codecs._with_sign", dicom(BASELINE, "YBR_FULL", jpeg())),
    ],
    ids=["colours", "limit", "dicom"],
)
def test_our_own_mistake_is_not_blamed_on_the_file(own, content, monkeypatch):
    monkeypatch.setattr(f"cutis.data.images.{own}", None)
    with pytest.raises(TypeError, match="not callable"):
        reading.read_image(content)
