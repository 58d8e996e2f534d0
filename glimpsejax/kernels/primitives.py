"""Small operations, in the forms that compile well inside inner loops."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

# For `array.at[...]` with indices that are valid by construction. Checks would double its cost.
IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def log_sum(terms: Sequence[Array]) -> Array:
    """log Σ exp of a few arrays, elementwise: one loop, where a reduction would make several."""
    top = lax.stop_gradient(reduce(jnp.maximum, terms))
    return top + jnp.log(sum(jnp.exp(term - top) for term in terms))


def fits_caches() -> bool:
    """Whether to work in pieces that fit a CPU's caches. An accelerator needs large ones."""
    return jax.default_backend() == "cpu"
