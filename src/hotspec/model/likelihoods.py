"""The likelihoods, as JAX functions from (batch, parameters) to (batch,)."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from scipy.optimize import minimize_scalar

from hotspec.broadening import Array
from hotspec.emulators.regressor import padded_size
from hotspec.model.forward import Forward, Mixing, flux_of, panel_depths, stage
from hotspec.model.mode import Quadratic

UserLikelihood = Callable[[Array, Array, Array], Array]
"""(model flux as (batch, pixels), observed flux, error) to the log-likelihood of each model."""

_BLOCK = 32  # pixels; windows are cut into equal blocks, so that their sums are one product


class Gaussian(NamedTuple):
    """A low-rank Gaussian about the mode's own discrepancy, so that float32 sums do not cancel."""

    data: Array
    """(blocks, pixels, 1): the flux less that discrepancy."""
    weight: Array
    projection: Array
    """(blocks, columns, pixels)"""
    window: Array
    """(blocks,)"""
    offset: Array
    """(windows, columns, 1)"""
    constant: Array
    """What is added to the sums to make them χ²."""


def gaussian_chi2(at: Quadratic) -> Partial:
    """χ² under the covariance of `at`."""
    comparison, covariance = at.comparison, at.covariance
    counts = -(-np.bincount(comparison.window) // _BLOCK)
    blocks, columns = padded_size(counts.sum(), 16), covariance.spread.shape[1]
    firsts = _BLOCK * (np.cumsum(counts) - counts) - comparison.starts
    slots = firsts[comparison.window] + np.arange(len(comparison.window))

    def blocked(values: np.ndarray) -> np.ndarray:
        padded = np.zeros((blocks * _BLOCK, *values.shape[1:]), values.dtype)
        padded[slots] = values
        return padded.reshape(blocks, _BLOCK, *values.shape[1:])

    amplitudes = covariance.amplitudes((comparison.bins.flux - at.model.flux)[:, None])
    data = comparison.bins.flux[:, None] - covariance.explained(amplitudes) / covariance.weight
    roots = np.linalg.cholesky(covariance.spread)
    projection = np.concatenate([b @ r for b, r in zip(covariance.blocks, roots, strict=True)])
    offset = np.zeros(
        (blocks // 2 if 2 * len(counts) <= blocks else blocks, columns, 1), np.float32
    )
    offset[: len(counts)] = roots.transpose(0, 2, 1) @ amplitudes
    gaussian = Gaussian(
        blocked(data.astype("f4")),
        blocked(covariance.weight.astype("f4")),
        np.ascontiguousarray(blocked(projection.astype("f4")).transpose(0, 2, 1)),
        blocked(comparison.window.astype("i4"))[:, 0],
        offset,
        np.float32((amplitudes**2).sum()),
    )
    mixing = comparison.forward.mixing.select(blocked(np.arange(len(slots))).ravel())
    return _through(comparison.forward._replace(mixing=mixing), _gaussian_chi2, gaussian)


def _through(forward: Forward, score: Callable[..., Array], *data: Array) -> Partial:
    return Partial(_scored, forward.for_jax(), Partial(score, *jax.device_put(data)))


def _scored(forward: Forward, score: Partial, values: Array) -> Array:
    return score(forward.mixing, panel_depths(forward, values), values)


def model_flux(at: Quadratic) -> Partial:
    """The (pixels, batch) models themselves, for a user's likelihood."""
    return _through(at.comparison.forward, flux_of)


@stage
def _gaussian_chi2(gaussian: Gaussian, mixing: Mixing, outputs: Array, values: Array) -> Array:
    model = flux_of(mixing, outputs, values).reshape(-1, _BLOCK, len(values))
    residual = (gaussian.data - model) * gaussian.weight
    by_block = gaussian.projection @ residual
    absorbed = jax.ops.segment_sum(by_block, gaussian.window, len(gaussian.offset))
    return _squares(residual) - _squares(absorbed - gaussian.offset) + gaussian.constant


def _squares(values: Array) -> Array:
    return (values**2).sum(axis=1).sum(axis=0)


def jitter_deviance(at: Quadratic) -> Partial:
    """−2 ln L of SpecFANN's equations 3 and 4, less its value for the stated errors alone."""
    bins, place = at.comparison.bins, at.comparison.space.names.index("logf")
    data = bins.flux.astype("f4")[:, None], bins.error.astype("f4")[:, None]
    return _through(at.comparison.forward, _jitter_deviance, *data, np.array(place))


@stage
def _jitter_deviance(
    flux: Array, error: Array, place: Array, mixing: Mixing, outputs: Array, values: Array
) -> Array:
    model = flux_of(mixing, outputs, values)
    excess = (10 ** values[:, place] * model / error) ** 2
    return (((flux - model) / error) ** 2 / (1 + excess) + jnp.log1p(excess)).sum(axis=0)


def best_jitter(at: Quadratic) -> tuple[float, float]:
    """At a fixed model: the best log10 f, and its precision."""
    space, bins = at.comparison.space, at.comparison.bins
    place = space.names.index("logf")
    squares = (bins.flux - at.model.flux) ** 2

    def variance(logf: float) -> np.ndarray:
        return bins.error**2 + (10**logf * at.model.flux) ** 2

    best = minimize_scalar(
        lambda logf: (squares / variance(logf) + np.log(variance(logf))).sum(),
        bounds=(space.lower[place], space.upper[place]),
    ).x
    return best, 2 * np.log(10) ** 2 * ((1 - bins.error**2 / variance(best)) ** 2).sum()
