"""Speech paired with the noise that masks it."""

import math
from os import PathLike
from typing import Any, NamedTuple, cast

import numpy as np

from glimpsejax.auditory.level import Extent, find_extent
from glimpsejax.auditory.space import Ears
from glimpsejax.errors import InputError, notify
from glimpsejax.files import audio
from glimpsejax.files.audio import (
    Signals,
    Waveform,
    load_signals,
    require_sound,
    resample,
)
from glimpsejax.files.decoding import audio_length
from glimpsejax.files.streams import Stream, streamed
from glimpsejax.measures.conditioning import centred, like_resampled
from glimpsejax.options import LIMITS

_PIECE = 2**20
_MIXTURE_CORRELATION = 0.35
# A mixture that is the speech itself leaves this share of its power.
_LEAST_RESIDUAL = 1e-14


class Pair(NamedTuple):
    """Speech and a noise of its length, with no offsets. They may be streams: only slice them."""

    speech: Ears
    noise: Ears
    name: str
    extent: Extent  # of the speech as it was given
    speech_db: float  # the RMS over the span, before any ears and room
    noise_db: float
    correlation: float
    noise_name: str
    noise_rate: int  # before any resampling
    reverberation: Ears = ()  # of the speech

    @property
    def samples(self) -> int:
        """The length."""
        return len(self.speech[0])

    @property
    def span(self) -> slice:
        """The samples over which levels and measures are taken."""
        return self.extent.span

    @property
    def sounds(self) -> list[Ears]:
        """The speech, the noise and any reverberation."""
        return [ears for ears in (self.speech, self.noise, self.reverberation) if ears]

    @property
    def whole_speech(self) -> Ears:
        """The speech with its reverberation."""
        return tuple(map(np.add, self.speech, self.reverberation)) or self.speech

    def span_frames(self, hop: int) -> slice:
        """The frames of the span."""
        return slice(self.span.start // hop, -(-self.span.stop // hop))

    @property
    def snr(self) -> float:
        """The SNR in dB that the two have as given."""
        return self.speech_db - self.noise_db

    def mixture_db(self, snr: float) -> float:
        """The RMS of the mixture at an SNR, in dB above the speech's."""
        ratio = audio.gain(-snr)
        return 10 * math.log10(max(1 + 2 * self.correlation * ratio + ratio**2, 1e-12))


class Pairs(NamedTuple):
    """Pairs at one rate."""

    pairs: list[Pair]
    sample_rate: int
    batched: bool
    noise_sample: Ears = ()

    def narrow_noises(self) -> dict[str, int]:
        """The rates of the noises that were sampled more slowly than the speech."""
        return {x.noise_name: x.noise_rate for x in self.pairs if x.noise_rate < self.sample_rate}


def noise_starts(speech: Signals, noises: Signals) -> Signals:
    """For each token, as much of the start of its noise as it is long."""
    segments: list[Waveform] = []
    for token, token_name, waveform, name in zip(
        speech.waveforms, speech.names, noises.waveforms, noises.names, strict=True
    ):
        require_noise_length(name, len(waveform), token_name, len(token), speech.sample_rate)
        if isinstance(token, Stream) and isinstance(waveform, Stream):
            segments.append(cast(Waveform, waveform.head(len(token))))
            continue
        segment = waveform[: len(token)]
        missing = len(token) - len(segment)
        segments.append(np.insert(segment, [len(segment)] * missing, 0, 0) if missing else segment)
        require_sound(segments[-1], f"{name}, over the length of {token_name}")
    return noises._replace(waveforms=segments)


def read_noise(
    noise: Any, rate: int, noise_rate: float | None, stereo: str | None, name: str = "noise"
) -> Signals:
    """Noises for speech at `rate`. A long file is a `Stream`."""
    return streamed(noise, rate, stereo) or load_signals(noise, noise_rate or rate, name, stereo)


def noise_by_token(
    speech: Signals, noise: Any, noise_rate: float | None, stereo: str | None, name: str = "noise"
) -> Signals:
    """Each token's whole noise, at the speech's rate. It may be given as `read_noise` gave it."""
    rate, tokens = speech.sample_rate, len(speech.waveforms)
    loaded = (
        noise if isinstance(noise, Signals) else read_noise(noise, rate, noise_rate, stereo, name)
    )
    if len(loaded.names) not in (1, tokens):
        raise InputError(f"there are {len(loaded.names)} {name}s for {tokens} speech signals")
    copies = tokens // len(loaded.names)
    waveforms = [resample(x, loaded.sample_rate, rate) for x in loaded.waveforms] * copies
    rates = [*loaded.source_rates] * copies
    return Signals(waveforms, loaded.names * copies, rate, speech.batched, rates)


def require_noise_length(name: str, samples: int, speech: str, needed: int, rate: int) -> None:
    """Refuse a noise that ends before its speech."""
    # Resampling can leave a noise of the same duration a few samples short.
    if needed - samples > rate / 4000:
        raise InputError(
            f"{name}: is shorter than {speech} ({samples / rate:.3f} s "
            f"against {needed / rate:.3f} s)"
        )


def require_held_whole(source: Any) -> None:
    """Refuse files that are too long for work that cannot take them a piece at a time."""
    for path in source if isinstance(source, list | tuple) else [source]:
        if isinstance(path, str | PathLike) and audio_length(path).seconds > LIMITS.scene_seconds:
            raise InputError(
                f"{path}: with ears, a room or a mixture, or for an SRT, a recording may last "
                f"{LIMITS.scene_seconds // 60} minutes at most"
            )


def as_ears(waveform: Waveform) -> Ears:
    """A waveform or a stream, or the sides of (sample, 2)."""
    if isinstance(waveform, Stream) or waveform.ndim == 1:
        return (waveform,)
    return tuple(np.ascontiguousarray(waveform.T))


def paired(speech: Signals, noises: Signals, trim: bool) -> Pairs:
    """Each token with the start of its noise, which is from `noise_by_token`."""
    rate, starts = speech.sample_rate, noise_starts(speech, noises).waveforms

    def pair_at(n: int) -> Pair:
        token, noise_rate = as_ears(speech.waveforms[n]), noises.source_rates[n]
        extent, offsets = louder_extent(token, rate, trim)
        pair = measured_pair(
            token, as_ears(starts[n]), speech.names[n], extent, noises.names[n], noise_rate
        )
        ears = zip(pair.speech, offsets, strict=True)
        return pair._replace(speech=tuple(like_resampled(*x, noise_rate, rate) for x in ears))

    pairs = [*map(pair_at, range(len(starts)))]
    # Short unrelated signals can correlate by chance.
    if any(x.correlation > _MIXTURE_CORRELATION and x.samples > rate / 2 for x in pairs):
        notify(
            "the noise seems to hold the speech; give the noise alone, or give this as --mixture"
        )
    return Pairs(pairs, rate, speech.batched)


def louder_extent(ears: Ears, rate: int, trim: bool) -> tuple[Extent, list[float]]:
    """That of the louder ear, and the offset of each."""
    extents = [find_extent(ear, rate, trim) for ear in ears]
    return max(extents, key=lambda extent: extent.level), [extent.offset for extent in extents]


def measured_pair(
    speech: Ears,
    noise: Ears,
    name: str,
    extent: Extent,
    noise_name: str,
    noise_rate: int,
    is_residual: bool = False,
) -> Pair:
    """Levels are means of the ears' powers. Only the noise loses its offset here."""
    span, ears, signals = extent.span, len(speech), (*speech, *noise)
    sums, products, extremes = np.zeros(len(signals)), np.zeros((len(signals),) * 2), []
    for start in range(span.start, span.stop, _PIECE):
        piece = np.array([x[start : min(start + _PIECE, span.stop)] for x in signals], np.float64)
        sums += np.einsum("ik->i", piece)
        products += np.einsum("ik,jk->ij", piece, piece)
        extremes += [piece.min(1), piece.max(1)]
    sounding = np.ptp(extremes, axis=0) > 0
    if not sounding[:ears].any():
        raise InputError(f"{name}: is silent")
    if not sounding[ears:].any() and not is_residual:
        raise InputError(f"{noise_name}, during {name}: is silent")
    means = sums / (span.stop - span.start)
    covariances = products / (span.stop - span.start) - np.outer(means, means)
    speech_power = covariances.diagonal()[:ears].mean()
    noise_power = covariances.diagonal()[ears:].mean()
    if is_residual:
        noise_power = max(noise_power, _LEAST_RESIDUAL * speech_power)
    return Pair(
        speech,
        tuple(map(centred, noise, means[ears:])),
        name,
        extent,
        10 * math.log10(speech_power),
        10 * math.log10(noise_power),
        covariances[:ears, ears:].diagonal().mean() / math.sqrt(speech_power * noise_power),
        noise_name,
        noise_rate,
    )
