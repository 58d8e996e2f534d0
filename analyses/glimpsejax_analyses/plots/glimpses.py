"""Excitation patterns and their glimpses."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from glimpsejax import InputError
from glimpsejax_analyses.plots.style import axes

_RANGE_DB = 60
_TICKS_HZ = (100, 250, 500, 1000, 2000, 4000, 8000, 16000)


def draw_pattern(
    ax: Axes, pattern: xr.DataArray, top_db: float, cmap: str, alpha: float = 1.0
) -> AxesImage:
    """Draw (frame, channel) levels over the 60 dB below `top_db`, on labelled axes."""
    centres, times = pattern["channel"].values, pattern["time"].values
    end = times[-1] + (times[1] - times[0] if len(times) > 1 else 0.01)
    image = ax.imshow(
        pattern.transpose("channel", "frame"),
        cmap,
        aspect="auto",
        interpolation="nearest",
        alpha=alpha,
        vmin=top_db - _RANGE_DB,
        vmax=top_db,
        origin="lower",
        extent=(times[0], end, -0.5, len(centres) - 0.5),
    )
    ticks = [hz for hz in _TICKS_HZ if centres[0] <= hz <= centres[-1]]
    ax.set_yticks(np.interp(ticks, centres, np.arange(len(centres))), map(str, ticks))
    ax.set(xlabel="Time (s)", ylabel="Centre frequency (Hz)")
    return image


def plot_glimpses(glimpses: xr.Dataset, ax: Axes | None = None) -> Axes:
    """Draw one token's glimpses in colour, over its speech in grey: Cooke (2006), Fig. 1."""
    glimpses = glimpses.squeeze(
        [d for d, n in glimpses.sizes.items() if n == 1 and d not in ("frame", "channel")]
    )
    if extra := set(glimpses["mask"].dims) - {"frame", "channel"}:
        raise InputError(f"choose one {' and one '.join(sorted(map(str, extra)))} to draw")
    ax, speech = axes(ax, (7.0, 3.2)), glimpses["speech_step"]
    top = float(speech.max())
    draw_pattern(ax, speech, top, "Greys", alpha=0.35)
    image = draw_pattern(ax, speech.where(glimpses["mask"]), top, "viridis")
    ax.figure.colorbar(image, ax=ax, label="Glimpsed speech (dB)")
    ax.set_title(
        f"{float(glimpses['glimpse_proportion']):.1%} glimpsed at T = "
        f"{float(glimpses['threshold']):g} dB, N = {int(glimpses['min_area'])}"
    )
    return ax
