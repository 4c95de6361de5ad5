"""The grammar of integrals, sums, limits and derivatives, on top of that of arithmetic.

::

    atom   = "∫" [limits] sum "d" name | ("∑" | "∏") limits product | "lim" "_" ... product
           | "d/d" name product | "[" sum "]" limits | operation "(" sum "," (name | range) ")"
    limits = "_" limit "^" limit
    limit  = atom | "(" name "=" sum ")"

Finite sums and ``[F]_a^b`` are worked out at once. The rest is left to whoever reads the formula.
"""

from collections.abc import Iterable

import sympy as sp

from symmop.core.limits import require
from symmop.core.parsing.arithmetic import BRACKETS, OPERATIONS, UNSTATED, ArithmeticParser
from symmop.core.parsing.size_guards import at, product

_SIGNS = {"∑": sp.Sum, "Σ": sp.Sum, "sum": sp.Sum, "∏": sp.Product, "prod": sp.Product}
_USUAL_VARIABLES = frozenset("xyztuvw")


class CalculusParser(ArithmeticParser):
    """``integrated`` lists the variables of the integrals read so far, the innermost first.

    ``earlier`` is that list for the line before, which says what ``[xy²/2]_0^1`` is taken in.
    """

    def __init__(self, formula: str, names: Iterable[str], is_claim: bool = False) -> None:
        super().__init__(formula, names, is_claim)
        self.integrated: list[sp.Symbol] = []
        self.earlier: tuple[sp.Symbol, ...] = ()

    def sees_a_factor(self) -> bool:
        return self.sees("∫", "∑", "∏") or self.next.kind == "derivative" or super().sees_a_factor()

    def sum(self) -> sp.Expr:
        """Read a sum. In ``x - x²|_0^1 + 1`` the bar takes all the terms before it."""
        start, value, done = len(self.domain), super().sum(), sp.S.Zero
        while self.accept("|_"):
            del self.domain[start:]
            done += self.between(value, is_bracketed=self.tokens[self.index - 2].text in (")", "]"))
            value = super().sum() if self.sees("+", "-") else sp.S.Zero
        return done + value if done != 0 else value

    def atom(self) -> sp.Expr:
        kind, found, _ = self.next
        start, has_limits = len(self.domain), self.peek(1)[:2] == ("sign", "_")
        if self.accept("∫"):
            value = self.integral()
        elif kind == "derivative":
            self.index += 1
            is_open = self.is_claim and not self.sees(*BRACKETS)
            body = self.nested(self.product)
            doubt = "it is unclear what is differentiated; write d/dx (x^2 + x) or d/dx (x^2) + x"
            if is_open and self.next_term_has(found) and self.reads_otherwise(doubt):
                body += self.nested(self.sum)
            value = self.operation(sp.Derivative, body, sp.Symbol(found))
        elif has_limits and (found in _SIGNS or found == "lim"):
            self.index += 2
            value = self.limit_of() if found == "lim" else self.series(_SIGNS[found])
        else:
            is_bracket = self.sees(*BRACKETS)
            value = super().atom()
            if not (is_bracket and self.accept("_")):
                return value
            value = self.between(value, is_bracketed=True)
        del self.domain[start:]
        return value

    def next_term_has(self, name: str) -> bool:
        """Whether + or − comes next, and then a term with the name and no operator of its own."""
        level, term = 0, []
        for kind, found, _ in self.tokens[self.index + 1 :] if self.sees("+", "-") else ():
            level += kind == "sign" and (found in BRACKETS) - (found in BRACKETS.values())
            if level < 0 or (level == 0 and kind == "sign" and found not in "*/^!|_∫∑∏)]}"):
                break
            term.append(found if kind in ("name", "sign") else kind)
        return name in term and not {"_", "∫", "derivative", ","} & set(term)

    def body(self, variable: sp.Expr) -> sp.Expr:
        """Read what a sum or a limit applies to: a product, and the next terms in its variable."""
        value = self.nested(self.product)
        while self.next_term_has(str(variable)):
            value += self.nested(self.product)  # which reads the sign too
        return value

    def integral(self) -> sp.Expr:
        _, ends = self.limits() if self.accept("_") else (None, ())
        if variable := self.differential_on_top():
            return self.operation(sp.Integral, self.nested(self.product), (variable, *ends))
        integrand = sp.S.One if self.next.kind == "differential" else self.nested(self.sum)
        kind, name, _ = self.next
        if kind != "differential":
            self.fail("end the integral with its variable, as in dx")
        self.index += 1
        return self.operation(sp.Integral, integrand, (sp.Symbol(name), *ends))

    def differential_on_top(self) -> sp.Symbol | None:
        """If dx is in a numerator, as in ``∫ dx/x``, put 1 in its place and return x."""
        level = 0
        for index, token in enumerate(self.tokens[self.index :], self.index):
            after = "".join(each.text for each in self.tokens[index + 1 : index + 3])
            if token.kind == "differential" and after.startswith(("/", ")/")):
                is_first = index == self.index or self.tokens[index - 1].text in BRACKETS
                times = [token._replace(kind="sign", text="*")] * (not is_first)
                self.tokens[index : index + 1] = [*times, token._replace(kind="number", text="1")]
                return sp.Symbol(token.text)
            level += token.kind == "sign" and (token.text in BRACKETS) - (
                token.text in BRACKETS.values()
            )
            is_a_sum = level == 0 and token.text in ("+", "-") and index > self.index
            if token.kind == "differential" or token.text == "∫" or is_a_sum:
                break
        return None

    def series(self, kind: type[sp.Expr]) -> sp.Expr:
        index, ends = self.limits()
        if index is None:
            self.fail("name the index of the sum, as in ∑_(k=0)^n")
        return self.operation(kind, self.body(index), (index, *ends))

    def limit_of(self) -> sp.Expr:
        def approach() -> tuple[sp.Expr, sp.Expr, str]:
            variable, _ = self.atom(), self.expect("→")
            point = (
                self.atom()
                if self.peek(2).text == ")" and self.peek(1).text in "+-"
                else self.sum()
            )
            side = self.accept("+", "⁺", "-", "⁻")
            return variable, point, "+-" if side is None else "+" if side in "+⁺" else "-"

        ends = self.in_brackets(approach)
        return self.operation(sp.Limit, self.body(ends[0]), *ends)

    def limits(self) -> tuple[sp.Symbol | None, tuple[sp.Expr, sp.Expr]]:
        """Read two limits, after the underscore. Return their variable too, if they name it."""
        (variable, low), _, (_, high) = self.limit(), self.expect("^"), self.limit()
        last = self.peek(-1)
        if last.kind == "number" and last.text[1:] and self.sees_a_factor() and self.is_attached():
            self.fail("it is unclear where the upper limit ends; put it in brackets")
        return variable, (low, high)

    def limit(self) -> tuple[sp.Symbol | None, sp.Expr]:
        def named() -> tuple[sp.Symbol, sp.Expr]:
            variable, self.index = sp.Symbol(self.next.text), self.index + 2
            return variable, self.sum()

        if self.sees(*BRACKETS) and self.peek(1).kind == "name" and self.peek(2).text == "=":
            return self.in_brackets(named)
        sign = -1 if self.accept("-", "+") == "-" else 1
        if self.next.kind == "name":  # which is no function, though a bracket may follow
            self.index += 1
            return None, sign * sp.Symbol(self.peek(-1).text)
        return None, sign * super().atom()

    def between(self, antiderivative: sp.Expr, is_bracketed: bool) -> sp.Expr:
        """Read the limits a and b, and return F(b) - F(a)."""
        x, (low, high) = self.limits()
        candidates = antiderivative.free_symbols - low.free_symbols - high.free_symbols
        candidates = candidates or antiderivative.free_symbols
        usual = {symbol for symbol in candidates if symbol.name in _USUAL_VARIABLES} or candidates
        x = x or next((symbol for symbol in self.earlier if symbol in candidates), None)
        if x is None and len(usual) != 1:
            self.fail("say which variable the limits are for, as in [...]_(y=0)^1")
        x = x or usual.pop()
        if not is_bracketed and not all(term.has(x) for term in sp.Add.make_args(antiderivative)):
            self.fail("it is unclear which terms the limits are for; write [...]_0^1")

        def value(end: sp.Expr, side: str) -> sp.Expr:
            plain = at(antiderivative, x, end) if end.is_finite is not False else sp.nan
            is_open = plain.has(sp.nan, sp.zoo)
            return sp.Limit(antiderivative, x, end, side) if is_open else plain

        return value(high, "-") - value(low, "+")

    def call(self, function: str) -> sp.Expr:
        if function not in OPERATIONS:
            return super().call(function)
        start, arguments = len(self.domain), self.arguments(self.range)
        del self.domain[start:]
        return self.operation(OPERATIONS[function], *arguments)

    def range(self) -> sp.Expr | tuple[sp.Expr, ...]:
        """An argument of ``diff``, ``integrate`` or ``sum``: a formula, or ``(x, low, high)``."""
        if self.sees("(") and self.peek(2)[:2] == ("sign", ",") and self.peek(1).kind == "name":
            return tuple(self.arguments(self.sum))
        return self.sum()

    def operation(self, kind: type[sp.Expr], body: sp.Expr, *rest: object) -> sp.Expr:
        body = body.xreplace({UNSTATED: sp.S.Zero})
        if kind is sp.Limit:
            return sp.Limit(body, *(*rest, "+-")[:3])
        if kind is not sp.Derivative and len(rest) == 3 and isinstance(rest[0], sp.Symbol):
            rest = (rest,)  # as in integrate(x, x, 0, 1)
        value = kind(body, *rest)
        if kind is sp.Integral:
            self.integrated += [ends[0] for ends in value.limits]
        return value.replace(_is_finite_series, _written_out)


def _is_finite_series(expr: sp.Basic) -> bool:
    return isinstance(expr, sp.Sum | sp.Product) and all(e.is_Integer for e in expr.limits[-1][1:])


def _written_out(series: sp.Sum | sp.Product) -> sp.Expr:
    *inner, (index, low, high) = series.limits
    require("exponent", int(high - low), "the number of terms of a sum in the formula")
    value = sp.S.Zero if isinstance(series, sp.Sum) else sp.S.One
    for count in map(sp.Integer, range(low, high + 1)):
        term = at(series.func(series.function, *inner) if inner else series.function, index, count)
        term = term.replace(_is_finite_series, _written_out)
        value = value + term if isinstance(series, sp.Sum) else product(value, term)
    return value
