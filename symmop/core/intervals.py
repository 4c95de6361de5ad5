"""Rigorous enclosures of exact constants, and the signs that follow from them."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import mpmath
import sympy as sp
from mpmath.ctx_iv import MPIntervalContext, ivmpf

from symmop.core.limits import limit

_MOST_BITS = 50_000  # to which an algebraic number is worked out, to show that it is 0


@lru_cache(maxsize=32)
def interval_context(bits: int) -> MPIntervalContext:
    """Interval arithmetic at a precision of its own, so that mpmath's global one is untouched."""
    context = MPIntervalContext()
    context._mp = mpmath.mp
    context.prec = bits
    return context


@lru_cache(maxsize=32)
def float_context(bits: int) -> mpmath.MPContext:
    """Floats at a precision that no other thread can lower."""
    context = mpmath.MPContext()
    context.prec = bits
    return context


def enclose(number: sp.Expr, bits: int = 64, box: Mapping[sp.Symbol, ivmpf] | None = None) -> Any:
    """An mpmath interval that holds a real constant, or ``None`` if none can be proved.

    With ``box``, which gives an interval for each symbol, it holds all the values on that box.

    >>> 1 < enclose(sp.sqrt(2)) < 2
    True
    """
    try:
        return _enclose(number, interval_context(bits), box or {})
    except (ArithmeticError, ValueError):
        return None


def _enclose(number: sp.Expr, iv: MPIntervalContext, box: Mapping[sp.Symbol, ivmpf]) -> ivmpf:
    if number.is_Symbol and number in box:
        return box[number]
    if number.is_Rational:
        return iv.mpf(int(number.p)) / int(number.q)
    if number in (sp.pi, sp.E):
        return +iv.pi if number == sp.pi else +iv.e
    if isinstance(number, sp.CRootOf) and number.is_real:
        width = sp.Rational(1, 2**iv.prec)
        middle = _enclose(number.eval_rational(dx=width, dy=width), iv, box)
        return middle + iv.mpf([-1, 1]) * _enclose(width, iv, box)
    if hasattr(number, "enclosure"):  # a constant that is too long to write out
        return number.enclosure(iv)
    if not number.args or not all(isinstance(arg, sp.Expr) for arg in number.args):
        raise ValueError("not a constant of a known kind")
    parts = [_enclose(arg, iv, box) for arg in number.args]
    match number:
        case sp.Add():
            return sum(parts)
        case sp.Mul():
            return math.prod(parts)
        case sp.Pow() if number.exp.is_Integer:
            return parts[0] ** int(number.exp)
        case sp.Pow() if abs(parts[1]).b < 10**6 and iv.isint(parts[1]):
            return parts[0] ** int(parts[1].a)
        case sp.Pow() if parts[0].a > 0:
            return _exp(parts[1] * iv.ln(parts[0]), iv)
        case sp.Pow() if parts[0].a == 0 < parts[1].a and parts[0].b < 1e300:
            return iv.mpf([0, _exp(parts[1] * iv.ln(parts[0].b), iv).b if parts[0].b > 0 else 0])
        case sp.exp():
            return _exp(parts[0], iv)
        case sp.log() if parts[0].a > 0:
            return iv.ln(parts[0])
        case sp.Abs():
            return abs(parts[0])
        case sp.sin() | sp.cos() | sp.tan():
            return getattr(iv, type(number).__name__)(_check_reducible(parts[0], 20_000))
        case sp.Max() | sp.Min():
            pick = max if isinstance(number, sp.Max) else min
            return iv.mpf([pick(part.a for part in parts), pick(part.b for part in parts)])
        case sp.erf() | sp.erfc() | sp.atan():
            return _monotone(type(number).__name__, parts[0], iv)
        case sp.asin() if abs(parts[0]).b <= 1:
            return _monotone("asin", parts[0], iv)
        case sp.erfinv() if abs(parts[0]).b < 1 - 2**-30:
            return _monotone("erfinv", parts[0], iv)
        case sp.floor() if abs(parts[0]).b < 2**iv.prec:
            return iv.mpf([mpmath.libmp.to_int(end, "f") for end in parts[0]._mpi_])
        case sp.gamma() | sp.factorial():
            return 1 / _nonzero(_inverse_gamma(parts[0] + isinstance(number, sp.factorial), iv))
        case sp.binomial():
            n, k = parts
            top, *bottom = (_inverse_gamma(count + 1, iv) for count in (n, k, n - k))
            return math.prod(bottom) / _nonzero(top)
    raise ValueError("not a constant of a known kind")


def _exp(exponent: ivmpf, iv: MPIntervalContext) -> ivmpf:
    return iv.exp(_check_reducible(exponent, 300))


def _inverse_gamma(argument: ivmpf, iv: MPIntervalContext) -> ivmpf:
    """Enclose 1/Γ, which has no poles. Γ(x + 1) = x Γ(x) moves x above 2, where Γ rises."""
    if not (argument.a > -1000 and argument.b < 10**9):
        raise OverflowError("the argument is too large")
    steps = max(0, 3 - int(argument.a))
    return math.prod(argument + k for k in range(steps)) / _monotone("gamma", argument + steps, iv)


def _nonzero(divisor: ivmpf) -> ivmpf:
    if 0 in divisor:
        raise ZeroDivisionError("the interval holds a pole")
    return divisor


def _check_reducible(argument: ivmpf, most_bits: int) -> ivmpf:
    """Refuse an exponent or an angle so large that it needs too many digits of log 2 or of π."""
    if any(mantissa and scale + bits > most_bits for _, mantissa, scale, bits in argument._mpi_):
        raise OverflowError("the argument is too large to reduce")
    return argument


def _monotone(function: str, argument: ivmpf, iv: MPIntervalContext) -> ivmpf:
    """Enclose a monotone function that mpmath's intervals lack, such as erf.

    We evaluate it at both ends with 64 extra bits, and widen the result by far more than their
    error.
    """
    mp = float_context(iv.prec + 64)
    ends = sorted(getattr(mp, function)(mp.mpf(end)) for end in argument._mpi_)
    return iv.mpf(ends) * (1 + iv.mpf([-1, 1]) / 2 ** (iv.prec - 2))


def decide_sign(number: sp.Expr) -> int | None:
    """The sign of a constant, or ``None`` if it has symbols or cannot be told from zero.

    We raise the precision until an interval around the constant excludes zero. No interval can
    prove that a constant is zero, so algebra is tried for that on the way.
    """
    if number.is_Rational:
        return int(number.p > 0) - int(number.p < 0)
    if number in (sp.oo, -sp.oo):
        return 1 if number == sp.oo else -1
    if number.free_symbols:
        return None
    longest = max((max(abs(r.p), r.q).bit_length() for r in number.atoms(sp.Rational)), default=0)
    # Constants that are written with n bits seldom come much closer than 2^-2n to each other.
    enough = min(max(4096, 16 * longest), 4 * limit("digits"))
    bits = 64
    while bits <= enough:
        interval = enclose(number, bits)
        if interval is not None and (interval.a > 0 or interval.b < 0):
            return 1 if interval.a > 0 else -1
        if bits == min(256, enough) and is_zero(number):
            return 0
        bits *= 4
    return None


def is_zero(number: sp.Expr) -> bool:
    """Whether algebra shows a constant to be zero. ``False`` proves nothing."""
    expanded = sp.expand(number.rewrite(sp.erf) if number.has(sp.erfc) else number)
    if expanded == 0 or split_logs(expanded) == 0:
        return True
    if sp.count_ops(expanded) > 200:
        return False
    if sp.expand(sp.together(expanded).as_numer_denom()[0]) == 0:
        return True
    if expanded.has(sp.atan):
        return _is_zero_angle(expanded)
    real, imaginary = expanded.as_independent(sp.I, as_Add=True)
    return all(map(_is_too_small_for_a_root, (real, sp.expand(imaginary / sp.I))))


def _is_zero_angle(angle: sp.Expr) -> bool:
    """Whether Σ nᵢ atan(aᵢ) + nπ is 0. If ∏ (1 + i aᵢ)^nᵢ is real, it is a multiple of π."""
    terms = angle.as_coefficients_dict()
    scale = math.lcm(*(count.q for count in terms.values()))
    counts = {term: count * scale for term, count in terms.items() if term != sp.pi}
    size = enclose(angle * scale)
    if size is None or not abs(size).b < 1:
        return False
    if not all(isinstance(term, sp.atan) and abs(n) < 99 for term, n in counts.items()):
        return False
    turn = sp.Mul(*((1 + sp.I * sp.sign(n) * t.args[0]) ** abs(n) for t, n in counts.items()))
    return is_zero(sp.expand(turn).coeff(sp.I))


def _is_too_small_for_a_root(number: sp.Expr) -> bool:
    """Whether an algebraic number is nearer to 0 than any other of its form can be.

    Write it as A/B with algebraic integers whose conjugates are at most u and l. If its degree is
    at most D, it is 0 or at least 1/(u^(D−1) l). See Burnikel, Funke, Mehlhorn, Schirra and
    Schmitt, A separation bound for real algebraic expressions (2001).
    """
    degrees: dict[sp.Expr, int] = {}

    def bits(part: sp.Expr) -> tuple[float, float]:
        """Bounds on log₂ u and log₂ l."""
        if part.is_Rational:
            return int(part.p).bit_length(), int(part.q).bit_length()
        if part.is_Add or part.is_Mul:
            tops, bottoms = zip(*map(bits, part.args), strict=True)
            widest = max(top - bottom for top, bottom in zip(tops, bottoms, strict=True))
            return sum(tops) if part.is_Mul else widest + sum(bottoms) + len(tops), sum(bottoms)
        if part.is_Pow and part.exp.is_Rational:
            (top, bottom), p, q = bits(part.base), int(part.exp.p), int(part.exp.q)
            degrees[sp.Tuple(part.base, q)] = q
            top = (top + (q - 1) * bottom) / q  # (A/B)^(1/q) is (A B^(q−1))^(1/q) / B.
            return (p * top, p * bottom) if p > 0 else (-p * bottom, -p * top)
        if isinstance(part, sp.cos | sp.sin) and (turn := part.args[0] / sp.pi).is_Rational:
            # Twice it is a sum of two roots of unity, and one field holds all of those.
            degrees[sp.pi] = math.lcm(degrees.get(sp.pi, 1), 2 * int(turn.q))
            return 1, 1
        if isinstance(part, sp.CRootOf):
            degrees[part], height = part.poly.degree(), int(part.poly.max_norm())
            return height.bit_length() + 1, height.bit_length()
        return math.nan, math.nan

    top, bottom = bits(number)
    needed = (math.prod(degrees.values()) - 1) * top + bottom + 1
    if not needed < _MOST_BITS:
        return False
    size = enclose(number, 2 * math.ceil(needed) + 64)
    return size is not None and bool(abs(size).b * 2 ** math.ceil(needed) < 1)


def split_logs(expr: sp.Expr) -> sp.Expr:
    """The expression multiplied out, with its `log_splits`."""
    return sp.expand(expr.xreplace(log_splits(expr)))


def log_splits(expr: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """Each log of a rational in an expression, as a sum of logs of pairwise coprime integers.

    Those logs are linearly independent over the rationals, so a sum of them that is zero cancels.
    """
    logs = [log for log in expr.atoms(sp.log) if log.args[0].is_Rational and log.args[0] > 0]
    pending = [int(part) for log in logs for part in log.args[0].as_numer_denom()]
    coprime: list[int] = []
    while pending:
        integer = pending.pop()
        other = next((known for known in coprime if math.gcd(known, integer) > 1), None)
        if other is not None:
            coprime.remove(other)
            shared = math.gcd(other, integer)
            pending += [shared, other // shared, integer // shared]
        elif integer > 1:
            coprime.append(integer)

    def split(value: sp.Rational) -> sp.Expr:
        powers = ((sp.multiplicity(n, value.p) - sp.multiplicity(n, value.q), n) for n in coprime)
        return sp.Add(*(power * sp.log(n) for power, n in powers))

    return {log: split(log.args[0]) for log in logs}
