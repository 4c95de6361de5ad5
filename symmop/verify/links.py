"""A link that is no identity, tried under each other reading that is open to it.

Two formulas may also be linked by a rule of probability, as a consequence of the equations above,
as an equation to be solved, by putting in numbers, or by rounding. Where a reading needs a later
line to justify it, the verdict is ``None``, and the `System` keeps what is owed.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import sympy as sp

from symmop.core.errors import SymmopError, quoted
from symmop.core.timeout import in_time
from symmop.verify.equality.systems import FOLLOWS
from symmop.verify.instances import is_an_instance
from symmop.verify.relations import DRIFTS, ONLY_ROUNDS, check_relation, is_near
from symmop.verify.sides import Options
from symmop.verify.statements import NUMBER, SIGNS, Part
from symmop.verify.verdict import OBSTACLES, Verdict, in_doubt
from symmop.verify.work import Member, Work, assuming

PUT_IN = Verdict("proved", "it is the formula before, with the numbers that it gives put in")

_TWO_DIGITS = re.compile(r"[1-9]\d*\.\d|\.0*[1-9]\d")


class Link(NamedTuple):
    """``before sign after``, and where it stands."""

    before: Member
    sign: str
    after: Member
    head: Part  # the first part of its statement
    is_first: bool  # whether it joins the two sides that the statement starts with
    is_followed: bool  # whether it is all of its statement, and others follow
    solved_for: Collection[str]  # the names that later statements solve for
    variables: Collection[str] | None  # those of the quantity that the chain works out, if any


def in_unknown_terms(work: Work, link: Link) -> Verdict:
    """With no model, a link in P or E is a rule, or gives numbers. It is never refuted."""
    moments, before, after = work.moments, link.before, link.after
    if moments.agree(before.side.function, after.side.function, link.sign):
        return Verdict("proved", "it is a rule of probability")
    general, given = (after, before) if moments.are_in(after.side.function) else (before, after)
    formula, value = general.side.function, given.side.function
    letters = {symbol.name for symbol in formula.free_symbols & moments.formulas.keys()}
    # E[T] = 1 + E[T]/2 and E[X] + E[Y] = 5 are no rules, but equations.
    is_an_equation = value.is_Rational or (value.is_Symbol and formula.has(value))
    is_given = is_an_equation and link.is_first and link.is_followed
    if is_given or (
        not moments.are_in(value) and (formula.is_Symbol or _puts_in(general, given, letters))
    ):
        if link.sign != "∝":
            moments.learn(formula - value)
        return PUT_IN
    if after.part.sign == "bare" and general is after:
        raise SymmopError(f"cannot read {quoted(after.side.text)} without a model")
    reason = f"{quoted(general.side.text)} cannot be checked without a model"
    return Verdict("undecided", reason, step=general.part.line)


def otherwise(work: Work, link: Link, identity: Verdict, options: Options) -> Verdict | None:
    """The verdict on a link, given that on it as an `identity`, which is no proof."""
    left, right = link.before.side, link.after.side
    names, system = left.names | right.names, work.system
    text = f"{left.text} {link.sign} {right.text}"
    head = link.head._replace(line=link.after.part.line)
    is_typed = left.text and right.text and not (left.stated or right.stated)
    may_be_solved = is_typed and link.sign != "∝"
    if may_be_solved and names & system.unknowns and link.is_first and link.variables is None:
        return check_relation(work, text, head)
    if (facts := system.sure_facts(names)) is not sp.true:
        # Only a point that meets the equations above can refute it.
        identity = link.after.link(left, link.sign, assuming(options, facts))
        if identity:
            system.premises.clear()
            return FOLLOWS
    letters = left.names - right.names - {*(link.variables or ())}
    may_put_in = link.variables is not None and letters - {"x"} and right.names <= {*link.variables}
    is_plain = link.variables is None or str(head.value).isidentifier()
    is_plain &= link.is_first and not re.search("'|/d", str(head.value))
    is_set = not (left.names and right.names)  # as "… = 1" is
    solved_for = {*link.solved_for, *(system.unknowns if right.text == "0" else ())}
    is_solved = may_be_solved and (is_plain or is_set) and names & solved_for
    has_working = not (is_solved and NUMBER.fullmatch(right.text))
    if may_put_in and has_working and _puts_in(link.before, link.after, letters):
        return PUT_IN
    if is_solved:
        unused = in_doubt(identity, "it is no identity, and no later line solves it")
        return check_relation(work, text, head, identity if left.names == right.names else unused)
    if identity.status != "refuted":
        return identity
    if may_put_in and re.search(r"\d", right.text):
        return in_doubt(identity, "it may put in values that were never given")
    p, q = sp.symbols("p q")
    if {"p", "q"} <= names and link.after.link(left, link.sign, assuming(options, sp.Eq(q, 1 - p))):
        return in_doubt(identity, "it is right if q = 1 - p; say so in a line, or in assume=")
    doubt = _rounding(work, link, identity, options) or _other_meaning(work, link)
    return in_doubt(identity, doubt) if doubt else identity


def _rounding(work: Work, link: Link, refutation: Verdict, options: Options) -> str | None:
    """Why rounding or an approximation may explain a difference."""
    left, right = link.before.side, link.after.side
    both, quiet = f"{left.text} {right.text}", options._replace(hints=False)
    may_round = work.is_worked and link.sign == "=" and _TWO_DIGITS.search(both)
    near = link.after.link(left, "≈", quiet) if may_round else refutation
    if near or (near.status != "refuted" and work.has_rounded and right.has_digits):
        return ONLY_ROUNDS if near else DRIFTS
    if link.head.value in ("n", "N") and right.function == sp.ceiling(left.function.as_expr()):
        return "it may be a sample size that is rounded up"
    if link.sign == "≈" and work.model and re.search(r"Φ|e ?\^", right.text) and "P" in left.text:
        return "it may be a normal or a Poisson approximation, which is not checked"
    is_numeric = not (left.names or right.names) and refutation.actual is not None
    if work.has_rounded and is_numeric and re.search(r"[^\W\d]", both):
        return DRIFTS if is_near(refutation.claimed, refutation.actual) else None
    return None


def _other_meaning(work: Work, link: Link) -> str | None:
    """Why the link may not be meant as one."""
    before, after = link.before, link.after
    dashed = re.fullmatch(r"(\w)'", str(link.head.value))
    if dashed and link.is_first and dashed[1] in work.outline.names_of([after.part]):
        return "the dash may mark a new variable, and no derivative"
    slope = re.match(r"d/d(\w)", before.side.text or str(link.head.value))
    if slope and slope[1] in work.definitions and before.side.function == 0:
        return f"{quoted(slope[1])} was given a value before this derivative"
    if before.side.is_open and after.side.names:
        if not before.side.names & after.side.names:
            return "it may be a substitution that was not given"
        if re.search("sqrt|√", before.side.text) and "x" in work.definitions:
            return "it may hold for the range that the substitution is meant on"
    if after.part.sign == "bare":
        is_done = before.part.sign not in ("", "bare") and NUMBER.fullmatch(before.side.text)
        is_new = after.part.has_words or bool(is_done and not NUMBER.fullmatch(after.side.text))
        is_new |= before.part.sign in SIGNS and not after.side.names <= before.side.names
        return "it may be another quantity" if is_new else None
    is_unsolved = link.is_first and link.variables is None and before.side.names != after.side.names
    is_unsolved &= not (after.side.names and work.outline.is_a_term(link.head.value))
    is_set_to_0 = after.side.text == "0" and before.side.names and "'" in str(link.head.value)
    is_set = before.side.names and not after.side.names and after.part.line == link.head.line
    is_unsolved |= bool(
        is_set and work.outline.has_context(str(link.head.value)) and not work.model
    )
    if work.is_worked and (is_unsolved or is_set_to_0):
        return "it is no identity, and no later line solves it"
    return None


def _puts_in(general: Member, given: Member, letters: set[str]) -> bool:
    formula, text, read = general.side.function, given.side.text, given.side.reread
    symbols = sorted((s for s in formula.free_symbols if s.name in letters), key=str)
    with suppress(*OBSTACLES):
        if text and read:
            search = partial(is_an_instance, formula, symbols, text, read)
            return in_time(search, "putting in numbers", "formula_seconds", 1 / 2)
    return False
