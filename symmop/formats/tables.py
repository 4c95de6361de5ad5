"""Data tables from delimited text and Excel workbooks."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from symmop.core.errors import DataError, quoted
from symmop.formats import disk

if TYPE_CHECKING:
    import pandas as pd

    from symmop.formats.body import Cells, TableBody

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", "")
_WORKBOOKS = (".xlsx", ".xlsm")


def read_table(
    path: disk.PathLike,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    names: Iterable[str] | None = None,
    missing: Iterable[str] | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
) -> "pd.DataFrame":
    """Read a local CSV, TSV or ``.xlsx`` file into a DataFrame.

    The separator and the decimal mark are found from the file. Titles, empty rows and padding
    are dropped, and row names become the index. Where a file can be read in two ways, the error
    names the option that settles it.

    ``separator`` is one character; ``decimal`` is ``"."`` or ``","``; ``header`` is the number of
    the line that holds the column names, from 1; ``names`` names the columns of a file that has
    no such line, or replaces those on line ``header``; ``missing`` lists the texts that mean "no
    value" (by default ``NA`` and the like); ``sheet`` names a worksheet (by default the first
    visible one that holds numbers).

    >>> from pathlib import Path
    >>> _ = Path("geyser.csv").write_text("Old Faithful\\n\\nlength;wait\\n3,6;79\\n1,8;NA\\n")
    >>> sm.read_table("geyser.csv")
       length  wait
    0     3.6  79.0
    1     1.8   NaN
    """
    from symmop.formats.body import TableBody
    from symmop.formats.cells import typed_columns
    from symmop.formats.header import header_row
    from symmop.formats.rows import DelimitedText, TextRow, sheet_rows

    file = disk.local_path(path)
    if decimal not in (None, ".", ","):
        raise DataError(f"decimal is {decimal!r}; it must be '.' or ','")
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise DataError(f"separator is {separator!r}; it must be one character, such as ';'")
    with disk.at(file, DataError):
        rows: Iterable[TextRow]
        if disk.extension(file) in _WORKBOOKS:
            decimal = decimal or "."
            rows = sheet_rows(disk.read_bytes(file), sheet, decimal)
        elif disk.extension(file) in _TEXT:
            rows = DelimitedText(disk.decode(disk.read_bytes(file), encoding), separator, header)
        else:
            raise DataError(f"tables are read from {', '.join(_TEXT[:-1] + _WORKBOOKS)} files")
        body = TableBody(rows, header_row(rows, header, None if names is None else _texts(names)))
        absent = None if missing is None else frozenset(_texts(missing))
        return _frame(body, typed_columns(body, absent, decimal))


def _texts(option: Iterable[str]) -> list[str]:
    is_one = isinstance(option, str) or not isinstance(option, Iterable)
    return [str(option)] if is_one else list(map(str, option))


def _frame(body: "TableBody", columns: "list[Cells]") -> "pd.DataFrame":
    """Build the DataFrame. A first column with no name and no repeated value becomes its index."""
    import pandas as pd

    table = pd.DataFrame(dict(enumerate(columns)), copy=False)
    kept = [i for i, name in enumerate(body.names) if name or table[i].notna().any()]
    if len(kept) > 1 and not body.names[kept[0]] and table[kept[0]].is_unique:
        labels = table[kept.pop(0)]
        if labels.dtype.kind != "i":  # Whole numbers only count the rows.
            table.index = pd.Index(labels).rename(None)
    elif len(body.names) > len(body.head.cells):
        raise body.width_error(body.sample[0])
    names = [unicodedata.normalize("NFC", body.names[i]) or f"column {i + 1}" for i in kept]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise DataError(f"there are {count} columns {quoted(name)}; rename all but one")
    for unused in table.columns.difference(kept):
        del table[unused]
    table.columns = names
    return table
