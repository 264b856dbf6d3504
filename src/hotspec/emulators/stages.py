"""Reporting the progress of work that has several stages."""

from collections.abc import Callable

Advance = Callable[[float], None]  # called with the fraction done


def portion(advance: Advance, start: float, stop: float) -> Advance:
    """The reporter for a stage that takes the whole from `start` to `stop`."""
    return lambda fraction: advance(start + fraction * (stop - start))
