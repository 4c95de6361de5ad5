"""Sums and maxima of Gaussian terms and Dirac deltas, taken apart with plain SymPy calculus.

A term is c·exp(q) with a quadratic q, times any deltas. None of this uses `symmop.gaussian`, whose
results it checks.
"""

from collections import defaultdict
from collections.abc import Iterable

import sympy as sp

from symmop.core.display.tables import Cases
from symmop.core.intervals import decide_sign
from symmop.core.limits import require
from symmop.verify.equality.case_split import SignRegion, branches, scale_and_exponent
from symmop.verify.equality.cells import Cell, Point, points_in, rename, sign_at
from symmop.verify.equality.enclosures import some_nonnegative
from symmop.verify.equality.zero_test import is_identically_zero, multiply_out


def terms_of(expr: sp.Expr) -> list[sp.Expr]:
    """The terms of a maximum, or of a product of maxima and positive factors, multiplied out."""
    if isinstance(expr, sp.Max):
        return [term for arg in expr.args for term in terms_of(arg)]
    if expr.is_Mul and any(isinstance(factor, sp.Max) for factor in expr.args):
        return _distribute(map(terms_of, expr.args), "terms", "the product of maxima")
    return [expr]


def maximum(terms: list[sp.Expr]) -> sp.Expr:
    """The maximum of the terms, without SymPy's slow attempt to compare them."""
    return sp.Max(*terms, evaluate=False) if terms else sp.S.Zero


def addends(expr: sp.Expr) -> list[sp.Expr]:
    """The terms of a sum of Gaussians, or of a product of such sums, multiplied out."""
    if not expr.has(sp.DiracDelta) and (expr.is_number or not expr.has(sp.exp)):
        return [expr] * (expr != 0)
    if expr.is_Add:
        return [term for arg in expr.args for term in addends(arg)]
    if expr.is_Piecewise and expr.has(sp.DiracDelta):
        return [
            term * sp.Piecewise(*((int(other is case), other.cond) for other in expr.args))
            for case in expr.args
            for term in addends(case.expr)
        ]
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 1:
        options = [addends(expr.base)] * int(expr.exp)
    else:
        options = [addends(arg) for arg in expr.args] if expr.is_Mul else [[expr]]
    return _distribute(options, "components", "the check of this product")


def _distribute(options: Iterable[list[sp.Expr]], limit: str, what: str) -> list[sp.Expr]:
    """Every product of one term from each list, if there are no more than the named limit."""
    terms = [sp.S.One]
    for choices in options:
        require(limit, len(terms) * len(choices), what)
        terms = [term * choice for term in terms for choice in choices]
    return terms


def log_of(term: sp.Expr) -> sp.Expr | None:
    """The log of a term c·exp(q), if c is known to be positive."""
    scale, exponent = scale_and_exponent(term)
    is_positive = decide_sign(scale) == 1 if scale.is_number else scale.is_positive
    return sp.log(scale) + multiply_out(exponent) if is_positive else None


def peak(term: sp.Expr, variable: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """Where a term is greatest in the variable, and minus its log's second derivative there.

    ``None`` if the term is not a Gaussian in that variable.
    """
    scale, exponent = scale_and_exponent(term)
    slope = multiply_out(sp.diff(exponent.as_independent(variable, as_Add=True)[1], variable))
    curvature = sp.cancel(-sp.diff(slope, variable))
    if scale.has(variable) or curvature.has(variable) or decide_sign(curvature) in (0, -1):
        return None
    tidy = multiply_out if curvature.is_Rational else sp.cancel
    return tidy(slope.xreplace({variable: 0}) / curvature), curvature


def _never_negative(quadratic: sp.Expr) -> bool:
    """Whether a quadratic is proved to be at least 0, by minimising over each symbol in turn."""
    for symbol in sorted(quadratic.free_symbols, key=lambda found: found.name):
        curvature = sp.expand(sp.diff(quadratic, symbol, 2))
        slope = sp.expand(sp.diff(quadratic, symbol).xreplace({symbol: 0}))
        if decide_sign(curvature) == 1:
            quadratic = sp.expand(quadratic.xreplace({symbol: -slope / curvature}))
        elif curvature != 0 or slope != 0:
            return False
    return decide_sign(quadratic) in (0, 1)


def _dominance(term: sp.Expr, others: list[sp.Expr], cell: Cell) -> Point | bool:
    """Decide whether a term is at most the maximum of the others, throughout the cell.

    Return ``True`` for a proof, a point at which it is greater, or ``False`` for no answer. The log
    is increasing, so positive terms are compared by the differences of their logs.
    """
    if term in others or any(_is_same(term, other) for other in others):
        return True
    own, logs = log_of(term), [log for log in map(log_of, others) if log is not None]
    leads = [] if own is None else [sp.expand(log - own) for log in logs]
    if any(lead.is_polynomial() and _never_negative(lead) for lead in leads):
        return True
    return some_nonnegative(leads, cell) if leads and len(logs) == len(others) else False


def _is_same(left: sp.Expr, right: sp.Expr) -> bool:
    gap = left - right
    if sign_at(gap, next(points_in({}, gap.free_symbols))):
        return False
    return all(f is sp.nan or is_identically_zero(f) for _, f in branches(gap, SignRegion({})))


def same_maximum(left: sp.Expr, right: sp.Expr, cell: Cell) -> Point | bool:
    """Decide whether two maxima of positive terms are equal on the cell.

    They are equal exactly if no term of either exceeds the other maximum. Return ``True`` for a
    proof, a point at which they differ, or ``False`` for no answer.
    """
    factors = [factor for side in (left, right) for factor in sp.Mul.make_args(side)]
    parts = [term for factor in factors for term in terms_of(factor)]
    if any(part.has(sp.Max, sp.Min, sp.Abs, sp.Piecewise, sp.Heaviside) for part in parts):
        return False
    # Multiplying maxima out is sound only if no part is negative.
    is_product = any(side.is_Mul and side.has(sp.Max) for side in (left, right))
    if is_product and any(log_of(part) is None for part in parts):
        return False
    lefts, rights = terms_of(left), terms_of(right)
    for own, others in ((lefts, rights), (rights, lefts)):
        for term in own:
            if (outcome := _dominance(term, others, cell)) is not True:
                return outcome
    return True


#: What the deltas of a term fix, as (variable, value) pairs, and how many are left as δ(0).
Support = tuple[tuple[tuple[sp.Symbol, sp.Expr], ...], int]


def by_support(expr: sp.Expr) -> dict[Support, sp.Expr] | None:
    """The weight on each support, or ``None`` unless every delta is a linear factor of a term.

    >>> x = sp.Symbol("x")
    >>> by_support(x * sp.DiracDelta(2 * x - 6))
    {(((x, 3),), 0): 3/2}
    """
    is_maximum = any(part.has(sp.DiracDelta) for part in expr.atoms(sp.Max))
    groups = defaultdict(list)
    for term in terms_of(expr) if is_maximum else addends(expr):
        powers = [factor.as_base_exp() for factor in sp.Mul.make_args(term)]
        deltas, others = sp.sift(powers, lambda p: isinstance(p[0], sp.DiracDelta), binary=True)
        weight = sp.Mul(*(base**power for base, power in others))
        is_plain = all(len(delta.args) == 1 and n.is_Integer and n > 0 for delta, n in deltas)
        if weight.has(sp.DiracDelta) or not is_plain:
            return None
        found = _solve_deltas([delta.args[0] for delta, n in deltas for _ in range(n)], weight)
        if found is None:
            return None
        if found[1] != 0:
            groups[found[0]].append(found[1])
    return {key: maximum(row) if is_maximum else sp.Add(*row) for key, row in groups.items()}


def dominant(cases: Cases) -> Cases:
    """Keep only the terms in which the evidence hits the most point masses.

    A hit leaves a factor δ(0), which outweighs any density. It is replaced by 1 in the terms kept.
    """
    if not any(isinstance(r, sp.Basic) and r.has(sp.DiracDelta) for r in cases.rows.values()):
        return cases
    rows = {key: by_support(row) for key, row in cases.rows.items()}
    parts = [(key, *part) for key, row in rows.items() for part in (row or {}).items()]
    if None in rows.values() or not parts:
        return cases
    most, kept = max(hits for _, (_, hits), _ in parts), dict.fromkeys(rows, sp.S.Zero)
    for key, (fixed, hits), weight in parts:
        if hits == most:
            kept[key] += weight * sp.Mul(*(sp.DiracDelta(x - root) for x, root in fixed))
    return Cases(cases.variables, kept)


def _solve_deltas(forms: list[sp.Expr], weight: sp.Expr) -> tuple[Support, sp.Expr] | None:
    """The support and weight of a term whose deltas have these linear forms as arguments.

    Gauss–Jordan elimination takes the symbols in the order of their names, so that equal supports
    are written alike. ``None`` means that a form is not linear.
    """
    fixed: dict[sp.Symbol, sp.Expr] = {}
    symbols = sorted({s for form in forms for s in form.free_symbols}, key=lambda s: s.name)
    # δ(2x) is δ(x)/2, also where it ends as δ(0).
    leads = [next(filter(None, (sp.diff(form, x) for x in symbols)), sp.S.One) for form in forms]
    if not all(lead.is_number for lead in leads):
        return None
    forms = [sp.expand(form / lead) for form, lead in zip(forms, leads, strict=True)]
    weight /= abs(sp.Mul(*leads))
    for x in symbols:
        pivot = next((form for form in forms if form.has(x)), None)
        if pivot is not None:
            if not (slope := sp.diff(pivot, x)).is_number:
                return None
            root = {x: sp.expand(x - pivot / slope)}
            forms.remove(pivot)
            forms = [sp.expand(form.xreplace(root)) for form in forms]
            fixed = {s: sp.expand(value.xreplace(root)) for s, value in fixed.items()} | root
            weight = rename(weight, {x.name: root[x]}) / abs(slope)
    is_hit = all(form == 0 for form in forms)
    return (tuple(fixed.items()), len(forms)), weight if is_hit else sp.S.Zero
