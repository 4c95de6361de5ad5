"""Text that the grammar could read, but that its writer may well mean otherwise.

``f(x)`` is not f times x, and ``dx`` is no variable. Such text is refused with what to type.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from symmop.core.errors import quoted
from symmop.core.parsing.arithmetic import CALLS, COMPARISONS, ArithmeticParser
from symmop.core.parsing.lexer import Token
from symmop.core.parsing.spelling import GREEK, plain_spelling

# Before a bracket, these are taken as numbers without other evidence.
_COEFFICIENTS = {"a", "b", "c", "k", *GREEK - {"phi", "psi", "delta", "gamma", "zeta"}}
_FUNCTION_LETTERS = {*"fghFGHPEN", "phi", "psi"}  # which are in doubt even before a space
# These patterns are matched against the shapes of tokens: 0 is a number, and x a name or word.
_POWER = r"(?:\^-?0|\^\(-?0\))"
_BRACKET = re.compile(rf"{_POWER}?[(\[{{]")
_ARGUMENT = re.compile(rf"(?:{_POWER}(?!...\^)|(?!.0.\^[(x]))[(\[{{][x0][)\]}}]")  # not θ(0.1)^θ


def lone_names(tokens: Sequence[Token]) -> set[str]:
    """The names that stand somewhere with no bracket after them, and so are not functions."""
    shapes = _shapes(tokens)
    names = ((index, token) for index, token in enumerate(tokens) if token.kind == "name")
    return {token.text for index, token in names if not _BRACKET.match(shapes, index + 1)}


def is_like_a_word(name: str) -> bool:
    """Whether a name may be something else than one variable, as ``half`` and ``i`` may."""
    stem = re.sub(r"_\w+$|\d+$", "", name)
    is_plain = len(stem) <= 1 or stem.lower() in GREEK
    return name in ("i", "I") or not is_plain


def misreadings(parser: ArithmeticParser) -> Iterator[tuple[int, str]]:
    """Find the tokens that may be meant otherwise. Yield the index of each, with advice."""
    formula, tokens, names = parser.text, parser.tokens, parser.names
    shapes = _shapes(tokens)
    letters = {name for name in lone_names(tokens) if len(name) == 1}
    variables = {*names, *letters}
    typed = variables | {token.text for token in tokens if token.kind == "name"}

    def is_a_call(index: int) -> bool:
        kind, found, _ = tokens[index]
        if found.lower() in CALLS or found in ("Eq", "Ne") or parser.letter_as_function(index):
            return False
        after, is_attached = (
            shapes[index + 1],
            not formula[tokens[index + 1].position - 1].isspace(),
        )
        is_indicator = found == "I" and not COMPARISONS.keys().isdisjoint(
            parser.signs_inside(index + 1)
        )
        is_limit = re.search(r"_-?(?:[x0]|\(.*\))\^-?$", shapes[:index]) and after in "([{"
        if is_indicator or is_limit:
            return False
        is_factor = found in variables or plain_spelling(found) in _COEFFICIENTS
        is_factor |= kind == "word" and found != "E"
        is_apart = not is_attached or shapes[index - 1] == "^"
        is_factor |= len(found) == 1 and is_apart and plain_spelling(found) not in _FUNCTION_LETTERS
        is_call = after in "([{" and (not is_factor or (found, after) == ("E", "["))
        return is_call or (is_attached and _ARGUMENT.match(shapes, index + 1) is not None)

    for index, (kind, found, position) in enumerate(tokens):
        reason = None
        if kind == "number":
            reason = _in_number(found, formula[position + len(found) :], names)
        elif kind == "name" and formula[position] != "`":
            reason = None if found in names else _in_name(found, variables, typed)
            differential = re.compile(r"(?<![^\W\d])d(\w)\b").match(formula, position)
            if differential and differential[0] not in names and differential[1] in typed:
                x = differential[1]
                reason = (
                    f"d{x} is a differential only in d/d{x} and after ∫; "
                    f"write d*{x} for a product, or `d{x}` for a variable"
                )
        if not reason and shapes[index] == "x" and shapes[index + 1] in "([{^" and is_a_call(index):
            reason = f"{quoted(found)} is not a known function; to multiply, write *"
        if reason:
            yield index, reason


def hidden_variables(
    formula: str, tokens: Sequence[Token], names: Collection[str]
) -> Iterator[tuple[int, str]]:
    """Find the new names that may hide a product with a variable. Yield each index, with advice.

    Taking ``abX`` for one parameter would silently cut the formula off from X.
    """
    spellings = sorted({*names, *map(plain_spelling, names)}, key=len, reverse=True)
    for index, (kind, word, position) in enumerate(tokens):
        if kind != "name" or word in names or formula[position] == "`":
            continue
        if "_" in word or not is_like_a_word(word):
            continue
        for name in spellings:
            before, found, after = word.rpartition(name)
            if found and (not before or not after or name.isupper()):
                product = "*".join(filter(None, [before, name, after]))
                yield index, f"write {product} for a product, or `{word}` for one parameter"


def _shapes(tokens: Sequence[Token]) -> str:
    """The tokens as a string for patterns to match: 0 for a number, x for a name, or the sign."""
    kinds = {"number": "0", "name": "x", "word": "x"}
    signs = (found if len(found) == 1 and kind == "sign" else " " for kind, found, _ in tokens)
    return "".join(kinds.get(token.kind, sign) for token, sign in zip(tokens, signs, strict=True))


def _in_number(number: str, rest: str, names: Collection[str]) -> str | None:
    parts = re.fullmatch(r"(.+)([eE])([-+])(\d+)", number)
    if parts and parts[2] in names:
        scale, name, sign, shift = parts.groups()
        decimal = f"{float(number):.15f}".rstrip("0").rstrip(".")
        way = decimal if len(number) < 7 and int(shift) < 7 else f"{scale}*10^({sign}{shift})"
        return (
            f"{number} is ambiguous, since {name} is a variable; "
            f"write {scale}*{name} {sign} {shift} or {way}"
        )
    if number.endswith(".") and rest.startswith("("):
        return "write a repeating decimal as a fraction, such as 1/3"
    return None


def _in_name(name: str, variables: Collection[str], typed: Collection[str]) -> str | None:
    power = re.fullmatch(r"(\w)([2-9])", name)
    if power and power[1] in variables and f"{power[1]}1" not in typed:
        return f"write {power[1]}^{power[2]} for a power, or `{name}` for a variable"
    return None
