"""Whether a fit can be believed, and if not, why."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hotspec.model.covariance import Covariance
from hotspec.model.emission import CoreCheck
from hotspec.model.mode import Solution
from hotspec.model.pairs import double_line_separation
from hotspec.model.parameters import ABUNDANCES, OWN_PARAMETERS

_DETECTION = 60.0  # in χ², of the lines against a bare continuum
_POOR_SCATTER = 3.5  # times that of a typical real star
_POOR_RESIDUAL = 0.4  # of the lines' own depth
_FILLED, _STRONGLY_FILLED = 0.04, 0.10  # of the continuum
_SPOKEN = {"HALPHA": "Hα", "HBETA": "Hβ", "HGAMMA": "Hγ", "HEII4685": "He II 4686"}


class Finding(NamedTuple):
    text: str
    is_problem: bool = True
    """A problem makes the result suspect; anything else is a remark."""


def judge(solutions: Sequence[Solution], cores: Sequence[CoreCheck]) -> list[Finding]:
    """Every reason for doubt. `solutions` go from the most blurred to the final one."""
    final = solutions[-1]
    if line_significance(final) < _DETECTION:
        if final.noise.exposures.max() < 4:
            return [Finding("No stellar lines are seen above the noise; use a better spectrum.")]
        return [
            Finding(
                "The fit is poor: the spectrum has features, but not those of any model. The star "
                "is too cool or too unusual for the emulator, or the wavelengths are wrong."
            )
        ]
    return [
        *_at_edges(final),
        *_metal_poor(final),
        *_filled_cores(cores),
        *_poor_fit(final),
        *_double_lines(solutions),
        *_distrusted_lines(final),
    ]


def is_hopeless(solution: Solution) -> bool:
    """Whether a first, blurred fit is so far off that finer ones would tell nothing."""
    return (
        line_significance(solution) < _DETECTION / 4
        or solution.noise.model_scatter > 2 * _POOR_SCATTER
        or unexplained_share(solution) > 3 * _POOR_RESIDUAL
    )


def line_significance(solution: Solution) -> float:
    """How much better the model fits than a continuum alone, in χ²."""
    at, continuum = solution.at, solution.discrepancy.continuum
    bins = at.comparison.bins
    scales = np.full((len(at.comparison.slices), continuum.shape[1]), 3.0)
    stated = bins.error**2 * solution.noise.exposures[at.comparison.exposure]
    loose = Covariance(at.comparison.slices, stated, continuum, scales)
    data, lines = loose.stacked(np.column_stack([1 - bins.flux, 1 - at.model.flux])).T
    return float(max(data @ lines, 0) ** 2 / max(lines @ lines, 1e-30))


def unexplained_share(solution: Solution) -> float:
    """The rms that neither model, continuum nor noise explains, over that of the lines."""
    at, bins = solution.at, solution.comparison.bins
    size = bins.upper - bins.lower
    squares = (bins.flux / solution.continuum - at.model.flux) ** 2
    # A few outliers are no poor fit.
    squares = np.minimum(squares, np.quantile(squares, 0.98))
    noise = bins.error**2 * np.minimum(solution.noise.exposures, 4)[solution.comparison.exposure]
    excess = size @ (squares - noise) - 3 * np.sqrt(2) * np.linalg.norm(size * noise)
    return float(np.sqrt(max(excess, 0) / max(size @ (1 - at.model.flux) ** 2, 1e-30)))


def _at_edges(solution: Solution) -> Iterator[Finding]:
    """Parameters that would go on beyond what the emulator, or the prior, allows."""
    space, values, overshoot = solution.comparison.space, solution.values, solution.at.overshoot
    errors = np.sqrt(np.diag(solution.at.spread))
    for index in space.free:
        name, kind, pull = space.names[index], space.kinds[index], overshoot[index]
        above = values[index] > (space.lower[index] + space.upper[index]) / 2
        bound = (space.upper if above else space.lower)[index]
        pull, gap = pull if above else -pull, abs(values[index] - bound)
        end = f"{'upper' if above else 'lower'} end"
        if bound not in space.domain.bounds.get(kind, ()):
            is_default = (
                kind in OWN_PARAMETERS and space.priors[index] == OWN_PARAMETERS[kind].default
            )
            if pull > 3 and gap < 1e-3 and bound != 0 and kind not in ("light_ratio", "logf"):
                text = f"{name} lies at the {end} of its prior ({bound:g}); widen it with --prior."
                yield Finding(text, is_default)
        elif (kind == "logg" and pull > 2 and gap < 1e-3) or (
            kind == "teff" and gap < errors[index] + _systematic(solution, index)
        ):
            yield Finding(
                f"{name} is at or near the {end} of the emulator ({bound:g}), so the star may lie "
                "outside it; use an emulator that covers the star."
            )
    cuts = space.domain.constraints * len(space.stars)
    for row, minimum, cut in zip(*space.cuts, cuts, strict=True):
        error = np.sqrt(row @ solution.at.spread @ row)
        beyond = -row @ solution.at.spread[:, space.free] @ solution.at.slope
        if row @ values - minimum < 0.05 * error and beyond > error:
            yield Finding(
                f"The star lies at the emulator's edge ({cut}), as a supergiant would; "
                "use an emulator that covers it."
            )


def _systematic(solution: Solution, index: int) -> float:
    """The models' known error in a label, in so far as this star shows that they are imperfect."""
    problem, space = solution.comparison.problem, solution.comparison.space
    star = next(number for number, star in enumerate(space.stars) if index in star.labels)
    labels = space.labels_of(solution.values, star)
    known = problem.lattice.emulator.notes.systematic(space.kinds[index], labels) or 0.0
    return known * min(solution.noise.model_scatter, 1.0) ** 2


def _metal_poor(solution: Solution) -> Iterator[Finding]:
    """One abundance at a limit is a result. Several at the floor mean another kind of star."""
    space, errors = solution.comparison.space, np.sqrt(np.diag(solution.at.spread))
    lower, upper = space.extent
    height = solution.values - lower
    floored = (height < 1.5 * errors) & (height + 2 * errors < 0.45 * (upper - lower))
    for star in space.stars:
        metals = [i for i in star.labels if space.kinds[i] in ABUNDANCES - {"he"} and floored[i]]
        pressed = [i for i in metals if solution.at.overshoot[i] < -2.5]
        if len(metals) >= 3 or len(pressed) >= 2:
            yield Finding(
                f"{', '.join(space.names[i] for i in metals)} lie at the emulator's floor: the "
                "star is too poor in metals for it, or too hot, or a companion dilutes its lines."
            )


def _filled_cores(cores: Sequence[CoreCheck]) -> Iterator[Finding]:
    for name in dict.fromkeys(core.name for core in cores):
        worst = max((c for c in cores if c.name == name), key=lambda c: c.filling - 3 * c.error)
        # Higher Balmer lines are filled less by the same wind, and the fit has partly absorbed it.
        scale = 0.6 if name in ("HBETA", "HGAMMA") else 1.0
        if (sure := worst.filling - 2 * worst.error) > scale * _FILLED:
            strong = sure > scale * _STRONGLY_FILLED
            yield Finding(
                f"The core of {_SPOKEN[name]} is filled in by {worst.filling:.0%} of the "
                "continuum: a wind or a disc, which this wind-free emulator lacks"
                + ("; use an emulator with winds." if strong else ". log g may be a little low."),
                strong,
            )


def _poor_fit(solution: Solution) -> Iterator[Finding]:
    scatter = solution.noise.model_scatter
    left = unexplained_share(solution)
    signs = {
        f"lines disagree {scatter:.1f} times as much as in a typical star": scatter > _POOR_SCATTER,
        f"residuals are {left:.0%} of the line depth": left > _POOR_RESIDUAL,
    }
    if any(signs.values()):
        yield Finding(
            f"The fit is poor: {', and '.join(sign for sign, seen in signs.items() if seen)}. "
            "The emulator may not describe this star, or the resolution may be wrong; look at the "
            "report."
        )


def _double_lines(solutions: Sequence[Solution]) -> Iterator[Finding]:
    if len(solutions[0].comparison.space.stars) == 1:
        separations = filter(None, map(double_line_separation, solutions[:2]))
        if separation := next(separations, None):
            yield Finding(f"The lines are double, about {separation:.0f} km/s apart; use --binary.")


def _distrusted_lines(solution: Solution) -> Iterator[Finding]:
    problem = solution.comparison.problem
    for fault in problem.lattice.emulator.notes.untrusted_at(
        problem.space.labels_of(solution.values)
    ):
        for line in problem.lines or ():
            if not line.exact and fault.lower < line.centre < fault.upper:
                yield Finding(f"{line.name} is fitted as asked, but: {fault.reason}", False)
