"""The command line: arguments and printing only.

Each module here adds its commands to `app`, and imports heavy libraries inside them.
"""

import atexit
import gc
import importlib
import os
import pkgutil
import sys

import platformdirs
import typer

from hotspec.cli.common import app
from hotspec.errors import HotspecError

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


def main() -> None:
    # Set through the environment so that workers inherit them, and a user's own values win.
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", platformdirs.user_cache_dir("hotspec"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # Collecting garbage among JAX's imports, and again at exit, would take a sixth of a fit's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (HotspecError, OSError) as error:
        typer.echo(f"hotspec: {' '.join(str(error).split())}", err=True)
        sys.exit(1)
