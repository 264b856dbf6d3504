"""Time and peak memory of a whole process, for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    peak_mb: int
    """Of the process and its workers together."""
    printed: str


def run_process(arguments, *, cache=None, folder=None):
    """Run Python with `arguments`. `cache` is where compiled code is kept between runs."""
    environment = os.environ | ({"JAX_COMPILATION_CACHE_DIR": str(cache)} if cache else {})
    command, peak = [sys.executable, *map(str, arguments)], 0
    with tempfile.TemporaryFile("w+") as printed:
        started = time.perf_counter()
        process = psutil.Popen(command, stdout=printed, env=environment, cwd=folder)
        while True:
            try:
                status = process.wait(0.05)
                break
            except psutil.TimeoutExpired:
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(member.memory_info().rss for member in family))
        seconds = time.perf_counter() - started
        if status:
            raise subprocess.CalledProcessError(status, command)
        printed.seek(0)
        return Cost(seconds, round(peak / 1e6), printed.read())


def run_command(arguments, **details):
    return run_process(["-m", "hotspec", *arguments], **details)
