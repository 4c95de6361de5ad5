"""Limits. SymPy finds them for typical values of the parameters, so we look for exceptions."""

from collections.abc import Iterator
from itertools import combinations, islice, product

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.series.gruntz import mrv_leadterm

from symmop.core.intervals import enclose, interval_context
from symmop.verify.equality.assumptions import in_signed_symbols
from symmop.verify.equality.case_split import CALCULUS, SignRegion, branches
from symmop.verify.equality.cells import Point, points_in
from symmop.verify.equality.feasibility import admits
from symmop.verify.equality.search import find_point

NOT_SMOOTH = (sp.Piecewise, sp.Abs, sp.Max, sp.Min, sp.Heaviside, sp.floor)
_FAR = (sp.Integer(10) ** 40, sp.exp(10**12))  # A logarithm needs the second.
_BITS = 1024
_RANGES = {sp.sin: [-1, 1], sp.cos: [-1, 1], sp.tan: ["-inf", "inf"]}


def limit_of(
    formula: sp.Expr, x: sp.Symbol, point: sp.Expr, sides: str, known: Boolean
) -> sp.Expr | None:
    """SymPy's finite limit from the `sides` "+" and "-", if values nearby confirm it."""
    d = sp.Dummy("#", positive=True)
    ways = [point + (1 if side == "+" else -1) / d for side in sides]
    limits = set()
    for near in [d * sp.sign(point)] if point.is_infinite else ways:
        approach = formula.xreplace({x: near})
        forth, back = in_signed_symbols(known, approach)
        approach = _in_the_end(approach.xreplace(forth), d)
        if approach is None or _leaves_its_domain(approach, d):
            return None
        value = sp.limit(approach, d, sp.oo)
        if value.has(sp.Limit, sp.AccumBounds, sp.I, sp.oo, -sp.oo, sp.zoo, sp.nan):
            return None
        points = [*islice(points_in({}, approach.free_symbols - {d}), 4)]
        for at in [*points, *_exceptions(approach, d, points[0])]:
            if at is not None and at not in points and value.xreplace(at).has(sp.zoo, sp.nan):
                continue
            if at is None or not _dies_out((approach - value).xreplace(at), d):
                return None
        limits.add(value.xreplace(back))
    return limits.pop() if len(limits) == 1 else None


def _leaves_its_domain(formula: sp.Expr, d: sp.Symbol) -> bool:
    """Whether a root or a log is of a negative number for large d. SymPy goes on, with i."""
    roots = (power.base for power in formula.atoms(sp.Pow) if not power.exp.is_integer)
    parts = {*roots, *(call.args[0] for call in formula.atoms(sp.log))}
    return any(_leading(part, d).is_negative for part in parts if not part.has(*_RANGES))


def _leading(formula: sp.Expr, d: sp.Symbol) -> sp.Expr:
    """The coefficient of the term that is largest for large d."""
    while formula.has(d):
        formula = mrv_leadterm(formula, d)[0]
    return formula


def _dies_out(gap: sp.Expr, d: sp.Symbol) -> bool:
    """Whether a formula is near 0 for a very large d, whatever the phase of its oscillations."""
    waves = (w for w in gap.atoms(*_RANGES) if not sp.limit(w.args[0], d, sp.oo).is_finite)
    names = {wave: sp.Dummy() for wave in waves}
    box = {name: interval_context(_BITS).mpf(_RANGES[wave.func]) for wave, name in names.items()}
    bounds = (enclose(gap.xreplace(names), _BITS, box | {d: enclose(far, _BITS)}) for far in _FAR)
    return any(bound is not None and abs(bound).b < 1e-9 for bound in bounds)


def _exceptions(formula: sp.Expr, d: sp.Symbol, point: Point) -> Iterator[Point | None]:
    """Values of the parameters at and beside the zeros of each leading coefficient, for large d.

    SymPy gives 1 for (a d + 1)/(a d + 2), also if a = 0, and for (dᵃ + d⁹)/d⁹, also if a ≥ 9.
    ``None`` stands for a zero that may exist, but was not found.
    """
    parts = {part for part in _deciding_parts(formula, d) if part.free_symbols > {d}}
    for lead in {_leading(part, d) for part in parts}:
        if lead.is_number or lead.is_zero is False:
            continue
        if (zero := find_point([sp.Eq(lead, 0, evaluate=False)])) is not True:
            yield point | zero if zero else None
        for a in lead.free_symbols if zero is not True else ():
            others = {b: value for b, value in point.items() if b != a}
            for root in sp.solve(lead.xreplace(others), a):
                beside = (others | {a: at} for at in (root - 1, root / 2, root + 1))
                yield from (others | {a: root}, *(at for at in beside if admits({}, at)))
                if lead.free_symbols == {a} and others:  # The next term may vanish too.
                    deeper = _exceptions(formula.xreplace({a: root}), d, others)
                    yield from (at and at | {a: root} for at in deeper)


def _deciding_parts(formula: sp.Expr, d: sp.Symbol) -> Iterator[sp.Expr]:
    """The parts whose size decides a limit: arguments, and how fast one term outgrows another."""
    for part in sp.preorder_traversal(formula):
        if part.is_Function or part.is_Pow:
            yield part.args[0]
        # Terms with fixed exponents keep their order, unless a coefficient vanishes.
        powers = (p for p in part.atoms(sp.Pow, sp.exp) if p.free_symbols > {d})
        if any(power.exp.free_symbols for power in powers):
            rates = _growth_rates(part, d)
            yield from (a - b for a, b in combinations(rates, 2)) if part.is_Add else rates


def _growth_rates(formula: sp.Expr, d: sp.Symbol) -> set[sp.Expr]:
    """What log |formula| may be, but for a constant, as each sum is led by one term or another."""
    base, exponent = formula.as_base_exp()
    if not formula.has(d) or (formula.func in _RANGES and formula.args[0].is_polynomial(d)):
        return {sp.S.Zero}
    if formula.is_Add:
        return {rate for term in formula.args for rate in _growth_rates(term, d)}
    if formula.is_Mul:
        return {sp.Add(*rates) for rates in product(*(_growth_rates(f, d) for f in formula.args))}
    if exponent == 1 or exponent.has(d):
        return {exponent * sp.log(abs(base))}
    return {exponent * rate for rate in _growth_rates(base, d)}


def _in_the_end(formula: sp.Expr, d: sp.Symbol) -> sp.Expr | None:
    """The smooth formula that holds for all large d, unless that depends on another symbol."""
    if not formula.has(*NOT_SMOOTH):
        return None if formula.has(*CALCULUS) else formula
    parts = [*branches(formula, SignRegion({d.name: (sp.S.Zero, sp.oo)}))]
    last = [smooth for region, smooth in parts if region.cell[d.name][1] is sp.oo]
    return last[0] if len(last) == 1 and not last[0].has(*NOT_SMOOTH, *CALCULUS) else None
