"""What `cutis serve` stores, and the link that it prints."""

import pytest
from fastapi.testclient import TestClient

from cutis.web import server
from cutis.web.launching import one_time_link
from cutis.web.workspace.store import Workspace, default_folder


@pytest.fixture
def serve(cli, model_files, monkeypatch, tmp_path):
    """Runs the command up to the point of serving. Gives its outcome, and the app."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    apps = []
    monkeypatch.setattr(server, "run", lambda app, listener: apps.append(app))

    def run(*options):
        apps.clear()
        finished = cli("serve", "--port", 0, "--model", model_files[0], *options)
        return finished, apps[0] if apps else None

    return run


def test_on_loopback_the_default_workspace_keeps_its_link(serve, tmp_path):
    (first, app), (second, _) = serve(), serve()
    assert app.state.workspace.folder == default_folder().resolve()
    tokens = {run.stdout.strip().partition("#token=")[2] for run in (first, second)}
    assert tokens == {app.state.workspace.token}


def test_beyond_loopback_nothing_is_stored_unless_asked(serve, tmp_path):
    finished, app = serve("--allow-host", "cutis.example")
    assert app.state.workspace is None
    assert not (tmp_path / "home").exists()
    assert "--workspace" in finished.stderr
    assert serve("--allow-host", "cutis.example", "--slides", tmp_path)[0].status == 2
    finished, app = serve("--allow-host", "cutis.example", "--workspace", tmp_path / "team")
    assert finished.stdout.strip().endswith(f"#token={app.state.workspace.token}")
    client = TestClient(app, base_url="http://cutis.example")
    assert client.get("/health").is_success
    assert client.get("/api/models").status_code == 401
    client.headers["Authorization"] = f"Bearer {app.state.workspace.token}"
    assert client.get("/api/models").is_success


def test_a_second_server_still_scores_but_takes_no_named_workspace(serve):
    first = Workspace(default_folder())
    finished, app = serve()
    assert (finished.status, app.state.workspace) == (0, None)
    assert "another cutis serve" in finished.stderr
    assert serve("--workspace", first.folder)[0].status == 2
    first.close()


def test_the_workspace_is_never_put_among_the_slides(serve, tmp_path):
    finished, _ = serve("--slides", tmp_path, "--workspace", tmp_path / "cases")
    assert finished.status == 2
    assert not (tmp_path / "cases").exists()


def test_the_browsers_ticket_works_once(serve):
    _, app = serve()
    ticket = one_time_link(app, "http://localhost/", "the token").partition("#ticket=")[2]
    client = TestClient(app, base_url="http://localhost")
    answers = [
        client.post("/ticket", headers={"Authorization": f"Bearer {given}"})
        for given in ("wrong", ticket, ticket)
    ]
    assert [answer.status_code for answer in answers] == [403, 200, 403]
    assert answers[1].json() == "the token"
