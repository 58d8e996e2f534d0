"""Option values, as Python objects or as typed on a command line."""

import math
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import Any, TypeVar

import numpy as np

from glimpsejax import limits
from glimpsejax.errors import InputError

T = TypeVar("T")
VARIANTS = ("only", "background")
# Beyond this, one signal is lost in the float32 rounding of the other.
_WIDEST_RATIO_DB = 120


def number(value: Any, name: str) -> float:
    """A finite number. Text may use a typeset minus sign."""
    try:
        parsed = float(value.replace("−", "-") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        parsed = math.nan
    if not math.isfinite(parsed):
        raise InputError(f"{name} must be a number, not '{value}'")
    return parsed + 0.0  # never −0, which would print as another label


def whole(value: Any, name: str, least: int = 0, most: int = 2**31 - 1) -> int:
    """A whole number from `least` to `most`."""
    parsed = number(value, name)
    if not parsed.is_integer() or not least <= parsed <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not '{value}'")
    return int(parsed)


def choice(value: Any, name: str, allowed: Sequence[str]) -> str:
    """One of `allowed`, in any letter case."""
    chosen = str(value).strip().lower()
    if chosen not in allowed:
        raise InputError(f"unknown {name} '{value}': choose from {', '.join(allowed)}")
    return chosen


def snr_value(value: Any, name: str = "snr") -> float:
    """An SNR in dB. `clean` is infinity."""
    if str(value).strip().lower() in ("clean", "quiet", "inf", "+inf", "infinity"):
        return math.inf
    try:
        snr = number(value, name)
    except InputError:
        raise InputError(f"{name} must be a number of dB or 'clean', not '{value}'") from None
    if abs(snr) > _WIDEST_RATIO_DB:
        raise InputError(f"{name} must lie within ±{_WIDEST_RATIO_DB} dB, not {snr:g}")
    return snr


def snr_label(snr: float) -> str:
    """An SNR as users write it."""
    return "clean" if math.isinf(snr) else f"{snr:g}"


def is_list(values: Any) -> bool:
    """Whether an option holds several values, or a list of one, and so becomes a dimension."""
    return "," in values or ":" in values if isinstance(values, str) else np.ndim(values) > 0


def listed(values: Any, name: str, parse: Callable[[Any], T]) -> tuple[T, ...]:
    """The distinct values, in order, of one value, a sequence or comma-separated text."""
    if isinstance(values, str):
        values = [item.strip() for item in values.split(",") if item.strip()]
    elif isinstance(values, PathLike) or not isinstance(values, Iterable):
        values = [values]
    elif hasattr(values, "ndim"):
        values = np.asarray(values).ravel().tolist()
    parsed = tuple(dict.fromkeys(map(parse, values)))
    if not 1 <= len(parsed) <= limits.LIST_LENGTH:
        raise InputError(f"{name} takes from 1 to {limits.LIST_LENGTH:,} values")
    return parsed


def _numbers(values: Any, name: str, parse: Callable[[Any, str], T]) -> tuple[T, ...]:
    items = [value for item in listed(values, name, lambda x: x) for value in _range(item, name)]
    return listed(items, name, lambda value: parse(value, name))


def _range(item: Any, name: str) -> list[Any]:
    """`first:last:step` with both ends included; any other item stands for itself."""
    if not isinstance(item, str) or item.count(":") != 2:
        return [item]
    first, last, stride = (number(part, name) for part in item.split(":"))
    if not 0 < abs(stride) * limits.LIST_LENGTH > abs(last - first):
        raise InputError(f"{name} range '{item}' has more than {limits.LIST_LENGTH:,} values")
    count = math.floor(abs((last - first) / stride) + 1e-9) + 1
    return [round(first + math.copysign(stride, last - first) * n, 9) for n in range(count)]


def snrs(values: Any) -> tuple[float, ...]:
    """SNRs in dB."""
    return _numbers(values, "snr", snr_value)


def thresholds(values: Any) -> tuple[float, ...]:
    """Local SNR thresholds T in dB."""
    return _numbers(values, "threshold", number)


def min_areas(values: Any) -> tuple[int, ...]:
    """Minimum glimpse areas N in cells."""
    return _numbers(values, "min_area", whole)


def variants(values: Any) -> tuple[str, ...]:
    """Likelihood variants."""
    return listed(values, "variant", lambda value: choice(value, "variant", VARIANTS))
