"""A density that is to be approximated: reading it, and its values and Taylor coefficients."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from symmop.core.boxes import LINE, Span, point_in
from symmop.core.display.text import text
from symmop.core.distribution import Distribution
from symmop.core.errors import ModelError, listed
from symmop.core.limits import require
from symmop.core.numbers import exact, rational, to_float
from symmop.core.variables import Variable, substitute, symbol, unify
from symmop.mop.quadrature import Mesh, mesh_of_distribution, mesh_of_formula

_REAL = sp.Dummy(real=True)


@dataclass(frozen=True)
class KnownDensity:
    """A density in one variable: a formula, a distribution with a `pdf`, or both."""

    variable: sp.Symbol
    support: Span
    formula: sp.Expr | None = None
    distribution: Any = None

    def values(self, points: Sequence[sp.Rational]) -> list[sp.Expr]:
        if self.formula is None:
            return [sp.Float(float(self.distribution.pdf(to_float(point)))) for point in points]
        return [substitute(self.formula, {self.variable.name: point}) for point in points]

    def mesh(self, span: Span) -> Mesh:
        if self.distribution is not None:
            return mesh_of_distribution(self.distribution, span)
        return mesh_of_formula(self.formula, self.variable, span)


def read_density(density: Any, variable: Variable | None) -> KnownDensity:
    """Read any kind of density that `approximate` accepts."""
    from sympy import stats

    if isinstance(density, Distribution):
        (own, *others), formula = density.variables, density.as_expr()
        if others:
            raise ModelError("only a density in one variable can be approximated; take a marginal")
        if density.point_masses:
            raise ModelError("a MoP has no point masses, so it cannot follow this distribution")
        x = symbol(variable or own)
        known = _with_formula(substitute(formula, {own.name: x}), x)
        return replace(known, support=_support(*density.support()), distribution=density)
    if hasattr(density, "pdf") and hasattr(density, "support"):
        if getattr(density, "shapes", None):
            raise ModelError(f"freeze the distribution first, with its parameters {density.shapes}")
        support = _support(*density.support())
        return KnownDensity(symbol(variable or "x"), support, distribution=density)
    if isinstance(density, sp.Basic) and stats.random_symbols(density):
        space = getattr(density, "pspace", None)
        if not isinstance(space, stats.crv.SingleContinuousPSpace):
            raise ModelError(
                "only a single continuous sympy.stats variable can be approximated; "
                "for anything else, give the formula of its density"
            )
        x = symbol(variable or density.name)
        known = _with_formula(stats.density(density)(x), x)
        return replace(known, support=_support(space.set.inf, space.set.sup))
    formula = exact(density, "the density", names=[symbol(variable).name] if variable else [])
    x = symbol(variable or min(formula.free_symbols, key=str, default="x"))
    return _with_formula(formula, x)


def _with_formula(formula: sp.Expr, x: sp.Symbol) -> KnownDensity:
    formula = unify(exact(formula, "the density"), [x])
    if others := sorted(found.name for found in formula.free_symbols - {x}):
        raise ModelError(f"the density also depends on {listed(others)}; substitute numbers first")
    if formula.has(sp.DiracDelta):
        raise ModelError(
            "the density holds a point mass, which is not a MoP; give it a small width"
        )
    return KnownDensity(x, LINE, formula)


def _support(*ends: object) -> Span:
    low, high = (exact(end, "an end of the support", infinite=True) for end in ends)
    return rational_edge(low), rational_edge(high)


def rational_edge(edge: sp.Expr) -> sp.Expr:
    """An edge as it is, or the nearest float if it is irrational, as pi is."""
    return edge if edge.is_Rational or edge.is_infinite else rational(to_float(edge))


def values_at(known: KnownDensity, points: Sequence[sp.Rational]) -> list[sp.Expr]:
    """The density at some points, where it must be finite and not negative."""
    values = known.values(points)
    for point, value in zip(points, values, strict=True):
        if not _is_real(value) or value.evalf() < 0:
            raise ModelError(
                f"the density is {text(value)} at {text(point)}; it must be finite and "
                "non-negative between the knots"
            )
    return values


def _is_real(value: sp.Expr) -> bool:
    near = value.evalf()
    return bool(near.is_Number and near.is_finite)


def derivatives_of(known: KnownDensity, order: int) -> list[sp.Expr]:
    """f, f', f'', and so on, `order` of them."""
    derivatives = [substitute(known.formula, {known.variable.name: _REAL})]
    while len(derivatives) < order:
        derivatives.append(derivatives[-1].diff(_REAL))
        size = sum(1 for _ in sp.preorder_traversal(derivatives[-1]))
        require("monomials", size, f"derivative {len(derivatives) - 1}", "use method='lagrange'")
    return derivatives


def taylor_coefficients(
    known: KnownDensity, derivatives: Sequence[sp.Expr], span: Span
) -> list[sp.Expr]:
    """A piece's f^(k)(midpoint) h^k / k!, where h is half its width."""
    middle, half = point_in(span), (span[1] - span[0]) / 2
    values_at(known, [middle])
    slopes = [derivative.xreplace({_REAL: middle}) for derivative in derivatives]
    if not all(map(_is_real, slopes)):
        raise ModelError(
            f"the density has no Taylor series at {text(middle)}, the middle of a piece; "
            "put a knot there, or use method='lagrange'"
        )
    return [slope * half**k / math.factorial(k) for k, slope in enumerate(slopes)]
