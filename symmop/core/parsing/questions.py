"""The grammar of questions about a network, on top of that of events.

::

    atom   = "P" "(" event [given] ")" | ("E" | "Var" | "sd") "[" formula [given] "]"
           | ("Cov" | "Corr") "(" formula "," formula [given] ")" | ...
    given  = ("|" | "given") event
    event  = condition {"," condition}

A name must be a variable or a parameter of the network, so that a slip of the pen cannot turn into
a symbol. The exception is a lower-case letter that stands apart, as in ``X < t`` or ``X = x``.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symmop.core.errors import EvidenceError, ModelError, quoted, unknown
from symmop.core.parsing.arithmetic import BRACKETS, Parsed
from symmop.core.parsing.events import EventParser, Mark
from symmop.core.parsing.formula import read_all
from symmop.core.parsing.lexer import Token
from symmop.core.parsing.spelling import GREEK, plain_spelling
from symmop.core.states import States
from symmop.core.summaries import Covariance, Expectation, Probability, Variance


def _correlation(first: sp.Expr, second: sp.Expr, given: Boolean) -> sp.Expr:
    spread = sp.sqrt(Variance(first, given) * Variance(second, given))
    return Covariance(first, second, given) / spread


_OPERATORS: dict[str, Callable[..., sp.Expr]] = {
    **dict.fromkeys(["P", "Pr", "ℙ"], Probability),
    **dict.fromkeys(["E", "𝔼"], Expectation),
    **dict.fromkeys(["Var", "var"], Variance),
    **dict.fromkeys(["sd", "SD", "std"], lambda *parts: sp.sqrt(Variance(*parts))),
    **dict.fromkeys(["Cov", "cov"], Covariance),
    **dict.fromkeys(["Corr", "corr"], _correlation),
}
OPERATOR = re.compile(rf"(?<![^\W\d])({'|'.join(_OPERATORS)})(?=\s?[(\[{{])")
_GIVEN = re.compile(r"\bgiven\b")
_LETTER = re.compile(rf"([a-z]|{'|'.join(GREEK)}|lam)\d*")
_MOST_BARS = 41  # among which the one that conditions is looked for


class QuestionParser(EventParser):
    """A parser of events, formulas and questions. ``parameters`` are the symbols that are known.

    >>> parser = QuestionParser("P(|X - Y| < 1 | Y > t, X > 0) - E[XY]^2", ["X", "Y"], {})
    >>> parser.read(parser.lone_formula)
    -E[X*Y]**2 + P(abs(X - Y) < 1 | X > 0 and Y > t)
    """

    def __init__(
        self, text: str, variables: Iterable[str], states: States, parameters: Collection[str] = ()
    ) -> None:
        self.variables, self.parameters = tuple(variables), parameters
        self.is_inside = False
        super().__init__(text, [*self.variables, *parameters], states)

    def read(self, rule: Callable[[], Parsed]) -> Parsed:
        """Read the whole text by one rule, with each name checked."""
        known = set(self.names)
        for index, (kind, found, _) in enumerate(self.tokens):
            is_constant = kind == "word" and (found == "E" or (found == "e" and "E" in known))
            if is_constant and self.tokens[index + 1].text != "^":
                raise self._unknown(found)
            if kind == "name" and found not in known:
                self._require_letter(self.tokens[index])
        value = read_all(self, rule)
        self._require_twins(sp.Tuple(*value) if isinstance(value, tuple) else value)
        return value

    def _require_letter(self, token: Token) -> None:
        _, name, start = token
        word = next(m[0] for m in re.finditer(r"[^\W\d]\w*|.", self.text, re.S) if m.end() > start)
        if not _is_letter(name):
            raise self._unknown(name if word == "`" else word)
        if word not in (name, "`"):
            raise self._unknown(word, f"; for a product, put * beside {name}")
        if word != "`" and any(map(_is_letter, self.variables)):
            raise self._unknown(name, f"; for a new symbol, write `{name}` in backticks")

    def _require_twins(self, value: sp.Basic) -> None:
        """``x`` beside a variable ``X`` is a symbol only if the text compares the two."""
        twins = {name.lower(): name for name in self.variables}
        compared = [{s.name for s in r.free_symbols} for r in value.atoms(Relational)]
        for name in {t.text for t in self.tokens if t.kind == "name"}.difference(self.names):
            if name in twins and not any({name, twins[name]} <= names for names in compared):
                raise self._unknown(name)

    def _unknown(self, name: str, advice: str = "") -> EvidenceError:
        for variable in (v for v, states in self.states.items() if name in states):
            return EvidenceError(f"{quoted(name)} is a state; write {variable} = {name}")
        place = f"in {quoted(self.text)}" * (name != self.text)
        return EvidenceError(unknown("variable", name, self.variables, place) + advice)

    def marks(self) -> Iterator[Mark]:
        yield from super().marks()
        for found in OPERATOR.finditer(self.text):
            yield Token("operator", found[0], found.start()), found.end()
        for found in () if "given" in self.names else _GIVEN.finditer(self.text):
            yield Token("sign", "given", found.start()), found.end()

    def sees_a_factor(self) -> bool:
        return self.next.kind == "operator" or super().sees_a_factor()

    def atom(self) -> sp.Expr:
        kind, name, _ = self.next
        if kind != "operator":
            return super().atom()
        self.index += 1
        if self.is_inside and name in self.variables and self.sees("("):  # as in E[P(1 - P)]
            return sp.Symbol(name)
        operator, end = _OPERATORS[name], self.closing_bracket()
        rule: Callable[[], list[sp.Basic]] = partial(self._arguments_of, operator)
        was_inside, self.is_inside = self.is_inside, True
        arguments, given = self.in_brackets(partial(self.conditioned, rule, end))
        self.is_inside = was_inside
        return operator(*arguments, given)

    def _arguments_of(self, operator: object) -> list[sp.Basic]:
        if operator is Probability:
            return [self.event()]
        if operator not in (Covariance, _correlation):
            return [self.lone_formula()]
        first = self.sum()
        self.expect(",")
        return [first, self.sum()]

    def conditioned(self, rule: Callable[[], Parsed], end: int = -1) -> tuple[Parsed, Boolean]:
        """Read up to the token `end`: what follows `rule`, and then the condition, if there is one.

        The bars of absolute values come in pairs. So each bar that has an even number before it is
        tried as the one that conditions, until the text can be read.
        """
        start, depth, level, bars = self.index, self.depth, 0, []
        for index, (kind, found, _) in enumerate(self.tokens[start:end], start):
            level += kind == "sign" and (found in BRACKETS) - (found in BRACKETS.values())
            bars += [index] * (level == 0 and (kind, found) == ("sign", "|"))
        tokens, errors = self.tokens, []
        for bar in bars[:_MOST_BARS:2] if len(bars) % 2 else [None]:
            self.tokens, self.index, self.depth, self.open_bars = list(tokens), start, depth, 0
            if bar is not None:
                self.tokens[bar] = tokens[bar]._replace(text="given")
            try:
                value = rule()
                given = self.event() if self.accept("given") else sp.true
                if not self.sees("", *BRACKETS.values()):
                    self.fail("expected the end of the question")
                return value, given
            except ModelError as error:
                errors.append((self.index, error))
        raise max(errors, key=lambda pair: pair[0])[1]

    def chance(self) -> tuple[Boolean, Boolean]:
        """Read an event and what is given, with or without P(...) round them."""
        if self.next.kind == "operator" and _OPERATORS[self.next.text] is Probability:
            value = self.atom()
            if self.sees("") and isinstance(value, Probability):
                return value.args
            self.index = 0
        return self.conditioned(self.event)

    def event(self) -> Boolean:
        """Read conditions with commas between them, which mean "and" and bind loosest."""
        parts = [self.condition()]
        while self.accept(",", ";"):
            parts.append(self.condition())
        return sp.And(*parts)

    def condition(self) -> Boolean:
        options = [[self.comparison()]]
        while joiner := self.accept("and", "or"):
            options += [[]] * (joiner == "or")
            options[-1].append(self.comparison())
        # SymPy compares all pairs of alternatives, but not those within an inner Or.
        groups = (options[k : k + 32] for k in range(0, len(options), 32))
        return sp.Or(*(sp.Or(*(sp.And(*option) for option in group)) for group in groups))

    def operands(self, sign_before: str | None) -> list[sp.Expr]:
        values = super().operands(sign_before)
        if sign_before is not None and len(values) > 1:
            self.fail("it is unclear which variables each bound is for; write 'and' for the comma")
        return values


def _is_letter(name: str) -> bool:
    return _LETTER.fullmatch(plain_spelling(name)) is not None
