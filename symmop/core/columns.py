"""Any table as NumPy arrays: a pandas or polars DataFrame, or a mapping from names to arrays.

The pandas Series in a mapping are paired by their index, as in a DataFrame. Messages count rows
from 1, without the header.
"""

import datetime
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import count
from typing import Any, NoReturn, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from symmop.core.errors import DataError, listed, quoted, unknown
from symmop.core.numbers import exact, to_float
from symmop.core.states import match_state, state_name

#: A DataFrame, a Series or a mapping. It is duck-typed, so that neither library is imported.
Table: TypeAlias = Any
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]
Codes: TypeAlias = NDArray[np.int64]
#: Columns by name: floats, or the codes of states.
Columns: TypeAlias = Mapping[str, np.ndarray]

_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4})([ T]\d\d?:.*)?"
)
# Such as "3 mm" or "$1,200". A column with many of these is a measurement to be cleaned.
_NUMBER_WITH_UNIT = re.compile(r"[-(<>~$€£ ]*[0-9][0-9.,' ]*(?:[-%)$€£°]|[^\W\d]{1,4})*")
_FEW_LEVELS = 10


def _is_one_column(table: Table) -> bool:
    """Whether a pandas Series holds a column, and not a row labelled by names."""
    is_series = isinstance(getattr(table, "name", None), str) and getattr(table, "ndim", 0) == 1
    has_labels = is_series and hasattr(table, "keys")
    return has_labels and not all(isinstance(label, str) for label in table.keys()[:1])


def column_keys(table: Table) -> list[Any]:
    """The keys of a table's columns, which need not be text."""
    if hasattr(type(table), "collect"):
        raise DataError(f"a {type(table).__name__} has no rows yet; call .collect() on it first")
    if hasattr(table, "columns"):
        return list(table.columns)
    if _is_one_column(table):
        return [table.name]
    if hasattr(table, "keys"):
        return list(table.keys())
    raise DataError(
        "a table is a DataFrame or a mapping from names to arrays, "
        f"not a {type(table).__name__}; to read a file, use sm.read_table"
    )


def column_names(table: Table) -> list[str]:
    """The names of a table's columns, in order."""
    return [key.name if isinstance(key, sp.Symbol) else str(key) for key in column_keys(table)]


def _series_in(table: Table) -> dict[object, Table]:
    columns = table.items() if isinstance(table, Mapping) else ()
    return {key: c for key, c in columns if hasattr(c, "iloc") and c.ndim == 1}


def align_series(table: Table) -> Table:
    """Give the pandas Series in a mapping one index. A label that a Series lacks is a gap in it."""
    series = _series_in(table)
    indexes = [column.index for column in series.values()]
    if all(index.equals(indexes[0]) for index in indexes[1:]):
        return table

    def refuse(reason: str) -> NoReturn:
        raise DataError(
            f"the Series {listed(series)} are paired by their indexes, which differ, and {reason}; "
            "give them one index, or call .to_numpy() on each to pair them by position"
        )

    for key, column in table.items():
        if key in series and not column.index.is_unique:
            refuse(f"that of {quoted(key)} repeats a label")
        if key not in series and np.ndim(np.asarray(column, dtype=object)):
            refuse(f"{quoted(key)} has none")
    flat = [index.to_flat_index() for index in indexes]
    if not all(flat[0].isin(index).any() for index in flat):
        refuse("two of them share no label")
    labels = reduce(lambda union, index: union.union(index), indexes)
    return {**table, **{key: column.reindex(labels) for key, column in series.items()}}


def row_labels(table: Table, rows: int) -> Any:
    """The pandas index of a table with so many rows, or None if it has none."""
    if hasattr(table, "columns") or _is_one_column(table):
        return table.index if hasattr(table, "iloc") else None
    indexes = (column.index for column in _series_in(align_series(table)).values())
    return next((index for index in indexes if len(index) == rows), None)


class Cells:
    """One column of a table. However much is asked of it, it is read only once."""

    def __init__(self, name: str, source: Table) -> None:
        self.name, self.source = name, source

    @cached_property
    def array(self) -> np.ndarray:
        """The cells as numbers, or as objects."""
        source = self.source.tolist() if np.ma.isMaskedArray(self.source) else self.source
        try:
            cells = np.asarray(source)
        except ValueError:
            raise DataError(f"column {quoted(self.name)} must hold one value per row") from None
        if cells.dtype.kind in "fiu":
            return cells
        if cells.dtype.kind == "c":
            raise DataError(f"column {quoted(self.name)} holds complex numbers; they must be real")
        if cells.dtype.kind in "Mm":
            raise _date_error(self.name)
        return np.asarray(source if cells.dtype.kind == "U" else cells, dtype=object)

    @cached_property
    def has_labels(self) -> bool:
        """Whether pandas holds the cells as text or categories. It numbers those quickly."""
        kind = type(getattr(self.source, "dtype", None)).__name__
        return kind in ("CategoricalDtype", "StringDtype") and hasattr(self.source, "array")

    @cached_property
    def distinct(self) -> tuple[list[Any], Indices]:
        """The different values, with ``None`` for a missing one, and each cell's place in them."""
        values: Any
        if self.has_labels:
            codes, labels = self.source.array.factorize()
            values, places = Cells(self.name, labels).distinct
            gap = [None] * int(codes.min(initial=0) < 0)
            return values + gap, np.append(places, len(values))[codes]
        if self.array.dtype != object:
            unique, places = np.unique(self.array, return_inverse=True)
            values = list(unique)
        else:
            flat = self.array.ravel().tolist()
            try:
                values, places = _numbered(flat)
            except TypeError:
                raise DataError(f"column {quoted(self.name)} must hold one value per row") from None
            if not all(isinstance(value, str) or _is_missing(value) for value in values):
                typed, places = _numbered(zip(map(type, flat), flat, strict=True))  # as True == 1
                values = [value for _, value in typed]
        values = [None if _is_missing(value) else value for value in values]
        return values, places.reshape(self.array.shape)


def split_columns(table: Table, names: Iterable[str]) -> Iterator[Cells]:
    """The named columns. Each may stand for the table in this module's functions of one column."""
    table = align_series(table)
    known, is_one = column_names(table), _is_one_column(table)
    keys, repeats = dict(zip(known, column_keys(table), strict=True)), Counter(known)
    for name in names:
        if name not in keys:
            raise DataError(unknown("column", name, known))
        if repeats[name] > 1:
            raise DataError(f"the table has {repeats[name]} columns named {quoted(name)}")
        yield Cells(name, table if is_one else table[keys[name]])


def _column(table: Table, name: str) -> Cells:
    return table if isinstance(table, Cells) else next(split_columns(table, [name]))


def _numbered(keys: Iterable[Any]) -> tuple[Any, Indices]:
    numbers: defaultdict[object, int] = defaultdict(count().__next__)
    return numbers, np.fromiter(map(numbers.__getitem__, keys), np.intp)


def _is_missing(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def _date_error(name: str) -> DataError:
    return DataError(
        f"column {quoted(name)} holds dates or times; leave it out, or turn it into a number "
        "first, such as the days since the first date or the month"
    )


def is_date(cell: object) -> bool:
    """Whether a cell is a date, a time or a duration, or text that spells a date."""
    if isinstance(cell, str):
        return _DATE.fullmatch(cell.strip()) is not None
    return isinstance(cell, datetime.date | datetime.time | datetime.timedelta)


def _number(cell: Any) -> float | None:
    try:
        return to_float(cell) if isinstance(cell, sp.Expr) else float(cell)
    except (TypeError, ValueError, OverflowError):
        is_fraction = isinstance(cell, str) and re.fullmatch(r"-?[0-9]+/[1-9][0-9]*", cell)
        return to_float(exact(cell)) if is_fraction else None


def numeric_column(table: Table, name: str) -> Floats:
    """A column as floats, with NaN where a cell is missing. A word is reported with its row."""
    column = _column(table, name)
    cells = column.array
    if cells.dtype == np.float32:
        return cells.astype(str).astype(float)  # 0.1 stays 0.1, as it does in `exact`
    if cells.dtype != object:
        return cells.astype(float, copy=False)
    distinct, places = column.distinct
    values = [math.nan if cell is None else _number(cell) for cell in distinct]
    if None in values:
        at = values.index(None)
        if is_date(distinct[at]):
            raise _date_error(name)
        raise DataError(
            f"column {quoted(name)} must hold numbers, but row {np.argmax(places == at) + 1} holds "
            f"{quoted(distinct[at])}; correct that cell or leave it empty"
        )
    return np.asarray(np.array(values, dtype=float)[places])


def is_discrete(table: Table, name: str) -> bool:
    """Whether a column holds categories: text, booleans, or a categorical type.

    Numbers with a stray word among them are not categories; :func:`numeric_column` reports it.

    >>> is_discrete({"a": ["x", "y"]}, "a"), is_discrete({"a": ["1.5", "2.5", "oops"]}, "a")
    (True, False)
    """
    column = _column(table, name)
    if type(getattr(column.source, "dtype", "")).__name__.lower().startswith(("categor", "enum")):
        return True
    if not column.has_labels and column.array.dtype != object:
        return False
    values, places = column.distinct
    present = [cell for cell in values if cell is not None]
    if present and all(map(is_date, present[:20])):
        raise _date_error(name)
    if all(isinstance(cell, bool | np.bool_) for cell in present):
        return bool(present)
    numbers = [value for value in map(_number, present) if value is not None]
    if len(numbers) == len(present) and not any(isinstance(cell, str) for cell in present):
        return False
    if len(present) > 2 * _FEW_LEVELS:
        with_units = {cell for cell in present if _NUMBER_WITH_UNIT.fullmatch(str(cell))}
        if len(with_units) > max(2 * _FEW_LEVELS, len(set(map(str, present))) / 2):
            return False
    if present and not numbers:
        return True
    measured = len(set(numbers)) > _FEW_LEVELS or not all(n.is_integer() for n in numbers)
    if len(numbers) == len(present):
        return len(set(numbers)) <= _FEW_LEVELS
    # Codes such as 1, 2, 3+ are categories. A word in one cell of a hundred is a slip.
    repeats = np.bincount(places.ravel())[[cell is not None for cell in values]]
    words, rows = repeats[[_number(cell) is None for cell in present]].sum(), repeats.sum()
    return not ((measured and 2 * words < rows) or 50 * words < rows)


def discrete_column(
    table: Table, name: str, states: Sequence[str] | None = None
) -> tuple[Codes, tuple[str, ...]]:
    """Read a column of categories. Return the code of each cell, and the states.

    A code is an index into the states, or -1 for a missing cell. If ``states`` is not given, the
    states are the values that occur, sorted, with numbers in numerical order.

    >>> discrete_column({"a": ["y", None, "x"]}, "a")
    (array([ 1, -1,  0]), ('x', 'y'))
    """
    values, positions = _column(table, name).distinct
    if states is None:
        states = sorted({state_name(value) for value in values if value is not None}, key=_rank)
    index = {state: code for code, state in enumerate(states)}

    def code(value: object) -> int:
        known = index.get(state_name(value))
        return index[match_state(value, states, name, DataError)] if known is None else known

    codes = np.array([-1 if value is None else code(value) for value in values], dtype=np.int64)
    return np.asarray(codes[positions]), tuple(states)


def _rank(state: str) -> tuple[float, str]:
    number = _number(state)
    return (math.inf if number is None or math.isnan(number) else number, state)


def read_columns(
    table: Table, names: Iterable[str], states: Mapping[str, Sequence[str]] | None = None
) -> dict[str, np.ndarray]:
    """Named columns, broadcast to one shape: codes for those in ``states``, otherwise floats.

    >>> read_columns({"x": [1, 2], "Y": "b"}, ["x", "Y"], {"Y": ("a", "b")})
    {'x': array([1., 2.]), 'Y': array([1, 1])}
    """
    states = states or {}
    columns: dict[str, np.ndarray] = {
        cells.name: discrete_column(cells, cells.name, states[cells.name])[0]
        if cells.name in states
        else numeric_column(cells, cells.name)
        for cells in split_columns(table, names)
    }
    try:
        return dict(zip(columns, np.broadcast_arrays(*columns.values()), strict=True))
    except ValueError:
        lengths = ", ".join(f"{quoted(name)} has {cells.size}" for name, cells in columns.items())
        raise DataError(f"the columns differ in length: {lengths}") from None


def flat_columns(
    table: Table, names: Sequence[str], states: Mapping[str, Sequence[str]] | None = None
) -> tuple[dict[str, np.ndarray], tuple[int, ...]]:
    """Like :func:`read_columns`, but return flat columns and the shape that they had.

    If no column is named, the shape is that of the table's rows.
    """
    columns = read_columns(table, names, states)
    shapes = [column.shape for column in columns.values()] or [
        np.shape(align_series(table)[key]) for key in column_keys(table)[:1]
    ]
    if not shapes and hasattr(table, "columns"):
        shapes = [(len(table),)]
    return {name: column.ravel() for name, column in columns.items()}, next(iter(shapes), ())
