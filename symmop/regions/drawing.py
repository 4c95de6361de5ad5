"""Exact draws from a function on regions, one variable at a time.

The function is a sum of cells, and each is one part of a mixture. Given the values drawn so far, a
cell is chosen by its integral over the variable. If a delta in it holds that variable, the delta
gives the value. Otherwise the cell's cdf is inverted.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate

import numpy as np
import sympy as sp
from sympy.polys.rings import PolyElement

from symmop.core.backward import choose
from symmop.core.columns import Columns, Flags, Floats, Indices
from symmop.core.numbers import to_float
from symmop.mop.sampling import solve
from symmop.regions.accurate import AccurateFormula, Polynomial
from symmop.regions.calculus import cumulative, orders_of
from symmop.regions.closed_form import ClosedForm, NoClosedForm, Shape
from symmop.regions.floats import LOOSE
from symmop.regions.function import RegionFunction
from symmop.regions.polyhedra import Row, bounds_of
from symmop.regions.rows import Region
from symmop.regions.writing import expr_of

_TINY = 300  # exp(-300) is still well within floats
_ON_BORDER = 1e-13  # the relative distance within which a float lies on a plane


class _LogValues:
    """The logarithm of a function on regions at rows of floats. Each border keeps its own side."""

    def __init__(self, function: RegionFunction) -> None:
        self._cells = function.disjoint() if len(function.terms) > 1 else function
        self._formulas: dict[Region, Callable[[Floats], Floats]] = {}

    def __call__(self, columns: Columns, size: int, strictly: bool = True) -> Floats:
        logs, points = np.full(size, -np.inf), _points(self._cells, columns, size)
        for region in self._cells.terms:
            if (rows := _holds(region, points, strictly)).any():
                inside = points[: len(self._cells.names), rows]
                if region not in self._formulas:
                    self._formulas[region] = self._near(region, inside)
                logs[rows] = self._formulas[region](inside)
        return logs

    def _near(self, region: Region, points: Floats) -> Callable[[Floats], Floats]:
        """A cell's formula, moved and scaled so that floats suffice near these points.

        Far from 0, powers cancel and exponentials underflow. mpmath would then take every row.
        """
        cells, form, middle = self._cells, self._cells.terms[region], np.median(points, axis=1)
        is_plain = not any(shape.specials for shape in form.terms)
        origin = np.where(is_plain & (np.ptp(points, axis=1) < abs(middle)), middle, 0)
        for column in np.flatnonzero(origin).tolist():
            step = sp.QQ(*origin[column].as_integer_ratio())
            form = form.substitute(column, form.ring.gens[column] + step)
        formula = sp.Add(*map(partial(_term, cells, region), form.terms.items()))

        def logs_of(formula: sp.Expr, scale: int) -> Callable[[Floats], Floats]:
            accurate = AccurateFormula(formula, [*map(sp.Symbol, cells.names)])
            return lambda x: scale + accurate([*(x.T - origin).T] or [np.zeros(1)], LOOSE, True)

        logs = logs_of(formula, 0)
        if not _TINY < -(top := logs(points[:, :1])[0]) < np.inf:
            return logs
        terms = (sp.powsimp(term * sp.exp(-int(top))) for term in sp.Add.make_args(formula))
        return logs_of(sp.Add(*terms), int(top))


class Cell:
    """One term of a function. The variable `name` is to be drawn; `None` means that none is."""

    def __init__(self, term: RegionFunction, name: str | None) -> None:
        self._term, self.name, (self._region,) = term, name, term.terms
        self._column = term.coordinates.index(name) if name else -1
        planes = (row for row in self._region.deltas if name and row[self._column])
        self._plane = min(planes, key=np.count_nonzero, default=None)
        #: How many deltas tie the other variables.
        self.rank = len(self._region.deltas) - (self._plane is not None)

    @classmethod
    def all_of(cls, function: RegionFunction, name: str | None) -> Iterator[Cell]:
        """The cells of a function. They do not overlap, so none is negative."""
        for region, form in function.disjoint().terms.items():
            yield cls(RegionFunction(function.coordinates, {region: form}), name)

    def log_mass(self, given: Columns, size: int) -> Floats:
        """The log of the integral over the variable, at each row of the others."""
        if self.name is None:
            return _LogValues(self._term)(given, size)
        others = Region(frozenset(bounds_of(self._region.inequalities, self._column)[2]))
        if not _holds(others, _points(self._term, given, size), True).any():
            return np.full(size, -np.inf)
        return _LogValues(self._term.integrate(self.name))(given, size)

    def draw(self, given: Columns, log_masses: Floats, rng: np.random.Generator) -> Floats:
        """A value of the variable for each row of the others."""
        size, name, column = len(log_masses), str(self.name), self._column
        points = _points(self._term, given, size)

        def root(row: Row) -> Floats:
            return -_gaps(row, points) / row[column] + 0.0

        if self._plane is not None:
            return root(self._plane)
        lowers, uppers, _ = bounds_of(self._region.inequalities, column)
        low = np.max([np.full(size, -np.inf), *(root(row) for row, _ in lowers)], axis=0)
        high = np.min([np.full(size, np.inf), *(root(row) for row, _ in uppers)], axis=0)
        below, density = _LogValues(cumulative(self._term, name)), _LogValues(self._term)
        levels = rng.random(size)

        def excess(x: Floats, rows: Indices) -> tuple[Floats, Floats]:
            point = {other: cells[rows] for other, cells in given.items()} | {name: x}
            share, slope = (
                np.exp(f(point, len(rows), strictly=False) - log_masses[rows])
                for f in (below, density)
            )
            return np.where(abs(share - levels[rows]) < 1e-9, 0, share - levels[rows]), slope

        return solve(excess, low, high)


def draw_among(
    cells: Sequence[Cell], name: str, given: Columns, size: int, rng: np.random.Generator
) -> tuple[Indices, Floats]:
    """For each row, the cell that is chosen, and the value drawn in it if it draws one."""
    logs = np.full((size, len(cells)), -np.inf)
    for index, cell in enumerate(cells):
        logs[:, index] = cell.log_mass(given, size)
    # A point that lies on a plane with mass came from there, and not from a density.
    ranks = np.where(logs > -np.inf, [cell.rank for cell in cells], -1)
    logs[ranks < ranks.max(axis=1, keepdims=True, initial=0)] = -np.inf
    chosen, values = choose(logs, rng, name), np.full(size, np.nan)
    for index in np.unique(chosen):
        if cells[index].name:
            rows = chosen == index
            at = {other: column[rows] for other, column in given.items()}
            values[rows] = cells[index].draw(at, logs[rows, index], rng)
    return chosen, values


def draw_jointly(density: RegionFunction, size: int, rng: np.random.Generator) -> Columns:
    """Draws of all the variables by the chain rule, in the first order that has closed forms."""
    for order in orders_of(density.names):
        try:
            marginals = [*accumulate(order[:-1], RegionFunction.integrate, initial=density)]
            columns: dict[str, Floats] = {}
            for name, marginal in zip(order[::-1], marginals[::-1], strict=True):
                cells = [*Cell.all_of(marginal, name)]
                _, columns[name] = draw_among(cells, name, columns, size, rng)
            return columns
        except NoClosedForm as error:
            failure = error
    raise NoClosedForm(f"a cdf of these draws has no closed form: {failure}; sample the network")


def _term(cells: RegionFunction, region: Region, term: tuple[Shape, PolyElement]) -> sp.Expr:
    """One term of a form. A long polynomial stays whole, since SymPy is slow to write it."""
    shape, poly = term
    is_whole = len(poly) > 2 and cells.names == cells.coordinates
    rest = ClosedForm(poly.ring, {shape: poly.ring.one if is_whole else poly})
    return expr_of(rest, cells.symbols, region.inequalities) * (Polynomial(poly) if is_whole else 1)


def _points(function: RegionFunction, columns: Columns, size: int) -> Floats:
    """[coordinate, row], and last a 1 for the constant. A variable with no column is 0."""
    values = (
        columns.get(c, 0.0) if isinstance(c, str) else to_float(c) for c in function.coordinates
    )
    return np.array(np.broadcast_arrays(*values, np.ones(size)))


def _gaps(row: Row, points: Floats) -> Floats:
    """An affine form at each point. What is no more than rounding becomes 0."""
    slopes = np.array(row, dtype=float)
    gaps = slopes @ points
    return np.where(abs(gaps) <= _ON_BORDER * (abs(slopes) @ abs(points)), 0, gaps)


def _holds(region: Region, points: Floats, strictly: bool) -> Flags:
    inside = np.ones(points.shape[1], dtype=bool)
    for row, is_strict in region.inequalities:
        inside &= _gaps(row, points) > 0 if is_strict and strictly else _gaps(row, points) >= 0
    for row in region.deltas:
        inside &= _gaps(row, points) == 0
    return inside
