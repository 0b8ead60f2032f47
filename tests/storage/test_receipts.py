import pandas as pd
import pytest

from cutis.data.tables.writing import check_table_destination, write_results
from cutis.demo import NOTICE
from cutis.errors import CutisError


@pytest.fixture
def terms(cli, tmp_path):
    (tmp_path / "reports.csv").write_text("image,report\nZoë.png,Acanthosis.\n", encoding="utf-8")
    return lambda *options: cli("terms", tmp_path / "reports.csv", *options)


def test_a_command_replaces_its_own_output(terms, tmp_path):
    (tmp_path / "out.csv").touch()
    assert [terms("--out", tmp_path / "out.csv").status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("edited", ["out.csv", "out.html"])
def test_an_edited_output_needs_force(terms, tmp_path, edited):
    terms("--out", tmp_path / "out.csv")
    path = tmp_path / edited
    written = path.read_bytes()
    path.write_bytes(corrected := written.replace(b"acanthosis", b"spongiosis"))
    refused = terms("--out", tmp_path / "out.csv")
    assert (refused.status, path.read_bytes()) == (2, corrected)
    assert "--force" in refused.stderr
    assert terms("--out", tmp_path / "out.csv", "--force").status == 0
    assert path.read_bytes() == written


@pytest.mark.parametrize("command", ["screen a.jpg", "annotate a.jpg --model m", "compare a b"])
@pytest.mark.parametrize("name", ["labels.csv", "thesis.docx"])
def test_another_file_is_refused_before_the_work(cli, tmp_path, command, name):
    (tmp_path / name).write_text("image,diagnosis\n")
    assert "--force" in cli(*command.split(), "--out", tmp_path / name).stderr
    assert (tmp_path / name).read_text() == "image,diagnosis\n"


def test_an_input_is_not_replaced_even_by_force(terms, tmp_path):
    assert "is an input" in terms("--out", tmp_path / "reports.csv", "--force").stderr


def test_metadata_joined_to_an_input_is_not_replaced_even_by_force(tmp_path):
    truth, metadata, other = (tmp_path / f"{name}.csv" for name in ("truth", "metadata", "other"))
    truth.write_text("image,MEL,NV,BCC,AK,BKL,DF,VASC,SCC,UNK\nISIC_0000001,1,0,0,0,0,0,0,0,0\n")
    metadata.write_text("image,lesion_id\nISIC_0000001,L1\n")
    other.write_text("item,price\nlens,12\n")
    check_table_destination(other, [truth], force=True)
    with pytest.raises(CutisError, match="is an input"):
        check_table_destination(metadata, [truth], force=True)


def test_a_file_saved_while_the_command_ran_stays(tmp_path):
    (tmp_path / "out.csv").write_text("mine")
    with pytest.raises(CutisError, match="--force"):
        write_results(pd.DataFrame({"image": ["a"]}), tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_results_are_written_where_no_receipt_can_be(terms, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "reports.csv"))
    done = terms("--out", tmp_path / "out.csv")
    assert done.status == 0
    assert "will need --force" in done.stderr


def test_a_demo_keeps_what_was_edited(cli, tmp_path):
    (tmp_path / NOTICE).touch()
    (tmp_path / "terms.csv").write_text("mine")
    assert "--force" in cli("demo", "--out", tmp_path).stderr


def test_a_pipe_gets_no_byte_order_mark(terms):
    assert terms().stdout.startswith("image,")
