"""Whether two sums of pieces are the same function, by cutting space along all their borders.

A point mass may later fall on a border. So borders are cells too, and are compared like the rest.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import sympy as sp
from sympy.polys.rings import PolyElement

from symmop.core.intervals import decide_sign
from symmop.verify.derivation.gaussians import cancels
from symmop.verify.derivation.inverses import solve_bounds, with_consequences
from symmop.verify.derivation.pieces import (
    ONE,
    Pieces,
    RegionPiece,
    in_standard_form,
    multiply,
    negative,
    solved,
    with_values,
)
from symmop.verify.equality.compare import compare
from symmop.verify.equality.feasibility import Bound, has_no_solution, solution
from symmop.verify.equality.zero_test import is_identically_zero
from symmop.verify.verdict import PROVED, Verdict, first_fault

Cell = frozenset[Bound]

_UNDEFINED = (sp.nan, sp.zoo, sp.oo, -sp.oo)


def same(claim: Pieces, actual: Pieces, known: Pieces = ONE, borders: bool = True) -> Verdict:
    """Whether two functions are equal where `known` is 1; on flat cells too, if `borders`."""
    if known == ONE and not any(piece.bounds or piece.deltas for piece in (*claim, *actual)):
        sides = [sp.Add(*(piece.value for piece in side)) for side in (claim, actual)]
        return PROVED if is_zero(sides[0] - sides[1]) else compare(*sides)
    verdict = _same_on_cells(claim, actual, known, borders)
    if verdict.status != "undecided":
        return verdict
    # One side may say √y < 1 where the other says y < 1.
    return _same_on_cells(solve_bounds(claim), solve_bounds(actual), solve_bounds(known), borders)


def _same_on_cells(claim: Pieces, actual: Pieces, known: Pieces, borders: bool) -> Verdict:
    groups: dict[tuple[sp.Expr, ...], dict[Cell, sp.Expr]] = defaultdict(dict)
    for whole in multiply([*claim, *negative(actual)], known):
        for value, bounds, deltas in in_standard_form(whole):
            groups[deltas][bounds] = groups[deltas].get(bounds, sp.S.Zero) + value
    return first_fault(
        _vanishes(gap, cell, deltas, borders)
        for deltas, group in groups.items()
        for cell, gap in _cells(frozenset(), sp.S.Zero, [p for p in group.items() if p[1] != 0])
    )


def is_zero(formula: sp.Expr) -> bool:
    """Whether algebra shows a formula to be 0. Positive constants are first taken out of logs."""

    def split(argument: sp.Expr) -> sp.Expr:
        content, rest = sp.expand(argument).as_content_primitive()
        return sp.log(content) + sp.log(rest)

    if polynomials := in_one_ring(formula):
        return not polynomials[0]
    if cancels(formula):
        return True
    roots = (p for p in formula.atoms(sp.Pow) if (2 * p.exp).is_odd and p.base.free_symbols)
    # √(1/v) and 1/√v become one.
    turned = {p: (1 / p.base) ** -p.exp for p in roots if p.base.as_numer_denom()[0] == 1}
    formula = formula.xreplace(turned)
    logs = (power for power in formula.atoms(sp.exp) if power.has(sp.log))
    formula = formula.xreplace({power: sp.exp(sp.expand_mul(power.exp)) for power in logs})
    powers = (power for power in formula.atoms(sp.Pow) if power.exp.free_symbols)
    parts = {power: power.exp.as_coeff_Add() for power in powers}
    formula = formula.xreplace(
        {p: p.base**c * sp.exp(rest * sp.log(p.base)) for p, (c, rest) in parts.items()}
    )
    return not formula.has(*_UNDEFINED) and is_identically_zero(formula.replace(sp.log, split))


def in_one_ring(*formulas: sp.Expr) -> list[PolyElement]:
    """Formulas as polynomials with rational coefficients, or [] if one is none."""
    ring = sp.QQ[tuple(sp.ordered(sp.Tuple(*formulas).free_symbols or [sp.Dummy()]))].ring
    try:
        return [] if sp.Tuple(*formulas).has(sp.Float) else [*map(ring.from_expr, formulas)]
    except ValueError:
        return []


def _cells(
    cell: Cell, total: sp.Expr, pieces: Sequence[tuple[Cell, sp.Expr]]
) -> Iterator[tuple[Cell, sp.Expr]]:
    """Disjoint cells that cover a cell, each with the sum of the pieces that hold on it."""
    crossing = []
    for bounds, value in pieces:
        if not has_no_solution(cell | bounds):
            cuts = frozenset(b for b in bounds - cell if not has_no_solution(cell | {_opposite(b)}))
            crossing += [(cuts, value)] if cuts else []
            total += 0 if cuts else value
    if not crossing:
        yield cell, total
        return
    cut = min(crossing[len(crossing) // 2][0], key=hash)
    for side in (cut, _opposite(cut)):
        yield from _cells(cell | {side}, total, crossing)


def _opposite(bound: Bound) -> Bound:
    return -bound[0], not bound[1]


def _vanishes(
    gap: sp.Expr, cell: Cell, deltas: Sequence[sp.Expr], borders: bool, may_cut: bool = True
) -> Verdict:
    """Whether a formula is 0 on a cell. On a flat one, its equations are put in first."""
    if is_zero(gap) or has_no_solution(cell):
        return PROVED
    planes = (
        form for form, _ in cell if form.free_symbols and has_no_solution(cell | {(form, True)})
    )
    if (plane := next(planes, None)) is None:
        parts = [part.bounds for part in with_consequences(cell)] if may_cut else [cell]
        if parts == [cell]:
            return _refutation(gap, cell, deltas)
        return first_fault(_vanishes(gap, part, deltas, borders, False) for part in parts)
    if not borders:
        return PROVED
    log = plane.as_coeff_Mul()[1]
    x, _, root = solved(log.args[0] - 1 if isinstance(log, sp.log) else plane)
    bounds = with_values(RegionPiece(gap, cell), {x: root}).bounds
    return _vanishes(value_at(gap, x, root, 1), bounds, (*deltas, x - root), borders, may_cut)


def _refutation(gap: sp.Expr, cell: Cell, deltas: Sequence[sp.Expr]) -> Verdict:
    """A point of the cell at which a formula is not 0, if one is found."""
    symbols = set().union(*(part.free_symbols for part in (gap, *deltas, *(f for f, _ in cell))))
    is_linear = all(sp.diff(d, x).is_number for d in deltas for x in d.free_symbols)
    for share in map(sp.Rational, ("1/2", "2/7", "10/13") if is_linear else ()):
        found = solution([*cell, *((s * d, False) for d in deltas for s in (1, -1))], share)
        point = {symbol: (found or {}).get(symbol, share) for symbol in symbols}
        signs = ((decide_sign(form.xreplace(point)), strict) for form, strict in cell)
        is_inside = found is not None and all(
            sign == 1 or (sign, s) == (0, False) for sign, s in signs
        )
        value = gap.xreplace(point)
        if is_inside and not value.has(*_UNDEFINED) and decide_sign(value):
            witness = {symbol.name: at for symbol, at in sorted(point.items(), key=str)}
            return Verdict("refuted", "the two sides differ", witness)
    return Verdict("undecided", "on one region, algebra does not show the two sides to be equal")


def value_at(formula: sp.Expr, x: sp.Symbol, place: sp.Expr, side: int) -> sp.Expr:
    """A formula at x = place. Where it has no value, its limit from above (1) or below (-1)."""
    formula = formula.replace(sp.log, lambda argument: sp.log(sp.expand(argument)))
    if not (value := formula.xreplace({x: place})).has(*_UNDEFINED):
        return value
    step = sp.Dummy(positive=True)
    return sp.limit(formula.xreplace({x: place + side * step}), step, 0)
