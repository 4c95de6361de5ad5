"""The one step from fitted floats to exact numbers."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from symmop.core.errors import ModelError

# Beyond this, float64 cannot tell one unit from the next.
_LARGEST_DENOMINATOR = 2**50


def round_simplex(weights: ArrayLike, axis: int | None, denominator: int) -> NDArray[np.int64]:
    """Round non-negative weights to integers that sum to `denominator` along `axis`.

    The weights are scaled to that sum first; `axis=None` treats the whole array as one
    distribution. Every entry gets at least one unit, so nothing becomes impossible by
    rounding. The units left over by rounding down go to the largest remainders.

    >>> from symmop.mop.spline.rounding import round_simplex
    >>> round_simplex([1, 1, 1, 0], axis=0, denominator=101).tolist()
    [34, 33, 33, 1]
    """
    array = np.asarray(weights, dtype=float)
    if axis is None:
        return round_simplex(array.ravel(), 0, denominator).reshape(array.shape)
    rows = np.ascontiguousarray(array.swapaxes(axis, -1))
    size = rows.shape[-1]
    if not 0 < size <= denominator <= _LARGEST_DENOMINATOR:
        raise ModelError(
            f"cannot share {denominator} units among {size} weights; "
            f"use a denominator between {size} and 2**50"
        )
    tops = rows.max(axis=-1, keepdims=True)
    if not (rows.min(initial=0) >= 0 and ((tops > 0) & (tops < np.inf)).all()):
        raise ModelError("weights must be finite and non-negative, and not all 0 along the axis")

    shares = _shares(rows / tops, denominator)
    units = np.floor(shares).astype(np.int64)
    spare = denominator - units.sum(axis=-1, keepdims=True)
    return np.ascontiguousarray((units + _largest(shares - units, spare)).swapaxes(-1, axis))


def round_finely(weights: NDArray[np.float64], denominator: int) -> NDArray[Any]:
    """As `round_simplex` along the last axis, for a denominator of any size that a float can hold.

    The largest weight of each row makes up the sum. Its float could not resolve one unit anyway.
    """
    if denominator <= _LARGEST_DENOMINATOR:
        return round_simplex(weights, -1, denominator)
    shares = np.maximum(weights / weights.sum(axis=-1, keepdims=True) * float(denominator), 1)
    units = shares.astype(np.int64) if denominator < 2**63 else np.frompyfunc(int, 1, 1)(shares)
    spare = denominator - units.sum(axis=-1, keepdims=True)
    return units + spare * (np.arange(shares.shape[-1]) == shares.argmax(axis=-1, keepdims=True))


def _largest(rows: NDArray[np.float64], counts: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Mark that many of the largest entries of each row; among equals, the first ones."""
    size = rows.shape[-1]
    ends = np.arange(size, rows.size + 1, size).reshape(counts.shape)
    least = np.sort(rows, axis=-1).take(ends - np.minimum(np.maximum(counts, 1), size))
    above, equal = rows > least, rows == least
    room = counts - above.sum(axis=-1, keepdims=True)
    return np.asarray(above | (equal & (equal.cumsum(axis=-1) <= room)))


def _shares(rows: NDArray[np.float64], total: int) -> NDArray[np.float64]:
    """Scale each row to sum to `total`, raising entries below 1 to 1 at the others' expense."""
    raised = np.zeros(rows.shape, dtype=bool)
    while True:
        free = rows * ~raised
        left = total - raised.sum(axis=-1, keepdims=True)
        mass = np.maximum(free.sum(axis=-1, keepdims=True), np.finfo(float).tiny)
        shares = free / mass * left + raised
        if (shares >= 1).all():
            return shares
        raised |= shares < 1
