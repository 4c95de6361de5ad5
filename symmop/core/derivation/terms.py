"""Functions on regions as a derivation holds them, and the lines of working under an integral.

These are plain records of SymPy expressions. So the verifier can read them without the algebra
that made them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.display.latex import latex
from symmop.core.display.tables import Cases, cell_text


class RegionTerm(NamedTuple):
    """`value` · Π δ(delta) where the `condition` holds, and 0 elsewhere."""

    value: sp.Expr
    condition: Boolean = sp.true
    deltas: tuple[sp.Expr, ...] = ()

    def as_expr(self) -> sp.Expr:
        """The term as one expression."""
        value = sp.Mul(self.value, *map(sp.DiracDelta, self.deltas))
        if self.condition is sp.true:
            return value
        return sp.Piecewise((value, self.condition), (0, True), evaluate=False)


@dataclass(frozen=True, repr=False)
class Terms:
    """A sum of terms. Unless it `overlaps`, those with the same deltas lie on disjoint regions."""

    terms: tuple[RegionTerm, ...]
    overlaps: bool = False

    @property
    def variables(self) -> list[sp.Symbol]:
        """The symbols in it, by name."""
        parts = (part for term in self.terms for part in (*term[:2], *term.deltas))
        return sorted({found for part in parts for found in part.free_symbols}, key=str)

    def as_expr(self) -> sp.Expr:
        """The function as one expression."""
        return sp.Add(*(term.as_expr() for term in self.terms))

    def __repr__(self) -> str:
        return f"<Terms: {cell_text(self.as_expr())}>"

    def _repr_latex_(self) -> str:
        return f"${latex(self.as_expr())}$"


class Between(NamedTuple):
    """∫ from `low` to `high` of a term = [antiderivative] = `value`, in some discrete `states`.

    The term's condition and deltas are on the other variables.
    """

    states: Mapping[str, str]
    term: RegionTerm
    value: sp.Expr
    low: sp.Expr
    high: sp.Expr
    antiderivative: sp.Expr


class Sifting(NamedTuple):
    """∫ g(x) δ(d(x)) dx = g(root) · jacobian = `value`, where d is the term's first delta."""

    states: Mapping[str, str]
    term: RegionTerm
    value: sp.Expr
    root: sp.Expr
    jacobian: sp.Expr


class CompletedSquare(NamedTuple):
    """An integral over the whole line, whose exponent is -(x - mean)² / (2 variance) + const."""

    states: Mapping[str, str]
    term: RegionTerm
    value: sp.Expr
    mean: sp.Expr
    variance: sp.Expr


#: One line of the working under an integral.
Line: TypeAlias = Between | Sifting | CompletedSquare


class Summand(NamedTuple):
    """Σ term(k) P(k) = `value`, over all the values of a count, or if `is_single` at `first` alone.

    The terms of a series are 0 before `first`. With a `rate`, it is a multiple of exp(rate).
    """

    states: Mapping[str, str]
    term: RegionTerm
    value: sp.Expr
    first: int
    is_single: bool
    rate: sp.Expr | None


class Coefficients(NamedTuple):
    """A generating function is Σ `pmf` zᵏ, over k = 0, 1, 2, ... The pmf has a `name`."""

    name: str
    z: sp.Symbol
    k: sp.Symbol
    pmf: sp.Expr


class NamedLaw(NamedTuple):
    """A distribution by its name, such as Beta(6, 3), and its `weight` in a mixture."""

    name: str
    parameters: tuple[sp.Expr, ...]
    weight: sp.Expr = sp.S.One


def terms_of(value: object) -> tuple[RegionTerm, ...]:
    """The terms of a function on regions, or a formula as its one term."""
    return value.terms if isinstance(value, Terms) else (RegionTerm(value),)


def exponent_of(product: sp.Expr) -> sp.Expr:
    """The sum of the exponents of the exponentials in a product."""
    return sp.Add(*(f.exp for f in sp.Mul.make_args(product) if isinstance(f, sp.exp)))


def variables_of(value: object) -> list[str]:
    """The names on which a value of a step depends, the discrete ones first."""
    if isinstance(value, Cases):
        inner = {name for row in value.rows.values() for name in variables_of(row)}
        return [*value.variables, *sorted(inner)]
    if isinstance(value, sp.Basic):
        return sorted(found.name for found in value.free_symbols)
    return [variable.name for variable in getattr(value, "variables", ())]
