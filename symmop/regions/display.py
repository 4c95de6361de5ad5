"""Densities by cases as short text and as LaTeX, with conditions such as 0 < y < x < 1."""

from collections.abc import Callable, Sequence

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.display.conditions import condition_latex, condition_text
from symmop.core.display.latex import latex, latex_name
from symmop.core.display.text import plain_name, text
from symmop.core.numbers import with_float_constants
from symmop.core.tidying import tidied
from symmop.regions.cases import Case

_MOST_CASES = 8
_LONGEST_REPR = 110


def cases_text(
    kind: str, names: Sequence[str], cases: Sequence[Case], known: Boolean, exact: bool
) -> str:
    """One line, which has the formulas if they are short."""
    body = f"{len(cases):,} case{'s' * (len(cases) != 1)}"
    if len(cases) <= 3:
        rows = (_row(case, known, exact, text) for case in cases)
        formulas = "; ".join(value + f" for {where}" * bool(where) for value, where in rows)
        body = formulas if len(formulas) <= _LONGEST_REPR else body
    return f"<{'' if exact else 'approximate '}{kind} of {plain_name(', '.join(names))}: {body}>"


def cases_latex(cases: Sequence[Case], known: Boolean, exact: bool) -> str:
    """A brace with a line for each of the first few cases. Point masses stand before it."""

    def brace(group: Sequence[Case]) -> str:
        rows = [_row(c, known, exact, latex) for c in group[:_MOST_CASES]]
        if len(rows) == 1 and not rows[0][1]:
            return rows[0][0]
        more = [(r"\vdots", rf"\text{{{len(group) - len(rows):,} more cases}}")]
        rows += more * (len(group) > len(rows)) + [("0", r"\text{otherwise}")]
        return r"\begin{cases} " + r" \\ ".join(map(" & ".join, rows)) + r" \end{cases}"

    kinds = [*dict.fromkeys(case.deltas for case in cases)]
    braces = [brace([case for case in cases if case.deltas == d]) for d in kinds[:_MOST_CASES]]
    return " + ".join(braces + [r"\ldots"] * (len(kinds) > _MOST_CASES))


def density_latex(names: Sequence[str], cases: Sequence[Case], known: Boolean, exact: bool) -> str:
    """f(x) = its cases, and then what is assumed of the parameters."""
    assumed = condition_latex(known)
    note = rf" \qquad ({assumed})" if assumed else ""
    arguments, relation = ", ".join(map(latex_name, names)), "=" if exact else r"\approx"
    return rf"$\displaystyle f({arguments}) {relation} {cases_latex(cases, known, exact)}{note}$"


def _row(
    case: Case, known: Boolean, exact: bool, show: Callable[[sp.Basic], str]
) -> tuple[str, str]:
    holds = case.where & case.when
    value = tidied(case.value, known & holds)
    factors = value if exact else with_float_constants(value), *map(sp.DiracDelta, case.deltas)
    return show(sp.Mul(*factors)), (condition_text if show is text else condition_latex)(holds)
