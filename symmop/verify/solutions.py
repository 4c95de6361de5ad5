"""Checking a worked solution, statement by statement.

A line is refuted only if it fails under every reading that is open to it, and proved only if it
holds under one that the text supports. A statement is a chain of formulas (`chains`), whose links
have the readings in `links`; or it is a relation, with those in `equality.systems`. One that fails
as either may still be a new start, which uses a name afresh.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import sympy as sp

from symmop.core.errors import SymmopError, quoted
from symmop.network.notation.reading import model as read_model
from symmop.nodes.dag import Dag
from symmop.verify.brackets import outside_brackets
from symmop.verify.chains import ChainCheck
from symmop.verify.equality.equations import same_solutions
from symmop.verify.equality.systems import System
from symmop.verify.links import PUT_IN
from symmop.verify.model_terms import has_summary
from symmop.verify.outline import VARIANCE, is_statement
from symmop.verify.reading import Reader
from symmop.verify.relations import check_relation
from symmop.verify.rewording import as_a_derivative, as_roots, reworded
from symmop.verify.sides import Options
from symmop.verify.statements import (
    NUMBER,
    Chain,
    chains_of,
    is_relation,
    listed_statements,
    text_of,
    unmixed,
)
from symmop.verify.verdict import Verdict, any_refuted, attempt, first_fault, in_doubt
from symmop.verify.work import ANSWER, Work

_UNUSED = Verdict("undecided", "it is taken as given, and no later line uses it")


def verdict_on(chains: list[Chain], against: object, options: Options, is_worked: bool) -> Verdict:
    """The verdict on some statements, against a network, an answer or ``None``.

    Without a network, opening lines such as ``X ~ Binomial(5, 1/2)`` may be read as one.
    """
    if isinstance(against, Dag):
        return Solution(chains, options, against, None, is_worked).verdict()
    laws = [c for c in chains[:-1] if c[-1].sign == "~" and re.fullmatch("[A-Z]", str(c[0].value))]
    rest, own = [chain for chain in chains if chain not in laws], None
    if laws and any(has_summary(text_of(chain)) for chain in rest):
        with suppress(SymmopError):
            model = read_model("\n".join(map(text_of, laws)))
            own = Solution(rest, options, model, against, is_worked).verdict()
    # A later part may have another X.
    is_sure = laws == chains[:1] and not any(chain[0].opens_a_part for chain in rest)
    if own or (own is not None and is_sure and own.status == "refuted" and _is_plain(laws[0])):
        return own
    verdict = Solution(chains, options, None, against, is_worked).verdict()
    if verdict and own is not None:
        return in_doubt(own, "it is not true of the distributions that it names, as they were read")
    return verdict


def _is_plain(law: Chain) -> bool:
    """Whether a law's arguments mean the same in every book, as those of Binomial do."""
    return str(law[1].value).startswith(("B", "Po", "U"))


class Solution:
    """Some statements, and the `model` and the `answer` that they are held against, if any."""

    def __init__(
        self,
        chains: list[Chain],
        options: Options,
        model: Dag | None,
        answer: object,
        is_worked: bool,
    ) -> None:
        typed = chains_of([answer])[-1] if isinstance(answer, str) else []
        self.chains = [each for chain in reworded(chains, model, answer) for each in unmixed(chain)]
        values = [part.value for chain in [*self.chains, typed] for part in chain]
        reader = Reader([*values, None if typed else answer], model, assumed=options.assumed)
        reader.names |= {"E"} & {str(chain[0].value) for chain in self.chains if chain[1:]}
        text = " ".join(map(text_of, self.chains))
        reader.names |= {
            *"".join(re.findall(r"\bnpq?\b", text)),
            *re.findall(r"\bS[xy]{2}\b", text),
        }
        self.work = Work(self.chains, reader, options, is_worked)
        self.outline = self.work.outline
        #: The answer is a goal if the last statement is to have its solutions.
        self.goal = typed if typed and self.outline.are_equations(typed, self.chains[-1]) else []
        self.answer = None if self.goal else typed[-1].value if typed else answer
        if is_relation(self.answer):
            raise _lone_relation(str(self.answer))
        self.before: Chain = []  # the last statement
        self.solved: set[str] = set()  # the unknowns whose values that statement lists
        self.stale: set[str] = set()  # the names of earlier parts, which may be used afresh

    def verdict(self) -> Verdict:
        """The verdict on the first line that fails. It is proved only if some link was checked."""
        verdicts = list(self._verdicts())
        # An answer that is reached vouches for what was taken as given on the way.
        is_answered = bool(self.goal) or self.answer is not None
        owed = [
            v
            for v in self.work.owed + self.work.system.owed()
            if v.status == "refuted" or not is_answered
        ]
        verdict = first_fault(sorted(verdicts + owed, key=lambda each: each.step or 0))
        reasons = list(dict.fromkeys(each.reason for each in verdicts if each != PUT_IN))
        if not verdict:
            return verdict
        if not reasons:
            return Verdict("undecided", "no formula in it is linked to another, or to an answer")
        is_plain = not self.work.is_worked and len(reasons) == 1
        return Verdict("proved", reasons[0] if is_plain else self.work.options.summary(reasons))

    def _verdicts(self) -> Iterator[Verdict]:
        todo = list(self.chains)
        while todo:
            chain, *todo = todo
            if chain[0].opens_a_part:
                self._start_afresh()
            if self.goal and chain is self.chains[-1]:
                yield self._against_the_goal(chain)
                if not self.work.system.unknowns:
                    return
            chain = as_roots(chain, self.work.system.unknowns)
            if items := self._items(chain, todo):
                todo = items + todo
                continue
            verdicts = self._statement(as_a_derivative(chain), todo)
            self.before = chain
            yield from verdicts
            if any_refuted(verdicts):
                return

    def _against_the_goal(self, chain: Chain) -> Verdict:
        work, names = self.work, self.outline.names_of(self.goal)
        line = work.relation(text_of(chain), chain[0].line, names)
        goal = work.reader.relation(text_of(self.goal), ANSWER, False, names).exact
        compare = partial(same_solutions, line, goal, work.options.assumed, False)
        return replace(attempt(compare, "solving this", "formula_seconds", 1), step=chain[0].line)

    def _items(self, chain: Chain, later: list[Chain]) -> list[Chain]:
        """The items of a list such as ``n = 10, p = 0.3``, unless it is solved or a solution."""
        items = listed_statements(chain)
        labels = {str(item[0].value) for item in items}
        is_solving = labels & self.work.system.unknowns or self._is_solved_next(chain, later)
        return [] if is_solving and all(map(str.isidentifier, labels)) else items

    def _is_solved_next(self, chain: Chain, later: list[Chain]) -> bool:
        """Whether a line such as ``y = 2x`` is the first of some equations, and no definition."""
        if not (later and self.work.system.is_bare and self.outline.are_equations(chain, later[0])):
            return False
        names = self.outline.names_of(chain)
        is_new = not names & self.work.definitions.terms.keys()
        return is_new and names == self.outline.names_of(later[0])

    def _statement(self, chain: Chain, later: list[Chain]) -> list[Verdict]:
        """The verdicts on a statement. If it fails, it may be meant as a new start."""
        work, head, label = self.work, chain[0], self.outline.label(chain)
        if head.has_a_title and head.explains and is_relation(head.value) and later:
            return [Verdict("undecided", "its title names something else", step=head.line)]
        self.solved = work.system.solved
        verdicts = self._checked(chain, later)
        names, is_sure = self._reused(chain, later) if any_refuted(verdicts) else (set(), False)
        if not names:
            self.stale.discard(label or "")
            return verdicts
        self._start_afresh()
        self.stale -= names
        for name in names:
            work.known.pop(name, None)
            if name != label or not name.isidentifier():  # x = x + 1 needs the old x
                work.definitions.terms.pop(name, None)
        if label and has_summary(label):
            work.moments.known.clear()
        doubt = in_doubt(first_fault(verdicts), "it does not follow, but it may be a new start")
        return self._checked(chain, later) + [doubt] * (not is_sure)

    def _start_afresh(self) -> None:
        """From here on, the names above may keep their values or be given new ones."""
        system = self.work.system
        self.work.owed += system.owed()
        self.stale |= self.work.known.keys() | system.unknowns
        self.work.system = System(system.setting)

    def _reused(self, chain: Chain, later: list[Chain]) -> tuple[set[str], bool]:
        """The names that a statement may be using afresh, and whether the text shows that it is."""
        head, label, known = chain[0], self.outline.label(chain), self.work.known
        settled = {name for name, part in known.items() if NUMBER.fullmatch(str(part.value))}
        names, system = self.outline.names_of(chain), self.work.system
        # Between formulas, a bound such as 1 < z < 2 is the heading of a case.
        was_a_relation = self.before and is_relation(self.before[0].value)
        is_a_heading = not (system.is_bare or system.facts.has(sp.Eq) or was_a_relation)
        is_new = head.opens_a_part or head.supposes or (is_a_heading and not names & settled)
        if is_relation(head.value) and is_new:
            return names, True
        if not label:
            names &= self.outline.given_values(later) & (settled | self.stale | self.solved)
            return names, head.has_words or names <= self.stale
        if label in self.stale or (head.supposes and label in known):
            return {label}, True
        if not self._may_restart(label, chain, later):
            return set(), False
        shapes = [NUMBER.sub("#", text_of(each[:2])) for each in (chain, *self.chains)]
        is_update = label in self.outline.names_of(chain[1:])
        is_shown = head.has_words or is_update or shapes.count(shapes[0]) > 2
        return {label}, bool(is_shown and label in settled and label.isidentifier() and chain[2:])

    def _may_restart(self, label: str, chain: Chain, later: list[Chain]) -> bool:
        """Whether a label had its final value, and a statement gives it another with more work."""
        work, outline = self.work, self.outline
        if not (part := work.known.get(label)):
            return False
        earlier = str(part.value)
        if NUMBER.fullmatch(earlier) and chain[2:]:
            return True
        is_final = not (outline.has_context(earlier) or outline.names_of([part]) & {*work.known})
        is_apart = bool(later or chain[2:]) and outline.label(self.before) != label
        is_set_up = outline.has_context(str(chain[1].value)) and not outline.names_of([part])
        return is_final and label not in work.system.unknowns and (is_apart or is_set_up)

    def _checked(self, chain: Chain, later: list[Chain]) -> list[Verdict]:
        """The verdicts on a statement, as a relation if it has unknowns, and else as a chain."""
        work, head, label = self.work, chain[0], self.outline.label(chain)
        is_last = all(map(self._is_an_afterthought, later)) and not self._is_an_afterthought(chain)
        answer = self.answer if is_last else None
        if not self._is_a_relation(chain, later):
            return ChainCheck(work, chain, later).verdicts(answer)
        is_lone = not (work.is_worked or self.chains[1:] or work.model)
        if is_lone or (answer is not None and not label):
            raise _lone_relation(text_of(chain))
        is_a_range = later and (head.supposes or is_relation(head.value))
        unused = None if is_a_range else replace(_UNUSED, step=head.line)
        names = self.outline.names_of(chain) - work.definitions.terms.keys()
        found = check_relation(work, text_of(chain[:2]), head, unused, names)
        verdicts = [] if found is None else [found]
        # What it gives a value to is defined, and any further links are checked.
        rests = [chain] if label else listed_statements(chain) or [chain[1:]] * bool(chain[2:])
        for rest in () if any_refuted(verdicts) else rests:
            verdicts += ChainCheck(work, rest, later, is_linked=False).verdicts(answer)
        return verdicts

    def _is_a_relation(self, chain: Chain, later: list[Chain]) -> bool:
        """Whether a statement is surely to be solved. Others are first tried as identities."""
        system, outline = self.work.system, self.outline
        if not is_statement(chain) or is_relation(chain[0].value):
            return is_relation(chain[0].value)
        if not (label := outline.label(chain)):
            is_solving = system.last is not None or any(
                is_relation(each[0].value)
                or not outline.names_of(each)
                or outline.label(each) in outline.names_of(chain)
                for each in later[:1]
            )
            return system.is_bare and not chain[2:] and is_solving
        name = root[1] if (root := VARIANCE.fullmatch(label)) else label
        is_twice = label in outline.names_of(chain[1:]) and label not in self.work.definitions
        return name in system.unknowns or is_twice or self._is_solved_next(chain, later)

    def _is_an_afterthought(self, chain: Chain) -> bool:
        """Whether a statement may come after the answer, as a check or ``f''(x) < 0`` does."""
        line = " ".join(text_of(each) for each in self.chains if each[0].line == chain[0].line)
        is_a_test = "check" in chain[0].words or re.search(r"[<>] ?0$", outside_brackets(line))
        return (
            bool(is_a_test)
            and chain[0].line > self.chains[0][0].line
            and not re.search(r"\b(for|if)\b|,", line)
        )


def _lone_relation(text: str) -> SymmopError:
    return SymmopError(
        f"{quoted(text)} is an equation or an inequality, so it can only be compared with another"
    )
