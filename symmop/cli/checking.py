"""The commands that check one claim, solve a key, or mark a class."""

import sys
from argparse import Namespace
from pathlib import Path

import symmop as sm
from symmop.cli.report import Report
from symmop.core.display.text import text
from symmop.core.errors import SymmopError, quoted
from symmop.formats import disk
from symmop.formats.entries import JsonObject

_EXIT = {"proved": 0, "refuted": 1, "undecided": 3}
_MODELS = (".model", ".json", ".net", ".bif", ".xml", ".bifxml", ".xdsl", ".rds", ".rda", ".rdata")


def check(options: Namespace) -> Report:
    """``symmop check``."""
    lines = [sys.stdin.read() if line == "-" else line.strip() for line in options.claim]
    against = options.against and options.against.strip()
    if against and disk.extension(Path(against)) in _MODELS:
        against = sm.load(against, encoding=options.encoding)
    names = ("tolerance", "assume", "rounded", "reveal")
    settings = {name: getattr(options, name) for name in names}
    if against is not None and len(lines) == len(lines[0].strip().splitlines()) == 1:
        verdict = sm.check(lines[0], against, **settings)
    elif against is None and len(lines) == 1 and not {*lines[0]} & {*"=≈∝\n"}:
        raise SymmopError("give --against ANSWER, or several lines that follow from each other")
    else:
        verdict = sm.check_steps(lines if lines[1:] else lines[0], against=against, **settings)
    data: JsonObject = {
        name: getattr(verdict, name) for name in ("status", "reason", "hint", "step")
    }
    data["witness"] = {name: text(value) for name, value in (verdict.witness or {}).items()}
    for name, value in (("claimed", verdict.claimed), ("actual", verdict.actual)):
        data[name] = None if value is None else text(value, full=True)
    return Report(text(repr(verdict)[1:-1]), data, _EXIT[verdict.status])


def solve(options: Namespace) -> Report:
    """``symmop solve``."""
    handout = sm.solve(disk.local_path(options.key))
    if options.out:
        handout.save(options.out)
    page = str(handout)
    return Report(f"Wrote {options.out}" if options.out else page, {"solutions": page})


def mark(options: Namespace) -> Report:
    """``symmop mark``."""
    from symmop.marking.marks import fresh_path

    if options.out:
        fresh_path(options.out, [options.key, options.answers])
    names = ("tolerance", "rounded", "reveal", "sheet", "encoding")
    settings = {name: getattr(options, name) for name in names}
    marks = sm.mark(disk.local_path(options.key), options.answers, **settings)
    header, *rows = marks.rows()
    data: JsonObject = {"summary": marks.counts(), "columns": header, "rows": rows}
    if options.out:
        marks.save(options.out)
        return Report(f"{marks}\nWrote {options.out}", data)
    lines = []
    for index, row in enumerate(marks.sheet.rows):
        student = f"row {index + 1}" if 0 in marks.sheet.columns.values() else text(row[0][:40])
        for name, column in marks.sheet.columns.items():
            status, hint = marks[name][index]
            line = f"{student}  {text(name)}  {quoted(row[column], 40)}  {status}"
            lines.append(line + f": {text(hint)}" * bool(hint))
    return Report("\n".join([*lines, "", str(marks)]), data)
