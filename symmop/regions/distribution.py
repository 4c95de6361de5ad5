"""A function on regions, of mass 1, as a distribution of the simplest kind that can hold it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.boxes import is_bounded
from symmop.core.cdf import Stretch, end_value
from symmop.core.derivation.steps import Derivation
from symmop.core.distribution import Distribution
from symmop.core.forms import shortest_form
from symmop.core.intervals import decide_sign
from symmop.core.tidying import tidied
from symmop.mop.collapse import MixedJoint
from symmop.mop.density import Density
from symmop.mop.mixed import MixedDistribution
from symmop.mop.mop import MoP
from symmop.mop.polynomial.piece import Piece
from symmop.mop.polynomial.poly import from_formula
from symmop.regions import joint
from symmop.regions.cases import Case, Segment, function_from, segments_of, span_of
from symmop.regions.formulas import FormulaDistribution
from symmop.regions.function import RegionFunction
from symmop.regions.mops import function_of_mop, mop_of
from symmop.regions.reading import function_of


def distribution_of(
    function: RegionFunction,
    names: Sequence[str],
    assumptions: Boolean,
    exact: bool = True,
    derivation: Derivation | None = None,
) -> Distribution:
    """The distribution of the named variables, in that order.

    Polynomials on boxes are a `Density`, and other formulas on intervals a `FormulaDistribution`.
    Either may be the continuous part of a `MixedDistribution`. The rest is a `RegionDistribution`.
    """
    general = joint.RegionDistribution(function, names, assumptions, exact, derivation)
    if mop := mop_of(general.function, general.variables):  # Its cases may be thousands.
        return Density.trusted(mop, derivation=derivation, exact=exact)
    spread = [case for case in general.cases if not case.deltas]
    if len(spread) == len(general.cases):
        return _density(spread, general, derivation) or general
    if len(names) > 1 or general.parameters:
        return general
    masses = {
        general.variables[0] - c.deltas[0]: tidied(c.value) for c in general.cases if c.deltas
    }
    scale = tidied(1 / tidied(1 - sp.Add(*masses.values()))) if spread else 1
    scaled = [case._replace(value=scale * case.value) for case in spread]
    continuous = _density(scaled, general, None) if spread else None
    if spread and continuous is None:
        return general
    return MixedDistribution.trusted(names[0], masses, continuous, None, derivation, exact)


def _density(
    cases: Sequence[Case], general: joint.RegionDistribution, derivation: Derivation | None
) -> Density | FormulaDistribution | None:
    variables, known, exact = general.variables, general.assumptions, general.exact
    pieces = [_piece(case, variables) for case in cases]
    if all(pieces):
        mop = MoP.from_pieces(filter(None, pieces), *variables)
        return Density.trusted(mop, derivation=derivation, exact=exact)
    if len(variables) == 1 and (segments := segments_of(cases, variables[0], known)):
        return FormulaDistribution(variables[0], segments, known, exact, derivation)
    return None


def _piece(case: Case, variables: tuple[sp.Symbol, ...]) -> Piece | None:
    """A case as a piece of a MoP, if it is a polynomial on a box whose edges are numbers."""
    box = [span_of(case.where, variable) for variable in variables]
    spans = tuple(s for s in box if s and is_bounded(s) and not sp.Tuple(*s).free_symbols)
    if len(spans) == len(box) and case.when is sp.true and case.value.is_polynomial(*variables):
        return Piece(spans, from_formula(case.value, variables))
    return None


def distribution_from_cdf(
    name: str,
    pieces: Sequence[tuple[sp.Expr, sp.Expr, sp.Expr]],
    moment: Callable[[int], sp.Expr] | None = None,
    exact: bool = True,
    derivation: Derivation | None = None,
) -> Distribution:
    """The distribution whose cdf is F on each (low, high, F), from left to right.

    A jump of the cdf is a point mass. `moment` gives E[Xⁿ], which is else left to SymPy.
    """
    x, masses, reached, spread = sp.Symbol(name), {}, sp.S.Zero, []
    for low, high, formula in [*pieces, (pieces[-1][1], sp.oo, sp.S.One)]:
        if low.is_finite and decide_sign(jump := end_value(formula, x, low, "+") - reached) == 1:
            masses[low] = tidied(jump)
        reached = end_value(formula, x, high, "-") if high.is_finite else sp.S.One
        if formula.has(x):
            spread.append(
                (low, high, formula - sp.Add(*masses.values()), reached - sum(masses.values()))
            )
    continuous: Distribution | None = None
    weight = tidied(sp.S.One - sum(masses.values()))
    if spread:
        segments = [Segment(a, b, shortest_form(f.diff(x) / weight)) for a, b, f, _ in spread]
        formulas = {-sp.oo: sp.S.Zero}
        for low, high, formula, top in spread:
            formulas |= {low: shortest_form(formula / weight), high: tidied(top / weight)}
        cdf = [Stretch(*pair) for pair in formulas.items() if pair[0] is not sp.oo]
        own = partial(_continuous_moment, moment, masses, weight) if moment else None
        told = None if masses else derivation
        continuous = general = FormulaDistribution(x, segments, sp.true, exact, told, cdf, own)
        if all(boxes := [_piece(case, (x,)) for case in general.cases]):
            mop = MoP.from_pieces(filter(None, boxes), x)
            continuous = Density.trusted(mop, derivation=told, exact=exact)
    if continuous is not None and not masses:
        return continuous
    return MixedDistribution.trusted(x, masses, continuous, None, derivation, exact)


def _continuous_moment(
    moment: Callable[[int], sp.Expr], masses: dict[sp.Expr, sp.Expr], weight: sp.Expr, order: int
) -> sp.Expr:
    return (moment(order) - sum(mass * at**order for at, mass in masses.items())) / weight


def on_regions(distribution: Distribution) -> joint.RegionDistribution:
    """Any distribution as a `RegionDistribution`, whose exact methods then serve for it."""
    names = distribution.names
    function = function_of_distribution(distribution)
    return joint.RegionDistribution(function, names, distribution.assumptions, distribution.exact)


def function_of_distribution(distribution: Distribution) -> RegionFunction:
    """The density of any distribution, with a delta for each point mass."""
    names = distribution.names
    if isinstance(distribution, Density):
        return function_of_mop(distribution.mop)
    if isinstance(distribution, FormulaDistribution | joint.RegionDistribution):
        return function_from(distribution.cases, names)
    if isinstance(distribution, MixedJoint):
        return RegionFunction.sum(
            function_from(
                [Case(sp.S.One, deltas=(*(sp.Symbol(n) - x for n, x in at.items()),))], names
            )
            * (function_of_mop(part) if isinstance(part, MoP) else function_of(part, ()))
            for at, part in distribution.parts()
        )
    if isinstance(distribution, MixedDistribution):
        (masses, weight), (x,) = distribution.parts, distribution.variables
        atoms = function_from((Case(p, deltas=(x - at,)) for at, p in masses.items()), names)
        if distribution.continuous is None:
            return atoms
        return atoms + function_of(weight, ()) * function_of_distribution(distribution.continuous)
    return function_of(sp.nsimplify(distribution.as_expr(), rational=True), names)
