"""Typed mathematics, cut into numbers, names and signs."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, NoReturn

from symmop.core.digits import DECIMAL
from symmop.core.errors import ModelError, quoted
from symmop.core.parsing.spelling import GREEK, GREEK_LETTERS, by_spelling, plain_spelling

BRACKETS = {"(": ")", "[": "]", "{": "}"}
_SPELLINGS = {
    "−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/", "**": "^", "==": "=",
    "≤": "<=", "≥": ">=", "≠": "!=", "&": "and", "∧": "and", "∨": "or", "∈": "in",
    "when": "if", "for": "if", "where": "if", "else": "otherwise", "elsewhere": "otherwise",
    "\n": ";", "->": "→", "int": "∫", "<>": "!=", "—": "-", "‐": "-", "‑": "-", "∗": "*", "∙": "*",
    "•": "*", "∕": "/", "⁄": "/", "^+": "⁺", "^(+)": "⁺", "^-": "⁻", "^(-)": "⁻",
}  # fmt: skip
_KEYWORDS = {"if", "otherwise", "and", "or", "in", "on", *filter(str.isalpha, _SPELLINGS)} - {"int"}
_NEVER_PRODUCTS = {name for name in GREEK_LETTERS.values() if len(name) > 2} | {"const", "choose"}
_COEFFICIENT = re.compile(r"[^\W\d_](?:_?[0-9]+)?")  # a, ρ, b1 or b_1
_ABBREVIATIONS = {"sd", "se", "df", *GREEK}
_ADVICE = {
    "\\": "this LaTeX command is not known",
    "…": "the formula is cut short; give all of it",
    **dict.fromkeys("'′’∂", "write a derivative as diff(..., x)"),
}
_FRACTIONS = "¼-¾⅐-⅞"
_SCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻₀₁₂₃₄₅₆₇₈₉₋", "0123456789-" * 2)
_TOKEN = re.compile(
    rf"(?P<number>{DECIMAL})|(?P<one>[𝟙𝟏])|`(?P<name>[^`]+)`|(?P<fraction>[{_FRACTIONS}])"
    r"|(?P<raised>⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)|(?P<lowered>₋?[₀-₉]+)"
    r"|(?P<sign>\*\*|[<>=!]=|<>|\|_|->|int(?=_(?:[-({0-9]|\w\^))|\^\([-+]\)|\^[-+](?=\)|$)"
    r"|[-+*/^()\[\]{},;:<>=|&!%°⁺⁻_−–—‐‑×·⋅∗∙•÷∕⁄≤≥≠∧∨∈∫∑∏→\n])|(?P<space>\s)"
    rf"|(?P<word>π(?!_?[0-9])|[∞√∛]|[^\W\d_](?:(?!_[({{\[])[^\W⁰¹²³⁴⁵⁶⁷⁸⁹{_FRACTIONS}])*)"
)
_VARIABLE = rf"(?P<variable>`[^`]+`|(?:{'|'.join(GREEK)}|[^\W\d_])(?:_?[0-9₀-₉]+)?)"
_DERIVATIVE = re.compile(
    rf"(?<!\w)[d∂](?P<order>\^[2-9]|\^\([2-9]\)|[²³])?\s*/\s*[d∂]\s?{_VARIABLE}"
    r"(?(order)(?P=order)|(?!\w))"
)
_DIFFERENTIAL = re.compile(rf"(?<!an)d\s?{_VARIABLE}(?=d|[^\w(]|$)")
#: A function run together with its argument or its base, as in ln2, sinx and log_2.
_RUN_TOGETHER = re.compile(r"(sin|cos|tan|ln|log|exp|sqrt)(?=(\d+[xyzθ]?|[xyzθ]|_[0-9e]+)$)")
_ARGUMENT_FOLLOWS = re.compile(r"\s*(?:[(\[{|`^_²³\w.∞√∛]|⁻¹)")


class Token(NamedTuple):
    """A "number", a "name" (a variable), a "word" (a function or constant), a "sign" or the "end".

    A "differential" is dx and a "derivative" is d/dx. The text of both is the name x.
    """

    kind: str
    text: str
    position: int


def tokenize(formula: str, names: Iterable[str], words: Mapping[str, str]) -> Iterator[Token]:
    """Cut a formula into tokens. `names` are variables, and `words` are constants and "call"s.

    A name wins over a word with the same spelling. If x and y are names, ``xy`` is two tokens.
    """
    names = tuple(names)
    kinds = dict.fromkeys(words, "word") | dict.fromkeys(names, "name")
    spellings = by_spelling(names)
    # A name such as "x 1" may stand without its backticks, unless it looks like a formula.
    odd = sorted((n for n in names if re.fullmatch(r"[^\W\d][\w .$]*[ .$]\w*", n)), key=len)
    operators, position = _operators(formula, kinds, spellings), 0
    while position < len(formula):
        literal = next((n for n in reversed(odd) if formula.startswith(n, position)), None)
        while operators and operators[-1][0].position < position:
            operators.pop()
        stop = operators[-1][0].position if operators else len(formula)
        if literal or stop == position:
            token, end = operators.pop() if not literal else (None, position + len(literal))
            order = re.match(r"[d∂]\^?\(?(\d)\)?\s*/", _plain(formula[position:end]))
            yield from [token or Token("name", literal or "", position)] * int(
                order[1] if order else 1
            )
            position = end
            continue
        match = _TOKEN.match(formula, position, len(formula) if formula[position] == "`" else stop)
        if match is None or match.lastgroup is None:
            _refuse(formula, position, _ADVICE.get(formula[position]))
        kind, found, end = match.lastgroup, match[match.lastgroup], match.end()
        if kind == "word" and found not in kinds and (call := _RUN_TOGETHER.match(found)):
            found, end = call[1], position + call.end()
        if kind in ("raised", "lowered"):
            yield from _spell_out(
                f"{'^_'[kind == 'lowered']}({found.translate(_SCRIPTS)})", position
            )
        elif kind == "fraction":
            if re.search(r"[0-9]\s*$", formula[max(position - 9, 0) : position]):
                _refuse(formula, position, "write a mixed number as a sum, such as (2 + 1/2)")
            yield from _spell_out(f"({_plain(found).replace('⁄', '/')})", position)
        elif kind == "word" and found not in kinds and _is_choose(formula, position, end):
            yield Token("sign", "choose", position)
            end = position + 1 if found != "choose" else end
        elif kind == "sign" or (kind == "word" and found in _KEYWORDS and found not in kinds):
            yield Token("sign", _SPELLINGS.get(found, found), position)
        elif words.get(found) == "call" and not _ARGUMENT_FOLLOWS.match(formula, end):
            yield Token("name", found, position)
        elif kind == "word":
            yield from _letters(formula, position, end, kinds, spellings)
        elif kind != "space":
            yield Token("number", "1", position) if kind == "one" else Token(kind, found, position)
        position = end
    yield Token("end", "", position)


def _operators(
    formula: str, kinds: Mapping[str, str], spellings: Mapping[str, str]
) -> list[tuple[Token, int]]:
    """Each d/dx, and beside an integral sign each dx, with its end. The last comes first."""
    found = [("derivative", match) for match in _DERIVATIVE.finditer(formula) if "d" not in kinds]
    if re.search(r"∫|\bint_", formula):
        taken = {
            i for w in re.finditer(r"\w\w+", formula) if w[0] in kinds for i in range(*w.span())
        }
        found += [
            ("differential", m) for m in _DIFFERENTIAL.finditer(formula) if m.start() not in taken
        ]
    operators = []
    for kind, match in found:
        typed = match["variable"].strip("`")
        operators.append(
            (Token(kind, _known(typed, kinds, spellings) or typed, match.start()), match.end())
        )
    return sorted(operators, key=lambda pair: -pair[0].position)


def _is_choose(formula: str, start: int, end: int) -> bool:
    """Whether a word is the middle of ``5 choose 2`` or of ``5C2``."""
    word, before = formula[start:end], formula[max(start - 9, 0) : start]
    if word == "choose":
        return bool(re.search(r"[\w)]\s*$", before))
    return bool(re.fullmatch("C[0-9]+", word) and re.search(r"[0-9]$", before))


def _letters(
    formula: str, start: int, end: int, kinds: Mapping[str, str], spellings: Mapping[str, str]
) -> Iterator[Token]:
    """The names and words in a run of letters."""
    found = formula[start:end]
    styles = [unicodedata.decomposition(letter).partition(" ")[0] for letter in found]
    if "<super>" in styles and found not in kinds:
        _refuse(formula, start + styles.index("<super>"), "write a power with ^")
    plain = found if "<sub>" in styles and _plain(found) not in kinds else _plain(found)
    parts = _split(found, kinds, spellings) or _split(plain, kinds, spellings)
    is_raised = formula.startswith(("^", "**"), end)
    shape = "".join(
        "f" if kinds.get(p) == "word" and p[2:] else "x" if p in "xyzθ" else "a" for p in parts
    )
    if re.search("f(?!x?$|xf)", shape):  # sinxcosx is clear, and cosxy is not.
        _refuse(formula, start, f"write a function with brackets, or `{found}` for a variable")
    for part in parts or _with_coefficient(plain, kinds, spellings, is_raised) or [found]:
        known = _known(part, kinds, spellings) or part
        yield Token(kinds.get(known, "name"), known, min(start, end - 1))
        start += len(part)


def _refuse(formula: str, position: int, advice: str | None) -> NoReturn:
    raise ModelError(
        f"cannot read {quoted(formula)}: {formula[position]!r} at character {position + 1} "
        + (f"is not understood; {advice}" if advice else "has no meaning in a formula")
    )


def _spell_out(formula: str, position: int) -> Iterator[Token]:
    """The tokens of a formula that one character stands for, such as ``(1/2)`` for ½."""
    return (t._replace(position=position) for t in tokenize(formula, (), {}) if t.kind != "end")


def _plain(typed: str) -> str:
    """Text without the italics and subscripts of a word processor."""
    return unicodedata.normalize("NFKC", typed)


def _known(typed: str, kinds: Mapping[str, str], spellings: Mapping[str, str]) -> str | None:
    """The known word or name that was typed, perhaps in another spelling."""
    return typed if typed in kinds else spellings.get(plain_spelling(typed))


def _split(word: str, kinds: Mapping[str, str], spellings: Mapping[str, str]) -> list[str]:
    """Split a word into known names, taking the longest first. The list is empty if that fails."""
    if _known(word, kinds, spellings) or word in _NEVER_PRODUCTS:
        return [word]
    parts, rest = [], word
    while rest and len(word) <= 40:
        heads = (rest[:length] for length in range(len(rest), 0, -1))
        head = next((head for head in heads if _known(head, kinds, spellings)), None)
        if head is None:
            return []
        parts.append(head)
        rest = rest[len(head) :]
    return parts if any(kinds.get(part) != "word" for part in parts) else []


def _with_coefficient(
    word: str, kinds: Mapping[str, str], spellings: Mapping[str, str], is_raised: bool
) -> list[str]:
    """The word as one new letter times known letters, as a book reads ``aX`` or ``cxe^(-x)``."""
    coefficient = _COEFFICIENT.match(word)
    if coefficient is None or word in _ABBREVIATIONS:
        return []
    parts = _split(word[coefficient.end() :], kinds, spellings)
    factors = parts[:-1] if is_raised and parts[-1:] == ["e"] else parts
    # A Latin letter before a longer name may make a word of its own, as in "wage" beside "age".
    are_letters = all(map(_COEFFICIENT.fullmatch, factors)) or not coefficient[0].isascii()
    are_names = all(_known(f, kinds, spellings) and kinds.get(f) != "word" for f in factors)
    return [coefficient[0], *parts] if factors and are_letters and are_names else []


class Cursor:
    """A place in the tokens of a formula, from which a parser looks ahead and moves on."""

    def __init__(self, formula: str, tokens: Iterable[Token]) -> None:
        self.text, self.tokens, self.index = formula, list(tokens), 0

    @property
    def next(self) -> Token:
        return self.tokens[self.index]

    def peek(self, steps: int) -> Token:
        """The token so many steps after the next one, or before it."""
        return self.tokens[min(self.index + steps, len(self.tokens) - 1)]

    def was(self, *signs: str) -> bool:
        """Whether the token that was read last is one of these signs."""
        return self.index > 0 and self.peek(-1).kind == "sign" and self.peek(-1).text in signs

    def sees(self, *signs: str) -> bool:
        """Whether the next token is one of these signs. The empty sign is the end of the text."""
        return self.next.kind in ("sign", "end") and self.next.text in signs

    def accept(self, *signs: str) -> str | None:
        """Move past the next token and return it, if it is one of these signs."""
        if not self.sees(*signs):
            return None
        found = self.next.text
        self.index += self.next.kind != "end"
        return found

    def expect(self, *signs: str) -> str:
        """Like `accept`, but any other token is an error."""
        found = self.accept(*signs)
        if found is None:
            self.fail(f"expected {' or '.join(repr(s) if s else 'the end' for s in signs)}")
        return found

    def fail(self, reason: str) -> NoReturn:
        """Raise an error that points at the next token."""
        place = f"character {self.next.position + 1}" if self.next.text else "its end"
        raise ModelError(f"cannot read {quoted(self.text)} at {place}: {reason}")

    def is_attached(self) -> bool:
        """Whether the next token follows the last with no space between."""
        return not self.text[self.next.position - 1].isspace()

    def signs_ahead(self) -> Iterator[str]:
        """The signs that come after the next token."""
        return (token.text for token in self.tokens[self.index + 1 :] if token.kind == "sign")

    def signs_inside(self, bracket: int) -> Iterator[str]:
        """The signs in the bracket that opens at a token, without those in deeper brackets."""
        level = 0
        for kind, found, _ in self.tokens[bracket:]:
            level += kind == "sign" and (found in BRACKETS) - (found in BRACKETS.values())
            if level == 0:
                return
            if kind == "sign" and level == 1:
                yield found
