"""Training an emulator on a grid file, and saving it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hotspec.emulators import Emulator, Notes, load_emulator, save_emulator, training
from hotspec.emulators.calibration import held_out_errors
from hotspec.emulators.coverage import covered_domain
from hotspec.emulators.extension import check_extensible, extended
from hotspec.emulators.stretches import chosen_stretches
from hotspec.emulators.validation import checked_labels
from hotspec.errors import HotspecError, unknown_name
from hotspec.files import FilePath, require_free
from hotspec.grids.grid import Grid
from hotspec.lines import Range
from hotspec.progress import progress_bar

RECIPES = {"gp": ("default", "maui"), "nn": ("default", "specfann")}
MAUI_THRESHOLD = 3e-3


@dataclass(frozen=True)
class Training:
    """The saved emulator, and each new segment's mean absolute flux error on held-out models."""

    emulator: Emulator
    errors: dict[str, float]


def train(
    grid: FilePath,
    out: FilePath,
    *,
    kind: str | None = None,
    recipe: str = "default",
    lines: str | Sequence[str | Range] | None = None,
    extend: FilePath | Emulator | None = None,
    notes: FilePath | Notes | None = None,
    distil: bool | None = None,
    threshold: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Training:
    """Train an emulator of `grid` and write it to `out`.

    `kind` is "gp" (the default) or "nn"; `recipe` is "default", or the published "maui" (a gp) or
    "specfann" (an nn). `lines` limits it to some segments, catalogue lines or ranges. With
    `extend`, the result is that emulator with these lines added or replaced. `distil` says whether
    the default gp is copied into a fast network, `threshold` is MAUI's reconstruction error, and
    `steps` is the length of a network's training. An interrupted nn resumes when the call is
    repeated.
    """
    recipe = recipe.lower()
    kind = (kind or ("nn" if recipe == "specfann" else "gp")).lower()
    _check_options(kind, recipe, distil=distil, threshold=threshold, steps=steps)
    target = require_free(out, overwrite=overwrite)
    if target.is_dir() or target.resolve() == Path(grid).resolve():
        raise HotspecError(f"{target} is a folder or the grid itself; name a new emulator file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    checkpoints = target.with_name(f"{target.name}.partial")
    base = None if extend is None else load_emulator(extend)
    given = notes if notes is None or isinstance(notes, Notes) else Notes.read(notes)
    with Grid(grid) as models, progress_bar("Training", 1) as advance:
        labels = checked_labels(models)
        stretches = chosen_stretches(models, lines.split(",") if isinstance(lines, str) else lines)
        if given:
            given.check(models.domain)
        if base:
            check_extensible(base, models.domain, models.resolving_power)
        job = training.Job(covered_domain(models.domain, labels), labels, stretches, seed, advance)
        if kind == "nn":
            parts = training.train_nn(job, recipe == "specfann", steps, checkpoints)
        elif recipe == "maui":
            parts = training.train_maui(job, threshold or MAUI_THRESHOLD)
        else:
            parts = training.train_gp(job, distil)
        emulator = training.assembled(models, job, parts)
    emulator = extended(base, emulator) if base else emulator
    emulator = replace(emulator, notes=given or emulator.notes)
    compact = base is None and (kind, recipe) == ("gp", "default")
    save_emulator(emulator, target, compact=compact, overwrite=overwrite)
    if kind == "nn":
        _remove_checkpoints(checkpoints)
    return Training(load_emulator(target), held_out_errors(parts))


def _check_options(kind: str, recipe: str, **options: float | None) -> None:
    if kind not in RECIPES:
        raise unknown_name("kind", kind, RECIPES)
    if recipe not in RECIPES[kind]:
        raise unknown_name(f"recipe for --kind {kind}", recipe, RECIPES[kind])
    for name, applies, where in (
        ("distil", (kind, recipe) == ("gp", "default"), "the default recipe of --kind gp"),
        ("threshold", recipe == "maui", "--recipe maui"),
        ("steps", kind == "nn", "--kind nn"),
    ):
        value = options[name]
        if value is not None and not applies:
            raise HotspecError(f"--{name} belongs to {where}; choose that, or leave it out.")
        if value is not None and name != "distil" and not value > 0:
            raise HotspecError(f"--{name} is {value:g}; give a positive number.")


def _remove_checkpoints(folder: Path) -> None:
    for path in folder.glob("*.checkpoint"):
        path.unlink()
    with suppress(OSError):  # it holds something else
        folder.rmdir()
