"""Checking the lines of working under an integral. The antiderivatives are only differentiated.

A line says what is integrated on one region, and what that gives. If each line is right, if their
integrands add up to the inputs, and if their values add up to the result, the step is right.
"""

from collections.abc import Iterator

import sympy as sp

from symmop.core.derivation.terms import (
    Between,
    CompletedSquare,
    Line,
    RegionTerm,
    Sifting,
    exponent_of,
)
from symmop.core.display.text import text
from symmop.core.intervals import decide_sign
from symmop.gaussian.weight_expr import square_root
from symmop.verify.derivation.calculus import CannotCheck
from symmop.verify.derivation.inverses import with_consequences
from symmop.verify.derivation.partition import Cell, in_one_ring, is_zero, same, value_at
from symmop.verify.derivation.pieces import (
    Pieces,
    RegionPiece,
    multiply,
    pieces_of,
    region_of,
    with_values,
)
from symmop.verify.equality.feasibility import has_no_solution
from symmop.verify.verdict import PROVED, Verdict

_SMOOTH = (sp.exp, sp.log, sp.erf, sp.erfc)


def integrand_of(line: Line, x: sp.Symbol) -> Pieces:
    """The part of the whole integrand that a line deals with."""
    return multiply(pieces_of(line.term), [RegionPiece(sp.S.One, _range(line, x))])


def value_of(line: Line, x: sp.Symbol) -> Pieces:
    """The part of the whole integral that a line gives."""
    if not isinstance(line, Sifting):
        return pieces_of(line.term._replace(value=line.value))
    rest = pieces_of(RegionTerm(line.value, line.term.condition, line.term.deltas[1:]))
    return [with_values(piece, {x: line.root}) for piece in rest]


def half_open(function: Pieces, x: sp.Symbol) -> Pieces:
    """A function with the same integral over x, in which each range of x is [low, high)."""

    def bounds(piece: RegionPiece) -> Cell:
        if any(delta.has(x) for delta in piece.deltas):
            return piece.bounds
        return frozenset(
            (f, _slope(f, x) < 0 if f.has(x) else strict) for f, strict in piece.bounds
        )

    return [piece._replace(bounds=bounds(piece)) for piece in function]


def _slope(form: sp.Expr, x: sp.Symbol) -> int:
    factors = sp.Mul.make_args(sp.diff(form, x))
    # One over a root is positive wherever it has a value.
    signed = (f for f in factors if not (f.is_Pow and f.exp == -sp.S.Half and not f.has(x)))
    if not (sign := decide_sign(sp.Mul(*signed))):
        raise CannotCheck(f"{text(form)} is not linear in {text(x)}")
    return sign


def _range(line: Line, x: sp.Symbol) -> Cell:
    gaps = (x - line.low, line.high - x) if isinstance(line, Between) else ()
    return frozenset((sp.expand(gap), True) for gap in gaps if not gap.has(sp.oo))


def check_line(line: Line, x: sp.Symbol, known: Pieces) -> Iterator[Verdict]:
    """The verdicts on all that one line claims."""
    region = multiply(region_of(line.term.condition), known)

    def equal(claim: sp.Expr, actual: sp.Expr, reason: str, where: Pieces = region) -> Verdict:
        if actual.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.Limit, sp.AccumBounds):
            return Verdict("undecided", "an integral could not be shown to be finite")
        verdict = same(pieces_of(claim), pieces_of(actual), where)
        return (
            Verdict("refuted", reason, verdict.witness) if verdict.status == "refuted" else verdict
        )

    if isinstance(line, Sifting):
        delta = line.term.deltas[0]
        jacobian = _slope(delta, x) / sp.diff(delta, x)
        is_root = not line.root.has(x) and is_zero(delta.xreplace({x: line.root}))
        if not is_root or line.jacobian != jacobian or line.value.has(x):
            yield Verdict("refuted", "the root or the Jacobian of a delta is wrong", {})
        where = [with_values(piece, {x: line.root}) for piece in region]
        sifted = value_at(line.term.value, x, line.root, 1) * jacobian
        yield equal(line.value, sifted, "a substitution is wrong", where)
    elif sp.Tuple(line.term.condition, *line.term.deltas, *line[2:5]).has(x):
        yield Verdict("refuted", f"the limits or the value of an integral depend on {text(x)}", {})
    elif isinstance(line, CompletedSquare):
        mean, variance = _peak(exponent_of(terms_in(line.term.value)[0]), x)
        yield equal(line.mean, mean, "the square is not completed rightly")
        yield equal(line.variance, variance, "the square is not completed rightly")
        yield equal(line.value, _over_the_line(line.term.value, x), "a normal integral is wrong")
    else:
        inside = multiply(region, [RegionPiece(sp.S.One, _range(line, x))])
        yield _is_ordered(line, region)
        if _holds_as_polynomials(line, x):
            return
        yield _is_smooth(line, x, inside)
        slope = sp.diff(line.antiderivative, x)
        yield equal(slope, line.term.value, "an antiderivative is wrong", inside)
        ends = _end(line, x, line.high, 1, region) - _end(line, x, line.low, -1, region)
        yield equal(line.value, ends, "the limits are not put in rightly")


def _never(where: Pieces, *forms: sp.Expr, strict: bool = False) -> bool:
    cells = (piece.bounds.union((form, strict) for form in forms) for piece in where)
    return all(has_no_solution(cell) or not with_consequences(cell) for cell in cells)


def _is_ordered(line: Between, region: Pieces) -> Verdict:
    low, high = line.low, line.high
    is_finite = not sp.Tuple(low, high).has(sp.oo, -sp.oo)
    if (
        low == sp.oo
        or high == -sp.oo
        or (is_finite and not _never(region, low - high, strict=True))
    ):
        return Verdict("undecided", "a lower limit may lie above its upper limit")
    return PROVED


def _holds_as_polynomials(line: Between, x: sp.Symbol) -> bool:
    """F' = f and F(high) - F(low) = value in a ring, which is far quicker than formulas."""
    if not (found := in_one_ring(x, line.term.value, *line[2:])):
        return False
    t, integrand, value, low, high, primitive = found
    ends = primitive.compose(t, high) - primitive.compose(t, low)
    return bool(primitive.diff(t) == integrand and ends == value)


def _is_smooth(line: Between, x: sp.Symbol, inside: Pieces) -> Verdict:
    """The theorem needs an antiderivative that is smooth between the limits."""

    def poles(formula: sp.Expr) -> set[sp.Expr]:
        bases = (p.base for p in formula.atoms(sp.Pow) if p.exp.is_negative)
        return {f.as_base_exp()[0] for b in bases for f in sp.Mul.make_args(sp.factor(b))}

    antiderivative = line.antiderivative
    moving = [part for part in antiderivative.atoms(sp.Function, sp.Pow) if part.has(x)]
    roots = [p.base for p in moving if p.is_Pow and not p.exp.is_Integer]
    positive = [*roots, *(part.args[0] for part in moving if isinstance(part, sp.log))]
    own = {pole for pole in poles(line.term.value) if not pole.has(x)}
    nonzero = (pole for pole in poles(antiderivative) - own if not pole.is_nonzero)
    is_smooth = (
        all(part.is_Pow or isinstance(part, _SMOOTH) for part in moving)
        and all(_never(inside, -argument) for argument in positive)
        and all(isinstance(pole, sp.exp) or _never(inside, pole, -pole) for pole in nonzero)
    )
    return PROVED if is_smooth else Verdict("undecided", "an antiderivative may not be continuous")


def _end(line: Between, x: sp.Symbol, end: sp.Expr, side: int, region: Pieces) -> sp.Expr:
    """The antiderivative at one end. At infinity, a falling exponential beats powers and logs."""
    if end not in (sp.oo, -sp.oo):
        return value_at(line.antiderivative, x, end, -side)
    tail, lasting = sp.Dummy(), sp.S.Zero

    def with_tail(step: sp.Expr) -> sp.Expr:
        return step.func(sp.oo * side * _slope(step.args[0], x)) + tail

    steps = {f: with_tail(f) for f in line.antiderivative.atoms(sp.erf, sp.erfc) if f.has(x)}
    for term in terms_in(line.antiderivative.xreplace(steps)):
        exponent = sp.expand(exponent_of(term)).as_poly(x)
        rest = sp.Mul(*(f for f in sp.Mul.make_args(term) if not isinstance(f, sp.exp)))
        if exponent is None or any(e.has(x) for e in rest.atoms(sp.exp)):
            raise CannotCheck("the limit of an antiderivative at infinity was not found")
        degree = max(exponent.degree(), 0)
        rate = exponent.LC() * side**degree
        falls = degree > 0 and all(has_no_solution([*p.bounds, (rate, False)]) for p in region)
        if not (falls or (term.has(tail) and degree < 2)):
            if degree:
                raise CannotCheck("an antiderivative may grow without bound")
            lasting += term
    far = sp.Dummy(positive=True)
    return sp.limit(lasting.xreplace({x: side * far}), far, sp.oo) if lasting.has(x) else lasting


def terms_in(formula: sp.Expr) -> list[sp.Expr]:
    """A formula multiplied out, with the arguments of functions and of powers left as they are."""
    if formula.is_Add:
        return [term for part in formula.args for term in terms_in(part)]
    terms = [sp.S.One]
    for factor in sp.Mul.make_args(formula):
        parts = terms_in(factor) if factor.is_Add else [factor]
        terms = [term * part for term in terms for part in parts]
    return terms


def _peak(exponent: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """The mean and the variance of exp(exponent): where its slope is 0, and -1 over its bend."""
    slope = sp.expand(sp.diff(exponent, x))
    bend = sp.cancel(sp.diff(slope, x))
    if bend.has(x) or bend.is_nonnegative:
        raise CannotCheck("a term is not a Gaussian in the variable")
    return sp.cancel(-slope.xreplace({x: 0}) / bend), -1 / bend


def _over_the_line(formula: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """∫ polynomial · exp(quadratic) · (at most one error function) dx.

    For X ~ N(m, v), Stein's lemma E[X g(X)] = m E[g(X)] + v E[g'(X)] lowers the degree. Then
    E[erf(aX + b)] = erf((am + b) / √(1 + 2a²v)).
    """
    total = sp.S.Zero
    for term in terms_in(formula) if formula != 0 else ():
        exponent = exponent_of(term)
        mean, variance = _peak(exponent, x)
        rest = sp.Mul(*(f for f in sp.Mul.make_args(term) if not isinstance(f, sp.exp)))
        steps = [f for f in sp.Mul.make_args(rest) if isinstance(f, sp.erf | sp.erfc) and f.has(x)]
        step = sp.Mul(*steps)
        poly = (rest / step).as_poly(x)
        if poly is None or len(steps) > 1:
            raise CannotCheck("a term is not a polynomial times a Gaussian")
        if lower := sp.quo(poly, sp.Poly(x, x)).as_expr() * step:
            total += _over_the_line((mean * lower + variance * lower.diff(x)) * sp.exp(exponent), x)
        if steps and _slope(step.args[0], x):
            spread = sp.sqrt(1 + 2 * step.args[0].diff(x) ** 2 * variance)
            step = step.func(step.args[0].xreplace({x: mean}) / spread)
        height = poly.TC() * step * sp.exp(exponent.xreplace({x: mean}))
        total += height * square_root(2 * sp.pi * variance)
    return total
