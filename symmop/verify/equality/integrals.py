"""Typed integrals, by methods whose results can be relied on. Any other is left unevaluated.

Cases are integrated by the algebra of `symmop.regions`, or else piece by piece. A smooth integrand
goes to a rule, or to an antiderivative that is proved right. SymPy's own definite integral comes
last, and is used only if the integrand is smooth everywhere or quadrature confirms the value.
"""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.boxes import LINE, Span, by_value, compare
from symmop.core.parsing.functions import domain_of
from symmop.core.piecewise import KINKS
from symmop.core.timeout import in_time
from symmop.regions.reading import function_of, indicator_of
from symmop.regions.writing import formula_of
from symmop.verify.derivation import calculus
from symmop.verify.derivation.calculus import CannotCheck
from symmop.verify.equality.assumptions import (
    excludes,
    in_signed_symbols,
    point_under,
    symbols_under,
)
from symmop.verify.equality.asymptotics import limit_of
from symmop.verify.equality.case_split import SignRegion, branches
from symmop.verify.equality.cells import rename
from symmop.verify.equality.compare import compare as compare_functions
from symmop.verify.equality.factoring import factors, linear_in
from symmop.verify.equality.gaussian_terms import peak
from symmop.verify.equality.quadrature import agrees
from symmop.verify.verdict import OBSTACLES

#: These are continuous wherever they have a value.
_CONTINUOUS = (sp.exp, sp.log, sp.Abs, sp.sin, sp.cos, sp.asin, sp.atan, sp.erf, sp.erfc)


def between(x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> Boolean:
    """The condition that x lies strictly between two limits, which may come in either order."""

    def below(a: sp.Expr, b: sp.Expr) -> Boolean:
        return sp.S(a is -sp.oo or b is sp.oo) if a.is_infinite or b.is_infinite else a < b

    is_numeric = low.is_number and high.is_number
    orders = [sorted((low, high), key=by_value)] if is_numeric else [(low, high), (high, low)]
    return sp.Or(*(below(a, x) & below(x, b) for a, b in orders))


def integral_of(
    integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, known: Boolean
) -> sp.Expr | None:
    """The integral from `low` to `high`, for parameters of which something is `known`."""
    is_numeric = low.is_number and high.is_number
    if is_numeric and compare(low, high) == 0:
        return sp.S.Zero
    real = sp.Dummy(real=True)  # with which SymPy writes √(x²) as |x|
    integrand = integrand.xreplace({x: real}).xreplace({real: x})
    if not any(kink.has(x) for kink in integrand.atoms(*KINKS, sp.DiracDelta)):
        return _smooth_integral(integrand, x, low, high, known)
    if _is_entire(integrand, x, by_cases=True):
        with suppress(*OBSTACLES):
            return _on_regions(integrand, x, low, high, known)
    span = tuple(sorted((low, high), key=by_value)) if is_numeric else LINE
    parts = []
    for region, formula in branches(integrand, SignRegion({x.name: span})):
        if region.signs or len(region.cell) > 1:  # The cases turn on another symbol.
            return None
        if formula != 0:
            start, stop = (_clamp(end, region.cell[x.name]) for end in (low, high))
            parts.append(_smooth_integral(formula, x, start, stop, known))
    return None if None in parts else sp.Add(*parts)


def _on_regions(
    integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, known: Boolean
) -> sp.Expr:
    """∫ f(x) (1{low < x} − 1{high < x}) dx.

    One tail, and one side of each pole, must converge by itself, or two infinities could cancel.
    """
    names = [x.name]
    weight = indicator_of(low < x, names) - indicator_of(high < x, names)
    function = function_of(integrand, names) * weight.disjoint()
    for fact in sp.And.make_args(known):
        if fact.free_symbols <= sp.Tuple(integrand, low, high).free_symbols and not fact.has(
            sp.floor
        ):
            function *= indicator_of(fact, ())
    for form in [*_breaks(integrand, x, known), *[x] * ({low, high} == set(LINE))]:
        (function * indicator_of(form > 0, names)).integrate(x.name)
    return formula_of(function.integrate(x.name))


def _clamp(end: sp.Expr, span: Span) -> sp.Expr:
    """The point of the span that is nearest to a limit."""
    low, high = span
    if end.is_number:
        return min(max(end, low, key=by_value), high, key=by_value)
    above = sp.Max(end, low, evaluate=False) if low.is_finite else end
    return sp.Min(above, high, evaluate=False) if high.is_finite else above


def _smooth_integral(
    formula: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, known: Boolean
) -> sp.Expr | None:
    if formula in (sp.nan, sp.zoo):
        return sp.nan
    if formula.is_polynomial(x) and not (low.is_infinite or high.is_infinite):
        primitive = sp.Poly(formula, x).integrate().as_expr()
        return primitive.xreplace({x: high}) - primitive.xreplace({x: low})
    if (low, high) == LINE and _is_entire(formula, x):
        with suppress(CannotCheck):
            return calculus.integral(formula, x.name)
        if top := peak(sp.Mul(*formula.atoms(sp.exp)), x):  # It is moved to 0, for `_by_euler`.
            formula = formula.xreplace({x: x + top[0]})
    if {low, high} == set(LINE):
        sides = (formula, formula.xreplace({x: -x}))
        halves = [_smooth_integral(side, x, sp.S.Zero, sp.oo, known) for side in sides]
        return None if None in halves else sp.sign(high) * sp.Add(*halves)
    for method in (_by_euler, _by_antiderivative, _by_sympy):
        with suppress(*OBSTACLES):
            if (value := method(formula, x, low, high, known)) is not None:
                return value
    return None


def _by_euler(
    formula: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, known: Boolean
) -> sp.Expr | None:
    """Sums of Euler's two integrals, with no value where one of them diverges.

    From 0 to 1, ∫ xᵃ⁻¹ (1 − x)ᵇ⁻¹ dx = Γ(a) Γ(b) / Γ(a + b). From 0 to ∞,
    ∫ xᵃ⁻¹ exp(−r xᵐ) dx = Γ(a/m) / (m r^(a/m)).
    """
    if low != 0 or high not in (1, sp.oo):
        return None
    values, needs = [], []
    for term in _terms(formula, x):
        scale, rest = term.as_independent(x, as_Add=False)
        a, b, exponent = sp.S.One, sp.S.One, sp.S.Zero
        for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(rest)):
            if base == sp.E:
                exponent += power
            elif power.has(x) or base not in (x, 1 - x):
                return None
            else:
                a, b = (a + power, b) if base == x else (a, b + power)
        shift, decay = sp.expand(exponent).as_independent(x, as_Add=True)
        rate, m = sp.collect(-decay, x, sp.cancel).as_coeff_exponent(x)
        if high == 1 and exponent == 0:
            values.append(scale * sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b))
            needs += [a > 0, b > 0]
        elif high is sp.oo and b == 1 and m.is_positive and not rate.has(x):
            values.append(scale * sp.exp(shift) * sp.gamma(a / m) / (m * rate ** (a / m)))
            needs += [a > 0, rate > 0]
        else:
            return None
    return None if sp.And(*needs) is sp.false else sp.Piecewise((sp.Add(*values), sp.And(*needs)))


def _terms(formula: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """The terms of a formula, with its sums multiplied out, but for a factor 1 − x."""
    if formula.is_Mul:
        terms = [sp.S.One]
        for factor in formula.args:
            parts = [factor] if factor == 1 - x else _terms(factor, x)
            terms = [term * part for term in terms for part in parts]
        return terms
    if formula.is_Pow and formula.has(x) and formula.is_polynomial(x) and formula.base != 1 - x:
        return [*sp.Add.make_args(sp.expand(formula))]
    is_sum = formula.is_Add and formula.has(x)
    return [term for part in formula.args for term in _terms(part, x)] if is_sum else [formula]


def antiderivative(formula: sp.Expr, x: sp.Symbol, known: Boolean) -> sp.Expr | None:
    """SymPy's antiderivative, if its derivative is proved to be the formula where that is real."""
    if formula.is_polynomial(x):
        return sp.Poly(formula, x).integrate().as_expr()
    real = {s: sp.Symbol(s.name, real=True) for s in formula.free_symbols | {x} if not s.is_real}
    forth = {s: symbols_under(known).get(s.name, s) for s in formula.free_symbols - {x}}
    forth = real | {old: new for old, new in forth.items() if new.is_real}
    integral = sp.Integral(formula.xreplace(forth), forth.get(x, x))
    found = in_time(lambda: integral.doit(conds="none"), "the integral", "formula_seconds", 1 / 4)
    found = found.xreplace({new: old for old, new in forth.items()})
    found = found.replace(sp.tan, lambda angle: sp.sin(angle) / sp.cos(angle))
    calls = (call for call in found.atoms(sp.Function, sp.Integral) if call.has(x))
    if found.has(sp.I) or not all(isinstance(call, _CONTINUOUS) for call in calls):
        return None
    slope = found.xreplace(real).diff(real.get(x, x))
    if not compare_functions(slope, formula, assumed=known):
        return None
    inner = (log for log in found.atoms(sp.log) if log.has(x) and not formula.has(log))
    # log|u| has the derivative of log(u), and a value on both sides of 0.
    return found.xreplace({log: sp.log(sp.Abs(log.args[0], evaluate=False)) for log in inner})


def _by_antiderivative(
    formula: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, known: Boolean
) -> sp.Expr | None:
    """F(high) − F(low), for those parameters that put no break of F between the limits."""
    inside, needs, has_only_poles = known & between(x, low, high), [], True
    if (primitive := antiderivative(formula, x, inside)) is None:
        return None
    for factor in {*_breaks(primitive, x, known), *_breaks(formula, x, known)}:
        if not excludes(inside, sp.Eq(factor, 0)):
            if (line := linear_in(factor, x)) is None or not factor.is_polynomial(x):
                return None
            slope, shift = line
            needs.append(~between(-shift / slope, low, high))
            has_only_poles &= formula.is_rational_function(x) and formula == sp.cancel(formula)
    # With no break between the limits, the integrand is real on all of the range or on none.
    real = [need for need in domain_of(formula) if need.has(x)]
    if any(point_under(inside & sp.And(*needs), sp.true, need) is not True for need in real):
        return None
    ends = []
    for end, side in ((high, "-"), (low, "+")):
        plain = sp.nan if end.is_infinite else _at(primitive, x, end, known)
        is_open = plain.has(sp.nan, sp.zoo, sp.I)
        is_reversed = not excludes(known, high < low) if is_open and not end.is_infinite else False
        ends.append(
            limit_of(primitive, x, end, "+-" if is_reversed else side, known) if is_open else plain
        )
    if ends[0] is None or ends[1] is None or sp.And(*needs) is sp.false:
        return None
    rest = sp.nan if has_only_poles else sp.Integral(formula, (x, low, high))
    return sp.Piecewise((ends[0] - ends[1], sp.And(*needs)), (rest, True))


def _at(primitive: sp.Expr, x: sp.Symbol, end: sp.Expr, known: Boolean) -> sp.Expr:
    """The value at a limit. It is NaN where only a limit of values can tell, as for 0ⁿ."""
    is_on_a_break = any(factor.xreplace({x: end}) == 0 for factor in _breaks(primitive, x, known))
    return sp.nan if is_on_a_break else rename(primitive, {x.name: end})


def _breaks(formula: sp.Expr, x: sp.Symbol, known: Boolean) -> Iterator[sp.Expr]:
    """The factors at whose zeros a formula may jump, have a pole, or stop being real."""
    exponents = {power: rename(power.exp, symbols_under(known)) for power in formula.atoms(sp.Pow)}
    powers = (power for power, n in exponents.items() if not (n.is_integer and n.is_nonnegative))
    parts = [call.args[0] for call in (*powers, *formula.atoms(sp.log))]
    parts += [1 - arc.args[0] ** 2 for arc in formula.atoms(sp.asin)]
    parts += [sp.cos(tan.args[0]) for tan in formula.atoms(sp.tan)]
    plain = (part.args[0] if isinstance(part, sp.Abs) else part for part in parts)
    return (factor for part in plain for factor, _ in factors(part) if factor.has(x))


def _by_sympy(
    formula: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, known: Boolean
) -> sp.Expr | None:
    integral = sp.Integral(formula, (x, low, high))
    if formula.has(sp.floor) or not (integral.is_number or _is_entire(formula, x)):
        return None
    forth, back = in_signed_symbols(known, integral)
    result = in_time(integral.xreplace(forth).doit, "the integral", "formula_seconds", 1 / 4)
    if isinstance(result, sp.Piecewise):  # as for exp(-a x), which needs a > 0
        result = result.replace(sp.Integral, lambda *_: sp.nan).replace(sp.arg, _angle)
    is_finite = not result.has(sp.Integral, sp.I, sp.oo, -sp.oo, sp.AccumBounds)
    is_sure = is_finite and (_is_entire(formula, x) or agrees(result, integral))
    return result.xreplace(back) if is_sure else None


def _angle(real: sp.Expr) -> sp.Expr:
    return sp.pi * sp.Heaviside(-real)


def _is_entire(expr: sp.Basic, x: sp.Symbol, by_cases: bool = False) -> bool:
    """Whether a formula has no pole, cut or kink in x. `by_cases` allows kinks and poles."""
    if by_cases and isinstance(expr, sp.Piecewise):
        is_total = expr.args[-1].cond is sp.true
        return is_total and all(_is_entire(value, x, by_cases) for value, _ in expr.args)
    is_whole_power = expr.is_Pow and expr.exp.is_Integer and (by_cases or expr.exp > 0)
    kinds = (sp.Add, sp.Mul, sp.exp, sp.sin, sp.cos, *(*KINKS, sp.DiracDelta) * by_cases)
    if is_whole_power or isinstance(expr, kinds):
        return all(_is_entire(arg, x, by_cases) for arg in expr.args)
    return expr == x or not (expr.has(x) or expr is sp.nan)
