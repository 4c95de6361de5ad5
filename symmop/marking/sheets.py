"""Spreadsheets of answers. Each cell comes in as the text that was typed, and goes out as text."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, TypeAlias

from symmop.core.display.text import plain_name
from symmop.core.errors import DataError, SymmopError, listed, quoted, unknown
from symmop.core.limits import limit, require
from symmop.formats import disk
from symmop.formats.rows import SAMPLE_ROWS

Rows: TypeAlias = list[list[str]]

_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_DECIMAL_COMMA = re.compile(r"-?(?:0,\d{2,}|\d+,\d{4,}|\d+,\d+ ?%)")
_LONGEST_CELL = 32_000  # A spreadsheet holds little more.


class Sheet(NamedTuple):
    """The `names` of the columns, the `rows` below them, and the column of each question."""

    names: list[str]
    rows: Rows
    columns: dict[str, int]
    separator: str = ","

    @property
    def has_decimal_commas(self) -> bool:
        """Whether 1,5 may be a number: the file has semicolons, or an answer such as 0,375."""
        answers = (row[column] for row in self.rows for column in self.columns.values())
        return self.separator == ";" or any(map(_DECIMAL_COMMA.fullmatch, answers))


def read_sheet(path: Path, questions: Collection[str], sheet: str | None, encoding: str) -> Sheet:
    """The answers in a file. Of its worksheets or separators, the one that shows the questions."""
    with disk.at(path, DataError):
        data = disk.read_bytes(path)
        if disk.extension(path) in (".xls", ".ods", ".numbers"):
            raise DataError("save it as .xlsx or .csv")
        if disk.extension(path) in (".xlsx", ".xlsm"):
            pages = _worksheets(data, sheet)
            return sheet_of(max(pages, key=lambda rows: _header(rows, questions)[0]), questions)
        text = disk.decode(data, encoding)
        mark = max(",;\t|", key=lambda mark: _header(_split(text, mark, False), questions)[0])
        return sheet_of(_split(text, mark, True), questions)._replace(separator=mark)


def sheet_of(rows: Rows, questions: Collection[str]) -> Sheet:
    """The rows below the one that names the questions."""
    start = _header(rows, questions)[1]
    names, columns = rows[start] if rows else [], {}
    for question, found in _columns(names, questions).items():
        if not found:
            raise DataError(unknown("column", question, filter(None, names), "for the question"))
        if len(found) > 1:
            raise DataError(
                f"the columns {listed(names[i] for i in found)} could all hold the question "
                f"{quoted(question)}; rename all but one"
            )
        columns[question] = found[0]
    below = [row + [""] * (len(names) - len(row)) for row in rows[start + 1 :]]
    if not below:
        raise DataError("there are no rows below the names of the questions")
    return Sheet(names, below, columns)


def _columns(names: Sequence[str], questions: Collection[str]) -> dict[str, list[int]]:
    """The columns that have each question's name, or else begin with it, as "Q1: Find P(A)"."""
    folded, found = list(map(fold, names)), {}
    free = [i for i, name in enumerate(folded) if name not in map(fold, questions)]
    for question in questions:
        start = r"[\s_]*".join(map(re.escape, fold(question))) + r"(?!\w|\.\d)"
        begun = [i for i in free if re.match(start, _short(names[i]))]
        found[question] = [i for i, name in enumerate(folded) if name == fold(question)] or begun
    return found


def fold(name: str) -> str:
    """A name without what people vary in it: "Question 1" and "q_1" are both q1."""
    return re.sub(r"[\s_]", "", _short(name))


def _short(name: str) -> str:
    return re.sub(r"^question(?=\s*\d)", "q", name[:200].casefold())


def _header(rows: Rows, questions: Collection[str]) -> tuple[tuple[int, int], int]:
    """How well the best of the first rows names the questions, and the index of that row."""

    def score(row: list[str]) -> tuple[int, int]:
        found = {columns[0] for columns in _columns(row, questions).values() if columns}
        return len(found), sum(map(bool, row))

    scores = list(map(score, rows[:SAMPLE_ROWS])) or [(0, 0)]
    return max(scores), scores.index(max(scores))


def _split(text: str, separator: str, strict: bool) -> Rows:
    reader = csv.reader(
        io.StringIO(text.replace("\0", "�")),
        delimiter=separator,
        strict=strict,
        skipinitialspace=True,
    )
    usual, rows, line = csv.field_size_limit(2**31 - 1), [], 0
    try:
        for cells in reader:
            if any(kept := [cell.strip() for cell in cells]):
                rows.append(kept)
            line = reader.line_num
    except csv.Error as error:
        raise DataError(f"line {line + 1}: {error}; is a quote left open?") from None
    finally:
        csv.field_size_limit(usual)
    return rows


def _worksheets(data: bytes, sheet: str | None) -> list[Rows]:
    import openpyxl

    def rows_of(name: str) -> Iterator[list[str]]:
        book[name].reset_dimensions()  # Some programs declare a wrong size.
        cells = 0
        for row in book[name].iter_rows():
            if (cells := cells + len(row) + 1) > limit("tensor_cells"):
                require("tensor_cells", cells, "the sheet", "save it as CSV")
            yield [as_typed(cell.value, cell.number_format or "") for cell in row]

    try:
        disk.require_size(
            sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).filelist)
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They concern styles and macros, never values.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True)
            if sheet is not None and sheet not in book.sheetnames:
                raise DataError(unknown("sheet", sheet, book.sheetnames))
            visible = [page.title for page in book.worksheets if page.sheet_state == "visible"]
            pages = [list(filter(any, rows_of(name))) for name in ([sheet] if sheet else visible)]
    except SymmopError:
        raise
    except Exception as error:  # A damaged workbook fails in zipfile, XML or openpyxl, variously.
        raise DataError(f"this is not a readable Excel workbook ({error})") from error
    # A workbook does not store the empty cells at the end of a row.
    widths = [max(map(len, rows), default=0) for rows in pages]
    return [[r + [""] * (n - len(r)) for r in rows] for rows, n in zip(pages, widths, strict=True)]


def as_typed(value: object, style: str = "") -> str:
    """A cell's value as it was typed, as far as its number format tells.

    >>> as_typed(0.1, "0.00"), as_typed(7, "000"), as_typed(0.375, "0.0%"), as_typed(1 / 3, "# ?/?")
    ('0.10', '007', '37.5%', '1/3')
    """
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).strip()
    if "?/" in style and float(fraction := Fraction(value).limit_denominator(10**5)) == value:
        return str(fraction)
    unit = "%" * style.endswith("%")
    number = (Decimal(str(value)) * (100 if unit else 1)).normalize()
    whole, _, decimals = f"{number:f}".partition(".")
    # Excel itself gives the format 0.00% to a cell in which 53.5% is typed.
    if style != "0.00%" and (zeros := re.fullmatch(r"(0+)\.?(0*)%?", style)):
        whole, decimals = whole.zfill(len(zeros[1])), decimals.ljust(len(zeros[2]), "0")
    return whole + "." * bool(decimals) + decimals + unit


def write_sheet(path: Path, rows: Sequence[Sequence[str | int]], separator: str) -> None:
    """Write a ``.xlsx`` or ``.csv`` file in which no cell is taken for a formula."""
    with disk.at(path, DataError):
        if path.suffix.lower() not in (".csv", ".xlsx"):
            raise DataError("the extension must be .csv or .xlsx")
        with disk.atomic_write(path) as draft:
            if path.suffix.lower() == ".xlsx":
                _write_workbook(draft, rows)
                return
            with draft.open("w", encoding="utf-8-sig", newline="") as stream:
                writer = csv.writer(stream, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
                writer.writerows(map(_quoted, row) for row in rows)


def _printable(cell: str) -> str:
    cut = "\n".join(map(plain_name, cell[:_LONGEST_CELL].split("\n")))
    return cut if len(cut) < _LONGEST_CELL else f"{cut[:_LONGEST_CELL]}…"


def _quoted(cell: str | int) -> str | int:
    """CSV has no types, so an apostrophe must keep a spreadsheet from computing the text."""
    if isinstance(cell, int):
        return cell
    return "'" * cell.lstrip().startswith(_FORMULA_STARTS) + _printable(cell)


def _write_workbook(path: Path, rows: Sequence[Sequence[str | int]]) -> None:
    import openpyxl

    book = openpyxl.Workbook()
    for line, row in enumerate(rows, 1):
        for column, value in enumerate(row, 1):
            is_text = isinstance(value, str)
            cell = book.active.cell(line, column, _printable(str(value)) if is_text else value)
            if is_text:
                cell.data_type, cell.number_format = "s", "@"
    book.active.freeze_panes = "A2"
    book.save(path)
