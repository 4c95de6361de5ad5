"""The network, and the questions that it answers."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import sympy as sp

from symmop.core.columns import Floats, Table
from symmop.core.derivation.steps import Derivation
from symmop.core.display.latex import latex_name, latex_text
from symmop.core.display.plottable import Plottable
from symmop.core.display.tables import grid_latex
from symmop.core.distribution import Distribution
from symmop.core.errors import EvidenceError, ModelError, SymmopError, quoted, unknown
from symmop.core.numbers import Value
from symmop.core.seeds import Seed
from symmop.core.variables import Variable, names_of
from symmop.inference.mpe.compiled import CompiledMPE
from symmop.inference.results import Explanation, Posterior
from symmop.mop.fit_report import coverage_of
from symmop.network import rows
from symmop.network.assumptions import Assume, read_assumptions
from symmop.network.compare import compare
from symmop.network.engines import engine_for
from symmop.network.impute import impute
from symmop.network.intervention import fixed_nodes
from symmop.network.notation.writing import lines_latex, network_text
from symmop.network.questions import answers
from symmop.network.questions.answers import Targets
from symmop.network.questions.drawing import sample
from symmop.network.questions.reading import Formula
from symmop.network.support_check import check_coverage
from symmop.network.to_mop import originals, to_mop
from symmop.network.validity import check_nodes
from symmop.nodes.dag import Dag, Variables, name_of_node
from symmop.nodes.evidence import Observations
from symmop.nodes.node import Node
from symmop.nodes.stand_in import StandIn

if TYPE_CHECKING:
    import pandas as pd
    from ipywidgets import VBox


class Network(Dag, Plottable):
    """A hybrid Bayesian network.

    Each node is a ``Categorical``, a ``Normal`` or another named distribution, a
    ``Deterministic``, a ``Logistic``, a ``Conditional``, or a ``Density`` in one variable as a
    root. ``assume`` says what is known of the parameters, as in ``"0 < p < 1"``.
    ``net[name]`` is a node. ``variables`` lists the names, and ``states`` has the states of each
    discrete variable. ``coverage`` has the range of evidence that a learned network answers.

    Evidence is text such as ``"K = 3, X < Y"``, or it maps variables to states, lists of states,
    numbers, symbols, an ``sp.Interval`` or a `Likelihood`.

    >>> w = sp.Symbol("W")
    >>> net = sm.Network([
    ...     sm.Categorical("Y", {"a": "1/2", "b": "1/2"}),
    ...     sm.Normal("W", given="Y", mean={"a": -1, "b": 2}, variance=1),
    ...     sm.Normal("U", given="W", mean=w, variance=1),
    ... ])
    >>> net.edges
    [('Y', 'W'), ('W', 'U')]
    """

    def __init__(
        self,
        nodes: Iterable[Node | Distribution],
        *,
        name: str | None = None,
        source: str | None = None,
        errors: Mapping[str, float] | None = None,
        assume: Assume = None,
    ) -> None:
        super().__init__(nodes)
        self.assumptions &= read_assumptions([self.assumptions, assume], self.variables)
        check_nodes(self, self.topological)
        check_coverage(self)
        self.name, self.source, self.errors = name, source, dict(errors or {})
        self.coverage = coverage_of(originals(self))

    @property
    def error(self) -> float:
        """The nats per row that :meth:`to_mop` lost: the sum of ``errors`` over the nodes."""
        return float(sum(self.errors.values()))

    @property
    def original(self) -> Network:
        """The network before :meth:`to_mop`, with its ``Normal`` and ``Logistic`` nodes."""
        return Network(originals(self), name=self.name, source=self.source, assume=self.assumptions)

    def unchecked(self) -> Network:
        """This network as it is stored: it answers any evidence, and checks no spline."""
        plain = self.replace_nodes(node.plain() for node in self if isinstance(node, StandIn))
        plain.coverage = {}
        return plain

    def prob(self, event: Observations, given: Observations = None, *, exact: bool = True) -> Value:
        """P(event | given). An event joins relations and states with and, or and not.

        >>> sm.datasets.five_node_example().prob("W < 1/2", given="Y = 0 or Y = 1")
        1/2
        """
        return answers.prob(self, event, given, exact)

    def expect(self, formula: Formula, given: Observations = None, *, exact: bool = True) -> Value:
        """E[formula | given]. States that are numbers count as those numbers.

        >>> sm.datasets.five_node_example().expect("W^2", given={"Y": 1})
        5
        """
        return answers.expect(self, formula, given, exact)

    def explain(self, question: Formula, given: Observations = None) -> Derivation:
        """The derivation of a question in P, E, Var and Cov, such as ``"P(X < Y | T > 2)"``."""
        from symmop.network.questions.explaining import explain

        return explain(self, question, given)

    def posterior(
        self,
        target: Targets,
        evidence: Observations = None,
        *,
        exact: bool = True,
        order: Iterable[Variable] | None = None,
    ) -> Posterior:
        """The distribution of one or several variables, or formulas in them, given the evidence.

        Discrete targets give a mapping from state to probability. Continuous ones give a
        ``Distribution``, and both kinds together a ``JointPosterior``.
        ``order`` lists the variables to sum out, first to last. The derivation follows it.
        """
        posed = answers.posed_targets(self, target, evidence)
        if order is not None:
            posed = posed.in_order(order, self.variables)
        found = posed.engine.posterior(posed.dag, posed.targets, posed.evidence, exact)
        return posed.remembered(found)

    def posteriors(
        self, evidence: Observations = None, *, exact: bool = True
    ) -> dict[str, Posterior]:
        """The posterior of every unobserved variable, from one propagation."""
        posed = answers.posed_question(self, evidence, self.variables)
        found = posed.engine.posteriors(posed.dag, posed.evidence, exact)
        return {name: posed.remembered(each) for name, each in found.items() if name in self}

    def log_evidence(self, evidence: Observations = None, *, exact: bool = True) -> Value:
        """log p(evidence): a probability for states and events, and a density for values."""
        posed = answers.posed_question(self, evidence)
        return posed.unscaled(posed.engine.log_evidence(posed.dag, posed.evidence, exact))

    def mpe(
        self,
        evidence: Observations = None,
        order: Iterable[Variable] | None = None,
        exact: bool = True,
        *,
        method: str = "elimination",
        random_state: Seed = None,
        sweeps: int | None = None,
    ) -> Explanation:
        """The most probable explanation: argmax of p(x, evidence) over all unobserved x.

        ``order`` lists the first variable to be eliminated first. ``method="annealing"`` searches
        instead, for networks that elimination refuses; its result is labelled approximate.
        """
        posed = answers.posed_question(self, evidence, self.variables)
        engine, dag, seen = posed.engine, posed.dag, posed.evidence
        if _anneals(method):
            return posed.presented(engine.anneal(dag, None, seen, random_state, sweeps))
        return posed.presented(engine.mpe(dag, seen, posed.completed(order), exact))

    def map(
        self,
        targets: Targets,
        evidence: Observations = None,
        *,
        exact: bool = True,
        gap: float = 1e-9,
        method: str = "elimination",
        random_state: Seed = None,
        sweeps: int | None = None,
    ) -> Explanation:
        """The argmax of p(targets, evidence), with the other variables summed and integrated out.

        For continuous targets, the result's ``bounds`` on the best log density are within ``gap``.
        """
        posed = answers.posed_targets(self, targets, evidence)
        engine, question = posed.engine, (posed.dag, posed.targets, posed.evidence)
        if _anneals(method):
            return posed.presented(engine.anneal(*question, random_state, sweeps))
        return posed.presented(engine.map(*question, exact, gap))

    def compile_mpe(self, observed: Variables) -> CompiledMPE:
        """The MPE in closed form in the observed variables, as a function of whole tables."""
        names = tuple(self[name].name for name in names_of(observed, EvidenceError))
        return engine_for(self).compile_mpe(self, names)

    def predict(
        self,
        table: Table,
        target: Variable,
        *,
        probabilities: bool = False,
        quantiles: rows.Levels | None = None,
    ) -> pd.Series | pd.DataFrame:
        """For each row, the target's most probable state or its posterior mean, in floats.

        Any cell may be missing, and any column absent. The target's own column is ignored.
        With ``probabilities``, a discrete target gives a DataFrame with a column per state. With
        ``quantiles``, such as ``[0.05, 0.95]``, a continuous one gives a column per level. A row
        gets no answer if its cells rule out every value, or lie far beyond the table that the
        network was learned from.
        """
        return rows.predict(self, table, self[target].name, probabilities, quantiles)

    def impute(self, table: Table) -> Table:
        """A copy of the table with each gap filled from the rest of its row.

        A gap gets the most probable state, or the posterior mean. If the posterior median is a
        point mass, as it is for a count, it gets that. A row that `predict` cannot answer is left.
        """
        return impute(self, table)

    def compare(self, table: Table) -> pd.DataFrame:
        """The model beside the table, with one row for each column.

        The figures are the mean, the standard deviation, three quantiles, and the shares of tied
        values and of states. ``gain`` maps each parent to the nats per row that its edge adds.
        """
        return compare(self, table)

    def logpdf(self, table: Table) -> Floats:
        """The joint log density of each row, in floats. Missing cells are summed out."""
        return rows.logpdf(self, table)

    def sample(
        self, size: int, random_state: Seed = None, *, given: Observations = None
    ) -> pd.DataFrame:
        """A DataFrame of independent draws from the network, given any evidence.

        No draw is rejected, so rare evidence and evidence at a point cost no more than any other.

        >>> rows = sm.datasets.five_node_example().sample(1000, random_state=0, given="W > 9")
        >>> bool(rows["W"].min() > 9)
        True
        """
        return sample(self, size, random_state, given)

    def to_mop(
        self, pieces: int | Mapping[Variable, int] | None = None, **unknown_options: object
    ) -> Network:
        """The network with each ``Normal`` as a proper MoP. Its ``error`` says what that costs.

        ``pieces`` is a count, or a count by name. Without it, a query on the result is right to
        about 2%, or it is refused.
        """
        for option in unknown_options:
            problem = unknown("option", option, ["pieces"], "of to_mop")
            raise ModelError(f"{problem}, and the splines are always quadratic")
        nodes, errors = to_mop(self, pieces)
        notes = {"name": self.name, "source": self.source, "assume": self.assumptions}
        return Network(nodes, errors=self.errors | errors, **notes)

    def explore(self) -> VBox:
        """A Jupyter widget with a slider or a menu for each variable, above ``plot(evidence=...)``.

        It needs the package ipywidgets.
        """
        from symmop.plot.explore import explore

        return explore(self)

    def with_nodes(self, *nodes: Node | Distribution) -> Network:
        """A network with these nodes added. Each replaces any node that has its name."""
        other, new = copy.copy(self), {name_of_node(node) for node in nodes}
        places = {name: place for place, name in enumerate(self.variables)}
        parts = [*(node for node in self if node.name not in new), *nodes]
        parts.sort(key=lambda node: places.get(name_of_node(node), len(places)))
        Dag.__init__(other, parts)
        read_assumptions(self.assumptions, other.variables)
        check_nodes(other, other.descendants(new))
        check_coverage(other)
        other.errors = {name: x for name, x in self.errors.items() if name not in new}
        other.coverage = {**coverage_of(nodes), **self.coverage}
        return other

    def do(self, values: Observations) -> Network:
        """The network after an intervention: each variable loses its parents, and has its value.

        >>> net = sm.model("X ~ N(0, 1); Y ~ N(X, 1); Z ~ N(Y, 1)").do("Y = 2")
        >>> net.expect("X"), net.expect("Z")
        (0, 2)
        """
        return self.with_nodes(*fixed_nodes(self, values))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Network):
            return False
        return self._nodes == other._nodes and _facts(self) == _facts(other)

    def __hash__(self) -> int:
        return hash(frozenset(self.variables))

    def __str__(self) -> str:
        return network_text(self)

    def __repr__(self) -> str:
        title = f" {quoted(self.name)}" if self.name else ""
        return (
            f"<Network{title}: {len(self.states)} discrete and {len(self) - len(self.states)} "
            f"continuous nodes, {len(self.edges)} edges>"
        )

    def _repr_latex_(self) -> str:
        if lines := lines_latex(self):
            return f"${lines}$"
        header = [latex_text(word) for word in ("node", "kind", "parents")]
        body = (
            [
                latex_name(n.name),
                latex_text(type(n).__name__),
                r",\ ".join(map(latex_name, n.parents)),
            ]
            for n in self
        )
        return f"${grid_latex(header, body, len(self))}$"


def _facts(network: Network) -> set[sp.Basic]:
    """The assumptions, spelt so that ``a > 0`` and ``0 < a`` are one."""
    return {getattr(fact, "canonical", fact) for fact in sp.And.make_args(network.assumptions)}


def _anneals(method: str) -> bool:
    if method not in ("elimination", "annealing"):
        raise SymmopError(unknown("method", method, ["elimination", "annealing"]))
    return method == "annealing"
