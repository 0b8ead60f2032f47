"""The command that starts the local web app: serve."""

import os
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, launch

import cutis
from cutis.cli import options as o
from cutis.errors import CutisError
from cutis.progress import log

if TYPE_CHECKING:
    from cutis.web.workspace.slide_folder import SlideFolder
    from cutis.web.workspace.store import Workspace

INSTALL = 'cutis serve needs an extra. Install it with: pip install "cutis[web]"'


def serve(
    model: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Repeatable. By default, the starter model.")
    ] = None,
    workspace: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where cases are kept. By default, in your data folder."),
    ] = None,
    slides: Annotated[
        Path | None, Option(metavar="DIR", help="A folder of slides to open in place, read-only.")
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
    """Open a local page and HTTP API for both jobs."""
    try:
        from cutis.web import server
        from cutis.web.app import create_app
    except ModuleNotFoundError as error:
        raise CutisError(INSTALL) from error
    from cutis.features.networks.weights import pin_weights
    from cutis.web.access import Access
    from cutis.web.launching import one_time_link
    from cutis.web.middleware import Limits
    from cutis.web.workspace.slide_folder import SlideFolder

    own_token = os.environ.get("CUTIS_TOKEN", "")
    access = Access.of(host, allow_host or (), own_token)
    slide_folder = SlideFolder(slides) if slides else None
    if encoder:
        pin_weights(encoder)  # Whichever model was trained on them then finds them.
    with server.listen(host, port) as listener, ExitStack() as opened:
        models = [cutis.load_model(path) for path in model] if model else [cutis.load_model()]
        if store := _open_workspace(workspace, bool(access.names), slide_folder):
            opened.callback(store.close)
        # The workspace's token outlasts a restart, and so do the links and pages that carry it.
        token = own_token or (store.token if store else access.token)
        access = replace(access, token=access.token and token)
        limits = Limits(upload_mb=upload_mb, queue=queue)
        app = create_app(models, access, limits, store, slide_folder)
        address = server.address_of(listener)
        log.info("Serving %s. Stop with Ctrl+C.", ", ".join(served.name for served in models))
        if access.names:
            log.warning("Plain HTTP is not encrypted: on a network, put an HTTPS proxy in front.")
        # A browser never sends what follows "#", so the token reaches no proxy's log.
        print(f"{address}#token={token}" if token and not own_token else address, flush=True)
        if browser and sys.stdout.isatty() and not access.token:
            launch(one_time_link(app, address, token) if token else address)
        server.run(app, listener)


def _open_workspace(
    named: Path | None, on_network: bool, slides: "SlideFolder | None"
) -> "Workspace | None":
    """Open the workspace, if there is one to use.

    The scoring routes need none, so the server starts even if the default one cannot open.
    """
    from cutis.web.workspace.store import Workspace, default_folder

    if on_network and not named:
        if slides:
            raise CutisError("beyond loopback, --slides needs --workspace DIR for its cases.")
        log.info("Nothing is stored. To keep a shared worklist, add --workspace DIR.")
        return None
    folder = (named or default_folder()).expanduser().resolve()
    if slides and (folder.is_relative_to(slides.folder) or slides.folder.is_relative_to(folder)):
        raise CutisError(
            f"--slides is only read, so it cannot overlap the workspace {folder}. Name another "
            "folder for one of them."
        )
    try:
        workspace = Workspace(folder)
    except CutisError as error:
        if named or slides:
            raise
        log.warning("Nothing is stored: %s", error)
        return None
    log.info("Cases are kept in %s.", workspace.folder)
    return workspace
