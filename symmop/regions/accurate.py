"""Formulas in floats, without the digits that cancellation would cost.

Each operation carries a bound on its rounding error: the running error analysis of Higham (2002),
Accuracy and Stability of Numerical Algorithms, section 3.3. Where the bound is too wide, mpmath
does the same again with as many bits as the bound asks for.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from operator import mul
from typing import Any, TypeAlias

import mpmath
import numpy as np
import sympy as sp
from sympy.polys.rings import PolyElement

from symmop.core.columns import Flags, Floats, Indices
from symmop.core.distribution import log_density
from symmop.core.intervals import float_context
from symmop.core.lambdify import ERROR_FUNCTIONS

#: A value and a bound on its error, in units of the last place of 1: arrays, or mpmath's numbers.
Bounded: TypeAlias = tuple[Any, Any]
Program: TypeAlias = Callable[[Sequence[Any]], Bounded]
Arithmetic: TypeAlias = mpmath.MPContext | None

_LONG = 6  # terms of a polynomial that is worth evaluating by Horner's rule
TIGHT = 2.0**12  # units of the last place, a relative error of 5e-13 at the very worst
_UNDERFLOW = 1e-307  # what a float may lose when it becomes 0, in the same units
_FLOATS: dict[str, Callable[..., Any]] = {
    "exp": np.exp,
    "log": np.log,
    "fabs": np.abs,
    **ERROR_FUNCTIONS,
}
_MPMATH_NAMES = {"Abs": "fabs", "Ei": "ei", "LambertW": "lambertw"}


class Polynomial(sp.AtomicExpr):
    """A polynomial in the first few symbols of an `AccurateFormula`, which SymPy leaves whole."""

    is_commutative = True

    def __init__(self, poly: PolyElement) -> None:
        self.poly = poly

    def _hashable_content(self) -> tuple[object, ...]:
        return tuple(self.poly.items())


class AccurateFormula:
    """A formula in some symbols, which knows when its value can be trusted.

    >>> x = sp.Symbol("x")
    >>> AccurateFormula(1 - sp.exp(-x), [x])([np.array([1e-30, 1e3])])
    array([1.e-30, 1.e+00])
    """

    def __init__(self, formula: sp.Expr, symbols: Sequence[sp.Symbol] = ()) -> None:
        self._formula, self._symbols = formula, list(symbols)
        self._programs: dict[int | None, Program] = {}

    def __call__(
        self, columns: Sequence[Floats], tolerance: float = TIGHT, log: bool = False
    ) -> Floats:
        """The values or their logs at some points, given as one flat array for each symbol."""
        values, is_good = self.in_floats(columns, tolerance)
        values = log_density(values) if log else values
        for row in np.flatnonzero(~is_good):
            value = self.precise(partial(_point, [column[row] for column in columns]), 2**10)
            value = np.inf if mpmath.isnan(value) else value  # on a pole
            values[row] = log_of(value) if log else value
        return values

    def in_floats(
        self, columns: Sequence[Floats], tolerance: float = TIGHT
    ) -> tuple[Floats, Flags]:
        """The values as floats give them, and which of those are within the tolerance."""
        with np.errstate(all="ignore"):
            values, errors, _ = np.broadcast_arrays(*self._program(None)(columns), columns[0])
            return values.astype(float), np.isfinite(values) & (errors / tolerance <= abs(values))

    def precise(
        self, point: Callable[[mpmath.MPContext], Sequence[mpmath.mpf]], most_bits: int = 2**15
    ) -> mpmath.mpf:
        """The value to 64 bits, at a point that is worked out in each arithmetic.

        It counts as 0 if all of `most_bits` cancel.
        """
        bits = 128
        while bits <= most_bits:
            mp = float_context(bits)
            try:
                value, error = self._program(bits)(point(mp))
            except (ZeroDivisionError, ValueError):
                value = error = mp.nan
            if isinstance(value, mp.mpf) and mp.ldexp(error, 64 - bits) <= abs(value):
                return value
            bits *= 2
        return mp.zero if mp.isfinite(value) else value.real

    def _program(self, bits: int | None) -> Program:
        if bits not in self._programs:
            self._programs[bits] = _compile(
                self._formula, self._symbols, bits and float_context(bits)
            )
        return self._programs[bits]


def _point(coordinates: Sequence[float], mp: mpmath.MPContext) -> list[mpmath.mpf]:
    return [*map(mp.mpf, coordinates)]


def log_of(value: mpmath.mpf) -> float:
    """The log of a number that floats may not hold; -∞ unless it is positive."""
    return float(float_context(128).log(value)) if value > 0 else -np.inf


def constant(number: sp.Expr) -> mpmath.mpf:
    """An exact constant to 64 bits."""
    return AccurateFormula(number).precise(lambda mp: (), 2**12)


def exactly(number: sp.Expr, mp: mpmath.MPContext) -> mpmath.mpf:
    """An exact constant, at the precision of an arithmetic."""
    return mp.mpf(number.p) / number.q if number.is_Rational else mp.mpf(number.evalf(mp.dps + 5))


def _compile(formula: sp.Expr, symbols: list[sp.Symbol], mp: Arithmetic) -> Program:
    """A function from the values of the symbols to a bounded value. No `mp` means NumPy."""
    if formula.is_Symbol:
        place = symbols.index(formula)
        return lambda values: (values[place], abs(values[place]) if mp else 0)
    if isinstance(formula, Polynomial):
        ratios = map(sp.QQ.to_sympy, formula.poly.values())
        numbers = np.array(
            [exactly(r, mp or float_context(64)) for r in ratios], object if mp else float
        )
        return partial(_monomials, numbers, np.array([*formula.poly]), 0 if mp else _UNDERFLOW)
    if formula.is_number and not (mp and formula.args and not isinstance(formula, sp.CRootOf)):
        value = exactly(formula, mp) if mp else np.float64(constant(formula))
        is_exact = formula.is_Integer and abs(formula.p) < 2**53
        pair = value, 0 if is_exact else abs(value) + (0 if mp else _UNDERFLOW)
        return lambda values: pair
    if formula.is_Add and symbols and len(formula.args) >= _LONG:
        parts = [*_summands(formula, symbols, mp)]
    else:
        parts = [_compile(part, symbols, mp) for part in formula.args]
    rule, floor = _rule(formula, mp), 0 if mp else _UNDERFLOW

    def run(values: Sequence[Any]) -> Bounded:
        value, error = rule([part(values) for part in parts])
        return value, error + floor

    if formula.is_number:
        pair = run(())
        return lambda values: pair
    return run


def _monomials(numbers: Any, powers: Indices, floor: float, values: Sequence[Any]) -> Bounded:
    """Σ number · Π x^power. Each product and each sum rounds once."""
    tables = (
        np.vander(np.ravel(x), k.max() + 1, True)[:, k]
        for x, k in zip(values, powers.T, strict=False)
    )
    terms = reduce(mul, tables)
    roundings = 2 * powers.sum(axis=1).max() + len(numbers) + 2
    value, size = terms @ numbers, (abs(terms) + floor) @ (abs(numbers) + floor)
    return (value, roundings * size + floor) if floor else (value[0], roundings * size[0])


def _summands(total: sp.Add, symbols: list[sp.Symbol], mp: Arithmetic) -> Iterator[Program]:
    """The terms of a sum. Many that differ only in a power of the first symbol become one."""
    groups: dict[frozenset[sp.Expr], list[tuple[int, sp.Rational, sp.Expr]]] = defaultdict(list)
    for term in total.args:
        ratio, rest = term.as_coeff_Mul(rational=True)
        pairs = {factor: factor.as_base_exp() for factor in sp.Mul.make_args(rest) if factor != 1}
        own = {
            f: int(k) for f, (x, k) in pairs.items() if x == symbols[0] and k.is_Integer and k.p > 0
        }
        groups[frozenset(pairs.keys() - own)].append((sum(own.values()), ratio, term))
    for others, terms in groups.items():
        if len(terms) < _LONG:
            yield from (_compile(term, symbols, mp) for *_, term in terms)
            continue
        ratios = [sp.S.Zero] * (1 + max(degree for degree, *_ in terms))
        for degree, ratio, _ in terms:
            ratios[degree] += ratio
        numbers = [_compile(ratio, symbols, mp)(())[0] for ratio in reversed(ratios)]
        yield partial(
            _horner, numbers, _compile(sp.Mul(*others), symbols, mp), 0 if mp else _UNDERFLOW
        )


def _horner(
    numbers: Sequence[Any], factor: Program, floor: float, values: Sequence[Any]
) -> Bounded:
    """A polynomial times a factor, with the running bound of Higham's Algorithm 5.1.

    The bound is widened for the rounding of the coefficients, and of an x that was worked out.
    """
    x, size, value, bound = values[0], abs(values[0]), 0, 0
    for number in numbers:
        value = value * x + number
        bound = bound * size + abs(value) + floor
    widening = 4 if floor else 4 + len(numbers)
    value, error = _product(floor, (value, widening * bound), factor(values))
    return value, error + floor


def _rule(formula: sp.Expr, mp: Arithmetic) -> Callable[[list[Bounded]], Bounded]:
    if formula.is_Add:
        return partial(reduce, _sum)
    if formula.is_Mul:
        return partial(reduce, partial(_product, 0 if mp else _UNDERFLOW))
    if formula.is_Pow:
        return partial(_power, mp.log if mp else np.log)
    name = _MPMATH_NAMES.get(type(formula).__name__, type(formula).__name__)
    function = getattr(mp, name) if mp else _FLOATS.get(name, lambda *_: np.nan)
    return partial(_call, name, function)


def _sum(left: Bounded, right: Bounded) -> Bounded:
    return (total := left[0] + right[0]), left[1] + right[1] + abs(total)


def _product(floor: float, left: Bounded, right: Bounded) -> Bounded:
    (a, a_error), (b, b_error) = left, right
    # A factor that has cancelled to 0 must not hide the error of one that has cancelled too.
    both = a_error * b_error * ((a == 0) & (b == 0))
    return (value := a * b), a_error * abs(b) + b_error * abs(a) + abs(value) + both + floor


def _power(log: Callable[[Any], Any], parts: list[Bounded]) -> Bounded:
    (base, base_error), (power, power_error) = parts
    value, is_zero = base**power, base == 0
    size = abs(base) + is_zero
    growth = 1 + abs(power) * base_error / size + power_error * abs(log(size))
    return value, abs(value) * growth + is_zero * base_error


def _call(name: str, function: Callable[..., Any], parts: list[Bounded]) -> Bounded:
    """The error of the argument, times a bound on the slope of the function."""
    value, (argument, error) = function(*(part[0] for part in parts)), parts[-1]
    if name == "exp":
        slope = abs(value)
    elif name == "log":
        slope = 1 / abs(argument)
    elif name == "erfc":
        slope = abs(value) * (argument + abs(argument) + 2)
    else:
        slope = abs(value) + 1 if name in ("erf", "fabs") else abs(value) * 1000
    return value, 2 * abs(value) + slope * error
