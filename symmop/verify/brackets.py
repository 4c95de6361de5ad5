"""Finding the signs of a text that stand outside all brackets."""

import re
from functools import lru_cache


@lru_cache(maxsize=256)
def outside_brackets(text: str) -> str:
    """The text with an underscore for each character that is in brackets or backticks.

    >>> outside_brackets("P(X = 1) = `a,b`")
    'P(_____) = `___`'
    """
    level, is_quoted, kept = 0, False, []
    for char in text:
        is_quoted ^= char == "`"
        level -= not is_quoted and char in ")]}"
        kept.append("_" if level > 0 or (is_quoted and char != "`") else char)
        level += not is_quoted and char in "([{"
    return "".join(kept)


def split(text: str, pattern: str) -> list[str]:
    """The pieces of a text between the matches that are outside brackets."""
    ends = [end for found in re.finditer(pattern, outside_brackets(text)) for end in found.span()]
    spans = zip([0, *ends[1::2]], [*ends[::2], len(text)], strict=True)
    return [text[start:end].strip() for start, end in spans]
