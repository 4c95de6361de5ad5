"""The nodes of a network as small factors: tables of functions on regions."""

from collections.abc import Collection
from itertools import count

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.errors import ModelError, listed, quoted
from symmop.core.piecewise import indicator
from symmop.core.states import Setting
from symmop.core.summaries import written
from symmop.core.variables import substitute
from symmop.inference.factor import Table
from symmop.inference.recording import label, weight_name
from symmop.inference.regions.definitions import (
    by_values,
    count_law,
    is_bent,
    may_make_atoms,
    noise_in,
    takes_a_limit,
)
from symmop.inference.regions.steps import RegionTable, StepList
from symmop.mop.mop import MoP
from symmop.nodes.evidence import Evidence, evidence_text
from symmop.nodes.joint import JointMember
from symmop.nodes.laws import Law
from symmop.nodes.node import Node, never_estimated
from symmop.nodes.normal import LinearGaussian
from symmop.nodes.on_lines import lines_of
from symmop.nodes.written import Event, Written
from symmop.regions.closed_form import NoClosedForm
from symmop.regions.function import WAY_OUT, RegionFunction
from symmop.regions.mops import function_of_mop
from symmop.regions.relations import LevelSet


class FactorList(StepList):
    """Collects the factors of a query.

    A variable that is observed at v but `takes_a_limit` is replaced by v + ε. Its offset ε is one
    more variable, which `offsets` maps back to the name.

    A variable such as Z = X·Y has no factor. Its formula is `inlined` wherever Z is used.
    """

    def add_node(self, node: Node, kept: Collection[str] = ()) -> None:
        """Add the factors of a node, after those of its parents.

        A count is summed over under its own name. If it is `kept` beyond that sum, or if a limit
        may come first, it is a point mass at an auxiliary count instead.
        """
        name, own = node.name, sp.Symbol(node.name)
        is_bent = self._is_bent_node(node)
        self._steps = {step: u for step, u in self._steps.items() if not step.has(Law)}
        if isinstance(node, Written) and self._is_whole_event(node) and not is_bent:
            formula = by_values(substitute(node.definition, self.inlined))
            self._require(sp.Eq(formula, self._observed[name], evaluate=False))
            return
        if name in self._observed and (is_bent or self._takes_a_limit(node)):
            offset = self._fresh(f"ε_{name}{mark}" for mark in ("'" * n for n in count()))
            self.offsets[offset] = name
            self._values[name] = self._observed[name] + sp.Symbol(offset)
        title = label(node, self.evidence)
        try:
            if isinstance(node, Event):
                self._add_event(title, node)
            elif isinstance(node, Written) and node.states:
                definition = substitute(node.definition, self.inlined)
                self._add(title, indicator(sp.Eq(own, self._step(definition, sp.true))))
                self.lines[next(reversed(self.factors))] = name, definition
            elif (law := count_law(node, self.dag.states)) and self._is_summed(name, kept):
                self._add_count(name, substitute(law, self.inlined))
            elif isinstance(node, JointMember) and node.is_complete_in(self.dag):
                self._add(title, node.factor, name)
            elif isinstance(node, Written):
                definition = by_values(substitute(node.definition, self.inlined))
                if is_bent:
                    self._add_bent(title, name, self._drawn(definition, sp.true))
                    return
                try:
                    self._add_line(title, name, definition)
                except NoClosedForm:  # N(0, X) has no density here, but √X · N(0, 1) has moments.
                    laws = (law for law in definition.atoms(Law) if self._random_in(law))
                    scaled = definition.xreplace({law: law.standardized for law in laws})
                    if name in self._observed or scaled == definition:
                        raise
                    self._add_bent(title, name, self._drawn(scaled, sp.true))
                    return
            else:
                self._put(title, self._table_of_rows(node))
        except NoClosedForm as error:
            raise NoClosedForm(
                f"the definition of {quoted(name)} has no exact form: {error}; {WAY_OUT}"
            ) from None
        if name not in self._observed:
            self._enter(name)
            if name in self.evidence:
                self._add(
                    f"1({evidence_text({name: self.evidence[name]})})",
                    indicator(self.evidence[name].as_relational(own)),
                )

    def add_weight(self, formula: sp.Expr) -> None:
        """Multiply by a formula in the variables, as an expectation does."""
        try:
            for factor in sp.Mul.make_args(substitute(formula, self.inlined)):
                if isinstance(factor, sp.Piecewise) and factor == indicator(factor.args[0][1]):
                    self._require(factor.args[0][1])
                elif factor != 1 or not self.factors:
                    self._add(weight_name(factor), self._shorten(factor, sp.true, is_linear=False))
        except NoClosedForm as error:
            raise NoClosedForm(f"this question has no exact form: {error}; {WAY_OUT}") from None

    def add_joint(self, table: RegionTable, applied: Evidence) -> None:
        """Add the joint of some variables and of the `applied` evidence, in place of the nodes."""
        self._put(f"p({', '.join(table.scope)})", table)
        for name in table.scope:
            self._enter(name)
            if name in self.evidence and name not in applied:
                self._require(self.evidence[name].as_relational(sp.Symbol(name)))

    def leave_limits(self) -> None:
        """From here on, observed variables have their values without an offset."""
        self._values = dict(self._observed)

    def _add_event(self, title: str, node: Event) -> None:
        condition = substitute(node.definition, self.inlined)
        if node.name in self._observed:
            self._require(condition if self._observed[node.name] else ~condition)
        else:
            own = sp.Symbol(node.name)
            self._add(title, sp.Piecewise((own, self._condition(condition)), (1 - own, True)))

    def _is_whole_event(self, node: Written) -> bool:
        """Whether evidence is an event such as J + K = 3, in whole numbers. That needs no limit."""
        value = self._observed.get(node.name)
        return value is not None and node.is_count and takes_a_limit(node) and value.is_number

    def _is_summed(self, name: str, kept: Collection[str]) -> bool:
        """Whether a count can be summed over under its own name."""

        def may_take_a_limit(node: Node) -> bool:
            if not isinstance(node, Written) or node.states:
                return takes_a_limit(node)
            if self._is_whole_event(node):
                return is_bent(node.definition, self.dag.variables, self.dag.states)
            return takes_a_limit(node) or not isinstance(node.definition, Law)

        seen = (self.dag[other] for other in self._observed if other in self.dag)
        return name not in (*kept, *self._observed) and not any(map(may_take_a_limit, seen))

    def _takes_a_limit(self, node: Node) -> bool:
        """The borders of T + Uniform(-1, 1) need no limit unless something above has atoms."""
        noise = noise_in(node.definition) if isinstance(node, Written) and not node.states else None
        is_smooth = (
            noise
            and noise[1].owns_borders
            and not any(map(may_make_atoms, self.dag.ancestral(node.name)))
        )
        return not is_smooth and takes_a_limit(node)

    def _add_bent(self, title: str, name: str, formula: sp.Expr) -> None:
        if name in self._observed:
            has_atoms = any(map(may_make_atoms, self.dag.ancestral(name)))
            value = self._observed[name]
            self._add(title, LevelSet(value - formula, self._values[name] - value, int(has_atoms)))
        else:
            self.inlined[name] = formula
            if name in self.evidence:
                self._require(self.evidence[name].as_relational(formula))

    def _is_bent_node(self, node: Node) -> bool:
        if not isinstance(node, Written) or node.states:
            return False
        known = substitute(by_values(substitute(node.definition, self.inlined)), self._observed)
        return is_bent(known, self._random_in(known), self.dag.states)

    def _require(self, condition: Boolean) -> None:
        for part in sp.And.make_args(sp.to_nnf(condition, simplify=False)):
            self._add(f"1({written(part)})", indicator(self._condition(part)))

    def _table_of_rows(self, node: Node) -> RegionTable:
        if lines := lines_of(node):
            raise ModelError(
                f"the learned point masses of {listed(lines)} join a formula only through a few "
                "variables, with no symbols and no written ancestors; ask about fewer variables, "
                f"or fit with types={dict.fromkeys(lines, 'continuous')}"
            )

        def potential(setting: Setting, entry: object) -> RegionFunction | None:
            if entry is None:
                raise never_estimated(node, setting)
            if isinstance(entry, MoP):
                entry = entry.subs({n: x for n, x in self._observed.items() if n in entry.names})
            if isinstance(entry, MoP):
                if not entry.free_symbols and self.inlined.keys().isdisjoint(entry.names):
                    return function_of_mop(entry)
                entry = entry.as_expr()
            formula = entry.density(node.name) if isinstance(entry, LinearGaussian) else entry
            formula = substitute(formula, self.inlined)
            return self._function(substitute(formula, self._values)) or None

        table = Table.of_node(node, self.evidence, potential)
        names = (*table.continuous, *(name for row in table.rows.values() for name in row.names))
        continuous = tuple(name for name in dict.fromkeys(names) if name not in self.inlined)
        return Table(table.discrete, continuous, table.rows)
