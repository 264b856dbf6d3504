"""SOAP (Vyas et al. 2024): Adam in the eigenbasis of each weight matrix's gradients.

Small regression networks are badly conditioned, and reach a given error many times sooner with it
than with Adam alone.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

_MOMENTUM, _DECAY = 0.95, 0.99
_REFRESH = 40  # steps between eigendecompositions
_LONGEST_AXIS = 160  # rotating a longer axis costs more than it gains


class _Axis(NamedTuple):
    covariance: jax.Array
    basis: jax.Array


class _Moments(NamedTuple):
    first: jax.Array
    second: jax.Array
    rows: _Axis | None
    columns: _Axis | None


def scale_by_soap() -> optax.GradientTransformation:
    """Leaves with three axes are stacks of matrices; all others get plain Adam."""

    def init(parameters: optax.Params) -> optax.OptState:
        return jnp.zeros((), jnp.int32), [_start(leaf) for leaf in jax.tree.leaves(parameters)]

    def update(
        gradients: optax.Updates, state: optax.OptState, params: optax.Params | None = None
    ) -> tuple[optax.Updates, optax.OptState]:
        count, moments = state
        leaves, structure = jax.tree.flatten(gradients)
        steps, moments = zip(
            *(_step(leaf, own, count + 1) for leaf, own in zip(leaves, moments, strict=True)),
            strict=True,
        )
        return jax.tree.unflatten(structure, steps), (count + 1, list(moments))

    return optax.GradientTransformation(init, update)


def _start(leaf: jax.Array) -> _Moments:
    def axis(index: int) -> _Axis | None:
        if leaf.ndim != 3 or leaf.shape[index] > _LONGEST_AXIS:
            return None
        identity = jnp.tile(jnp.eye(leaf.shape[index], dtype=leaf.dtype), (len(leaf), 1, 1))
        return _Axis(0 * identity, identity)

    return _Moments(jnp.zeros_like(leaf), jnp.zeros_like(leaf), axis(1), axis(2))


def _step(gradient: jax.Array, moments: _Moments, count: jax.Array) -> tuple[jax.Array, _Moments]:
    first, second, rows, columns = moments

    def rotated(matrix: jax.Array) -> jax.Array:
        matrix = rows.basis.mT @ matrix if rows else matrix
        return matrix @ columns.basis if columns else matrix

    def restored(matrix: jax.Array) -> jax.Array:
        matrix = rows.basis @ matrix if rows else matrix
        return matrix @ columns.basis.mT if columns else matrix

    def tracked(axis: _Axis, matrix: jax.Array) -> _Axis:
        return axis._replace(covariance=_DECAY * axis.covariance + matrix @ matrix.mT)

    # Both moments are kept in the eigenbasis, which saves one rotation a step.
    turned = rotated(gradient)
    first = _MOMENTUM * first + (1 - _MOMENTUM) * turned
    second = _DECAY * second + (1 - _DECAY) * turned**2
    spread = jnp.sqrt(second / (1 - _DECAY**count)) + 1e-12
    step = restored(first / (1 - _MOMENTUM**count) / spread)
    if rows is None and columns is None:
        return step, _Moments(first, second, None, None)
    moments = _Moments(
        first, second, rows and tracked(rows, gradient), columns and tracked(columns, gradient.mT)
    )
    return step, jax.lax.cond(count % _REFRESH == 2, _refreshed, lambda same: same, moments)


def _refreshed(moments: _Moments) -> _Moments:
    """Move to the current eigenbases, and carry the moments along."""
    first, second, rows, columns = moments
    if rows:
        basis = jnp.linalg.eigh(rows.covariance)[1]
        turn = basis.mT @ rows.basis
        first, second, rows = turn @ first, turn**2 @ second, rows._replace(basis=basis)
    if columns:
        basis = jnp.linalg.eigh(columns.covariance)[1]
        turn = columns.basis.mT @ basis
        first, second, columns = first @ turn, second @ turn**2, columns._replace(basis=basis)
    return _Moments(first, second, rows, columns)
