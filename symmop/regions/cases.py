"""A density as a textbook writes it: a few cases, each a tidy formula and where it holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cmp_to_key, lru_cache, reduce
from itertools import pairwise
from operator import mul
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.intervals import decide_sign
from symmop.regions.closed_form import NoClosedForm
from symmop.regions.function import RegionFunction
from symmop.regions.polyhedra import is_empty, polyhedron
from symmop.regions.reading import ZERO, function_of, indicator_of
from symmop.regions.rows import Region
from symmop.regions.writing import cases_in


class Case(NamedTuple):
    """value · Π δ(delta), under a condition on the variables and one on the parameters."""

    value: sp.Expr
    where: Boolean = sp.true
    when: Boolean = sp.true
    deltas: tuple[sp.Expr, ...] = ()


class Segment(NamedTuple):
    """A `formula` on an interval."""

    low: sp.Expr
    high: sp.Expr
    formula: sp.Expr


def cells_of(function: RegionFunction, assumptions: Boolean) -> RegionFunction:
    """A density on disjoint cells that meet the assumptions, without borders that hold no mass."""
    cells = (function * indicator_of(assumptions, ())).disjoint()
    size = len(cells.names)
    terms = {
        region: form
        for region, form in cells.terms.items()
        if not is_empty((row, strict or any(row[:size])) for row, strict in region.inequalities)
    }
    return RegionFunction(cells.coordinates, terms)


def list_cases(cells: RegionFunction, assumptions: Boolean) -> list[Case]:
    """The cases of `cells_of` a function. What the assumptions imply is left unsaid.

    Each case holds its borders, since they have no mass.
    """
    groups, variables = defaultdict(list), [*map(sp.Symbol, cells.names)]

    def closed(region: Region) -> Region:
        sides = ((row, s and not any(row[: len(variables)])) for row, s in region.inequalities)
        return region._replace(inequalities=polyhedron(sides) or region.inequalities)

    terms = {closed(region): form for region, form in cells.terms.items()}
    for value, condition, deltas, _ in cases_in(RegionFunction(cells.coordinates, terms)):
        parts = sp.sift(sp.And.make_args(condition), lambda r: r.has(*variables), binary=True)
        needed = (part for part in parts[1] if not implies(assumptions, part))
        groups[value, sp.And(*parts[0]), deltas].append(sp.And(*needed))
    return [
        Case(value, where, _either(whens, assumptions), deltas)
        for (value, where, deltas), whens in groups.items()
    ]


def _either(conditions: Sequence[Boolean], assumptions: Boolean) -> Boolean:
    either = sp.Or(*conditions)
    if len(conditions) > 1 and implies(assumptions, either):
        return sp.true
    if {type(c) for c in conditions} == {sp.Lt, sp.Gt} and len({c.args for c in conditions}) == 1:
        return sp.Ne(*conditions[0].args)
    return either


def function_from(cases: Iterable[Case], names: Collection[str]) -> RegionFunction:
    """The sum of some cases, as a function on regions."""
    total = ZERO
    for value, where, when, deltas in cases:
        factors = (function_of(f, names) for f in (*map(sp.DiracDelta, deltas), value))
        total += reduce(mul, factors, indicator_of(where, names) * indicator_of(when, names))
    return total


@lru_cache(maxsize=4096)
def implies(known: Boolean, claim: Boolean) -> bool:
    """Whether linear conditions prove another. False proves nothing."""
    if claim in (sp.true, sp.false):
        return bool(claim)
    with suppress(NoClosedForm):
        return not any(cases_in(indicator_of(known, ()) * indicator_of(~claim, ())))
    return False


def at_most(left: sp.Expr, right: sp.Expr, known: Boolean) -> bool:
    """Whether left ≤ right is proved from what is known of the parameters."""
    if left is -sp.oo or right is sp.oo or left == right:
        return True
    if (gap := right - left).free_symbols and not gap.has(sp.oo, -sp.oo):
        return implies(known, gap >= 0)
    return decide_sign(gap) in (0, 1)


def span_of(where: Boolean, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """The ends of x in a conjunction, if it has no more than one bound on each side."""
    bounds = [part for part in sp.And.make_args(where) if part.has(x)]
    lows = [b.rhs for b in bounds if b.lhs == x and isinstance(b, sp.Gt | sp.Ge)] or [-sp.oo]
    highs = [b.rhs for b in bounds if b.lhs == x and isinstance(b, sp.Lt | sp.Le)] or [sp.oo]
    ends = [*lows, *highs]
    is_simple = len(ends) == 2 and len(bounds) == sum(not end.is_infinite for end in ends)
    return (lows[0], highs[0]) if is_simple else None


def segments_of(cases: Sequence[Case], x: sp.Symbol, known: Boolean) -> list[Segment] | None:
    """Cases in one variable from left to right; None if that order depends on the parameters."""
    segments = []
    for value, where, when, deltas in cases:
        if deltas or when is not sp.true or (span := span_of(where, x)) is None:
            return None
        segments.append(Segment(*span, value))

    def order(first: Segment, second: Segment) -> int:
        return -1 if at_most(first.high, second.low, known) else 1

    segments.sort(key=cmp_to_key(order))
    ends = [end for segment in segments for end in segment[:2]]
    return segments if all(at_most(*pair, known) for pair in pairwise(ends)) else None
