"""Typed answers that are no single formula: tuples, matrices, sets, intervals, and ∞."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import sympy as sp

from symmop.core.parsing.formula import names_in, parse_claim
from symmop.core.parsing.latex import plain_text
from symmop.core.parsing.relations import EITHER_SIGN
from symmop.core.timeout import in_time
from symmop.verify.brackets import outside_brackets, split
from symmop.verify.statements import is_relation
from symmop.verify.tables import combine
from symmop.verify.verdict import Verdict, first_fault

Check = Callable[[object, object], Verdict]

BRACKETED = re.compile(r"[(\[{]_*[)\]}]")
_UNION = re.compile(rf"{BRACKETED.pattern}(?: ?[∪Uu] ?{BRACKETED.pattern})+")
_LABEL = re.compile(r"(?:\w+|\(\w+(?:, ?\w+)+\)) ?= ?(?=[(\[{]|[Mm]atrix\()")
_NO_LIST = re.compile(r"[<>≤≥=≠≈∝~∈:]|\b(?:if|for|on|in|otherwise|else|elsewhere)\b")
_COUNTS = re.compile(r"-?\d+(?:,-?\d\d?){2,}")
_MARGIN = re.compile(r"-?[\d.]+ ?(?:±|\+/-) ?[\d.]+")
_INFINITE = re.compile(
    r"(?:\w+(?:[(\[][^=]*[)\]])? ?= ?)?([-−+]?) ?(?:∞|oo|(?i:inf(?:inity|ty|inite)?))"
)


class Listing(NamedTuple):
    """Some typed formulas, and the two brackets round them. A set has braces."""

    brackets: str
    items: list[str]


def listing(typed: str) -> Listing | None:
    """The items of a text, if it is a list. A formula with ± is the set of its two values.

    >>> listing("(p, q) = (1, 1/2)"), listing("1 ± x")
    (Listing(brackets='()', items=['1', '1/2']), Listing(brackets='{}', items=['1 + x', '1 - x']))
    """
    text = tidied(typed)
    text = re.sub(r"^[Mm]atrix\((.*)\)$", r"[\1]", text)
    text = (
        re.sub(r"^[(\[] ?(\[ ?\[.*\] ?\]) ?[)\]]$", r"\1", text)
        if not split(text[1:-1], ",")[1:]
        else text
    )
    is_bracketed = BRACKETED.fullmatch(outside_brackets(text))
    brackets, inside = (text[0] + text[-1], text[1:-1]) if is_bracketed else ("", text)
    if _NO_LIST.search(inside) or is_union(text):
        return None
    if not brackets and re.search(r"\d,\d", outside_brackets(text)) and not _COUNTS.fullmatch(text):
        return None  # The comma may belong to a number.
    items = split(inside, r",? (?:and|or) |[,;]")
    if _MARGIN.fullmatch(text):  # It may be an interval.
        return Listing("", _both_signs(text)[::-1])
    if EITHER_SIGN.search(text) and (brackets in ("", "{}") or not items[1:]):
        return Listing("{}", [each for item in items for each in _both_signs(item)])
    if items[1:] or (brackets and BRACKETED.fullmatch(outside_brackets(inside))):
        # A column is a list of its entries.
        alone = [re.fullmatch(r"\[([^,]*)\]", item) for item in items]
        items = [found[1] for found in alone if found] if all(alone) else items
    return Listing(brackets, items) if all(items) and (items[1:] or brackets == "{}") else None


def tidied(typed: str) -> str:
    """The text without LaTeX, a full stop, or the label of a list."""
    text = re.sub(r"(?<!\.)\.$", "", " ".join(plain_text(typed).split()))
    label = _LABEL.match(text)
    rest = text[label.end() :] if label else text
    is_list = "," in rest and re.fullmatch(
        rf"(?:[Mm]atrix)?{BRACKETED.pattern}", outside_brackets(rest)
    )
    return re.sub(r"^\+-", "±", rest if is_list else text)


def _both_signs(text: str) -> list[str]:
    upper = EITHER_SIGN.sub(lambda sign: "-" if sign[0] == "∓" else "+", text)
    lower = EITHER_SIGN.sub(lambda sign: "+" if sign[0] == "∓" else "-", text)
    return list(dict.fromkeys([upper, lower]))


def check_lists(claim: str, answer: str, check: Check) -> Verdict | None:
    """The verdict on two texts, or ``None`` unless they are lists or one is ∞."""
    claim, answer = tidied(claim), tidied(answer)
    ends = [_INFINITE.fullmatch(side) for side in (claim, answer)]
    if ends[0] and ends[1]:
        signs = (f"{end[1]}1" for end in ends if end)
        return replace(check(*signs), claimed=None, actual=None)
    if end := ends[0] or ends[1]:
        return _against_infinity(answer if ends[0] else claim, end[1], check)
    claim = claim.replace("+-", "±") if EITHER_SIGN.search(answer) else claim
    claimed, right = listing(claim), listing(answer)
    if any(side and side.brackets == "{}" for side in (claimed, right)):
        claimed = claimed or (Listing("{}", [claim]) if is_value(claim) else None)
        right = right or (Listing("{}", [answer]) if is_value(answer) else None)
    if not (claimed and right):
        return None
    work = partial(_same_items, claimed, right, check)
    verdict = in_time(work, "comparing the lists", "formula_seconds", 2)
    # The sets {x, -x} and {|x|, -|x|} are equal, though no two members are.
    varies = any(names_in(item, ()) for item in claimed.items + right.items)
    is_set = "{}" in (claimed.brackets, right.brackets)
    return None if is_set and varies and verdict.status == "refuted" else verdict


def _against_infinity(typed: str, sign: str, check: Check) -> Verdict | None:
    """What can be compared with 0 is finite. A limit is ∞ if that of its arctangent is π/2."""
    if check(typed, "0").status != "undecided":
        return Verdict("refuted", "only one side is infinite", {})
    limit = parse_claim(typed, ()).value if typed.startswith("lim") else None
    if not isinstance(limit, sp.Limit):
        return None
    bounded = sp.Limit(sp.atan(limit.args[0]), *limit.args[1:])
    return replace(check(bounded, f"{sign}pi/2"), claimed=None, actual=None, hint=None)


def _same_items(claim: Listing, answer: Listing, check: Check) -> Verdict:
    """In round or square brackets the order counts, and in a set not. A bare list may be either."""
    kinds = {claim.brackets, answer.brackets}
    if "{}" in kinds:
        verdict = first_fault(_unmatched(claim, answer, check), "both have the same members")
        is_set = kinds <= {"{}", ""}
        return verdict if is_set else Verdict("undecided", "only one side is a set")
    verdict = Verdict("refuted", "the two sides have different numbers of parts", {})
    if len(claim.items) == len(answer.items):
        verdict = combine(map(check, claim.items, answer.items), "all parts agree")
    if verdict and len(kinds - {""}) == 2 and len(claim.items) == 2:
        if kinds == {"()", "[]"}:
            return Verdict("undecided", "the brackets differ, which matters if these are intervals")
        return check(*(f"`value` in {b[0]}{', '.join(ends)}{b[1]}" for b, ends in (claim, answer)))
    if verdict.status == "refuted" and "" in kinds and all(_unmatched(claim, answer, check)):
        return Verdict("undecided", "only the order differs; if it does not count, use braces")
    return verdict


def _unmatched(claim: Listing, answer: Listing, check: Check) -> Iterator[Verdict]:
    """A verdict for each member of either side, on whether the other side has it."""
    rows = [[check(item, right) for right in answer.items] for item in claim.items]
    for verdicts, reason in (
        *((row, "it has a member that the answer has not") for row in rows),
        *((column, "a member of the answer is lost") for column in zip(*rows, strict=True)),
    ):
        unsure = (verdict for verdict in verdicts if verdict.status != "refuted")
        yield max(unsure, key=bool, default=Verdict("refuted", reason, {}))


def is_union(text: str) -> bool:
    """Whether a text is like ``(-∞, 0) ∪ (1, ∞)``."""
    return _UNION.fullmatch(outside_brackets(text)) is not None and not re.search("[<>≤≥=]", text)


def is_value(text: str) -> bool:
    """Whether a text is one formula, with no sign or word of a relation in it."""
    text = plain_text(text)
    return not (_NO_LIST.search(text) or is_relation(text) or "," in outside_brackets(text))
