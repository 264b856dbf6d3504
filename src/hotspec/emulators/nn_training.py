"""Training one network for a line: our smooth one, or that of the SpecFANN paper, 2.2."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from hotspec.emulators.calibration import HeldOut, Trained, calibrated
from hotspec.emulators.checkpoint import Checkpoints
from hotspec.emulators.compression import cut_into_tiles, local_components
from hotspec.emulators.descent import (
    PUBLISHED,
    SMOOTH,
    STAGE,
    Method,
    Problem,
    State,
    Weights,
    descend,
    falling_rates,
    initial_state,
    layers,
)
from hotspec.emulators.inputs import Inputs, is_abundance
from hotspec.emulators.measured_error import MeasuredError
from hotspec.emulators.network import Layer, Network
from hotspec.emulators.regressor import padded
from hotspec.emulators.stages import Advance, portion
from hotspec.emulators.stretches import Stretch
from hotspec.emulators.tiles import Tile
from hotspec.errors import HotspecError
from hotspec.grids.domain import Domain

_SMOOTH_WIDTHS, _PUBLISHED_WIDTHS = (64, 96, 96), (64, 1024, 1024, 1024)
_TILES_PER_NETWORK = 12
_MOST_PUBLISHED_PIXELS = 4000
_HELD_OUT, _MOST_HELD_OUT = 0.15, 3000
_PUBLISHED_RATE, _PUBLISHED_STEPS = 1e-3, 200_000
_PATIENCE, _RATE_CUTS = 4, 3  # stages without a better validation error; cuts of the rate by 5


class _Progress(NamedTuple):
    """What a checkpoint holds. `best` has the least validation `error` so far."""

    state: State
    best: Weights
    error: float
    stale: int
    cuts: int


@dataclass(frozen=True)
class NetworkTrainer:
    """Trains the networks of one grid. `steps` of None suits the grid and the architecture."""

    domain: Domain
    labels: np.ndarray
    published: bool
    steps: int | None
    seed: int
    checkpoints: Checkpoints

    def train(self, stretch: Stretch, spread: np.ndarray, advance: Advance) -> Iterator[Trained]:
        """One network for a line; several for a long segment."""
        if self.published:
            yield self._pixel_network(stretch, advance)
            return
        cuts = cut_into_tiles(stretch.wavelength, spread)
        groups = np.array_split(np.arange(len(cuts)), -(-len(cuts) // _TILES_PER_NETWORK))
        for index, group in enumerate(groups):
            tiles, parts = zip(*local_components(stretch, [cuts[i] for i in group]), strict=True)
            step = portion(advance, index / len(groups), (index + 1) / len(groups))
            yield self._network(stretch, tiles, np.hstack(parts), Inputs.warped(self.domain), step)

    def _pixel_network(self, stretch: Stretch, advance: Advance) -> Trained:
        size = len(stretch.wavelength)
        if size > _MOST_PUBLISHED_PIXELS:
            raise HotspecError(
                f"SpecFANN's network is for one line, and {stretch.name} has {size:,} pixels; "
                f"choose --lines of at most {_MOST_PUBLISHED_PIXELS:,} pixels each."
            )
        mean, deviation = self.labels.mean(axis=0), self.labels.std(axis=0)
        inputs = Inputs.linear(self.domain, self.domain.names, mean, deviation)
        flux = 1 - np.vstack(list(stretch.depths()))
        return self._network(stretch, [Tile.of_fluxes(stretch.name, size)], flux, inputs, advance)

    def _network(
        self,
        stretch: Stretch,
        tiles: Sequence[Tile],
        y: np.ndarray,
        inputs: Inputs,
        advance: Advance,
    ) -> Trained:
        order = np.random.default_rng(self.seed).permutation(len(y))
        held, used = np.split(order, [min(round(_HELD_OUT * len(y)), _MOST_HELD_OUT)])
        held, columns = np.sort(held), np.arange(y.shape[1])
        method, x = PUBLISHED if self.published else SMOOTH, inputs(self.labels).astype("f4")
        if self.published:
            centre, scale, output_scale, reach = y[used].mean(axis=0), 1, 1.0, np.ones(x.shape[1])
        else:
            centre, scale, output_scale = 0, np.sqrt(np.sum(y.var(axis=0))) + 1e-9, 0.1
            reach = np.where(is_abundance(self.domain.names), 0.3, 1)
        # Padding lets the lines of a grid share one compilation.
        targets = jnp.asarray(padded(((y[used] - centre) / scale).T, 32).T, "f4")
        branch = jnp.asarray(reach[None, None], "f4")
        problem = Problem(jnp.asarray(x[used]), targets, branch, output_scale)

        def assembled(weights: Weights) -> Network:
            hidden, output = jax.tree.map(np.asarray, layers(weights, problem))
            output = Layer(output.weights[columns] * scale, output.bias[columns] * scale + centre)
            return Network(inputs, method.activation, hidden, output)

        def residuals(weights: Weights) -> np.ndarray:
            return y[held] - assembled(weights).predict(self.labels[held], columns)

        best = self._fit(
            method, problem, lambda weights: np.abs(residuals(weights)).mean(), advance
        )
        missed = residuals(best)
        error = MeasuredError.fit(x[held], missed)
        network = replace(assembled(best), error=error)
        held_out = HeldOut(held, y[held] - missed, error(x[held], columns))
        return calibrated({stretch.name: stretch}, tiles, network, held_out)

    def _fit(
        self,
        method: Method,
        problem: Problem,
        error_of: Callable[[Weights], float],
        advance: Advance,
    ) -> Weights:
        """The weights with the least validation error."""
        if self.published:
            widths: Sequence[int] = _PUBLISHED_WIDTHS
            stages = max(1, round((self.steps or _PUBLISHED_STEPS) / STAGE))
            rates = np.full((stages, STAGE), _PUBLISHED_RATE)
        else:
            widths = _SMOOTH_WIDTHS
            rates = falling_rates(
                self.steps or int(np.clip(4 * len(problem.x), 1500, 20_000)), 5e-3
            )
        state = initial_state(method, problem, widths, np.random.default_rng(self.seed))
        path = self.checkpoints.path((widths, len(rates), self.seed), problem.x, problem.y)
        done, now = self.checkpoints.restore(path, _Progress(state, state.weights, np.inf, 0, 0))
        while done < len(rates):
            state = descend(
                method, problem, now.state, rates[done] / 5**now.cuts, (self.seed, done)
            )
            error, done = float(error_of(state.weights)), done + 1
            now = now._replace(state=state, stale=0 if error < 0.99 * now.error else now.stale + 1)
            if error < now.error:
                now = now._replace(best=state.weights, error=error)
            if self.published and now.stale >= _PATIENCE:
                now = now._replace(stale=0, cuts=now.cuts + 1)
                done = len(rates) if now.cuts > _RATE_CUTS else done
            self.checkpoints.save(path, done, now, finished=done == len(rates))
            advance(done / len(rates))
        return now.best
