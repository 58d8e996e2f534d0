"""Keyword scores."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from glimpsejax import InputError
from glimpsejax_analyses.grouping import Groups
from glimpsejax_analyses.trials import as_trials


def keyword_scores(results: xr.Dataset, by: str | Sequence[str] = ("masker", "snr")) -> xr.Dataset:
    """Per cent correct, for each value of the coordinates `by` and at every stored setting.

    Returns `score`, the mean over keywords (Barker and Cooke, 2007, section 2.4), with its
    `standard_error` over trials; `slot_score`, along `slot`; the mean `glimpsed` share in per cent;
    and the number of `trials`. Repeats of a token count as one trial, and missing ones not at all.
    """
    trials = as_trials(results[["correct", "glimpse_proportion"]])
    names = [by] if isinstance(by, str) else list(by)
    for name in names:
        if name not in trials.coords:
            raise InputError(f"the results have no '{name}' to score by")
    groups = Groups(trials, names)
    repeats = {"repeat"} & set(trials.dims)
    slots = 100 * trials["correct"].astype(np.float64).mean(repeats)
    keywords = slots.isel(slot=trials["keyword"].values).mean("slot")
    scores = xr.Dataset(
        {
            "score": groups.mean(keywords),
            "standard_error": groups.standard_error(keywords),
            "slot_score": groups.mean(slots),
            "glimpsed": groups.mean(100 * trials["glimpse_proportion"].mean(repeats)),
        },
        attrs=results.attrs | {"kind": "scores"},
    )
    for variable in scores.data_vars.values():
        variable.attrs = {"units": "%"}
    return scores.assign(trials=groups.sizes())
