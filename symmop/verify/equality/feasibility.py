"""Proving that a region is empty, and finding a point in one that is not."""

import math
import random
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, combinations, islice
from operator import mul
from typing import TypeAlias

import sympy as sp
from sympy.core.assumptions import check_assumptions

from symmop.core.boxes import LINE, compare
from symmop.core.intervals import decide_sign, split_logs
from symmop.regions import polyhedra
from symmop.verify.equality.case_split import SignRegion
from symmop.verify.equality.cells import Cell, Parity, Point, points_in, sign_at

#: (form, True) says that form > 0, and (form, False) that form ≥ 0.
Bound: TypeAlias = tuple[sp.Expr, bool]

_MOST_INEQUALITIES = 100  # in one stage of the search for a point
_SAMPLES = 40
_HALVES = [sp.Rational(halves, 2) for halves in (-4, -2, -1, 1, 2, 3, 4, 6)]
_WHOLES = [sp.Integer(whole) for whole in range(-3, 9)]


def is_restricted(symbol: sp.Symbol) -> bool:
    """Whether a symbol is assumed to take only some of the real values."""
    return bool(symbol.is_real) and symbol != sp.Symbol(symbol.name, real=True)


def contains(region: SignRegion, point: Point) -> bool:
    """Whether a point is strictly inside the region, and suits what its symbols assume."""
    is_on_border = any(value in region.cell.get(s.name, LINE) for s, value in point.items())
    has_signs = (sign_at(f, point) == side for f, side in region.signs.items())
    return not is_on_border and admits(region.cell, point) and all(has_signs)


def admits(cell: Cell, point: Point) -> bool:
    """Whether a point is in the cell or on its border, and suits what its symbols assume."""
    spans = ((cell.get(symbol.name, LINE), value) for symbol, value in point.items())
    is_inside = all(compare(low, at) <= 0 <= compare(high, at) for (low, high), at in spans)
    return is_inside and all(check_assumptions(point[s], s) for s in point if is_restricted(s))


def outside(region: SignRegion) -> list[sp.Expr]:
    """Formulas of which one is at least 0 at any point of the cell that is not in the region."""
    return [-side * f for f, side in region.signs.items() if side and not isinstance(f, Parity)]


def is_empty(region: SignRegion, used: Iterable[sp.Symbol]) -> bool:
    """Whether linear algebra shows that the region holds no point. ``False`` proves nothing.

    Each product or log is taken as an unknown of its own, which makes the inequalities linear. That
    can only add solutions, so if there is still none, the region is empty.
    """
    spans = (region.cell.get(symbol.name, LINE) for symbol in used if symbol.is_integer)
    if any(compare(sp.floor(low) + 1, high) >= 0 for low, high in spans):
        return True
    whole = region.whole_exponents
    groups = (dict(some) for size in (2, 3) for some in combinations(whole.items(), size))
    if any(map(_parities_clash, groups)):
        return True
    forms = [split_logs(-formula) for formula in outside(region)]
    return has_no_solution(_strictly_positive(forms, region.cell))


def _parities_clash(exponents: Mapping[sp.Expr, int]) -> bool:
    """Whether whole exponents cannot have their parities, as n and n + 1 cannot both be even."""
    parts = [exponent.as_coefficients_dict() for exponent in exponents]
    terms = list({term for part in parts for term in part} - {1})
    for weights in sp.Matrix([[part[term] for part in parts] for term in terms]).nullspace():
        weights *= sp.ilcm(*(weight.q for weight in weights))
        # Each exponent is 2k or 2k + 1, so the sum less the odd ones must be even.
        rests = (
            part[1] - int(side < 0) for part, side in zip(parts, exponents.values(), strict=True)
        )
        if not sp.Add(*map(mul, weights, rests)).is_even:
            return True
    return False


def samples(
    region: SignRegion, symbols: Collection[sp.Symbol], counts: Collection[sp.Symbol] = ()
) -> Iterator[Point]:
    """Some points of a region, the simplest first. The `counts` are whole if the cell allows."""

    def favourites(symbol: sp.Symbol) -> list[sp.Expr]:
        low, high = region.cell.get(symbol.name, LINE)
        values = _HALVES if region.whole_exponents else []
        if symbol in counts or symbol.is_integer:
            values = [whole for whole in _WHOLES if whole >= 0 or symbol not in counts]
        return [value for value in values if compare(low, value) < 0 < compare(high, value)]

    options = {
        symbol: found for symbol in sorted(symbols, key=str) if (found := favourites(symbol))
    }
    rng, supply = random.Random(0), points_in(region.cell, symbols)
    first = next(supply) | _linear_point(region)
    first |= {s: sp.ceiling(first[s]) for s in options if s in counts}
    favoured = (point | {s: rng.choice(options[s]) for s in options} for point in supply)
    count = _SAMPLES * (10 if region.whole_exponents else 3 if options else bool(symbols))
    return (point for point in chain([first], islice(favoured, count)) if contains(region, point))


def _linear_point(region: SignRegion) -> Point:
    """Values of some symbols that meet the region's linear inequalities, however tight."""
    forms = [-f for f in outside(region) if all(t.is_Atom for t in f.as_coefficients_dict())]
    return solution(_strictly_positive(forms, region.cell)) or {}


def _strictly_positive(forms: list[sp.Expr], cell: Cell) -> list[Bound]:
    """That some forms are positive, and that their symbols lie inside a cell."""
    for symbol in {found for form in forms for found in form.free_symbols}:
        low, high = cell.get(symbol.name, LINE)
        forms = forms + [bound for bound in (symbol - low, high - symbol) if not bound.has(*LINE)]
    return [(form - 1, False) if form.is_integer else (form, True) for form in forms]


def has_no_solution(bounds: Iterable[Bound]) -> bool:
    """Whether some inequalities contradict each other, with each term taken as an unknown."""
    return _has_no_solution(frozenset(bounds))


@lru_cache(2**14)
def _has_no_solution(bounds: frozenset[Bound]) -> bool:
    terms, system = _linear_system(bounds)
    if polyhedra.is_empty(system):
        return True
    powers = (t for t in terms if t.is_Pow and t.exp.is_Rational and t.exp > 0)
    groups = sp.sift(powers, lambda t: t.base if t.base.is_Symbol else -t.base)
    return any(
        all(
            polyhedra.is_empty(_linear_system(chain(bounds, *(_signs(p, x, s) for p in group)))[1])
            for s in (1, 0, -1)
        )
        for x, group in groups.items()
        if x.is_Symbol
    )


def _signs(power: sp.Pow, x: sp.Symbol, sign: int) -> list[Bound]:
    """That x has a sign, and the sign of a power of ±x then. A root of a negative counts as 0."""

    def has_sign(form: sp.Expr, side: int) -> list[Bound]:
        return [(side * form, True)] if side else [(form, False), (-form, False)]

    base = sign if power.base == x else -sign
    own = base ** int(power.exp) if power.exp.is_Integer else max(base, 0)
    return [*has_sign(x, sign), *has_sign(power, own)]


def solution(bounds: Iterable[Bound], share: sp.Rational = sp.S.Half) -> Point | None:
    """Values of the symbols that meet some linear inequalities, each a `share` into its range.

    The last unknown may take any value that the others' elimination leaves it. That value then
    bounds the one before it, and so on.
    """
    terms, system = _linear_system(bounds)
    stages = [polyhedra.tightest(system)]
    for column in range(len(terms)):
        if (stage := stages[-1]) is None or len(stage) > _MOST_INEQUALITIES:
            return None
        stages.append(polyhedra.tightest(polyhedra.projection(stage, column)))
    if stages.pop() is None:
        return None
    values = [sp.S.Zero] * len(terms) + [sp.S.One]
    for column, stage in reversed([*enumerate(stages)]):
        lows, highs = (
            [-sum(map(mul, row, values)) / row[column] for row, _ in side]
            for side in polyhedra.bounds_of(stage or frozenset(), column)[:2]
        )
        low = max(lows, default=min(highs, default=sp.S.One) - 2)
        value = low + share * (min(highs, default=low + 2) - low)
        values[column] = sp.ceiling(value) if terms[column].is_integer else value
    return {term: value for term, value in zip(terms, values, strict=False) if term.is_Symbol}


def projection(bounds: Iterable[Bound], symbols: Collection[sp.Symbol]) -> frozenset[Bound]:
    """The inequalities on the other terms under which some symbols can take values."""
    terms, system = _linear_system(bounds)
    for column in (column for column, term in enumerate(terms) if term.has(*symbols)):
        system = polyhedra.projection(frozenset(system), column)
    forms = ((sp.Add(*map(mul, row, [*terms, 1])), strict) for row, strict in system)
    return frozenset(bound for bound in forms if not has_no_solution([(-bound[0], not bound[1])]))


def _linear_system(bounds: Iterable[Bound]) -> tuple[list[sp.Expr], list[polyhedra.Inequality]]:
    """The terms of some inequalities, and the inequalities as rows of integers in those terms."""
    parts = [(_coefficients(form), strict) for form, strict in bounds]
    terms = sorted({term for part, _ in parts for term in part} - {1}, key=_sort_key)
    parts += [(_coefficients(form), strict) for term in terms for form, strict in _facts(term)]
    return terms, [(tuple(p.get(t, 0) for t in (*terms, 1)), strict) for p, strict in parts]


_sort_key = lru_cache(2**10)(sp.default_sort_key)


@lru_cache(2**14)
def _coefficients(form: sp.Expr) -> dict[sp.Expr, int]:
    parts = {term: sp.Rational(c) for term, c in form.as_coefficients_dict().items()}
    scale = math.lcm(*(c.q for c in parts.values()))
    return {term: c.p * scale // c.q for term, c in parts.items()}


@lru_cache(2**10)
def _facts(term: sp.Expr) -> list[Bound]:
    """What is known of a term by itself: close bounds on a constant, or the sign of a symbol."""
    if term.is_number and (value := term.evalf(40)).is_Float and 1e-50 < abs(value) < 1e50:
        near = sp.Rational(value)
        gaps = (side * (term - near) + abs(near) / 10**20 for side in (1, -1))
        return [(gap, True) for gap in gaps if decide_sign(gap) == 1]
    if isinstance(term, sp.exp) and term.exp.is_polynomial():
        return [(term, True)]
    signs = (term, -term) if term.is_Symbol else ()
    return [(form, bool(form.is_positive)) for form in signs if form.is_nonnegative]
