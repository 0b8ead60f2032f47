import cutis
from cutis import versions


def test_a_run_names_the_release_that_is_running_and_not_the_one_first_installed(monkeypatch):
    monkeypatch.setattr(versions, "version", lambda name: "0.0.1")
    found = versions.library_versions()
    assert (found["cutis"], found["numpy"]) == (cutis.__version__, "0.0.1")
