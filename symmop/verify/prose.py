"""The words round the formulas of a solution: "By Bayes, …", "… (completing the square)".

Words are passed over only where they make a phrase of English that cannot change a value. Any
others stay in the text, where the grammar refuses them or doubts them.
"""

import re
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

import sympy as sp

from symmop.core.numbers import exact
from symmop.core.parsing.arithmetic import CALLS
from symmop.core.parsing.relations import NO_SOLUTION
from symmop.core.parsing.spelling import GREEK
from symmop.verify.brackets import outside_brackets
from symmop.verify.verdict import OBSTACLES

#: One of these shows that some words are English, and no product of names.
_ENGLISH = re.compile(
    r"\b(?:the|is|are|we|by|of|to|it|this|that|which|there|let|now|next|first|finally|from|since"
    r"|because|as|use|note|recall|given|gives?|get|have|must|answer|ans|solution|bayes|symmetry"
    r"|independen\w+|total|rule|parts|add|subtract|divide|multiply|expand|simplify|substitute"
    r"|check|suppose|assume|second|third|step|again|similarly"
    r"|think|got|found|pmf|formula|theorem|law|definition|linearity"
    r"|solve|differentiate|normali[sz]e|[a-z]{2,}ing)\b(?![(\[_])",
    re.I,
)
_CHANGES_A_VALUE = re.compile(
    r"\b(?:not|no|never|or|twice|half|double|minus|plus|times|over|squared|cubed|percent|than"
    r"|negative|two|three|four|ten|hundred|least|most|wrong|false)\b|n['’]t\b",
    re.I,
)
_MATHEMATICS = "|".join([*CALLS, *GREEK, "const", "lim", "for", "otherwise"])
_SHORT_WORD = "(?i:is|by|to|of|we|it|as|be|my|an|i(?= g[eo]t| found))"
_WORD = rf"(?!(?:{_MATHEMATICS})\b)(?:[A-Za-z][a-z'’-]{{2,}}|{_SHORT_WORD})"
_WORDS = re.compile(rf"(?:(?:a )?{_WORD}[,:]? (?![-+] |[*/^=≈∝~<>≤≥|]))+")
_SIGN = re.compile(r"[=≈≃∝~∼<>≤≥≠∈]|\bin [(\[{]")
_NUMBERING = re.compile(
    r"(?:\(?(?:[a-h]|i+|iv)\)|\d\d?[.)]|(?i:step|part|case) \w+[:.)]|H_?[01a]:) (?=[\w∫∑√(|]|-\S)"
)
_CLAUSE = re.compile(r"([^,:]+)([,:]) (?=\S)")
_VERB = re.compile(
    r".*\b(is|are|equals|with probability|gives|yields|get|got|found|obtain|have)"
    r"(?: an?(?= [A-Z]\w))?:? "
)
_IS = re.compile(r"([^\W\d][^=≈∝<>+*/^]*?) (?:is|equals|has(?= an? ))(?: an?(?= [A-Z]\w))? (.*)")
_GIVES_A_VALUE = re.compile(r"(?:[+*/^] ?\w+|[)\]]) (?:is|equals) [-(]?\d")
_GOES_ON = re.compile(r"(?i:which|this|that|it) (?:is|equals) ")
_BRACKET = re.compile(r"(?<=[^-+*/^=≈∝]) [(\[]_+[)\]](?=$| [=≈∝])")
_REASON = re.compile(
    rf",? (?:(?:by|as|using) {_WORD}|since |because |as \w ?[<>≤≥]|which is [a-z ]+$)[^=≈∝]*$"
)
_ROUGHLY = re.compile(r"(?:= ?|^)(?i:approximately|approx\.?|about|around|roughly|circa|ca\.) ")
_DIGITS = re.compile(
    r",? [(\[]?(?:(?:rounded |correct )?to )?\d ?"
    r"(?:d\.?p|s\.?f|decimal places?|sig(?:nificant|\.)? fig(?:ure)?s?)\.?[)\]]?$"
)
_BECAUSE = re.compile(
    r"\b(?i:since|as|because) ((?:[\d.]+ ?[<≤]=? ?)?[^\W\d] ?"
    r"(?:[<>≤≥≠]=? ?-?\d+|(?:is|must be) positive))(?:[,)]|$)"
)
STRIKES_OUT = re.compile(r"(?i:reject|discard|extraneous|spurious)")
_ROOT = r"([^\W\d]) ?= ?((?:[^=,a-z]|sqrt|ln|pi)+?)"
_FAILS = (
    rf"(?:which )?(?:is |must be )?(?:{STRIKES_OUT.pattern}|impossible|invalid|fails|makes the den"
    r"|not (?:a solution|a root|valid|possible|allowed)|does ?n[o'’]t (?:satisfy|work|fit|lie))"
)
#: The ways of striking out a root, and what each leaves.
_REJECTIONS = {
    rf"(?i:but |we )?(?i:reject|discard|exclude) {_ROOT}(?: \(?(?:since|as) .*)?": r"\1 != \2",
    rf"(?i:but )?{_ROOT},? \(?{_FAILS}[^=]*": r"\1 != \2",
    rf"(.*=.*)(?:,| or) {_ROOT} \({_FAILS}[^=]*\)": r"\1",
    rf"{_ROOT} \({_FAILS}[^=]*\)(?:,| or) (.*=.*)": r"\3",
    rf"(?i:only) {_ROOT} (?:works|fits|is valid|(?:lies|is) in |satisfies )[^=]*": r"\1 = \2",
}
_RESTATED = re.compile(
    r"(?P<head>.*(?:[=≈:]|\bis) ?)?(?P<first>[^=≈:]{1,80}?)"
    r"(?: \((?P<bracketed>[-\d./ %]+)\)|,? (?:or|i\.e\.,?) (?P<other>[-\d./ %]+?))\.?"
)
_SETTING = re.compile(r"(?:For|In|After|With) [\w ]*[a-z]{3}")
_LONG_NAME = re.compile(rf"{_WORD}(?: {_WORD}){{1,2}}(?= ?[=≈] )")
_AT_A_VALUE = re.compile(
    r"^(?:(?i:at|if|when|with|for) |(?=\w ?= ?-?\d+:))(\w+ ?= ?[^=<>≤≥:,]+)[,:] (?=[^=,]+[=≈])"
)
_CONDITION_FIRST = re.compile(r"(?i:for|if|when) ([^,:]*[<>≤≥][^,:]*)[,:] ([^,;<>≤≥]*=[^,;<>≤≥]*)")


class Sentence(NamedTuple):
    """The mathematics in a sentence, which may be none."""

    text: str
    words: str = ""  # the whole sentence in lower case, if any of it was passed over
    is_new: bool = False  # whether the words name a quantity of its own, as "the mean is" does
    opens_a_part: bool = False  # as (b) does, which may use the names of (a) afresh
    reason: str = ""  # a bound that it gives as its reason, as in "since m > 0"


def sentence(typed: str) -> Sentence:
    """A sentence without its numbering, its opening words and its closing comment.

    >>> sentence("(b) By Bayes, P = 0.0876 (to 3 s.f.)").text
    'P ≈ 0.0876'
    """
    if NO_SOLUTION.fullmatch(typed):
        return Sentence(typed)
    for rejection, rest in reversed(_REJECTIONS.items()):
        if found := re.fullmatch(rejection, typed):
            return Sentence(found.expand(rest), "rejected")
    typed = re.sub(r"^((\w) ?=[^=]*) \((\2 ?[<>≤≥≠]=? ?-?\d+)\)$", r"\1 since \3", typed)
    numbering = _NUMBERING.match(typed)
    whole = typed[numbering.end() :] if numbering else typed
    whole = re.sub(r"=? ?[~∼](?= ?-?\d*\.\d+ ?%?$)", " ≈", whole).strip()
    whole = re.sub(r"^(?i:and|but|where|also|here),? (?=[^=]{1,40}[=≈])", "", whole)
    whole = re.sub(r"^[Ll]og[- ](?=likelihood|posterior)", "", whole) if ":" in whole else whole
    whole = re.sub(r"(?<=[\w)]) \(([=≈][^()=≈]*)\)$", r" \1", whole)  # as in 2/13 (≈ 0.154)
    whole = re.sub(r"\b((?i:it|that))['’]s ", r"\1 is ", whole)
    whole = re.sub(r"(?i)^(?:ans\.|i think) (?=[-\d(\\])|(?<=[\d%]) chance$", "", whole)
    whole, is_rounded = _DIGITS.subn("", whole)
    whole = re.sub(r"(?<=\)) distribution$", "", whole.replace(" is proportional to ", " ∝ "))
    text, is_new = _without_opening(_without_comment(whole))
    if is_prose(text) or " has a" in text:
        text, is_new = _after_is(text)
    text = _AT_A_VALUE.sub(r"\1, ", re.sub(r"^d/d\w ?: ", "", text))
    if found := _LONG_NAME.match(text):  # such as "posterior odds"
        text = found[0].replace(" ", "_") + text[found.end() :]
    words = whole.lower() * (text != whole)
    if found := _CONDITION_FIRST.fullmatch(text):
        text = f"{found[2]} for {found[1]}"
    if is_rounded and "≈" not in text:
        last = outside_brackets(text).rfind("=")
        text = f"{text[: max(last, 0)]}≈{text[last + 1 :]}"
    opens = bool(numbering and not re.match(r"\d|(?i:step)", typed))
    found = _BECAUSE.search(whole) if words else None
    reason = re.sub("(?:is|must be) positive", "> 0", found[1]) if found else ""
    return Sentence(_ROUGHLY.sub("≈ ", text), words, is_new or opens, opens, reason)


def without_restatement(line: str) -> str:
    """A last line without a decimal that only says its result again, and is no factor.

    >>> without_restatement("P = 1/3 (0.33)"), without_restatement("P = 1/3 (0.3)")
    ('P = 1/3', 'P = 1/3 (0.3)')
    """
    found = _RESTATED.fullmatch(line)
    pair = (found["first"], found["bracketed"] or found["other"]) if found else ()
    for decimal, result in zip(reversed(pair), pair, strict=True):
        if found and decimal != result and _rounds(decimal, result):
            return (found["head"] or "") + result
    return line


def _rounds(decimal: str, formula: str) -> bool:
    """Whether a decimal is the value of a formula, exactly or to two digits or more."""
    if found := re.fullmatch(r"(-?\d*\.\d+|-?\d+(?= ?%)) ?(%?)", decimal):
        _, digits, exponent = Decimal(found[1]).as_tuple()
        with suppress(*OBSTACLES):
            gap = abs(exact(formula, "the result") - exact(decimal, "the result"))
            unit = sp.S(10) ** (int(exponent) - 2 * len(found[2]))
            return bool(gap == 0 or (digits[1:] and gap <= unit / 2))
    return False


def is_prose(text: str) -> bool:
    """Whether a text is English that states no equation or inequality."""
    bare = outside_brackets(text)
    return bool(_ENGLISH.search(bare)) and not (_SIGN.search(bare) or NO_SOLUTION.fullmatch(text))


def is_idle(prose: str, is_closing: bool) -> bool:
    """Whether some prose may be passed over: it gives no value, and takes no answer back."""
    if is_closing:
        return not (re.search(r"\d", prose) or _CHANGES_A_VALUE.search(prose))
    return not _GIVES_A_VALUE.search(prose)


def _without_comment(text: str) -> str:
    """The text without English in brackets after a formula, and without "by …" at its end."""
    bare = outside_brackets(text)
    brackets = [found for found in _BRACKET.finditer(bare) if _ENGLISH.search(text, *found.span())]
    reasons = [] if brackets else list(_REASON.finditer(bare, max(len(bare) - 200, 0)))
    for found in reversed(brackets + reasons):
        if not _CHANGES_A_VALUE.search(text, *found.span()):
            text = text[: found.start()] + text[found.end() :]
    return text


def _without_opening(text: str) -> tuple[str, bool]:
    """The text after its opening words, and whether they name a quantity."""
    clause = _CLAUSE.match(outside_brackets(text))
    if clause and (re.match(r"\w+ing ", text) or not _CHANGES_A_VALUE.search(clause[1])):
        rest = text[clause.end() :]
        is_title = clause[2] == ":" and ":" not in rest and _WORDS.fullmatch(f"{clause[1]} ")
        gives_a_value = _VERB.match(clause[1]) and not _SIGN.search(rest)
        is_a_setting = _SETTING.match(clause[1]) and not _SIGN.search(clause[1])
        if is_title or is_a_setting or (is_prose(clause[1]) and not gives_a_value):
            text, is_new = _after_words(rest)
            return text, is_new or (bool(is_title) and not clause[1].endswith("ing"))
    return _after_words(text)


def _after_is(text: str) -> tuple[str, bool]:
    """The formula of "the chance of A is 0.3", which is a new quantity; or "E[X] = 1" for "is"."""
    found = _IS.fullmatch(outside_brackets(text))
    if not found or _CHANGES_A_VALUE.search(text):
        return text, False
    subject, formula = text[: found.end(1)], text[found.start(2) :]
    if re.search(rf"\b{_WORD}\b(?![(\w])", found[2]):
        return text, False
    if re.fullmatch(r"[a-z]|\w+[(\[]_*[)\]]", found[1]) and " has a" not in text:
        return f"{subject} = {formula}", False
    return (text, False) if {*subject} & {*"(["} else (formula, True)


def _after_words(text: str) -> tuple[str, bool]:
    words = _WORDS.match(text)
    if not words or not _ENGLISH.search(words[0]) or _CHANGES_A_VALUE.search(words[0]):
        return text, False
    verb = _VERB.match(words[0]) and _VERB.match(text[: words.end() + 4])
    rest = text[(verb or words).end() :]
    if _SIGN.search(outside_brackets(rest)):
        return rest, False
    if not verb or _WORDS.match(_ROUGHLY.sub("", rest)) or re.match(rf"\S+ {_WORD}$", rest):
        return text, False
    if _GOES_ON.match(text):
        return f"= {rest}", False
    return rest, verb[1] in ("is", "are", "equals", "with probability")
