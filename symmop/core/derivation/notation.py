"""The notation in which a derivation is written as plain text. That for LaTeX extends it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.symbol import Str
from sympy.logic.boolalg import Boolean

from symmop.core.derivation.terms import NamedLaw, RegionTerm, Terms, variables_of
from symmop.core.derivation.values import Value, as_terms, is_short, with_phi
from symmop.core.display.conditions import condition_text
from symmop.core.display.tables import Cases
from symmop.core.display.text import Literal, plain_name, text
from symmop.core.tidying import inner_point, tidied, with_signs

if TYPE_CHECKING:
    from symmop.core.derivation.steps import Question


_WIDTH = 90  # characters of text that one line of a formula may take
_NAME = 20  # characters of a left side that is never left alone on its line
_FEW_PIECES = 4  # of a MoP that is worth writing in factors


class TextNotation:
    """Formulas as plain text. A value that takes several lines is indented under its sign."""

    times, given, space, indent, at_least = " * ", " at ", " ", "    ", ">= "
    proportional, about, has_bars = " ∝ ", " ≈ ", False

    def __init__(self, full: bool, question: "Question | None" = None) -> None:
        self.full, self.question = full, question
        self.known = question.assumptions & question.facts if question else sp.true
        self.most_rows, self.most_terms = (10**9, 10**9) if full else (8, 4)

    def value(self, value: object) -> str:
        """Any value of a step, with a long maximum or sum broken into one term a line."""
        if isinstance(value, Cases):
            rows = value.rows
            return self.cases(value, lambda key: self.value(self.tidy(rows[key])))
        if 0 < getattr(value, "piece_count", 0) <= _FEW_PIECES:
            value = as_terms(value)
        if isinstance(value, Terms):
            return self.terms(value)
        if isinstance(value, sp.Piecewise) and (len(text(value)) > _WIDTH or not value.has(Str)):
            return self.choices(value)
        if isinstance(value, sp.Max | sp.Add | sp.Tuple):
            is_long = len(value.args) > self.most_terms or len(text(value)) > _WIDTH
            if is_long and not (value.is_Add and value.is_polynomial()):
                shown = [self.value(term) for term in value.args[: self.most_terms]]
                shown += self.more(len(value.args) - len(shown))
                kind = "max" if isinstance(value, sp.Max) else "sum" if value.is_Add else ""
                return self.stack(kind, shown)
        if isinstance(value, sp.Max):  # in the order of its argmaxes, which printers would change
            return self.maximum(self.listed(map(self.atom, value.args)))
        if isinstance(value, sp.Tuple):
            return self.listed(map(self.value, value))
        return self.atom(value)

    def atom(self, value: object) -> str:
        if hasattr(value, "to_text"):
            return _block(value.to_text(full=self.full).splitlines())
        return text(self.shown(value), self.full)

    def shown(self, value: Value) -> Value:
        """A value with Φ for its error functions, and s for √(s²) if s is known to be positive."""
        is_signed = isinstance(value, sp.Expr) and self.known is not sp.true
        return with_phi(with_signs(value, self.known) if is_signed else value)

    def tidy(self, value: Value, where: Boolean = sp.true) -> Value:
        """A formula as a textbook leaves it. Factoring numbers that are shown rounded is no use."""
        if not isinstance(value, sp.Expr) or value.has(sp.Max) or not is_short(value, 300):
            return value
        return tidied(value, self.known & where)

    def cases(self, cases: Cases, show: Callable[[tuple[str, ...]], str]) -> str:
        """A line for each setting of some discrete variables."""
        rows = [
            (show(key), self.settings(dict(zip(cases.variables, key, strict=True))))
            for key in islice(cases.rows, self.most_rows)
        ]
        if not (rows and cases.variables):
            return rows[0][0] if rows else "0"
        return self.by_states(
            rows + [(dots, "") for dots in self.more(len(cases.rows) - len(rows))]
        )

    def by_states(self, rows: Sequence[tuple[str, str]]) -> str:
        lines = (f"{states}: {value}" if states else value for value, states in rows)
        return "\n" + _indent(lines)

    def terms(self, terms: Terms) -> str:
        """Each term beside its region. With point masses or overlaps, the terms are added."""
        start = self.words("for") + self.space
        rows = [
            (self.term(term), "" if term[1] is sp.true else start + self.region(term.condition))
            for term in sorted(terms.terms[: self.most_rows], key=_from_the_left)
        ]
        rows += [(dots, "") for dots in self.more(len(terms.terms) - len(rows))]
        is_sum = terms.overlaps or len({term.deltas for term in terms.terms}) > 1
        return self.pieces(rows, is_sum) if rows else "0"

    def pieces(self, rows: Sequence[tuple[str, str]], is_sum: bool) -> str:
        lines = [f"{value}   {place}".rstrip() for value, place in rows]
        return self.stack("sum", lines) if is_sum and len(lines) > 1 else _block(lines)

    def term(self, term: RegionTerm) -> str:
        """A term without its region."""
        value = self.tidy(term.value, term.condition)
        if not term.deltas:
            return self.atom(value)
        scale = [self.factor(value)] * (value != 1)
        return self.times.join([*scale, *map(self.delta, term.deltas)])

    def delta(self, argument: sp.Expr) -> str:
        return f"delta({self.atom(argument)})"

    def region(self, condition: sp.Basic) -> str:
        return condition_text(condition, self.full)

    def factor(self, value: sp.Expr) -> str:
        """A value that can stand in a product."""
        is_sum = with_phi(value).is_Add
        return self.brackets(self.atom(value)) if is_sum else self.atom(value)

    def brackets(self, inside: str) -> str:
        return f"({inside})"

    def product(self, factors: Mapping[str, object]) -> str:
        """The product of some steps, by their names."""
        is_maximum = self.question and self.question.is_maximum  # The slides write h2 alone.
        values = dict.fromkeys(factors) if is_maximum else factors
        shown = [self.called(*pair) for pair in islice(values.items(), self.most_rows + 1)]
        return self.times.join(self.first(shown)) or "1"

    def called(self, name: str, value: object) -> str:
        """The name of a step. A message also has its variables, as in h1(X)."""
        names = variables_of(value) if re.fullmatch(r"[hm][0-9]+", name) else []
        if asked := names and self.question:
            names = [n for n in names if n in asked.variables or n in asked.evidence]
        arguments = f"({self.listed(map(self.variable, names))})" * (0 < len(names) <= 6)
        return self.name(name) + arguments

    def first(self, items: Sequence[str]) -> list[str]:
        """The first few items, and dots for any others."""
        return [*items[: self.most_rows], *[self.words("…")] * (len(items) > self.most_rows)]

    def in_names(self, formula: sp.Expr, values: Mapping[str, sp.Expr] | None = None) -> str:
        """A formula whose symbols are the names of steps, or with their `values` put in."""
        if isinstance(formula, sp.Derivative):
            return self.operator(
                "slope", [*map(str, formula.variables)], self.in_names(formula.expr)
            )

        def part(symbol: sp.Symbol, term: sp.Expr) -> Literal:
            if not values or symbol.name not in values:
                return Literal(self.name(symbol.name))
            value, halves = self.tidy(values[symbol.name]), term.as_numer_denom()
            addends = (a for part in term.atoms(sp.Add) for a in part.args)
            is_bare = symbol in (term, -term, *addends) or value.is_Symbol or value.is_Integer
            is_bare = is_bare and not (value.could_extract_minus_sign() or with_phi(value).is_Add)
            is_bare = is_bare or (self.has_bars and halves[1] != 1 and symbol in halves)
            return Literal(self.atom(value) if is_bare else self.brackets(self.atom(value)))

        terms = sorted(sp.Add.make_args(formula), key=sp.Expr.could_extract_minus_sign)
        shown = (t.xreplace({s: part(s, t) for s in t.free_symbols}) for t in terms)
        words = " + ".join(map(self.atom, shown)).replace("+ -", "- ")
        return words if values else words.replace("**", "^")

    def law(self, law: NamedLaw) -> str:
        """A distribution by name, as in ``Gamma(4, rate=3)``."""
        parts = [*map(self.atom, law.parameters)]
        if law.name == "Gamma":
            parts[1] = f"{self.words('rate')}={parts[1]}"
        return self.variable(law.name) + self.brackets(self.listed(parts))

    def rounded(self, value: object) -> str:
        """The decimal that follows an exact number whose size is not plain to see."""
        if not (isinstance(value, sp.Expr) and value.is_number and is_short(value, 1000)):
            return ""
        is_plain = value.is_Rational and value.q < 1000
        return "" if is_plain else self.about + self.atom(float(value.evalf(6)))

    def definition(self, words: str, latex: str) -> str:
        """A line of a written model, which comes in both notations."""
        return words

    def square(self, x: sp.Symbol, mean: sp.Expr, variance: sp.Expr, rest: sp.Expr) -> str:
        """-(x - mean)² / (2 variance) + rest."""
        sign = "+" if mean.could_extract_minus_sign() and not mean.is_Add else "-"
        gap = self.brackets(f"{self.atom(x)} {sign} {self.factor(-mean if sign == '+' else mean)}")
        bell = self.bell(gap if mean != 0 else self.atom(x), self.factor(variance))
        return f"{bell} + {self.atom(rest)}".replace("+ -", "- ") if rest != 0 else bell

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
        is_long = "\n" in line or len(lead + line) > _WIDTH
        return f"{lead}:\n{_indent([line])}" if is_long else f"{lead}:  {line}"

    def choices(self, cases: sp.Piecewise) -> str:
        """A long Piecewise, with each value beside its condition, or above it if need be."""
        lines = []
        if all(
            len(text(v)) + len(text(holds)) < _WIDTH for v, holds in cases.args[: self.most_rows]
        ):
            rows = [
                (self.atom(v), *self.condition(holds)) for v, holds in cases.args[: self.most_rows]
            ]
            rows += [(dots, "") for dots in self.more(len(cases.args) - len(rows))]
            return self.pieces([(row[0], row[1]) for row in rows], is_sum=False)
        for value, condition in cases.args[: self.most_rows]:
            lines.append(self.value(value))
            lines += [self.indent + line for line in self.condition(condition)]
        return self.stack("cases", lines + self.more(len(cases.args) - self.most_rows))

    def condition(self, condition: sp.Basic) -> list[str]:
        start = self.words("if") + self.space
        if condition is sp.true:
            return [self.words("otherwise")]
        if not isinstance(condition, sp.GreaterThan) or len(text(condition)) <= _WIDTH:
            return [start + self.region(condition)]
        sides = start + self.value(condition.lhs), self.at_least + self.value(condition.rhs)
        return [line for side in sides for line in side.split("\n")]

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

    def variable(self, name: str) -> str:
        return plain_name(name)

    def name(self, name: str) -> str:
        return plain_name(name)

    def settings(self, values: Mapping[str, object]) -> str:
        pairs = list(islice(values.items(), self.most_rows))
        shown = [self.setting(name, value) for name, value in pairs]
        return self.listed(shown + [self.words("…")] * (len(values) > len(pairs)))

    def setting(self, name: str, value: object) -> str:
        if isinstance(value, sp.Interval | tuple):
            low, high = (value.inf, value.sup) if isinstance(value, sp.Interval) else value
            return self.between(self.atom(low), self.variable(name), self.atom(high))
        return f"{self.variable(name)} = {self.atom(value)}"

    def between(self, low: str, middle: str, high: str) -> str:
        return f"{low} <= {middle} <= {high}"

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
        space = "\n    " if len(premise + conclusion) > _WIDTH else "  "
        return f"{premise}{space}=>  {conclusion}"

    def fraction(self, top: str, bottom: str) -> str:
        return f"{top} / {bottom}"

    def equation(self, *sides: str) -> str:
        lines = [sides[0]]
        for side in sides[1:]:
            head = side.split("\n")[0]
            if head and len(lines[-1]) > _NAME and len(lines[-1]) + len(head) > _WIDTH:
                lines.append("   ")
            lines[-1] += f" = {side}"
        return "\n".join(lines).replace("= \n", "=\n")

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        shown = [header, *rows[: 2 * self.most_rows]]
        width = max(len(row[0]) for row in shown)
        lines = [f"{first:<{width}} | {second}" for first, second in shown]
        return "\n".join(lines + self.more(len(rows) + 1 - len(shown)))


def _from_the_left(term: RegionTerm) -> tuple[object, ...]:
    return len(term.deltas), str(term.deltas), [*inner_point(term.condition).values()]


def _indent(lines: Iterable[str]) -> str:
    return "\n".join("    " + part for line in lines for part in line.split("\n"))


def _block(lines: Sequence[str]) -> str:
    return lines[0] if len(lines) == 1 and "\n" not in lines[0] else "\n" + _indent(lines)
