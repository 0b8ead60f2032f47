"""A server on loopback, and its clients."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection

CLIENTS = 8


@contextmanager
def server(*command, **environment):
    """Gives its port and process id. It must print its address first."""
    settings = os.environ | {name: str(value) for name, value in environment.items()}
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, env=settings) as process:
        try:
            yield int(re.search(rb":(\d+)/", process.stdout.readline())[1]), process.pid
        finally:
            process.terminate()


def post(port, upload, route="screen"):
    """On a new connection, as curl would."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request("POST", f"/api/{route}", upload)
        response = connection.getresponse()
        return response.status, response.read()


def post_all(port, requests):
    with ThreadPoolExecutor(CLIENTS) as clients:
        return list(clients.map(lambda request: post(port, *request), requests))
