"""Sums and means over groups of trials."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse
import xarray as xr


class Groups:
    """Every combination of some coordinates along `trial`. Labels stay in their order."""

    def __init__(self, trials: xr.Dataset, by: Sequence[str]) -> None:
        size = trials.sizes["trial"]
        factors = [
            pd.factorize(np.broadcast_to(trials[n].values, size), use_na_sentinel=False) for n in by
        ]
        self.coords = {name: labels for name, (_, labels) in zip(by, factors, strict=True)}
        self.shape = tuple(len(labels) for _, labels in factors)
        self.index = np.zeros(size, np.int64)
        for codes, labels in factors:
            self.index = self.index * len(labels) + codes
        self._members = scipy.sparse.csr_array(
            (np.ones(size), (self.index, np.arange(size))), (int(np.prod(self.shape)), size)
        )

    def sum(self, values: xr.DataArray) -> xr.DataArray:
        """The sum over each group's trials, with NaN left out."""
        ordered = values.transpose("trial", ...)
        totals = self._members @ np.nan_to_num(ordered.values.reshape(len(ordered), -1))
        kept = {
            n: x for n, x in values.coords.items() if "trial" not in x.dims and n not in self.coords
        }
        return xr.DataArray(
            totals.reshape(self.shape + ordered.shape[1:]),
            kept | self.coords,
            (*self.coords, *ordered.dims[1:]),
        )

    def sizes(self) -> xr.DataArray:
        """The number of trials in each group."""
        return self.sum(xr.DataArray(np.ones(len(self.index)), dims="trial")).astype(int)

    def mean(self, values: xr.DataArray) -> xr.DataArray:
        """The mean of each group; NaN where it is empty."""
        counts = self.sum(values.notnull())
        return self.sum(values) / counts.where(counts > 0)

    def standard_error(self, values: xr.DataArray) -> xr.DataArray:
        """The standard error of `mean`."""
        counts = self.sum(values.notnull())
        spread = (self.mean(values**2) - self.mean(values) ** 2).clip(min=0)
        return (spread / (counts - 1).where(counts > 1)) ** 0.5
