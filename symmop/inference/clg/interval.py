"""A joint posterior of discrete and Gaussian variables, given intervals for the Gaussian ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import sympy as sp

from symmop.core.derivation.steps import Cases, Derivation, Recorder, Step
from symmop.core.numbers import Value, to_float
from symmop.core.states import as_setting
from symmop.inference.clg.truncated import truncated_mean
from symmop.inference.recording import bayes_step, conditions_of, posterior_name
from symmop.inference.results import JointPosterior, Key
from symmop.inference.working import with_working
from symmop.nodes.evidence import Evidence, evidence_text, impossible
from symmop.nodes.probabilities import Probabilities


def condition_on_intervals(
    joint: JointPosterior, evidence: Evidence, title: str, exact: bool
) -> Probabilities:
    """The discrete variables of a joint posterior, given the intervals of its continuous ones."""
    spans = {name: evidence[name] for name in joint.continuous}
    masses = {
        key: p * truncated_mean(joint.given(key), sp.S.One, spans) if p != 0 else p
        for key, p in joint.items()
    }
    if all(mass == 0 for mass in masses.values()):
        raise impossible(evidence)
    total = sp.Add(*masses.values())
    probabilities = {key: mass / total for key, mass in masses.items()}
    shown = as_cases(joint.variables, masses), as_cases(joint.variables, probabilities)
    derive = partial(_derive, joint, evidence, *shown)
    derivation = None if len(spans) > 1 else Derivation(title, derive)
    rows = {key: p if exact else to_float(p) for key, p in probabilities.items()}
    return Probabilities(joint.variables, rows, derivation)


def as_cases(variables: Sequence[str], rows: Mapping[Key, Value]) -> Cases:
    """Values keyed by a state or by a tuple of states, as the value of a derivation step."""
    keyed = {as_setting(key): value for key, value in rows.items()}
    return Cases(tuple(variables), {key: value for key, value in keyed.items() if value != 0})


def _derive(
    joint: JointPosterior, evidence: Evidence, masses: Cases, answer: Cases, record: Recorder
) -> None:
    """The steps of the joint posterior, and then its integral over the interval."""
    (name,), variables = joint.continuous, joint.variables
    interval, conditions = evidence[name], conditions_of(evidence)
    inside = sp.Piecewise((1, interval.as_relational(sp.Symbol(name))), (0, True))
    label = f"1({evidence_text({name: interval})})"
    seen = conditions_of({other: value for other, value in evidence.items() if other != name})
    record(Step("given", label, inside))
    for step in joint.derivation or ():
        if asked := step.details.get("question"):
            model, hidden = {**asked.model, label: inside}, (*asked.hidden, name)
            posterior, factors = posterior_name(variables, conditions), (*asked.factors, label)
            question = replace(
                asked,
                model=model,
                hidden=hidden,
                targets=variables,
                posterior=posterior,
                conditions=conditions,
                factors=factors,
            )
            step = replace(step, details={**step.details, "question": question, "buckets": {}})
        elif step.rule == "normalize":
            step = replace(step, details={**step.details, "heading": "Without the interval"})
        record(step)
    inputs = {step.name: step.result, label: inside}
    title = posterior_name([*variables, evidence_text({name: interval})], seen)
    integral = Step("integrate", title, masses, inputs, name)
    record(with_working(integral, [name]))
    record(bayes_step({integral.name: masses}, answer, variables, conditions, None))
