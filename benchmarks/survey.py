"""Throughput, accuracy and memory of `hotspec survey` on simulated spectra of true models.

    python benchmarks/survey.py TEST_GRID [--stars 200 2000] [--workers 2] [--resilience]

Core-hours are the wall time of the whole command times the workers, from an empty compilation
cache. --resilience repeats the last size through a separately started scheduler and two workers,
kills one worker and then the client, restarts the client, and compares with the plain run.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from astropy.table import Table

from hotspec.grids.grid import Grid
from hotspec.journal import FILE_NAME
from hotspec.model.simulate import simulate
from hotspec.model.true_spectra import TrueSpectra
from hotspec.parallel import kill_with_children
from hotspec.results.spectrum_file import write_spectrum

RESOLUTION, SNR = 2000, 100
LOOPBACK = "127.0.0.1"
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PJRT_NPROC"], "1")


def write_stars(grid_path, count, folder):
    """Each model in turn, with its own rotation, velocity and noise."""
    rows = []
    with Grid(grid_path) as grid:
        models = TrueSpectra(grid)
        for index in range(count):
            rng, row = np.random.default_rng(index), index % len(grid)
            # Mostly slow rotators, with a tail of fast ones.
            vsini = min(rng.gamma(2, 65), 450)
            spectrum = simulate(
                models.wavelength,
                models.flux(row),
                covered=models.covered,
                grid_resolution=grid.resolving_power,
                resolution=RESOLUTION,
                vsini=vsini,
                vmacro=rng.uniform(0, 80),
                rv=rng.normal(0, 60),
                snr=SNR,
                rng=rng,
            )
            write_spectrum(spectrum, folder / f"{index:05}.fits", {"spec_res": RESOLUTION})
            rows.append({"file": f"{index:05}.fits", "true_teff": grid.labels["teff"].values[row]})
    return Table(rows=rows)


@contextmanager
def started(*arguments, **environment):
    command = [sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(command, stdout=sys.stderr, env=os.environ | environment) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                kill_with_children(process.pid)


def memory_of(process):
    """Resident memory of a process and its children, MB."""
    total = 0
    with suppress(psutil.Error):
        parent = psutil.Process(process.pid)
        for member in (parent, *parent.children(recursive=True)):
            total += member.memory_info().rss
    return total / 1e6


def measure(table, out, workers):
    cache = out.with_name(f"{out.name}-cache")
    arguments = "hotspec", "survey", table, "--out", out, "--workers", workers
    before, began, peak = os.times(), time.perf_counter(), 0.0
    with started(*arguments, JAX_COMPILATION_CACHE_DIR=str(cache)) as run:
        while run.poll() is None:
            peak = max(peak, memory_of(run))
            with suppress(subprocess.TimeoutExpired):
                run.wait(0.5)
    seconds, after = time.perf_counter() - began, os.times()
    results = Table.read(out / "results.ecsv")
    converged = int(np.sum(results["min_ess"] >= 400))
    close = np.abs(results["teff"].value / results["true_teff"].value - 1) < 0.05
    return {
        "stars": len(results),
        **results.meta["counts"],
        "converged": converged,
        "seconds": round(seconds, 1),
        "cpu_seconds": round(sum(after[2:4]) - sum(before[2:4]), 1),
        "converged_per_core_hour": round(converged * 3600 / seconds / workers),
        "ok_per_core_hour": round(results.meta["counts"]["ok"] * 3600 / seconds / workers),
        "teff_within_5_percent": float(np.mean(close)),
        "peak_memory_mb": round(peak),
    }


def recorded(out):
    """The keys in the journal, with any repeats."""
    path = out / FILE_NAME
    lines = path.read_bytes().split(b"\n")[1:-1] if path.exists() else []
    return [line.partition(b",")[0] for line in lines]


def wait_until(condition, process):
    while not condition():
        if process.poll() is not None:
            raise RuntimeError(f"{process.args} ended early, with status {process.returncode}")
        time.sleep(0.05)


def resilience(table, out, plain):
    """Disturb a survey of `table`, and compare it with `plain`, the undisturbed results."""
    contact = out.with_name(f"{out.name}-scheduler.json")
    local = "--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"
    shared = *local, "--scheduler-file", contact
    with ExitStack() as stack:
        scheduler = stack.enter_context(started("dask", "scheduler", "--port", 0, *shared))
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"), scheduler)
        worker = "dask", "worker", "--nthreads", 1, "--no-nanny", "--memory-limit", 0, *shared
        workers = [stack.enter_context(started(*worker, **ONE_THREAD)) for _ in range(2)]
        address = json.loads(contact.read_text())["address"]
        command = "hotspec", "survey", table, "--out", out, "--scheduler", address
        with started(*command) as client:
            wait_until(lambda: len(recorded(out)) >= len(plain) // 4, client)
            workers[0].kill()
            wait_until(lambda: len(recorded(out)) >= len(plain) // 2, client)
            client.kill()
        finished = recorded(out)
        with started(*command) as client:
            status = client.wait()
    results, keys = Table.read(out / "results.ecsv"), recorded(out)
    return {
        "exit_status": status,
        "finished_before_the_restart": len(finished),
        "fitted_after_it": results.meta["fitted_now"],
        "every_star_once": len(keys) == len({*keys}) == len(plain) - plain.meta["counts"]["failed"],
        "columns_that_differ": [
            name
            for name in plain.colnames
            if name != "seconds" and repr(plain[name].tolist()) != repr(results[name].tolist())
        ],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grid", type=Path)
    parser.add_argument("--stars", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--resilience", action="store_true")
    parser.add_argument("--keep", type=Path, help="a new folder, to keep spectra and results in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch, "survey")
        folder.mkdir()
        stars = write_stars(arguments.grid, max(arguments.stars), folder)
        report = {"resolution": RESOLUTION, "snr": SNR, "workers": arguments.workers, "runs": []}
        for count in arguments.stars:
            table, out = folder / f"stars-{count}.csv", folder / f"plain-{count}"
            stars[:count].write(table)
            report["runs"].append(measure(table, out, arguments.workers))
        if arguments.resilience:
            plain = Table.read(out / "results.ecsv")
            report["resilience"] = resilience(table, folder / "disturbed", plain)
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
