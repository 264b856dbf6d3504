"""Accuracy and cost of hotspec's emulators, beside the published recipes, on one grid.

    python benchmarks/emulators.py TRAIN.h5 TEST.h5 --work DIR [--only NAME,...]

Each training runs as `hotspec train` in its own process. Its result stays in the work folder, so
that a repeated command does only what is missing.
"""

import argparse
import json
import os
import time
from pathlib import Path

import numpy as np
from measure import run_command

from hotspec.emulators import load_emulator
from hotspec.grids.grid import Grid, Label, create_grid
from hotspec.grids.sampling import sample_cube

WINDOWS = {"HEI4471": (4453, 4490), "HGAMMA": (4321, 4359)}
WHOLE = {"all": None}
BOTH = ",".join(f"{lower}:{upper}" for lower, upper in WINDOWS.values())
RECIPES = {
    "default": [],
    "maui": ["--recipe", "maui"],
    "nn": ["--kind", "nn", "--lines", BOTH],
    "specfann": ["--recipe", "specfann", "--lines", BOTH],
}


def trained(grid, out, options):
    """The cost of `hotspec train`."""
    record = out.with_suffix(".json")
    if not record.exists():
        before = os.times()
        run = run_command(["train", grid, "--out", out, "--overwrite", *options])
        cost = {
            "wall_seconds": round(run.seconds),
            "cpu_seconds": round(sum(os.times()[2:4]) - sum(before[2:4])),
            "peak_gb": round(run.peak_mb / 1000, 2),
            "file_mb": round(out.stat().st_size / 1e6, 1),
        }
        record.write_text(json.dumps(cost))
    return json.loads(record.read_text())


def accuracy(emulator, path, windows):
    """Mean absolute error, and the fraction of errors within the stated one, by window."""
    figures = {}
    with Grid(path) as grid:
        (segment,) = grid.segments.values()
        labels = {name: grid.labels[name].values for name in emulator.domain.names}
        for name, line in windows.items():
            wavelength, flux = emulator.predict(line=line, **labels)
            first = int(segment.wavelength.searchsorted(wavelength[0]))
            error = np.abs(flux - segment.flux(pixels=slice(first, first + len(wavelength))))
            within = error <= emulator.predict_error(line=line, **labels)[1]
            figures[name] = {"mae": float(f"{error.mean():.3g}"), "within": round(within.mean(), 3)}
    return figures


def emulated_grid(path, count, seed):
    """A one-line grid whose models come from the built-in emulator, not from an atmosphere code."""
    if path.exists():
        return path
    emulator = load_emulator()
    domain = emulator.domain

    def scaled(unit):
        return domain.lower + unit * (domain.upper - domain.lower)

    def allowed(unit):
        return domain.contains(scaled(unit))

    rows = scaled(
        sample_cube("random", count, len(domain.names), allowed, np.random.default_rng(seed))
    )
    labels = dict(zip(domain.names, rows.T, strict=True))
    line = WINDOWS["HEI4471"]
    wavelength, _ = emulator.predict(line=line, **dict(zip(labels, rows[0], strict=True)))
    columns = {name: Label(values) for name, values in labels.items()}
    with create_grid(path, columns, {"HEI4471": wavelength}, domain=domain) as segments:
        for start in range(0, count, 2000):
            block = {name: values[start : start + 2000] for name, values in labels.items()}
            segments["HEI4471"]["flux"][start : start + 2000] = emulator.predict(
                line=line, **block
            )[1]
    return path


def evaluation_cost(emulator, batch=128):
    """Processor time of the coefficients of one model, as a fit asks for them."""
    import jax

    (wavelength,) = emulator.segments.values()
    starts = np.array([wavelength[tile.pixels.start] for tile in emulator.tiles])
    labels = np.tile((emulator.domain.lower + emulator.domain.upper) / 2, (batch, 1)).astype("f4")
    call, figures = jax.jit(lambda function, rows: function(rows)), {}
    for width in (350, 1500):
        tiles = np.flatnonzero((starts > 4000) & (starts < 4000 + width))
        function = jax.device_put(emulator.coefficient_function(tiles))
        call(function, labels).block_until_ready()
        start = time.process_time()
        for _ in range(100):
            call(function, labels).block_until_ready()
        figures[f"{width}_angstrom"] = {
            "coefficients": sum(len(emulator.tiles[index].basis) for index in tiles),
            "microseconds": round((time.process_time() - start) / (100 * batch) * 1e6, 1),
        }
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", default=",".join(["built-in", *RECIPES, "large"]))
    parser.add_argument("--large-models", type=int, default=50_000)
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    chosen, report = given.only.split(","), {}
    for name in (name for name in RECIPES if name in chosen):
        report[name] = trained(given.train, given.work / f"{name}.h5", RECIPES[name])
        windows = WINDOWS if "--lines" in RECIPES[name] else WHOLE | WINDOWS
        report[name] |= accuracy(load_emulator(given.work / f"{name}.h5"), given.test, windows)
    if "large" in chosen:
        grid = emulated_grid(given.work / "emulated.h5", given.large_models, 1)
        report["large"] = trained(grid, given.work / "large.h5", ["--kind", "nn"])
        unseen = emulated_grid(given.work / "emulated_test.h5", 1000, 2)
        report["large"] |= accuracy(load_emulator(given.work / "large.h5"), unseen, WHOLE)
    if "built-in" in chosen:
        built_in = load_emulator()
        report["built-in"] = accuracy(built_in, given.test, WHOLE | WINDOWS) | evaluation_cost(
            built_in
        )
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
