"""Fit one star: from its spectra to a result."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from hotspec import inference
from hotspec.emulators import load_emulator
from hotspec.errors import HotspecError
from hotspec.files import FilePath
from hotspec.inference.target import Outcome, Target
from hotspec.lines import Line, parse_range
from hotspec.model.comparison import Problem
from hotspec.model.lattice import Lattice, lattice_of
from hotspec.model.locate import locate, widened
from hotspec.model.mode import Solution
from hotspec.model.parameters import build_space
from hotspec.model.posterior import Posterior
from hotspec.model.prepare import prepare
from hotspec.model.windows import resolve_line
from hotspec.progress import progress_bar
from hotspec.results import Result, load_result
from hotspec.results.from_fit import describe
from hotspec.spectra import read_spectrum
from hotspec.workflows.fit_options import FitOptions, OwnLine, overridden

_AFTER_POSTERIOR = {
    "method", "method_settings", "min_ess", "seed", "radius", "luminosity", "vinf", "emulator"
}  # fmt: skip

# A fit's matrices are small: threads gain nothing, and on a busy machine they stall one another.
one_blas_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


@dataclass(frozen=True)
class Prepared:
    """A star whose mode and noise are known, ready for any method."""

    options: FitOptions
    solutions: list[Solution]
    """From the most blurred to the final one."""

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(self.solutions[-1], self.options.likelihood, self.options.log_prior)

    def widened(self) -> "Prepared":
        return Prepared(self.options, [*self.solutions[:-1], widened(self.solutions[-1])])

    @cached_property
    def fingerprint(self) -> str:
        """Of all that the posterior depends on: draws from two posteriors must never be joined."""
        problem = self.solutions[0].comparison.problem
        shaping = {k: v for k, v in self.options.recorded().items() if k not in _AFTER_POSTERIOR}
        described = json.dumps([shaping, problem.lattice.emulator.fingerprint], sort_keys=True)
        digest = hashlib.sha256(described.encode())
        for spectrum in (exposure.spectrum for exposure in problem.exposures):
            for column in (spectrum.wavelength, spectrum.flux, spectrum.error):
                digest.update(column.tobytes())
            digest.update(spectrum.describe_resolution().encode())
        return digest.hexdigest()[:16]

    @property
    def target(self) -> Target:
        """The log-posterior, as the methods and a user's own sampler take it."""
        posterior, space = self.posterior, self.posterior.space
        return Target(
            names=tuple(space.names[index] for index in space.free),
            lower=posterior.lower,
            upper=posterior.upper,
            log_likelihood=posterior.log_likelihood,
            log_prior=posterior.log_prior,
            start=posterior.at.values[space.free],
            precision=posterior.precision,
            squared=space.squared[space.free],
            slope=posterior.slope,
            residuals=posterior.residuals if posterior.is_gaussian else None,
            data_points=len(posterior.comparison.bins),
            chi2=posterior.deviance if posterior.is_gaussian else None,
            traceable=posterior.traceable,
        )


@one_blas_thread
def fit(
    spectrum: Any,
    *exposures: Any,
    config: FilePath | None = None,
    resume: Result | FilePath | None = None,
    **options: Any,
) -> Result:
    """Measure a star from one spectrum, or from several exposures of it.

    A spectrum is a `Spectrum`, a path, or anything else that `read_spectrum` takes. The options are
    those of `hotspec fit`, and override the TOML file `config`. `resume` continues an earlier
    result's run, with its settings.
    """
    started = time.perf_counter()
    earlier = resume if resume is None or isinstance(resume, Result) else load_result(resume)
    if earlier is not None:
        options = overridden(earlier.settings, options)
    prepared = build_posterior(spectrum, *exposures, config=config, **options)
    if earlier is not None and earlier.findings.get("posterior") != prepared.fingerprint:
        raise HotspecError(
            "The run to be resumed had other data, lines or priors; repeat them, or start afresh."
        )
    is_widened = earlier is not None and earlier.findings.get("widened", False)
    prepared = prepared.widened() if is_widened else prepared
    outcome = _run(prepared, earlier.outcome if earlier else None)
    if (
        not is_widened
        and outcome.intervals == "posterior"
        and prepared.posterior.presses_on_box(outcome.samples)
    ):
        prepared, is_widened = prepared.widened(), True
        outcome = _run(prepared, None)
    result, chosen = describe(prepared.solutions, prepared.posterior, outcome), prepared.options
    to_resume = {"posterior": prepared.fingerprint} | ({"widened": True} if is_widened else {})
    return replace(
        result,
        findings=result.findings | to_resume,
        settings=chosen.recorded(),
        radius=chosen.radius,
        luminosity=chosen.luminosity,
        vinf=chosen.vinf,
        seconds=time.perf_counter() - started,
    )


@one_blas_thread
def build_posterior(
    spectrum: Any, *exposures: Any, config: FilePath | None = None, **options: Any
) -> Prepared:
    """All of `fit` but the method: for a sampler of your own, take the result's `target`."""
    chosen = FitOptions.gather(config, **options)
    problem = _problem(_as_exposures(spectrum, exposures), chosen)
    with progress_bar("Finding the best fit", None):
        return Prepared(chosen, locate(problem))


def check_options(options: FitOptions, exposures: int = 1) -> Problem:
    """The problem without its data, so that a mistake in the options costs no work."""
    inference.validate(options.method, options.method_settings)
    if not options.binary and (options.tie or options.constant_light_ratio):
        raise HotspecError("--tie and --constant-light-ratio are for two stars; add --binary.")
    lattice = lattice_of(load_emulator(options.emulator))
    space = build_space(
        lattice.emulator.domain,
        stars=2 if options.binary else 1,
        exposures=exposures,
        tie=options.tie,
        extra=["logf"] if options.likelihood == "jitter" else [],
        fix=options.fix,
        prior=options.prior,
    )
    lines = tuple(_line(spec, lattice) for spec in options.lines) or None
    for mask in options.mask:
        parse_range(mask)
    return Problem(lattice, (), space, lines, options.limb_darkening, options.constant_light_ratio)


def _as_exposures(first: Any, rest: Sequence[Any]) -> list[Any]:
    """A list of spectra may stand for its members; a list of arrays is one spectrum."""
    if isinstance(first, list | tuple) and not rest:
        columns = (
            isinstance(m, np.ndarray) or (isinstance(m, list) and m and isinstance(m[0], Real))
            for m in first
        )
        if first and not any(columns):
            return list(first)
    return [first, *rest]


def _problem(sources: list[Any], options: FitOptions) -> Problem:
    problem = check_options(options, len(sources))
    own_resolutions = [
        ((line.lower, line.upper), spec.resolution)
        for spec, line in zip(options.lines, problem.lines or (), strict=True)
        if isinstance(spec, OwnLine) and spec.resolution
    ]
    exposures = (
        prepare(
            read_spectrum(source, **reading),
            masks=[parse_range(mask) for mask in options.mask],
            grid_resolution=problem.lattice.emulator.resolving_power,
            resolutions=own_resolutions,
        )
        for source, reading in zip(sources, options.reading(len(sources)), strict=True)
    )
    return replace(problem, exposures=tuple(exposures))


def _line(spec: str | tuple[float, float] | OwnLine, lattice: Lattice) -> Line:
    if not isinstance(spec, OwnLine):
        return resolve_line(spec, lattice)
    line = resolve_line(spec.line, lattice)
    return replace(line, name=spec.name or line.name)


def _run(prepared: Prepared, resume: Outcome | None) -> Outcome:
    options = prepared.options
    return inference.run(
        options.method,
        prepared.target,
        seed=options.seed,
        min_ess=options.min_ess,
        settings=options.method_settings,
        resume=resume,
    )
