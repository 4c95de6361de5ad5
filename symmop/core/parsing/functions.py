"""The constants and functions that a formula may name.

Most are written in a few basic ones, so that the proofs need to know only those.
"""

from collections.abc import Callable

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.limits import require
from symmop.core.parsing.size_guards import (
    angle,
    binomial,
    expanded_terms,
    factorial,
    gamma,
    lowergamma,
    power,
)

Function = Callable[..., sp.Expr]


def _exp(x: sp.Expr) -> sp.Expr:
    return power(sp.E, x)


def _log(x: sp.Expr, base: sp.Expr = sp.E) -> sp.Expr:
    return sp.log(x) / sp.log(base)


def _root(x: sp.Expr, degree: sp.Expr | int = 2) -> sp.Expr:
    """The real root. An odd root of a negative number is negative."""
    if sp.S(degree).is_odd and not x.is_nonnegative:
        return _sign(x) * power(sp.Abs(x), 1 / sp.S(degree))
    return power(x, 1 / sp.S(degree))


def _sign(x: sp.Expr) -> sp.Expr:
    return 2 * sp.Heaviside(x) - 1


def _polynomial_root(polynomial: sp.Expr, index: sp.Expr) -> sp.Expr:
    require("monomials", expanded_terms(polynomial), "the polynomial")
    require("degree", int(sp.degree(polynomial)), "the polynomial")
    return sp.CRootOf(polynomial, index)


def _normal_cdf(x: sp.Expr) -> sp.Expr:
    return (1 + sp.erf(x / sp.sqrt(2))) / 2


def _spelled(table: dict[str, Function]) -> dict[str, Function]:
    return {name: function for names, function in table.items() for name in names.split()}


CONSTANTS = dict.fromkeys(["pi", "π", "Pi", "PI"], sp.pi) | {"e": sp.E, "E": sp.E}
CONSTANTS |= dict.fromkeys(["oo", "∞", "inf", "Inf", "infty", "infinity", "Infinity"], sp.oo)
#: These may go without brackets, as in ``ln 2``, and take a power, as in ``sin^2 x``.
ELEMENTARY = _spelled(
    {
        "exp": _exp,
        "sqrt √": lambda x: _root(x),
        "∛ cbrt": lambda x: _root(x, 3),
        "log": _log,
        "lg": _log,
        "ln": lambda x: sp.log(x),
        "sin": lambda x: sp.sin(angle(x)),
        "cos": lambda x: sp.cos(angle(x)),
        "tan": lambda x: sp.tan(angle(x)),
        "sec": lambda x: 1 / sp.cos(angle(x)),
        "csc cosec": lambda x: 1 / sp.sin(angle(x)),
        "cot": lambda x: sp.cos(angle(x)) / sp.sin(x),
        "asin arcsin": lambda x: sp.asin(x),
        "acos arccos": lambda x: sp.pi / 2 - sp.asin(x),
        "atan arctan": lambda x: sp.atan(x),
        "sinh": lambda x: (_exp(x) - _exp(-x)) / 2,
        "cosh": lambda x: (_exp(x) + _exp(-x)) / 2,
        "tanh": lambda x: (_exp(x) - _exp(-x)) / (_exp(x) + _exp(-x)),
        "sech": lambda x: 2 / (_exp(x) + _exp(-x)),
        "csch cosech": lambda x: 2 / (_exp(x) - _exp(-x)),
        "coth": lambda x: (_exp(x) + _exp(-x)) / (_exp(x) - _exp(-x)),
        "asinh arsinh arcsinh": lambda x: sp.log(x + _root(x**2 + 1)),
        "acosh arcosh arccosh": lambda x: sp.log(x + _root(x**2 - 1)),
        "atanh artanh arctanh": lambda x: sp.log((1 + x) / (1 - x)) / 2,
    }
)
FUNCTIONS = ELEMENTARY | _spelled(
    {
        "asec arcsec": lambda x: sp.pi / 2 - sp.asin(1 / x),
        "acsc arccsc": lambda x: sp.asin(1 / x),
        "acot arccot": lambda x: sp.atan(1 / x),
        "log2": lambda x: _log(x, 2),
        "log10": lambda x: _log(x, 10),
        "root": _root,
        "pow": power,
        "abs": lambda x: sp.Abs(x, evaluate=x.is_Rational),
        "sign sgn": _sign,
        "floor": lambda x: sp.floor(angle(x)),
        "ceil ceiling": lambda x: -sp.floor(angle(-x)),
        "erf": sp.erf,
        "erfinv": sp.erfinv,
        "erfc": sp.erfc,
        "max": lambda x, y, *rest: sp.Max(x, y, *rest, evaluate=False),
        "min": lambda x, y, *rest: sp.Min(x, y, *rest, evaluate=False),
        "heaviside": lambda x, at_zero=sp.S.Half: sp.Heaviside(x, at_zero),
        "diracdelta": lambda x: sp.DiracDelta(x),
        "pnorm": _normal_cdf,
        "qnorm": lambda p: sp.sqrt(2) * sp.erfinv(2 * p - 1),
        "factorial fact": factorial,
        "lowergamma": lowergamma,
        "perm npr": lambda n, k: binomial(n, k) * factorial(k),
        "binomial binom comb ncr": binomial,
        "rational": lambda top, bottom: top / bottom,
        "crootof": _polynomial_root,
    }
)
#: These letters are functions only directly before a bracket, and only if no variable has the name.
LETTERS = _spelled(
    {
        "Φ Phi": _normal_cdf,
        "φ ϕ phi": lambda x: _exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi),
        "Γ Gamma gamma": gamma,
        "δ": FUNCTIONS["diracdelta"],
        "H": FUNCTIONS["heaviside"],
    }
)
#: These are functions before a pair of arguments, where no product can be meant.
PAIRS = _spelled({"C choose": binomial, "B beta": lambda a, b: gamma(a) * gamma(b) / gamma(a + b)})
PAIRS["γ"] = lowergamma


def domain_of(expr: sp.Expr) -> set[Boolean]:
    """The conditions under which the powers, logarithms and inverse functions in it are real."""
    powers = [p for p in expr.atoms(sp.Pow) if not (p.exp.is_Integer or p.base.is_positive)]
    needs = {p.base >= 0 if p.exp.is_Rational else p > -sp.oo for p in powers if p.free_symbols}
    needs |= {arc.args[0] ** 2 <= 1 for arc in expr.atoms(sp.asin) if arc.free_symbols}
    needs |= {inv.args[0] ** 2 < 1 for inv in expr.atoms(sp.erfinv) if inv.free_symbols}
    return needs | {log.args[0] > 0 for log in expr.atoms(sp.log) if log.free_symbols}
