"""A typed line, cut into the formulas that it links: ``so f(x) = a = b ≈ c.``

Nothing is read as mathematics here. Signs count only outside brackets.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symmop.core.limits import require
from symmop.core.parsing.arithmetic import CALLS
from symmop.core.parsing.latex import plain_text
from symmop.core.parsing.relations import EITHER_SIGN, NO_SOLUTION
from symmop.verify.brackets import outside_brackets, split

#: The links between two formulas, from the strongest to the weakest.
SIGNS = ("=", "≈", "∝")

_LINK = r"(?<![<>=!])==?(?![=>])|[≈≃∝~∼]"
_SO = (
    r"⇒|⟹|⇔|<=>|=>|∴|\b(?i:(?:and )?(?:so|hence|thus|therefore|then))\b[,:]?"
    r"|(?<=\S) (?:which )?(?:gives|implies)(?= [^=]{1,40}=)|\bi\.e\."
)
_FULL_STOP = r"(?<=[^.]\.)(?<!^\d\.) (?=[A-Z])"
_CASES = r"\b(?:if|for|when|where|on)\b|[,;:\n]"
_RELATION = r"[<>≤≥≠∈∉∧∨¬]|!=|^not ?\(|\b(?:and|or|in)\b"
_ONE_CASE = re.compile(r"[^;]*?(?:[,;]\s*(?:and\s+)?0,?\s*(?:otherwise|elsewhere|else))?\s*")
_VALUES = re.compile(r"\w+\s*[=≈][^=,;<>≤≥]+(?:,(?: |(?=-))(?:[^\w=<>≤≥∈]|[\d_π]|sqrt|pi)+)+")
_REPR = re.compile(r"<(?:\w[\w ]* of [^:]*: |(?=\w+ ~))(.*)>", re.S)
#: A name, perhaps with an index, a dash and arguments: h3, f'(x), E[X^2] or f_(X|Y)(x).
_LABEL = re.compile(r"(?:(?:log|ln) (?=L\b))?[^\W\d]\w*'*(?:\s*(?:\(_*\)|\[_*\]|\{_*\}))*")
#: An estimate, which stands for its parameter.
_ESTIMATE = re.compile(r"^`(\w+)hat`(?= ?[=≈])|^(\w)\u0302(?= ?[=≈])")
_TAG = re.compile(r"^\((\d)\) |(?<=[\w)\s]) \((\d)\)$")
_LEIBNIZ = re.compile(r"\bd(\w)/d(\w)\b|\(\(d ?(\w)\)/\(d ?(\w)\)\)")
_ALL_COUNTS = re.compile(r"= ?(?=0, ?1,|1, ?2,)(\d)(?:, ?\d){1,5}, ?(?:\.\.\.|…)$")


class Part(NamedTuple):
    """A formula, with the sign that links it to the one before, and the number of its line."""

    sign: str
    value: object
    line: int = 0
    has_words: bool = False  # whether words go with it, which may say why it differs
    opens_a_part: bool = False


Chain = list[Part]


def lines_of(text: str) -> list[str]:
    """The lines of a text, without LaTeX. In a display or an environment, only \\\\ ends one."""
    require("formula_length", len(text), "the formula")
    rows, level, in_display = [""], 0, False
    for row in text.splitlines():
        rows[-1] += f" {row}"
        level += sum(map(row.count, ("\\begin", "\\[", "{")))
        level -= sum(map(row.count, ("\\end", "\\]", "}")))
        in_display ^= row.count("$") % 2 == 1 or row.count("$$") % 2 == 1
        if not in_display and (level <= 0 or "\\" not in text):
            rows.append("")
    plain = re.sub(r"\n ?(?=\+)", " ", "\n".join(map(plain_text, rows)))  # A long sum goes on.
    return [line.strip() for line in plain.splitlines() if line.strip()]


def chains_of(lines: Sequence[object]) -> list[Chain]:
    """The statements of some lines. One that starts with a sign, or has none, goes on the last."""
    from symmop.verify.prose import is_idle, is_prose

    numbered = enumerate(_with_primes(_without_tags(lines)))
    found = [chain for number, line in numbered for chain in statements(line, number)]
    remarks = [not c[1:] and isinstance(c[0].value, str) and is_prose(c[0].value) for c in found]
    chains: list[Chain] = []
    for index, (first, *rest) in enumerate(found):
        is_closing = all(remarks[index:])
        if remarks[index] and (chains or not is_closing) and is_idle(str(first.value), is_closing):
            continue
        if index and remarks[index - 1]:
            opens = first.opens_a_part or found[index - 1][0].opens_a_part
            first = first._replace(has_words=True, opens_a_part=opens)
        is_bare = not (rest or is_relation(first.value) or (chains and _calls(first, chains[-1])))
        if chains and (first.sign or is_bare) and not is_relation(chains[-1][0].value):
            chains[-1] += [first._replace(sign=first.sign or "bare"), *rest]
        else:
            chains.append([first, *rest])
    return chains


def _calls(part: Part, chain: Chain) -> bool:
    """Whether a formula applies the function that a chain defines, as F(1) does after F(x) = x."""
    head = re.fullmatch(r"(\w+)\(\w\)", str(chain[0].value)) if chain[1:] else None
    is_defined = head and head[1] not in CALLS and chain[1].line == chain[0].line
    return bool(head and is_defined and re.search(rf"\b{head[1]}'*\(", str(part.value)))


def _without_tags(lines: Sequence[object]) -> list[object]:
    """The lines without the tags of their equations, if those run (1), (2) and so on."""
    tags = [_TAG.search(line) if isinstance(line, str) else None for line in lines]
    numbers = [int(tag[1] or tag[2]) for tag in tags if tag]
    if not numbers[1:] or numbers != list(range(1, len(numbers) + 1)):
        return list(lines)
    return [_TAG.sub("", tag.string, 1) if tag else x for x, tag in zip(lines, tags, strict=True)]


def _with_primes(lines: Sequence[object]) -> Iterator[object]:
    """The lines with F'(x) for dF/dx, once a line has begun with F(x)."""
    functions: set[tuple[str, ...]] = set()

    def primed(found: re.Match[str]) -> str:
        name, x = filter(None, found.groups())
        return f"{name}'({x})" if (name, x) in functions else found[0]

    for line in lines:
        if isinstance(line, str) and functions:
            line = _LEIBNIZ.sub(primed, plain_text(line))
        functions.update(re.findall(r"(\w)\((\w)\) ?=", line) if isinstance(line, str) else ())
        yield line


def statements(line: object, number: int = 0) -> Iterator[Chain]:
    """The chains of linked formulas in a line. The first sign of a chain may be empty.

    >>> [[part[:2] for part in chain] for chain in statements("so c = 1/3 ≈ 0.33.")]
    [[('', 'c'), ('=', '1/3'), ('≈', '0.33')]]
    """
    from symmop.verify.prose import is_prose, sentence

    if not isinstance(line, str):
        yield [Part("", line, number)]
        return
    text = "\n".join(" ".join(row.split()) for row in plain_text(line).splitlines() if row.strip())
    text = re.sub(r"\n(?=[=≈∝+](?!>))", " ", text)
    text = _ALL_COUNTS.sub(r">= \1", _REPR.sub(r"\1", text) if _REPR.fullmatch(text) else text)
    pieces = [piece for piece in split(text, f"{_SO}|{_FULL_STOP}") if piece]
    are_statements = all(re.search(_LINK, p) or is_relation(p) or is_prose(p) for p in pieces)
    is_cut = pieces and (are_statements or not pieces[1:])
    for index, piece in enumerate(pieces if is_cut else [text]):
        said = sentence(re.sub(r"(?<!\.)[.,;]$", "", piece))
        if is_prose(said.text):
            yield [Part("", said.text, number, opens_a_part=said.opens_a_part)]
            continue
        first, *rest = _chain(_ESTIMATE.sub(r"\1\2", said.text), number)
        if said.is_new and not rest and not is_relation(first.value):
            rest = [first._replace(sign=first.sign or "=")]
            first = Part("", f"quantity_{number}_{index}", number)
        yield [first._replace(has_words=said.has_words, opens_a_part=said.opens_a_part), *rest]


def listed_statements(chain: Chain) -> list[Chain]:
    """The items of a line such as ``n = 10, p = 0.3``, if each has a label of its own."""
    if chain[1:] or not is_relation(chain[0].value):
        return []
    listed = [_chain(item, chain[0].line) for item in split(str(chain[0].value), r",? and |[,;]")]
    labels = {each[0].value for each in listed if each[1:] and is_label(each[0].value)}
    return listed if len(labels) == len(listed) else []


def _chain(text: str, number: int) -> list[Part]:
    if len(sides := split(text, "[~∼]")) == 2 and sides[0]:
        return [Part("", sides[0], number), Part("~", sides[1], number)]
    bare = outside_brackets(text)
    cases = re.search(_CASES, bare)
    head, tail = (text[: cases.start()], f" {text[cases.start() :]}") if cases else (text, "")
    if is_relation(text):
        return [Part("", text, number)]
    signs = ["", *re.findall(_LINK, outside_brackets(head))]
    *formulas, last = split(head, _LINK)
    if formulas and is_label(formulas[0]):  # which each case may repeat
        tail = re.sub(rf"(?:(?<=[,;\n])|(?<= and))\s*{re.escape(formulas[0])}\s*=", " ", tail)
    # In "a = b for x > 0" the condition is on both formulas.
    is_shared = len(split(tail, r"\b(?:if|for|when|else)\b")) <= 2 and _ONE_CASE.fullmatch(tail)
    formulas = [f + tail if is_shared and f and not is_label(f) else f for f in formulas]
    spelled = ({"==": "=", "≃": "≈"}.get(sign, sign) for sign in signs)
    parts = [Part(*pair, number) for pair in zip(spelled, [*formulas, last + tail], strict=True)]
    return parts if parts[0].value or not parts[1:] else parts[1:]


def is_relation(value: object) -> bool:
    """Whether a text is an inequality, or several equations such as ``x = 1 or x = 2``."""
    if not isinstance(value, str):
        return False
    if NO_SOLUTION.fullmatch(value) or EITHER_SIGN.search(value):
        return True
    first, *others = split(value, _CASES)
    if re.search(_RELATION, outside_brackets(first)):
        return True
    # In "x = 1, x = 2" every item is an equation. In "1, x = 2; 0, x = 3" some are values.
    items = split(value, "[,;]")
    are_equations = all(len(split(item, _LINK)) > 1 for item in items)
    # In "x = 1, 2" the values share a name.
    are_equations |= bool(_VALUES.fullmatch(outside_brackets(value)))
    return bool(others) and len(items) == len(others) + 1 and are_equations


def is_label(value: object) -> bool:
    """Whether a text has the shape of a name for a formula, such as ``h3`` or ``E[X^2]``."""
    return isinstance(value, str) and _LABEL.fullmatch(outside_brackets(value)) is not None


def entries(text: str) -> dict[tuple[str, ...], str] | None:
    """The rows of a typed table, or ``None`` if the text is not one.

    >>> entries("low: 4/9, P(W = high) = 5/9.")
    {('low',): '4/9', ('high',): '5/9'}
    """
    rows = {}
    for item in items(text):
        item = re.sub(r"^([^\W\d]\w+) (?=[\d.]+(?:/\d+|%)?$)", r"\1: ", item)  # as in "low 0.4"
        key, *values = split(item, rf":|->|→|{_LINK}")
        inside = re.fullmatch(r"(?:P|Pr|p)?\s*[(\[](.*)[)\]]", key)
        states = split(split(inside[1], r"\|")[0], ",") if inside else [key]
        key_states = tuple(split(state, "=")[-1].strip("'\"`") for state in states)
        if not values or key_states in rows:
            return None
        rows[key_states] = item[len(key) :].lstrip().removeprefix("->").lstrip(":→= ")
    return rows


def items(text: str) -> list[str]:
    """The items of a typed list, which may stand in brackets."""
    text = re.sub(r"^<Explanation (\{.*\}), log .*>$", r"\1", plain_text(text))
    text = _REPR.sub(r"\1", text).removesuffix(".")
    if re.fullmatch(r"[(\[{]_*[)\]}]", outside_brackets(text)):
        text = text[1:-1]
    return [item for item in split(text, r"[,;\n]|\band\b") if item]
