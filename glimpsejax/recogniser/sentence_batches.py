"""Sentences of whole words, laid out on the device for EM."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from glimpsejax.auditory.front_end import Pattern
from glimpsejax.kernels.em import Batch, Distinct, TrellisShape
from glimpsejax.kernels.strides import few_strides
from glimpsejax.recogniser.first_guess import Features
from glimpsejax.recogniser.grammar import Grammar
from glimpsejax.recogniser.pipeline import FeatureLayout, gather_evidence
from glimpsejax.runtime.batching import (
    Padding,
    batch_scale,
    compiled,
    longest_first,
    ordered_map,
    row_lengths,
    stack_padded,
)

_ROWS = 32
_MOST_PIECES = 8  # as each adds to the compiling
_FRAMES_A_VECTOR = 16
_FRAMES_WORTH_A_PIECE = 32  # fetching a sentence's states costs as much as scoring these


class Cutting(NamedTuple):
    """The lengths that all of a corpus's models are trained at, so that they share kernels."""

    padding: Padding
    piece: int | None  # in frames; None leaves sentences whole

    @classmethod
    def of(cls, lengths: NDArray[np.int64], passes: int) -> "Cutting":
        """For recordings that will each go through EM about `passes` times."""
        if batch_scale() > 1:  # a batch then holds sentences of all lengths
            return cls(Padding(lengths, passes), None)
        sizes = np.arange(2 * _FRAMES_A_VECTOR, lengths.max() + 3 * _FRAMES_A_VECTOR)
        sizes = sizes[::_FRAMES_A_VECTOR]
        costs = [np.ceil(lengths / size).sum() * (size + _FRAMES_WORTH_A_PIECE) for size in sizes]
        return cls(Padding(lengths, passes), int(sizes[np.argmin(costs)]))

    def piece_for(self, length: int) -> int:
        """For a batch of a padded `length`. One of rare long sentences is left whole."""
        if self.piece is None or length > _MOST_PIECES * self.piece:
            return length
        return self.piece


@jax.tree_util.register_static
class _PieceLength(int):
    """An argument that `jit` takes as a constant."""


def _in_pieces(layout: FeatureLayout, levels: Array, frames: Array, size: int) -> list[Array]:
    features = gather_evidence(layout, levels, None, frames).features
    features = jnp.pad(features, ((0, 0), (0, -features.shape[1] % size), (0, 0)))
    return jnp.split(features, features.shape[1] // size, axis=1)


def sentence_batches(
    patterns: Sequence[Pattern],
    sentences: Sequence[Sequence[str]],
    grammar: Grammar,
    layout: FeatureLayout,
    cutting: Cutting,
) -> tuple[list[Batch], list[Features]]:
    """Batches of sentences of like length, and each sentence's own features."""
    networks = grammar.sentence_networks(sentences).network
    distinct, strides = distinct_states(np.asarray(networks.states), grammar), few_strides(networks)
    # Single words come in larger batches, to keep each call worth its cost.
    rows = _ROWS * batch_scale() * max(1, 8 // len(grammar.slots))
    features: dict[int, Features] = {}

    def batch(indices: list[int]) -> Batch:
        chosen = [patterns[index] for index in indices]
        length, frames = cutting.padding(len(chosen[0])), row_lengths(chosen, rows)
        size = _PieceLength(cutting.piece_for(length))
        pieces = compiled(_in_pieces)(layout, stack_padded(chosen, rows, length), frames, size)
        pieces = pieces[: math.ceil(len(chosen[0]) / size)]
        whole = np.concatenate(pieces, axis=1) if pieces[1:] else np.asarray(pieces[0])
        features.update((n, whole[row, : frames[row]]) for row, n in enumerate(indices))
        own, used = jax.tree.map(lambda x: x[np.resize(indices, rows)], (networks, distinct))
        on_device: Batch = jax.device_put(
            Batch(pieces, own, frames, used, TrellisShape(length, strides))
        )
        return on_device

    batches = list(ordered_map(batch, longest_first([*map(len, patterns)], rows)))
    return batches, [features[index] for index in range(len(patterns))]


def distinct_states(states: NDArray[np.int32], grammar: Grammar) -> Distinct:
    """From the state of each node, (sentence, node), the states that each sentence uses."""
    sentences = np.arange(len(states))[:, None]
    is_used = np.zeros((len(states), len(grammar.states)), bool)
    is_used[sentences, states] = True
    places = (is_used.cumsum(1, np.int32) - 1)[sentences, states]
    # Sized for the longest sentence possible, so that all folds share their kernels.
    most = len(set(np.asarray(grammar.network(grammar.longest).network.states)[1:]))
    used = np.zeros((len(states), max(most, places.max() + 1)), np.int32)
    used[sentences, places] = states
    return Distinct(used, places)
