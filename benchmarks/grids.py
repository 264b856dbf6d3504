"""Designs, collection, and wind parameters from real FASTWIND models.

    python benchmarks/grids.py [--parts design collect winds] [--points N] [--models N] [--seeds N]

The design's baseline is the best of 20 random Latin hypercubes. Collection is compared with itself
on 500 models, which are made-up files in FASTWIND's form.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))


def design(options):
    from scipy.stats import qmc

    from hotspec.grids.sampling import projection_criterion, sample_cube

    started, rng = time.perf_counter(), np.random.default_rng(0)
    points = sample_cube("maxpro", options.points, 11, lambda p: np.ones(len(p), bool), rng)
    seconds = time.perf_counter() - started
    others = (
        qmc.LatinHypercube(11, scramble=False, rng=rng).random(len(points)) for _ in range(20)
    )
    return {
        "points": len(points),
        "seconds": seconds,
        "criterion": projection_criterion(points),
        "best_random_latin_hypercube": min(map(projection_criterion, others)),
    }


def collect(options):
    from fastwind_stand_in import write_model

    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        originals = [
            write_model(Path(scratch, f"original-{i}"), teff=31_000 + 50 * i, vinf=1500 + 10 * i)
            for i in range(100)
        ]
        for count in (500, options.models):
            (folder := Path(scratch, f"models-{len(found)}")).mkdir()
            for index in range(count):
                (folder / f"m{index:06d}").symlink_to(originals[index % len(originals)])
            program = [sys.executable, "-c", "from hotspec.cli import main; main()"]
            command = [*program, "grid", "collect", folder, "--out", f"{folder}.h5"]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            found[count] = {
                "cpu_seconds": usage.ru_utime + usage.ru_stime,
                "peak_megabytes": usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
            }
    return found


def winds(options):
    from wind_stars import TRAIN, wind_star

    from hotspec.emulators import load_emulator
    from hotspec.workflows.fit import fit
    from hotspec.workflows.train import train

    with tempfile.TemporaryDirectory() as scratch:
        train(TRAIN, Path(scratch, "winds.h5"))
        emulator, stars = load_emulator(Path(scratch, "winds.h5")), []
    for row, seed in np.ndindex(8, options.seeds):
        spectrum, truth = wind_star(row, seed=seed)
        result = fit(spectrum, emulator=emulator, seed=seed)
        star = {"row": row, "seed": seed, "status": result.status, "warnings": result.warnings}
        for name, true in truth.items():
            one = result.estimates[name]
            fields = {
                key: getattr(one, key) for key in ("value", "lower", "upper", "flag", "limit")
            }
            star[name] = {"true": true, **fields}
        stars.append(star)
    return sorted(stars, key=lambda star: star["logq"]["true"])


def main():
    parts = {part.__name__: part for part in (collect, design, winds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--points", type=int, default=995)
    parser.add_argument("--models", type=int, default=50_000)
    parser.add_argument("--seeds", type=int, default=1, help="noise draws for each wind model")
    options = parser.parse_args()
    print(json.dumps({name: parts[name](options) for name in options.parts}, indent=2))


if __name__ == "__main__":
    main()
