"""`mark`, and the marks that it gives."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from symmop.core.display.text import plain_name
from symmop.core.errors import DataError
from symmop.formats import disk
from symmop.marking.sheets import Sheet, as_typed, read_sheet, sheet_of, write_sheet
from symmop.verify.claims import Tolerance, options_of

if TYPE_CHECKING:
    import pandas as pd

    from symmop.marking.key import KeyQuestion
    from symmop.verify.sides import Options

STATUSES = ("proved", "rounded", "refuted", "undecided", "unreadable", "blank")


class Mark(NamedTuple):
    """One of the `STATUSES`, and a sentence on why."""

    status: str
    hint: str = ""

    @property
    def slip(self) -> str:
        """The mistake that the hint names, without its figures. It is empty if there is none."""
        from symmop.verify.hints import Slip

        return re.sub(r"^line \d+: |:.*", "", self.hint) if isinstance(self.hint, Slip) else ""


_SPLIT = Mark("unreadable", "the row has too many cells; put quotes round those with a separator")


@dataclass(frozen=True, repr=False)
class Marks:
    """The marks of a class. ``marks["q1"]`` has a ``status`` and a ``hint`` for each student."""

    sheet: Sheet
    by_question: Mapping[str, list[Mark]]
    sources: tuple[Path, ...] = ()

    def __getitem__(self, question: str) -> list[Mark]:
        return self.by_question[question]

    def rows(self) -> list[list[str | int]]:
        """The names of the columns of `table`, and then its rows."""
        names, columns = self.sheet.names, self.sheet.columns
        others = [i for i in range(len(names)) if i not in columns.values()]
        others = [i for i in others if names[i] or any(row[i] for row in self.sheet.rows)]
        heads = (f"{name}{part}" for name in columns for part in ("", " verdict", " hint"))
        rows: list[list[str | int]] = [[*(names[i] for i in others), *heads, "proved"]]
        for index, row in enumerate(self.sheet.rows):
            marks = {column: self[name][index] for name, column in columns.items()}
            cells = (cell for column, mark in marks.items() for cell in (row[column], *mark))
            total = sum(mark.status == "proved" for mark in marks.values())
            rows.append([*(row[i] for i in others), *cells, total])
        return rows

    def counts(self) -> dict[str, dict[str, int | str]]:
        """For each question, the number of cells of each status, and the commonest hint."""
        counts: dict[str, dict[str, int | str]] = {}
        for name, marks in self.by_question.items():
            statuses = Counter(mark.status for mark in marks)
            slips = Counter(mark.slip for mark in marks if mark.slip)
            commonest = "".join(f"{count} × {slip}" for slip, count in slips.most_common(1))
            counts[name] = {**{s: statuses[s] for s in STATUSES}, "commonest slip": commonest}
        return counts

    @property
    def table(self) -> pd.DataFrame:
        """A row for each student: the other columns, and each answer with its verdict and hint."""
        import pandas as pd

        names, *rows = self.rows()
        return pd.DataFrame(rows, columns=names)

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each question: how many cells have each status, and the commonest slip."""
        import pandas as pd

        return pd.DataFrame.from_dict(self.counts(), orient="index")

    def save(self, path: disk.PathLike) -> None:
        """Write `table` as ``.csv`` or ``.xlsx``, with no cell that a spreadsheet would compute."""
        write_sheet(fresh_path(path, self.sources), self.rows(), self.sheet.separator)

    def __str__(self) -> str:
        rows = [["", *STATUSES, "commonest slip"]]
        rows += [[plain_name(q), *map(str, row.values())] for q, row in self.counts().items()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ([q.ljust(widths[0]), *map(str.rjust, n, widths[1:]), slip] for q, *n, slip in rows)
        return "\n".join("  ".join(line).rstrip() for line in lines)

    def __repr__(self) -> str:
        return f"<Marks: {len(self.sheet.rows)} students, {len(self.by_question)} questions>"

    def _repr_html_(self) -> str:
        return str(self.summary.to_html())


def fresh_path(path: disk.PathLike, sources: Iterable[disk.PathLike]) -> Path:
    """The path of an output, which must not be one of the inputs under any name."""
    file = disk.local_path(path)
    for source in map(disk.local_path, sources):
        if file.exists() and source.exists() and file.samefile(source):
            raise DataError(f"{file} is an input; write to another file")
    return file


def mark(
    key: disk.PathLike,
    answers: disk.PathLike | pd.DataFrame | Mapping[str, Sequence[object]],
    *,
    rounded: bool = False,
    tolerance: Tolerance = 0,
    reveal: bool = True,
    sheet: str | None = None,
    encoding: str = "utf-8",
    progress: bool | None = None,
) -> Marks:
    """Mark a table with a row for each student and a column for each question.

    The ``key`` is a text, or its file: the lines of a model, and a line such as ``q1: P(X < Y)``
    or ``q2: density of Z`` for each question. ``answers`` is a CSV or ``.xlsx`` file, a DataFrame,
    or a mapping of columns. ``rounded``, ``tolerance`` and ``reveal`` are those of `check`. A
    progress bar shows on a terminal after two seconds, unless ``progress`` says otherwise.

    >>> marks = sm.mark("X ~ Uniform(0, 1)\\nq1: Var(X)", {"q1": ["1/12", "0.083", "1/3", ""]})
    >>> [mark.status for mark in marks["q1"]]
    ['proved', 'rounded', 'refuted', 'blank']
    >>> marks["q1"][2].hint
    'this is E[X²], the second moment; subtract the square of the mean'
    """
    from tqdm import tqdm

    from symmop.marking.cells import mark_cell

    questions, sources = questions_of(key, options_of(tolerance, None, rounded))
    if isinstance(answers, str | os.PathLike):
        sources.append(disk.local_path(answers).absolute())
        typed = read_sheet(disk.local_path(answers), questions, sheet, encoding)
    else:
        typed = sheet_of(_rows_of(answers), questions)

    has_decimal_commas = typed.has_decimal_commas

    @cache
    def judged(name: str, cell: str) -> Mark:
        return mark_cell(cell, questions[name], reveal, has_decimal_commas)

    marks: dict[str, list[Mark]] = {name: [] for name in questions}
    hidden = None if progress is None else not progress
    for row in tqdm(
        typed.rows, "marking", unit="student", disable=hidden, delay=2 * (not progress)
    ):
        is_split = any(row[len(typed.names) :])
        for name, column in typed.columns.items():
            marks[name].append(_SPLIT if is_split else judged(name, row[column]))
    return Marks(typed, marks, tuple(sources))


def questions_of(key: disk.PathLike, options: Options) -> tuple[dict[str, KeyQuestion], list[Path]]:
    """The questions of a key, and its file if it has one."""
    from symmop.marking.key import read_key

    if isinstance(key, str) and ("\n" in key or (":" in key and not os.path.isfile(key))):
        return read_key(key, options), []
    file = disk.local_path(key)
    with disk.at(file):
        return read_key(disk.decode(disk.read_bytes(file), "utf-8"), options), [file.absolute()]


def _rows_of(table: object) -> list[list[str]]:
    import pandas as pd

    try:
        frame = pd.DataFrame(table, dtype=object)
    except (ValueError, TypeError) as error:
        raise DataError(f"the answers must be a file, a DataFrame or columns: {error}") from None
    frame = frame if isinstance(frame.index, pd.RangeIndex) else frame.reset_index()
    rows = [list(frame.columns), *frame.mask(frame.isna(), "").to_numpy().tolist()]
    return [list(map(as_typed, row)) for row in rows]
