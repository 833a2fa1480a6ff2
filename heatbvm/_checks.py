"""Argument checks: each returns the clean value, or names the argument, its value and a remedy."""

import math
import numbers
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
Seed: TypeAlias = int | np.random.SeedSequence | np.random.Generator | None


class ConvergenceWarning(UserWarning):
    """A sampler or a solver has not converged. Its result says so too."""


def real(name: str, value: Any) -> float:
    """A finite real number."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a real number, got {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, got {value}")
    return float(value)


def positive(name: str, value: Any, *, most: float = math.inf) -> float:
    """A number above 0 and at most `most`."""
    number = real(name, value)
    if number <= 0:
        raise ValueError(f"{name} must be positive, got {value}")
    if number > most:
        raise ValueError(f"{name} must be at most {most:g}, got {value}")
    return number


def probability(name: str, value: Any) -> float:
    """A number strictly between 0 and 1."""
    number = real(name, value)
    if not 0 < number < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, such as 0.95, got {value}")
    return number


def count(name: str, value: Any, *, least: int = 1, most: float = math.inf) -> int:
    """A whole number from `least` to `most`. A float such as 1e5 will do."""
    number = real(name, value)
    if not number.is_integer() or not least <= number <= most:
        allowed = f"at least {least}" if most == math.inf else f"from {least} to {most:,.0f}"
        raise ValueError(f"{name} must be a whole number, {allowed}, got {value}")
    return int(number)


def finite_array(name: str, value: ArrayLike, *, ndim: int | None = None) -> Array:
    """A non-empty array of finite floats, with `ndim` axes if that is given."""
    try:
        array = np.asarray(value)
        array = array.astype(
            float, casting="unsafe" if array.dtype == object else "same_kind", copy=False
        )
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be an array of real numbers, got {value!r:.80}") from None
    if ndim is not None and array.ndim != ndim:
        raise ValueError(f"{name} must be {ndim}-dimensional, got shape {array.shape}")
    if array.size == 0:
        raise ValueError(f"{name} must hold at least one number, got shape {array.shape}")
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; fill them in")
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        found = np.atleast_1d(array)[tuple(index)]
        raise ValueError(f"{name} must be finite, but {name}{index} is {found}")
    return array


def interval(name: str, value: Any) -> tuple[float, float]:
    """A pair with 0 < low < high."""
    try:
        low, high = value
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a pair (low, high), got {value!r}") from None
    low, high = real(f"{name}[0]", low), real(f"{name}[1]", high)
    if not 0 < low < high:
        raise ValueError(f"{name} must satisfy 0 < low < high, got {value!r}")
    return low, high


def generator(rng: Seed) -> np.random.Generator:
    """NumPy's generator for a seed."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        remedy = "a non-negative integer, a numpy Generator or None"
        raise type(error)(f"rng must be {remedy}, got {rng!r}") from None
