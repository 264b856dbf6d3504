"""One log-posterior over the free parameters, for any method to explore."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import jax
import numpy as np
from jax.tree_util import Partial

from hotspec.broadening import Array, to_wavelength
from hotspec.model.comparison import Comparison
from hotspec.model.covariance import Covariance
from hotspec.model.forward import in_batches
from hotspec.model.likelihoods import (
    UserLikelihood,
    best_jitter,
    gaussian_chi2,
    jitter_deviance,
    model_flux,
)
from hotspec.model.locate import needed_reaches
from hotspec.model.mode import Quadratic, Solution, descend

UserPrior = Callable[[Mapping[str, Array]], Array]
"""Parameters by name, each as (batch,), to a term added to the log prior."""

_BATCHES = 16, 32, 64, 128  # the sizes compiled for; a larger one would leave the CPU's cache


class _Terms(NamedTuple):
    """What NumPy and JAX both need. It holds no posterior, so compiled code can serve the next."""

    order: Array
    fixed: Array
    gaussians: tuple[Array, Array]
    cuts: tuple[Array, Array]
    user_prior: Partial | None
    user_likelihood: Partial | None

    def expand(self, points: Array) -> Array:
        """With the fixed parameters put back in."""
        xp = points.__array_namespace__()
        fixed = xp.broadcast_to(self.fixed, (len(points), len(self.order)))
        return xp.concat([points, fixed], axis=1)[:, self.order]

    def likelihood(self, compiled_output: Array) -> Array:
        user = self.user_likelihood
        return user(compiled_output) if user else -compiled_output / 2

    def smooth_prior(self, values: Array) -> Array:
        mean, inverse_sd = self.gaussians
        density = -(((values - mean) * inverse_sd) ** 2).sum(axis=1) / 2
        return density + self.user_prior(values) if self.user_prior else density


def _traced(terms: _Terms, compiled: Partial, points: Array) -> Array:
    values, (matrix, minimum) = terms.expand(points), terms.cuts
    density = terms.likelihood(compiled(values)) + terms.smooth_prior(values)
    return jax.numpy.where((values @ matrix.T >= minimum).all(axis=1), density, -np.inf)


class Posterior:
    """The likelihood "default", "chi2", "jitter" or "maui", or the user's own, times the priors.

    It covers the box in which the forward model holds; the priors keep their full normalisation.
    Its functions take (batch, free parameters).
    """

    def __init__(
        self,
        solution: Solution,
        likelihood: str | UserLikelihood = "default",
        extra_prior: UserPrior | None = None,
    ) -> None:
        self.space = space = solution.comparison.space
        user = None if isinstance(likelihood, str) else likelihood
        self.at = solution.at if likelihood == "default" else _plain_mode(solution, likelihood)
        self.comparison, free = self.at.comparison, self.space.free
        self.lower, self.upper = (bound[free] for bound in self.comparison.box)
        self.precision, self.slope = self.at.within_cuts()
        self.is_gaussian = likelihood in ("default", "chi2", "maui")
        self._normalisation = self.at.covariance.log_normalisation
        if likelihood == "jitter":
            stated = Covariance.diagonal(self.comparison.slices, self.comparison.bins.error**2)
            self._normalisation = stated.log_normalisation
            is_jitter = free == self.space.names.index("logf")
            self.precision[is_jitter, is_jitter] += best_jitter(self.at)[1]
            self._compiled = jitter_deviance(self.at)
        else:
            self._compiled = (model_flux if user else gaussian_chi2)(self.at)
        order, bins = np.arange(len(space.names)) + len(free), self.comparison.bins
        order[free] = np.arange(len(free))
        self._terms = _Terms(
            order,
            space.lower,
            space.gaussians,
            space.cuts,
            Partial(lambda values: extra_prior(dict(zip(space.names, values.T, strict=True))))
            if extra_prior
            else None,
            Partial(lambda flux: user(flux.T, bins.flux, bins.error)) if user else None,
        )
        self.expand = self._terms.expand

    def deviance(self, points: np.ndarray) -> np.ndarray:
        """χ², for a Gaussian likelihood."""
        size = next((size for size in _BATCHES if size >= len(points)), _BATCHES[-1])
        values = self.expand(points)
        return in_batches(self._on_device, values, size).astype(float)

    def _on_device(self, values: np.ndarray) -> Array:
        return self._compiled(jax.device_put(values))

    def log_likelihood(self, points: np.ndarray) -> np.ndarray:
        values = np.asarray(self._terms.likelihood(self.deviance(points)), dtype=float)
        return values if self._terms.user_likelihood else values + self._normalisation

    @cached_property
    def _log_peak(self) -> float:
        peaks = sum(self.space.priors[index].log_peak for index in self.space.free)
        return peaks - float(np.log(self.space.uncut_fraction))

    def log_prior(self, points: np.ndarray) -> np.ndarray:
        values = self.expand(points)
        density = self._log_peak + np.asarray(self._terms.smooth_prior(values))
        return np.where(self.space.allowed(values), density, -np.inf)

    def residuals(self, points: np.ndarray) -> np.ndarray:
        values = self.expand(points)
        whitened = self.at.covariance.stacked(self.comparison.residuals(values))
        return np.hstack([whitened.T, self.space.pull(values)])

    @property
    def traceable(self) -> Partial:
        """The log posterior up to a constant, for JAX to differentiate."""
        return Partial(_traced, self._terms, self._compiled)

    def presses_on_box(self, samples: np.ndarray) -> bool:
        """Whether the draws reach an edge that is the forward model's, not the prior's."""
        space, near = self.space, 0.03 * (self.upper - self.lower)
        below = (samples < self.lower + near) & (self.lower > space.lower[space.free])
        above = (samples > self.upper - near) & (self.upper < space.upper[space.free])
        return bool((below | above).any(axis=1).mean() > 0.004)


def _plain_mode(solution: Solution, likelihood: str | UserLikelihood) -> Quadratic:
    """The mode on the original pixels, taken as independent, as the papers' likelihoods have it."""
    default, values = solution.comparison, solution.values
    problem, space = default.problem, default.space
    reaches = needed_reaches(solution, 12.0)
    comparison = Comparison(problem, default.windows, values, reaches, binned=False)
    bins = comparison.bins
    variance = bins.error**2
    if likelihood == "maui":
        for index, shift in enumerate(problem.shifts(values)):
            rest = to_wavelength(bins.centre - shift[comparison.exposure])
            error = problem.lattice.emulator.predict_error(
                line=None, **space.labels_of(values, index)
            )
            variance = variance + np.interp(rest, *error) ** 2 / len(space.stars) ** 2
    for _ in range(3 if likelihood == "jitter" else 1):
        covariance = Covariance.diagonal(comparison.slices, variance)
        values = descend(comparison, covariance, values, steps=25)
        at = Quadratic(comparison, covariance, comparison.linearise(values))
        if likelihood == "jitter":
            values[space.names.index("logf")] = logf = best_jitter(at)[0]
            variance = bins.error**2 + (10**logf * at.model.flux) ** 2
    return at
