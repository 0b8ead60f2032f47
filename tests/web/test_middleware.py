import os
import signal
import subprocess
import sys
from http.client import HTTPConnection

import httpx2
import pytest
from fastapi.testclient import TestClient

from cutis.errors import CutisError
from cutis.web.access import Access
from cutis.web.app import create_app
from cutis.web.middleware import MEGABYTE, Limits


def in_process(access=None):
    """Reaches the app with no socket, whatever Host a test names."""
    return TestClient(create_app([], access), base_url="http://localhost:8765")


def started_upload(address, length):
    """A request whose headers have been sent, and none of its body."""
    connection = HTTPConnection("127.0.0.1", httpx2.URL(address).port, timeout=60)
    connection.putrequest("POST", "/api/screen")
    connection.putheader("Content-Length", str(length))
    connection.endheaders()
    return connection


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8765", 200),
        ("127.0.0.1:9000", 200),
        ("[::1]:8765", 200),
        ("other.example", 400),
        ("localhost.example:8765", 400),
        ("127.0.0.1.example", 400),
        ("other.example@localhost", 400),
        ("192.0.2.1:8765", 400),
        ("", 400),
    ],
)
def test_only_loopback_names_are_answered(host, status):
    for path in ("/", "/api/models"):
        assert in_process().get(path, headers={"Host": host}).status_code == status


@pytest.mark.parametrize("origin", ["http://other.example", "http://localhost:9000", "null"])
def test_pages_of_other_sites_are_refused(origin):
    client = in_process()
    for method in ("GET", "POST", "OPTIONS"):
        response = client.request(method, "/api/screen", headers={"Origin": origin})
        assert response.status_code == 403
        assert "access-control-allow-origin" not in response.headers
    assert client.get("/api/models", headers={"Origin": "http://localhost:8765"}).is_success


@pytest.mark.parametrize(
    "access", [("0.0.0.0", []), ("192.0.2.1", []), ("", []), ("127.0.0.1", ["Cutis.example:443"])]
)
def test_beyond_loopback_everything_but_the_page_needs_the_token(access):
    access = Access.of(*access)
    client = in_process(access)
    assert len(access.token) >= 32
    for given in (b"", b"Bearer ", b"Bearer wrong", b"Bearer \xe9", access.token.encode()):
        for path in ("/api/models", "/openapi.json", "/api/screen"):
            assert client.get(path, headers={"Authorization": given}).status_code == 401
    assert client.post("/api/screen", content=b"photo").status_code == 401
    assert client.get("/").is_success
    client.headers["Authorization"] = f"Bearer {access.token}"
    assert client.get("/api/models", headers={"Host": "192.0.2.1:8765"}).is_success
    for host in ("other.example", "not a name"):
        assert client.get("/api/models", headers={"Host": host}).status_code == 400
    assert "HTTPBearer" in client.get("/openapi.json").json()["components"]["securitySchemes"]


def test_access_settings():
    assert Access.of("localhost") == Access.of("::1") == Access()
    assert Access.of("127.0.0.1", ["Cutis.example"]).knows_host("cutis.example:443")
    with pytest.raises(CutisError, match="at least 16"):
        Access.of("0.0.0.0", token="secret")
    with pytest.raises(CutisError, match="not a host name"):
        Access.of("127.0.0.1", ["https://cutis.example"])


def test_every_answer_carries_the_security_headers():
    client = in_process()
    for path in ("/", "/static/main.js", "/api/models", "/absent"):
        for host in ("localhost", "other.example"):
            headers = client.get(path, headers={"Host": host}).headers
            assert headers["content-security-policy"].startswith("default-src 'none'")
            assert headers["cache-control"] == "no-store"
    assert client.get("/static/%2e%2e/app.py").status_code == 404


def test_size_and_queue_limits_refuse_before_the_body_is_read(serving, photos):
    photo = photos[0].read_bytes()
    with (
        serving(limits=Limits(upload_mb=1, queue=2)) as address,
        httpx2.Client(base_url=address, trust_env=False, timeout=60) as client,
    ):
        too_large = started_upload(address, MEGABYTE + 1).getresponse()
        assert too_large.status == 413
        assert b"limit of 1 MB" in too_large.read()
        assert client.post("/api/screen", content=iter([bytes(MEGABYTE), b"0"])).status_code == 413
        assert client.post("/api/screen", content=photo.ljust(MEGABYTE, b"0")).is_success

        abandoned, finished = (started_upload(address, len(photo)) for _ in range(2))
        assert all(client.get("/api/models").is_success for _ in range(3))
        full = started_upload(address, len(photo)).getresponse()
        assert (full.status, full.getheader("Retry-After")) == (429, "1")
        abandoned.close()
        assert all(client.get("/api/models").is_success for _ in range(3))
        assert client.post("/api/screen", content=photo).is_success
        finished.send(photo)
        assert finished.getresponse().status == 200


def test_a_stalled_upload_gives_up_its_place(serving):
    with serving(limits=Limits(queue=1, upload_seconds=0.05)) as address:
        assert [started_upload(address, 10).getresponse().status for _ in range(2)] == [408, 408]


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_the_command_serves_until_interrupted(model_files, photos):
    command = [sys.executable, "-m", "cutis", "serve", "--port", "0", "--model", model_files[0]]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--allow-host", "cutis.example"], **options) as process:
        try:
            address, _, token = process.stdout.readline().strip().partition("#token=")
            assert address.startswith("http://127.0.0.1:")
            with httpx2.Client(base_url=address, trust_env=False, timeout=60) as client:
                assert client.get("/api/models").status_code == 401
                client.headers["Authorization"] = f"Bearer {token}"
                assert client.post("/api/screen", content=photos[0].read_bytes()).is_success
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
            assert process.returncode == 0
        finally:
            process.kill()
