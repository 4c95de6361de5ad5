"""The most general result: formulas on polyhedra, with mass on points and lines, and symbols."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial, reduce
from operator import mul

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.cdf import Stretch
from symmop.core.columns import Floats
from symmop.core.derivation.steps import Derivation
from symmop.core.distribution import Distribution, PerVariable, Points
from symmop.core.errors import ModelError, TooLargeError, listed
from symmop.core.forms import shortest_form
from symmop.core.numbers import Value
from symmop.core.piecewise import by_cases
from symmop.core.ranges import Range
from symmop.core.tidying import tidied
from symmop.core.timeout import in_time
from symmop.core.variables import substitute
from symmop.regions import display
from symmop.regions.calculus import cumulative, decays, extent, integrate_out, private, renamed
from symmop.regions.cases import Case, cells_of, function_from, list_cases, segments_of
from symmop.regions.closed_form import NoClosedForm
from symmop.regions.drawing import draw_jointly
from symmop.regions.floats import FloatCases
from symmop.regions.function import RegionFunction
from symmop.regions.modes import highest_in
from symmop.regions.parameters import parameters_in, read_parameters, require_numbers
from symmop.regions.ratios import quotient
from symmop.regions.reading import ONE, function_of, indicator_of


class RegionDistribution(Distribution):
    """A distribution in several variables, or in one whose cases depend on parameters.

    Queries return it. Its support may be slanted or unbounded, and it may have mass on lines.
    There `pdf` gives the density along the line, in the variables that come last in the alphabet.

    >>> d = sm.model("X ~ Uniform(0, 1)\\nY ~ Uniform(0, X)").posterior(["X", "Y"])
    >>> d
    <RegionDistribution of X, Y: 1/X for 0 <= Y <= X <= 1>
    >>> d.mean(), d.given({"Y": "1/4"}).mean()
    ({'X': 1/2, 'Y': 1/4}, 3/(8*log(2)))
    """

    is_proper = True

    def __init__(
        self,
        function: RegionFunction,
        names: Sequence[str],
        assumptions: Boolean = sp.true,
        exact: bool = True,
        derivation: Derivation | None = None,
    ) -> None:
        self._cells, self._variables = cells_of(function, assumptions), (*map(sp.Symbol, names),)
        self._assumptions, self._exact, self._derivation = assumptions, exact, derivation

    @classmethod
    def of_cases(
        cls,
        cases: Iterable[Case],
        names: Sequence[str],
        assumptions: Boolean = sp.true,
        exact: bool = True,
        derivation: Derivation | None = None,
    ) -> RegionDistribution:
        """The distribution with these `cases`, which are not checked."""
        return cls(function_from(cases, names), names, assumptions, exact, derivation)

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        """The variables, in order."""
        return self._variables

    @property
    def function(self) -> RegionFunction:
        """The density, on cells that do not overlap."""
        return self._cells

    @cached_property
    def cases(self) -> list[Case]:
        """Each `value`, with its `deltas`, `where` it holds, and `when` among the parameters."""
        return list_cases(self._cells, self._assumptions)

    @property
    def parameters(self) -> list[str]:
        """The names of the symbols that are not variables."""
        return parameters_in(sp.Tuple(*map(tuple, self.cases)), self.names)

    @property
    def point_masses(self) -> dict[Value, Value]:
        """The probability of each value that has some; in several variables, of each tuple."""
        found: dict[Value, list[tuple[sp.Expr, Boolean]]] = {}
        for value, _, when, deltas in self.cases:
            if len(deltas) == len(self.names):
                place = (*map(self._result, *sp.linsolve(deltas, self._variables)),)
                found.setdefault(place if place[1:] else place[0], []).append(
                    (shortest_form(value), when)
                )
        return {place: self._result(by_cases(masses)) for place, masses in found.items()}

    def mass(self) -> sp.Expr:
        """The integral of the density, worked out afresh."""
        return self._number(self._cells)

    def subs(self, values: object, value: object = None) -> Distribution:
        """The distribution with values for some parameters, which must meet the `assumptions`."""
        names = {*self.parameters, *parameters_in(self._assumptions, ())}
        given, known = read_parameters(values, value, names, self._assumptions)
        if clash := {s.name for value in given.values() for s in value.free_symbols} & {
            *self.names
        }:
            raise ModelError(f"a parameter cannot depend on the variable {listed(sorted(clash))}")
        cases = []
        for formula, where, when, deltas in self.cases:
            where, when = sp.S(substitute(where, given)), sp.S(substitute(when, given))
            if indicator_of(where & when, self.names):  # Elsewhere the formula may divide by 0.
                planes = tuple(substitute(delta, given) for delta in deltas)
                cases.append(Case(substitute(formula, given), where, when, planes))
        function = function_from(cases, self.names)
        if not cells_of(function, known):
            raise ModelError("the evidence is impossible for these values of the parameters")
        return self._like(function, self.names, known)

    def pdf(self, points: Points) -> Floats:
        """The density in floats at the rows of a table. At a point mass it is its probability."""
        return self._evaluate(points, log=False)

    def logpdf(self, points: Points) -> Floats:
        """The logarithm of `pdf`, which stays finite far into the tails."""
        return self._evaluate(points, log=True)

    def support(self) -> PerVariable[tuple[Value, Value]]:
        """The least and the greatest value, (low, high); in several variables, by name."""
        spans = (extent(self._cells, name, self._assumptions) for name in self.names)
        return self._by_name([(self._result(low), self._result(high)) for low, high in spans])

    def mode(self) -> PerVariable[Value]:
        """The point of greatest density, by name, on a point or a line if most of the mass is."""
        self._require_numbers()
        search = partial(highest_in, {(): self._cells}, self.names)
        try:
            _, ((_, point), *_) = in_time(search, "the search", "formula_seconds")
        except (NoClosedForm, TooLargeError) as cause:
            raise NoClosedForm(
                f"the mode was not found: {cause}; take the mode of a marginal"
            ) from None
        return self._by_name([*map(self._result, point.values())])

    def as_expr(self) -> sp.Expr:
        """The density as a SymPy Piecewise, with a ``DiracDelta`` for mass on a point or a line."""
        groups: dict[tuple[sp.Expr, ...], list[tuple[sp.Expr, Boolean]]] = {}
        for value, where, when, deltas in self.cases:
            formula = self._formula(tidied(value, self._assumptions & where & when))
            groups.setdefault(deltas, []).append((formula, where & when))
        return sp.Add(*(sp.Mul(by_cases(c), *map(sp.DiracDelta, d)) for d, c in groups.items()))

    def cdf_expr(self) -> sp.Expr:
        """P(X ≤ x) as an exact formula in the variable."""
        self._require_one_variable("cdf_expr")
        if self._cdf_segments is None:
            return self._formula(quotient(self._cdf, self._domain, self._assumptions))
        return super().cdf_expr()

    @property
    def _regions(self) -> RegionDistribution:
        return self

    @cached_property
    def _cdf(self) -> RegionFunction:
        try:
            return cumulative(self._cells, self.names[0])
        except NoClosedForm as cause:
            raise NoClosedForm(f"the cdf has no closed form: {cause}; cdf() gives floats") from None

    @cached_property
    def _cdf_segments(self) -> Sequence[tuple[sp.Expr, sp.Expr, sp.Expr]] | None:
        cases = list_cases(cells_of(self._cdf, self._assumptions), self._assumptions)
        return segments_of(cases, self._variables[0], self._assumptions)

    def _stretches(self) -> list[Stretch]:
        if (segments := self._cdf_segments) is None:
            raise NoClosedForm(
                f"its cases depend on {listed(self.parameters)}; give numbers with .subs()"
            )
        x, places = self._variables[0], {c.deltas[0] for c in self.cases if c.deltas}
        stretches = [Stretch(-sp.oo, sp.S.Zero)] * (segments[0][0] is not -sp.oo)
        for low, high, formula in segments:
            inside = self._assumptions & Range(low, high).holds(x)
            formula = tidied(formula, inside) if formula.has(x) or high is not sp.oo else sp.S.One
            stretches.append(Stretch(low, formula, x - low in places))
        return stretches

    def _mgf(self, t: sp.Symbol) -> sp.Expr:
        (name,), inside = self.names, indicator_of(decays(self._cells, t), ())
        weighted = self._cells * function_of(sp.exp(t * sp.Symbol(name)), [name]) * inside
        top = weighted.integrate(name)
        return tidied(quotient(top, self._domain * inside, self._assumptions), self._assumptions)

    @cached_property
    def _domain(self) -> RegionFunction:
        """1 for the values of the parameters at which the evidence is possible."""
        return integrate_out(self._cells, self.names).support() if self.parameters else ONE

    def _number(self, integrand: RegionFunction) -> sp.Expr:
        value = quotient(integrate_out(integrand, integrand.names), self._domain, self._assumptions)
        return value.args[0][0] if isinstance(value, sp.Piecewise) and not value.args[1:] else value

    def _moment(self, *orders: int) -> sp.Expr:
        monomial = sp.Mul(*map(sp.Pow, self._variables, orders))
        return self._number(self._cells * function_of(monomial, self.names))

    def _joint_moment(self, powers: Mapping[str, int]) -> sp.Expr:
        # A marginal may have no closed form though its moments do.
        return self._moment(*(powers.get(name, 0) for name in self.names))

    def _result(self, value: sp.Expr) -> Value:
        return super()._result(tidied(value, self._assumptions))

    def _mass(self, ranges: Mapping[str, Range]) -> sp.Expr:
        inner = {name: private(name) for name in self.names}
        holds = (span.holds(sp.Symbol(inner[name])) for name, span in ranges.items())
        sides = (indicator_of(condition, inner.values()) for condition in holds)
        return self._number(reduce(mul, sides, renamed(self._cells, inner)))

    def _marginal(self, names: tuple[str, ...]) -> Distribution:  # type: ignore[override]
        rest = integrate_out(self._cells, [name for name in self.names if name not in names])
        return self._like(rest, names, self._assumptions)

    def _like(self, function: RegionFunction, names: Sequence[str], known: Boolean) -> Distribution:
        from symmop.regions.distribution import distribution_of  # It imports this module.

        return distribution_of(function, names, known, self._exact)

    def _require_numbers(self) -> None:
        require_numbers(sp.Tuple(*map(tuple, self.cases)), self.names)

    @cached_property
    def _floats(self) -> FloatCases:
        self._require_numbers()
        return FloatCases(self.cases, self.names)

    def _evaluate(self, points: Points, log: bool) -> Floats:
        columns = np.broadcast_arrays(*self._columns(points))
        flat = {name: column.ravel() for name, column in zip(self.names, columns, strict=True)}
        return self._floats(flat, log=log).reshape(columns[0].shape)[()]

    def _draw(self, count: int, rng: np.random.Generator) -> Iterable[Floats]:
        self._require_numbers()
        return map(draw_jointly(self._cells, count, rng).__getitem__, self.names)

    @cached_property
    def _simpler(self) -> Distribution:
        """In one variable and without parameters, another kind of distribution has the floats."""
        self._require_numbers()
        return self._like(self._cells, self.names, sp.true)

    def _tail(self, points: Floats, upper: bool) -> Floats:
        return self._simpler._tail(points, upper)

    def _log_tail(self, points: Floats, upper: bool) -> Floats:
        return self._simpler._log_tail(points, upper)

    def _quantiles(self, tails: Floats, upper: bool, slack: Floats) -> Floats:
        return self._simpler._quantiles(tails, upper, slack)

    def __reduce__(self) -> tuple[object, ...]:
        stored = self._assumptions, self._exact, self._derivation
        parts = (self.cases, self.names, *stored)
        return RegionDistribution.of_cases, parts, {"selection": self.selection}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RegionDistribution):
            return NotImplemented
        if self.names != other.names:
            return False
        return self.as_expr() == other.as_expr() or (self._cells - other._cells).is_null()

    def __hash__(self) -> int:
        return hash(self.names)

    def __repr__(self) -> str:
        return display.cases_text(
            "RegionDistribution", self.names, self.cases, self._assumptions, self._exact
        )

    def _repr_latex_(self) -> str:
        return display.density_latex(self.names, self.cases, self._assumptions, self._exact)
