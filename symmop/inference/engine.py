"""The `Engine` interface: the questions that a family of networks can be asked."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np
import sympy as sp

from symmop.core.columns import Columns, Floats
from symmop.core.distribution import Distribution
from symmop.core.errors import ModelError, quoted
from symmop.core.intervals import decide_sign
from symmop.core.numbers import Value, to_float
from symmop.core.seeds import Seed
from symmop.core.states import as_setting
from symmop.core.variables import Variable
from symmop.inference.factor import is_fixed
from symmop.inference.missing_cells import row_by_row
from symmop.inference.ordering import check_order
from symmop.inference.results import Assignment, Explanation, Posterior
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence
from symmop.nodes.node import Node, is_table
from symmop.nodes.probabilities import Probabilities

if TYPE_CHECKING:
    from symmop.inference.mpe.compiled import CompiledMPE


class Engine(ABC):
    """Answers questions on networks whose nodes belong to one algebra.

    Each engine runs the same loop, bucket elimination, on potentials of its own. A question
    reaches it already checked: the names are those of variables, the evidence is exact, and the
    barren nodes are gone. With ``exact=False`` an engine may work in floats.
    """

    #: What this engine's nodes are called in a message, such as "Gaussian".
    family: str

    @abstractmethod
    def takes(self, node: Node) -> bool:
        """Whether the node can be written as a table of this engine's potentials."""

    def can_answer(self, dag: Dag) -> bool:
        """Whether this engine can answer questions on a network."""
        return all(map(self.takes, dag))

    @abstractmethod
    def posterior(
        self, dag: Dag, targets: Sequence[str], evidence: Evidence, exact: bool
    ) -> Posterior:
        """p(targets | evidence)."""

    @abstractmethod
    def posteriors(self, dag: Dag, evidence: Evidence, exact: bool) -> dict[str, Posterior]:
        """p(variable | evidence), for each variable that is not observed at one value."""

    @abstractmethod
    def log_evidence(self, dag: Dag, evidence: Evidence, exact: bool) -> Value:
        """log p(evidence)."""

    @abstractmethod
    def map(
        self, dag: Dag, targets: Sequence[str], evidence: Evidence, exact: bool, gap: float
    ) -> Explanation:
        """Marginal MAP: the argmax of p(targets, evidence), to within `gap` in the log density."""

    @abstractmethod
    def predict(self, dag: Dag, columns: Columns, target: str) -> Floats:
        """For each row, the probabilities of the target's states, or its posterior mean."""

    @abstractmethod
    def sample(self, dag: Dag, evidence: Evidence, size: int, rng: np.random.Generator) -> Columns:
        """Exact draws of the unobserved variables, states as codes. See `core/backward.py`."""

    def map_of_states(
        self, dag: Dag, targets: Sequence[str], evidence: Evidence, exact: bool
    ) -> Explanation:
        """The marginal MAP of discrete targets, read from the table of their posterior."""
        table = cast(Probabilities, self.posterior(dag, targets, evidence, True))
        top = table[table.mode()]
        keys = (key for key, p in table.items() if decide_sign(p - top) == 0)
        optima: list[Assignment] = [
            dict(zip(table.variables, as_setting(key), strict=True)) for key in keys
        ]
        log = sp.log(top * sp.exp(self.log_evidence(dag, evidence, True)))
        log = log if exact else to_float(log)
        return Explanation(optima[0], log, tuple(optima[1:]), bounds=(log, log))

    def log_masses(self, dag: Dag, columns: Columns) -> Floats:
        """For each row, log p(the cells that it has). By default each is an ordinary query."""

        def ask(part: Dag, evidence: Evidence) -> float:
            return float(self.log_evidence(part, evidence, False)) if len(part) else 0.0

        return row_by_row(dag, columns, (), ask, -np.inf)

    def quantiles(self, dag: Dag, columns: Columns, target: str, levels: Floats) -> Floats:
        """The target's posterior quantiles, as [row, level]; NaN for an impossible row."""

        def ask(part: Dag, evidence: Evidence) -> Floats:
            found = cast(Distribution, self.posterior(part, (target,), evidence, False))
            return np.asarray(found.ppf(levels))

        return row_by_row(dag, columns, (target,), ask, np.full(len(levels), np.nan))

    def mpe(
        self, dag: Dag, evidence: Evidence, order: Iterable[Variable] | None, exact: bool
    ) -> Explanation:
        """The argmax of p(x, evidence) over all the unobserved variables x.

        By default it is the MAP of them all, which chooses its own order.
        """
        targets = [name for name in dag.variables if not is_fixed(name, evidence)]
        if order is not None:
            check_order(order, targets, dag.variables)
        if not targets:
            return Explanation({}, self.log_evidence(dag, evidence, exact))
        return self.map(dag, targets, evidence, exact, 1e-9)

    def compile_mpe(self, dag: Dag, observed: Sequence[str]) -> CompiledMPE:
        """The MPE as a closed form in the values of the observed variables."""
        reason = "in general its peak has no formula in the observed values, so "
        raise self._only_gaussian("compile_mpe", dag, reason)

    def anneal(
        self,
        dag: Dag,
        targets: Sequence[str] | None,
        evidence: Evidence,
        random_state: Seed,
        sweeps: int | None,
    ) -> Explanation:
        """A good value of the targets, or of all unobserved variables, with no guarantee."""
        raise self._only_gaussian("annealing", dag)

    def _only_gaussian(self, question: str, dag: Dag, reason: str = "") -> ModelError:
        name = next(node.name for node in dag if not is_table(node))
        return ModelError(
            f"{question} needs a network of Gaussian nodes and tables, but {quoted(name)} is a "
            f"{self.family} node; {reason}use plain mpe() or map()"
        )
