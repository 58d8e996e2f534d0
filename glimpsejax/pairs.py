"""Speech paired with the noise that masks it."""

from typing import Any

import numpy as np

from glimpsejax.audio import Signals, Waveform, load_signals, require_sound, resample
from glimpsejax.errors import InputError


def load_speech(speech: Any, sample_rate: float | None, stereo: str | None) -> Signals:
    """Load speech as `load_signals` does, and refuse silence."""
    signals = load_signals(speech, sample_rate, "speech", stereo)
    for waveform, name in zip(signals.waveforms, signals.names, strict=True):
        require_sound(waveform, name)
    return signals


def matching_noise(
    speech: Signals, noise: Any, noise_rate: float | None, stereo: str | None
) -> Signals:
    """For each token, the start of its noise: as long as the token, and at the same rate.

    One noise serves every token; otherwise there must be one each.
    """
    loaded = load_signals(noise, noise_rate or speech.sample_rate, "noise", stereo)
    waveforms = [resample(x, loaded.sample_rate, speech.sample_rate) for x in loaded.waveforms]
    names, tokens = loaded.names, len(speech.waveforms)
    if len(waveforms) == 1:
        waveforms, names = waveforms * tokens, names * tokens
    if len(waveforms) != tokens:
        raise InputError(f"there are {len(waveforms)} noises for {tokens} speech signals")
    segments: list[Waveform] = []
    for token, token_name, waveform, name in zip(
        speech.waveforms, speech.names, waveforms, names, strict=True
    ):
        # Resampling can leave a noise of the same duration a few samples short.
        missing = len(token) - len(waveform)
        if missing > speech.sample_rate / 4000:
            raise InputError(
                f"{name}: is shorter than {token_name} ({len(waveform) / speech.sample_rate:.3f} s "
                f"against {len(token) / speech.sample_rate:.3f} s)"
            )
        segments.append(np.pad(waveform, (0, missing)) if missing > 0 else waveform[: len(token)])
        require_sound(segments[-1], f"{name}, over the length of {token_name}")
    return Signals(segments, names, speech.sample_rate, speech.batched)
