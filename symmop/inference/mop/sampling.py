"""Draws from a network of MoPs given evidence, backwards through buckets of spline tensors.

With the columns drawn so far put in, a bucket is one spline in its variable for each row, as in
`predict.py`. Its cdf is then inverted.
"""

from __future__ import annotations

import numpy as np

from symmop.core.backward import choose, lost_in_floats
from symmop.core.columns import Columns
from symmop.inference.elimination import Bucket, eliminate
from symmop.inference.mop.node_tensors import NodeTensors
from symmop.inference.mop.predict import product_by_row
from symmop.inference.mop.query import MopQuery
from symmop.inference.mop.rows import invert_cdf
from symmop.inference.mop.values import in_bases
from symmop.inference.tensor.plan import Given
from symmop.inference.tensor.run_float import relative_to, run_in_floats
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence


def sample(
    dag: Dag, evidence: Evidence, size: int, rng: np.random.Generator, drawn: Columns | None = None
) -> Columns:
    """Draws of the unobserved variables, given the evidence and the columns already `drawn`."""
    columns, buckets = dict(drawn or {}), list[Bucket]()
    query = MopQuery(dag, [*columns], evidence, exact=False, factored=True)
    eliminate(query.factors, query.order, visit=buckets.append)
    written = {term: in_bases(term) for bucket in buckets for term in bucket.product.terms}
    arrays = run_in_floats([plan for plan, _ in written.values()], "these draws")
    tensors = {
        term: NodeTensors([Given([*plan.sizes], relative_to(a, np.max(a.exponent)))], bases)
        for (term, (plan, bases)), a in zip(written.items(), arrays, strict=True)
    }
    for bucket in reversed(buckets):
        name, terms = bucket.variable, [tensors[term] for term in bucket.product.terms]
        cells = {other: columns[other] for other in bucket.product.scope if other != name}
        columns[name] = np.empty(size, dtype=int if name in dag.states else float)
        for rows, weights, _, basis in product_by_row(dag, terms, [], name, cells, np.arange(size)):
            if not (weights.max(axis=1) > 0).all():
                raise lost_in_floats(name)
            if basis is None:
                with np.errstate(divide="ignore"):
                    columns[name][rows] = choose(np.log(weights.clip(0)), rng, name)
            else:
                columns[name][rows] = invert_cdf(weights, basis, rng.random((1, len(rows))))[:, 0]
    return columns
