"""Feeding the filterbank: signals of any number and length, in calls of a few shapes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimpsejax.files.audio import Waveform
from glimpsejax.kernels.filterbank import Filterbank, filter_chunk, initial_state
from glimpsejax.runtime.batching import batch_scale, compiled, ordered_map, stack_padded

Levels = NDArray[np.float32]

_ROWS = 16
# Rows × frames in one call: enough to hide its cost, in buffers that stay in the cache.
_FRAMES_A_CALL = 512
LONGEST_WHOLE = 6000
_PIECE_FRAMES = 480
# In this time the slowest filter, and the integrator, forget all but 1e-14 of what came before.
_LEAD_IN_FRAMES = 32


class _Piece(NamedTuple):
    """Frames of one group. They are filtered from `begin`, and kept from `start`."""

    group: int
    begin: int
    start: int
    stop: int


def _pieces(frames: list[int]) -> Iterator[_Piece]:
    """Longest first. A long signal is cut up, so that it too fills a batch and every core."""
    for group in sorted(range(len(frames)), key=frames.__getitem__, reverse=True):
        length = frames[group]
        size = _PIECE_FRAMES if length > LONGEST_WHOLE else length
        for start in range(0, length, size):
            yield _Piece(group, max(0, start - _LEAD_IN_FRAMES), start, min(length, start + size))


def _rows(pieces: int, sources: int) -> int:
    if sources > 1:
        return _ROWS * batch_scale() if pieces > 4 else sources
    return next((n for n in (1, 2, 4, _ROWS) if n >= pieces), _ROWS * batch_scale())


def _filtered(
    bank: Filterbank, waveforms: list[Waveform], rows: int, weights: NDArray[np.float32] | None
) -> Levels:
    # Chunks of one size carry the filter state on, so no length compiles anything new.
    state = initial_state(bank, rows, None if weights is None else weights[..., 0].size)
    size, longest = _FRAMES_A_CALL // min(rows, _ROWS) * bank.hop, max(map(len, waveforms))
    chunks = []
    for start in range(0, longest, size):
        samples = stack_padded([x[start : start + size] for x in waveforms], rows, size)
        frames = -(-min(size, longest - start) // bank.hop)
        state, chunk = compiled(filter_chunk)(bank, state, samples, weights, frames)
        chunks.append(chunk)
    used = len(chunks[0]) * len(waveforms) // rows
    return np.concatenate([np.asarray(chunk)[:used] for chunk in chunks], axis=1)


def filter_signals(
    bank: Filterbank,
    groups: Sequence[tuple[Waveform, ...]],
    weights: NDArray[np.float32] | None = None,
) -> list[Levels]:
    """Each group's levels in dB before the floor, (output, frame, channel).

    A group is one signal, or several of one length that `weights`, (group, output, source), sum.
    Signals are only sliced, in order and by the calling thread, so they can be streams.
    """
    if not groups:
        return []
    hop, sources = bank.hop, len(groups[0])
    frames = [-(-len(group[0]) // hop) for group in groups]
    outputs = 1 if weights is None else weights.shape[1]
    levels = {
        group: np.empty((outputs, length, bank.channels), np.float32)
        for group, length in enumerate(frames)
        if length > LONGEST_WHOLE
    }
    pieces = list(_pieces(frames))
    rows = _rows(len(pieces), sources)
    size = rows // sources

    def read(first: int) -> tuple[list[_Piece], list[Waveform]]:
        own = pieces[first : first + size]
        return own, [x[one.begin * hop : one.stop * hop] for one in own for x in groups[one.group]]

    def fill(batch: tuple[list[_Piece], list[Waveform]]) -> None:
        own, waveforms = batch
        mixing = None if weights is None else weights[np.resize([one.group for one in own], size)]
        found = _filtered(bank, waveforms, rows, mixing)
        found = found.reshape(len(own), outputs, -1, bank.channels)
        for (group, begin, start, stop), values in zip(own, found, strict=True):
            if frames[group] > LONGEST_WHOLE:
                levels[group][:, start:stop] = values[:, start - begin : stop - begin]
            else:
                levels[group] = values[:, :stop]

    for _ in ordered_map(fill, map(read, range(0, len(pieces), size))):
        pass
    return [levels[group] for group in range(len(groups))]
