"""Declaring an option once, as both a keyword in Python and a flag of the command line.

A command's options are the fields of a frozen dataclass:

    folds: int | None = one(int, "N", "Cross-validation folds (5).")

gives the keyword `folds`, the flag `--folds N` and the help for both. `with_keywords` makes a
Python function from such a record, and `cli.records` makes a command. Modules that declare records
import nothing heavy, as `cutis --help` reads them all.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from functools import cache, wraps
from os import PathLike
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar

from cutis.errors import CutisError, check_choice

P = ParamSpec("P")
T = TypeVar("T")
FilePath: TypeAlias = str | PathLike[str]


@dataclass(frozen=True)
class Flag:
    """How the command line takes a field. `kind` is the type of one value; dict is NAME=VALUE."""

    kind: type
    metavar: str | None
    help: str
    name: str | None = None
    """By default, the field's name with dashes."""
    repeated: bool = False
    required: bool = False
    bounds: tuple[int, int] | None = None
    or_object: bool = False
    """Whether Python may give what the path would hold, such as a model, in its place."""

    def field(self, default: Any = MISSING) -> Any:
        return field(default=default, metadata={"flag": self})


def one(kind: type[T], metavar: str, text: str, required: bool = False) -> T | None:
    """An option with one value. `required` holds on the command line only."""
    return Flag(kind, metavar, text, required=required).field(None)


def several(kind: type[T], metavar: str, text: str) -> Sequence[T]:
    """An option that may be repeated. In Python it takes one value or a list."""
    return Flag(kind, metavar, text, repeated=True).field(())


def pairs(name: str, metavar: str, text: str) -> Mapping[Any, str] | None:
    """An option that is a dictionary in Python, and a repeated NAME=VALUE on the command line."""
    return Flag(dict, metavar, text, name, repeated=True).field(None)


def switch(text: str) -> bool:
    """An option that is off unless it is given."""
    return Flag(bool, None, text).field(False)


def listed(value: T | Iterable[T] | None) -> list[T]:
    """No value, one value or several, as a list."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


@dataclass(frozen=True, eq=False)
class Options:
    """A record of options. Once made, its paths are `Path`s and its repeated options are lists."""

    def __post_init__(self) -> None:
        for option in fields(self):
            value, flag = getattr(self, option.name), option.metadata.get("flag")
            if option.default == ():
                object.__setattr__(self, option.name, listed(value))
            elif flag and flag.kind is Path and isinstance(value, str | PathLike):
                object.__setattr__(self, option.name, Path(value))
            elif (
                flag
                and flag.kind is Path
                and not (value is None or flag.repeated or flag.or_object)
            ):
                raise CutisError(
                    f"{option.name} takes a path, and not a {type(value).__name__}. If that is "
                    "data, save it and give its path."
                )

    @classmethod
    @cache
    def flags(cls) -> dict[str, Flag]:
        """Each field's flag, in the order of `--help`: the record's own, then each base's."""
        flags = {f.name: f.metadata["flag"] for f in fields(cls) if f.metadata}
        names = (name for record in cls.__mro__ for name in inspect.get_annotations(record))
        return {name: flags[name] for name in names if name in flags}

    def given(self, *names: str) -> dict[str, Any]:
        """The options that hold a value, among `names` or else among all."""
        values = {name: getattr(self, name) for name in names or vars(self)}
        return {name: value for name, value in values.items() if not _is_empty(value)}

    @classmethod
    def check_keywords(cls, verb: str, names: Iterable[str]) -> None:
        for name in names:
            check_choice("option", name, [option.name for option in fields(cls)])

    @classmethod
    def shared(cls, name: str) -> Any:
        """One of this record's options, to declare in a record that does not take them all."""
        return cls.flags()[name].field(None)

    @classmethod
    def flag_name(cls, name: str) -> str:
        flag = cls.flags().get(name)
        return flag.name if flag and flag.name else f"--{name.replace('_', '-')}"


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, list | tuple | dict) and not value)


@dataclass(frozen=True, eq=False, kw_only=True)
class Skipping(Options):
    """The option of the commands that would otherwise need every image."""

    skip_unreadable: bool = switch("Leave out missing and damaged images.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Seeded(Options):
    """The option of the commands that make random choices."""

    seed: int = Flag(int, None, "Seeds the splits and the learners.", bounds=(0, 2**31 - 1)).field(
        0
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Scheduled(Options):
    """The option of the commands that can work on a cluster."""

    scheduler: str | None = one(str, "ADDRESS", "Work on this Dask scheduler's cluster.")


Record = TypeVar("Record", bound=Options)
Owner = TypeVar("Owner")
Taken = TypeVar("Taken", contravariant=True)
Result = TypeVar("Result", covariant=True)


class Verb(Protocol[P, Taken, Result]):
    """A public function. Call it with a record's keywords, or give `run` the record itself."""

    def __call__(self, *args: P.args, **keywords: P.kwargs) -> Result: ...

    def run(self, request: Taken, /) -> Result: ...


def with_keywords(
    record: Callable[P, Record],
) -> Callable[[Callable[[Record], T]], Verb[P, Record, T]]:
    """Let a function of one record be called with that record's fields instead."""
    return lambda run: _unpacked(record, run, leading=0)


def method_with_keywords(
    record: Callable[P, Record],
) -> Callable[[Callable[[Owner, Record], T]], Callable[Concatenate[Owner, P], T]]:
    """Let a method of one record be called with that record's fields instead."""
    return lambda run: _unpacked(record, run, leading=1)


def _unpacked(record: Any, run: Callable[..., Any], leading: int) -> Any:
    """Wrap `run`, whose parameters are `leading` others and then the record."""

    @wraps(run)
    def verb(*args: Any, **keywords: Any) -> Any:
        record.check_keywords(run.__name__, keywords)
        return run(*args[:leading], record(*args[leading:], **keywords))

    options = "".join(
        f"\n    {name}: {flag.help}{' Here, a dictionary.' * (flag.kind is dict)}"
        for name, flag in record.flags().items()
        if f"\n    {name}:" not in str(inspect.getdoc(run))
    )
    verb.__doc__ = f"{inspect.getdoc(run)}\n\nOptions, as on the command line:{options}"
    own = inspect.signature(run)
    kept = list(own.parameters.values())[:leading]
    parameters = [*kept, *inspect.signature(record).parameters.values()]
    vars(verb).update(run=run, __signature__=own.replace(parameters=parameters))
    return verb
