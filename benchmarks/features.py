"""Every feature through the command and through Python, cold and warm, small and ten times larger.

    python benchmarks/features.py [FEATURE...]

Inputs are simulated, from a seeded random star. A cold command starts with an empty cache of
compiled code, and a warm one repeats it. In Python, cold is the first call of a new process, with
its imports, and warm is the second.
"""

import json
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import run_command, run_process

import hotspec
from hotspec.grids.grid import Grid
from hotspec.inference import METHODS
from hotspec.results.spectrum_file import write_spectrum

LINES = "HGAMMA,HEI4471,SIIII4552,SIIV4116"
FIXED = {"c": 8.33, "n": 7.79, "mg": 7.56, "fe": 7.52}
FIX = ",".join(f"{name}={value}" for name, value in FIXED.items())

# The command's arguments, and the same in Python. {n} is 1 or 10; {out} is a new name each time.
FEATURES = {
    "read": ("show star.txt --json", "hotspec.read_spectrum('star.txt')"),
    "synth": (
        "synth teff=26000 logg=3.8 vsini=90 --resolution {n}000 --snr 100 --out {out}.txt",
        "hotspec.synth(teff=26000, logg=3.8, vsini=90, resolution={n}000, snr=100)",
    ),
    "fit": ("fit star.txt --json", "hotspec.fit('star.txt')"),
    "fit and report": ("fit star.txt --out {out}", "hotspec.fit('star.txt').save(out)"),
    **{
        f"fit {method}": (
            f"fit star.txt --json --method {method} --lines {LINES} --fix {FIX}",
            f"hotspec.fit('star.txt', method={method!r}, lines={LINES!r}, fix={FIXED})",
        )
        for method in METHODS
    },
    "train": ("train train.h5 --out {out}", "hotspec.train('train.h5', out)"),
    "check": ("check large.h5 --json", "hotspec.check('large.h5')"),
    "calibrate": (
        "calibrate train.h5 --models {two} --resolution 5000 --json",
        "hotspec.calibrate('train.h5', models={two}, resolution=5000)",
    ),
    "index": ("grid index large.h5 --out {out}", "hotspec.index_grid('large.h5', out=out)"),
    "search": (
        "search large.h5 star.txt --index large.index --json",
        "hotspec.search_grid('large.h5', 'star.txt', index='large.index')",
    ),
    "collect": (
        "grid collect models --labels labels.csv --out {out}",
        "hotspec.collect_grid('models', out, labels='labels.csv')",
    ),
    "survey": ("survey stars --out {out}", "hotspec.survey('stars', out=out)"),
}

IN_PYTHON = """
import time
for out in ("python-cold-{tag}", "python-warm-{tag}"):
    started = time.perf_counter()
    import hotspec
    {call}
    print(time.perf_counter() - started)
"""


def write_star(path, rng, resolution):
    star = hotspec.synth(
        teff=rng.uniform(20_000, 30_000),
        logg=rng.uniform(3.5, 4.2),
        vsini=rng.uniform(20, 150),
        rv=rng.uniform(-60, 60),
        resolution=resolution,
        snr=150,
        seed=int(rng.integers(1000)),
    )
    write_spectrum(star, path, {"resolution": resolution})


def write_inputs(folder, n):
    write_star(folder / "star.txt", np.random.default_rng(2027), 8000 * n)
    rng = np.random.default_rng(1)
    for index in range(4 * n):
        write_star(folder / "stars" / f"{index}.txt", rng, 2000)
    hotspec.emulated_grid(folder / "train.h5", models=60 * n)
    hotspec.emulated_grid(folder / "large.h5", models=2000 * n)
    hotspec.index_grid(folder / "large.h5", out=folder / "large.index")
    (folder / "models").mkdir()
    with Grid(folder / "train.h5") as grid:
        segment, rows = next(iter(grid.segments.values())), ["file,teff,logg"]
        for row, (teff, logg) in enumerate(grid.label_matrix(["teff", "logg"])):
            columns = [segment.wavelength, segment.flux(slice(row, row + 1))[0]]
            np.savetxt(folder / "models" / f"{row}.txt", np.transpose(columns))
            rows.append(f"{row}.txt,{teff},{logg}")
    (folder / "labels.csv").write_text("\n".join(rows))


def measure(feature, folder, n):
    (arguments, call), tag = FEATURES[feature], feature.replace(" ", "-")
    figures = {}
    for run in ("cold", "warm"):
        words = shlex.split(arguments.format(n=n, two=2 * n, out=f"command-{run}-{tag}"))
        cost = run_command(words, cache=folder / f"cache-{tag}", folder=folder)
        figures[f"command {run}"] = round(cost.seconds, 2)
        figures["command MB"] = max(cost.peak_mb, figures.get("command MB", 0))
    call = call.replace("{n}", str(n)).replace("{two}", str(2 * n))
    cost = run_process(["-c", IN_PYTHON.format(tag=tag, call=call)], folder=folder)
    cold, warm = (round(float(line), 2) for line in cost.printed.split())
    return figures | {"python cold": cold, "python warm": warm, "python MB": cost.peak_mb}


def main(features):
    figures = {"help": round(min(run_command(["--help"]).seconds for _ in range(3)), 2)}
    for size, n in {"small": 1, "large": 10}.items():
        with tempfile.TemporaryDirectory() as scratch:
            write_inputs(Path(scratch), n)
            for feature in features or FEATURES:
                figures[f"{feature}, {size}"] = cost = measure(feature, Path(scratch), n)
                print(feature, size, cost, file=sys.stderr)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main(sys.argv[1:])
