"""hotspec beside SpecFANN, on SpecFANN's published 10 Lac fit: its spectrum, its 16 ranges.

    python benchmarks/specfann.py SPECTRUM -- PEER_PYTHON specfann_baseline.py SPECTRUM BUNDLE

The command after `--` times SpecFANN's likelihood in its own environment, and prints a JSON line
with `ms_per_model` and `ranges`. Its recipes are that time multiplied by their number of models.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
from measure import run_command

import hotspec

RESOLUTION = 85_000
MCMC = {"walkers": 50, "steps": 5000}
GENETIC = {"population": 50, "generations": 300}


def median_seconds(work, repeats):
    work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def per_model(star, ranges, likelihood, batch):
    target = hotspec.build_posterior(star, lines=ranges, likelihood=likelihood).target
    span = 1e-3 * (target.upper - target.lower)
    points = np.random.default_rng(0).normal(target.start, span, (batch, len(span)))
    points = np.clip(points, target.lower, target.upper)
    return median_seconds(lambda: target.log_likelihood(points), 21) / batch


def main(spectrum, peer_command):
    printed = subprocess.run(peer_command, capture_output=True, text=True, check=True).stdout
    peer = json.loads(printed.splitlines()[-1])
    model, ranges = peer["ms_per_model"] / 1e3, peer["ranges"]
    mcmc, genetic = (model * np.prod(list(recipe.values())) for recipe in (MCMC, GENETIC))
    star = hotspec.read_spectrum(spectrum, resolution=RESOLUTION)

    def fit(repeats, **options):
        return median_seconds(lambda: hotspec.fit(star, lines=ranges, **options), repeats)

    pairs = {
        "likelihood, batches of 1024": (per_model(star, ranges, "default", 1024), model),
        "likelihood, batches of 25": (per_model(star, ranges, "default", 25), model),
        "plain chi2 on every pixel, batches of 1024": (
            per_model(star, ranges, "chi2", 1024),
            model,
        ),
        "posterior, warm process": (fit(7), mcmc),
        "genetic recipe, warm process": (
            fit(3, method="genetic", method_settings=GENETIC),
            genetic,
        ),
        "MCMC recipe, warm process": (fit(1, method="ensemble", method_settings=MCMC), mcmc),
    }
    peaks = {}
    chosen = ["--lines", ",".join(f"{lower}:{upper}" for lower, upper in ranges)]
    for lines, options in {"16 ranges": chosen, "default lines": []}.items():
        with tempfile.TemporaryDirectory() as folder:
            for run in ("first run", "second run"):
                command = ["fit", spectrum, "--resolution", RESOLUTION, *options]
                cost = run_command([*command, "--out", f"{folder}/{run}"], cache=f"{folder}/cache")
                pairs[f"command, {lines}, {run}"] = cost.seconds, mcmc
                peaks[f"{lines}, {run}"] = cost.peak_mb
    figures = {
        name: {
            "seconds": float(f"{own:.3g}"),
            "specfann": float(f"{its:.3g}"),
            "ratio": round(its / own),
        }
        for name, (own, its) in pairs.items()
    }
    print(json.dumps({**figures, "peak_mb": peaks}, indent=2))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[3:])
