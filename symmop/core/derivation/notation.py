"""How a page writes the values of steps: tables, regions, cases and products."""

import re
from collections.abc import Callable, Mapping
from itertools import islice

import sympy as sp
from sympy.core.symbol import Str
from sympy.logic.boolalg import Boolean

from symmop.core.derivation.terms import NamedLaw, RegionTerm, Terms, variables_of
from symmop.core.derivation.text_signs import WIDTH, TextSigns
from symmop.core.derivation.values import Value, as_terms, is_short, with_phi
from symmop.core.display.tables import Cases
from symmop.core.display.text import Literal, text
from symmop.core.tidying import inner_point, tidied

_FEW_PIECES = 4  # of a MoP that is worth writing in factors


class TextNotation(TextSigns):
    """Values in the signs of plain text. The notation for LaTeX replaces only the signs."""

    def value(self, value: object) -> str:
        """Any value of a step, with a long maximum or sum broken into one term a line."""
        if isinstance(value, Cases):
            rows = value.rows
            return self.cases(value, lambda key: self.value(self.tidy(rows[key])))
        if 0 < getattr(value, "piece_count", 0) <= _FEW_PIECES:
            value = as_terms(value)
        if isinstance(value, Terms):
            return self.terms(value)
        if isinstance(value, sp.Piecewise) and (len(text(value)) > WIDTH or not value.has(Str)):
            return self.choices(value)
        if isinstance(value, sp.Max | sp.Add | sp.Tuple):
            is_long = len(value.args) > self.most_terms or len(text(value)) > WIDTH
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

    def tidy(self, value: Value, where: Boolean = sp.true) -> Value:
        """A formula as a textbook leaves it. Factoring numbers that are shown rounded is no use."""
        if not isinstance(value, sp.Expr) or value.has(sp.Max) or not is_short(value, 300):
            return value
        return tidied(value, self.known & where, is_printed=True)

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

    def terms(self, terms: Terms) -> str:
        """Each term beside its region. With point masses or overlaps, the terms are added."""
        rows = [
            (self.term(term), self.place({}, term.condition))
            for term in sorted(terms.terms[: self.most_rows], key=from_the_left)
        ]
        rows += [(dots, "") for dots in self.more(len(terms.terms) - len(rows))]
        is_sum = terms.overlaps or len({term.deltas for term in terms.terms}) > 1
        return self.pieces(rows, is_sum) if rows else "0"

    def place(self, states: Mapping[str, str], condition: Boolean) -> str:
        """The states and the region on which something holds, but for what goes without saying."""
        facts = [*sp.And.make_args(self.known), *(sp.Symbol(k) >= 0 for k in self.counts)]
        facts += [
            sp.log(fact.lhs) < 0 for fact in facts if isinstance(fact, sp.Lt) and fact.rhs == 1
        ]
        condition = sp.And(*(part for part in sp.And.make_args(condition) if part not in facts))
        parts = [self.settings(states)] if states else []
        parts += [self.region(condition)] if condition is not sp.true else []
        return self.words("for") + self.space + self.listed(parts) if parts else ""

    def term(self, term: RegionTerm) -> str:
        """A term without its region."""
        value = self.tidy(term.value, term.condition)
        if not term.deltas:
            return self.atom(value)
        scale = [self.factor(value)] * (value != 1)
        return self.times.join([*scale, *map(self.delta, term.deltas)])

    def factor(self, value: sp.Expr) -> str:
        """A value that can stand in a product."""
        is_sum = with_phi(value).is_Add
        return self.brackets(self.atom(value)) if is_sum else self.atom(value)

    def product(self, factors: Mapping[str, object]) -> str:
        """The product of some steps, by their names."""
        counts = {f"1({k} >= 0)" for k in self.counts}  # These go without saying.
        factors = {name: value for name, value in factors.items() if name not in counts}
        is_maximum = self.question and self.question.is_maximum  # The slides write h2 alone.
        values = dict.fromkeys(factors) if is_maximum else factors
        shown = [self.called(*pair) for pair in islice(values.items(), self.most_rows + 1)]
        return self.joined(self.first(shown), self.times) or "1"

    def called(self, name: str, value: object) -> str:
        """The name of a step. A message also has its variables, as in h1(X)."""
        names = variables_of(value) if re.fullmatch(r"[hm][0-9]+", name) else []
        if asked := names and self.question:
            names = [n for n in names if n in asked.variables or n in asked.evidence]
        arguments = f"({self.listed(map(self.variable, names))})" * (0 < len(names) <= 6)
        return self.name(name) + arguments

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

    def square(self, x: sp.Symbol, mean: sp.Expr, variance: sp.Expr, rest: sp.Expr) -> str:
        """-(x - mean)² / (2 variance) + rest."""
        sign = "+" if mean.could_extract_minus_sign() and not mean.is_Add else "-"
        gap = self.brackets(f"{self.atom(x)} {sign} {self.factor(-mean if sign == '+' else mean)}")
        bell = self.bell(gap if mean != 0 else self.atom(x), self.factor(variance))
        return f"{bell} + {self.atom(rest)}".replace("+ -", "- ") if rest != 0 else bell

    def choices(self, cases: sp.Piecewise) -> str:
        """A long Piecewise, with each value beside its condition, or above it if need be."""
        lines = []
        if all(
            len(text(v)) + len(text(holds)) < WIDTH for v, holds in cases.args[: self.most_rows]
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
        if not isinstance(condition, sp.GreaterThan) or len(text(condition)) <= WIDTH:
            return [start + self.region(condition)]
        sides = start + self.value(condition.lhs), self.at_least + self.value(condition.rhs)
        return [line for side in sides for line in side.split("\n")]

    def settings(self, values: Mapping[str, object]) -> str:
        pairs = list(islice(values.items(), self.most_rows))
        shown = [self.setting(name, value) for name, value in pairs]
        return self.listed(shown + [self.words("…")] * (len(values) > len(pairs)))

    def setting(self, name: str, value: object) -> str:
        if isinstance(value, sp.Interval | tuple):
            low, high = (value.inf, value.sup) if isinstance(value, sp.Interval) else value
            return self.between(self.atom(low), self.variable(name), self.atom(high))
        return f"{self.variable(name)} = {self.atom(value)}"


def from_the_left(term: RegionTerm) -> tuple[object, ...]:
    """A key that lists regions from left to right, and then point masses likewise."""
    places = [(-d.as_coeff_Add()[0], str(d)) for d in term.deltas]
    return len(places), places, [*inner_point(term.condition).values()]
