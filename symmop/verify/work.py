"""What a solution has said so far, and how its next formula is read in that light."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.errors import SymmopError, quoted
from symmop.verify.brackets import outside_brackets
from symmop.verify.definitions import Call, calls_in
from symmop.verify.densities import in_variables_of
from symmop.verify.equality.equations import Relation
from symmop.verify.equality.systems import Setting, System
from symmop.verify.identities import Moments
from symmop.verify.model_terms import (
    densities_in,
    distribution_named,
    has_summary,
    summaries_in,
    summary_values,
    support_of,
    where_it_varies,
)
from symmop.verify.operands import Operand
from symmop.verify.outline import Outline
from symmop.verify.prose import STRIKES_OUT
from symmop.verify.reading import Reader
from symmop.verify.sides import Options, check_sides
from symmop.verify.statements import SIGNS, Chain, Part
from symmop.verify.verdict import Verdict, in_doubt

ANSWER = "what the claim is checked against"
_CALCULUS = re.compile(r"[∫∑]|integrate|sum|d/d")


class Member(NamedTuple):
    """A formula of a chain, as it was typed and as it was read."""

    part: Part
    side: Operand

    @property
    def sign(self) -> str:
        """How it is linked to the formula before."""
        return self.part.sign if self.part.sign in SIGNS else "="

    def link(self, other: Operand, sign: str, options: Options, is_step: bool = True) -> Verdict:
        """The verdict on ``other sign self``, at its own line."""
        return replace(check_sides(self.side, other, sign, options, is_step), step=self.part.line)


class Work:
    """What the lines so far have said. P, E and f(x) mean those of the `model`, if there is one.

    A lone claim is not `is_worked`.
    """

    def __init__(
        self, chains: list[Chain], reader: Reader, options: Options, is_worked: bool
    ) -> None:
        self.reader, self.model, self.is_worked = reader, reader.model, is_worked
        self.definitions, self.options = (
            reader.definitions,
            options._replace(assumed=reader.assumed),
        )
        self.outline = Outline(reader.names, self.definitions, self.model is not None)
        words = " ".join(part.words for chain in chains for part in chain)
        is_bare = self.model is None and self.outline.is_bare(chains)
        usual = tuple(self.outline.usual_ranges(chains, is_bare))
        strikes_out = bool(STRIKES_OUT.search(words))
        self.system = System(Setting(reader.assumed, is_bare, strikes_out, usual))
        self.moments = Moments("independen" in words)
        self.last_relation = ""
        #: For each label, the last formula given for it, with the weakest sign on the way there.
        self.known: dict[str, Part] = {}
        self.previous: Member | None = None  # the last formula of the last chain
        self.previous_is_a_term = False
        self.invites_an_equation = False  # as a derivative does, which may be set to 0
        self.owed: list[Verdict] = []  # on the lines that nothing can justify any more
        self.has_rounded = False  # whether some label was given a value that may be rounded

    def read(self, part: Part, label: str | None = None) -> Member:
        """Read a formula that is said to be the `label`."""
        if self.is_a_set_up(part):  # It is one unknown, since its terms vary inside it.
            return Member(part, Operand(self.term(f"G({part.value})"), source=part.value))
        self._define_terms(part.value)
        side = self.reader.read(part.value, self._title(part.line), label, part.sign == "~")
        return Member(part, side._replace(is_density=True) if self._densities(part.value) else side)

    def relation(
        self, text: str, line: int, unknowns: Collection[str] = (), rounds: bool = False
    ) -> Relation:
        """Read an equation or an inequality. Its `unknowns`, and those so far, stay unknown."""
        if self.options.tolerance:
            raise SymmopError("equations take no tolerance; to allow for rounding, write ≈")
        self._define_terms(text)
        rounds |= self.options.rounded or bool({"≈", "≃"} & set(text))
        unknowns = {*self.system.unknowns, *unknowns}
        read = partial(self.reader.relation, text, self._title(line), rounds, unknowns)
        found = read(is_rival=False)
        # Text with two readings is taken in the usual way if that follows, or if neither can.
        if found.has_a_rival and not self.system.follows(found):
            both = found.widened(1) | read(is_rival=True).widened(1)
            found = found if self.system.excludes(both) else read()
        for name in self.outline.names_of([Part("", outside_brackets(text))]):
            if name in (self.model or ()) and not has_summary(text):
                raise SymmopError(f"put {quoted(name)} inside P(...), E[...] or Var(...)")
        return found

    def _title(self, line: int) -> str:
        return f"line {line}" if self.is_worked else "the claim"

    def is_a_set_up(self, part: Part) -> bool:
        """Whether a formula is like ∫ x f(x) dx or ∑ k P(X = k), for an f or a P not given."""
        text = str(part.value)
        if self.model is not None or not _CALCULUS.search(text):
            return False
        calls = (c for c in calls_in(text) if c.key not in self.definitions.functions)
        terms = (t for t in summaries_in(text) if "".join(t.split()) not in self.known)
        return any(map(_is_named, calls)) or any(self.moments.are_in(self.term(t)) for t in terms)

    def term(self, text: str) -> sp.Expr:
        """The value of a term with no model, or else the symbol that stands for it."""
        given = {n: value for n, value in self.definitions.terms.items() if n.isidentifier()}
        return self.moments.value(text, given)

    def _define_terms(self, text: object) -> None:
        if not isinstance(text, str):
            return
        if self.model is not None:
            values = [*summary_values(self.model, text, self.definitions), *self._densities(text)]
        else:
            calls = [c for c in calls_in(text) if c.key not in self.definitions.functions]
            named = [call.text for call in calls if _is_named(call)]
            # Beside p(x | θ), p(θ) is a density and no product.
            named += [c.text for c in calls if named and re.fullmatch(r"[pπ]\(\w\)", c.text)]
            terms = [*named, *summaries_in(text)]
            # What an earlier formula left unknown may have a value by now.
            terms_so_far = self.definitions.terms.items()
            self.definitions.terms = {
                t: v for t, v in terms_so_far if t in self.known or t.isidentifier()
            }
            new = (term for term in terms if "".join(term.split()) not in self.known)
            values = [(term, self.term(term)) for term in new]
        for term, value in values:
            self.definitions.define(term, Operand(value))

    def _densities(self, text: object) -> list[tuple[str, sp.Expr]]:
        """The model's densities in a text, unless the solution has a function of that name."""
        if self.model is None or not isinstance(text, str):
            return []
        own = [c.text for c in calls_in(text) if c.key in self.definitions.functions]
        found = densities_in(self.model, text)
        return [(term, f) for term, f in found if term not in own and term not in self.known]

    def on_the_support(self, sides: list[Operand]) -> Options:
        """The options for a chain. Beside a plain formula, P(X < t) is for t in the support."""
        terms = (side.function for side in sides if self.model is not None and not side.stated)
        varying = sp.And(*map(where_it_varies, terms))
        free, options = {s for side in sides for s in side.function.free_symbols}, self.options
        for side in sides:
            options = assuming(options, *self.definitions.ranges_in(side.text))
            for term, f in self._densities(side.source):
                if f.free_symbols <= free:
                    varying &= support_of(f)
                    if re.search(rf"/[ (]*{re.escape(term)}", side.source):
                        options = assuming(options, support_of(f))
        cases = [side.only_case for side in sides if side.typed and side.typed.has_cases]
        if self.model is None or varying is sp.true or None in cases:
            return options
        return assuming(options, *(cases or [varying]))

    def in_the_model(self, label: str, member: Member, sign: str, goes_on: bool) -> Verdict:
        """The verdict on a density or a distribution function. Later lines may add cases."""
        assert self.model is not None
        side, named = member.side, distribution_named(self.model, label, member.part.sign == "~")
        truth, options = self.reader.read(named, ANSWER), self.options
        if "|" in label:  # f(y | x) has a meaning only for an x that can occur.
            for _, f in densities_in(self.model, f"f({label.rpartition('|')[2]}"):
                options = assuming(options, support_of(f))
        if not truth.is_density and (not side.has_cases or side.only_case is not None):
            typed = sp.false if side.only_case is None else in_variables_of(truth, side).only_case
            options = assuming(options, where_it_varies(truth.function) | typed)
        verdict = member.link(truth, sign, options, is_step=False)
        if verdict.status != "refuted" or side.covered is sp.true:
            return verdict
        partly = member.link(truth, sign, assuming(options, side.covered), is_step=False)
        if partly and not goes_on:
            return in_doubt(verdict, "it is right, but for the cases that it leaves out")
        return partly or verdict


def _is_named(call: Call) -> bool:
    """Whether the notation tells a density, a distribution function or a generating function."""
    return bool(re.match(r"[fpFMG]_[A-Z]\w*\(|[fpπ]\(\w+ ?[,|]|[fFM]\([a-z]\)", call.text))


def assuming(options: Options, *facts: Boolean) -> Options:
    """The options with more assumptions."""
    return options._replace(assumed=sp.And(options.assumed, *facts))


def weakest(*signs: str) -> str:
    """The sign that holds between the ends of a chain with these signs."""
    return max(signs, key=SIGNS.index)
