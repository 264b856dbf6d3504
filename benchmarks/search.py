"""The grid search on an emulated grid of the ISOSCELES shape, beside brute force.

    python benchmarks/search.py FOLDER [--parts exact clustered scaling] [--models N] [--stars N]

Grids, indexes, clusters and brute-force rankings are kept in FOLDER and used again; indexing and
the baselines are timed afresh in every run. The full-size `scaling` part needs 20 GB of disk.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import hotspec
from hotspec.broadening import broaden, instrument_sigma, interpolation_matrix, pixel_edges
from hotspec.grids.grid import Grid, Label, create_grid
from hotspec.search.features import ISOSCELES_LINES, POINTS
from hotspec.workflows.search import index_grid, search_grid

MICROTURBULENCES = (1, 5, 8, 10, 15, 20)  # ISOSCELES goes to 25 km/s, and the emulator to 20
TOP = 10
BATCH = 4096
CONVOLVED_MODELS = 4096  # the time of the rest is in proportion


def draw_labels(emulator, count, generator):
    """Teff, log g and silicon on the steps of ISOSCELES; the rest stand in for its winds."""
    domain = emulator.domain
    rows = generator.uniform(domain.lower, domain.upper, (3 * count + 100, len(domain.names)))
    column = dict(zip(domain.names, rows.T, strict=True))
    step = np.where(column["teff"] < 30_000, 500, 1000)
    column["teff"][:] = np.round(column["teff"] / step) * step
    column["logg"][:] = (np.round(column["logg"] / 0.15) * 0.15).round(2)
    column["si"][:] = generator.choice([7.21, 7.36, 7.51, 7.66, 7.81], len(rows))
    column["vmicro"][:] = 15
    return rows[domain.contains(rows)][:count]


def make_grid(path, models, microturbulences):
    if path.exists():
        return path
    import jax

    emulator = hotspec.load_emulator()
    names = emulator.domain.names
    rows = draw_labels(emulator, models, np.random.default_rng(0))
    rows = np.repeat(rows[np.lexsort(rows.T[::-1])], len(microturbulences), axis=0)
    rows[:, names.index("vmicro")] = np.tile(microturbulences, models)
    labels = {name: Label(rows[:, i], emulator.units.get(name, "")) for i, name in enumerate(names)}
    axes = {name: np.linspace(*ends, POINTS) for name, ends in ISOSCELES_LINES.items()}
    (native,) = emulator.segments.values()
    evaluate = jax.jit(lambda function, batch: function(batch))
    details = {"resolving_power": emulator.resolving_power, "description": "Emulated spectra."}
    with create_grid(path, labels, axes, **details) as segments:
        for name, axis in axes.items():
            resample = interpolation_matrix(native, axis).tocsc()
            tiles = {i: t for i, t in enumerate(emulator.tiles) if resample[:, t.pixels].nnz}
            mean = sum(resample[:, t.pixels] @ t.mean for t in tiles.values()).astype("f4")
            basis = np.vstack(
                [t.basis @ resample[:, t.pixels].T for t in tiles.values()], dtype="f4"
            )
            function = emulator.coefficient_function(list(tiles))
            for start in range(0, len(rows), BATCH):
                batch = rows[start : start + BATCH].astype("f4")
                coefficients = np.asarray(evaluate(function, batch))[:, : len(basis)]
                segments[name]["flux"][start : start + BATCH] = 1 - mean - coefficients @ basis
    return path


def make_stars(grid_path, count):
    """Simulated stars, as (spectrum, velocities): models of the grid with a little of another."""
    generator = np.random.default_rng(1)
    with Grid(grid_path) as grid:
        for _ in range(count):
            velocities = {
                "vsini": float(np.exp(generator.uniform(np.log(5), np.log(300)))),
                "vmacro": float(generator.uniform(0, 70)),
                "rv": float(generator.uniform(-100, 100)),
            }
            resolution = float(generator.choice([12_000, 25_000, 46_000, 85_000]))
            snr = np.exp(generator.uniform(np.log(30), np.log(300)))
            sigma = float(instrument_sigma(resolution, grid.resolving_power))
            rows = np.sort(generator.choice(len(grid), 2, replace=False))
            mixture = generator.permutation([0.97, 0.03])
            parts = []
            for segment in grid.segments.values():
                first, last = segment.wavelength[[0, -1]] * (1 + velocities["rv"] / 299_792.458)
                pixels = np.arange(first, last, first / resolution / 2.5)
                model = mixture @ segment.flux(rows)
                edges = pixel_edges(pixels)
                parts.append(
                    (pixels, broaden(segment.wavelength, model, edges, sigma=sigma, **velocities))
                )
            wavelength, flux = map(np.concatenate, zip(*parts, strict=True))
            error = np.sqrt(flux) / snr
            noisy = flux + error * generator.standard_normal(len(flux))
            yield hotspec.Spectrum(wavelength, noisy, error, resolution=resolution), velocities


def comparisons(grid, star, velocities, lines):
    """For each line: its segment, the operator of `broaden`, and the star's depths and errors."""
    sigma = float(instrument_sigma(star.resolution, grid.resolving_power))
    lower, upper = pixel_edges(star.wavelength)
    for line in lines:
        segment = grid.segments[line.name]
        used = np.searchsorted(upper, line.wavelength)

        def operator(depth, segment=segment, edges=(lower[used], upper[used])):
            return broaden(segment.wavelength, depth, edges, sigma=sigma, **velocities)

        yield segment, operator, 1 - star.flux[used], star.error[used]


def by_convolution(grid, star, velocities, lines, batches):
    """Read, convolve and compare each model of the `batches` of rows, in float64."""
    chi2 = 0
    for segment, operator, depth, error in comparisons(grid, star, velocities, lines):
        residuals = ((1 - operator(segment.flux(rows)) - depth) / error for rows in batches)
        chi2 += np.concatenate([np.vecdot(residual, residual) for residual in residuals])
    return chi2


def by_matrix(grid, star, velocities, lines):
    """Read and compare every model in float32 batches, with one dense matrix a line."""
    chi2 = np.zeros(len(grid))
    for segment, operator, depth, error in comparisons(grid, star, velocities, lines):
        system = np.vstack([operator(np.eye(POINTS)), depth]) / error
        # With more pixels than points, an orthogonal change of axes leaves fewer and the same χ².
        system = np.linalg.qr(system.T, mode="r").T.astype("f4")
        for start in range(0, len(grid), BATCH):
            rows = slice(start, start + BATCH)
            residual = (1 - segment.flux(rows)) @ system[:-1]
            residual -= system[-1]
            chi2[rows] += np.vecdot(residual, residual)
    return chi2


def true_top(grid, number, star, velocities, lines):
    """The top ten as (rows, χ²): every model by matrix, then the best 64 by convolution."""
    pixels = sum(len(line.flux) for line in lines)
    kept = grid.path.with_name(f"{grid.path.stem}-star{number}-{pixels}.npy")
    if not kept.exists():
        rows = np.sort(np.argsort(by_matrix(grid, star, velocities, lines))[:64])
        chi2 = by_convolution(grid, star, velocities, lines, [rows])
        np.save(kept, np.array([rows, chi2])[:, np.argsort(chi2, kind="stable")[:TOP]])
    rows, chi2 = np.load(kept)
    return rows.astype(int).tolist(), chi2


@contextmanager
def timed(times):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    times.append((time.perf_counter() - wall, time.process_time() - cpu))


def seconds(times):
    wall, cpu = np.array(times).T
    return {"median_s": np.median(wall), "worst_s": wall.max(), "median_cpu_s": np.median(cpu)}


def command(*arguments):
    """Run hotspec in a process of its own, started by a small one so that the peak is its own."""
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e6)"
    )
    line = [sys.executable, "-c", measure, sys.executable, "-m", "hotspec", *map(str, arguments)]
    output = subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout
    return dict(zip(("seconds", "cpu_s", "peak_gb"), map(float, output.split()), strict=True))


def costs(path, stars):
    """Indexing, the whole command, and warm queries; also the results of those."""
    report = {"indexing": command("grid", "index", path, "--overwrite")}
    star, velocities = stars[0]
    file = path.with_name("star.txt")
    np.savetxt(file, np.c_[star.wavelength, star.flux, star.error])
    given = [f"--{name}={value}" for name, value in velocities.items()]
    report["command"] = command("search", path, file, "--resolution", star.resolution, *given)
    report["command_fitting"] = command("search", path, file, "--resolution", star.resolution)
    times, results = [], []
    with index_grid(path) as index:
        search_grid(index, star, **velocities)
        for star, velocities in stars:
            with timed(times):
                results.append(search_grid(index, star, top=TOP, **velocities))
        report |= {"models": len(index), "index_gb": index.path.stat().st_size / 1e9}
    rescored = [result.rescored for result in results]
    report["rescored"] = {"median": np.median(rescored), "most": max(rescored)}
    return report | {"query": seconds(times)}, results


def agreement(path, stars, results):
    same, difference = 0, 0.0
    with Grid(path) as grid:
        for number, (star, result) in enumerate(zip(stars, results, strict=True)):
            rows, chi2 = true_top(grid, number, *star, result.lines)
            same += rows == [match.index for match in result.matches]
            difference = max(difference, *np.abs(chi2 - [m.chi2 for m in result.matches]))
    return {"stars": len(stars), "same_top_10": same, "largest_chi2_difference": difference}


def exact_part(path, stars):
    report, results = costs(path, stars)
    report |= agreement(path, stars, results)
    convolved, multiplied, fitted, found = [], [], [], 0
    with index_grid(path) as index:
        some = min(CONVOLVED_MODELS, len(index))
        batches = [slice(start, min(start + 64, some)) for start in range(0, some, 64)]
        for star, result in list(zip(stars, results, strict=True))[:5]:
            with timed(convolved):
                by_convolution(index.grid, *star, result.lines, batches)
            with timed(multiplied):
                by_matrix(index.grid, *star, result.lines)
        for (star, _), result in zip(stars, results, strict=True):
            with timed(fitted):
                matches = search_grid(index, star).matches
            found += result.matches[0].index in [match.index for match in matches]
    baselines = {
        "convolution": seconds(np.array(convolved) * report["models"] / some) | {"timed_on": some},
        "dense_matrix": seconds(multiplied),
    }
    for baseline in baselines.values():
        baseline["times_a_query"] = baseline["median_s"] / report["query"]["median_s"]
    fitting = seconds(fitted) | {"best_model_in_top_10": found}
    return report | {"baselines": baselines, "query_fitting": fitting}


def clustered_part(path, stars):
    index_grid(path).close()
    report = {"indexing": command("grid", "index", path, "--method", "clustered", "--overwrite")}
    with index_grid(path) as index:
        best = [search_grid(index, star, top=1, **given).matches[0] for star, given in stars]
        for name, deconvolve in {"default": True, "as_published": False}.items():
            times, found = [], 0
            for (star, given), truth in zip(stars, best, strict=True):
                with timed(times):
                    result = search_grid(
                        index, star, method="clustered", deconvolve=deconvolve, **given
                    )
                found += result.matches[0].index == truth.index
            report[name] = {"query": seconds(times), "found_best": found}
    return report | {"stars": len(stars), "clusters": sorted(c.models for c in result.clusters)}


def scaling_part(path, large, stars):
    small, _ = costs(path, stars)
    report, results = costs(large, stars)
    growth = {
        "models": report["models"] / small["models"],
        "query": report["query"]["median_s"] / small["query"]["median_s"],
    }
    for step in ("indexing", "command"):
        growth[step] = {key: report[step][key] / small[step][key] for key in report[step]}
    return report | agreement(large, stars[:3], results[:3]) | {"growth": growth}


def main():
    parts = ["exact", "clustered", "scaling"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--models", type=int, default=573_190)
    parser.add_argument("--stars", type=int, default=100)
    options = parser.parse_args()
    os.environ["XDG_CACHE_HOME"] = str(options.folder.resolve() / "cache")
    path = make_grid(options.folder / f"emulated-{options.models}.h5", options.models, [15])
    stars = list(make_stars(path, options.stars))
    report = {"grid": "emulated", "stars": "simulated", "cores": os.cpu_count()}
    if "exact" in options.parts:
        report["exact"] = exact_part(path, stars)
    if "clustered" in options.parts:
        report["clustered"] = clustered_part(path, stars)
    if "scaling" in options.parts:
        large = make_grid(path.with_stem(f"{path.stem}x6"), options.models, MICROTURBULENCES)
        report["scaling"] = scaling_part(path, large, stars)
    print(json.dumps(report, indent=2, default=float))


if __name__ == "__main__":
    main()
