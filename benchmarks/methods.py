"""Every method on one star's posterior, beside `auto`: agreement, models used and time.

    python benchmarks/methods.py SPECTRUM RESOLUTION [--methods NAME ...]

A sampler's centre is its median and its width half its 16-84% interval. An optimiser's centre is
its best point; the median of its draws is given too, since the mode of a parameter at its limit is
itself over a sigma from the median. Shifts are in `auto`'s sigma, for the worst parameter.
"""

import argparse
import json
import time

import numpy as np
from threadpoolctl import threadpool_limits

from hotspec import inference
from hotspec.workflows.fit import build_posterior


def centre_and_width(outcome):
    lower, median, upper = np.percentile(outcome.samples, [16, 50, 84], axis=0)
    return median if outcome.intervals == "posterior" else outcome.best, (upper - lower) / 2


def worst(names, values):
    index = int(np.argmax(np.abs(values)))
    return {"parameter": names[index], "value": round(float(values[index]), 3)}


def measure(method, target, seed, reference):
    wall, cpu = time.perf_counter(), time.process_time()
    outcome = inference.run(method, target, seed=seed)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    centre, width = centre_and_width(outcome)
    median = np.median(outcome.samples, axis=0)
    sampled = outcome.intervals == "posterior"
    return {
        "converged": outcome.converged,
        "seconds": round(wall, 2),
        "cpu_seconds": round(cpu, 2),
        "evaluations": outcome.evaluations,
        "min_ess": round(outcome.ess.min()) if sampled else None,
        "max_r_hat": round(float(outcome.r_hat.max()), 3) if sampled else None,
        "log_evidence": outcome.log_evidence,
        "shift_in_sigma": worst(target.names, (centre - reference[0]) / reference[1]),
        "median_shift_in_sigma": worst(target.names, (median - reference[0]) / reference[1]),
        "width_change": worst(target.names, width / reference[1] - 1) if sampled else None,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("spectrum")
    parser.add_argument("resolution", type=float)
    parser.add_argument(
        "--methods", nargs="+", choices=inference.METHODS, default=inference.METHODS
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    target = build_posterior(options.spectrum, resolution=options.resolution).target
    with threadpool_limits(1, user_api="blas"):
        # Another seed, so that `auto`'s own row shows the scatter that sampling alone causes.
        reference = centre_and_width(inference.run("auto", target, seed=options.seed + 1))
        rows = {name: measure(name, target, options.seed, reference) for name in options.methods}
    print(json.dumps({"parameters": target.names, "methods": rows}, indent=2))


if __name__ == "__main__":
    main()
