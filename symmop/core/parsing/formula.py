"""Where typed text enters: reading a formula, and finding the names in it. Nothing is executed.

`parse` hands the text to a parser whose rules are in `arithmetic` and `conditions`.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import NamedTuple
from unicodedata import is_normalized

import sympy as sp

from symmop.core.errors import ModelError, SymmopError, quoted
from symmop.core.parsing.ambiguity import hidden_variables, is_like_a_word, lone_names, misreadings
from symmop.core.parsing.arithmetic import WORDS, ArithmeticParser, Parsed
from symmop.core.parsing.conditions import Case, CaseParser
from symmop.core.parsing.functions import LETTERS
from symmop.core.parsing.latex import plain_text
from symmop.core.parsing.lexer import Token, tokenize
from symmop.core.parsing.spelling import GREEK, plain_spelling
from symmop.core.timeout import in_time


class Typed(NamedTuple):
    """A formula's value, with the facts about its text that a check needs.

    ``value`` is `UNSTATED` where no case applies. It has no value where a root or a logarithm in
    the text has none. ``lists`` holds the cases that were typed side by side, which should not
    overlap. Cases in a chain of "else" may overlap, since the first one that holds wins.
    """

    value: sp.Expr
    lists: list[list[Case]]
    has_cases: bool
    integrated: tuple[sp.Symbol, ...]  # the variables of its integrals, the innermost first
    doubt: str | None = None  # says how else it may be read, as e^x/2 may


def parse(formula: str, names: Iterable[str] = ()) -> sp.Expr:
    """Read a formula exactly. ``names`` are variables, even if one is called ``E`` or ``pi``.

    Any other name may be written between backticks. Cases that cover no point give 0 there.

    >>> parse("6x(1−x)"), parse("0.5 e^(-x²)"), parse("aθ + b", ["theta"])
    (6*x*(1 - x), exp(-x**2)/2, a*theta + b)
    >>> parse("x if 0 <= x < 1; 0 otherwise")
    Piecewise((x, (x >= 0) & (x < 1)), (0, True))
    """
    return _read(CaseParser(formula, names)).value


def parse_claim(
    formula: str,
    names: Iterable[str] = (),
    earlier: tuple[sp.Symbol, ...] = (),
    is_rival: bool = False,
) -> Typed:
    """Read a formula that is to be checked, where it matters what the text leaves open.

    `earlier` has the variables of the integrals in the line before. With `is_rival`, text that
    has a doubt is read in its less usual way.

    >>> parse_claim("sqrt(x)^2").value
    Piecewise((x, x >= 0))
    """
    parser = CaseParser(formula, names, is_claim=True)
    parser.earlier, parser.is_rival = earlier, is_rival
    return _read(parser)


def _read(parser: CaseParser) -> Typed:
    expr = read_all(parser, parser.lone_formula)
    if expr.has(sp.nan, sp.zoo):
        raise ModelError(f"cannot read {quoted(parser.text)}: it is undefined, like 1/0")
    return Typed(expr, parser.lists, parser.has_cases, tuple(parser.integrated), parser.doubt)


def read_all(parser: ArithmeticParser, rule: Callable[[], Parsed]) -> Parsed:
    """Read a parser's whole text by one of its rules. Every grammar starts here.

    Ambiguous text is refused first, the time is capped, and any failure is a `SymmopError`.

    >>> parser = CaseParser("0 < x < 1", [])
    >>> read_all(parser, parser.condition)
    (0 < x) & (x < 1)
    """

    def read() -> Parsed:
        text, tokens, names = parser.text, parser.tokens, parser.names
        # A check can afford to read on, since it knows which names only one side has.
        hidden = () if parser.is_claim else hidden_variables(text, tokens, names)
        for index, reason in chain(misreadings(parser), hidden):
            parser.index = index
            parser.fail(reason)
        value = rule()
        parser.expect("")
        return value

    try:
        return in_time(read, "reading the formula", "formula_seconds")
    except SymmopError:
        raise
    except (
        TypeError,
        ValueError,
        ArithmeticError,
        LookupError,
        NotImplementedError,
        sp.BasePolynomialError,
    ):
        # SymPy's own refusals: a wrong count of arguments, a comparison with 1/0, and so on.
        parser.fail("this is not valid mathematics")


def letters_in(formulas: Iterable[str]) -> set[str]:
    """The single letters that are variables in these formulas. They tell us that ``xy`` is x·y.

    A letter that stands only before brackets may be a function, and is left out.

    >>> sorted(letters_in(["xy + x", "f(2y)", "st - ts", "mu"]))
    ['s', 't', 'x', 'y']
    """
    formulas = list(formulas)
    typed = {name for formula in formulas for name in names_in(formula, ())}
    products = [name for name in typed if len(name) == 2 and name[::-1] in typed - {name}]
    products += [name for name in typed if set(name) <= set("abcpqxyz")]
    products += [name for name in typed if re.fullmatch("[α-ω][a-z]|[a-z][α-ω]", name)]
    products += [
        t.text
        for f in formulas
        for t in _tokens(f, ())
        if t.kind == "differential" and not t.text[1:]
    ]
    letters = {name for name in typed if len(name) == 1}.union(*products)
    letters = {name for name in letters if is_normalized("NFKC", name) and name not in WORDS}
    return letters & set().union(*(lone_names(_tokens(formula, letters)) for formula in formulas))


def variables_in(formulas: Iterable[str]) -> list[str]:
    """The variables of these formulas, sorted: single letters, and names that have two spellings.

    >>> variables_in(["theta + x_1", "θ half xy"])
    ['theta', 'x', 'x_1', 'y', 'θ']
    """
    formulas = list(formulas)
    typed = {name for formula in formulas for name in names_in(formula, ())}
    typed -= LETTERS.keys() - set().union(*(lone_names(_tokens(f, ())) for f in formulas))
    spelled = {name for name in typed if plain_spelling(name) != name and not is_like_a_word(name)}
    plain = typed & {*GREEK, *map(plain_spelling, spelled)}
    return sorted(letters_in(formulas) | spelled | plain)


def words_in(formula: str, names: Iterable[str]) -> set[str]:
    """The words in a formula that would become variables only because they mean nothing else.

    >>> words_in("half x + x0 + sigma + `rate`", [])
    {'half'}
    """
    names, formula = {*names, *LETTERS, "lim"}, plain_text(formula)
    bare = (t for t in _tokens(formula, names) if t.kind == "name" and formula[t.position] != "`")
    return {token.text for token in bare if is_like_a_word(token.text)} - (names - {"i", "I"})


def names_in(formula: str, names: Iterable[str]) -> set[str]:
    """The variables that a formula holds. `names` say which letters side by side are a product."""
    return {token.text for token in _tokens(formula, names) if token.kind == "name"}


def _tokens(formula: str, names: Iterable[str]) -> list[Token]:
    return _remembered_tokens(formula, tuple(sorted(names)))


@lru_cache(maxsize=256)
def _remembered_tokens(formula: str, names: tuple[str, ...]) -> list[Token]:
    with suppress(ModelError):  # parse will say what is wrong with it
        return list(tokenize(plain_text(formula), names, WORDS))
    return []
