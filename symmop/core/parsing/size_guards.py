"""Guards on typed formulas, checked before SymPy works a power or a product out."""

import math
from collections.abc import Callable

import mpmath
import sympy as sp

from symmop.core.digits import digit_count
from symmop.core.errors import TooLargeError
from symmop.core.intervals import enclose
from symmop.core.limits import limit, require

_TALLEST_TOWER = 2  # exp(-exp(x)) and e^(x^2) are this tall


def _digits(expr: sp.Expr) -> int:
    return sum(digit_count(number.p * number.q) for number in expr.atoms(sp.Rational))


def _height(expr: sp.Basic) -> int:
    """How many powers stand on top of each other. A rational exponent does not count."""
    if isinstance(expr, sp.Pow | sp.exp) and not expr.exp.is_Rational:
        return max(_height(expr.base), 1 + _height(expr.exp))
    return max(map(_height, expr.args), default=0)


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """``base ** exponent``. A tower of powers, or a result with too many digits, is refused."""
    if not exponent.is_Rational and _height(exponent) >= _TALLEST_TOWER:
        raise TooLargeError("the formula holds a tower of powers; write it with fewer levels")
    # Expansion can lift any number in the exponent onto a rational base, also through a log.
    is_lifted = base != sp.E or exponent.has(sp.log)
    if is_lifted:
        largest = max((max(abs(n.p), n.q) for n in exponent.atoms(sp.Rational)), default=1)
        size = max(_digits(base), 1) + (0 if exponent.is_Integer else _digits(exponent))
        require("digits", largest * size, "a power in the formula")
        if not exponent.is_Integer:
            require("exponent", largest, "an exponent in the formula")
            # SymPy tries to factor the digits under a root.
            require("exponent", _digits(base), "the number under a root in the formula")
    elif exponent.is_number:
        require("exponent", _digits(exponent), "an exponent in the formula")
        if abs(exponent.evalf(5)).is_comparable and abs(exponent.evalf(5)) > limit("exponent") ** 3:
            raise TooLargeError("the formula holds a tower of powers, or an exponent as large")
    result = base**exponent
    for inner in result.atoms(sp.Pow):
        if inner.exp.is_Rational and not inner.exp.is_Integer:
            require("exponent", abs(inner.exp.p), "an exponent in the formula")
    require("digits", _nested_degree(result), "a power of powers in the formula")
    return result


def _nested_degree(expr: sp.Basic) -> int:
    """The factor by which the digits of a number grow when it is put into the expression."""
    inner = max(map(_nested_degree, expr.args), default=1)
    return inner * abs(int(expr.exp.p)) if expr.is_Pow and expr.exp.is_Rational else inner


def angle(value: sp.Expr) -> sp.Expr:
    """Check the argument of a sine. A huge one is refused: it would need too many digits of π."""
    bound = enclose(value)
    if bound is not None:
        require("exponent", float(mpmath.log10(1 + mpmath.mpf(abs(bound).b))), "an angle")
    return value


def product(left: sp.Expr, right: sp.Expr) -> sp.Expr:
    """``left * right``. A result with too many digits is refused."""
    require("digits", _digits(left) + _digits(right), "a product in the formula")
    return left * right


def _counted(*values: sp.Expr) -> tuple[sp.Expr, ...]:
    """Check the arguments of a factorial. A large one has too many digits."""
    for value in values:
        largest = max((abs(n) for n in value.atoms(sp.Rational)), default=0)
        require("exponent", int(largest) // 10, "a tenth of the number in a factorial")
    return values


def factorial(count: sp.Expr) -> sp.Expr:
    """``count!``, which is Γ(count + 1) if the count is not whole."""
    return gamma(count + 1) if count.is_number else sp.factorial(*_counted(count))


def gamma(value: sp.Expr) -> sp.Expr:
    """Γ(value)."""
    return sp.gamma(*_counted(value))


def lowergamma(shape: sp.Expr, end: sp.Expr) -> sp.Expr:
    """γ(shape, end), the part of Euler's integral for Γ(shape) that lies below `end`."""
    return sp.lowergamma(*_counted(shape), end)


def binomial(count: sp.Expr, chosen: sp.Expr) -> sp.Expr:
    """The binomial coefficient."""
    return sp.binomial(*_counted(count, chosen))


def at(expr: sp.Basic, variable: sp.Symbol, value: sp.Expr) -> sp.Expr:
    """The expression with a value for a variable. Each part is guarded as if it had been typed."""
    if expr == variable or variable not in expr.free_symbols:
        return value if expr == variable else expr
    parts = [at(arg, variable, value) for arg in expr.args]
    guarded: dict[type, Callable[..., sp.Expr]] = {
        sp.Pow: power,
        sp.factorial: factorial,
        sp.gamma: gamma,
        sp.binomial: binomial,
    }
    return guarded.get(expr.func, expr.func)(*parts)


def expanded_terms(expr: sp.Basic) -> int:
    """An upper bound on the number of terms of any part of ``expr``, once multiplied out."""
    insides = (arg for part in expr.atoms(sp.Function, sp.Integral) for arg in part.args)
    return max(map(_terms, [expr, *insides]))


def _terms(expr: sp.Basic) -> int:
    if isinstance(expr, sp.Function | sp.Integral):
        return 1
    counts = [_terms(arg) for arg in expr.args]
    if expr.is_Add:
        return sum(counts)
    if expr.is_Mul:
        return min(math.prod(counts), _dense_terms(expr))
    if expr.is_Pow and expr.exp.is_Rational and counts[0] > 1:
        degree = min(abs(expr.exp.p) // expr.exp.q + (expr.exp.q > 1), 10**6)
        sparse = math.comb(min(counts[0], 10**4) + degree - 1, degree)
        return max(counts[0], min(sparse, _dense_terms(expr)))
    return max(counts, default=1)


def _dense_terms(expr: sp.Expr) -> int:
    """The count of all monomials up to a polynomial's degree; huge for anything else."""

    def degree(part: sp.Expr) -> float:
        if part.is_Rational or part.is_Symbol:
            return int(part.is_Symbol)
        if part.is_Add or part.is_Mul:
            return (max if part.is_Add else sum)(map(degree, part.args))
        if part.is_Pow and part.exp.is_Integer and part.exp > 0:
            return degree(part.base) * int(part.exp)
        return math.inf

    total, variables = degree(expr), len(expr.free_symbols)
    return 10**18 if total > 10**6 else math.comb(int(total) + variables, variables)
