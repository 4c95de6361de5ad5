"""Pieces in their own coordinates, as arrays of integers.

On a box, u = (x - low) / (high - low) runs from 0 to 1 along each axis. In those coordinates
floats keep their digits and Bernstein coefficients bound the values, and integer arrays over
one denominator are far quicker than fractions with hundreds of digits.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import lcm, prod
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from mpmath.libmp import to_rational
from numpy.typing import NDArray
from sympy import QQ

from symmop.core.boxes import Box, Span, is_bounded, point_in
from symmop.core.display.text import text
from symmop.core.errors import ModelError, listed
from symmop.core.intervals import enclose, is_zero
from symmop.core.limits import require
from symmop.mop.polynomial.piece import Piece
from symmop.mop.polynomial.poly import Variables, degrees, from_field, from_terms, terms_of, tidy


class FractionArray(NamedTuple):
    """An exact array, stored as `weights / denominator`.

    Rational entries are Python integers over one common denominator. Otherwise the weights are
    SymPy expressions, and the denominator is 1. Most methods read the array as a polynomial: the
    entry at (k_1, ..., k_d) is the coefficient of u_1^k_1 ... u_d^k_d.
    """

    weights: NDArray[Any]
    denominator: int

    @classmethod
    def of(cls, values: object) -> FractionArray:
        """From nested lists of fractions of any type, or of SymPy expressions."""
        array = np.array(values, dtype=object)
        if any(isinstance(value, sp.Basic) and not value.is_Rational for value in array.flat):
            return cls(array, 1)
        denominator = lcm(*(int(value.denominator) for value in array.flat))
        weights = [int(v.numerator) * (denominator // int(v.denominator)) for v in array.flat]
        return cls(np.array(weights, dtype=object).reshape(array.shape), denominator)

    @property
    def is_rational(self) -> bool:
        """Whether the weights are integers."""
        return not isinstance(self.weights.flat[0], sp.Basic)

    @property
    def is_zero(self) -> bool:
        """Whether every entry is provably 0."""
        weights = self.weights.flat
        return not any(weights) if self.is_rational else all(map(is_zero, weights))

    def entry(self, weight: int | sp.Expr) -> sp.Expr:
        """The exact value that one of the weights stands for."""
        return sp.Rational(weight, self.denominator) if self.is_rational else weight

    def apply(self, axis: int, matrix: FractionArray) -> FractionArray:
        """Multiply along one axis by a matrix, whose rows match the entries along that axis."""
        weights = (self.weights.swapaxes(axis, -1) @ matrix.weights).swapaxes(axis, -1)
        denominator = self.denominator * matrix.denominator
        if self.is_rational and matrix.is_rational:
            return FractionArray(weights, denominator)
        exprs = [tidy(weight * sp.Rational(1, denominator)) for weight in weights.flat]
        return FractionArray.of(np.array(exprs, dtype=object).reshape(weights.shape))

    def rescale(self, axis: int, start: sp.Expr, width: sp.Expr) -> FractionArray:
        """Change the variable t of one axis to u, where t = start + width * u (Horner's rule)."""
        layers = self.weights.swapaxes(axis, 0)
        if len(layers) == 1:
            return self
        if in_integers := self.is_rational and start.is_Rational and width.is_Rational:
            (start, width), unit = FractionArray.of([start, width])
        else:
            layers, unit = layers * sp.Rational(1, self.denominator), 1
        result = layers[-1:]
        for k in range(1, len(layers)):
            lower, result = result, np.concatenate([layers[-k - 1 : -k] * unit**k, result * width])
            result[:-1] += lower * start
            result = result if in_integers else np.frompyfunc(tidy, 1, 1)(result)
        weights, denominator = result.swapaxes(axis, 0), self.denominator * unit**k
        return FractionArray(weights, denominator) if in_integers else FractionArray.of(weights)

    def unscale(self, axis: int, span: Span) -> FractionArray:
        """Change the variable u of one axis back to x, where u = (x - low) / (high - low)."""
        low, high = span
        if not is_bounded(span):
            return self
        return self.rescale(axis, low / (low - high), 1 / (high - low))

    def at(self, axis: int, u: sp.Expr) -> FractionArray:
        """Give the variable of one axis a value. The axis stays, with length 1."""
        return self.apply(axis, FractionArray.of([[u**k] for k in range(self.weights.shape[axis])]))

    def affine(self, factor: sp.Expr, constant: sp.Expr) -> FractionArray:
        """The polynomial factor * p + constant, where p is this one."""
        if self.is_rational and factor.is_Rational and constant.is_Rational:
            weights = self.weights * int(factor.p * constant.q)
            weights.flat[0] += int(constant.p * factor.q) * self.denominator
            return FractionArray(weights, self.denominator * int(factor.q * constant.q))
        values = [tidy(self.entry(weight) * factor) for weight in self.weights.flat]
        values[0] = tidy(values[0] + constant)
        return FractionArray.of(np.array(values, dtype=object).reshape(self.weights.shape))

    def antiderivative(self) -> FractionArray:
        """The integral from 0 to u of a polynomial in one variable."""
        multiple = lcm(*range(1, len(self.weights) + 1))
        raised = (weight * (multiple // k) for k, weight in enumerate(self.weights, 1))
        weights = [self.weights[0] * 0, *raised]
        if self.is_rational:
            return FractionArray(np.array(weights, dtype=object), self.denominator * multiple)
        return FractionArray.of([weight / multiple for weight in weights])

    def value(self, point: Sequence[sp.Expr]) -> sp.Expr:
        """The value of the polynomial at a point."""
        result = self
        for axis, u in enumerate(point):
            result = result.at(axis, u)
        return result.entry(result.weights.item())

    def to_rational(self, bits: int = 256) -> tuple[FractionArray, sp.Rational]:
        """Rational entries close to these, and a bound on the sum of the errors."""
        if self.is_rational:
            return self, sp.S.Zero
        lows, highs = zip(*(_rational_bounds(w, bits) for w in self.weights.flat), strict=True)
        near = FractionArray.of(np.array(lows, dtype=object).reshape(self.weights.shape))
        return near, sp.Add(*highs) - sp.Add(*lows)

    def floats(self) -> NDArray[np.float64]:
        """The entries as floats."""
        near, _ = self.to_rational()
        try:
            return np.asarray(near.weights / near.denominator, dtype=float)
        except OverflowError:
            raise ModelError("the values are too large for floats; rescale them") from None


def check_numeric(symbols: set[sp.Symbol]) -> None:
    """Refuse to go on in floats while there are parameters without values."""
    if names := sorted(found.name for found in symbols):
        raise ModelError(f"no value for {listed(names)}; substitute numbers first")


def _rational_bounds(number: sp.Expr, bits: int) -> tuple[sp.Rational, sp.Rational]:
    if number.is_Rational:
        return number, number
    check_numeric(number.free_symbols)
    interval = enclose(number, bits)
    if interval is None:
        # A function without interval arithmetic: trust SymPy's own count of correct digits.
        near = number.evalf(80, maxn=2000)
        if not near.is_Number:
            raise ModelError(f"{text(number)} has no numerical value")
        middle = sp.Rational(near)
        return middle - abs(middle) / 10**70, middle + abs(middle) / 10**70
    low, high = (sp.Rational(*map(int, to_rational(end))) for end in interval._mpi_)
    return low, high


class LocalPatch(NamedTuple):
    """A piece in local coordinates: a box, and a polynomial in u, which runs from 0 to 1 on it."""

    box: Box
    coefficients: FractionArray

    @classmethod
    def of(cls, piece: Piece) -> LocalPatch:
        """A piece, moved to its own coordinates."""
        shape = tuple(degree + 1 for degree in degrees(piece.poly))
        # An exact entry costs about what 100 floats do.
        require("tensor_cells", 100 * prod(shape), "a piece with these degrees")
        dense = np.full(shape, sp.S.Zero, dtype=object)
        for monomial, coefficient in terms_of(piece.poly).items():
            dense[monomial] = coefficient
        coefficients = FractionArray.of(dense)
        for axis, (low, high) in enumerate(piece.box):
            coefficients = coefficients.rescale(axis, low, high - low)
        return cls(piece.box, coefficients)

    def piece(self, variables: Variables) -> Piece:
        """The patch, moved back to the variables themselves."""
        coefficients = self.coefficients
        for axis, span in enumerate(self.box):
            coefficients = coefficients.unscale(axis, span)
        return Piece(self.box, as_poly(coefficients, variables))

    def part(self, axis: int, start: sp.Expr, stop: sp.Expr) -> LocalPatch:
        """The patch on start <= u <= stop along one bounded axis."""
        span = point_in(self.box[axis], start), point_in(self.box[axis], stop)
        box = (*self.box[:axis], span, *self.box[axis + 1 :])
        return LocalPatch(box, self.coefficients.rescale(axis, start, stop - start))

    def moment(self, powers: Sequence[int]) -> sp.Expr:
        """The integral over the box of x_1^powers[0] ... x_d^powers[-1] times the polynomial."""
        result = self.coefficients
        for axis, (span, power) in enumerate(zip(self.box, powers, strict=True)):
            result = result.apply(axis, moments_on(span, power, result.weights.shape[axis]))
        return result.entry(result.weights.item())


@lru_cache(maxsize=4096)
def moments_on(span: Span, power: int, order: int) -> FractionArray:
    """A column with the integral of x^power u^k over a span, for each k below `order`."""
    low, high = span
    monomial = FractionArray(np.array([[0]] * power + [[1]], dtype=object), 1)
    local = _hilbert(order, power + 1).apply(1, monomial.rescale(0, low, high - low))
    return local.affine(high - low, sp.S.Zero)


@lru_cache(maxsize=256)
def _hilbert(rows: int, columns: int) -> FractionArray:
    """The integrals of u^k u^j from 0 to 1."""
    return FractionArray.of([[QQ(1, k + j + 1) for j in range(columns)] for k in range(rows)])


def areas(rows: FractionArray) -> list[sp.Expr]:
    """The integral from 0 to 1 of each row of coefficients of 1, u, u^2, ..."""
    integrals = rows.apply(1, _hilbert(rows.weights.shape[1], 1))
    return list(map(integrals.entry, integrals.weights.flat))


def as_poly(coefficients: FractionArray, variables: Variables) -> sp.Poly:
    """The Poly with this array of coefficients."""
    entries = dict(np.ndenumerate(coefficients.weights))
    if not coefficients.is_rational:
        return from_terms(entries, variables)
    denominator = coefficients.denominator
    return from_field({m: QQ(weight, denominator) for m, weight in entries.items()}, variables)
