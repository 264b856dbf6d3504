"""From no guess at all to the mode, on a comparison just fine and wide enough for the posterior.

The forward model is cheap when it need only hold for broadening and velocities near the star's
own. So each solution sets the reach and the detail of the next, until they stop changing.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hotspec.broadening import kernel_reach
from hotspec.model.comparison import (
    VARIANCE_PER_VMACRO2,
    VARIANCE_PER_VSINI2,
    Comparison,
    Problem,
)
from hotspec.model.mode import Solution, solve
from hotspec.model.pairs import scan_binary
from hotspec.model.panels import Reach
from hotspec.model.rebin import merge
from hotspec.model.scan import coarse_comparison, scan_single
from hotspec.model.verdict import is_hopeless
from hotspec.model.whole_spectrum import model_on
from hotspec.model.windows import Window, default_lines, make_windows, trusted

_SIGMAS = 7.0  # how far the reach extends beyond the mode
_STAGES = 6
_POOR_CONTINUUM = 0.01
_ROUGH, _FINE = 4.0, 0.3  # tolerances in χ²
_SAMPLES_ON_THE_WAY, _MOST_SAMPLES = 40, 120  # across the widest kernel


def locate(problem: Problem) -> list[Solution]:
    """Solutions from the most blurred to the final one."""
    if len(problem.space.stars) == 2:
        comparison, values = scan_binary(problem)
    else:
        comparison = coarse_comparison(problem)
        values = scan_single(comparison)
    solutions = [solution := solve(comparison, values, tolerance=_ROUGH)]
    problem = _renormalised(solution)
    if problem.lines is None and is_hopeless(solution):
        return solutions
    for remaining in reversed(range(_STAGES)):
        reaches, blur = _next_reaches(solution, last=remaining < 2)
        windows = windows_for(problem, solution.values)
        comparison = Comparison(problem, windows, solution.values, reaches, blur_sigma=blur)
        before, tolerance = solution, _ROUGH if blur else _FINE
        solution = solve(comparison, before.values, start=before.noise, tolerance=tolerance)
        solutions = [*solutions[:2], solution]
        if not blur and _suffices(solution, before):
            break
    return solutions


def widened(solution: Solution) -> Solution:
    """The same solution with far more reach, for a posterior that proved wider than it looked."""
    old, reaches = solution.comparison, needed_reaches(solution, 4 * _SIGMAS)
    comparison = Comparison(old.problem, old.windows, solution.values, _affordable(reaches))
    return solve(comparison, solution.values, start=solution.noise, tolerance=_FINE)


def _renormalised(solution: Solution) -> Problem:
    """With the continua found again, now that the lines can be divided out.

    A spectrum that came normalised is left alone, unless the fit shows its continuum to be poor.
    """
    problem, values = solution.comparison.problem, solution.values
    exposures = list(problem.exposures)
    for index, exposure in enumerate(exposures):
        departure = np.abs(solution.continuum[solution.comparison.exposure == index] - 1)
        if not exposure.spectrum.is_normalised or departure.mean() > _POOR_CONTINUUM:
            bins = merge(exposure.pixels, problem.line_sigma(values).min())
            model = model_on(problem, values, index, bins)
            exposures[index] = exposure.renormalised(
                np.interp(exposure.pixels.centre, bins.centre, model)
            )
    return replace(problem, exposures=tuple(exposures))


def windows_for(problem: Problem, values: np.ndarray) -> list[Window]:
    """The user's lines, or the default ones that can be trusted, widened to suit the star."""
    space, lattice = problem.space, problem.lattice
    labels = space.labels_of(values)
    lines = problem.lines or trusted(default_lines(lattice), lattice, labels)
    apart = np.ptp(problem.shifts(values), axis=0).max() / 2
    sigma = problem.line_sigma(values).max()
    return make_windows(lines, lattice, margin=15 + 4.5 * sigma + apart, reach=3 * sigma + apart)


def needed_reaches(solution: Solution, sigmas: float = _SIGMAS) -> list[list[Reach]]:
    """For each star and exposure, the broadening and velocities within `sigmas` of the mode."""
    problem, space = solution.comparison.problem, solution.comparison.space
    values, spread = solution.values, solution.at.spread
    errors, working = np.sqrt(np.diag(spread)), space.to_working(values)
    reaches = []
    for index, star in enumerate(space.stars):
        # Rotation and macroturbulence trade off, so their joint variance is the better bound.
        both = [star.vsini, star.vmacro]
        per_square = np.array([VARIANCE_PER_VSINI2, VARIANCE_PER_VMACRO2])
        variance = per_square @ working[both]
        error = np.sqrt(per_square @ spread[np.ix_(both, both)] @ per_square)
        widest = np.minimum(
            working[both] + sigmas * errors[both], 1.7 * (variance + sigmas * error) / per_square
        )
        vsini, vmacro = np.minimum(
            np.sqrt(widest) * (1 + 0.02 * sigmas) + sigmas / 2, space.upper[both]
        )
        narrowest = np.sqrt(max(variance - 4 * error, per_square @ space.lower[both] ** 2))
        thermal = problem.thermal_sigma(values, index)
        slack = sigmas * (errors[star.rv] + 0.2 + 0.01 * problem.line_sigma(values)[index])
        lowest = np.maximum(values[star.rv] - slack, space.lower[star.rv])
        highest = np.minimum(values[star.rv] + slack, space.upper[star.rv])
        reaches.append(
            [
                Reach(vsini, vmacro, (low, high), _step(np.hypot(thermal, one.sharpest), narrowest))
                for low, high, one in zip(lowest, highest, problem.exposures, strict=True)
            ]
        )
    return reaches


def _step(gaussian_sigma: float, stellar_sigma: float) -> float:
    """A sampling at whose limit the lines keep under 3% of their amplitude, in quarter octaves.

    Rotation and macroturbulence have sharper features than a Gaussian of the same variance.
    """
    return float(
        2 ** (np.floor(4 * np.log2(np.hypot(1.2 * gaussian_sigma, stellar_sigma / 2))) / 4)
    )


def _next_reaches(solution: Solution, *, last: bool) -> tuple[list[list[Reach]], float]:
    """The next reaches, and the blur that keeps them cheap while broadening is still unknown."""
    reaches = needed_reaches(solution)
    blur = _step(_widest_kernel(reaches) / _SAMPLES_ON_THE_WAY, 0) / 1.2
    finest = min(reach.step for reach in _flat(reaches))
    if last or not 1.5 * finest < 1.2 * blur < 0.7 * solution.comparison.blur_sigma:
        blur = 0.0
    return _affordable(reaches, 1.2 * blur), blur


def _widest_kernel(reaches: list[list[Reach]]) -> float:
    return max(kernel_reach(r.vsini, r.vmacro, 0) + (r.rv[1] - r.rv[0]) / 2 for r in _flat(reaches))


def _affordable(reaches: list[list[Reach]], finest: float = 0.0) -> list[list[Reach]]:
    """Data too poor to bound the broadening cannot see fine detail either."""
    finest = max(finest, _widest_kernel(reaches) / _MOST_SAMPLES)
    return [[replace(r, step=max(r.step, finest)) for r in star] for star in reaches]


def _suffices(solution: Solution, before: Solution) -> bool:
    """Whether the comparison that was built for `before` also suits `solution`."""
    problem, had = solution.comparison.problem, solution.comparison.reaches
    pairs = zip(_flat(had), _flat(_affordable(needed_reaches(solution, 4.5))), strict=True)
    notes = problem.lattice.emulator.notes
    faults = [notes.untrusted_at(problem.space.labels_of(s.values)) for s in (solution, before)]
    widths = problem.line_sigma(solution.values) / problem.line_sigma(before.values)
    return (
        faults[0] == faults[1]
        and bool(np.all(np.abs(np.log(widths)) < 0.5))
        and all(
            wanted.vsini <= built.vsini
            and wanted.vmacro <= built.vmacro
            and built.rv[0] <= wanted.rv[0]
            and wanted.rv[1] <= built.rv[1]
            and built.step < 1.5 * wanted.step
            for built, wanted in pairs
        )
    )


def _flat(reaches: Sequence[Sequence[Reach]]) -> list[Reach]:
    return [reach for star in reaches for reach in star]
