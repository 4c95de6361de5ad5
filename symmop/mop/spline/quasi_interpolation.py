"""Quasi-interpolation: turn a smooth conditional into a spline that is proper by construction.

With N_j the parents' B-splines, which sum to 1, and D_i the child's, each scaled to mass 1,

    f(x | y) = sum_j N_j(y) sum_i a_ij D_i(x)

is non-negative and has mass 1 for every y as soon as each column a_.j lies on the simplex. The
weights are read off the conditional at the Greville points, so no linear system is solved.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate

import numpy as np

from symmop.core.columns import Columns, Floats
from symmop.core.limits import require
from symmop.core.numbers import to_floats
from symmop.core.states import States
from symmop.mop.spline.basis import Basis
from symmop.mop.spline.rounding import round_finely
from symmop.mop.spline.tensor_product import Core, Spline

DENOMINATOR = 2**24
_SHARPENING_PASSES = 4
_POINTS_PER_CALL = 256


def quasi_interpolate_cdf(
    cdf: Callable[[Floats, Columns], Floats],
    child: str,
    bases: Mapping[str, Basis],
    states: States,
    denominator: int = DENOMINATOR,
) -> Spline:
    """Make a spline from the cdf F of a continuous child.

    The weights start from a_ij = F(e_i+1 | g_j) - F(e_i | g_j), where the g are the parents'
    Greville points and the e are `cell_edges`. `cdf(edges, parents)` returns one row for each
    parent point and one column for each edge. Mass beyond the child's domain goes to its end cells.
    No weight is less than 1 / `denominator`.

    >>> from symmop.mop.spline.basis import Basis
    >>> uniform = lambda edges, parents: edges[None, :] / 2
    >>> spline = quasi_interpolate_cdf(uniform, "x", {"x": Basis((0, 1, 2), 3)}, {})
    >>> spline.evaluate({"x": np.array([0.25, 1.5])}).round(5)
    array([0.5, 0.5])
    """
    basis = replace(bases[child], normalized=True, constant_extension=False)
    parents = {name: _as_parent(other) for name, other in bases.items() if name != child}
    edges = cell_edges(basis)

    def masses(points: Columns) -> Floats:
        return masses_between(cdf(edges, points))

    target = _tabulate(masses, child, basis.size, parents, states, denominator)
    weights = round_finely(_sharpen(target, parents, _cell_masses(basis, edges)), denominator)
    core = Core((*parents, *states, child), weights, denominator)
    return Spline({child: basis, **parents}, [core], dict(states))


def quasi_interpolate_probabilities(
    probabilities: Callable[[Columns], Floats],
    child: str,
    bases: Mapping[str, Basis],
    states: States,
    denominator: int = DENOMINATOR,
) -> Spline:
    """Make a spline from the probabilities P of a discrete child, starting from a_ij = P(i | g_j).

    `probabilities(parents)` returns one row for each parent point and one column for each of the
    child's states.
    """
    parents = {name: _as_parent(basis) for name, basis in bases.items()}
    discrete = {name: labels for name, labels in states.items() if name != child}
    size = len(states[child])
    target = _tabulate(probabilities, child, size, parents, discrete, denominator)
    weights = round_finely(_sharpen(target, parents, np.eye(size)), denominator)
    return Spline(parents, [Core((*parents, *discrete, child), weights, denominator)], dict(states))


def cell_edges(basis: Basis) -> Floats:
    """Cut the domain into one cell for each B-spline, as wide as that spline's integral."""
    widths = _as_parent(basis).integrals
    # Summed in floats, one far knot would wipe out all the narrow cells after it.
    return to_floats(accumulate(widths, initial=basis.breaks[0]))


def masses_between(levels: Floats) -> Floats:
    """Each cell's mass, from rows of a cdf at the edges. The end cells take all that is beyond."""
    return np.diff(levels[:, 1:-1], axis=1, prepend=0.0, append=1.0)


def collocation_points(basis: Basis) -> Floats:
    """The points at which a function of a parent is sampled: the Greville points.

    At a jump two of them coincide, so each is moved a little towards its own side.
    """
    points = to_floats(basis.greville)
    for left in np.flatnonzero(np.diff(points[1:-1]) == 0) + 1:
        points[left : left + 2] += (points[[left - 1, left + 2]] - points[left]) / 10
    return points


@lru_cache(maxsize=64)
def _as_parent(basis: Basis) -> Basis:
    """One object for all the children of a variable, so that they share its polynomials."""
    return replace(basis, normalized=False, constant_extension=True)


def _tabulate(
    function: Callable[[Columns], Floats],
    child: str,
    size: int,
    bases: Mapping[str, Basis],
    states: States,
    denominator: int,
) -> Floats:
    """Evaluate a function of the parents on the grid of Greville points and states."""
    continuous = {name: collocation_points(basis) for name, basis in bases.items()}
    axes: Columns = {**continuous, **{name: np.arange(len(s)) for name, s in states.items()}}
    shape = [len(points) for points in axes.values()]
    count = math.prod(shape)
    way_out = "use fewer parents or fewer pieces"
    require("tensor_cells", count * size, f"the conditional of {child!r}", way_out)
    table = np.empty((count, size))
    for start in range(0, count, _POINTS_PER_CALL):
        rows = np.arange(start, min(start + _POINTS_PER_CALL, count))
        indices = np.unravel_index(rows, shape or [1])
        table[rows] = function({n: axes[n][i] for n, i in zip(axes, indices, strict=False)})
    # Single precision halves the work, and resolves as much as the usual rounding that follows.
    kind = np.float32 if denominator <= DENOMINATOR else float
    return np.maximum(table, 1e-3 / denominator).reshape(*shape, size).astype(kind, copy=False)


def _sharpen(target: Floats, parents: Mapping[str, Basis], cell_masses: Floats) -> Floats:
    """Undo the blur of the bases, by Gold's ratio method: a <- a * target / blurred(a).

    A spline is smoother than its coefficients, so the target itself would give a density
    that is too wide. Dividing, unlike solving the linear system, keeps every weight positive.
    """
    blurs = [b.matrix(collocation_points(b)).astype(target.dtype) for b in parents.values()]
    weights, cell_masses = target, cell_masses.astype(target.dtype)
    for _ in range(_SHARPENING_PASSES):
        blurred = weights @ cell_masses.T
        for axis, blur in enumerate(blurs):
            stacked = blurred.reshape(math.prod(target.shape[:axis]), len(blur), -1)
            blurred = (blur @ stacked).reshape(target.shape)
        weights = weights * target / blurred
        weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def _cell_masses(basis: Basis, edges: Floats) -> Floats:
    """The matrix of the mass that D_i (a column) puts in each cell (a row), by Gauss's rule."""
    cuts = np.union1d(edges[1:-1], to_floats(basis.breaks))
    widths = np.diff(cuts)
    nodes, weights = np.polynomial.legendre.leggauss(basis.order)
    parts = sum(
        basis.matrix(cuts[:-1] + widths * (node + 1) / 2) * (widths * weight / 2)[:, None]
        for node, weight in zip(nodes, weights, strict=True)
    )
    masses = np.zeros((basis.size, basis.size))
    np.add.at(masses, np.searchsorted(edges[1:-1], cuts[:-1], side="right"), parts)
    return masses
