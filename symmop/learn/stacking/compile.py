"""To compile a stacked model is to approximate it by a proper spline with exact weights.

A variable with point masses is compiled on its latent line, `mop/lines.py`.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from symmop.core.columns import Floats
from symmop.core.states import States
from symmop.learn.calibrate import Calibration, row_design
from symmop.learn.data.family import Family
from symmop.learn.stacking.density import StackedDensity
from symmop.learn.stacking.hurdle import Hurdle
from symmop.learn.stacking.repair import limit_tails, widen
from symmop.learn.stacking.select import ClassModel, DensityModel, Model
from symmop.mop.lines import Atoms, Lattice, Line
from symmop.mop.spline.basis import Basis
from symmop.mop.spline.quasi_interpolation import (
    cell_edges,
    quasi_interpolate_cdf,
    quasi_interpolate_probabilities,
)
from symmop.mop.spline.rounding import round_simplex
from symmop.mop.spline.tensor_product import Core, Spline


def compile_model(model: Model, family: Family, bases: Mapping[str, Basis]) -> Spline:
    """The family's model as an exact, proper spline. The ``bases`` have no cells for atoms yet."""
    child = family.child
    if child in family.states and not family.parents:
        counts = np.bincount(family.data[child], minlength=len(family.states[child]))
        return Spline({}, [Core((child,), counts, family.rows)], {child: family.states[child]})
    parents = {name: family.scales[name].with_cells(bases[name]) for name in family.continuous}
    states = {name: family.states[name] for name in family.discrete}
    if isinstance(model, DensityModel):
        spline = _compile_density(model, family, bases[child], parents, states)
    else:
        spline = _compile_classes(model, parents, states)
    # A domain that the caller gave is obeyed exactly, so nothing is held beyond it.
    bounded = {name: basis for name, basis in parents.items() if family.scales[name].extent.given}
    (core,) = spline.cores
    for name, basis in parents.items():
        core = flat_on_cells(core, name, family.scales[name].line, basis)
    return Spline({**spline.bases, **bounded}, [core], spline.states)


def flat_on_cells(core: Core, parent: str, line: Line | None, basis: Basis) -> Core:
    """The core with exactly equal weights across each cell, whatever floats made of them."""
    index = np.arange(basis.size)
    if isinstance(line, Atoms):
        cells = index[: len(line.atoms) * basis.order]
        cells -= cells % basis.order
    return replace(core, weights=core.weights.take(index, core.axes.index(parent)))


def round_child(masses: Floats, line: Line | None, order: int, denominator: int) -> np.ndarray:
    """`round_simplex` along the child's B-splines, with equal weights across each cell."""
    units = round_simplex(masses, -1, denominator)
    if isinstance(line, Atoms):
        end = len(line.atoms) * order
        shares, spare = np.divmod(
            units[..., :end].reshape(*units.shape[:-1], -1, order).sum(-1), order
        )
        units[..., :end] = np.repeat(shares, order, axis=-1)
        rest = units[..., end:]
        rest += spare.sum(-1, keepdims=True) * (
            np.arange(rest.shape[-1]) == rest.argmax(-1)[..., None]
        )
    return units


def _compile_classes(model: ClassModel, parents: Mapping[str, Basis], states: States) -> Spline:
    family = model.family
    return quasi_interpolate_probabilities(
        lambda places: model.probabilities(family.values_at(places)),
        family.child,
        parents,
        {**states, family.child: family.states[family.child]},
    )


def _compile_density(
    model: DensityModel, family: Family, basis: Basis, parents: Mapping[str, Basis], states: States
) -> Spline:
    """Compile the smooth part, calibrate it, and add the ties."""
    child, scale = family.child, family.scales[family.child]
    stacked: StackedDensity = model.stacked if isinstance(model, Hurdle) else model
    cdf = limit_tails(stacked, cell_edges(basis), family.data[child])
    spline = quasi_interpolate_cdf(
        lambda edges, places: cdf(edges, family.values_at(places)),
        child,
        {child: basis, **parents},
        states,
    )
    (core,), basis = widen(spline, stacked).cores, spline.bases[child]

    step = scale.extent.step if isinstance(scale.line, Lattice) else 0.0

    def calibration(rows: Family) -> Calibration:
        design = row_design({name: spline.bases[name] for name in parents}, states, rows.places)
        values, sizes = [rows.data[n] for n in parents], [own.size for own in parents.values()]
        return Calibration(basis, rows.data[child], design, step, values, sizes)

    smooth = calibration(family.without_ties() if isinstance(model, Hurdle) else family)
    weights = core.floats.reshape(-1, basis.size)
    if not step:
        weights = smooth.match_moments(weights)
    denominator, latent = smooth.denominator(weights), scale.with_cells(basis)
    weights = np.pad(weights, ((0, 0), (latent.size - basis.size, 0)))
    if isinstance(model, Hurdle) and scale.line:
        shares = _compile_classes(model.classifier, parents, states).cores[0].floats
        shares, cells = shares.reshape(len(weights), -1), np.zeros((len(scale.ties), latent.size))
        for cell, first in zip(cells, latent.design(scale.line.places(scale.ties))[0], strict=True):
            cell[first : first + latent.order] = 1 / latent.order
        weights = shares[:, :1] * weights + shares[:, 1:] @ cells
    if step:
        counts = calibration(family)
        weights = counts.match_moments(counts.match_frequencies(weights))
    units = round_child(weights, scale.line, basis.order, denominator)
    core = Core(core.axes, units.reshape(*core.weights.shape[:-1], -1), denominator)
    return Spline({**spline.bases, child: latent}, [core], spline.states)
