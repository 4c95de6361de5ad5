"""Evidence at a point, worked out again as the limit in which each offset from it goes to 0."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import islice, product
from typing import TypeVar

import sympy as sp

from symmop.verify.derivation.calculus import CannotCheck
from symmop.verify.derivation.partition import same, value_at
from symmop.verify.derivation.pieces import (
    Pieces,
    RegionPiece,
    in_standard_form,
    multiply,
    outside,
    region_of,
    solved,
    with_values,
)
from symmop.verify.equality.feasibility import has_no_solution, projection

Key = TypeVar("Key")

_MOST_DIRECTIONS = 256


def limit_at_points(
    rows: Mapping[Key, Pieces],
    evidence: Mapping[str, sp.Expr],
    known: Pieces,
    variables: Collection[str],
) -> dict[Key, Pieces]:
    """The first limit that has mass: the most point masses first, and then above before below."""
    offsets = [sp.Dummy() for _ in evidence]
    shift = {sp.Symbol(n): evidence[n] + e for n, e in zip(evidence, offsets, strict=True)}
    parts = (part for row in rows.values() for piece in row for part in piece.deltas)
    symbols = sp.Tuple(*parts, *evidence.values()).free_symbols
    parameters = sorted((symbol for symbol in symbols if symbol.name not in variables), key=str)
    groups: dict[tuple[sp.Expr, ...], dict[Key, Pieces]] = defaultdict(lambda: defaultdict(list))
    for key, row in rows.items():
        shifted = (with_values(piece, shift) for piece in row)
        for piece in (p for old in shifted for p in in_standard_form(old, [*parameters, *offsets])):
            hits = (d.xreplace(dict.fromkeys(offsets, sp.S.Zero)) for d in piece.deltas)
            planes = [h for h in hits if h.free_symbols and h.free_symbols <= set(parameters)]
            if planes and multiply(known, region_of(sp.Eq(planes[0], 0))):
                return _on_and_off(planes[0], rows, evidence, known, variables)
            ties = tuple(delta for delta in piece.deltas if delta.free_symbols <= set(offsets))
            if not planes and all(tie.xreplace(dict.fromkeys(offsets, 0)) == 0 for tie in ties):
                # A tie is written in coprime integers, which fixes the unit of its mass.
                value = piece.value / sp.Mul(*(tie.primitive()[0] for tie in ties))
                others = tuple(delta for delta in piece.deltas if delta not in ties)
                groups[ties][key].append(RegionPiece(value, piece.bounds, others))
    result: dict[Key, Pieces] = defaultdict(list)
    left, winners = known, set[tuple[sp.Expr, ...]]()
    for ties, sides in product(sorted(groups, key=len, reverse=True), _directions(len(offsets))):
        limits = {
            key: [_limit(p, offsets, sides) for p in row] for key, row in groups[ties].items()
        }
        heavy = [p for row in limits.values() if _has_mass(row, known) for p in row if p.value != 0]
        if heavy and any(len(other) == len(ties) for other in winners - {ties}):
            raise CannotCheck("the evidence falls on different point masses, so units would matter")
        # Values of the parameters at which this limit has no mass are left for the next.
        for support in (_support(piece, variables) for piece in heavy):
            if won := multiply(left, support):
                winners.add(ties)
                for key, row in limits.items():
                    result[key] += multiply(row, won)
                left = multiply(left, outside(support))
    return result


def _on_and_off(
    plane: sp.Expr,
    rows: Mapping[Key, Pieces],
    evidence: Mapping[str, sp.Expr],
    known: Pieces,
    variables: Collection[str],
) -> dict[Key, Pieces]:
    """The limit where the parameters put the evidence on a point mass, and where they do not."""
    x, _, root = solved(plane)
    on = multiply(known, region_of(sp.Eq(plane, 0)))
    hit = limit_at_points(
        {key: [with_values(piece, {x: root}) for piece in row] for key, row in rows.items()},
        {name: value.xreplace({x: root}) for name, value in evidence.items()},
        [with_values(piece, {x: root}) for piece in on],
        variables,
    )
    missed = limit_at_points(rows, evidence, multiply(known, region_of(sp.Ne(plane, 0))), variables)
    plane_only = region_of(sp.Eq(plane, 0))
    return {key: [*multiply(hit.get(key, []), plane_only), *missed.get(key, [])] for key in rows}


def _directions(count: int) -> list[tuple[int, ...]]:
    return [*islice(product((1, -1), repeat=count), _MOST_DIRECTIONS)]


def _support(piece: RegionPiece, variables: Collection[str]) -> Pieces:
    """The values of the parameters at which a piece's region has an interior in the variables."""
    symbols = set(map(sp.Symbol, variables))
    bounds = [(form, strict or form.has(*symbols)) for form, strict in piece.bounds]
    if any(delta.free_symbols.isdisjoint(symbols) for delta in piece.deltas):
        raise CannotCheck("a point mass of the evidence is not on any variable")
    return [] if has_no_solution(bounds) else [RegionPiece(sp.S.One, projection(bounds, symbols))]


def _limit(piece: RegionPiece, offsets: Sequence[sp.Symbol], sides: Sequence[int]) -> RegionPiece:
    """A border stays in its region if the first offset that moves it pushes inwards."""
    bounds, value = [], piece.value
    for form, strict in piece.bounds:
        pushes = (sp.diff(form, e) * side for e, side in zip(offsets, sides, strict=True))
        push = next((push for push in pushes if push != 0), None)
        bounds.append((form, strict if push is None else bool(push < 0)))
    limit = with_values(piece._replace(bounds=frozenset(bounds)), dict.fromkeys(offsets, sp.S.Zero))
    if has_no_solution(limit.bounds):
        return RegionPiece(sp.S.Zero)
    for offset, side in reversed([*zip(offsets, sides, strict=True)]):
        value = value_at(value, offset, sp.S.Zero, side)
    return limit._replace(value=value)


def _has_mass(function: Pieces, known: Pieces) -> bool:
    verdict = same(function, [], known, borders=False)
    if verdict.status == "undecided":
        raise CannotCheck("it is not clear whether the evidence has mass")
    return not verdict
