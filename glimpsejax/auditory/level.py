"""Levels and SNRs: which part of a recording counts, and how loud it is there."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimpsejax.files.audio import Waveform, gain, rms
from glimpsejax.kernels.filterbank import hop_length

REFERENCE_RMS = 0.05
SPAN_DB, _CUT_DB = 30, 40
_FRAMES_AT_ONCE = 4096
# Anything this far below the loudest frame is digital silence.
SILENCE_DB = 100
# A weak consonant can be steady too, but seldom for as long as this.
_LEAST_BACKGROUND_FRAMES = 16
_STEADY_DEVIATION_DB = 4
_LEAST_RISE_DB = 3


class Extent(NamedTuple):
    """Where a recording's speech lies, in samples. Both parts start on a frame."""

    offset: float  # the mean, which is removed
    span: slice  # levels, SNRs and glimpse proportions are taken over this
    cut: slice  # what the recogniser hears: the span, and weak sounds around it
    level: float  # the RMS over the span

    @property
    def span_in_cut(self) -> slice:
        """The span, counted from the start of the cut."""
        return slice(self.span.start - self.cut.start, self.span.stop - self.cut.start)


def find_extent(waveform: Waveform, rate: int, trim: bool = True) -> Extent:
    """Measure a recording that is not silent. It is only sliced, so it can be a stream.

    The span runs from the first to the last 10 ms frame within 30 dB of the loudest. The cut goes
    on to those within 40 dB, less any steady background. Without `trim`, both are the whole.
    """
    hop = hop_length(rate)
    counts, means, variances = _frame_moments(waveform, hop)
    sounding = np.flatnonzero(variances >= variances.max() * gain(-SILENCE_DB) ** 2)
    unpadded = slice(sounding[0], sounding[-1] + 1) if trim else slice(0, len(counts))

    def average(values: NDArray[np.float64], frames: slice) -> float:
        return float(values[frames] @ counts[frames] / counts[frames].sum())

    offset = average(means, unpadded)
    span = cut = unpadded
    if trim:
        # A frame that is mostly an offset, as where padding lacks the recording's, is no sound.
        powers = np.minimum(variances + (means - offset) ** 2, 2 * variances)
        levels = 10 * np.log10(np.maximum(powers, 1e-60))
        levels -= levels.max()
        first, last = np.flatnonzero(levels >= -SPAN_DB)[[0, -1]]
        before, after = levels[unpadded.start : first][::-1], levels[last + 1 : unpadded.stop]
        span = slice(first, last + 1)
        cut = slice(first - _weak_frames(before), last + 1 + _weak_frames(after))
    power = average(variances + (means - average(means, span)) ** 2, span)
    span, cut = (
        slice(int(x.start) * hop, min(int(x.stop) * hop, len(waveform))) for x in (span, cut)
    )
    return Extent(offset, span, cut, math.sqrt(power))


def _frame_moments(waveform: Waveform, hop: int) -> NDArray[np.float64]:
    """Each frame's number of samples, mean and variance, (3, frame)."""
    parts = []
    for start in range(0, len(waveform), _FRAMES_AT_ONCE * hop):
        samples = waveform[start : start + _FRAMES_AT_ONCE * hop]
        counts = np.minimum(hop, len(samples) - np.arange(0, len(samples), hop))
        frames = np.concatenate([samples, np.zeros(-len(samples) % hop)]).reshape(-1, hop)
        means, squares = np.einsum("ft->f", frames) / counts, np.vecdot(frames, frames) / counts
        parts.append([counts, means, np.maximum(squares - means**2, 0)])
    return np.concatenate(parts, axis=1)


def _weak_frames(outward: NDArray[np.float64]) -> int:
    """How many frames beyond one end of the span are speech. Levels are dB re the loudest frame."""
    quietest = float(-_CUT_DB)
    if len(outward) >= _LEAST_BACKGROUND_FRAMES:
        low, background, high = np.quantile(outward[len(outward) // 2 :], [0.16, 0.5, 0.84])
        if (deviation := (high - low) / 2) <= _STEADY_DEVIATION_DB:
            quietest = max(quietest, background + max(_LEAST_RISE_DB, 4 * deviation))
    return int(np.flatnonzero(outward >= quietest).max(initial=-1)) + 1


def at_reference_level(waveform: Waveform) -> Waveform:
    """Scale to an RMS of 0.05."""
    return waveform * np.float32(REFERENCE_RMS / rms(waveform))


def cut_out(waveform: Waveform, extent: Extent) -> Waveform:
    """A recording as it is heard: its cut, with no offset and an RMS of 0.05 over the span."""
    return (waveform[extent.cut] - np.float32(extent.offset)) * np.float32(
        REFERENCE_RMS / extent.level
    )


def masker_level(masker: Waveform, span: slice) -> float:
    """A masker's side of the SNR: its RMS over the speech's span, without any offset."""
    return float(masker[span].std(dtype=np.float64))


def decibels(ratio: float) -> float:
    """A ratio of amplitudes in dB. That of the speech's level to the masker's is the SNR."""
    return 20 * math.log10(ratio)


def mix(speech: Waveform, masker: Waveform, snr: float) -> Waveform:
    """Add a masker of the speech's length and level, at an SNR in dB."""
    return speech + np.float32(gain(-snr)) * masker
