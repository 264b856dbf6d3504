"""The prior of one parameter, and how users spell it."""

import math
import re
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from hotspec.errors import HotspecError

PriorSpec = str | tuple[float, float]


@dataclass(frozen=True)
class Prior:
    """Uniform between the bounds, or a Gaussian cut at them. Equal bounds fix the parameter."""

    lower: float
    upper: float
    mean: float = 0.0
    sd: float = math.inf

    @property
    def is_fixed(self) -> bool:
        return self.lower == self.upper

    def _cumulative_at_bounds(self) -> np.ndarray:
        return ndtr((np.array([self.lower, self.upper]) - self.mean) / self.sd)

    @property
    def log_peak(self) -> float:
        """The log density where the Gaussian factor is one."""
        if math.isinf(self.sd):
            return -math.log(self.upper - self.lower)
        return -math.log(self.sd * math.sqrt(2 * math.pi) * np.ptp(self._cumulative_at_bounds()))

    def quantile(self, level: np.ndarray) -> np.ndarray:
        if math.isinf(self.sd):
            return self.lower + level * (self.upper - self.lower)
        low, high = self._cumulative_at_bounds()
        return self.mean + self.sd * ndtri(low + level * (high - low))


def parse_prior(name: str, spec: PriorSpec, default: Prior, limits: tuple[float, float]) -> Prior:
    """Read "LO:HI", (LO, HI) or "MEAN+-SD". No prior may reach beyond `limits`."""
    gaussian = isinstance(spec, str) and ":" not in spec
    parts = re.split(r"\+/?-|±" if gaussian else ":", spec) if isinstance(spec, str) else spec
    try:
        first, second = map(float, parts)
    except ValueError:
        raise HotspecError(
            f"The prior {name}={spec} cannot be read; write {name}=LO:HI or {name}=MEAN+-SD."
        ) from None
    if not (0 < second < math.inf if gaussian else first < second):
        need = "a positive SD" if gaussian else "LO below HI (--fix holds a parameter)"
        raise HotspecError(f"The prior {name}={spec} is empty; give {need}.")
    require_within(name, f"The prior {name}={spec}", first, first if gaussian else second, limits)
    if not gaussian:
        return Prior(first, second)
    lower = max(limits[0], min(default.lower, first - 5 * second))
    upper = min(limits[1], max(default.upper, first + 5 * second))
    return Prior(lower, upper, first, second)


def require_within(
    name: str, what: str, lower: float, upper: float, limits: tuple[float, float]
) -> None:
    if not limits[0] <= lower <= upper <= limits[1]:
        raise HotspecError(
            f"{what} lies outside the domain; keep {name} between {limits[0]:g} and {limits[1]:g}."
        )
