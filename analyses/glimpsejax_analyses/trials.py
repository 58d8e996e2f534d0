"""Results as a flat list of trials, and the choice of one setting from a sweep."""

import json
from typing import Any

import numpy as np
import xarray as xr

from glimpsejax import InputError, options

SETTING_DIMS = ("threshold", "min_area", "variant")


def as_trials(results: xr.Dataset) -> xr.Dataset:
    """Put `speaker`, `masker`, `snr` and `token` along one `trial` dimension, less missing tokens.

    The results of a study that followed a table of trials already have this form.
    """
    if "trial" in results.dims:
        return results
    dims = [dim for dim in ("speaker", "masker", "snr", "token") if dim in results.dims]
    trials = results.stack(trial=dims, create_index=False)
    if "trial" not in trials["file"].dims:
        return trials
    return trials.isel(trial=np.flatnonzero(trials["file"].values != ""))


def select_setting(results: xr.Dataset, **chosen: Any) -> xr.Dataset:
    """Pick one `threshold`, `min_area` and `variant`, which stay as scalar coordinates.

    Any that is not given is the preset's best fit, or the stored value nearest to it.
    """
    best = json.loads(results.attrs.get("best_fit", "{}"))
    picked = {}
    for dim in (dim for dim in SETTING_DIMS if dim in results.dims):
        stored = results[dim].values.tolist()
        if chosen.get(dim) is not None:
            picked[dim] = chosen[dim] if dim == "variant" else options.number(chosen[dim], dim)
            if picked[dim] not in stored:
                raise InputError(f"the results have no {dim} of {chosen[dim]}: they hold {stored}")
        elif dim == "variant" or dim not in best:
            picked[dim] = best[dim] if best.get(dim) in stored else stored[0]
        else:
            picked[dim] = stored[np.abs(np.subtract(stored, best[dim])).argmin()]
    return results.sel(picked)


def setting_name(data: xr.Dataset | xr.DataArray) -> str:
    """The one setting of a selection, in words."""
    forms = {"variant": "{}", "threshold": "T = {:g} dB", "min_area": "N = {:d}"}
    chosen = [dim for dim in forms if dim in data.coords and data[dim].size == 1]
    return ", ".join(forms[dim].format(data[dim].item()) for dim in chosen)


def binned(snrs: xr.DataArray, snr_bin: Any) -> xr.DataArray:
    """SNRs rounded to a step in dB, which makes conditions of an adaptive test's trials."""
    if (width := options.number(snr_bin, "snr_bin")) <= 0:
        raise InputError("snr_bin must be above 0 dB")
    return (snrs / width).round() * width + 0.0
