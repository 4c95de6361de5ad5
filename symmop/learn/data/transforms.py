"""Two ways to standardise a continuous column: linearly, or after an asinh warp."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import sympy as sp

from symmop.core.columns import Flags, Floats
from symmop.core.numbers import rational
from symmop.learn.data.support import ORDER, Extent, Range, choose_extent, power_of_ten
from symmop.learn.data.ties import find_lattice, find_ties, jitter
from symmop.mop.lines import Atoms, Lattice, Line
from symmop.mop.spline.basis import Basis

# In body widths. With a bend so far away, asinh is linear to the last digit.
_LINEAR_BEND = 1e9
# In nats a row. A warp adds a regression to every fit, so it must gain clearly.
_MIN_WARP_GAIN = 0.15
# Of the rows. An effect for every small tie would only add noise to the regressions.
_EFFECT_SHARE = 0.15
# A value of a count with this share of the rows has a piece to itself.
_OWN_PIECE_SHARE = 0.04
# This many quantiles stand for a column while its warp is chosen, to bound the time.
_QUANTILES = 2000
# In standard units, so that a child that copies its parent still has a spread.
_MIN_SPREAD = 1e-4


@dataclass(frozen=True)
class AsinhTransform:
    """The map u(x) = (asinh((x - origin) / bend) - centre) / spread.

    It is linear within ``bend`` of the origin and logarithmic beyond. Unlike a logarithm, it takes
    zero and negative values.
    """

    origin: float
    bend: float
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, values: Floats, origin: float, bend: float) -> AsinhTransform:
        """The transform that gives these values mean 0 and variance 1."""
        warped = cls(origin, bend)(values)
        return cls(origin, bend, float(warped.mean()), float(warped.std()))

    def __call__(self, values: Floats) -> Floats:
        return (np.arcsinh((values - self.origin) / self.bend) - self.centre) / self.spread

    def inverse(self, levels: Floats) -> Floats:
        """The x at which u takes these values."""
        return self.origin + self.bend * np.sinh(levels * self.spread + self.centre)

    def slope(self, values: Floats | float) -> Floats:
        """du/dx."""
        return 1 / (np.hypot(values - self.origin, self.bend) * self.spread)


@dataclass(frozen=True, eq=False)
class ColumnScale:
    """A column's support and point masses, and two ways to standardise it.

    ``linear`` is (x - mean) / sd. ``warped`` applies asinh first, and equals ``linear`` unless that
    makes the column clearly more normal. ``line`` is None for a plain density. ``ties`` are the
    values that have a probability of their own. Those among ``effects`` also act on a child in a
    way of their own.
    """

    extent: Extent
    linear: AsinhTransform
    warped: AsinhTransform
    low: float  # of the body
    width: float
    min_bandwidth: float  # the least spread that a fit may claim, lest it be flattered by ties
    line: Line | None = None
    ties: Floats = field(default_factory=lambda: np.zeros(0))
    effects: Floats = field(default_factory=lambda: np.zeros(0))
    frequent: tuple[sp.Rational, ...] = ()  # the values of a count that have a piece to themselves
    smooth: ColumnScale | None = None  # of the values that are no ties, if there is a line

    @classmethod
    def of(
        cls, name: str, values: Floats, domain: Range | None = None, kind: str | None = None
    ) -> ColumnScale:
        """Measure finite values that are not all equal. ``kind`` is their declared type, if any."""
        extent, lattice = choose_extent(values, domain), find_lattice(name, values, kind)
        extent = extent.on_cells(lattice.width) if lattice else extent
        body = np.sort(values[extent.contains(values)])
        scale, ties = cls._of_body(body, extent), find_ties(body, lattice, kind)
        rest = body[~np.isin(body, ties)]
        # A tie inside the range is most often a habit of rounding, unless it is 0 or very common.
        is_common = (body[:, None] == ties).mean(axis=0) >= _EFFECT_SHARE
        scale = replace(
            scale, ties=ties, effects=ties[is_common | np.isin(ties, (0, *body[[0, -1]]))]
        )
        if lattice:
            steps, counts = np.unique(np.rint(body / extent.step).astype(int), return_counts=True)
            is_tie = np.isin(lattice.values(steps * extent.step), ties)
            frequent = steps[is_tie | (counts >= _OWN_PIECE_SHARE * len(body))]
            scale = replace(
                scale, line=lattice, frequent=(*(int(k) * lattice.width for k in frequent),)
            )
            # The jitter takes the place of the least bandwidth.
            spread = cls._of_body(np.sort(jitter(rest, extent.step)), extent)
            smooth = replace(
                scale, linear=spread.linear, warped=spread.warped, min_bandwidth=extent.step / 10
            )
            return replace(scale, smooth=smooth)
        if not len(ties):
            return scale
        line = Atoms(tuple(map(rational, ties)), extent.ends[0], power_of_ten(extent.width / 4))
        return replace(scale, line=line, smooth=cls._of_body(rest, extent))

    @classmethod
    def _of_body(cls, body: Floats, extent: Extent) -> ColumnScale:
        if not len(body) or body[0] == body[-1]:
            body = np.array([extent.low, extent.high], dtype=float)
        linear = AsinhTransform.of(body, float(body[0]), _LINEAR_BEND * extent.width)
        # A column of few values keeps them apart as bumps.
        min_bandwidth = min(0.7 * _effective_step(body, extent.step), extent.width / 20)
        warped = _most_normal_transform(body, linear, extent.step)
        return cls(extent, linear, warped, float(extent.low), extent.width, min_bandwidth)

    def transform(self, warped: bool) -> AsinhTransform:
        return self.warped if warped else self.linear

    @cached_property
    def hard_edges(self) -> tuple[float, ...]:
        """The walls, and the ends of the domain that lie so near that a fit would spill over."""
        ends = map(float, sorted({*self.extent.ends, *self.extent.walls}))
        near = [end for end in ends if -0.1 < (end - self.low) / self.width < 1.1]
        middle = self.low + self.width / 2
        return (*[end for end in near if end < middle][-1:], *[e for e in near if e > middle][:1])

    def on_effects(self, values: Floats) -> Flags:
        """Whether each value (a row) is each tie that has an effect (a column)."""
        return np.asarray(values[:, None] == self.effects)

    def basis(self, knots: Sequence[sp.Rational], order: int, held: bool = False) -> Basis:
        """The B-splines on these knots, with a jump at each wall. Those of a count are steps."""
        if not isinstance(self.line, Lattice):
            jumps = self.extent.walls * (order - 1)
            return Basis(
                sorted((*knots, *jumps), key=sp.QQ.from_sympy), order, constant_extension=held
            )
        step = self.line.width
        edges = {(sp.floor(knot / step) + sp.S.Half) * step for knot in knots}
        edges.update(value + side * step / 2 for value in self.frequent for side in (-1, 1))
        return Basis(sorted(edges, key=sp.QQ.from_sympy), 1, constant_extension=held)

    def basis_size(self, pieces: int, order: int = ORDER) -> int:
        """At most how many functions `with_cells` has, for that many pieces in the body."""
        tails = len(self.extent.below) + len(self.extent.above)
        if isinstance(self.line, Lattice):
            cells = round(self.width / self.extent.step)
            return tails + min(cells, pieces + len(self.frequent) + len(self.ties) + 1)
        return pieces + tails + (order - 1) * (1 + len(self.extent.walls)) + order * len(self.ties)

    def with_cells(self, basis: Basis) -> Basis:
        """The basis on the column's line: with a cell for each point mass beside the density."""
        return self.line.extend(basis) if isinstance(self.line, Atoms) else basis

    def min_spread(self, transform: AsinhTransform) -> float:
        """The least spread that a fit may claim, in the units of the transform."""
        return max(self.min_bandwidth * float(transform.slope(transform.origin)), _MIN_SPREAD)

    def clip(self, values: Floats) -> Floats:
        """Bring far outliers in, so that they neither bend a fit nor are extrapolated to."""
        return values.clip(self.low - self.width / 8, self.low + self.width * 9 / 8)


def _effective_step(ordered: Floats, step: float) -> float:
    """The unit that values were rounded to in effect: more than ``step``, if round ones abound.

    A value that a share p of its neighbourhood's rows take stands for that share of its width.
    """
    if not step:
        return 0.0
    reach = 4.5 * step
    nearby = np.searchsorted(ordered, ordered + reach) - np.searchsorted(ordered, ordered - reach)
    ties = np.searchsorted(ordered, ordered, "right") - np.searchsorted(ordered, ordered)
    shares = (ties - 1) / np.maximum(nearby - 1, 1)
    # A value that holds most of its neighbourhood is a point mass, which rounding does not explain.
    heaped = shares[(shares < 0.5) & (nearby > 9)]
    return step * max(1.0, 9 * float(np.quantile(heaped, 0.6))) if len(heaped) else step


def _most_normal_transform(ordered: Floats, linear: AsinhTransform, step: float) -> AsinhTransform:
    """The transform u that maximises the normal likelihood, which is the mean of log du/dx.

    The linear one is kept unless a warp is clearly better.
    """
    probes = ordered[np.linspace(0, len(ordered) - 1, min(len(ordered), _QUANTILES)).astype(int)]
    bends = 0.5 ** np.arange(-1, 24) / linear.slope(linear.origin)
    # Bending more tightly than the first few rows are spaced would fit those rows alone.
    origins = (probes[0], np.median(probes), probes[-1])
    trials = [
        (at, b) for at in origins for b in bends[bends > max(2 * step, _nearness(probes, at))]
    ]
    if not trials:
        return linear
    starts, lengths = np.transpose(trials)[..., None]
    spreads = np.arcsinh((probes - starts) / lengths).std(axis=1)
    misfits = np.log(np.hypot(probes - starts, lengths)).mean(axis=1) + np.log(spreads)
    best = AsinhTransform.of(probes, *map(float, trials[misfits.argmin()]))
    gain = np.log(best.slope(probes) / linear.slope(probes)).mean()
    return best if gain > _MIN_WARP_GAIN + 3 / len(probes) else linear


def _nearness(values: Floats, origin: float) -> float:
    """The distance from the origin within which a few different values lie."""
    distances = np.unique(np.abs(values - origin))
    return float(distances[min(3, len(distances) - 1)])
