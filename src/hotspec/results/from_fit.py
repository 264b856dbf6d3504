"""A result from the parts of a finished fit."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hotspec.broadening import FWHM_PER_SIGMA, to_wavelength
from hotspec.inference.target import Outcome
from hotspec.model.comparison import Problem
from hotspec.model.emission import check_cores
from hotspec.model.mode import Solution
from hotspec.model.parameters import OWN_PARAMETERS
from hotspec.model.posterior import Posterior
from hotspec.model.velocities import mass_ratio, velocities_vary
from hotspec.model.verdict import Finding, judge
from hotspec.results.line_fits import checked_line, line_abundances, window_fits
from hotspec.results.records import Exclusion, ExposureInfo, Parameter
from hotspec.results.result import Result

_MOST_EXCLUSIONS = 200  # for each exposure; single bad pixels can run to thousands


def describe(solutions: Sequence[Solution], posterior: Posterior, outcome: Outcome) -> Result:
    """`solutions` go from the most blurred to the final one."""
    solution, problem = solutions[-1], solutions[-1].comparison.problem
    draws, best = posterior.expand(outcome.samples), posterior.expand(outcome.best[None])[0]
    cores = check_cores(solution)
    orbit, remarks = _velocity_findings(problem, draws)
    verdict = [*judge(solutions, cores), *remarks]
    lines = list(window_fits(solution, best, draws))
    fitted = {line.name for window in solution.comparison.windows for line in window.lines}
    lines += [checked_line(core) for core in cores if core.name not in fitted]
    if missing := [line.name for line in problem.lines or () if line.name not in fitted]:
        verdict.append(Finding(f"No usable pixels, so not fitted: {', '.join(missing)}.", False))
    emulator, noise = problem.lattice.emulator, solution.noise
    pixels = len(posterior.comparison.bins)
    findings = {
        "emulator": emulator.source,
        "emulator_fingerprint": emulator.fingerprint,
        "emulator_provenance": emulator.notes.provenance,
        "pixels": pixels,
        "reduced_chi2": posterior.at.chi2 / max(pixels - len(problem.space.free), 1),
        "error_scale": np.sqrt(noise.exposures).tolist(),
        "model_scatter": noise.model_scatter,
    }
    return Result(
        parameters=tuple(_parameters(problem, np.median(draws, axis=0))),
        outcome=outcome,
        lines=tuple(sorted(lines, key=lambda line: (line.exposure, line.wavelength[0]))),
        abundances=tuple(line_abundances(solution, best)),
        exclusions=tuple(_exclusions(solution)),
        exposures=tuple(
            ExposureInfo(s.name, s.source, s.describe_resolution(), s.frame, s.notes)
            for s in (exposure.spectrum for exposure in problem.exposures)
        ),
        problems=tuple(finding.text for finding in verdict if finding.is_problem),
        remarks=tuple(finding.text for finding in verdict if not finding.is_problem),
        findings=findings | orbit,
    )


def _parameters(problem: Problem, values: np.ndarray) -> Iterator[Parameter]:
    space, emulator = problem.space, problem.lattice.emulator
    units = {kind: own.unit for kind, own in OWN_PARAMETERS.items()} | emulator.units
    for index, (name, kind, prior) in enumerate(
        zip(space.names, space.kinds, space.priors, strict=True)
    ):
        star = next((i for i, star in enumerate(space.stars) if index in star.labels), None)
        systematic = None
        if star is not None and not prior.is_fixed:
            systematic = emulator.notes.systematic(kind, space.labels_of(values, star))
        fixed = float(prior.lower) if prior.is_fixed else None
        bounds = float(prior.lower), float(prior.upper)
        yield Parameter(name, units.get(kind, ""), *bounds, fixed, systematic)


def _exclusions(solution: Solution) -> Iterator[Exclusion]:
    """What was set aside within the range that was fitted, and lines that were not trusted."""
    comparison, problem = solution.comparison, solution.comparison.problem
    ends = np.array([(window.lower, window.upper) for window in comparison.windows])
    faults = problem.lattice.emulator.notes.untrusted_at(problem.space.labels_of(solution.values))
    for index, exposure in enumerate(problem.exposures):
        shift = problem.shifts(solution.values)[0, index]
        lower, upper = to_wavelength(ends + shift).T
        factor = float(to_wavelength(shift))
        ranges = [
            *exposure.set_aside,
            *(
                (f.lower * factor, f.upper * factor, f"faulty in the models: {f.reason}")
                for f in faults
            ),
        ]
        inside = [cut for cut in ranges if np.any((lower < cut[1]) & (upper > cut[0]))]
        inside.sort(key=lambda cut: cut[0] - cut[1])
        for first, last, reason in sorted(inside[:_MOST_EXCLUSIONS]):
            yield Exclusion(index, float(first), float(last), reason)


def _velocity_findings(problem: Problem, draws: np.ndarray) -> tuple[dict[str, Any], list[Finding]]:
    """Velocities can be compared only when every exposure is known to be in one frame."""
    if len(problem.exposures) == 1:
        return {}, []
    velocities = [draws[:, star.rv] for star in problem.space.stars]
    fwhm = FWHM_PER_SIGMA * problem.instrument
    findings: dict[str, Any] = {"rv_variable": None}
    remarks = []
    # The two frames differ by 15 m/s at most.
    in_one_frame = all(e.spectrum.frame != "as in the file" for e in problem.exposures)
    if not in_one_frame:
        remarks.append(
            "The velocities are not compared, since not every spectrum is known to be barycentric; "
            "if they are, pass --frame barycentric."
        )
    else:
        findings["rv_variable"] = any(velocities_vary(own, fwhm) for own in velocities)
        if findings["rv_variable"] and len(velocities) == 1:
            spread = np.ptp(velocities[0].mean(axis=0))
            remarks.append(f"The velocity varies, by {spread:.1f} km/s: a binary, or a pulsator.")
    if (
        len(velocities) == 2
        and len(fwhm) >= 3
        and velocities_vary(np.subtract(*velocities), 0 * fwhm)
    ):
        lower, value, upper = np.percentile(mass_ratio(*velocities), [16, 50, 84]).tolist()
        findings["mass_ratio"] = {"value": value, "lower": lower, "upper": upper}
        remarks.append(
            f"The velocities give a mass ratio M2/M1 of {value:.3f} ± {(upper - lower) / 2:.3f}"
            + ("." if in_one_frame else ", if the spectra are all barycentric.")
        )
    return findings, [Finding(text, False) for text in remarks]
