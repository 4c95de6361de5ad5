"""Bayes' rule: a function divided by the mass of the evidence, which may depend on parameters."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache, reduce
from operator import mul

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.display.text import text
from symmop.core.errors import ModelError
from symmop.core.intervals import decide_sign, is_zero
from symmop.core.tidying import tidied
from symmop.regions.antiderivative import partial_fractions
from symmop.regions.closed_form import ClosedForm, Shape
from symmop.regions.function import RegionFunction
from symmop.regions.integration import poles_of
from symmop.regions.polyhedra import Inequality, complement, is_flat, leading_column
from symmop.regions.reading import ONE, ZERO, function_of, indicator_of, possible_values
from symmop.regions.rows import Region
from symmop.regions.writing import affine_of, cases_in

_MOST_POLES = 15  # as many as the maximum of four exponentials has


def is_impossible(mass: RegionFunction) -> bool:
    """Whether a mass is 0 for all values of the parameters."""
    return all(_is_zero(case.value) for case in cases_in(mass.disjoint()))


def divide(function: RegionFunction, mass: RegionFunction) -> RegionFunction:
    """function / mass, for the values of the parameters at which the mass is not 0."""
    inverse = ZERO
    for value, _, _, region in cases_in(mass.disjoint()):
        if not _is_zero(value):
            cell = RegionFunction(mass.coordinates, {region: ClosedForm.of(mass.ring.one)})
            ratio, rest = tidied(1 / tidied(value)).as_coeff_Mul(rational=True)
            shape = Shape(constant=1 if rest == 1 else rest)
            scale = RegionFunction((), {Region(): ClosedForm.of(ZERO.ring.one, shape)})
            inverse += cell * scale * function_of(ratio, ())
    return function * inverse


def quotient(top: RegionFunction, mass: RegionFunction, assumptions: Boolean) -> sp.Expr:
    """top / mass as one formula in the parameters, by cases if it must be.

    A condition that the assumptions imply is left unsaid. Where the evidence is impossible, the
    formula has no case.
    """
    # A marker stands for the mass in each cell, so that the cells are cut for both at once.
    marker = sp.Dummy()
    both = in_symbols(top + mass * RegionFunction.constant(marker))
    allowed = indicator_of(assumptions, ()) * possible_values(both.coordinates)
    if not allowed:
        raise ModelError(f"no values of the parameters meet {text(assumptions)}")
    cells = (both * allowed).disjoint()
    both = RegionFunction(cells.coordinates, {r: _collected(f) for r, f in cells.terms.items()})
    known = frozenset.intersection(*(r.inequalities for r in allowed.on(both.coordinates).terms))
    groups: dict[sp.Expr, list[tuple[Boolean, Region]]] = defaultdict(list)
    for value, condition, _, region in cases_in(both, known):
        above, below = value.xreplace({marker: 0}), value.coeff(marker)
        if not _is_zero(below):
            groups[tidied(above / below)].append((condition, region))

    def rank(value: sp.Expr) -> tuple[bool, bool]:
        """Borders come first. 0 is left for "otherwise", unless it starts a row of cases."""
        is_border = all(is_flat(region.inequalities) for _, region in groups[value])
        return not is_border, value == 0 and (len(groups[value]) > 1 or len(groups) == 2)

    ranked = sorted(groups, key=rank)
    cases = [(value, sp.Or(*(condition for condition, _ in groups[value]))) for value in ranked]
    one = ClosedForm.of(both.ring.one)
    covered = RegionFunction(both.coordinates, {r: one for g in groups.values() for _, r in g})
    if not any(cases_in((allowed * (RegionFunction.constant(1) - covered)).disjoint())):
        cases[-1] = cases[-1][0], sp.true
    return cases[0][0] if cases[0][1] is sp.true else sp.Piecewise(*cases, evaluate=False)


def _collected(form: ClosedForm) -> ClosedForm:
    """A sum of many fractions as partial fractions, which are unique, so that like terms cancel."""
    poles = poles_of(form)
    if not 2 < len(poles) <= _MOST_POLES or not all(pole.is_linear for pole in poles):
        return form
    short = form
    for x in range(form.ring.ngens):
        short = partial_fractions(short, x, range(x))
    is_shorter = sum(map(len, short.terms.values())) < sum(map(len, form.terms.values()))
    return short if is_shorter and poles_of(short) <= poles else form


def in_symbols(function: RegionFunction, names: Collection[str] = ()) -> RegionFunction:
    """A function of parameters, with borders such as √y = 1 solved for their symbols.

    A symbol among the `names` is the one solved for, and becomes a variable.
    """
    symbols = function.symbols
    if not names and all(symbol.is_Symbol or symbol.is_number for symbol in symbols):
        return function

    @cache
    def solved(inequality: Inequality) -> RegionFunction:
        row, is_strict = inequality
        if row[leading_column(row)] < 0:  # Even where √y has no value, one of the two must hold.
            return (ONE - solved(complement(inequality))).disjoint()
        return indicator_of((sp.Gt if is_strict else sp.Ge)(affine_of(row, symbols), 0), names)

    return RegionFunction.sum(
        reduce(
            mul, map(solved, r.inequalities), RegionFunction(function.coordinates, {Region(): f})
        )
        for r, f in function.terms.items()
    )


def _is_zero(value: sp.Expr) -> bool:
    if value.free_symbols:
        return value == 0
    return (sign := decide_sign(value)) == 0 or (sign is None and is_zero(value))
