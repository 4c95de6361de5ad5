"""What a lecturer would say and write for each rule of a derivation."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

import sympy as sp

from symmop.core.derivation.notation import TextNotation
from symmop.core.derivation.series import coefficient_lines, series_lines
from symmop.core.derivation.terms import variables_of
from symmop.core.derivation.values import is_short
from symmop.core.derivation.working import (
    answer_lines,
    chosen_state,
    integral_lines,
    question_lines,
    table_working,
    total,
)
from symmop.core.display.tables import as_cases
from symmop.core.variables import substitute

if TYPE_CHECKING:
    from symmop.core.derivation.steps import Question, Step

_HEADINGS = {
    "given": "The model",
    "evidence": "Enter the evidence",
    "buckets": "Put each factor in the bucket of its first variable to go",
    "limit": "Enter the evidence, as a limit",
    "formula": "Combine the results",
    "product": "Multiply",
    "sum": "Sum out {}",
    "integrate": "Integrate out {}",
    "argmax": "Set the derivative in {} to zero, term by term",
    "maximize": "Maximise over {}",
    "prune": "Drop the terms that are never the greatest",
    "screen": "Keep what can be part of an optimum",
    "traceback": "Trace back",
    "mode": "Find the greatest value",
    "peak": "Find the greatest value, and bound all others",
    "normalize": "Normalise",
    "collapse": "Move the mass of each interval onto the value that it stands for",
    "divided difference": "The B-spline as a divided difference",
    "pieces": "Settle each step function on each interval",
    "taylor": "Expand in a Taylor series",
    "lagrange": "Interpolate",
    "quotient": "Divide",
    "join": "Put the pieces together",
    "equal": "Rewrite",
}


def heading(step: "Step") -> str:
    """The step in words."""
    if isinstance(step.details.get("formula"), sp.Derivative):
        return "Differentiate"
    if step.rule == "sum" and (state := chosen_state(str(step.variable), step.inputs)):
        return f"Take {state}"
    return str(step.details.get("heading") or _HEADINGS[step.rule].format(step.variable))


def formulas(step: "Step", write: TextNotation) -> list[str]:
    """The step as lines of mathematics."""
    return [*_by_rule(step, write), *coefficient_lines(step, write)]


def _by_rule(step: "Step", write: TextNotation) -> list[str]:
    name, details, variable = write.called(step.name, step.result), step.details, str(step.variable)
    product = write.product(step.inputs)
    if step.rule == "given" and write.question and _is_spelt_out(step, write.question):
        return []
    if details.get("is_restated"):
        return answer_lines(step, write)
    if step.rule == "buckets":
        return _plan(step, write)
    if step.rule == "integrate":
        return integral_lines(step, name, _result(step, write), write)
    if step.rule == "argmax":
        return _stationary_points(step, write)
    result = _result(step, write)
    match step.rule:
        case "sum" if details.get("series"):
            return series_lines(step, name, result, write)
        case "sum":
            return [write.equation(name, total(step.inputs, [variable], [], write), result)]
        case "maximize":
            return [write.equation(name, write.operator("max", [variable], product), result)]
        case "traceback":
            best = write.operator("argmax", [variable], product)
            known = _relevant_values(details.get("assignment", {}), step)
            line = write.equation(write.variable(variable), best, result)
            return [line + (write.given + write.settings(known) if known else "")]
        case "mode":
            best = write.operator("argmax", details["variables"], product)
            lines = [write.equation(best, result)]
            if details.get("bounds"):
                low, high = map(write.value, details["bounds"])
                lines.append(write.between(low, write.words("log of the maximum"), high))
            return lines
        case "peak":
            return _peak(step, write)
        case "normalize":
            is_told = len(details.get("laws", ())) > 1 or [*step.inputs.values()] == [step.result]
            sides = [_share(step, write), *[result] * (not is_told or not details.get("laws"))]
            return [write.equation(name, *sides), *answer_lines(step, write)]
        case "limit":
            at = write.at_value(product, write.settings(details["evidence"]))
            words = write.words("A point mass at the evidence outweighs any density there.")
            return [write.equation(name, at, result), *[words] * _hits_a_point_mass(step)]
        case "formula":
            sides = [write.in_names(formula := details["formula"])]
            if all(is_short(value, 30) for value in step.inputs.values()):
                sides += [write.in_names(formula, step.inputs)] * (not formula.is_Derivative)
            return [write.equation(name, *dict.fromkeys([*sides, result]))]
        case "given" if "definition" in details:
            definition = write.definition(*details["definition"])
            return [write.after(definition, write.equation(name, result))]
        case "quotient":
            return [write.equation(name, write.fraction(*map(write.name, step.inputs)), result)]
        case "product":
            return [write.equation(name, product, result)]
    return [*_premises(step, write), write.equation(name, result)]


def _is_spelt_out(step: "Step", question: "Question") -> bool:
    """Whether a given is an event or a weight such as x², of which the name says all."""
    is_event = step.variable in question.evidence and re.search("[<>=]", str(step.variable))
    return bool(is_event or not re.match(r"(f|P|p|near)\(|g'*$", step.name))


def _hits_a_point_mass(step: "Step") -> bool:
    evidence = step.details["evidence"]
    rows = (row for value in step.inputs.values() for row in as_cases(value).rows.values())
    deltas = (d for row in rows for term in getattr(row, "terms", ()) for d in term.deltas)
    return any(substitute(delta, evidence) == 0 for delta in deltas)


def _result(step: "Step", write: TextNotation) -> str:
    """The result, after the arithmetic of a small table, and before the decimal of an answer."""
    if step.rule not in ("sum", "product", "integrate", "normalize", "limit", "formula"):
        return write.value(step.result)
    cases = as_cases(step.result)
    is_answer = step.rule != "product" and not re.fullmatch(r"[hmI][0-9]+", step.name)

    def row(key: tuple[str, ...]) -> str:
        value = cases.rows[key]
        # An integral of Gaussians is left as its working leaves it, with its square complete.
        is_bell = isinstance(value, sp.Expr) and value.free_symbols and value.has(sp.exp)
        is_bell = is_bell and not value.is_Piecewise
        shown = write.value(value if is_bell else write.tidy(value))
        working = table_working(step, dict(zip(cases.variables, key, strict=True)), write)
        sides = [working] * (working.replace(" ", "") not in ("", shown.replace(" ", ""))) + [shown]
        return " = ".join(sides) + (write.rounded(value) if is_answer else "")

    return write.cases(cases, row)


def _peak(step: "Step", write: TextNotation) -> list[str]:
    """The best point, the value there, and how far the maximum can be above it."""
    details, product = step.details, write.product(step.inputs)
    best = {**details["assignment"], **dict(zip(details["variables"], step.result, strict=True))}
    seen, height = details["evidence"], details["height"]
    name, height = write.name("p"), height.evalf(6) if height.has(sp.CRootOf) else height
    top, value = write.operator("max", [*best], name), write.value(height)
    ceiling = write.value(sp.Mul(height, sp.exp(details["gap"]), evaluate=False))
    return [
        write.equation(name, write.at_value(product, write.settings(seen)) if seen else product),
        write.equation(write.at_value(name, write.settings(best)), value),
        write.between(value, top, ceiling) if details["gap"] else write.equation(top, value),
    ]


def _plan(step: "Step", write: TextNotation) -> list[str]:
    """The question, unless it is a maximum, and the buckets, unless there is nothing to choose."""
    question = step.details.get("question")
    lines = question_lines(question, write) if question and not question.is_maximum else []
    lines += [
        write.words("where") + write.space + write.definition(*line)
        for line in step.details.get("definitions", ())
    ]
    rows = [
        [write.variable(bucket), write.listed(map(write.name, names))]
        for bucket, names in step.details["buckets"].items()
    ]
    if len(rows) > bool(lines):
        lines.append(write.table([write.words("bucket"), write.words("factors")], rows))
    return lines or [write.words("No variable has to go.")]


def _share(step: "Step", write: TextNotation) -> str:
    """The product of the inputs over their mass. Without evidence, that is 1 and is left out."""
    product, details = write.product(step.inputs), step.details
    if "mass" in details:
        return write.fraction(product, write.name(details["mass"])) if details["mass"] else product
    names = details.get("variables") or variables_of(step.result)
    states, others = sp.sift(names, as_cases(step.result).variables.__contains__, binary=True)
    return write.fraction(product, total(step.inputs, states, others, write))


def _stationary_points(step: "Step", write: TextNotation) -> list[str]:
    """For each term: the derivative of its exponent, set to zero and solved."""
    (value,), variable = step.inputs.values(), str(step.variable)
    rows, places = as_cases(value).rows, as_cases(step.result).rows
    pairs = [
        (key, term, place)
        for key, row in rows.items()
        for term, place in zip(
            row.args if isinstance(row, sp.Max) else [row], places[key], strict=False
        )
    ]
    lines = []
    for key, term, place in pairs[: write.most_rows]:
        exponent = sp.Add(*(power.exp for power in term.atoms(sp.exp) if not power.is_number))
        symbols = [found for found in exponent.free_symbols if found.name == step.variable]
        line = write.equation(write.variable(variable), write.value(place))
        if symbols and not term.has(sp.DiracDelta):
            slope = write.operator("slope", [variable], write.atom(exponent))
            worked = write.atom(sp.expand(sp.diff(exponent, *symbols)))
            line = write.implies(f"{slope} = {worked} = 0", line)
        states = dict(zip(value.variables, key, strict=True)) if key else {}
        lines.append(line + (write.given + write.settings(states) if states else ""))
    return lines + write.more(len(pairs) - len(lines))


def _premises(step: "Step", write: TextNotation) -> list[str]:
    """The lines that say where a step expands, interpolates or prunes."""
    details, source = step.details, write.name(next(iter(step.inputs), ""))
    if step.rule == "taylor":
        degree = write.words(f", to degree {details['degree']}")
        return [source + write.given + write.settings(details["point"]) + degree]
    if step.rule == "lagrange":
        points = [f"({write.listed(map(write.value, p))})" for p in details["points"]]
        shown = points if write.full else [*points[:3], write.words(f"… {len(points)} in all")]
        return [source + write.given + write.listed(shown if len(points) > 3 else points)]
    if step.rule == "divided difference":
        knots = write.listed(map(write.value, details["knots"]))
        return [write.equation(write.words("knots"), knots)]
    return []


def _relevant_values(assignment: Mapping[str, object], step: "Step") -> dict[str, object]:
    used = {name for value in step.inputs.values() for name in variables_of(value)}
    # A choice that has cases stands in an earlier line, and is too long to repeat.
    plain = (name for name, value in assignment.items() if not isinstance(value, sp.Piecewise))
    return {name: assignment[name] for name in plain if name in used - {step.variable}}
