"""The parameters of a fit: their names, priors and places in one vector."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from hotspec.errors import HotspecError, unknown_name
from hotspec.grids.domain import Domain
from hotspec.model.priors import Prior, PriorSpec, parse_prior, require_within

MAX_EXPOSURES = 52
ABUNDANCES = frozenset({"he", "c", "n", "o", "ne", "mg", "al", "si", "p", "s", "ar", "ca", "fe"})
SQUARED = frozenset({"vsini", "vmacro", "vmicro"})
"""These act through their squares, by which the derivatives do not vanish at zero."""


class Kind(NamedTuple):
    unit: str
    default: Prior
    limits: tuple[float, float]


OWN_PARAMETERS = {
    "vsini": Kind("km/s", Prior(0, 500), (0, 800)),
    "vmacro": Kind("km/s", Prior(0, 200), (0, 500)),
    "rv": Kind("km/s", Prior(-500, 500), (-3000, 3000)),
    "light_ratio": Kind("", Prior(0.02, 1), (0, 1)),
    "logf": Kind("", Prior(-5, -0.5), (-8, 0)),
}
"""Those that are not the emulator's labels."""


class Star(NamedTuple):
    """Where one star's parameters are in the vector; `rv` has a place for each exposure."""

    labels: np.ndarray
    vsini: np.ndarray
    vmacro: np.ndarray
    rv: np.ndarray


@dataclass(frozen=True)
class Space:
    """Every parameter, fixed ones too. `kinds` are the names without star or exposure."""

    names: tuple[str, ...]
    kinds: tuple[str, ...]
    priors: tuple[Prior, ...]
    stars: tuple[Star, ...]
    domain: Domain

    @cached_property
    def lower(self) -> np.ndarray:
        return np.array([prior.lower for prior in self.priors], dtype=float)

    @cached_property
    def upper(self) -> np.ndarray:
        return np.array([prior.upper for prior in self.priors], dtype=float)

    @cached_property
    def free(self) -> np.ndarray:
        return np.flatnonzero(self.lower < self.upper)

    @cached_property
    def squared(self) -> np.ndarray:
        return np.array([kind in SQUARED for kind in self.kinds])

    @cached_property
    def gaussians(self) -> tuple[np.ndarray, np.ndarray]:
        """Means and inverse standard deviations; the latter are zero for uniform priors."""
        return np.array([p.mean for p in self.priors]), np.array([1 / p.sd for p in self.priors])

    @cached_property
    def cuts(self) -> tuple[np.ndarray, np.ndarray]:
        """The domain's linear cuts for every star, met where values @ matrix.T >= minimum."""
        matrix, minimum = self.domain.cuts()
        spread = [matrix @ np.eye(len(self.names))[star.labels] for star in self.stars]
        return np.concatenate(spread), np.tile(minimum, len(self.stars))

    @cached_property
    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """The limits of each parameter, whatever its prior."""
        limits = {kind: own.limits for kind, own in OWN_PARAMETERS.items()} | {**self.domain.bounds}
        lower, upper = np.array([limits[kind] for kind in self.kinds], dtype=float).T
        return lower, upper

    def to_working(self, values: np.ndarray) -> np.ndarray:
        """Coordinates in which the model is nearly linear: the squares of broadening velocities."""
        return np.where(self.squared, values**2, values)

    def from_working(self, working: np.ndarray) -> np.ndarray:
        return np.where(self.squared, np.sqrt(np.maximum(working, 0)), working)

    def allowed(self, values: np.ndarray) -> np.ndarray:
        return np.all([self.domain.contains(values[..., s.labels]) for s in self.stars], axis=0)

    def pull(self, values: np.ndarray) -> np.ndarray:
        """Distances from the means of Gaussian priors, in standard deviations."""
        mean, inverse_sd = self.gaussians
        return (values - mean) * inverse_sd

    def labels_of(self, values: np.ndarray, star: int = 0) -> dict[str, float]:
        return dict(zip(self.domain.names, values[self.stars[star].labels].tolist(), strict=True))

    def at_levels(self, levels: np.ndarray) -> np.ndarray:
        """The values at the given (..., parameters) quantiles of each prior."""
        return np.stack([p.quantile(levels[..., i]) for i, p in enumerate(self.priors)], axis=-1)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Draws from the prior."""
        tried = int(1.5 * count / self.uncut_fraction) + 50
        values = self.at_levels(rng.random((tried, len(self.names))))
        return values[self.allowed(values)][:count]

    @cached_property
    def uncut_fraction(self) -> float:
        """The share of the prior that the domain's cuts leave."""
        if not self.domain.constraints:
            return 1.0
        levels = np.random.default_rng(0).random((8192, len(self.names)))
        return float(self.allowed(self.at_levels(levels)).mean())


def build_space(
    domain: Domain,
    *,
    stars: int = 1,
    exposures: int = 1,
    tie: Collection[str] = (),
    extra: Collection[str] = (),
    fix: Mapping[str, float] | None = None,
    prior: Mapping[str, PriorSpec] | None = None,
) -> Space:
    """Name and place the parameters: teff, or teff_1 and teff_2; rv, or rv_a, rv_b and so on.

    A name in `fix` or `prior` without its suffix applies to every star and exposure.
    """
    if exposures > MAX_EXPOSURES:
        raise HotspecError(f"{exposures} exposures are too many; fit at most {MAX_EXPOSURES}.")
    if clash := set(domain.names) & set(OWN_PARAMETERS):
        raise HotspecError(f"The emulator's label {min(clash)!r} is fitted by hotspec; rename it.")
    tied = _tied_labels(tie, domain)
    kind_of: dict[str, str] = {}

    def place(kind: str, suffix: str = "") -> int:
        kind_of[kind + suffix] = kind
        return list(kind_of).index(kind + suffix)

    letters = [*ascii_lowercase, *(f"a{letter}" for letter in ascii_lowercase)][:exposures]
    epochs = [f"_{letter}" for letter in letters] if exposures > 1 else [""]
    places = tuple(
        Star(
            np.array([place(name, "" if name in tied else suffix) for name in domain.names]),
            np.array(place("vsini", suffix)),
            np.array(place("vmacro", suffix)),
            np.array([place("rv", suffix + epoch) for epoch in epochs]),
        )
        for suffix in (("_1", "_2") if stars == 2 else ("",))
    )
    for kind in [*(["light_ratio"] if stars == 2 else []), *extra]:
        place(kind)
    priors = _priors(kind_of, domain, fix or {}, prior or {})
    space = Space(tuple(kind_of), tuple(kind_of.values()), priors, places, domain)
    if not len(space.free):
        raise HotspecError("Every parameter is fixed; free one, or use `hotspec synth`.")
    if space.uncut_fraction < 0.002:
        cuts = " and ".join(map(str, domain.constraints))
        raise HotspecError(f"The priors and fixed values lie outside the domain; keep {cuts}.")
    return space


def _tied_labels(tie: Collection[str], domain: Domain) -> set[str]:
    for name in tie:
        if name not in (*domain.names, "abundances"):
            raise unknown_name("label to tie", name, [*domain.names, "abundances"])
    return {*tie, *(ABUNDANCES if "abundances" in tie else ())}


def _priors(
    kind_of: Mapping[str, str],
    domain: Domain,
    fix: Mapping[str, float],
    prior: Mapping[str, PriorSpec],
) -> tuple[Prior, ...]:
    labels = {name: Kind("", Prior(*bounds), bounds) for name, bounds in domain.bounds.items()}
    kinds = OWN_PARAMETERS | labels
    priors = {name: kinds[kind].default for name, kind in kind_of.items()}
    if both := set(fix) & set(prior):
        raise HotspecError(f"{min(both)} is both fixed and given a prior; choose one.")
    for given in sorted([*fix, *prior], key=len):  # teff_2 overrides teff
        names = [name for name, kind in kind_of.items() if _answers_to(name, kind, given)]
        if not names:
            raise unknown_name("parameter", given, kind_of)
        _, default, limits = kinds[kind_of[names[0]]]
        if given in fix:
            require_within(given, f"{given}={fix[given]:g}", fix[given], fix[given], limits)
            chosen = Prior(fix[given], fix[given])
        else:
            chosen = parse_prior(given, prior[given], default, limits)
        priors.update(dict.fromkeys(names, chosen))
    return tuple(priors.values())


def _answers_to(name: str, kind: str, given: str) -> bool:
    """Whether `given` is the name, or the name with suffixes left off, in any letter case."""
    return len(given) >= len(kind) and f"{name}_".lower().startswith(f"{given}_".lower())
