"""What every kind of training by EM shares."""

from functools import reduce
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from glimpsejax.kernels import Gaussians, Statistics, Transitions
from glimpsejax.kernels.em import Batch, batch_statistics, scoring_weights
from glimpsejax.runtime.batching import compiled, ordered_map

_SPLITS = (1, 2, 3, 5, 8, 13, 21, 34)
_FIRST_ITERATIONS = 8
# A deviation of 0.5 dB, which keeps constant channels finite and the likelihood's table small.
_LEAST_LEVEL_VARIANCE = 0.25
_LEAST_DELTA_VARIANCE = 1e-3


class Capacity(NamedTuple):
    """How detailed a model its training data can support."""

    components: int
    variance_floor: float


class Trained(NamedTuple):
    """Models, and each iteration's log likelihood a frame and number of components."""

    gaussians: Gaussians
    transitions: Transitions
    log_likelihoods: list[float]
    components: NDArray[np.int64]


def least_variances(spread: NDArray[Any], floor: float, channels: int) -> NDArray[np.float32]:
    """For each feature, a share `floor` of the `spread`: the variance of all the data."""
    is_level = np.arange(len(spread)) < channels
    least = np.where(is_level, _LEAST_LEVEL_VARIANCE, _LEAST_DELTA_VARIANCE)
    return np.asarray(np.maximum(floor * spread, least, dtype=np.float32))


def schedule(components: int, iterations: int) -> NDArray[np.int64]:
    """The components at each iteration from a flat start, with `iterations` after each split."""
    stages = [count for count in _SPLITS if count < components] + [components]
    return np.repeat(stages, [_FIRST_ITERATIONS] + [iterations] * len(stages[1:]))


def expect(gaussians: Gaussians, transitions: Transitions, batches: list[Batch]) -> Statistics:
    """The E step over all batches, on all cores. The model and the result are NumPy's arrays."""
    scoring, transitions = jax.device_put((scoring_weights(gaussians), transitions))

    def of_one(batch: Batch) -> list[NDArray[Any]]:
        total, pieces, stays, offers = batch_statistics(scoring, transitions, batch, compiled)
        return [*map(np.asarray, (total, reduce(np.add, map(np.asarray, pieces)), stays, offers))]

    # Summed in float64 and in a fixed order, so that threads cannot change the model.
    totals: list[Any] = [np.float64(0)] * len(Statistics._fields)
    for statistics in ordered_map(of_one, batches):
        for place, values in enumerate(statistics):
            totals[place] += values
    return Statistics(*(total.astype(np.float32) for total in totals))
