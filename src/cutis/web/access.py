"""Who may use the server."""

import ipaddress
import re
import secrets
import socket
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from cutis.errors import CutisError

AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)
TOKEN = re.compile(r"[\w.~+/=-]{16,}", re.ASCII)


@dataclass(frozen=True)
class Access:
    """Who may use the server. The default admits this computer alone, with no token."""

    names: frozenset[str] = frozenset()
    """The names, other than loopback's, by which the server may be reached."""
    token: str = field(default="", repr=False)
    """What every route needs, if there is one."""

    @classmethod
    def of(cls, host: str, names: Iterable[str] = (), token: str = "") -> Self:
        """Set the rules of a server on `host`. Beyond loopback it always has a token."""
        if token and not TOKEN.fullmatch(token):
            raise CutisError("CUTIS_TOKEN must be at least 16 letters, digits or any of -._~+/=.")
        known = set(map(_checked_name, names))
        if not is_loopback(host):
            known |= {host.lower() or "0.0.0.0", socket.gethostname().lower()}
        return cls(frozenset(known), token or (secrets.token_urlsafe(24) if known else ""))

    def knows_host(self, header: str) -> bool:
        """Whether a Host header names this server.

        A stranger's name is refused, as its page could point it here (DNS rebinding).
        """
        name = _name_in(header)
        return is_loopback(name) or name in self.names or bool(self.names and _address(name))

    def accepts(self, authorization: str) -> bool:
        return not self.token or bears(authorization, self.token)


def bears(authorization: str, token: str) -> bool:
    """Whether the Authorization header carries this token. None carries an empty one."""
    scheme, _, given = authorization.partition(" ")
    matches = secrets.compare_digest(given.encode(), token.encode())
    return bool(token) and scheme.lower() == "bearer" and matches


def is_own_origin(origin: str | None, host: str) -> bool:
    """Whether a request is from this server's page, or from a program, which sends no Origin."""
    return origin is None or origin.lower() in (f"http://{host.lower()}", f"https://{host.lower()}")


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _name_in(authority: str) -> str:
    match = AUTHORITY.fullmatch(authority.lower())
    return (match[1] or match[2]) if match else ""


def _checked_name(given: str) -> str:
    if not (name := _name_in(given)):
        raise CutisError(f'--allow-host "{given}" is not a host name, such as cutis.example.org.')
    return name
