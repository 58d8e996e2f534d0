"""Forward-backward over any word network, as log-domain scans."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from glimpsejax.kernels.networks import (
    Network,
    Transitions,
    advanced,
    as_batch,
    first_column,
    rows_of,
    weighted_arcs,
)
from glimpsejax.kernels.primitives import log_sum_and_shares, scan_frames


class Posteriors(NamedTuple):
    """Expectations over all paths."""

    log_likelihood: Array  # (), nats
    occupancy: Array  # (frame, state): the probability of being there; 0 on padding
    stays: Array  # (state,): the expected number of repeats


def node_posteriors(
    scores: Array,
    networks: Network,
    transitions: Transitions,
    frames: Array,
    longest: Array | None = None,
) -> Posteriors:
    """`forward_backward` by node, for `scores` (frame, node, token) and a network for each token.

    The forward pass notes what share of each node's probability came by each way. The backward
    pass hands the occupancy back in those shares, so it needs no logarithms and cannot overflow.
    `longest` is as for `viterbi_with_rivals`.
    """
    arcs = weighted_arcs(networks, transitions)
    real = jnp.arange(len(scores))[:, None] < frames

    def advance(column: Array, frame: tuple[Array, Array]) -> tuple[Array, tuple[Array, ...]]:
        emitted, real = frame
        junctions, by_source = log_sum_and_shares(arcs.reaching(column), 0)
        staying, entering = column + arcs.stay, arcs.entering(column, junctions)
        merged, shares = log_sum_and_shares(jnp.stack([staying, entering]), 0)
        column, shift = advanced(column, merged + emitted, real)
        entered = jnp.where(real, shares[1], 0)
        return column, (shift, entered, by_source)

    history: tuple[Array, ...]
    last, history = scan_frames(advance, first_column(*scores.shape[1:]), (scores, real), longest)
    shifts, entered, by_source = history

    def step_back(occupancy: Array, shares: tuple[Array, Array]) -> tuple[Array, Array]:
        entered, by_source = shares

        def arrivals(column: Array) -> Array:
            junctions = (rows_of(column, arcs.sources) * by_source).sum(0)
            return rows_of(jnp.concatenate([column, junctions]), arcs.way_in)

        (departures,) = jax.linear_transpose(arrivals, occupancy)(occupancy * entered)
        return occupancy * (1 - entered) + departures, occupancy

    ending, by_ending = log_sum_and_shares(arcs.reaching(last)[:, -1], 0)
    is_ending = arcs.sources[:, -1, None] == jnp.arange(len(last))[:, None]
    final = (is_ending * by_ending[:, None]).sum(0)
    _, occupancy = scan_frames(step_back, final, (entered, by_source), longest, reverse=True)
    occupancy = jnp.where(real[:, None], occupancy, 0)
    total = shifts.sum(0) + ending + arcs.skip_all
    return Posteriors(total, occupancy, (occupancy * (1 - entered)).sum(0))


@jax.jit
def forward_backward(
    scores: ArrayLike, network: Network, transitions: Transitions, frames: ArrayLike
) -> Posteriors:
    """Sum over all paths through the first `frames` of `scores`, (frame, state) in nats.

    Use `vmap` for a batch.
    """
    scores = jnp.asarray(scores, jnp.float32)
    total, occupancy, stays = node_posteriors(
        scores[:, network.states, None], as_batch(network), transitions, jnp.asarray(frames)
    )
    return Posteriors(
        total[0],
        jnp.zeros_like(scores).at[:, network.states].add(occupancy[..., 0]),
        jnp.zeros_like(scores[0]).at[network.states].add(stays[:, 0]),
    )
