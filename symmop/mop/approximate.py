"""A known density as a MoP: by Taylor series (Shenoy and West 2011) or Lagrange (Shenoy 2012)."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import sympy as sp
from sympy import QQ

from symmop.core.boxes import Span, box_text, intersect, point_in
from symmop.core.columns import Floats
from symmop.core.derivation.steps import Derivation, Recorder, Step
from symmop.core.display.text import text
from symmop.core.errors import ModelError, unknown
from symmop.core.limits import require
from symmop.core.numbers import rational, to_float
from symmop.core.timeout import in_time
from symmop.core.variables import Variable
from symmop.mop.density import Density
from symmop.mop.known_density import (
    KnownDensity,
    derivatives_of,
    rational_edge,
    read_density,
    taylor_coefficients,
    values_at,
)
from symmop.mop.mop import MoP
from symmop.mop.nonnegativity import find_negative
from symmop.mop.polynomial.interpolation import Chebyshev, Exact, on_box
from symmop.mop.polynomial.piece import Piece
from symmop.mop.quadrature import Mesh, Samples
from symmop.mop.quotient import series_call
from symmop.mop.spline.truncated_powers import checked_knots, checked_order

_SOURCES = {"lagrange": "Shenoy (2012)", "taylor": "Shenoy and West (2011)"}
_DIGITS = 12  # kept of an irrational number, and one more for each order
_FAINTEST = 40  # powers of ten below the peak; a tail beyond that keeps fewer digits
_TOLERANCE = 0.02  # on the total miss; once knots must be added, the aim is a tenth of it
_MOST_HALVINGS = 256


class _Polynomial(NamedTuple):
    """The polynomial for one interval.

    `numbers` are the exact values or Taylor coefficients that it was made from. `plain` is the
    polynomial as computed, and `piece` is the same after it has been raised to be non-negative.
    """

    numbers: list[sp.Expr]
    plain: Piece
    piece: Piece


class _Trial(NamedTuple):
    """A polynomial, with its `values` at the nodes of a quadrature and the true `samples` there.

    With z in standard deviations from the mean, the `miss` is the integral of |p - f| (1 + z^2).
    That bounds what this polynomial adds to the error of a probability, the mean and the variance.
    """

    part: _Polynomial
    samples: Samples
    values: Floats
    miss: float


def approximate(
    density: object,
    variable: Variable | None = None,
    knots: Sequence[sp.Expr | float | str] = (),
    order: int | None = None,
    method: str | None = None,
) -> Density:
    """A polynomial between each two knots, scaled to integrate to 1.

    ``density`` is a formula, which need not be normalised; a ``sympy.stats`` variable; one of
    symmop's distributions; or, for "lagrange" only, a frozen SciPy distribution. The knots of a
    distribution are cut back to its support.

    With both an ``order`` and a ``method``, the result is what was asked for, however poor.
    Otherwise they default to 6 and "lagrange", and knots are added where it would be off by more
    than about 1%. Either way, its ``error`` is the most by which a probability is off.

    "lagrange" interpolates at each piece's rationalised Chebyshev points, and "taylor" takes the
    series at its midpoint. Irrational values are rounded to 12 + order digits, so the result
    is rational. An interpolant that dips below 0 is raised by a constant. A Taylor series is left
    as it is, and may go negative: see ``.is_proper``.

    >>> x = sp.Symbol("x")
    >>> bell = sm.approximate(sp.exp(-(x**2) / 2), x, knots=[-3, -1, 1, 3], order=6)
    >>> bell.mop.integrate(), round(float(bell.pdf(0)), 2), bell.error < 0.001
    (1, 0.4, True)
    """
    is_fixed = order is not None and method is not None
    method = "lagrange" if method is None else method
    if not isinstance(method, str) or method not in _SOURCES:
        raise ModelError(unknown("method", method, _SOURCES))
    order = checked_order(6 if order is None else order, "clamped")
    cuts = [rational_edge(knot) for knot in checked_knots(knots, 1)]
    require("pieces", len(cuts) - 1, "the approximation", "use fewer knots")
    known = read_density(density, variable)
    if method == "taylor" and known.formula is None:
        raise ModelError("a SciPy distribution has no formula to expand; use method='lagrange'")
    spans = [span for ends in pairwise(cuts) if (span := intersect(ends, known.support))]
    if not spans:
        raise ModelError(f"the knots lie outside the support, {box_text((known.support,))}")
    mesh = known.mesh((spans[0][0], spans[-1][1]))
    mesh.require_density()
    make = _polynomial_builder(known, order, method, peak=mesh.highest(map(point_in, spans)))
    attempt = partial(_trial, make, mesh)
    trials = [*map(attempt, spans)]
    if not is_fixed and not _total_miss(trials) <= _TOLERANCE:
        trials = _refine(trials, attempt)
    run = partial(_normalize, known.formula, [trial.part for trial in trials], method)
    title = f"A density of {known.variable.name} by {method.title()} polynomials"
    return Density.trusted(run(), derivation=Derivation(title, run), error=_total_variation(trials))


def _polynomial_builder(
    known: KnownDensity, order: int, method: str, peak: sp.Expr
) -> Callable[[Span], _Polynomial]:
    """The function that gives the polynomial on a span."""

    def interpolant(span: Span) -> _Polynomial:
        numbers = values_at(known, [at for (at,) in scheme.points((span,))])
        row = scheme.coefficients(_round(numbers, _DIGITS + order, peak))
        piece = Piece((span,), on_box(row, (span,), (known.variable,)))
        return _Polynomial(numbers, piece, _raise_to_zero(piece))

    def series(span: Span) -> _Polynomial:
        numbers = taylor_coefficients(known, derivatives, span)
        row = _round(numbers, _DIGITS + order, peak)
        piece = Piece((span,), on_box(row, (span,), (known.variable,)))
        return _Polynomial(numbers, piece, piece)

    if method == "lagrange":
        scheme = Chebyshev(order, 1)
        return interpolant
    what = f"a Taylor series of order {order}, which method='lagrange' would not need,"
    derivatives = in_time(partial(derivatives_of, known, order), what, "formula_seconds")
    return lambda span: in_time(partial(series, span), what, "formula_seconds")


def _trial(make: Callable[[Span], _Polynomial], mesh: Mesh, span: Span) -> _Trial:
    part = make(span)
    samples = mesh.on(span, cells=len(part.numbers))
    poly = part.piece.poly.shift(mesh.origin).quo_ground(sp.Rational(mesh.mass))
    shifted = Piece(((span[0] - mesh.origin, span[1] - mesh.origin),), poly)
    values = MoP.from_pieces([shifted], *poly.gens).lambdify()(samples.nodes)
    misses = np.abs(values - samples.density) * (1 + mesh.scores(samples.nodes) ** 2)
    return _Trial(part, samples, values, float(samples.weights @ misses))


def _total_miss(trials: Sequence[_Trial]) -> float:
    return sum(trial.miss for trial in trials)


def _refine(trials: Sequence[_Trial], attempt: Callable[[Span], _Trial]) -> list[_Trial]:
    """Halve the interval with the largest error until the total error is small."""
    trials = [*trials]
    for _ in range(_MOST_HALVINGS):
        if _total_miss(trials) <= _TOLERANCE / 10:
            break
        worst = int(np.argmax([trial.miss for trial in trials]))
        ((low, high),) = trials[worst].part.piece.box
        middle = (low + high) / 2
        trials[worst : worst + 1] = attempt((low, middle)), attempt((middle, high))
    mass = sum(float(trial.samples.weights @ trial.samples.density) for trial in trials)
    # The mass changes only if the finer pieces have found something that the mesh had missed.
    if not _total_miss(trials) + abs(mass - 1) <= _TOLERANCE:
        raise ModelError(
            f"the density changes too quickly for {len(trials)} polynomials to follow it to 2%; "
            "give more knots, or give both order= and method= to take the polynomials as they come"
        )
    return trials


def _total_variation(trials: Sequence[_Trial]) -> float:
    """The total variation distance: half the integral of |p - f|, with both of mass 1."""
    columns = [(t.samples.weights, t.values, t.samples.density) for t in trials]
    weights, ours, truth = np.concatenate(columns, axis=1)
    # Polynomials that missed the whole density are too small for floats.
    ours = ours / mass if (mass := weights @ ours) > 0 else -truth / (weights @ truth)
    return float(weights @ np.abs(ours - truth / (weights @ truth)) / 2)


def _normalize(
    formula: sp.Expr | None,
    parts: Sequence[_Polynomial],
    method: str,
    record: Recorder | None = None,
) -> MoP:
    """Join the polynomials into one MoP and divide it by its integral."""
    mop = MoP.from_pieces([part.piece for part in parts], *parts[0].piece.poly.gens)
    mass: sp.Expr = mop.integrate()
    if mass <= 0:
        raise ModelError(
            f"the polynomials integrate to {text(mass)}, so they cannot be scaled to a density; "
            "put the knots closer together, around where the density lives"
        )
    result = mop / mass
    if record:
        if formula is not None:
            record(Step("given", "f", formula))
        steps = [_step(method, f"p{k}", formula, part) for k, part in enumerate(parts, 1)]
        for step in [*steps, _join(steps, parts, mop, method)]:
            record(step)
        record(Step("normalize", "density", result, {"p": mop}, note=f"the mass was {text(mass)}"))
    return result


def _raise_to_zero(piece: Piece) -> Piece:
    """The piece plus a power of 2 that lifts it to 0, if it dips below.

    The density is not negative, so the dip is within the error of the interpolation.
    """
    raised = piece
    while witness := find_negative(MoP.from_pieces([raised], *piece.poly.gens)).witness:
        dip = -piece.poly(*witness.values())
        lift = sp.Integer(2) ** (dip.p.bit_length() - dip.q.bit_length() + 1)
        raised = Piece(piece.box, piece.poly.add_ground(lift / 2 if lift / 2 >= dip else lift))
    return raised


def _round(row: Sequence[sp.Expr], digits: int, peak: sp.Expr) -> Exact:
    """Convert numbers to QQ. Irrational ones are rounded to `digits` digits of the largest."""
    if not all(number.is_Rational for number in row):
        floats = [number.evalf(digits + 5) for number in row]
        largest = max(*map(abs, floats), peak / 10**_FAINTEST)
        unit = sp.Integer(10) ** (math.ceil(sp.log(largest).evalf() / math.log(10)) - digits)
        row = [sp.Integer(number / unit + sp.sign(number) / 2) * unit for number in floats]
    return np.array([QQ.from_sympy(sp.Rational(number)) for number in row])


def _step(method: str, name: str, formula: sp.Expr | None, part: _Polynomial) -> Step:
    """The step of the derivation that makes one polynomial."""
    row, piece, _ = part
    (x,), ((low, high),), order = piece.poly.gens, piece.box, len(row)
    if formula is None:
        note = f"on {box_text(piece.box)}: interpolation of SciPy's floats at {order} points"
        return Step("given", name, piece.poly.as_expr(), note=note)
    details: dict[str, object]
    if method == "taylor":
        middle, half = point_in((low, high)), (high - low) / 2
        result = sp.Add(*(c / half**k * (x - middle) ** k for k, c in enumerate(row)))
        details = {"point": {x.name: middle}, "degree": order - 1}
        note = series_call("f", {x.name: middle}, order)
    else:
        result, points = piece.poly.as_expr(), tuple(Chebyshev(order, 1).points(piece.box))
        pairs = zip(points, row, strict=True)
        misses = (abs(piece.poly(*at) - value).evalf(3) for at, value in pairs)
        tolerance = rational(2 * to_float(max(misses)))
        details = {"variables": (x.name,), "points": points, "tolerance": tolerance}
        note = f"interpolation at {order} rationalised Chebyshev points"
    note = f"on {box_text(piece.box)}: {note}"
    return Step(method, name, result, {"f": formula}, None, details, _SOURCES[method], note)


def _join(steps: Sequence[Step], parts: Sequence[_Polynomial], mop: MoP, method: str) -> Step:
    """The step that puts the polynomials together, with how far rounding may have moved each."""
    (x,), lifts, tolerances = mop.variables, [], []
    for step, (_, plain, piece) in zip(steps, parts, strict=True):
        ((low, high),) = piece.box
        # With the piece's own coordinate in [-1, 1], the coefficients bound the rounding.
        local = {x: point_in((low, high)) + x * (high - low) / 2}
        rounding = (step.result - plain.poly.as_expr()).xreplace(local).as_poly(x)
        tolerances.append(rational(2 * to_float(sum(abs(c).evalf(3) for c in rounding.coeffs()))))
        lifts.append((piece.poly - plain.poly).as_expr())
    boxes = [{x.name: part.piece.box[0]} for part in parts]
    note = f"from numbers rounded to {_DIGITS + len(parts[0].numbers)} digits where irrational"
    note += "" if method == "taylor" else "; a piece that dips below 0 is raised by a constant"
    details = {"boxes": boxes, "lifts": lifts, "tolerances": tolerances}
    return Step("join", "p", mop, {s.name: s.result for s in steps}, None, details, note=note)
