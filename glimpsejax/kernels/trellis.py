"""Viterbi over a word network, as log-domain scans."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from glimpsejax.kernels.networks import (
    IMPOSSIBLE,
    Arcs,
    Network,
    Transitions,
    advanced,
    as_batch,
    first_column,
    weighted_arcs,
)
from glimpsejax.kernels.primitives import IN_BOUNDS, larger, scan_frames


class BestPath(NamedTuple):
    """The node at each frame, (..., frame) with −1 on padding, and the path's log probability."""

    nodes: Array
    score: Array


@jax.jit
def viterbi(
    scores: ArrayLike, network: Network, transitions: Transitions, frames: ArrayLike
) -> BestPath:
    """The most likely path through `scores`, (..., frame, state), from `state_log_likelihoods`.

    `frames` (...) is each one's length before padding. Where no path fits in it, the score is below
    −1e29. Pass a batch whole where its tokens share a network, and use `vmap` where they do not.
    """
    return viterbi_with_rivals(scores, network, transitions, frames, np.zeros(0, np.int32))[0]


def viterbi_with_rivals(
    scores: ArrayLike,
    network: Network,
    transitions: Transitions,
    frames: ArrayLike,
    via: ArrayLike,
    longest: Array | None = None,
) -> tuple[BestPath, Array]:
    """`viterbi`, and for each node of `via`, (rival,), the best path that passes through it.

    Those come as (..., rival): how many nats each scores below the best of all. Given the
    `longest` of the `frames`, it skips the padding after that, and has no reverse gradient.
    """
    scores, via = jnp.asarray(scores, jnp.float32), jnp.asarray(via)
    *leading, length, states = scores.shape
    # With the batch last, every operation runs along memory.
    scores = scores.reshape(-1, length * states).T.reshape(length, states, -1)
    real = jnp.arange(length)[:, None] < jnp.broadcast_to(frames, leading).ravel()
    arcs, junction = weighted_arcs(as_batch(network), transitions), jnp.asarray(network.junction)

    def best_source(reaching: Array) -> Array:
        is_best = reaching == reaching.max(0)
        return jnp.where(is_best, arcs.sources.astype(jnp.float32), -1).max(0).astype(jnp.int32)

    def advance(column: Array, frame: tuple[Array, Array]) -> tuple[Array, tuple[Array, ...]]:
        emitted, real = frame
        reaching = arcs.reaching(column)
        staying, entering = column + arcs.stay, arcs.entering(column, reaching.max(0))
        following = larger(staying, entering) + emitted.at[network.states].get(**IN_BOUNDS)
        column, shift = advanced(column, following, real)
        return column, (shift, real & (entering > staying), best_source(reaching), column[via])

    batch = jnp.arange(scores.shape[-1])
    history: tuple[Array, ...]
    first = first_column(len(junction), len(batch))
    last, history = scan_frames(advance, first, (scores, real), longest)
    shifts, moved, came_from, so_far = history

    def step_back(node: Array, frame: Array) -> tuple[Array, Array]:
        entry = junction.at[node].get(**IN_BOUNDS)
        source = jnp.where(entry >= 0, came_from[frame, entry, batch], node - 1)
        return jnp.where(moved[frame, node, batch], source, node), node

    ending = arcs.reaching(last)
    _, nodes = scan_frames(step_back, best_source(ending)[-1], jnp.arange(length), longest, True)
    best_ending = ending[:, -1].max(0)
    total = shifts.sum(0) + best_ending + arcs.skip_all
    best = BestPath(jnp.where(real, nodes, -1).T.reshape(*leading, length), total.reshape(leading))
    if not len(via):
        return best, jnp.zeros((*leading, 0), jnp.float32)
    through = _best_through(scores, network, arcs, (real, shifts, so_far), via, longest)
    return best, (best_ending - through).T.reshape(*leading, -1)


def _best_through(
    scores: Array,
    network: Network,
    arcs: Arcs,
    forward: tuple[Array, Array, Array],
    via: Array,
    longest: Array | None,
) -> Array:
    """The backward pass, (rival, batch). It takes the forward pass's shifts, to keep its digits."""
    nodes, junctions, batch = len(arcs.stay), arcs.sources.shape[1], scores.shape[-1]
    way_in, sources = (jnp.maximum(x[..., 0], 0) for x in (arcs.way_in, arcs.sources))

    def best_at(size: int, places: Array, values: Array) -> Array:
        return jnp.full((size, batch), IMPOSSIBLE, jnp.float32).at[places].max(values, **IN_BOUNDS)

    def retreat(
        carry: tuple[Array, Array], frame: tuple[Array, ...]
    ) -> tuple[tuple[Array, Array], None]:
        (to_come, through), (emitted, real, shift, so_far) = carry, frame
        through = jnp.where(real, larger(through, so_far + to_come[via]), through)
        ahead = to_come + emitted.at[network.states].get(**IN_BOUNDS) - shift
        onward = best_at(nodes + junctions, way_in, ahead + arcs.enter)
        earlier = larger(ahead + arcs.stay, onward[:nodes])
        earlier = earlier.at[sources].max(onward[nodes:] + arcs.reach, **IN_BOUNDS)
        return (jnp.where(real, earlier, to_come), through), None

    ending = best_at(nodes, sources[:, -1], jnp.tile(arcs.reach[:, -1], batch))
    start = ending, jnp.full((len(via), batch), IMPOSSIBLE, jnp.float32)
    through: Array = scan_frames(retreat, start, (scores, *forward), longest, reverse=True)[0][1]
    return through
