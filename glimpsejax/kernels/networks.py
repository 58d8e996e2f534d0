"""Word networks, and their arcs as the trellises take them."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from glimpsejax.kernels.primitives import IN_BOUNDS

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


class Arcs(NamedTuple):
    """Networks with their log weights. The last axis is the batch, or 1 where all share it.

    Skips weigh nothing: `enter` holds odds and `skip_all` the rest.
    """

    way_in: Array  # (node, batch): the node before, or a junction counted on after the nodes
    sources: Array  # (source, junction, batch)
    stay: Array  # (node, batch)
    enter: Array  # (node, batch), with leaving the node before where that is the way in
    reach: Array  # (source, junction, batch): of leaving each source
    skip_all: Array  # (batch,)

    def reaching(self, column: Array) -> Array:
        """From the nodes' scores, those that reach each junction, (source, junction, batch)."""
        return rows_of(column, self.sources) + self.reach

    def entering(self, column: Array, junctions: Array) -> Array:
        """For each node, the score of coming from its junction or from the node before."""
        return rows_of(jnp.concatenate([column, junctions]), self.way_in) + self.enter


@partial(jax.vmap, in_axes=(0, None), out_axes=-1)
def weighted_arcs(network: Network, transitions: Transitions) -> Arcs:
    """For networks along a leading axis."""
    junction, sources = jnp.asarray(network.junction), jnp.asarray(network.sources).T
    stay, visit = (jnp.asarray(values)[network.states] for values in transitions)
    nodes = jnp.arange(len(stay))
    skip = jnp.where(network.optional, jnp.log1p(-visit), 0)
    leave = jnp.where(nodes > 0, jnp.log1p(-stay), 0)
    enter = jnp.where(network.optional, jnp.log(visit) - skip, 0)
    enter += jnp.where(junction < 0, jnp.roll(leave, 1), 0)
    return Arcs(
        way_in=jnp.where(junction < 0, nodes - 1, len(stay) + junction),
        sources=sources,
        stay=jnp.where(nodes > 0, jnp.log(stay), IMPOSSIBLE),
        enter=jnp.where(nodes > 0, enter, IMPOSSIBLE),
        reach=jnp.where(sources >= 0, leave[sources], IMPOSSIBLE),
        skip_all=skip.sum(),
    )


def as_batch(network: Network) -> Network:
    """A batch of one, which any number of tokens can share."""
    return Network(*(jnp.asarray(values)[None] for values in network))


def rows_of(values: Array, indices: Array) -> Array:
    """`values[indices[..., b], b]`. An index of −1 reads row 0, for the caller to discard."""
    indices, batch = jnp.maximum(indices, 0), values.shape[-1]
    if indices.shape[-1] == 1:
        return values.at[indices[..., 0]].get(**IN_BOUNDS)
    return values.ravel().at[indices * batch + jnp.arange(batch)].get(**IN_BOUNDS)


def first_column(nodes: int, batch: int) -> Array:
    """The scores before the first frame, when every path is at the start."""
    is_start = jnp.arange(nodes)[:, None] == 0
    return jnp.broadcast_to(jnp.where(is_start, jnp.float32(0), IMPOSSIBLE), (nodes, batch))


def advanced(column: Array, following: Array, real: Array) -> tuple[Array, Array]:
    """The next column, brought back to near 0 to keep its float32 digits, and that shift."""
    shift = lax.stop_gradient(following.max(0))
    return jnp.where(real, following - shift, column), jnp.where(real, shift, 0)
