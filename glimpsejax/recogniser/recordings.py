"""Hearing a real recording, in which speech and noise are already mixed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimpsejax.auditory.front_end import floored
from glimpsejax.auditory.level import REFERENCE_RMS, decibels
from glimpsejax.files.audio import Waveform
from glimpsejax.kernels import Gaussians
from glimpsejax.recogniser.decoder import Decoder
from glimpsejax.recogniser.heard import Heard
from glimpsejax.recogniser.masker_model import after_gain
from glimpsejax.recogniser.mixing import Mixture

# Below this SNR, the difference of two powers is mostly the noise's own ups and downs.
_LOWEST_SNR_DB = -12
# Noise that swells, and noise around the speech, bias that difference. These are tried beside it.
LEVEL_STEPS_DB = (0, -3, 3, 6, 9, 12)
# The powers of speech and noise add, where the model takes the louder. So the likeliest level is
# too high, by about this much on the digits.
_LIKELIEST_EXCESS_DB = 2


class NoisyRecording(NamedTuple):
    """A mixture, and what a sample of its noise alone shows."""

    waveform: Waveform
    noise_level: float  # the RMS
    noise_model: Gaussians


def hear_recordings(
    decoder: Decoder, recordings: Sequence[NoisyRecording]
) -> list[tuple[Heard, float]]:
    """What is heard in each recording, and its estimated SNR in dB.

    The speech's power is the mixture's less the noise's. That is refined by finding the level near
    it whose best path is likeliest.
    """
    patterns = decoder.model.front_end.levels([x.waveform - x.waveform.mean() for x in recordings])

    def mixtures_at(snrs: NDArray[np.float64]) -> list[Mixture]:
        """At each of (recording, snr)."""
        mixtures = []
        for recording, levels, guesses in zip(recordings, patterns, snrs, strict=True):
            for snr in guesses:
                gain_db = decibels(REFERENCE_RMS / recording.noise_level) - snr
                mixture, model = (
                    floored(levels, gain_db),
                    after_gain(recording.noise_model, gain_db),
                )
                # Neither source is known alone, so no cell is a true glimpse.
                span = 0, len(levels)
                mixtures.append(Mixture(mixture, mixture, 0.0, mixture, model, span, ()))
        return mixtures

    ratios = np.array([x.waveform.var(dtype=np.float64) / x.noise_level**2 - 1 for x in recordings])
    estimates = 10 * np.log10(np.maximum(ratios, 10 ** (_LOWEST_SNR_DB / 10)))
    tried = estimates[:, None] + LEVEL_STEPS_DB
    scores = decoder.decode(mixtures_at(tried)).arrays()["score"]
    likeliest = scores.reshape(tried.shape).argmax(1, keepdims=True)
    snrs = np.take_along_axis(tried, likeliest, 1) - _LIKELIEST_EXCESS_DB
    mixtures = mixtures_at(snrs)
    decoded = decoder.decode(mixtures)
    return [
        (decoder.of_token(decoded, mixtures, np.reshape(row, (1, 1, 1)), 0.0), snrs[row, 0])
        for row in range(len(mixtures))
    ]
