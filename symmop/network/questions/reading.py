"""Formulas, events and questions, from text or from SymPy, checked against a network."""

from collections.abc import Callable, Collection
from typing import TypeAlias

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean, BooleanAtom, BooleanFunction

from symmop.core.errors import EvidenceError, ModelError, listed, quoted, unknown
from symmop.core.numbers import exact
from symmop.core.parsing.arithmetic import Parsed
from symmop.core.parsing.questions import QuestionParser
from symmop.core.state_values import has_numbers, state_value, true_state
from symmop.core.states import match_state
from symmop.core.summaries import Summary, written
from symmop.core.variables import substitute
from symmop.network.notation.statements import without_dots
from symmop.nodes.dag import Dag

#: A formula in the variables, typed or in SymPy.
Formula: TypeAlias = str | sp.Expr


def variables_in(dag: Dag, *values: sp.Basic) -> list[str]:
    """The names of the network's variables in some formulas or conditions, sorted."""
    return sorted({s.name for value in values for s in value.free_symbols if s.name in dag})


def read_event(
    dag: Dag, event: str | Boolean, symbols: Collection[str] = ()
) -> tuple[Boolean, Boolean]:
    """An event, and the condition after its bar. ``symbols`` are names that the evidence has."""
    if isinstance(event, str):
        asked, given = _parse(dag, event, symbols, QuestionParser.chance)
        return checked_condition(dag, asked), checked_condition(dag, given)
    return checked_condition(dag, _plain(dag, event)), sp.true


def lies_in(dag: Dag, form: sp.Expr, span: sp.Set) -> Boolean:
    """The condition that a formula lies in a set."""
    return read_event(dag, span.as_relational(form))[0]


def read_formula(
    dag: Dag, formula: Formula, symbols: Collection[str] = ()
) -> tuple[sp.Expr, Boolean]:
    """A formula, and the condition after its bar. The formula may hold P, E, Var and Cov."""
    if isinstance(formula, str):
        value, given = _parse(dag, formula, symbols, lambda p: p.conditioned(p.lone_formula))
    else:
        value, given = _plain(dag, exact(formula, "the formula", EvidenceError)), sp.true
    if value.has(sp.nan, sp.zoo):
        raise EvidenceError(f"{quoted(formula)} is undefined, like 1/0")
    _require_a_variable(dag, value)
    return _checked(dag, value), checked_condition(dag, given)


def _parse(
    dag: Dag, text: str, symbols: Collection[str], rule: Callable[[QuestionParser], Parsed]
) -> Parsed:
    try:
        text = without_dots(text)
        parser = QuestionParser(text, dag.variables, dag.states, {*_parameters(dag), *symbols})
        return parser.read(lambda: rule(parser))
    except ModelError as error:
        raise EvidenceError(str(error)) from None


def _parameters(dag: Dag) -> set[str]:
    return {found.name for part in (*dag, dag.assumptions) for found in part.free_symbols}


def _plain(dag: Dag, value: sp.Basic) -> sp.Basic:
    """A user's own SymPy object with exact numbers, and one plain symbol for each variable."""
    decimals = {number: exact(number) for number in value.atoms(sp.Float)}
    return substitute(value.xreplace(decimals), {n: sp.Symbol(n) for n in variables_in(dag, value)})


def _require_a_variable(dag: Dag, value: sp.Basic) -> None:
    if not variables_in(dag, value):
        for name in sorted({found.name for found in value.free_symbols} - _parameters(dag)):
            raise EvidenceError(unknown("variable", name, dag.variables))


def checked_condition(dag: Dag, condition: Boolean) -> Boolean:
    """A condition in which each relation is about a variable, and states are only compared."""
    if isinstance(condition, BooleanFunction):
        parts = tuple(checked_condition(dag, part) for part in condition.args)
        return condition if parts == condition.args else condition.func(*parts)
    if isinstance(condition, BooleanAtom):
        return condition
    _require_a_variable(dag, condition)
    if condition.is_Symbol and (state := true_state(dag.states.get(condition.name, ()))):
        return sp.Eq(condition, state_value(state))
    if not isinstance(condition, Relational):
        raise EvidenceError(f"{quoted(written(condition))} is not an event, such as X < 1")
    if any(side in (sp.oo, -sp.oo) for side in condition.args):
        return condition.func(*(s if s in (sp.oo, -sp.oo) else 0 for s in condition.args))
    if isinstance(condition, sp.Eq | sp.Ne):
        for one, other in (condition.args, condition.args[::-1]):
            if not (_has_words(dag, one) and other.is_Atom):
                continue
            if not variables_in(dag, other):
                state = match_state(str(other), dag.states[one.name], one.name)
                return condition.func(one, state_value(state))
            if other.name in dag.states:
                return condition
        if condition.lhs.is_Symbol and condition.rhs.is_Rational:
            return condition  # SymPy takes a millisecond to build it again.
    return condition.func(*(_checked(dag, side) for side in condition.args))


def _checked(dag: Dag, value: sp.Basic) -> sp.Basic:
    """A formula in which only numbers are computed with."""
    if _has_words(dag, value):
        states = dag.states[value.name]
        raise EvidenceError(
            f"the states of {quoted(value.name)} are {listed(states)}, which are not numbers; "
            f"compare it with a state, as in {value.name} = {states[0]}"
        )
    if isinstance(value, Boolean) and not value.is_Symbol:
        return checked_condition(dag, value)
    for argument in value.args if isinstance(value, Summary) else ():
        _require_a_variable(dag, argument)
    parts = tuple(_checked(dag, argument) for argument in value.args)
    return value if parts == value.args else value.func(*parts)


def _has_words(dag: Dag, value: sp.Basic) -> bool:
    """Whether a value is a variable with a state that is not a number."""
    return bool(value.is_Symbol) and not has_numbers(dag.states.get(value.name, ()))
