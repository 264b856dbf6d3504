"""The error that users are meant to see."""

import difflib
from collections.abc import Iterable


class HotspecError(ValueError):
    """Input that hotspec cannot use. The message is one line: the cause, then the remedy."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> HotspecError:
    """The error for a misspelt choice: all the choices if they are few, or else the nearest."""
    choices = list(known)
    if len(choices) <= 20:
        return HotspecError(f"Unknown {kind} {name!r}; choose from {', '.join(choices)}.")
    nearest = difflib.get_close_matches(name, choices, n=6, cutoff=0)
    return HotspecError(f"Unknown {kind} {name!r}; the nearest known are {', '.join(nearest)}.")
