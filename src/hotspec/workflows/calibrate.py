"""Fit models whose parameters are known, to see whether the error bars hold.

This is the recovery experiment of Urbaneja (2026), section 3.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from hotspec.emulators import Emulator
from hotspec.emulators.flux_errors import Comparison
from hotspec.errors import HotspecError
from hotspec.files import FilePath
from hotspec.grids.grid import Grid
from hotspec.model.parameters import OWN_PARAMETERS, Space
from hotspec.model.priors import Prior, require_within
from hotspec.model.simulate import simulate
from hotspec.model.true_spectra import TrueSpectra, with_line_errors
from hotspec.parallel import run_tasks
from hotspec.progress import progress_bar
from hotspec.results.calibration import FILES, Calibration
from hotspec.results.calibration_scores import score_fit
from hotspec.spectra import Spectrum
from hotspec.spectra.options import ReadOptions
from hotspec.workflows.fit import check_options, fit
from hotspec.workflows.fit_options import FitOptions
from hotspec.workflows.many_fits import EmulatorFile, file_digest, keywords, open_run, worker_count

RESOLUTION = 25_000.0

_VELOCITIES = ("vsini", "vmacro", "rv")
_WIDTHS = ("resolution", "fwhm")
_NOT_FOR_MODELS = {*ReadOptions.model_fields, "binary", "radius", "luminosity", "vinf"} - {*_WIDTHS}


@dataclass(frozen=True)
class Experiment:
    """How each model is observed and fitted. Its random numbers depend on `seed` and its row."""

    grid: Path
    emulator: EmulatorFile
    space: Space
    instrument: Mapping[str, Any]
    given: Mapping[str, float]
    """The velocities that are not drawn from their priors."""
    line_error: float
    seed: int
    options: Mapping[str, Any]

    def observe(self, row: int) -> tuple[Spectrum, dict[str, float]]:
        """The simulated observation of a model, and its true parameters."""
        broadening, physics, noise = np.random.default_rng([self.seed, row]).spawn(3)
        drawn = dict(zip(self.space.names, self.space.draw(broadening, 1)[0], strict=True))
        velocities: dict[str, Any] = {n: self.given.get(n, float(drawn[n])) for n in _VELOCITIES}
        with Grid(self.grid) as grid:
            models = TrueSpectra(grid)
            flux = models.flux(row)
            labels = {n: float(grid.labels[n].values[row]) for n in self.space.domain.names}
        spectrum = simulate(
            models.wavelength,
            with_line_errors(flux, self.line_error, physics) if self.line_error else flux,
            covered=models.covered,
            grid_resolution=grid.resolving_power,
            **self.instrument,
            **velocities,
            rng=noise,
            name=f"row {row}",
        )
        return spectrum, labels | velocities

    def __call__(self, row: int) -> dict[str, Any]:
        spectrum, truth = self.observe(row)
        seed = int(np.random.SeedSequence([self.seed, row]).generate_state(1)[0])
        result = fit(spectrum, emulator=self.emulator.load(), seed=seed, **self.options)
        return score_fit(result, truth)


def calibrate(
    grid: FilePath,
    *,
    emulator: FilePath | Emulator | None = None,
    snr: float = 200.0,
    models: int | Sequence[int] | None = None,
    vsini: float | None = None,
    vmacro: float | None = None,
    rv: float | None = None,
    line_error: float = 0.0,
    out: FilePath | None = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    workers: int | None = None,
    config: FilePath | None = None,
    **options: Any,
) -> Calibration:
    """Observe the true models of `grid`, fit them, and compare the posteriors with the truth.

    The instrument has a `resolution` (25,000 by default) or `fwhm`, and `snr` in each pixel.
    `vsini`, `vmacro` and `rv` are drawn from the fit's priors unless given. `line_error` is the
    relative scatter added to the depth of each line. `models` is a number of models, or their
    rows. With `out` the results are saved, and the same call resumes a stopped run. The other
    options, `seed` among them, are those of `fit`.
    """
    chosen = FitOptions.gather(config, emulator=emulator, **options)
    instrument = _instrument(chosen, snr)
    if not 0 <= line_error <= 1:
        raise HotspecError(f"The line error is {line_error:g}; give a fraction, such as 0.1.")
    problem = check_options(chosen)
    space, loaded = problem.space, problem.lattice.emulator
    given = _given_velocities(space, vsini=vsini, vmacro=vmacro, rv=rv)
    with Grid(grid) as opened:
        usable, remarks = _usable_rows(Comparison(opened, loaded), space)
        labels = opened.label_matrix(space.domain.names)[usable]
    remarks += _unlike_the_priors(space, given, labels)
    rows = _chosen_rows(usable, models)
    setup = {"grid": file_digest(Path(grid)), **instrument, **given, "line_error": line_error}
    with open_run(out, chosen, setup, outputs=FILES, overwrite=overwrite) as (folder, journal):
        experiment = Experiment(
            Path(grid).resolve(),
            EmulatorFile.of(chosen.emulator, folder),
            space,
            instrument,
            given,
            line_error,
            chosen.seed,
            {k: v for k, v in keywords(chosen).items() if k not in (*_WIDTHS, "seed")},
        )
        pending = [row for row in rows if str(row) not in journal]
        workers = worker_count(workers, len(pending), chosen)
        failures: dict[int, str] = {}
        with progress_bar("Fitting models", len(rows)) as progress:
            outcomes = run_tasks(experiment, pending, scheduler=scheduler, workers=workers)
            for done, outcome in enumerate(outcomes, len(rows) - len(pending) + 1):
                if outcome.error is None:
                    journal.record(str(outcome.task), outcome.value)
                else:
                    failures[outcome.task] = outcome.error
                progress(done)
        if len(failures) == len(rows):
            raise HotspecError(f"No model could be fitted. Row {rows[0]}: {failures[rows[0]]}")
        found = Calibration(
            grid=Path(grid).name,
            emulator=getattr(chosen.emulator, "source", str(chosen.emulator or "built-in")),
            settings={k: v for k, v in journal.settings.items() if k not in ("grid", "emulator")},
            units={name: own.unit for name, own in OWN_PARAMETERS.items()} | loaded.units,
            fits={row: journal[str(row)] for row in rows if row not in failures},
            failures=dict(sorted(failures.items())),
            remarks=remarks,
        )
        if out is not None:
            found.save(folder, overwrite=True)
    return found


def _instrument(options: FitOptions, snr: float) -> dict[str, float]:
    for name in sorted(_NOT_FOR_MODELS):
        if getattr(options, name) not in (None, False):
            raise HotspecError(f"The option {name} does not apply to a calibration; leave it out.")
    if not 0 < snr < np.inf:
        raise HotspecError(f"The S/N is {snr:g}; give a positive number.")
    (reading,) = options.reading(1)
    width = {name: reading[name] for name in _WIDTHS if reading[name]} or {"resolution": RESOLUTION}
    if not 50 <= (power := width.get("resolution") or 5000 / width["fwhm"]) <= 1e6:
        raise HotspecError(f"The resolving power {power:g} is out of range; use 50 to 1,000,000.")
    return width | {"snr": snr, "limb_darkening": options.limb_darkening}


def _given_velocities(space: Space, **velocities: float | None) -> dict[str, float]:
    given = {name: float(value) for name, value in velocities.items() if value is not None}
    for name, value in given.items():
        require_within(name, f"{name}={value:g}", value, value, OWN_PARAMETERS[name].limits)
        prior = space.priors[space.names.index(name)]
        if not prior.is_fixed and not prior.lower <= value <= prior.upper:
            raise HotspecError(f"{name}={value:g} lies outside its prior; widen it with --prior.")
    return given


def _usable_rows(comparison: Comparison, space: Space) -> tuple[np.ndarray, list[str]]:
    """The models that a fit could recover, and what to say of the others."""
    places, labels = space.stars[0].labels, comparison.labels
    slack = 1e-6 * np.abs(labels)
    inside = (labels + slack >= space.lower[places]) & (labels - slack <= space.upper[places])
    rows, remarks = comparison.rows[inside.all(axis=1)], []
    if not len(rows):
        raise HotspecError("No model lies within the priors and fixed values; widen them.")
    if outside := len(comparison.grid) - len(rows):
        remarks.append(
            f"{outside} models lie outside the emulator or the priors, and are left out."
        )
    if extra := [name for name in comparison.grid.domain.names if name not in space.names]:
        remarks.append(f"The emulator has no label {', '.join(extra)}; it counts as error.")
    return rows, remarks


def _chosen_rows(usable: np.ndarray, models: int | Sequence[int] | None) -> list[int]:
    if isinstance(models, Integral):
        # At random, as a regular grid starts in a corner; a larger choice holds the smaller.
        rows = np.random.default_rng(0).permutation(usable)[: max(int(models), 0)]
    else:
        rows = np.unique(usable if models is None else np.asarray(models))
    if not len(rows):
        raise HotspecError("No models were asked for; ask for one or more.")
    if len(absent := np.setdiff1d(rows, usable)):
        raise HotspecError(
            f"Row {absent[0]} is not in the grid, or lies outside the emulator or the priors; "
            "choose others, counting from 0."
        )
    return sorted(map(int, rows))


def _unlike_the_priors(space: Space, given: Mapping[str, float], labels: np.ndarray) -> list[str]:
    spans = dict(zip(space.domain.names, np.ptp(labels, axis=0), strict=True))

    def is_unlike(name: str, prior: Prior) -> bool:
        if name not in spans:
            return name in given and not prior.is_fixed
        return np.isfinite(prior.sd) or spans[name] < 0.7 * (prior.upper - prior.lower)

    names = ", ".join(compress(space.names, map(is_unlike, space.names, space.priors)))
    remark = f"The true values of {names} do not follow the prior, so coverage may not be nominal."
    return [remark] if names else []
