"""The working under a sum over a count: its series, and the terms that are taken one by one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import sympy as sp

from symmop.core.derivation.notation import TextNotation, from_the_left
from symmop.core.derivation.terms import RegionTerm, Summand
from symmop.core.derivation.working import total

if TYPE_CHECKING:
    from symmop.core.derivation.steps import Step


def series_lines(step: "Step", name: str, result: str, write: TextNotation) -> list[str]:
    """A sum over a count: what is summed, its parts on each region, and the result."""
    k, work = str(step.variable), step.details["series"]
    operation = total(step.inputs, [k], [], write)
    places: dict[str, list[Summand]] = {}
    settings = [line.states for line in work]
    by_kind = sorted(work, key=lambda line: (line.is_single, line.first * (line.is_single or -1)))
    for line in sorted(by_kind, key=lambda s: (settings.index(s.states), from_the_left(s.term))):
        places.setdefault(write.place(line.states, line.term.condition), []).append(line)
    series = (s for s in work if s.rate is not None and s.term.value.has(sp.Symbol(k)))
    reasons = [write.under("", write.under("", _shifted(line, step, write))) for line in series]
    reasons[:0] = [write.under("", write.words("by the exponential series:"))] * bool(reasons)
    if [*places] == [""]:
        sides = _sides(places[""], step, write) if work[1:] else []
        sides = [side for side in sides if not result.startswith(side)]
        return [write.equation(name, operation, *sides, result), *reasons]
    rows = (write.under(p, write.equation(*_sides(s, step, write))) for p, s in places.items())
    return [write.equation(name, operation), *rows, *reasons, write.equation(name, result)]


def coefficient_lines(step: "Step", write: TextNotation) -> list[str]:
    """The probabilities that a generating function holds, if the step has found one."""
    if "coefficients" not in step.details:
        return []
    name, z, k, pmf = step.details["coefficients"]
    words = write.words("the coefficient of") + write.space + write.atom(z**k)
    return [write.equation(write.name(name), words, write.value(pmf))]


def _sides(lines: Sequence[Summand], step: "Step", write: TextNotation) -> list[str]:
    """Some parts of a sum, and their values."""
    values = (write.term(line.term._replace(value=line.value)) for line in lines)
    return [write.joined([_part(line, step, write) for line in lines]), write.joined([*values])]


def _part(line: Summand, step: "Step", write: TextNotation) -> str:
    """One term such as 2 P(K=1), or a whole series such as Σ K P(K)."""
    k, pmf, (weight, _, deltas) = str(step.variable), step.details["pmf"], line.term
    sign = "-" * weight.could_extract_minus_sign()
    weight = -weight if sign else weight
    factors = [write.factor(weight)] * (weight != 1) + [*map(write.delta, deltas)]
    if line.is_single:
        at = write.name(pmf.replace(f"({k}", f"({k}={line.first}", 1))
        return sign + write.times.join([*factors, at])
    terms = write.times.join([*factors, write.name(pmf)])
    return sign + write.operator("sum", [k], terms, (sp.S.Zero, sp.oo))


def _shifted(line: Summand, step: "Step", write: TextNotation) -> str:
    """Σ K P(K) = λ exp(-λ) Σ λ^(K - 1) / (K - 1)! = λ, and the like."""
    k, line = str(step.variable), line._replace(term=RegionTerm(line.term.value))
    index, rate = sp.Symbol(k) - line.first, sp.S(line.rate)
    term = write.atom(sp.Pow(rate, index) / sp.factorial(index))
    series = write.operator("sum", [k], term, (sp.S(line.first), sp.oo))
    scale = write.factor(write.tidy(sp.expand(line.value * sp.exp(-rate))))
    value = write.atom(write.tidy(line.value))
    return write.equation(_part(line, step, write), scale + write.times + series, value)
