"""The region of label space that a grid covers, and that its emulator never leaves."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Constraint:
    """The linear cut Σ coefficient × label ≥ minimum."""

    coefficients: Mapping[str, float]
    minimum: float

    def __str__(self) -> str:
        """Solved for the label with the largest coefficient, as in logg >= 1.75 + 5e-05 teff."""
        first, *rest = sorted(self.coefficients, key=lambda name: -abs(self.coefficients[name]))
        scale = self.coefficients[first]
        slopes = ((-self.coefficients[name] / scale, name) for name in rest)
        terms = "".join(f" {'-' if s < 0 else '+'} {abs(s):g} {name}" for s, name in slopes)
        return f"{first} {'>=' if scale > 0 else '<='} {self.minimum / scale:zg}{terms}"


@dataclass(frozen=True)
class Domain:
    """Bounds for each free label, in the order that label arrays use, and linear cuts."""

    bounds: Mapping[str, tuple[float, float]]
    constraints: tuple[Constraint, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.bounds)

    @property
    def lower(self) -> np.ndarray:
        return np.array([lower for lower, _ in self.bounds.values()], dtype=float)

    @property
    def upper(self) -> np.ndarray:
        return np.array([upper for _, upper in self.bounds.values()], dtype=float)

    def cuts(self) -> tuple[np.ndarray, np.ndarray]:
        """The constraints as (matrix, minimum), met where labels @ matrix.T >= minimum."""
        rows = [[cut.coefficients.get(n, 0.0) for n in self.names] for cut in self.constraints]
        minimum = np.array([cut.minimum for cut in self.constraints], dtype=float)
        return np.array(rows, dtype=float).reshape(len(minimum), len(self.names)), minimum

    def contains(self, labels: np.ndarray) -> np.ndarray:
        """Which rows of (..., labels) lie inside, allowing for rounding at the edges."""
        slack = 1e-9 * (self.upper - self.lower)
        matrix, minimum = self.cuts()
        boxed = (labels >= self.lower - slack) & (labels <= self.upper + slack)
        uncut = labels @ matrix.T >= minimum - np.abs(matrix) @ slack
        return boxed.all(axis=-1) & uncut.all(axis=-1)

    def to_json(self) -> str:
        cuts = [
            {"coefficients": dict(cut.coefficients), "minimum": cut.minimum}
            for cut in self.constraints
        ]
        return json.dumps({"bounds": dict(self.bounds), "constraints": cuts})

    @classmethod
    def from_json(cls, text: str) -> "Domain":
        stored = json.loads(text)
        bounds = {name: (float(lo), float(hi)) for name, (lo, hi) in stored["bounds"].items()}
        return cls(bounds, tuple(Constraint(**cut) for cut in stored.get("constraints", [])))
