"""The command that starts the local web app: serve."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Option, launch

import cutis
from cutis.cli import options as o
from cutis.errors import CutisError
from cutis.progress import log

INSTALL = 'cutis serve needs an extra. Install it with: pip install "cutis[web]"'


def serve(
    model: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Repeatable. By default, the starter model.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8765,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Beyond loopback, requests need a token.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another name of this server; repeatable.")
    ] = None,
    upload_mb: Annotated[int, Option(min=1, max=1024, metavar="N", help="The largest file.")] = 64,
    queue: Annotated[int, Option(min=1, metavar="N", help="The most uploads held at once.")] = 32,
    encoder: o.Weights = None,
    browser: Annotated[bool, Option(help="Open the page, when run from a terminal.")] = True,
) -> None:
    """Open a local page for screening and annotation, with an HTTP API."""
    try:
        from cutis.web import server
    except ModuleNotFoundError as error:
        raise CutisError(INSTALL) from error
    from cutis.features.networks.weights import pin_weights
    from cutis.web.access import Access
    from cutis.web.app import create_app
    from cutis.web.middleware import Limits

    own_token = os.environ.get("CUTIS_TOKEN", "")
    access = Access.of(host, allow_host or (), own_token)
    if encoder:
        pin_weights(encoder)  # Whichever model was trained on them then finds them.
    with server.listen(host, port) as listener:
        models = [cutis.load_model(path) for path in model] if model else [cutis.load_model()]
        app = create_app(models, access, Limits(upload_mb=upload_mb, queue=queue))
        address = server.address_of(listener)
        log.info("Serving %s. Stop with Ctrl+C.", ", ".join(served.name for served in models))
        if access.names:
            log.warning("Plain HTTP is not encrypted: on a network, put an HTTPS proxy in front.")
        # A browser never sends what follows "#", so the token reaches no proxy's log.
        made_up = access.token and not own_token
        print(f"{address}#token={access.token}" if made_up else address, flush=True)
        if browser and sys.stdout.isatty() and not access.token:
            launch(address)
        server.run(app, listener)
