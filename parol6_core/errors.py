"""The one way to refuse."""

from collections.abc import Iterable
from difflib import get_close_matches


class Refusal(Exception):
    """The request cannot be met. The message names the cause and the next step."""


def choices(given: object, valid: Iterable[str]) -> str:
    """Answer an unknown name with the nearest valid one and the whole list."""
    names = list(valid)
    near = get_close_matches(str(given).lower(), names, n=1)
    guess = f"Did you mean '{near[0]}'? " if near else ""
    return f"{guess}Use one of: {', '.join(names)}."
