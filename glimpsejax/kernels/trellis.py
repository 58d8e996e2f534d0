"""Viterbi and forward-backward over a word network, as log-domain scans."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.special import logsumexp
from jax.typing import ArrayLike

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
    """The node at each frame, (frame,) with −1 on padding, and the path's log probability."""

    nodes: Array
    score: Array


class Posteriors(NamedTuple):
    """Expectations over all paths."""

    log_likelihood: Array  # (), nats
    occupancy: Array  # (frame, node): the probability of being there; 0 on padding
    stays: Array  # (node,): the expected number of repeats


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


def _leaving(values: Array, nodes: Array) -> Array:
    return jnp.where(nodes >= 0, values[nodes], IMPOSSIBLE)


def _forward(
    scores: Array, network: Network, arcs: _Arcs, frames: ArrayLike, merge: Callable[..., Array]
) -> tuple[Array, Array, Array]:
    """The total, the last frame's trellis column, and the column before each frame."""
    junction, sources = jnp.asarray(network.junction), jnp.asarray(network.sources)

    def advance(column: Array, frame: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
        emitted, real = frame
        leaving = column + arcs.leave
        junctions = merge(_leaving(leaving, sources), axis=1)
        arriving = jnp.where(junction >= 0, junctions[junction], jnp.roll(leaving, 1))
        following = merge(jnp.stack([column + arcs.stay, arriving + arcs.enter]), axis=0) + emitted
        # Columns stay near 0, so that long sentences keep their float32 digits.
        shift = lax.stop_gradient(following.max())
        return jnp.where(real, following - shift, column), (jnp.where(real, shift, 0), column)

    start = jnp.full(len(junction), IMPOSSIBLE, jnp.float32).at[0].set(0)
    steps: tuple[Array, Array]
    last, steps = lax.scan(advance, start, (scores, jnp.arange(len(scores)) < frames))
    shifts, before = steps
    ending = merge(_leaving(last + arcs.leave, sources[-1]), axis=0)
    return shifts.sum() + ending + arcs.skip_all, last, before


@jax.jit
def viterbi(
    scores: ArrayLike, network: Network, transitions: Transitions, frames: ArrayLike
) -> BestPath:
    """The most likely path through the first `frames` rows of `scores`, (frame, node) in nats.

    `state_log_likelihoods(...)[..., network.states]` gives the scores. Use `vmap` for a batch.
    Where no path fits in `frames`, the score is below −1e29.
    """
    scores = jnp.asarray(scores, jnp.float32)
    junction, sources = jnp.asarray(network.junction), jnp.asarray(network.sources)
    arcs = _arcs(network, transitions)
    total, last, before = _forward(scores, network, arcs, frames, jnp.max)

    def best_of(column: Array, nodes: Array) -> tuple[Array, Array]:
        leaving = _leaving(column, nodes) + arcs.leave[nodes]
        return nodes[leaving.argmax()], leaving.max()

    # Remaking the one choice on the path is cheaper than storing every node's.
    def step_back(node: Array, frame: tuple[Array, Array]) -> tuple[Array, Array]:
        column, real = frame
        source, score = best_of(
            column, jnp.where(junction[node] >= 0, sources[junction[node]], node - 1)
        )
        moved = score + arcs.enter[node] > column[node] + arcs.stay[node]
        return jnp.where(real & moved, source, node), jnp.where(real, node, -1)

    end, _ = best_of(last, sources[-1])
    _, nodes = lax.scan(step_back, end, (before, jnp.arange(len(scores)) < frames), reverse=True)
    return BestPath(nodes, total)


@jax.jit
def forward_backward(
    scores: ArrayLike, network: Network, transitions: Transitions, frames: ArrayLike
) -> Posteriors:
    """Sum over all paths, with the arguments of `viterbi`.

    The backward pass is the forward pass's gradient: the derivative of the log likelihood by a
    log weight is the expected number of times that the weight is used.
    """
    arcs = _arcs(network, transitions)

    def log_likelihood(scores: Array, stay: Array) -> Array:
        return _forward(scores, network, arcs._replace(stay=stay), frames, logsumexp)[0]

    total, (occupancy, stays) = jax.value_and_grad(log_likelihood, (0, 1))(
        jnp.asarray(scores, jnp.float32), arcs.stay
    )
    return Posteriors(total, occupancy, stays)
