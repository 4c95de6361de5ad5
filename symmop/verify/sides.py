"""Checking one link: that a formula equals another, rounds it, or is proportional to it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.display.text import text
from symmop.core.distribution import Distribution
from symmop.core.errors import SymmopError, quoted
from symmop.core.intervals import decide_sign
from symmop.core.timeout import in_time
from symmop.mop.mop import MoP
from symmop.verify.constants import to_the_digits, up_to_a_constant, without_plus_c
from symmop.verify.densities import (
    assumed_of,
    in_variables_of,
    states_its_support,
    where_it_matters,
)
from symmop.verify.equality.cells import rename, summands
from symmop.verify.equality.compare import compare
from symmop.verify.equality.overlaps import contradictions
from symmop.verify.hints import likely_mistake
from symmop.verify.operands import Operand
from symmop.verify.units import in_any_unit
from symmop.verify.verdict import OBSTACLES, Verdict, attempt, witness_text

_SAY_THE_RANGE = "if the symbols are meant to be positive, or to lie in a range, say so in assume="
_PIECES_PER_LIMIT = 200  # a MoP gets the limit on seconds once more for so many pieces


class Options(NamedTuple):
    """What the caller of a check has asked for."""

    tolerance: sp.Expr = sp.S.Zero
    assumed: Boolean = sp.true
    rounded: bool = False
    hints: bool = True

    def summary(self, reasons: Sequence[str]) -> str:
        """Why several links hold, given the reason for each."""
        if self.tolerance:
            return f"each line is within {text(self.tolerance)} of the one before, and of the first"
        are_equal = all(reason.startswith("both sides are equal") for reason in reasons)
        if are_equal or len(reasons) > 1:
            return f"each line {'equals' if are_equal else 'follows from'} the one before"
        return reasons[0]


def check_sides(
    claim: Operand, answer: Operand, sign: str, options: Options, is_step: bool = False
) -> Verdict:
    """Whether ``answer sign claim`` holds. In a step, one side's condition is the other's too.

    A text with two readings is taken in the usual way. It is refuted only if both are wrong.
    """
    check = partial(_check_reading, sign=sign, options=options, is_step=is_step)
    verdict = in_any_unit(claim, answer, check)
    rivals = (claim.rival or claim, answer), (claim, answer.rival or answer)
    for side, pair in zip((claim, answer), rivals, strict=True):
        if verdict.status == "refuted" and side.rival and side.typed:
            rival = in_any_unit(*pair, check)
            if rival.status != "refuted":
                raise SymmopError(f"cannot read {quoted(side.text)}: {side.typed.doubt}")
    return verdict


def _check_reading(
    claim: Operand, answer: Operand, sign: str, options: Options, is_step: bool
) -> Verdict:
    claim, answer = without_plus_c(in_variables_of(answer, claim), answer)
    options = options._replace(assumed=assumed_of(answer, claim, options.assumed))
    if is_step:
        claim, answer = claim.on_case_of(answer), answer.on_case_of(claim)
    on_support = not states_its_support(claim, answer)
    is_rounded = sign == "≈" or options.rounded or "…" in claim.text
    if is_rounded and is_step and not claim.has_digits and answer.has_digits:
        claim, answer = answer, claim

    def same(formula: sp.Expr, wants_hint: bool = False) -> Verdict:
        side = claim._replace(function=formula)
        verdict = _check_function(side, answer, options, on_support, wants_hint)
        if isinstance(answer.source, Distribution) and not isinstance(answer.function, MoP):
            # Only a difference where the density has a meaning may refute the claim.
            narrow = answer._replace(function=where_it_matters(answer.source, on_support))
            if not verdict and narrow.function != answer.function:
                return _check_function(side, narrow, options, on_support, wants_hint)
        return verdict

    def guarded(work: Callable[[], Verdict]) -> Verdict:
        return attempt(work, "deciding this claim", "formula_seconds", 4)

    if sign == "∝" or claim.is_open or answer.is_open:
        return guarded(partial(up_to_a_constant, claim, answer, sign == "∝", same))
    verdict = same(claim.function, wants_hint=True)
    if verdict.status != "refuted" or not is_rounded:
        return verdict
    if claim.has_digits:
        return guarded(partial(to_the_digits, claim, answer, verdict, same))
    if sign == "≈" and not options.tolerance:
        return Verdict("undecided", "it is not exact, and has no decimals to say how near it is")
    return verdict


def _check_function(
    claim: Operand, answer: Operand, options: Options, on_support: bool, wants_hint: bool
) -> Verdict:
    """Compare two functions, and add a hint to a refutation.

    A refutation becomes undecided if rounding, or another reading of the text, could explain it. A
    proof becomes undecided if the typed cases may contradict each other.
    """
    is_mop = isinstance(answer.function, MoP)
    on_support &= is_mop and len(answer.function.pieces) > 0
    tolerance, assumed = options.tolerance, options.assumed
    is_density = claim.is_density or answer.is_density
    sides = [summands(side.function) for side in (claim, answer)]
    stated = claim.stated + answer.stated
    same = partial(
        compare, on_support=on_support, is_density=is_density, stated=stated, assumed=assumed
    )

    def decide() -> Verdict:
        verdict = same(sides[0], sides[1], tolerance)
        if verdict.status == "refuted" and (rounding := max(claim.rounding, answer.rounding)):
            return _beyond_rounding(verdict, partial(same, *sides), tolerance, rounding)
        lists = (cases for side in (claim, answer) if side.typed for cases in side.typed.lists)
        overlaps = (v for cases in lists for v in contradictions(cases, is_density, assumed))
        return next(overlaps, verdict) if verdict else verdict

    share = 1 + sum(map(len, sides)) // _PIECES_PER_LIMIT
    verdict = attempt(decide, "deciding this claim", "formula_seconds", share)
    if (witness := verdict.witness) is not None and (
        doubt := claim.doubt(answer, witness) or answer.doubt(claim, witness)
    ):
        return Verdict("undecided", doubt)
    if verdict.claimed is sp.nan:
        # A MoP fixes the domain. With formulas, log(xy) = log x + log y may be meant for x, y > 0.
        if is_mop:
            return replace(verdict, status="refuted")
        return replace(verdict, hint=_SAY_THE_RANGE)
    if verdict.status == "refuted" and wants_hint and options.hints:
        search = partial(likely_mistake, sides[0], sides[1], verdict, same)
        with suppress(*OBSTACLES):
            return replace(verdict, hint=in_time(search, "the hint", "formula_seconds", 1 / 4))
    if verdict and on_support:
        return replace(verdict, reason=f"{verdict.reason} on the support")
    if verdict and not is_density and _has_ends(answer.function):
        wider = partial(same, sides[1], [*claim.stated, claim.function][0], tolerance)
        beyond = attempt(wider, "comparing the domains", "formula_seconds", 1 / 4)
        if beyond.claimed is sp.nan and beyond.witness:
            return _beyond_the_answer(verdict, beyond, claim, answer.function)
    if verdict and any(map(_has_gaps, (claim.function, answer.function))):
        return replace(verdict, reason=f"{verdict.reason} wherever both are defined")
    return verdict


def _beyond_the_answer(proof: Verdict, beyond: Verdict, claim: Operand, answer: sp.Expr) -> Verdict:
    """The verdict on a claim that also has values on a range where the answer has none.

    Complex numbers may give the answer another real value there, as in √−3 √−5 = −√15.
    """
    place, value = witness_text(beyond), sp.nan
    if claim.has_cases and answer.is_Piecewise:
        return Verdict("undecided", f"its cases give a value at {place}, where the answer has none")
    with suppress(*OBSTACLES):  # The condition of a case may not be real either.
        value = rename(answer, beyond.witness or {})
    if value.is_real and decide_sign(value - beyond.actual):
        reason = f"the sides agree only where each root in the answer is real, and not at {place}"
        return Verdict("undecided", reason, hint=_SAY_THE_RANGE)
    reason = f"{proof.reason} wherever the answer is defined; at {place} only the claim is"
    return replace(proof, reason=reason)


def _beyond_rounding(
    refutation: Verdict, same: Callable[[sp.Expr], Verdict], tolerance: sp.Expr, rounding: sp.Expr
) -> Verdict:
    """Keep a refutation only if the difference is too large to be a rounding error.

    If it is too small at this witness, look for another with a much wider tolerance.
    """

    def allowance(verdict: Verdict) -> sp.Expr:
        # A result near 0 may be the difference of larger numbers.
        return tolerance + rounding * (abs(verdict.actual) + sp.Rational(1, 1000))

    def stands(verdict: Verdict) -> bool:
        gap = abs(verdict.claimed - verdict.actual) if verdict.status == "refuted" else sp.S.Zero
        return verdict.status == "refuted" and decide_sign(gap - allowance(verdict)) == 1

    if stands(refutation):
        return refutation
    other = same(sp.Rational(allowance(refutation).evalf(5)) * 1000)
    if stands(other):
        return replace(other, reason=refutation.reason)
    return Verdict(
        "undecided",
        "one side is in floats, and rounding could explain the difference; "
        "compare exact values, or set tolerance=",
    )


def _has_ends(function: sp.Expr) -> bool:
    """Whether a formula may have no value on a whole range."""
    roots = (power.base for power in function.atoms(sp.Pow) if not power.exp.is_Integer)
    partly = (cases for cases in function.atoms(sp.Piecewise) if cases.args[-1].cond != sp.true)
    parts = (*roots, *partly, *function.atoms(sp.log, sp.asin, sp.acos))
    return any(part.free_symbols for part in parts)


def _has_gaps(function: sp.Expr | MoP) -> bool:
    """Whether a formula may have no value somewhere, as at a pole."""
    if isinstance(function, MoP):
        return False
    powers = (p for p in function.atoms(sp.Pow) if not (p.exp.is_Integer and p.exp > 0))
    parts = [*(power.base for power in powers), *function.atoms(sp.log, sp.tan)]
    return any(part.free_symbols for part in parts)
