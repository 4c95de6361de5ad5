"""Knots where the fitted densities change quickly, found by halving a column's body.

Halving keeps the widths dyadic, and so keeps exact results short.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from symmop.core.columns import Floats
from symmop.learn.data.transforms import ColumnScale
from symmop.mop.lines import Lattice

# Every body is first cut into this many even pieces, so that no stretch is ignored.
MIN_PIECES = 8
# Bounds the cost of queries. It is also the most that a P-spline's child gets.
MAX_BODY_PIECES = 160
# Of one piece. Without a bound, tied values would draw ever narrower pieces.
_MAX_HALVINGS = 30
# A piece's gain is also averaged over this many rows' share of the body, on each side.
_GAP_ROWS = 4
# Of the body. The first piece of a tail is four times as wide.
_NARROW_END = 1 / 32


@dataclass(frozen=True, eq=False)
class Detail:
    """How fine the knots of one variable must be, and where.

    Entry k says that the share ``shares[k]`` of a density lies at ``places[k]``, and changes there
    over a distance of 1 / ``rates[k]``.
    """

    places: Floats
    rates: Floats
    shares: Floats

    @classmethod
    def of(cls, places: Floats, rates: Floats, shares: Floats) -> Detail:
        """Take a place for each row, and a rate and a share for each row and base model."""
        kept = shares > 0.003
        return cls(places[np.nonzero(kept)[0]], rates[kept], shares[kept] / len(places))

    @classmethod
    def merge(cls, details: Sequence[Detail]) -> Detail:
        """Join the entries of several details, in order of place."""
        columns = np.hstack([[d.places, d.rates, d.shares] for d in details])
        return cls(*columns[:, np.argsort(columns[0])])

    def loss(self, width: float) -> float:
        """The nats a row that quadratic pieces of this width would lose."""
        return float(self.shares @ quadratic_loss(width * self.rates))


def quadratic_loss(relative_width: Floats) -> Floats:
    """The nats that quadratic pieces lose on a normal density, by their width over its sd."""
    return 0.15 * np.log1p(np.square(np.square(relative_width / 2.4)))


def joint_loss(losses: Floats) -> Floats:
    """The loss in all, from those along each variable, which are on the first axis.

    Heavy blurs merge into one, which costs the log of its width: a single loss over 0.6.
    """
    return np.minimum(losses.sum(axis=0), losses.max(axis=0) / 0.6)


def _step_loss(relative_width: Floats) -> Floats:
    """The same for constant pieces, which a count has."""
    return 0.5 * np.log1p(np.square(relative_width) / 12)


class Refinement:
    """The order in which to halve a body's pieces, each time where that gains most.

    Neighbouring pieces differ in width by a factor of two at most. It ends at ``most`` pieces,
    or once no piece is near to being worth the ``price``.
    """

    def __init__(
        self, scale: ColumnScale, details: Sequence[Detail], most: int, price: float = -np.inf
    ) -> None:
        self.extent = extent = scale.extent
        self._is_free = price > -np.inf
        self._loss, self._narrowest = quadratic_loss, 0.5**_MAX_HALVINGS
        if isinstance(scale.line, Lattice):
            self._loss, self._narrowest = _step_loss, extent.step / extent.width
        merged = Detail.merge(details)
        self._places = (merged.places - float(extent.low)) / extent.width
        self._rates, self._shares = merged.rates * extent.width, merged.shares
        # New rows fall in the chance gaps between a few rows, too.
        self._gap = _GAP_ROWS / len(np.unique(self._places)) if len(self._places) else 0
        self._cuts: list[float] = []
        self._gains: list[float] = []
        self._halve(most, price)

    def pieces(self, price: float) -> int:
        """The number of pieces that is best if each one costs ``price`` nats a row."""
        profits = np.cumsum(np.array(self._gains) - price)[MIN_PIECES - 2 :]
        return MIN_PIECES + int(np.argmax(profits))

    def knots(self, pieces: int) -> tuple[sp.Rational, ...]:
        """The exact knots of that many pieces in the body, and of the tails beyond it.

        A B-spline that spans a narrow piece and a wide tail would carry the last rows far out. So
        there, unless the number was fixed, one of the pieces goes to the start of the tail.
        """
        low, high, wanted = self.extent.low, self.extent.high, self._cuts[: pieces - 1]
        sides = (low, self.extent.below[-1:], 0), (high, self.extent.above[:1], 1)
        steps = [
            end + (knot - end) / 4
            for end, tail, side in sides
            for knot in tail
            if self._is_free and any(abs(cut - side) <= _NARROW_END for cut in wanted)
        ]
        cuts = map(sp.Rational, wanted[: len(wanted) - len(steps)])
        even = (sp.Rational(k, pieces) for k in range(1, pieces))
        inner = (low + (high - low) * cut for cut in (even if pieces < MIN_PIECES else cuts))
        knots = (*self.extent.below, low, *inner, high, *steps, *self.extent.above)
        return tuple(sorted(knots, key=sp.QQ.from_sympy))

    def _halve(self, most: int, price: float) -> None:
        ends, widths, gains = [0.0, 1.0], [1.0], [0.0]
        while len(gains) < MIN_PIECES or (len(gains) < most and max(gains) > price / 2):
            worth = widths if len(gains) < MIN_PIECES else gains
            at = worth.index(max(worth))
            while wider := [
                i for i in (at - 1, at + 1) if 0 <= i < len(gains) and widths[i] > widths[at]
            ]:
                at = wider[0]
            low, high = ends[at : at + 2]
            middle = (low + high) / 2
            self._cuts.append(middle)
            self._gains.append(gains[at])
            ends.insert(at + 1, middle)
            widths[at : at + 1] = [middle - low] * 2
            gains[at : at + 1] = self._gain(low, middle), self._gain(middle, high)

    def _gain_near(self, low: float, high: float, margin: float) -> float:
        """That gain, as the rows within a margin of the piece show it."""
        rows = slice(*self._places.searchsorted([low - margin, high + margin]))
        relative = (high - low) * self._rates[rows]
        gain = float(self._shares[rows] @ (self._loss(relative) - self._loss(relative / 2)))
        return gain * (high - low) / (high - low + 2 * margin)

    def _gain(self, low: float, high: float) -> float:
        """The nats a row that halving a piece would gain. Its splines reach past its ends."""
        width = high - low
        if width <= self._narrowest:
            return -1.0
        gain = max(
            self._gain_near(low, high, margin) for margin in {width / 2, max(width / 2, self._gap)}
        )
        # The tiny last term makes the widest piece win where there is nothing else to gain.
        return gain + 1e-9 * width


def share_out(
    refinements: Mapping[str, Refinement],
    price: float,
    affordable: Callable[[dict[str, int]], bool],
) -> dict[str, int]:
    """Choose each variable's number of pieces, given what a piece costs in nats a row.

    If the result is not affordable, the price is raised by bisection until it is.
    """

    def at(price: float) -> dict[str, int]:
        return {name: refinement.pieces(price) for name, refinement in refinements.items()}

    wanted = at(price)
    if affordable(wanted):
        return wanted
    prices = price * 1.1 ** np.arange(1, 128)
    pieces = at(prices[bisect_left(prices[:-1], True, key=lambda dearer: affordable(at(dearer)))])
    # The variables that the limit does not bind on need not have paid.
    for name in wanted:
        if pieces[name] < wanted[name] and affordable(restored := pieces | {name: wanted[name]}):
            pieces = restored
    return pieces
