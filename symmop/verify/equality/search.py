"""Finding a real point at which some conditions hold, or proving that there is none.

Space is split by the sign of each factor in the conditions, 0 included, until they are settled in
every part. Each part where they hold must then be shown to be empty, or to have a point. If a
factor is 0 there, it is solved for a symbol and the search starts again with one symbol fewer. If
none is, the part is open, and `feasibility` and `cylinders` decide it.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import sympy as sp
from sympy.core.assumptions import check_assumptions
from sympy.logic.boolalg import Boolean

from symmop.core.boxes import LINE
from symmop.core.limits import require
from symmop.verify.equality.case_split import SignRegion, holds_on, parts_of, value_at
from symmop.verify.equality.cells import Parity, Point, points_in
from symmop.verify.equality.cylinders import open_samples
from symmop.verify.equality.enclosures import some_nonnegative
from symmop.verify.equality.factoring import coefficients_of, is_root
from symmop.verify.equality.feasibility import admits, is_empty, outside, samples
from symmop.verify.equality.zero_test import is_identically_zero

_RELATIONS = {1: sp.Gt, 0: sp.Eq, -1: sp.Lt}
_MOST_CELLS = 200  # of a proof by intervals that a part is empty
_TRIES = 12  # points of one part

#: Some conditions, and the value that a symbol takes under them, unless it stays free.
Solution = tuple[list[Boolean], sp.Expr | None]


def find_point(holds: Sequence[Boolean], fails: Boolean = sp.false) -> Point | bool:
    """A point where all of `holds` hold and `fails` does not.

    Return ``True`` for a proof that there is none, and ``False`` for no answer. A point is put
    into the conditions as they were given, so a fault in the search cannot produce a false one.

    >>> x, y = sp.symbols("x y")
    >>> find_point([x**2 + y**2 < 1, x * y > 1]), find_point([sp.Eq(x**2, 4)], x > 0)
    (True, {x: -2})
    """
    symbols = sp.Tuple(*holds, fails).free_symbols
    anywhere, is_proved = next(points_in({}, symbols)), True
    for found in _candidates(holds, fails, {}):
        is_proved, point = False, anywhere | (found or {})
        parts = parts_of(SignRegion({}, values=point), lambda at: _is_wanted(holds, fails, at))
        if found is not None and admits({}, point) and all(is_wanted for _, is_wanted in parts):
            return point
    return is_proved


def _is_wanted(holds: Sequence[Boolean], fails: Boolean, region: SignRegion) -> bool:
    return all(holds_on(part, region) for part in holds) and not holds_on(fails, region)


def _candidates(holds: Sequence[Boolean], fails: Boolean, values: Point) -> Iterator[Point | None]:
    """Points from each part that may not be empty, or ``None`` for one in which none was found."""
    whole = SignRegion({}, values=values, keeps_borders=True)
    symbols = sp.Tuple(*holds, fails, *values.values()).free_symbols
    parts = parts_of(whole, lambda region: _is_wanted(holds, fails, region))
    for count, (region, is_wanted) in enumerate(parts):
        require("pieces", count, "the search for a solution")
        numbers = ((x, value) for x, value in region.values.items() if value.is_number)
        if not is_wanted or any(check_assumptions(v, x) is False for x, v in numbers):
            continue
        for point in _in_part(region, symbols - region.values.keys()):
            # A symbol that was fixed later may stand in the formula of an earlier one.
            for x, value in reversed([*region.values.items()]):
                number = None if point is None else value_at(value, point)
                point = None if point is None or number in (None, sp.nan) else point | {x: number}
            yield point


def _in_part(region: SignRegion, symbols: set[sp.Symbol]) -> Iterator[Point | None]:
    signs = {f: side for f, side in region.signs.items() if not isinstance(f, Parity)}
    facts = {f: _RELATIONS[side](f, 0, evaluate=False) for f, side in signs.items()}
    spans = ((x, *region.cell.get(x.name, LINE)) for x in sorted(symbols, key=str))
    bounds = [part for x, low, high in spans for part in (x - low, high - x) if not part.has(*LINE)]
    inside = [sp.Gt(bound, 0, evaluate=False) for bound in bounds]
    anywhere = next(points_in(region.cell, symbols))

    def again(conditions: list[Boolean], values: Point) -> Iterator[Point | None]:
        found = _candidates([*conditions, *inside], sp.false, values)
        return (None if point is None else anywhere | point for point in found)

    if fixed := {x: v for x, v in region.values.items() if any(f.has(x) for f in signs)}:
        yield from again([*facts.values()], fixed)
        return
    if is_empty(region, symbols) or any(side and _is_nothing(f) for f, side in signs.items()):
        return
    zeros = sorted((f for f, side in signs.items() if side == 0), key=sp.count_ops)
    ways = ((f, x, _solved(f, x)) for f in zeros for x in sorted(f.free_symbols, key=str))
    solved = [(f, x, solutions) for f, x, solutions in ways if solutions is not None]
    if solved:
        f, x, solutions = min(solved, key=lambda way: (bool(way[1].is_integer), _cost(way[2])))
        others = [fact for other, fact in facts.items() if other != f]
        for conditions, value in solutions:
            if sp.false not in conditions:
                yield from again([*conditions, *others], {} if value is None else {x: value})
        return
    # What cannot be solved is left out. That only adds points, so a proof of none still holds.
    region = region._replace(signs={f: s for f, s in region.signs.items() if f not in zeros})
    yield from _in_open_part(region, symbols, bounds)
    for x, angle in _angles(zeros):
        yield anywhere | {x: angle}


def _in_open_part(
    region: SignRegion, symbols: set[sp.Symbol], bounds: list[sp.Expr]
) -> Iterator[Point | None]:
    points = samples(region, symbols)
    if (first := next(points, None)) is not None:
        yield from (first, *islice(points, _TRIES))
        return
    anywhere = next(points_in(region.cell, symbols))
    outcome = open_samples([*(-form for form in outside(region)), *bounds])
    if outcome is False and outside(region):
        outcome = some_nonnegative(outside(region), region.cell, _MOST_CELLS)
    if outcome is not True:
        yield anywhere | outcome if outcome else None


def _is_nothing(factor: sp.Expr) -> bool:
    return not factor.is_polynomial() and is_identically_zero(factor)


def _cost(solutions: list[Solution]) -> int:
    return sum(1 + (value is not None and value.has(sp.Pow, sp.exp)) for _, value in solutions)


def _solved(formula: sp.Expr, x: sp.Symbol) -> list[Solution] | None:
    """All the real solutions of formula = 0, if x stands in just one power or function in it."""
    parts = (part for part in sp.preorder_traversal(formula) if part.has(x))
    for part in (x, *(p for p in parts if isinstance(p, sp.exp | sp.log | sp.Pow))):
        found = coefficients_of(formula, part)
        if len(found) not in (2, 3) or any(c.has(x) for c in found):
            continue
        a, b, *c = found
        square = b**2 - 4 * a * c[0] if c else sp.S.Zero
        levels = [(way * _root(square, 2) - b) / (2 * a) for way in (1, -1)] if c else [-b / a]
        inner = [_undone(part, level, x) for level in levels]
        if None not in inner:
            flat = [sp.Eq(a, 0), sp.Eq(b * part + c[0] if c else b, 0)]
            given = [sp.Ne(a, 0), square >= 0]
            roots = [(given + needs, value) for each in inner for needs, value in each or ()]
            return roots + [(flat, None)] * (flat[0] is not sp.false)
    return None


def _undone(part: sp.Expr, level: sp.Expr, x: sp.Symbol) -> list[Solution] | None:
    """The solutions of part = level, for a part that is x, an exponential, a log or a power."""
    if level.has(sp.I):
        return []
    if part == x:
        return [([], level)]
    inner = part.args[0]
    if isinstance(part, sp.exp):
        ways = [(level > 0, sp.log(level))]
    elif isinstance(part, sp.log):
        ways = [(sp.true, sp.exp(level))]
    elif is_root(part):
        ways = [(level >= 0, _root(level, part.exp))]
    elif part.exp.is_Integer:
        ways = [
            (w**part.exp * level >= 0, w * _root(w**part.exp * level, part.exp))
            for w in (sp.S.One, -sp.S.One)
        ]
    else:
        return None
    found = [(need, _solved(inner - value, x)) for need, value in ways if need is not sp.false]
    if any(solutions is None for _, solutions in found):
        return None
    return [([need, *more], value) for need, solutions in found for more, value in solutions or ()]


def _root(value: sp.Expr, degree: sp.Expr | int) -> sp.Expr:
    """A root of a value, where that is not negative. SymPy's √(−b²) is i|b|, which hides b = 0."""
    return sp.S.Zero if value.is_nonpositive and degree > 0 else value ** (sp.S.One / degree)


def _angles(zeros: list[sp.Expr]) -> Iterator[tuple[sp.Symbol, sp.Expr]]:
    """The usual angles, to try in an equation of sines. They can refute, but never prove."""
    for f in zeros:
        if f.has(sp.sin, sp.cos, sp.tan) and len(f.free_symbols) == 1:
            (x,) = f.free_symbols
            angles = (sp.pi * twelfths / 12 for twelfths in sorted(range(-24, 49), key=abs))
            yield from ((x, angle) for angle in angles if value_at(f, {x: angle}) == 0)
