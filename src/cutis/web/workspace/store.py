"""The workspace's folder: a SQLite database, and each case's files beside it."""

import os
import secrets
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock, Timeout

from cutis.errors import CutisError
from cutis.storage.atomic import is_being_written, replacing

FORMAT = 1
DATABASE, FILES, LOCK, TOKEN = "workspace.sqlite", "files", "lock", "token"
ORIGINAL, THUMBNAIL, EVIDENCE = "", ".jpg", ".npz"
"""The endings of a case's files. The last two are made from the first."""
SETTINGS = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
"""
HERE = Path(__file__).parent


class NoSuchCase(CutisError):
    """A case that never was, or that has been erased."""


def default_folder() -> Path:
    return platformdirs.user_data_path("cutis", appauthor=False) / "workspace"


def timestamp(seconds: float | None = None) -> str:
    """Now, or so long after 1970. In the server's time zone, so that its day is the clinic's."""
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.astimezone().isoformat(timespec="seconds")


class Workspace:
    """Opens or makes a workspace, for one process. Its threads take turns at the database."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self._turn = threading.RLock()
        self._session, self._changes = secrets.token_hex(4), 0
        try:
            with ExitStack() as opened:
                self._open(opened)
                self._opened = opened.pop_all()
        except Timeout:
            raise CutisError(
                f"another cutis serve is using {self.folder}. Open that one's page, or name "
                "another folder with --workspace."
            ) from None
        except (OSError, sqlite3.DatabaseError) as error:
            raise CutisError(f"cannot open the workspace {self.folder}: {error}.") from error

    @property
    def version(self) -> str:
        """Differs after any change, so that a page knows when to look again."""
        return f"{self._session}-{self._changes}"

    def rows(self, query: str, values: Sequence[Any] | dict[str, Any] = ()) -> list[sqlite3.Row]:
        with self._turn:
            return self._database.execute(query, values).fetchall()

    def case(self, case: int) -> sqlite3.Row:
        """Its row of the `worklist` view."""
        for row in self.rows("SELECT * FROM worklist WHERE id = ?", [case]):
            return row
        raise NoSuchCase(f"there is no case {case}. Someone may have erased it.")

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """Keep other threads from changing anything during the block."""
        with self._turn:
            yield

    @contextmanager
    def changing(self) -> Iterator[sqlite3.Connection]:
        """Make the block one transaction, which is on the disk by the time it ends."""
        with self._turn, self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield self._database
            self._changes += 1

    def file(self, case: int, ending: str = ORIGINAL) -> Path:
        return self.folder / FILES / f"{case}{ending}"

    def keep_file(self, case: int, ending: str, content: bytes) -> None:
        """Store one of a case's files. A case that was erased meanwhile is refused."""
        with self._turn:
            self.case(case)
            _write_privately(self.file(case, ending), content)

    def erase(self, cases: Iterable[int]) -> None:
        """Remove these cases, with every trace of them in the folder's files."""
        with self._turn:
            with self.changing() as database:
                database.executemany("DELETE FROM cases WHERE id = ?", zip(cases))
            self._remove_traces()

    def close(self) -> None:
        with self._turn:
            self._opened.close()

    def _open(self, opened: ExitStack) -> None:
        _make_private_folder(self.folder)
        lock = FileLock(self.folder / LOCK, timeout=0, mode=0o600, thread_local=False)
        opened.enter_context(lock)
        path = self.folder / DATABASE
        path.touch(0o600)  # SQLite gives its other files the same mode.
        database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._database = opened.enter_context(closing(database))
        database.row_factory = sqlite3.Row
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise CutisError(f"{self.folder} was written by a newer release. Upgrade cutis.")
        database.executescript(SETTINGS)
        if not found:
            self._make_tables()
        database.executescript((HERE / "views.sql").read_text("utf-8"))
        database.create_function("casefold", 1, str.casefold, deterministic=True)
        (self.folder / FILES).mkdir(0o700, exist_ok=True)
        if not (self.folder / TOKEN).exists():
            _write_privately(self.folder / TOKEN, secrets.token_urlsafe(24).encode())
        self.token = (self.folder / TOKEN).read_text("utf-8").strip()
        if not self.token:
            raise CutisError(f"{self.folder / TOKEN} is empty. Delete it to get a new token.")
        self._remove_traces()  # The last server may have been killed in the midst of erasing.

    def _make_tables(self) -> None:
        if any((self.folder / FILES).glob("*")):
            raise CutisError(f"{self.folder} has lost its {DATABASE}. Restore it from a backup.")
        tables = (HERE / "tables.sql").read_text("utf-8")
        self._database.executescript(f"BEGIN; {tables} PRAGMA user_version = {FORMAT}; COMMIT;")

    def _remove_traces(self) -> None:
        """Delete erased cases' files, and rewrite the log and pages in which their rows linger."""
        kept = {str(case) for (case,) in self.rows("SELECT id FROM cases")}
        for name in os.listdir(self.folder / FILES):  # noqa: PTH208  Paths would triple the time.
            case = name.partition(".")[0]
            if (case.isdecimal() and case not in kept) or name.endswith(".part"):
                (self.folder / FILES / name).unlink()
        self._database.execute("VACUUM")
        is_held, *_ = self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_held:
            raise sqlite3.OperationalError("another program has its database open")


def _make_private_folder(folder: Path) -> None:
    """Make the folder its owner's alone. One that holds other things is refused."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir() if is_being_written(path.name) is None}
    if DATABASE not in names and names - {LOCK, "lost+found", ".DS_Store"}:
        raise CutisError(
            f"{folder} holds other files, and no {DATABASE}. Name a new or empty folder."
        )
    folder.chmod(0o700)


def _write_privately(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.touch(0o600)
        scratch.write_bytes(content)
    if os.name == "posix":  # The new name, too, must outlast a power cut.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
