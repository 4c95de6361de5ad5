"""An equation or an inequality in a solution: a premise, or a step from those above.

Where a later line must justify it, the verdict is ``None``, and the `System` keeps what is owed.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.errors import listed, quoted
from symmop.core.parsing.formula import words_in
from symmop.core.timeout import in_time
from symmop.core.variables import substitute
from symmop.verify.equality.assumptions import point_under
from symmop.verify.equality.equations import ROUNDED, Relation, same_solutions
from symmop.verify.equality.systems import FOLLOWS, Setting, System
from symmop.verify.statements import NUMBER, Part, is_relation
from symmop.verify.verdict import OBSTACLES, Verdict, attempt, in_doubt
from symmop.verify.work import Work

THREE_DIGITS = re.compile(r"[1-9]\d*\.\d\d|[1-9]\d+\.\d|\.0*[1-9]\d\d")
ONLY_ROUNDS = "it is right to the digits typed, but not exact; write ≈, or pass rounded=True"
DRIFTS = "the rounded numbers above may be why it is not exact"

_OWED = Verdict("proved", "a later line must justify it")


def check_relation(
    work: Work, text: str, head: Part, unused: Verdict | None = None, unknowns: Collection[str] = ()
) -> Verdict | None:
    """The verdict on a relation. If it is a premise, `unused` is owed until it is solved."""
    line, system = work.relation(text, head.line, unknowns), work.system
    new, before, work.last_relation = line.exact, work.last_relation, text
    names = {symbol.name for symbol in new.free_symbols}

    def decide() -> Verdict:
        if terms := work.moments.formulas.keys() & new.free_symbols:
            if isinstance(new, sp.Rel) and {new.lhs} == terms and new.rhs.is_number and not unused:
                return _OWED  # as P(X > 0) > 0.9, which the next line spells out
            return Verdict("undecided", f"{quoted(text)} cannot be checked without a model")
        is_met = names & system.unknowns if names else system.is_bare and system.last is not None
        if is_met and (strays := words_in(text, work.reader.names) & names - system.unknowns):
            return Verdict("undecided", f"{listed(sorted(strays))} was read as a variable")
        is_unsolved = not (str(head.value).isidentifier() or is_relation(head.value))
        if not is_met or (is_unsolved and system.is_only_a_range(new)):
            system.unknowns |= set(unknowns) if system.is_bare else set()
            return _premise(work, text, head, line, unused)
        if system.rounded is not None and same_solutions(
            line, system.rounded, system.assumed, True
        ):
            return FOLLOWS
        if THREE_DIGITS.search(text) and not line.decimals:
            rounded = work.relation(text, head.line, unknowns, rounds=True)
            if same_solutions(rounded, system.facts_on(new), system.assumed, True) == ROUNDED:
                system.premises.clear()
                system.rounded = new
                is_a_bound = not new.has(sp.Eq) and names <= {"n", "N"}  # which has no sign like ≈
                return ROUNDED if is_a_bound else Verdict("undecided", ONLY_ROUNDS)
        if head.supposes and not new.has(sp.Eq) and not system.excludes(new):
            system.assume(new)
            return _OWED
        is_explained = (
            head.explains or work.outline.has_context(text) or _is_renamed(work, text, new)
        )
        is_a_rewriting = head.is_inferred or _keeps_the_numbers(before, text)
        verdict = system.step(line, head.line, is_explained, is_a_rewriting)
        if verdict is None:
            return _OWED
        if verdict and line.decimals:
            system.rounded = new
        return in_doubt(verdict, DRIFTS) if _has_drifted(work, new, verdict) else verdict

    verdict = attempt(decide, "solving this", "formula_seconds", 2)
    return None if verdict is _OWED else replace(verdict, step=head.line)


def is_near(value: sp.Expr, actual: sp.Expr) -> bool:
    """Whether a number is as near as one that was worked out from rounded ones may be."""
    return bool(abs(value - actual) < abs(actual or 1) / 50)


def _has_drifted(work: Work, new: Boolean, verdict: Verdict) -> bool:
    """Whether a refuted equation is nearly true, after some line that was rounded."""
    if not (work.system.rounded is not None and verdict.witness and isinstance(new, sp.Eq)):
        return False
    sides = [substitute(side, verdict.witness) for side in new.args]
    return all(side.is_comparable for side in sides) and is_near(*sides)


def _is_renamed(work: Work, text: str, new: Boolean) -> bool:
    """Whether a text speaks of its unknowns only by other names, as y does of x after y = x²."""
    names = {symbol.name for symbol in new.free_symbols}
    return bool(names) and not names & work.outline.names_of([Part("", text)])


def _keeps_the_numbers(before: str, text: str) -> bool:
    """Whether an equation looks like the one before rearranged, as y = 7 + 2x does 2x + y = 7."""
    old, new = ({*re.findall(r"[\d.]+", each)} - {"0"} for each in (before, text))
    return old == new and not NUMBER.fullmatch(text.rpartition("=")[2].strip())


def _premise(work: Work, text: str, head: Part, line: Relation, unused: Verdict | None) -> Verdict:
    """The verdict on a relation whose unknowns, if it has any, are new."""
    system, new = work.system, line.exact
    is_solving = system.is_bare and not work.definitions.terms
    if point_under(system.assumed, sp.true, line.widened(1)) is True:
        if is_solving:
            system.give(new)
        return Verdict("proved", "it holds for all values")
    if not (new.free_symbols or is_solving):
        if system.excludes(sp.true):  # It says rightly that there is no solution.
            system.premises.clear()
            return FOLLOWS
        is_false = line.widened(1) is sp.false
        return (
            Verdict("refuted", "it is false")
            if is_false
            else Verdict("undecided", "it was not settled")
        )
    if sets_the_last_formula(work, line):
        system.give(new)
        return FOLLOWS
    system.give(new, unused)
    before = work.previous.side.names if work.previous else set()
    # "… = 0" and "… = 1" may be meant for the last formula, or for its slope.
    is_set = text in (f"{head.value} = 0", f"{head.value} = 1") and not _is_renamed(work, text, new)
    is_set &= before == {symbol.name for symbol in new.free_symbols} or text.endswith("0")
    before = before if work.invites_an_equation or is_set else set()
    if before & system.unknowns and not (head.supposes or work.outline.has_context(text)):
        reason = "how it comes from the line before was not found"
        work.owed.append(Verdict("undecided", reason, step=head.line))
    return _OWED


def sets_the_last_formula(work: Work, line: Relation) -> bool:
    """Whether a line solves "… = 0" for the last formula or its derivative, or else "… = 1"."""
    formula = work.previous.side.function if work.previous else None
    if not isinstance(formula, sp.Expr) or formula.has(sp.Piecewise):
        return False
    unknowns = line.exact.free_symbols
    if not unknowns or not unknowns <= formula.free_symbols:
        return False
    for zero in (*(formula.diff(x) for x in unknowns), formula, formula - 1):
        system = System(Setting(work.system.assumed, usual=work.system.usual))
        system.give(sp.Eq(zero, 0))
        with suppress(*OBSTACLES):
            step = partial(system.step, line, 0, False)
            verdict = in_time(step, "solving this", "formula_seconds", 1 / 4)
            if system.unknowns and verdict and not system.owed():
                return True
    return False
