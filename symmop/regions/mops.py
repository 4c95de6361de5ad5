"""MoPs as functions on regions, and back."""

from functools import lru_cache, reduce
from operator import mul

import sympy as sp

from symmop.core.boxes import Span
from symmop.mop.mop import MoP
from symmop.mop.polynomial.piece import Piece, within
from symmop.mop.polynomial.poly import Variables, from_field
from symmop.regions.closed_form import PLAIN, ClosedForm, ring_of
from symmop.regions.function import RegionFunction, sorted_coordinates
from symmop.regions.reading import function_of, indicator_of, polynomial_of
from symmop.regions.rows import Region


def function_of_mop(mop: MoP) -> RegionFunction:
    """Each piece as one term. A box holds its lower edges, and the top of the whole MoP."""
    names, tops = mop.names, mop.closed

    def side(name: str, span: Span) -> RegionFunction:
        return _side(names, name, span, tops[name])

    def value(poly: sp.Poly) -> RegionFunction:
        is_rational = poly.domain in (sp.ZZ, sp.QQ)
        return polynomial_of(poly, names) if is_rational else function_of(poly.as_expr(), names)

    pieces = (reduce(mul, map(side, names, box), value(poly)) for box, poly in mop.pieces)
    return RegionFunction.sum(pieces)


@lru_cache(1024)  # The MoPs of one table share their edges.
def _side(names: tuple[str, ...], name: str, span: Span, top: sp.Expr) -> RegionFunction:
    low, high = span
    if low.is_Rational and high.is_Rational:
        ends = frozenset([((low.q, -low.p), low == top), ((-high.q, high.p), high != top)])
        function = RegionFunction((name,), {Region(ends): ClosedForm.of(ring_of(1).one)})
    else:
        function = indicator_of(within(sp.Symbol(name), span, top), names)
    return function.on(sorted_coordinates((*names, *function.coordinates)))


def mop_of(cells: RegionFunction, variables: Variables) -> MoP | None:
    """Disjoint cells as a MoP, if they are rational polynomials on bounded boxes."""
    names, pieces = tuple(variable.name for variable in variables), []
    if not cells or set(cells.coordinates) != set(names):
        return None
    for (inequalities, deltas), form in cells.on(names).terms.items():
        ends = {}
        for (*slopes, constant), _ in inequalities:
            axes = [axis for axis, slope in enumerate(slopes) if slope]
            ends[(*axes, slopes[axes[0]] < 0)] = sp.Rational(-constant, slopes[axes[0]])
        sides = {(axis, is_upper) for axis in range(len(names)) for is_upper in (False, True)}
        if deltas or ends.keys() != sides or form.terms.keys() != {PLAIN}:
            return None
        box = tuple((ends[axis, False], ends[axis, True]) for axis in range(len(names)))
        pieces.append(Piece(box, from_field(form.terms[PLAIN], variables)))
    return MoP.from_pieces(sorted(pieces, key=lambda piece: piece.box), *variables)
