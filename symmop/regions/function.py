"""Functions that are sums of closed forms on regions, with their products and integrals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import TypeAlias, cast

import sympy as sp
from sympy.polys.rings import PolyElement, PolyRing

from symmop.core.display.text import text
from symmop.core.errors import ModelError, listed
from symmop.core.limits import require
from symmop.regions.cells import Piece, disjoint_cells, heaviside_form, nonzero_faces
from symmop.regions.closed_form import ClosedForm, constant_factor, ring_of
from symmop.regions.integration import Share, integral
from symmop.regions.polyhedra import EVERYWHERE, Row, is_flat, polyhedron, projection
from symmop.regions.rows import Region, region_of, without_pivots

#: A random variable is its name. Anything else is a parameter: a symbol, a formula in symbols, or
#: an irrational number. A parameter is treated as one more variable, which is never integrated.
Coordinate: TypeAlias = str | sp.Expr

WAY_OUT = "estimate the answer from the rows of a plain sample() that lie near any evidence"


class DivergentIntegral(ModelError):
    """An integral or a density that is infinite. It would be finite if `rate` were negative."""

    rate: sp.Expr | None = None


@dataclass(frozen=True)
class RegionFunction:
    """Σ form · [inequalities] · Π δ(row), over terms whose regions may overlap.

    Column k of each row and of each polynomial stands for ``coordinates[k]``.

    >>> from symmop.regions.reading import function_of
    >>> from symmop.regions.writing import formula_of
    >>> x, y = sp.symbols("x y")
    >>> joint = function_of(sp.Piecewise((1 / x, (0 < y) & (y < x) & (x < 1)), (0, True)), "xy")
    >>> formula_of(joint.integrate("x"))
    Piecewise((-log(y), (y > 0) & (y < 1)), (0, True))
    """

    coordinates: tuple[Coordinate, ...]
    terms: dict[Region, ClosedForm]

    @classmethod
    def of(
        cls, coordinates: tuple[Coordinate, ...], terms: Iterable[tuple[Region, ClosedForm]]
    ) -> RegionFunction:
        """The sum of some terms."""
        forms = defaultdict(list)
        for region, form in terms:
            forms[region].append(form)
        ring = ring_of(len(coordinates))
        sums = ((r, f[0] if len(f) == 1 else ClosedForm.sum(ring, f)) for r, f in forms.items())
        return cls(coordinates, {region: form for region, form in sums if form})

    @classmethod
    def constant(cls, value: sp.Expr | int) -> RegionFunction:
        """The function that has one value everywhere."""
        return cls.of((), [(Region(), constant_factor(ring_of(0), sp.S(value)))])

    @classmethod
    def sum(cls, functions: Iterable[RegionFunction]) -> RegionFunction:
        """The sum of any number of functions."""
        parts = [*functions]
        coordinates = sorted_coordinates({c for part in parts for c in part.coordinates})
        return cls.of(
            coordinates, (t for part in parts for t in part.on(coordinates).terms.items())
        )

    @property
    def ring(self) -> PolyRing:
        """The polynomials in the coordinates."""
        return ring_of(len(self.coordinates))

    @property
    def names(self) -> tuple[str, ...]:
        """The random variables. They come before the parameters."""
        return tuple(c for c in self.coordinates if isinstance(c, str))

    @cached_property
    def size(self) -> int:
        """The number of monomials in all the terms."""
        return sum(len(poly) for form in self.terms.values() for poly in form.terms.values())

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: RegionFunction) -> RegionFunction:
        left, right = _aligned(self, other)
        return RegionFunction.of(left.coordinates, [*left.terms.items(), *right.terms.items()])

    def __neg__(self) -> RegionFunction:
        return RegionFunction(self.coordinates, {r: -form for r, form in self.terms.items()})

    def __sub__(self, other: RegionFunction) -> RegionFunction:
        return self + -other

    def __mul__(self, other: RegionFunction) -> RegionFunction:
        """Each pair of terms gives the product of their forms, where their regions meet."""
        left, right = _aligned(self, other)
        if (pairs := len(left.terms) * len(right.terms)) > 1:
            require("regions", pairs, f"the product in {listed(left.names)}", WAY_OUT)
        return RegionFunction.of(
            left.coordinates,
            (
                (found[0], (form * other_form).scaled(found[1]))
                for (inequalities, deltas), form in left.terms.items()
                for (others, more), other_form in right.terms.items()
                if (found := region_of(inequalities | others, deltas + more))
            ),
        )

    def merge(self, other: RegionFunction) -> RegionFunction:
        """The sum, by which a potential is merged across the states of a discrete variable."""
        return self + other

    def eliminate(self, variable: str) -> RegionFunction:
        """The integral, by which a continuous variable leaves a potential."""
        return self.integrate(variable)

    def shown(self) -> RegionFunction:
        """The function as a value of a derivation step."""
        return self

    def integrate(self, name: str, converges: bool = False) -> RegionFunction:
        """The integral over one variable. `converges` vouches that nothing is left at infinity."""
        x = self.coordinates.index(name)
        shares = (s for term in self.terms.items() for s in integral(*term, x, converges))
        total = self.collect(shares, f"the integral over {listed([name])}")
        return total.on(self.coordinates[:x] + self.coordinates[x + 1 :])

    def collect(self, shares: Iterable[Share], what: str) -> RegionFunction:
        """The sum of the finite shares, once it is clear that the infinite ones cancel."""
        terms: dict[Hashable, list[tuple[Region, ClosedForm]]] = defaultdict(list)
        monomials = 0
        for region, form, growth in shares:
            terms[growth].append((region, form))
            monomials += sum(map(len, form.terms.values()))
            require("region_monomials", monomials, what, WAY_OUT)
        total = RegionFunction.of(self.coordinates, terms.pop(None, []))
        for growth, growing in terms.items():
            if not RegionFunction.of(self.coordinates, growing).is_null():
                is_rate = isinstance(growth, PolyElement)
                rate = (
                    cast(PolyElement, growth).as_expr(*self.symbols)
                    if is_rate and self.symbols
                    else None
                )
                advice = (
                    f" unless {text(rate)} < 0; assume that" if rate and rate.free_symbols else ""
                )
                error = DivergentIntegral(f"{what} is infinite{advice}")
                error.rate = rate
                raise error
        return total

    @property
    def symbols(self) -> list[sp.Expr]:
        """The coordinates as SymPy expressions."""
        return [sp.Symbol(c) if isinstance(c, str) else c for c in self.coordinates]

    def is_null(self) -> bool:
        """Whether the function is 0, but for borders that carry no point mass."""
        return all(is_flat(region.inequalities) for region in self.disjoint().terms)

    def support(self) -> RegionFunction:
        """The function that is 1 on the cells where this one is not 0."""
        one = ClosedForm.of(self.ring.one)
        return RegionFunction(self.coordinates, dict.fromkeys(self.disjoint().terms, one))

    def shadow(self) -> RegionFunction:
        """1 for the parameters at which a function that is nowhere negative has some mass.

        Those are the projections of the cells' interiors, so nothing has to be integrated.
        """
        size, one, terms = len(self.names), ClosedForm.of(self.ring.one), []
        for (inequalities, _), form in self.disjoint().terms.items():
            cell = frozenset((row, s or any(row[:size])) for row, s in inequalities)
            for inside in nonzero_faces(form, cell):
                for column in range(size):
                    inside = polyhedron(projection(inside, column)) or EVERYWHERE
                terms.append((Region(inside), one))
        return RegionFunction.of(self.coordinates, terms).on(self.coordinates[size:]).support()

    def disjoint(self) -> RegionFunction:
        """The same function, in which terms with the same deltas do not overlap."""
        terms = ((region, without_pivots(form, region)) for region, form in self.terms.items())
        return self._rewritten(terms, disjoint_cells)

    def heaviside_form(self, order: Sequence[str]) -> RegionFunction:
        """The same function, with no upper bound on the variable that comes first in an order."""
        rank = {name: index for index, name in enumerate(order)}
        ranks = [rank.get(coordinate, len(rank)) for coordinate in self.coordinates]
        columns = sorted(range(len(ranks)), key=ranks.__getitem__)
        return self._rewritten(self.terms.items(), lambda pieces: heaviside_form(pieces, columns))

    def _rewritten(
        self,
        terms: Iterable[tuple[Region, ClosedForm]],
        rewrite: Callable[[list[Piece]], list[Piece]],
    ) -> RegionFunction:
        groups = defaultdict(list)
        for (inequalities, deltas), form in terms:
            groups[deltas].append((inequalities, form))
        cells = {Region(cell, d): f for d, group in groups.items() for cell, f in rewrite(group)}
        return RegionFunction(self.coordinates, cells)

    def on(self, coordinates: tuple[Coordinate, ...]) -> RegionFunction:
        """The same function in other coordinates, which must include all that it depends on."""
        if coordinates == self.coordinates:
            return self
        size, ring = len(self.coordinates), ring_of(len(coordinates))
        place = {coordinate: column for column, coordinate in enumerate(self.coordinates)}
        # A new coordinate reads a 0 that is put at the end of each row and monomial.
        sources = [place.get(coordinate, -1) for coordinate in coordinates]
        pick = itemgetter(*sources, size, size)

        def row(old: Row) -> Row:
            return tuple(pick((*old, 0))[:-1])

        def poly(old: PolyElement) -> PolyElement:
            return ring.zero.new({pick((*m, 0))[:-2]: c for m, c in old.items()})

        kept = [source for source in sources if source >= 0]
        terms = []
        for (inequalities, deltas), form in self.terms.items():
            region = Region(frozenset([(row(r), s) for r, s in inequalities]), (*map(row, deltas),))
            form = form.mapped(poly, ring)
            if not deltas or kept == sorted(kept):
                terms.append((region, form))
            elif found := region_of(*region):  # The pivots have changed.
                terms.append((found[0], form.scaled(found[1])))
        return RegionFunction.of(coordinates, terms)


def sorted_coordinates(coordinates: Iterable[Coordinate]) -> tuple[Coordinate, ...]:
    """The random variables by name, then the symbols and their formulas, then the numbers."""

    return tuple(sorted(set(coordinates), key=_rank))


@lru_cache(4096)
def _rank(coordinate: Coordinate) -> tuple[int, str]:
    return 0 if isinstance(coordinate, str) else 1 + coordinate.is_number, str(coordinate)


def _aligned(left: RegionFunction, right: RegionFunction) -> tuple[RegionFunction, RegionFunction]:
    if left.coordinates == right.coordinates:
        return left, right
    coordinates = sorted_coordinates(left.coordinates + right.coordinates)
    return left.on(coordinates), right.on(coordinates)
