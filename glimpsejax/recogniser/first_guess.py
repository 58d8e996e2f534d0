"""The model that EM starts from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimpsejax.kernels import Gaussians, Transitions
from glimpsejax.recogniser.grammar import SILENCE, Grammar

Features = NDArray[np.float32]  # (frame, feature)

# Cut speech has quiet edges too, but they fill less of it than this.
_LONG_SILENCE_SHARE = 0.2
_TOKENS_AT_ONCE = 8


def _moments(frames: Features) -> NDArray[np.float64]:
    """The count, sum and sum of squares, (3, feature)."""
    values = frames.astype(np.float64)
    return np.array([np.full(values.shape[1], len(values)), values.sum(0), (values**2).sum(0)])


def _mean_and_variance(moments: NDArray[np.float64]) -> tuple[Any, Any]:
    count, total, squares = np.moveaxis(moments, -2, 0)
    return total / count, squares / count - (total / count) ** 2


def _quiet_edges(tokens: Sequence[Features], channels: int) -> Features:
    """The frames before each token's first loud one, and after its last."""
    edges = []
    for token in tokens:
        levels = token[:, :channels].mean(1)
        # The 5th and 95th centiles; np.quantile would take ten times as long.
        places = np.arange(len(levels))
        low, high = np.interp([0.05 * places[-1], 0.95 * places[-1]], places, np.sort(levels))
        loud = np.flatnonzero(levels >= (low + high) / 2)
        edges += [token[: loud[0]], token[loud[-1] + 1 :]]
    return np.concatenate(edges)


def first_guess(
    tokens: Sequence[Features], sentences: Sequence[Sequence[str]], grammar: Grammar, channels: int
) -> tuple[Gaussians, Transitions, NDArray[np.float64]]:
    """One Gaussian a state, and the variance of all the data, (feature,).

    With silence models, it is a flat start: the mean and variance of all the data. Only where
    recordings hold long silences does the silence model start from those, as the first and last
    words would otherwise learn them as their own.

    Without them, words fill their recordings, and each recording's frames are shared out evenly
    among its states. From a flat start, a state could settle on other sounds in other tokens.
    """
    batches = (tokens[n : n + _TOKENS_AT_ONCE] for n in range(0, len(tokens), _TOKENS_AT_ONCE))
    overall = np.sum([_moments(np.concatenate(batch)) for batch in batches], axis=0)
    moments = np.zeros((len(grammar.states), *overall.shape))
    if SILENCE in grammar.word_states:
        moments[:] = overall
        edges = _quiet_edges(tokens, channels)
        if len(edges) > _LONG_SILENCE_SHARE * overall[0, 0]:
            moments[grammar.word_states[SILENCE]] = _moments(edges)
    else:
        for token, words in zip(tokens, sentences, strict=True):
            states = [state for word in words for state in grammar.word_states[word]]
            np.add.at(moments, states, [_moments(x) for x in np.array_split(token, len(states))])
    stay = 1 - sum(map(grammar.least_frames, sentences)) / sum(map(len, tokens))
    means, variances = _mean_and_variance(moments)
    return *single_gaussians(means, variances, max(stay, 0.1)), _mean_and_variance(overall)[1]


def single_gaussians(means: Any, variances: Any, stay: Any) -> tuple[Gaussians, Transitions]:
    """A model in NumPy's float32, from (state, feature). Optional models get even odds."""
    ones = np.ones(len(means))
    mixtures: Any = (values[:, None].astype(np.float32) for values in (ones, means, variances))
    chances: Any = (np.asarray(ones * chance, np.float32) for chance in (stay, 0.5))
    return Gaussians(*mixtures), Transitions(*chances)
