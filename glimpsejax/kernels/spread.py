"""How far a masker's spectrum wanders, and so how far a glimpse must stand clear of it."""

import math
from typing import Any

from glimpsejax.kernels.masks import Cells

LOCAL_SNR_DB = 3
_DB_A_DB_OF_SPREAD = 3
_DEEPEST_DIP_DB = 40
_NEPERS_A_DB = math.log(10) / 10


def masker_spread(masker_db: Cells, importance: Any, counted: Any) -> Cells:
    """Each channel's deviation over time in dB, less the part that all channels share.

    From a STEP, (..., frame, channel), to (..., 1, channel). `importance`, (channel,), sums to 1,
    and `counted`, (..., frame), says which frames count. NumPy arrays give a NumPy array.
    """
    arrays: Any = masker_db.__array_namespace__()
    shares = counted[..., None] / arrays.maximum(counted.sum(-1), 1)[..., None, None]

    def mean(values: Any) -> Any:
        return (values * shares).sum(-2, keepdims=True)

    mean_power_db = 10 * arrays.log10(mean(arrays.exp(masker_db * _NEPERS_A_DB)) + 1e-30)
    levels = arrays.maximum(masker_db, mean_power_db - _DEEPEST_DIP_DB)
    levels = levels - mean(levels)
    common = (levels * importance).sum(-1, keepdims=True)
    own = levels - common * (mean(common * levels) / (mean(common**2) + 1e-12))
    spread: Cells = arrays.sqrt(mean(own**2) + 1e-12)
    return spread


def detection_threshold(spread_db: Cells, steady_spread_db: Any) -> Cells:
    """The local SNR in dB that a detectable glimpse exceeds: 3 + 3 · max(0, σ − σ⁰)."""
    threshold: Cells = LOCAL_SNR_DB + _DB_A_DB_OF_SPREAD * (spread_db - steady_spread_db).clip(0)
    return threshold
