"""Polyhedra as sets of linear inequalities in integers, and Fourier–Motzkin elimination.

An inequality knows whether it is strict, since a point mass may lie on its border. So every
operation here is exact at every point, and not only almost everywhere.
"""

from collections.abc import Iterable
from functools import lru_cache
from math import gcd
from typing import TypeAlias

#: (a₁, ..., aₙ, c) stands for the affine form a₁x₁ + ... + aₙxₙ + c.
Row: TypeAlias = tuple[int, ...]
#: (row, True) says that row > 0, and (row, False) that row ≥ 0.
Inequality: TypeAlias = tuple[Row, bool]
#: The points that meet all of these inequalities.
Polyhedron: TypeAlias = frozenset[Inequality]

EVERYWHERE: Polyhedron = frozenset()

_MEMORY = 2**16  # polyhedra whose answers are remembered; one query meets the same ones often
_MOST_PAIRS = 2000  # of bounds in one step, beyond which a test for emptiness gives up


def primitive(row: Iterable[int]) -> Row:
    """The row divided by the greatest common divisor of its entries."""
    row = tuple(row)
    divisor = gcd(*row)
    return tuple([entry // divisor for entry in row]) if divisor > 1 else row


def opposite(row: Row) -> Row:
    """The row times -1."""
    return tuple([-entry for entry in row])


def complement(inequality: Inequality) -> Inequality:
    """The inequality that holds exactly where this one fails."""
    return opposite(inequality[0]), not inequality[1]


def leading_column(row: Row) -> int:
    """The first column that is not 0, or the constant's."""
    return next((column for column, entry in enumerate(row) if entry), len(row) - 1)


def half_open(row: Row) -> Inequality:
    """row > 0, with a fixed rule for the border: of a row and its opposite, exactly one has it."""
    return primitive(row), row[leading_column(row)] < 0


def cancel(row: Row, pivot: Row, column: int) -> Row:
    """|pivot[column]| times the row, less the multiple of `pivot` that clears that column."""
    scale, share = abs(pivot[column]), row[column] if pivot[column] > 0 else -row[column]
    return tuple([scale * a - share * b for a, b in zip(row, pivot, strict=True)])


def on_plane(region: Iterable[Inequality], plane: Row, column: int) -> list[Inequality]:
    """The inequalities, with the variable of a column replaced by its value on plane = 0."""
    return [
        (primitive(cancel(row, plane, column)) if row[column] else row, is_strict)
        for row, is_strict in region
    ]


@lru_cache(_MEMORY)
def direction(row: Row) -> tuple[Row, int]:
    """The primitive normal of a row, and the number by which it was divided; 0 for a constant."""
    length = gcd(*row[:-1])
    return (tuple([entry // length for entry in row[:-1]]) if length > 1 else row[:-1]), length


def implies(first: Inequality, second: Inequality) -> bool:
    """Whether two inequalities are parallel, and the first is at least as tight."""
    (normal, length), (other, other_length) = direction(first[0]), direction(second[0])
    slack = second[0][-1] * length - first[0][-1] * other_length
    return normal == other and slack + (first[1] or not second[1]) > 0


def tightest(inequalities: Iterable[Inequality]) -> Polyhedron | None:
    """Of parallel inequalities only the tightest; `None` if one without variables is false."""
    kept: dict[Row, tuple[Inequality, int]] = {}
    for inequality in inequalities:
        row, is_strict = inequality
        normal, length = direction(row)
        if not length:
            if row[-1] < is_strict:
                return None
            continue
        rival = kept.get(normal)
        if rival is None or rival[0][0][-1] * length - row[-1] * rival[1] + is_strict > 0:
            kept[normal] = inequality, length
    return frozenset([inequality for inequality, _ in kept.values()])


def is_empty(inequalities: Iterable[Inequality]) -> bool:
    """Whether no point meets the inequalities. For a large, dense system it may not see that.

    >>> is_empty([((1, -1, 0), True), ((-1, 1, 0), False)])  # x > y and y ≥ x
    True
    """
    region = tightest(inequalities)
    return region is None or _is_empty(region)


@lru_cache(_MEMORY)
def _is_empty(region: Polyhedron) -> bool:
    """Fourier–Motzkin: some x exists if each of its lower bounds is below each upper bound."""
    if len(region) < 2:
        return False
    growths, free = [], []
    for column, (lower, upper) in enumerate(_bound_counts(region)):
        if lower and upper:
            growths.append((lower * upper - lower - upper, column))
        elif lower or upper:
            free.append(column)
    if free:  # A variable that is bounded on one side can meet all of its inequalities.
        return _is_empty(frozenset([i for i in region if not any(i[0][c] for c in free)]))
    growth, column = min(growths)
    return growth <= _MOST_PAIRS and is_empty(projection(region, column))


def projection(region: Polyhedron, column: int) -> list[Inequality]:
    """The inequalities on the other variables under which that of a column can take a value."""
    lowers, uppers, rest = bounds_of(region, column)
    return rest + [(primitive(cancel(u, v, column)), s or t) for u, s in lowers for v, t in uppers]


def _bound_counts(region: Polyhedron) -> list[tuple[int, int]]:
    """For each variable, the numbers of its lower and of its upper bounds."""
    columns = [*zip(*[row for row, _ in region], strict=True)][:-1]
    lowers = [len([entry for entry in column if entry > 0]) for column in columns]
    return [(n, len(c) - c.count(0) - n) for n, c in zip(lowers, columns, strict=True)]


def bounds_of(
    region: Polyhedron, column: int
) -> tuple[list[Inequality], list[Inequality], list[Inequality]]:
    """The lower bounds of a variable, its upper bounds, and the inequalities without it."""
    return (
        [inequality for inequality in region if inequality[0][column] > 0],
        [inequality for inequality in region if inequality[0][column] < 0],
        [inequality for inequality in region if not inequality[0][column]],
    )


def polyhedron(inequalities: Iterable[Inequality]) -> Polyhedron | None:
    """The same set of points without redundant inequalities, or `None` if it is empty.

    >>> sorted(polyhedron([((1, 0, 0), True), ((-1, 1, 0), True), ((0, 1, 0), True)]))  # 0 < x < y
    [((-1, 1, 0), True), ((1, 0, 0), True)]
    """
    region = tightest(inequalities)
    return None if region is None else _without_redundancy(region)


@lru_cache(_MEMORY)
def _without_redundancy(region: Polyhedron) -> Polyhedron | None:
    """An inequality is redundant if no point meets all the others and fails it."""
    if _is_empty(region):
        return None
    counts = _bound_counts(region)
    for inequality in sorted(region):
        pairs = zip(inequality[0], counts, strict=False)
        is_only_bound = any(entry and count[entry < 0] == 1 for entry, count in pairs)
        if not is_only_bound and is_empty([*(region - {inequality}), complement(inequality)]):
            region -= {inequality}
    return region


def contains(outer: Iterable[Inequality], inner: Polyhedron) -> bool:
    """Whether every point of `inner` meets the inequalities of `outer`."""
    return all(i in inner or is_empty([*inner, complement(i)]) for i in outer)


def is_flat(region: Polyhedron) -> bool:
    """Whether a polyhedron has no interior, as a line in a plane has none."""
    return is_empty([(row, True) for row, _ in region])
