"""Training a network by minibatch gradient descent, in stages that can be saved and resumed."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from hotspec.emulators.network import ACTIVATIONS, Layer, features
from hotspec.emulators.soap import scale_by_soap

STAGE = 250  # steps between returns to Python


class Method(NamedTuple):
    """How a network is trained. `optimiser` gives the direction; `loss` takes the residuals."""

    activation: str
    optimiser: optax.GradientTransformation
    loss: Callable[[jax.Array], jax.Array]
    batch: int


def _mean_norm(residuals: jax.Array) -> jax.Array:
    """Unlike the mean square, it keeps a few hard models from taking all the attention."""
    return jnp.sqrt(jnp.sum(residuals**2, axis=1) + 1e-12).mean()


def _mean_square(residuals: jax.Array) -> jax.Array:
    return jnp.mean(residuals**2)


SMOOTH = Method("silu", scale_by_soap(), _mean_norm, 128)
# SpecFANN's: ReLU, mean squared error, and RMSprop with the defaults of Keras.
PUBLISHED = Method("relu", optax.scale_by_rms(decay=0.9, eps=1e-7), _mean_square, 128)


class Weights(NamedTuple):
    """`output` is (branches, features, outputs), so that each branch's part is one matrix."""

    hidden: tuple[Layer, ...]
    output: jax.Array
    bias: jax.Array


class State(NamedTuple):
    weights: Weights
    optimiser: optax.OptState


class Problem(NamedTuple):
    """Scaled labels `x` and targets `y`. `reach` (branches, 1, D) scales what each branch sees."""

    x: jax.Array
    y: jax.Array
    reach: jax.Array
    output_scale: float


def initial_state(
    method: Method, problem: Problem, widths: Sequence[int], rng: np.random.Generator
) -> State:
    branches, _, size = problem.reach.shape
    hidden = []
    for depth, (inputs, outputs) in enumerate(pairwise([size, *widths])):
        spread, offset = (1.5, 1.0) if depth == 0 else (1.4 / np.sqrt(inputs), 0.1)
        if method is PUBLISHED:
            spread, offset = np.sqrt(2 / (inputs + outputs)), 0  # Glorot's, as in Keras
        weights = rng.normal(0, spread, (branches, outputs, inputs))
        bias = rng.normal(0, offset, (branches, outputs))
        hidden.append(Layer(jnp.asarray(weights, "f4"), jnp.asarray(bias, "f4")))
    output = jnp.zeros((branches, widths[-1], problem.y.shape[1]), "f4")
    start = Weights(tuple(hidden), output, jnp.zeros(problem.y.shape[1], "f4"))
    return State(start, method.optimiser.init(start))


def layers(weights: Weights, problem: Problem) -> tuple[tuple[Layer, ...], Layer]:
    """The hidden layers and the output layer, with the problem's scales folded in."""
    first, *rest = weights.hidden
    output = weights.output.reshape(-1, len(weights.bias)).T
    return (
        (Layer(first.weights * problem.reach, first.bias), *rest),
        Layer(output * problem.output_scale, weights.bias * problem.output_scale),
    )


def falling_rates(steps: int, peak: float) -> np.ndarray:
    """Learning rates (stages, STAGE): a short warm-up, then a straight line down to zero."""
    total = max(1, round(steps / STAGE)) * STAGE
    step = np.arange(total)
    return (peak * np.minimum((step + 1) / 100, 1 - step / total)).reshape(-1, STAGE)


def descend(
    method: Method, problem: Problem, state: State, rates: np.ndarray, seed: Sequence[int]
) -> State:
    """The state after one step at each of the `rates`. The `seed` fixes the batches."""
    shape = (len(rates), method.batch)
    rows = np.random.default_rng(seed).integers(len(problem.x), size=shape, dtype=np.int32)
    return jax.block_until_ready(_stage(method, problem, state, rows, rates.astype(np.float32)))


@partial(jax.jit, static_argnums=0)
def _stage(
    method: Method, problem: Problem, state: State, rows: jax.Array, rates: jax.Array
) -> State:
    def loss(weights: Weights, batch: jax.Array) -> jax.Array:
        hidden, output = layers(weights, problem)
        last = features(ACTIVATIONS[method.activation], hidden, problem.x[batch])
        return method.loss(last @ output.weights.T + output.bias - problem.y[batch])

    def step(state: State, given: tuple[jax.Array, jax.Array]) -> tuple[State, None]:
        batch, rate = given
        gradient = jax.grad(loss)(state.weights, batch)
        direction, optimiser = method.optimiser.update(gradient, state.optimiser)
        weights = jax.tree.map(lambda old, change: old - rate * change, state.weights, direction)
        return State(weights, optimiser), None

    return jax.lax.scan(step, state, (rows, rates))[0]
