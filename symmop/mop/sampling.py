"""Random draws from MoPs, and the distribution function and its inverse, all in floats.

A spline without negative weights is a mixture of B-splines, and is sampled as one. Any other MoP is
sampled by inverting its distribution function.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import sympy as sp

from symmop.core.boxes import by_value, compare, is_infinite, rank
from symmop.core.columns import Columns, Floats, Indices
from symmop.core.numbers import to_float
from symmop.mop.polynomial.horner import CellTable, cell_table
from symmop.mop.polynomial.local_form import FractionArray, LocalPatch
from symmop.mop.polynomial.piece import highest_degrees
from symmop.mop.spline.basis import Basis
from symmop.mop.spline.evaluate import sweep
from symmop.mop.spline.tensor_product import Spline

if TYPE_CHECKING:
    from symmop.mop.mop import MoP

#: Draws one variable for each row, from the columns of the others, the row count and a generator.
Sampler: TypeAlias = Callable[[Columns, int, "np.random.Generator"], Floats]

_ROWS = 4096  # at a time, since each holds a mass for every interval
_STEPS = 1100  # enough to bisect down to the smallest float


def solve(
    excess: Callable[[Floats, Indices], tuple[Floats, Floats]], low: Floats, high: Floats
) -> Floats:
    """Find the zero of an increasing function in each bracket, by Newton's method or bisection.

    `excess(x, rows)` gives the values and the slopes at x for those rows. An infinite end is first
    replaced by a point beyond the zero. If there is none, the result is NaN.
    """
    low, high = low.copy(), high.copy()
    center = np.select([np.isfinite(low), np.isfinite(high)], [low, high], 0.0)
    for outward, end in ((-1, low), (1, high)):
        rows, step = np.flatnonzero(np.isinf(end)), 1.0
        while rows.size and step < 1e300:
            end[rows] = center[rows] + outward * step
            rows, step = rows[outward * excess(end[rows], rows)[0] < 0], 3 * step
        end[rows] = np.nan
    roots, rows = (low + high) / 2, np.arange(len(low))
    for _ in range(_STEPS):
        if not rows.size:
            break
        x = roots[rows]
        value, slope = excess(x, rows)
        below = low[rows] = np.where(value < 0, x, low[rows])
        above = high[rows] = np.where(value < 0, high[rows], x)
        with np.errstate(all="ignore"):
            newton = np.where(value == 0, x, x - value / slope)
        is_root = (value == 0) | ((newton == x) & np.isfinite(slope))  # A pole also gives no step.
        is_safe = ((below < newton) & (newton < above)) | is_root
        roots[rows] = np.where(is_safe, newton, (below + above) / 2)
        rows = rows[np.abs(roots[rows] - x) > 2 * np.spacing(np.abs(x))]
    return roots


def draw(mop: MoP, name: str, columns: Columns, size: int, rng: np.random.Generator) -> Floats:
    """Draw one value of a variable per row, in proportion to a MoP that is nowhere negative.

    The columns hold the other variables. A row at which the MoP is 0 throughout gives NaN.
    """
    sample, values = mop.sampler(name), np.empty(size)
    for start in range(0, size, _ROWS):
        rows = slice(start, min(start + _ROWS, size))
        chunk = {other: column[rows] for other, column in columns.items()}
        values[rows] = sample(chunk, rows.stop - start, rng)
    return values


def _choose(masses: Floats, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """Pick one column of each row, with probability proportional to its mass.

    Also return a uniform draw between 0 and the mass of that column, or NaN if the row has no mass.
    """
    running = np.cumsum(masses, axis=1)
    levels = rng.random(len(masses)) * running[:, -1]
    chosen = (running[:, :-1] <= levels[:, None]).sum(axis=1)
    rows = np.arange(len(masses))
    left_over = levels - running[rows, chosen] + masses[rows, chosen]
    return chosen, np.where(running[:, -1] > 0, left_over, np.nan)


def mixture_sampler(spline: Spline, name: str) -> Sampler:
    """Sample a spline as a mixture: pick a B-spline by its share of the mass, then draw from it."""
    basis = spline.bases[name]
    integrals = np.array(basis.integrals, dtype=float)

    def sample(columns: Columns, size: int, rng: np.random.Generator) -> Floats:
        weights = sweep(spline.bases, spline.cores, columns, size, left_open=[name])
        chosen, left_over = _choose(weights * integrals, rng)
        return np.where(np.isnan(left_over), np.nan, _from_bsplines(basis, chosen, rng))

    return sample


def _from_bsplines(basis: Basis, chosen: Indices, rng: np.random.Generator) -> Floats:
    """A B-spline is the density of a uniformly random convex combination of its knots.

    That is Curry and Schoenberg's theorem. Extended B-splines reach beyond the domain. A draw
    that falls there is made again.
    """
    origin, width = basis.knots[0], to_float(basis.knots[-1] - basis.knots[0])
    knots = np.array([to_float(knot - origin) for knot in basis.knot_vector])
    values, rows = np.empty(len(chosen)), np.arange(len(chosen))
    while rows.size:
        shares = rng.dirichlet(np.ones(basis.order + 1), rows.size)
        values[rows] = (shares * knots[chosen[rows, None] + np.arange(basis.order + 1)]).sum(axis=1)
        rows = rows[(values[rows] < 0) | (values[rows] > width)]
    return np.minimum(to_float(origin) + values, to_float(basis.knots[-1]))


def inverse_cdf_sampler(mop: MoP, name: str) -> Sampler:
    """Sample by inversion: pick an interval by its mass, then solve F(x) = u within it.

    The masses come from Gauss-Legendre quadrature, which is exact for these polynomials.
    """
    axis, function = mop.axis(name), mop.lambdify()
    along = rank([box for box, _ in mop.pieces])[0][axis]
    cuts = np.array([to_float(cut) for cut in along if not is_infinite(cut)])
    degree = highest_degrees(mop.pieces)[axis]
    nodes, weights = np.polynomial.legendre.leggauss(degree // 2 + 1)

    def sample(columns: Columns, size: int, rng: np.random.Generator) -> Floats:
        def density(x: Floats, rows: Indices) -> Floats:
            return function(*(x if n == name else columns[n][rows] for n in mop.names))

        def mass(low: Floats, high: Floats, rows: Indices) -> Floats:
            half = (high - low) / 2
            terms = zip(nodes, weights, strict=True)
            return half * sum(w * density(low + half * (1 + node), rows) for node, w in terms)

        masses = mass(cuts[:-1], cuts[1:], np.arange(size)[:, None]).clip(0)
        chosen, target = _choose(np.broadcast_to(masses, (size, len(cuts) - 1)), rng)
        low, found = cuts[chosen], np.flatnonzero(~np.isnan(target))

        def excess(x: Floats, subset: Indices) -> tuple[Floats, Floats]:
            rows = found[subset]
            return mass(low[rows], x, rows) - target[rows], density(x, rows)

        values = np.full(size, np.nan)
        values[found] = solve(excess, low[found], cuts[chosen + 1][found])
        return values

    return sample


def cdf_table(patches: Sequence[LocalPatch]) -> CellTable:
    """F(x), the integral up to x, worked out exactly and then tabulated."""
    return cell_table(_integrals(patches), [sp.oo])


def sf_table(patches: Sequence[LocalPatch]) -> CellTable:
    """The survival function 1 - F(x). Subtracting before rounding keeps small tails accurate."""
    rest = [LocalPatch(box, c.affine(-sp.S.One, sp.S.One)) for box, c in _integrals(patches)]
    below = LocalPatch(((-sp.oo, rest[0].box[0][0]),), FractionArray.of([1]))
    return cell_table([below, *rest], [sp.oo])


def _integrals(patches: Sequence[LocalPatch]) -> Iterator[LocalPatch]:
    """The pieces of F, from the lowest edge up. F is constant across gaps and beyond the top."""
    mass, reached = sp.S.Zero, None
    for patch in sorted(patches, key=lambda patch: by_value(patch.box[0][0])):
        ((low, high),) = patch.box
        if reached is not None and compare(reached, low) < 0:
            yield LocalPatch(((reached, low),), FractionArray.of([mass]))
        integral = patch.coefficients.antiderivative().affine(high - low, mass)
        yield LocalPatch(patch.box, integral)
        mass, reached = integral.value([sp.S.One]), high
    yield LocalPatch(((reached, sp.oo),), FractionArray.of([mass]))


def quantiles(
    tail: CellTable, sign: int, pdf: Callable[[Floats], Floats], levels: Floats, slack: Floats
) -> Floats:
    """The least x at which a tail reaches each level: F for `sign` 1, and 1 - F for `sign` -1.

    A cut at which the tail falls short by at most `slack` counts as reaching the level.
    """
    (cuts,), goals = tail.edges, sign * levels
    reached = np.maximum.accumulate(sign * tail(cuts))
    above = np.searchsorted(reached, goals - slack).clip(1, len(cuts) - 1)

    def excess(x: Floats, rows: Indices) -> tuple[Floats, Floats]:
        gap = sign * tail(x) - goals[rows]
        return np.where(np.abs(gap) <= np.spacing(levels[rows]), 0, gap), pdf(x)

    roots = solve(excess, cuts[above - 1], cuts[above])
    return np.where(reached[above] <= goals, cuts[above], roots)
