"""Forced alignment of sentences with phones, and training such phones from a flat start."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from glimpsejax import kernels
from glimpsejax.corpora.english import Pronunciation
from glimpsejax.kernels import Emissions, Gaussians, Network, Transitions
from glimpsejax.kernels.em import Batch, TrellisShape
from glimpsejax.kernels.reestimation import reestimated, with_heaviest_split
from glimpsejax.kernels.strides import few_strides
from glimpsejax.recogniser.expectation import expect
from glimpsejax.recogniser.first_guess import Features, single_gaussians
from glimpsejax.recogniser.phones.inventory import QUIET, Inventory, Sentence, of_one_size
from glimpsejax.runtime.batching import (
    Padding,
    batch_scale,
    compiled,
    longest_first,
    ordered_map,
    row_lengths,
    stack_padded,
)

_FRAMES_A_BATCH = 2**13
_QUIET_SHARE = 0.1
_FLAT_START_FRAMES = 24_000
_FLAT_START_ITERATIONS, _ITERATIONS_A_SPLIT = 10, 3
_LEAST_VARIANCE = 0.02  # of features whose variance is 1
# Silence beside a word goes with it, as its weakest sounds may have been taken for silence.
_MOST_QUIET_FRAMES = 20


class Aligned(NamedTuple):
    """Where a recording has its words."""

    states: NDArray[np.int32]  # (frame,)
    words: list[slice]  # in frames
    pronunciations: list[Pronunciation]  # that fit best

    def window(self, word: int) -> slice:
        """A word's frames, with the silence on either side."""
        edges = [slice(0, 0), *self.words, slice(len(self.states), None)]
        before, own, after = edges[word : word + 3]
        return slice(
            max(before.stop, own.start - _MOST_QUIET_FRAMES),
            min(after.start, own.stop + _MOST_QUIET_FRAMES),
        )


def _best_nodes(
    emissions: Emissions, transitions: Transitions, features: Array, network: Network, frames: Array
) -> Array:
    reliable = jnp.ones(features.shape, bool)
    scores = kernels.state_log_likelihoods(emissions, features, reliable, frames)
    nodes: Array = kernels.viterbi(scores, network, transitions, frames).nodes
    return nodes


class Aligner(NamedTuple):
    """Phone models, for any kind of features."""

    inventory: Inventory
    gaussians: Gaussians
    transitions: Transitions

    def align(self, tokens: Sequence[Features], sentences: Sequence[Sentence]) -> list[Aligned]:
        """The best path through each sentence, which must fit in its token."""
        labelled = [self.inventory.network(sentence) for sentence in sentences]
        networks = of_one_size(one.network for one in labelled)
        emissions = kernels.prepare_emissions(self.gaussians, 0)

        def force(token: int) -> Aligned:
            frames, (network, _, words) = len(tokens[token]), labelled[token]
            features = stack_padded([tokens[token]], length=Padding()(frames))[0]
            arguments = emissions, self.transitions, features, networks[token], frames
            nodes = np.asarray(compiled(_best_nodes)(*arguments))[:frames]
            spoken, starts, counts = np.unique(words[nodes], return_index=True, return_counts=True)
            real = spoken >= 0
            every = [phones for own in sentences[token] for phones in own]
            return Aligned(
                np.asarray(network.states)[nodes],
                [*map(slice, starts[real].tolist(), (starts + counts)[real].tolist())],
                [every[index] for index in spoken[real]],
            )

        return list(ordered_map(force, range(len(tokens))))


def word_tokens(
    tokens: Sequence[Features], aligned: Sequence[Aligned]
) -> tuple[list[Features], list[Pronunciation]]:
    """The frames of every word of some sentences, and how each was pronounced."""
    words = [
        token[one.window(word)]
        for token, one in zip(tokens, aligned, strict=True)
        for word in range(len(one.words))
    ]
    return words, [phones for one in aligned for phones in one.pronunciations]


def em_batches(tokens: Sequence[Features], networks: Sequence[Network]) -> list[Batch]:
    """Tokens on the device, each with its network from `of_one_size`."""
    lengths = np.array([Padding()(len(token)) for token in tokens])
    used = [np.unique(np.asarray(one.states), return_inverse=True) for one in networks]
    most = min(len(used[0][1]), 64 * -(-max(len(states) for states, _ in used) // 64))
    stacked = Network(*map(np.stack, zip(*networks, strict=True)))
    strides, batches = few_strides(stacked), []
    for length in np.unique(lengths).tolist():
        alike, rows = np.flatnonzero(lengths == length), max(8, _FRAMES_A_BATCH // length)
        rows *= batch_scale()
        for places in longest_first(lengths[alike], rows):
            chosen, filled = [tokens[n] for n in alike[places]], np.resize(alike[places], rows)
            distinct = kernels.Distinct(
                stack_padded([used[n][0] for n in filled], length=most),
                np.array([used[n][1] for n in filled], np.int32),
            )
            own = Network(*(np.take(values, filled, 0) for values in stacked))
            features, frames = stack_padded(chosen, rows, length), row_lengths(chosen, rows)
            batch = Batch([features], own, frames, distinct, TrellisShape(length, strides))
            batches.append(jax.device_put(batch))
    return batches


def train_aligner(
    phones: tuple[str, ...],
    tokens: Sequence[Features],
    sentences: Sequence[Sentence],
    components: int,
) -> Aligner:
    """Train phones with no context from a flat start, on features from `seed.cepstra`."""
    inventory, frames = Inventory(phones), np.concatenate(tokens)
    means = np.zeros((len(inventory.states), frames.shape[1]))
    means[:QUIET] = frames[frames[:, 0] <= np.quantile(frames[:, 0], _QUIET_SHARE)].mean(0)
    gaussians, transitions = single_gaussians(means, np.ones_like(means), 0.65)
    least_variance = np.full(frames.shape[1], _LEAST_VARIANCE, np.float32)

    # EM over a sentence costs the square of its length, so it takes only the shortest whole.
    lengths = np.array([*map(len, tokens)])
    order = np.argsort(lengths, kind="stable")
    shortest = order[lengths[order].cumsum() <= _FLAT_START_FRAMES]
    networks = of_one_size(inventory.network(sentences[n]).network for n in shortest)
    batches = em_batches([tokens[n] for n in shortest], networks)
    for stage, size in enumerate([1, *(x for x in (2, 4) if x < components), components]):
        if stage:
            aligned = Aligner(inventory, gaussians, transitions).align(tokens, sentences)
            words, spoken = word_tokens(tokens, aligned)
            batches = em_batches(words, inventory.word_networks(spoken))
        while gaussians.weights.shape[1] < size:
            gaussians = with_heaviest_split(gaussians)
        for _ in range(_ITERATIONS_A_SPLIT if stage else _FLAT_START_ITERATIONS):
            statistics = expect(gaussians, transitions, batches)
            gaussians, transitions = reestimated(gaussians, transitions, statistics, least_variance)
    return Aligner(inventory, gaussians, transitions)
