"""Sum-product elimination in a CLG network.

    p(kept, e) = the sum and integral, over the other hidden variables, of the product of factors

Each potential is a sum of terms scale * exp(quadratic). Summing out a discrete variable joins the
sums of its states, and integrating out a continuous one completes the square in each term. This
file chooses the order, refuses one that is too large, and picks floats or exact numbers.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import mul
from typing import Any, NamedTuple, Protocol, TypeVar

from symmop.core.derivation.steps import Question, Recorder
from symmop.core.errors import TooLargeError
from symmop.core.limits import limit
from symmop.inference.clg.cost import BudgetedTable, SumCost, TermCounter, hidden_scope
from symmop.inference.clg.factors import GaussianFactors, UnknownRow, exact_product, float_products
from symmop.inference.clg.point_masses import point_rows
from symmop.inference.elimination import eliminate
from symmop.inference.factor import F
from symmop.inference.ordering import connected_parts, min_fill
from symmop.inference.recording import record_start, record_sums
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence, impossible
from symmop.nodes.node import Node

T = TypeVar("T")

WAY_OUT = (
    "observe more of the discrete variables, or estimate the answer from the rows of a plain "
    "sample() that lie near the evidence"
)
_FEW_TERMS = 50  # per node; an order that forms no more is not worth improving


class Sweep(Protocol):
    """A way to run sum-product: it takes factors of any kind, and returns those a query reads."""

    def __call__(self, factors: Mapping[str, F], order: Sequence[str]) -> Mapping[str, F]: ...


class SumPlan(NamedTuple):
    """An order, a bound on the terms that it forms, and the error if that is over a limit."""

    order: list[str]
    terms: float
    refusal: TooLargeError | None


def sum_to_one_table(factors: Mapping[str, F], order: Sequence[str]) -> dict[str, F]:
    """Eliminate the variables of an order, and multiply what is left."""
    return {"joint": reduce(mul, eliminate(factors, order).values())}


@dataclass(frozen=True)
class SumQuery:
    """The product of some `nodes`, summed over all the hidden variables except those `kept`.

    The nodes come parents first. `sweep` runs the elimination, and `way_out` is the advice to give
    if it is too large.
    """

    nodes: Sequence[Node]
    dag: Dag
    evidence: Evidence
    kept: Collection[str] = ()
    sweep: Sweep = sum_to_one_table
    way_out: str = WAY_OUT

    @classmethod
    def of(
        cls, dag: Dag, evidence: Evidence, kept: Collection[str] = (), **options: Any
    ) -> "SumQuery":
        """The query on a whole network."""
        nodes = [dag[name] for name in dag.topological]
        return cls(nodes, dag, evidence, kept, **options)

    @property
    def states(self) -> Mapping[str, tuple[str, ...]]:
        """The states of the discrete variables."""
        return self.dag.states

    def connected_to(self, targets: Collection[str]) -> "SumQuery":
        """The query without the factors that no hidden path joins to a target. Those cancel.

        They are checked only for making the evidence impossible.
        """
        scopes = {node.name: hidden_scope(node, self.evidence) for node in self.nodes}
        wanted = set(targets)
        near = {n for part in connected_parts(scopes) if wanted.intersection(part) for n in part}
        self._require_possible([node for node in self.nodes if node.name not in near])
        return replace(self, nodes=[node for node in self.nodes if node.name in near])

    def answer(self, exact: bool, read: Callable[[GaussianFactors], T]) -> T:
        """Run the sweep, and return what `read` makes of the factors that it leaves.

        With ``exact=False`` they are in floats, unless rounding would show in the answer.
        """
        for make in () if exact else float_products(self.nodes, self.evidence):
            try:
                return read(self.run_sweep(make))
            except FloatingPointError:
                continue
        return read(self.run_sweep(lambda: exact_product(self.nodes, self.evidence)))

    def derive(self, record: Recorder, is_maximum: bool) -> GaussianFactors:
        """Record the factors and each bucket of the exact run; return the factors that are left."""
        product = exact_product(self.nodes, self.evidence)
        factors = {
            # The answer exists, so any row that was never estimated is multiplied by zero.
            n: replace(t, rows={k: p for k, p in t.rows.items() if not isinstance(p, UnknownRow)})
            for n, t in product.factors.items()
        }
        question = Question({}, self.evidence, (*self.plan.order,), (*self.kept,), is_maximum)
        question = replace(question, facts=self.dag.assumptions)
        record_start(record, self.nodes, self.evidence, factors, self.plan.order, question)
        left = eliminate(factors, self.plan.order, visit=record_sums(record, self.dag))
        return product._replace(factors=left)

    def run_sweep(self, make: Callable[[], GaussianFactors]) -> GaussianFactors:
        """Make the factors and run the sweep on them; return the factors that it leaves.

        If the order looks too costly, the sweep still gets a short try within a budget.
        """
        order, _, refusal = self.plan
        if refusal and sum(len(node.rows) for node in self.nodes) > limit("components") / 2:
            raise refusal
        product = make()
        if refusal is None:
            return product._replace(factors=dict(self.sweep(product.factors, order)))
        counter = TermCounter(self.states, self.way_out)
        tried = {name: BudgetedTable(t, counter, refusal) for name, t in product.factors.items()}
        return product._replace(factors={k: f.table for k, f in self.sweep(tried, order).items()})

    @cached_property
    def plan(self) -> SumPlan:
        """The cheaper of two orders: min-fill, or the same with continuous variables first."""
        scopes = [hidden_scope(node, self.evidence) for node in self.nodes]
        # Ties go to children, since a node with nothing below it integrates to 1 at no cost.
        hidden = dict.fromkeys(name for scope in scopes for name in scope)
        summed = [name for name in reversed(hidden) if name not in self.kept]
        sizes = {name: len(states) for name, states in self.states.items()}
        mixed = self._price(self.dag.in_order(min_fill(scopes, summed, sizes)))
        continuous = dict.fromkeys(name for name in mixed.order if name not in sizes)
        if self.dag.order or not continuous or mixed.terms <= _FEW_TERMS * len(scopes):
            return mixed
        # Integrating first keeps one term for each setting, but can couple many discrete variables.
        parts = connected_parts(dict(enumerate(scopes)), through=continuous)
        joined = [list({n for i in part for n in scopes[i] if n in sizes}) for part in parts]
        if 2 ** max(map(len, joined)) > limit("table_rows"):
            return mixed
        rest = min_fill(joined, [name for name in summed if name in sizes], sizes)
        return min(mixed, self._price([*continuous, *rest]), key=lambda plan: plan.terms)

    def _price(self, order: list[str]) -> SumPlan:
        counter = TermCounter(self.states, self.way_out)
        costs = {f"f{i}": SumCost.of(n, self.evidence, counter) for i, n in enumerate(self.nodes)}
        try:
            self.sweep(costs, order)
        except TooLargeError as refusal:
            return SumPlan(order, math.inf, refusal)
        return SumPlan(order, counter.terms, None)

    def _require_possible(self, nodes: Sequence[Node]) -> None:
        """A density of positive variance is never zero, so only tables and point masses count."""
        if not any(map(point_rows, nodes)):
            tables = (node for node in nodes if node.name in self.states)
            nodes = [node for node in tables if any(0 in (row or ()) for row in node.rows.values())]
        if nodes:
            rest = SumQuery(nodes, self.dag, self.evidence, way_out=self.way_out)
            if not rest.answer(True, lambda left: any(left.factors["joint"].rows.values())):
                raise impossible(self.evidence)
