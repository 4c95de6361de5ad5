"""What the equations and inequalities of a solution say so far, and whether the next one follows.

A line that contradicts them is refuted at once. Any other may be justified by what comes after it:
a premise by being solved, a second equation by being used, one root by the other roots, and a root
too many by being struck out. Until then its verdict is owed.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.parsing.relations import is_whole
from symmop.verify.equality.assumptions import excludes, facts_on, point_under
from symmop.verify.equality.equations import Relation, same_solutions
from symmop.verify.equality.forms import (
    by_coefficients,
    equations_in,
    is_a_count,
    is_polynomial,
    is_solved,
    may_be_a_system,
)
from symmop.verify.verdict import Status, Verdict, in_doubt

FOLLOWS = Verdict("proved", "it follows from the lines before")
_ANY_SIGN = {*"abcuvwxyz"}  # the letters of algebra; others, such as p and λ, may have a range
_GAINS = "it gains a solution, and no line that was read strikes that out"
_IN_A_RANGE = "it is right if its unknowns lie in a range; say so in assume="


@dataclass
class Narrowing:
    """A line that keeps only some of the solutions of the `facts` before it."""

    verdict: Verdict
    facts: Boolean
    kept: Boolean
    may_be_given: bool


class Setting(NamedTuple):
    """What the whole of a solution says about its relations."""

    assumed: Boolean
    is_bare: bool = False  # whether they are all there is, so that each step must be exact
    strikes_out: bool = False  # whether some words reject a root
    usual: tuple[Boolean, ...] = ()  # the ranges that go without saying


class System:
    """The relations so far."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.assumed, self.is_bare, self.strikes_out, self.usual = setting
        self.facts: Boolean = sp.true
        self.unknowns: set[str] = set()
        self.last: Boolean | None = None
        self.premises: list[tuple[Verdict, set[sp.Symbol]]] = []
        self.narrowings: list[Narrowing] = []
        self.gain: Verdict | None = None
        self.is_cleared = False  # whether that gain came of clearing a root or a denominator
        self.inequality: Boolean | None = None  # one whose critical values are being found
        self.rounded: Boolean | None = None  # the last line that was right only to its digits

    def owed(self) -> list[Verdict]:
        """The verdicts on the lines that nothing has justified."""
        verdicts = [verdict for verdict, _ in self.premises] + [n.verdict for n in self.narrowings]
        if self.gain is None:
            return verdicts
        # Squaring and clearing a denominator are wrong only if the answer keeps a false root.
        is_open = self.strikes_out or (self.is_cleared and not is_solved(self.last))
        return [*verdicts, in_doubt(self.gain, _GAINS) if is_open else self.gain]

    def sure_facts(self, names: Collection[str]) -> Boolean:
        """The facts that bear on some names, unless they are in question or cannot hold."""
        facts = facts_on(map(sp.Symbol, names), sp.And.make_args(self.facts))
        is_open = any(v.status == "refuted" for v in self.owed() if v is not self.gain)
        return sp.true if facts is sp.true or is_open or excludes(self.assumed, facts) else facts

    def excludes(self, new: Boolean) -> bool:
        """Whether a relation is proved to contradict the others."""
        return excludes(self.assumed, self.facts_on(new) & new)

    @property
    def solved(self) -> set[str]:
        """The unknowns whose values the last line has listed."""
        last = self.last
        return (
            {x.name for x in last.free_symbols} if last is not None and is_solved(last) else set()
        )

    def is_only_a_range(self, new: Boolean) -> bool:
        """Whether an equation that is yet to be solved has only inequalities before it."""
        facts = self.facts_on(new)
        is_so = bool(facts.free_symbols) and not facts.has(sp.Eq) and equations_in(new) > 0
        if is_so and any(not (r.lhs.is_Atom and r.rhs.is_Atom) for r in facts.atoms(sp.Rel)):
            self.inequality = facts
        if is_so and self.excludes(new):  # It is a case that has no solution.
            self.facts = sp.true
        return is_so

    def give(self, new: Boolean, if_unused: Verdict | None = None) -> None:
        """Take a relation as given."""
        new = by_coefficients(new)
        self.facts, self.last = self.facts & new, new
        self.unknowns |= {symbol.name for symbol in new.free_symbols}
        if if_unused is not None:
            self.premises.append((if_unused, new.free_symbols))

    def assume(self, new: Boolean) -> None:
        """Take a range as given, as in "since m > 0"."""
        self.facts, self.last = self.facts & new, None

    def step(
        self, line: Relation, at: int, is_explained: bool, is_a_rewriting: bool = True
    ) -> Verdict | None:
        """The verdict on a line in unknowns that were met before; ``None`` if it is owed.

        Unless it `is_a_rewriting` of the line before, it may be the next equation of a system.
        """
        new = line.exact
        is_back = self.inequality is not None and new.free_symbols == self.inequality.free_symbols
        if is_back and not equations_in(new):
            self.facts, self.last, self.inequality = self.inequality, None, None
        facts = self.facts_on(new)
        self.premises = [p for p in self.premises if p[1] and not p[1] & facts.free_symbols]
        before = (
            facts if self.last is None or self.last.free_symbols != new.free_symbols else self.last
        )
        verdict = replace(same_solutions(line, before, self.assumed, True), step=at)
        if verdict:
            self.last = self.last if line.decimals else new
            self.gain = None if before is facts else self.gain
            self._use(line)
            return verdict
        if self._is_another_case(new):
            return FOLLOWS
        if self.follows(line):
            self._use(line)
            self._note_gain(line, facts, verdict, is_explained)
            return FOLLOWS
        if before is not facts:
            verdict = replace(same_solutions(line, facts, self.assumed, True), step=at)
        if (reading := self._in_a_range(line, facts, at)) is not None:
            self.facts, self.last = self.facts & line.widened(1), new
            if not reading:
                self.narrowings.append(Narrowing(reading, facts, new, False))
            return reading or None
        point = point_under(self.assumed, facts, line.widened(1))
        if not isinstance(point, dict):
            return in_doubt(verdict, "whether it follows was not settled")
        is_open = (
            equations_in(facts) < len(sp.Tuple(facts, new).free_symbols) and equations_in(new) > 0
        )
        if self.excludes(line.widened(1)):
            if self.strikes_out and (self.gain is None) == isinstance(new, sp.Ne):
                return Verdict("undecided", "it may be a root that is struck out", step=at)
            self.gain = None if equations_in(facts) else self.gain
            self.narrowings = [
                n for n in self.narrowings if not (n.may_be_given and equations_in(n.kept))
            ]
            if verdict.status == "refuted":
                return verdict
            witness = {x.name: point[x] for x in sorted(point, key=str)}
            return Verdict("refuted", "it contradicts the lines before", witness, step=at)
        keeps_some = point_under(self.assumed, new, facts) is True
        drops_a_name = facts.free_symbols - new.free_symbols and is_open and not self.is_bare
        picks_one = equations_in(new) > 0 and not facts.has(sp.Eq) and not self.is_bare
        picks_one |= is_open and is_solved(new) and equations_in(new) > 1
        picks_one |= keeps_some and is_solved(self.last) and not self.is_bare
        if keeps_some and facts.has(sp.sin, sp.cos, sp.tan):  # Angles are often meant in one turn.
            lost = (verdict.witness or {}).values()
            picks_one |= not (self.is_bare and all(0 <= sp.N(angle) < 2 * sp.pi for angle in lost))
        if is_explained or picks_one or (drops_a_name and not keeps_some):
            verdict = in_doubt(verdict, "it does not follow, but more may be known of its unknowns")
        may_be_given = (is_open and not keeps_some) or not equations_in(new)
        if may_be_given and not is_a_rewriting and may_be_a_system(facts, new):
            verdict = in_doubt(verdict, "it may be another equation, but no later line uses it")
        self.narrowings.append(Narrowing(verdict, self.facts, new, may_be_given))
        self.give(line.widened(1))
        return None

    def facts_on(self, new: Boolean) -> Boolean:
        """The facts that bear on a relation."""
        facts = sp.And.make_args(self.facts)
        return facts_on(new.free_symbols, facts) if new.free_symbols else self.facts

    def follows(self, line: Relation) -> bool:
        """Whether a line is proved to follow from the others."""
        return self._follows(self.facts_on(line.exact), line)

    def _follows(self, facts: Boolean, line: Relation, within: Boolean = sp.true) -> bool:
        return point_under(self.assumed & within, facts, line.widened(1)) is True

    def _is_another_case(self, new: Boolean) -> bool:
        """Whether a line has solutions that the last narrowing left out, as a second root is."""
        if not self.narrowings:
            return False
        case = self.narrowings[-1]
        is_one = point_under(self.assumed, new | case.kept, case.facts) is True
        if not is_one or not excludes(self.assumed, new & case.kept):
            return False
        case.kept |= new
        self.facts, self.last = case.facts & case.kept, new
        if point_under(self.assumed, case.facts, case.kept) is True:
            self.narrowings.pop()
        return True

    def _use(self, line: Relation) -> None:
        """Justify each given line that a consequence needs, together with those before it."""
        self.narrowings = [
            each
            for each in self.narrowings
            if not each.may_be_given
            or any(self._follows(alone, line) for alone in (each.facts, each.kept))
        ]

    def _note_gain(
        self, line: Relation, facts: Boolean, verdict: Verdict, is_explained: bool
    ) -> None:
        """A consequence is owed if it stands for the whole, and yet has more solutions."""
        new, was_solved = line.exact, self.gain is None and is_solved(self.last)
        is_a_bound = (
            self.gain is not None
            and self.last is not None
            and equations_in(self.last) > equations_in(new)
        )
        if is_a_bound and point_under(self.assumed, self.last & new, facts) is True:
            self.gain, self.last = None, facts
            return
        self.last = self.last if was_solved and not is_solved(new) else new
        if is_solved(new):
            options = sp.Or.make_args(sp.to_dnf(line.widened(1)))
            is_partial = new.free_symbols < facts.free_symbols
            if (
                not any(excludes(self.assumed, facts & option) for option in options)
                if is_partial or line.decimals
                else point_under(self.assumed, new, facts) is True
            ):
                self.gain = None
                return
        elif was_solved:
            # A value may be put to use. But to square both sides is also a step in solving.
            is_step = isinstance(new, sp.Eq) and (new.lhs.is_Pow or not new.rhs.is_nonzero)
            if self.is_bare and is_step and self.facts == self.last:
                doubt = "it follows, but as a step in solving it gains a solution"
                self.premises.append(
                    (replace(verdict, status="undecided", reason=doubt), new.free_symbols)
                )
            return
        elif equations_in(facts) > equations_in(new) and (new is not sp.true or not self.is_bare):
            return
        if self.gain is not None or verdict.status != "refuted":
            return
        ranges = self._ranges(facts, new)
        within = (sure for r, sure in ranges if point_under(self.assumed & r, new, facts) is True)
        if (is_sure := next(within, None)) is not True:
            is_excused = is_sure is False or (is_explained and not is_solved(new))
            self.gain = in_doubt(verdict, _IN_A_RANGE) if is_excused else verdict
            self.is_cleared = equations_in(facts) > 0 and not is_polynomial(facts)

    def _in_a_range(self, line: Relation, facts: Boolean, at: int) -> Verdict | None:
        """The verdict on a line that follows only where its unknowns have their usual range."""
        new = line.exact
        is_one_equation = len(facts.free_symbols) == 1 and equations_in(facts) > 0
        if (
            is_one_equation
            and point_under(self.assumed, line.widened(-1), facts) is not True
            and not line.decimals
        ):
            return None  # No range excuses a value that is no root.
        for within, is_sure in self._ranges(facts, new):
            if self._follows(facts, line, within):
                there = replace(same_solutions(line, facts, self.assumed & within, True), step=at)
                if there.status == "refuted" and not equations_in(facts):
                    self.gain = there if self.gain is None else self.gain
                return FOLLOWS if is_sure else Verdict("undecided", _IN_A_RANGE, step=at)
        if isinstance(new, sp.Eq) and is_a_count(new.lhs) and new.rhs.is_Integer:
            beside = {facts.xreplace({new.lhs: new.rhs + step}) for step in (-1, 1)}
            if facts.xreplace({new.lhs: new.rhs}) is sp.true and beside == {sp.true, sp.false}:
                is_algebra = self.is_bare and is_polynomial(facts)
                status: Status = "undecided" if is_algebra else "proved"
                return Verdict(status, "it is the first whole number that meets the bound", step=at)
        return None

    def _ranges(self, facts: Boolean, new: Boolean) -> Iterator[tuple[Boolean, bool]]:
        """The ranges that may go without saying, and whether each surely does."""
        both = sp.Tuple(facts, new)
        names = sorted(both.free_symbols, key=str)
        ranges = [(sp.And(*(r for r in self.usual if r.free_symbols <= {*names})), True)]
        if not names:
            return
        if names[1:]:  # A parameter is seldom meant to make a denominator 0.
            ranges.append((sp.And(*both.atoms(sp.Ne)), not self.is_bare))
        elif isinstance(new, sp.Rel) and new.rhs.is_Integer and not equations_in(facts):
            # A bound on a count may be moved to the next whole number.
            n, below = names[0], new.rhs - int(new.rel_op in (">=", "<"))
            is_moved = new.lhs == n and not equations_in(new)
            whole = (n <= below) | (n >= below + 1) if is_moved else is_whole(n)
            may_count = is_a_count(n) or (is_moved and not is_polynomial(facts) and n.name != "x")
            ranges += [(whole, is_a_count(n))] * may_count
        is_chosen = is_solved(self.last)  # from a list of the roots
        if is_chosen or not self.is_bare or {x.name.lower() for x in names} - _ANY_SIGN:
            ranges.append((sp.And(*(x > 0 for x in names)), False))
            ranges.append((sp.And(*((x > 0) & (x < 1) for x in names)), False))
        if [x.name for x in names] == ["a", "b"] and equations_in(
            facts
        ) > 1:  # the ends of an interval
            ranges.append((names[0] < names[1], False))
        for within, is_sure in ranges:
            if within is not sp.true and not excludes(self.assumed & within, facts):
                yield within, is_sure
