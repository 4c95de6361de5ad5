"""The sum over a count k = 0, 1, 2, ..., worked out again term by term."""

import sympy as sp

from symmop.verify.derivation.calculus import CannotCheck
from symmop.verify.derivation.integrals import terms_in
from symmop.verify.derivation.pieces import Pieces, RegionPiece, negative, with_values
from symmop.verify.equality.feasibility import has_no_solution

_MOST_VALUES = 200  # of a count, that are put in one by one


def sum_over_count(function: Pieces, k: sp.Symbol, is_formal: bool = False) -> Pieces:
    """From some N on, a piece is absent or has no bound on k. Its first N values are listed.

    A power series that `is_formal` may be geometric, since it need not converge.
    """
    total = []
    for piece in function:
        planes = [(side * delta, False) for delta in piece.deltas for side in (1, -1)]
        rest = frozenset(bound for bound in piece.bounds if not bound[0].has(k))
        for start in range(_MOST_VALUES):
            beyond = (k - start, False)
            if has_no_solution([*piece.bounds, *planes, beyond]):
                break
            failures = (
                [*rest, beyond, (-form, not strict)] for form, strict in piece.bounds - rest
            )
            if not sp.Tuple(*piece.deltas).has(k) and all(map(has_no_solution, failures)):
                tail = piece._replace(bounds=rest)
                total += [
                    tail._replace(value=_series(piece.value, k, is_formal)),
                    *negative(_first(tail, k, start)),
                ]
                break
        else:
            raise CannotCheck("the count takes too many values to list")
        total += _first(piece, k, start)
    return total


def _first(piece: RegionPiece, k: sp.Symbol, count: int) -> Pieces:
    pieces = (with_values(piece, {k: sp.Integer(value)}) for value in range(count))
    found = (p._replace(value=sp.expand_func(p.value)) for p in pieces)
    return [p for p in found if not has_no_solution(p.bounds)]


def _series(formula: sp.Expr, k: sp.Symbol, is_formal: bool) -> sp.Expr:
    """Σ p(k) c(k) zᵏ = Σ Δʲp(0) zʲ G⁽ʲ⁾(z) / j!, by Newton's forward differences.

    Here p is a polynomial, and G(z) = Σ c(k) zᵏ, which `_kind` knows.
    """
    total, t = sp.S.Zero, sp.Dummy()
    for term in terms_in(formula):
        term, generating = _kind(term, k, t, is_formal)
        z = rest = sp.S.One
        for factor in sp.Mul.make_args(term):
            base, power = factor.as_base_exp()
            slope = sp.diff(power, k)
            if base.has(k) or slope.has(k):
                rest *= factor
            else:
                z, rest = z * base**slope, rest * base ** sp.expand(power - slope * k)
        if (poly := rest.as_poly(k)) is None or generating.has(k):
            raise CannotCheck("the sum over this count is no exponential or binomial series")
        for j in range(poly.degree() + 1 if poly else 0):
            total += poly.eval(0) * z**j / sp.factorial(j) * generating.xreplace({t: z})
            poly, generating = poly.shift(1) - poly, sp.powsimp(generating.diff(t))
    return total


def _kind(term: sp.Expr, k: sp.Symbol, t: sp.Symbol, is_formal: bool) -> tuple[sp.Expr, sp.Expr]:
    """A term without its c(k), and Σ c(k) tᵏ. The n of a binomial is a count."""
    factors = sp.Mul.make_args(term)
    if ways := next((f for f in factors if isinstance(f, sp.binomial) and f.args[1] == k), None):
        n = ways.args[0]
        failures, rest = sp.sift(factors, lambda f: f.is_Pow and f.exp == n - k, binary=True)
        return sp.Mul(*rest) / ways, (t + sp.Mul(*(f.base for f in failures))) ** n
    if is_formal and not term.has(sp.factorial):
        return term, 1 / (1 - t)
    return term * sp.factorial(k), sp.exp(t)
