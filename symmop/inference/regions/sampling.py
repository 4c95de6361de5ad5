"""Draws from a written model given evidence, backwards through its buckets."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import sympy as sp

from symmop.core.columns import Columns, Floats
from symmop.core.errors import ModelError, quoted
from symmop.core.state_values import state_values
from symmop.core.states import row_groups
from symmop.core.variables import substitute
from symmop.inference.elimination import Bucket
from symmop.inference.factor import fixed_values
from symmop.inference.missing_cells import take_rows
from symmop.inference.regions.factors import FactorList
from symmop.inference.regions.query import joint
from symmop.inference.regions.steps import RegionTable
from symmop.inference.regions.summation import Watcher
from symmop.inference.regions.upstream import Upstream
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence
from symmop.nodes.floats import evaluate
from symmop.nodes.formulas import states_among
from symmop.nodes.normal import Normal
from symmop.regions.closed_form import NoClosedForm
from symmop.regions.drawing import Cell, draw_among


class _Buckets(Watcher):
    """Keeps the buckets of a query, none of which may hold an offset from the evidence."""

    def __init__(self) -> None:
        self.buckets: list[Bucket[RegionTable]] = []
        self.parts: list[Upstream] = []

    def collapses(self, part: Upstream) -> bool:
        """The Gaussian engine cannot go on from drawn values, so its nodes stay as they are."""
        if is_collapsed := not any(isinstance(node, Normal) for node in part.dag):
            self.parts.append(part)
        return is_collapsed

    def start(self, factors: FactorList) -> None:
        self.factors = factors
        for name in factors.counts:
            raise ModelError(
                f"to draw given evidence, {factors.counts[name].func.__name__.removesuffix('Law')}"
                "(...) must be a variable by itself; give it its own line"
            )

    def waits_for_limit(
        self, tables: Collection[RegionTable], offsets: Collection[str]
    ) -> set[str]:
        """The variables beside an offset, or beside one that deltas tie to offsets and numbers."""
        planes = {
            frozenset(name for name, slope in zip(f.names, row, strict=False) if slope)
            for table in tables
            for f in table.rows.values()
            for region in f.terms
            for row in region.deltas
        }
        tied = set(offsets)
        while more := set().union(*(p - tied for p in planes if len(p - tied) == 1)):
            tied |= more
        return {name for table in tables if tied & {*table.scope} for name in table.scope}

    def eliminated(self, bucket: Bucket[RegionTable]) -> None:
        self.buckets.append(bucket)


def sample(dag: Dag, evidence: Evidence, size: int, rng: np.random.Generator) -> Columns:
    """Draws of the unobserved variables. No count without bound may be among them."""
    watch, columns = _Buckets(), dict[str, np.ndarray]()
    joint(dag, evidence, watch=watch)
    for bucket in reversed(watch.buckets):
        try:
            columns[bucket.variable] = _draw(dag, bucket, columns, size, rng)
        except NoClosedForm as error:
            name = watch.factors.definitions.get(bucket.variable, bucket.variable)
            raise NoClosedForm(
                f"the cdf of {quoted(name)} given this evidence has no closed form: {error}; "
                "draw with no evidence, and keep the rows that agree with it"
            ) from None
    for part in watch.parts:
        columns |= part.sample({name: columns[name] for name in part.touched}, size, rng)
    seen = fixed_values(evidence)
    for name, formula in watch.factors.inlined.items():
        columns[name] = _formula_at(dag, substitute(formula, seen), columns, size)
    return {name: column for name, column in columns.items() if name in dag}


def _draw(
    dag: Dag, bucket: Bucket[RegionTable], columns: Columns, size: int, rng: np.random.Generator
) -> np.ndarray:
    table, name = bucket.product, bucket.variable
    states, given = dag.states.get(name, ()), [n for n in bucket.message.scope if n in columns]
    keys = {other: dag.states[other] for other in table.discrete if other != name}
    drawn = np.empty(size, dtype=int if states else float)
    for key, rows in row_groups(keys, columns, size):
        at, cells = {other: columns[other][rows] for other in given}, list[tuple[int, Cell]]()
        for code, state in enumerate(states or [""]):
            setting = {**dict(zip(keys, key, strict=True)), name: state}
            if row := table.rows.get(tuple(map(setting.__getitem__, table.discrete))):
                cells += [(code, cell) for cell in Cell.all_of(row, None if states else name)]
        chosen, values = draw_among([cell for _, cell in cells], name, at, len(rows), rng)
        drawn[rows] = np.take([code for code, _ in cells], chosen) if states else values
    return drawn


def _formula_at(dag: Dag, formula: sp.Expr, columns: Columns, size: int) -> Floats:
    """A nonlinear formula in the drawn variables."""
    states = states_among(formula, dag.states)
    values = np.empty(size)
    for key, rows in row_groups(states, columns, size):
        known = substitute(formula, state_values(states, key))
        values[rows] = evaluate(known, take_rows(columns, rows))
    return values
