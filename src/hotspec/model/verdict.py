"""Whether a fit can be believed, and if not, why."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hotspec.model.covariance import Covariance
from hotspec.model.discrepancy import Group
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
        return [Finding("No stellar lines are detected above the noise; use a better spectrum.")]
    return [
        *_at_edges(final),
        *_filled_cores(cores),
        *_poor_fit(final),
        *_double_lines(solutions),
        *_distrusted_lines(final),
    ]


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
    """Parameters that would go on beyond what the emulator, or the user's prior, allows."""
    space, values, overshoot = solution.comparison.space, solution.values, solution.at.overshoot
    errors = np.sqrt(np.diag(solution.at.spread))
    floored = []
    for index in space.free:
        name, kind, pull = space.names[index], space.kinds[index], overshoot[index]
        bound = (space.upper if pull > 0 else space.lower)[index]
        if abs(values[index] - bound) > 0.05 * errors[index] or (
            space.squared[index] and bound == 0
        ):
            continue
        edge = f"{name} lies at the {'upper' if pull > 0 else 'lower'} end"
        if kind not in space.domain.bounds or bound not in space.domain.bounds[kind]:
            if abs(pull) > 3 and kind not in ("light_ratio", "logf"):
                chosen = (
                    kind not in OWN_PARAMETERS
                    or space.priors[index] != OWN_PARAMETERS[kind].default
                )
                yield Finding(
                    f"{edge} of its prior ({bound:g}); widen it with --prior.", not chosen
                )
        elif kind in ("teff", "logg") and abs(pull) > (0.5 if kind == "teff" else 2):
            yield Finding(
                f"{edge} of the emulator ({bound:g}), so the star is outside it; "
                "use an emulator that covers the star."
            )
        elif kind in ABUNDANCES - {"he"} and pull < -1:
            floored.append((name, pull))
    if len(floored) >= 3 or (len(floored) == 2 and max(pull for _, pull in floored) < -2.5):
        yield Finding(
            f"{', '.join(name for name, _ in floored)} lie at the emulator's floor: the star is "
            "too poor in metals for it, or a companion dilutes its lines."
        )
    for row, minimum, cut in zip(
        *space.cuts, space.domain.constraints * len(space.stars), strict=True
    ):
        error = np.sqrt(row @ solution.at.spread @ row)
        beyond = -row @ solution.at.spread[:, space.free] @ solution.at.slope
        if row @ values - minimum < 0.05 * error and beyond > error:
            yield Finding(
                f"The star lies at the emulator's edge ({cut}), as a supergiant would; "
                "use an emulator that covers it."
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
    scatter = float(np.sqrt(solution.noise.groups[[Group.LABELS, Group.STRENGTH]].mean()))
    left = unexplained_share(solution)
    if scatter > _POOR_SCATTER or left > _POOR_RESIDUAL:
        yield Finding(
            f"The fit is poor: lines disagree {scatter:.1f} times as much as in a typical star, "
            f"and residuals are {left:.0%} of the line depth. The emulator may not describe this "
            "star, or the resolution may be wrong; look at the report."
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
