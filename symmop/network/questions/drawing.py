"""Samples from a network, with or without evidence."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import numpy as np
import sympy as sp

from symmop.core.columns import Columns
from symmop.core.distribution import Distribution
from symmop.core.errors import ModelError, quoted
from symmop.core.numbers import to_float
from symmop.core.seeds import Seed, check_size, generator
from symmop.inference.factor import is_fixed
from symmop.network.engines import engine_for
from symmop.network.questions.answers import posed_question
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence, Observations
from symmop.nodes.laws import CountLaw
from symmop.nodes.written import Written

if TYPE_CHECKING:
    import pandas as pd


def sample(network: Dag, size: int, random_state: Seed, given: Observations) -> pd.DataFrame:
    """Independent rows. An engine draws the ancestors of the evidence.

    The evidence says nothing more of the other nodes, so each of those is drawn after its parents.
    """
    import pandas as pd

    from symmop.inference.mop.query import require_numbers

    check_size(size, len(network))
    for name in (node.name for node in network if not node.is_proper):
        raise ModelError(
            f"{quoted(name)} is not a proper conditional, so the network cannot be sampled "
            "node by node; fit it with the default method"
        )
    rng, drawn = generator(random_state), dict[str, np.ndarray]()
    if given is not None and (posed := posed_question(network, given)).evidence:
        require_numbers(posed.dag, posed.evidence, "sample()")
        posed.engine.log_evidence(posed.dag, posed.evidence, False)  # It refuses the impossible.
        for name, column in _ancestors(posed.dag, posed.evidence, size, rng).items():
            states = posed.dag.states.get(name)
            drawn[name] = np.array(states, dtype=object)[column] if states else column
    for name in (name for name in network.topological if name not in drawn):
        node = network[name]
        # A root takes the number of draws from the length of a column that it does not use.
        parents = {parent: drawn[parent] for parent in node.parents} or {name: np.empty(size)}
        drawn[name] = node.rvs(parents, rng)
    return pd.DataFrame({name: drawn[name] for name in network.variables})


def _ancestors(dag: Dag, evidence: Evidence, size: int, rng: np.random.Generator) -> Columns:
    """A column for each variable, with states as their codes.

    A sum over 0, 1, 2, ... has no bucket. So such a count is drawn first, from its posterior, and
    each value that it took is evidence for the rest.
    """
    from symmop.inference.mop.engine import MopEngine
    from symmop.inference.mop.query import has_rational_edges
    from symmop.inference.regions.engine import RegionEngine

    engine, nodes = engine_for(dag, evidence), map(dag.__getitem__, dag.topological)
    counts = (
        n.name for n in nodes if isinstance(n, Written) and n.is_count and n.formula.has(CountLaw)
    )
    name = next((name for name in counts if not is_fixed(name, evidence)), None)
    columns = {n: np.empty(size, dtype=int if n in dag.states else float) for n in dag.variables}
    if name is not None:
        posterior = cast(Distribution, engine.posterior(dag, [name], evidence, True))
        values = np.asarray(posterior.rvs(size, rng))
        for value in np.unique(values):
            rows, known = values == value, {**evidence, name: sp.Integer(int(value))}
            for other, column in _ancestors(dag, known, int(rows.sum()), rng).items():
                columns[other][rows] = column
        return columns
    if isinstance(engine, MopEngine) and not has_rational_edges(dag, {}):
        engine = RegionEngine()  # Tensors need rational knots.
    is_known = all(is_fixed(name, evidence) for name in columns)
    found = engine.sample(dag, evidence, size, rng) if size and not is_known else columns
    for name, column in columns.items():
        if not is_fixed(name, evidence):
            column[:] = found[name]
        else:
            seen = evidence[name]
            column[:] = dag.states[name].index(seen) if name in dag.states else to_float(seen)
    return columns
