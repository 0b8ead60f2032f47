import openpyxl
import pytest

import cutis
from cutis.data.layouts.known import KNOWN_COLUMNS
from cutis.data.tables.table import read_table
from cutis.errors import CutisError


def read(tmp_path, text, *named):
    (tmp_path / "t.csv").write_text(text)
    return read_table(tmp_path / "t.csv", [*KNOWN_COLUMNS, *named])


def write_book(tmp_path, merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row.split(","))
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


def read_book(tmp_path, merged=(), **sheets):
    return read_table(write_book(tmp_path, merged, **sheets), KNOWN_COLUMNS).cells


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("ISIC_9000001,benign\nISIC_9000002,malignant\n", "image,diagnosis", [1, 2]),
        ("ISIC_9000001,0.0\nISIC_9000002,1.0\n", "image,diagnosis", [1, 2]),
        ("a.jpg,melanoma\n", "image,diagnosis", [1]),
        ("a.jpg,\nb.jpg,nevus\nc.jpg,melanoma\n", "image,diagnosis", [1, 2, 3]),
        ("Our cases\n\n12;nevus\n13;melanoma\n", "image,diagnosis", [3, 4]),
        ("melanoma\tP1\ta.jpg\nnevus\tP2\tb.jpg\n", "diagnosis,column 2,image", [1, 2]),
        ("a.jpg,nevus,benign\nb.jpg,melanoma,malignant\n", "image,column 2,column 3", [1, 2]),
        ("a.jpg,photo\nb.jpg,clinic\n", "image,column 2", [1, 2]),
        ("a.jpg;0,5\nb.jpg;0,25\n", "image,column 2", [1, 2]),
        ("a.jpg\nb.jpg\n", "image", [1, 2]),
    ],
)
def test_a_table_without_a_header_keeps_every_row(tmp_path, text, names, rows):
    table = read(tmp_path, text)
    assert not table.has_header
    assert (",".join(table.cells.columns), list(table.cells.index)) == (names, rows)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("hash,label,tier\naa01,eczema,benign\naa02,melanoma,malignant\n", "hash,label,tier", 2),
        ("Bild,Befund\narm,nevus\nleg,melanoma\n", "Bild,Befund", 2),
        ("hash,kind,by\na1,scan,lab\na2,photo,clinic\na3,scan,lab\n", "hash,kind,by", 3),
        ("hash,kind,by\na1,photo,patient\n", "hash,kind,by", 1),
        ("hash,kind,by\na1,photo,patient\na2,photo,patient\n", "hash,kind,by", 2),
        (",hash,what\n0,a1,nevus\n1,a2,melanoma\n", "column 1,hash,what", 2),
        ("Bild,2023\na.jpg,5\nb.jpg,6\n", "Bild,2023", 2),
        ("From,2023\nTo,2024\nimage,2024\n1,5\n2,6\n", "image,2024", 2),
        ("id,melanoma\n1,0\n2,1\n", "id,melanoma", 2),
        ("Exported,2024\nid,melanoma\n1,0\n2,1\n", "id,melanoma", 2),
    ],
)
def test_data_is_never_taken_for_the_header(tmp_path, text, names, rows):
    cells = read(tmp_path, text).cells
    assert (",".join(cells.columns), len(cells)) == (names, rows)


def test_an_unknown_header_is_listed(tmp_path):
    read(tmp_path, "hash,label,tier\naa01,eczema,benign\naa02,melanoma,malignant\n")
    with pytest.raises(CutisError, match="no image column among hash, label, tier"):
        cutis.load_dataset(tmp_path / "t.csv")


def test_isic_2016_loads(tmp_path):
    read(tmp_path, "ISIC_9000001,benign\nISIC_9000002,benign\nISIC_9000003,malignant\n")
    assert list(cutis.load_dataset(tmp_path).to_frame()["malignant"]) == [0, 0, 1]


def test_the_header_of_ph2_is_found_below_its_legend(tmp_path):
    names = "Image Name,Histological Diagnosis,Common Nevus,Atypical Nevus,Melanoma"
    rows = ["Legend", "", ",,Clinical Diagnosis", names, "A1,,X", "A2,,,X", "A3,Melanoma,,,X"]
    cells = read_book(tmp_path, ph2=rows)
    assert (",".join(cells.columns), list(cells.index)) == (names, [5, 6, 7])


def test_the_lower_tier_of_a_header_names_the_columns(tmp_path):
    rows = ["image,diagnosis,Size,", ",,width,height", "a.jpg,nevus,1,2"]
    cells = read_book(tmp_path, ["A1:A2", "B1:B2"], cases=rows)
    assert (",".join(cells.columns), len(cells)) == ("image,diagnosis,width,height", 1)


JANUARY = ["image,diagnosis", "a.jpg,nevus", "b.jpg,nevus"]


@pytest.mark.parametrize(
    "february",
    [
        ["image,diagnosis", "c.jpg,melanoma"],
        ["February", "", "Diagnosis,Image,remark", "melanoma,c.jpg,urgent"],
        ["c.jpg,melanoma"],
    ],
)
def test_further_sheets_are_read(tmp_path, february):
    book = write_book(tmp_path, January=JANUARY, February=february, March=JANUARY[:1])
    data = cutis.load_dataset(book)
    assert list(data.to_frame()["melanoma"]) == [0, 0, 1]
    assert data.cases["place"][2] == f"t.xlsx row {len(february)} of sheet 2"


@pytest.mark.parametrize(
    "other",
    [
        ["image,diagnosis,patient_id", "c.jpg,melanoma,P1"],
        ["photo,dx", "c.jpg,melanoma"],
        ["Bild,Befund", "c.jpg,melanoma"],
        ["image,sex", "c,male"],
        ["image,patient_id", "a.jpg,P1"],
    ],
)
def test_cases_under_other_columns_are_not_dropped(tmp_path, other):
    with pytest.raises(CutisError, match=r"lists cases too.*hide the sheet"):
        read_book(tmp_path, January=JANUARY, other=other)


@pytest.mark.parametrize(
    "other",
    [
        ["diagnosis,count", "nevus,2"],
        ["Read me", "Photos are named like this", "x.jpg", "Ask if unsure"],
        ["image,remark", "a.jpg,blurred"],
        ["Column,Description", "image,The file's name", "diagnosis,By histology"],
        ["1,image,The file's name", "2,diagnosis,By histology"],
        ["n,n", "1,2"],
        ["diagnosis,n,%,n,%", "nevus,1,50,1,50"],
        [],
    ],
)
def test_notes_and_summaries_are_passed_over(tmp_path, other):
    assert list(read_book(tmp_path, other=other, January=JANUARY).index) == [2, 3]
