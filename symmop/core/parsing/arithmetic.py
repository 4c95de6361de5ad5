"""The grammar of arithmetic, as people type it. Each rule is one method of `ArithmeticParser`.

::

    sum     = product {("+" | "-") product}
    product = factor {["*" | "/"] factor}
    factor  = ("+" | "-") factor | atom ["!" | "%" | "°" | "⁺"] ["^" factor | "choose" factor]
    atom    = number | name | "(" formula ")" | "|" sum "|"
            | function ["^" atom] ("(" arguments ")" | factor {factor})
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.digits import decimal_value
from symmop.core.limits import require
from symmop.core.parsing.functions import (
    CONSTANTS,
    ELEMENTARY,
    FUNCTIONS,
    LETTERS,
    PAIRS,
    domain_of,
)
from symmop.core.parsing.latex import plain_text
from symmop.core.parsing.lexer import BRACKETS as BRACKETS
from symmop.core.parsing.lexer import Cursor, tokenize
from symmop.core.parsing.size_guards import binomial, factorial, power, product

Parsed = TypeVar("Parsed")

OPERATIONS = {
    **dict.fromkeys(["diff", "derivative"], sp.Derivative),
    **dict.fromkeys(["integrate", "integral", "int"], sp.Integral),
    **dict.fromkeys(["sum", "summation"], sp.Sum),
    "product": sp.Product,
    "limit": sp.Limit,
}
CALLS = [*FUNCTIONS, *OPERATIONS, "piecewise", "mop"]
_CAPITALS = [*map(str.capitalize, CALLS), "DiracDelta", "CRootOf", "MoP", "nCr", "nPr"]
_CAPITALS += ["EXP", "LN", "LOG", "SQRT", "SIN", "COS", "TAN"]  # as a spreadsheet has them
WORDS = dict.fromkeys([*CONSTANTS, "True"], "word") | dict.fromkeys([*CALLS, *_CAPITALS], "call")
COMPARISONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "=": sp.Eq, "!=": sp.Ne}


#: The value of typed cases at a point that none of them covers.
UNSTATED = sp.Dummy("unstated")


class ArithmeticParser(Cursor):
    """A recursive-descent parser. A subclass adds rules, and may extend `atom` or `call`.

    ``names`` are the known variables. A claim is a formula that is to be checked. For a claim,
    ``domain`` collects the conditions under which the roots and logarithms read so far are real.
    """

    def __init__(self, formula: str, names: Iterable[str], is_claim: bool = False) -> None:
        self.names, self.is_claim = tuple(names), is_claim
        formula = plain_text(formula, self.names)
        super().__init__(formula, tokenize(formula, self.names, WORDS))
        self.depth = self.open_bars = 0
        self.domain: list[Boolean] = []
        self.doubt: str | None = None
        self.may_choose, self.is_rival = is_claim, False

    def reads_otherwise(self, doubt: str) -> bool:
        """Whether to take the less usual of two readings, as a parser that ``is_rival`` does.

        Only a claim may have two, since a check can try both. The ``doubt`` names them.
        """
        if not self.may_choose:
            self.fail(doubt)
        self.doubt = self.doubt or doubt
        return self.is_rival

    def formula(self) -> sp.Expr:
        """Read what may stand in brackets. In this grammar that is a sum.

        SymPy simplifies ``sqrt(x)^2`` to ``x``, and so forgets that x must not be negative. In a
        claim, the conditions that were lost in this way are put back as a ``Piecewise``.
        """
        start, value = len(self.domain), self.sum()
        if not self.is_claim or len(self.domain) == start:
            return value
        kept = domain_of(value)
        lost = [need for need in self.domain[start:] if need not in kept]
        self.domain[start:] = [need for need in self.domain[start:] if need in kept]
        return sp.Piecewise((value, sp.And(*lost))) if lost else value

    def note_domain(self, value: sp.Expr) -> sp.Expr:
        """Note where a power or a function's value is real, and return that value.

        Only a claim may hold a high power, since any other formula is multiplied out.
        """
        for part in value.atoms(sp.Pow) if not self.is_claim else ():
            if part.exp.is_Integer:
                require("exponent", abs(int(part.exp)), "an exponent in the formula")
        self.domain += domain_of(value) if self.is_claim else []
        return value

    def sum(self) -> sp.Expr:
        terms = [self.product()]
        while sign := self.accept("+", "-"):
            terms.append(self.product() if sign == "+" else -self.product())
        return sp.Add(*terms)

    def product(self) -> sp.Expr:
        """Read a product. The sign may be left out, as in ``6x(1 - x)``."""
        value = self.factor()
        while True:
            sign = self.accept("*", "/")
            if sign is None and self.next.kind == "number" and not self.sees_a_factor():
                self.fail(
                    "put * before a number that multiplies; write a mixed number as (2 + 1/2), "
                    "and a long one without spaces"
                )
            if sign is None and not self.sees_a_factor():
                return value
            right = self.factor()
            has_factorials = self.was("!") and (
                self.next.kind == "number" or "!" in self.signs_ahead()
            )  # as in 8!/5! 2!
            if sign == "/" and self.sees_a_factor() and (self.is_attached() or has_factorials):
                is_fraction = value.is_Rational and self.peek(-1).kind == "number"
                if not (is_fraction and self.sees(*BRACKETS)):  # as in 3/4(1 - x²)
                    self.fail("it is unclear where the divisor ends; write 1/(2x) or (1/2)x")
            value = product(value, self.reciprocal(right) if sign == "/" else right)

    def reciprocal(self, divisor: sp.Expr) -> sp.Expr:
        return 1 / divisor

    def sees_a_factor(self) -> bool:
        """Whether the next token starts another factor, with no ``*`` before it."""
        if self.next.kind == "number":  # as in (1/2)3, 5! 2!, n 2^n, x^2 6x and x 1{x > 0}
            after, is_one = self.peek(1).text, self.next.text == "1"
            is_marked = after == "!" or (is_one and after in (*BRACKETS, "_"))
            follows_a_power = "^" in (
                self.peek(-2).text,
                self.peek(-3).text * (self.peek(-2).text == "-"),
            )
            is_by_a_power = follows_a_power or (after == "^" and self.peek(-1).kind != "number")
            return is_marked or is_by_a_power or self.was("!", *BRACKETS.values())
        if not self.sees("|"):
            return self.next.kind in ("name", "word") or self.sees(*BRACKETS)
        # A bar opens |x| if another follows before any comparison. Otherwise it means "or".
        ahead = (sign for sign in self.signs_ahead() if sign in ("|", *COMPARISONS))
        return next(ahead, None) == "|" and not self.open_bars

    def nested(self, rule: Callable[[], Parsed]) -> Parsed:
        """Read by a rule that may come back here, within the limit on nesting."""
        self.depth += 1
        require("formula_depth", self.depth, "the nesting of the formula")
        value = rule()
        self.depth -= 1
        return value

    def factor(self) -> sp.Expr:
        if sign := self.accept("+", "-"):
            return self.nested(self.factor) if sign == "+" else -self.nested(self.factor)
        value = self.nested(self.atom)
        if mark := self.accept("!", "%"):
            value = factorial(value) if mark == "!" else value / 100
        if (
            mark
            and self.next.kind == "number"
            and self.peek(1).text not in ("!", "^") * (mark == "!")
        ):
            self.fail(f"put an operator after {mark}")
        if self.accept("°") and not self.reads_otherwise("write an angle in radians, or without °"):
            value *= sp.pi / 180
        if self.sees("⁺") and self.was(*BRACKETS.values()) and self.accept("⁺"):
            value = FUNCTIONS["max"](value, sp.S.Zero)
        if self.accept("^"):
            return self.note_domain(power(value, self.nested(lambda: self.exponent(value))))
        return binomial(value, self.nested(self.factor)) if self.accept("choose") else value

    def exponent(self, base: sp.Expr) -> sp.Expr:
        """Read an exponent. One whose end is unclear, as in ``e^2x``, is refused."""
        is_bracketed, start = self.sees(*BRACKETS), self.index
        value = self.factor()
        if is_bracketed or not self.is_attached():
            return value
        if self.sees("/"):
            divisor = self.tokens[self.index + 1].kind
            is_open = base == sp.E and divisor in ("number", "name")
            goes_on = is_open and self.tokens[start].kind == "sign"
            goes_on |= value in (1, -1) and divisor == "number"
            if is_open and not goes_on:
                doubt = "it is unclear where the exponent ends; write e^(x/2) or (e^x)/2"
                return self.quotient(value, doubt)
        elif self.sees(*BRACKETS):
            is_a_share = base.is_Rational and 0 < base < 1  # as in 0.3^2(0.7)
            goes_on = base.is_number and not is_a_share and self.tokens[start].kind != "name"
        else:
            goes_on = self.sees_a_factor() and (base.is_number or not value.is_number)
        if goes_on:
            self.fail("it is unclear where the exponent ends; bracket it, as in e^(2x) or e^(2)x")
        return value

    def quotient(self, value: sp.Expr, doubt: str) -> sp.Expr:
        """An exponent or an argument before a slash. In the rival reading it takes the divisor."""
        return value / self.factor() if self.reads_otherwise(doubt) and self.accept("/") else value

    def in_brackets(self, rule: Callable[[], Parsed]) -> Parsed:
        """Read an opening bracket, then `rule`, then the matching closing bracket."""
        closing = BRACKETS[self.expect(*BRACKETS)]
        value = self.nested(rule)
        self.expect(closing)
        return value

    def atom(self) -> sp.Expr:
        if self.sees(*BRACKETS):
            return self.in_brackets(self.formula)
        if self.accept("|"):
            self.open_bars += 1
            value = self.sum()
            self.expect("|")
            self.open_bars -= 1
            return FUNCTIONS["abs"](value)
        kind, found, _ = self.next
        if kind not in ("number", "name", "word") or (kind, found) == ("word", "True"):
            self.fail("expected a number, a name or a bracket")
        self.index += 1
        if kind == "number":
            return self.number(found)
        if kind == "word":
            return CONSTANTS[found] if found in CONSTANTS else self.call(found.lower())
        if self.sees("(") and found in CALLS:  # also beside a variable that is called exp
            return self.call(found)
        if function := self.letter_as_function(self.index - 1):
            return function(*self.arguments(self.sum))
        return sp.Symbol(found)

    def number(self, digits: str) -> sp.Expr:
        return decimal_value(digits)

    def letter_as_function(self, index: int) -> Callable[..., sp.Expr] | None:
        """The function that the name at a token stands for, as in ``Φ(1)`` and ``C(5, 2)``."""
        name, after = self.tokens[index].text, self.tokens[index + 1]
        if after[:2] != ("sign", "(") or (name not in LETTERS and name not in PAIRS):
            return None
        if "," in self.signs_inside(index + 1):
            if name == "gamma":
                self.fail("gamma(x) is the function; the distribution is Gamma(shape, rate=...)")
            return PAIRS.get(name)
        return None if name in self.names else LETTERS.get(name)

    def call(self, function: str) -> sp.Expr:
        """Read the arguments of the function whose name was just read, and apply it to them."""
        base = [self.atom()] if function == "log" and self.accept("_") else []
        exponent = sp.S.One
        if function in ELEMENTARY and self.accept("^"):
            exponent = -self.atom() if self.accept("-") else self.atom()
            if exponent == -1 and f"a{function}" in FUNCTIONS:
                function, exponent = f"a{function}", sp.S.One
            if not (exponent.is_Integer and exponent > 0) or function == "exp":
                self.fail(f"write {function}(...) with brackets, and any power after them")
        is_apart = self.sees(*BRACKETS) and not self.is_attached()
        arguments = self.arguments(self.sum) if self.sees(*BRACKETS) else [self.bare(function)]
        if function == "lg" and not arguments[1:]:
            base = [sp.S(2 if self.reads_otherwise("write log(x, 10) or log(x, 2) for lg") else 10)]
        if is_apart and function in ("log", "ln") and self.sees("^"):
            self.fail("it is unclear what is raised; write log((1-p)^2) or (log(1-p))^2")
        return power(self.note_domain(FUNCTIONS[function](*arguments, *base)), exponent)

    def bare(self, function: str) -> sp.Expr:
        """Read an argument without brackets, as in ``sin 2x``, if it is clear where it ends."""

        def goes_on() -> bool:
            is_call = self.next.kind == "word" and self.next.text not in CONSTANTS
            return self.sees_a_factor() and not is_call

        if function not in ELEMENTARY or self.sees("+", "-"):
            self.fail(f"write {function}(...) with brackets")
        is_root, value = function in ("√", "sqrt", "∛", "cbrt"), self.factor()
        while goes_on() and self.is_attached() and not (is_root or self.sees(*BRACKETS)):
            value = product(value, self.factor())
        if is_root and self.sees_a_factor() and self.is_attached():
            self.fail("it is unclear where the root ends; write √(2x) or √(2)x")
        if is_root or (self.was("|") and self.sees("/")):
            return value
        doubt = "it is unclear where the argument ends; write "
        if goes_on():
            self.fail(f"{doubt}{function}(2x) or {function}(2)x")
        if not self.sees("/") or self.peek(1).text.lower() in ELEMENTARY:
            return value
        doubt += f"{function}(x/2) or {function}(x)/2"
        if self.peek(1).kind == "number" and not value.is_Rational:  # as in sin x/2 and sin π/2
            self.fail(doubt)
        return self.quotient(value, doubt)

    def arguments(self, rule: Callable[[], Parsed]) -> list[Parsed]:
        """Read a list in brackets, with commas between its items, each of which follows `rule`."""

        def items() -> list[Parsed]:
            values = [rule()]
            while self.accept(","):
                values.append(rule())
            return values

        return self.in_brackets(items)
