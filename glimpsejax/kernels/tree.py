"""The score of every word of a large vocabulary, from a tree in which words share their starts."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from glimpsejax.kernels.networks import IMPOSSIBLE, Transitions
from glimpsejax.kernels.primitives import IN_BOUNDS, larger


class Tree(NamedTuple):
    """Left-to-right words. Node 0 is the root, and emits nothing."""

    states: ArrayLike  # (node,): the HMM state that each node emits from
    parents: ArrayLike  # (node,): the node that each is entered from
    ends: ArrayLike  # (word,): each word's last node
    fillers: ArrayLike  # (filler,): states that may fill the frames before and after, in any order


@jax.jit
def word_scores(
    scores: ArrayLike, tree: Tree, transitions: Transitions, frames: ArrayLike
) -> Array:
    """The best path's log probability for each word, (row, word); −inf where none fits.

    `scores` is (row, frame, state) in nats, and `frames` (row,) each row's length before padding.
    A frame outside the word scores as the best filler that repeats itself.
    """
    # With the rows last, every operation runs along memory.
    scores = jnp.asarray(scores, jnp.float32).transpose(1, 2, 0)
    real = jnp.arange(len(scores))[:, None] < jnp.asarray(frames)
    log_stay, log_leave = jnp.log(transitions.stay)[:, None], jnp.log1p(-transitions.stay)[:, None]
    # Counting from each frame's best keeps float32's digits.
    shifts = jnp.where(real, scores.max(1), 0)
    filling = jnp.where(real, (scores[:, tree.fillers] + log_stay[tree.fillers]).max(1) - shifts, 0)
    before, after = filling.cumsum(0) - filling, lax.cumsum(filling, reverse=True) - filling
    stay, leave = log_stay[tree.states], log_leave[tree.states].at[0].set(0)
    enter = leave[tree.parents]

    def advance(frame: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        column, best = carry
        column = column.at[0].set(before[frame])
        entering = column.at[tree.parents].get(**IN_BOUNDS) + enter
        emitted = (scores[frame] - shifts[frame]).at[tree.states].get(**IN_BOUNDS)
        column = larger(column + stay, entering) + emitted
        tail = jnp.where(real[frame], after[frame], IMPOSSIBLE)
        return column, larger(best, column.at[tree.ends].get(**IN_BOUNDS) + tail)

    sizes = jnp.size(tree.states), jnp.size(tree.ends)
    start = tuple(jnp.full((size, scores.shape[-1]), IMPOSSIBLE, jnp.float32) for size in sizes)
    _, best = lax.fori_loop(0, jnp.max(frames), advance, start)
    return jnp.where(best > IMPOSSIBLE / 10, best + leave[tree.ends] + shifts.sum(0), -jnp.inf).T
