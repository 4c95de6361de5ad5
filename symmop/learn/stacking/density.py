"""A conditional density by stacking: f(x | y) = Σ_m w_m f_m(x | y).

Each base model f_m takes the standardised residual z of some regression, and gives it a normal
density, a Student's t₄, or a kernel estimate from the rows whose parents lie nearby. The weights
w_m maximise the leave-one-out likelihood (Smyth and Wolpert, 1997).
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import ArrayLike, NDArray

from symmop.core.columns import Columns, Floats
from symmop.learn.data.family import Family
from symmop.learn.stacking.kernel_weights import (
    BELL_AREA,
    KERNEL_ROWS,
    VALIDATION_ROWS,
    Neighbours,
    Singles,
    bell_kernel,
)
from symmop.learn.stacking.knots import Detail
from symmop.learn.stacking.regression import Regression, no_regression, regressions
from symmop.learn.stacking.weights import optimism, stacking_weights

# Bounds the time and the memory of the regressions.
_MAX_REGRESSION_ROWS = 100_000
# In standard units, from nearly global to very local. The weights choose among them.
_PARENT_BANDWIDTHS = (3.0, 0.5, 0.15, 0.03)
# In z, likewise. The last is used only without continuous parents, when more rows are near.
_CHILD_BANDWIDTHS = (0.4, 0.1, 0.025, 0.006)
# The rows' worth of t₄ in a kernel estimate, which decides where there are no neighbours.
_FALLBACK_ROWS = 0.1
# A kernel's centre is clipped to this, so that an outlier does not stretch the lattice.
_MAX_Z = 20.0


@dataclass(frozen=True, eq=False)
class BaseModel:
    """One model in the stack: a ``"normal"``, ``"student"`` or ``"kernel"`` law for a residual z.

    ``width`` is its scale in z, and ``reach`` is a kernel's bandwidth among the parents.
    """

    regression: Regression
    law: str
    width: float
    reach: float = np.inf

    @property
    def levels(self) -> tuple[int, int]:
        """How narrow a kernel is along the child, and among the parents."""
        narrowness = max(1, sum(width > self.width / 1.7 for width in _CHILD_BANDWIDTHS))
        return narrowness, _PARENT_BANDWIDTHS.index(self.reach)


class StackedDensity:
    """The stacked model of a continuous child.

    ``weights`` maps each base model to its weight. ``log_densities`` holds the leave-one-out log
    density of each row of ``family``, and ``optimism`` is how much their sum overstates the fit.
    """

    def __init__(self, family: Family, neighbours: int = KERNEL_ROWS) -> None:
        family = family.head(_MAX_REGRESSION_ROWS)
        self.family, self._neighbours = family.head(VALIDATION_ROWS), Neighbours(family, neighbours)
        self._plain = no_regression(family)
        line, curve = regressions(family, warped=False)
        curves = [curve]
        names = (family.child, *family.continuous)
        if any(family.scales[name].warped != family.scales[name].linear for name in names):
            curves.append(regressions(family, warped=True)[1])
        scale = family.scales[family.child]
        values = scale.clip(self.family.data[family.child])
        self._images = {r: r.images(values, scale.hard_edges) for r in (self._plain, line, *curves)}
        self._fallback = BaseModel(curves[-1], "student", 1.0)
        self._tail, self._tail_mass = BaseModel(self._plain, "student", 1.0), family.tail_mass

        parts = [BaseModel(line, "normal", 1.0)]
        for curve in curves:
            spread = np.sqrt(np.mean(np.minimum(curve.residuals**2, 16)))
            parts.append(BaseModel(curve, "normal", max(spread, curve.finest)))
            parts.append(BaseModel(curve, "student", 1.0))
        columns = [self._held_out_density(part) for part in parts]
        kernels, estimates = self._held_out_kernels([self._plain, *curves])
        densities = np.column_stack([*columns, estimates]) * (1 - self._tail_mass)
        densities += self._tail_mass * self._held_out_density(self._tail)[:, None]

        levels = np.array([(0, 0)] * len(parts) + [kernel.levels for kernel in kernels])
        weights = stacking_weights(densities, levels)
        self.weights = {p: w for p, w in zip(parts + kernels, weights, strict=True) if w > 0}
        self.log_densities = np.log(densities @ weights)
        self.optimism = optimism(weights, levels)
        self._shares = _shares(densities, weights, levels.max(axis=1) > 1)[:, weights > 0]

    def cdf(self, edges: Floats, points: Columns) -> Floats:
        """P(child ≤ edge | point), as [point, edge]. Mass past a hard edge is reflected."""
        scale = self.family.scales[self.family.child]
        ends, middle = scale.hard_edges, scale.low + scale.width / 2
        for end in ends:
            edges = np.minimum(edges, end) if end > middle else np.maximum(edges, end)
        places = np.concatenate([edges, *(2 * end - edges for end in ends)])
        values = self._unbounded_cdf(places, points)
        direct, *mirrored = np.split(values, 1 + len(ends), axis=1)
        return direct - sum(mirrored) + sum(end > middle for end in ends)

    def details(self, rows: int) -> Iterator[tuple[str, Detail]]:
        """For the child and each continuous parent, how quickly the density changes along it."""
        family, parts, shares = self.family.head(rows), list(self.weights), self._shares[:rows]
        values = family.data[family.child]
        rates = [part.regression.stretch[: family.rows] / part.width for part in parts]
        yield family.child, Detail.of(values, np.column_stack(rates), shares)
        if not family.continuous:
            return
        points, steps = family.perturb_parents()
        repeated = np.tile(values, 1 + len(steps))[:, None]
        slopes = {}
        for regression in dict.fromkeys(part.regression for part in parts):
            z = regression.standardize(repeated, points).reshape(-1, family.rows)
            slopes[regression] = (z[1:] - z[0]) / steps
        for axis, name in enumerate(family.continuous):
            unit = family.scales[name].warped.slope(family.data[name])
            rates = [np.hypot(slopes[p.regression][axis] / p.width, unit / p.reach) for p in parts]
            yield name, Detail.of(family.data[name], np.column_stack(rates), shares)

    def _held_out_density(self, part: BaseModel) -> Floats:
        """The leave-one-out density of a normal or Student base model, at each validation row."""
        images = self._images[part.regression]
        densities = (law_pdf(part.law, z / part.width) * dz for z, dz in images)
        return reduce(np.add, densities) / part.width

    def _held_out_kernels(self, local: Sequence[Regression]) -> tuple[list[BaseModel], Floats]:
        """Return the kernel base models, and their leave-one-out densities at the validation rows.

        With K a kernel among the parents, L one in z, and a the fallback's weight, row n has

            f(z_n | y_n) = (Σ_m K_nm L(z_n - z_m) + a t₄(z_n)) / (Σ_m K_nm + a),    over m ≠ n.

        One matrix product for each row gives the sums for every pair of bandwidths.
        """
        family = self.family
        reaches = _PARENT_BANDWIDTHS[: None if family.continuous else 2 if family.discrete else 1]
        widths = _CHILD_BANDWIDTHS[:-1] if family.continuous else _CHILD_BANDWIDTHS
        shapes = [(r, w) for r in local for w in sorted({max(w, r.finest) for w in widths})]
        centres = {regression: self._centres(regression) for regression in local}
        scored = {r: np.array([z for z, _ in self._images[r]], dtype="f") for r in local}
        images = len(self._images[self._plain])
        sums = np.empty((family.rows, len(reaches), len(shapes) * images + 1))
        scratch = None
        for rows, distances in self._neighbours.held_out_distances():
            if scratch is None:  # the last layer of 1s sums the weights
                scratch = np.ones((sum(sums.shape[1:]), *distances.shape), "f")
            layers = scratch[:, : len(distances)]
            near, alike = layers[: len(reaches)], layers[len(reaches) :]
            for out, reach in zip(near, reaches, strict=True):
                bell_kernel(distances, reach, out)
            gaps = {r: np.square(scored[r][:, rows, None] - centres[r]) for r in local}
            for index, (regression, width) in enumerate(shapes):
                bell_kernel(gaps[regression], width, alike[index * images : (index + 1) * images])
            sums[rows] = near.transpose(1, 0, 2) @ alike.transpose(1, 2, 0)
        heights = [dz / (width * BELL_AREA) for r, width in shapes for _, dz in self._images[r]]
        estimates = sums[..., :-1] * np.column_stack(heights)[:, None]
        estimates = estimates.reshape(*sums.shape[:2], len(shapes), images).sum(axis=-1)
        estimates += _FALLBACK_ROWS * self._held_out_density(self._fallback)[:, None, None]
        estimates /= sums[..., -1:] + _FALLBACK_ROWS
        parts = [BaseModel(r, "kernel", width, reach) for reach in reaches for r, width in shapes]
        return parts, estimates.reshape(family.rows, -1)

    def _centres(self, regression: Regression) -> Singles:
        centres = regression.residuals[: self._neighbours.family.rows]
        return np.clip(centres, -_MAX_Z, _MAX_Z).astype(np.float32)

    def _unbounded_cdf(self, edges: Floats, points: Columns) -> Floats:
        used = dict.fromkeys(p.regression for p in (*self.weights, self._fallback, self._tail))
        z = {regression: regression.standardize(edges, points) for regression in used}
        kernels = {part: w for part, w in self.weights.items() if part.law == "kernel"}
        total = sum(w * _law_cdf(p, z) for p, w in self.weights.items() if p not in kernels)
        if kernels:
            distances = self._neighbours.distances(points)
            near = {r: bell_kernel(distances, r) for r in {part.reach for part in kernels}}
            mass = {r: rows.sum(axis=1, keepdims=True) + _FALLBACK_ROWS for r, rows in near.items()}
            unclaimed = sum(w * _FALLBACK_ROWS / mass[part.reach] for part, w in kernels.items())
            total = total + unclaimed * _law_cdf(self._fallback, z)
            for (regression, width), lattice in self._lattices.items():
                shares = sum(
                    near[part.reach] * (np.float32(w) / mass[part.reach])
                    for part, w in kernels.items()
                    if (part.regression, part.width) == (regression, width)
                )
                total += lattice.cdf(shares, z[regression])
        return (1 - self._tail_mass) * total + self._tail_mass * _law_cdf(self._tail, z)

    @cached_property
    def _lattices(self) -> dict[tuple[Regression, float], _Lattice]:
        shapes = dict.fromkeys((p.regression, p.width) for p in self.weights if p.law == "kernel")
        return {(r, width): _Lattice(self._centres(r), width) for r, width in shapes}


def _shares(densities: Floats, weights: Floats, sharp: NDArray[np.bool_]) -> Floats:
    """Each base model's share of each row. Sharp ones count only as far as they would be missed."""
    shares = densities * weights / (densities @ weights)[:, None]
    if 0 < (weight := weights[sharp].sum()) < 0.9:
        missed = -np.log(shares[:, ~sharp].sum(axis=1) / (1 - weight)).mean()
        shares[:, sharp] *= min(1, 2 * missed / weight)
    return shares


def law_pdf(law: str, z: Floats) -> Floats:
    """The standard density of ``"normal"`` or ``"student"``, which is t₄."""
    if law == "normal":
        return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    base = 1 + z * z / 4
    return 3 / 8 / (base * base * np.sqrt(base))


def _law_cdf(part: BaseModel, residuals: dict[Regression, Floats]) -> Floats:
    from scipy.special import ndtr

    z = np.clip(residuals[part.regression] / part.width, -1e6, 1e6)
    if part.law == "normal":
        return ndtr(z)
    sine = z / np.sqrt(4 + z * z)
    return 0.5 + sine * (3 - sine * sine) / 4


class _Lattice:
    """Weighted kernel estimates on an even lattice, at a cost that is linear in the rows."""

    _MARGIN = 10

    def __init__(self, centres: Singles, width: float) -> None:
        from scipy.sparse import csr_array

        self._step = width / 2
        self._start = float(centres.min()) - self._MARGIN * self._step
        left, share = np.divmod((centres - self._start) / self._step, 1)
        cells = np.concatenate([left, left + 1]).astype(int), np.tile(np.arange(len(left)), 2)
        shape = int(left.max()) + self._MARGIN + 1, len(left)
        self._binning = csr_array((np.concatenate([1 - share, share]), cells), shape, dtype="f")

    def cdf(self, shares: ArrayLike, z: Floats) -> Floats:
        """Σ_rows share · Φ((z - centre) / width), for one row of shares and of z at a time."""
        from scipy.ndimage import gaussian_filter1d

        # Binning and interpolating add a quarter of a squared step to the variance of 4.
        binned = (self._binning @ np.transpose(shares)).T
        masses = gaussian_filter1d(binned, np.sqrt(3.75), output=float)
        position = np.clip((z - self._start) / self._step + 0.5, 0, masses.shape[1] - 1)
        cells = position.astype(np.intp)
        flat = cells + masses.shape[1] * np.arange(len(z))[:, None]
        return np.cumsum(masses, axis=1).take(flat) - (1 + cells - position) * masses.take(flat)
