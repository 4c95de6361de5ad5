"""What a new label must be by custom: l is log L, F is an integral of f, and σ² is the variance.

Only "ln L" and "l(θ)" are sure enough of their meaning to be refuted.
"""

import re

import sympy as sp

from symmop.core.errors import quoted
from symmop.core.variables import substitute
from symmop.verify.operands import Operand
from symmop.verify.sides import Options
from symmop.verify.statements import Part
from symmop.verify.verdict import Verdict, in_doubt
from symmop.verify.work import Member, Work, assuming

_LOG_LIKELIHOOD = re.compile(r"(?:(?:ln|log) L|[lℓ])(?:\((\w+)\))?")
_CDF = re.compile(r"F(_\w+)?\((\w)\)")


def by_custom(work: Work, head: Part, member: Member, options: Options) -> Verdict | None:
    """The verdict on the formula for a new label, if custom ties that to an earlier one."""
    formula, function = work.definitions.formula, member.side.function
    label, options = str(head.value), options._replace(hints=False)

    def against(value: sp.Expr, truth: sp.Expr, options: Options = options) -> Verdict:
        return member._replace(side=Operand(value)).link(Operand(truth), "=", options)

    if work.moments.are_in(function):
        return None
    if found := _LOG_LIKELIHOOD.fullmatch(label):
        # Slopes need no range for the logarithms, and lose any constant that was dropped.
        names = formula("L").free_symbols & function.free_symbols
        for x in (x for x in names if x.name == found[1] or not names - {x}):
            score = sp.Add(*(f.diff(x) / f for f in sp.Mul.make_args(formula("L"))))
            verdict = against(function.diff(x), score)
            if verdict.status != "refuted":
                return verdict or None
            # A multiple may be the logarithm to another base, or its negative.
            is_a_multiple = not sp.cancel(function.diff(x) / score).has(x)
            if label[1:] and not (is_a_multiple or head.opens_a_part):
                return Verdict("refuted", "it is not the logarithm of L", step=verdict.step)
            return in_doubt(verdict, "it is not the logarithm of L")
    if (found := _CDF.fullmatch(label)) and (density := formula(f"f{found[1] or ''}")) != 0:
        slope, density = (
            function.diff(sp.Symbol(found[2])),
            substitute(density, work.definitions.terms),
        )
        if density.free_symbols == slope.free_symbols:
            verdict = against(slope, density, assuming(options, sp.Ne(slope, 0), sp.Ne(density, 0)))
            return _doubted(verdict, "its slope is not f")
    variances = [term for term in work.known if term.startswith("Var")]
    if (
        label.lower() in ("σ", "sigma", "sd")
        and len(variances) == 1
        and "." not in member.side.text
    ):
        variance = work.read(work.known[variances[0]]).side.function
        if variance.is_number and function.is_number:
            verdict = against(function**2, variance)
            return _doubted(verdict, f"its square is not {quoted(variances[0])}")
    return None


def define_the_log_likelihood(work: Work, head: str, side: Operand) -> None:
    """After a formula for ln L, l and ℓ mean the same, unless they have a meaning already."""
    if (found := _LOG_LIKELIHOOD.fullmatch(head)) and (found[1] or len(side.names) == 1):
        for name in "lℓ":
            work.definitions.functions.setdefault((name, 1), ([found[1] or min(side.names)], side))


def _doubted(verdict: Verdict, reason: str) -> Verdict | None:
    return in_doubt(verdict, reason) if verdict.status != "undecided" else None
