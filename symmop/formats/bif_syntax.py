"""The syntax of BIF: blocks of statements, whose lists of words are split only when they are read.

A large file holds a million numbers, and a general parser would spend most of its time making a
token of each. Here one regular expression matches a whole statement.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NoReturn

from symmop.core.errors import ModelError, quoted

# The format treats commas and bars as white space. bnlearn writes names with brackets and spaces.
_COMMENT = r"//[^\n]*(?![^\n])|/\*[^*]*\*+(?:[^/*][^*]*\*+)*/"
_GAP = rf"[\s,|]*(?:(?:{_COMMENT})[\s,|]*)*"
_QUOTED, _SLASH, _LETTER = r'"[^"\n]*"', r"/(?![/*])", r'[^\s,|;(){}"/]'
_WORD = re.compile(rf"{_COMMENT}|({_QUOTED}|(?:{_LETTER}+|{_SLASH})+)")
_WORDS = rf'([^;(){{}}"/]*(?:(?:{_QUOTED}|{_SLASH}|{_COMMENT})[^;(){{}}"/]*)*)'
_NAMES = rf"{_GAP}(?={_QUOTED}|{_SLASH}|{_LETTER}){_WORDS}"
_PLAIN = rf"{_GAP}(\w+)"

#: The parts of each kind of statement.
_STATEMENTS = {
    "network": ["network", _WORDS, "{"],
    "variable": ["variable", _NAMES, "{"],
    "probability": ["probability", _GAP + r"\(", _NAMES, r"\)", _GAP + "{"],
    "type": ["type", _PLAIN, _GAP + r"\[", _PLAIN, _GAP + "]", _GAP + "{", _WORDS, "}", _GAP + ";"],
    "row": [r"\(", _WORDS, r"\)", _WORDS, ";"],
    "table": ["table", _WORDS, ";"],
    "default": ["default", _WORDS, ";"],
    "note": ["property", r'([^";]*(?:"[^"]*"[^";]*)*)', ";"],
    "close": ["}"],
    "end": [r"\Z"],
}
#: The kinds of statement that may follow each of these. A file starts as if a block had closed.
_NEXT = {
    "close": ["variable", "probability", "network", "end"],
    "network": ["note", "close"],
    "variable": ["type", "note"],
    "type": ["close", "note"],
    "probability": ["row", "close", "table", "default", "note"],
}
_GRAMMAR = {
    place: [(kind, re.compile("".join([_GAP, *_STATEMENTS[kind]])).match) for kind in kinds]
    for place, kinds in _NEXT.items()
}

#: The kind of a statement, and the text of its lists of words.
Statement = tuple[str, tuple[str, ...]]


def blocks(text: str) -> Iterator[tuple[int, list[Statement]]]:
    """Each block of a file, as the line of its first name and its statements, the head first.

    >>> list(blocks("probability (A) { table 0.5, 0.5; }"))
    [(1, [('probability', ('A',)), ('table', (' 0.5, 0.5',))])]
    """
    place, position, line, counted = "close", 0, 1, 0
    block: list[Statement] = []
    while True:
        for kind, match_at in _GRAMMAR[place]:  # noqa: B007
            if match := match_at(text, position):
                break
        else:
            _fail(text, position, place)
        position, place = match.end(), kind if kind in _NEXT else place
        if kind == "end":
            return
        if kind == "close":
            yield line, block
            block = []
        else:
            if not block:
                line, counted = line + text.count("\n", counted, match.start(1)), match.start(1)
            block.append((kind, match.groups()))


def words(text: str) -> list[str]:
    """The words of a list, without their quotes."""
    if '"' not in text and "/" not in text:
        return text.replace(",", " ").replace("|", " ").split()
    return [word.strip('"') for word in _WORD.findall(text) if word]


def phrases(text: str) -> list[str]:
    """The words of a list, where words with only spaces between them count as one name.

    bnlearn writes a name such as ``very high`` without quotes, and puts commas between names.
    """
    matches, found = [match for match in _WORD.finditer(text) if match[1]], words(text)
    joined = found[:1]
    for (before, match), word in zip(pairwise(matches), found[1:], strict=True):
        if text[before.end() : match.start()].strip(" "):
            joined.append(word)
        else:
            joined[-1] += f" {word}"
    return joined


def _fail(text: str, position: int, place: str) -> NoReturn:
    """Refuse the text where the statement that gets furthest goes wrong."""
    starts = (_STATEMENTS[k][:n] for k in _NEXT[place] for n in range(len(_STATEMENTS[k])))
    matches = (re.compile("".join([_GAP, *parts, _GAP])).match(text, position) for parts in starts)
    stop = max(match.end() for match in matches if match)
    if stop == len(text):
        line = text.rstrip().count("\n") + 1
        raise ModelError(f"line {line}: the text ends too early")
    line, column = text.count("\n", 0, stop) + 1, stop - text.rfind("\n", 0, stop)
    found = text[stop : stop + 30].partition("\n")[0]
    raise ModelError(f"line {line}, column {column}: syntax error at {quoted(found)}")
