"""The MPE as a closed form in the evidence, derived once and evaluated on whole tables.

`compile_mpe` runs bucket elimination with a symbol for each observation. `CompiledMPE` holds the
cases of the answer, and picks the best one for each row with NumPy.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from symmop.core.columns import Columns, Floats, Indices, Table, flat_columns, row_labels
from symmop.core.display.latex import latex_name, latex_text
from symmop.core.display.tables import cell_latex, grid_latex
from symmop.core.errors import EvidenceError, ModelError, SymmopError, listed, quoted
from symmop.core.lambdify import vectorize
from symmop.core.limits import require
from symmop.core.states import Setting, row_groups
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import impossible

if TYPE_CHECKING:
    from symmop.inference.mpe.closed_form import ScoredValues, Subproblem


class CompiledCases:
    """Cases that compete in each row of a table. Each is lambdified when it first wins."""

    def __init__(self, cases: Sequence[ScoredValues], arguments: Sequence[str]) -> None:
        self._cases, self._arguments = cases, arguments
        self._scores = vectorize(arguments, [case.score for case in cases])
        self._functions: dict[int, Callable[..., Sequence[Floats]]] = {}

    def winners(
        self, columns: Sequence[Floats], size: int
    ) -> Iterator[tuple[Indices, Floats, dict[str, str | Floats]]]:
        """For each case that wins somewhere: its rows, its scores there, and its values there."""
        best, winners = np.full(size, -np.inf), np.zeros(size, dtype=np.intp)
        for index, score in enumerate(self._scores(*columns)):
            np.putmask(winners, score > best, index)
            np.maximum(best, score, out=best)
        for index in np.bincount(winners).nonzero()[0].tolist():
            rows = (winners == index).nonzero()[0]
            yield rows, best[rows], self._values(index, [column[rows] for column in columns])

    def _values(self, index: int, columns: Sequence[Floats]) -> dict[str, str | Floats]:
        values: dict[str, sp.Expr | str] = self._cases[index].values
        names = [name for name, value in values.items() if not isinstance(value, str)]
        if index not in self._functions:
            self._functions[index] = vectorize(self._arguments, [values[name] for name in names])
        return values | dict(zip(names, self._functions[index](*columns), strict=True))


@dataclass(frozen=True, repr=False, eq=False)
class Explanations:
    """The MPE of each row of a table: a DataFrame of values, and an array of log p(x, evidence)."""

    assignment: Any
    log_density: Floats

    def __repr__(self) -> str:
        rows, variables = self.assignment.shape
        return f"<Explanations of {variables} variables for {rows:,} rows>"

    def _repr_html_(self) -> str:
        shown = self.assignment.copy()
        shown.insert(shown.shape[1], "log density", self.log_density, allow_duplicates=True)
        return str(shown.to_html(max_rows=10))


class CompiledMPE:
    """The MPE for any values of the `observed` variables. Call it on a table of those.

    `formulas` maps each other variable to its closed form, and `log_density` is that of
    log p(x, evidence). A symbol among the network's parameters is one more column of the table.

    >>> query = sm.datasets.five_node_example().compile_mpe(["U"])
    >>> query.formulas["W"]
    Piecewise((U/2 - 1/2, U <= 1/2), (U/2 + 1, True))
    >>> query({"U": [0, 1]}).assignment["W"].tolist()
    [-0.5, 1.5]
    """

    def __init__(
        self,
        dag: Dag,
        observed: tuple[str, ...],
        switches: tuple[str, ...],
        branches: Mapping[Setting, list[Subproblem] | SymmopError],
    ) -> None:
        self.observed = observed
        self._dag, self._switches, self._branches = dag, switches, branches
        self._hidden = [name for name in dag.variables if name not in observed]
        parameters = sorted({symbol.name for node in dag for symbol in node.free_symbols})
        self._arguments = [name for name in observed if name not in dag.states] + parameters
        self._compiled: dict[tuple[Setting, int, Setting], CompiledCases] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._dag, self.observed, self._switches, self._branches)

    @property
    def formulas(self) -> dict[str, sp.Expr | str]:
        """For each unobserved variable, a formula in the evidence, or its one possible state."""
        return {name: self._closed_form.values[name] for name in self._hidden}

    @property
    def log_density(self) -> sp.Expr:
        """The greatest log p(x, evidence), as a formula in the evidence."""
        return self._closed_form.score

    @cached_property
    def _closed_form(self) -> ScoredValues:
        from symmop.inference.mpe.closed_form import by_states, closed_form

        solved = {k: parts for k, parts in self._branches.items() if isinstance(parts, list)}
        return by_states(self._switches, {key: closed_form(parts) for key, parts in solved.items()})

    def __call__(self, table: Table) -> Explanations:
        import pandas as pd

        states = self._dag.states
        names = list(dict.fromkeys([*self.observed, *self._arguments]))
        columns, shape = flat_columns(table, names, states)
        size = math.prod(shape)
        _require_complete(columns, states)
        found = {n: np.empty(size, np.intp if n in states else float) for n in self._hidden}
        log_density = np.zeros(size)
        with np.errstate(all="ignore"):
            for cases, rows in self._cases_by_row(columns, size):
                arguments = [columns[name][rows] for name in self._arguments]
                for won, scores, values in cases.winners(arguments, len(rows)):
                    places = rows[won]
                    log_density[places] += scores
                    for name, value in values.items():
                        found[name][places] = states[name].index(value) if name in states else value
        if not np.isfinite(log_density).all():
            row = int(np.isfinite(log_density).argmin())
            raise EvidenceError(f"row {row + 1} has no finite density; check its numbers")
        for name in found.keys() & states.keys():
            found[name] = pd.Index(states[name]).array.take(found[name])
        index = row_labels(table, size)
        index = pd.RangeIndex(size) if index is None else index
        return Explanations(pd.DataFrame(found, index=index, copy=False), log_density)

    def _cases_by_row(self, columns: Columns, size: int) -> Iterator[tuple[CompiledCases, Indices]]:
        """Each set of competing cases that some rows need, with those rows."""
        for key, rows in self._row_groups(self._switches, columns, np.arange(size)):
            parts = self._branches[key]
            if isinstance(parts, SymmopError):
                raise type(parts)(f"row {rows[0] + 1}: {parts}")
            for number, (given, cases) in enumerate(parts):
                for setting, group in self._row_groups(given, columns, rows):
                    if setting not in cases:
                        seen = dict(zip(given + self._switches, setting + key, strict=True))
                        raise EvidenceError(f"row {group[0] + 1}: {impossible(seen)}")
                    place = key, number, setting
                    if place not in self._compiled:
                        self._compiled[place] = CompiledCases(cases[setting], self._arguments)
                    yield self._compiled[place], group

    def _row_groups(
        self, names: Sequence[str], columns: Columns, rows: Indices
    ) -> Iterator[tuple[Setting, Indices]]:
        states = {name: self._dag.states[name] for name in names}
        groups = row_groups(states, {name: columns[name][rows] for name in names}, len(rows))
        return ((setting, rows[group]) for setting, group in groups)

    def __repr__(self) -> str:
        return f"<CompiledMPE of {len(self._hidden)} variables given {listed(self.observed)}>"

    def _repr_latex_(self) -> str:
        header = [latex_text("variable"), latex_text("best value")]
        rows = ([latex_name(name), cell_latex(value)] for name, value in self.formulas.items())
        return f"${grid_latex(header, rows, len(self._hidden))}$"


def compile_mpe(dag: Dag, observed: Sequence[str]) -> CompiledMPE:
    """Eliminate the unobserved variables while the observed ones stay symbols.

    Nothing is pruned on a box, because a box holds only for particular evidence.
    """
    from symmop.inference.mpe.closed_form import optima
    from symmop.inference.mpe.factors import FORMULA_WAY_OUT, Problem
    from symmop.inference.mpe.ordering import plan
    from symmop.inference.mpe.solve import solve

    deciding = _deciding_variables(dag)
    switches = tuple(name for name in observed if name in deciding)
    options = [dag.states[name] for name in switches]
    what = f"the closed form in {listed(switches)}"
    require("closed_form_cases", math.prod(map(len, options)), what, FORMULA_WAY_OUT)
    symbols = {name: sp.Symbol(name) for name in observed if name not in dag.states}
    branches: dict[Setting, list[Subproblem] | SymmopError] = {}
    for key in itertools.product(*options):
        try:
            problem = Problem.of(dag, symbols | dict(zip(switches, key, strict=True)), observed)
            branches[key] = next(optima(solve(problem, plan(problem, None).order)))
        except (ModelError, EvidenceError) as refusal:
            if not switches:
                raise
            branches[key] = refusal.with_traceback(None)
    refusals = [branch for branch in branches.values() if isinstance(branch, SymmopError)]
    if len(refusals) == len(branches):
        raise refusals[0]
    return CompiledMPE(dag, tuple(observed), switches, branches)


def _deciding_variables(dag: Dag) -> set[str]:
    """The discrete variables that can rule out a point mass, or a row never estimated.

    Whether an MPE exists at all depends on them, so each observed setting is solved by itself.
    """
    rows = [(node, row) for node in dag for row in node.rows.values()]
    degenerate = {n.name for n, row in rows if row is None or getattr(row, "variance", 1) == 0}
    if not degenerate:
        return set()
    with_zeros = {node.name for node, row in rows if isinstance(row, tuple) and 0 in row}
    families = {n for name in degenerate | with_zeros for n in (name, *dag[name].parents)}
    return families & dag.states.keys()


def _require_complete(columns: Columns, states: Mapping[str, Sequence[str]]) -> None:
    for name, column in columns.items():
        is_bad = column < 0 if name in states else ~np.isfinite(column)
        if is_bad.any():
            raise EvidenceError(
                f"the evidence for {quoted(name)} is missing or infinite in row "
                f"{is_bad.argmax() + 1}; drop that row, or compile a query without that variable"
            )
