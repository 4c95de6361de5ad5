"""Numbers that end in a unit, such as ``2 minutes``. A model has no units, so none is checked."""

import math
import re
from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from symmop.verify.operands import Operand
from symmop.verify.verdict import Verdict

_UNIT = (
    r"(?:(?:second|sec|minute|min|hour|hr|day|week|month|year|yr|(?:kilo|centi|milli)?"
    r"(?:met(?:re|er)|gram|lit(?:re|er))|mile|pound|dollar|euro|degree|radian|unit|point|trial"
    r"|time|throw|roll|flip|head|customer|call|item|arrival|mark)s?|tosses|people|[kcm]?m|[km]?g"
    r"|ml|m?s|h)(?![a-z])"
)
_POWER = r"(?:\^\(?-?\d\)?|⁻?[¹²³])?"
_UNITS = re.compile(rf" (?:per )?`?{_UNIT}`?{_POWER}(?:(?: ?/ ?| per )`?{_UNIT}`?{_POWER})?$")
#: How many of one unit make another.
_CONVERSIONS = (7, 12, 24, 30, 52, 60, 365, 1440, 3600, 86400, 10, 100, 1000, 180 / math.pi)


def in_any_unit(
    claim: Operand, answer: Operand, check: Callable[[Operand, Operand], Verdict]
) -> Verdict:
    """The verdict on two sides, of which one may have a unit, and may be right in that unit."""
    units = [_unit_of(claim, answer), _unit_of(answer, claim)]
    if not any(units):
        return check(claim, answer)
    if all(units) and len({frozenset(name.rstrip("s") for name in unit) for unit in units}) > 1:
        return Verdict("undecided", "the two sides have different units")
    ones = dict.fromkeys(units[0] | units[1], sp.S.One)
    verdict = check(claim.given(ones), answer.given(ones))
    if verdict:
        return replace(verdict, reason=f"{verdict.reason}, apart from the unit")
    if verdict.status == "refuted" and verdict.claimed and verdict.actual:
        ratio = float(verdict.claimed / verdict.actual)
        if any(abs(ratio * size**way - 1) < 0.04 for size in _CONVERSIONS for way in (1, -1)):
            return Verdict("undecided", "the number differs, but may be right in its own unit")
    return verdict


def _unit_of(side: Operand, other: Operand) -> set[str]:
    """The names in the unit that ends a text, unless they are variables too."""
    found = _UNITS.search(side.text)
    if not found or not re.search(r"[\w)]$", before := side.text[: found.start()].rstrip()):
        return set()
    names = side.names & set(re.findall("[a-z]+", found[0])) - set(re.findall("[a-z]+", before))
    # A letter is a unit only between plain numbers, as in "2 m".
    is_clear = any(name[1:] for name in names) or side.names | other.names == names
    return names if is_clear and not names & other.names else set()
