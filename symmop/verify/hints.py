"""Common mistakes that would explain a refuted claim.

Each candidate is undone in the claim, which is then compared again. A hint never changes a verdict.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress

import sympy as sp

from symmop.core.display.text import text
from symmop.core.errors import listed
from symmop.core.intervals import decide_sign
from symmop.core.numbers import exact, to_float
from symmop.core.piecewise import KINKS
from symmop.verify.equality.case_split import scale_and_exponent
from symmop.verify.equality.cells import Formula, Summand, rename
from symmop.verify.verdict import OBSTACLES, Verdict

#: A sentence that names a mistake, and the change to a formula that would undo it.
Repair = tuple[str, Callable[[sp.Expr], sp.Expr]]

FACTOR = "a constant factor is missing"
_MOST_SUMMANDS = 200


class Slip(str):
    """A hint that names a mistake. Only what follows a colon may tell of the answer."""


def likely_mistake(
    claimed: list[Summand],
    right: list[Summand],
    refutation: Verdict,
    compare: Callable[..., Verdict],
) -> str | None:
    """A sentence on what went wrong, or ``None``. ``compare`` is the comparison that refuted it."""
    own, known = (
        {s.name for part in side for s in part.formula.free_symbols} for side in (claimed, right)
    )
    bounded = {name for part in right for name in part.cell}
    known |= bounded
    if own - known:
        answer = f"in {listed(sorted(known))}" if known else "a number"
        return f"the claim holds {listed(sorted(own - known))}, but the answer is {answer}"
    if len(claimed) + len(right) > _MOST_SUMMANDS:
        return None
    has_cuts = bounded or any(f.as_expr().has(*KINKS, sp.floor) for _, f in claimed + right)
    if known and has_cuts and compare(claimed, right, is_density=True):
        return Slip("it is right except on a cut; check < against <=")
    for base in (10, 2) if any(f.has(sp.log) for _, f in claimed + right) else ():
        if compare(_to_base(claimed, base), _to_base(right, base)):
            return Slip(f"it holds to base {base}, but log is to base e; write log(x, {base})")
    for sentence, repair in _repairs(refutation, sorted(own), claimed, right, bool(known)):
        repaired = [Summand(cell, repair(formula.as_expr())) for cell, formula in claimed]
        if _may_fit(repaired, refutation) and compare(repaired, right):
            return Slip(sentence)
    if bounded and compare(claimed, right, on_support=True):
        return Slip("the claim is right on the support, but must be 0 outside it")
    point = refutation.witness or {}
    negative = sorted(n for n in known - bounded if decide_sign(point.get(n, sp.S.One)) == -1)
    if negative and compare(claimed, right, within=dict.fromkeys(negative, (sp.S.Zero, sp.oo))):
        facts = f"{', '.join(negative)} > 0"
        return f'it holds for positive {listed(negative)}; if that is meant, assume "{facts}"'
    # A bound across kinks in several variables, or on the whole line, takes too long for a hint.
    is_kinked = len(own) > 1 and any(f.has(sp.Max, sp.Min, sp.Abs) for _, f in claimed)
    if not is_kinked and own <= bounded and _is_close(refutation):
        margin = exact(abs(to_float(refutation.actual)) / 100)
        if compare(claimed, right, margin):
            return "the values are close; is this rounding, which a tolerance allows for?"
    return None


def _may_fit(repaired: list[Summand], refutation: Verdict) -> bool:
    """Whether a repair could be right at the witness, which floats tell sooner than a proof."""
    if len(repaired) != 1 or repaired[0].cell:
        return True
    value = rename(repaired[0].formula.as_expr(), refutation.witness or {})
    with suppress(*OBSTACLES):
        return math.isclose(value, refutation.actual, rel_tol=1e-6, abs_tol=1e-12)
    return True


def _to_base(side: list[Summand], base: int) -> list[Summand]:
    def log_to_base(number: sp.Expr) -> sp.Expr:
        return sp.log(number) / sp.log(base)

    return [Summand(cell, formula.as_expr().replace(sp.log, log_to_base)) for cell, formula in side]


def _is_close(refutation: Verdict) -> bool:
    claimed, actual = to_float(refutation.claimed), to_float(refutation.actual)
    return abs(claimed - actual) < abs(actual) / 200


def _repairs(
    refutation: Verdict, names: list[str], claim: list[Summand], actual: list[Summand], varies: bool
) -> Iterator[Repair]:
    """Candidate mistakes, each with the change that would undo it."""
    claimed, right = refutation.claimed, refutation.actual
    yield "the sign is wrong", lambda f: -f
    if claimed != 0 and right != 0 and (names or not _is_close(refutation)):
        factor = _tidy(right / claimed)
        # Any two numbers differ by a factor, so it tells something only if an exponential cancels.
        if varies or (claimed.has(sp.exp) and not factor.has(sp.exp, sp.Add)):
            yield f"{FACTOR}: multiply by {text(factor)}", lambda f: f * factor
    if names:
        offset = _tidy(right - claimed)
        yield f"a constant is missing: add {text(offset)}", lambda f: f + offset
    for name in names:
        yield from _mistakes_in(name)
    if len(names) == 2:
        swap = dict(zip(names, map(sp.Symbol, reversed(names)), strict=True))
        yield f"{listed(names)} have changed places", lambda f: rename(f, swap)
    if len(claim) == len(actual) == 1 and claim[0].formula.has(sp.exp):
        yield from _mistakes_in_exponent(claim[0].formula, actual[0].formula)


def _mistakes_in(name: str) -> Iterator[Repair]:
    x = sp.Symbol(name, real=True)
    yield f"{listed([name])} has the wrong sign", lambda f: rename(f, {name: -x})
    yield (
        f"this is an antiderivative in {listed([name])}, such as the cdf, not the function itself",
        # The derivative of |u| brings quotients that are slow to compare.
        lambda f: f if f.has(sp.Abs) else sp.diff(rename(f, {name: x}), x),
    )


def _mistakes_in_exponent(claim: Formula, actual: Formula) -> Iterator[Repair]:
    plain = {s.name: sp.Symbol(s.name) for s in claim.free_symbols | actual.free_symbols}
    (_, own), (scale, right) = (
        scale_and_exponent(rename(f.as_expr(), plain)) for f in (claim, actual)
    )
    ratio = sp.cancel(right / own) if own != 0 else None
    if ratio is not None and own.free_symbols and ratio.is_Rational and ratio not in (0, 1):
        is_normal = any(own.diff(x, 2).is_number and own.diff(x, 2) != 0 for x in own.free_symbols)
        normal = "the factor 1/2, and the variance against the standard deviation"
        yield (
            f"check {normal if is_normal or len(plain) > 2 else 'the rate in the exponent'}: "
            f"the exponent should be {text(ratio)} times yours",
            lambda _: scale * sp.exp(own * ratio),
        )


def _tidy(number: sp.Expr) -> sp.Expr:
    """The number or its expanded form, whichever is shorter."""
    return min(number, sp.expand(number), key=sp.count_ops)
