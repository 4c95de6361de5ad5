"""A typed line, cut into the formulas that it links: ``so f(x) = a = b ≈ c.``

Nothing is read as mathematics here. Signs count only outside brackets.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from symmop.core.errors import SymmopError, quoted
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
#: A comma that would cut a number in two, as in 1 - 0,5 = 0,5, and start a statement with its end.
_DECIMAL_COMMA = re.compile(r"(?<![\w,.])\d+,\d+ ?%? ?[=≈]|^-?\d+,\d+ ?%?$")
_RELATION = r"[<>≤≥≠∈∉∧∨¬]|!=|^not ?\(|\b(?:and|or|in)\b"
_BOUND = r"[<>]=?|[≤≥≠]|!="
_JOINED = r"[,;±∧∨]|\b(?:and|or|in|if|for)\b"
_SUPPOSES = re.compile(
    r"(?:let|if|when|for|at|suppose|assum(?:e|ing)|try|similarly|second|third)\b"
)
_OPERATION = re.compile(
    r"(?!.*\b(?:positive|negative|root|since|because|must))"
    r".*\b(?:rearrang|simplif|divid|multipl|add|subtract|expand|factor|collect|solv|substitut"
    r"|squar|we get|we have)"
)
NUMBER = re.compile(r"-?[\d.]+(?:/\d+)?")
_IN_DOLLARS = re.compile(r"(?<= )\$([^$`]+)\$(?!\w)")
_ONE_CASE = re.compile(r"[^;]*?(?:[,;]\s*(?:and\s+)?0,?\s*(?:otherwise|elsewhere|else))?\s*")
_VALUES = re.compile(r"\w+\s*[=≈][^=,;<>≤≥]+(?:,(?: |(?=-))(?:[^\w=<>≤≥∈]|[\d_π]|sqrt|pi)+)+")
_REPR = re.compile(r"<(?:\w[\w ]* of [^:]*: |(?=\w+ ~))(.*)>", re.S)
#: A name, perhaps with an index, a dash and arguments: h3, f'(x), E[X^2] or f_(X|Y)(x).
_LABEL = re.compile(
    r"(?:(?:log|ln) (?=L\b|[fp]\()|d\w/(?=d\w$))?[^\W\d]\w*'*(?:\s*(?:\(_*\)|\[_*\]|\{_*\}))*"
)
#: An estimate, which stands for its parameter.
_ESTIMATE = re.compile(r"^`(\w+)hat`(?= ?[=≈])|^(\w)(?:\u0302|_\(?(?:MLE?|MAP)\)?)(?= ?[=≈])")
_SUBSTITUTION = re.compile(r"d?[a-z](?:/d[a-z])? = [^∫]*")
_TAG = re.compile(r"^\((\d)\) |(?<=[\w)\s]) \((\d)\)$")
_ALL_COUNTS = re.compile(r"= ?(?=0, ?1,|1, ?2,)(\d)(?:, ?\d){1,5}, ?(?:\.\.\.|…)$")


class Part(NamedTuple):
    """A formula, with the sign that links it to the one before, and the number of its line."""

    sign: str
    value: object
    line: int = 0
    words: str = ""  # those that go with it, in lower case
    opens_a_part: bool = False
    has_so: bool = False  # whether a word or a sign such as "so" and ⇒ stands before it

    @property
    def has_words(self) -> bool:
        """Whether words go with it, which may say why it differs."""
        return bool(self.words)

    @property
    def explains(self) -> bool:
        """Whether its words say more than which operation leads to it."""
        return self.has_words and not _OPERATION.match(self.words)

    @property
    def is_inferred(self) -> bool:
        """Whether the text says that it comes from the line before."""
        return self.has_so or bool(_OPERATION.match(self.words))

    @property
    def has_a_title(self) -> bool:
        """Whether its words name a list that it gives, as in "critical values: …"."""
        return bool(
            re.match(r"(?:[\w ]* )?(?:values|points|zeros|bounds|limits|ends):", self.words)
        )

    @property
    def supposes(self) -> bool:
        """Whether its words, such as "let" and "if", say that it is given."""
        return _SUPPOSES.match(self.words) is not None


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
    from symmop.verify.prose import STRIKES_OUT, is_idle, is_prose, without_restatement

    last = [without_restatement(x) if isinstance(x, str) else x for x in lines[-1:]]
    numbered = enumerate(_without_tags([*lines[:-1], *last]))
    found = [chain for number, line in numbered for chain in statements(line, number)]
    remarks = [not c[1:] and isinstance(c[0].value, str) and is_prose(c[0].value) for c in found]
    chains: list[Chain] = []
    for index, (first, *rest) in enumerate(found):
        is_closing = all(remarks[index:])
        if remarks[index] and chains and STRIKES_OUT.search(str(first.value)):
            chains[-1][0] = chains[-1][0]._replace(words="rejected")
            continue
        if remarks[index] and (chains or not is_closing) and is_idle(str(first.value), is_closing):
            continue
        if index and remarks[index - 1]:
            opens = first.opens_a_part or found[index - 1][0].opens_a_part
            words = f"{first.words} {found[index - 1][0].value}".strip().lower()
            first = first._replace(words=words, opens_a_part=opens)
        is_bare = not (rest or is_relation(first.value) or (chains and _calls(first, chains[-1])))
        # After a result, a formula that the next line works on starts a chain of its own.
        is_done = (
            chains and chains[-1][-1].sign in SIGNS and NUMBER.fullmatch(str(chains[-1][-1].value))
        )
        is_bare &= not ("∫" in str(first.value) and chains and _is_a_substitution(chains[-1]))
        is_bare &= not (is_done and found[index + 1 :] and found[index + 1][0].sign)
        if first.sign and "∫" in str(first.value):
            chains = _past_a_substitution(chains)
        if chains and (first.sign or is_bare) and not is_relation(chains[-1][0].value):
            chains[-1] += [first._replace(sign=first.sign or "bare"), *rest]
        else:
            chains.append([first, *rest])
    return chains


def _is_a_substitution(chain: Chain) -> bool:
    return _SUBSTITUTION.fullmatch(text_of(chain)) is not None


def _past_a_substitution(chains: list[Chain]) -> list[Chain]:
    """The statements with an integral moved below the lines, such as u = x², that interrupt it."""
    asides = [*takewhile(_is_a_substitution, reversed(chains))]
    rest = chains[: len(chains) - len(asides)]
    if not (rest and "∫" in str(rest[-1][-1].value)):
        return chains
    return [*rest[:-1], *reversed(asides), rest[-1]]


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
    text = re.sub(r"\n(?=[=≈∝+](?!>))", " ", _IN_DOLLARS.sub(r"\1", text).rstrip("✓ "))
    text = _ALL_COUNTS.sub(r">= \1", _REPR.sub(r"\1", text) if _REPR.fullmatch(text) else text)
    pieces = [piece for piece in split(text, f"{_SO}|{_FULL_STOP}") if piece]
    pieces = pieces or ["it follows"] * bool(text)  # A line may be a lone "so".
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
        first = first._replace(words=said.words, has_so=not text.startswith(piece))
        if said.reason:
            yield [Part("", said.reason, number, "suppose", said.opens_a_part)]
        yield [first._replace(opens_a_part=said.opens_a_part and not said.reason), *rest]


def listed_statements(chain: Chain) -> list[Chain]:
    """The items of a line such as ``n = 10, p = 0.3``, if each has a label of its own."""
    if chain[1:] or not is_relation(chain[0].value):
        return []
    listed = [_chain(item, chain[0].line) for item in split(str(chain[0].value), r",? and |[,;]")]
    labels = {each[0].value for each in listed if each[1:] and is_label(each[0].value)}
    if len(labels) < len(listed):
        return []
    return [[item[0]._replace(words=chain[0].words), *item[1:]] for item in listed]


def unmixed(chain: Chain) -> list[Chain]:
    """A line such as ``p ≤ 2/6 = 1/3`` as its inequalities and its chains of equal formulas."""
    first, text = chain[0], str(chain[0].value)
    signs = re.findall(_BOUND, bare := outside_brackets(text))
    if chain[1:] or not signs or not re.search(_LINK, bare) or re.search(_JOINED, bare):
        return [chain]
    runs = [_chain(run, first.line) for run in split(text, _BOUND)]
    found = [runs[0]] if runs[0][1:] else []
    for (before, run), sign in zip(pairwise(runs), signs, strict=True):
        bound = f"{before[-1].value} {sign} {run[0].value}"
        found += [[first._replace(value=bound, opens_a_part=False)], *[run] * bool(run[1:])]
    return found


def _chain(text: str, number: int) -> list[Part]:
    if len(sides := split(text, "[~∼]")) == 2 and sides[0]:
        return [Part("", sides[0], number), Part("~", sides[1], number)]
    bare = outside_brackets(text)
    if _DECIMAL_COMMA.search(bare):
        raise SymmopError(f"cannot read {quoted(text)}: write numbers with a decimal point")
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


def text_of(chain: Chain) -> str:
    """A chain as one text."""
    return " ".join(f"{part.sign.replace('bare', '=')} {part.value}" for part in chain).strip()
