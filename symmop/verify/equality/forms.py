"""What the form of a relation shows, before it is solved."""

import sympy as sp
from sympy.logic.boolalg import Boolean


def is_a_count(unknown: sp.Expr) -> bool:
    """Whether an unknown has the usual name of a whole number."""
    return unknown.is_Symbol and unknown.name in "nN"


def is_polynomial(relation: Boolean) -> bool:
    """Whether a relation has no root, divisor or other function of its unknowns."""
    return not relation.has(sp.Ne) and all(
        side.is_polynomial() for each in relation.atoms(sp.Rel) for side in each.args
    )


def by_coefficients(relation: Boolean) -> Boolean:
    """What partial fractions in x say of their constants, A, B, …, or else the relation."""
    names, equations = {s.name for s in relation.free_symbols}, relation.atoms(sp.Eq)
    variables = names - {*"ABCDE"}
    if len(equations) != 1 or len(variables) != 1 or not {*"AB"} <= names:
        return relation
    x, (equation,) = sp.Symbol(*variables), equations
    top, bottom = (equation.lhs - equation.rhs).as_numer_denom()
    are_fractions = all(side.as_numer_denom()[1].has(x) for side in equation.args)
    is_plain = {x} in (side.free_symbols for side in equation.args) and bottom.free_symbols == {x}
    if not (are_fractions and is_plain and top.is_polynomial(x)):
        return relation
    return sp.And(*(sp.Eq(c, 0) for c in sp.Poly(top, x).coeffs()))


def may_be_a_system(facts: Boolean, new: Boolean) -> bool:
    """Whether some equations are linear, or else in two unknowns and not being solved for one."""
    if equations_in(new) == equations_in(facts) > 1:  # It restates them all.
        return False
    gaps = (each.lhs - each.rhs for each in facts.atoms(sp.Eq))
    is_linear = all(gap.diff(x).is_number for gap in gaps for x in gap.free_symbols)
    isolates = any(each.lhs.is_Symbol for each in new.atoms(sp.Eq)) and not is_polynomial(facts)
    return equations_in(new) > 0 and (is_linear or not (isolates or len(facts.free_symbols) > 2))


def is_solved(relation: Boolean | None) -> bool:
    """Whether a relation only lists values of its unknowns."""
    if isinstance(relation, sp.And | sp.Or):
        return all(map(is_solved, relation.args))
    sides = relation.args if isinstance(relation, sp.Eq) else ()
    return any(side.is_Symbol for side in sides) and any(side.is_number for side in sides)


def equations_in(relation: Boolean) -> int:
    """How many equations hold at once."""
    if isinstance(relation, sp.And | sp.Or):
        return (sum if isinstance(relation, sp.And) else min)(map(equations_in, relation.args))
    return int(isinstance(relation, sp.Eq))
