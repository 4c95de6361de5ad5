"""Working out the derivatives, integrals, sums, products and limits in a typed formula."""

from contextlib import suppress

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.errors import TooLargeError
from symmop.core.limits import require
from symmop.core.parsing.relations import is_whole
from symmop.core.parsing.size_guards import expanded_terms
from symmop.verify.equality.assumptions import excludes
from symmop.verify.equality.asymptotics import limit_of
from symmop.verify.equality.case_split import CALCULUS
from symmop.verify.equality.cells import rename
from symmop.verify.equality.factoring import factors, linear_in
from symmop.verify.equality.integrals import antiderivative, between, integral_of
from symmop.verify.equality.series import closed_form
from symmop.verify.verdict import OBSTACLES

_HIGHEST_ORDER = 20


def evaluate_calculus(expr: sp.Basic, known: Boolean = sp.true) -> sp.Basic:
    """The expression with all that can be relied on worked out, given what is `known`."""
    if not expr.has(*CALCULUS):
        return expr
    if not isinstance(expr, CALCULUS):
        return expr.func(*(evaluate_calculus(part, known) for part in expr.args))
    require("monomials", expanded_terms(expr.args[0]), "the formula")
    if isinstance(expr, sp.Derivative):
        return _derivative(expr, known)
    if isinstance(expr, sp.Limit):
        body, x, point, sides = expr.args
        body, x = _bound(body, x, known)
        with suppress(*OBSTACLES):
            value = limit_of(evaluate_calculus(body, known), x, point, str(sides), known)
            return expr if value is None else value
        return expr
    *inner, (x, *ends) = expr.limits
    body = expr.func(expr.function, *inner) if inner else expr.function
    value, ends = None, [evaluate_calculus(end, known) for end in ends]
    if len(ends) != 2:
        body = evaluate_calculus(body, known)
        with suppress(*OBSTACLES):
            value = antiderivative(body, x, known)
        return expr if value is None else value
    (body, x), (low, high) = _bound(body, x, known), ends
    if isinstance(expr, sp.Integral):
        body = evaluate_calculus(body, known & between(x, low, high))
        value = integral_of(body, x, low, high, known)
    else:
        body = evaluate_calculus(body, known & is_whole(x) & (x >= low))
        with suppress(*OBSTACLES):
            value = closed_form(expr.func, body, x, low, high, known)
    whole = expr.func(body, (x, *ends))
    return whole.as_dummy() if value is None else _with_exceptions(whole, value, known)


def _with_exceptions(typed: sp.Expr, value: sp.Expr, known: Boolean) -> sp.Expr:
    """The value, with a case of its own wherever its formula fails for a special parameter.

    From 0 to 2π, ∫ cos(n x) dx is sin(2πn)/n, but it also has a value for n = 0.
    """
    divisors = (power.base for power in value.atoms(sp.Pow) if power.exp.is_negative)
    scale = typed.function.as_independent(*typed.variables, as_Add=False)[0]
    suspects = [*divisors, *[scale] * value.has(sp.Piecewise)]
    cases = []
    for factor in sorted({f for each in suspects for f, _ in factors(each)}, key=str):
        lines = ((a, linear_in(factor, a)) for a in sorted(factor.free_symbols, key=str))
        roots = ({a: -line[1] / line[0]} for a, line in lines if line and line[0].is_number)
        root = next(roots, None) if factor.is_polynomial() else None
        if root and not excludes(known, sp.Eq(factor, 0)):
            special = typed.xreplace(root)
            if not special.has(sp.nan, sp.zoo):
                special = evaluate_calculus(special, known.xreplace(root))
                cases += [(special, sp.Eq(factor, 0))] * (not special.has(*CALCULUS))
    return sp.Piecewise(*cases, (value, True))


def sums_need(expr: sp.Basic) -> Boolean:
    """What the sums and products in a formula take for granted: whole limits, and a first term."""
    ranges = (ends[1:] for series in expr.atoms(sp.Sum, sp.Product) for ends in series.limits)
    needs = []
    for low, high in ranges:
        finite = [end for end in (low, high) if not end.is_infinite]
        counts = (x for end in finite if end.is_polynomial() for x in end.free_symbols)
        needs += [*map(is_whole, counts), *map(is_whole, finite), not finite[1:] or low <= high]
    return sp.And(*(need for need in map(sp.S, needs) if need.free_symbols <= expr.free_symbols))


def _bound(body: sp.Expr, x: sp.Symbol, known: Boolean) -> tuple[sp.Expr, sp.Symbol]:
    """The body in a variable of its own, of which nothing is known from outside."""
    taken, name = {s.name for s in sp.Tuple(body, known).atoms(sp.Symbol)}, f"{x.name}'"
    while name in taken:
        name += "'"
    own = sp.Symbol(name)
    return body.subs(x, own) if body.has(*CALCULUS) else rename(body, {x.name: own}), own


def _derivative(typed: sp.Derivative, known: Boolean) -> sp.Expr:
    if typed.derivative_count > _HIGHEST_ORDER:
        raise TooLargeError(f"the formula holds a derivative of an order above {_HIGHEST_ORDER}")
    # A derivative looks at points next to those of which something is known.
    facts = (
        f
        for f in sp.And.make_args(known)
        if isinstance(f, sp.Lt | sp.Gt) or not f.has(*typed.variables)
    )
    body = evaluate_calculus(typed.expr, sp.And(*facts))
    # A case that holds at one point says nothing of the slope there.
    cases = (case for f in body.atoms(sp.Piecewise) for case in f.args)
    lone = (c for c in cases if isinstance(c.cond, sp.Eq) and c.cond.has(*typed.variables))
    body = body.xreplace({case: case.func(sp.nan, case.cond) for case in lone})
    real = {s: sp.Symbol(s.name, real=True) for s in typed.free_symbols | {*typed.variables}}
    real = {old: new for old, new in real.items() if not old.is_real}
    value = sp.Derivative(body, *typed.variable_count).xreplace(real).doit(deep=False)
    return value.xreplace({new: old for old, new in real.items()})
