"""Whole derivations on a written model: the factors, the question, the sums, and the division."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import sympy as sp

from symmop.core.derivation.steps import Derivation, Question, Recorder, Step
from symmop.core.piecewise import indicator
from symmop.core.tidying import tidied
from symmop.core.variables import substitute
from symmop.inference.factor import is_fixed
from symmop.inference.recording import (
    bayes_step,
    conditions_of,
    joint_name,
    posterior_name,
    weight_name,
)
from symmop.inference.regions.parameters import assumptions_of, parameters_of
from symmop.inference.regions.query import joint
from symmop.inference.regions.recording import Transcript
from symmop.inference.regions.steps import RegionTable
from symmop.inference.regions.summation import sum_out
from symmop.inference.regions.transforms import new_symbol
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence, given_title
from symmop.regions.ratios import divide, quotient
from symmop.regions.reading import ONE, function_of


def posterior_derivation(dag: Dag, targets: Sequence[str], evidence: Evidence) -> Derivation:
    """The derivation of a posterior. It is worked out when it is first read."""
    return Derivation(_title(targets, evidence), partial(_derive, dag, targets, evidence))


def _title(targets: Sequence[str], evidence: Evidence) -> str:
    kind = "posterior" if evidence else "distribution"
    return f"The {kind} of {', '.join(targets)}{given_title(evidence)}"


def _derive(dag: Dag, targets: Sequence[str], evidence: Evidence, record: Recorder) -> None:
    notes, conditions = Transcript(dag, assumptions_of(dag, evidence)), conditions_of(evidence)
    table = joint(dag, evidence, targets, watch=notes)
    names, hidden, mass = notes.names_of(table), tuple(notes.summed), ""
    if conditions or not all(node.is_proper for node in dag):
        table = notes.finish([table], joint_name(targets, conditions)) if names[1:] else table
        left = sum_out({"joint": table}, table.scope, watch=notes)
        total = notes.finish(
            left.values(), f"p({conditions})" if conditions else "c", "The evidence"
        )
        table, mass = table.apply(partial(divide, mass=total.rows[()])), notes.steps[-1].name
    inputs = {name: notes.values[name] for name in names}
    last = bayes_step(inputs, notes.shown(table), targets, conditions, mass)
    question = replace(
        _question(notes, evidence, conditions),
        hidden=hidden,
        targets=tuple(targets),
        posterior=posterior_name(targets, conditions),
        factors=tuple(notes.used),
    )
    for step in (*_steps(notes, question), last):
        record(step)


def record_joint(
    dag: Dag, targets: Sequence[str], evidence: Evidence, record: Recorder
) -> tuple[RegionTable, dict[str, object]]:
    """Record the steps to p(targets, evidence), for a maximum. Return it, and it as an input."""
    notes, conditions = Transcript(dag, assumptions_of(dag, evidence)), conditions_of(evidence)
    table = joint(dag, evidence, targets, watch=notes)
    table = notes.finish([table], joint_name(targets, conditions))
    question = replace(
        _question(notes, evidence, conditions),
        hidden=tuple(notes.summed),
        targets=tuple(targets),
        is_maximum=True,
        factors=tuple(notes.used),
    )
    for step in _steps(notes, question):
        record(step)
    return table, {name: notes.values[name] for name in notes.names_of(table)}


def transform_derivation(dag: Dag, name: str, evidence: Evidence, is_count: bool) -> Derivation:
    """A count's generating function, or the density of a nonlinear formula from its cdf."""
    return Derivation(_title([name], evidence), partial(_transform, dag, name, evidence, is_count))


def _transform(dag: Dag, name: str, evidence: Evidence, is_count: bool, record: Recorder) -> None:
    conditions, own = conditions_of(evidence), sp.Symbol(name)
    at = new_symbol(dag, evidence, "z" if is_count else name.lower())
    given = " | " * bool(conditions) + conditions
    if is_count:
        dag = Dag.trusted(dag, dag.assumptions & (at > 0) & (at < 1))
        steps = record_moments(dag, evidence, {f"E[{at}^{name}{given}]": at**own}, conditions)
    else:
        cdf = f"P({name} <= {at}{given})"
        steps = record_moments(dag, evidence, {cdf: indicator(own <= at)}, conditions)
        steps = with_formulas(steps, {f"p({at}{given})": sp.Derivative(sp.Symbol(cdf), at)})
    for step in steps:
        record(step)


def record_moments(
    dag: Dag, evidence: Evidence, moments: Mapping[str, sp.Expr], conditions: str
) -> list[Step]:
    """E[g | evidence] = ∫ g p(x, evidence) dx / p(evidence), for each named g, term by term."""
    parameters = parameters_of(dag, evidence, *moments.values())
    notes = Transcript(dag, assumptions_of(dag, evidence, *moments.values()))
    notes.asked = {symbol.name for g in moments.values() for symbol in g.free_symbols}
    sums: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {}
    # Only evidence at a point of a continuous variable has a density in place of a probability.
    letter = "p" if any(is_fixed(n, evidence) and n not in dag.states for n in evidence) else "P"

    def integral(weight: sp.Expr, name: str, heading: str = "") -> sp.Symbol:
        if name in sums:
            return sp.Symbol(name)
        names = [symbol.name for symbol in weight.free_symbols if symbol.name in dag]
        table = joint(dag.relevant([*names, *evidence]), evidence, weight=weight, watch=notes)
        notes.finish([table], name, heading)
        sums[notes.steps[-1].name] = tuple(notes.used), tuple(notes.summed)
        return sp.Symbol(notes.steps[-1].name)

    def name_of(term: sp.Expr) -> str:
        """E[X] for a term of a sum, P(A, B) above the bar of P(A | B), or else I1, I2, ..."""
        words = weight_name(term)
        if words.startswith("1(") and (is_whole or conditions):
            events = (f"({e})" if " or " in e else e for e in (words[2:-1], conditions) if e)
            return f"{letter}({', '.join(events)})"
        return f"E[{words}]" if is_whole and words != "g" else f"I{len(sums) + is_whole}"

    is_whole = not evidence and all(node.is_proper for node in dag)
    whole = f"{letter}({conditions})" if conditions else "c"
    mass, formulas = 1 if is_whole else integral(sp.S.One, whole, "The evidence"), {}
    for name, formula in moments.items():
        terms = sp.Add.make_args(substitute(formula, parameters))
        if is_whole and len(terms) == 1:
            formulas[name] = integral(terms[0], name)
        else:
            parts = (term.as_coeff_Mul() for term in terms)
            top = sp.Add(*(c * (mass if g == 1 else integral(g, name_of(g))) for c, g in parts))
            formulas[name] = top / mass
    question = replace(_question(notes, evidence, conditions), sums=sums)
    return with_formulas(
        _steps(notes, question), {n: f for n, f in formulas.items() if f != sp.Symbol(n)}
    )


def with_formulas(steps: list[Step], formulas: Mapping[str, sp.Expr]) -> list[Step]:
    """The steps, and then one for each formula in their results, which the question now has too."""
    place = next(index for index, step in enumerate(steps) if step.rule == "buckets")
    question: Question = steps[place].details["question"]
    values = {step.name: step.result for step in steps}
    for name, formula in formulas.items():
        inputs = {n: values[n] for n in sorted(values.keys() & map(str, formula.free_symbols))}
        if isinstance(formula, sp.Derivative):
            slope = function_of(sp.diff(*inputs.values(), *formula.variables), ())
            values[name] = quotient(slope, ONE, question.assumptions)
        elif any(value.has(sp.Piecewise) for value in inputs.values()):
            top, bottom = (function_of(substitute(p, inputs), ()) for p in formula.as_numer_denom())
            values[name] = quotient(top, bottom, question.assumptions)
        else:
            values[name] = tidied(substitute(formula, inputs), question.assumptions)
        steps = [*steps, Step("formula", name, values[name], inputs, details={"formula": formula})]
    question = replace(question, formulas={**question.formulas, **formulas})
    asked = replace(steps[place], details={**steps[place].details, "question": question})
    return [*steps[:place], asked, *steps[place + 1 :]]


def _question(notes: Transcript, evidence: Evidence, conditions: str) -> Question:
    """Evidence on an interval is one of the factors, so only values are left to enter."""
    fixed = {name: value for name, value in evidence.items() if is_fixed(name, evidence)}
    question = Question(
        notes.formulas, fixed, (), (), False, conditions=conditions, counts=frozenset(notes.counts)
    )
    question = replace(question, states=dict(notes.dag.states), definitions=notes.definitions)
    return replace(question, assumptions=notes.assumptions)


def _steps(notes: Transcript, question: Question) -> list[Step]:
    details = {"buckets": {}, "question": question, "heading": "What is asked"}
    details["definitions"] = tuple(notes.inlined.values())
    return [*notes.givens, Step("buckets", "buckets", None, details=details), *notes.steps]
