import errno

import pytest

from cutis.storage.atomic import replacing


def fail_while_writing(path, folder):
    with replacing(path) as scratch:
        scratch.mkdir() if folder else scratch.write_text("half")
        raise OSError("disk full")


@pytest.mark.parametrize("folder", [False, True])
def test_a_failed_write_leaves_what_was_there(tmp_path, folder):
    kept = tmp_path / "run" / "file" if folder else tmp_path / "run"
    kept.parent.mkdir(exist_ok=True)
    kept.write_text("earlier")
    with pytest.raises(OSError, match="disk full"):
        fail_while_writing(tmp_path / "run", folder)
    assert kept.read_text() == "earlier"
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "scores.csv").touch(mode=0o600)
    with replacing(tmp_path / "scores.csv") as scratch:
        scratch.write_text("new")
    assert (tmp_path / "scores.csv").stat().st_mode & 0o777 == 0o600


def test_a_full_disk_is_named(tmp_path):
    with pytest.raises(OSError, match=r"scores\.csv"), replacing(tmp_path / "scores.csv"):
        raise OSError(errno.ENOSPC, "No space left on device")
