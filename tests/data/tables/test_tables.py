import zipfile

import openpyxl
import pandas as pd
import pytest

import cutis
from cutis.data.tables import delimited, workbooks
from cutis.data.tables.delimited import read_text
from cutis.data.tables.table import read_table
from cutis.data.tables.writing import made_distinct, to_csv, write_csv
from cutis.errors import CutisError

NAMES = ["image", "diagnosis"]
CLEAN = [["a.jpg", "nevus"], ["b.jpg", "melanoma"]]
WESTERN = [
    "Müller", "José", "François", "Søren", "Muñoz", "Åsa", "Weiß", "O’Brien", "Zoë", "Hélène",
    "João", "Peña", "nævus", "5µm", "37°C", "“x”", "a–b", "Ötzi", "Niccolò", "3×4", "a\u00a0", "€",
]  # fmt: skip
OTHERS = ["Иванов", "спина", "Dvořák", "Wałęsa", "山田太郎", "黑色素瘤", "Παπαδόπουλος", "Yılmaz"]


def read(tmp_path, text, name="t.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return read_table(tmp_path / name, NAMES)


def tables_with(word):
    yield f"image,diagnosis\n{word}.jpg,nevus\n"
    yield f"{word}\n"
    for rows in (1, 12, 60, 300):
        filler = "".join(f"IMG_{k}.jpg;P{k};nevus\r\n" for k in range(rows))
        yield f"image;patient;diagnosis\r\n{filler}x.jpg;{word};melanoma\r\n"


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp1252", WESTERN), *((e, WESTERN + OTHERS) for e in ("utf-8", "utf-8-sig", "utf-16"))],
)
def test_one_accented_word_decodes_rightly(tmp_path, encoding, words):
    for text in (text for word in words for text in tables_with(word)):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        assert read_text(tmp_path / "t.csv") == text


def test_a_code_page_is_named_with_a_word_to_check(tmp_path, caplog):
    (tmp_path / "t.csv").write_bytes("image\nспина.jpg".encode("cp1251"))
    read_text(tmp_path / "t.csv")
    assert 'read as cp1251. If "спина" is garbled' in caplog.text


@pytest.mark.parametrize(
    ("page", "word"),
    [("cp1251", "спина"), ("windows-1250", "Dvořák"), ("cp932", "山田太郎"), ("gbk", "黑色素瘤")],
)
def test_other_code_pages_can_be_named(tmp_path, monkeypatch, page, word):
    monkeypatch.setenv("CUTIS_CODE_PAGE", page)
    for text in tables_with(word):
        for encoding in (page, "utf-8"):
            (tmp_path / "t.csv").write_bytes(text.encode(encoding))
            assert read_text(tmp_path / "t.csv") == text


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("cp1252", "López,Jesús,Sánchez,Inés,Iñaki"),
        ("cp1252", "Mosè,già,Noè,però,unità,è un nevo"),
        ("cp1250", "Wałęsa,znamię,głowa"),
        ("cp1250", "Dvořák,Jiří,paže"),
        ("cp1251", "Пациент 1,спина"),
        ("cp1253", "πλάτη,σπίλος"),
        ("cp1254", "Yılmaz,sırt,kadın"),
        ("cp1255", "מטופל ראשון,מלנומה ממאירה"),
        ("cp1256", "محمد,سرطان الجلد,الظهر"),
        ("cp1257", "Bērziņš,Jānis,Žemaitė"),
        ("cp874", "สมชาย ใจดี,มะเร็งผิวหนัง"),
        ("gbk", "黑色素瘤,背部,色素痣"),
        ("cp950", "黑色素瘤,背部,陳志明"),
        ("cp932", "山田太郎,背中,ほくろ"),
        ("cp949", "김민수,흑색종"),
    ],
)
def test_common_code_pages_are_recognised(tmp_path, page, words):
    for text in tables_with(words):
        (tmp_path / "t.csv").write_bytes(text.encode(page))
        assert read_text(tmp_path / "t.csv") == text


@pytest.mark.parametrize("words", ["Петров\nспина", "Müller\nRücken\nJosé", "背部\n黑色素瘤"])
def test_damaged_unicode_and_unknown_code_pages_are_refused(tmp_path, monkeypatch, words):
    (tmp_path / "t.csv").write_bytes(f"image\n{words}".encode()[:-1] + b"\n")
    with pytest.raises(CutisError, match="not text in a known encoding"):
        read_text(tmp_path / "t.csv")
    monkeypatch.setenv("CUTIS_CODE_PAGE", "russian")
    with pytest.raises(CutisError, match="is not a code page"):
        read_text(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("name", "cell", "marked"), [("image", "a", False), ("image", "Zoë", True), ("ID", "a", True)]
)
def test_a_written_table_is_marked_as_utf8_where_excel_needs_it(tmp_path, name, cell, marked):
    write_csv(pd.DataFrame({name: [cell]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf") == marked
    assert read_table(tmp_path / "t.csv").cells.to_dict("list") == {name: [cell]}


def test_a_western_table_may_name_a_missing_file(tmp_path, caplog):
    (tmp_path / "t.csv").write_bytes("image,dx\nZoë.jpg,nevus\nJosé.jpg,nevus".encode("cp1252"))
    (tmp_path / "Zoe\u0308.jpg").touch()
    found = cutis.load_dataset(tmp_path).cases["content"]
    assert [path.exists() for path in found] == [True, False]
    assert caplog.text.count("was read as cp1252") == 1


@pytest.mark.parametrize(
    "text",
    [
        "image;diagnosis\r\na.jpg;nevus\r\nb.jpg;melanoma",
        "image\tdiagnosis\ra.jpg\tnevus\rb.jpg\tmelanoma\r",
        "sep=|\nimage|diagnosis\na.jpg|nevus\nb.jpg|melanoma\n",
        "Clinic list, 2024, March\n\nimage,diagnosis\n\na.jpg,nevus\n,\nb.jpg,melanoma\n\n",
        ' image , diagnosis\na.jpg\u00a0, "nevus"\nb.jpg\u200b ,melanoma,,\n',
        ",image,diagnosis,\n,a.jpg,nevus,\n,b.jpg,melanoma,\n",
        "\ufeffimage,diagnosis\na.jpg,nevus\n\ufeffimage,diagnosis\nb.jpg,melanoma\n\x1a",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    cells = read(tmp_path, text).cells
    assert (list(cells.columns), cells.to_numpy().tolist()) == (NAMES, CLEAN)


def test_cells_keep_their_text_and_rows_their_numbers(tmp_path):
    cells = read(tmp_path, 'Title\nimage;size;report\n007;1,5;"one;\n""two"""\n\n8;NA\n').cells
    assert cells.to_numpy().tolist() == [["007", "1,5", 'one;\n"two"'], ["8", "NA", ""]]
    assert list(cells.index) == [3, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ('image,diagnosis\na.jpg,"nevus\nb.jpg,melanoma\n', "line 2: a quotation mark"),
        ('image,diagnosis\na.jpg,"nevus\nb.jpg,"melanoma"\nc.jpg,nevus\n', "line 2: a quotation"),
        ("image,diagnosis\na.jpg,nevus\nb.jpg,nevus,blue\n", "row 3 has more cells"),
        ("image,diagnosis,Diagnosis\na.jpg,nevus,melanoma\n", '2 columns named "diagnosis"'),
        ("image\0,\0diagnosis", "not text"),
        ("image" + ",a" * 20_000, "over the limit"),
        ("image\n" + "a\n" * 2_000_001, "over the limit"),
        (",".join(f"c{k}" for k in range(9000)) + ",image\n" + "a\n" * 9000, "over the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_name_the_cause(tmp_path, text, message):
    with pytest.raises(CutisError, match=message):
        read(tmp_path, text)


def test_a_large_file_is_refused_unread(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(delimited.LARGEST_TABLE + 1)
    with pytest.raises(CutisError, match="larger than the limit"):
        read_table(tmp_path / "t.csv")


def workbook(path, change=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    old = book.create_sheet("old")
    old.append([*NAMES, "patient"])
    old.sheet_state = "hidden"
    sheet = book.create_sheet("cases")
    for row in (["Cases"], [], NAMES, [12.0, "nevus"], ["007", True]):
        sheet.append(row)
    change(sheet)
    book.save(path)
    return path


@pytest.mark.parametrize("name", ["t.xlsx", "t.XLS"])
def test_the_visible_sheet_with_the_header_is_read(tmp_path, name):
    cells = read_table(workbook(tmp_path / name), [*NAMES, "patient"]).cells
    assert cells.to_numpy().tolist() == [["12", "nevus"], ["007", "True"]]
    assert list(cells.index) == [4, 5]


def test_a_cell_merged_down_counts_in_each_row(tmp_path):
    path = workbook(tmp_path / "t.xlsx", lambda sheet: sheet.merge_cells("B4:B5"))
    assert list(read_table(path, NAMES).cells["diagnosis"]) == ["nevus", "nevus"]


def test_a_far_cell_is_refused_but_far_formatting_is_not(tmp_path):
    far = workbook(tmp_path / "far.xlsx", lambda sheet: sheet.cell(900_000, 100, "x"))
    with pytest.raises(CutisError, match="row 900,000 and column 100"):
        read_table(far)

    def format_far_cell(sheet):
        sheet.cell(900_000, 100).number_format = "0.00"

    assert len(read_table(workbook(tmp_path / "t.xlsx", format_far_cell), NAMES).cells) == 2


def test_a_workbook_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "LARGEST_TABLE", 1 << 20)
    with zipfile.ZipFile(workbook(tmp_path / "t.xlsx"), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet9.xml", b" " * (2 << 20))
    with pytest.raises(CutisError, match="unpacks to over"):
        read_table(tmp_path / "t.xlsx")


def open_document(path, rows, columns):
    def row(cell, repeats=1, across=1):
        return (
            f'<table:table-row table:number-rows-repeated="{repeats}"><table:table-cell '
            f'table:number-columns-repeated="{across}" {cell}/></table:table-row>'
        )

    text = 'office:value-type="string" office:string-value="{}"'
    body = row(text.format("image")) + row(text.format("a"), rows, columns) + row("", 10**6, 1024)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="a">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def test_open_document_repeats_count_only_with_content(tmp_path):
    assert list(read_table(open_document(tmp_path / "t.ods", 2, 1)).cells["image"]) == ["a", "a"]
    with pytest.raises(CutisError, match="over the limit"):
        read_table(open_document(tmp_path / "t.ods", 10_000, 9000))


@pytest.mark.parametrize("kept", [0, 0.3, 0.99])
def test_a_truncated_workbook_is_named(tmp_path, kept):
    content = workbook(tmp_path / "t.xlsx").read_bytes()
    (tmp_path / "t.xlsx").write_bytes(content[: int(kept * len(content))])
    with pytest.raises(CutisError, match="not a readable workbook"):
        read_table(tmp_path / "t.xlsx")


def test_written_text_stays_text():
    frame = pd.DataFrame({"=x": ["=1+1", "@a", "-1.5", "+a", "fine"]})
    assert to_csv(frame).split() == ["'=x", "'=1+1", "'@a", "-1.5", "'+a", "fine"]


def test_a_users_column_makes_way_for_a_result():
    own = pd.DataFrame(columns=["Note", "input_Note", "sex"])
    assert list(made_distinct(own, ["note"])) == ["input_input_Note", "input_Note", "sex"]
