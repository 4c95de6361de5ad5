"""The steps that every query writes in its derivation: the model, each sum, and Bayes' rule."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import mul
from typing import TypeVar

import sympy as sp

from symmop.core.derivation.steps import Question, Recorder, Step
from symmop.core.derivation.values import is_short
from symmop.core.display.tables import as_cases
from symmop.core.display.text import plain_name
from symmop.core.summaries import written
from symmop.core.variables import unused_name
from symmop.inference.elimination import Bucket, place
from symmop.inference.factor import ShownFactor, T
from symmop.inference.working import laws_of, with_working
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence, evidence_text
from symmop.nodes.laws import NormalLaw
from symmop.nodes.node import Node
from symmop.nodes.normal import Normal
from symmop.nodes.notation import NotationPrinter, by_settings, line_latex, name_text
from symmop.nodes.written import Event, Written

N = TypeVar("N", bound=Node)
F = TypeVar("F", bound=ShownFactor)
#: The best state or value of each variable.
Best = Mapping[str, object]

_SOURCE = "bucket elimination"
_FEW_ROWS = 3
_LONGEST_CONDITIONS = 40  # characters of evidence that the name of a step spells out


def label(node: Node, evidence: Evidence | None = None) -> str:
    """The name of a node's factor, such as ``"P(Y)"`` or, with evidence, ``"f(U=1 | W)"``."""
    seen = evidence or {}
    child, *parents = (
        evidence_text({name: seen[name]}) if name in seen else name
        for name in (node.name, *node.parents)
    )
    letter = "P" if is_discrete(node) else "f"
    return f"{letter}({child}{' | ' * bool(parents)}{', '.join(parents)})"


def is_discrete(node: Node) -> bool:
    """Whether a node has probabilities, and no density."""
    return bool(node.states) or (isinstance(node, Written) and node.is_count)


def line_of(node: Node) -> dict[str, object]:
    """The details that show a node as a line of a written model, if it has a short one."""
    definition = None if isinstance(node, Event) else getattr(node, "definition", None)
    if isinstance(node, Normal) and len(node.rows) <= _FEW_ROWS and all(node.rows.values()):
        rows = {key: (row.mean, row.variance) for key, row in node.rows.items() if row}
        if all(is_short(part, _LONGEST_CONDITIONS) for row in rows.values() for part in row):
            laws = {key: NormalLaw(m, v, 0) if v != 0 else m for key, (m, v) in rows.items()}
            definition = by_settings(node.discrete_parents, laws)
    return {} if definition is None else {"definition": line_texts(node.name, definition)}


def line_texts(name: str, definition: sp.Basic) -> tuple[str, str]:
    """A line of the model, as text and as LaTeX."""
    words = f"{name_text(name)} {NotationPrinter().right_side(definition)}"
    return words, " ".join(line_latex([name], definition))


def weight_name(formula: sp.Expr) -> str:
    """The name of the factor by which an expectation multiplies: its formula, if that is short."""
    is_event = isinstance(formula, sp.Piecewise) and [value for value, _ in formula.args] == [1, 0]
    words = f"1({written(formula.args[0][1])})" if is_event else written(formula)
    if len(words) > _LONGEST_CONDITIONS or (formula.has(sp.Piecewise) and not is_event):
        return "g"
    return f"({words})" if formula.is_Add or formula.is_negative else words


def node_factors(dag: Iterable[N], evidence: Evidence, make: Callable[[N], T]) -> dict[str, T]:
    """The factor ``make(node)`` of every node, each under a `label` of its own."""
    factors: dict[str, T] = {}
    for node in dag:
        # Two labels can be alike if a variable's name looks like a label.
        factors[unused_name(label(node, evidence), factors)] = make(node)
    return factors


def record_start(
    record: Recorder,
    dag: Iterable[Node],
    evidence: Evidence,
    factors: Mapping[str, F],
    order: Sequence[str],
    question: Question,
) -> None:
    """Record each node, its factor from :func:`node_factors` at the evidence, and the buckets."""
    observed, model, states = [], {}, {node.name: node.states for node in dag if node.states}
    for node, (name, factor) in zip(dag, factors.items(), strict=True):
        cases = node.as_cases()
        value = cases.rows.get((), cases)
        seen = {n: evidence[n] for n in (node.name, *node.parents) if n in evidence}
        model[label(node) if seen else name] = value
        record(
            Step(
                "given",
                label(node) if seen else name,
                value,
                variable=node.name,
                details=line_of(node),
            )
        )
        if seen:
            inputs, details = {label(node): value}, {"evidence": seen}
            observed.append(Step("evidence", name, factor.shown(), inputs, details=details))
    for step in observed:
        record(step)
    conditions = conditions_of(question.evidence)
    posterior = posterior_name(question.targets, conditions)
    question = replace(question, model=model, factors=(*factors,), states=states)
    record_buckets(
        record, factors, order, replace(question, posterior=posterior, conditions=conditions)
    )


def conditions_of(evidence: Evidence) -> str:
    """The evidence as it stands in the name of a step: spelt out, or as e if it is long."""
    words = evidence_text(evidence)
    return words if len(words) <= _LONGEST_CONDITIONS else "e"


def posterior_title(targets: Sequence[str], given: str) -> str:
    """The title of a posterior's derivation. `given` is the `given_title` of the evidence."""
    return f"The posterior of {', '.join(map(plain_name, targets))}{given}"


def posterior_name(targets: Sequence[str], conditions: str) -> str:
    """The name of a posterior's step, such as ``"p(W | U=1)"``."""
    return f"p({', '.join(targets)}{' | ' * bool(conditions)}{conditions})"


def joint_name(targets: Sequence[str], conditions: str) -> str:
    """The name of the step that a posterior is in proportion to, such as ``"p(W, U=1)"``."""
    return f"p({', '.join([*targets, conditions])})" if conditions else "product"


def record_buckets(
    record: Recorder, factors: Mapping[str, F], order: Sequence[str], question: Question
) -> None:
    """Record where each factor starts, and what the elimination is to answer."""
    buckets = dict(zip(order, map(tuple, place(factors, order)), strict=False))
    details = {"buckets": buckets, "question": question}
    if question.is_maximum:
        record(Step("buckets", "buckets", None, details=details, source=_SOURCE))
    else:
        record(Step("buckets", "buckets", None, details=details | {"heading": "What is asked"}))


def record_sums(record: Recorder, dag: Dag) -> Callable[[Bucket[F]], None]:
    """A ``visit`` for the elimination loop that records each sum or integral."""

    def visit(bucket: Bucket[F]) -> None:
        rule = "sum" if bucket.variable in dag.states else "integrate"
        inputs = {name: factor.shown() for name, factor in bucket.factors.items()}
        message = bucket.message.shown()
        step = Step(rule, bucket.name, message, inputs, bucket.variable)
        record(with_working(step, [name for name in dag.topological if name not in dag.states]))

    return visit


def record_mass(
    record: Recorder, dag: Dag, factors: Mapping[str, F], targets: Sequence[str], conditions: str
) -> Step:
    """Record the product of the factors, and its sum over the targets. Return the last step."""
    steps, joint = [], reduce(mul, factors.values())
    inputs = {name: factor.shown() for name, factor in factors.items()}
    if len(inputs) > 1:
        steps.append(Step("product", joint_name(targets, conditions), joint.shown(), inputs))
        inputs = {steps[-1].name: steps[-1].result}
    continuous = [name for name in dag.topological if name not in dag.states]
    for index, name in enumerate(sorted(targets, key=lambda name: name in dag.states), 1):
        joint, rule = joint.eliminate(name), "sum" if name in dag.states else "integrate"
        steps.append(with_working(Step(rule, f"m{index}", joint.shown(), inputs, name), continuous))
        inputs = {steps[-1].name: steps[-1].result}
    for step in (*steps[:-1], last := as_mass(steps[-1], conditions)):
        record(step)
    return last


def as_mass(step: Step, conditions: str) -> Step:
    """The step that ends the sum for the mass of the evidence, under that name and heading."""
    heading = "The evidence" if conditions else "The total mass"
    name = f"p({conditions})" if conditions else "c"
    return replace(step, name=name, details={**step.details, "heading": heading})


def bayes_step(
    inputs: Mapping[str, object],
    result: object,
    targets: Sequence[str],
    conditions: str,
    mass: str | None,
) -> Step:
    """The last step of a posterior. `mass` names the step to divide by, and is "" if that is 1."""
    details: dict[str, object] = {"variables": (*targets,)}
    details["heading"] = (
        "Bayes' rule" if conditions else f"The distribution of {', '.join(targets)}"
    )
    if mass is not None:
        details["mass"] = mass
    if len(targets) == 1 and not as_cases(result).variables:
        details["laws"] = laws_of(result, *targets)
    return Step("normalize", posterior_name(targets, conditions), result, inputs, None, details)


def record_maxima(
    record: Recorder, factors: Mapping[str, ShownFactor], buckets: list[Bucket[F]], best: Best
) -> None:
    """Record the maximum that each bucket takes of these factors, and then the traceback."""
    shown = {name: factor.shown() for name, factor in factors.items()}
    for bucket in buckets:
        shown[bucket.name] = bucket.message.shown()
        inputs = {name: shown[name] for name in bucket.factors}
        record(Step("maximize", bucket.name, shown[bucket.name], inputs, bucket.variable))
    record_traceback(record, buckets, shown, best)


def record_traceback(
    record: Recorder, buckets: list[Bucket[F]], shown: Mapping[str, object], best: Best
) -> None:
    """Record each variable's `best` value, last bucket first. `shown` has the factors by name."""
    for bucket in reversed(buckets):
        variable, inputs = bucket.variable, {name: shown[name] for name in bucket.factors}
        others = {name: best[name] for name in bucket.product.scope if name != variable}
        details = {"assignment": others}
        record(Step("traceback", f"{variable}*", best[variable], inputs, variable, details))
