"""What a claim about a density is compared with, where a textbook would leave something unsaid."""

import re
from contextlib import suppress

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.distribution import Distribution
from symmop.core.errors import SymmopError
from symmop.core.intervals import decide_sign
from symmop.core.numbers import exact
from symmop.core.parsing.latex import plain_text
from symmop.core.parsing.relations import is_whole
from symmop.core.parsing.spelling import GREEK, plain_spelling
from symmop.core.variables import substitute
from symmop.mop.mop import MoP
from symmop.regions.counts import CountDistribution
from symmop.verify.brackets import split
from symmop.verify.equality.assumptions import possible
from symmop.verify.operands import Operand
from symmop.verify.verdict import OBSTACLES


def in_variables_of(answer: Operand, claim: Operand) -> Operand:
    """The claim in the answer's variables. The density of Y may be written in y.

    If there is only one variable, any letter may stand for it. In a bare MoP, whose variable was
    named by hand, only x, t, its initial, a Greek letter or the argument of a label may.
    """
    if isinstance(claim.function, MoP) or answer.typed:
        return claim
    strays = claim.names - answer.names
    missing = {plain_spelling(n).lower(): n for n in answer.variables if n not in claim.names}
    spelled = {name: plain_spelling(name) for name in strays}
    renamed = {name: missing[plain] for name, plain in spelled.items() if plain in missing}
    if len(strays) == len(missing) == len(answer.variables) == 1:
        (name,), ((plain, variable),) = strays, missing.items()
        is_greek = spelled[name] in GREEK and len(answer.names) == 1
        is_letter = not (name[1:] or isinstance(answer.source, MoP))
        if name in ("x", "t", plain[0], *claim.variables) or is_greek or is_letter:
            renamed[name] = variable
    return claim.renamed(renamed)


def with_point_masses(claim: str, variable: str) -> tuple[str, list[list[str]]]:
    """``P(Z = 0) = 1/2, f(z) = …`` as one density with deltas, and the values typed for each mass.

    A claim of another form stays as it is.
    """
    *masses, rest = split(plain_text(claim), r"[,;\n]\s*(?:and +|elsewhere +)?(?=P ?\(|f\w*\()")
    pattern = rf"P ?\( ?`?{re.escape(variable)}`? ?=([^=≈]*)\) *([=≈].*)"
    found = [match for mass in masses if (match := re.fullmatch(pattern, mass))]
    density = re.fullmatch(r"f\w*\(([^()]+)\) *([=≈])(.*[<>≤≥].*)", rest, re.S)
    if not density or not masses or len(found) < len(masses):
        return claim, []
    x, sign, formula = density.groups()
    values = [[mass[2], re.split("[=≈]", mass[2])[1]] for mass in found]
    deltas = (f"({v[1]}) DiracDelta({x} - ({m[1]}))" for m, v in zip(found, values, strict=True))
    sign = "≈" if any(typed[0] == "≈" for typed, _ in values) else sign
    return f"f({x}) {sign} {' + '.join(deltas)} + ({formula.strip(' .')})", values


def states_its_support(claim: Operand, answer: Operand) -> bool:
    """Whether a claim says what it is off the support of a density.

    One without cases does not. Nor does ``z if z < 1 else 2 - z``, whose cases cover the whole
    line and have all their cuts inside the support.
    """
    if not claim.has_cases or not claim.typed or len(answer.variables) != 1:
        return claim.has_cases
    formula, x = claim.typed.value, sp.Symbol(answer.variables[0])
    with suppress(SymmopError, *OBSTACLES):
        is_mop = isinstance(answer.function, MoP)
        if not formula.is_Piecewise or not (is_mop or isinstance(answer.source, Distribution)):
            return True
        low, high = answer.function.bounds[0] if is_mop else answer.source.support()
        cases = [holds for value, holds in formula.args if claim.is_stated(value) and value != 0]
        cuts = [relation.canonical for relation in formula.atoms(sp.Rel)]
        signs = (decide_sign(gap) for cut in cuts for gap in (cut.rhs - low, high - cut.rhs))
        are_inside = all(cut.lhs == x for cut in cuts) and all(sign == 1 for sign in signs)
        has_zero = any(value == 0 for value, _ in formula.args)
        return has_zero or not (are_inside and (~sp.Or(*cases)).as_set().measure == 0)
    return True


def assumed_of(answer: Operand, claim: Operand, assumed: Boolean) -> Boolean:
    """The assumptions in the answer's variables, with what a count or a sum takes for granted."""
    twins = {n.lower(): sp.Symbol(n) for n in answer.variables if n.lower() not in answer.names}
    facts = [substitute(fact, twins) for fact in (assumed, claim.needs, answer.needs)]
    if isinstance(answer.source, CountDistribution):
        (count,) = answer.source.variables
        facts += [is_whole(count), count >= 0]
    return possible(sp.And(*facts))


def where_it_matters(distribution: Distribution, on_support: bool) -> sp.Expr:
    """The density; if asked, with no value off the support, unless it has point masses."""
    density = exact(distribution.as_expr())
    if on_support and density.is_Piecewise and not density.has(sp.DiracDelta):
        return sp.Piecewise(*(case for case in density.args if case[0] != 0), evaluate=False)
    return density
