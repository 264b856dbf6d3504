"""Dense networks as regressors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from hotspec.emulators.inputs import Array, Inputs
from hotspec.emulators.measured_error import MeasuredError
from hotspec.emulators.regressor import padded

if TYPE_CHECKING:
    from jax.tree_util import Partial


def _relu(x: Array) -> Array:
    return x.__array_namespace__().maximum(x, 0)


def _silu(x: Array) -> Array:
    return x / 2 * (1 + x.__array_namespace__().tanh(x / 2))


ACTIVATIONS = {"relu": _relu, "silu": _silu}


class Layer(NamedTuple):
    """`weights` are (..., outputs, inputs) and `bias` is (..., outputs)."""

    weights: Array
    bias: Array


def features(activation: Callable[[Array], Array], hidden: Sequence[Layer], x: Array) -> Array:
    """The last hidden layer of every branch, side by side. Layers' first axis is the branch."""
    xp = x.__array_namespace__()
    values = x[None]
    for weights, bias in hidden:
        values = activation(values @ weights.mT + bias[:, None])
    return xp.moveaxis(values, 0, 1).reshape(len(x), -1)


def _evaluate(
    activation: Callable[[Array], Array],
    inputs: Inputs,
    hidden: Sequence[Layer],
    output: Layer,
    labels: Array,
) -> Array:
    return features(activation, hidden, inputs(labels)) @ output.weights.T + output.bias


@dataclass(frozen=True, eq=False)
class Network:
    """One or more parallel branches of hidden layers that feed one linear output layer."""

    inputs: Inputs
    activation: str
    hidden: tuple[Layer, ...]
    output: Layer
    error: MeasuredError | None = None

    @classmethod
    def dense(
        cls, inputs: Inputs, layers: Sequence[tuple[np.ndarray, np.ndarray]], activation: str
    ) -> Self:
        """An ordinary network from each layer's (kernel, bias); a kernel is (inputs, outputs)."""
        *hidden, output = (
            Layer(np.ascontiguousarray(kernel.T, "f4"), np.asarray(bias, "f4"))
            for kernel, bias in layers
        )
        return cls(inputs, activation, tuple(Layer(w[None], b[None]) for w, b in hidden), output)

    @property
    def size(self) -> int:
        return len(self.output.bias)

    def subset(self, columns: np.ndarray) -> Self:
        error = self.error and MeasuredError(*(array[columns] for array in self.error))
        return replace(self, output=Layer(*(array[columns] for array in self.output)), error=error)

    def with_scaled_error(self, factors: np.ndarray) -> Self:
        return replace(self, error=self.error and self.error.scaled(factors))

    def predict(self, labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
        output = Layer(*(array[columns] for array in self.output))
        activation = ACTIVATIONS[self.activation]
        return _evaluate(activation, self.inputs, self.hidden, output, labels.astype(np.float32))

    def predict_error(self, labels: np.ndarray, columns: np.ndarray) -> np.ndarray | None:
        return None if self.error is None else self.error(self.inputs(labels), columns)

    def function(self, columns: np.ndarray) -> "Partial":
        from jax.tree_util import Partial

        output = Layer(*(array[padded(columns, 32)] for array in self.output))
        activation = Partial(ACTIVATIONS[self.activation])
        return Partial(_evaluate, activation, self.inputs, self.hidden, output)
