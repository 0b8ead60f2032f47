"""Each scanner's format gives its scan at its own scale, and never the label beside it."""

import io
import struct
import sys
import zlib

import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom import uid

from cutis.data.images.reading import (
    cache_key,
    content_digest,
    images_among,
    read_image,
    read_photo,
)
from cutis.data.images.scales import recorded_scale
from cutis.data.layouts.image_paths import files_under
from cutis.data.slides.slide import is_slide, open_slide
from cutis.data.synthetic_biopsies import draw_section
from cutis.errors import CutisError, UnreadableImage

SIDE, TILE = 512, 128
SCAN = np.asarray(draw_section(["acanthosis"], np.random.default_rng(0)).resize((SIDE, SIDE)))
HALF = np.asarray(Image.fromarray(SCAN).reduce(2))
LABEL = np.full((600, 640, 3), (20, 200, 20), np.uint8)
"""Larger than the scan, so that size alone does not tell them apart."""
TILED = {"tile": (TILE, TILE), "metadata": None}
HALF_MICRON = {"resolution": (20_000, 20_000), "resolutionunit": "CENTIMETER"}


def jpeg(pixels, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=98, subsampling=0, **options)
    return file.getvalue()


def tiles(pixels):
    starts = range(0, len(pixels), TILE)
    return [pixels[y : y + TILE, x : x + TILE] for y in starts for x in starts]


def ventana(path, label_tile=(TILE, TILE)):
    xmp = b'<iScan Magnification="20" ScanRes="0.5"/>\0'
    with tifffile.TiffWriter(path) as file:
        tags = {"description": "Label Image", "extratags": [(700, 1, len(xmp), xmp)]}
        file.write(LABEL, tile=label_tile, metadata=None, **tags)
        file.write(SCAN, description="level=0 mag=20 quality=90", **TILED)
        file.write(HALF, description="level=1 mag=10 quality=90", **TILED)


def leica(path):
    def image(levels, view):
        pixels = "".join(f'<dimension sizeX="{x}" sizeY="{y}" ifd="{n}"/>' for x, y, n in levels)
        return (
            f"<image><pixels>{pixels}</pixels>"
            '<view sizeX="{}" sizeY="{}" offsetX="{}" offsetY="{}"/><scanSettings>'.format(*view)
            + "<objectiveSettings><objective>20</objective></objectiveSettings>"
            "<illuminationSettings><illuminationSource>brightfield</illuminationSource>"
            "</illuminationSettings></scanSettings></image>"
        )

    description = (
        '<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        '<collection sizeX="1280000" sizeY="1200000">'
        + image([(640, 600, 0)], (1_280_000, 1_200_000, 0, 0))
        + image([(512, 512, 1), (256, 256, 2)], (256_000, 256_000, 500_000, 300_000))
        + "</collection></scn>"
    )
    with tifffile.TiffWriter(path) as file:
        file.write(LABEL, description=description, **TILED)
        file.write(SCAN, **TILED, **HALF_MICRON)
        file.write(HALF, **TILED)


def philips(path):
    spacing = '<Attribute Name="DICOM_PIXEL_SPACING">"0.0005" "0.0005"</Attribute>'
    description = (
        '<DataObject ObjectType="DPUfsImport"><Attribute Name="PIM_DP_SCANNED_IMAGES"><Array>'
        '<DataObject ObjectType="DPScannedImage"><Attribute Name="PIM_DP_IMAGE_TYPE">WSI'
        f'</Attribute>{spacing}<Attribute Name="PIIM_PIXEL_DATA_REPRESENTATION_SEQUENCE"><Array>'
        f'<DataObject ObjectType="PixelDataRepresentation">{spacing}</DataObject></Array>'
        "</Attribute></DataObject></Array></Attribute></DataObject>"
    )
    tifffile.imwrite(path, SCAN, description=description, software="Philips DP v1.0", **TILED)


def aperio(path):
    tifffile.imwrite(path, SCAN, description="Aperio Image Library\n|MPP = 0.5", **TILED)


def dicom_file(path, pixels, series, flavour="VOLUME"):
    frames = tiles(pixels) if flavour == "VOLUME" else [pixels]
    record, measures, groups = pydicom.Dataset(), pydicom.Dataset(), pydicom.Dataset()
    record.SOPClassUID = uid.VLWholeSlideMicroscopyImageStorage
    record.set_pixel_data(np.squeeze(frames), "RGB", 8)
    measures.PixelSpacing = [round(0.0005 * SIDE / len(pixels), 6)] * 2
    groups.PixelMeasuresSequence = [measures]
    record.SharedFunctionalGroupsSequence = [groups]
    record.TotalPixelMatrixRows, record.TotalPixelMatrixColumns = pixels.shape[:2]
    record.ImageType = ["ORIGINAL", "PRIMARY", flavour, "NONE"]
    record.SeriesInstanceUID, record.NumberOfFrames = series, len(frames)
    record.DimensionOrganizationType, record.TotalPixelMatrixFocalPlanes = "TILED_FULL", 1
    record.save_as(path, enforce_file_format=True)


def dicom(path, scan=SCAN, series="1.2.3"):
    """`path` is the label, from which OpenSlide finds the rest of the series."""
    dicom_file(path, LABEL[:100, :100], series, "LABEL")
    dicom_file(path.with_name(f"{path.stem}-full"), scan, series)
    dicom_file(path.with_name(f"{path.stem}-half.dcm"), HALF, series)


def mirax(path, scan=SCAN):
    path.write_bytes(jpeg(LABEL))
    (folder := path.with_suffix("")).mkdir(exist_ok=True)
    packed = [jpeg(tile) for tile in tiles(scan)]
    (folder / "Data0000.dat").write_bytes(b"".join(packed))
    starts = np.cumsum([0, *map(len, packed)])
    entries = [n for k, tile in enumerate(packed) for n in (k, starts[k], len(tile), 0)]
    numbers = [15, 0, 19, 0, 27, len(packed), 0, *entries]
    (folder / "Index.dat").write_bytes(b"01.02id" + struct.pack(f"<{len(numbers)}i", *numbers))
    settings = """
        [GENERAL] SLIDE_VERSION=1.9 SLIDE_ID=id IMAGENUMBER_X=4 IMAGENUMBER_Y=4
        OBJECTIVE_MAGNIFICATION=20 SLIDE_TYPE=SLIDE_TYPE_BRIGHTFIELD
        [HIERARCHICAL] HIER_COUNT=1 NONHIER_COUNT=1 INDEXFILE=Index.dat
        HIER_0_NAME=Slide~zoom~level HIER_0_COUNT=1 HIER_0_VAL_0_SECTION=LEVEL
        NONHIER_0_NAME=none NONHIER_0_COUNT=1 NONHIER_0_VAL_0=none
        [DATAFILE] FILE_COUNT=1 FILE_0=Data0000.dat
        [LEVEL] OVERLAP_X=0 OVERLAP_Y=0 MICROMETER_PER_PIXEL_X=0.5 MICROMETER_PER_PIXEL_Y=0.5
        IMAGE_FORMAT=JPEG IMAGE_FILL_COLOR_BGR=16777215 DIGITIZER_WIDTH=128 DIGITIZER_HEIGHT=128
        IMAGE_CONCAT_FACTOR=0
    """
    (folder / "Slidedat.ini").write_text("\n".join(settings.split()).replace("~", " "))


def vms(path):
    for name, pixels in (("scan", SCAN), ("map", HALF), ("macro", LABEL)):
        (path.parent / f"{name}.jpg").write_bytes(jpeg(pixels, restart_marker_blocks=16))
    path.write_text(
        "[Virtual Microscope Specimen]\nNoLayers=1\nNoJpegColumns=1\nNoJpegRows=1\n"
        "ImageFile=scan.jpg\nMapFile=map.jpg\nMacroImage=macro.jpg\n"
        "PhysicalWidth=256000\nPhysicalHeight=256000\n"
    )


def ome(path, axes="YXS", kind=np.uint8, label_first=False, scans=1, **options):
    def stored(pixels):
        deep = pixels.astype(kind) * kind(np.iinfo(kind).max // 255)
        return deep if axes == "YXS" else np.moveaxis(deep, 2, 0)

    options |= {"tile": (TILE, TILE), "photometric": "minisblack" if axes == "CYX" else "rgb"}
    with tifffile.TiffWriter(path, ome=True) as file:
        if label_first:
            file.write(LABEL, tile=(TILE, TILE), metadata={"Name": "label", "PhysicalSizeX": 9})
        for _ in range(scans):
            metadata = {"axes": axes, "PhysicalSizeX": 0.5}
            file.write(stored(SCAN), subifds=1, metadata=metadata, **options)
            file.write(stored(HALF), subfiletype=1, **options)


def sparse(path):
    """The scan lies in the lower right quarter, and the other tiles were never written."""
    whole = np.pad(SCAN, ((SIDE, 0), (SIDE, 0), (0, 0)))
    written = (zlib.compress(tile.tobytes()) if tile.any() else b"" for tile in tiles(whole))
    options = {"shape": whole.shape, "dtype": "u1", "compression": "zlib"}
    tifffile.imwrite(path, written, **options, **TILED, **HALF_MICRON)


SLIDES = {
    "ventana.bif": ventana,
    "ventana with its label in strips.tif": lambda path: ventana(path, None),
    "ventana.jpg": ventana,
    "leica.scn": leica,
    "leica.tif": leica,
    "leica": leica,
    "philips.tiff": philips,
    "aperio.tif": aperio,
    "label.dcm": dicom,
    "mirax.mrxs": mirax,
    "hamamatsu.vms": vms,
    "sparse.tif": sparse,
    "rgb.ome.tif": ome,
    "pages.ome.tif": lambda path: ome(path, "CYX", compression="zlib"),
    "jpeg pages.ome.tif": lambda path: ome(path, "CYX", compression="jpeg"),
    "planar.ome.tif": lambda path: ome(path, "SYX", compression="lzw"),
    "planar jpeg.ome.tif": lambda path: ome(path, "SYX", compression="jpeg"),
    "deep.ome.tif": lambda path: ome(path, "SYX", np.uint16),
    "jpeg2000.ome.tif": lambda path: ome(path, compression="jpeg2000"),
    "jpegxl.ome.tif": lambda path: ome(path, compression="jpegxl"),
    "label first.ome.tif": lambda path: ome(path, label_first=True),
}


@pytest.fixture(params=SLIDES)
def slide(request, tmp_path):
    SLIDES[request.param](tmp_path / request.param)
    return tmp_path / request.param


def distance(picture, pixels):
    return np.abs(np.asarray(picture).astype(int) - pixels).mean()


def test_the_scan_is_read_within_its_bounds_and_at_its_scale(slide):
    assert recorded_scale(slide) == pytest.approx(0.5)
    assert distance(read_image(slide), SCAN) < 2
    with open_slide(slide) as opened:
        assert opened.size == (SIDE, SIDE)
        assert distance(opened.read((100, 200, 400, 512), (300, 312)), SCAN[200:, 100:400]) < 2
        assert distance(opened.read((100, 200, 400, 512), (150, 156)), HALF[100:, 50:200]) < 4


def test_without_openslide_nothing_of_a_slide_is_read(slide, monkeypatch):
    monkeypatch.setitem(sys.modules, "openslide", None)
    with pytest.raises(CutisError, match=r"cutis\[slides\]"):
        read_image(slide)
    with pytest.raises(UnreadableImage, match="a whole slide"):
        read_photo(slide)
    if slide.suffix != ".mrxs":  # Its bytes are an ordinary JPEG.
        with pytest.raises(UnreadableImage, match="a whole slide"):
            read_image(slide.read_bytes())


def test_a_folder_holds_a_slide_once(slide):
    Image.fromarray(SCAN).save(field := slide.with_name("field.jpg"))
    (found,) = set(images_among(files_under(slide.parent))) - {field}
    assert is_slide(found)
    assert distance(read_image(found), SCAN) < 2


@pytest.mark.parametrize("kept", [0.1, 0.5, 0.6, 0.9])
@pytest.mark.parametrize("name", [name for name in SLIDES if name.endswith("tif")])
def test_a_cut_slide_is_refused_or_still_gives_its_scan(name, kept, tmp_path):
    SLIDES[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    try:
        picture = read_image(path)
    except UnreadableImage:
        return
    assert distance(picture, SCAN) < 2


def test_two_dicom_series_in_a_folder_are_two_slides(tmp_path):
    dicom(tmp_path / "a.dcm")
    dicom(tmp_path / "b.dcm", series="1.2.4")
    assert [file.name for file in images_among(files_under(tmp_path))] == ["a-full", "b-full"]


def test_a_label_or_preview_without_its_scan_is_refused(tmp_path):
    (tmp_path / "a.mrxs").write_bytes(jpeg(LABEL))
    dicom_file(tmp_path / "a.dcm", LABEL, "1.2.3", "LABEL")
    tifffile.imwrite(tmp_path / "a.vsi", LABEL)
    tifffile.imwrite(tmp_path / "a.tif", LABEL, tile=(TILE, TILE), description="Label Image")
    causes = {"a.mrxs": "only the preview", "a.dcm": "No pyramid", "a.vsi": "OME", "a.tif": "label"}
    for name, cause in causes.items():
        with pytest.raises(UnreadableImage, match=cause):
            read_image(tmp_path / name)


def test_a_file_of_several_scans_is_refused(tmp_path):
    ome(tmp_path / "a.ome.tif", scans=2)
    with pytest.raises(UnreadableImage, match="holds 2 scans"):
        read_image(tmp_path / "a.ome.tif")


@pytest.mark.parametrize(("write", "name"), [(mirax, "a.mrxs"), (dicom, "a.dcm")])
def test_the_cache_key_covers_every_file_of_a_slide(write, name, tmp_path):
    paths = [tmp_path / "one" / name, tmp_path / "other" / name]
    for path, scan in zip(paths, (SCAN, 255 - SCAN), strict=True):
        path.parent.mkdir()
        write(path, scan)
    paths[1].write_bytes(paths[0].read_bytes())
    (digest,) = set(map(content_digest, paths))
    assert len({digest, *(cache_key(path, digest) for path in paths)}) == 3
    assert distance(read_image(paths[1]), 255 - SCAN) < 2
