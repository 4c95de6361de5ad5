"""Sums and products with symbolic or infinite limits, where they can be confirmed."""

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.parsing.relations import is_whole
from symmop.verify.equality.assumptions import excludes
from symmop.verify.equality.asymptotics import NOT_SMOOTH, limit_of
from symmop.verify.equality.case_split import CALCULUS
from symmop.verify.equality.compare import compare

_MOST_SKIPPED = 20  # terms at the start of a known series


def closed_form(
    kind: type[sp.Expr], term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, known: Boolean
) -> sp.Expr | None:
    """The sum or the product of the terms from `low` to `high`, if there is at least one."""
    if low.is_infinite or term.has(*CALCULUS):
        return None
    j, last = (
        sp.Symbol(k.name, integer=True, nonnegative=True),
        high if high is sp.oo else high - low,
    )
    term = term.xreplace({k: low + j})
    poles = [power.base for power in term.atoms(sp.Pow) if power.exp.is_negative]
    poles = [base for base in poles if base.has(j) and not base.has(sp.factorial, sp.gamma)]
    counted = known & is_whole(k) & (k >= 0) & (k <= last if high is not sp.oo else sp.true)
    if not all(base.is_positive or excludes(counted, sp.Eq(base, 0)) for base in poles):
        return None
    if kind is sp.Sum:
        for terms in ([term], sp.Add.make_args(term)):
            sums = [_power_series(each, j, last) for each in terms]
            if None not in sums:
                return sp.Add(*sums)
    partial = _by_induction(kind, term, j, known)
    if partial is not None:
        return limit_of(partial, j, sp.oo, "-", known) if high is sp.oo else partial.subs(j, last)
    if (
        high is sp.oo
        and kind is sp.Sum
        and term.free_symbols == {j}
        and term.is_rational_function()
    ):
        # Euler–Maclaurin summation gives the digits that confirm Σ 1/k² = π²/6.
        series = sp.Sum(term, (j, 0, sp.oo))
        value = series.doit()
        if (
            not value.has(sp.Sum)
            and value.is_finite
            and abs(value - series.evalf(25)) < 1e-20 * abs(value)
        ):
            return value
    return None


def _power_series(term: sp.Expr, j: sp.Symbol, last: sp.Expr) -> sp.Expr | None:
    """Σ P(j) g(j) from 0, where P is a polynomial and g is the tail of a known series.

    If g(j + 1)/g(j) is z/(j + m + 1), the series is exp(z). If it is z (j + m + a)/(j + m + 1), it
    is (1 − z)⁻ᵃ, which holds the geometric series and the binomial theorem. A factor j becomes
    z d/dz. See Graham, Knuth and Patashnik, Concrete Mathematics, section 5.5.
    """
    parts = sp.sift(sp.Mul.make_args(term), lambda f: f.is_polynomial(j) is True, binary=True)
    weight, g = (sp.Mul(*part) for part in parts)
    ratio = None if g.has(*NOT_SMOOTH) else _ratio(g, j)
    if ratio is None:
        return None
    top, bottom = (sp.Poly(part, j) for part in ratio.as_numer_denom())
    if top.degree() == bottom.degree() == 0:
        top, bottom = top * (j + 1), bottom * (j + 1)
    m = sp.cancel(bottom.TC() / bottom.LC()) - 1
    if top.degree() > 1 or bottom.degree() != 1 or not (m.is_Integer and abs(m) <= _MOST_SKIPPED):
        return None
    if m < 0:  # as in 1/(j − 1)!, which starts with 0
        is_idle = term.xreplace({j: 0}) == 0
        return _power_series(term.xreplace({j: j + 1}), j, last - 1) if is_idle else None
    z, at, a = sp.Dummy(), sp.factor(top.LC() / bottom.LC()), sp.cancel(top.TC() / top.LC()) - m
    is_binomial = top.degree() == 1
    if last is not sp.oo and not (is_binomial and sp.expand(last + m + a) == 0):
        return None
    head = [(sp.rf(a, i) if is_binomial else 1) * z**i / sp.factorial(i) for i in range(m + 1)]
    series, total = ((1 - z) ** -a if is_binomial else sp.exp(z)) - sp.Add(*head[:-1]), sp.S.Zero
    for coefficient in reversed(sp.Poly(weight.xreplace({j: j - m}), j).all_coeffs()):
        total, series = total + coefficient * series, z * series.diff(z)
    first = g.xreplace({j: 0})
    value = first * (total / head[-1]).xreplace({z: at})
    converges = abs(at) < 1 if is_binomial and last is sp.oo else sp.true
    if first == 0 or converges is sp.false or value.has(sp.nan, sp.zoo):
        return None
    return sp.Piecewise((value, converges))


def _ratio(term: sp.Expr, j: sp.Symbol) -> sp.Expr | None:
    """The ratio of a term to the one before, if that is a rational function."""
    ratio = sp.S.One
    for factor in sp.Mul.make_args(term.rewrite(sp.gamma, piecewise=False)):
        base, power = factor.as_base_exp()
        if not base.has(j) and not power.diff(j).has(j):
            ratio *= base ** power.diff(j)
        elif isinstance(base, sp.gamma) and base.args[0].diff(j) in (1, -1) and power.is_Integer:
            ratio *= (
                base.args[0] if base.args[0].diff(j) == 1 else 1 / (base.args[0] - 1)
            ) ** power
        else:
            return None
    return sp.cancel(ratio)


def _by_induction(
    kind: type[sp.Expr], term: sp.Expr, j: sp.Symbol, known: Boolean
) -> sp.Expr | None:
    """SymPy's formula for the terms from 0 to j, if it is right at 0 and from each j to j + 1."""
    i = sp.Dummy(integer=True, nonnegative=True)
    formula = kind(term.xreplace({j: i}), (i, 0, j)).doit()
    formula = formula.replace(sp.RisingFactorial, lambda x, n: sp.gamma(x + n) / sp.gamma(x))
    if formula.has(*CALCULUS, sp.harmonic, sp.I, sp.nan, sp.zoo):
        return None
    join = sp.Add if kind is sp.Sum else sp.Mul
    start = formula.xreplace({j: 0}), term.xreplace({j: 0})
    step = formula.xreplace({j: j + 1}), join(formula, term.xreplace({j: j + 1}))
    holds = all(compare(*sides, is_density=False, assumed=known) for sides in (start, step))
    return formula if holds else None
