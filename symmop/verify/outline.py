"""The shape of a solution: which statement has a label, and which names are solved for later."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.errors import ModelError
from symmop.core.parsing.arithmetic import CALLS
from symmop.core.parsing.formula import names_in, parse_claim
from symmop.verify.definitions import LEIBNIZ, Definitions, calls_in
from symmop.verify.model_terms import has_summary
from symmop.verify.statements import Chain, is_label, is_relation, text_of

#: The label of a variance, which defines its root too.
VARIANCE = re.compile(r"((?:σ|sigma|[sS])(?:_\w+)?) ?(?:\^2|\^\(2\)|²)")
_FUNCTION_LETTERS = {*"fFgGhHlLℓM"}
_MORE_THAN_ALGEBRA = re.compile(r"[∫∑∏']|integrate|sum|prod|lim|\bd\w?/d")
#: A rate in an exponent, and a sample size in a divisor.
_POSITIVE = re.compile(r"e ?\^ ?\(+- ?(λ|lambda)\b|/[ (]*(?:sqrt\(+|√)?(n)\b")
_UPPER_LIMIT = re.compile(r"∫_\(*(\d)\)*\^\(*([a-z])\b")
#: The slope of a likelihood, whose zeros at 0 and 1 are no maxima.
_LIKELIHOOD = re.compile(r"\bL'\((\w+)\)|\bdL/d(\w+)|\bf'\((θ|theta)\)")


class Outline:
    """Questions about the text of some statements, in which `names` are the variables."""

    def __init__(self, names: Collection[str], definitions: Definitions, has_model: bool) -> None:
        self.names, self.definitions, self.has_model = names, definitions, has_model

    def label(self, chain: Chain) -> str | None:
        """What stands before the first sign, if that is a name and not a formula to be read."""
        left = str(chain[0].value)
        if (
            chain[0].sign
            or not chain[1:]
            or (chain[1].line != chain[0].line and chain[1].sign == "bare")
        ):
            return None
        if chain[1].sign == "~" or LEIBNIZ.fullmatch(left):
            return left
        if root := VARIANCE.fullmatch(left):  # s² is one only if it is worked out
            is_worked_out = chain[2:] and root[1] not in self.names_of(chain[1:])
            return left if is_worked_out or root[1].startswith(("σ", "sigma")) else None
        if found := re.fullmatch(r"d/d(\w) (.+)", left):  # a name, unless a formula is in it
            inside = self.names_of([chain[0]._replace(value=found[2])])
            has_terms = self.definitions.put_in(found[2], lambda _: sp.S.One)[0] != found[2]
            return None if has_terms or inside & {found[1], *self.definitions.terms} else left
        if not is_label(chain[0].value) or (self.has_model and has_summary(left)):
            return None
        if re.fullmatch("(log|ln) L", left):
            return None if "L" in self.definitions else left
        for call in calls_in(left):
            is_applied = call.text != left or not set(call.arguments) <= self.names_of(chain[1:])
            if call.key in self.definitions.functions and is_applied:  # as in F(1) = 1
                return None
        try:
            is_name = parse_claim(left, self.names).value.is_Symbol
        except ModelError:
            return None if left.partition("(")[0] in CALLS else "".join(left.split())
        return left if is_name and chain[1].line == chain[0].line else None

    def defines_a_function(self, chain: Chain, label: str) -> bool:
        """Whether a label is like ``F(x)``, which later lines may apply to other arguments."""
        call = next(iter(calls_in(label)), None)
        if not call or call.text != label or call.order or has_summary(label):
            return False
        is_a_variable = call.name in self.names and call.name not in _FUNCTION_LETTERS
        return set(call.arguments) <= self.names_of(chain[1:]) and not is_a_variable

    def names_of(self, chain: Chain) -> set[str]:
        """The names in some formulas, and in the functions that they call."""
        texts, names = [part.value for part in chain if isinstance(part.value, str)], set[str]()
        for text in texts:
            names |= names_in(re.sub("[±∓≈∪]", "+", text.replace("'", "")), self.names)
            for call in calls_in(text):
                if found := self.definitions.functions.get(call.key):
                    names = (names | (found[1].names - set(found[0]))) - {call.name}
        return names

    def solved_for(self, chains: list[Chain]) -> set[str]:
        """The names that some statements give a value to, or put in a relation."""
        heads = [[c[0]] if self.label(c) else c for c in chains if is_statement(c)]
        return set().union(*(self.names_of(h) for h in heads if not self.is_a_term(h[0].value)))

    def given_values(self, chains: list[Chain]) -> set[str]:
        """The names that some statements end by giving a value to."""
        return self.solved_for([c for c in chains if self.label(c) or is_relation(c[0].value)])

    def are_equations(self, first: Chain, second: Chain) -> bool:
        """Whether two statements are to be compared by their solutions, and not by their values."""
        if not (is_statement(first) and is_statement(second)):
            return False
        if is_relation(first[0].value) or is_relation(second[0].value):
            return True
        one, other = self.label(first), self.label(second)
        if one and one == other:
            return one in self.names_of([*first[1:], *second[1:]])
        names, others = self.names_of(first), self.names_of(second)
        is_shared = (not one or one in others) and (not other or other in names)
        return is_shared and bool(names & others) and not self.is_a_term(first[0].value)

    def is_bare(self, chains: list[Chain]) -> bool:
        """Whether some statements are relations of plain algebra, with no context."""
        texts = [str(part.value) for chain in chains for part in chain]
        return (
            all(is_statement(c) and not c[0].explains for c in chains)
            and not chains[0][2:]
            and not any(_takes_up_a_side(*pair) for pair in pairwise(chains))
            and not any(self.is_a_term(chain[0].value) for chain in chains)
            and not any(map(self.has_context, texts))
        )

    def usual_ranges(self, chains: list[Chain], is_bare: bool) -> Iterator[Boolean]:
        """The ranges that the notation of some statements takes for granted."""
        text = " ; ".join(map(text_of, chains))
        positive = {*re.findall(r"(?:σ|sigma)\w*", text), *(() if is_bare else "s")}
        positive |= {"".join(found) for found in _POSITIVE.findall(text)}
        yield from (sp.Symbol(name) > 0 for name in sorted(positive))
        for low, high in _UPPER_LIMIT.findall(text):
            yield sp.Symbol(high) >= int(low)
        for name in {"".join(found) for found in _LIKELIHOOD.findall(text)}:
            yield sp.Ne(sp.Symbol(name), 0) & sp.Ne(sp.Symbol(name), 1)

    def has_context(self, text: str) -> bool:
        """Whether a text has calculus, P or E, or a function that was defined."""
        is_applied = any(call.key in self.definitions.functions for call in calls_in(text))
        return is_applied or has_summary(text) or bool(_MORE_THAN_ALGEBRA.search(text))

    def is_a_term(self, value: object) -> bool:
        """Whether a text is like ``f(x)`` or ``E[X]``, and no product such as ``x(x - 1)``."""
        if not is_label(value) or str(value).isidentifier():
            return False
        try:
            parse_claim(str(value), self.names)
        except ModelError:
            return True
        return False


def is_statement(chain: Chain) -> bool:
    """Whether a chain is a relation, or starts with two sides of its own."""
    first = chain[0]
    has_two_sides = chain[1:] and not first.sign and chain[1].line == first.line
    return is_relation(first.value) or bool(has_two_sides and chain[1].sign in "=≈")


def _takes_up_a_side(first: Chain, second: Chain) -> bool:
    """Whether a line starts with what the one before has arrived at, as after factorising."""
    left, right = first[0].value, first[-1].value
    return left != right == second[0].value and not str(right).isidentifier()
