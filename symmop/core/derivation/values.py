"""The forms in which a page shows the values of steps."""

from typing import Any, TypeVar

import sympy as sp

from symmop.core.boxes import is_bounded
from symmop.core.derivation.terms import RegionTerm, Terms
from symmop.core.display.tables import has_over
from symmop.core.display.text import text

Value = TypeVar("Value")

_SHORT_PIECE = 150  # characters
_PHI = sp.Function("Phi")


def with_phi(value: Value) -> Value:
    """A formula with Φ, the standard normal distribution function, for each error function."""
    if not (isinstance(value, sp.Basic) and value.has(sp.erf, sp.erfc)):
        return value

    def erf(z: sp.Expr) -> sp.Expr:
        """2 Φ(z√2) - 1, turned so that Φ rises with its first symbol."""
        z = sp.expand(z * sp.sqrt(2))
        first = min(z.free_symbols, key=str, default=None)
        leading = z if first is None else z.diff(first)
        sign = -1 if leading.could_extract_minus_sign() else 1
        return sign * (2 * _PHI(sp.together(sp.expand(sign * z))) - 1)

    shown = value.replace(sp.erfc, lambda z: 1 - erf(z)).replace(sp.erf, erf)

    def with_contents(product: sp.Expr) -> sp.Expr:
        """A product with 2 (1 - Φ) for 2 - 2Φ, so that the 2 can cancel."""
        pairs = (factor.as_base_exp() for factor in product.args)
        parts = ((p, n) for b, n in pairs for p in (b.primitive() if b.has(_PHI) else [b]))
        return sp.Mul(*(part**power for part, power in parts))

    return shown.replace(lambda part: part.is_Mul and part.has(_PHI), with_contents)


def with_powers(value: Value) -> Value:
    """A formula with zᴷ for exp(K log z)."""
    if not (isinstance(value, sp.Expr) and value.has(sp.log)):
        return value

    def as_power(exponent: sp.Expr) -> sp.Expr:
        logs = [log for log in exponent.atoms(sp.log) if exponent.coeff(log) != 0]
        powers = (sp.Pow(log.args[0], exponent.coeff(log)) for log in logs)
        rest = sp.expand_mul(exponent - sum(log * exponent.coeff(log) for log in logs))
        return sp.Mul(*powers, sp.exp(rest))

    return value.xreplace({e: as_power(e.exp) for e in value.atoms(sp.exp) if e.has(sp.log)})


def is_short(value: object, most: int) -> bool:
    """Whether a formula has at most so many characters, and no number that is shown rounded."""
    if not isinstance(value, sp.Expr) or has_over(value, most // 2):
        return False
    return len(words := text(value)) <= most and "…" not in words


def as_terms(mop: Any) -> object:
    """A MoP of short polynomials on bounded boxes as `Terms`; any other as it is."""
    terms = []
    for box, poly in mop.pieces:
        if not (is_short(poly.as_expr(), _SHORT_PIECE) and all(map(is_bounded, box))):
            return mop
        bounds = []
        for x, (low, high) in zip(mop.variables, box, strict=True):
            top = mop.closed[x.name]
            bounds.append((sp.Gt if low == top else sp.Ge)(x, low, evaluate=False))
            bounds.append((sp.Le if high == top else sp.Lt)(x, high, evaluate=False))
        terms.append(RegionTerm(poly.as_expr(), sp.And(*bounds)))
    return Terms(tuple(terms))
