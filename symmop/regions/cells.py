"""Two ways to rewrite a sum of terms on overlapping polyhedra, so that like terms cancel."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TypeAlias

from sympy import QQ

from symmop.core.limits import require
from symmop.regions.closed_form import ClosedForm, Ratio
from symmop.regions.polyhedra import (
    EVERYWHERE,
    Inequality,
    Polyhedron,
    Row,
    cancel,
    complement,
    contains,
    direction,
    implies,
    is_empty,
    leading_column,
    opposite,
    polyhedron,
)
from symmop.regions.rows import solve

Piece: TypeAlias = tuple[Polyhedron, ClosedForm]


def disjoint_cells(pieces: Sequence[Piece]) -> list[Piece]:
    """The same function on polyhedra that do not overlap, with one formula on each.

    Space is halved along the pieces' borders until each part lies inside or outside every piece.
    On the way back, neighbours with the same formula are joined.
    """
    count = 0

    def cells_in(cell: Polyhedron, common: ClosedForm, pieces: Sequence[Piece]) -> list[Piece]:
        """`common` covers the cell, and each of the `pieces` is given by its borders within it."""
        nonlocal count
        require("regions", count := count + 1, "the list of cases", "ask for a number instead")
        common = ClosedForm.sum(common.ring, [common, *(f for sides, f in pieces if not sides)])
        if not (crossing := [piece for piece in pieces if piece[0]]):
            return [] if _vanishes(common, cell) else [(cell, common)]
        cut = _middle_border(crossing)
        halves = ((polyhedron([*cell, side]), side) for side in (cut, complement(cut)))
        left, right = (
            [] if half is None else cells_in(half, common, [*_within(half, side, crossing)])
            for half, side in halves
        )
        return _join(left, right, cut)

    pieces = [(region, form) for region, form in pieces if not is_empty(region)]
    return cells_in(EVERYWHERE, ClosedForm.of(pieces[0][1].ring.zero), pieces) if pieces else []


def nonzero_faces(form: ClosedForm, cell: Polyhedron) -> Iterator[Polyhedron]:
    """A cell in parts, without the borders on which a form is 0."""
    if is_empty(cell) or _vanishes(form, cell):
        return
    for row, is_strict in sorted(cell):
        if not is_strict and (opposite(row), False) not in cell:
            for part in (cell - {(row, False)} | {(row, True)}, cell | {(opposite(row), False)}):
                yield from nonzero_faces(form, part)
            return
    yield cell


def _within(half: Polyhedron, side: Inequality, pieces: Sequence[Piece]) -> Iterator[Piece]:
    """The pieces that meet one half of a cell, each with the borders that still cross it.

    A piece whose own border implies the new `side` lies wholly in that half, as it was.
    """
    other = complement(side)
    for borders, form in pieces:
        if any(implies(border, other) for border in borders):
            continue
        if any(implies(border, side) for border in borders):
            yield frozenset(i for i in borders if not implies(side, i)), form
        elif not is_empty(half | borders):
            yield frozenset(i for i in borders if not contains([i], half)), form


def _middle_border(pieces: Sequence[Piece]) -> Inequality:
    """The middle one of the borders in the most common direction, which halves the work."""
    parallel = defaultdict(list)
    for region, _ in pieces:
        for normal, place in map(_place, region):
            parallel[normal].append(place)
    borders = sorted(max(parallel.items(), key=lambda pair: (len(pair[1]), pair[0]))[1])
    return borders[len(borders) // 2][1]


@lru_cache(2**14)
def _place(inequality: Inequality) -> tuple[Row, tuple[Ratio, Inequality]]:
    """The direction of a border, its offset, and the side that bounds its first variable below."""
    row, _ = inequality
    row, _ = rising = inequality if row[leading_column(row)] > 0 else complement(inequality)
    normal, length = direction(row)
    return normal, (QQ(row[-1], length), rising)


def _join(left: list[Piece], right: list[Piece], cut: Inequality) -> list[Piece]:
    """The cells on both sides of a cut. Two become one if one formula serves their convex union."""
    facing, cells = complement(cut), []
    for cell, form in left:
        for index, (other, other_form) in enumerate(right if cut in cell else ()):
            if facing in other and (shared := _shared_form((cell, form), (other, other_form))):
                ours, theirs = cell - {cut}, other - {facing}
                if contains(ours, other) and contains(theirs, cell):
                    cell, form = polyhedron(ours | theirs) or EVERYWHERE, shared
                    del right[index]
                    break
        cells.append((cell, form))
    return cells + right


def _shared_form(first: Piece, second: Piece) -> ClosedForm | None:
    if first[1] == second[1]:
        return first[1]
    for (_, form), (cell, other) in ((first, second), (second, first)):
        if _planes(cell) and _vanishes(form - other, cell):
            return form
    return None


def _planes(cell: Polyhedron) -> list[Inequality]:
    """The borders that hold with equality, because the opposite one is there too."""
    return [(row, s) for row, s in cell if not s and (opposite(row), False) in cell]


def _vanishes(form: ClosedForm, cell: Polyhedron) -> bool:
    rows = [row for row, _ in _planes(cell)]
    while rows := [row for row in rows if any(row[:-1])]:
        column = leading_column(plane := max(rows))
        with suppress(ZeroDivisionError):
            form = form.substitute(column, solve(plane, column, form.ring))
        rows = [cancel(row, plane, column) for row in rows]
    return form.is_zero()


def heaviside_form(pieces: Sequence[Piece], columns: Sequence[int]) -> list[Piece]:
    """The same function with lower bounds alone, by [x < a] = 1 - [x ≥ a].

    Terms that differ only in where they end then share a polyhedron, and cancel. An inequality is
    a bound on the first of the `columns` that it holds.
    """
    forms: dict[Polyhedron, list[ClosedForm]] = defaultdict(list)
    for region, form in pieces:
        uppers = [i for i in region if next(i[0][c] for c in columns if i[0][c]) < 0]
        signs = Counter({region.difference(uppers): 1})
        for upper in uppers:
            for part, sign in [*signs.items()]:
                if sign and (beyond := polyhedron([*part, complement(upper)])) is not None:
                    signs[beyond] -= sign
        for part, sign in signs.items():
            if sign:
                forms[part].append(form.scaled(sign))
    sums = ((part, ClosedForm.sum(each[0].ring, each)) for part, each in forms.items())
    return [(part, form) for part, form in sums if form]
