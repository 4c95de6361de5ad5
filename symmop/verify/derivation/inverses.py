"""Inequalities such as x² < y or log(x) > 1, solved by inverse functions; and deltas alike."""

from collections.abc import Callable, Collection

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.verify.derivation.calculus import CannotCheck
from symmop.verify.derivation.pieces import Pieces, RegionPiece, multiply, region_of
from symmop.verify.equality.feasibility import Bound, projection


def solve_bounds(function: Pieces, variables: Collection[sp.Symbol] = ()) -> Pieces:
    """The same function, with each bound solved that is in one symbol, or bent in one variable."""
    return [
        part
        for piece in function
        for part in multiply(
            [piece._replace(bounds=frozenset())], *(_solved(b, variables) for b in piece.bounds)
        )
    ]


def where_defined(function: Pieces, variables: Collection[sp.Symbol]) -> Pieces:
    """A function without the values of some variables at which it has no real value."""

    def needs(part: sp.Expr) -> Boolean:
        base, power = (part.args[0], -sp.S.Half) if isinstance(part, sp.log) else part.args
        if not (base.has(*variables) and power.is_Rational) or isinstance(base, sp.factorial):
            return sp.true
        return (sp.true if power.is_Integer else base >= 0) & (sp.Ne(base, 0) | (power > 0))

    domains = (region_of(sp.And(*map(needs, p.value.atoms(sp.Pow, sp.log)))) for p in function)
    return [q for p, domain in zip(function, domains, strict=True) for q in multiply([p], domain)]


def with_consequences(cell: frozenset[Bound]) -> Pieces:
    """A cell in parts that also say what it implies for each symbol, as x < √y < 1 does y < 1."""
    symbols = set().union(*(form.free_symbols for form, _ in cell))
    terms = {term for form, _ in cell for term in form.as_coefficients_dict()}
    bent = sorted({s for term in terms if not term.is_Symbol for s in term.free_symbols}, key=str)
    shadows = ([RegionPiece(sp.S.One, projection(cell, symbols - {s}))] for s in bent)
    return multiply([RegionPiece(sp.S.One, cell)], *map(solve_bounds, shadows))


def near_roots(gap: sp.Expr, offset: sp.Expr, has_atoms: bool) -> sp.Expr:
    """δ(gap(x) + offset) for a tiny offset, with the gap replaced by its tangent at each root.

    A density at the root feels only the sign of the slope inside the delta, and its size outside.
    """
    (x, *others), deltas = gap.free_symbols or [sp.Dummy()], []
    roots = None if others else sp.solveset(gap, x, sp.Reals)
    if not isinstance(roots, sp.FiniteSet):
        raise CannotCheck("evidence on a nonlinear formula is checked only in one variable")
    for root in roots:
        slope = sp.diff(gap, x).xreplace({x: root})
        if not slope.is_nonzero or (has_atoms and not slope.is_Rational):
            raise CannotCheck("the formula has no tangent that will serve at the evidence")
        inner = slope if slope.is_Rational else sp.sign(slope)
        deltas.append(inner / slope * sp.DiracDelta(inner * (x - root) + offset))
    return sp.Add(*deltas)


def _solved(bound: Bound, variables: Collection[sp.Symbol]) -> Pieces:
    form, strict = bound
    symbols = form.free_symbols if len(form.free_symbols) == 1 else variables
    rest, moving = form.as_independent(*symbols, as_Add=True) if symbols else (form, sp.S.Zero)
    slope, term = moving.as_coeff_Mul(rational=True)
    kind = [[sp.Le, sp.Lt], [sp.Ge, sp.Gt]][bool(slope > 0)][strict]
    level = sp.expand(-rest / slope) if slope else rest
    is_above = sp.true if slope > 0 else sp.false  # whether the bound holds for large terms
    top, bottom = form.as_numer_denom()
    x, *others = sorted(moving.free_symbols.intersection(symbols), key=str) or [sp.Dummy()]
    sign, rate = sp.Gt if strict else sp.Ge, form.diff(x)
    if bottom.has(*symbols) and bottom.is_polynomial():
        condition = ((bottom > 0) & sign(top, 0)) | ((bottom < 0) & sign(-top, 0))
    elif rate.free_symbols and not (others or rate.has(x)):
        root = sp.expand(-rest / rate)
        condition = ((rate > 0) & sign(x, root)) | ((rate < 0) & sign(root, x))
        condition |= sp.Eq(rate, 0) & sign(rest, 0)
    elif term.is_Pow and term.exp.is_odd and term.exp > 0:
        below = sp.false if level.is_positive else kind(term.base, -((-level) ** (1 / term.exp)))
        condition = _if(level, lambda: kind(term.base, level ** (1 / term.exp)), below)
    elif isinstance(term, sp.exp):
        condition = _if(level, lambda: kind(term.exp, sp.log(level)), is_above)
    elif isinstance(term, sp.log):
        condition = (term.args[0] > 0) & kind(term.args[0], sp.exp(level))
    elif term.is_Pow and term.exp.is_Rational and term.exp > 0 and not term.exp.is_odd:
        base, root = term.base, 1 / term.exp
        size = sp.Abs(base, evaluate=False) if term.exp.is_even else base
        low = (sp.Eq(level, 0) & kind(size, 0, evaluate=False)) | ((level < 0) & is_above)
        condition = _if(level, lambda: kind(size, level**root, evaluate=False), low)
        condition &= sp.true if term.exp.is_even else base >= 0
    else:
        return [RegionPiece(sp.S.One, frozenset([bound]))]
    return solve_bounds(region_of(condition), variables)


def _if(level: sp.Expr, positive: Callable[[], Boolean], otherwise: Boolean) -> Boolean:
    """One condition where a level is positive, and another elsewhere."""
    above = (level > 0) & positive() if (level > 0) is not sp.false else sp.false
    return above | ((level <= 0) & otherwise)
