"""Embedded re-estimation from transcripts alone: Barker and Cooke (2007), section 5.1."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import logsumexp
from jax.typing import ArrayLike

from glimpsejax.kernels.gaussians import Gaussians, feature_centre, quadratic_terms
from glimpsejax.kernels.trellis import Network, Posteriors, Transitions, forward_backward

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


@jax.jit
def _linear_form(gaussians: Gaussians) -> tuple[Array, Array]:
    square, linear, constant = quadratic_terms(gaussians)
    offset = constant.sum(-1) + jnp.log(gaussians.weights)
    return jnp.concatenate([square, linear, offset[..., None]], -1), feature_centre(gaussians)


@jax.jit
def _score_nodes(
    coefficients: Array, centre: Array, features: Array, states: Array
) -> tuple[Array, Array, Array]:
    """Score each sentence against its own states alone."""
    centred = features - centre
    powers = jnp.concatenate([centred**2, centred, jnp.ones_like(centred[..., :1])], -1)
    own = coefficients[states[:, None, :], jnp.arange(coefficients.shape[1])[:, None]]
    components = jnp.einsum("bfd,bmnd->bfmn", powers, own, precision="highest")
    return powers, components, logsumexp(components, axis=2)


_batch_posteriors = jax.jit(jax.vmap(forward_backward, (0, 0, None, 0)))


@jax.jit
def _accumulate(
    coefficients: Array,
    powers: Array,
    components: Array,
    scores: Array,
    posteriors: Posteriors,
    networks: Network,
    frames: Array,
) -> Statistics:
    shares = jnp.exp(components - scores[:, :, None]) * posteriors.occupancy[:, :, None]
    moments = jnp.einsum("bfmn,bfd->bmnd", shares, powers, precision="highest")
    states, real = jnp.asarray(networks.states), frames > 0
    owners = states[:, None, :], jnp.arange(coefficients.shape[1])[:, None]
    by_state = jnp.zeros(len(coefficients), jnp.float32).at[states]
    return Statistics(
        log_likelihood=jnp.where(real, posteriors.log_likelihood, 0).sum(),
        moments=jnp.zeros_like(coefficients).at[owners].add(moments),
        stays=by_state.add(posteriors.stays),
        offers=by_state.add((real[:, None] & networks.optional).astype(jnp.float32)),
    )


def expected_statistics(
    gaussians: Gaussians,
    transitions: Transitions,
    features: ArrayLike,
    networks: Network,
    frames: ArrayLike,
) -> Statistics:
    """The E step, on clean `features`, (sentence, frame, feature), padded with finite values.

    `networks` holds each sentence's own network along a leading axis, and `frames` (sentence,)
    its length; 0 marks a row of padding. The parts are compiled apart, so that the trellis is not
    compiled again after each split.
    """
    coefficients, centre = _linear_form(gaussians)
    powers, components, scores = _score_nodes(coefficients, centre, features, networks.states)
    posteriors = _batch_posteriors(scores, networks, transitions, frames)
    statistics: Statistics = _accumulate(
        coefficients, powers, components, scores, posteriors, networks, frames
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
