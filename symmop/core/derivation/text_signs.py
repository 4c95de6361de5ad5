"""The signs and the layout of mathematics in plain text. LaTeX has its own for each."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

import sympy as sp

from symmop.core.derivation.terms import variables_of
from symmop.core.derivation.values import Value, with_phi, with_powers
from symmop.core.display.conditions import condition_text
from symmop.core.display.text import plain_name, text
from symmop.core.tidying import with_signs

if TYPE_CHECKING:
    from symmop.core.derivation.steps import Question

WIDTH = 90  # characters of text that one line of a formula may take
_OVERRUN = 10  # further characters, for the indentation
#: Where a line may break, the best kind first.
_BREAKS = (
    "(?=   for )",
    "(?= [=≈∝] )",
    "(?= ([-+]|and|or) )",
    "(?= [*/] | from )",
    r"(?<=,)(?= )|(?<=\))(?=[*/]\(?\w)",
)
_NAME = 20  # characters of a left side that is never left alone on its line


class TextSigns:
    """Formulas as plain text. A value that takes several lines is indented under its sign."""

    times, given, space, indent, at_least = " * ", " at ", " ", "    ", ">= "
    proportional, about, at_most, has_bars = " ∝ ", " ≈ ", " <= ", False

    def __init__(self, full: bool, question: "Question | None" = None) -> None:
        self.full, self.question = full, question
        self.known = question.assumptions & question.facts if question else sp.true
        self.counts = question.counts if question else frozenset()
        self.letters = _letters(question) if question else {}
        self.most_rows, self.most_terms = (10**9, 10**9) if full else (8, 4)

    def atom(self, value: object) -> str:
        if hasattr(value, "to_text"):
            return _block(value.to_text(full=self.full).splitlines())
        return text(self.shown(value), self.full)

    def shown(self, value: Value) -> Value:
        """A value with Φ for its error functions, and s for √(s²) if s is known to be positive."""
        if self.letters and isinstance(value, sp.Basic):
            value = value.xreplace({sp.Symbol(n): sp.Symbol(x) for n, x in self.letters.items()})
        is_signed = isinstance(value, sp.Expr) and self.known is not sp.true
        return with_powers(with_phi(with_signs(value, self.known) if is_signed else value))

    def by_states(self, rows: Sequence[tuple[str, str]]) -> str:
        lines = (f"{states}: {value}" if states else value for value, states in rows)
        return "\n" + _indent(lines)

    def pieces(self, rows: Sequence[tuple[str, str]], is_sum: bool) -> str:
        lines = [f"{value}   {place}".rstrip() for value, place in rows]
        return self.stack("sum", lines) if is_sum and len(lines) > 1 else _block(lines)

    def delta(self, argument: sp.Expr) -> str:
        return f"delta({self.atom(argument)})"

    def lettered(self, words: str) -> str:
        """A label or a heading, with its letter for each variable that is named by a formula."""
        for name, letter in self.letters.items():
            alone = rf"(?<![-+] )(?<![\w*/+-]){re.escape(name)}(?![\w*/^]| ?[-+])"
            words = re.sub(alone, letter, words)
        return words

    def region(self, condition: sp.Basic) -> str:
        return condition_text(self.shown(condition), self.full)

    def joined(self, items: Sequence[str], sign: str = " + ") -> str:
        """Some terms, or with another sign some factors."""
        return sign.join(items).replace("+ -", "- ")

    def brackets(self, inside: str) -> str:
        return f"({inside})"

    def first(self, items: Sequence[str]) -> list[str]:
        """The first few items, and dots for any others."""
        return [*items[: self.most_rows], *[self.words("…")] * (len(items) > self.most_rows)]

    def definition(self, words: str, latex: str) -> str:
        """A line of a written model, which comes in both notations."""
        return re.sub("^`(.*?)`", lambda name: self.letters.get(name[1], name[0]), words)

    def bell(self, gap: str, variance: str) -> str:
        return f"-{gap}**2/(2 * {variance})"

    def bracket(self, inside: str, low: sp.Expr, high: sp.Expr) -> str:
        return f"[{inside}]{self.limits(low, high)}"

    def limits(self, low: sp.Expr, high: sp.Expr) -> str:
        return f" from {self.atom(low)} to {self.atom(high)}"

    def at_value(self, formula: str, setting: str) -> str:
        return f"({formula} at {setting})"

    def jacobian(self, slope: sp.Expr) -> str:
        return f"1/|{self.atom(slope)}|"

    def under(self, lead: str, line: str) -> str:
        """A line of working, after the words that say where it holds."""
        return _indent([self.after(lead, line) if lead else line])

    def after(self, lead: str, line: str) -> str:
        is_long = "\n" in line or len(lead + line) > WIDTH
        return f"{lead}:\n{_indent([line])}" if is_long else f"{lead}:  {line}"

    def more(self, count: int) -> list[str]:
        """A line that says how many items were left out, if any were."""
        return [self.words(f"… {count:,} more")] * (count > 0)

    def maximum(self, terms: str) -> str:
        return f"max({terms})"

    def stack(self, operation: str, lines: Sequence[str]) -> str:
        words = {"max": "max of", "sum": "sum of"}.get(operation, operation)
        return words + "\n" + _indent(lines)

    def listed(self, items: Iterable[str]) -> str:
        return ", ".join(items)

    def words(self, words: str) -> str:
        return plain_name(words)

    def name(self, name: str) -> str:
        return plain_name(self.lettered(name))

    variable = name

    def between(self, low: str, middle: str, high: str) -> str:
        return self.at_most.join((low, middle, high))

    def operator(
        self,
        kind: str,
        variables: Sequence[str],
        operand: str,
        ends: Sequence[sp.Expr] = (),
        events: Sequence[str] = (),
    ) -> str:
        """A sum, an integral or the like, between two `ends` or where some `events` hold."""
        over = self.listed(self.first([*map(self.variable, variables)]))
        over += f": {self.listed(events)}" if events else self.limits(*ends) if ends else ""
        return f"d/d{over} [{operand}]" if kind == "slope" else f"{kind}[{over}] {operand}"

    def implies(self, premise: str, conclusion: str) -> str:
        space = "\n    " if len(premise + conclusion) > WIDTH else "  "
        return f"{premise}{space}=>  {conclusion}"

    def fraction(self, top: str, bottom: str) -> str:
        return f"{top} / {bottom}"

    def equation(self, *sides: str) -> str:
        lines = [sides[0]]
        for side in sides[1:]:
            head = side.split("\n")[0]
            if head and len(lines[-1]) > _NAME and len(lines[-1]) + len(head) > WIDTH:
                lines.append("   ")
            lines[-1] += f" = {side}"
        return "\n".join(lines).replace("= \n", "=\n")

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        shown = [header, *rows[: 2 * self.most_rows]]
        width = max(len(row[0]) for row in shown)
        lines = [f"{first:<{width}} | {second}" for first, second in shown]
        return "\n".join(lines + self.more(len(rows) + 1 - len(shown)))


def _letters(question: "Question") -> dict[str, str]:
    """A free letter for each variable such as A - B, which a question has named by its formula."""
    taken = {*question.variables, *question.evidence}
    sums = (name for name in sorted(question.variables) if re.search(r"\w ?[-+]", name))
    names = [name for name in sums if {*re.findall(r"[^\W\d]\w*", name)} <= taken]
    taken.update(*map(variables_of, question.model.values()) if names else ())
    return dict(zip(names, (letter for letter in "DWVUQ" if letter not in taken), strict=False))


def wrapped(line: str) -> list[str]:
    """A line of a formula, broken at its outermost signs if it overruns the page."""
    margin = len(line) - len(line.lstrip())
    lines, indent = [], " " * (margin + 4)
    while len(line) > WIDTH + _OVERRUN:
        depths = [*accumulate((char in "([") - (char in ")]") for char in line)]
        gaps = [
            (depths[gap.start() - 1], kind, -gap.start())
            for kind, pattern in enumerate(_BREAKS)
            for gap in re.finditer(pattern, line)
            if len(indent) + WIDTH // 4 <= gap.start() <= WIDTH + _OVERRUN
        ]
        if not gaps:
            break
        end = -min(gaps)[-1]
        lines.append(line[:end].rstrip())
        line = indent + line[end:].lstrip()
    return [*lines, line]


def _indent(lines: Iterable[str]) -> str:
    return "\n".join("    " + part for line in lines for part in line.split("\n"))


def _block(lines: Sequence[str]) -> str:
    return lines[0] if len(lines) == 1 and "\n" not in lines[0] else "\n" + _indent(lines)
