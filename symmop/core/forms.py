"""Formulas with exponentials and logs in them, multiplied out or factored."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

import sympy as sp

_SHORT = 150  # operations in a formula that is still worth factoring
_FEW_BARS = 6  # different denominators, whose product is still worth multiplying out
_LOW_POWER = 40


def _as_polynomial(formula: sp.Expr, change: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """Rewrite a formula with its functions held whole, or SymPy would factor in degree e⁵⁰⁰⁰.

    Low powers of e, or of one e^x, do become powers of one symbol, so that they can cancel.
    """
    for power in formula.atoms(sp.exp):
        shift, rest = power.exp.as_coeff_Add()
        if shift and rest and abs(shift) <= _LOW_POWER:
            formula = formula.xreplace({power: sp.exp(shift) * sp.exp(rest)})
    kernels = [*formula.atoms(sp.Function), *(p for p in formula.atoms(sp.Pow) if _is_surd(p))]
    held = {kernel: sp.Dummy() for kernel in sorted(kernels, key=sp.default_sort_key)}
    back = {dummy: kernel for kernel, dummy in held.items()}
    for kernel in (kernel for kernel in [*held] if isinstance(kernel, sp.exp) and kernel.is_number):
        if kernel.exp.could_extract_minus_sign() and 1 / kernel in held:
            held[kernel] = 1 / held[1 / kernel]
    families: dict[sp.Expr, dict[sp.Expr, sp.Rational]] = defaultdict(dict)
    for e in sorted(formula.atoms(sp.exp, type(sp.E)), key=sp.default_sort_key):
        power, rest = e.as_base_exp()[1].as_coeff_Mul(rational=True)
        families[rest][e] = power
    for rest, powers in families.items():
        step = sp.Rational(1, math.lcm(*(power.q for power in powers.values())))
        if rest != 1:
            step *= math.gcd(*(power.p for power in powers.values()))
            step *= -1 if max(powers.values()) < 0 else 1
        if max(abs(power / step) for power in powers.values()) <= _LOW_POWER:
            back[(unit := sp.Dummy())] = sp.exp(step * rest)
            held |= {e: unit ** (power / step) for e, power in powers.items()}
    return change(formula.xreplace(held)).xreplace(back)


def _is_surd(power: sp.Pow) -> bool:
    return bool(power.is_number and not power.exp.is_Integer)


def expanded(formula: sp.Expr) -> sp.Expr:
    """A formula as a sum of products. A sum below the bar stays as it is."""

    def expand(ratio: sp.Expr) -> sp.Expr:
        held = {p: sp.Dummy() for p in ratio.atoms(sp.Pow) if p.base.is_Add and p.exp.is_negative}
        return sp.expand(ratio.xreplace(held)).xreplace({d: p for p, d in held.items()})

    return _as_polynomial(formula, expand)


def factored(formula: sp.Expr) -> sp.Expr:
    """A formula as a product of sums."""
    return _as_polynomial(formula, sp.factor)


def is_worth_rewriting(formula: sp.Expr) -> bool:
    """Whether a formula is short enough to be factored and multiplied out at little cost."""
    if formula.is_Atom or formula.has(sp.Min, sp.Max, sp.CRootOf) or sp.count_ops(formula) > _SHORT:
        return False
    bars = (p for p in formula.atoms(sp.Pow) if p.base.is_Add and p.exp.is_negative)
    return len([*bars]) <= _FEW_BARS


@lru_cache(1024)
def shortest_form(formula: sp.Expr) -> sp.Expr:
    """A formula factored, or expanded, or as it is: whichever is the shortest.

    >>> x = sp.Symbol("x")
    >>> shortest_form(x**2 * sp.exp(-x) - 2 * x * sp.exp(-x) + sp.exp(-x))
    (x - 1)**2*exp(-x)
    """
    if not is_worth_rewriting(formula):
        return formula
    if formula.has(sp.Piecewise):
        return _by_cases(formula if formula.is_Piecewise else sp.piecewise_fold(formula))
    lowest = factored(formula)
    return min(lowest, expanded(lowest), formula, key=sp.count_ops)


def _by_cases(formula: sp.Expr) -> sp.Expr:
    """Each case in its shortest form. One for λ = μ goes if the general formula covers it."""
    if not formula.is_Piecewise:
        return shortest_form(formula)
    cases = []
    for value, when in formula.args:
        point = {when.lhs: when.rhs} if isinstance(when, sp.Eq) and when.lhs.is_Symbol else {}
        cases.append((shortest_form(sp.S(value.xreplace(point))), when, point))
    if len(cases) == 2 and cases[0][2] and cases[1][1] is sp.true:
        (special, _, point), (general, _, _) = cases
        if expanded(sp.together(general.xreplace(point) - special)) == 0:
            return general
    return sp.Piecewise(*(case[:2] for case in cases), evaluate=False)
