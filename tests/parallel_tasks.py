"""Tasks for the tests of the parallel engine, in a module that workers can import."""

import os
import signal
from pathlib import Path

from hotspec.errors import HotspecError


def misbehave(task):
    """Square a number, or do what a (kind, path) pair asks."""
    if not isinstance(task, tuple):
        print("noise from a task")
        return task**2
    kind, marker = task
    if kind == "refuse":
        raise HotspecError("Not this one;\nchoose another.")
    if kind == "raise":
        raise KeyError(marker)
    if kind == "die" or not Path(marker).exists():
        Path(marker).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return "survived"
