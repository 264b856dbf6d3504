"""Quantities that follow from the fitted ones, with or without a known radius or luminosity."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hotspec.results.estimates import Estimate, estimate_fixed, summarise
from hotspec.results.intervals import Marginal

# IAU 2015 Resolution B3, nominal values.
SOLAR_TEFF = 5772.0  # K
SOLAR_RADIUS = 6.957e10  # cm
SOLAR_GRAVITY = 1.3271244e26 / SOLAR_RADIUS**2  # cm/s²

Values = Mapping[str, np.ndarray]

# Each quantity's unit, and the inputs that it rises with: a limit on those is a limit on it.
_QUANTITIES = {
    "loggf": ("dex", ("logg",)),
    "radius": ("solRad", ()),
    "luminosity": ("dex(solLum)", ("teff", "radius")),
    "mass": ("solMass", ("logg", "radius")),
    "logg_corrected": ("dex", ("logg",)),
    "mass_corrected": ("solMass", ("logg", "radius")),
    "vinf": ("km/s", ("radius",)),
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


def _systematics(star: Mapping[str, Estimate], centre: Mapping[str, float]) -> dict[str, float]:
    """The systematic errors of the parameters carried through, as if they were independent."""
    shifts = np.diag([star[name].systematic or 0.0 if name in star else 0.0 for name in centre])
    shifted = {name: np.r_[0, shifts[i]] + centre[name] for i, name in enumerate(centre)}
    return {name: float(np.linalg.norm(x[1:] - x[0])) for name, x in _relations(shifted).items()}


def derive(
    samples: Values,
    estimates: Mapping[str, Estimate],
    given: Mapping[str, tuple[float, float]],
    seed: int,
) -> dict[str, Estimate]:
    """Derived values of the star, or of each star of a binary; `given` is about the first."""
    derived = {}
    suffixes = ("_1", "_2") if any(name.endswith("_2") for name in estimates) else ("",)
    for suffix in suffixes:
        # A binary's tied parameters have no suffix.
        names = {name.removesuffix(suffix): name for name in sorted(estimates, key=len)}
        own = given if suffix != "_2" else {}
        if own.keys() & {"radius", "luminosity"}:
            names.pop("radius", None)
        star = {plain: estimates[name] for plain, name in names.items() if plain not in own}
        draws = {plain: samples[names[plain]] for plain in star}
        draws |= _given_draws(own, len(next(iter(samples.values()))), seed)
        centre = {name: star[name].value if name in star else own[name][0] for name in draws}
        systematics = _systematics(star, centre)
        for name, values in _relations(draws).items():
            unit, inputs = _QUANTITIES[name]
            if np.ptp(values) == 0:
                derived[name + suffix] = estimate_fixed(values[0], unit)
                continue
            flags = {star[key].flag for key in inputs if key in star} - {"measured", "fixed"}
            flag = "unconstrained" if len(flags) > 1 else next(iter(flags), "measured")
            estimate = summarise(Marginal(values), flag)
            systematic = systematics[name] or None
            derived[name + suffix] = replace(estimate, unit=unit, systematic=systematic)
    return derived
