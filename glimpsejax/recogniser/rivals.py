"""Why one word was heard and not another: each cell's part in the margin between two paths."""

from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from glimpsejax.kernels.networks import IMPOSSIBLE
from glimpsejax.recogniser import pipeline
from glimpsejax.recogniser.decoder import Decoder
from glimpsejax.recogniser.mixing import Mixture
from glimpsejax.recogniser.pipeline import Patterns
from glimpsejax.recogniser.variants import Variant
from glimpsejax.runtime.batching import compiled


class Contest(NamedTuple):
    """For each slot, the best path against the best that has another word there."""

    runner_up: list[str]  # empty where a slot has one word
    margin: NDArray[np.float64]  # (slot,), nats
    evidence: NDArray[np.float32]  # (slot, frame, channel): each cell's part of it


def scored(decoder: Decoder, mixture: Mixture) -> tuple[Patterns, Variant, Array, Array]:
    """One mixture at a decoder's one setting, with its mask and its state scores."""
    (threshold,), areas, (name,) = decoder.sweep
    patterns = decoder.patterns([mixture], decoder.padding(len(mixture.mixture)))
    (glimpsed,) = compiled(pipeline.find_glimpses)(patterns, threshold, np.array(areas))
    variant = decoder.model.variant(name)
    (scores,) = variant.scores(patterns, [glimpsed.mask])
    return patterns, variant, glimpsed.mask, scores


def contest(decoder: Decoder, mixture: Mixture, rival: str = "") -> Contest:
    """Decode one mixture at a decoder's one setting, and again without each word that it heard.

    With a `rival`, it is the best path that has that word against the best that has the target.
    """
    model, frames = decoder.model, len(mixture.mixture)
    patterns, variant, mask, scores = scored(decoder, mixture)
    labelled, slots = model.trellis.labelled, len(model.grammar.slots)

    def decode(banned: NDArray[np.bool_]) -> tuple[pipeline.Paths, NDArray[np.float64]]:
        # Other slots may share the word's states, so it is the ways out of it that are closed.
        sources = np.asarray(labelled.network.sources)
        network = labelled.network._replace(sources=np.where(banned[sources], -1, sources))
        trellis = model.trellis._replace(labelled=labelled._replace(network=network))
        targets = np.full((1, slots), -1, np.int32)
        paths = compiled(pipeline.find_paths)(scores, trellis, patterns.frames, targets)
        cells = variant.cells(patterns, mask, paths.path).log_likelihood
        return jax.device_get(paths), np.asarray(cells, np.float64)[0, :frames]

    best, best_cells = decode(np.zeros(len(labelled.slots), bool))
    runners, margins = [""] * slots, np.full(slots, np.nan)
    evidence = np.full((slots, *best_cells.shape), np.nan, np.float32)
    for slot, word in enumerate(best.word_index[0]):
        in_slot, indices = labelled.slots == slot, model.grammar.word_indices
        if not rival:
            other, other_cells = decode(in_slot & (labelled.words == word))
        elif rival in model.grammar.choices[slot]:
            best, best_cells = decode(in_slot & (labelled.words != indices[rival]))
            other, other_cells = decode(in_slot & (labelled.words != indices[mixture.words[slot]]))
        else:
            continue
        if min(best.score[0], other.score[0]) > IMPOSSIBLE / 10:
            runners[slot] = model.grammar.words[other.word_index[0, slot]]
            margins[slot] = best.score[0] - other.score[0]
            evidence[slot] = best_cells - other_cells
    return Contest(runners, margins, evidence)
