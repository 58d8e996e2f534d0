"""Scores by condition."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from glimpsejax.options import snr_label
from glimpsejax_analyses.plots.style import axes, plain, series
from glimpsejax_analyses.trials import select_setting, setting_name


def plot_scores(scores: xr.Dataset, ax: Axes | None = None) -> Axes:
    """Draw `keyword_scores` with ±1 standard error, against SNR or, at one SNR, by masker.

    Any other dimension of the scores gives a line each. Of a sweep, one setting is shown.
    """
    ax, scores = axes(ax), select_setting(scores)
    snrs = np.atleast_1d(scores["snr"].values)
    along = "masker" if np.isfinite(snrs).sum() < 2 and "masker" in scores.dims else "snr"
    if along == "snr":
        scores = scores.sortby("snr")
        places = snr_axis(ax, scores["snr"].values)
    else:
        places = np.arange(scores.sizes["masker"], dtype=float)
        ax.set_xticks(places, map(plain, scores["masker"].values), rotation=45, ha="right")
        ax.set_xlabel("Masker")
    others = [dim for dim in scores["score"].dims if dim != along]
    for number, index in enumerate(np.ndindex(*(scores.sizes[dim] for dim in others))):
        line = scores.isel(dict(zip(others, index, strict=True)))
        shown = [dim for dim in others if scores.sizes[dim] > 1 or dim == "snr"]
        label = ", ".join(
            snr_name(line[dim].item()) if dim == "snr" else plain(line[dim].item()) for dim in shown
        )
        style = series(number)
        ax.errorbar(
            places,
            line["score"],
            line["standard_error"],
            color=style["color"],
            marker=style["marker"],
            capsize=2,
            label=f" {label or 'model'}",  # a label that began with _ would be left out
        )
    synthetic = "Synthetic speech: " * bool(scores.attrs.get("synthetic"))
    ax.set(ylim=(0, 102), ylabel="Keywords correct (%)", title=synthetic + setting_name(scores))
    ax.legend(frameon=False)
    return ax


def snr_name(snr: float) -> str:
    """An SNR with its unit."""
    return snr_label(snr) + " dB" * bool(np.isfinite(snr))


def snr_axis(ax: Axes, snrs: np.ndarray) -> np.ndarray:
    """Label the x axis with rising SNRs, clean beyond the highest, and return their places."""
    finite = snrs[np.isfinite(snrs)]
    beyond = finite.max(initial=-np.inf) + max(np.ptp(finite) / 5, 2) if finite.size else 0
    places = np.where(np.isfinite(snrs), snrs, beyond)
    ticks = slice(None, None, -(1 + len(snrs) // 16))
    ax.set_xticks(places[ticks], [snr_label(snr).replace("-", "−") for snr in snrs[ticks]])
    ax.set_xlabel("SNR (dB)")
    return places
