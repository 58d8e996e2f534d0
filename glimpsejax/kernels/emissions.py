"""Missing-data likelihoods: Cooke (2006), Eqs. 2 to 4.

For one channel and one Gaussian, the log of Eq. 4 is a smooth function of the mixture's level.
It is tabulated once a model, as a quadratic spline, so a masked cell costs three weighted table
rows. A glimpsed cell (Eq. 3) is three weighted rows too: the coefficients of x², x and 1.
The cost is therefore the same whatever range of levels the noise covers.
"""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import log_ndtr
from jax.typing import ArrayLike

from glimpsejax.kernels.filterbank import FLOOR_DB
from glimpsejax.kernels.gaussians import Gaussians, feature_centre, quadratic_terms
from glimpsejax.kernels.primitives import IN_BOUNDS, fits_caches, log_sum

# A masked cell at the floor has no mass in any state. It gets this, so that scores stay finite.
_LOG_NO_MASS = math.log(1e-300)
# Eq. 4 falls like the logarithm of the height above the floor, so knots crowd together there:
# this many of them to each factor of e, down to float32's resolution.
_KNOTS_PER_E = 4
_FLOOR_KNOTS = 60
_WIDEST_SPACING_DB = 2.0
_TILE_COLUMNS = 256
_VECTOR_COLUMNS = 16


class Emissions(NamedTuple):
    """A model's Gaussians, laid out for scoring by `prepare_emissions`."""

    log_weights: Array  # (component, state)
    centre: Array  # (feature,)
    quadratics: Array  # (unbounded feature × 3, component × state)
    table: Array  # (tile, bounded feature, 3 + knot, column); tile × column is component × state
    spacing: Array  # (bounded feature,), dB between knots


def _log_mass(height: Array, deviations: Array, low: Array, below_floor: Array) -> Array:
    """The log of Eq. 4 up to `height` dB above the floor, which lies `low` deviations out."""
    width = height / deviations
    below_top = log_ndtr(low + width)
    wide = below_top + jnp.log(-jnp.expm1(below_floor - below_top))
    # That difference cancels over a narrow interval, where the density is all but exponential.
    middle = jnp.abs(low + width / 2)
    fall = jnp.maximum(middle * width, 1e-6)
    narrow = (fall - middle**2) / 2 + jnp.log(-jnp.expm1(-fall) / fall * width / math.tau**0.5)
    return jnp.where(width < 0.03, narrow, wide)


def _span_and_spacing(gaussians: Gaussians, bounded: int) -> tuple[Array, Array]:
    """The levels that each channel's table must cover, and the knot spacing that it needs."""
    deviations = jnp.sqrt(gaussians.variances[..., :bounded])
    span = (gaussians.means[..., :bounded] + 5 * deviations).max((0, 1)) - FLOOR_DB
    return span, jnp.minimum(deviations.min((0, 1)), _WIDEST_SPACING_DB)


def knots_needed(gaussians: Gaussians, bounded: int) -> int:
    """The smallest table, to a multiple of 128 knots, that is fully accurate. Not for `jit`."""
    span, spacing = jax.jit(_span_and_spacing, static_argnums=1)(gaussians, bounded)
    steps = float(np.max(np.divide(span, spacing), initial=0))
    return 128 * math.ceil((steps + _FLOOR_KNOTS + 2) / 128)


def _tiled(table: Array) -> Array:
    """Cut the last axis into tiles whose rows stay in the cache, padded to whole vectors."""
    *leading, size = table.shape
    tiles = max(1, round(size / _TILE_COLUMNS))
    columns = _VECTOR_COLUMNS * math.ceil(size / tiles / _VECTOR_COLUMNS)
    padded = jnp.pad(table, [(0, 0), (0, 0), (0, tiles * columns - size)])
    return jnp.moveaxis(padded.reshape(*leading, tiles, columns), -2, 0)


@partial(jax.jit, static_argnames=("bounded", "knots"))
def prepare_emissions(gaussians: Gaussians, bounded: int, knots: int = 448) -> Emissions:
    """Lay out a model for `state_log_likelihoods`, once.

    Of the masked features, the first `bounded` are integrated from the floor up to their value,
    and the rest are dropped. So `bounded` is the number of channels for the `background` variant,
    and 0 for `only`. The default `knots` serves deviations down to 0.5 dB, the least that
    training gives. `knots_needed` sizes the table for a given model.
    """
    size = gaussians.weights.size
    quadratics = quadratic_terms(gaussians).transpose(3, 0, 2, 1).reshape(-1, 3, size)
    span, spacing = _span_and_spacing(gaussians, bounded)
    # Spare knots buy accuracy, until their extra rows would crowd the cache.
    spacing = jnp.maximum(0.7 * spacing, span / (knots - _FLOOR_KNOTS - 2))
    places = (jnp.arange(-2, knots + 2, dtype=jnp.float32) - _FLOOR_KNOTS) / _KNOTS_PER_E
    heights = _KNOTS_PER_E * spacing[:, None] * jax.nn.softplus(places)
    means, variances = (
        values[..., :bounded].T.reshape(bounded, 1, size)
        for values in (gaussians.means, gaussians.variances)
    )
    deviations = jnp.sqrt(variances)
    low = (FLOOR_DB - means) / deviations
    # The loop keeps the compiler from recomputing each value for each of its three uses below.
    values = lax.map(
        lambda channel: _log_mass(*channel), (heights[..., None], deviations, low, log_ndtr(low))
    )
    # These B-spline coefficients reproduce any quadratic exactly, and so Eq. 4's far tail. The
    # last term removes a bias at the bend, which would add up over channels and frames.
    bends = jnp.diff(values, n=2, axis=1)
    spline = values[:, 2:-2] - bends[:, 1:-1] / 8 + jnp.diff(bends, n=2, axis=1) * (37 / 1920)
    return Emissions(
        log_weights=jnp.log(gaussians.weights).T,
        centre=feature_centre(gaussians),
        quadratics=quadratics[bounded:].reshape(-1, size),
        table=_tiled(jnp.concatenate([quadratics[:bounded], spline], axis=1)),
        spacing=spacing,
    )


def _at_once() -> tuple[int, int]:
    """The frames and channels of one step. On a CPU, its table rows fit the first cache."""
    return (128, 4) if fits_caches() else (16_384, 16)


def _powers(centred: Array) -> Array:
    return jnp.stack([centred**2, centred, jnp.ones_like(centred)], axis=-1)


def _bounded_terms(emissions: Emissions, levels: Array, reliable: Array) -> Array:
    """The sum of each bounded channel's three table rows, (frame, Gaussian)."""
    tiles, channels, rows, columns = emissions.table.shape
    height = jnp.maximum(levels - FLOOR_DB, 1e-6) / emissions.spacing
    place = _FLOOR_KNOTS + height + _KNOTS_PER_E * jnp.log(-jnp.expm1(-height / _KNOTS_PER_E))
    place = jnp.clip(place, 1, rows - 5)
    knot = jnp.round(place)
    offset = place - knot
    spline = jnp.stack([(0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2], -1)
    empty = ~reliable & (levels <= FLOOR_DB)
    weights = jnp.where(
        reliable[..., None],
        _powers(levels - emissions.centre[:channels]),
        jnp.where(empty[..., None], 0, spline),
    )
    first_row = jnp.where(reliable, 0, knot.astype(jnp.int32) + 2) + rows * jnp.arange(channels)
    table, tile_rows = emissions.table.reshape(-1, columns), channels * rows * jnp.arange(tiles)

    def add_group(totals: Array, group: tuple[Array, Array]) -> tuple[Array, None]:
        for row, weight in zip(*group, strict=True):
            in_tiles = tile_rows[:, None] + row
            for term in range(3):
                totals += weight[:, term, None] * table.at[in_tiles + term].get(**IN_BOUNDS)
        return totals, None

    def grouped(values: Array) -> Array:
        """Spare channels in the last group have zero weight."""
        values, size = values.swapaxes(0, 1), min(channels, _at_once()[1])
        spare = [(0, -channels % size)] + [(0, 0)] * (values.ndim - 1)
        return jnp.pad(values, spare).reshape(-1, size, *values.shape[1:])

    zeros = jnp.zeros((tiles, len(levels), columns), jnp.float32)
    totals, _ = lax.scan(add_group, zeros, (grouped(first_row), grouped(weights)))
    totals = lax.collapse(totals.swapaxes(0, 1), 1)[:, : emissions.log_weights.size]
    return totals + _LOG_NO_MASS * empty.sum(1, keepdims=True, dtype=jnp.float32)


def _score_block(emissions: Emissions, features: Array, reliable: Array) -> Array:
    bounded = emissions.table.shape[1]
    totals = jnp.tile(emissions.log_weights.ravel(), (len(features), 1))

    def add_unbounded(totals: Array) -> Array:
        powers = _powers((features - emissions.centre)[:, bounded:])
        powers = jnp.where(reliable[:, bounded:, None], powers, 0).reshape(len(features), -1)
        return totals + jnp.dot(powers, emissions.quadratics, precision="highest")

    if bounded:
        totals += _bounded_terms(emissions, features[:, :bounded], reliable[:, :bounded])
    if bounded < features.shape[1]:
        totals = lax.cond(reliable[:, bounded:].any(), add_unbounded, lambda same: same, totals)
    return log_sum(jnp.split(totals, len(emissions.log_weights), axis=1))


@jax.jit
def state_log_likelihoods(
    emissions: Emissions,
    features: ArrayLike,
    reliable: ArrayLike,
    frames: ArrayLike | None = None,
    earlier: tuple[Array, Array] | None = None,
) -> Array:
    """Each state's log likelihood (Eq. 2) in nats, (..., frame, state).

    `features` (the mixture's STEP in dB, then any deltas) and the mask `reliable` are
    (..., frame, feature). `frames` (...) is each one's length before padding; padded frames
    score 0. Pass a batch whole where you can: under `vmap`, padding is computed and not skipped.

    In a sweep, `earlier` is another mask and its result for the same features. Only the frames
    whose mask differs are then computed.
    """
    features, reliable = jnp.asarray(features, jnp.float32), jnp.asarray(reliable, bool)
    *leading, length, dimensions = features.shape
    lengths = jnp.broadcast_to(length if frames is None else frames, leading)
    wanted = jnp.arange(length) < lengths[..., None]
    if earlier is not None:
        wanted &= (reliable != earlier[0]).any(-1)
    computed = wanted.ravel()
    features, reliable = features.reshape(-1, dimensions), reliable.reshape(-1, dimensions)

    # Frames with no reliable delta need no matrix product, and padding needs nothing at all.
    # Sorting by need lets whole blocks skip that work.
    need = jnp.where(computed, 1 + reliable[:, emissions.table.shape[1] :].any(1), 0)
    order = jnp.argsort(-need)
    size, states = min(len(order), _at_once()[0]), emissions.log_weights.shape[1]
    blocks = jnp.pad(order, (0, -len(order) % size), mode="edge").reshape(-1, size)

    def score(scores: Array, rows: Array) -> tuple[Array, None]:
        block = lax.cond(
            computed[rows[0]],
            lambda: _score_block(emissions, features[rows], reliable[rows]),
            lambda: jnp.zeros((size, states), jnp.float32),
        )
        return scores.at[jnp.where(computed[rows], rows, len(order))].set(block, mode="drop"), None

    before = jnp.zeros((*leading, length, states), jnp.float32) if earlier is None else earlier[1]
    scores, _ = lax.scan(score, jnp.reshape(before, (-1, states)), blocks)
    return scores.reshape(*leading, length, states)
