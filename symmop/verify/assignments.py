"""Whether a claimed assignment is an optimum of an MPE or MAP query."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import islice

import sympy as sp
from sympy.core.symbol import Str

from symmop.core.errors import SymmopError, TooLargeError, listed, quoted
from symmop.core.numbers import exact
from symmop.core.states import match_state, state_name
from symmop.core.timeout import in_time
from symmop.core.variables import name_of
from symmop.inference.results import Explanation
from symmop.verify.verdict import Verdict, first_fault

Check = Callable[[object, object, sp.Expr], Verdict]

_MOST_TIES = 1000
_UNKNOWN = Verdict("undecided", "the optimum is known only within its enclosure; set tolerance=")
_ROUNDING = sp.Rational(1, 10**6)  # allowed to a float, as a share of 1 + its size


def same_state(claim: object, state: str) -> Verdict:
    """Whether a claim names this state."""
    try:
        match_state(claim, [state], "")
    except SymmopError:
        if state_name(claim).casefold() == state.casefold():
            return Verdict("undecided", "only the letter case differs; it may be another state")
        return Verdict("refuted", "the states differ", {}, state_name(claim), state)
    return Verdict("proved", "it is the same state")


def check_assignment(claim: object, best: Explanation, tolerance: sp.Expr, check: Check) -> Verdict:
    """Decide whether a claimed assignment is an optimum.

    It is proved if every value equals that of the best assignment, or every value that of one tie.
    It is refuted only if it differs from each of them and the list of optima is known to be
    complete. The refutation cites the optimum with the fewest differences.
    """
    values = _values(claim, best)
    if best.approximate:
        return Verdict("undecided", "the explanation is approximate, so the optimum is not known")
    if best.enclosure is not None and best.bounds and best.bounds[0] != best.bounds[1]:
        return _check_enclosure(values, best, tolerance, check)

    @cache
    def compare(name: str, value: object) -> Verdict:
        return _same_value(values[name], value, tolerance, check)

    def faults(optimum: Mapping[str, object]) -> dict[str, Verdict]:
        verdicts = {name: compare(name, value) for name, value in optimum.items()}
        return {name: verdict for name, verdict in verdicts.items() if not verdict}

    if not faults(best.assignment):
        return Verdict("proved", "it is the best assignment")
    try:
        ties = in_time(partial(_ties, best), "finding the ties", "formula_seconds")
    except TooLargeError as refusal:
        return Verdict("undecided", str(refusal))
    found = [faults(optimum) for optimum in (best.assignment, *ties)]
    if not all(found):
        return Verdict("proved", "it ties with the best assignment")
    for verdict in (first_fault(each.values()) for each in found):
        if verdict.status == "undecided":
            return verdict
    if doubt := _other_optima(best, found):
        return Verdict("undecided", f"it is none of the optima compared, but {doubt}")
    nearest = min(found, key=len)
    name, verdict = next(pair for pair in nearest.items() if pair[1].status == "refuted")
    reason = f"{quoted(name)} differs from the {'nearest optimum' if ties else 'best assignment'}"
    return replace(verdict.at({name: verdict.claimed}), reason=reason, hint=None)


def _check_enclosure(
    values: Mapping[str, object], best: Explanation, tolerance: sp.Expr, check: Check
) -> Verdict:
    """An optimum without an exact form is known only to lie in the enclosure.

    A claim is refuted if it is beyond the tolerance of all of that, and proved if it is within it.
    """
    verdicts = []
    for name, own in best.assignment.items():
        if isinstance(own, str):
            verdict = same_state(values[name], own)
            verdicts.append(verdict.at({name: verdict.claimed}) if not best.ties else _UNKNOWN)
            continue
        low, high = map(exact, (best.enclosure or {})[name])
        near = _same_value(values[name], (low + high) / 2, tolerance + (high - low) / 2, check)
        if near.status == "refuted":
            near = replace(near.at({name: near.claimed}), actual=own, hint=None)
            verdicts.append(replace(near, reason=f"{quoted(name)} is not near any optimum"))
        else:
            is_within = all(check(values[name], end, tolerance) for end in (low, high))
            verdicts.append(Verdict("proved") if is_within else _UNKNOWN)
    refuted = (verdict for verdict in verdicts if verdict.status == "refuted")
    return next(
        refuted, first_fault(verdicts, "it is the best assignment, to within the tolerance")
    )


def _values(claim: object, best: Explanation) -> dict[str, object]:
    claim = claim.assignment if isinstance(claim, Explanation) else claim
    wanted = f"the claim must map each of {listed(best.assignment)} to its value"
    if not isinstance(claim, Mapping):
        raise SymmopError(wanted)
    values = {name_of(variable): value for variable, value in claim.items()}
    if extra := [name for name in values if name not in best.assignment]:
        raise SymmopError(f"{wanted}, and not {listed(extra)}")
    if missing := [name for name in best.assignment if name not in values]:
        raise SymmopError(f"{wanted}, but leaves out {listed(missing)}")
    return values


def _ties(best: Explanation) -> list[Mapping[str, object]]:
    return list(islice(best.ties, _MOST_TIES + 1))


def _same_value(claim: object, value: object, tolerance: sp.Expr, check: Check) -> Verdict:
    if isinstance(value, str | Str):
        return same_state(claim, str(value))
    if isinstance(value, sp.Basic) and value.has(Str):
        if claim == value:
            return Verdict("proved")
        return Verdict("undecided", "the best state depends on symbols; give them values first")
    verdict = check(claim, value, tolerance)
    if verdict.status == "refuted" and isinstance(value, float | sp.Float):
        slack = _ROUNDING * (1 + abs(exact(value)))
        if check(claim, value, tolerance + slack):
            return Verdict("undecided", "it is close to an optimum known in floats; set tolerance=")
    return verdict


def _other_optima(best: Explanation, faults: list[dict[str, Verdict]]) -> str | None:
    """A reason why the listed optima may not be all of them, or ``None`` if they are."""
    if len(faults) > _MOST_TIES + 1:
        return f"there are over {_MOST_TIES:,} ties"
    if best.bounds is not None and best.bounds[0] != best.bounds[1]:
        return "the mode of a mixture is known only within its bounds"
    if len(faults) > 1 and getattr(best.log_density, "free_symbols", None):
        return "which of them tie depends on symbols"
    numeric = [value for value in best.assignment.values() if not isinstance(value, str)]
    if best.enclosure is not None and len(faults) > 1 and len(numeric) > 1:
        return "the optima may make up a ridge"
    # A flat top of a MoP is listed by its two ends.
    misses = [verdict for each in faults if len(each) == 1 for verdict in each.values()]
    numbers = [verdict for verdict in misses if isinstance(verdict.actual, sp.Expr)]
    if best.bounds is not None and len({bool(v.claimed < v.actual) for v in numbers}) == 2:
        return "it lies between two of them, where the density may be flat"
    return None
