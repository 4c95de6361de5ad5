"""Discrete nodes: a table of probabilities, which may be functions of continuous parents."""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from symmop.core.boxes import LINE
from symmop.core.columns import Columns, Floats, Table, flat_columns
from symmop.core.coverage import refuse_far_values
from symmop.core.derivation.steps import Cases
from symmop.core.display.latex import latex, latex_name, latex_text
from symmop.core.display.plottable import Plottable
from symmop.core.display.tables import grid_latex, value_latex
from symmop.core.display.text import plain_name
from symmop.core.errors import EvidenceError, ModelError, listed, quoted
from symmop.core.intervals import decide_sign
from symmop.core.number_table import ProperRow
from symmop.core.numbers import to_float
from symmop.core.seeds import Seed, generator
from symmop.core.states import Setting, decode, given_text, row_groups, state_name, states_in
from symmop.core.variables import Variable, name_of, names_of, substitute
from symmop.mop.fit_report import FitReport
from symmop.mop.mop import MoP
from symmop.mop.spline.tensor_product import Spline
from symmop.mop.storage import Entry, RowStorage, SplineStorage, StoredNode, ends_with_its_mops
from symmop.nodes.answers import RootAnswers
from symmop.nodes.evidence import Evidence, checked_evidence
from symmop.nodes.floats import evaluate
from symmop.nodes.node import Node, discrete_parent_states, heading, never_estimated
from symmop.nodes.probabilities import Probabilities
from symmop.nodes.probability_rows import proper_row, read_row, row_depth
from symmop.nodes.rows import complete_rows, flatten_rows, keyed_rows

#: The probability of each state: an exact number, a formula or a MoP. ``None``: never estimated.
Row: TypeAlias = tuple[Entry, ...] | None


class Categorical(StoredNode[Row], RootAnswers, Plottable):
    """A discrete node.

    For a root, ``probabilities`` maps each state to its probability. With parents, it maps each
    state of the discrete parent (or tuple of states, in the order of ``given``) to such a row.
    With ``states``, a row may be a list. A probability may hold symbols, or be a polynomial
    or a MoP in continuous parents. A row that misses 1 by at most 0.001 is rescaled exactly.

    >>> rain = sm.Categorical("rain", {"yes": 0.2, "no": 0.8})
    >>> wet = sm.Categorical("wet", {"yes": [0.9, 0.1], "no": [0, 1]}, given="rain", states="yn")
    >>> wet.given({"rain": "yes"})
    {'y': 9/10, 'n': 1/10}
    """

    is_proper = True
    support = LINE
    fit: FitReport | None = None

    def __init__(
        self,
        name: Variable,
        probabilities: Any,
        *,
        given: Variable | Iterable[Variable] | None = None,
        states: Iterable[object] | None = None,
    ) -> None:
        name, parents = name_of(name), names_of(given)
        if hasattr(probabilities, "items") and getattr(probabilities, "ndim", 0) == 1:
            probabilities = dict(probabilities.items())  # a Series, as from value_counts
        table = keyed_rows(name, flatten_rows(probabilities, row_depth(probabilities)))
        if states is None:
            if not all(isinstance(row, Mapping) for row in table.values()):
                raise ModelError(
                    f"map the states of {quoted(name)} to probabilities, or say states="
                )
            states = dict.fromkeys(state_name(state) for row in table.values() for state in row)
        names = tuple(map(state_name, states))
        rows = {setting: read_row(name, names, row, parents) for setting, row in table.items()}
        functions = [entry for row in rows.values() for entry in row if isinstance(entry, MoP)]
        continuous = tuple(dict.fromkeys(v.name for f in functions for v in f.variables))
        used = {s.name for row in rows.values() for entry in row for s in entry.free_symbols}
        continuous += tuple(p for p in parents if p in used and p not in continuous)
        parents += tuple(parent for parent in continuous if parent not in parents)
        self._fill(name, names, parents, continuous, rows)

    @classmethod
    def from_rows(
        cls,
        name: str,
        states: Iterable[str],
        parents: Iterable[str],
        rows: Mapping[Setting, Sequence[Entry] | None],
        *,
        continuous_parents: Iterable[str] = (),
        fit: FitReport | None = None,
    ) -> "Categorical":
        """A node from one row of exact probabilities per setting; ``None`` if never estimated."""
        node = cls.__new__(cls)
        node.fit = fit
        node._fill(name_of(name), tuple(states), names_of(parents), tuple(continuous_parents), rows)
        return node

    @classmethod
    def from_spline(
        cls,
        spline: Spline,
        name: str,
        parents: Iterable[str] | None = None,
        *,
        fit: FitReport | None = None,
    ) -> "Categorical":
        """A node whose probabilities are a factored spline, trusted to sum to 1 over ``name``."""
        node = cls.__new__(cls)
        node.states, node.fit = tuple(spline.states[name]), fit
        others = [variable for variable in (*spline.states, *spline.bases) if variable != name]
        parents = names_of(others if parents is None else parents)
        node._place(name, parents, SplineStorage(spline, (name, *parents)))
        return node

    def _fill(
        self,
        name: str,
        states: tuple[str, ...],
        parents: tuple[str, ...],
        continuous: tuple[str, ...],
        rows: Mapping[Setting, Sequence[Entry] | None],
    ) -> None:
        if not states or len(set(states)) < len(states):
            raise ModelError(f"{quoted(name)} needs one or more states, all different")
        self.name, self.states = name, states
        self.discrete_parents = tuple(parent for parent in parents if parent not in continuous)
        if not rows or set(map(len, rows)) != {len(self.discrete_parents)}:
            raise ModelError(
                f"{quoted(name)} needs a row of probabilities for each setting of its discrete "
                f"parents, which given= names as {quoted(list(self.discrete_parents))}"
            )
        proper = {k: None if row is None else self._check_row(k, row) for k, row in rows.items()}
        self._place(name, parents, RowStorage(proper, states_in(self.discrete_parents, rows)))
        self.continuous_parents = continuous  # in the order in which the MoPs name them

    def _check_row(self, setting: Setting, row: Sequence[Entry]) -> Row:
        if isinstance(row, ProperRow) and len(row) == len(self.states):
            return row

        def fail(fault: str) -> ModelError:
            place = given_text(self.discrete_parents, setting)
            return ModelError(f"the probabilities of {quoted(self.name)}{place} {fault}")

        return proper_row(row, len(self.states), fail)

    @cached_property
    def has_formulas(self) -> bool:
        """Whether some probability is a formula in the parents, with no MoP round it."""
        return bool(self.continuous_parents) and self.free_symbols != self.storage.free_symbols()

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        """The parameters: the symbols in the rows, other than the variables."""
        return {s for s in self.storage.free_symbols() if s.name not in self.continuous_parents}

    def bind(self, parents: Mapping[str, Node]) -> "Categorical":
        """This node, checked against its parents, with its rows in the order of their states."""
        states = discrete_parent_states(self, parents)
        storage = self.storage.arrange(states, partial(complete_rows, self.name))
        if storage is self.storage:
            return self
        bound = copy.copy(self)
        bound.storage = storage
        return bound

    def as_cases(self) -> Cases:
        """The probability for each setting of the discrete parents and of the node itself."""
        rows = {
            (*setting, state): entry
            for setting, row in self.rows.items()
            if row is not None
            for state, entry in zip(self.states, row, strict=True)
        }
        return Cases((*self.discrete_parents, self.name), rows)

    def given(self, values: Mapping[Variable, object]) -> Probabilities:
        """The exact probability of each state, for a value of every parent."""
        known = self._parent_values(values)
        setting = tuple(known[parent] for parent in self.discrete_parents)
        row = self.rows.get(setting)
        if row is None:
            raise never_estimated(self, setting)
        entries = [
            p(*map(known.get, p.names)) if isinstance(p, MoP) else substitute(p, known) for p in row
        ]
        if self.has_formulas and -1 in map(decide_sign, entries):
            raise EvidenceError(f"{quoted(self.name)} is not defined there: outside the support")
        if any(isinstance(p, MoP) for p in row) and decide_sign(sp.Add(*entries) - 1) == -1:
            raise EvidenceError(f"{quoted(self.name)} is not defined there: outside the support")
        return Probabilities((self.name,), dict(zip(self.states, entries, strict=True)))

    def _parent_values(self, values: Mapping[Variable, object]) -> Evidence:
        found = checked_evidence(values, self.parents, self.parent_states)
        if missing := [parent for parent in self.parents if parent not in found]:
            raise EvidenceError(f"a value of {listed(missing)} is needed too")
        if ranges := [name for name, value in found.items() if isinstance(value, sp.Interval)]:
            raise EvidenceError(
                f"{listed(ranges)} must have one value here; for an interval, query a network"
            )
        refuse_far_values(found, self.fit.coverage if self.fit else {})
        return found

    def probabilities(self, columns: Columns, size: int) -> Floats:
        """The probability of each state in floats, as an array of `size` rows by states.

        `columns` has a flat array for each parent, with states given by their index. A row with a
        missing cell gives NaN.
        """
        result = np.full((size, len(self.states)), np.nan)
        for setting, group in row_groups(self.parent_states, columns, size):
            row = self.rows.get(setting)
            if row is None:
                raise never_estimated(self, setting)
            for code, entry in enumerate(row):
                if isinstance(entry, MoP):
                    values = (columns[variable.name][group] for variable in entry.variables)
                    result[group, code] = entry.lambdify()(*values)
                elif self.continuous_parents:
                    at = {name: columns[name][group] for name in self.continuous_parents}
                    result[group, code] = evaluate(entry, at)
                else:
                    result[group, code] = to_float(entry)
            if self.has_formulas:  # Where a formula leaves [0, 1], the row is undefined.
                least = result[group].min(axis=1, keepdims=True)
                result[group] = result[group].clip(0) * (least > -1e-12)
            if ends_with_its_mops(row):
                functions = result[group].compress([isinstance(p, MoP) for p in row], axis=1)
                result[group] *= np.sign(abs(functions).sum(axis=1, keepdims=True))
        return result

    def chances(self, columns: Columns, size: int) -> Floats:
        """Another name for `probabilities`."""
        return self.probabilities(columns, size)

    def pdf(self, table: Table) -> Floats:
        """The probability of each row's state, given its parents; 0 outside their support."""
        states = {**self.parent_states, self.name: self.states}
        columns, shape = flat_columns(table, [self.name, *self.parents], states)
        codes = columns[self.name]
        chosen = self.probabilities(columns, codes.size)[np.arange(codes.size), codes]
        return np.where(codes < 0, np.nan, chosen).reshape(shape)

    def rvs(self, table: Table, random_state: Seed = None) -> NDArray[np.object_]:
        """One state for each row of the parents; ``None`` where they are missing."""
        columns, shape = flat_columns(table, self.parents, self.parent_states)
        running = np.cumsum(self.probabilities(columns, math.prod(shape)), axis=1)
        levels = generator(random_state).random((len(running), 1)) * running[:, -1:]
        codes = np.where(running[:, -1] > 0, (running <= levels).sum(axis=1), -1)
        return decode(codes, self.states).reshape(shape)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Categorical):
            return NotImplemented
        same = (self.name, self.states, self.parents) == (other.name, other.states, other.parents)
        return same and self.storage == other.storage

    def __hash__(self) -> int:
        return hash((self.name, self.parents))

    def __repr__(self) -> str:
        return f"<Categorical {plain_name(heading(self))}: {len(self.states)} states>"

    def _repr_latex_(self) -> str:
        def cell(entry: Entry) -> str:
            return r"\text{a MoP}" if isinstance(entry, MoP) else value_latex(entry)

        header = [*map(latex_name, self.discrete_parents)]
        header += [f"{latex_name(self.name)} = {latex_text(state)}" for state in self.states]
        body = (
            [*map(latex, key), *(map(cell, row) if row else ["?"] * len(self.states))]
            for key, row in self.rows.items()
        )
        return f"${grid_latex(header, body, len(self.rows))}$"


class TrustedTable(Categorical):
    """A table that the library has made itself, and whose rows are therefore not checked."""

    def _check_row(self, setting: Setting, row: Sequence[Entry]) -> Row:
        return tuple(row)
