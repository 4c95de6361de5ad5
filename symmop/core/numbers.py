"""Whatever a user calls a number, as an exact SymPy expression; and back to floats."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from numbers import Rational
from typing import TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from sympy.core.function import AppliedUndef

from symmop.core.digits import DECIMAL, decimal_value
from symmop.core.display.text import text
from symmop.core.errors import ModelError, SymmopError, TooLargeError, quoted
from symmop.core.intervals import decide_sign
from symmop.core.parsing.formula import parse
from symmop.core.variables import unify

_FRACTION = re.compile(rf"\s*([-+]?{DECIMAL})\s*(?:/\s*(0*[1-9][0-9]*)\s*)?")
#: What a user may give for a number: also text such as "1/3", or a formula.
Number: TypeAlias = sp.Expr | float | Rational | Decimal | str
#: A result: an exact expression, or a float where ``exact=False`` was asked for.
Value: TypeAlias = sp.Expr | float
#: A generous bound on the relative error of a short chain of float operations.
ROUNDING = 2.0**-46
_WITH_LIMITS = (sp.Integral, sp.Sum, sp.Product, sp.Limit)


def exact(
    value: object,
    what: str = "the value",
    error: type[SymmopError] = ModelError,
    *,
    names: Iterable[str] = (),
    infinite: bool = False,
) -> sp.Expr:
    """Convert a number or a formula to a SymPy expression with no floats in it.

    A float means the decimal that it prints as, so 0.1 is 1/10. Text is read by
    :func:`symmop.core.parsing.formula.parse`, with ``names`` as its variables. NaN and complex
    numbers raise ``error``, and so do infinities unless ``infinite`` is true. ``what`` names the
    value in the message.

    >>> exact(0.1), exact("1/3"), exact(0.5 * sp.Symbol("x"))
    (1/10, 1/3, x/2)
    """
    if isinstance(value, sp.Rational):
        return value
    try:
        expr = _convert(value, tuple(names))
    except TooLargeError:
        raise
    except SymmopError as cause:
        raise error(f"{what}: {cause}") from None
    if expr is None:
        raise error(f"{what} must be a number or a formula, not {quoted(value)}")
    if expr.is_Rational or (infinite and expr in (sp.oo, -sp.oo)):
        return expr
    if expr.has(sp.nan, sp.zoo):
        raise error(f"{what} is NaN; it must be a number")
    if expr.has(sp.oo, -sp.oo) and not expr.has(sp.Piecewise, *_WITH_LIMITS):
        raise error(f"{what} is infinite; it must be finite")
    if expr.has(sp.I) or expr.atoms(AppliedUndef) or (expr.is_number and expr.is_real is False):
        raise error(f"{what} is {text(expr)}; it must be a real number or formula")
    return expr


def _convert(value: object, names: Iterable[str]) -> sp.Expr | None:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bool | np.timedelta64):
        return None
    if isinstance(value, Rational):
        return sp.Rational(int(value.numerator), int(value.denominator))
    if isinstance(value, float | np.floating | Decimal):
        number = Decimal(str(value))
        return decimal_value(number) if number.is_finite() else sp.Float(float(value))
    if isinstance(value, str):
        # With a variable E, the grammar must see 2E-1.
        if (match := _FRACTION.fullmatch(value)) and not {"e", "E"}.intersection(value, names):
            return decimal_value(match[1]) / decimal_value(match[2] or "1")
        if value.strip().lower().lstrip("+-") in ("nan", "inf", "infinity"):
            return sp.Float(float(value))
        return parse(value, names)
    if isinstance(value, sp.Poly):
        value = value.as_expr()
    if isinstance(value, sp.Expr) and not value.is_Matrix:
        decimals = {part: _printed_decimal(part) for part in value.atoms(sp.Float)}
        return unify(value.xreplace(decimals))
    return None


def _printed_decimal(number: sp.Float) -> sp.Rational:
    is_double = number == sp.Float(float(number))  # Floats are equal only at equal precision.
    return decimal_value(repr(float(number)) if is_double else str(number))


def rational(
    value: object, what: str = "the value", error: type[SymmopError] = ModelError
) -> sp.Rational:
    """As :func:`exact`, for a value that must be a rational number."""
    number = exact(value, what, error)
    if not number.is_Rational:
        raise error(f"{what} is {text(number)}; it must be a rational number")
    return number


def to_float(number: sp.Expr) -> float:
    """The nearest float to an exact constant, however many digits it has."""
    if number.is_Rational:
        try:
            return int(number.p) / int(number.q)
        except OverflowError:
            return math.inf if number.p > 0 else -math.inf
    if number.free_symbols:
        raise ModelError(
            f"{text(number)} has no numerical value; substitute numbers for its symbols first"
        )
    return float(number.evalf(20, maxn=2000))


def to_floats(numbers: Iterable[sp.Expr]) -> NDArray[np.float64]:
    """`to_float` of each. It is many times as fast as NumPy's own conversion."""
    return np.array([to_float(number) for number in numbers])


def with_float_constants(expr: sp.Basic) -> sp.Basic:
    """A formula with floats for its constants. Nothing is multiplied out, so offsets survive."""
    if expr.is_number:
        return expr if expr.is_Integer else expr.evalf(17)
    return expr.func(*map(with_float_constants, expr.args)) if expr.args else expr


def sign(number: sp.Expr) -> int:
    """The sign of an exact real constant, as -1, 0 or 1. It is proved, never estimated.

    >>> sign(sp.log(6) - sp.log(2) - sp.log(3)), sign(sp.exp(sp.Rational(1, 10**200)) - 1)
    (0, 1)
    """
    decided = decide_sign(number)
    if decided is None:
        raise ModelError(f"the sign of {text(number)} cannot be decided")
    return decided
