"""The autoencoder of the ISOSCELES search: its architecture, loss, batches and epochs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hotspec.emulators.network import ACTIVATIONS, Layer, features
from hotspec.progress import progress_bar

ENCODER_WIDTHS = (1024, 512, 256, 12)
EPOCHS, BATCH = 15, 32
_VALIDATION = 0.2
# The paper names neither. With ReLU, half of the twelve units of the bottleneck die.
_ACTIVATION, _LEARNING_RATE = "silu", 1e-3
_IN_MEMORY = 2**13  # feature vectors at once

Vectors = Callable[[np.ndarray], np.ndarray]


class Encoder(NamedTuple):
    """The layers up to the bottleneck."""

    layers: tuple[Layer, ...]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return features(ACTIVATIONS[_ACTIVATION], self.layers, values)

    def encode(self, vectors: Vectors, rows: np.ndarray) -> np.ndarray:
        codes = []
        with progress_bar("Encoding", len(rows)) as report:
            for start in range(0, len(rows), _IN_MEMORY):
                codes.append(self(vectors(rows[start : start + _IN_MEMORY])))
                report(start)
        return np.concatenate(codes)


def train_encoder(vectors: Vectors, rows: np.ndarray) -> tuple[Encoder, float]:
    """Train on `rows`, which are in random order. Also gives the rms error on those held out."""
    import jax.numpy as jnp
    import optax

    from hotspec.emulators import descent

    held_out = int(_VALIDATION * len(rows))
    training, validation = rows[held_out:], vectors(rows[: np.clip(held_out, 1, _IN_MEMORY)])
    spread = float(vectors(training[:_IN_MEMORY]).std()) or 1.0
    reach = jnp.full((1, 1, validation.shape[1]), 1 / np.sqrt(validation.shape[1]) / spread, "f4")
    method = descent.PUBLISHED._replace(
        activation=_ACTIVATION, optimiser=optax.scale_by_adam(), batch=BATCH
    )
    rates = descent.falling_rates(EPOCHS * len(training) // BATCH, _LEARNING_RATE)
    generator = np.random.default_rng(0)
    problem = descent.Problem(jnp.asarray(validation), jnp.asarray(validation), reach, spread)
    state = descent.initial_state(
        method, problem, ENCODER_WIDTHS + ENCODER_WIDTHS[-2::-1], generator
    )
    with progress_bar("Training the autoencoder", len(rates)) as report:
        for stage in range(len(rates)):
            some = generator.choice(training, min(len(training), _IN_MEMORY), replace=False)
            batch = jnp.asarray(vectors(some))
            problem = problem._replace(x=batch, y=batch)
            state = descent.descend(method, problem, state, rates[stage], [stage])
            report(stage + 1)
    hidden, output = descent.layers(state.weights, problem)
    whole = Encoder(tuple(Layer(np.asarray(weights), np.asarray(bias)) for weights, bias in hidden))
    missed = whole(validation) @ np.asarray(output.weights).T + np.asarray(output.bias) - validation
    return Encoder(whole.layers[: len(ENCODER_WIDTHS)]), float(np.sqrt(np.mean(missed**2)))
