"""Answers that give only the solutions of a relation: ``[0, 1)``, ``{-2, 2}``, ``none``."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from symmop.core.errors import SymmopError
from symmop.core.parsing.formula import names_in
from symmop.verify.brackets import outside_brackets, split
from symmop.verify.equality.equations import same_solutions
from symmop.verify.lists import BRACKETED, Check, is_union, is_value, listing, tidied
from symmop.verify.outline import is_statement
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
    sides = [_spelled_out(*typed), _spelled_out(*reversed(typed))]
    if not re.search(r"[,<>≤≥=≠∈±∓{]|[a-z]{2} ", " ".join(sides)):  # two plain formulas
        return None
    if re.fullmatch(r"(.+?) ?= ?\1", sides[0]) and "=" in sides[1]:
        sides[0] = "0 <= 0"
    is_asked = not _is_stated(sides[0]) and not _has_unknowns(sides[0]) and _asks(sides[1], check)
    are_sets = all(is_union(side) or listing(side) for side in sides)
    stated = [_is_stated(side) or bool(_two_sides(side)) for side in sides]
    if all(stated) and sides == typed and not is_asked:
        return None
    if not (is_asked or any(map(_is_stated, sides)) or (are_sets and not any(stated))):
        return None
    reader, titles = Reader(sides, assumed=options.assumed), ("the claim", "the answer")
    for own, other in ((0, 1), (1, 0)):
        if not stated[own]:
            relation = None
            with suppress(SymmopError):  # The other side may be worked, and no single relation.
                known = stated[other] and reader.relation(sides[other], titles[other], False, ())
                unknowns = {x.name for x in known.typed.free_symbols} if known else None
                relation = _as_relation(sides[own], unknowns, sides[other])
            if relation is None:
                return Verdict("undecided", "the answer is an equation") if is_asked else None
            sides[own] = relation
    line = reader.relation(sides[0], titles[0], options.rounded or "≈" in claim, ())
    right = reader.relation(sides[1], titles[1], False, ())
    work = partial(same_solutions, line, right.exact, reader.assumed, False)
    verdict = attempt(work, "solving this", "formula_seconds", 1)
    if not verdict and is_asked and is_value(claim) and check(claim, _two_sides(sides[1])[1]):
        return Verdict("undecided", "it is the right side of the equation, and not its solution")
    return verdict


def _spelled_out(text: str, other: str) -> str:
    """A relation for text such as "none" and ``{x : x > 1}``. Other text stays as it is."""
    if _ALWAYS.fullmatch(text) or (text == "R" and "R" not in other and not is_value(other)):
        return "0 <= 0"
    if _NEVER.fullmatch(text):
        return "no solution"
    if found := _SET_BUILDER.fullmatch(text):
        return found[1].strip()
    is_bracketed = BRACKETED.fullmatch(outside_brackets(text)) and text[0] != "{"
    return text[1:-1] if is_bracketed and _is_stated(text[1:-1]) else text


def _is_stated(text: str) -> bool:
    return is_relation(text) and not listing(text) and not is_union(text)


def _two_sides(text: str) -> Sequence[str]:
    """The sides of a text that is one equation. Else nothing."""
    chains = chains_of([text]) if "=" in text else []
    is_one = len(chains) == 1 and len(chains[0]) == 2 and is_statement(chains[0])
    return [str(part.value) for part in chains[0]] if is_one else []


def _has_unknowns(text: str) -> bool:
    return "=" in text and (not _two_sides(text) or bool(names_in(text, ())))


def _asks(text: str, check: Check) -> bool:
    """Whether a text is an equation to be solved. One with a label, or an identity, is not."""
    if _is_stated(text) or not (sides := _two_sides(text)) or _QUANTITY.search(sides[0]):
        return False
    if is_label(sides[0]) and not re.fullmatch("[a-cx-z]{2}", sides[0]):
        return False
    return check(*reversed(sides)).status == "refuted"


def _as_relation(text: str, unknowns: set[str] | None, other: str) -> str | None:
    """That the other side's unknowns have the values, or lie in the intervals, of a text."""
    found, own = (
        listing(text),
        names_in(re.sub(r"[±∓∪]|(?<=[)\]]) ?[Uu] ?", ",", text), unknowns or ()),
    )
    if unknowns is not None and own - unknowns:
        return None
    names = sorted((unknowns or set()) - own)
    if found and found.brackets == "()" and names == [*"xyz"[: len(found.items)]]:
        return ", ".join(map(" = ".join, zip(names, found.items, strict=True)))
    if names[1:] or not (found or is_union(text) or (is_value(text) and unknowns != set())):
        return None
    x = f"`{names[0] if names else 'value'}`"
    is_finite = "=" in other and not re.search("[<>≤≥∈!]| in ", other)
    if is_union(text) or (found and re.fullmatch(r"[(\[].*,.*[)\]]", text) and not is_finite):
        return " or ".join(f"{x} in {part}" for part in split(text, "[∪Uu,]|or|and") if part)
    if found and not found.brackets and not is_finite:  # Two numbers may be meant as an interval.
        return None
    return " or ".join(f"{x} = {item}" for item in (found.items if found else [text]))
