"""The exact supremum of a formula on a polyhedron.

It lies where the slope is 0, or else on a facet, which is the same problem with one variable less.
Two rules keep that recursion short. Variables that share no factor and no side are solved apart.
And where the slope along a variable has one sign throughout, only the facets ahead can win.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple, TypeAlias

import sympy as sp
from sympy.utilities.iterables import connected_components

from symmop.core.boxes import LINE, Span, compare
from symmop.core.display.text import text
from symmop.core.errors import ModelError, listed
from symmop.core.forms import factored, shortest_form
from symmop.core.roots import real_roots
from symmop.regions.closed_form import NoClosedForm
from symmop.regions.polyhedra import is_empty

Point: TypeAlias = dict[sp.Symbol, sp.Expr]

MOST_TIES = 64
_MOST_SOLUTIONS = 64  # Bézout's bound on the zeros of the slopes, in several variables
_DIGITS = 50
_NOISE = sp.Rational(1, 10**40)  # irrational numbers that are this near, as a ratio, are equal


class UnboundedDensity(ModelError):
    """A density that has no greatest value."""


class Top(NamedTuple):
    """A `height`, and points that reach it, if only as a limit. A ridge is given by some ends."""

    height: sp.Expr
    points: list[Point]


def highest_of(tops: Iterable[Top]) -> Top:
    """The highest of some tops, with the points of all that tie, in order and each once."""
    found = [(top.height if top.height.is_Rational else _near(top.height), top) for top in tops]
    best, first = max(found, key=lambda pair: pair[0], default=(0, Top(sp.S.Zero, [])))
    tied = (
        top
        for height, top in found
        if height
        >= best * (1 if top.height.is_Rational and first.height.is_Rational else 1 - _NOISE)
    )
    points = {_key(point): point for top in tied for point in top.points}
    return Top(first.height, [points[key] for key in sorted(points)[:MOST_TIES]])


@lru_cache(maxsize=256)
def _near(number: sp.Expr) -> sp.Rational:
    roots = {root: root.eval_approx(_DIGITS + 30) for root in number.atoms(sp.CRootOf)}
    return number if number.is_Rational else sp.Rational(number.xreplace(roots).evalf(_DIGITS))


def _key(point: Point) -> tuple[sp.Float, ...]:
    return tuple(_near(point[x]).evalf(30) for x in sorted(point, key=str))


def supremum(
    value: sp.Expr,
    sides: Iterable[sp.Expr],
    window: Mapping[sp.Symbol, Span] | None = None,
) -> Top:
    """The supremum of |value| where all the linear `sides` are positive.

    If it is known to lie in a `window`, nothing else is searched.

    >>> x, y = sp.symbols("x y")
    >>> supremum(x * y, [x, y, 1 - x - y])
    Top(height=1/4, points=[{x: 1/2, y: 1/2}])
    """
    factors = [f for part in sp.Mul.make_args(factored(value)) for f in _split_exponential(part)]
    sides = [side for side in dict.fromkeys(map(sp.expand, sides)) if side.free_symbols]
    scopes = [sorted(part.free_symbols, key=str) for part in (*factors, *sides)]
    variables = sorted({x for scope in scopes for x in scope}, key=str)
    top = Top(sp.Mul(*(f for f in factors if f.is_number)), [{}] * (value != 0))
    top = top._replace(height=top.height * compare(top.height, sp.S.Zero))
    for group in connected_components((variables, [(s[0], x) for s in scopes for x in s[1:]])):
        own = sp.Mul(*(f for f in factors if f.has(*group))), [s for s in sides if s.has(*group)]
        part = highest_of(_tops(*own, (*sorted(group, key=str),), window or {}))
        points = islice((a | b for a, b in product(top.points, part.points)), MOST_TIES)
        top = Top(top.height * part.height, [*points])
    return top if top.height.has(sp.CRootOf) else top._replace(height=shortest_form(top.height))


def _split_exponential(factor: sp.Expr) -> Iterable[sp.Expr]:
    if not isinstance(factor, sp.exp) or factor.is_number:
        return [factor]
    return map(sp.exp, sp.Add.make_args(sp.expand(factor.exp)))


def _tops(
    value: sp.Expr,
    sides: Sequence[sp.Expr],
    free: Sequence[sp.Symbol],
    window: Mapping[sp.Symbol, Span],
) -> Iterator[Top]:
    """The candidates in one group of variables."""
    factors = sp.Mul.make_args(value)
    slopes = {x: factored(sp.Add(*(f.diff(x) / f for f in factors if f.has(x)))) for x in free}
    signs = {x: _sign(slope, sides, free) for x, slope in slopes.items()}
    aheads = {
        x: [side for side in sides if compare(side.coeff(x), sp.S.Zero) == -(sign or -1)]
        for x, sign in signs.items()
        if sign is not None
    }

    def on_facets(ahead: Iterable[sp.Expr]) -> Iterator[Top]:
        for side in ahead:
            if not _is_empty([s for s in sides if not _is_same(s, side, free)], free, side):
                yield from _on_facet(value, side, sides, window)

    if aheads:
        x, ahead = min(aheads.items(), key=lambda pair: (not signs[pair[0]], len(pair[1])))
        if not ahead:
            raise NoClosedForm(f"it does not fall as {text(x)} goes to infinity")
        yield (top := highest_of(on_facets(ahead)))
        # A flat top has 2ⁿ corners. In many variables, two are enough to show the tie.
        if not signs[x] and (len(free) <= 2 or len(top.points) < 2):
            yield from on_facets(s for s in sides if s.has(x) and s not in ahead)
    else:
        yield from on_facets(sides)
        _require_tame(value, sides, free)
        for point in _flat_points([*slopes.values()], free, window):
            near = {x: _near(at) for x, at in point.items()}
            if all(_near(side.xreplace(near)) > 0 for side in sides):
                height = value.xreplace(point)
                yield Top(height * sp.sign(_near(height)), [point])


def _on_facet(
    value: sp.Expr,
    side: sp.Expr,
    sides: Sequence[sp.Expr],
    window: Mapping[sp.Symbol, Span],
) -> Iterator[Top]:
    x = max(side.free_symbols, key=str)
    at, (low, high) = sp.expand(x - side / side.diff(x)), window.get(x, LINE)
    if at.is_number and not compare(low, at) <= 0 <= compare(high, at):
        return
    there = value.xreplace({x: at})
    if there.has(sp.nan, sp.zoo) or (there := factored(there)).has(sp.nan, sp.zoo):
        t = sp.Dummy(positive=True)
        there = sp.limit(value.xreplace({x: at + t / side.diff(x)}), t, 0)
    if there.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
        raise UnboundedDensity(
            f"the density is unbounded near {text(x)} = {text(at)}, so it has no greatest value; "
            "observe more variables, or ask map() for others"
        )
    top = supremum(there, [s.xreplace({x: at}) for s in sides], window)
    yield Top(top.height, [point | {x: at.xreplace(point)} for point in top.points])


@lru_cache(maxsize=4096)
def _row(side: sp.Expr, free: Sequence[sp.Symbol]) -> tuple[int, ...]:
    slopes = {x: side.diff(x) for x in side.free_symbols}
    constant = side.xreplace(dict.fromkeys(slopes, sp.S.Zero))
    entries = [*(_near(slopes.get(x, sp.S.Zero)) for x in free), _near(constant)]
    scale = math.lcm(*(entry.q for entry in entries))
    return tuple(int(entry * scale) for entry in entries)


def _is_same(side: sp.Expr, other: sp.Expr, free: Sequence[sp.Symbol]) -> bool:
    ours, theirs = _row(side, free), _row(other, free)
    return [a * math.gcd(*theirs) for a in ours] == [b * math.gcd(*ours) for b in theirs]


def _is_empty(
    sides: Iterable[sp.Expr], free: Sequence[sp.Symbol], zero: sp.Expr, strict: bool = True
) -> bool:
    """Whether no point inside the sides has zero = 0."""
    plane = [(_row(sign * zero, free), False) for sign in (1, -1)]
    return is_empty([*((_row(side, free), strict) for side in sides), *plane])


def _is_linear(formula: sp.Expr) -> bool:
    return all(formula.diff(x).is_number for x in formula.free_symbols)


def _sign(slope: sp.Expr, sides: Sequence[sp.Expr], free: Sequence[sp.Symbol]) -> int | None:
    """The sign that a factored formula has throughout the polyhedron, if its factors show one."""
    sign, inside = 1, [(_row(side, free), True) for side in sides]
    for factor in sp.Mul.make_args(slope):
        base, power = factor.as_base_exp()
        if factor.is_number:
            sign *= compare(factor, sp.S.Zero)
        elif not isinstance(factor, sp.exp):
            if not _is_linear(base) or not _is_empty(sides, free, base):
                return None
            sign *= -1 if power.is_odd and is_empty([*inside, (_row(base, free), True)]) else 1
    return sign


def _require_tame(value: sp.Expr, sides: Sequence[sp.Expr], free: Sequence[sp.Symbol]) -> None:
    """Refuse a formula whose supremum might be reached only in a corner, or at infinity.

    One that is integrable dies out at infinity, if it is a polynomial times an exponential.
    """
    inside = [((*_row(side, free)[:-1], 0), False) for side in sides]
    ways = ((x, sign) for x in free for sign in (1, -1))
    open_ways = [(x, s) for x, s in ways if not is_empty([*inside, (_row(s * x, free), True)])]
    poles = [p.base for p in value.atoms(sp.Pow) if p.exp.is_negative and p.base.free_symbols]
    if len(free) == 1:
        is_tame = all(sp.limit(value, x, sign * sp.oo) == 0 for x, sign in open_ways)
    else:
        is_tame = all(_is_linear(p) and _is_empty(sides, free, p, False) for p in poles)
        powers = [power.exp for power in value.atoms(sp.exp)]
        is_plain = all(_is_linear(power.diff(x)) for power in powers for x in free)
        is_tame &= not open_ways or (is_plain and not poles)
    if not is_tame:
        raise NoClosedForm(
            f"it may be unbounded in a corner of {listed(map(str, free))}, or far out"
        )


def _flat_points(
    slopes: Sequence[sp.Expr], free: Sequence[sp.Symbol], window: Mapping[sp.Symbol, Span]
) -> Iterator[Point]:
    """Some points, among which are all the isolated zeros of the slopes.

    Resultants leave one equation for each variable, and every combination of their roots is tried.
    """
    tops = [slope.as_numer_denom()[0] for slope in slopes]
    if not all(top.is_polynomial(*free) for top in tops):
        yield from ({free[0]: root} for root in _roots_in_exponential(tops[0], free))
        return
    polys = [sp.Poly(top, *free).sqf_part() for top in tops]
    if len(free) > 1 and math.prod(p.total_degree() for p in polys) > _MOST_SOLUTIONS:
        raise NoClosedForm("the zeros of its slope have too high a degree")
    equations = [_eliminate(polys, x) for x in free]
    if any(equation == 0 for equation in equations):
        if all(poly.total_degree() <= 1 for poly in polys):
            return  # A straight ridge has its ends on the facets.
        raise NoClosedForm("the zeros of its slope are not isolated")
    roots = [_roots(p, x, window.get(x, LINE)) for p, x in zip(equations, free, strict=True)]
    yield from (dict(zip(free, each, strict=True)) for each in product(*roots))


def _eliminate(polys: Sequence[sp.Poly], kept: sp.Symbol) -> sp.Expr:
    """A polynomial in one variable that is 0 at every common zero of some polynomials."""
    left = [poly.as_expr() for poly in polys]
    for x in (x for x in polys[0].gens if x != kept):
        holders = sorted((p for p in left if p.has(x)), key=lambda p: sp.degree(p, x))
        found = (sp.resultant(holders[0], p, x) for p in holders[1:])
        left = [p for p in left if not p.has(x)] + [
            r if r.is_number else sp.sqf_part(r) for r in found
        ]
    return sp.gcd_list(left)


def _roots(poly: sp.Expr, x: sp.Symbol, span: Span) -> list[sp.Expr]:
    if (roots := real_roots(sp.Poly(poly, x), span)) is None:
        raise NoClosedForm("the zeros of its slope have no exact form")
    return roots


def _roots_in_exponential(slope: sp.Expr, free: Sequence[sp.Symbol]) -> list[sp.Expr]:
    """The zeros of a sum of exponentials with rational rates, which are powers of one of them."""
    x, u = free[0], sp.Dummy()
    rates = {power: power.exp.diff(x) for power in slope.atoms(sp.exp) if power.has(x)}
    if len(free) == 1 and rates and all(rate.is_Rational for rate in rates.values()):
        unit = sp.gcd_list([*rates.values()])
        in_u = slope.xreplace({p: p.xreplace({x: 0}) * u ** (r / unit) for p, r in rates.items()})
        if not in_u.has(x) and in_u.is_rational_function(u):
            roots = _roots(sp.together(in_u).as_numer_denom()[0], u, (sp.S.Zero, sp.oo))
            return [sp.log(root) / unit for root in roots if root != 0]
    raise NoClosedForm("its slope is not a polynomial")
