"""Tied values: those of counts and scores, point masses such as dry days, and mere rounding."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
import sympy as sp

from symmop.core.columns import Flags, Floats, Indices
from symmop.core.errors import DataError, quoted
from symmop.learn.data.support import Extent
from symmop.mop.lines import Lattice

# A value with this share of the rows, and this many of them, must have a probability of its own.
_HEAVY_SHARE, _HEAVY_ROWS = 0.08, 30
# Each point mass beside a density adds weights, and a class whose probability must be fitted.
_MAX_TIES = 12
# Fewer rows may share a rounded value by chance.
_MIN_TIE_ROWS = 8
# Of the rows. A rarer value is not worth its weights.
_MIN_TIE_SHARE = 0.02
# A point mass must dwarf this many values on each side. That spans the next multiple of ten, so a
# habit of giving round numbers does not make point masses.
_HEAP_SPACING = 10
# The most steps of a score: of any size, in whole numbers, and in whole numbers from 0.
_SCORE_STEPS = (12, 30, 100)
# Results list every value of a count, so one with a wider range is taken for a measurement.
_MAX_COUNT_STEPS = 3000
# The same, for a column that the caller declares to be a count.
_MAX_DECLARED_STEPS = 30_000
# Fewer different values may all be even, say, by chance.
_MIN_VALUES_FOR_STEP = 8
# Its multiples, modulo 1, fill the unit interval evenly.
_GOLDEN_RATIO = (np.sqrt(5) - 1) / 2


def find_lattice(name: str, values: Floats, kind: str | None = None) -> Lattice | None:
    """The lattice of a count or a score; None for a measurement. ``kind`` is the declared type.

    A column is a count if it has few steps, or starts 0, 1, 2, ... with ties, or has a heavy value
    that is only one of several.

    >>> from symmop.learn.data.ties import find_lattice
    >>> find_lattice("stars", np.tile([1, 1.5, 2, 4.5], 9))
    Lattice(width=1/2)
    """
    if kind not in (None, "count"):
        return None
    distinct, counts = np.unique(values, return_counts=True)
    step = _common_step(distinct)
    steps = np.ptp(distinct) / float(step) if step else np.inf
    if kind == "count" and steps > _MAX_DECLARED_STEPS:
        raise DataError(
            f"column {quoted(name)} is no count: its values are not multiples of one step, "
            f"within {_MAX_DECLARED_STEPS:,} steps; say types={{{quoted(name)}: 'mixed'}}"
        )
    most = _SCORE_STEPS[0 if step != 1 else 1 if distinct[0] else 2]
    is_score = steps <= most and 2 * len(distinct) <= len(values)
    small = counts[distinct < 5]
    starts_small = step == 1 and distinct[0] >= 0 and np.count_nonzero(small > 1) >= 3
    is_tally = starts_small and small.sum() >= len(values) / 20
    is_coarse = (_is_heavy(counts) & ~_stands_out(counts)).any()
    is_count = steps <= _MAX_COUNT_STEPS and (is_score or is_tally or is_coarse)
    return Lattice(step) if kind == "count" or is_count else None


def find_ties(values: Floats, lattice: Lattice | None, kind: str | None = None) -> Floats:
    """The values that no smooth curve explains, in order. Each gets a probability of its own.

    They are far commoner than those beside them, or are the many zeros of a count. Beside a
    density, every heavy value is one, and so is each value of a column that has only a few.

    >>> from symmop.learn.data.ties import find_ties
    >>> find_ties(np.r_[np.zeros(100), np.arange(2, 202) // 2 / 10], None)
    array([0.])
    """
    distinct, counts = np.unique(values, return_counts=True)
    found = _stands_out(counts) | (_is_heavy(counts) & ((distinct == 0) | (lattice is None)))
    # A score in thirds, or the logarithm of a count, has no decimal step, and is still no density.
    # But values that were seen just once foretell more (Good, 1953).
    is_short = len(distinct) <= min(_MAX_TIES, len(values) / 5) and np.sum(counts == 1) <= 1
    found |= lattice is None and is_short
    found[counts.argmax()] |= kind == "mixed"
    if kind == "continuous" or (lattice and found.all()):
        return distinct[:0]
    return np.sort(distinct[np.argsort(-counts * found)[: min(found.sum(), _MAX_TIES)]])


def tie_codes(values: Floats, ties: Iterable[float]) -> Indices:
    """For each value, the number of its tie, from 1; or 0 if it is none."""
    codes = np.zeros(len(values), dtype=np.intp)
    for code, tie in enumerate(ties, 1):
        codes[values == tie] = code
    return codes


def heavy_value(cells: Floats) -> tuple[float, float] | None:
    """The commonest value and its share of the rows, if a density cannot stand for it."""
    ordered = np.sort(cells[~np.isnan(cells)])
    if not (ordered[_HEAVY_ROWS - 1 :] == ordered[: 1 - _HEAVY_ROWS]).any():
        return None
    distinct, counts = np.unique(ordered, return_counts=True)
    top = counts.argmax()
    return (distinct[top], counts[top] / counts.sum()) if _is_heavy(counts)[top] else None


def jitter(values: Floats, step: float) -> Floats:
    """Spread values evenly over the intervals that they were rounded from.

    Otherwise the most likely density would be a comb. The golden ratio's multiples fill an
    interval evenly in every run of ties, so nothing here is random.
    """
    return values + step * (((np.arange(len(values)) + 0.5) * _GOLDEN_RATIO) % 1 - 0.5)


def unround(offsets: Floats, extent: Extent) -> Floats:
    """`jitter`, for distances from the body's low end. What leaves the body is reflected back."""
    spread = np.abs(jitter(offsets, extent.step))
    return np.asarray(extent.width - np.abs(extent.width - spread)).clip(0)


def _common_step(distinct: Floats) -> sp.Rational:
    """The greatest short decimal of which all the values are multiples; 0 if there is none."""
    for digits in range(5):
        whole = np.rint(distinct * 10**digits)
        if np.abs(whole).max() < 1e12 and (whole / 10**digits == distinct).all():
            units = math.gcd(*whole.astype(np.int64).tolist())
            if len(distinct) < _MIN_VALUES_FOR_STEP:
                units = math.gcd(units, 10**digits)
            return sp.Rational(units, 10**digits)
    return sp.S.Zero


def _is_heavy(counts: Indices) -> Flags:
    return np.asarray(counts >= max(_HEAVY_SHARE * counts.sum(), _HEAVY_ROWS))


def _stands_out(counts: Indices) -> Flags:
    """Which counts are far above those around them. Heaps on every round value are not."""
    found = counts >= max(_MIN_TIE_SHARE * counts.sum(), _MIN_TIE_ROWS)
    for at in np.flatnonzero(found) if len(counts) > 2 else ():  # two values are two ties
        reach = _HEAP_SPACING if 0 < at < len(counts) - 1 else 2
        around = np.r_[counts[:at][-reach:], counts[at + 1 :][:reach]].max()
        found[at] = counts[at] >= 3 * around + 3 * np.sqrt(around)
    return np.asarray(found)
