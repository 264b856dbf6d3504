"""Where indexes are kept, and the fingerprint that ties one to the contents of its grid."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

from hotspec.files import atomic_output
from hotspec.grids.grid import Grid

_CLOCK_TICK = 2.0  # s; the coarsest file times in use


def cached_path(file: Path, suffix: str) -> Path:
    """The place in the user's cache for something derived from `file`, whose folder stays as is."""
    key = hashlib.sha256(bytes(file.resolve())).hexdigest()[:16]
    return platformdirs.user_cache_path("hotspec") / "search" / f"{key}{suffix}"


def source_files(grid: Grid) -> list[Path]:
    """The grid's file, and any other that its fluxes are linked to."""
    files = [grid.path]
    for segment in grid.segments.values():
        flux = segment.group["flux"]
        holder = Path(flux.file.filename)
        sources = flux.virtual_sources() if flux.is_virtual else []
        files += [holder, *(holder.parent / source.file_name for source in sources)]
    return sorted({file.resolve() for file in files if file.is_file()})


def fingerprint(files: list[Path]) -> str:
    return " ".join(sorted(map(_digest, files)))


def _digest(file: Path) -> str:
    """SHA-256 of the whole file, read again only once the system has seen it change.

    The status-change time moves with every write, and no program can set it back.
    """
    status, now = file.stat(), time.time()
    state = f"1 {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    memo = cached_path(file, ".sha256")
    with suppress(OSError, UnicodeError):
        remembered, _, digest = memo.read_text().rpartition(" ")
        if remembered == state:
            return digest
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    # A second write within one tick of the clock would leave the times as they are.
    if abs(now - status.st_ctime) > _CLOCK_TICK:
        with suppress(OSError), atomic_output(memo, overwrite=True) as draft:
            draft.write_text(f"{state} {digest}")
    return digest
