"""Functions on regions, as the verifier holds them: sums of SymPy formulas under inequalities.

This reads a step's values afresh. It shares nothing with the algebra that made them, but for the
test of whether some linear inequalities have a solution.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, reduce
from itertools import product
from typing import NamedTuple, TypeAlias

import sympy as sp
from sympy.core.relational import Relational

from symmop.core.derivation.terms import RegionTerm, Terms
from symmop.core.display.text import text
from symmop.core.limits import require
from symmop.core.piecewise import KINKS
from symmop.core.variables import substitute
from symmop.mop.mop import MoP
from symmop.verify.derivation.calculus import CannotCheck
from symmop.verify.equality.feasibility import Bound, has_no_solution, is_restricted


class RegionPiece(NamedTuple):
    """`value` · Π δ(delta) where all the `bounds` hold. A function is a list of pieces to add."""

    value: sp.Expr
    bounds: frozenset[Bound] = frozenset()
    deltas: tuple[sp.Expr, ...] = ()


Pieces: TypeAlias = list[RegionPiece]

ONE = [RegionPiece(sp.S.One)]


def multiply(*functions: Pieces) -> Pieces:
    """The product of some functions, without the pieces whose regions are empty."""

    def times(left: Pieces, right: Pieces) -> Pieces:
        require("regions", len(left) * len(right), "the check of this product")
        return [
            RegionPiece(a.value * b.value, a.bounds | b.bounds, a.deltas + b.deltas)
            for a, b in product(left, right)
            if not (a.bounds and b.bounds and has_no_solution(a.bounds | b.bounds))
        ]

    return reduce(times, functions, ONE)


def negative(function: Pieces) -> Pieces:
    """The function times -1."""
    return [piece._replace(value=-piece.value) for piece in function]


def outside(region: Pieces) -> Pieces:
    """The function that is 1 off some regions, in pieces that do not overlap."""

    def off(bounds: list[Bound]) -> Pieces:
        fails = ([*bounds[:i], (-form, not strict)] for i, (form, strict) in enumerate(bounds))
        return [RegionPiece(sp.S.One, frozenset(f)) for f in fails if not has_no_solution(f)]

    return multiply(*(off([*piece.bounds]) for piece in region))


def pieces_of(value: object) -> Pieces:
    """A formula, a MoP, or one or more terms, as pieces. Where a formula has no case, it is 0."""
    value = getattr(value, "mop", value)
    if isinstance(value, Terms):
        return [piece for term in value.terms for piece in pieces_of(term)]
    if isinstance(value, RegionTerm):
        spikes = [RegionPiece(sp.S.One, deltas=value.deltas)]
        return multiply(region_of(value.condition), pieces_of(value.value), spikes)
    if isinstance(value, MoP):
        return [_box(value, box, poly.as_expr()) for box, poly in value.pieces]
    # SymPy may take 0.5 and 1/2 for equal, so floats must not reach the cache.
    if not isinstance(value, sp.Expr) or value.has(sp.Float):
        raise CannotCheck("a value is not an exact formula")
    return [*_read_once(value)]


@lru_cache(2**10)
def _read_once(value: sp.Expr) -> Pieces:
    plain = {s: sp.Symbol(s.name) for s in value.free_symbols if not is_restricted(s)}
    return _pieces_of_formula(value.xreplace(plain))


def _pieces_of_formula(value: sp.Expr) -> Pieces:
    if isinstance(value, sp.Piecewise):
        return _by_cases(
            [(pieces_of(case) if case != 0 else [], holds) for case, holds in value.args]
        )
    if not value.has(*KINKS, sp.DiracDelta):
        return [RegionPiece(value)] if value != 0 else []
    if value.is_Add:
        return [piece for term in value.args for piece in pieces_of(term)]
    if value.is_Mul:
        return multiply(*map(pieces_of, value.args))
    if value.has(*KINKS):
        return _by_cases([(pieces_of(case), holds) for case, holds in _without_a_kink(value)])
    if isinstance(value, sp.DiracDelta) and len(value.args) == 1:
        return [RegionPiece(sp.S.One, deltas=value.args)]
    raise CannotCheck(f"{text(value)} cannot be taken apart")


def region_of(condition: sp.Basic) -> Pieces:
    """The function that is 1 where a condition holds, in pieces that do not overlap."""
    if condition in (sp.true, sp.false):
        return ONE if condition else []
    if isinstance(condition, sp.And):
        return multiply(*map(region_of, condition.args))
    if isinstance(condition, sp.Or):
        return _by_cases([(ONE, part) for part in condition.args])
    if not isinstance(condition, Relational):
        if (plain := sp.to_nnf(condition, simplify=False)) == condition:
            raise CannotCheck(f"{text(condition)} is not made of inequalities")
        return region_of(plain)
    gap = condition.lhs - condition.rhs
    if gap.is_Add and (ends := {sp.oo, -sp.oo}.intersection(gap.args)):
        return region_of(condition.func(*ends, 0))
    if gap.has(*KINKS):
        cases = [(condition.func(g, 0, evaluate=False), holds) for g, holds in _without_a_kink(gap)]
        return _by_cases([(region_of(case), holds) for case, holds in cases])
    above, below = sp.expand(gap), sp.expand(-gap)
    sides = {
        ">": [[(above, True)]],
        ">=": [[(above, False)]],
        "<": [[(below, True)]],
        "<=": [[(below, False)]],
        "==": [[(above, False), (below, False)]],
        "!=": [[(above, True)], [(below, True)]],
    }[condition.rel_op]
    return [RegionPiece(sp.S.One, frozenset(side)) for side in sides if not has_no_solution(side)]


def _by_cases(cases: Sequence[tuple[Pieces, sp.Basic]]) -> Pieces:
    """Cases of which the first that holds wins."""
    left, total = ONE, []
    for index, (function, holds) in enumerate(cases):
        total += multiply(left, region_of(holds), function) if function else []
        if any(later for later, _ in cases[index + 1 :]):
            left = multiply(left, outside(region_of(holds)))
    return total


def _without_a_kink(formula: sp.Expr) -> list[tuple[sp.Expr, sp.Basic]]:
    """A formula by cases, in which its first maximum, absolute value or the like is settled."""
    kink = next(part for part in sp.preorder_traversal(formula) if isinstance(part, KINKS))
    first, *others = kink.args
    if isinstance(kink, sp.Piecewise):
        cases = [(value, holds) for value, holds in kink.args]
    elif isinstance(kink, sp.Max | sp.Min):
        rest, side = kink.func(*others, evaluate=False), 1 if isinstance(kink, sp.Max) else -1
        cases = [(first, sp.Ge(side * (first - rest), 0, evaluate=False)), (rest, sp.true)]
    else:
        above, below = (first, -first) if isinstance(kink, sp.Abs) else map(kink.func, (1, -1))
        cases = [(above, first > 0), (below, first < 0), (kink.func(0, *others), sp.true)]
    return [(formula.xreplace({kink: value}), holds) for value, holds in cases]


def _box(mop: MoP, box: Iterable[tuple[sp.Expr, sp.Expr]], formula: sp.Expr) -> RegionPiece:
    """A box holds its lower edges, and the one upper edge that the MoP closes."""
    symbols, bounds = {name: sp.Symbol(name) for name in mop.names}, []
    for name, (low, high) in zip(mop.names, box, strict=True):
        top = mop.closed.get(name)
        bounds += [(symbols[name] - low, low == top)] if low != -sp.oo else []
        bounds += [(high - symbols[name], high != top)] if high != sp.oo else []
    return RegionPiece(substitute(formula, symbols), frozenset(bounds))


def with_values(piece: RegionPiece, values: Mapping[sp.Symbol, sp.Expr]) -> RegionPiece:
    """A piece with formulas in place of some symbols."""
    bounds = frozenset((sp.expand(gap.xreplace(values)), strict) for gap, strict in piece.bounds)
    deltas = tuple(sp.expand(delta.xreplace(values)) for delta in piece.deltas)
    return RegionPiece(piece.value.xreplace(values), bounds, deltas)


def solved(gap: sp.Expr, last: Iterable[sp.Symbol] = ()) -> tuple[sp.Symbol, sp.Expr, sp.Expr]:
    """The first symbol in which a formula has a constant slope, that slope, and its root there.

    Symbols go by name, except that those in `last` go after the others, in that order.
    """
    ranks = {symbol: rank for rank, symbol in enumerate(last)}
    for x in sorted(gap.free_symbols, key=lambda s: (ranks.get(s, -1), s.name)):
        if (slope := sp.diff(gap, x)).is_Rational and slope != 0:
            return x, slope, sp.expand(x - gap / slope)
    raise CannotCheck(f"{text(gap)} = 0 cannot be solved")


def in_standard_form(piece: RegionPiece, last: Iterable[sp.Symbol] = ()) -> Pieces:
    """The piece with each delta as δ(x - root), and the root for x everywhere else; [] if it is 0.

    This uses g(x) δ(a (x - r)) = g(r) δ(x - r) / |a|. Pieces on the same points then have the
    same deltas.
    """
    for index in range(len(piece.deltas)):
        delta = sp.expand(piece.deltas[index])
        if delta.is_number and delta.is_nonzero:
            return []
        x, slope, root = solved(delta, last)
        value, bounds, deltas = with_values(piece, {x: root})
        deltas = (*deltas[:index], x - root, *deltas[index + 1 :])
        piece = RegionPiece(value / abs(slope), bounds, deltas)
    if piece.deltas and has_no_solution(piece.bounds):
        return []
    return [piece._replace(deltas=tuple(sorted(piece.deltas, key=sp.default_sort_key)))]
