"""A Gaussian process as a JAX function.

Its weights are huge and nearly cancel, so the sums are done in float64 whatever JAX's own setting.
Callers see float32 only: weights travel as two float32 halves, and derivatives have their own rule.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from hotspec.emulators.inputs import Inputs
from hotspec.emulators.kernels import SHAPES, Kernel, Shape, squared_distances
from hotspec.emulators.regressor import padded, padded_size

if TYPE_CHECKING:
    from hotspec.emulators.gp import GaussianProcess


class _Sums(NamedTuple):
    """The weights are `high + low`, each (kernels, points, outputs of a kernel)."""

    shape: Shape
    points: np.ndarray
    kernels: Kernel
    high: np.ndarray
    low: np.ndarray


def gp_function(process: "GaussianProcess", columns: np.ndarray) -> Partial:
    used, owner = np.unique(process.kernel_of[columns], return_inverse=True)
    used = padded(used, 2)
    width = padded_size(int(np.bincount(owner).max()), 8)
    weights = np.zeros((len(used), len(process.points), width))
    order = np.zeros(len(columns), np.int32)
    for index in range(owner.max() + 1):
        places = np.flatnonzero(owner == index)
        weights[index, :, : len(places)] = process.weights[columns[places]].T
        order[places] = index * width + np.arange(len(places))
    high = weights.astype("f4")
    sums = _Sums(
        Partial(SHAPES[process.shape]),
        process.points.astype("f4"),
        Kernel(*(array.astype("f4") for array in process.kernels.member(used))),
        high,
        (weights - high).astype("f4"),
    )
    return Partial(_evaluate, process.inputs, sums, padded(order, 32))


def _evaluate(inputs: Inputs, sums: _Sums, order: jax.Array, labels: jax.Array) -> jax.Array:
    return _mean(sums, inputs(jnp.asarray(labels)))[:, order]


@jax.custom_jvp
def _mean(sums: _Sums, x: jax.Array) -> jax.Array:
    return _values(sums, x)[:, 0]


@_mean.defjvp
def _mean_and_change(
    primals: tuple[_Sums, jax.Array], tangents: tuple[_Sums, jax.Array]
) -> tuple[jax.Array, jax.Array]:
    both = _values_and_slopes(*primals)
    return both[:, 0], jnp.sum(both[:, 1:] * tangents[1][:, :, None], axis=1)


def _in_float64(sums: _Sums, x: jax.Array, *, slopes: bool) -> jax.Array:
    """The outputs and, with `slopes`, their derivative by each input: (B, 1 [+ D], outputs)."""
    with jax.enable_x64(True):
        wide = partial(jnp.asarray, dtype=jnp.float64)
        here, points, kernels = wide(x), wide(sums.points), Kernel(*map(wide, sums.kernels))
        rows = kernels.between(sums.shape, here, points)[None]
        if slopes:
            own, others = (p @ kernels.projections for p in (here, points))
            slope = sums.shape(squared_distances(own, others))[1]
            metric = 2 * kernels.projections @ kernels.projections.mT
            offsets = here[:, None] - points
            change = jnp.einsum(
                "gt,gtbn,gtde,bne->dgbn", kernels.amplitudes, slope, metric, offsets
            )
            rows = jnp.concatenate([rows, change])
        result = jnp.einsum("dgbn,gnc->bdgc", rows, wide(sums.high) + wide(sums.low))
        return result.reshape(len(x), len(rows), -1).astype(x.dtype)


def _mapped_as_rows(function: Callable[[_Sums, jax.Array], jax.Array]) -> Callable[..., jax.Array]:
    """JAX's own `vmap` would trace the sums again, outside the float64 context."""
    mapped = jax.custom_batching.custom_vmap(function)

    @mapped.def_vmap
    def rule(size: int, _: object, sums: _Sums, x: jax.Array) -> tuple[jax.Array, bool]:
        result = mapped(sums, x.reshape(-1, x.shape[-1]))
        return result.reshape(size, -1, *result.shape[1:]), True

    return mapped


_values = _mapped_as_rows(partial(_in_float64, slopes=False))
_values_and_slopes = _mapped_as_rows(partial(_in_float64, slopes=True))
