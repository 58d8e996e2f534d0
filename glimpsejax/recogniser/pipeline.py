"""From mixtures to answers: patterns → evidence → state scores → paths.

Each stage is a pure function on a batch of rows, and its results stay on the device. The state
scores come from a variant: see `variants`. `decoder` feeds the stages and gathers what is kept.
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from glimpsejax import kernels
from glimpsejax.kernels import FLOOR_DB, Gaussians, Transitions
from glimpsejax.kernels.networks import IMPOSSIBLE
from glimpsejax.kernels.primitives import IN_BOUNDS
from glimpsejax.recogniser.grammar import Grammar, WordNetwork
from glimpsejax.runtime.batching import stack_padded

MOST_CANDIDATES = 32


class Patterns(NamedTuple):
    """A batch of mixtures. The three STEPs are (row, frame, channel), in dB."""

    speech: Array
    masker: Array
    mixture: Array
    frames: Array  # (row,): before padding
    span: Array  # (row, 2): the first frame that glimpse proportions count, and one past the last
    masker_model: Gaussians | None  # with a row for a state, at each mixture's level


def picked_sources(levels: Array, places: Array, masker_gains_db: Array) -> tuple[Array, Array]:
    """Each row's speech and masker, from their `places`, (row, 2), among shared `levels`."""
    speech, masker = (levels.at[places[:, side]].get(**IN_BOUNDS) for side in range(2))
    return speech, jnp.maximum(masker + masker_gains_db[:, None, None], FLOOR_DB)


def as_audible(patterns: Patterns, threshold: ArrayLike) -> Patterns:
    """What is left for a listener whose `threshold`, (channel,), is in the STEP's dB.

    Of a cell that cannot be heard, all that is known is that it lies below the threshold.
    """
    model = patterns.masker_model
    return patterns._replace(
        speech=jnp.where(patterns.speech > threshold, patterns.speech, FLOOR_DB),
        mixture=jnp.maximum(patterns.mixture, threshold),
        masker_model=model and model._replace(means=jnp.maximum(model.means, threshold)),
    )


class Glimpsed(NamedTuple):
    """The true glimpses at one T and N."""

    mask: Array  # (row, frame, channel)
    regions: Array  # (row,)
    cells_in_span: Array  # (row,)


def find_glimpses(patterns: Patterns, threshold: ArrayLike, min_areas: ArrayLike) -> list[Glimpsed]:
    """The glimpses at one T in dB, for each N in cells."""
    masks, regions = kernels.glimpse_mask(
        patterns.speech, patterns.masker, threshold, min_areas, patterns.frames
    )
    frame = jnp.arange(masks.shape[-2])
    in_span = (frame >= patterns.span[:, :1]) & (frame < patterns.span[:, 1:])
    cells = (masks.sum(-1, dtype=jnp.int32) * in_span).sum(-1)
    return [Glimpsed(*parts) for parts in zip(masks, regions, cells, strict=True)]


@jax.tree_util.register_static
@dataclass(frozen=True)
class FeatureLayout:
    """What a model's features are: each channel's level, and then perhaps its delta."""

    channels: int
    deltas: bool


class Evidence(NamedTuple):
    """The features, and which of them are the speech's. Each is (row, frame, feature)."""

    features: Array
    reliable: Array


def gather_evidence(
    layout: FeatureLayout, levels: ArrayLike, mask: ArrayLike | None, frames: ArrayLike
) -> Evidence:
    """From STEPs and their mask. Clean speech has no mask, and all of it is reliable."""
    reliable = jnp.ones(jnp.shape(levels), bool) if mask is None else jnp.asarray(mask)
    if layout.deltas:
        return Evidence(*kernels.append_deltas(levels, reliable, frames))
    return Evidence(jnp.asarray(levels), reliable)


class Trellis(NamedTuple):
    """All that a path can do."""

    labelled: WordNetwork
    transitions: Transitions
    word_ends: ArrayLike  # (slot, choice): each candidate's last node, padded with −1

    @classmethod
    def of(cls, grammar: Grammar, transitions: Transitions) -> "Trellis":
        """The trellis of all of a grammar's sentences."""
        labelled = grammar.network()
        is_end = np.isin(np.arange(len(labelled.slots)), labelled.network.sources)
        ends = [np.flatnonzero(is_end & (labelled.slots == n)) for n in range(len(grammar.slots))]
        return cls(labelled, transitions, stack_padded(ends, fill=-1).astype(np.int32))


class Paths(NamedTuple):
    """The best path of each row, and each slot's candidates with the likeliest first."""

    path: Array  # (row, frame): states, and −1 on padding
    score: Array  # (row,), nats
    word_index: Array  # (row, slot)
    word_start: Array  # (row, slot), in frames
    word_end: Array
    probability: Array  # (row, slot): of the target
    candidate_index: Array  # (row, slot, rank); −1 where a slot has fewer
    candidate_score: Array  # nats: of the best path that has the candidate there
    candidate_probability: Array


def find_paths(scores: ArrayLike, trellis: Trellis, frames: ArrayLike, targets: ArrayLike) -> Paths:
    """Decode state scores, (row, frame, state). `targets`, (row, slot), are the words spoken."""
    network, node_slots, node_words = trellis.labelled
    ends = jnp.asarray(trellis.word_ends)
    best, deficits = kernels.viterbi_with_rivals(
        scores, network, trellis.transitions, frames, ends.ravel(), jnp.max(frames)
    )

    def labels(of_node: ArrayLike, nodes: Array) -> Array:
        return jnp.where(nodes >= 0, jnp.asarray(of_node)[nodes], -1)

    inside = labels(node_slots, best.nodes)[:, None] == jnp.arange(len(ends))[:, None]
    starts = inside.argmax(-1)
    heard = labels(node_words, jnp.take_along_axis(best.nodes, starts, -1))

    words, deficits = labels(node_words, ends), deficits.reshape(-1, *ends.shape)
    # Rounding must not put a rival ahead of the word that the best path has.
    relative = jnp.where(words == heard[..., None], 0, -jnp.maximum(deficits, 1e-6))
    relative = jnp.where(deficits > -IMPOSSIBLE / 10, -jnp.inf, relative)
    relative = jnp.where(words < 0, jnp.nan, relative)
    probabilities = kernels.answer_probabilities(relative)
    order = jnp.argsort(-relative, axis=-1)[..., :MOST_CANDIDATES]

    def ranked(values: Array) -> Array:
        return jnp.take_along_axis(jnp.broadcast_to(values, relative.shape), order, -1)

    return Paths(
        path=labels(network.states, best.nodes),
        score=best.score,
        word_index=heard.astype(jnp.int16),
        word_start=starts,
        word_end=starts + inside.sum(-1),
        probability=(probabilities * (words == jnp.asarray(targets)[..., None])).sum(-1),
        candidate_index=ranked(words).astype(jnp.int16),
        candidate_score=ranked(relative) + best.score[:, None, None],
        candidate_probability=ranked(probabilities),
    )
