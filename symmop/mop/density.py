"""MoPs that are probability densities."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property, partial

import numpy as np
import sympy as sp

from symmop.core.boxes import Box, Span, hull, is_bounded
from symmop.core.cdf import Stretch
from symmop.core.columns import Floats, Table
from symmop.core.derivation.steps import Derivation, Recorder, Step
from symmop.core.display.latex import latex_name
from symmop.core.display.text import text
from symmop.core.distribution import Distribution, log_density
from symmop.core.errors import EvidenceError, ModelError, listed
from symmop.core.intervals import is_zero
from symmop.core.numbers import Value, rational, to_float
from symmop.core.ranges import Range
from symmop.mop import integrals
from symmop.mop.display import listing, summary
from symmop.mop.fit_report import FitReport, Fitted
from symmop.mop.inputs import read_values
from symmop.mop.mode import Mode, exact_mode
from symmop.mop.mop import MoP
from symmop.mop.nonnegativity import Finding, find_negative, negative_boxes
from symmop.mop.polynomial.horner import CellTable
from symmop.mop.polynomial.local_form import LocalPatch
from symmop.mop.polynomial.poly import Variables, tidy
from symmop.mop.sampling import cdf_table, draw, quantiles, sf_table

_ROUNDING = 1e-5  # a mass this near 1 would be shown as 1
_NOTABLE = 0.02  # an error beyond this is shown in the repr


class Density(Fitted, Distribution):
    """A MoP that is nowhere negative and whose integral is 1.

    `pdf`, `cdf`, `ppf`, `rvs` and their kin work in floats, as in `scipy.stats`. The summaries
    are exact. In several variables, points are the rows of a table, and summaries come by name.

    >>> x = sp.Symbol("x")
    >>> d = sm.Density(sm.MoP({(0, 1): 12 * x**2 * (1 - x)}, x))
    >>> d.mean(), d.var(), d.mode(), d.prob(0, "1/2")
    (3/5, 1/25, 2/3, 5/16)
    >>> d.pdf([0.5, 2])
    array([1.5, 0. ])
    """

    _error: float | None = None

    def __init__(
        self, mop: MoP, *, fit: FitReport | None = None, derivation: Derivation | None = None
    ) -> None:
        if not isinstance(mop, MoP):
            raise ModelError(f"a Density is made from a MoP, not from a {type(mop).__name__}")
        self._mop, self._fit, self._derivation, self._exact = mop, fit, derivation, True
        mass: sp.Expr = mop.integrate()
        if not is_zero(mass - 1):
            if mass.is_Rational and abs(mass - 1) < _ROUNDING:
                raise ModelError(
                    f"the integral of this MoP misses 1 by {float(abs(mass - 1)):.1g}; write "
                    'fractions exactly, as in "1/3", or call .normalize()'
                )
            raise ModelError(
                f"the integral of this MoP is {text(mass)}; a density's must be 1, "
                "which .normalize() arranges"
            )
        self._sign.refuse_negative(mop, "a density must not be")

    @classmethod
    def trusted(
        cls,
        mop: MoP,
        fit: FitReport | None = None,
        derivation: Derivation | None = None,
        exact: bool = True,
        error: float | None = None,
    ) -> Density:
        """Wrap a computed MoP of mass 1 as a Density, without checking it.

        It may go negative, and then `is_proper` is False. If `exact` is False, the MoP came from
        floats, and the summaries are floats too.
        """
        density = cls.__new__(cls)
        density._mop, density._fit, density._derivation = mop, fit, derivation
        density._exact, density._error = exact, error
        return density

    @property
    def mop(self) -> MoP:
        """The density as a MoP."""
        return self._mop

    @property
    def variables(self) -> Variables:
        """The variables, in order."""
        return self._mop.variables

    @property
    def error(self) -> float | None:
        """For a result of `approximate`, the most by which the probability of any event is off."""
        return self._error

    @property
    def is_proper(self) -> bool:
        """False if the density is found to go negative, as a Taylor series can."""
        return self._sign.witness is None

    @cached_property
    def _sign(self) -> Finding:
        return find_negative(self._mop)

    def negative_boxes(self) -> tuple[Box, ...]:
        """The boxes of the pieces that go below 0."""
        return negative_boxes(self._mop)

    def pdf(self, points: Table) -> Floats:
        """The density in floats, at values of the one variable or at the rows of a table."""
        values = self._mop.lambdify()(*self._columns(points))
        # Rounding can leave -1e-17 where a density touches 0.
        return np.maximum(values, 0) if (values < 0).any() and self.is_proper else values

    def subs(self, values: object, value: object = None) -> Density:
        """The density with values for some of the symbols in its coefficients."""
        names = sorted(symbol.name for symbol in self._mop.free_symbols)
        return Density(
            self._mop.subs(read_values(values if value is None else {values: value}, names))
        )

    def support(self) -> Span | dict[str, Span]:
        """The least and the greatest value, (low, high); in several variables, by name."""
        return self._for_each(lambda d: d._support)

    def mode(self, gap: Value | str = "1e-12") -> Value | Mode:
        """Where the density is greatest.

        In one variable this is an exact number, the lowest one if several tie. In several it is
        a mapping from names to values, with proved `bounds` on the greatest density, within the
        relative `gap`, and an `enclosure` of every point that reaches it.
        """
        if len(self.variables) > 1:
            from symmop.inference.peaks.mode import mode_of

            return mode_of(self._mop, float(rational(gap, "gap")))
        return self._result(exact_mode(self._patches))

    def as_expr(self) -> sp.Expr:
        """The density as a SymPy Piecewise."""
        return self._mop.as_expr()

    @cached_property
    def _patches(self) -> tuple[LocalPatch, ...]:
        return tuple(p for p in self._mop.patches() if all(map(is_bounded, p.box)))

    @cached_property
    def _support(self) -> Span:
        return hull(box for box, coefficients in self._patches if not coefficients.is_zero)[0]

    @cached_property
    def _cdf(self) -> CellTable:
        return cdf_table(self._patches)

    @cached_property
    def _sf(self) -> CellTable:
        return sf_table(self._patches)

    def _tail(self, points: Floats, upper: bool) -> Floats:
        return self._sf(points) if upper else self._cdf(points)

    def _log_tail(self, points: Floats, upper: bool) -> Floats:
        tails, (low, high) = self._tail(points, upper), map(to_float, self._support)
        logs = log_density(tails)
        # A tail too small for floats is integrated exactly.
        for row in np.flatnonzero((abs(tails) < 1e-300) & (low < points) & (points < high)):
            point = sp.Rational(points[row])
            ends = Range(point, sp.oo) if upper else Range(-sp.oo, point)
            mass = self._mass({self.names[0]: ends}).evalf(20)
            logs[row] = sp.log(mass) if mass > 0 else -np.inf
        return logs

    def _quantiles(self, tails: Floats, upper: bool, slack: Floats) -> Floats:
        tail, sign = (self._sf, -1) if upper else (self._cdf, 1)
        return quantiles(tail, sign, self._mop.lambdify(), tails, slack)

    def _draw(self, count: int, rng: np.random.Generator) -> Iterable[Floats]:
        self._sign.refuse_negative(self._mop, "it cannot be sampled from")
        if len(self.variables) == 1:
            return [self._quantiles(rng.random(count), False, np.zeros(count))]
        columns: dict[str, Floats] = {}
        for name in self.names:
            columns[name] = draw(self.marginal([*columns, name]).mop, name, columns, count, rng)
        return columns.values()

    def _moment(self, *orders: int) -> sp.Expr:
        if spline := self._mop.spline:  # Its patches multiply with each further variable.
            return spline.moment(dict(zip(self.names, orders, strict=True)))
        return sp.Add(*(patch.moment(orders) for patch in self._patches))

    def _mass(self, ranges: Mapping[str, Range]) -> sp.Expr:
        limits = ((n, ranges[n].low, ranges[n].high) if n in ranges else n for n in self.names)
        return self._mop.integrate(*limits)

    def _stretches(self) -> list[Stretch]:
        return integrals.stretches(self._mop)

    def _mgf(self, t: sp.Symbol) -> sp.Expr:
        return integrals.generating_function(self._mop, t)

    def _given(self, points: Mapping[str, sp.Expr], ranges: Mapping[str, Range]) -> Distribution:
        """Numbers go into the MoP itself, so that a spline stays factored."""
        ends = {name: span[:2] for name, span in ranges.items()}
        if sp.Tuple(*points.values(), *ends.values()).free_symbols or any(
            a == b for a, b in ends.values()
        ):
            return super()._given(points, ranges)
        part = self._mop.subs(points) if points else self._mop
        part = part.restrict(ends) if ends else part
        if is_zero(mass := part.integrate()):
            raise EvidenceError(f"what is given of {listed([*points, *ranges])} is impossible")
        return Density.trusted(part / mass, exact=self._exact)

    def _marginal(self, names: tuple[str, ...]) -> Density:
        run = partial(_marginalize, self._mop, names)
        derivation = Derivation(f"The marginal density of {listing(names)}", run)
        return Density.trusted(run(), derivation=derivation, exact=self._exact)

    def _result(self, value: sp.Expr) -> Value:
        if not self._exact:
            return to_float(value)
        return value if value.has(sp.CRootOf) else tidy(value)

    def _weighted_latex(self, weight: sp.Expr) -> str:
        return (self._mop * weight).to_latex()

    def __reduce__(self) -> tuple[object, ...]:
        parts = (self._mop, self._fit, self._derivation, self._exact, self._error)
        return Density.trusted, parts, {"selection": self.selection}

    def __eq__(self, other: object) -> bool:
        return self._mop == other.mop if isinstance(other, Density) else NotImplemented

    def __hash__(self) -> int:
        return hash(frozenset(self.names))

    def __repr__(self) -> str:
        note = "" if self._exact else ", approximate"
        note += f", error {self._error:.0%}" if self._error and self._error > _NOTABLE else ""
        size = f"{summary(self._mop)}{note}{self._rows_note()}"
        return f"<Density of {listing(self.names)}: {size}>"

    def _repr_latex_(self) -> str:
        arguments = ", ".join(map(latex_name, self.names))
        relation = "=" if self._exact else r"\approx"
        return rf"$\displaystyle f({arguments}) {relation} {self._mop.to_latex()}$"


def _marginalize(mop: MoP, kept: tuple[str, ...], record: Recorder | None = None) -> MoP:
    """Integrate out every variable that is not kept, and record each step if asked to."""
    label = "f"
    if record:
        record(Step("given", label, mop))
    for number, name in enumerate((n for n in mop.names if n not in kept), 1):
        inputs, label, mop = {label: mop}, f"h{number}", mop.integrate(name)
        if record:
            record(Step("integrate", label, mop, inputs, name, source="Equation (1)"))
    return mop.reorder(*kept)
