"""Refusing a numeric setting that is out of range."""

from math import inf

from cutis.errors import CutisError


def check_at_least(least: float, **settings: float) -> None:
    for name, value in settings.items():
        if not least <= value < inf:
            raise CutisError(f"{name} is {value:g}. Give a finite number of at least {least:g}.")
