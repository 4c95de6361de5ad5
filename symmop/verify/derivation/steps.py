"""Rechecking a whole derivation: each step by its rule, and the links between the steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import sympy as sp

from symmop.core.derivation.steps import RULES, Derivation, Step
from symmop.core.derivation.terms import Terms
from symmop.core.display.tables import as_cases
from symmop.core.errors import quoted
from symmop.core.limits import limit
from symmop.core.timeout import thread_time
from symmop.verify.derivation.accounts import Accounts
from symmop.verify.derivation.calculus import CannotCheck, table
from symmop.verify.derivation.collapsing import check_collapse
from symmop.verify.derivation.invariant import EliminationInvariant
from symmop.verify.derivation.peaks import check_peak
from symmop.verify.derivation.rules import check_rule, same_cases
from symmop.verify.derivation.screening import check_maximum
from symmop.verify.derivation.shapes import missing_part
from symmop.verify.derivation.written import (
    check_coefficients,
    check_laws,
    check_written,
    has_terms,
    is_written,
    same_values,
)
from symmop.verify.equality.case_split import scale_and_exponent
from symmop.verify.equality.cells import rename
from symmop.verify.verdict import Verdict, Witness, attempt, first_fault


def verify_derivation(derivation: Derivation) -> Verdict:
    """Check every step of a derivation, and return the verdict on the first that fails.

    It is proved only if each step follows from its inputs, each input is the result of an earlier
    step, and the steps keep the invariant of elimination up to the answer. By induction the answer
    is then right. A refutation names a step that breaks one of these conditions.
    """
    verdict = _verdict(derivation.steps)
    return (
        verdict if verdict.step is None else replace(verdict, step=derivation.numbers[verdict.step])
    )


def _verdict(steps: Sequence[Step]) -> Verdict:
    for index, step in enumerate(steps):
        if fault := missing_part(step):
            return Verdict("undecided", fault, step=index)
    if not steps:
        return Verdict("undecided", "it has no steps")
    invariant: EliminationInvariant | Accounts = EliminationInvariant(steps)
    if invariant.question and (not invariant.question.is_maximum or steps[-1].rule == "peak"):
        invariant = Accounts(steps, invariant.question)
    claim = "hold" if invariant.has_model else "follow from their inputs"
    return first_fault(_verdicts(steps, invariant), f"all {len(steps)} steps {claim}")


def _verdicts(
    steps: Sequence[Step], invariant: EliminationInvariant | Accounts
) -> Iterator[Verdict]:
    end = thread_time() + limit("verify_seconds")
    for index, step in enumerate(steps):
        if thread_time() > end:
            reason = "this step and the later ones were not reached within the limit verify_seconds"
            yield Verdict("undecided", reason, step=index)
            return
        check = partial(_step_verdict, step, invariant)
        verdict = attempt(check, "checking this step", "verify_seconds", 1 / 4)
        if verdict.witness and not _is_valid(steps, verdict.witness):
            verdict = Verdict("undecided", "it was found to fail only where the model is not valid")
        yield replace(verdict, step=index)
        invariant.enter(step)
    objections = [*invariant.final_objections()]
    yield from (replace(verdict, step=len(steps) - 1) for verdict in objections)
    screens = [index for index, step in enumerate(steps) if step.rule == "screen"]
    if screens and not objections:
        check = partial(_screening_verdict, invariant)
        yield replace(
            attempt(check, "checking the screening", "verify_seconds", 1), step=screens[0]
        )


def _screening_verdict(invariant: EliminationInvariant | Accounts) -> Verdict:
    """Whether all the screening together left the maximum as it was."""
    question = invariant.question
    try:
        if isinstance(invariant, Accounts) or question is None or question.hidden:
            raise CannotCheck("it does not say of what it is the maximum")
        results = [invariant.results[name] for name in invariant.open]
        return check_maximum(question.model.values(), question.evidence, question.targets, results)
    except CannotCheck as obstacle:
        return Verdict("undecided", f"what it drops was ruled out in floats only: {obstacle}")


def _step_verdict(step: Step, invariant: EliminationInvariant | Accounts) -> Verdict:
    if _is_undefined(step.result):
        return Verdict("refuted", "its result is not a real number", {})
    others = (v for name, v in step.inputs.items() if v is not invariant.results.get(name))
    if any(map(_is_undefined, others)):
        return Verdict("refuted", "one of its inputs is not a real number", {})
    links = chain(_check_links(step, invariant.results), invariant.objections(step))
    try:
        return first_fault(chain(links, _check_step(step, invariant)))
    except CannotCheck as obstacle:
        return Verdict("undecided", str(obstacle))
    except (LookupError, AttributeError):
        needs = RULES[step.rule]
        return Verdict("undecided", f"its values or details are not what the rule needs: {needs}")


def _is_undefined(value: object) -> bool:
    """Whether a value is NaN, infinite or complex. Conditions may well hold infinite ends."""
    if isinstance(value, Terms):
        return any(_is_undefined(term.value) for term in value.terms)
    if isinstance(value, sp.Piecewise):
        return any(_is_undefined(formula) for formula, _ in value.args if formula is not sp.nan)
    if isinstance(value, sp.Basic):
        return value in (sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I) or any(map(_is_undefined, value.args))
    rows = as_cases(value).rows.values()
    return any(_is_undefined(row) for row in rows if row is not value)


def _is_valid(steps: Sequence[Step], witness: Witness) -> bool:
    """Whether these values leave every probability and variance of the model at least 0."""
    if not any(step.rule == "buckets" for step in steps):
        return True
    values = {name: value for name, value in witness.items() if isinstance(value, sp.Expr)}
    factors = (as_cases(step.result) for step in steps if step.rule == "given")
    rows = (row for cases in factors for row in cases.rows.values() if isinstance(row, sp.Expr))
    scales = (scale_and_exponent(row)[0] for row in rows)
    return not any(s.free_symbols and rename(s, values).is_nonnegative is False for s in scales)


def _check_links(step: Step, results: Mapping[str, object]) -> Iterator[Verdict]:
    """Check that each input equals the result of the earlier step of that name."""
    for name, value in step.inputs.items():
        earlier = results.get(name, value)
        if earlier is not value and earlier != value:
            is_terms = has_terms(value) or has_terms(earlier)
            verdict = (
                same_values(value, earlier)
                if is_terms
                else same_cases(table(value), table(earlier))
            )
            yield replace(verdict, reason=f"its input {quoted(name)} is not what was found before")


def _check_step(step: Step, invariant: EliminationInvariant | Accounts) -> Iterator[Verdict]:
    """Check a step by its rule."""
    if step.rule in ("given", "buckets"):
        return
    if step.rule == "collapse" and invariant.question:
        yield check_collapse(step, invariant.question.lines)
    elif step.rule == "peak":
        yield check_peak(step)
    elif is_written(step, invariant.question):
        yield check_written(step, invariant.question, invariant.results)
    else:
        yield check_rule(step)
    if "coefficients" in step.details:
        yield check_coefficients(step, invariant.question)
    if step.details.get("laws"):
        yield check_laws(step, invariant.question)
