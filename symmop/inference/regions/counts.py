"""The sum over a count, such as a Poisson variable, which has infinitely many values.

Beyond some N, each term of a function f is either 0 or one formula T. Then

    Σ p(k) f(k) = E[T(K)] + Σ over k < N of p(k) (f(k) - T(k)),

and E[K (K - 1) ⋯ (K - j + 1) zᴷ] is zʲ times the j-th derivative of the generating function.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from functools import reduce
from operator import mul
from typing import NamedTuple

import sympy as sp
from sympy.functions.combinatorial.numbers import stirling

from symmop.core.limits import require
from symmop.core.state_values import state_values
from symmop.core.variables import substitute
from symmop.inference.factor import Table
from symmop.nodes.laws import CountLaw
from symmop.regions.closed_form import ClosedForm, NoClosedForm, coefficients_in
from symmop.regions.function import WAY_OUT, RegionFunction
from symmop.regions.integration import restriction
from symmop.regions.polyhedra import Row, bounds_of, contains, is_empty, opposite
from symmop.regions.reading import function_of, indicator_of
from symmop.regions.rows import Region

_FAR = 2**64  # a count beyond which no bound is looked for


class EndlessSum(NoClosedForm):
    """A sum over a count that has no closed form."""


class CountPart(NamedTuple):
    """A `scale` in the other variables, times a `mean`.

    That is E[K (K - 1) ⋯ zᴷ] with `order` factors before zᴷ, or P(K = order) if there is no `z`.
    """

    scale: RegionFunction
    mean: sp.Expr
    order: int
    z: sp.Expr | None = None


def sum_over_count(
    table: Table[RegionFunction], name: str, law: CountLaw, offsets: Collection[str]
) -> Table[RegionFunction]:
    """A factor averaged over a count, whose law may hold the factor's other variables."""
    rows = {}
    for setting, function in table.rows.items():
        states = state_values(table.discrete, setting)
        try:
            parts = parts_of(function, name, substitute(law, states), offsets)
            rows[setting] = RegionFunction.sum(
                [part.scale * function_of(part.mean, table.continuous) for part in parts]
            )
        except NoClosedForm as error:
            raise EndlessSum(
                f"the sum over a count has no closed form: {error}; compare the count with "
                f"numbers, ask for its posterior() or its moments, or {WAY_OUT}"
            ) from None
    others = tuple(other for other in table.continuous if other != name)
    return Table(table.discrete, others, {key: row for key, row in rows.items() if row})


def parts_of(
    function: RegionFunction, name: str, law: CountLaw, offsets: Collection[str]
) -> Iterator[CountPart]:
    """The parts that add up to the average of a function over a count."""
    near = (abs(sp.Symbol(offset)) < 1 for offset in offsets if offset in function.names)
    function = reduce(mul, (indicator_of(holds, offsets) for holds in near), function)
    coordinates, x = function.coordinates, function.coordinates.index(name)
    others = coordinates[:x] + coordinates[x + 1 :]

    def from_(k: int) -> Row:
        return (*(int(column == x) for column in range(len(coordinates))), -k)

    start, tails = 0, []
    for region, form in function.terms.items():
        first, tail = _tail_of(region, x, from_)
        start = max(start, first)
        tails += [] if tail is None else [(tail, form)]
    require("monomials", start, "the sum over a count", WAY_OUT)
    beyond = RegionFunction.of(coordinates, tails)
    scales: dict[tuple[int, sp.Expr], list[RegionFunction]] = {}
    for scale, power, z in _monomials(beyond, x):
        for j in range(power, 0, -1) or [0]:  # Stirling's numbers give the falling factorials.
            scales.setdefault((j, z), []).append(scale * function_of(stirling(power, j), ()))
    for (j, z), alike in scales.items():
        if scale := RegionFunction.sum([each.on(others) for each in alike]):
            yield CountPart(scale, z**j * law.generating(z, j), j, z)
    excess, regions = function - beyond, 0
    for k in range(start):
        shares = (s for term in excess.terms.items() for s in restriction(*term, from_(k), x))
        if at_k := excess.collect(shares, "the sum over a count"):
            yield CountPart(at_k.on(others), law.pmf(k), k)
        require("regions", regions := regions + len(excess.terms), "the sum over a count", WAY_OUT)


def _tail_of(region: Region, x: int, from_: Callable[[int], Row]) -> tuple[int, Region | None]:
    """The least N from which on a region does not depend on x, and what it is there."""
    lowers, uppers, rest = bounds_of(region.inequalities, x)
    planes = [(side, False) for row in region.deltas for side in (row, opposite(row))]

    def is_over(k: int) -> bool:
        return is_empty([*region.inequalities, *planes, (from_(k), False)])

    def is_free(k: int) -> bool:
        return contains(lowers + uppers, frozenset([*rest, (from_(k), False)]))

    if is_over(_FAR):
        return _first(is_over), None
    if is_free(_FAR) and not any(row[x] for row in region.deltas):
        return _first(is_free), Region(frozenset(rest), region.deltas)
    raise NoClosedForm("it has a case for each of infinitely many values")


def _first(holds: Callable[[int], bool]) -> int:
    top = next(2**bits for bits in range(65) if holds(2**bits))
    return bisect_left(range(top), True, key=holds) if top < 2**62 else top


def _monomials(function: RegionFunction, x: int) -> Iterator[tuple[RegionFunction, int, sp.Expr]]:
    """A function as a sum of coefficient · Kʲ zᴷ, where K is the variable of a column."""
    for region, form in function.terms.items():
        for shape, poly in form.terms.items():
            fixed, *rates = coefficients_in(shape.exponent or form.ring.zero, x)
            if rates[1:] or any(special.argument.degree(x) > 0 for special, _ in shape.specials):
                raise NoClosedForm("its terms are not polynomials times powers")
            z = sp.exp(rates[0].as_expr(*function.symbols)) if rates else sp.S.One
            for power, part in enumerate(coefficients_in(poly, x)):
                if term := ClosedForm.of(part, shape._replace(exponent=fixed or 0)):
                    yield RegionFunction(function.coordinates, {region: term}), power, z
