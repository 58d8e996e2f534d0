"""Diagonal Gaussian mixtures, in the form that turns their densities into matrix products."""

import math
from typing import Any, NamedTuple

from jax import Array


class Gaussians(NamedTuple):
    """One mixture for each HMM state: Cooke (2006), Eq. 1."""

    weights: Array  # (state, component)
    means: Array  # (state, component, feature), dB
    variances: Array  # (state, component, feature), dB²


def feature_centre(gaussians: Gaussians) -> Array:
    """A point amid the means, (feature,). Squares expanded about it keep their float32 digits."""
    return gaussians.means.mean((0, 1))


def quadratic_terms(gaussians: Gaussians) -> Array:
    """Coefficients of x², x and 1 in each log density (Eq. 3), (3, state, component, feature).

    x is the feature less `feature_centre`. NumPy arrays give a NumPy array.
    """
    arrays: Any = gaussians.means.__array_namespace__()
    means = gaussians.means - feature_centre(gaussians)
    precisions = 1 / gaussians.variances
    constant = means**2 * precisions + arrays.log(2 * math.pi * gaussians.variances)
    terms: Array = arrays.stack([-precisions / 2, means * precisions, -constant / 2])
    return terms
