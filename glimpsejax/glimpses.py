"""Where speech stands above a noise."""

from dataclasses import asdict
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from glimpsejax import options, store
from glimpsejax.audio import at_reference_level
from glimpsejax.batching import (
    Padding,
    batch_scale,
    compiled,
    map_batches,
    row_lengths,
    stack_padded,
)
from glimpsejax.kernels import glimpse_mask
from glimpsejax.pairs import load_speech, matching_noise
from glimpsejax.patterns import FrontEnd, Pattern, floored, token_coords

_FRAMES_A_BATCH = 4096


def glimpse(
    speech: Any,
    noise: Any,
    sample_rate: float | None = None,
    snr: Any = -6,
    threshold: Any = 3,
    min_area: Any = 0,
    channels: int = 64,
    low_hz: float = 50,
    high_hz: float | None = None,
    *,
    noise_rate: float | None = None,
    stereo: str | None = None,
) -> xr.Dataset:
    """Find the glimpses of speech in a noise: Cooke (2006), section III B.

    Args:
        speech: a waveform, a file or a batch, as for `step`.
        noise: one noise, or one for each token. A longer noise is used from its start.
        sample_rate: in Hz. Files bring their own.
        snr: in dB over each token, which is first scaled to an RMS of 0.05. None keeps both levels.
        threshold: T, the local SNR in dB that a glimpsed cell exceeds.
        min_area: N. A glimpse is a 4-connected region of more than N cells.
        channels, low_hz, high_hz, stereo: as for `step`.
        noise_rate: the sample rate of a noise array, if it is not the speech's.

    Returns:
        `mask`, `speech_step` and `masker_step` (dB), each (frame, channel); `glimpse_count`; and
        `glimpse_proportion`, from 0 to 1 (Eq. 2 of Barker and Cooke, 2007). A batch adds a `token`
        dimension, and lists for `snr`, `threshold` or `min_area` add theirs.
    """
    snrs = (0.0,) if snr is None else options.snrs(snr)
    thresholds, areas = options.thresholds(threshold), options.min_areas(min_area)
    signals = load_speech(speech, sample_rate, stereo)
    waveforms = signals.waveforms + matching_noise(signals, noise, noise_rate, stereo).waveforms
    front_end = FrontEnd.checked(signals.sample_rate, channels, low_hz, high_hz)
    levels = front_end.levels(waveforms if snr is None else [*map(at_reference_level, waveforms)])
    tokens = len(signals.waveforms)
    speech_steps = [floored(one) for one in levels[:tokens]]
    masker_steps = [floored(one, -level) for one in levels[tokens:] for level in snrs]
    masks, counts = _sweep([x for x in speech_steps for _ in snrs], masker_steps, thresholds, areas)

    def by_token_and_snr(values: NDArray[Any]) -> NDArray[Any]:
        return values.reshape(tokens, len(snrs), *values.shape[1:])

    sweep, cells = ("token", "snr", "threshold", "min_area"), ("frame", "channel")
    mask = by_token_and_snr(np.moveaxis(stack_padded(masks), 1, -2))
    dataset = xr.Dataset(
        {
            "mask": (sweep + cells, mask),
            "glimpse_proportion": (
                sweep,
                by_token_and_snr(np.array([m.mean((0, 3)) for m in masks])),
            ),
            "glimpse_count": (sweep, by_token_and_snr(np.array(counts))),
            "speech_step": (("token", *cells), stack_padded(speech_steps, fill=np.nan)),
            "masker_step": (
                ("token", "snr", *cells),
                by_token_and_snr(stack_padded(masker_steps, fill=np.nan)),
            ),
        },
        {"snr": list(snrs), "threshold": list(thresholds), "min_area": list(areas)}
        | front_end.coords(mask.shape[-2])
        | token_coords(speech_steps),
    )
    settings = {"snr": None if snr is None else snrs, "threshold": thresholds, "min_area": areas}
    store.stamp(dataset, "glimpses", asdict(front_end) | settings)
    if snr is None:
        dataset = dataset.drop_vars("snr")
    return as_given(dataset, signals.batched, snr=snr, threshold=threshold, min_area=min_area)


def as_given(dataset: xr.Dataset, batched: bool, **given: Any) -> xr.Dataset:
    """Keep only the dimensions that the caller gave a batch or a list for."""
    dataset = dataset if batched else dataset.isel(token=0).drop_vars(["token", "frames"])
    return dataset.isel({name: 0 for name, values in given.items() if not options.is_list(values)})


def _sweep(
    speech: list[Pattern],
    maskers: list[Pattern],
    thresholds: tuple[float, ...],
    areas: tuple[int, ...],
) -> tuple[list[NDArray[np.bool_]], list[NDArray[np.int32]]]:
    """Masks (frame, threshold, min_area, channel) and counts (threshold, min_area), by pair."""
    lengths = [len(pattern) for pattern in speech]
    padding = Padding(lengths)
    size = (
        max(1, _FRAMES_A_BATCH * batch_scale() // padding(max(lengths))) if len(speech) > 8 else 1
    )

    def find(batch: list[int]) -> list[tuple[NDArray[np.bool_], NDArray[np.int32]]]:
        chosen = [speech[row] for row in batch], [maskers[row] for row in batch]
        padded = [stack_padded(patterns, size, padding(lengths[batch[0]])) for patterns in chosen]
        frames = row_lengths(chosen[0], size)
        found = [
            compiled(glimpse_mask)(*padded, level, np.array(areas), frames) for level in thresholds
        ]
        masks = np.array([one.mask for one in found]).transpose(2, 3, 0, 1, 4)
        counts = np.array([one.regions for one in found]).transpose(2, 0, 1)
        return [(mask[:n], count) for mask, count, n in zip(masks, counts, frames, strict=True)]

    found = map_batches(find, lengths, size)
    return [mask for mask, _ in found], [count for _, count in found]
