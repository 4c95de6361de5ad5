"""The verdict on one cell. Whatever goes wrong with it, the other cells are still marked."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from symmop.core.errors import SymmopError, TooLargeError, quoted
from symmop.core.limits import require
from symmop.core.timeout import in_time
from symmop.inference.results import Explanation
from symmop.marking.key import KeyQuestion, Word
from symmop.marking.marks import Mark
from symmop.verify.assignments import same_state
from symmop.verify.brackets import outside_brackets, split
from symmop.verify.claims import compared, compared_steps
from symmop.verify.feedback import ROUNDED, discreetly, explained, final_answer
from symmop.verify.model_terms import has_summary
from symmop.verify.sides import Options
from symmop.verify.statements import is_relation, lines_of
from symmop.verify.verdict import Verdict

_MONTH = r"(?:jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"(?:\d\d?[-. ]+{_MONTH}(?:[- ]\d+)?|{_MONTH}[- ]\d+|{_YEAR}([-/])\d\d?\1\d\d?"
    rf"|\d\d?([/.])\d\d?\2{_YEAR}|\d\d/\d\d/\d\d)(?:[ T][\d:]+)?",
    re.I,
)
_NO_ANSWER = re.compile(r"\?+|n[/.]?a\.?|idk|no idea|(?:i )?(?:do not|don['’]?t) know\.?", re.I)
#: Of the readings of a cell, the one that does best counts.
_KINDEST_FIRST = ("rounded", "undecided", "refuted", "unreadable")
_CASE = re.compile(r"[<>≤≥∈]|\b(?:if|otherwise|elsewhere|else)\b")
_ZERO_CASE = re.compile(r"(?:[,;\n=]|else)\s*0\s*(?:[,;.]?$|,|[a-z]{2})")


def mark_cell(cell: str, question: KeyQuestion, reveal: bool, has_decimal_commas: bool) -> Mark:
    """The mark for what a student typed."""
    if not cell.strip("-–— "):
        return Mark("blank")
    if _DATE.fullmatch(cell):
        return Mark("unreadable", "a spreadsheet made a date of this; format the column as text")
    try:
        require("formula_length", len(cell), "the cell")
    except TooLargeError as refusal:
        return Mark("unreadable", str(refusal))
    marks = []
    for text in _readings(cell, has_decimal_commas):
        marks.append(_mark(text, question, reveal))
        if marks[-1].status == "proved":
            return marks[-1]
    if _NO_ANSWER.fullmatch(cell):  # It comes last, since n/a may be a right formula.
        return Mark("blank")
    return min(marks, key=lambda mark: _KINDEST_FIRST.index(mark.status))


def _readings(cell: str, has_decimal_commas: bool) -> list[str]:
    """The text with points for its commas, then for those outside brackets only, then as it is.

    In any file, the comma of 0,375 may be a decimal one.

    >>> _readings("0,5 on [0,2]", False)
    ['0.5 on [0.2]', '0.5 on [0,2]', '0,5 on [0,2]']
    """
    comma = re.compile(r"(?<=\d),(?=\d)" if has_decimal_commas else r"(?<=\b0)(?<!\.0),(?=\d)")
    bare = outside_brackets(cell)
    outer = comma.sub(lambda found: "." if bare[found.start()] == "," else ",", cell)
    readings = [comma.sub(".", cell), outer, cell]
    # Excel saves a typed 53.5% as 53.50%.
    readings.append(re.sub(r"^(\d+\.\d)0%$", r"\1%", readings[0]))
    return list(dict.fromkeys(readings))


def _mark(text: str, question: KeyQuestion, reveal: bool) -> Mark:
    def check(answer: object) -> Verdict:
        lines, posed = _lines(text), question._replace(answer=answer)
        decide = partial(_decide, lines, posed)
        return explained(decide, lines, answer, question.options, compared, question.slips)

    work = (
        partial(check, question.answer) if reveal else partial(discreetly, check, question.answer)
    )
    try:
        verdict = in_time(work, "marking this cell", "formula_seconds", 2)
    except TooLargeError as refusal:
        return Mark("undecided", str(refusal))
    except SymmopError as error:
        return Mark("unreadable", str(error).removeprefix("the claim: "))
    except Exception as error:  # SymPy can fail in any way, and no cell may stop the others.
        return Mark("undecided", f"the algebra failed with {quoted(type(error).__name__)}")
    if verdict.hint == ROUNDED:
        return Mark("rounded", str(ROUNDED))
    line = f"line {verdict.step + 1}: " if verdict.step is not None and "\n" in text else ""
    hint = verdict.hint or "; ".join([verdict.reason, *verdict.figures()])
    return Mark(verdict.status, "" if verdict else type(hint)(line + hint))


def _lines(text: str) -> list[str]:
    """The lines of a solution. The cases of one formula stay together."""
    lines: list[str] = []
    for line in lines_of(text):
        label, *formula = split(re.split(r"[,;]|\bif\b|\bfor\b", line)[0], "(?<![<>!])=")
        is_new = formula and not (label and lines and lines[-1].startswith(label))
        pair = [*lines[-1:], line]
        are_cases = all(_CASE.search(outside_brackets(x)) and not is_relation(x) for x in pair)
        lines[-1:] = ["\n".join(pair)] if are_cases and not is_new else pair
    return lines or [text]


def _decide(lines: list[str], question: KeyQuestion, options: Options) -> Verdict:
    """The lines must reach the answer on their own, and say nothing false of the model."""
    in_model = None
    if question.model is not None and any(map(has_summary, lines)):
        with suppress(SymmopError):
            in_model = compared_steps(lines, question.model, options)
    if in_model is not None and in_model.status == "refuted":
        return in_model
    try:
        return _reaches(lines, question, options)
    except TooLargeError:
        raise
    except SymmopError as error:
        verdict = _reaches([str(final_answer(lines))], question, options)
        if not verdict or in_model:
            return verdict
        cause = re.sub(r"^line \d+: ", "", str(error))
        return Verdict("undecided", f"the final answer is right; the working is unread: {cause}")


def _reaches(lines: list[str], question: KeyQuestion, options: Options) -> Verdict:
    """Whether the lines end in the answer, but for what a student may leave unsaid."""
    answer, text = question.answer, "\n".join(lines)
    if isinstance(answer, Explanation) and len(answer.assignment) == 1:
        ((name, best),) = answer.assignment.items()
        value = split(text, "=")[-1].rstrip(".")
        is_best = isinstance(best, str) and value.casefold() == best.casefold()
        return compared({name: best if is_best else value}, answer, options)
    if isinstance(answer, Word):
        return same_state(text.rstrip(".").casefold(), answer.casefold())
    if len(lines) == 1 or isinstance(answer, Mapping | Explanation):
        check = partial(compared, text, options=options)
    else:
        check = partial(compared_steps, lines, options=options)
    # A distribution function may be given on the support alone, unless it is said to be 0 beyond.
    if question.on_support and not _ZERO_CASE.search(text) and (part := check(question.on_support)):
        return part
    return check(answer)
