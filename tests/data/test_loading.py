import io

import networkx
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cutis import CutisError, load_dataset
from cutis.data.groups import connect
from cutis.data.inputs import gather
from cutis.data.loading import combine
from cutis.data.options import DataOptions
from cutis.errors import UnreadableImage

NAN = np.nan


@pytest.fixture
def table(tmp_path):
    """Writes columns, given as `a|b|c`, and the listed files, which each hold their own name."""

    def write(files="", name="labels.csv", **columns):
        frame = pd.DataFrame({key: cells.split("|") for key, cells in columns.items()})
        if "image" not in frame:
            frame["image"] = [f"{k}.jpg" for k in frame.index]
        for file in [name, *filter(None, files.split("|"))]:
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).write_text(file, encoding="utf-8")
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write


def truth(dataset):
    return dataset.truth.fillna(-1).to_dict("list")


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("default", {"melanoma": [1, 0, 0, 0, -1], "malignant": [1, 1, 0, 0, 1]}),
        ("melanoma", {"melanoma": [1, 0, 0, 0]}),
        ("referable", {"referable": [1, 1, 1, 0, 1]}),
        ("melanoma,bcc", {"target": [1, 1, 0, 0]}),
        ("Blue Nevus", {"target": [0, 0, 0, 1, 0]}),
    ],
)
def test_label_policies(table, target, expected):
    path = table(diagnosis="MM|Basal cell carcinoma|AK|blue nevus|malignant")
    assert truth(load_dataset(path, target=target)) == expected


def test_every_diagnosis_as_a_class(table):
    dataset = load_dataset(table(dx="mel|nv|benign|indeterminate"), target="diagnosis")
    assert truth(dataset) == {"melanoma": [1, 0, 0], "nevus": [0, 1, -1]}


def test_an_unmapped_diagnosis_is_named_and_can_be_mapped(table):
    path = table(diagnosis="melanoma|Spitzoid|melanoma?|nevus|N/A")
    with pytest.raises(CutisError, match=r'row 3: .*"Spitzoid" \(1\), "melanoma\?" \(1\)'):
        load_dataset(path)
    dataset = load_dataset(path, mapping={"spitzoid": "nevus", "melanoma?": "skip"})
    assert truth(dataset) == {"melanoma": [1, 0, 0]}
    assert "Left out 1 row: no diagnosis (first: labels.csv row 6)" in repr(dataset)
    assert truth(load_dataset(path, target="melanoma,spitzoid")) == {"target": [1, 1, 0]}


def test_flags_say_what_they_mean_and_bare_labels_do_not(table):
    assert truth(load_dataset(table(Melanoma="Yes|no|1.0e+00|FALSE"))) == {"melanoma": [1, 0, 1, 0]}
    with pytest.raises(CutisError, match="--map 1=melanoma --map 0=non-melanoma"):
        load_dataset(table(label="1|0"))
    dataset = load_dataset(table(label="1.0|-1"), mapping={"1": "melanoma", "-1": "benign"})
    assert truth(dataset) == {"melanoma": [1, 0]}


def test_coarse_columns_fill_gaps_and_contradictions_are_left_out(table):
    dataset = load_dataset(
        table(
            diagnosis="melanoma|unknown|nevus|nevus",
            benign_malignant="malignant|benign|malignant|indeterminate",
        )
    )
    assert truth(dataset) == {"melanoma": [1, 0]}
    assert dataset.left_out[0].reason == "truth columns contradict each other"


def test_an_image_listed_with_conflicting_labels_is_left_out(table):
    path = table(image="a|a|a|b|b|c", diagnosis="malignant|melanoma|bcc|nevus|nevus|melanoma")
    assert list(load_dataset(path).cases["image"]) == ["b", "c"]


@pytest.mark.parametrize(
    ("columns", "groups"),
    [
        ({"patient_id": "0012|12.0|'12|120"}, [0, 0, 0, 1]),
        ({"Patient ID": "P1|p1 |N/A|N/A|||unknown|unknown"}, [0, 0, 1, 2, 3, 4, 5, 6]),
        ({"patient_id": "-1|-1|?|?|0|0"}, [0, 1, 2, 3, 4, 4]),
        ({"patient_id": "a|b|b|", "lesion_id": "1|1|2|2"}, [0, 1, 1, 1]),
        ({"patient_id": "a|a|b|c", "slide_id": "s|t|t|u"}, [0, 0, 0, 1]),
        ({"patient_id": "1|2", "slide_id": "2|1"}, [0, 1]),
        ({"lesion_id": "1|1|2", "Accession": "a|b|c"}, [0, 0, 1]),
        ({"MRN": "|"}, [0, 1]),
    ],
)
def test_groups(table, columns, groups):
    path = table(diagnosis="|".join(["nevus"] * len(groups)), **columns)
    assert list(load_dataset(path).groups) == groups


@pytest.mark.parametrize("beside", [{}, {"patient_id": "||"}, {"lesion_id": "1|2|"}])
def test_an_unrecognised_id_column_stops_loading(table, beside):
    path = table(diagnosis="nevus|nevus|melanoma", MRN="7|7|8", **beside)
    with pytest.raises(CutisError, match='--group-column "MRN"'):
        load_dataset(path)
    assert list(load_dataset(path, group_column="mrn").groups) == [0, 0, 1]
    assert list(load_dataset(path, group_column="none").groups) == [0, 1, 2]


@pytest.mark.parametrize("rounded", ["1.23457E+11", "1,2E+15"])
def test_ids_that_a_spreadsheet_rounded_stop_loading(table, rounded):
    with pytest.raises(CutisError, match=r'rounded the id .* in column "lesion_id"'):
        load_dataset(table(dx="mel|nv", lesion_id=f"{rounded}|{rounded}"))


def test_a_name_may_have_a_pasted_space_or_no_extension(table):
    found = load_dataset(table("a b.jpg|c|c.jpg", image="a\xa0b|c", dx="mel|nv")).cases["content"]
    assert [path.name for path in found] == ["a b.jpg", "c"]


def test_groups_are_the_connected_components():
    links = np.random.default_rng(0).integers(400, size=(150, 2)).tolist()
    graph = networkx.Graph((("row", row), key) for row, keys in enumerate(links) for key in keys)
    parts = networkx.connected_components(graph)
    expected = [sorted(node[1] for node in part if isinstance(node, tuple)) for part in parts]
    groups = connect(links)
    assert [list(np.flatnonzero(groups == k)) for k in np.unique(groups)] == sorted(expected)


def test_ids_belong_to_their_dataset_except_the_archives(table):
    columns = {"diagnosis": "nevus|melanoma", "patient_id": "1|IP_0000001"}
    first = table(name="a/labels.csv", Source="GP|clinic", **columns)
    dataset = load_dataset(first, table(name="b/labels.csv", **columns))
    assert list(dataset.groups) == [0, 1, 2, 1]
    assert list(dataset.column("source")) == ["a", "a", "b", "b"]
    assert list(dataset.column("input_source")) == ["GP", "clinic", "", ""]
    assert list(combine([dataset, dataset]).table) == list(dataset.table)


def located(path, **options):
    sources = [item.source for item in gather(path, DataOptions(**options))]
    files = list(path.parent.rglob("*"))
    return [source.read_text("utf-8") if source in files else None for source in sources]


@pytest.mark.parametrize(
    ("cells", "files", "found"),
    [
        (r"Photos\A.JPG|b|c.jpeg", "photos/a.jpg|x/b.PNG|c.jpg", "photos/a.jpg|x/b.PNG|c.jpg"),
        (r"C:\Users\me\photos\a.jpg", "photos/a.jpg|old/a.jpg", "photos/a.jpg"),
        ("12.0|007|7", "0012.jpg|007.jpg|7.jpg", "0012.jpg|007.jpg|7.jpg"),
        ("Jos\u00e9|痣.jpg", "Jose\u0301.jpg|痣.jpg", "Jose\u0301.jpg|痣.jpg"),
        ("a|b", "images/a.jpg|masks/a.png|masks/b.png", "images/a.jpg|"),
        ("p1/a.jpg|p2/a.jpg", "p2/a.jpg|a.jpg", "|p2/a.jpg"),
        ("/A/p1/a.jpg|/B/p1/a.jpg", "p1/a.jpg", "|"),
        ("x/p1/a.jpg", "y/p1/a.jpg", ""),
        ("007|7", "007.jpg", "007.jpg|"),
        ("a.jpg|a.png", "a.png", "|a.png"),
        ("a.jpg|", "p1/a.jpg|p2/a.jpg", "|"),
        ("x" * 300, "a.jpg", ""),
    ],
    ids=lambda value: value[:20],
)
def test_a_cell_finds_its_own_file_or_none(table, cells, files, found):
    path = table(files, image=cells, sex=cells.count("|") * "f|" + "f")
    assert located(path) == [name or None for name in found.split("|")]


def test_an_ambiguous_name_is_refused(table):
    with pytest.raises(CutisError, match="could be any of"):
        load_dataset(table("p1/a.jpg|p2/a.jpg", image="a", diagnosis="nevus"))


def test_the_images_option_replaces_the_folder_that_rows_share(table, tmp_path):
    path = table("old/p1/a.jpg|small/p1/a.jpg|small/b.jpg", image="old/p1/a.jpg|old/b.jpg")
    assert located(path, images=tmp_path / "small") == ["small/p1/a.jpg", "small/b.jpg"]


def test_paths_start_at_the_table_also_when_its_parent_is_given(table, tmp_path):
    table("a.jpg|set/a.jpg", name="set/labels.csv", image="a.jpg", diagnosis="nevus")
    assert list(load_dataset(tmp_path).cases["content"]) == [tmp_path / "set/a.jpg"]


def test_terms(table):
    path = table(terms="A; b|b||none|N/A", uncertain="|a|||", diagnosis="Eczema||||")
    dataset = load_dataset(path)
    assert truth(dataset) == {"a": [1, -1, 0, 0], "b": [1, 1, 0, 0]}
    assert (dataset.job.name, dataset.cases["diagnosis"][0]) == ("annotation", "eczema")
    with pytest.raises(CutisError, match="several terms"):
        load_dataset(table(terms="a, b|a"))


def test_filters(table):
    path = table(diagnosis="nevus|nevus|melanoma", Sex="F|m|f", fold="1.0|1.0|2.0")
    assert list(load_dataset(path, where=["sex=f", "fold!=1"]).cases["image"]) == ["2.jpg"]
    assert len(load_dataset(path, where="sex=f")) == 2
    with pytest.raises(CutisError, match='unknown option "wher"'):
        load_dataset(path, wher="sex=f")


def test_a_data_frame_loads_and_displays(table, tmp_path):
    table("1.jpg|2.jpg|3.jpg", sex="f")
    columns = {"image": [1, 2, 3], "diagnosis": ["nv", "mel", None], "patient": [7, 7, NAN]}
    frame = pd.DataFrame(columns).set_index("image")
    dataset = load_dataset(frame, images=tmp_path)
    assert list(dataset.cases["content"]) == [tmp_path / "1.jpg", tmp_path / "2.jpg"]
    assert list(dataset.column("patient")) == ["7", "7"]
    assert dataset.left_out[0].place == "data frame row 2"
    assert dataset.to_frame()[["group", "melanoma"]].to_numpy().tolist() == [[0, 0], [0, 1]]
    page = load_dataset(pd.DataFrame({"image": ["<b>"], "terms": ["<i>"]}))._repr_html_()
    assert "<table" in page
    assert "<b>" not in page
    assert "<i>" not in page


def test_inputs_of_every_kind(table, tmp_path):
    listing = table("a/1.JPG|a/.hidden.jpg|a/notes.txt", name="list.txt", image="a/1|", sex="f|m")
    pixels = np.zeros((2, 8, 8, 3), np.uint8)

    def names(inputs):
        return [item.name for item in gather(inputs, DataOptions())]

    assert names(pixels[0]) == names(Image.fromarray(pixels[0])) == ["image 1"]
    assert names(pixels) == ["image 1", "image 2"]
    assert names(pd.Series(["x.jpg"])) == names(pd.DataFrame({"image": ["x.jpg"]})) == ["x.jpg"]
    assert names(tmp_path / "a") == [str(tmp_path / "a/1.JPG")]
    assert names(tmp_path / "a/notes.txt") == [str(tmp_path / "a/notes.txt")]
    first, second = gather(listing, DataOptions())
    assert (first.name, first.source, first.columns) == ("a/1", tmp_path / "a/1.JPG", {"sex": "f"})
    assert isinstance(second.source, UnreadableImage)


def test_a_lesion_keeps_its_patient_when_the_row_that_names_both_is_left_out(table):
    path = table(diagnosis="melanoma||nevus", patient_id="|P1|P1", lesion_id="A|A|B")
    assert list(load_dataset(path).groups) == [0, 0]


@pytest.mark.parametrize("inputs", ["", pd.Series([NAN])])
def test_an_empty_name_is_an_error_and_not_the_working_folder(inputs):
    (given,) = gather(inputs, DataOptions())
    assert isinstance(given.source, UnreadableImage)


def test_an_open_file_is_one_input():
    assert [given.source for given in gather(io.BytesIO(b"a\nb"), DataOptions())] == [b"a\nb"]
