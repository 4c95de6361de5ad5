"""The checks that a written node is a distribution, for every value that its parents can take.

Interval arithmetic on the parents' supports settles most nodes at once. The engine is asked only
where it does not. What a node needs of the parameters alone, such as a < b in Uniform(a, b), is
taken for granted unless no values can meet it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symmop.core.display.text import text
from symmop.core.errors import ModelError, SymmopError, listed, quoted
from symmop.core.intervals import is_zero
from symmop.core.piecewise import KINKS, flat_cases, indicator, kinks_in, leaves, split_at
from symmop.core.state_values import setting_holds, state_values
from symmop.core.timeout import in_time
from symmop.mop.conditional import Conditional
from symmop.mop.nonnegativity import Finding, point_text
from symmop.nodes.categorical import Categorical
from symmop.nodes.dag import Dag
from symmop.nodes.definitions import rule_of
from symmop.nodes.formulas import rows_of, settle, states_among
from symmop.nodes.joint import JointMember
from symmop.nodes.laws import Law, TypedLaw
from symmop.nodes.node import Node
from symmop.nodes.normal import Normal
from symmop.nodes.notation import NotationPrinter
from symmop.nodes.spans import narrowed, span_of, spans_of
from symmop.nodes.typed import facts_about, integral_cases
from symmop.nodes.written import Event, Tabulated, Written
from symmop.regions.closed_form import NoClosedForm
from symmop.regions.function import RegionFunction
from symmop.regions.reading import indicator_of
from symmop.regions.signs import find_negative_on

_DRAWS = 4000  # that look for a fault, where no exact answer is to be had
_show = NotationPrinter().doprint


class Validator:
    """Checks one node against its `parents`. A fault is a `ModelError`.

    `doubts` lists what was neither proved nor refuted, such as a need of the parameters.
    """

    def __init__(self, nodes: Mapping[str, Node], parents: Iterable[str], assumptions: Boolean):
        self.nodes, self.assumptions = nodes, assumptions
        self.parents = {name: nodes[name] for name in parents}
        self.states = {name: node.states for name, node in self.parents.items() if node.states}
        self.doubts: list[str] = []

    @cached_property
    def spans(self) -> Mapping[str, tuple[sp.Expr, sp.Expr]]:
        """The spans of the parents."""
        return spans_of(self.parents.values())

    @cached_property
    def ancestors(self) -> Dag:
        """The parents and all that they depend on."""
        found, pending = {}, [*self.parents]
        while pending:
            if (name := pending.pop()) not in found:
                node = found[name] = self.nodes[name]
                pending += [*node.parents, *getattr(node, "partners", ())]
        return Dag.trusted(found.values(), self.assumptions)

    def check(self, node: Node) -> None:
        """Check all that a node needs."""
        node = node.written if isinstance(node, Tabulated) else node
        if isinstance(node, Categorical | Normal) and self._is_assumed(node):
            self.doubts += ["a row was never estimated"] * (None in node.rows.values())
        if isinstance(node, JointMember) and node.is_complete_in(self.nodes):
            if node.name == node.partners[0]:
                self.check_density(node.partners, node.density, sp.true)
        elif isinstance(node, Written):
            for part, condition, guard in node.needs:
                if isinstance(part, TypedLaw):
                    self.check_density([node.name], part.args[0].expr, guard)
                else:
                    what = f"{_show(part)} for {quoted(node.name)} is not valid"
                    self._require(condition, guard, f"{what}: {rule_of(part)}")
        elif isinstance(node, Categorical) and (node.has_formulas or self._is_assumed(node)):
            what = f"each probability of {quoted(node.name)} must lie in [0, 1]"
            for setting, row in node.rows.items():
                guard = setting_holds(node.discrete_parents, setting)
                for entry in (p for p in row or () if p.free_symbols):
                    if isinstance(entry, sp.Expr):
                        self._require(entry >= 0, guard, what)
                    else:
                        self.doubts.append("the sign of a MoP depends on its symbols")
        elif isinstance(node, Normal) and self._is_assumed(node):
            for variance in {row.variance for row in node.rows.values() if row}:
                what = f"the variance of {quoted(node.name)} must not be negative"
                self._require(variance >= 0, sp.true, what)

    def _is_assumed(self, node: Node) -> bool:
        return self.assumptions is not sp.true and bool(node.free_symbols)

    def _require(self, condition: Boolean, guard: Boolean, fault: str) -> None:
        if condition is sp.true:
            return
        if isinstance(condition, sp.Ne):
            low, high = span_of(divisor := condition.lhs, self.spans)
            may_vanish = self._is_random(divisor) and low <= 0 <= high
            if may_vanish and not self._has_density(divisor) and self.can_hold(guard & ~condition):
                raise ModelError(f"{fault}, but {_show(~condition)} can happen")
            return
        if not isinstance(condition, Relational):
            if self.can_hold(guard) is not False:
                raise ModelError(fault)
            return
        gap, is_strict = condition.gts - condition.lts, "=" not in condition.rel_op
        low = span_of(gap, narrowed(narrowed(self.spans, self.assumptions), guard))[0]
        if low > 0 or (low == 0 and (not is_strict or self._has_density(gap))):
            return
        if not (self._is_random(gap) or gap.is_number):
            is_free = gap.free_symbols.isdisjoint(self.assumptions.free_symbols)
            if not is_free and self._is_possible(condition) is False:
                raise ModelError(f"{fault}, which the assumptions rule out")
            if is_free or self._is_possible(~condition) is not False:
                self.doubts.append(f"nothing says that {_show(condition)}")
            return
        if _is_piecewise_linear(gap, self.states) or gap.has(Law):
            if (happens := self.can_hold(guard & ~condition)) is None:
                self.doubts.append(f"whether {_show(condition)} could not be settled")
            elif happens:
                raise ModelError(f"{fault}, but {_show(~condition)} can happen{self._advice(gap)}")
        elif (place := self._negative_place(gap, guard, ())) is not None:
            raise ModelError(f"{fault}, but {_show(~condition)}{place}")

    def _advice(self, formula: sp.Expr) -> str:
        nodes = self.ancestors if self.parents else ()
        symbols = formula.free_symbols.union(*(node.free_symbols for node in nodes))
        names = sorted(s.name for s in symbols if s.name not in self.nodes)
        return f"; if {listed(names)} cannot make it so, say that with assume" if names else ""

    def _is_random(self, formula: sp.Basic) -> bool:
        return formula.has(Law) or any(s.name in self.parents for s in formula.free_symbols)

    def _has_density(self, gap: sp.Expr) -> bool:
        """Whether a gap is a multiple of one parent with no point mass, plus a constant."""
        _, term = gap.as_coeff_Add()[1].as_coeff_Mul()
        if term.is_Pow and term.exp == -1:
            term = term.base
        if isinstance(term, Law):
            return not term.is_discrete
        node = self.parents.get(term.name) if term.is_Symbol else None
        if not isinstance(node, Written):
            return type(node) is Conditional  # A subclass may have point masses.
        return all(isinstance(v, Law) and not v.is_discrete for v in leaves(node.formula))

    def _is_possible(self, condition: Boolean) -> bool | None:
        """Whether a condition holds somewhere in the box of the parents' spans."""
        if condition.has(Law):
            return None
        try:
            return any(where for _, where in self._boxes(condition, sp.S.Zero, ()))
        except NoClosedForm:
            return None

    def _boxes(
        self, guard: Boolean, formula: sp.Expr, own: Sequence[str]
    ) -> Iterator[tuple[sp.Expr, RegionFunction]]:
        """A formula at each setting of the discrete parents, with the box where a guard holds."""
        pair = sp.Tuple(formula, guard)
        for _, row in rows_of(pair, states_among(pair, self.states)):
            if row[1] is not sp.false:
                known = facts_about(row, self.spans, self.assumptions)
                yield row[0], indicator_of(row[1] & known, {*self.parents, *own})

    def can_hold(self, condition: Boolean) -> bool | None:
        """Whether a condition on the parents has positive probability. `None` if that is open."""
        from symmop.inference.regions.engine import expectation

        in_box = self._is_possible(condition)
        if in_box is False or not self.parents:
            return in_box
        try:
            ask = partial(expectation, self.ancestors, indicator(condition), {})
            return any(value != 0 for value in leaves(in_time(ask, "", "formula_seconds", 1 / 2)))
        except SymmopError:
            return self._is_sampled(condition) or None

    def _is_sampled(self, condition: Boolean) -> bool:
        event, rng = Event("", condition, self.parents), np.random.default_rng(0)
        drawn: dict[str, np.ndarray] = {"": np.empty(_DRAWS)}
        try:
            for name in self.ancestors.topological:
                drawn[name] = self.nodes[name].rvs(drawn, rng)
            return "1" in event.bind(self.parents).rvs(drawn, rng)
        except SymmopError:  # There are parameters.
            return False

    def _negative_place(self, formula: sp.Expr, guard: Boolean, own: Sequence[str]) -> str | None:
        """Where a formula is negative, as the end of a sentence, or `None`."""
        if kinks := kinks_in(formula):
            cases = sp.Piecewise(*split_at(formula, kinks[0]))
            places = (self._negative_place(f, c, own) for f, c in flat_cases(cases, guard))
            return next((place for place in places if place is not None), None)
        if span_of(formula, narrowed(narrowed(self.spans, self.assumptions), guard))[0] >= 0:
            return None
        free = {s for s in formula.free_symbols if s.name not in (*self.parents, *own)}
        try:
            finding = _first(self._boxes(guard, formula, own))
        except NoClosedForm:
            finding = Finding(False)
        if finding.witness is not None and self._is_random(sp.Tuple(formula, guard)):
            with suppress(SymmopError):
                finding = _first(self._supports(guard, formula, own))
        if finding.witness is not None and free <= self.assumptions.free_symbols:
            return f" at {point_text(finding.witness)}" if finding.witness else ""
        if finding != Finding(True):
            self.doubts.append(f"whether {_show(formula)} goes negative is not settled")
        return None

    def _supports(
        self, guard: Boolean, formula: sp.Expr, own: Sequence[str]
    ) -> Iterator[tuple[sp.Expr, RegionFunction]]:
        """Like `_boxes`, with the regions where the parents do have mass."""
        from symmop.inference.regions.query import joint

        pair = sp.Tuple(formula, guard)
        names = [symbol.name for symbol in pair.free_symbols if symbol.name in self.parents]
        table = joint(self.ancestors, {}, names)
        for setting, density in table.rows.items():
            row = settle(pair, state_values(table.discrete, setting))
            known = row[1] & facts_about(row, {}, self.assumptions)
            yield row[0], density.support() * indicator_of(known, {*self.parents, *own})

    def check_density(self, own: Sequence[str], density: sp.Expr, guard: Boolean) -> None:
        """Check that a typed density is nowhere negative, and that its mass is 1."""
        what = f"the density of {listed(own)}"
        for value, holds in flat_cases(density, guard):
            if (place := self._negative_place(value, holds, own)) is not None:
                raise ModelError(f"{what} is negative{place}")
        pair, names = sp.Tuple(density, guard), {*self.parents, *own}
        states = states_among(pair, self.states)
        for setting, (row, holds) in rows_of(pair, states):
            given = holds & setting_holds(states, setting)
            known = holds & facts_about(sp.Tuple(row, holds), self.spans, self.assumptions)
            cases = [] if holds is sp.false else integral_cases(row, own, names, known)
            uncovered = sp.And(*(~where for _, where in cases))
            if self._is_random(uncovered) or not cases:
                cases.append((sp.S.Zero, uncovered))
            elif self._is_possible(uncovered & holds) is not False:
                self.doubts.append(f"nothing rules out that {_show(uncovered)}")
            for mass, where in cases:
                if not is_zero(mass - 1) and self._is_met(given & where):
                    place = (
                        f" where {_show(given & where)}" if self._is_random(given & where) else ""
                    )
                    advice = "; write ∝ or proportional(...) to have it normalised" * (mass != 0)
                    raise ModelError(f"{what} has mass {text(mass)}{place}, not 1{advice}")

    def _is_met(self, condition: Boolean) -> bool:
        if not self._is_random(condition):
            return condition is not sp.false
        return self.can_hold(condition) is not False


def _first(parts: Iterable[tuple[sp.Expr, RegionFunction]]) -> Finding:
    decided = True
    for formula, where in parts:
        if (finding := find_negative_on(formula, where)).witness is not None:
            return finding
        decided &= finding.decided
    return Finding(decided)


def _is_piecewise_linear(formula: sp.Expr, discrete: Mapping[str, object]) -> bool:
    """Whether a formula is linear between its kinks, once the discrete variables have states."""
    if all(symbol.name in discrete for symbol in formula.free_symbols) or formula.is_Symbol:
        return True
    parts = [*leaves(formula)] if isinstance(formula, sp.Piecewise) else formula.args
    varying = [p for p in parts if not all(s.name in discrete for s in p.free_symbols)]
    is_allowed = isinstance(formula, (sp.Add, *KINKS)) or (formula.is_Mul and len(varying) == 1)
    return is_allowed and all(_is_piecewise_linear(part, discrete) for part in varying)


def check_nodes(dag: Dag, names: Iterable[str]) -> list[str]:
    """Check the named nodes of a network, and return the doubts that are left."""
    nodes, doubts = {node.name: node for node in dag}, []
    for name in names:
        validator = Validator(nodes, nodes[name].parents, dag.assumptions)
        validator.check(nodes[name])
        doubts += validator.doubts
    return doubts
