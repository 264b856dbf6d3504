"""The autoencoder of the ISOSCELES search: its architecture, loss, batches and epochs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hotspec.emulators.network import Layer
from hotspec.progress import progress_bar

ENCODER_WIDTHS = (1024, 512, 256, 12)
EPOCHS, BATCH = 15, 32
_VALIDATION = 0.2
_IN_MEMORY = 2**13  # feature vectors at once

Vectors = Callable[[np.ndarray], np.ndarray]


class Encoder(NamedTuple):
    """The layers up to the bottleneck."""

    layers: tuple[Layer, ...]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        for weights, bias in self.layers:
            values = np.maximum(values @ weights.T + bias, 0)
        return values

    def encode(self, vectors: Vectors, rows: np.ndarray) -> np.ndarray:
        codes = []
        with progress_bar("Encoding", len(rows)) as report:
            for start in range(0, len(rows), _IN_MEMORY):
                codes.append(self(vectors(rows[start : start + _IN_MEMORY])))
                report(start)
        return np.concatenate(codes)


def train_encoder(vectors: Vectors, rows: np.ndarray) -> tuple[Encoder, np.ndarray]:
    """Train on `rows`, which are in random order.

    Also gives the mean squared error after each epoch, on the training and the validation models.
    """
    from sklearn.neural_network import MLPRegressor

    held_out = int(_VALIDATION * len(rows))
    training = rows[held_out:].copy()
    validation = vectors(rows[: np.clip(held_out, 1, _IN_MEMORY)])
    scale = np.float32(1 / (vectors(training[:_IN_MEMORY]).std() or 1))
    widths = ENCODER_WIDTHS + ENCODER_WIDTHS[-2::-1]
    network = MLPRegressor(
        hidden_layer_sizes=widths, batch_size=min(BATCH, len(training)), alpha=0, random_state=0
    )
    generator, losses = np.random.default_rng(0), []
    with progress_bar("Training the autoencoder", EPOCHS) as report:
        for epoch in range(EPOCHS):
            generator.shuffle(training)
            parts, halved = np.array_split(training, -(-len(training) // _IN_MEMORY)), []
            for part in parts:
                batch = scale * vectors(part)
                halved.append(network.partial_fit(batch, batch).loss_)  # half the mean square
                report(epoch + len(halved) / len(parts))
            missed = network.predict(scale * validation) / scale - validation
            losses.append((2 * np.mean(halved) / scale**2, np.mean(missed**2)))
    kernels = [scale * network.coefs_[0], *network.coefs_[1 : len(ENCODER_WIDTHS)]]
    layers = (Layer(k.T, bias) for k, bias in zip(kernels, network.intercepts_, strict=False))
    return Encoder(tuple(layers)), np.array(losses, float)
