"""A server on loopback, and its clients."""

import json
import os
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple

CLIENTS = 8
BUNDLE, BUNDLES_AT_ONCE = 16, 2
"""As the page sends files."""


class Server(NamedTuple):
    port: int
    pid: int
    token: str


@contextmanager
def server(*command, **environment):
    """Run a command that takes a new workspace as its last argument, and prints its link first."""
    settings = os.environ | {name: str(value) for name, value in environment.items()}
    with (
        tempfile.TemporaryDirectory(dir=".") as folder,
        subprocess.Popen(
            [*map(str, command), folder], stdout=subprocess.PIPE, env=settings, text=True
        ) as process,
    ):
        try:
            port, token = re.search(r":(\d+)/(?:#token=)?(.*)", process.stdout.readline()).groups()
            yield Server(int(port), process.pid, token)
        finally:
            process.terminate()


def request(port, method, route, body=None, **headers):
    """On a new connection, as curl would."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request(method, f"/api/{route}", body, headers)
        response = connection.getresponse()
        return response.status, response.read()


def post(port, upload, route="screen"):
    return request(port, "POST", route, upload)


def post_all(port, requests):
    with ThreadPoolExecutor(CLIENTS) as clients:
        return list(clients.map(lambda request: post(port, *request), requests))


def drop(served, files):
    """Send the page's requests for a dropped folder, and wait until every photo is scored."""
    headers = {"Authorization": f"Bearer {served.token}", "Content-Type": "application/json"}

    def ask(method, route, body=None):
        status, answer = request(served.port, method, f"workspace/{route}", body, **headers)
        assert status == 200, answer
        return json.loads(answer)

    def send(start):
        query = "&".join(f"case={one['case']}" for one in cases[start : start + BUNDLE])
        ask("PUT", f"files?{query}", b"".join(f.read_bytes() for f in files[start:][:BUNDLE]))

    listed = [{"path": str(file), "size": file.stat().st_size} for file in files]
    cases = ask("POST", "batches", json.dumps({"job": "screening", "files": listed}))
    with ThreadPoolExecutor(BUNDLES_AT_ONCE) as senders:
        list(senders.map(send, range(0, len(files), BUNDLE)))
    while "waiting" in (states := ask("GET", "cases?job=screening&limit=1")["states"]):
        time.sleep(0.1)
    assert list(states) == ["scored"], states
