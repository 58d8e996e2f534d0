"""Forward-backward for networks whose arcs go only a few distinct numbers of nodes forward.

Those of single sentences do: to the next node, or past a silence. Shifted copies of a frame's
scores then take the place of all lookups, and each pass is one loop a frame.
"""

from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from glimpsejax.kernels.networks import (
    IMPOSSIBLE,
    Arcs,
    Network,
    Transitions,
    first_column,
    rows_of,
    weighted_arcs,
)
from glimpsejax.kernels.posteriors import Posteriors
from glimpsejax.kernels.primitives import larger, log_sum, log_sum_and_shares, scan_frames

_MOST_STRIDES = 4


def few_strides(networks: Network) -> tuple[int, ...]:
    """The strides of networks along a leading axis, or none if they are too many. Not for `jit`."""
    junction = np.asarray(networks.junction)
    tokens, entered = np.nonzero(junction >= 0)
    sources = np.asarray(networks.sources)[tokens, junction[tokens, entered]]
    strides = np.union1d([1], (entered[:, None] - sources)[sources >= 0]).tolist()
    return tuple(strides) if strides[0] > 0 and len(strides) <= _MOST_STRIDES else ()


def _weights(arcs: Arcs, stride: int) -> Array:
    """The log weight of entering each node from `stride` nodes before it, (node, token)."""
    nodes = jnp.arange(len(arcs.stay))[:, None]
    junctions = arcs.way_in - len(nodes)
    each_source = jax.vmap(rows_of, (0, None))
    sources, reach = each_source(arcs.sources, junctions), each_source(arcs.reach, junctions)
    reach = jnp.where(sources == nodes - stride, reach, IMPOSSIBLE)
    from_before = 0 if stride == 1 else IMPOSSIBLE
    return arcs.enter + jnp.where(junctions < 0, from_before, reduce(larger, reach))


def strided_posteriors(
    scores: Array,
    networks: Network,
    transitions: Transitions,
    frames: Array,
    strides: tuple[int, ...],
) -> Posteriors:
    """What `node_posteriors` gives, for networks that have these `few_strides`.

    Sums are not brought back to 0 on the way, so `scores` should count from each frame's best.
    """
    arcs, (length, nodes, tokens) = weighted_arcs(networks, transitions), scores.shape
    # Columns are flat, with room at each end, so that every shift of one is a plain slice.
    size, room = nodes * tokens, max(strides) * tokens

    def with_room(column: Array, value: float) -> Array:
        return jnp.concatenate([jnp.full(room, value), column.ravel(), jnp.full(room, value)])

    def shifted(column: Array, stride: int) -> Array:
        return column[room + stride * tokens :][:size]

    weights = {0: arcs.stay} | {stride: _weights(arcs, stride) for stride in strides}
    weights = {stride: with_room(values, IMPOSSIBLE) for stride, values in weights.items()}
    places, ends = jnp.arange(length), jnp.broadcast_to(frames, (nodes, tokens)).ravel()

    def advance(column: Array, frame: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
        emitted, place = frame
        arrived = log_sum([shifted(column, -n) + shifted(weights[n], 0) for n in weights])
        following = jnp.where(place < ends, arrived + emitted, shifted(column, 0))
        return with_room(following, IMPOSSIBLE), (shifted(column, 0), with_room(arrived, 0.0))

    first = with_room(first_column(nodes, tokens), IMPOSSIBLE)
    last, history = scan_frames(
        advance, first, (scores.reshape(length, size), places), frames.max()
    )

    def step_back(
        carry: tuple[Array, Array], frame: tuple[Array, Array, Array]
    ) -> tuple[tuple[Array, Array], Array]:
        """Hand each node's occupancy back, in the shares by which its score arrived."""
        (later, stays), (column, arrived, place) = carry, frame
        real = place < ends
        stayed, *moved = (
            shifted(later, n) * jnp.exp(column + shifted(weights[n], n) - shifted(arrived, n))
            for n in weights
        )
        earlier = with_room(jnp.where(real, sum(moved, stayed), shifted(later, 0)), 0.0)
        return (earlier, stays + jnp.where(real, stayed, 0)), jnp.where(real, shifted(later, 0), 0)

    is_ending = arcs.sources[:, -1, None] == jnp.arange(nodes)[:, None]
    leaving = reduce(larger, jnp.where(is_ending, arcs.reach[:, -1, None], IMPOSSIBLE))
    ending, final = log_sum_and_shares(shifted(last, 0).reshape(nodes, tokens) + leaving, 0)
    start = with_room(final, 0.0), jnp.zeros(size, jnp.float32)
    (_, stays), occupancy = scan_frames(step_back, start, (*history, places), frames.max(), True)
    total = ending + arcs.skip_all
    return Posteriors(total, occupancy.reshape(length, nodes, tokens), stays.reshape(nodes, tokens))
