"""Claims that leave a constant open: those with ∝, with "+ const", and with rounded decimals."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import sympy as sp

from symmop.core.errors import listed
from symmop.core.intervals import decide_sign, enclose, interval_context
from symmop.verify.equality.cells import rename
from symmop.verify.operands import Operand
from symmop.verify.verdict import Verdict

#: The exact comparison of a formula with the answer.
Same = Callable[[sp.Expr], Verdict]

_BITS = 256
_FEW_DIGITS = 2  # A decimal this short, such as 0.25, may well be meant exactly.
_SMALLEST_WHOLE = sp.Rational(95, 100)  # that rounds to a whole number with a significant digit


def fit(
    claim: sp.Expr,
    start: Mapping[sp.Symbol, sp.Expr],
    answer: Operand,
    variables: Collection[str],
    same: Same,
) -> tuple[Verdict, dict[sp.Symbol, sp.Expr]]:
    """Whether some values of the constants make the claim right, and those values.

    A value may hold constants that were left free. Those are taken at their `start`.

    The claim is linear in the constants, which must not depend on the `variables`. This is Gaussian
    elimination. Each refutation gives a point at which the sides must agree, and so fixes one
    constant. A refutation is final once no constant has a say at its witness.
    """
    values = {constant: constant for constant in start}
    while True:
        numbers = {constant: value.xreplace(start) for constant, value in values.items()}
        verdict = same(claim.xreplace(numbers))
        if verdict.status != "refuted" or verdict.witness is None:
            return verdict, values
        point = {name: value for name, value in verdict.witness.items() if name in variables}
        gap = rename(claim.xreplace(values), point) - rename(answer.function.as_expr(), point)
        slopes = {constant: gap.diff(constant) for constant in start if gap.has(constant)}
        signs = {c: decide_sign(rename(slope, verdict.witness)) for c, slope in slopes.items()}
        pivot = next((constant for constant, sign in signs.items() if sign), None)
        if pivot is None:
            doubt = Verdict("undecided", "its constant could not be found")
            return doubt if None in signs.values() else verdict, values
        forced = sp.powsimp(-gap.xreplace({pivot: sp.S.Zero}) / slopes[pivot])
        values = {constant: value.xreplace({pivot: forced}) for constant, value in values.items()}


def without_plus_c(*sides: Operand) -> tuple[Operand, ...]:
    """Two antiderivatives without their "+ C", which then stands for any constant.

    A small c may be a parameter, and so may a C that is not the only capital letter.
    """
    ends = [re.search(r"\+ ?([cC])$", side.text) for side in sides]
    letters = {end[1] for end in ends if end}
    names = {name for side in sides for name in side.names} - letters
    if not (all(ends) and "C" in letters and names) or any(map(str.isupper, names)):
        return sides
    plain = [side.given(dict.fromkeys(letters, sp.S.Zero)) for side in sides]
    pairs = zip(sides, plain, strict=True)
    are_added = all((side.function - rest.function).is_Symbol for side, rest in pairs)
    return tuple(side._replace(is_open=True) for side in plain) if are_added else sides


def up_to_a_constant(claim: Operand, answer: Operand, is_factor: bool, same: Same) -> Verdict:
    """Whether the sides differ by a constant factor, or else by a constant term.

    A constant is free of the variables. If nothing says which names those are, all are taken. The
    claim is then refuted only if it fails in each name on its own too.
    """
    k, names = sp.Dummy("k"), sorted(claim.names | answer.names)
    if not answer.names:
        return Verdict("undecided", "the answer is a number, which any open constant would fit")
    formula = claim.function.as_expr() * k if is_factor else claim.function.as_expr() + k
    start, variables = {k: sp.S(int(is_factor))}, answer.variables or claim.variables
    verdict, values = fit(formula, start, answer, variables or names, same)
    kind = "factor" if is_factor else "term"
    if verdict and is_factor and values[k] == 0:
        return Verdict("undecided", "the answer is 0, which is proportional to nothing")
    if verdict and is_factor and answer.is_density and values[k].is_negative:
        return Verdict("undecided", "it is a negative multiple of the density; check its sign")
    if verdict.status == "refuted" and not variables and len(names) > 1:
        for name in sorted(claim.names & answer.names):
            if fit(formula, start, answer, [name], same)[0].status != "refuted":
                reason = f"it may hold as a function of {listed([name])}"
                return Verdict("undecided", f"{reason}; say so with a left side such as f({name})")
    if verdict.status == "undecided":
        return verdict
    reason = "agree but for" if verdict else "differ by more than"
    return replace(verdict, reason=f"the sides {reason} a constant {kind}", hint=None)


def to_the_digits(claim: Operand, answer: Operand, refutation: Verdict, same: Same) -> Verdict:
    """Whether a claim that is not exact becomes right if its decimals stand for what they round.

    A number is held against the interval that its decimals allow. In a function, the decimals that
    are coefficients are fitted, and each must round to what was typed.
    """
    formula, decimals = claim.with_decimals()
    typed = {symbol: decimal.value for symbol, decimal in decimals.items()}
    right = Verdict("proved", "it is right to the digits typed")
    wrong = replace(refutation, reason="it is wrong in the digits typed")
    unsure = Verdict("undecided", "it is not exact, and its rounded numbers may or may not be why")

    def allows(value: sp.Expr, within: sp.Expr, loose: Collection[sp.Symbol]) -> bool | None:
        """Whether a value is in the range of a formula, as the `loose` decimals move."""
        span = interval_context(_BITS).mpf
        ends = {
            s: (d.low, d.high) if s in loose else (d.value, d.value) for s, d in decimals.items()
        }
        box = {s: span([enclose(a, _BITS).a, enclose(b, _BITS).b]) for s, (a, b) in ends.items()}
        bound, number = enclose(within, _BITS, box), enclose(value, _BITS)
        if bound is None or number is None:
            return None
        return bool(bound.a <= number.b and number.a <= bound.b)

    if not claim.names | answer.names:
        value = answer.function
        is_whole, is_small = "." not in claim.text, decide_sign(abs(value) - _SMALLEST_WHOLE) == -1
        if claim.function == 0 or (is_whole and is_small and "%" not in claim.text):
            return wrong
        long = [s for s, d in decimals.items() if d.digits > _FEW_DIGITS or len(decimals) == 1]
        if allows(value, formula, long):
            return right
        return wrong if allows(value, formula, decimals) is False else unsure
    edges = sp.Tuple(*formula.atoms(sp.Rel))
    linear: dict[sp.Symbol, sp.Expr] = {}
    for symbol in sorted(typed, key=lambda s: -decimals[s].digits):
        if not edges.has(symbol) and not formula.diff(symbol).has(symbol, *linear):
            linear[symbol] = typed[symbol]
    fixed = {symbol: value for symbol, value in typed.items() if symbol not in linear}
    verdict, values = fit(formula.xreplace(fixed), linear, answer, claim.names | answer.names, same)
    if verdict and all(allows(value.xreplace(typed), s, linear) for s, value in values.items()):
        return right
    forced = (allows(value, s, linear) for s, value in values.items() if not value.free_symbols)
    if not fixed and (verdict.status == "refuted" or False in forced):
        return wrong
    point = refutation.witness or {}
    return wrong if allows(refutation.actual, rename(formula, point), decimals) is False else unsure
