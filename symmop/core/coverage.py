"""The values of a column that its table covered, beyond which a learned model knows nothing."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import sympy as sp

from symmop.core.columns import Columns, Flags, Floats
from symmop.core.errors import EvidenceError, quoted
from symmop.core.numbers import to_float

# The spread of this many rows at one end says how far out more rows might lie.
_END_ROWS = 10
# With more different values, whole numbers are taken for a rounded measurement.
_FEW_COUNTS = 30
# Of the density at a column's end. It is too little to flatter a score.
_BEYOND_SHARE = 1e-6


class Coverage(NamedTuple):
    """The table ran from ``low`` to ``high``. Evidence is taken from ``floor`` to ``ceiling``.

    ``step`` is 1 for a column of a few whole numbers, and otherwise 0.
    """

    floor: float
    low: float
    high: float
    ceiling: float
    step: float

    @classmethod
    def of(cls, values: Floats) -> Coverage:
        """Reach as far again beyond each end as that end lies from the median.

        >>> from symmop.core.coverage import Coverage
        >>> Coverage.of(np.linspace(-100, 100, 1000))
        Coverage(floor=-201.0, low=-100.0, high=100.0, ceiling=201.0, step=0.0)
        """
        ordered = np.sort(values)
        gaps = np.sort(ordered[1:] - ordered[:-1])
        gaps = gaps[gaps.searchsorted(0, "right") :]
        step = _middle(gaps) if len(gaps) else 0.0
        floor, ceiling = _floor(ordered, step), -_floor(-ordered[::-1], step)
        is_count = len(gaps) + 1 <= min(_FEW_COUNTS, len(ordered) / 4) and not (ordered % 1).any()
        return cls(floor, float(ordered[0]), float(ordered[-1]), ceiling, float(is_count))

    def excludes(self, values: Floats) -> Flags:
        """Which values are too far out. A missing one is not."""
        return (values < self.floor) | (values > self.ceiling)

    def describe(self, name: str) -> str:
        """The range, for a message."""
        return (
            f"{quoted(name)} ran from {self.low:.12g} to {self.high:.12g} in the table "
            f"(evidence may lie between {self.floor:.12g} and {self.ceiling:.12g})"
        )


def _middle(ordered: Floats) -> float:
    return (ordered.item(len(ordered) // 2) + ordered.item((len(ordered) - 1) // 2)) / 2


def _floor(ordered: Floats, step: float) -> float:
    """The least evidence that sorted values support, if they are usually ``step`` apart."""
    low = float(ordered[0])
    margin = max(_middle(ordered) - low, (ordered.item(-1) - low) / 10, 2 * step)
    floor = low - margin * (1 + _END_ROWS / len(ordered))
    # A quantity that keeps well clear of 0 does not come near it. That is a slip of the unit.
    if len(ordered) > _END_ROWS and low > 3 * max(ordered[_END_ROWS] - low, step):
        floor = max(floor, low / 4)
    return round(floor, 2 - math.floor(math.log10(low - floor))) if floor < low else low


def score_rows(
    logpdf: Callable[[Columns], Floats], columns: Columns, coverage: Mapping[str, Coverage]
) -> Floats:
    """A learned model's log density, continued past the ends of its pieces.

    Pieces must end somewhere, and no table proves that a quantity stops at 0. So where the formula
    is 0, a value that lies d ranges beyond the table's gets 10⁻⁶ (1 + d)⁻⁴ times the density at the
    table's end. Only a count is sure never to be negative.
    """
    logs = logpdf(columns)
    if not coverage or not np.isneginf(logs).any():
        return logs
    near, costs = dict(columns), np.zeros(())
    for name in coverage.keys() & columns.keys():
        _, low, high, _, step = coverage[name]
        # Just inside the ends, since a point mass on one has a probability and not a density.
        values, ends = columns[name], np.nextafter([low, high], [high, low])
        is_beyond = (values > high) | ((values < low) & ~((values < 0) & (step > 0 <= low)))
        near[name] = np.where(is_beyond, np.clip(values, *ends), values)
        ranges = np.abs(values - np.clip(values, *ends)) / (high - low)
        costs = costs + np.where(is_beyond, 4 * np.log1p(ranges) - np.log(_BEYOND_SHARE), 0)
    return np.where(np.isneginf(logs), logpdf(near) - costs, logs)[()]


def refuse_far_values(evidence: Mapping[str, object], coverage: Mapping[str, Coverage]) -> None:
    """Refuse a number, or a whole interval, that lies far beyond what the table covered."""
    for name, seen in evidence.items():
        ends = (seen.inf, seen.sup) if isinstance(seen, sp.Interval) else (seen, seen)
        if name in coverage and all(isinstance(e, sp.Expr) and e.is_comparable for e in ends):
            start, stop = map(to_float, ends)
            if stop < coverage[name].floor or start > coverage[name].ceiling:
                what = f"{start:.12g}" if start == stop else f"from {start:.12g} to {stop:.12g}"
                raise far_evidence(f"for {quoted(name)}, {what},", {name: coverage[name]})


def far_evidence(what: str, coverage: Mapping[str, Coverage]) -> EvidenceError:
    """The error for evidence that only the tails of a learned model would answer."""
    ranges = ", and ".join(covered.describe(name) for name, covered in coverage.items())
    return EvidenceError(
        f"the evidence {what} is far beyond what the model was learned from: {ranges}; "
        "check the unit"
    )
