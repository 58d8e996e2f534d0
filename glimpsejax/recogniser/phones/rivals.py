"""Why a keyword was heard as one word and not another, in a model of phones."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from numpy.typing import NDArray

from glimpsejax import kernels
from glimpsejax.kernels.networks import IMPOSSIBLE, Transitions
from glimpsejax.recogniser.decoder import Decoder
from glimpsejax.recogniser.mixing import Mixture
from glimpsejax.recogniser.phones.inventory import QUIET, of_one_size
from glimpsejax.recogniser.rivals import Contest, scored
from glimpsejax.runtime.batching import compiled


def keyword_contest(
    decoder: Decoder, mixture: Mixture, pairs: Sequence[tuple[str, str]]
) -> tuple[Contest, NDArray[np.float32]]:
    """Each keyword's pair of words, over its own frames. The second of a pair may be empty.

    Also returns each cell's glimpse probability on the paths of the first words, and NaN elsewhere.
    """
    model, (frames, channels) = decoder.model, mixture.mixture.shape
    grammar = model.phones
    patterns, variant, mask, scores = scored(decoder, mixture)
    filled, transitions = _with_free_silence(scores[0], model.transitions)
    words = [word for pair in pairs for word in pair if word]
    built = (grammar.inventory.network(grammar.sentence([word])).network for word in words)
    networks = dict(zip(words, of_one_size(built), strict=True))
    margins = np.full(len(pairs), np.nan)
    evidence = np.full((len(pairs), frames, channels), np.nan, np.float32)
    glimpses = np.full((frames, channels), np.nan, np.float32)

    def best_path(word: str, start: int, stop: int) -> tuple[float, NDArray[np.float32]]:
        """The score, and the two `Cells` of the frames from `start` to `stop`."""
        shifted = np.roll(filled, -start, 0)
        best = compiled(kernels.viterbi)(shifted, networks[word], transitions, stop - start)
        path = np.roll(np.asarray(networks[word].states)[np.asarray(best.nodes)], start)
        cells = np.array(variant.cells(patterns, mask, path[None]), np.float32)
        return float(best.score), cells[:, 0, start:stop]

    for slot, (keyword, (first, second)) in enumerate(zip(mixture.keywords, pairs, strict=True)):
        start, stop, _ = keyword.frames.indices(frames)
        score, (cells, glimpses[start:stop]) = best_path(first, start, stop)
        other_score, (other_cells, _) = best_path(second or first, start, stop)
        if second and min(score, other_score) > IMPOSSIBLE / 10:
            margins[slot], evidence[slot] = score - other_score, 0
            evidence[slot, start:stop] = cells - other_cells
    return Contest([second for _, second in pairs], margins, evidence), glimpses


def _with_free_silence(
    scores: ArrayLike, transitions: Transitions
) -> tuple[NDArray[np.float32], Transitions]:
    """Make a network score silence as `word_scores` does: by the frame, with no cost of entry.

    Otherwise the word that was answered could lose to its runner-up.
    """
    filled, stay, visit = (np.array(x, np.float32) for x in (scores, *transitions))
    filled[:, :QUIET] += np.log(stay[:QUIET] / 0.5)
    stay[:QUIET] = visit[:QUIET] = 0.5
    return filled, Transitions(jnp.asarray(stay), jnp.asarray(visit))
