"""Checking one chain of formulas, such as ``E[X] = 1/3 + 1/6 = 1/2``.

Its first formula must agree with what its label stands for. A label that stands for nothing yet is
defined by the chain, and later lines may use it.
"""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import sympy as sp

from symmop.core.errors import SymmopError, quoted
from symmop.verify.conventions import by_custom, define_the_log_likelihood
from symmop.verify.definitions import calls_in
from symmop.verify.equality.assumptions import excludes
from symmop.verify.equality.systems import FOLLOWS
from symmop.verify.links import PUT_IN, Link, in_unknown_terms, otherwise
from symmop.verify.model_terms import has_summary, names_a_distribution
from symmop.verify.operands import Operand
from symmop.verify.outline import VARIANCE, is_statement
from symmop.verify.relations import THREE_DIGITS, sets_the_last_formula
from symmop.verify.sides import check_sides
from symmop.verify.statements import Chain, text_of
from symmop.verify.verdict import Verdict, any_refuted, in_doubt
from symmop.verify.work import ANSWER, Member, Work, weakest


class ChainCheck:
    """A chain, read in the light of the `work` above it and of the statements `later`.

    Its label is not `is_linked` if it was checked as an equation.
    """

    def __init__(
        self, work: Work, chain: Chain, later: list[Chain], is_linked: bool = True
    ) -> None:
        self.work, self.chain, self.later = work, chain, later
        self.label = label = work.outline.label(chain)
        #: The values of its label's arguments. A new function's formula has them as variables.
        self.hidden = {
            name: work.definitions.terms.pop(name)
            for call in calls_in(label or "")[:1]
            for name in set(call.arguments) & work.outline.names_of(chain[-1:])
            if name in work.definitions and label not in work.known and not has_summary(call.text)
        }
        is_set_up = label and chain[2:] and chain[1].sign == "=" and work.is_a_set_up(chain[1])
        self.members = [work.read(part, label) for part in chain[bool(label) + bool(is_set_up) :]]
        self.meaning = self._meaning(label) if label and is_linked else None
        #: The same label on other cases, to which this chain adds one.
        self.other_cases = None
        if self.meaning and self._adds_a_case(self.meaning.side, self.members[-1].side):
            self.meaning, self.other_cases = None, self.meaning
        self.linked = [self.meaning, *self.members] if self.meaning else self.members
        self.options = work.on_the_support([member.side for member in self.linked])
        self.start = 0  # of the last run of identities
        self.is_given = bool(label and is_linked and not self.meaning)

    def verdicts(self, answer: object = None) -> list[Verdict]:
        """The verdicts on its links, on its link to the model, and on that to an `answer`."""
        work, label, verdicts = self.work, self.label, self._links()
        signs = [member.sign for member in self.members]
        first, last = self.linked[max(self.start, bool(self.meaning))], self.members[-1]
        if self.other_cases:
            both = f"{self.other_cases.part.value}; {last.part.value}"
            first = last = work.read(last.part._replace(value=both), label)
        # In 1 - 0.8413 ≈ 0.1587 the first formula is rounded too.
        is_rounded = "≈" in signs and first.side.has_digits
        has_two = first is not last and not work.moments.are_in(first.side.function)
        ends = [(first, weakest(first.sign, "≈" if is_rounded else "="))] * has_two
        ends.append((last, weakest(*signs)))
        if answer is not None:
            if work.moments.are_in(last.side.function):
                raise SymmopError(f"{quoted(last.side.text)} has no value without a model")
            truth = work.reader.read(answer, ANSWER)
            # An answer in decimals may be the rounded value that the chain ends with.
            is_rounded = work.is_worked and self.options.rounded
            held = ends[-1:] if ("≈" in signs or is_rounded) and truth.has_digits else ends
            verdicts += [self._against(truth, *end) for end in held]
        if label and self._is_in_the_model(label):
            goes_on = any(work.outline.label(each) == label for each in self.later)
            verdicts += [work.in_the_model(label, *end, goes_on) for end in ends]
        elif (
            self.is_given
            and (found := by_custom(work, self.chain[0], first, self.options)) is not None
        ):
            verdicts.append(found)
        elif self.is_given and self._is_a_conclusion():
            verdicts += self._concluded()
        if not any_refuted(verdicts):
            is_an_identity = work.system.is_bare and not label and verdicts and all(verdicts)
            is_a_slope = re.search(r"'|/ ?\(?d", str(self.chain[0].value))
            work.previous_is_a_term = has_summary(str(self.chain[0].value))
            work.invites_an_equation = bool(is_an_identity or is_a_slope)
            work.previous = last._replace(part=last.part._replace(sign=weakest(*signs)))
            if label:
                self._define(label, first, work.previous)
            if str(self.chain[0].value).startswith(("ln L", "log L")):
                define_the_log_likelihood(work, str(self.chain[0].value), last.side)
        work.definitions.terms |= self.hidden
        return verdicts

    def _against(self, truth: Operand, member: Member, sign: str) -> Verdict:
        """The verdict on a formula as the answer, which may itself be rounded."""
        verdict = member.link(truth, sign, self.options, False)
        may_round = self.work.is_worked and THREE_DIGITS.search(truth.text)
        if verdict.status != "refuted" or not may_round or member.side.names:
            return verdict
        if not (rounding := check_sides(truth, member.side, "≈", self.options)):
            return verdict
        doubt = "the answer is its rounding; to accept that, pass rounded=True"
        return rounding if self.options.rounded else in_doubt(verdict, doubt)

    def _is_a_conclusion(self) -> bool:
        """Whether a definition cannot be a mere premise: it ends the work, or solves for a name."""
        outline, before = self.work.outline, self.work.previous
        others = (each for each in self.later if outline.label(each) != self.label)
        is_used = any(self.label in outline.names_of(each) for each in others)
        is_solved_for = before and self.label in before.side.names and not is_used
        is_solved_for = is_solved_for and str(self.label).isidentifier()
        is_last = before and not self.later and not self.members[1:]
        return bool(is_last or (is_solved_for and not self.chain[0].supposes))

    def _concluded(self) -> list[Verdict]:
        work, head = self.work, self.chain[0]
        # It may only say what the last result is, as P(B) = 1/2 does after x = 1/2.
        may_name = has_summary(str(head.value)) and not work.previous_is_a_term
        if (
            may_name
            and work.previous
            and work.previous.side.function == self.members[0].side.function
        ):
            return []
        with suppress(SymmopError):
            if sets_the_last_formula(work, work.relation(text_of(self.chain[:2]), head.line)):
                return [FOLLOWS]
        reason = "nothing above leads to it, so it could not be checked"
        work.owed.append(Verdict("undecided", reason, step=head.line))
        return []

    def _meaning(self, label: str) -> Member | None:
        """What the label stands for already, if the lines above say."""
        work, head, first = self.work, self.chain[0], self.members[0]
        if part := work.known.get(label):
            is_exact = part.sign == "≈" and label.isidentifier() and label in work.definitions
            return work.read(head if is_exact else part, label)
        if first.part.sign == "~":
            kernel = work.previous if work.previous and work.previous.sign == "∝" else None
            return kernel if kernel and kernel.side.names == first.side.names else None
        calls, root, functions = (
            calls_in(label),
            VARIANCE.fullmatch(label),
            work.definitions.functions,
        )
        if (
            any(call.order and call.key in functions for call in calls)
            or work.definitions.slope(label) is not None
            or (root and root[1] in work.definitions)
            or label in first.side.names  # as in x = y/2 after y = 2x
        ):
            return work.read(head)
        if work.model is not None:
            return None
        for cdf in calls_in(f"F{label[1:]}")[:1] if label[0] == "f" else ():
            if cdf.text in work.known and cdf.key in functions and not cdf.arguments[1:]:
                return work.read(head._replace(value=f"{cdf.name}'({cdf.arguments[0]})"), label)
        if has_summary(label) or (calls and "|" in label):
            value = work.term(str(head.value))
            if not work.moments.are_in(value) or work.moments.are_in(first.side.function):
                return Member(head, Operand(value, source=head.value))
        return None

    def _adds_a_case(self, earlier: Operand, side: Operand) -> bool:
        """Whether a formula for one case fills a gap in the earlier cases, but for its ends."""
        if (
            side.only_case is None
            or earlier.covered is sp.true
            or self.label not in self.work.known
        ):
            return False
        inside = side.only_case.replace(sp.Le, sp.Lt).replace(sp.Ge, sp.Gt)
        return excludes(self.work.options.assumed, earlier.covered & inside)

    def _links(self) -> list[Verdict]:
        """The verdict on each formula against the one before."""
        work, head, members = self.work, self.chain[0], self.linked
        has_sides = is_statement(self.chain) and bool(self.meaning or not self.label)
        is_an_equation = (
            has_sides and not self.label and members[0].side.names != members[1].side.names
        )
        if is_an_equation and any(member.part.sign == "bare" for member in members):
            raise SymmopError(f"line {head.line} is an equation, but a later line is not")
        variables = None
        if self.label or (has_summary(str(head.value)) and has_sides):
            parameters = (s.name for node in work.model or () for s in node.free_symbols)
            variables = {*work.outline.names_of([head]), *parameters}
        solved_for = work.outline.solved_for(self.later)
        verdicts: list[Verdict | None] = []
        for index, (before, after) in enumerate(pairwise(members), 1):
            link = Link(
                before,
                self._sign(index),
                after,
                head,
                index == 1 and has_sides,
                bool(self.later) and not members[2:],
                solved_for,
                variables,
            )
            if self._is_general(index, link):
                self.start = index
                continue
            verdicts.append(self._link(index, link))
            if verdicts[-1] == PUT_IN and self._is_general(index - 1, link):
                verdicts.append(after.link(members[index - 2].side, link.sign, self.options))
        return [verdict for verdict in verdicts if verdict is not None]

    def _link(self, index: int, link: Link) -> Verdict | None:
        before, sign, after = link[:3]
        if any(self.work.moments.are_in(member.side.function) for member in (before, after)):
            self.start = index
            return in_unknown_terms(self.work, link)
        verdict = after.link(before.side, sign, self.options)
        if not verdict:
            other = otherwise(self.work, link, verdict, self.options)
            self.start = self.start if other is verdict else index
            return other
        # Small differences can add up, and a line can hide the point where two others differ.
        first, *run = self.linked[self.start : index + 1]
        if run[1:] and {sign, *(m.sign for m in run)} == {"="} and not self.options.rounded:
            drift = after.link(first.side, "=", self.options)
            if drift.status == "refuted" or (self.options.tolerance and not drift):
                return replace(drift, reason=f"against line {first.part.line}, {drift.reason}")
        return verdict

    def _sign(self, index: int) -> str:
        """A formula's sign. A decimal after ≈ is rounded too, and a law after ∝ is normalised."""
        signs, side = [m.sign for m in self.linked[: index + 1]], self.linked[index].side
        if (index == 1 and self.meaning) or ("∝" in signs and side.is_law):
            return weakest(*signs)
        return weakest(signs[-1], "≈") if "≈" in signs and side.has_digits else signs[-1]

    def _is_general(self, index: int, link: Link) -> bool:
        """Whether a formula between two values, as in E[X] = np = 3, has letters that have none."""
        if link.variables is None or not 0 < index < len(self.linked) - 1:
            return False
        before, side, after = (member.side for member in self.linked[index - 1 : index + 2])
        used = {*before.names, *after.names, *link.variables, *link.solved_for, "x"}
        has_terms = any(self.work.moments.are_in(each.function) for each in (before, side))
        return bool(side.names - used - self.work.system.unknowns) and not has_terms

    def _is_in_the_model(self, label: str) -> bool:
        """Whether the label names a distribution, and is not like F(m) = 1/2, to be solved."""
        model, arguments = self.work.model, {n for call in calls_in(label) for n in call.arguments}
        is_solved = not self.members[-1].side.names and arguments & self.work.outline.given_values(
            self.later
        )
        return (
            model is not None
            and names_a_distribution(model, label, self.chain[1].sign)
            and not is_solved
        )

    def _define(self, label: str, first: Member, last: Member) -> None:
        work, definitions = self.work, self.work.definitions
        if label in first.side.names:  # It turns y = 2x round, so y is the variable from now on.
            for name in work.outline.names_of([first.part]) & work.known.keys():
                if definitions.terms.get(name, sp.S.Zero).has(sp.Symbol(label)):
                    del definitions.terms[name], work.known[name]
            if label in (first := work.read(first.part, label)).side.names:
                return
        is_open = has_summary(label) and work.moments.are_in(first.side.function)
        if is_open and not work.moments.are_in(work.term(str(self.chain[0].value))):
            return  # It was an equation, which has fixed the term.
        # In l'(p) = 3/p - 2 = 0 the label keeps its formula.
        is_set = not (label.isidentifier() or has_summary(label) or last.side.names)
        if is_set and work.system.unknowns:
            formulas = (m for m in self.linked[::-1] if m.side.names & work.system.unknowns)
            first = last = next(formulas, last)
        work.known[label] = last.part
        if self.chain[1].sign in ("∝", "~") or (first.sign == "≈" and label in definitions):
            return
        work.has_rounded |= "≈" in (first.sign, last.sign) or bool(
            THREE_DIGITS.search(first.side.text)
        )
        if work.model is None and has_summary(label):
            work.moments.learn(work.term(str(self.chain[0].value)) - first.side.function)
        is_a_function = work.outline.defines_a_function(self.chain, label)
        # An unknown term hides what it depends on.
        is_a_function &= not work.moments.are_in(first.side.function)
        definitions.define(label, first.side, is_a_function)
        if root := VARIANCE.fullmatch(label):
            definitions.define(root[1], Operand(sp.sqrt(first.side.function)))
            work.known[root[1]] = last.part._replace(value=f"sqrt({label})")
