"""Embedded re-estimation from transcripts alone: Barker and Cooke (2007), section 5.1."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from glimpsejax.kernels.gaussians import Gaussians, feature_centre, quadratic_terms
from glimpsejax.kernels.primitives import IN_BOUNDS, log_sum
from glimpsejax.kernels.trellis import Network, Posteriors, Transitions, node_posteriors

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


def _linear_form(gaussians: Gaussians) -> tuple[Array, Array]:
    square, linear, constant = quadratic_terms(gaussians)
    offset = constant.sum(-1) + jnp.log(gaussians.weights)
    return jnp.concatenate([square, linear, offset[..., None]], -1), feature_centre(gaussians)


def _powers(centred: Array, axis: int) -> Array:
    ones = jnp.ones_like(lax.slice_in_dim(centred, 0, 1, axis=axis))
    return jnp.concatenate([centred**2, centred, ones], axis)


def _score_nodes(
    coefficients: Array, centre: Array, features: Array, states: Array
) -> tuple[Array, Array]:
    """Score each sentence against its own states alone: by component, and by frame and node."""
    powers = _powers((features - centre).swapaxes(1, 2), axis=1)
    own = coefficients.at[states].get(**IN_BOUNDS)
    components = jnp.einsum("bnmd,bdf->bnmf", own, powers, precision="highest")
    return components, log_sum(jnp.unstack(components, axis=2))


def _posteriors(
    scores: Array, networks: Network, transitions: Transitions, frames: Array
) -> Posteriors:
    batched = jax.vmap(node_posteriors, (0, 0, None, 0))
    posteriors: Posteriors = batched(scores.swapaxes(1, 2), networks, transitions, frames)
    return posteriors._replace(occupancy=posteriors.occupancy.swapaxes(1, 2))


def _accumulate(
    gaussians: Gaussians,
    centre: Array,
    features: Array,
    components: Array,
    scores: Array,
    posteriors: Posteriors,
    networks: Network,
    frames: Array,
) -> Statistics:
    shares = jnp.exp(components - scores[:, :, None]) * posteriors.occupancy[:, :, None]
    powers = _powers(features - centre, axis=2)
    moments = jnp.einsum("bnmf,bfd->bnmd", shares, powers, precision="highest")
    real = frames > 0

    def by_state(values: Array) -> Array:
        totals = jnp.zeros((len(gaussians.weights), *values.shape[2:]), jnp.float32)
        return totals.at[networks.states].add(values.astype(jnp.float32), **IN_BOUNDS)

    return Statistics(
        log_likelihood=jnp.where(real, posteriors.log_likelihood, 0).sum(),
        moments=by_state(moments),
        stays=by_state(posteriors.stays),
        offers=by_state(real[:, None] & networks.optional),
    )


def expected_statistics(
    gaussians: Gaussians,
    transitions: Transitions,
    features: ArrayLike,
    networks: Network,
    frames: ArrayLike,
    *,
    jit: Callable[[Any], Any] = jax.jit,
) -> Statistics:
    """The E step, on clean `features`, (sentence, frame, feature), padded with finite values.

    `networks` holds each sentence's own network along a leading axis, and `frames` (sentence,)
    its length; 0 marks a row of padding. Each part goes through `jit` alone, so that the trellis
    is not compiled again after each split.
    """
    coefficients, centre = jit(_linear_form)(gaussians)
    components, scores = jit(_score_nodes)(coefficients, centre, features, networks.states)
    posteriors = jit(_posteriors)(scores, networks, transitions, frames)
    statistics: Statistics = jit(_accumulate)(
        gaussians, centre, features, components, scores, posteriors, networks, frames
    )
    return statistics


@jax.jit
def reestimate(
    gaussians: Gaussians, transitions: Transitions, statistics: Statistics, least_variance: Array
) -> tuple[Gaussians, Transitions]:
    """The M step. `least_variance` is (feature,), in dB². What saw no data keeps its values."""

    def ratio(part: Array, whole: Array, old: Array, shift: ArrayLike = 0) -> Array:
        return jnp.where(
            whole > _LEAST_FRAMES, part / jnp.maximum(whole, _LEAST_FRAMES) + shift, old
        )

    features = gaussians.means.shape[-1]
    squares, sums, counts = jnp.split(statistics.moments, [features, 2 * features], axis=-1)
    centre = feature_centre(gaussians)
    means = ratio(sums, counts, gaussians.means, centre)
    variances = ratio(squares, counts, gaussians.variances, -((means - centre) ** 2))
    occupancy = counts.sum((1, 2))
    weights = ratio(counts[..., 0], occupancy[:, None], gaussians.weights)
    stay = ratio(statistics.stays, occupancy, transitions.stay)
    visit = ratio(occupancy - statistics.stays, statistics.offers, transitions.visit)
    return (
        Gaussians(
            jnp.maximum(weights, _LEAST_WEIGHT), means, jnp.maximum(variances, least_variance)
        ),
        Transitions(*jnp.clip(jnp.stack([stay, visit]), _LEAST_TRANSITION, 1 - _LEAST_TRANSITION)),
    )


@jax.jit
def split_heaviest(gaussians: Gaussians) -> Gaussians:
    """Add a component to each state: its heaviest becomes two, 0.2 deviations to either side."""
    heaviest = jnp.arange(len(gaussians.weights)), gaussians.weights.argmax(1)
    weight, mean, variance = (values[heaviest] for values in gaussians)
    shift = _SPLIT_DEVIATIONS * jnp.sqrt(variance)
    return Gaussians(
        *(
            jnp.concatenate([values.at[heaviest].set(kept), added[:, None]], axis=1)
            for values, kept, added in zip(
                gaussians,
                (weight / 2, mean - shift, variance),
                (weight / 2, mean + shift, variance),
                strict=True,
            )
        )
    )
