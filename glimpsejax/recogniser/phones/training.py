"""Training phones in context: align with the seed, then EM on each word's own frames."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import jax
import numpy as np
import scipy
from numpy.typing import NDArray

from glimpsejax.auditory.front_end import FrontEnd, Pattern
from glimpsejax.corpora import Recording
from glimpsejax.corpora.english import Pronunciation
from glimpsejax.kernels import Gaussians, Statistics, Transitions
from glimpsejax.kernels.em import Batch
from glimpsejax.kernels.gaussians import feature_centre
from glimpsejax.kernels.reestimation import reestimated, with_heaviest_split
from glimpsejax.recogniser.expectation import Capacity, Trained, expect, least_variances
from glimpsejax.recogniser.first_guess import Features, single_gaussians
from glimpsejax.recogniser.phones.aligner import (
    Aligned,
    Aligner,
    em_batches,
    train_aligner,
    word_tokens,
)
from glimpsejax.recogniser.phones.building import LEAST_CONTEXT_TOKENS
from glimpsejax.recogniser.phones.grammar import PhoneGrammar
from glimpsejax.recogniser.phones.inventory import QUIET, Inventory
from glimpsejax.recogniser.phones.seed import Seed, cepstra, seed_for
from glimpsejax.recogniser.pipeline import FeatureLayout, gather_evidence
from glimpsejax.runtime.batching import Padding, compiled, stack_padded
from glimpsejax.settings import ModelSettings

LEAST_SECONDS = 20  # of speech for one model
_COMPONENTS = 2
_VARIANCE_FLOOR = 0.01
_FLAT_START_COMPONENTS = 2
# The frames that the seed's phone counts as; and in EM, those that a state's start counts as.
_LENT_FRAMES, _PRIOR_FRAMES = 5, 1
_USUAL_STAY = 0.65


def phone_capacity(settings: ModelSettings) -> Capacity:
    """How detailed the phones' states are."""
    floor = settings.variance_floor or _VARIANCE_FLOOR
    return Capacity(min(settings.components, _COMPONENTS), floor)


def too_little_speech(name: str, seconds: float) -> Iterator[str]:
    """The problem of a training set that lasts so long, if it has one."""
    if seconds < LEAST_SECONDS:
        yield (
            f"{name}: has {seconds:.0f} s of speech to train on, and words built from phones need "
            f"{LEAST_SECONDS} s; add any other recordings of the talker"
        )


def clean_features(layout: FeatureLayout, pattern: Pattern) -> Features:
    """A model's features of clean speech, (frame, feature)."""
    if not layout.deltas:
        return pattern
    levels, frames = stack_padded([pattern], length=Padding()(len(pattern))), [len(pattern)]
    features = compiled(gather_evidence)(layout, levels, None, np.array(frames)).features
    return np.asarray(features)[0, : len(pattern)]


class _Models(NamedTuple):
    gaussians: Gaussians
    transitions: Transitions


def train_phones(
    recordings: Sequence[Recording],
    patterns: Sequence[Pattern],
    grammar: PhoneGrammar,
    front_end: FrontEnd,
    size: Capacity,
    settings: ModelSettings,
    advance: Callable[[float], None],
) -> Trained:
    """Train on the seed's alignment, and then afresh on that model's own."""
    inventory, layout = grammar.inventory, FeatureLayout(front_end.channels, settings.deltas)
    seed = seed_for(inventory.phones, front_end.centres)
    sentences = [grammar.sentence(one.words) for one in recordings]
    features = [clean_features(layout, pattern) for pattern in patterns]
    frames = np.concatenate(features)
    least_variance = least_variances(frames.var(0), size.variance_floor, front_end.channels)
    history: list[float] = []

    def refined(start: _Models, batches: list[Batch], free: NDArray[np.bool_]) -> _Models:
        models, total = start, sum(np.sum(np.asarray(batch.frames)) for batch in batches)
        for _ in range(settings.iterations):
            statistics = expect(*models, batches)
            history.append(float(statistics.log_likelihood / total))
            statistics = _with_prior(statistics, free, start, models.gaussians)
            gaussians, transitions = reestimated(*models, statistics, least_variance)
            models = _Models(gaussians, transitions._replace(visit=start.transitions.visit))
            advance(1 / 4 / settings.iterations)
        return models

    def trained_on(aligned: Sequence[Aligned]) -> _Models:
        """Each phone learns from all its contexts, and then each common context from its own."""
        states = inventory.fallbacks[np.concatenate([one.states for one in aligned])]
        models = _first_guess(frames, states, inventory, seed, least_variance)
        while models.gaussians.weights.shape[1] < size.components:
            models = models._replace(gaussians=with_heaviest_split(models.gaussians))
        words, spoken = word_tokens(features, aligned)
        networks = inventory.word_networks(spoken)
        alone = [x._replace(states=inventory.fallbacks[np.asarray(x.states)]) for x in networks]
        models = refined(models, em_batches(words, alone), np.ones(len(inventory.states), bool))
        clones = jax.tree.map(lambda x: x[inventory.fallbacks], models)
        return refined(clones, em_batches(words, networks), _common_states(inventory, spoken))

    models = trained_on(_first_alignment(recordings, patterns, grammar, front_end, seed))
    models = trained_on(Aligner(inventory, *models).align(features, sentences))
    return Trained(*models, history, np.full(len(history), size.components))


def _first_alignment(
    recordings: Sequence[Recording],
    patterns: Sequence[Pattern],
    grammar: PhoneGrammar,
    front_end: FrontEnd,
    seed: Seed | None,
) -> list[Aligned]:
    by_recording: dict[int, Features] = {}
    for speaker in dict.fromkeys(one.speaker for one in recordings):
        own = [n for n, one in enumerate(recordings) if one.speaker == speaker]
        by_recording.update(
            zip(own, cepstra([patterns[n] for n in own], front_end.centres), strict=True)
        )
    tokens = [by_recording[n] for n in range(len(recordings))]
    sentences = [grammar.sentence(one.words) for one in recordings]
    if seed:
        return seed.aligner.align(tokens, sentences)
    aligner = train_aligner(grammar.inventory.phones, tokens, sentences, _FLAT_START_COMPONENTS)
    return aligner.align(tokens, sentences)


def _first_guess(
    frames: Features,
    states: NDArray[np.int32],
    inventory: Inventory,
    seed: Seed | None,
    least_variance: Features,
) -> _Models:
    """One Gaussian for each phone alone, from its aligned frames and from what the seed lends."""
    count, speech = len(inventory.states), frames[states >= QUIET].astype(np.float64)
    centre = speech.mean(0)
    means, variances = np.zeros((count, len(centre))), np.tile(speech.var(0), (count, 1))
    if seed:
        lent, channels = np.flatnonzero(seed.known), seed.level_means.shape[1]
        means[lent, :channels] = seed.level_means[lent]
        variances[lent, :channels] = seed.level_variances[lent]
    sums, squares = _LENT_FRAMES * means, _LENT_FRAMES * (variances + means**2)
    members = scipy.sparse.coo_array(
        (np.ones(len(states)), (states, np.arange(len(states)))), (count, len(states))
    )
    sums, squares = sums + members @ (frames - centre), squares + members @ (frames - centre) ** 2
    totals = _LENT_FRAMES + np.bincount(states, minlength=count)
    repeats = np.bincount(states[1:], states[1:] == states[:-1], count)
    means = sums / totals[:, None]
    variances = np.maximum(squares / totals[:, None] - means**2, least_variance)
    stay = (repeats + _LENT_FRAMES * _USUAL_STAY) / totals
    return _Models(*single_gaussians(means + centre, variances, stay))


def _common_states(inventory: Inventory, spoken: Sequence[Pronunciation]) -> NDArray[np.bool_]:
    """The contexts that these words have often enough to train."""
    chain = cache(inventory.chain)
    states = np.arange(len(inventory.states))
    tokens = np.bincount([x for phones in spoken for x in chain(phones)], minlength=len(states))
    return np.asarray((tokens >= LEAST_CONTEXT_TOKENS) & (inventory.fallbacks != states))


def _with_prior(
    statistics: Statistics, free: Any, prior: _Models, current: Gaussians
) -> Statistics:
    """Add the prior's frames. States that are not `free` get those alone, and so stay as it is."""
    weights, means, variances = prior.gaussians
    centred = means - feature_centre(current)
    moments = np.concatenate([variances + centred**2, centred, np.ones_like(means[..., :1])], -1)
    return statistics._replace(
        moments=free[:, None, None] * statistics.moments
        + _PRIOR_FRAMES * weights[..., None] * moments,
        stays=free * statistics.stays + _PRIOR_FRAMES * prior.transitions.stay,
    )
