"""Check what a caller fixes about a fit, and pick the rows that the fit can use."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import TypeAlias

import numpy as np

from symmop.core.columns import Columns, Floats
from symmop.core.coverage import Coverage
from symmop.core.errors import DataError, ModelError, listed, quoted, unknown
from symmop.core.limits import require
from symmop.core.numbers import Value, rational, to_float
from symmop.core.seeds import Seed, generator
from symmop.core.variables import Variable, by_name
from symmop.learn.data.coding import CodedTable
from symmop.learn.data.support import Range, indistinct
from symmop.learn.data.ties import heavy_value
from symmop.mop.fit_report import FitReport

#: A number of pieces for some variables, or one number for all.
Pieces: TypeAlias = Mapping[Variable, int] | int | None
#: The ends (low, high) of a variable's range.
Ends: TypeAlias = tuple[Value | str, Value | str]

# Two rows give a location and a spread, and leave nothing to judge a fit by.
_MIN_ROWS = 3
# Exact arithmetic slows quickly with the order, and more pieces serve better.
_MAX_ORDER = 30
# A fit squares its values, which must neither overflow nor underflow.
_MAX_RANGE = 1e100
# With fewer floats across a column's range, its knots would coincide.
_MIN_FLOATS_IN_RANGE = 200


@dataclass(frozen=True)
class BasisOptions:
    """What the caller fixed about the B-splines, already checked. A fit chooses the rest.

    The fields are the arguments of `fit_conditional`. Only the paper's methods read ``knots``,
    ``max_order`` and ``max_pieces``.
    """

    order: int | None = None
    pieces: Mapping[str, int] = field(default_factory=dict)
    domain: Mapping[str, Range] = field(default_factory=dict)
    knots: str = "equal"
    max_order: int | None = None
    max_pieces: Mapping[str, int] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)


def checked_count(value: object, what: str, least: int = 1) -> int:
    """A whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ModelError(f"{what} is {quoted(value)}; it must be a whole number, {least} or more")
    return int(value)


def check_jobs(n_jobs: object) -> None:
    """Refuse what joblib would not take for a number of processes."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ModelError(f"n_jobs is {quoted(n_jobs)}; give a number of processes, or -1 for all")


def checked_order(value: object, what: str) -> int | None:
    """An order, which is the degree plus 1; or None, to have it chosen."""
    if value is None:
        return None
    order = checked_count(value, what)
    if order > _MAX_ORDER:
        raise ModelError(
            f"{what} is {order}, and a fit takes at most {_MAX_ORDER}; "
            "use more pieces of a lower order"
        )
    return order


def checked_pieces(pieces: object, names: Sequence[str], what: str) -> dict[str, int]:
    """Counts by name. A bare number holds for every variable."""
    if pieces is not None and not isinstance(pieces, Mapping):
        pieces = dict.fromkeys(names, checked_count(pieces, what))
    counts = {
        name: checked_count(count, f"{what} for {quoted(name)}")
        for name, count in _by_variable(pieces, names, what).items()
    }
    for name, count in counts.items():
        require("pieces", count, f"the fit of {quoted(name)}", "use fewer pieces")
    return counts


def checked_domain(domain: object, names: Sequence[str]) -> dict[str, Range]:
    """Exact (low, high) by name. A fit of one variable may give the bare pair."""
    if domain is not None and not isinstance(domain, Mapping):
        if len(names) != 1:
            raise ModelError("domain must map names to pairs, such as {'x': (0, 1)}")
        domain = {names[0]: domain}
    return {
        name: _checked_range(ends, f"the domain of {quoted(name)}")
        for name, ends in _by_variable(domain, names, "domain").items()
    }


def fit_rng(random_state: Seed) -> np.random.Generator:
    """The generator of a default fit. Without a seed it uses a fixed one, so that fits repeat."""
    return generator(0 if random_state is None else random_state)


def usable_rows(
    table: CodedTable, domain: Mapping[str, Range], method: str
) -> tuple[Columns, FitReport]:
    """The complete rows that lie in the domain, and a report that counts the others.

    A model on a given domain describes the rows inside it, so the rest cannot inform it.
    """
    data = table.complete(table.columns)
    inside = np.ones(len(next(iter(data.values()))), dtype=bool)
    for name, (low, high) in domain.items():
        within = (data[name] >= to_float(low)) & (data[name] <= to_float(high))
        if not within.any():
            raise DataError(
                f"no value of {quoted(name)} lies in its domain [{to_float(low):g}, "
                f"{to_float(high):g}]; they run from {data[name].min():g} to {data[name].max():g}"
            )
        inside &= within
    used = int(inside.sum())
    where = " inside the domain" if domain else ""
    if used < _MIN_ROWS:
        raise DataError(
            f"a fit needs at least {_MIN_ROWS} rows{where} with a value in each of "
            f"{listed(data)}, and the table has {used}"
        )
    data = {name: values[inside] for name, values in data.items()}
    for name in [name for name in data if name not in table.states]:
        check_spread(name, data[name], f" in the {used} complete rows{where}")
    details: dict[str, object] = {
        "rows_missing": table.rows - len(inside),
        "rows_outside_domain": len(inside) - used,
    }
    if method == "auto":
        # A domain that the caller gave says where the model is to answer.
        free = (name for name in data if name not in table.states and name not in domain)
        details["coverage"] = {name: list(Coverage.of(data[name])) for name in free}
    return data, FitReport(method, used, table.rows - used, details=details)


def refuse_two_values(data: Columns, names: Iterable[str], exempt: set[str]) -> None:
    """Refuse a column of just two values, which needs probabilities and not a density."""
    for name in (name for name in names if name not in exempt):
        low, high = data[name].min(), data[name].max()
        if ((data[name] == low) | (data[name] == high)).all():
            raise DataError(
                f"column {quoted(name)} takes only the values {low:g} and {high:g}, so it has no "
                f"density; fit_conditional and fit_network learn its probabilities with "
                f"types={{{quoted(name)}: 'discrete'}}, and 'count' there keeps them numbers"
            )


def check_densities(data: Columns, types: Mapping[str, str], learner: str, way_out: str) -> None:
    """For a learner of plain densities: refuse declared point masses, and warn of evident ones."""
    for name in (name for name in data if types.get(name) in ("count", "mixed")):
        raise ModelError(
            f"{learner} fits only densities, so {quoted(name)} cannot have the type "
            f"{quoted(types[name])}; use {way_out}"
        )
    for name in (name for name in data if name not in types):
        if heavy := heavy_value(data[name]):
            warnings.warn(
                f"{heavy[1]:.0%} of column {quoted(name)} is exactly {heavy[0]:g}, but {learner} "
                f"fits a density, which gives that value probability 0; use {way_out}, or say "
                f"types={{{quoted(name)}: 'continuous'}}",
                stacklevel=4,
            )


def check_spread(name: str, values: Floats, place: str = "") -> None:
    """Refuse a continuous column whose spread floats cannot resolve, or cannot square."""
    low, high = float(values.min()), float(values.max())
    if indistinct(low, high):
        raise DataError(
            f"column {quoted(name)} is constant{place}: its only value is {low:g}; leave it out"
        )
    if not 1 / _MAX_RANGE < high - low < _MAX_RANGE:
        raise DataError(
            f"column {quoted(name)} runs from {low:g} to {high:g}, and fitting in floats needs a "
            f"range between {1 / _MAX_RANGE:g} and {_MAX_RANGE:g}; "
            "rescale it, or take its logarithm"
        )
    if high - low < _MIN_FLOATS_IN_RANGE * np.spacing(abs(low)):
        raise DataError(
            f"column {quoted(name)} runs from {low!r} to {high!r}, and floats are too coarse "
            "there to hold a density; subtract its smallest value first"
        )


def _by_variable(
    values: Mapping[Variable, object] | None, names: Sequence[str], what: str
) -> dict[str, object]:
    named = by_name(values or {})
    for name in named.keys() - names:
        raise ModelError(unknown("continuous variable", name, names, f"in {what}"))
    return named


def _checked_range(ends: object, what: str) -> Range:
    if isinstance(ends, str) or not isinstance(ends, Sequence | np.ndarray) or len(ends) != 2:
        raise ModelError(f"{what} is {quoted(ends)}; it must be a pair (low, high)")
    low, high = (rational(end, f"an end of {what}") for end in ends)
    if not 0 < to_float(high) - to_float(low) < np.inf:
        raise ModelError(f"{what} is {quoted(ends)}; its low end must come before its high end")
    return low, high
