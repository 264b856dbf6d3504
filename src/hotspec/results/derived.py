"""Quantities that follow from the fitted ones, with or without a known radius or luminosity."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hotspec.grids import physics
from hotspec.grids.physics import SOLAR_GRAVITY, SOLAR_RADIUS, SOLAR_TEFF
from hotspec.results.estimates import Estimate, estimate_cut, estimate_fixed, summarise
from hotspec.results.intervals import Interval, Marginal

_VINF_SCATTER = 0.2  # of real stars about the escape-speed relation

Values = Mapping[str, np.ndarray]

# Each quantity's unit, and the inputs that it rises with: a limit on those is a limit on it.
_QUANTITIES = {
    "loggf": ("dex", ("logg",)),
    "radius": ("solRad", ()),
    "luminosity": ("dex(solLum)", ("teff", "radius")),
    "mass": ("solMass", ("logg", "radius")),
    "logg_corrected": ("dex", ("logg",)),
    "mass_corrected": ("solMass", ("logg", "radius")),
    "vinf": ("km/s", ("logg", "radius")),
    "logmdot": ("dex(solMass/yr)", ("logq", "radius")),
}


def _relations(known: Values) -> dict[str, np.ndarray]:
    """Whatever follows from the known values of one star."""
    star = dict(known)
    if "teff" in star:
        log_flux = 4 * np.log10(star["teff"] / SOLAR_TEFF)
        if "logg" in star:
            star["loggf"] = star["logg"] - 4 * np.log10(star["teff"] / 1e4)
        if "radius" in star:
            star.setdefault("luminosity", log_flux + 2 * np.log10(star["radius"]))
        elif "luminosity" in star:
            star["radius"] = 10 ** ((star["luminosity"] - log_flux) / 2)
    if star.keys() >= {"radius", "logg"}:
        gravity, area = 10 ** star["logg"], star["radius"] ** 2
        star["mass"] = gravity / SOLAR_GRAVITY * area
        if "vsini" in star:
            # The mean centrifugal term of Repolust, Puls & Herrero (2004).
            gravity = gravity + (1e5 * star["vsini"]) ** 2 / (star["radius"] * SOLAR_RADIUS)
            star["logg_corrected"] = np.log10(gravity)
            star["mass_corrected"] = gravity / SOLAR_GRAVITY * area
    if star.keys() >= {"teff", "logg", "radius", "logq"} and "vinf" not in star:
        teff, logg = star["teff"], star["logg"]
        gamma = physics.eddington_factor(teff, logg, star.get("he", physics.SOLAR_HELIUM))
        escape = physics.escape_speed(logg, star["radius"], gamma)
        star["vinf"] = physics.terminal_ratio(teff) * escape * star["vinf_scatter"]
    if star.keys() >= {"radius", "logq", "vinf"}:
        star["logmdot"] = star["logq"] + 1.5 * np.log10(star["radius"] * star["vinf"])
    return {name: star[name] for name in _QUANTITIES if name in star and name not in known}


def _given_draws(
    given: Mapping[str, tuple[float, float]], count: int, seed: int
) -> dict[str, np.ndarray]:
    """Gaussian draws of the values that the user knows; a size or speed is drawn above zero."""
    rng = np.random.default_rng(seed)
    draws = {}
    for name, (value, error) in given.items():
        normal = rng.normal(value, error, 4 * count + 64)
        draws[name] = (normal if name == "luminosity" else normal[normal > 0])[:count]
    return draws


def _systematics(star: Mapping[str, Estimate], centre: Values) -> dict[str, float]:
    """The systematic errors of the parameters carried through, as if they were independent."""
    shifts = np.diag([star[name].systematic or 0.0 if name in star else 0.0 for name in centre])
    shifted = {name: np.r_[0, shifts[i]] + centre[name] for i, name in enumerate(centre)}
    return {name: float(np.linalg.norm(x[1:] - x[0])) for name, x in _relations(shifted).items()}


def _cut_interval(
    name: str, best: float, centre: Values, fitted: Values, given: Values
) -> Interval:
    """The range over the models that pass a χ² cut, widened by the errors of the given values."""
    passing = _relations({**centre, **fitted})[name]
    spread = np.nanstd(_relations({**centre, **given})[name])
    below, above = np.hypot([best - np.nanmin(passing), np.nanmax(passing) - best], spread)
    return best - float(below), best + float(above)


def _derive_star(
    star: Mapping[str, Estimate],
    fitted: Values,
    known: Mapping[str, tuple[float, float]],
    intervals: str,
    seed: int,
) -> dict[str, Estimate]:
    if "logq" in star:
        known = {**known, "vinf_scatter": (1.0, _VINF_SCATTER)}
    given = _given_draws(known, len(next(iter(fitted.values()))), seed)
    centre = {name: np.array([estimate.value]) for name, estimate in star.items()}
    centre |= {name: np.array([float(value)]) for name, (value, _) in known.items()}
    at_centre, systematics, derived = _relations(centre), _systematics(star, centre), {}
    for name, values in _relations({**fitted, **given}).items():
        unit, inputs = _QUANTITIES[name]
        best, values = float(at_centre[name][0]), values[np.isfinite(values)]
        if not (len(values) and np.isfinite(best)):  # No escape speed past the Eddington limit.
            continue
        if np.ptp(values) == 0:
            derived[name] = estimate_fixed(best, unit)
            continue
        flags = {star[key].flag for key in inputs if key in star} - {"measured", "fixed"}
        flag = "unconstrained" if len(flags) > 1 else next(iter(flags), "measured")
        if intervals == "chi2-cut":
            estimate = estimate_cut(best, _cut_interval(name, best, centre, fitted, given), flag)
        else:
            estimate = summarise(Marginal(values), flag, None if intervals == "posterior" else best)
        matters = systematics[name] > 0.02 * (estimate.upper - estimate.lower)
        systematic = systematics[name] if matters else None
        derived[name] = replace(estimate, unit=unit, systematic=systematic)
    return derived


def derive(
    samples: Values,
    estimates: Mapping[str, Estimate],
    known: Mapping[str, tuple[float, float]],
    *,
    intervals: str,
    seed: int,
) -> dict[str, Estimate]:
    """Derived values of the star, or of each star of a binary; `known` is about the first."""
    derived = {}
    for suffix in ("_1", "_2") if any(name.endswith("_2") for name in estimates) else ("",):
        own = {} if suffix == "_2" else known
        replaced = {*own, *(["radius"] if "luminosity" in own else [])}
        # A binary's tied parameters have no suffix.
        names = {name.removesuffix(suffix): name for name in estimates}
        names = {plain: name for plain, name in names.items() if plain not in replaced}
        star = {plain: estimates[name] for plain, name in names.items()}
        fitted = {plain: samples[name] for plain, name in names.items()}
        for plain, estimate in _derive_star(star, fitted, own, intervals, seed).items():
            # A fitted radius keeps its name beside the one that follows from a luminosity.
            derived[plain + "_derived" * (plain + suffix in estimates) + suffix] = estimate
    return derived
