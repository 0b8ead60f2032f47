"""Small files that declare or unpack to far too much are refused within a little memory."""

import io
import struct
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import openpyxl
import pydicom
import pytest
from PIL import Image, PngImagePlugin

from cutis.storage.archive import ARRAYS, DOCUMENT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")

CAPPED = """
import importlib, resource, cutis
read = getattr(importlib.import_module(f"cutis.{module}"), function)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (400 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
try:
    read(path)
except cutis.CutisError as error:
    print(error)
"""
PICTURE = Image.fromarray(np.random.default_rng(0).integers(256, size=(72, 80, 3), dtype=np.uint8))
SIDE = 13_000
"""Over the limit of cutis, but under Pillow's own."""


@pytest.fixture
def refusal(child, tmp_path):
    def read(module, function, name, content):
        (tmp_path / name).write_bytes(content)
        done = child(CAPPED, module=module, function=function, path=tmp_path / name)
        assert done.status == 0, done.stderr
        return done.stdout

    return read


def encoded(kind, **options):
    import cutis.data.images.reading  # noqa: F401  It registers HEIF.

    PICTURE.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def overwritten(content, mark, offset, new):
    at = content.index(mark) + offset
    return content[:at] + new + content[at + len(new) :]


def png():
    header = b"IHDR" + struct.pack(">IIBBBBB", SIDE, SIDE, 8, 2, 0, 0, 0)
    return overwritten(encoded("PNG"), b"IHDR", 0, header + struct.pack(">I", zlib.crc32(header)))


def png_text():
    text = PngImagePlugin.PngInfo()
    text.add_text("note", " " * (20 << 20), zip=True)
    return encoded("PNG", pnginfo=text)


def jpeg():
    return overwritten(encoded("JPEG"), b"\xff\xc0", 5, struct.pack(">HH", SIDE, SIDE))


def tiff():
    content = encoded("TIFF", compression="tiff_adobe_deflate")
    for tag in (256, 257):
        content = overwritten(content, struct.pack("<HHI", tag, 3, 1), 8, struct.pack("<H", SIDE))
    return content


def webp():
    return overwritten(encoded("WEBP"), b"\x9d\x01\x2a", 3, struct.pack("<HH", SIDE, SIDE))


def heic():
    return overwritten(encoded("HEIF"), b"ispe", 8, struct.pack(">II", SIDE, SIDE))


def dicom(frame=None, **tags):
    record = pydicom.Dataset()
    record.set_pixel_data(np.asarray(PICTURE), "RGB", 8)
    record.SOPClassUID = pydicom.uid.VLPhotographicImageStorage
    if frame:
        record.file_meta.TransferSyntaxUID = pydicom.uid.JPEGBaseline8Bit
        record.PixelData = pydicom.encaps.encapsulate([frame])
    record.update(tags)
    record.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


IMAGES = {
    "png": (png, "over the limit"),
    "png text": (png_text, "too large"),
    "jpeg": (jpeg, "over the limit"),
    "tiff": (tiff, "over the limit"),
    "webp": (webp, "decoder"),  # Pillow reserves its canvas before it tells the size.
    "heic": (heic, "over the limit"),
    "dicom": (lambda: dicom(Rows=SIDE, Columns=SIDE), "over the limit"),
    "dicom around a larger jpeg": (lambda: dicom(jpeg()), "over the limit"),
}


@pytest.mark.parametrize("kind", IMAGES)
def test_images(refusal, kind):
    make, cause = IMAGES[kind]
    assert cause in refusal("data.images.reading", "read_image", "photo", make())


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression, compresslevel=1) as archive:
        for name, pieces in members.items():
            with archive.open(name, "w") as member:
                for piece in pieces:
                    member.write(piece.encode() if isinstance(piece, str) else piece)
    return file.getvalue()


def excel(*rows, after="", strings="<sst><si><t>image</t></si></sst>"):
    openpyxl.Workbook().save(file := io.BytesIO())
    with zipfile.ZipFile(file) as empty:
        members = {name: [empty.read(name)] for name in empty.namelist()}
    start = '<worksheet><sheetData><row r="1"><c r="A1" t="s"><v>0</v></c></row>'
    members["xl/worksheets/sheet1.xml"] = [start, *rows, f"</sheetData>{after}</worksheet>"]
    return zipped(members | {"xl/sharedStrings.xml": [strings]})


def open_document(cell, rows=1):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="a"><table:table-row table:number-rows-repeated="{rows}">'
        f'<table:table-cell office:value-type="string"><text:p>{cell}</text:p></table:table-cell>'
        "</table:table-row></table:table>"
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": [kind], "META-INF/manifest.xml": ["<m/>"], "content.xml": [content]})


CELL = "<c><v>1</v></c>"
LONG_TEXT = f"<sst><si><t>{'a' * 30_000}</t></si></sst>"
TABLES = {
    "wide.csv": lambda: b"image" + b"," * 30_000_000,
    "long.csv": lambda: b"image" + b"\n" * 30_000_000,
    "packed.xlsx": lambda: excel(*[b" " * (1 << 20)] * 513),
    "far cell.xlsx": lambda: excel('<row><c r="XFD900000"><v>1</v></c></row>'),
    "address last.xlsx": lambda: excel('<row><c t="n" r="CV900000"><v>1</v></c></row>'),
    "no addresses.xlsx": lambda: excel(f"<row>{CELL * 16_000}</row>", f"<row>{CELL}</row>" * 9000),
    "far row.xlsx": lambda: excel(f'<row r="900000">{CELL * 900}</row>'),
    "one text many times.xlsx": lambda: excel(
        *(f'<row><c r="A{k}" t="s"><v>0</v></c></row>' for k in range(2, 99_000)), strings=LONG_TEXT
    ),
    "one text many times.ods": lambda: open_document("a" * 30_000, rows=99_000),
    "spaces.ods": lambda: open_document('a<text:s text:c="2000000000"/>'),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables(refusal, name):
    assert "limit" in refusal("data.tables.table", "read_table", name, TABLES[name]())


def test_a_workbook_is_not_taken_at_its_word(refusal):
    merged = '<mergeCells count="4000000000"><mergeCell ref="A1:XFD1048576"/></mergeCells>'
    strings = '<sst count="4000000000" uniqueCount="4000000000"><si><t>image</t></si></sst>'
    assert not refusal(
        "data.tables.table", "read_table", "t.xlsx", excel(after=merged, strings=strings)
    )


@pytest.mark.parametrize("phrases", [f'["{"{a|b} " * 40}"]', "[" * 5000], ids=["many", "deep"])
def test_vocabularies(refusal, phrases):
    content = f"[terms]\nterm = {phrases}".encode()
    assert "v.toml" in refusal("data.vocabulary", "load_vocabulary", "v.toml", content)


def model(changes, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(Path(__file__).parent / "stored/format-1/wavelet-bow.cutis") as archive:
        members = {name: [archive.read(name)] for name in archive.namelist()}
    return zipped(members | changes, compression)


SHAPE = b'{"0":{"dtype":"F32","shape":[1000000,1000000],"data_offsets":[0,4000000000000]}}'
MODELS = {
    "packed": lambda: model({ARRAYS: [bytes(1 << 20)] * 9}, zipfile.ZIP_DEFLATED),
    "declared shape": lambda: model({ARRAYS: [struct.pack("<Q", len(SHAPE)), SHAPE]}),
    "declared header": lambda: model({ARRAYS: [struct.pack("<Q", 1 << 40), SHAPE]}),
    "declared size": lambda: overwritten(model({}), b"PK\1\2", 20, b"\0\0\0\x70" * 2),
    "long document": lambda: model({DOCUMENT: ["[", "[]," * 12_000_000, "0]"]}),
    "deep document": lambda: model({DOCUMENT: ["[" * 1_000_000]}),
}


@pytest.mark.parametrize("kind", MODELS)
def test_models(refusal, kind):
    assert "not a cutis model" in refusal("model.trained", "load_model", "m.cutis", MODELS[kind]())
