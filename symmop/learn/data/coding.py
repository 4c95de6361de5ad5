"""Decide which columns are discrete, refuse those that cannot be learned, and code the rest."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symmop.core.columns import (
    Columns,
    Floats,
    Indices,
    Table,
    align_series,
    column_names,
    discrete_column,
    is_discrete,
    numeric_column,
    split_columns,
)
from symmop.core.errors import DataError, listed, quoted, unknown
from symmop.core.states import States
from symmop.core.variables import Variable, by_name
from symmop.learn.data.missing_codes import refuse_missing_codes

_TYPES = ("discrete", "continuous", "count", "mixed")
# So many labels are never too many for a category. Also the rows needed before two values are taken
# for two categories, and not for a coincidence.
_FEW_STATES = 20


@dataclass(frozen=True)
class CodedTable:
    """Columns of one length. A gap is NaN among floats, and -1 among the codes of ``states``."""

    columns: Columns
    states: States

    @cached_property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())))

    @cached_property
    def _gappy(self) -> set[str]:
        least = ((name, c.min(initial=0)) for name, c in self.columns.items())
        return {
            name for name, low in least if (low < 0 if name in self.states else math.isnan(low))
        }

    def present(self, names: Iterable[str]) -> NDArray[np.bool_]:
        """Which rows have a value in every one of the named columns."""
        mask = np.ones(self.rows, dtype=bool)
        for name in self._gappy.intersection(names):
            column = self.columns[name]
            mask &= column >= 0 if name in self.states else ~np.isnan(column)
        return mask

    def complete(self, names: Collection[str]) -> Columns:
        """The named columns, without the rows that have a gap in one of them."""
        if not self._gappy.intersection(names):
            return {name: self.columns[name] for name in names}
        mask = self.present(names)
        if not mask.any():
            raise DataError(f"no row has a value in each of the columns {listed(names)}")
        return {name: self.columns[name][mask] for name in names}

    def take(self, rows: Indices | NDArray[np.bool_] | slice) -> CodedTable:
        """The same columns, at the given rows."""
        return CodedTable({name: cells[rows] for name, cells in self.columns.items()}, self.states)

    def shuffle(self, rng: np.random.Generator) -> CodedTable:
        """The rows in random order, so that any first few are a sample."""
        return self.take(rng.permutation(self.rows))


def code_table(
    table: Table,
    names: Iterable[str] | None = None,
    types: Mapping[Variable, str] | None = None,
    *,
    two_values_discrete: bool = False,
) -> CodedTable:
    """Read the named columns, or all, and refuse any that is empty, constant or an identifier.

    Text, boolean and categorical columns are discrete, and numbers are continuous, unless
    ``types`` maps the name to ``"discrete"``, or to one of the types of numbers.

    >>> coded = code_table({"a": ["u", "v", None], "b": [1, 2, 1]}, types={"b": "discrete"})
    >>> coded.states, coded.columns["a"]
    ({'a': ('u', 'v'), 'b': ('1', '2')}, array([ 0,  1, -1]))
    """
    table, declared = align_series(table), _declared_types(table, types)
    columns: dict[str, NDArray[Any]] = {}
    states: dict[str, tuple[str, ...]] = {}
    for source in split_columns(table, column_names(table) if names is None else names):
        if not (name := source.name):
            raise DataError("a column has no name; name it, or leave it out if it labels the rows")
        if declared[name] == "discrete" if name in declared else is_discrete(source, name):
            columns[name], states[name] = discrete_column(source, name)
        else:
            columns[name] = numeric_column(source, name)
            if two_values_discrete and name not in declared and _has_two_values(columns[name]):
                columns[name], states[name] = discrete_column(source, name)
    _check_shapes(columns)
    for name, cells in columns.items():
        if name in states:
            _check_states(name, cells, states[name], name in declared)
        else:
            _check_numbers(name, cells, name in declared)
    return CodedTable(columns, states)


def _declared_types(table: Table, types: Mapping[Variable, str] | None) -> dict[str, str]:
    if types is not None and not isinstance(types, Mapping):
        raise DataError(f"types must map column names to one of {listed(_TYPES)}")
    declared = by_name(types or {}, DataError)
    known = column_names(table)
    for name, kind in declared.items():
        if name not in known:
            raise DataError(unknown("column", name, known, "in types"))
        if kind not in _TYPES:
            raise DataError(unknown("type", kind, _TYPES, f"for column {quoted(name)}"))
    return declared


def _check_shapes(columns: Columns) -> None:
    if not columns:
        raise DataError("the table has no columns")
    first = next(iter(columns))
    for name, cells in columns.items():
        if cells.ndim != 1:
            raise DataError(f"column {quoted(name)} must hold one value per row")
        if len(cells) != len(columns[first]):
            raise DataError(
                f"the columns differ in length: {quoted(first)} has {len(columns[first])} rows, "
                f"and {quoted(name)} has {len(cells)}"
            )


def _check_states(name: str, codes: Indices, states: tuple[str, ...], is_declared: bool) -> None:
    _refuse_constant(name, states)
    if not is_declared:
        _refuse_identifier(name, len(states), int(np.count_nonzero(codes >= 0)))
        _refuse_misspelling(name, codes, states)


def _check_numbers(name: str, cells: Floats, is_declared: bool) -> None:
    ordered = np.sort(cells)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    ends = {*ordered[:1].tolist(), *ordered[-1:].tolist()}
    if any(map(math.isinf, ends)):
        raise DataError(
            f"column {quoted(name)} is infinite in row {np.isinf(cells).argmax() + 1}; "
            "correct that cell or leave it empty"
        )
    _refuse_constant(name, ends)
    if not is_declared:
        refuse_missing_codes(name, ordered)


def _refuse_constant(name: str, values: Collection[object]) -> None:
    if not values:
        raise DataError(f"column {quoted(name)} has no values")
    if len(values) == 1:
        raise DataError(
            f"column {quoted(name)} is constant: its only value is {quoted(next(iter(values)))}, "
            "so there is nothing to learn about it; leave it out"
        )


def _has_two_values(cells: Floats) -> bool:
    values = cells[~np.isnan(cells)]
    return len(values) >= _FEW_STATES and len(np.unique(values)) == 2 and not np.isinf(values).any()


def _refuse_misspelling(name: str, codes: Indices, states: tuple[str, ...]) -> None:
    """Refuse a rare state that differs from a common one only in case or padding: it is a typo."""
    spellings = [unicodedata.normalize("NFKC", s).casefold().strip().rstrip(".") for s in states]
    if len(set(spellings)) == len(states):
        return
    counts = np.bincount(codes[codes >= 0], minlength=len(states))
    usual: dict[str, int] = {}
    for code in np.argsort(-counts, kind="stable"):
        folded = spellings[code]
        common = usual.setdefault(folded, code)
        is_rare = counts[code] <= max(1, counts.sum() / 50) and counts[common] > 3 * counts[code]
        if is_rare and len(folded) > 2:  # genotypes such as AA, Aa and aa do differ
            raise DataError(
                f"column {quoted(name)} holds {quoted(states[code])} in row "
                f"{np.argmax(codes == code) + 1}, but usually {quoted(states[common])}; correct "
                f"that cell, or keep both with types={{{quoted(name)}: 'discrete'}}"
            )


def _refuse_identifier(name: str, states: int, rows: int) -> None:
    if states == rows > 5 or states > max(_FEW_STATES, rows / 2):
        raise DataError(
            f"column {quoted(name)} looks like an identifier: it has {states} different values "
            f"in {rows} rows; leave it out, or keep it with types={{{quoted(name)}: 'discrete'}}"
        )
