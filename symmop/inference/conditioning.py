"""Bayes' rule on a result: its distribution given values or ranges of some of its variables."""

from collections.abc import Iterable, Mapping

import sympy as sp

from symmop.core.distribution import Distribution
from symmop.core.errors import EvidenceError, listed
from symmop.core.numbers import Value, exact, to_float
from symmop.core.ranges import Range
from symmop.inference.factor import Table
from symmop.inference.regions.point_evidence import limit_of
from symmop.regions.calculus import integrate_out, private, renamed
from symmop.regions.distribution import distribution_of
from symmop.regions.function import RegionFunction
from symmop.regions.ratios import divide, is_impossible, quotient
from symmop.regions.reading import ZERO, function_of, indicator_of

Key = tuple[str, ...]


def condition(
    distribution: Distribution, points: Mapping[str, sp.Expr], ranges: Mapping[str, Range]
) -> Distribution:
    """f(x | y) = f(x, y) / ∫ f(x, y) dx, under the rules that a network has for evidence."""
    rows = _observe({(): (sp.S.One, distribution)}, points, ranges)
    return _normalized(rows.values(), distribution, points)


def condition_mixture(
    parts: Mapping[Key, tuple[Value, Distribution]],
    points: Mapping[str, sp.Expr],
    ranges: Mapping[str, Range],
) -> tuple[dict[Key, Value], Distribution | None]:
    """The new weights of some weighted distributions, and their sum if it has a variable left."""
    rows, (_, first) = _observe(parts, points, ranges), next(iter(parts.values()))
    masses = {key: integrate_out(row, row.names) for key, row in rows.items()}
    whole = sum(masses.values(), ZERO)
    shares = {key: quotient(masses.get(key, ZERO), whole, first.assumptions) for key in parts}
    shares = shares if first.exact else {key: to_float(share) for key, share in shares.items()}
    is_left = len(points) < len(first.names)
    return shares, _normalized(rows.values(), first, points) if is_left else None


def _observe(
    parts: Mapping[Key, tuple[Value, Distribution]],
    points: Mapping[str, sp.Expr],
    ranges: Mapping[str, Range],
) -> dict[Key, RegionFunction]:
    """Each weighted density with the evidence entered. A point is the limit of value + ε."""
    inner = {name: private(name) for name in points}
    offsets = {private(inner[name]): name for name in points}
    rows = {}
    for key, (weight, part) in parts.items():
        row = renamed(part._regions.function, inner) * function_of(exact(weight), ())
        for name, span in ranges.items():
            row *= indicator_of(span.holds(sp.Symbol(name)), [name])
        for offset, name in offsets.items():
            gap = sp.Symbol(inner[name]) - points[name] - sp.Symbol(offset)
            row = (row * function_of(sp.DiracDelta(gap), [inner[name], offset])).integrate(
                inner[name]
            )
        rows[key], names = row, row.names
    if offsets:
        discrete = tuple(private(str(axis)) for axis in range(len(next(iter(rows)))))
        rows = dict(limit_of(Table(discrete, names, rows), offsets).rows)
    if all(is_impossible(integrate_out(row, row.names)) for row in rows.values()):
        raise EvidenceError(f"what is given of {listed([*points, *ranges])} is impossible")
    return rows


def _normalized(
    rows: Iterable[RegionFunction], source: Distribution, points: Mapping[str, sp.Expr]
) -> Distribution:
    function, names = sum(rows, ZERO), [name for name in source.names if name not in points]
    density = divide(function, integrate_out(function, names))
    return distribution_of(density, names, source.assumptions, source.exact)
