"""EM's M step, and the splitting of components: Barker and Cooke (2007), section 5.1.

The plain functions also take NumPy arrays. Training gives them those, as each size of mixture is
met too few times to repay compiling.
"""

from typing import Any, NamedTuple

import jax
from jax import Array
from jax.typing import ArrayLike

from glimpsejax.kernels.gaussians import Gaussians, feature_centre
from glimpsejax.kernels.networks import Transitions

# With fewer expected frames than this, a state or component keeps its old values.
_LEAST_FRAMES = 1e-3
_LEAST_WEIGHT = 1e-8
_LEAST_TRANSITION = 1e-3
_SPLIT_DEVIATIONS = 0.2


class Statistics(NamedTuple):
    """Expected counts over some sentences. Those of several batches add, field by field."""

    log_likelihood: Array  # (), nats
    moments: Array  # (state, component, 2 × feature + 1): sums of x², x and 1, with x centred
    stays: Array  # (state,)
    offers: Array  # (state,): the times that an optional model could have been taken


def reestimated(
    gaussians: Gaussians,
    transitions: Transitions,
    statistics: Statistics,
    least_variance: ArrayLike,
) -> tuple[Gaussians, Transitions]:
    """The M step. `least_variance` is (feature,), in dB². What saw no data keeps its values."""
    arrays: Any = gaussians.means.__array_namespace__()

    def ratio(part: Array, whole: Array, old: Array, shift: ArrayLike = 0) -> Any:
        seen = whole > _LEAST_FRAMES
        return arrays.where(seen, part / arrays.maximum(whole, _LEAST_FRAMES) + shift, old)

    features = gaussians.means.shape[-1]
    squares, sums, counts = arrays.split(statistics.moments, [features, 2 * features], axis=-1)
    centre = feature_centre(gaussians)
    means = ratio(sums, counts, gaussians.means, centre)
    variances = ratio(squares, counts, gaussians.variances, -((means - centre) ** 2))
    occupancy = counts.sum((1, 2))
    weights = ratio(counts[..., 0], occupancy[:, None], gaussians.weights)
    stay = ratio(statistics.stays, occupancy, transitions.stay)
    visit = ratio(occupancy - statistics.stays, statistics.offers, transitions.visit)
    return (
        Gaussians(weights.clip(_LEAST_WEIGHT), means, arrays.maximum(variances, least_variance)),
        Transitions(*(x.clip(_LEAST_TRANSITION, 1 - _LEAST_TRANSITION) for x in (stay, visit))),
    )


def with_heaviest_split(gaussians: Gaussians) -> Gaussians:
    """Add a component to each state: its heaviest becomes two, 0.2 deviations to either side."""
    arrays: Any = gaussians.means.__array_namespace__()
    states, count = gaussians.weights.shape
    components, heaviest = arrays.arange(count + 1), gaussians.weights.argmax(1, keepdims=True)
    is_new, is_old = components == count, components == heaviest
    sources = arrays.arange(states)[:, None], arrays.where(is_new, heaviest, components)
    weights, means, variances = (values[sources] for values in gaussians)
    sides = arrays.where(is_new, 1, arrays.where(is_old, -1, 0)).astype(means.dtype)
    shifts = sides[..., None] * _SPLIT_DEVIATIONS * arrays.sqrt(variances)
    return Gaussians(arrays.where(sides != 0, weights / 2, weights), means + shifts, variances)


reestimate = jax.jit(reestimated)
split_heaviest = jax.jit(with_heaviest_split)
