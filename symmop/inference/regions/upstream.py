"""The learned, Gaussian or discrete part of a network, collapsed by its own engine.

Written nodes and events touch only a few of that part's variables. Their joint posterior, given
the evidence within the part, then stands for the whole part as one factor.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Protocol, cast

import numpy as np
import sympy as sp

from symmop.core.columns import Columns
from symmop.core.distribution import Distribution
from symmop.core.numbers import Value
from symmop.core.states import as_setting
from symmop.inference.factor import Table, is_fixed
from symmop.inference.ordering import connected_parts
from symmop.inference.regions.definitions import takes_a_limit
from symmop.inference.regions.one_form import function_of_form, uses_in
from symmop.inference.regions.steps import RegionTable
from symmop.inference.results import JointPosterior, Posterior, exp_of
from symmop.inference.tables import sampling as tables
from symmop.inference.tables.query import numbers_of
from symmop.mop.conditional import Conditional
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence
from symmop.nodes.node import Node, is_table
from symmop.nodes.normal import Normal
from symmop.nodes.probabilities import Probabilities
from symmop.regions.distribution import function_of_distribution
from symmop.regions.function import RegionFunction
from symmop.regions.reading import ONE, function_of

_FEW_HIDDEN = 6  # nodes, which are as quickly eliminated one by one
_MOST_SETTINGS, _MOST_CONTINUOUS = 1000, 4  # of a joint that is still small


class Answering(Protocol):
    """A part of a network, which finds its own engine."""

    def posterior(self, target: Sequence[str], evidence: Evidence) -> Posterior: ...

    def log_evidence(self, evidence: Evidence) -> Value: ...


class Upstream:
    """A part that holds all its own ancestors, and the variables through which the rest sees it."""

    def __init__(self, dag: Dag, evidence: Evidence, touched: Collection[str]) -> None:
        # A Gaussian within an interval is no Gaussian, so that interval is applied outside.
        outside = {n.name for n in dag if isinstance(n, Normal) and not is_fixed(n.name, evidence)}
        touched = {*touched, *outside.intersection(evidence)}
        self.dag = dag
        self.evidence = {n: x for n, x in evidence.items() if n in dag and n not in outside}
        self.touched = [n for n in dag.topological if n in touched and not is_fixed(n, evidence)]

    def is_worth_collapsing(self) -> bool:
        """Whether the part is large or has splines, and its joint is small and has no symbols."""
        from symmop.inference.lines.latent import has_lines

        values = (value for value in self.evidence.values() if not isinstance(value, str))
        sizes = [len(self.dag[name].states) for name in self.touched]
        has_splines = any(not is_table(n) and getattr(n, "spline", None) for n in self.dag)
        has_splines |= has_lines(self.dag)
        return (
            (has_splines or (len(self.dag) - len(sizes) > _FEW_HIDDEN and not self.dag.order))
            and math.prod(filter(None, sizes)) <= _MOST_SETTINGS
            and sizes.count(0) <= _MOST_CONTINUOUS
            and not any(part.free_symbols for part in (*self.dag, *values))
        )

    def table(self, formulas: Sequence[sp.Basic] = ()) -> RegionTable:
        """p(touched, evidence in this part), as its posterior times the mass of that evidence.

        If only some `formulas` will see the variables, it may be any factor that they cannot tell
        from that one.
        """

        def function(joint: Distribution) -> RegionFunction:
            brief = function_of_form(joint, {*uses_in(formulas, joint.names)})
            return function_of_distribution(joint) if brief is None else brief

        # The evidence here may be the event that was asked about, which may lie far out.
        unguarded = copy.copy(self.dag)
        unguarded.coverage = {}
        part, mass = cast(Answering, unguarded), ONE
        if self.evidence:
            mass = function_of(exp_of(sp.S(part.log_evidence(self.evidence))), ())
        if not self.touched:
            return Table((), (), {(): mass})
        found = part.posterior(self.touched, self.evidence)
        continuous = tuple(name for name in self.touched if name not in self.dag.states)
        if not isinstance(found, Probabilities):
            return Table((), continuous, {(): function(found) * mass})
        rows = {}
        for key, share in found.items():
            if share != 0:
                given = function(found.given(key)) if isinstance(found, JointPosterior) else ONE
                rows[as_setting(key)] = given * (function_of(share, ()) * mass)
        return Table(found.variables, continuous, rows)

    def sample(self, touched: Columns, size: int, rng: np.random.Generator) -> Columns:
        """Draws of a part without Gaussians, given those of its `touched` variables."""
        from symmop.inference.lines import engine as lines

        draw = tables.sample if all(map(numbers_of, self.dag)) else lines.sample
        return draw(self.dag, self.evidence, size, rng, touched)


def upstream_parts(dag: Dag, evidence: Evidence, asked: Collection[str]) -> Iterator[Upstream]:
    """The parts to collapse, for a question about the `asked` variables."""
    from symmop.inference.mop.engine import MopEngine

    has_mops = any(isinstance(node, Conditional) for node in dag)

    def is_native(node: Node) -> bool:
        if isinstance(node, Normal):
            return not has_mops and not (takes_a_limit(node) and is_fixed(node.name, evidence))
        return is_table(node) or (has_mops and MopEngine().takes(node))

    inside: dict[str, tuple[str, ...]] = {}
    for name in dag.topological:
        if is_native(dag[name]) and all(parent in inside for parent in dag[name].parents):
            inside[name] = (name, *dag[name].parents)
    touched = {*asked, *(p for node in dag if node.name not in inside for p in node.parents)}
    parts = (Upstream(dag.ancestral(names), evidence, touched) for names in connected_parts(inside))
    return filter(Upstream.is_worth_collapsing, parts)
