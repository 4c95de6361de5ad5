"""Where a column lives: the range that gets fine pieces, its hard edges and its tails.

Every rule here uses differences between values, so adding a constant to a column
shifts its extent. The one exception is that 0 is taken to be a limit of a quantity,
and so are the 1 of shares and the 100 of percentages.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from symmop.core.columns import Floats
from symmop.core.numbers import rational

Range = tuple[sp.Rational, sp.Rational]

ORDER = 3  # quadratic pieces are the default: higher orders cannot be as sharp

# The spacing of this many rows at one end says how far out the next might lie. More would measure
# the bulk and not the end.
END_ROWS = 10
# Fewer rows may all fall on one side of a round number by chance.
_MIN_ROWS_FOR_EDGE = 8
# The body reaches this many spacings beyond the last row, to cover most new rows.
_MARGIN_SPACINGS = 4
# In body widths from the body. The pieces widen quickly, so that four reach far.
_TAIL_KNOTS = (sp.Rational(1, 8), sp.Rational(1, 2), sp.Integer(2), sp.Integer(8))
# A tail may decay as slowly as this power, which is heavy but has a finite variance.
_TAIL_EXPONENT = 3
# On each side, so that a very far outlier does not swell the basis.
_MAX_OUTLIER_PIECES = 2
# In distances to the farthest outlier. It may make most of the variance of the column's children
# too, and a wide piece would blur it away.
_OUTLIER_KNOTS = (0.7, 0.9, 1.1, 1.3)


@dataclass(frozen=True)
class Extent:
    """A column's body [low, high], and the knots of the wide tail pieces around it.

    ``below`` and ``above`` increase, and leave out ``low`` and ``high``. A side with
    none is a hard edge. ``step`` is the unit the values were rounded to, or 0.
    ``given`` says that the caller chose the range. ``walls`` are the ends of the body that
    rows crowd against, so that the density drops there at once, to a tail.
    """

    low: sp.Rational
    high: sp.Rational
    below: tuple[sp.Rational, ...] = ()
    above: tuple[sp.Rational, ...] = ()
    step: float = 0.0
    given: bool = False
    walls: tuple[sp.Rational, ...] = ()

    @property
    def width(self) -> float:
        """The length of the body."""
        return float(self.high - self.low)

    @property
    def ends(self) -> Range:
        """Where the tails end."""
        return (*self.below, self.low)[0], (self.high, *self.above)[-1]

    def on_cells(self, step: sp.Rational) -> Extent:
        """The extent of a count: every knot moves outwards, to halfway between two multiples."""

        def below(knot: sp.Rational) -> sp.Rational:
            return floor_multiple(knot + step / 2, step) - step / 2

        low, high = below(self.low), -below(-self.high)
        if self.given:
            low, high = (
                -floor_multiple(-self.low, step) - step / 2,
                floor_multiple(self.high, step) + step / 2,
            )
        lower, upper = {below(k) for k in self.below}, {-below(-k) for k in self.above}
        tails = tuple(sorted(lower - {low})), tuple(sorted(upper - {high}))
        ends = zip((self.low, self.high), (low, high), tails, strict=True)
        walls = tuple(new for old, new, tail in ends if old in self.walls and tail)
        return Extent(low, high, *tails, float(step), self.given, walls)

    def contains(self, values: Floats) -> NDArray[np.bool_]:
        """Which values lie in the body. The others are far outliers."""
        return (values >= float(self.low)) & (values <= float(self.high))


def choose_extent(values: Floats, domain: Range | None = None) -> Extent:
    """The extent of finite values that are not all equal. A given domain is kept as it is.

    >>> from symmop.learn.data.support import choose_extent
    >>> extent = choose_extent(np.random.default_rng(0).exponential(size=500))
    >>> extent.low, extent.below
    (0, ())
    """
    ordered = np.sort(values)
    if domain is not None:
        return Extent(*domain, step=rounding_step(ordered), given=True)
    bulk = without_outliers(ordered)
    step = rounding_step(bulk)
    low, floor, is_low_wall = _lower_end(bulk, ordered[0], step)
    high, ceiling, is_high_wall = _lower_end(-bulk[::-1], -ordered[-1], step)
    high, ceiling = -high, -ceiling
    below = _tail(high - low, low - rational(ordered[0]), low - floor)
    above = _tail(high - low, rational(ordered[-1]) - high, ceiling - high)
    walls = (low,) * bool(below and is_low_wall) + (high,) * bool(above and is_high_wall)
    tails = tuple(low - d for d in reversed(below)), tuple(high + d for d in above)
    return Extent(low, high, *tails, step, walls=walls)


def tail_shares(distances: Floats, reach: float) -> Floats:
    """The share of a tail's mass between each two distances, for P(> d) = (1 + d / reach)⁻³."""
    return -np.diff(np.append((1 + distances[:-1] / reach) ** -_TAIL_EXPONENT, 0))


def rounding_step(ordered: Floats) -> float:
    """The spacing of the grid that sorted values lie on; 0 if hardly any are tied."""
    (changes,) = (~indistinct(ordered[:-1], ordered[1:])).nonzero()
    if len(changes) > 0.9 * len(ordered):
        return 0.0
    gaps = np.diff(ordered)
    # The ties of one value, such as 0, may be a point mass. If there are other rows, they decide.
    others = len(ordered) - np.diff(changes, prepend=-1, append=len(gaps)).max()
    if not len(changes) or len(changes) > 0.9 * (others if others > 3 else len(gaps)):
        return 0.0
    return float(np.quantile(gaps[changes], 0.25, method="lower"))


def indistinct(low: Floats | float, high: Floats | float) -> NDArray[np.bool_]:
    """Whether two floats differ by no more than arithmetic's rounding, as 0.3 and 0.1 + 0.2 do."""
    return high - low <= 4 * np.spacing(np.abs(low))


def power_of_ten(value: float) -> sp.Rational:
    """The largest power of ten that is at most ``value``, forgiving float noise."""
    return sp.Integer(10) ** math.floor(math.log10(value) + 1e-4)


def nearest_multiple(value: float, unit: sp.Rational) -> sp.Rational:
    """The multiple of ``unit`` that is nearest to a float, as an exact number."""
    return round(value / float(unit)) * unit


def without_outliers(ordered: Floats) -> Floats:
    """Drop the few end values that lie beyond a gap wider than all the rest."""
    rows = len(ordered)
    few = max(1, rows // 50)
    if rows < 5 or indistinct(ordered[few], ordered[-few - 1]):
        return ordered
    too_wide = (ordered[-few - 1] - ordered[few]) * (1 + 50 / rows)
    gaps = ((ordered[1:] - ordered[:-1] > too_wide).nonzero()[0] + 1).tolist()
    low = max((gap for gap in gaps if gap <= few), default=0)
    return ordered[low : min((gap for gap in gaps if gap > few), default=rows)]


def _lower_end(bulk: Floats, smallest: float, step: float) -> tuple[sp.Rational, sp.Rational, bool]:
    """Where the body starts, the limit that the tail may not pass, and whether rows crowd there."""
    span = bulk[-1] - bulk[0]
    rows = min(END_ROWS, len(bulk))
    spacing = (bulk[rows - 1] - bulk[0]) / (rows - 1)
    first = rational(bulk[0])
    # Values that never cross 0 probably cannot.
    limit = sp.S.Zero if smallest >= 0 else -sp.oo
    # Rows may crowd against a round number, or pile up on their minimum.
    near = floor_multiple(first, power_of_ten(9.9 * span)) if spacing else first
    is_wall = bool(first - near <= 6 * spacing <= span / 30)
    # A few gifts of exactly 100 pile up too, but far from the other rows.
    is_full = is_wall and bulk[0] == smallest and bulk[len(bulk) // 20] - bulk[0] <= span / 10
    if is_full and near in (-1, -100) and 20 * step <= -near:
        limit = near
    # Ties make rows look closer than they are, so a rounded column gets a few steps too.
    margin = max(min(_MARGIN_SPACINGS * spacing, span), min(_MARGIN_SPACINGS * step, span / 12))
    margin = max(min(step / 2, span / 12) if is_wall else margin, span / 2000)
    start = floor_multiple(first - rational(margin), power_of_ten(margin / 2))
    start = near if is_wall and near < first else start
    # A handful of rows may all fall on one side of the limit by chance, so a tail goes past it.
    return max(start, limit), limit if len(bulk) >= _MIN_ROWS_FOR_EDGE else -sp.oo, is_wall


def _tail(width: sp.Rational, outlier: sp.Rational, limit: sp.Rational) -> list[sp.Rational]:
    """Distances from the body to each tail knot: past the farthest outlier, up to the limit."""
    reach = [width * share for share in _TAIL_KNOTS]
    if 2 * outlier > reach[-1]:
        doublings = math.ceil(math.log2(2 * outlier / reach[-1]))
        growth = 2 ** max(2, math.ceil(doublings / _MAX_OUTLIER_PIECES))
        farthest = reach[-1] * 2**doublings
        while reach[-1] < farthest:
            reach.append(min(reach[-1] * growth, farthest))
    if outlier > width / 2:
        unit = power_of_ten(outlier / 20)
        near = [floor_multiple(outlier * share, unit) for share in _OUTLIER_KNOTS]
        reach = sorted([*near, *(d for d in reach if not near[0] <= d <= near[-1])])
    if reach[-1] <= limit:
        return reach
    return [distance for distance in reach if 2 * distance <= limit] + ([limit] if limit else [])


def floor_multiple(value: sp.Rational, unit: sp.Rational) -> sp.Rational:
    """The largest multiple of ``unit`` that is at most ``value``."""
    return sp.floor(value / unit) * unit
