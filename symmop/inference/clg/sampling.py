"""Draws from a CLG network given evidence.

The continuous variables are eliminated first. Each row of their buckets is then a single term,
which `Term.split` writes as a normal distribution of the bucket's variable. What they leave are
tables of the discrete variables. So the states are drawn first, and then the Gaussians.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp

from symmop.core.backward import choose
from symmop.core.columns import Columns, Floats
from symmop.core.numbers import to_float
from symmop.core.ranges import pieces_of
from symmop.core.states import Setting, row_groups
from symmop.gaussian.weight_expr import log_value
from symmop.inference.clg.answers import AnswerReader
from symmop.inference.clg.factors import GaussianFactors, SumFactor
from symmop.inference.clg.sum_product import SumQuery
from symmop.inference.clg.truncated import correlated, split_spans
from symmop.inference.elimination import Bucket, eliminate
from symmop.inference.factor import F
from symmop.inference.ordering import min_fill
from symmop.inference.tables.arrays import LogSum
from symmop.inference.tables.query import numbers_of
from symmop.inference.tables.sampling import draw_states, log_tables
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence

#: Odds of exp(-1000) are 0 in floats.
_NEVER = 1000
_BUCKET = "the bucket of "


class _Law(NamedTuple):
    """N(intercept + Σ slope · parent, variance), cut down to a span if there is one."""

    intercept: sp.Expr
    slopes: Mapping[str, sp.Expr]
    variance: sp.Expr
    span: sp.Set | None

    def log_mass(self) -> float:
        """The log probability of the span."""
        if self.variance == 0:
            return 0.0 if self.span is None or self.intercept in self.span else -math.inf
        return float(np.logaddexp.reduce(self._pieces()[2]))

    def draw(self, name: str, columns: Columns, size: int, rng: np.random.Generator) -> Floats:
        """Within a span, this inverts the cdf on logarithms, so a far tail costs nothing."""
        mean = sum((to_float(c) * columns[n] for n, c in self.slopes.items()), np.zeros(size))
        mean, deviation = mean + to_float(self.intercept), math.sqrt(to_float(self.variance))
        if self.span is None or not deviation:
            return mean + deviation * rng.standard_normal(size)
        from scipy.special import ndtri_exp

        signs, starts, masses, ends = self._pieces()
        k = choose(np.tile(masses, (size, 1)), rng, name)
        scores = ndtri_exp(np.logaddexp(starts[k], masses[k] - rng.standard_exponential(size)))
        return np.clip(mean + deviation * signs[k] * scores, *ends[k].T)

    def _pieces(self) -> tuple[Floats, Floats, Floats, Floats]:
        """For each interval: the sign that mirrors it into the lower tail, the logs of the mass
        below it and within it there, and its ends."""
        from scipy.special import log_ndtr

        ends = np.array([[to_float(p.inf), to_float(p.sup)] for p in pieces_of(self.span)])
        scores = (ends - to_float(self.intercept)) / math.sqrt(to_float(self.variance))
        signs = np.where(scores[:, 1] > -scores[:, 0], -1.0, 1.0)
        starts, stops = log_ndtr(np.sort(scores * signs[:, None])).T
        with np.errstate(divide="ignore"):
            return signs, starts, stops + np.log(-np.expm1(starts - stops)), ends


def sample(dag: Dag, evidence: Evidence, size: int, rng: np.random.Generator) -> Columns:
    """Draws of the unobserved variables. Those within spans must be independent."""
    spans, values = split_spans(evidence)
    tables = [node for node in dag if numbers_of(node) is not None]
    others = [dag[name] for name in dag.topological if numbers_of(dag[name]) is None]
    scopes = [[n for n in (node.name, *node.parents) if n not in values] for node in others]
    hidden = [n.name for n in others[::-1] if not n.states and n.name not in evidence]
    turns = [*min_fill(scopes, hidden), *spans]

    def sweep(factors: Mapping[str, F], order: Sequence[str]) -> dict[str, F]:
        buckets: list[Bucket[F]] = []
        left = eliminate(factors, turns, visit=buckets.append)
        return left | {_BUCKET + bucket.variable: bucket.product for bucket in buckets}

    def read(product: GaussianFactors) -> Columns:
        left = dict(product.factors)
        buckets = {name: left.pop(_BUCKET + name) for name in reversed(turns)}
        laws = {n: _laws(table, n, spans.get(n), product) for n, table in buckets.items()}
        factors = log_tables(dag, tables, {n: x for n, x in values.items() if n in dag.states})
        for name in spans:
            masses = {key: law.log_mass() for key, law in laws[name].items()}
            factors[_BUCKET + name] = _as_array(dag, buckets[name].discrete, masses)
        weights, atoms = _weights(dag, left, product)
        factors |= weights
        # Evidence on a point mass outweighs any density, whatever the other factors say.
        bonus = _NEVER + sum(np.ptp(f.array[np.isfinite(f.array)]) for f in factors.values())
        factors |= {f"atoms {n}": LogSum(f.scope, f.array * bonus) for n, f in atoms.items()}
        columns = dict(draw_states(dag, factors, size, rng, {}))
        for name, table in buckets.items():
            columns[name] = np.empty(size)
            states = {other: dag.states[other] for other in table.discrete}
            for key, rows in row_groups(states, columns, size):
                law = laws[name][key]
                parents = {parent: columns[parent][rows] for parent in law.slopes}
                columns[name][rows] = law.draw(name, parents, len(rows), rng)
        return columns

    kept = {name for scope in scopes for name in scope}
    return SumQuery(others, dag, values, kept, sweep).answer(False, read)


def _laws(
    bucket: SumFactor, name: str, span: sp.Set | None, product: GaussianFactors
) -> dict[Setting, _Law]:
    """The distribution of a bucket's variable, for each setting of the discrete ones."""
    field, _, origin = product
    number, laws = field.to_expr if field.exact else sp.Float, {}
    for key, row in bucket.rows.items():
        for term in row.terms:
            _, (slopes, constant), variance = term.split(name)
            if span is not None and slopes:
                raise correlated([*slopes, name])
            slopes = {parent: number(slope) for parent, slope in slopes.items()}
            shift = origin.get(name, 0) - sum(c * origin.get(n, 0) for n, c in slopes.items())
            laws[key] = _Law(number(constant) + shift, slopes, number(variance), span)
    return laws


def _weights(
    dag: Dag, left: Mapping[str, SumFactor], product: GaussianFactors
) -> tuple[dict[str, LogSum], dict[str, LogSum]]:
    """Tables of constants as arrays: their logs, and how many point masses the evidence hits."""
    logs, atoms = {}, {}
    for label, table in left.items():
        terms = {key: term for key, row in table.rows.items() for term in row.terms}
        if product.field.exact:
            scales = {key: log_value(term.scale) for key, term in terms.items()}
        else:
            scales = {key: term.scale.log for key, term in terms.items()}
            AnswerReader.require_digits(max(scales.values()))
        top = max(scales.values())
        logs[label] = _as_array(dag, table.discrete, {k: float(s - top) for k, s in scales.items()})
        if any(term.atoms for term in terms.values()):
            atoms[label] = _as_array(dag, table.discrete, {k: t.atoms for k, t in terms.items()})
    return logs, atoms


def _as_array(dag: Dag, scope: tuple[str, ...], rows: Mapping[Setting, float]) -> LogSum:
    array = np.full([len(dag.states[name]) for name in scope], -np.inf)
    for key, value in rows.items():
        array[tuple(dag.states[n].index(s) for n, s in zip(scope, key, strict=True))] = value
    return LogSum(scope, array)
