"""Turning a record of options into a command's flags, and the parsed flags back into the record."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import MISSING
from functools import wraps
from inspect import Parameter
from typing import Annotated, Any

from typer import Argument, Option

from cutis.errors import CutisError
from cutis.options import Flag, Options

Command = Callable[..., None]


def with_flags(without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Replace the command's `request` parameter with a flag for each field of its record.

    `without` names the fields that this command has no use for.
    """

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters
        record: type[Options] = own["request"].annotation
        flags = {name: flag for name, flag in record.flags().items() if name not in without}

        @wraps(command)
        def parsed(**values: Any) -> None:
            given = {name: _value(flag, values.pop(name)) for name, flag in flags.items()}
            request = record(**{name: value for name, value in given.items() if value is not None})
            command(request=request, **values)

        parameters = []
        for name, parameter in own.items():
            if name == "request":
                parameters += [_parameter(record, field) for field in flags]
            else:
                parameters.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))
        parameters.sort(key=_place_in_help)
        vars(parsed)["__signature__"] = inspect.Signature(parameters)
        parsed.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return parsed

    return decorate


def option(flag: Flag, name: str | None = None) -> Any:
    """The flag as Typer takes it. Without `name`, Typer names it after the parameter."""
    low, high = flag.bounds or (None, None)
    return Option(*filter(None, [name]), metavar=flag.metavar, help=flag.help, min=low, max=high)


def _parameter(record: type[Options], name: str) -> Parameter:
    """A field as a command's parameter: an argument if it has no default, else an option."""
    flag = record.flags()[name]
    default: Any = record.__dataclass_fields__[name].default
    kind: Any = str if flag.kind is dict else flag.kind
    kind = list[kind] if flag.repeated else kind
    if default is MISSING:
        default, info = Parameter.empty, Argument(metavar=flag.metavar, help=flag.help)
    else:
        info = option(flag, record.flag_name(name))
        default = Parameter.empty if flag.required else None if flag.repeated else default
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info]
    )


def _place_in_help(parameter: Parameter) -> tuple[bool, ...]:
    """A key that sorts what is required first, and --scheduler and --force last."""
    optional = parameter.default is not Parameter.empty
    return parameter.name == "force", parameter.name == "scheduler", optional


def _value(flag: Flag, value: Any) -> Any:
    if flag.kind is not dict or not value:
        return value
    split = str.rpartition if flag.name == "--map" else str.partition  # A diagnosis may hold "=".
    parsed = {}
    for text in value:
        key, sign, meaning = split(text, "=")
        if not sign:
            raise CutisError(f'{flag.name} "{text}" has no "=". Write it as NAME=VALUE.')
        parsed[key.strip()] = meaning.strip()
    return parsed
