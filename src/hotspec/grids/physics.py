"""The relations that complete a model: its radius, terminal velocity and mass-loss rate.

Units are K, log10 of cm/s², R☉, km/s and M☉/yr. Every function takes arrays.
"""

from collections.abc import Mapping

import numpy as np

from hotspec.errors import HotspecError

# IAU 2015 nominal values, and CODATA 2018.
SOLAR_TEFF, _SOLAR_MBOL = 5772.0, 4.74
SOLAR_RADIUS = 6.957e10  # cm
SOLAR_GRAVITY = 1.3271244e26 / SOLAR_RADIUS**2  # cm/s²
_RADIATION_PRESSURE = 5.670374e-5 / 2.99792458e10  # σ/c, dyn/cm²/K⁴
_THOMSON_PER_PROTON = 0.398  # cm²/g
_VINK_OPACITY = 0.325  # cm²/g, with which that recipe was fitted

SOLAR_HELIUM = 0.1


def fglr_radius(teff: np.ndarray, logg: np.ndarray, *, supergiant: bool = False) -> np.ndarray:
    """From the flux-weighted gravity–luminosity relation (Kudritzki, Urbaneja & Rix 2020)."""
    gravity = logg - 4 * np.log10(teff / 1e4)
    if supergiant:
        mbol = 3.33 * (gravity - 1.5) - 7.89 + (8.07 - 3.33) * np.minimum(gravity - 1.29, 0)
    else:
        mbol = 3.76 * (gravity - 3) - 2.98
    return 10 ** (0.2 * (_SOLAR_MBOL - mbol)) * (SOLAR_TEFF / teff) ** 2


def eddington_factor(
    teff: np.ndarray, logg: np.ndarray | float, he: np.ndarray | float = SOLAR_HELIUM
) -> np.ndarray:
    """Γe, electron scattering's share of gravity, with hydrogen and helium fully ionised."""
    opacity = _THOMSON_PER_PROTON * (1 + 2 * he) / (1 + 4 * he)
    return opacity * _RADIATION_PRESSURE * np.asarray(teff, dtype=float) ** 4 / 10**logg


def escape_speed(logg: np.ndarray, radius: np.ndarray, gamma: np.ndarray) -> np.ndarray:
    """With gravity reduced by (1 − Γe); NaN past the Eddington limit."""
    bound = np.where(gamma < 1, 1 - gamma, np.nan)
    return np.sqrt(2 * 10**logg * radius * SOLAR_RADIUS * bound) / 1e5


def terminal_ratio(teff: np.ndarray, *, smooth: bool = True) -> np.ndarray:
    """v∞ over the escape speed: the steps of Kudritzki & Puls (2000), or the IACOB grids' ramp,
    which spares an emulator the jump."""
    if smooth:
        return np.interp(teff, [17_000, 23_000], [1.25, 3.0])
    return np.select([teff >= 21_000, teff > 10_000], [2.65, 1.4], 1.0)


def wind_strength(mdot: np.ndarray, radius: np.ndarray, vinf: np.ndarray) -> np.ndarray:
    """log Q (Puls et al. 1996)."""
    return np.log10(mdot / (radius * vinf) ** 1.5)


def vink_mass_loss(
    teff: np.ndarray,
    logg: np.ndarray,
    radius: np.ndarray,
    vinf: np.ndarray,
    metallicity: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Vink, de Koter & Lamers (2001), equations 15 and 23 to 25, with the second jump of 2000."""
    gamma = _VINK_OPACITY * _RADIATION_PRESSURE * teff**4 / 10**logg
    luminosity = np.log10(radius**2 * (teff / SOLAR_TEFF) ** 4 / 1e5)
    mass = np.log10(10**logg / SOLAR_GRAVITY * radius**2 / 30)
    ratio = np.log10(vinf / escape_speed(logg, radius, gamma) / 2)
    metals = 0.85 * np.log10(metallicity)
    density = -14.94 + 3.1857 * gamma + metals
    t40, t20 = np.log10(teff / 40_000), np.log10(teff / 20_000)
    hot = 2.194 * luminosity - 1.313 * mass - 1.226 * ratio + 0.933 * t40 - 10.92 * t40**2
    cool = 2.210 * luminosity - 1.339 * mass - 1.601 * ratio + 1.07 * t20
    sides = [teff >= 61_200 + 2590 * density, teff >= 100_000 + 6000 * density]
    return 10 ** (metals + np.select(sides, [hot - 6.697, cool - 6.688], cool - 5.99))


def complete(
    labels: Mapping[str, np.ndarray], *, radius_from: str, vinf_from: str, mass_loss_from: str
) -> dict[str, np.ndarray]:
    """Those of radius, vinf, mdot and logq that `labels` lacks."""
    if missing := {"teff", "logg"} - set(labels):
        raise HotspecError(f"A model needs {' and '.join(sorted(missing))}; add it to [labels].")
    strengths = [name for name in ("logq", "mdot") if name in labels]
    if len(strengths) + (mass_loss_from == "vink") != 1:
        raise HotspecError(
            'The wind needs exactly one of a logq label, an mdot label, and mass_loss = "vink" '
            "under [physics]; give one."
        )
    known = dict(labels)
    teff, logg = known["teff"], known["logg"]
    metallicity = np.abs(known.get("metallicity", 1.0))
    # A model without metals still needs a wind, and gets a Galactic one.
    metallicity = np.where(metallicity > 0, metallicity, 1.0)
    if "radius" not in known:
        known["radius"] = fglr_radius(teff, logg, supergiant=radius_from == "supergiant")
    radius = known["radius"]
    if "vinf" not in known:
        gamma = eddington_factor(teff, logg, known.get("he", SOLAR_HELIUM))
        ratio = terminal_ratio(teff, smooth=vinf_from == "smooth")
        scaling = metallicity**0.13  # Leitherer, Robert & Drissen (1992)
        known["vinf"] = ratio * scaling * escape_speed(logg, radius, gamma)
    if "logq" in known:
        known["mdot"] = 10 ** known["logq"] * (radius * known["vinf"]) ** 1.5
    else:
        if "mdot" not in known:
            known["mdot"] = vink_mass_loss(teff, logg, radius, known["vinf"], metallicity)
        known["logq"] = wind_strength(known["mdot"], radius, known["vinf"])
    return {name: values for name, values in known.items() if name not in labels}
