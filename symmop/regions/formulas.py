"""The density of one variable, as a formula on each of some intervals."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.boxes import intersect
from symmop.core.cdf import Stretch, end_value, has_value
from symmop.core.columns import Floats
from symmop.core.derivation.steps import Derivation
from symmop.core.display.text import text
from symmop.core.distribution import Distribution, Points
from symmop.core.errors import EvidenceError, ModelError
from symmop.core.numbers import Value, to_float
from symmop.core.piecewise import by_cases
from symmop.core.ranges import Range
from symmop.core.tidying import tidied
from symmop.core.timeout import in_time
from symmop.regions import display
from symmop.regions.cases import Case, Segment
from symmop.regions.closed_form import NoClosedForm
from symmop.regions.curve import Curve
from symmop.regions.modes import highest_point
from symmop.regions.parameters import read_parameters, require_numbers
from symmop.regions.tails import Quadrature, invert


class FormulaDistribution(Distribution):
    """A density of one variable that is not a MoP: it has exponentials, logs, roots or symbols.

    Queries return it. Its floats keep about twelve digits, however the formula cancels.

    >>> d = sm.model("X ~ Uniform(0, 1)\\nY ~ Uniform(0, X)").posterior("Y")
    >>> d
    <FormulaDistribution of Y: -log(Y) for 0 < Y <= 1>
    >>> d.mean(), d.var(), d.prob(0, "1/2")
    (1/4, 7/144, log(2)/2 + 1/2)
    """

    is_proper = True

    def __init__(
        self,
        variable: sp.Symbol,
        segments: Sequence[Segment],
        assumptions: Boolean = sp.true,
        exact: bool = True,
        derivation: Derivation | None = None,
        cdf: Sequence[Stretch] | None = None,
        moment: Callable[[int], sp.Expr] | None = None,
    ) -> None:
        """`cdf` and `moment` stand in for the integrals of a density outside the algebra."""
        self._x, self._segments, self._assumptions = variable, tuple(segments), assumptions
        self._exact, self._derivation = exact, derivation
        self._known_cdf, self._known_moment = cdf, moment

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        """The one variable."""
        return (self._x,)

    @property
    def segments(self) -> tuple[Segment, ...]:
        """The intervals from left to right, each with its `low`, `high` and `formula`."""
        return self._segments

    @property
    def known_cdf(self) -> Sequence[Stretch] | None:
        """The distribution function, if the density was derived from that."""
        return self._known_cdf

    @cached_property
    def cases(self) -> list[Case]:
        """The segments with their conditions. An end at which the formula has no value is open."""
        x, starts, cases = self._x, {segment.low for segment in self._segments}, []
        for low, high, formula in self._segments:
            above = sp.Ge if has_value(formula, x, low) else sp.Gt
            below = sp.Le if high not in starts and has_value(formula, x, high) else sp.Lt
            ends = ((above, low), (below, high))
            bounds = (kind(x, end, evaluate=False) for kind, end in ends if not end.is_infinite)
            cases.append(Case(formula, sp.And(*bounds)))
        return cases

    def mass(self) -> sp.Expr:
        """The integral of the density, worked out afresh."""
        if self._known_cdf is None:
            return self._regions.mass()
        x, cdf, rises = self._x, {part.start: part.formula for part in self._known_cdf}, []
        for low, high, _ in self._segments:  # Each density is the derivative of its cdf.
            rises += [end_value(cdf[low], x, high, "-"), -end_value(cdf[low], x, low, "+")]
        return sp.Add(*rises)

    def subs(self, values: object, value: object = None) -> Distribution:
        """The distribution with values for some parameters, which must meet the `assumptions`."""
        if self._known_cdf is None:
            return self._regions.subs(values, value)
        read_parameters(values, value, (), self._assumptions)
        return self

    def pdf(self, points: Points) -> Floats:
        """The density in floats."""
        return self._density(self._column(points, "pdf"))[()]

    def logpdf(self, points: Points) -> Floats:
        """The logarithm of `pdf`, which stays finite far into the tails."""
        return self._density(self._column(points, "logpdf"), log=True)[()]

    def support(self) -> tuple[Value, Value]:
        """The least and the greatest value, (low, high)."""
        return self._result(self._segments[0].low), self._result(self._segments[-1].high)

    def mode(self) -> Value:
        """The lowest point of greatest density. It is a SymPy float if it has no closed form."""
        grid = self.ppf(np.linspace(0, 1, 1001))
        return self._result(highest_point(self._x, self._segments, grid))

    def as_expr(self) -> sp.Expr:
        """The density as a SymPy Piecewise."""
        values = (tidied(case.value, self._assumptions & case.where) for case in self.cases)
        return by_cases(
            [(self._formula(v), c.where) for v, c in zip(values, self.cases, strict=True)]
        )

    @cached_property
    def _curve(self) -> Curve:
        require_numbers(sp.Tuple(*(part for s in self._segments for part in s)), self.names)
        formulas = {-sp.oo: sp.S.Zero}
        for low, high, formula in self._segments:
            formulas |= {low: formula, high: sp.S.Zero}
        return Curve(self._x, [pair for pair in formulas.items() if pair[0] is not sp.oo], (0, 0))

    @cached_property
    def _ends(self) -> tuple[float, float]:
        return to_float(self._segments[0].low), to_float(self._segments[-1].high)

    def _density(self, points: Floats, log: bool = False) -> Floats:
        return self._curve(points, log, top=self._ends[1])

    @cached_property
    def _tails(self) -> tuple[Curve, Curve] | Quadrature:
        knots = self._curve.knots
        try:
            stretches = self._stretches()
        except NoClosedForm:
            return Quadrature(partial(self._density, log=True), knots, self._ends)
        below = Curve(self._x, [(start, formula) for start, formula, _ in stretches], (0, 1))
        above = Curve(self._x, [(start, 1 - formula) for start, formula, _ in stretches], (1, 0))
        return below, above

    def _tail(self, points: Floats, upper: bool) -> Floats:
        if isinstance(self._tails, Quadrature):
            return np.exp(self._log_tail(points.ravel(), upper)).reshape(points.shape)
        return np.minimum(self._tails[upper](points), 1)

    def _log_tail(self, points: Floats, upper: bool) -> Floats:
        if isinstance(self._tails, Quadrature):
            return self._tails.log_tail(points, upper)
        return np.minimum(self._tails[upper](points, log=True), 0)

    def _quantiles(self, tails: Floats, upper: bool, slack: Floats) -> Floats:
        grid = np.unique([*self._curve.knots, *self._ends])
        logs = partial(self._log_tail, upper=upper), partial(self._density, log=True)
        return invert(*logs, grid, tails, upper, slack)

    def _stretches(self) -> Sequence[Stretch]:
        return self._known_cdf or super()._stretches()

    def _moment(self, order: int) -> sp.Expr:
        if self._known_moment:
            with suppress(NoClosedForm):  # E[√T] has none in T, but has by the density of √T.
                return self._known_moment(order)
        elif self._known_cdf is not None:
            return self._mean_of(self._x**order)
        return self._regions._moment(order)

    def _mean_of(self, weight: sp.Expr) -> sp.Expr:
        """An expectation outside the algebra, if SymPy finds it."""
        x, what = self._x, f"the mean of {text(weight)}"
        integrals = (sp.Integral(weight * f, (x, low, high)) for low, high, f in self._segments)
        mean = in_time(sp.Add(*integrals).doit, what, "formula_seconds")
        if mean.has(sp.Integral, sp.nan, sp.I, sp.meijerg):
            raise NoClosedForm(f"no closed form was found for {what}; estimate it from rvs()")
        if mean.is_infinite:
            raise ModelError(f"{what} is infinite")
        return mean

    def _mass(self, ranges: Mapping[str, Range]) -> sp.Expr:
        if self._known_cdf is None:
            return self._regions._mass(ranges)
        (span,), cdf = ranges.values(), self.cdf_expr()
        ends = (sp.S(int(e is sp.oo)) if e.is_infinite else cdf.subs(self._x, e) for e in span[:2])
        return -next(ends) + next(ends)

    def _given(self, points: Mapping[str, sp.Expr], ranges: Mapping[str, Range]) -> Distribution:
        """Outside the algebra, F(x | a ≤ X ≤ b) = (F(x) - F(a)) / (F(b) - F(a))."""
        from symmop.regions.distribution import distribution_from_cdf  # It imports this module.

        if self._known_cdf is None:
            return super()._given(points, ranges)
        (span,), cdf = ranges.values(), {part.start: part.formula for part in self._known_cdf}
        require_numbers(sp.Tuple(*span[:2]), ())
        parts = [(s, cdf[row.low]) for row in self._segments if (s := intersect(row[:2], span[:2]))]
        if not parts:
            raise EvidenceError(f"what is given of {text(self._x)} is impossible")
        below, mass = 1 - self._mass({self.names[0]: Range(span.low, sp.oo)}), self._mass(ranges)
        pieces = [(*ends, (formula - below) / mass) for ends, formula in parts]
        return distribution_from_cdf(self.names[0], pieces, exact=self._exact)

    def _result(self, value: sp.Expr) -> Value:
        return super()._result(tidied(value, self._assumptions))

    def _weighted_latex(self, weight: sp.Expr) -> str:
        cases = [case._replace(value=weight * case.value) for case in self.cases]
        return display.cases_latex(cases, self._assumptions, self._exact)

    def __reduce__(self) -> tuple[object, ...]:
        stored = self._assumptions, self._exact, self._derivation, self._known_cdf
        parts = (self._x, self._segments, *stored, self._known_moment)
        return FormulaDistribution, parts, {"selection": self.selection}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FormulaDistribution):
            return NotImplemented
        return self.names == other.names and self.as_expr() == other.as_expr()

    def __hash__(self) -> int:
        return hash(self.names)

    def __repr__(self) -> str:
        return display.cases_text(
            "FormulaDistribution", self.names, self.cases, self._assumptions, self._exact
        )

    def _repr_latex_(self) -> str:
        return display.density_latex(self.names, self.cases, self._assumptions, self._exact)
