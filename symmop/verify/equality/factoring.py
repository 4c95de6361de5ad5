"""The factors of a formula, and what can be said of the sign and the roots of one."""

from functools import lru_cache

import sympy as sp
from sympy.simplify.fu import TR2, TR5, TR6

from symmop.core.boxes import by_value
from symmop.core.intervals import decide_sign
from symmop.core.parsing.size_guards import expanded_terms
from symmop.verify.equality.cells import Cell, points_in, sign_at

_HIGHEST_DEGREE = 30  # of a polynomial that is factored
_MOST_TERMS = 300


@lru_cache(maxsize=4096)
def factors(expr: sp.Expr) -> list[tuple[sp.Expr, int]]:
    """The factors of a formula with their whole powers. Those of the denominator are negative."""
    if expr.is_Add and _is_linear(expr):
        expr = sp.Mul(*expr.primitive(), evaluate=False)
    elif not expr.is_number and expanded_terms(expr) <= _MOST_TERMS:
        if expr.is_Add and expr.has(sp.sin, sp.cos, sp.tan):  # 1 − cos² is sin², and so on.
            plain = sp.together(TR2(expr))
            expr = min(plain, TR5(plain), TR6(plain), key=sp.count_ops)
        if any(p.exp.is_Integer and not _has_low_degree(p) for p in expr.atoms(sp.Pow)):
            expr = sp.factor_terms(expr)  # which finds x^99 in x^99 + x^100
        # SymPy would take exp(1000 x) or x^1000 for a polynomial of that degree, and factor it.
        steep = [p for p in expr.atoms(sp.Pow, sp.exp) if not _has_low_degree(p)]
        hidden = {power: sp.Dummy() for power in steep}
        expr = sp.factor(expr.xreplace(hidden)).xreplace({d: p for p, d in hidden.items()})
    found = []
    for part in sp.Mul.make_args(expr):
        base, power = part.args if part.is_Pow and part.exp.is_Integer else (part, 1)
        # One factor must have one form, or a region could give f and −f the same sign.
        is_negated = base.is_Add and not base.is_number and base.could_extract_minus_sign()
        found += [(b, int(power)) for b in ([sp.S.NegativeOne, -base] if is_negated else [base])]
    return found


def _is_linear(expr: sp.Expr) -> bool:
    return all(term.is_Symbol or term == 1 for term in expr.as_coefficients_dict())


def _has_low_degree(power: sp.Expr) -> bool:
    """Whether a power has so low a degree that SymPy can factor a formula that holds it."""
    if is_root(power):
        return bool(power.base.is_Atom and power.exp.q <= _HIGHEST_DEGREE)
    numbers = sp.expand(power.exp).atoms(sp.Rational)
    is_short = all(abs(number.p) <= _HIGHEST_DEGREE for number in numbers)
    return is_short and (power.exp.is_Integer or sp.count_ops(power.exp) <= 2)


@lru_cache(maxsize=4096)
def is_positive(factor: sp.Expr) -> bool:
    """Whether a settled factor is plainly positive, given that its symbols are real."""
    if _is_linear(factor) and not any(symbol.is_real for symbol in factor.free_symbols):
        return False
    real = {s: sp.Dummy(real=True) for s in factor.free_symbols if not s.is_real}
    return isinstance(factor, sp.exp) or is_root(factor) or bool(factor.xreplace(real).is_positive)


def is_root(expr: sp.Expr) -> bool:
    return bool(expr.is_Pow and expr.exp.is_Rational and not expr.exp.is_Integer)


def may_vanish(factor: sp.Expr, cell: Cell) -> bool:
    """Whether a factor might be 0 on a whole region, as sin² + cos² − 1 and ⌊x⌋ are."""
    if factor.has(sp.floor, sp.ceiling):
        return True
    if factor.free_symbols and factor.is_polynomial():
        return not any(decide_sign(c) for c in sp.Poly(factor, *factor.free_symbols).coeffs())
    points = points_in(cell, factor.free_symbols)
    return not any(sign_at(factor, next(points)) for _ in range(3))


def same_sign(gap: sp.Expr) -> sp.Expr | None:
    """A plainer formula of the same sign, by undoing a log, a root, erf or two exponentials."""
    if gap.is_number or gap.is_polynomial():
        return None
    constant, rest = gap.as_independent(*gap.free_symbols, as_Add=True)
    scale, inner = rest.as_independent(*gap.free_symbols, as_Add=False)
    if (side := decide_sign(scale)) and isinstance(inner, sp.log):
        return side * (inner.args[0] - sp.exp(-constant / scale))
    if side and is_root(inner) and inner.exp > 0 and decide_sign(constant) == -side:
        return side * (inner.base - (-constant / scale) ** (1 / inner.exp))
    if side and isinstance(inner, sp.erf) and decide_sign(scale**2 - constant**2) == 1:
        return side * (inner.args[0] - sp.erfinv(-constant / scale))
    terms = [scale_and_exponent(term) for term in sp.Add.make_args(gap)]
    sides = [decide_sign(scale) for scale, _ in terms]
    if sides in ([1, -1], [-1, 1]):
        logs = (s * (sp.log(s * c) + q) for s, (c, q) in zip(sides, terms, strict=True))
        return sp.expand(sp.Add(*logs))
    return None


def scale_and_exponent(term: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The c and q of a term c·exp(q)."""
    powers, rest = sp.sift(
        sp.Mul.make_args(term), lambda f: f.as_base_exp()[0] == sp.E, binary=True
    )
    return sp.Mul(*rest), sp.Add(*(power.as_base_exp()[1] for power in powers))


@lru_cache(maxsize=4096)
def real_roots(formula: sp.Expr) -> list[sp.Expr] | None:
    """The roots of a polynomial in one variable, in order, if they can be found."""
    if len(formula.free_symbols) != 1 or not formula.is_polynomial():
        return None
    if _is_linear(formula):
        shift, term = formula.as_coeff_Add()
        return [-shift / term.as_coeff_Mul()[0]]
    if expanded_terms(formula) > _MOST_TERMS:
        return None
    poly = sp.Poly(formula, *formula.free_symbols)
    if (poly.domain.is_QQ or poly.domain.is_ZZ) and poly.degree() <= _HIGHEST_DEGREE:
        return list(dict.fromkeys(poly.real_roots()))
    if poly.degree() not in (1, 2) or not decide_sign(poly.LC()):
        return None
    if poly.degree() == 1:
        return [-poly.TC() / poly.LC()]
    a, b, c = poly.all_coeffs()
    count = decide_sign(square := sp.expand(b**2 - 4 * a * c))
    if count is None or count < 0:
        return None if count is None else []
    return sorted({(way * sp.sqrt(square) - b) / (2 * a) for way in (-count, count)}, key=by_value)


def linear_in(formula: sp.Expr, part: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """The a and b of a formula a·part + b, if it is one."""
    found = coefficients_of(formula, part)
    return (found[0], found[1]) if len(found) == 2 else None


def coefficients_of(formula: sp.Expr, part: sp.Expr) -> list[sp.Expr]:
    """The coefficients of a polynomial in some part of it, the highest first. Else nothing."""
    unknown = sp.Dummy()
    hidden = formula.xreplace({part: unknown})
    is_small = hidden.is_polynomial(unknown) and expanded_terms(hidden) <= _MOST_TERMS
    return sp.Poly(hidden, unknown).all_coeffs() if is_small else []
