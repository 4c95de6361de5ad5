"""Tables, lists of cases and their cells, as LaTeX or as text. Long ones are cut short."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import sympy as sp

from symmop.core.display.latex import latex, latex_name
from symmop.core.display.text import text
from symmop.core.numbers import Value, to_float

MOST_ROWS = 12


@dataclass(frozen=True)
class Cases:
    """A value for each setting of some discrete variables. A setting that is left out is 0."""

    variables: tuple[str, ...]
    rows: Mapping[tuple[str, ...], Any]


def as_cases(value: object) -> Cases:
    """Return `Cases` as they are, and any other value as one row with no discrete variables."""
    return value if isinstance(value, Cases) else Cases((), {(): value})


def value_latex(value: object, full: bool = False) -> str:
    """LaTeX for an expression, a state, or an object with a ``to_latex`` method such as a MoP."""
    return str(value.to_latex(full=full)) if hasattr(value, "to_latex") else latex(value, full)


def _first_lines(lines: Iterable[str], count: int, most: int) -> list[str]:
    """At most `most` of the `count` lines, and then one that says how many are left out."""
    return [*islice(lines, most), *[rf"\vdots\ \text{{{count - most:,} more}}"] * (count > most)]


def grid_latex(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    count: int,
    footer: Sequence[str] = (),
    most: int = MOST_ROWS,
) -> str:
    """An array of LaTeX cells under a header, with at most ``most`` of its ``count`` rows."""
    lines = _first_lines(map(" & ".join, rows), count, most)
    lines += [rf"\hline {' & '.join(footer)}"] * bool(footer)
    body = r" \\ ".join(lines)
    columns, top = "l" * len(header), " & ".join(header)
    return rf"\begin{{array}}{{{columns}}} {top} \\ \hline {body} \end{{array}}"


def cases_latex(
    cases: Cases, show: Callable[[Any], str] = value_latex, most: int = MOST_ROWS
) -> str:
    """A brace with one line for each setting of the discrete variables."""
    if () in cases.rows or not cases.rows:
        return show(cases.rows[()]) if cases.rows else "0"

    def line(setting: tuple[str, ...]) -> str:
        pairs = zip(cases.variables, setting, strict=True)
        where = r",\ ".join(f"{latex_name(name)} = {latex(state)}" for name, state in pairs)
        return f"{show(cases.rows[setting])} & {where}"

    lines = _first_lines(map(line, cases.rows), len(cases.rows), most)
    return r"\begin{cases} " + r" \\ ".join(lines) + r" \end{cases}"


_PARTS_IN_TEXT, _PARTS_IN_LATEX = 60, 200  # of an expression that is shown in full


def has_over(value: object, parts: int) -> bool:
    """Whether a value is an expression of more than so many parts."""
    nodes = sp.preorder_traversal(value) if isinstance(value, sp.Expr) else ()
    return next(islice(nodes, parts, None), None) is not None


def _summary(formula: sp.Expr) -> str:
    """A few words in place of a formula that would fill the screen, and take seconds to print."""
    names, seen, pending = set(), set(), [formula]
    while pending:  # the cases of a closed form share most of their parts
        if id(part := pending.pop()) not in seen:
            seen.add(id(part))
            names |= {part.name} if part.is_Symbol else set()
            pending += part.args
    return f"a long formula in {', '.join([*sorted(names)[:4], *['…'] * (len(names) > 4)])}"


def cell_text(value: sp.Expr | str) -> str:
    """Text of a value in a ``repr``: a long constant is rounded, and a long formula named."""
    if isinstance(value, str):
        return repr(value)
    if not has_over(value, _PARTS_IN_TEXT):
        return text(value)
    return text(value.evalf(6)) if value.is_number else f"<{text(_summary(value))}>"


def cell_latex(value: Value | str) -> str:
    """LaTeX of a value in a table, with its decimal beside it where that is not plain to see."""
    if not isinstance(value, sp.Expr) or value.is_Integer:
        return latex(value)
    if not value.is_number:
        return latex(_summary(value) if has_over(value, _PARTS_IN_LATEX) else value)
    if has_over(value, _PARTS_IN_TEXT) or r"\ldots" in latex(value):
        return latex(value.evalf(6))
    return rf"{latex(value)} \approx {latex(to_float(value))}"


def braces(pairs: Iterable[tuple[str, str]]) -> str:
    """Keys and values in the style of a dict, with dots after the first few."""
    shown = [f"{key}: {value}" for key, value in islice(pairs, MOST_ROWS + 1)]
    return "{" + ", ".join(shown[:MOST_ROWS] + ["…"] * (len(shown) > MOST_ROWS)) + "}"
