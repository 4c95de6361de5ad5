"""The derivation of a P, E, Var or Cov, or of a formula in those."""

from dataclasses import replace
from functools import partial

import sympy as sp

from symmop.core.derivation.steps import Derivation, Recorder
from symmop.core.errors import EvidenceError, quoted
from symmop.core.piecewise import indicator
from symmop.core.summaries import Expectation, Probability, Summary, summaries_in, written
from symmop.inference.recording import conditions_of
from symmop.inference.statistics import Statistics
from symmop.network.engines import engine_for
from symmop.network.questions.answers import evaluate, meaningful, read_question, with_values
from symmop.network.questions.averages import expectation
from symmop.network.questions.given import read_given
from symmop.network.questions.posing import pose
from symmop.network.questions.reading import Formula, variables_in
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Observations


def explain(network: Dag, question: Formula, evidence: Observations) -> Derivation:
    """The derivation of a question, with Var(X) as E[X²] - E[X]² and Cov likewise."""
    known = read_given(network, evidence)
    asked = read_question(network, question, known)
    first, *others = summaries_in(asked)
    if any(other.given != first.given for other in others):
        raise EvidenceError(
            f"the parts of {quoted(question)} differ in what is given; explain each alone"
        )
    value = evaluate(network, asked, known)  # A question that has no answer is refused at once.
    given = meaningful(network, known.also(network, with_values(network, first.given, known, True)))
    about = variables_in(network, *(part for s in (first, *others) for part in s.args[:-1]))
    posed = pose(network, given, about, as_events=True)
    conditions = conditions_of(posed.evidence)
    if evidence is None and first.given != sp.true:
        words = written(first.given)
        conditions = words if " or " in words or "not " in words else words.replace(" and ", ", ")
    moments: dict[str, sp.Expr] = {}
    formulas: dict[str, sp.Expr] = {}

    def symbol_of(summary: Summary) -> sp.Symbol:
        inside = ", ".join(map(written, summary.args[:-1]))
        name = summary.notation.format(inside + " | " * bool(conditions) + conditions)
        parts = [given.put_into(with_values(network, p, known, True)) for p in summary.args[:-1]]
        if isinstance(summary, Probability | Expectation):
            moments[name] = indicator(*parts) if isinstance(summary, Probability) else parts[0]
        else:
            x, y = summary.args[0], summary.args[-2]
            of_x, of_y, of_both = (symbol_of(Expectation(f, sp.true)) for f in (x, y, x * y))
            formulas[name] = of_both - of_x * of_y
        return sp.Symbol(name)

    answer = asked.xreplace({summary: symbol_of(summary) for summary in (first, *others)})
    title = answer.name if answer.is_Symbol else written(asked)
    if not answer.is_Symbol:
        formulas["answer"] = answer
    engine = engine_for(posed.dag, posed.evidence)
    mean = partial(expectation, network, given=given, exact=True)
    asking = Statistics(posed.dag, posed.evidence, engine, moments, formulas, conditions, mean)
    steps = Derivation(title, asking.derive)
    return Derivation(title, partial(_ending_in, sp.S(value), steps))


def _ending_in(value: sp.Expr, derivation: Derivation, record: Recorder) -> None:
    """Record the steps, with a number at their end spelt as `prob` and `expect` spell it."""
    *steps, last = derivation
    for step in (*steps, last if value.free_symbols else replace(last, result=value)):
        record(step)
