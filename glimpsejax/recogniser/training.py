"""Training by EM from transcripts alone: Barker and Cooke (2007), section 5.1."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Unpack

import xarray as xr

from glimpsejax.auditory.front_end import Pattern
from glimpsejax.corpora import GivenCorpus, read_corpus
from glimpsejax.corpora.material import Material, survey
from glimpsejax.errors import Report, notify, refuse
from glimpsejax.files import store
from glimpsejax.kernels.reestimation import reestimated, with_heaviest_split
from glimpsejax.options import takes_options
from glimpsejax.recogniser.choosing import allows_phones, suited_grammar
from glimpsejax.recogniser.expectation import (
    Capacity,
    Trained,
    expect,
    least_variances,
    schedule,
)
from glimpsejax.recogniser.first_guess import first_guess
from glimpsejax.recogniser.grammar import LEAST_TOKENS, Grammar
from glimpsejax.recogniser.model import Recogniser
from glimpsejax.recogniser.phones.grammar import PhoneGrammar
from glimpsejax.recogniser.phones.training import phone_capacity, too_little_speech, train_phones
from glimpsejax.recogniser.pipeline import FeatureLayout
from glimpsejax.recogniser.sentence_batches import Cutting, sentence_batches
from glimpsejax.runtime.progress import Progress
from glimpsejax.settings import PRESETS, ModelOptions, ModelSettings, default_preset, resolve

_TOKENS_A_COMPONENT = 5
_FOLDS_A_RECORDING_TRAINS = 4  # typically; it only guides the padding
_USUAL_VARIANCE_FLOOR = 0.01


def capacity(
    material: Material,
    grammar: Grammar,
    training_sets: Sequence[tuple[str, list[int]]],
    settings: ModelSettings,
    report: Report = refuse,
) -> Capacity:
    """Size the models by the rarest word in any of the named training sets, or refuse them."""
    if isinstance(grammar, PhoneGrammar):
        seconds = material.frames * material.front_end.frame_seconds
        report(
            x for name, own in training_sets for x in too_little_speech(name, seconds[own].sum())
        )
        return phone_capacity(settings)
    problems, fewest, recordings = [], [], material.corpus.recordings
    for name, indices in training_sets:
        tokens = Counter(word for index in indices for word in recordings[index].words)
        fewest.append(min((tokens[word], word) for word in grammar.words))
        problems += [
            f"{name}: too few recordings to train the word '{word}': it needs {LEAST_TOKENS}, "
            f"and training has {tokens[word]}; the preset general can build it from phones"
            for word in grammar.words
            if tokens[word] < LEAST_TOKENS
        ]
    report(dict.fromkeys(problems))
    count, word = max(min(fewest), (LEAST_TOKENS, ""))
    components = min(settings.components, max(1, count // _TOKENS_A_COMPONENT))
    if components < settings.components and not problems:
        notify(
            f"'{word}' has only {count} training tokens, so states get {components} Gaussian "
            f"component{'s' * (components > 1)}, not {settings.components}"
        )
    # Variances from a handful of tokens come out too small, so their floor is higher.
    suited = max(_USUAL_VARIANCE_FLOOR, PRESETS[settings.preset].floor_at_one_token / count)
    floor = settings.variance_floor or suited
    return Capacity(components, floor)


def train_model(
    material: Material,
    indices: Sequence[int],
    patterns: Sequence[Pattern],
    grammar: Grammar,
    size: Capacity,
    settings: ModelSettings,
    advance: Callable[[float], None],
) -> xr.Dataset:
    """Train on some recordings, given their clean STEPs. `advance` is told each share done."""
    recordings = [material.corpus.recordings[index] for index in indices]
    if isinstance(grammar, PhoneGrammar):
        trained = train_phones(
            recordings, patterns, grammar, material.front_end, size, settings, advance
        )
    else:
        sentences = [recording.words for recording in recordings]
        trained = _train_words(material, sentences, patterns, grammar, size, settings, advance)
    layout = FeatureLayout(material.front_end.channels, settings.deltas)
    used = asdict(settings) | size._asdict() | {"mixed_rates": material.reader.mixed_rates}
    model = Recogniser(
        material.front_end, layout, grammar, trained.gaussians, trained.transitions, used
    ).to_dataset()
    model["em_log_likelihood"] = "iteration", trained.log_likelihoods
    model["em_components"] = "iteration", trained.components
    model["training_file"] = "training_token", [recording.file for recording in recordings]
    return store.stamp(model, "model", used)


def _train_words(
    material: Material,
    sentences: Sequence[Sequence[str]],
    patterns: Sequence[Pattern],
    grammar: Grammar,
    size: Capacity,
    settings: ModelSettings,
    advance: Callable[[float], None],
) -> Trained:
    layout = FeatureLayout(material.front_end.channels, settings.deltas)
    sizes = schedule(size.components, settings.iterations)
    cutting = Cutting.of(material.frames, len(sizes) * _FOLDS_A_RECORDING_TRAINS)
    batches, features = sentence_batches(patterns, sentences, grammar, layout, cutting)
    frames = sum(map(len, patterns))
    gaussians, transitions, spread = first_guess(features, sentences, grammar, settings.channels)
    del features
    least_variance = least_variances(spread, size.variance_floor, settings.channels)
    gaussians = gaussians._replace(variances=gaussians.variances.clip(least_variance))

    history = []
    for components in sizes:
        while gaussians.weights.shape[1] < components:
            gaussians = with_heaviest_split(gaussians)
        statistics = expect(gaussians, transitions, batches)
        history.append(float(statistics.log_likelihood) / frames)
        gaussians, transitions = reestimated(gaussians, transitions, statistics, least_variance)
        advance(1 / len(sizes))
    return Trained(gaussians, transitions, history, sizes)


@takes_options
def train(
    corpus: GivenCorpus, *, progress: bool = False, **options: Unpack[ModelOptions]
) -> xr.Dataset:
    """Train one model on the clean speech of a corpus, with all its talkers pooled.

    Args:
        corpus: a Grid folder, or a table with `file`, `speaker` and `transcript`. Rows whose
            `split` is `test` are left out.
        progress: whether to show progress on stderr.

    Returns:
        The model, with `mean` and `variance` (state, component, feature) and its EM history.
        `save` stores it, and `recognise` and `align` take it.
    """
    settings, _ = resolve(options, default_preset(corpus))
    listing = read_corpus(corpus, settings.speakers, one_length=not allows_phones(settings))
    material, grammar = suited_grammar(survey(listing, settings), settings, pooled=True)
    recordings, copies = material.corpus.recordings, material.copies_of_tests(pooled=True)
    chosen = [n for n, one in enumerate(recordings) if one.split != "test" and not copies[n]]
    size = capacity(material, grammar, [(material.corpus.name, chosen)], settings)
    with Progress(progress, total=1) as shown:
        patterns = material.patterns(chosen)
        advance = partial(shown.advance, "training")
        return train_model(material, chosen, patterns, grammar, size, settings, advance)
