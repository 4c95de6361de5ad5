"""Functions on regions, and their integrals, as a derivation shows them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import product
from operator import add

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.derivation.terms import Between, CompletedSquare, Line, RegionTerm, Sifting, Terms
from symmop.core.tidying import tidied, with_squares
from symmop.regions.closed_form import ClosedForm, coefficients_in
from symmop.regions.end_values import limit_at, limit_at_infinity
from symmop.regions.function import RegionFunction
from symmop.regions.integration import antiderivatives, ends
from symmop.regions.polyhedra import Row, polyhedron
from symmop.regions.ratios import in_symbols, quotient
from symmop.regions.reading import ONE, indicator_of
from symmop.regions.rows import Region, solve
from symmop.regions.writing import cases_in, expr_of

MOST_TERMS = 500  # of a function whose regions are still told apart


class Writer:
    """Writes functions of the `variables`, which are listed parents first.

    Each delta and each inequality is solved for its last variable, as in δ(S - X - Y) and
    0 < Y < X. A condition that the `assumptions` imply is left unsaid.
    """

    def __init__(self, variables: Sequence[str], assumptions: Boolean = sp.true) -> None:
        self.variables, self.assumptions = variables, assumptions
        facts = sp.And.make_args(assumptions)
        convex = (fact for fact in facts if isinstance(fact, sp.Lt | sp.Le | sp.Gt | sp.Ge))
        self._allowed = indicator_of(sp.And(*convex), ())

    def value(self, function: RegionFunction) -> sp.Expr | Terms:
        """A function by its terms, or as one formula if it has no regions to show."""
        if not function.names and not any(region.deltas for region in function.terms):
            return quotient(function, ONE, self.assumptions)
        overlaps = len(function.terms) > MOST_TERMS
        function = self._arranged(function) if overlaps else self._arranged(function).disjoint()
        terms = tuple(self._terms(function))
        if len(terms) == 1 and terms[0][1:] == (sp.true, ()):
            return tidied(terms[0].value, self.assumptions)
        return Terms(terms, overlaps)

    def lines(
        self, states: Mapping[str, str], function: RegionFunction, name: str
    ) -> Iterator[Line]:
        """The working of ∫ function d(name): a line for each region and each pair of limits."""
        function, x = self._arranged(function).disjoint(), sp.Symbol(name)
        for region in (case.region for case in cases_in(function)):
            form = function.terms[region]
            part = RegionFunction(function.coordinates, {region: form})
            column = function.coordinates.index(name)
            if any(row[column] for row in region.deltas):
                yield from (_sifting(states, term, x) for term in self._terms(part))
            elif not any(row[column] for row, _ in region.inequalities) and _is_bell(form, column):
                yield from self._squares(states, part, column)
            else:
                yield from self._betweens(states, part, column)

    def _betweens(
        self, states: Mapping[str, str], part: RegionFunction, x: int
    ) -> Iterator[Between]:
        ((region, form),), ring = part.terms.items(), part.ring

        def end(primitive: ClosedForm, side: int, bound: Row | None) -> tuple[sp.Expr, ClosedForm]:
            if bound is None:
                return side * sp.oo, limit_at_infinity(primitive, x, side).finite
            place = solve(bound, x, ring)
            return place.as_expr(*part.symbols), limit_at(primitive, x, place, side).finite

        one = ClosedForm.of(ring.one)
        for inside, primitive in antiderivatives(region.inequalities, form, x, False):
            lows, highs = ([e for e in ends(inside, x) if e[0] == side] for side in (-1, 1))
            for lower, upper in product(lows, highs):
                if (where := polyhedron(lower[2] | upper[2])) is None:
                    continue
                (low, start), (high, stop) = end(primitive, *lower[:2]), end(primitive, *upper[:2])
                place = RegionFunction(part.coordinates, {Region(where, region.deltas): one})
                if not any(any(row[: len(part.names)]) for row, _ in where):
                    place = place if region.deltas else in_symbols(place).disjoint()
                for unit, condition, deltas in self._terms(place):
                    integrand, antiderivative, value = (
                        unit * expr_of(f, part.symbols, r)
                        for f, r in (
                            (form, inside | where),
                            (primitive, inside | where),
                            (stop - start, where),
                        )
                    )
                    term = RegionTerm(integrand, condition, deltas)
                    yield Between(states, term, value, low, high, antiderivative)

    def _squares(
        self, states: Mapping[str, str], part: RegionFunction, x: int
    ) -> Iterator[CompletedSquare]:
        ((region, form),), name = part.terms.items(), str(part.coordinates[x])
        for exponent in dict.fromkeys(shape.exponent for shape in form.terms):
            alike = (ClosedForm.of(p, s) for s, p in form.terms.items() if s.exponent == exponent)
            bell = RegionFunction(part.coordinates, {region: reduce(add, alike)})
            _, b, a = (c.as_expr(*part.symbols) for c in coefficients_in(exponent, x))
            values = [term.value for term in self._terms(bell.integrate(name).on(part.coordinates))]
            for term in self._terms(bell):
                yield CompletedSquare(
                    states, term, sp.Add(*values), sp.expand(-b / (2 * a)), -1 / (2 * a)
                )

    def _arranged(self, function: RegionFunction) -> RegionFunction:
        if self.assumptions is not sp.true:
            function *= self._allowed
        rank = {name: -index for index, name in enumerate(self.variables)}
        names = sorted(function.names, key=lambda name: rank.get(name, 1))
        return function.on((*names, *function.coordinates[len(names) :]))

    def _terms(self, function: RegionFunction) -> Iterator[RegionTerm]:
        known = next(iter(self._allowed.on(function.coordinates).terms), Region()).inequalities
        return (RegionTerm(with_squares(c.value), *c[1:3]) for c in cases_in(function, known))


def _sifting(states: Mapping[str, str], term: RegionTerm, x: sp.Symbol) -> Sifting:
    delta = next(delta for delta in term.deltas if delta.has(x))
    slope = sp.diff(delta, x)
    root, others = sp.expand(x - delta / slope), (d for d in term.deltas if d != delta)
    value = term.value.xreplace({x: root}) / abs(slope)
    return Sifting(states, term._replace(deltas=(delta, *others)), value, root, 1 / abs(slope))


def _is_bell(form: ClosedForm, x: int) -> bool:
    return all(shape.exponent and shape.exponent.degree(x) == 2 for shape in form.terms)
