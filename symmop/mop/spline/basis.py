"""The B-splines of one variable, exactly and in floats.

There are three views of the knots:

- `knots` are a_0 <= ... <= a_L as given. Inner ones may be repeated.
- `breaks` are the distinct knots, where one polynomial piece ends and the next begins.
- `knot_vector` is `knots` with the order - 1 further knots beyond each end.

This is the fast route to Equation (2), for learning and inference. It sums the truncated powers in
QQ, once for each pattern of knots. `bspline.py` gets the same polynomials from Heaviside steps.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike, NDArray
from sympy import QQ

from symmop.core.boxes import LINE, Span, intersect, is_bounded
from symmop.core.columns import Floats
from symmop.core.errors import ModelError
from symmop.core.numbers import rational, to_float
from symmop.mop.polynomial.horner import kernel, locate, nudge, parts_for, slab_edges
from symmop.mop.polynomial.local_form import FractionArray, areas, moments_on
from symmop.mop.polynomial.poly import Scalar
from symmop.mop.spline.truncated_powers import (
    checked_knots,
    checked_order,
    coefficients_below,
    pad_knots,
    truncated_powers,
)


class BasisPiece(NamedTuple):
    """The `order` B-splines that are non-zero on one interval.

    `first` is the index of the first of them. `matrix[j, k]` is the coefficient of u^k in the j-th,
    where u runs from 0 to 1 across the `span`.
    """

    span: Span
    first: int
    matrix: FractionArray


class FloatPieces(NamedTuple):
    """A basis in floats, with one row for each slab between two `edges`.

    The slabs are the intervals between knots, which are cut further at high orders, and the two
    half-lines beyond the ends.
    """

    edges: Floats
    first: NDArray[np.intp]
    anchors: Floats
    scales: Floats
    coefficients: Floats  # [slab, function, power of (x - anchor) * scale]


@lru_cache(maxsize=8192)
def _unit_polynomials(window: tuple[Scalar, ...]) -> FractionArray:
    """Equation (2) on the interval [0, 1), for the B-splines on the 2 * order knots around it."""
    order = len(window) // 2
    splines = (truncated_powers(window[i : i + order + 1]) for i in range(order))
    return FractionArray.of([coefficients_below(terms, window[order:], order) for terms in splines])


@lru_cache(maxsize=1024)
def _unit_floats(window: tuple[Scalar, ...]) -> Floats:
    """The same polynomials in floats, expanded about the start of each slab of the interval."""
    parts = parts_for(len(window) // 2 - 1)
    starts = (sp.Rational(k, parts) for k in range(parts))
    return np.array([_unit_polynomials(window).rescale(1, u, sp.S.One).floats() for u in starts])


@dataclass(frozen=True)
class Basis:
    """The L + order - 1 B-splines on rational knots a_0 <= ... <= a_L, for x in [a_0, a_L].

    Each repeat of an inner knot takes away one continuous derivative there; `order` of them allow a
    jump. `ends` is "clamped" or "extended". If `normalized`, each function is divided by its
    integral over [a_0, a_L], as a child needs. With `constant_extension`, each function keeps its
    end value beyond the ends, as a parent needs. Otherwise it is 0 there.

    >>> from symmop.mop.spline.basis import Basis
    >>> Basis([0, 1, 2], order=3).at("1/2")
    (0, (1/4, 5/8, 1/8))
    """

    knots: Sequence[sp.Rational]
    order: int
    ends: str = "clamped"
    normalized: bool = False
    constant_extension: bool = False

    def __post_init__(self) -> None:
        order = checked_order(self.order, self.ends)
        knots = tuple(rational(knot, "a knot") for knot in checked_knots(self.knots, order))
        object.__setattr__(self, "order", order)
        object.__setattr__(self, "knots", knots)

    def __reduce__(self) -> tuple[object, ...]:
        return Basis, (self.knots, self.order, self.ends, self.normalized, self.constant_extension)

    def __hash__(self) -> int:
        # Every query looks bases up, and SymPy is slow to hash all the knots.
        return hash((self.knots[0], self.knots[-1], self.size))

    def __repr__(self) -> str:
        low, high = to_float(self.knots[0]), to_float(self.knots[-1])
        return f"<Basis: {self.size} B-splines of order {self.order} on [{low:g}, {high:g}]>"

    @property
    def size(self) -> int:
        """The number of functions."""
        return len(self.knots) + self.order - 2

    @property
    def support(self) -> Span:
        """The span outside which every function is 0."""
        return LINE if self.constant_extension else (self.knots[0], self.knots[-1])

    @cached_property
    def breaks(self) -> tuple[sp.Rational, ...]:
        """The distinct knots. Interval i is [breaks[i], breaks[i + 1])."""
        return tuple(dict.fromkeys(self.knots))

    @cached_property
    def knot_vector(self) -> tuple[sp.Rational, ...]:
        """All size + order knots. Function j lives between entries j and j + order."""
        return tuple(map(QQ.to_sympy, self._knot_vector_qq))

    @cached_property
    def greville(self) -> tuple[sp.Rational, ...]:
        """Each function's Greville point: the mean of its inner knots; at order 1, its middle."""
        vector, skip = self._knot_vector_qq, int(self.order > 1)
        windows = (vector[j + skip : j + self.order + 1 - skip] for j in range(self.size))
        return tuple(QQ.to_sympy(sum(window) / len(window)) for window in windows)

    @cached_property
    def integrals(self) -> tuple[sp.Rational, ...]:
        """Each function's integral from the first knot to the last; all 1 if `normalized`."""
        if self.normalized:
            return (sp.S.One,) * self.size
        return tuple(map(QQ.to_sympy, self._masses))

    def integrals_between(self, lower: sp.Expr, upper: sp.Expr) -> tuple[sp.Rational, ...]:
        """Each function's integral from `lower` up to `upper`, which are rational or infinite."""
        totals = [sp.S.Zero] * self.size
        for span, first, matrix in self.local_pieces:
            if (part := intersect(span, (lower, upper))) is None:
                continue
            if not is_bounded(part):
                raise ModelError(
                    "the integral diverges, since the spline is constant beyond its knots; "
                    "give finite limits"
                )
            if part != span and is_bounded(span):
                width = span[1] - span[0]
                matrix = matrix.rescale(1, (part[0] - span[0]) / width, (part[1] - part[0]) / width)
            for j, area in enumerate(areas(matrix), first):
                totals[j] += area * (part[1] - part[0])
        return tuple(totals)

    def moments(self, power: int) -> list[sp.Rational]:
        """The integral of x^power times each function, from the first knot to the last."""
        totals = [sp.S.Zero] * self.size
        for span, first, matrix in (piece for piece in self.local_pieces if is_bounded(piece.span)):
            column = matrix.apply(1, moments_on(span, power, self.order))
            for j, weight in enumerate(column.weights.flat, first):
                totals[j] += column.entry(weight)
        return totals

    @cached_property
    def local_pieces(self) -> tuple[BasisPiece, ...]:
        """The polynomials on each interval, and on both half-lines if the basis extends to them."""
        inner, spans = [], pairwise(self.breaks)
        for span, first, window in zip(spans, self._first_indices, self._local_knots, strict=True):
            weights, denominator = _unit_polynomials(window)
            if self.normalized:
                scale = FractionArray.of([1 / m for m in self._masses[first : first + self.order]])
                weights = weights * scale.weights[:, None]
                denominator *= scale.denominator
            inner.append(BasisPiece(span, first, FractionArray(weights, denominator)))
        if not self.constant_extension:
            return tuple(inner)
        (low, _), _, start = inner[0]
        (_, high), last, end = inner[-1]
        below = BasisPiece((-sp.oo, low), 0, start.at(1, sp.S.Zero))
        return (below, *inner, BasisPiece((high, sp.oo), last, end.at(1, sp.S.One)))

    @cached_property
    def global_pieces(self) -> tuple[tuple[sp.Expr, sp.Expr, int, list[list[Scalar]]], ...]:
        """The same pieces in x itself, as (low, high, first, coefficients of 1, x, x^2, ...)."""
        found = []
        for span, first, matrix in self.local_pieces:
            weights, denominator = matrix.unscale(1, span)
            zeros = [QQ(0)] * (self.order - weights.shape[1])
            found.append((*span, first, [[QQ(c, denominator) for c in r] + zeros for r in weights]))
        return tuple(found)

    def at(self, value: object) -> tuple[int, tuple[sp.Rational, ...]]:
        """Evaluate the basis exactly at a rational point.

        Only `order` functions can be non-zero there. Return the index of the first, and their
        values.
        """
        point = QQ.from_sympy(rational(value, "the point"))
        cuts = self._breaks_qq
        if self.constant_extension:
            point = min(max(point, cuts[0]), cuts[-1])
        if not cuts[0] <= point <= cuts[-1]:
            return 0, (sp.S.Zero,) * self.order
        interval = min(bisect_right(cuts, point), len(cuts) - 1) - 1
        _, first, matrix = self.local_pieces[interval + self.constant_extension]
        u = (point - cuts[interval]) / (cuts[interval + 1] - cuts[interval])
        values = matrix.at(1, QQ.to_sympy(u))
        return first, tuple(map(values.entry, values.weights.flat))

    def design(self, points: ArrayLike) -> tuple[NDArray[np.intp], Floats]:
        """Evaluate the basis at n floats, as `at` does at one point.

        Return the n first indices, and the values as an (n, order) array.
        """
        points = np.asarray(points, dtype=float)
        edges, first, anchors, scales, coefficients = self.float_pieces
        slab = locate(edges, points)
        u = (points.clip(edges[0], edges[-1]) - anchors[slab]) * scales[slab]
        horner = kernel(tuple((power,) for power in range(self.order)))
        values = np.empty((*points.shape, self.order))
        for j in range(self.order):
            values[..., j] = horner(u, *coefficients[:, j].T.take(slab, axis=1))
        values[np.isnan(points)] = np.nan
        # Rounding can leave -1e-17 where a function falls to 0.
        return first[slab], np.maximum(values, 0, out=values)

    def matrix(self, points: ArrayLike) -> Floats:
        """The values of all the functions at n floats, as an (n, size) array."""
        first, values = self.design(points)
        matrix = np.zeros((len(first), self.size))
        np.put_along_axis(matrix, first[:, None] + np.arange(self.order), values, axis=1)
        return matrix

    @cached_property
    def float_pieces(self) -> FloatPieces:
        """The polynomials in floats, each about the float nearest to its slab's left end."""
        parts = parts_for(self.order - 1)
        anchors, scales, misses = [], [], []
        for low, high in pairwise(self._breaks_qq):
            for start in (low + (high - low) * k / parts for k in range(parts)):
                anchors.append(int(start.numerator) / int(start.denominator))
                scales.append(float(1 / (high - low)))
                misses.append(float((QQ(*anchors[-1].as_integer_ratio()) - start) / (high - low)))
        coefficients = np.zeros((len(anchors) + 2, self.order, self.order))
        coefficients[1:-1] = np.concatenate(list(map(_unit_floats, self._local_knots)))
        nudge(coefficients[1:-1].T, np.array(misses))
        if self.constant_extension:
            for end, u in ((0, sp.S.Zero), (-1, sp.S.One)):
                values = _unit_polynomials(self._local_knots[end]).at(1, u)
                coefficients[end, :, 0] = values.floats().flat
        first = np.pad(np.repeat(self._first_indices, parts), 1, mode="edge")
        if self.normalized:
            alive = first[:, None] + np.arange(self.order)
            coefficients /= np.array(self._masses, dtype=float)[alive, None]
        cuts = [*anchors, to_float(self.knots[-1])]
        edges, origins = slab_edges(cuts, cuts[-1]), np.array([cuts[0], *cuts])
        return FloatPieces(edges, first, origins, np.pad(scales, 1), coefficients)

    @cached_property
    def _knot_vector_qq(self) -> tuple[Scalar, ...]:
        return pad_knots([QQ.from_sympy(knot) for knot in self.knots], self.order, self.ends)

    @cached_property
    def _breaks_qq(self) -> tuple[Scalar, ...]:
        return tuple(map(QQ.from_sympy, self.breaks))

    @cached_property
    def _first_indices(self) -> tuple[int, ...]:
        """For each interval, the index of the first function that is non-zero on it."""
        return tuple(j for j, (low, high) in enumerate(pairwise(self.knots)) if low != high)

    @cached_property
    def _local_knots(self) -> tuple[tuple[Scalar, ...], ...]:
        """The knots around each interval, in the coordinate that makes it [0, 1)."""
        windows = (self._knot_vector_qq[j : j + 2 * self.order] for j in self._first_indices)
        pairs = zip(windows, pairwise(self._breaks_qq), strict=True)
        return tuple(tuple((t - a) / (b - a) for t in window) for window, (a, b) in pairs)

    @cached_property
    def _masses(self) -> tuple[Scalar, ...]:
        """The integral of each B-spline over the domain. Extended ones have mass outside it too."""
        vector, order = self._knot_vector_qq, self.order
        if self.ends == "clamped":
            return tuple((vector[j + order] - vector[j]) / order for j in range(self.size))
        masses = [QQ(0)] * self.size
        for first, window in zip(self._first_indices, self._local_knots, strict=True):
            width = vector[first + order] - vector[first + order - 1]
            for j, area in enumerate(areas(_unit_polynomials(window)), first):
                masses[j] += width * QQ.from_sympy(area)
        return tuple(masses)
