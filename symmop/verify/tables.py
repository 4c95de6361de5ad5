"""Checking a claim against a table, a mapping or a list, entry by entry."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile, tee

from symmop.core.derivation.steps import Cases
from symmop.core.display.text import text
from symmop.core.errors import SymmopError, listed, quoted
from symmop.core.parsing.latex import plain_text
from symmop.core.state_values import has_numbers, state_value
from symmop.core.states import Setting, as_key, as_setting, match_state
from symmop.core.variables import substitute
from symmop.verify.assignments import same_state
from symmop.verify.brackets import split
from symmop.verify.hints import Slip
from symmop.verify.reading import Reader
from symmop.verify.statements import entries, is_relation, items, statements
from symmop.verify.verdict import OBSTACLES, Verdict, first_fault

#: Checks one claim against one answer.
Check = Callable[[object, object], Verdict]
_BEST_VALUE = re.compile(r"^`(\w+)hat`$|^(\w+)(?:\u0302|\^?\(?\*\)?|_\(?(?:MAP|MPE)\)?)$")
_STATES = re.compile(r"(?:,|,? for) \w ?= ?((?:\d{1,3}, ?)+(?:(?:\.\.\.|…) ?, ?)?\d{1,3})$")


def as_mapping(claim: object) -> object:
    """Text such as ``Y = 1, W = 3/2`` as a mapping. Anything else stays as it is."""
    typed = entries(claim) if isinstance(claim, str) else None
    return (
        {
            as_key(key): re.sub(r"^(['\"`])([^'\"`]*)\1$", r"\2", value.strip())
            for key, value in typed.items()
        }
        if typed
        else claim
    )


def as_assignment(claim: object, best: Mapping[str, object]) -> object:
    """A typed optimum as a mapping: ``(A, B) = (1, 2)``, ``A* = B* = 1``, or a lone value."""
    if not isinstance(claim, str):
        return claim
    spellings = {name.casefold(): name for name in best} | {name: name for name in best}
    text = re.sub(r"^(?i:so|hence|thus|therefore),? ", "", plain_text(claim)).removesuffix(".")

    def variable(typed: str) -> str | None:
        stem = _BEST_VALUE.sub(r"\1\2", typed)
        return spellings.get(typed) or spellings.get(stem)

    sides = split(text, "=")
    if len(sides) == 2 and len(items(sides[0])) == len(items(sides[1])) > 1 and text[0] == "(":
        text = ", ".join(map(" = ".join, zip(*map(items, sides), strict=True)))
    rows = []
    for item in items(text):
        parts = split(item, "=")
        names = [*takewhile(bool, map(variable, parts[:-1]))]
        rows += [f"{name} = {' = '.join(parts[len(names) :])}" for name in names] or [item]
    if isinstance(typed := as_mapping(", ".join(rows)), Mapping):
        return typed
    (name, value), *others = best.items() or [("", "")]
    is_value = len(rows) == 1 and (not isinstance(value, str) or re.fullmatch(r"\w+", rows[0]))
    return {name: rows[0]} if is_value and not others else claim


def check_table(claim: object, table: Cases, check: Check) -> Verdict:
    """Check a claim against a table, row by row.

    The claim may leave out rows that are 0. If it is itself `Cases`, a missing row means 0.
    """
    if isinstance(claim, Cases):
        claim = {**dict.fromkeys(table.rows, 0), **claim.rows}
    if isinstance(claim, str):
        claim = _typed_rows(claim, table)
    rows = _rows(claim, table.rows, [key for key, row in table.rows.items() if row != 0])
    for key in rows:
        if len(key) != len(table.variables):
            raise SymmopError(f"{quoted(key)} must give one state for each of {table.variables}")

    def verdicts() -> Iterator[Verdict]:
        for key in dict.fromkeys([*table.rows, *rows]):
            verdict = check(rows.get(key, 0), table.rows.get(key, 0))
            yield verdict.at(dict(zip(table.variables, key, strict=True)))

    verdict = combine(verdicts(), "every row is equal")
    if verdict.status == "refuted" and len(rows) == 2 and rows.keys() == table.rows.keys():
        swapped = zip(reversed(rows.values()), map(table.rows.get, rows), strict=True)
        if all(check(*pair) for pair in swapped):
            return replace(verdict, hint=Slip("the two rows have changed places"))
    if verdict.status == "refuted" and sum(row != 0 for row in table.rows.values()) > 1:
        with suppress(*OBSTACLES):
            scale = verdict.claimed / verdict.actual
            pairs = ((rows.get(key, 0), row * scale) for key, row in table.rows.items())
            if scale.is_positive and scale.is_number and all(check(*pair) for pair in pairs):
                hint = (
                    f"the normalising constant is missing or wrong: multiply by {text(1 / scale)}"
                )
                return replace(verdict, hint=Slip(hint))
    return verdict


def check_entries(claim: object, answer: Mapping[Setting, object], check: Check) -> Verdict:
    """Check a claim against a plain mapping, such as an assignment. It must give every entry."""
    rows = _rows(as_mapping(claim), answer, answer)
    if extra := [as_key(key) for key in rows if key not in answer]:
        raise SymmopError(f"the claim has {listed(extra)}, which the answer has not")

    def verdicts() -> Iterator[Verdict]:
        for key, value in answer.items():
            if isinstance(value, str) and all(str(v).isidentifier() for v in (value, rows[key])):
                verdict = same_state(rows[key], value)
            else:
                verdict = check(rows[key], value)
            yield verdict.at({"key": as_key(key)})

    return combine(verdicts(), "every entry is equal")


def _typed_rows(claim: str, table: Cases) -> object:
    """A typed table, a list in the order of the rows, or a formula in states that are numbers."""
    columns = [list(dict.fromkeys(states)) for states in zip(*table.rows, strict=True)]
    letters = [name.lower() for name in table.variables]
    claim = re.sub(
        r"(^|~ ?)(?:B|binom(?:ial)?(?=.*[./]))(?=\([^()]*\)$)", r"\1Binomial", claim
    )  # not the beta function
    if (listing := _STATES.search(claim)) and len(columns) == 1:
        if _values_in(listing[1]) != list(map(state_value, columns[0])):
            raise SymmopError("the claim lists other values than the variable takes")
        claim = claim[: listing.start()]
    typed, values = entries(claim), items(claim)
    if typed and not any(state.lower() in letters for key in typed for state in key):
        return {_matched(key, columns, table): value for key, value in typed.items()}
    if not typed and len(values) == len(table.rows) > 1 and not any(map(is_relation, values)):
        return dict(zip(table.rows, values, strict=True))
    if not all(map(has_numbers, columns)) or not letters:
        return claim
    *_, (*_, last) = statements(claim)
    side = Reader([claim], variables=table.variables).read(last.value, "the claim")
    if side.typed and side.typed.doubt:
        raise SymmopError(f"cannot read {quoted(claim)}: {side.typed.doubt}")
    names = [*table.variables, *letters]
    return {
        key: substitute(side.function, dict(zip(names, map(state_value, key * 2), strict=True)))
        for key in table.rows
    }


def _values_in(listing: str) -> list[int]:
    """The numbers of ``0, 1, 2`` or of ``0, 1, ..., 5``."""
    numbers = [int(number) for number in re.findall(r"\d+", listing)]
    has_dots = "." in listing or "…" in listing
    return [*numbers[:-2], *range(numbers[-2], numbers[-1] + 1)] if has_dots else numbers


def _matched(key: Setting, columns: list[list[str]], table: Cases) -> Setting:
    """The states as the table spells them. A number that it has no row for stays as it is."""

    def state(typed: str, states: list[str], name: str) -> str:
        alike = [each for each in states if each.casefold() == typed.casefold()]
        if has_numbers([*states, typed]) and state_value(typed) not in map(state_value, states):
            return typed
        return match_state(alike[0] if len(alike) == 1 else typed, states, name)

    return tuple(map(state, key, columns, table.variables)) if len(key) == len(columns) else key


def _rows(
    claim: object, keys: Iterable[Setting], needed: Iterable[Setting]
) -> dict[Setting, object]:
    """The claim for each row. A claim that is not a mapping applies to every row."""
    if not isinstance(claim, Mapping):
        return dict.fromkeys(keys, claim)
    rows = {as_setting(key): value for key, value in claim.items()}
    if missing := [as_key(key) for key in needed if key not in rows]:
        raise SymmopError(f"the claim leaves out {listed(missing)}")
    return rows


def combine(verdicts: Iterable[Verdict], reason: str) -> Verdict:
    """The verdict on a claim of several parts. It keeps a hint only if every part has that hint."""
    verdicts, again = tee(verdicts)
    verdict = first_fault(verdicts, reason)
    if verdict.status == "refuted" and verdict.hint and any(v.hint != verdict.hint for v in again):
        return replace(verdict, hint=None)
    return verdict
