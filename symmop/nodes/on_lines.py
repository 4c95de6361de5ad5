"""Learned nodes whose own variable, or a parent, has point masses.

Such a node is an ordinary one, `latent`, on the `lines` of `mop/lines.py`. Its methods take and
give the values of the variables themselves. Its `rows`, `mop` and `spline` are those of `latent`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from symmop.core.boxes import Span
from symmop.core.columns import Columns, Floats, Table, read_columns
from symmop.core.display.text import text
from symmop.core.distribution import Distribution
from symmop.core.errors import EvidenceError, quoted
from symmop.core.numbers import to_float
from symmop.core.seeds import Seed
from symmop.core.states import Setting, decode
from symmop.core.variables import Variable
from symmop.mop.collapse import collapse, spread_out
from symmop.mop.conditional import Conditional
from symmop.mop.display import listing
from symmop.mop.lines import Atoms, Lattice, Line, Lines, cell_widths
from symmop.mop.mixed import MixedDistribution
from symmop.mop.nonnegativity import Finding
from symmop.mop.storage import Domain
from symmop.nodes.categorical import Categorical
from symmop.nodes.node import Node


def on_lines(latent: Conditional | Categorical, lines: Lines) -> Conditional | Categorical:
    """The node that `latent` stands for. It is `latent` itself if no variable of it has a line."""
    own = {name: lines[name] for name in (latent.name, *latent.parents) if name in lines}
    if not own:
        return latent
    kind = MixedCategorical if latent.states else MixedConditional
    node: Conditional | Categorical = object.__new__(kind)  # type: ignore[assignment]
    vars(node).update(latent.__getstate__(), latent=latent, lines=own)
    return node


def lines_of(node: Node) -> Lines:
    """The latent lines of a node's own variable and of its parents. Most nodes have none."""
    return node.lines if isinstance(node, Conditional | Categorical) else {}


def learned_root(mixed: MixedDistribution) -> Conditional | Categorical:
    """A learned distribution with point masses, as a node without parents."""
    mop, line = spread_out(mixed)
    return on_lines(Conditional(mop, mixed.variables[0], fit=mixed.fit), {mixed.names[0]: line})


def place_of(name: str, value: sp.Expr, line: Line) -> sp.Expr:
    """The exact point of the line that stands for an observed value."""
    if value.free_symbols:
        raise EvidenceError(
            f"{quoted(name)} has point masses, so no one formula holds for all its values; "
            f"give a number, or fit it with types={{{quoted(name)}: 'continuous'}}"
        )
    place = line.place(value)
    if place is None:
        takes = (
            f"its least value is {text(min(line.low, line.atoms[0]))}"
            if isinstance(line, Atoms)
            else f"it takes only multiples of {text(line.width)}"
        )
        raise EvidenceError(f"the value {text(value)} of {quoted(name)} is impossible: {takes}")
    return place


class _OnLines:
    """What the two kinds of node share: the way from values to their places on the lines."""

    latent: Any
    lines: Lines
    name: str

    @property
    def domain(self) -> Domain:
        """The box of the continuous parents on which the node is defined."""
        names = self.latent.continuous_parents
        return {None: [tuple(map(self._hull, names))]} if names else {}

    def _hull(self, name: str) -> Span:
        span = self.latent.storage.span(name)
        return self.lines[name].hull(span) if name in self.lines else span

    def places(self, columns: Columns) -> Columns:
        """The columns with each parent on its line."""
        placed = dict(columns)
        for name in self.lines.keys() - {self.name}:
            is_outside = columns[name] < to_float(self._hull(name)[0])
            placed[name] = np.where(is_outside, -np.inf, self.lines[name].nearest(columns[name]))
        return placed

    def _parent_values(self, values: Mapping[Variable, object]) -> dict[str, Any]:
        found = self.latent._parent_values(values)
        return {
            name: place_of(name, value, self.lines[name]) if name in self.lines else value
            for name, value in found.items()
        }

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _OnLines):
            return False
        return (self.lines, self.latent) == (other.lines, other.latent)

    def __hash__(self) -> int:
        return hash(self.latent)

    def __repr__(self) -> str:
        return f"{repr(self.latent)[:-1]}; point masses in {listing(tuple(self.lines))}>"


class MixedConditional(_OnLines, Conditional):
    """A `Conditional` with point masses. On one of its own, `pdf` gives the probability."""

    latent: Conditional

    @property
    def support(self) -> Span:
        """The least and the greatest value that the child can take."""
        return self._hull(self.name)

    @property
    def is_count(self) -> bool:
        """Whether the child takes only whole numbers."""
        line = self.lines.get(self.name)
        return isinstance(line, Lattice) and bool(line.width.is_Integer)

    @property
    def wrong_mass(self) -> tuple[Setting, Finding]:
        return self.latent.wrong_mass

    @property
    def negative_value(self) -> tuple[Setting, Finding]:
        return self.latent.negative_value

    def _pdf(self, columns: Columns) -> Floats:
        own = {name: line for name, line in self.lines.items() if name == self.name}
        places = {name: line.places(columns[name]) for name, line in own.items()}
        density = self.storage.density({**self.places(columns), **places}, lambda: True)
        return (density * cell_widths(own, columns))[()]

    def rvs(self, table: Table, random_state: Seed = None) -> Floats:
        """One draw of the child for each row of the parents; NaN for a row with a missing cell."""
        if self.parents:
            columns = read_columns(table, self.parents, self.parent_states)
            table = dict(self.places(columns))
            for name, states in self.parent_states.items():
                table[name] = decode(columns[name], states)
        draws = self.latent.rvs(table, random_state)
        return self.lines[self.name].values(draws)[()] if self.name in self.lines else draws

    def given(self, values: Mapping[Variable, object] | None = None) -> Distribution:  # type: ignore[override]
        """The distribution of the child for a value of every parent."""
        return collapse(super().given(values), self.lines)

    def _repr_latex_(self) -> None:  # type: ignore[override]
        """A formula on the latent lines would mislead, so Jupyter shows the repr."""


class MixedCategorical(_OnLines, Categorical):
    """A `Categorical` with a parent that has point masses."""

    latent: Categorical

    def probabilities(self, columns: Columns, size: int) -> Floats:
        """The probability of each state in floats, as an array of `size` rows by states."""
        return self.latent.probabilities(self.places(columns), size)
