"""The grammar of the right side of a model's line. It adds draws to that of `events`.

::

    definition = formula | condition
    atom       = law "(" [key "="] formula {"," [key "="] formula} ")" | table | ...
    table      = "{" state ":" formula {"," state ":" formula} "}"
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import sympy as sp

from symmop.core.errors import ModelError, listed, quoted, unknown
from symmop.core.parsing.arithmetic import BRACKETS, CALLS, COMPARISONS, UNSTATED
from symmop.core.parsing.events import EventParser, Mark
from symmop.core.parsing.lexer import Token
from symmop.core.parsing.spelling import plain_spelling
from symmop.core.piecewise import leaves
from symmop.core.state_values import State, state_value
from symmop.core.states import States
from symmop.nodes import laws
from symmop.nodes.definitions import Draws

Same = Callable[[sp.Expr], sp.Expr]


class Signature(NamedTuple):
    """How a law is typed: its first arguments, and the keywords that may give one more.

    Each keyword comes with the function that makes the law's own parameter of its value. `fixed`
    are parameters that go before the typed ones.
    """

    kind: type[laws.Law]
    arguments: tuple[str, ...]
    keywords: Mapping[str, Same] = {}
    fixed: tuple[sp.Expr, ...] = ()


def _same(value: sp.Expr) -> sp.Expr:
    return value


def _inverse(value: sp.Expr) -> sp.Expr:
    return 1 / value


def _square(sd: sp.Expr) -> sp.Expr:
    if sd.is_negative:
        raise ModelError(f"sd is {sd}; it must be positive")
    return sd**2


_ONE = (sp.S.One,)
_RATES = {"rate": _same, "scale": _inverse}
_SPREADS = {"sd": _square, "variance": _same}
_LAWS = {
    "Uniform U Unif uniform": Signature(laws.UniformLaw, ("low", "high")),
    "Triangular Tri Triangle Triang": Signature(laws.TriangularLaw, ("low", "mode", "high")),
    "Beta": Signature(laws.BetaLaw, ("a", "b")),
    "Exponential Exp Expo exponential": Signature(
        laws.GammaLaw, (), {"": _same, **_RATES, "mean": _inverse}, _ONE
    ),
    "Gamma Erlang Γ": Signature(laws.GammaLaw, ("shape",), _RATES),
    "Laplace": Signature(laws.LaplaceLaw, ("center",), {"scale": _same, "rate": _inverse}),
    "N 𝒩": Signature(laws.NormalLaw, ("mean",), {"": _same, **_SPREADS}),
    "Normal Gaussian normal": Signature(laws.NormalLaw, ("mean",), _SPREADS),
    "Bernoulli Bern Ber bernoulli": Signature(laws.TrialsLaw, ("p",), {}, _ONE),
    "Binomial Bin Binom": Signature(laws.TrialsLaw, ("n", "p")),
    "Poisson Pois Poi Po poisson": Signature(
        laws.PoissonLaw, (), {"": _same, "mean": _same, "rate": _same}
    ),
}
LAWS = {name: signature for names, signature in _LAWS.items() for name in names.split()}
_KEYWORDS = {"if": "if", "for": "if", "else": "otherwise", "and": "and", "or": "or"}
_OTHER_CALLS = ("clip", "proportional")
_SYNONYMS = {"var": "variance", "std": "sd", "sigma": "sd", "mu": "mean", "centre": "center"}
_SYNONYMS |= {"lambda": "rate", "lam": "rate"}

QUOTED = r"""`[^`]+`|"[^"]*"|(?<!\w)'[^']*'|“[^”]*”|‘[^’]*’"""
_CALL = re.compile(r"(?<![^\W\d])(?<!`)([^\W\d]\w*)(\s*)(?=[(\[{])")
_KEYWORD = re.compile(r"[(,]\s*([^\W\d]\w*)\s*=(?!=)")
_KEY = re.compile(rf"""\s*({QUOTED}|[^\s{{}}()\[\],:"`][^{{}}()\[\],:"`]*?)\s*:""")
_LANDMARK = re.compile(rf"{QUOTED}|[(\[{{,}}\])]")


class DefinitionParser(EventParser):
    """A parser of the definition of the variable `own`. A case that is left out is `UNSTATED`.

    >>> DefinitionParser("T + U(-1, 1)", ["T"], {}).definition()
    T + UniformLaw(-1, 1, 0)
    """

    def __init__(self, formula: str, names: Iterable[str], states: States, own: str = "") -> None:
        super().__init__(formula, names, states)
        self.own, self.draws, self.unstated = own, Draws(), UNSTATED
        self.deviations: list[sp.Expr] = []  # each sd=, whose sign its square forgets
        self.tokens = [*map(self._as_keyword, self.tokens)]
        self._bracket_densities()

    def _as_keyword(self, token: Token) -> Token:
        """The words of the grammar keep their meaning beside a variable such as `if`."""
        is_bare = token.kind == "name" and self.text[token.position] != "`"
        sign = _KEYWORDS.get(token.text) if is_bare else None
        return token if sign is None else Token("sign", sign, token.position)

    def _bracket_densities(self) -> None:
        """Read ``f for a if b else g`` as ``(f for a) if b else g``."""
        tokens: list[Token] = []
        starts, has_for = [0], [False]
        for token in self.tokens:
            sign = token.text if token.kind == "sign" else ""
            is_for = self.text.startswith("for", token.position)
            if sign == "if" and not is_for and has_for[-1]:
                tokens.insert(starts[-1], tokens[starts[-1]]._replace(kind="sign", text="("))
                tokens.append(token._replace(text=")"))
            tokens.append(token)
            if sign in BRACKETS:
                starts, has_for = [*starts, len(tokens)], [*has_for, False]
            elif sign in BRACKETS.values() and starts[1:]:
                starts, has_for = starts[:-1], has_for[:-1]
            elif sign in ("otherwise", ";"):
                starts[-1], has_for[-1] = len(tokens), False
            elif sign == "if":
                has_for[-1] = is_for
        self.tokens = tokens

    def marks(self) -> Iterator[Mark]:
        """The states of tables, the names of laws, and the keywords of their arguments."""
        text = self.text
        calls: dict[int, Mark | str] = {}  # by the place of the bracket; text is a complaint
        for found in _CALL.finditer(text):
            is_variable = found[1] in self.names and (found[2] or "," not in _inside(text, found))
            if found[1] in (*LAWS, *_OTHER_CALLS) and not is_variable:
                calls[found.end()] = Token("law", found[1], found.start()), found.end(1)
            elif re.fullmatch("[A-Z][A-Za-z]{2,}", found[1]) and not self._knows(found[1]):
                known = [names.split()[0] for names in _LAWS]
                calls[found.end()] = unknown("distribution", found[1], known)
        opened: list[str] = []
        for found in _LANDMARK.finditer(text):
            sign, start = found[0], found.start()
            if start in calls:
                if isinstance(call := calls[start], str):
                    raise ModelError(call)
                yield call
            if sign in BRACKETS:
                opened.append("law" if start in calls else sign)
            elif sign in BRACKETS.values() and opened:
                opened.pop()
            if opened and sign in (*BRACKETS, ","):
                if opened[-1] == "{" and (key := _KEY.match(text, found.end())):
                    typed = key[1][1:-1] if re.fullmatch(QUOTED, key[1]) else key[1]
                    typed = typed.replace("−", "-") if typed == key[1] else typed
                    yield Token("key", typed, key.start(1)), key.end()
                elif opened[-1] == "law" and (key := _KEYWORD.match(text, start)):
                    yield Token("key", key[1], key.start(1)), key.end()
        yield from super().marks()

    def _knows(self, word: str) -> bool:
        is_product = any(word.startswith(name) for name in self.names) and word.isupper()
        return word in self.names or word.lower() in CALLS or is_product

    def definition(self) -> sp.Expr:
        """Read a formula, or a condition, which is 1 where it holds and else 0."""
        signs = [token.text for token in self.tokens if token.kind == "sign"]
        is_formula = {"if", "on", "otherwise"}.intersection(
            signs
        ) or "piecewise" in self.text.lower()
        is_condition = {*COMPARISONS, "in", "and", "or", "not"}.intersection(signs)
        if is_condition and not is_formula and not self._has_comma():
            return sp.Piecewise((1, self.condition()), (0, True))
        value = self.lone_formula()
        if value.has(sp.nan, sp.zoo):
            self.fail("it is undefined, like 1/0")
        if any(leaf.has(sp.oo, -sp.oo) for leaf in leaves(value)):
            self.fail("a value must be finite")
        return value

    def _has_comma(self) -> bool:
        """Whether a comma stands before the first comparison, as in ``2x, 0 < x < 1``."""
        level = 0
        for kind, found, _ in self.tokens:
            if kind == "sign" and level == 0 and found in (",", *COMPARISONS, "in"):
                return found == ","
            level += kind == "sign" and (found in BRACKETS) - (found in BRACKETS.values())
        return False

    def sees_a_factor(self) -> bool:
        return self.next.kind == "law" or super().sees_a_factor()

    def atom(self) -> sp.Expr:
        kind, found, _ = self.next
        if self.sees("{") and self.tokens[self.index + 1].kind == "key":
            return self.table()
        if kind == "state" and not any(found in states for states in self.states.values()):
            self.index += 1
            return state_value(found)
        if kind != "law":
            return super().atom()
        self.index += 1
        if found in LAWS:
            return self.law(found)
        if found == "proportional":
            self.fail("proportional(...) must be the whole of a line's right side")
        value, low, high = self.arguments(self.argument)
        return sp.Min(sp.Max(value, low, evaluate=False), high, evaluate=False)

    def argument(self) -> sp.Expr:
        """Read a sum, or ``a if condition else b``. A comma ends it."""
        cases, value = [], self.sum()
        while self.accept("if"):
            cases.append((value, self.condition()))
            self.expect("otherwise")
            value = self.sum()
        return sp.Piecewise(*cases, (value, True)) if cases else value

    def keyed(self) -> tuple[str | None, sp.Expr]:
        """Read an argument or an entry of a table, with its key if it has one."""
        kind, key, _ = self.next
        self.index += kind == "key"
        return key if kind == "key" else None, self.argument()

    def table(self) -> sp.Expr:
        """Read ``{state: probability, ...}``."""
        probabilities: dict[str, sp.Expr] = {}
        for state, probability in self.arguments(self.keyed):
            if state is None:
                self.fail("each entry of a table is state: probability")
            if state_value(state) in map(state_value, probabilities):
                self.fail(f"the state {quoted(state)} is listed twice")
            probabilities[state] = probability
        return self.draws.table(self.own, probabilities)

    def law(self, name: str) -> sp.Expr:
        """Read the arguments of a distribution, and make a fresh draw from it."""
        kind, arguments, keywords, fixed = LAWS[name]
        if self.sees("{"):
            if kind is not laws.UniformLaw:
                self.fail(f"write {name}(...) with round brackets")
            return self.equally_likely()
        closing = self.closing_bracket()  # U[0, 1) is an interval, with any two brackets.
        if self.tokens[closing].text in (")", "]"):
            self.tokens[closing] = self.tokens[closing]._replace(text=BRACKETS[self.next.text])
        typed = self.arguments(self.keyed)
        usage = ", ".join([*arguments, *[f"{key}=..." for key in keywords if key][:1]])
        slots = [*arguments, *[""] * bool(keywords)]
        values: dict[str, sp.Expr] = {}
        for index, (key, value) in enumerate(typed):
            key = slots[index] if key is None and index < len(slots) else plain_spelling(key or "?")
            key = _SYNONYMS.get(key, key)
            if key == "" and key not in keywords:
                choices = " or ".join(f"{key}=" for key in keywords)
                self.fail(f"books disagree on the second argument of {name}; say {choices}")
            if key not in (*arguments, *keywords) or len(typed) != len(slots):
                self.fail(f"write {name}({usage})")
            if value.has(sp.oo, -sp.oo, sp.zoo, sp.nan):
                self.fail(f"the parameters of {name} must be finite")
            values[key if key in arguments else ""] = keywords.get(key, _same)(value)
            self.deviations += [value] * (key == "sd")
        if len(values) != len(slots):
            self.fail(f"write {name}({usage})")
        parameters = [*fixed, *map(values.__getitem__, slots)]
        if kind is laws.NormalLaw and parameters[1] == 0:
            return parameters[0]
        return self.draws(kind, *parameters)

    def equally_likely(self) -> sp.Expr:
        """Read the values of ``Uniform{1, 2, 3}``."""
        values = self.arguments(self.sum)
        if not all(value.is_Rational or isinstance(value, sp.Symbol | State) for value in values):
            self.fail("list numbers or states, as in Uniform{1, 2, 3}")
        states = [getattr(value, "name", str(value)) for value in values]
        if len(set(states)) < len(states) or set(states) & set(self.names):
            self.fail(f"the states {listed(states)} must differ, and none may be a variable")
        return self.draws.table(self.own, dict.fromkeys(states, sp.Rational(1, len(states))))


def _inside(text: str, call: re.Match[str]) -> str:
    """The text in the bracket after a name, without what is in deeper brackets."""
    level, kept = 0, []
    for char in text[call.end() :]:
        level += (char in BRACKETS) - (char in BRACKETS.values())
        if level == 0:
            break
        kept += [char] * (level == 1)
    return "".join(kept)
