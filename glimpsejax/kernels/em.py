"""Embedded re-estimation's E step, from transcripts alone: Barker and Cooke (2007), section 5.1."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from glimpsejax.kernels.gaussians import Gaussians, feature_centre, quadratic_terms
from glimpsejax.kernels.networks import Network, Transitions
from glimpsejax.kernels.posteriors import node_posteriors
from glimpsejax.kernels.primitives import IN_BOUNDS, fits_caches, log_sum_and_shares
from glimpsejax.kernels.reestimation import Statistics, reestimate
from glimpsejax.kernels.strides import strided_posteriors

_FEATURES_AT_ONCE = 2**15


class Distinct(NamedTuple):
    """The states that each sentence uses, so that one which recurs in it is scored once."""

    states: ArrayLike  # (sentence, place), padded with any state
    places: ArrayLike  # (sentence, node): where each node's state stands among them


@jax.tree_util.register_static
@dataclass(frozen=True)
class TrellisShape:
    """What a batch's trellis is compiled for."""

    length: int  # in frames, with padding
    strides: tuple[int, ...] = ()  # from `few_strides`


class Batch(NamedTuple):
    """The data of an E step.

    Frames are cut into pieces of one length, up to the longest sentence's end. So short batches
    score little padding, and all share their kernels.
    """

    pieces: Sequence[ArrayLike]  # each (sentence, frame, feature)
    networks: Network
    frames: ArrayLike
    distinct: Distinct
    shape: TrellisShape


class Scoring(NamedTuple):
    """Gaussians as the weights of `_powers`."""

    centre: Array  # (feature,)
    coefficients: Array  # (state, component, 2 × feature)
    offsets: Array  # (state, component)


def scoring_weights(gaussians: Gaussians) -> Scoring:
    """Lay out a model for the E step. NumPy arrays give NumPy arrays."""
    arrays: Any = gaussians.means.__array_namespace__()
    square, linear, constant = quadratic_terms(gaussians)
    offsets = constant.sum(-1) + arrays.log(gaussians.weights)
    return Scoring(feature_centre(gaussians), arrays.concatenate([square, linear], -1), offsets)


def _powers(centred: Array) -> Array:
    return jnp.concatenate([centred**2, centred], -1)


def _in_groups(features: Array, *others: Array) -> tuple[Array, ...]:
    """Split the sentences into groups to scan over: on a CPU, ones that stay in the cache."""
    size = len(features)
    if fits_caches():
        size = math.gcd(size, 1 << (_FEATURES_AT_ONCE // features[0].size // 2).bit_length())
    # A product with a batch axis of 1 would first copy its operands.
    leading = (-1, size) if size > 1 else (-1,)
    return tuple(x.reshape(*leading, *x.shape[1:]) for x in (features, *others))


def _score(scoring: Scoring, features: Array, states: Array) -> tuple[Array, Array]:
    """Score each sentence against its own states alone.

    Returns (sentence, place, frame), and each component's share of that, (sentence, place,
    component, frame).
    """

    def score(group: tuple[Array, ...]) -> tuple[Array, Array]:
        features, states = group
        own, offsets = (x.at[states].get(**IN_BOUNDS) for x in scoring[1:])
        powers = _powers(features - scoring.centre)
        terms = jnp.einsum("...pmd,...fd->...pmf", own, powers, precision="highest")
        return log_sum_and_shares(terms + offsets[..., None], axis=-2)

    scores, shares = lax.map(score, _in_groups(features, states))
    return lax.collapse(scores, 0, -2), lax.collapse(shares, 0, -3)


def _align(
    scores: Sequence[Array],
    places: Array,
    networks: Network,
    transitions: Transitions,
    frames: Array,
    shape: TrellisShape,
) -> tuple[list[Array], Array, Array, Array]:
    """The occupancy, in pieces as the `scores` are, and the `Statistics` that need no features."""
    sentences, used, size = scores[0].shape
    rows = (places + used * jnp.arange(sentences)[:, None]).T.ravel()
    pieces = [x[..., : shape.length - n * size] for n, x in enumerate(scores)]
    # Counting from each frame's best keeps float32's digits.
    bests = [piece.max(1, keepdims=True) for piece in pieces]

    def by_place(piece: Array) -> Array:
        zeros = jnp.zeros((sentences * used, size), jnp.float32)
        return zeros.at[rows, : len(piece)].add(piece.T, **IN_BOUNDS).reshape(scores[0].shape)

    whole = jnp.dstack([*map(jnp.subtract, pieces, bests)]).reshape(-1, shape.length)
    by_node = whole.at[rows].get(**IN_BOUNDS).T.reshape(shape.length, -1, sentences)
    if shape.strides:
        posteriors = strided_posteriors(by_node, networks, transitions, frames, shape.strides)
    else:
        posteriors = node_posteriors(by_node, networks, transitions, frames, jnp.max(frames))
    total, occupancy, stays = posteriors
    total += jnp.sum(jnp.dstack(bests)[:, 0], 1, where=jnp.arange(shape.length) < frames[:, None])
    occupancy = occupancy.reshape(shape.length, -1)
    real = frames > 0

    def by_state(values: Array) -> Array:
        return jnp.zeros(len(transitions.stay), jnp.float32).at[networks.states].add(values)

    return (
        [by_place(occupancy[start : start + size]) for start in range(0, shape.length, size)],
        jnp.where(real, total, 0).sum(),
        by_state(stays.T),
        by_state(real[:, None] & networks.optional),
    )


def _moments(
    scoring: Scoring, features: Array, states: Array, shares: Array, occupancy: Array
) -> Array:
    def add(totals: list[Array], group: tuple[Array, ...]) -> tuple[list[Array], None]:
        features, states, shares, occupancy = group
        powers, weights = _powers(features - scoring.centre), shares * occupancy[..., None, :]
        sums = jnp.einsum("...pmf,...fd->...pmd", weights, powers, precision="highest")
        parts = zip(totals, (sums, weights.sum(-1)), strict=True)
        return [total.at[states].add(part, **IN_BOUNDS) for total, part in parts], None

    zeros = [jnp.zeros(x.shape, jnp.float32) for x in scoring[1:]]
    (sums, counts), _ = lax.scan(add, zeros, _in_groups(features, states, shares, occupancy))
    return jnp.concatenate([sums, counts[..., None]], -1)


def batch_statistics(
    scoring: Scoring, transitions: Transitions, batch: Batch, jit: Callable[[Any], Any]
) -> tuple[Array, list[Array], Array, Array]:
    """The fields of `Statistics`, with each piece's moments apart."""
    states, places = batch.distinct
    scores, shares = zip(*(jit(_score)(scoring, x, states) for x in batch.pieces), strict=True)
    # Past the last piece there is only padding, for which any scores will do.
    spare = math.ceil(batch.shape.length / scores[0].shape[-1]) - len(scores)
    occupancies, total, stays, offers = jit(_align)(
        scores + scores[:1] * spare, places, batch.networks, transitions, batch.frames, batch.shape
    )
    moments = [
        jit(_moments)(scoring, piece, states, piece_shares, occupancy)
        for piece, piece_shares, occupancy in zip(batch.pieces, shares, occupancies, strict=False)
    ]
    return total, moments, stays, offers


def expected_statistics(
    gaussians: Gaussians,
    transitions: Transitions,
    features: ArrayLike,
    networks: Network,
    frames: ArrayLike,
    distinct: Distinct | None = None,
    *,
    jit: Callable[[Any], Any] = jax.jit,
) -> Statistics:
    """The E step, on clean `features`, (sentence, frame, feature), padded with finite values.

    `networks` holds each sentence's own network along a leading axis, and `frames` (sentence,)
    its length; 0 marks a row of padding. `distinct` saves time and changes no result. Each part
    goes through `jit` alone, so that the trellis is not compiled again after each split.
    """
    distinct = distinct or Distinct(networks.states, np.indices(np.shape(networks.states))[1])
    batch = Batch([features], networks, frames, distinct, TrellisShape(np.shape(features)[1]))
    total, (moments,), stays, offers = batch_statistics(
        jit(scoring_weights)(gaussians), transitions, batch, jit
    )
    return Statistics(total, moments, stays, offers)


@partial(jax.jit, static_argnames="iterations")
def fit_mixture(
    levels: ArrayLike, shares: ArrayLike, least_variance: ArrayLike, iterations: int = 20
) -> Gaussians:
    """Fit one mixture to `levels`, (frame, feature), by EM. It is returned as a model of one state.

    `shares`, (component, frame), deals the frames out to start with, and is 0 on padding.
    """
    features, shares = jnp.asarray(levels)[None], jnp.asarray(shares, jnp.float32)[None, None]
    states, occupancy = jnp.zeros((1, 1), jnp.int32), shares.sum(2)
    zeros = jnp.zeros(1, jnp.float32)

    def maximise(gaussians: Gaussians, shares: Array) -> Gaussians:
        moments = _moments(scoring_weights(gaussians), features, states, shares, occupancy)
        statistics = Statistics(zeros[0], moments, zeros, zeros)
        fitted: Gaussians
        fitted, _ = reestimate(gaussians, Transitions(zeros, zeros), statistics, least_variance)
        return fitted

    def iterate(carry: tuple[Gaussians, Array], _: None) -> tuple[tuple[Gaussians, Array], None]:
        gaussians = maximise(*carry)
        return (gaussians, _score(scoring_weights(gaussians), features, states)[1]), None

    means = jnp.tile(features[:, :1], (1, shares.shape[2], 1))
    start = Gaussians(jnp.ones_like(means[..., 0]), means, jnp.ones_like(means))
    return lax.scan(iterate, (start, shares), length=iterations)[0][0]
