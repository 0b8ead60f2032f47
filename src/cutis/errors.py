"""Refusals of bad input, and the checks that raise them."""

from collections.abc import Collection
from math import inf


class CutisError(ValueError):
    """A refusal. The message says what happened, where, and what to do."""


class UnreadableImage(CutisError):
    """A file that is missing, damaged or not an image."""


class UnusableImage(CutisError):
    """A picture that decodes but shows too little to score, such as a blank or tiny one."""


def check_choice(what: str, given: object, choices: Collection[object]) -> None:
    if given not in choices:
        raise CutisError(f'unknown {what} "{given}". Choose from: {", ".join(map(str, choices))}.')


def check_at_least(least: float, **settings: float) -> None:
    for name, value in settings.items():
        if not least <= value < inf:
            raise CutisError(f"{name} is {value:g}. Give a finite number of at least {least:g}.")
