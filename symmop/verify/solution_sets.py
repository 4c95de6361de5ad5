"""Answers that give only the solutions of a relation: ``[0, 1)``, ``{-2, 2}``, ``none``."""

import re
from collections.abc import Sequence
from functools import partial

from symmop.core.parsing.formula import names_in, variables_in
from symmop.verify.brackets import outside_brackets, split
from symmop.verify.equality.equations import same_solutions
from symmop.verify.lists import BRACKETED, Check, is_union, is_value, listing, tidied
from symmop.verify.outline import is_equation
from symmop.verify.reading import Reader
from symmop.verify.sides import Options
from symmop.verify.statements import chains_of, is_label, is_relation
from symmop.verify.verdict import Verdict, attempt

_SET_BUILDER = re.compile(r"\{ ?\w(?: ?(?:∈|in) ?[Rℝ])? ?[:|](.*[<>≤≥=≠].*)\}")
_ALWAYS = re.compile(r"(?i:true|always|(?:for )?(?:all|any)(?: reals?| real \w+| \w)?)|ℝ")
_NEVER = re.compile(r"(?i:false|never|none)|∅|\{ ?\}")
#: A left side that names a quantity, though it is a formula: σ², 2E[X] or dy/dx.
_QUANTITY = re.compile(
    r"^(?:σ|sigma|χ|chi|[sSrR])(?:_\w+)? ?(?:\^\(?2\)?|²)$|\b[A-Z]\w*[(\[]|'|/ ?\(?d"
)


def check_solutions(claim: str, answer: str, check: Check, options: Options) -> Verdict | None:
    """The verdict on two sets of solutions, or ``None`` if neither side needs reading as one."""
    typed = [tidied(claim), tidied(answer)]
    sides = [*map(_spelled_out, typed)]
    if re.fullmatch(r"(.+?) ?= ?\1", sides[0]) and "=" in sides[1]:
        sides[0] = "0 <= 0"
    stated = [_is_stated(side) for side in sides]
    is_asked = not any(stated) and _asks(sides[1], check) and not _has_unknowns(sides[0])
    if not (any(stated) or is_asked or any(map(is_union, sides))):
        return None
    for own, other in ((0, 1), (1, 0)):
        if not (stated[own] or _two_sides(sides[own])):
            if (relation := _as_relation(sides[own], sides[other])) is None:
                return Verdict("undecided", "the answer is an equation") if is_asked else None
            sides[own] = relation
    if sides == typed and not is_asked:
        return None
    reader = Reader(sides, assumed=options.assumed)
    line = reader.relation(sides[0], "the claim", options.rounded or "≈" in claim, ())
    right = reader.relation(sides[1], "what the claim is checked against", False, ())
    work = partial(same_solutions, line, right.exact, reader.assumed, False)
    return attempt(work, "solving this", "formula_seconds", 1)


def _spelled_out(text: str) -> str:
    """A relation for text such as "none" and ``{x : x > 1}``. Other text stays as it is."""
    if _ALWAYS.fullmatch(text) or _NEVER.fullmatch(text):
        return "0 <= 0" if _ALWAYS.fullmatch(text) else "no solution"
    if found := _SET_BUILDER.fullmatch(text):
        return found[1].strip()
    is_bracketed = BRACKETED.fullmatch(outside_brackets(text)) and text[0] != "{"
    return text[1:-1] if is_bracketed and _is_stated(text[1:-1]) else text


def _is_stated(text: str) -> bool:
    return is_relation(text) and not listing(text) and not is_union(text)


def _two_sides(text: str) -> Sequence[str]:
    """The sides of a text that is one equation. Else nothing."""
    chains = chains_of([text]) if "=" in text else []
    is_one = len(chains) == 1 and len(chains[0]) == 2 and is_equation(chains[0])
    return [str(part.value) for part in chains[0]] if is_one else []


def _has_unknowns(text: str) -> bool:
    return "=" in text and (not _two_sides(text) or bool(names_in(text, ())))


def _asks(text: str, check: Check) -> bool:
    """Whether a text is an equation to be solved. One with a label, or an identity, is not."""
    if not (sides := _two_sides(text)) or is_label(sides[0]) or _QUANTITY.search(sides[0]):
        return False
    return check(*reversed(sides)).status == "refuted"


def _as_relation(text: str, other: str) -> str | None:
    """That the other side's unknowns have the values, or lie in the intervals, of a text."""
    own, names = (re.sub("[±∓∪≈]|(?<=[)\\]]) ?[Uu] ?", ",", side) for side in (text, other))
    letters = variables_in([own, names])
    unknowns = sorted(names_in(names, letters) - names_in(own, letters) - {"no", "solution"})
    found = listing(text)
    if found and found.brackets == "()" and unknowns == [*"xyz"[: len(found.items)]]:
        return ", ".join(map(" = ".join, zip(unknowns, found.items, strict=True)))
    if unknowns[1:] or not (found or is_union(text) or (is_value(text) and unknowns)):
        return None
    x = f"`{unknowns[0] if unknowns else '#'}`"
    is_finite = "=" in other and not re.search("[<>≤≥∈!]| in ", other)
    if is_union(text) or (found and re.fullmatch(r"[(\[].*,.*[)\]]", text) and not is_finite):
        return " or ".join(f"{x} in {part}" for part in split(text, "[∪Uu,]|or|and") if part)
    return " or ".join(f"{x} = {item}" for item in (found.items if found else [text]))
