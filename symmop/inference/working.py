"""The working that a derivation shows under an integral, and the name of a result."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from operator import mul
from typing import TypeVar

import sympy as sp

from symmop.core.derivation.steps import Cases, Step
from symmop.core.derivation.terms import (
    Between,
    CompletedSquare,
    Line,
    NamedLaw,
    RegionTerm,
    Terms,
    exponent_of,
)
from symmop.core.display.tables import as_cases
from symmop.core.errors import ModelError
from symmop.core.forms import factored
from symmop.core.limits import require
from symmop.core.piecewise import indicator
from symmop.core.state_values import state_values
from symmop.core.variables import substitute
from symmop.gaussian.weight_expr import LongConstant, square_root
from symmop.inference.factor import Table
from symmop.mop.mop import MoP
from symmop.regions.cases import span_of
from symmop.regions.function import RegionFunction
from symmop.regions.mops import function_of_mop
from symmop.regions.reading import function_of
from symmop.regions.showing import Writer

Row = TypeVar("Row")

_MOST_LINES = 12  # of working, for an engine whose steps can be checked without it


@dataclass(frozen=True)
class Bells:
    """A potential that is a sum of polynomial × exp(quadratic), as one SymPy expression."""

    formula: sp.Expr

    def __mul__(self, other: "Bells") -> "Bells":
        pairs = ((a, b) for a in self.terms for b in other.terms)
        return Bells(sp.Add(*(a * b for a, b in pairs)))

    @property
    def terms(self) -> Sequence[sp.Expr]:
        """The addends, each of which has one bell."""
        return sp.Add.make_args(self.formula) if self.formula.has(sp.exp) else [self.formula]

    def merge(self, other: "Bells") -> "Bells":
        return Bells(self.formula + other.formula)

    def eliminate(self, variable: str) -> "Bells":
        return Bells(sp.Add(*(line.value for line in self.lines({}, variable))))

    def shown(self) -> sp.Expr:
        return self.formula

    def lines(self, states: dict[str, str], variable: str) -> Iterator[CompletedSquare]:
        """∫ p(x) e^q(x) dx = e^q(m) √(2πv) E p(m + √v Z), where E Z^k = (k - 1)!! for even k."""
        x = sp.Symbol(variable)
        for term in (term for term in self.terms if term != 0):
            scale, exponent, mean, variance = _bell(term, x)
            weight, scale = scale.as_independent(x, as_Add=False)
            around = sp.Poly(scale.xreplace({x: x + mean}), x).terms()
            moments = (
                c * variance ** (k // 2) * sp.factorial2(k - 1) for (k,), c in around if k % 2 == 0
            )
            height = weight * sp.Add(*moments)
            height = height if _has_long_numbers(height) else factored(height)
            height = _one_root(height * square_root(2 * sp.pi * variance))
            value = height * sp.exp(sp.factor(exponent.xreplace({x: mean})))
            yield CompletedSquare(states, RegionTerm(term), value, mean, variance)


def tail_lines(density: object, event: object, name: str) -> tuple[Between, ...]:
    """The working of the probability of an interval, under a sum of normal densities."""
    x, lines = sp.Symbol(name), []
    holds = event.args[0].cond if isinstance(event, sp.Piecewise) else sp.true
    parts = sp.And.make_args(holds) if event == indicator(holds) else ()
    bounds = [p.reversed if getattr(p, "rhs", None) == x else p for p in parts]
    if not (
        bounds
        and all(b.has(x) for b in bounds)
        and is_plain(density)
        and (span := span_of(sp.And(*bounds), x))
    ):
        return ()
    for _, term, area, mean, variance in bells_of(density, [name]).rows[()].lines({}, name):
        primitive = area * sp.erfc((mean - x) / sp.sqrt(2) / sp.sqrt(variance)) / 2
        low, high = (
            area * int(end == sp.oo) if end.is_infinite else primitive.xreplace({x: end})
            for end in span
        )
        term = term._replace(
            condition=sp.true if sp.Tuple(*span).has(sp.oo, -sp.oo) else sp.Lt(*span)
        )
        lines.append(Between({}, term, high - low, *span, primitive))
    return tuple(lines)


def _one_root(product: sp.Expr) -> sp.Expr:
    """A product with its square roots joined. What stands under them are variances, so positive."""
    roots = [
        f for f in sp.Mul.make_args(product) if f.is_Pow and f.free_symbols and (2 * f.exp).is_odd
    ]
    rest = sp.Mul(*(factor for factor in sp.Mul.make_args(product) if factor not in roots))
    return rest * sp.sqrt(sp.factor(sp.Mul(*(root**2 for root in roots))))


def _bell(term: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr, sp.Expr, sp.Expr]:
    """A term as scale · exp(exponent), with the mean and the variance of that exponent."""
    scale = sp.Mul(*(f for f in sp.Mul.make_args(term) if not isinstance(f, sp.exp)))
    exponent = exponent_of(term)
    if (poly := exponent.as_poly(x)) is None or poly.degree() != 2 or not scale.is_polynomial(x):
        raise ModelError("the term is not a Gaussian")
    a, b, _ = poly.all_coeffs()
    return scale, exponent, sp.factor(-b / (2 * a)), sp.factor(-1 / (2 * a))


def is_plain(value: object, is_short: bool = True) -> bool:
    """Whether a step's value can be held as `Bells`, and if `is_short`, has no long constant."""
    others = (sp.DiracDelta, sp.Piecewise, sp.Max, sp.Min, sp.Abs, sp.Heaviside)
    others += (LongConstant,) * is_short
    return all(isinstance(r, sp.Expr) and not r.has(*others) for r in as_cases(value).rows.values())


def bells_of(value: object, names: Sequence[str]) -> Table[Bells]:
    """A step's value, in these continuous variables, as a factor."""
    cases, symbols = as_cases(value), {name: sp.Symbol(name) for name in names}
    rows = {key: Bells(substitute(row, symbols)) for key, row in cases.rows.items()}
    return Table(cases.variables, tuple(names), rows)


def regions_of(value: object, names: Sequence[str]) -> Table[RegionFunction]:
    """A step's value, in these continuous variables, as a factor of functions on regions."""
    cases = as_cases(value)
    rows = {
        key: function_of_mop(row) if isinstance(row, MoP) else function_of(row, names)
        for key, row in cases.rows.items()
    }
    return Table(cases.variables, tuple(names), rows)


def with_working(step: Step, names: Sequence[str]) -> Step:
    """An integral of MoPs or of Gaussians with its working, if that is short enough to read."""
    x, values = str(step.variable), step.inputs.values()
    sizes = ([_size(row) for row in as_cases(value).rows.values()] for value in values)
    if step.rule != "integrate" or math.prod(map(sum, sizes)) > 4 * _MOST_LINES:
        return step
    lines: list[Line] = []
    with suppress(ModelError):
        if all(map(is_plain, values)):
            if any(map(_has_long_numbers, values)):
                return step
            bells = reduce(mul, (bells_of(value, names) for value in values))
            lines = [line for states, row in settings(bells) for line in row.lines(states, x)]
        elif not any(map(_has_point_masses, values)):
            table, write = reduce(mul, (regions_of(v, names) for v in values)), Writer(names)
            lines = [
                line for states, row in settings(table) for line in write.lines(states, row, x)
            ]
    return replace(step, details={"work": tuple(lines)}) if 0 < len(lines) <= _MOST_LINES else step


def settings(table: Table[Row]) -> Iterator[tuple[dict[str, str], Row]]:
    """Each row of a factor, after the states of its discrete variables."""
    return ((dict(zip(table.discrete, key, strict=True)), row) for key, row in table.rows.items())


def _size(row: object) -> int:
    return row.piece_count if isinstance(row, MoP) else len(sp.Add.make_args(row))


def _has_long_numbers(value: object) -> bool:
    """Whether the page would round or cut its numbers, so that no reader could follow them."""
    rows = sp.Tuple(*as_cases(value).rows.values())
    is_long_sum = sum(power.is_number for power in rows.atoms(sp.exp)) > 2 * _MOST_LINES
    return is_long_sum or any(number.q > 10**12 for number in rows.atoms(sp.Rational))


def _has_point_masses(value: object) -> bool:
    rows = as_cases(value).rows.values()
    return any(isinstance(row, sp.Expr) and row.has(sp.DiracDelta, LongConstant) for row in rows)


def laws_of(density: object, name: str) -> tuple[NamedLaw, ...]:
    """The named distribution that a density in one variable is, or its normal components."""
    x = sp.Symbol(name)
    if isinstance(density, MoP) and density.piece_count == 1 and density.names == (name,):
        (((low, high),), poly) = density.pieces[0]
        return _on_interval(substitute(poly.as_expr(), {name: x}), x, low, high)
    if isinstance(density, Terms) and len(density.terms) == 1 and not density.terms[0].deltas:
        value, condition, _ = density.terms[0]
        is_own = all(bound.has(x) for bound in sp.And.make_args(condition))
        if is_own and (span := span_of(condition, x)) and span[0] is not -sp.oo:
            return _on_interval(value, x, *span)
    if isinstance(density, Terms) and len(density.terms) == 2:
        return _triangle(density.terms, x)
    if isinstance(density, sp.Expr) and is_plain(density) and _size(density) <= 3:
        with suppress(ModelError):
            terms = [(t, _bell(t, x)) for t in bells_of(density, [name]).rows[()].terms]
            if not any(bell[0].has(x) for _, bell in terms):
                areas = (
                    s * sp.sqrt(2 * sp.pi * v) * sp.exp(sp.expand(q.xreplace({x: m})))
                    for _, (s, q, m, v) in terms
                )
                weights = [*areas] if terms[1:] else [1]
                return tuple(
                    NamedLaw("N", b[2:], sp.S(w)) for (_, b), w in zip(terms, weights, strict=True)
                )
    return ()


def _triangle(terms: Sequence[RegionTerm], x: sp.Symbol) -> tuple[NamedLaw, ...]:
    """Two straight lines that rise from 0 and fall to 0, and meet."""
    (up, left), (down, right) = ((t.value, span_of(t.condition, x)) for t in terms)
    if not (left and right and left[1] == right[0]) or any(
        t.deltas or t.condition.free_symbols != {x} for t in terms
    ):
        return ()
    ends = (up, left[0]), (up - down, left[1]), (down, right[1])
    is_straight = all(side.is_polynomial(x) and sp.degree(side, x) == 1 for side in (up, down))
    is_triangle = is_straight and all(side.xreplace({x: at}) == 0 for side, at in ends)
    return (NamedLaw("Triangular", (*left, right[1])),) * is_triangle


def _on_interval(value: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> tuple[NamedLaw, ...]:
    """x f'(x) / f(x) does not depend on the scale of f, and shows the parameters of its law."""
    if not value.has(x):
        return (NamedLaw("Uniform", (low, high)),)
    if low != 0 or high not in (1, sp.oo) or sp.count_ops(value) > 100:
        return ()
    slope = sp.cancel(x * sp.diff(value, x) / value * (1 - x if high == 1 else 1))
    if (line := slope.as_poly(x)) is None or line.degree() > 1 or not line.TC().is_Rational:
        return ()
    a, rate = line.TC() + 1, -line.nth(1)
    if high == 1:
        return (NamedLaw("Beta", (a, rate - a + 2)),)
    return (NamedLaw("Exponential", (rate,)) if a == 1 else NamedLaw("Gamma", (a, rate)),)


def by_states(formula: sp.Expr, states: Mapping[str, Sequence[str]]) -> sp.Expr | Cases:
    """A formula with a row for each setting of the discrete variables in it."""
    names = tuple(sorted({symbol.name for symbol in formula.free_symbols} & states.keys()))
    require("table_rows", math.prod(len(states[name]) for name in names), "this formula")
    rows = {
        key: substitute(formula, state_values(names, key))
        for key in product(*(states[name] for name in names))
    }
    return Cases(names, {key: row for key, row in rows.items() if row != 0}) if names else formula
