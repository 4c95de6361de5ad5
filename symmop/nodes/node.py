"""The `Node` interface: all that a network needs to know of one variable and its distribution."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol

import sympy as sp
from numpy.typing import NDArray

from symmop.core.boxes import Span
from symmop.core.columns import Floats, Table
from symmop.core.derivation.steps import Cases
from symmop.core.errors import ModelError, quoted, unknown
from symmop.core.seeds import Seed
from symmop.core.states import Setting, States, given_text
from symmop.mop.storage import Domain


class Node(Protocol):
    """One variable of a network, with its distribution given its parents.

    `rows` has a distribution for each combination of states of the discrete parents. A node
    without parents also has `prob`, `mean` and most other members of a `Distribution`.
    """

    @property
    def name(self) -> str:
        """The name of the variable."""

    @property
    def states(self) -> tuple[str, ...]:
        """The states of a discrete variable. A continuous variable has none."""

    @property
    def parents(self) -> tuple[str, ...]:
        """The names of all the parents."""

    @property
    def discrete_parents(self) -> tuple[str, ...]:
        """The parents whose states key the `rows`."""

    @property
    def continuous_parents(self) -> tuple[str, ...]:
        """The parents that are variables of the formulas in the `rows`."""

    @property
    def parent_states(self) -> States:
        """The states of each discrete parent."""

    @property
    def rows(self) -> Mapping[Setting, Any]:
        """The distribution for each tuple of states of the discrete parents."""

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        """The parameters: the symbols in the rows that are not variables of the network."""

    @property
    def support(self) -> Span:
        """A span (low, high) that holds every value of a continuous variable.

        The ends are exact numbers. An end is infinite if the variable has no bound on that side,
        or if no number is known to bound it. A discrete variable gives the whole line.
        """

    @property
    def domain(self) -> Domain:
        """For each row, the boxes of the continuous parents on which the node is defined.

        The key `None` stands for every row. A row that is defined everywhere may be left out.
        """

    @property
    def is_proper(self) -> bool:
        """Whether the node is nowhere negative and has mass 1, for every value of its parents."""

    def bind(self, parents: Mapping[str, Node]) -> Node:
        """The node as it stands in a network, now that it can see the nodes of its parents."""

    def as_cases(self) -> Cases:
        """The node's factor, as a derivation shows it."""

    def logpdf(self, table: Table) -> Floats:
        """The log density or log probability of each row of a table, given its parents."""

    def rvs(self, table: Table, random_state: Seed = None) -> NDArray[Any]:
        """One draw of the variable for each row of a table of its parents."""


def is_table(node: Node) -> bool:
    """Whether a node is a plain table of probabilities, which every engine can take."""
    return bool(node.states) and not node.continuous_parents and not hasattr(node, "formula")


def never_estimated(node: Node, setting: Setting) -> ModelError:
    """The error for a query that needs a row whose parameters are ``None``."""
    place = given_text(node.discrete_parents, setting)
    return ModelError(
        f"the parameters of {quoted(node.name)}{place} were never estimated; "
        "fill them in, or give evidence that rules this row out"
    )


def heading(node: Node) -> str:
    """``"T | S, W"``, or just the name of a root."""
    return node.name + (f" | {', '.join(node.parents)}" if node.parents else "")


def discrete_parent_states(node: Node, parents: Mapping[str, Node]) -> dict[str, tuple[str, ...]]:
    """The states of a node's discrete parents, if it takes each parent for the kind that it is."""
    for name, parent in parents.items():
        is_keyed = name in node.discrete_parents
        if bool(parent.states) != is_keyed:
            used, actual = ("discrete", "continuous") if is_keyed else ("continuous", "discrete")
            raise ModelError(
                f"{quoted(node.name)} treats its parent {quoted(name)} as {used}, "
                f"but that node is {actual}"
            )
    found = {name: parents[name].states for name in node.discrete_parents}
    for name, states in found.items() if found and found != node.parent_states else ():
        absent = [state for state in states if state not in node.parent_states[name]]
        if absent and set(node.parent_states[name]) <= set(states):
            place = given_text([name], absent[:1])
            raise ModelError(f"the table of {quoted(node.name)} is missing the row{place}")
        for state in node.parent_states[name] if absent else ():
            if state not in states:
                place = f"of {quoted(name)} in the table of {quoted(node.name)}"
                raise ModelError(unknown("state", state, states, place))
    return found
