"""A conditional linear Gaussian network as a proper network of MoPs, and what that costs.

Each Gaussian variable gets one basis of quadratic B-splines, shared by its roles as a child and
as a parent. Its range and knots come from a fixed, partly widened sample of the network.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from symmop.core.columns import Columns, Floats
from symmop.core.errors import ModelError, listed, quoted, unknown
from symmop.core.limits import require
from symmop.core.states import given_text
from symmop.core.variables import Variable, by_name
from symmop.mop.spline.basis import Basis
from symmop.mop.spline.tensor_product import Spline
from symmop.network.gaussian_splines import MOST_IN_TENSOR, NormalSpline, compile_normal, slopes_at
from symmop.nodes.categorical import Categorical
from symmop.nodes.dag import Dag
from symmop.nodes.knots import bisect_knots, most_pieces
from symmop.nodes.logistic import Logistic
from symmop.nodes.node import Node
from symmop.nodes.normal import Normal
from symmop.nodes.on_lines import MixedConditional
from symmop.nodes.stand_in import StandIn

#: A number of pieces for all Gaussian variables, or a number for some by name.
Pieces: TypeAlias = int | Mapping[Variable, int] | None

#: The size of the pilot sample, which finds the ranges and the knots.
_PILOT_ROWS = 20_000
#: So many rows of the pilot sample are drawn with more noise, to explore the tails.
_WIDE_ROWS = 2000
#: Those rows multiply each standard deviation by this, and so reach out 5 or 6 of them.
_WIDE_SCALE = 1.6
#: Limits on the pieces of a variable. They are tried in turn, until the network can be queried.
_PIECE_LIMITS = (1024, 512, 256, 160, 96, 64, 48, 32, 24)
#: A variable gets more pieces than this only while the network stays within `_MOST_WEIGHTS`.
_USUAL_PIECES = 160
_MOST_WEIGHTS = 4_000_000
#: If an interval's width / scale is above this, an answer that rests on it is off by 1%.
_WIDEST = 0.7
#: An interval whose mass * (width / scale)^4 is below this is not worth splitting.
_NEGLIGIBLE_LOSS = 1e-3
#: Above this width / scale, an interval's loss grows only as a logarithm.
_SATURATION = 1.5
#: The size of the sample on which each node's error is measured.
_VALIDATION_ROWS = 1000


def to_mop(dag: Dag, pieces: Pieces = None) -> tuple[list[Node], dict[str, float]]:
    """The nodes with every Normal and Logistic as a spline, and the nats per row each loses.

    `pieces` is a count for every Gaussian variable, or a mapping from names to counts. The loss
    is the Kullback-Leibler divergence from the node to its spline, averaged over its parents.
    """
    if pieces is not None:
        dag = Dag(originals(dag))
    normals = {node.name: node for node in dag if isinstance(node, Normal)}
    _require_convertible(dag, normals)
    if not normals:
        return list(dag), {}
    pilot = pilot_sample(dag)
    counts = _piece_counts(pieces, normals)
    bases = _bases(dag, normals, pilot, counts)
    validation = _sample(dag, _VALIDATION_ROWS, widened=0)
    made: dict[str, Node] = {}
    errors = {}
    for name in dag.topological:
        node = made[name] = dag[name]
        if name in normals:
            spline = compile_normal(normals[name], bases, pilot)
            errors[name] = _density_loss(normals[name], spline, validation)
            made[name] = NormalSpline.of(node, spline, sorted(counts.keys() & spline.bases.keys()))
        elif isinstance(node, Logistic):
            made[name] = stand_in = node.bind({parent: made[parent] for parent in node.parents})
            true, fitted = (n.probabilities(validation, _VALIDATION_ROWS) for n in (node, stand_in))
            errors[name] = _divergence(true, fitted)
    return [made[name] for name in dag.variables], errors


def stand_ins(dag: Dag) -> list[StandIn]:
    """The nodes that are splines in place of a Normal or a Logistic."""
    return [node for node in dag if isinstance(node, StandIn)]


def originals(dag: Dag) -> list[Node]:
    """The nodes, with the original in place of each stand-in."""
    replaced = {node.name: node.original for node in stand_ins(dag)}
    if any(isinstance(node, Normal) for node in replaced.values()):
        roots = (node for node in dag if isinstance(node, MixedConditional) and not node.parents)
        for node in (node for node in roots if len(set(node.support)) == 1):  # set by do()
            replaced[node.name] = Normal(node.name, mean=node.support[0], variance=0)
    return [replaced.get(node.name, node) for node in dag]


def pilot_sample(dag: Dag) -> Columns:
    """A fixed sample that reaches far into the tails, in coded columns."""
    return _sample(dag, _PILOT_ROWS, widened=_WIDE_ROWS)


def _require_convertible(dag: Dag, normals: Mapping[str, Normal]) -> None:
    """Refuse a kind of node that has no MoP; and symbols or point masses, if there is work."""
    from symmop.inference.mop.engine import MopEngine

    for node in dag:
        if node.name not in normals and not MopEngine().takes(node):
            raise ModelError(
                f"to_mop cannot turn the {type(node).__name__} node {quoted(node.name)} into a "
                "MoP; write it as a Normal, a Conditional or a Categorical"
            )
        if normals and node.free_symbols:
            symbols = listed(sorted(found.name for found in node.free_symbols))
            raise ModelError(f"to_mop needs numbers, but {quoted(node.name)} holds {symbols}")
        for setting, row in node.rows.items() if node.name in normals else ():
            if row is not None and row.variance == 0:
                raise ModelError(
                    f"{quoted(node.name)}{given_text(node.discrete_parents, setting)} has "
                    "variance 0, and a point mass is not a MoP; give it a small variance, or call "
                    "do() after to_mop()"
                )


def _piece_counts(pieces: Pieces, normals: Mapping[str, Normal]) -> dict[str, int]:
    """The numbers of pieces that the user asked for, checked and by name."""
    if pieces is None:
        return {}
    counts = by_name(pieces) if isinstance(pieces, Mapping) else dict.fromkeys(normals, pieces)
    for name, count in counts.items():
        if name not in normals:
            raise ModelError(unknown("Gaussian variable", name, normals))
        if not isinstance(count, Integral) or count < 1:
            raise ModelError(f"pieces of {quoted(name)} is {quoted(count)}; it must be 1, 2, ...")
        require("tensor_cells", int(count) ** 2, f"compiling {count} pieces", "ask for fewer")
    return counts


def _sample(dag: Dag, size: int, widened: int) -> Columns:
    """A forward sample with a fixed seed, in coded columns.

    The first `widened` rows explore the tails: their noise is larger, and all possible states are
    equally likely.
    """
    is_wide = np.arange(size) < widened
    rng = np.random.default_rng(0)
    columns: dict[str, NDArray[Any]] = {}
    for name in dag.topological:
        node = dag[name]
        own = _as_seen_by(node, dag, columns)
        if isinstance(node, Normal):
            mean, variance = node.moments(own, size)
            noise = rng.standard_normal(size) * np.where(is_wide, _WIDE_SCALE, 1)
            columns[name] = mean + np.sqrt(variance) * noise
        elif isinstance(node, Categorical):
            weights = node.probabilities(own, size)
            running = np.cumsum(np.where(is_wide[:, None], weights > 0, weights), axis=1)
            columns[name] = (running <= rng.random((size, 1)) * running[:, -1:]).sum(axis=1)
        else:
            table = {p: np.array(dag.states[p])[columns[p]] for p in node.discrete_parents}
            table |= {p: columns[p] for p in node.continuous_parents}
            columns[name] = node.rvs(table or {name: np.zeros(size)}, rng)
    return columns


def _as_seen_by(node: Node, dag: Dag, columns: Columns) -> Columns:
    """The parents' columns, with states coded in the node's own order."""
    codes = {
        parent: np.array([states.index(state) for state in dag.states[parent]])[columns[parent]]
        for parent, states in node.parent_states.items()
    }
    return {parent: codes.get(parent, columns[parent]) for parent in node.parents}


def _bases(
    dag: Dag, normals: Mapping[str, Normal], pilot: Columns, counts: Mapping[str, int]
) -> dict[str, Basis]:
    """A basis for each variable that is Gaussian, or is the parent of one.

    At each row of the pilot sample, a variable has a scale on which the densities that hold it
    change. Knots follow the finest such scale. The number of pieces is then lowered until every
    variable can be queried within the limits.
    """
    from symmop.inference.mop.cost import is_queryable

    scales: dict[str, Floats] = {}
    affordable: dict[str, int] = {}
    spans: dict[str, list[float]] = {}
    for name, node in normals.items():
        mean, variance = node.moments(pilot, _PILOT_ROWS)
        sd, family = np.sqrt(variance), (name, *node.continuous_parents)
        # A parent needs knots on the scale over which it moves its child by one deviation.
        reach = {z: np.abs(slope) / sd for z, slope in slopes_at(node, pilot, _PILOT_ROWS).items()}
        is_chain = len(family) - 1 > MOST_IN_TENSOR
        most = most_pieces(1 if is_chain else len(family), len(node.rows), _PIECE_LIMITS[0])
        # At z deviations from its mean, a bell falls by a factor of e in 1 / z of a deviation.
        steepness = np.maximum(1, np.abs(pilot[name] - mean) / sd / 2) / sd
        for member, sharpness in {name: steepness, **reach}.items():
            scales[member] = np.maximum(scales.get(member, 0), sharpness)
            affordable[member] = min(affordable.get(member, most), most)
            spans.setdefault(member, []).extend([pilot[member].min(), pilot[member].max()])
        spans[name] += [(mean - 3 * sd).min(), (mean + 3 * sd).max()]

    def basis(name: str, ceiling: int) -> Basis:
        most = counts.get(name, min(ceiling, affordable[name]))
        return Basis(_knots(pilot[name], scales[name], spans[name], most, name in counts), 3)

    parents = {node.name: node.parents for node in dag}
    continuous = [name for name in dag.variables if name not in dag.states]
    finest = {name: basis(name, _PIECE_LIMITS[0]) for name in scales}
    for ceiling in _PIECE_LIMITS:
        sizes = dict.fromkeys(continuous, ceiling) | {n: len(s) for n, s in dag.states.items()}
        sizes |= {n: b.size if n in counts else min(b.size, ceiling + 2) for n, b in finest.items()}
        if ceiling > _USUAL_PIECES and _weight_count(normals, sizes) > _MOST_WEIGHTS:
            continue
        if is_queryable(parents, sizes, continuous):
            return finest if ceiling == _PIECE_LIMITS[0] else {n: basis(n, ceiling) for n in scales}
    return finest


def _weight_count(normals: Mapping[str, Normal], sizes: Mapping[str, int]) -> int:
    """The number of weights in the tensors of the nodes that are not chains."""
    tensors = (n for n in normals.values() if len(n.continuous_parents) <= MOST_IN_TENSOR)
    return sum(math.prod(sizes[name] for name in (node.name, *node.parents)) for node in tensors)


def _knots(
    values: Floats, sharpness: Floats, span: list[float], most: int, exactly: bool
) -> list[sp.Rational]:
    """Place knots by bisecting, each time, the interval that loses most.

    An interval loses about mass * (width / scale)^4, where `sharpness` is 1 / scale at each of the
    `values`. Evidence may single out an interval of little mass, so none that holds a row is left
    too wide. The result has at most `most` pieces, or `exactly` that many.
    """
    unit = sp.Integer(2) ** math.floor(math.log2((max(span) - min(span)) / 16))
    step = float(unit)
    low, high = unit * math.floor(min(span) / step), unit * math.ceil(max(span) / step)
    order = np.argsort(values)
    values, sharpness, faintest = values[order], sharpness[order], sharpness.min()

    def excess(start: float, stop: float) -> float:
        first, last = np.searchsorted(values, [start, stop])
        # An empty stretch counts as one row.
        ratios = np.append(sharpness[first:last], faintest) * (stop - start)
        loss = np.log1p((ratios / _SATURATION) ** 4).sum() * _SATURATION**4 / len(values)
        is_wide = last > first and np.mean(ratios[:-1] ** 4) > _WIDEST**4
        return (exactly or is_wide) + loss / _NEGLIGIBLE_LOSS

    return bisect_knots(low, high, excess, 1, most)


def _density_loss(node: Normal, spline: Spline, validation: Columns) -> float:
    """The Kullback-Leibler divergence from a node to its spline, averaged over the parents.

    The integral over the child uses the trapezoid rule, which converges fast under a Gaussian.
    """
    mean, variance = node.moments(validation, _VALIDATION_ROWS)
    z, sd = np.linspace(-5, 5, 61), np.sqrt(variance)[:, None]
    columns = {parent: validation[parent][:, None] for parent in node.parents}
    fitted = spline.evaluate({**columns, node.name: mean[:, None] + sd * z})
    bell = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    return _divergence(bell * (z[1] - z[0]), fitted * sd * (z[1] - z[0]))


def _divergence(true: Floats, fitted: Floats) -> float:
    """The mean over rows of the sum of p log(p / q), leaving out what is beyond the range.

    Adding q - p, which sums to 0, keeps each term from being negative. Where p is 0, q is left.
    """
    with np.errstate(all="ignore"):
        terms = true * np.log(true / fitted) + fitted - true
    is_inside = (true > 0) & (fitted > 0)
    elsewhere = np.maximum(1 - fitted.sum(axis=-1, where=is_inside), 0)
    return max(0.0, float((terms.sum(axis=-1, where=is_inside) + elsewhere).mean()))
