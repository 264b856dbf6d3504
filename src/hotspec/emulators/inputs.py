"""The labels that a regressor reads, scaled to order one."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from hotspec.grids.domain import Domain

Array = Any  # of NumPy or of JAX: the maths is written against the array namespace

# Spectra are smoother in ln √(label² + s²) for these labels. Microturbulence adds in quadrature to
# a thermal speed of about 5 km/s.
_SOFTENING = {"teff": 0.0, "he": 0.0, "vmicro": 5.0}

_METALS = ("c", "n", "o", "ne", "na", "mg", "al", "si", "p", "s", "ar", "ca", "fe", "ni")


def is_abundance(names: Sequence[str]) -> np.ndarray:
    """Which labels are metal abundances: each shapes its own lines, and hardly any others."""
    return np.isin([name.lower() for name in names], _METALS)


class Inputs(NamedTuple):
    """Label `columns` become (v - centre)/scale, or ln(√(v² + softening²)/centre)/scale."""

    columns: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    logarithmic: np.ndarray
    softening: np.ndarray

    @classmethod
    def linear(
        cls, domain: Domain, names: Sequence[str], centre: ArrayLike, scale: ArrayLike
    ) -> Self:
        """The labels `names`, in that order, as (label - centre)/scale."""
        columns = np.array([domain.names.index(name) for name in names], np.int32)
        off = np.zeros(len(names), np.float32)
        return cls(columns, np.array(centre, "f4"), np.array(scale, "f4"), off > 0, off)

    @classmethod
    def warped(cls, domain: Domain) -> Self:
        """Every label, mapped onto [-1, 1], through a logarithm where that is known to help."""
        softening = np.array([_SOFTENING.get(name, np.nan) for name in domain.names])
        logarithmic = (domain.lower >= 0) & (domain.lower + softening > 0)
        softening = np.where(logarithmic, softening, 0)
        centre, scale = (domain.upper + domain.lower) / 2, (domain.upper - domain.lower) / 2
        lower, upper = (
            np.hypot(end, softening)[logarithmic] for end in (domain.lower, domain.upper)
        )
        centre[logarithmic], scale[logarithmic] = np.sqrt(lower * upper), np.log(upper / lower) / 2
        columns = np.arange(len(centre), dtype=np.int32)
        return cls(
            columns, centre.astype("f4"), scale.astype("f4"), logarithmic, softening.astype("f4")
        )

    def __call__(self, labels: Array) -> Array:
        xp = labels.__array_namespace__()
        values = labels[:, self.columns]
        # The branch not taken must stay finite, or its gradient poisons the other.
        squared = xp.where(self.logarithmic, values**2 + self.softening**2, 1)
        pivot = xp.where(self.logarithmic, self.centre, 1)
        logarithm = xp.log(squared / pivot / pivot) / 2
        return xp.where(self.logarithmic, logarithm, values - self.centre) / self.scale
