"""A small grid to try things on, emulated rather than computed."""

from collections.abc import Sequence

import numpy as np

from hotspec.emulators import load_emulator
from hotspec.errors import HotspecError, unknown_name
from hotspec.files import FilePath, require_free
from hotspec.grids.design import make_design, stated_domain
from hotspec.grids.grid import Label, create_grid
from hotspec.grids.recipe import parse_recipe
from hotspec.lines import Range, find_line
from hotspec.progress import progress_bar

LINES = ("HGAMMA", "HEI4387", "HEI4471", "SIIII4552")
LABELS = ("teff", "logg", "he", "si")

_RANGES = {"teff": (19_000.0, 29_000.0), "logg": (3.4, 4.3)}  # early B stars
_MARGIN = 8.0  # Å beside a named line, to leave room for broadening
_BLOCK = 1000


def emulated_grid(
    out: FilePath,
    *,
    models: int = 150,
    lines: Sequence[str | Range] = LINES,
    labels: Sequence[str] = LABELS,
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """Write a grid of one segment a line, in which `labels` vary, from the built-in emulator.

    Another `seed` gives an independent grid, as for a test.
    """
    require_free(out, overwrite=overwrite)
    if not lines:
        raise HotspecError("A grid needs a line; name one.")
    emulator = load_emulator()
    bounds = {**emulator.domain.bounds, **_RANGES}
    for name in labels:
        if name not in bounds:
            raise unknown_name("label", name, bounds)
    held = {name: sum(ends) / 2 for name, ends in bounds.items()} | emulator.notes.defaults
    axes = {name: list(bounds[name]) if name in labels else held[name] for name in bounds}
    plan = {"labels": axes, "design": {"models": models, "seed": seed}}
    design = make_design(parse_recipe(plan, "The example grid"))

    spans = {}
    for line in map(find_line, lines):
        margin = 0 if line.exact else _MARGIN
        spans[line.name] = (line.lower - margin, line.upper + margin)
    with (
        create_grid(
            out,
            {
                name: Label(
                    values, emulator.units.get(name, ""), "free" if name in labels else "fixed"
                )
                for name, values in design.columns.items()
            },
            {name: emulator.predict(line=span, **held)[0] for name, span in spans.items()},
            domain=stated_domain(design.recipe),
            resolving_power=emulator.resolving_power,
            description="Emulated by hotspec's built-in emulator; no atmosphere code was run.",
            overwrite=overwrite,
        ) as segments,
        progress_bar("Emulating models", models) as progress,
    ):
        for start in range(0, models, _BLOCK):
            rows = np.s_[start : start + _BLOCK]
            block = {name: values[rows] for name, values in design.columns.items()}
            for name, span in spans.items():
                segments[name]["flux"][rows] = emulator.predict(line=span, **block)[1]
            progress(start + _BLOCK)
