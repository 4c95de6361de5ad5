"""The engine for written models: named distributions, formulas of variables, and events."""

import itertools
import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import cast

import sympy as sp

from symmop.core.columns import Columns, Floats
from symmop.core.distribution import Distribution
from symmop.core.limits import require
from symmop.core.numbers import Value, to_float
from symmop.core.states import as_key
from symmop.core.variables import substitute
from symmop.inference.engine import Engine
from symmop.inference.factor import is_fixed
from symmop.inference.lines import peaks
from symmop.inference.missing_cells import row_by_row
from symmop.inference.regions.counts import EndlessSum
from symmop.inference.regions.parameters import assumptions_of, parameters_of, with_symbols
from symmop.inference.regions.peaks import map_query
from symmop.inference.regions.query import NotLinear, joint
from symmop.inference.regions.recording_queries import (
    cdf_derivation,
    count_derivation,
    posterior_derivation,
)
from symmop.inference.regions.rows import FormulaForRows
from symmop.inference.regions.sampling import sample
from symmop.inference.regions.steps import RegionTable
from symmop.inference.regions.summation import total
from symmop.inference.regions.transforms import cdf_pieces, pmf_formula
from symmop.inference.results import Explanation, JointPosterior, Posterior
from symmop.mop.conditional import Conditional
from symmop.mop.mixed import MixedDistribution
from symmop.nodes.categorical import Categorical
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence, impossible
from symmop.nodes.logistic import Logistic
from symmop.nodes.node import Node
from symmop.nodes.normal import Normal
from symmop.nodes.probabilities import Probabilities
from symmop.nodes.written import Written
from symmop.regions.closed_form import NoClosedForm
from symmop.regions.counts import CountDistribution
from symmop.regions.distribution import distribution_from_cdf, distribution_of
from symmop.regions.function import DivergentIntegral, RegionFunction
from symmop.regions.near import infinite_density
from symmop.regions.ratios import divide, is_impossible, quotient
from symmop.regions.reading import ONE, ZERO


class RegionEngine(Engine):
    """Its potentials are sums of polynomial × exponential on polyhedra, with point masses."""

    family = "written"
    sample = staticmethod(sample)

    def takes(self, node: Node) -> bool:
        is_softmax = isinstance(node, Logistic)  # Below bounded parents, it has become a spline.
        return isinstance(node, Written | Conditional | Categorical | Normal) and not is_softmax

    def posterior(
        self, dag: Dag, targets: Sequence[str], evidence: Evidence, exact: bool
    ) -> Posterior:
        discrete = tuple(name for name in targets if name in dag.states)
        continuous = tuple(name for name in targets if name not in dag.states)
        settings = math.prod(len(dag.states[name]) for name in discrete)
        require("table_rows", settings, "this posterior")
        try:
            table, known = joint(dag, evidence, targets), assumptions_of(dag, evidence)
        except (NotLinear, EndlessSum) as error:
            if discrete or continuous[1:]:
                raise
            return _by_transform(dag, targets[0], evidence, exact, isinstance(error, EndlessSum))
        mass = _mass(table, evidence)
        derivation = partial(posterior_derivation, dag, evidence=evidence)
        axes = [table.discrete.index(name) for name in discrete]
        rows = {as_key([key[axis] for axis in axes]): row for key, row in table.rows.items()}
        if continuous:
            overall = divide(sum(rows.values(), ZERO), mass)
            density = distribution_of(overall, continuous, known, exact, derivation(continuous))
            if not discrete:
                return density
        masses = {k: reduce(RegionFunction.integrate, continuous, row) for k, row in rows.items()}
        keys = map(as_key, itertools.product(*(dag.states[name] for name in discrete)))
        shares = {key: _value(quotient(masses.get(key, ZERO), mass, known), exact) for key in keys}
        if not continuous:
            return Probabilities(discrete, shares, derivation(discrete))
        given = {
            key: distribution_of(divide(row, masses[key]), continuous, known, exact)
            for key, row in rows.items()
            if shares[key] != 0
        }
        return JointPosterior(discrete, shares, given, density, derivation(targets))

    def posteriors(self, dag: Dag, evidence: Evidence, exact: bool) -> dict[str, Posterior]:
        names = (name for name in dag.variables if not is_fixed(name, evidence))
        return {
            n: self.posterior(dag.relevant([n, *evidence]), [n], evidence, exact) for n in names
        }

    def log_evidence(self, dag: Dag, evidence: Evidence, exact: bool) -> Value:
        mass = _mass(joint(dag, evidence), evidence)
        return _value(sp.log(quotient(mass, ONE, assumptions_of(dag, evidence))), exact)

    def map(
        self, dag: Dag, targets: Sequence[str], evidence: Evidence, exact: bool, gap: float
    ) -> Explanation:
        if all(name in dag.states for name in targets):
            return self.map_of_states(dag, targets, evidence, exact)
        if peaks.is_on_boxes(dag):
            return peaks.map_query(dag, targets, evidence, exact, gap)
        try:
            return map_query(dag, targets, evidence, exact)
        except NoClosedForm:
            if targets[1:]:
                raise
        # One target still has a posterior. Its mode is proved only if it is a count.
        found = cast(
            CountDistribution | MixedDistribution, self.posterior(dag, targets, evidence, True)
        )
        best = cast(sp.Expr, found.mode())
        point = {targets[0]: sp.Rational(best) if best.is_Float else best}
        log = self.log_evidence(dag, {**evidence, **point}, exact)
        point = {name: _value(value, exact) for name, value in point.items()}
        if not isinstance(found, CountDistribution):
            return Explanation(point, log, approximate=True)
        after = {targets[0]: best + 1}
        ties = [after] * (found.prob(best + 1, best + 1) == found.prob(best, best))
        return Explanation(point, log, ties, bounds=(log, log))

    def mean(self, dag: Dag, target: str, evidence: Evidence) -> sp.Expr:
        """E[target | evidence]."""
        return expectation(dag, sp.Symbol(target), evidence)

    def predict(self, dag: Dag, columns: Columns, target: str) -> Floats:
        states = dag.states.get(target, ())

        def ask(part: Dag, seen: Evidence) -> list[sp.Expr]:
            if not states:
                return [self.mean(part, target, seen)]
            return [*cast(Probabilities, self.posterior(part, [target], seen, True)).values()]

        nothing = [math.nan] * (len(states) or 1)
        values = row_by_row(dag, columns, [target], FormulaForRows(ask), nothing)
        return values if states else values[:, 0]

    def log_masses(self, dag: Dag, columns: Columns) -> Floats:
        def ask(part: Dag, seen: Evidence) -> list[sp.Expr]:
            return [self.log_evidence(part, seen, True) if len(part) else sp.S.Zero]

        return row_by_row(dag, columns, (), FormulaForRows(ask), [-math.inf])[:, 0]


def expectation(dag: Dag, formula: sp.Expr, evidence: Evidence) -> sp.Expr:
    """E[formula | evidence] = ∫ formula · p(x, evidence) dx / p(evidence), term by term."""
    symbols = parameters_of(dag, evidence, formula)

    def integral(weight: sp.Expr) -> RegionFunction:
        names = [symbol.name for symbol in weight.free_symbols if symbol.name in dag]
        return with_symbols(
            total(joint(dag.relevant([*names, *evidence]), evidence, weight=weight)), symbols
        )

    mass = with_symbols(_mass(joint(dag.relevant(evidence), evidence), evidence), symbols)
    top = RegionFunction.sum(map(integral, sp.Add.make_args(formula)))
    return substitute(quotient(top, mass, assumptions_of(dag, evidence, formula)), symbols)


def _by_transform(
    dag: Dag, name: str, evidence: Evidence, exact: bool, is_count: bool
) -> Distribution:
    mass = _mass(joint(dag.relevant(evidence), evidence), evidence)
    moment = partial(_moment, dag, name, evidence)
    if is_count:
        pmf, known = pmf_formula(dag, name, evidence, mass), assumptions_of(dag, evidence)
        steps = count_derivation(dag, name, evidence, pmf)
        return CountDistribution(name, pmf, moment, exact, steps, assumptions=known)
    steps = cdf_derivation(dag, name, evidence)
    return distribution_from_cdf(name, cdf_pieces(dag, name, evidence, mass), moment, exact, steps)


def _moment(dag: Dag, name: str, evidence: Evidence, order: int) -> sp.Expr:
    return expectation(dag, sp.Symbol(name) ** order, evidence)


def _mass(table: RegionTable, evidence: Evidence) -> RegionFunction:
    """p(evidence), which must be positive and finite."""
    try:
        mass = total(table)
    except DivergentIntegral:
        raise infinite_density() from None
    if is_impossible(mass):
        raise impossible(evidence)
    return mass


def _value(value: sp.Expr, exact: bool) -> Value:
    return value if exact else to_float(value)
