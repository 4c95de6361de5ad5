"""How a node made of MoPs stores its rows: written out, or as the weights of one spline.

A `Conditional` and a `Categorical` both have a row for each setting of their discrete parents.
`RowStorage` keeps those rows as they were given. `SplineStorage` keeps one factored spline for
them all, and answers from its knots and weights, since its rows may be too many to build.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice, product
from math import prod
from operator import contains
from types import MappingProxyType
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
import sympy as sp

from symmop.core.boxes import LINE, Box, Span, hull, is_infinite
from symmop.core.columns import Columns, Floats, Table
from symmop.core.distribution import log_density
from symmop.core.number_table import NumberTable, ProperRow
from symmop.core.states import Setting, States, row_groups
from symmop.core.variables import Variable, name_of
from symmop.mop.factored import mop_or_number
from symmop.mop.lines import Lines
from symmop.mop.mop import MoP
from symmop.mop.spline.tensor_product import Spline

#: One entry of a row: a MoP, or a number or formula.
Entry: TypeAlias = MoP | sp.Expr
#: For each setting of the discrete parents, the boxes of the continuous parents on which the row
#: is defined. The key ``None`` stands for every setting. A row that is left out has no gaps.
Domain: TypeAlias = Mapping[Setting | None, Sequence[Box]]
#: A density, or the probability of each state. ``None`` is a row that was never estimated.
RowT = TypeVar("RowT", bound=MoP | tuple[Entry, ...] | None)


class RowStorage(Generic[RowT]):
    """The rows of a node, written out one by one."""

    spline: Spline | None = None

    def __init__(self, rows: Mapping[Setting, RowT], parent_states: States) -> None:
        self.rows, self.parent_states = rows, parent_states

    def entries(self) -> Iterator[Entry]:
        """Every entry of every row."""
        return chain.from_iterable(map(_entries, self.rows.values()))

    @cached_property
    def numbers(self) -> NumberTable | None:
        """Complete rows of probabilities as arrays, if they hold only rational numbers."""
        if self.spline is not None or not all(isinstance(r, tuple) for r in self.rows.values()):
            return None
        entries = [*chain.from_iterable(self.rows.values())]  # type: ignore[arg-type]
        return NumberTable.of(entries, [*map(len, self.parent_states.values()), -1])

    def mops(self) -> Iterator[MoP]:
        """The entries that are MoPs."""
        return (entry for entry in self.entries() if isinstance(entry, MoP))

    def free_symbols(self) -> set[sp.Symbol]:
        """The parameters: the symbols in the coefficients."""
        rows = [row for row in self.rows.values() if not isinstance(row, ProperRow)]
        formulas = [entry for row in rows for entry in _entries(row)]
        return {found for entry in formulas for found in entry.free_symbols}

    def edges(self) -> Mapping[str, set[sp.Expr]]:
        """The edges of the boxes along each continuous variable."""
        edges: dict[str, set[sp.Expr]] = defaultdict(set)
        for mop in self.mops():
            for name in mop.names:
                edges[name] |= mop.edges(name)
        return edges

    def has_rational_edges(self) -> bool:
        """Whether every finite edge is rational, as the knots of a basis must be."""
        return all(e.is_Rational or is_infinite(e) for s in self.edges().values() for e in s)

    def closed_edges(self) -> set[tuple[str, sp.Expr]]:
        """The pairs (variable, edge) at which some MoP takes its value from the box below."""
        edges = {pair for mop in self.mops() for pair in mop.closed.items()}
        return {(name, edge) for name, edge in edges if not is_infinite(edge)}

    def span(self, name: str) -> Span:
        """The least and the greatest edge along a variable that every row has."""
        return hull((mop.bounds[mop.axis(name)],) for mop in self.mops())[0]

    def domain(self, names: Sequence[str]) -> Domain:
        """For each row, the boxes of these parents on which it is not 0."""

        def boxes(row: Sequence[Entry]) -> Iterator[Box]:
            numbers_count = not ends_with_its_mops(row)
            for entry in row:
                if isinstance(entry, MoP):
                    for box in entry.nonzero_boxes():
                        spans = dict(zip(entry.names, box, strict=True))
                        yield tuple(spans.get(name, LINE) for name in names)
                elif numbers_count and entry != 0:
                    yield (LINE,) * len(names)

        return {key: [*boxes(_entries(row))] for key, row in self.rows.items() if row is not None}

    def pieces_to_build(self) -> int:
        """About how many pieces must be built before the node can be used piece by piece."""
        return 0

    def weights_sum_to_one(self, child: str) -> bool:
        """Whether a spline's weights prove that the mass is 1 for every value of the parents."""
        return False

    def has_no_negative_weight(self) -> bool:
        """Whether a spline's weights prove that no row is negative anywhere."""
        return False

    def arrange(
        self, states: States, complete: Callable[..., Mapping[Setting, RowT]]
    ) -> RowStorage[RowT]:
        """The storage with the rows that `complete(rows, states)` lists for these parent states."""
        settings = product(*states.values())
        if states == self.parent_states and list(self.rows) == list(
            islice(settings, len(self.rows) + 1)
        ):
            return self
        return RowStorage(complete(self.rows, states), states)

    def density(self: RowStorage[MoP], columns: Columns, may_clip: Callable[[], bool]) -> Floats:
        """The density of a continuous child at coded columns; NaN where a cell is missing.

        Rounding can leave -1e-17 where a density touches 0. That becomes 0 if `may_clip()`.
        """
        shape = next(iter(columns.values())).shape
        flat, values = {n: c.ravel() for n, c in columns.items()}, np.full(prod(shape), np.nan)
        for setting, group in row_groups(self.parent_states, flat, len(values)):
            row, chosen = self.rows[setting], group if self.parent_states else slice(None)
            values[chosen] = row.lambdify()(*(flat[name][chosen] for name in row.names))
        is_noise = (values < 0).any() and may_clip()
        return (np.maximum(values, 0) if is_noise else values).reshape(shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RowStorage) and dict(self.rows) == dict(other.rows)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.rows, self.parent_states)


class SplineStorage(RowStorage[RowT]):
    """One spline for all the rows. A row is cut from it only when it is asked for.

    `variables` are the child and its parents, in the order in which the rows take them.
    """

    spline: Spline

    def __init__(self, spline: Spline, variables: Sequence[Variable]) -> None:
        self.spline, self._variables = spline, variables
        self._child, *parents = map(name_of, variables)
        self.parent_states = {p: spline.states[p] for p in parents if p in spline.states}

    @cached_property
    def rows(self) -> Mapping[Setting, RowT]:  # type: ignore[override]
        rows: Mapping[Setting, Any] = _LazyRows(self.parent_states, self._row)
        return dict(rows) if self._child in self.spline.states else rows

    def _row(self, setting: Setting) -> Entry | tuple[Entry, ...]:
        chosen = dict(zip(self.parent_states, setting, strict=True))
        continuous = [v for v in self._variables if name_of(v) in self.spline.bases]
        if states := self.spline.states.get(self._child):
            parts = (self.spline.subs({**chosen, self._child: state}) for state in states)
            return tuple(mop_or_number(part, continuous) for part in parts)
        return mop_or_number(self.spline.subs(chosen) if chosen else self.spline, continuous)

    def free_symbols(self) -> set[sp.Symbol]:
        return set()

    def edges(self) -> Mapping[str, set[sp.Expr]]:
        return {name: set(basis.breaks) for name, basis in self.spline.bases.items()}

    def has_rational_edges(self) -> bool:
        return True

    def closed_edges(self) -> set[tuple[str, sp.Expr]]:
        tops = {(name, basis.support[1]) for name, basis in self.spline.bases.items()}
        return {(name, top) for name, top in tops if not is_infinite(top)}

    def span(self, name: str) -> Span:
        return self.spline.bases[name].support

    def domain(self, names: Sequence[str]) -> Domain:
        return {None: [tuple(map(self.span, names))]}

    def pieces_to_build(self) -> int:
        return prod(len(basis.breaks) for basis in self.spline.bases.values())

    def weights_sum_to_one(self, child: str) -> bool:
        return bool(self.spline.integrate(child).constant() == 1)

    def has_no_negative_weight(self) -> bool:
        return self.spline.has_no_negative_weight

    def arrange(self, states: States, complete: object) -> RowStorage[RowT]:
        # A spline has every row already, and its weights fix the order of the states.
        return self

    def density(self: SplineStorage[MoP], columns: Columns, may_clip: Callable[[], bool]) -> Floats:
        if any((columns[name] < 0).any() for name in self.parent_states):
            return RowStorage.density(self, columns, may_clip)
        return self.spline.evaluate(columns)

    def __eq__(self, other: object) -> bool:
        is_same_spline = isinstance(other, RowStorage) and self.spline == other.spline
        return is_same_spline or super().__eq__(other)

    def __reduce__(self) -> tuple[object, ...]:
        return SplineStorage, (self.spline, self._variables)


class _LazyRows(Mapping[Setting, object]):
    """A row for every setting of some discrete variables, each made once, on first use."""

    def __init__(self, states: States, make: Callable[[Setting], object]) -> None:
        self._states, self._make = tuple(states.values()), make
        self._made: dict[Setting, object] = {}

    def __getitem__(self, setting: Setting) -> object:
        if len(setting) != len(self._states) or not all(map(contains, self._states, setting)):
            raise KeyError(setting)
        if setting not in self._made:
            self._made[setting] = self._make(setting)
        return self._made[setting]

    def __iter__(self) -> Iterator[Setting]:
        return product(*self._states)

    def __len__(self) -> int:
        return prod(map(len, self._states))


class StoredNode(Generic[RowT]):
    """What `Conditional` and `Categorical` share: the part of a node that its storage answers."""

    storage: RowStorage[RowT]
    name: str
    parents: tuple[str, ...]
    discrete_parents: tuple[str, ...]
    continuous_parents: tuple[str, ...]
    pdf: Callable[..., Floats]
    #: The latent line of each variable with point masses. The `rows` are functions on those lines.
    lines: Lines = MappingProxyType({})

    def _place(self, name: str, parents: tuple[str, ...], storage: RowStorage[RowT]) -> None:
        self.name, self.parents, self.storage = name, parents, storage
        self.discrete_parents = tuple(storage.parent_states)
        self.continuous_parents = tuple(p for p in parents if p not in storage.parent_states)

    @property
    def parent_states(self) -> States:
        """The states of each discrete parent."""
        return self.storage.parent_states

    @property
    def rows(self) -> Mapping[Setting, RowT]:
        """The distribution of the node for each tuple of states of its discrete parents."""
        return self.storage.rows

    @property
    def spline(self) -> Spline | None:
        """The factored form, if there is one."""
        return self.storage.spline

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        """The parameters: the symbols in the rows, other than the variables."""
        return self.storage.free_symbols()

    @property
    def domain(self) -> Domain:
        """For each row, the boxes of the continuous parents on which it is defined."""
        return self.storage.domain(self.continuous_parents)

    def places(self, columns: Columns) -> Columns:
        """The columns with each parent on its line, if it has one."""
        return columns

    def logpdf(self, table: Table) -> Floats:
        """The log of `pdf`, which is -inf wherever that is not positive."""
        return log_density(self.pdf(table))

    def __getstate__(self) -> dict[str, object]:
        # Whatever is cached is left out of a pickle or a copy.
        cached = {n for n in vars(self) if type(getattr(type(self), n, None)) is cached_property}
        return {name: value for name, value in vars(self).items() if name not in cached}


def ends_with_its_mops(row: Sequence[Entry]) -> bool:
    """Whether the numbers in a row of probabilities hold only on the boxes of the row's MoPs.

    In the row (1/4, f, g), the MoPs f and g make up the other 3/4. Beyond their boxes the row
    would not sum to 1, so it is undefined there.
    """
    numbers = [entry for entry in row if not isinstance(entry, MoP)]
    return len(numbers) < len(row) and sp.Add(*numbers) not in (0, 1)


def _entries(row: MoP | tuple[Entry, ...] | None) -> Sequence[Entry]:
    return (row,) if isinstance(row, MoP) else row or ()
