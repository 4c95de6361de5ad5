"""Ways of writing that have one meaning, which the grammar spells differently."""

import re
from collections.abc import Callable, Collection

from symmop.core.parsing.spelling import GREEK


def _repeating(found: re.Match[str]) -> str:
    """0.1666… is 0.1 + 0.06 (1 + 1/10 + …)."""
    head, tail = found[1], re.sub(r"\D", "", found[2])
    places = len(head.partition(".")[2])
    return f"({head}0 + {tail}/({'9' * len(tail)}{'0' * places}))"


_NUMBER = r"(?<![\w.])"
_PERIOD = r"\\(?:overline|bar) ?\{\d+\}|\\dot\{\d\}(?:\d*\\dot\{\d\})?"
_IDIOMS: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"[⩽≦]|(?<![<>=])=<(?![<>=])": "<=",
    r"[⩾≧]": ">=",
    r"\bzero(?=,? (?:otherwise|elsewhere)\b)": "0",
    r"(?<=\))(?:₊|_\+|_[({]\+[)}])": "⁺",
    r"(∑|\\sum)_[({](\w) ?(?:>=|≥|\\geq?\b) ?(\w+)[)}](?!\^)": r"\1_{\2=\3}^∞ ",
    r"(?<=\bfor )all (?:real )?(\w)$": r"\1 in R",
    r"⌊": " floor(",
    r"⌈": " ceil(",
    r"[⌋⌉]": ")",
    r"\^(?:\\circ|\{\\circ\})": "°",
    r"(?<=\d)\\,(?=\d{3}(?!\d))": "",  # 10\,000
    rf"{_NUMBER}(\d*\.\d*)({_PERIOD})": _repeating,
    r"(?<=\d) ?(?:[xX](?=10)|X )(?= ?10 ?(?:(?:\^|\*\*)[({]?[-−+]?\d|[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]))": "*",
    r"(?<=[\d$}]) ?per ?cent\b": "%",
    r"(?<![^ =≈])(?:[£€]|\\?\$)(?=\d[\d.]*$)": "",
    rf"{_NUMBER}(\d+) (?:in|out of) (\d+)(?=\.?$| ?[=≈])": r"\1/\2",
    r"(?<![\w)])%(?=(?:pi|e)\b)|\b(?:math|np|numpy|sp|sympy)\.(?=[a-z]+\(|(?:pi|e)\b)": "",
    rf"(?<![^\W\d])([a-z]|{'|'.join(GREEK)})\[(\d+)\](?!_)": r"\1_\2",
    r"(?:Φ|\\?Phi) ?(?:\^(?:-1|\(-1\)|\{-1\})|⁻¹)": " qnorm",
    r"(?:^|(?<=[ =(+*])|\{\})\^\{?(\w+?)\}? ?C_\{?(\d+|[a-z])(?:\}|\b)": r"binomial(\1, \2)",
    rf"{_NUMBER}n[Cc]([krx])\b(?!\()": r"binomial(n, \1)",
    rf"{_NUMBER}([2-9]|\d\d+)P([2-9]|\d\d+)\b(?!\.\d)": r"perm(\1, \2)",
}
_PATTERNS = [(re.compile(pattern), plain) for pattern, plain in _IDIOMS.items()]
_QUOTED = re.compile(r"""(`[^`]*`|"[^"]*")""")


def without_idioms(formula: str, names: Collection[str]) -> str:
    r"""The formula in the grammar's own spelling. What is quoted, and any name, stays as it is.

    >>> without_idioms("1.5x10^-3 = 3 in 2000", ()), without_idioms(r"0.1\overline{6}", ())
    ('1.5*10^-3 = 3/2000', '(0.10 + 6/(90))')
    """
    for pattern, plain in _PATTERNS:
        if found := pattern.search(formula):
            near = formula[found.start() :]
            if not any(n[1:] and (pattern.search(n) or near.startswith(n)) for n in names):
                parts = _QUOTED.split(formula)
                parts[::2] = [pattern.sub(plain, part) for part in parts[::2]]
                formula = "".join(parts)
    return formula
