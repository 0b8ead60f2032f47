from cutis.data.layouts.image_paths import files_under


def test_folders_are_walked_once_through_links(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/1.jpg").touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert files_under(tmp_path) == [tmp_path / "a/1.jpg"]
