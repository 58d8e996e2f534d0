"""Viterbi and forward-backward over a word network, as log-domain scans."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.special import logsumexp
from jax.typing import ArrayLike

from glimpsejax.kernels.primitives import IN_BOUNDS

Merge = Callable[..., Array]

# Stands for log 0. It is finite so that differences and gradients never become NaN.
IMPOSSIBLE = -1e30


class Network(NamedTuple):
    """Left-to-right models joined at junctions.

    Node 0 is the start, and emits nothing. Every other node can repeat, and is entered either
    from the node before it or from a junction. Paths end at the last junction.
    """

    states: ArrayLike  # (node,): the HMM state that each node emits from
    junction: ArrayLike  # (node,): the junction that enters it, or −1 for the node before
    sources: ArrayLike  # (junction, source): the nodes that lead into each junction, padded with −1
    optional: ArrayLike  # (node,): true at the first node of a model that paths can skip


class Transitions(NamedTuple):
    """Transition probabilities, each (state,) and strictly between 0 and 1."""

    stay: Array  # of repeating the state
    visit: Array  # of taking the optional model that it begins; unused for other states


class BestPath(NamedTuple):
    """The node at each frame, (..., frame) with −1 on padding, and the path's log probability."""

    nodes: Array
    score: Array


class Posteriors(NamedTuple):
    """Expectations over all paths."""

    log_likelihood: Array  # (), nats
    occupancy: Array  # (frame, state): the probability of being there; 0 on padding
    stays: Array  # (state,): the expected number of repeats


class _Arcs(NamedTuple):
    """Log weights, (node,). Skips weigh nothing: `enter` holds odds and `skip_all` the rest."""

    stay: Array
    leave: Array
    enter: Array
    skip_all: Array


def _arcs(network: Network, transitions: Transitions) -> _Arcs:
    stay, visit = (jnp.asarray(values)[network.states] for values in transitions)
    skip = jnp.where(network.optional, jnp.log1p(-visit), 0)
    return _Arcs(
        stay=jnp.log(stay).at[0].set(IMPOSSIBLE),
        leave=jnp.log1p(-stay).at[0].set(0),
        enter=jnp.where(network.optional, jnp.log(visit) - skip, 0).at[0].set(IMPOSSIBLE),
        skip_all=skip.sum(),
    )


def _rows(values: Array, indices: Array) -> Array:
    """`values[indices]`, where an index of −1 is impossible."""
    taken = values.at[jnp.maximum(indices, 0)].get(**IN_BOUNDS)
    return jnp.where(
        indices.reshape(indices.shape + (1,) * (values.ndim - 1)) >= 0, taken, IMPOSSIBLE
    )


def _ways_in(
    column: Array, network: Network, arcs: _Arcs, merge: Merge
) -> tuple[Array, Array, Array]:
    """The scores of staying in each node and of entering it, and those that reach the junctions."""
    junction = jnp.asarray(network.junction)
    leaving = column + arcs.leave
    reaching = _rows(leaving, jnp.asarray(network.sources).T)
    through = _rows(merge(reaching, axis=0), junction)
    is_first = junction.reshape(arcs.leave.shape) >= 0
    entering = jnp.where(is_first, through, jnp.roll(leaving, 1, axis=0))
    return column + arcs.stay, entering + arcs.enter, reaching


def _advanced(column: Array, following: Array, real: Array) -> tuple[Array, Array]:
    """The next column, brought back to near 0 to keep its float32 digits, and that shift."""
    shift = lax.stop_gradient(following.max(0))
    return jnp.where(real, following - shift, column), jnp.where(real, shift, 0)


def _first_column(shape: tuple[int, ...]) -> Array:
    return jnp.full(shape, IMPOSSIBLE, jnp.float32).at[0].set(0)


@jax.jit
def viterbi(
    scores: ArrayLike, network: Network, transitions: Transitions, frames: ArrayLike
) -> BestPath:
    """The most likely path through `scores`, (..., frame, state), from `state_log_likelihoods`.

    `frames` (...) is each one's length before padding. Where no path fits in it, the score is below
    −1e29. Pass a batch whole where its tokens share a network, and use `vmap` where they do not.
    """
    scores = jnp.asarray(scores, jnp.float32)
    *leading, length, states = scores.shape
    # With the batch last, every operation runs along memory.
    scores = scores.reshape(-1, length * states).T.reshape(length, states, -1)
    real = jnp.arange(length)[:, None] < jnp.broadcast_to(frames, leading).ravel()
    junction, sources = jnp.asarray(network.junction), jnp.asarray(network.sources)
    arcs = _Arcs(*(values[..., None] for values in _arcs(network, transitions)))

    def best_source(reaching: Array) -> Array:
        is_best = reaching == reaching.max(0)
        return (
            jnp.where(is_best, sources.T[..., None].astype(jnp.float32), -1)
            .max(0)
            .astype(jnp.int32)
        )

    def advance(column: Array, frame: tuple[Array, Array]) -> tuple[Array, tuple[Array, ...]]:
        emitted, real = frame
        staying, entering, reaching = _ways_in(column, network, arcs, jnp.max)
        following = jnp.maximum(staying, entering) + emitted.at[network.states].get(**IN_BOUNDS)
        column, shift = _advanced(column, following, real)
        return column, (shift, real & (entering > staying), best_source(reaching))

    batch = jnp.arange(scores.shape[-1])
    history: tuple[Array, ...]
    last, history = lax.scan(advance, _first_column((len(junction), len(batch))), (scores, real))
    shifts, moved, came_from = history

    def step_back(node: Array, frame: Array) -> tuple[Array, Array]:
        entry = junction.at[node].get(**IN_BOUNDS)
        source = jnp.where(entry >= 0, came_from[frame, entry, batch], node - 1)
        return jnp.where(moved[frame, node, batch], source, node), node

    _, _, ending = _ways_in(last, network, arcs, jnp.max)
    _, nodes = lax.scan(step_back, best_source(ending)[-1], jnp.arange(length), reverse=True)
    total = shifts.sum(0) + ending[:, -1].max(0) + arcs.skip_all
    return BestPath(jnp.where(real, nodes, -1).T.reshape(*leading, length), total.reshape(leading))


def node_posteriors(
    scores: Array, network: Network, transitions: Transitions, frames: ArrayLike
) -> Posteriors:
    """`forward_backward`, with scores and expectations by node and not by state.

    The backward pass is the forward pass's gradient: the derivative of the log likelihood by a
    log weight is the expected number of times that the weight is used.
    """
    arcs = _arcs(network, transitions)

    def log_likelihood(scores: Array, stay: Array) -> Array:
        def advance(column: Array, frame: tuple[Array, Array]) -> tuple[Array, Array]:
            staying, entering, _ = _ways_in(column, network, arcs._replace(stay=stay), logsumexp)
            return _advanced(
                column, logsumexp(jnp.stack([staying, entering]), axis=0) + frame[0], frame[1]
            )

        real = jnp.arange(len(scores)) < frames
        last, shifts = lax.scan(advance, _first_column(stay.shape), (scores, real))
        ending = _rows(last + arcs.leave, jnp.asarray(network.sources)[-1])
        return shifts.sum() + logsumexp(ending) + arcs.skip_all

    total, (occupancy, stays) = jax.value_and_grad(log_likelihood, (0, 1))(scores, arcs.stay)
    return Posteriors(total, occupancy, stays)


@jax.jit
def forward_backward(
    scores: ArrayLike, network: Network, transitions: Transitions, frames: ArrayLike
) -> Posteriors:
    """Sum over all paths through the first `frames` of `scores`, (frame, state) in nats.

    Use `vmap` for a batch.
    """
    scores = jnp.asarray(scores, jnp.float32)
    by_node = node_posteriors(scores[:, network.states], network, transitions, frames)
    return by_node._replace(
        occupancy=jnp.zeros_like(scores).at[:, network.states].add(by_node.occupancy),
        stays=jnp.zeros_like(scores[0]).at[network.states].add(by_node.stays),
    )
