"""Nodes that are defined by a formula, as on a blackboard."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import cast

import numpy as np
import sympy as sp

from symmop.core.boxes import LINE, Span
from symmop.core.columns import Floats, Table
from symmop.core.display.plottable import Plottable
from symmop.core.display.tables import Cases
from symmop.core.display.text import plain_name
from symmop.core.errors import ModelError, quoted
from symmop.core.piecewise import indicator, leaves
from symmop.core.seeds import Seed
from symmop.core.state_values import State, has_numbers, state_value
from symmop.core.states import Setting, States
from symmop.mop.storage import Domain
from symmop.nodes.answers import RootAnswers
from symmop.nodes.categorical import Categorical, TrustedTable
from symmop.nodes.definitions import check_parameters, with_states
from symmop.nodes.formulas import Need, linear_gaussian, masses_of, needs_of, rows_of, values_of
from symmop.nodes.laws import (
    BinomialLaw,
    CountLaw,
    FiniteLaw,
    Law,
    NormalLaw,
    TableLaw,
    TrialsLaw,
)
from symmop.nodes.node import Node, heading
from symmop.nodes.normal import Normal
from symmop.nodes.notation import NotationPrinter, line_latex, name_text
from symmop.nodes.spans import span_of, spans_of
from symmop.nodes.written_rows import written_logpdf, written_rvs

_SMALL_TABLE = 2000  # cases of a formula that are listed; the engine takes a larger one in steps


class Written(RootAnswers, Plottable):
    """A variable that equals its `definition`: a formula in its parents and in fresh draws.

    In a network it takes the plainest form that it can. A formula that is linear in normal draws
    and Gaussian parents becomes a `Normal`, and one with a few values a `Categorical`.
    """

    is_proper = True

    def __init__(self, name: str, definition: sp.Basic, parents: Iterable[str] = ()) -> None:
        self.name, self.definition, self.parents = name, definition, tuple(parents)
        self.parent_states: States = {}
        self.parent_spans: Mapping[str, Span] = {}
        #: The parents that count without bound, as a Poisson variable does.
        self.counts: set[str] = set()

    @property
    def formula(self) -> sp.Expr:
        """The value of the variable."""
        return self.definition

    @cached_property
    def states(self) -> tuple[str, ...]:
        """The values of the definition, if they are finitely many states or fractions."""
        tables = (leaf for leaf in leaves(self.formula) if isinstance(leaf, TableLaw))
        typed = {state_value(state): state for table in tables for state in table.states}
        values = values_of(self.formula, self.parent_states) or []
        if typed.keys() == set(values):
            return tuple(typed.values())
        return tuple(typed.get(value, str(value)) for value in values)

    @property
    def discrete_parents(self) -> tuple[str, ...]:
        """The parents whose states key the `rows`."""
        return tuple(self.parent_states)

    @property
    def continuous_parents(self) -> tuple[str, ...]:
        """The parents that are not discrete."""
        return tuple(name for name in self.parents if name not in self.parent_states)

    @cached_property
    def rows(self) -> Mapping[Setting, sp.Expr]:
        """The definition for each setting of the discrete parents."""
        return dict(rows_of(self.formula, self.parent_states))

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        """The parameters."""
        return {found for found in self.definition.free_symbols if found.name not in self.parents}

    @cached_property
    def support(self) -> Span:
        """A span that holds every value, by interval arithmetic on the supports of the parents."""
        return LINE if self.states else span_of(self.formula, self.parent_spans)

    @property
    def domain(self) -> Domain:
        """Empty, since a network checks the `needs` instead."""
        return {}

    @cached_property
    def needs(self) -> tuple[Need, ...]:
        """What the parents and the parameters must meet, for this to be a distribution."""
        return tuple(needs_of(self.formula))

    def bind(self, parents: Mapping[str, Node]) -> Node:
        """The node in its plainest form, now that the kinds of its parents are known."""
        bound = self.with_parents(parents)
        is_gaussian = all(isinstance(parents[n], Normal) for n in bound.continuous_parents)
        if bound.states:
            return Tabulated.of(bound) if bound._is_listable(bound.formula) else bound
        if bound.formula.has(NormalLaw) or (is_gaussian and bound.continuous_parents):
            return bound._as_normal() or bound
        return bound

    def with_parents(self, parents: Mapping[str, Node]) -> Written:
        """This node, checked against its parents."""
        states = {name: parents[name].states for name in self.parents if parents[name].states}
        spans = spans_of(parents.values())
        if self.parent_spans and (states, spans) == (self.parent_states, self.parent_spans):
            return self
        bound = copy.copy(self)
        bound.definition = with_states(self.name, self.definition, self.parents, states)
        bound.parent_states, bound.parent_spans = states, spans
        bound.counts = {n for n in self.parents if getattr(parents[n], "is_count", False)}
        binomials = bound.definition.atoms(TrialsLaw, BinomialLaw)
        kinds = {b: BinomialLaw if bound._thins(b) else TrialsLaw for b in binomials}
        changed = {b: kind(*b.args) for b, kind in kinds.items() if not isinstance(b, kind)}
        bound.definition = bound.definition.xreplace(changed)
        check_parameters(self.name, bound.needs, bound.formula, states)
        if not bound.states and any(isinstance(v, State) for v in _outcomes(bound.formula)):
            raise ModelError(
                f"{quoted(self.name)} is a state in one case, but continuous in others"
            )
        return bound

    @property
    def is_count(self) -> bool:
        """Whether the values are whole numbers, too many to list."""
        return not self.states and self._is_whole(self.formula)

    def _is_whole(self, formula: sp.Expr) -> bool:
        if isinstance(formula, CountLaw) or str(getattr(formula, "name", "")) in self.counts:
            return True
        if isinstance(formula, sp.Piecewise):
            return all(map(self._is_whole, leaves(formula)))
        if isinstance(formula, sp.Add | sp.Mul | sp.Max | sp.Min):
            return all(map(self._is_whole, formula.args))
        values = values_of(formula, self.parent_states)
        return values is not None and all(value.is_Integer for value in values)

    def _thins(self, part: Law) -> bool:
        """Whether the n of a Binomial counts without bound."""
        return self._is_whole(part.args[0]) and values_of(part.args[0], self.parent_states) is None

    def _is_listable(self, formula: sp.Expr) -> bool:
        """Whether the table of a discrete formula is no more than was typed, or else small."""
        laws = formula.atoms(Law)
        if not all(isinstance(law, FiniteLaw) for law in laws):
            if not has_numbers(self.states):
                raise ModelError(f"give each draw in the cases of {quoted(self.name)} its own line")
            return False
        is_typed = all(leaf in laws or leaf.is_Atom for leaf in leaves(formula))
        sizes = [len(states) for states in self.parent_states.values()]
        if not is_typed:
            sizes += [len(values_of(law, self.parent_states) or ()) for law in laws]
            inner = (cases for leaf in leaves(formula) for cases in leaf.atoms(sp.Piecewise))
            sizes += [8 * len(cases.args) for cases in inner]  # Cases cost more than numbers.
        is_small = math.prod(sizes) <= _SMALL_TABLE or (is_typed and bool(laws))
        return not has_numbers(self.states) or (is_small and len(self.continuous_parents) <= 3)

    def _as_normal(self) -> Normal | None:
        rows = {}
        for setting, formula in rows_of(self.formula, self.parent_states):
            rows[setting] = linear_gaussian(formula, self.continuous_parents)
            if rows[setting] is None:
                return None
        return Normal.from_rows(self.name, self.parents, self.discrete_parents, rows)

    def as_cases(self) -> Cases:
        """The density in each row. A formula f that is no single draw has δ(x - f)."""
        own = sp.Symbol(self.name)

        def density(formula: sp.Expr) -> sp.Expr:
            if isinstance(formula, sp.Piecewise):
                return sp.Piecewise(*((density(value), holds) for value, holds in formula.args))
            if isinstance(formula, Law) and not formula.is_discrete:
                return formula.density(own)
            if hasattr(formula, "mass"):
                return formula.mass(own)
            return sp.DiracDelta(own - formula, evaluate=False)

        return Cases(self.discrete_parents, {key: density(f) for key, f in self.rows.items()})

    def logpdf(self, table: Table) -> Floats:
        """The log density of each row. A point mass counts with its probability."""
        return written_logpdf(self, table)

    def rvs(self, table: Table, random_state: Seed = None) -> np.ndarray:
        """One draw for each row of the parents."""
        return written_rvs(self, table, random_state)

    def __getstate__(self) -> dict[str, object]:
        cached = {n for n in vars(self) if type(getattr(type(self), n, None)) is cached_property}
        return {name: value for name, value in vars(self).items() if name not in cached}

    def __eq__(self, other: object) -> bool:
        other = other.written if isinstance(other, Tabulated) else other
        if not isinstance(other, Written):
            return NotImplemented
        same = (self.name, set(self.parents)) == (other.name, set(other.parents))
        return same and _evaluated(self.formula) == _evaluated(other.formula)

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return f"{name_text(self.name)} {NotationPrinter(self.parents).right_side(self.formula)}"

    def __repr__(self) -> str:
        line = str(self)
        return (
            f"<{line if len(line) < 80 else f'{type(self).__name__} {plain_name(heading(self))}'}>"
        )

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {' '.join(line_latex([self.name], self.formula))}$"


class Event(Written):
    """A discrete variable that is "1" where its `definition`, a condition, holds, and else "0"."""

    states = ("0", "1")

    @property
    def formula(self) -> sp.Expr:
        """1 where the condition holds, and 0 elsewhere."""
        return indicator(self.definition)

    def bind(self, parents: Mapping[str, Node]) -> Node:
        """This node, checked against its parents."""
        return self.with_parents(parents)


class Tabulated(TrustedTable):
    """The table of a discrete `Written` node, `written`, whose `needs` are checked instead."""

    written: Written

    @classmethod
    def of(cls, node: Written) -> Categorical:
        """A node's table. If it was typed as no more than a table, it is a plain `Categorical`."""
        rows = {
            key: masses_of(formula) for key, formula in rows_of(node.formula, node.parent_states)
        }
        is_typed = all(isinstance(leaf, TableLaw) for leaf in leaves(node.formula))
        met = {value for row in rows.values() for value in row}
        states = {s: state_value(s) for s in node.states if is_typed or state_value(s) in met}
        table = {k: [row.get(v, sp.S.Zero) for v in states.values()] for k, row in rows.items()}
        arguments = node.name, states, node.parents, table
        if is_typed and not node.continuous_parents:
            return Categorical.from_rows(*arguments)
        made = cls.from_rows(*arguments, continuous_parents=node.continuous_parents)
        assert isinstance(made, cls)
        made.written = node
        return made

    @property
    def definition(self) -> sp.Basic:
        """The formula that the table was made from."""
        return self.written.definition

    def bind(self, parents: Mapping[str, Node]) -> Categorical:
        """This node, with its table made again if its parents have changed."""
        bound = self.written.with_parents(parents)
        if bound is self.written or not self.parents:
            return self
        return cast(Categorical, bound.bind(parents))

    def __repr__(self) -> str:
        return repr(self.written)


def _evaluated(formula: sp.Basic) -> sp.Basic:
    """A formula in SymPy's own spelling, which is the one that a pickle comes back in."""
    return formula.func(*map(_evaluated, formula.args)) if formula.args else formula


def _outcomes(formula: sp.Expr) -> Iterator[sp.Expr]:
    for leaf in leaves(formula):
        yield from leaf.masses if isinstance(leaf, TableLaw) else [leaf]
