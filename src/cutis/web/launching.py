"""Opening the page in the user's browser, signed in."""

import secrets

from fastapi import FastAPI, HTTPException, Request

from cutis.web.access import bears


def one_time_link(app: FastAPI, address: str, token: str) -> str:
    """A link whose ticket the page trades for the token, once.

    A browser gets its link on a command line, which the machine's other users can read.
    """
    unused = [secrets.token_urlsafe(24)]

    @app.post("/ticket", include_in_schema=False)
    async def trade(request: Request) -> str:
        if not (unused and bears(request.headers.get("authorization", ""), unused[0])):
            raise HTTPException(403, "that link has been used. Open the one that cutis printed.")
        unused.clear()
        return token

    return f"{address}#ticket={unused[0]}"
