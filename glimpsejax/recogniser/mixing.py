"""From speech and masker segments to the patterns of their mixtures."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimpsejax.auditory.front_end import FrontEnd, Pattern, floored
from glimpsejax.files.audio import Waveform
from glimpsejax.kernels import FLOOR_DB, Gaussians
from glimpsejax.recogniser.masker_model import after_gain, no_masker


class Segment(NamedTuple):
    """A stretch of a masker, as long as its speech and at an SNR of 0 dB."""

    waveform: Waveform
    model: Gaussians | None = None  # of the whole masker, at this segment's gain


class Keyword(NamedTuple):
    """A word that a model of phones is asked for."""

    word: str  # that was spoken; empty if that is not known
    frames: slice
    choices: tuple[str, ...]  # empty for the whole vocabulary


class Presentation(NamedTuple):
    """A token, to be heard in each of some masker segments at each of some SNRs."""

    speech: Waveform  # cut, and at the reference level
    segments: Sequence[Sequence[Segment]]  # by masker, and then by repeat
    snrs: Sequence[float]
    span: slice  # in samples of `speech`
    start: float  # seconds that were cut from the start of the file
    words: Sequence[str] = ()  # that were spoken, where that is known
    keywords: Sequence[Keyword] = ()


class Mixture(NamedTuple):
    """One row for the pipeline."""

    speech: Pattern
    masker: Pattern  # before its gain and the floor, so that a token's mixtures share one
    masker_gain_db: float
    mixture: Pattern
    masker_model: Gaussians | None
    span: tuple[int, int]  # in frames
    words: Sequence[str]
    keywords: Sequence[Keyword] = ()


class MixedToken(NamedTuple):
    """A presentation after the filterbank."""

    rows: NDArray[np.int64]  # (masker, repeat, snr): which mixture each condition is
    speech_step: Pattern
    masker_step: NDArray[np.float32]  # (masker, repeat, frame, channel), at an SNR of 0 dB


def mix(
    front_end: FrontEnd, presentations: Sequence[Presentation]
) -> tuple[list[Mixture], list[MixedToken]]:
    """Filter presentations that have like numbers of maskers, repeats and SNRs."""
    snrs = np.array([one.snrs for one in presentations])
    noisy = np.flatnonzero(np.isfinite(snrs).any(0))
    shape = len(presentations[0].segments), len(presentations[0].segments[0])
    pairs = [(x.speech, one.waveform) for x in presentations for row in x.segments for one in row]
    pair_snrs = np.repeat(snrs[:, noisy], math.prod(shape), axis=0)
    pair_levels = iter(front_end.mixture_levels(pairs, pair_snrs))
    speech_steps = front_end.patterns([one.speech for one in presentations])

    mixtures: list[Mixture] = []
    tokens = []
    for one, speech in zip(presentations, speech_steps, strict=True):
        span = one.span.start // front_end.hop, front_end.frames(one.span.stop)
        said = one.words, one.keywords
        # Clean speech is the same in every masker, so it is decoded once.
        rows = np.full((*shape, len(one.snrs)), len(mixtures))
        if math.inf in one.snrs:
            silence, model = np.full_like(speech, FLOOR_DB), no_masker(front_end.channels)
            mixtures.append(Mixture(speech, silence, 0.0, speech, model, span, *said))
        masker_steps = np.empty((*shape, *speech.shape), np.float32)
        for place, repeat in np.ndindex(shape):
            levels = next(pair_levels)
            masker, mixed = levels[0], np.maximum(levels[1:], FLOOR_DB, out=levels[1:])
            masker_steps[place, repeat], segment = floored(masker), one.segments[place][repeat]
            for column, mixture in zip(noisy.tolist(), mixed, strict=True):
                if math.isfinite(snr := one.snrs[column]):
                    rows[place, repeat, column] = len(mixtures)
                    masker_model = segment.model and after_gain(segment.model, -snr)
                    mixtures.append(
                        Mixture(speech, masker, -snr, mixture, masker_model, span, *said)
                    )
        tokens.append(MixedToken(rows, speech, masker_steps))
    return mixtures, tokens
