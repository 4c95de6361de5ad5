"""Draws of discrete variables, backwards through buckets of arrays."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from symmop.core.backward import choose
from symmop.core.columns import Columns
from symmop.inference.elimination import Bucket, eliminate
from symmop.inference.tables.arrays import LogSum
from symmop.inference.tables.query import cheap_plan, codes_of, sizes_of, slices_of
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence
from symmop.nodes.node import Node


def sample(
    dag: Dag, evidence: Evidence, size: int, rng: np.random.Generator, drawn: Columns | None = None
) -> Columns:
    """The code of each unobserved variable, given the evidence and the columns already `drawn`."""
    return draw_states(dag, log_tables(dag, dag, evidence), size, rng, drawn or {})


def log_tables(dag: Dag, nodes: Iterable[Node], states: Evidence) -> dict[str, LogSum]:
    """The logarithms of some nodes' tables, at the observed states."""
    return {name: LogSum.of(part) for name, part in slices_of(nodes, codes_of(dag, states)).items()}


def draw_states(
    dag: Dag, factors: Mapping[str, LogSum], size: int, rng: np.random.Generator, drawn: Columns
) -> Columns:
    """Draws in proportion to a product of tables. A bucket is read only at the rows drawn."""
    scopes, columns = [factor.scope for factor in factors.values()], dict(drawn)
    free = set().union(*scopes).difference(drawn)
    plan = cheap_plan(scopes, [name for name in dag.topological if name in free], sizes_of(dag))
    buckets: list[Bucket[LogSum]] = []
    eliminate(factors, plan.checked_order(), visit=buckets.append)

    def at_rows(factor: LogSum, name: str) -> np.ndarray:
        others: Sequence[np.ndarray] = [columns[n] for n in factor.scope if n != name]
        return np.moveaxis(factor.array, factor.scope.index(name), -1)[tuple(others)]

    for bucket in reversed(buckets):
        name = bucket.variable
        start = np.zeros((size, len(dag.states[name])))
        logs = sum((at_rows(factor, name) for factor in bucket.factors.values()), start)
        columns[name] = choose(logs, rng, name)
    return columns
