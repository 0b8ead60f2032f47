"""Opening the server's socket, and running the app on it."""

import socket
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from cutis.errors import CutisError


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded.
        raise CutisError(
            f"cannot listen on {host}, port {port}: {error}. Choose another --port or --host."
        ) from error
    # Connections inherit it. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def server_for(app: FastAPI) -> uvicorn.Server:
    """Set up a server for the app, which logs no requests."""
    return uvicorn.Server(
        uvicorn.Config(
            app,
            ws="none",
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
    )


def run(app: FastAPI, listener: socket.socket) -> None:
    with suppress(KeyboardInterrupt):
        server_for(app).run([listener])
