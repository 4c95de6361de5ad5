"""Where a network's questions come in, and where P, E, Var and Cov get their values."""

from collections.abc import Iterable
from typing import TypeAlias

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.errors import EvidenceError, quoted
from symmop.core.numbers import Value, to_float
from symmop.core.summaries import Expectation, Probability, Summary, summaries_in, written
from symmop.core.tidying import tidied
from symmop.core.variables import Variable, name_of
from symmop.inference.factor import is_fixed
from symmop.inference.regions.parameters import assumptions_of
from symmop.network.questions.averages import expectation, probability
from symmop.network.questions.conditions import continuous_in
from symmop.network.questions.far_evidence import refuse_far_evidence
from symmop.network.questions.given import Knowledge, read_given
from symmop.network.questions.posing import Posed, pose
from symmop.network.questions.reading import Formula, read_event, read_formula, variables_in
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Observations

#: One target or several. Each is a variable, or a formula in variables.
Targets: TypeAlias = Variable | sp.Expr | Iterable[Variable | sp.Expr]


def posed_question(network: Dag, evidence: Observations, about: Iterable[str] = ()) -> Posed:
    """The evidence as an engine takes it, for a question `about` some variables."""
    return pose(network, meaningful(network, read_given(network, evidence)), about)


def posed_targets(network: Dag, targets: Targets, evidence: Observations) -> Posed:
    """The targets and the evidence as an engine takes them."""
    given = meaningful(network, read_given(network, evidence))
    formulas: dict[str, sp.Expr] = {}
    is_one = isinstance(targets, str) or not isinstance(targets, Iterable)
    for target in () if targets is None else [targets] if is_one else targets:
        name, formula = _target(network, target, given)
        if name in formulas or formula in formulas.values():
            raise EvidenceError(f"{quoted(name)} is named twice")
        if formula.is_Symbol and is_fixed(formula.name, given.evidence):
            raise EvidenceError(f"{quoted(name)} is observed, so it cannot be a target too")
        formulas[name] = formula
    if not formulas:
        raise EvidenceError("name at least one target")
    return pose(network, given, (), formulas)


def _target(network: Dag, target: Variable | sp.Expr, given: Knowledge) -> tuple[str, sp.Expr]:
    """The name of a target, and its formula."""
    is_formula = isinstance(target, sp.Expr) and not target.is_Symbol
    if not is_formula and (name_of(target) in network or not isinstance(target, str)):
        return network[target].name, sp.Symbol(name_of(target))
    formula, condition = read_formula(network, target, given.symbols)
    if condition != sp.true:
        raise EvidenceError(f"the target {quoted(target)} has a bar; pass what follows as evidence")
    formula = with_values(network, formula, given, True)
    if not variables_in(network, formula):
        network[str(target)]  # It raises the error for an unknown variable.
    return target.strip() if isinstance(target, str) else written(formula), formula


def prob(network: Dag, event: Observations, evidence: Observations, exact: bool) -> Value:
    """P(event | evidence)."""
    given = read_given(network, evidence)
    if isinstance(event, str):
        asked, condition = read_event(network, event, given.symbols)
    elif event is None:
        raise EvidenceError("name an event, such as 'X < 1'")
    else:
        asked, condition = read_given(network, event).as_event(network), sp.true
    return evaluate(network, Probability(asked, condition), given, exact)


def expect(network: Dag, formula: Formula, evidence: Observations, exact: bool) -> Value:
    """E[formula | evidence]."""
    given = read_given(network, evidence)
    if isinstance(formula, str) and formula in network.variables:
        formula = sp.Symbol(formula)
    value, condition = read_formula(network, formula, given.symbols)
    question = value if _is_question(network, value, condition) else Expectation(value, condition)
    return evaluate(network, question, given, exact)


def read_question(network: Dag, question: Formula, given: Knowledge) -> sp.Expr:
    """A question such as ``E[X^2] - E[X]^2``, with its P, E, Var and Cov unevaluated."""
    value, condition = read_formula(network, question, given.symbols)
    if not _is_question(network, value, condition):
        raise EvidenceError(
            f"{quoted(question)} is not a question; put each variable inside P(...), E[...], "
            "Var(...), sd(...), Cov(...) or Corr(...)"
        )
    return value


def _is_question(network: Dag, value: sp.Expr, condition: Boolean) -> bool:
    """Whether all that is random in a formula stands inside a P, an E, a Var or a Cov."""
    inside = {summary: sp.Dummy() for summary in summaries_in(value)}
    is_closed = condition == sp.true and not variables_in(network, value.xreplace(inside))
    return bool(inside) and is_closed


def evaluate(network: Dag, question: sp.Expr, given: Knowledge, exact: bool = True) -> Value:
    """The value of an expression in P, E, Var and Cov, all of which take `given` as known."""
    value = with_values(network, question, given, exact)
    if value.has(sp.nan, sp.zoo):
        raise EvidenceError(f"{quoted(written(question))} is undefined, since it divides by 0")
    if not exact:
        return to_float(value)
    return _as_typed(tidied(value, assumptions_of(network)))


def _as_typed(value: sp.Expr) -> sp.Expr:
    """SymPy multiplies (1 + log 2)/2 out as it is typed, and only that form compares equal."""
    if isinstance(value, sp.Piecewise):
        return sp.Piecewise(*((_as_typed(v), holds) for v, holds in value.args), evaluate=False)
    return sp.Mul(*value.args) if value.is_Mul else value


def with_values(network: Dag, value: sp.Basic, given: Knowledge, exact: bool) -> sp.Basic:
    """A formula or a condition, with each P, E, Var and Cov in it replaced by its value."""
    return value.xreplace({s: _value_of(network, s, given, exact) for s in summaries_in(value)})


def _value_of(network: Dag, summary: Summary, known: Knowledge, exact: bool) -> sp.Expr:
    *asked, condition = (with_values(network, part, known, True) for part in summary.args)
    given = meaningful(network, known.also(network, condition))
    if isinstance(summary, Probability):
        return probability(network, asked[0], given, exact)

    def mean(formula: sp.Expr) -> sp.Expr:
        return expectation(network, formula, given, exact)

    if isinstance(summary, Expectation):
        return mean(asked[0])
    first, second = asked[0], asked[-1]
    means = {formula: mean(formula) for formula in {first, second}}
    if exact:
        return mean(first * second) - means[first] * means[second]
    # In floats a large mean would cancel the digits of a small variance.
    return mean(sp.Mul(*(f - sp.Rational(to_float(means[f])) for f in (first, second))))


def meaningful(network: Dag, given: Knowledge) -> Knowledge:
    """Refuse an equation of probability zero as a condition, unless it is a variable's value.

    Evidence far beyond what a learned network has seen is refused too.
    """
    refuse_far_evidence(network, given)
    for condition in given.conditions:
        known = given.put_into(condition)
        equations = [e for e in known.atoms(sp.Eq) if continuous_in(network, e)]
        if equations and _never_holds(network, known, given):
            example = equations[0].lhs - equations[0].rhs
            formula = example.as_independent(*continuous_in(network, example), as_Add=True)[1]
            raise EvidenceError(
                f"the condition {quoted(written(condition))} has probability zero, so what is true "
                "given it depends on how it is approached (Borel's paradox); add a node that names "
                f"the measured quantity, such as D = {written(formula)}, and give its value"
            )
    return given


def _never_holds(network: Dag, condition: Boolean, given: Knowledge) -> bool:
    return bool(probability(network, condition, given._replace(conditions=()), True).is_zero)
