"""Conditional linear Gaussian nodes: a regression for each setting of the discrete parents.

A setting with many rows gets its own least-squares fit. One with few leans on a pooled
regression, with common slopes and an additive effect for each state; one with none gets it.
"""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import sympy as sp

from symmop.core.columns import Floats, Indices
from symmop.core.errors import quoted
from symmop.core.limits import require
from symmop.core.number_table import ProperRow, ratio
from symmop.core.states import Setting
from symmop.learn.data.family import Family
from symmop.learn.data.support import rounding_step, without_outliers
from symmop.learn.stacking.frequencies import Frequencies, settings
from symmop.mop.fit_report import FitReport
from symmop.mop.spline.rounding import round_simplex
from symmop.nodes.categorical import Categorical
from symmop.nodes.normal import LinearGaussian, Normal

# The prior's weight in a setting's variance, so that one or two rows cannot make it 0.
VARIANCE_PRIOR_ROWS = 2
# Probabilities get six decimals, which keeps exact results short.
_TABLE_DENOMINATOR = 10**6
# A number is rounded to this share of the noise that it adds to: short, yet harmless.
_ROUNDING_TO_NOISE = 1e-5


class LinearScale(NamedTuple):
    """A column's mean, and its standard deviation without far outliers.

    ``least_variance`` is in standard units. A fit that claimed less would be flattered by ties.
    """

    centre: float
    spread: float
    least_variance: float

    @classmethod
    def of(cls, name: str, values: Floats) -> LinearScale:
        """Measure a column, and warn of a variance that a few far rows make."""
        ordered = np.sort(values)
        bulk = without_outliers(ordered)
        offsets, middle = bulk - bulk.sum() / len(bulk), bulk.item(len(bulk) // 2)
        spread = math.sqrt(offsets @ offsets / len(bulk))
        far = max(ordered.item(0), ordered.item(-1), key=lambda end: abs(end - middle))
        if abs(far - middle) > 2 * spread * math.sqrt(len(values)):
            warnings.warn(
                f"column {quoted(name)} has far outliers, such as {far:g}, and they dominate its "
                "Gaussian fit; correct them, or use family='mop', which they do not disturb",
                stacklevel=2,
            )
        least = min(0.7 * rounding_step(bulk) / spread, 1 / 32)
        return cls(float(values.sum()) / len(values), spread, max(least, 1e-6) ** 2)

    def standardize(self, values: Floats) -> Floats:
        return (values - self.centre) / self.spread


class LinearFit:
    """The regressions of a continuous child, in units that give every column variance 1."""

    def __init__(self, family: Family, scales: Mapping[str, LinearScale]) -> None:
        self._scales = {name: scales[name] for name in (*family.continuous, family.child)}
        standard = [scale.standardize(family.data[name]) for name, scale in self._scales.items()]
        shape = [len(family.states[name]) for name in family.discrete]
        groups = settings(family.data, family.discrete, shape)
        values = np.ones((len(standard) + 1, family.rows))
        values[1:] = standard
        self._moments, self._rows = moments(values.T, groups, math.prod(shape)), family.rows
        self._counts = self._moments[:, 0, 0]
        self._spare = family.rows - len(standard) - sum(shape) + len(shape)
        self._least_variance = scales[family.child].least_variance
        self.coefficients, self.variances = self._separate_fits(self._pooled_fit(shape))

    def rows(self) -> Iterator[LinearGaussian]:
        """Each setting's law in the data's units, rounded far below its own noise."""
        *parents, (_, child) = self._scales.items()
        laws = zip(self.coefficients.tolist(), self.variances.tolist(), strict=True)
        for (level, *slopes), variance in laws:
            noise, named = child.spread * math.sqrt(variance), {}
            intercept = child.centre + level * child.spread
            for slope, (name, scale) in zip(slopes, parents, strict=True):
                if exact := _round(slope * child.spread / scale.spread, noise / scale.spread):
                    # The intercept absorbs the rounding, which a large offset would magnify.
                    named[name], intercept = exact, intercept - exact.p / exact.q * scale.centre
            yield LinearGaussian(_round(intercept, noise), named, _round(noise**2, noise**2))

    def _pooled_fit(self, shape: list[int]) -> Floats:
        """Each setting's coefficients, from common slopes and an additive effect of each state."""
        from scipy.linalg.lapack import dgesv  # np.linalg.solve costs more than the solving

        width = self._moments.shape[1] - 1
        # A setting's coefficients are its matrix here times the pooled model's.
        maps = np.empty((len(self._moments), width, width + sum(shape)))
        maps[:] = np.eye(*maps.shape[1:])
        for axis in range(len(shape)):
            codes = np.unravel_index(np.arange(len(maps)), shape)[axis]
            maps[np.arange(len(maps)), 0, width + sum(shape[:axis]) + codes] = 1
        flat = maps.reshape(-1, maps.shape[2]).T
        gram = flat @ (self._moments[:, :-1, :-1] @ maps).reshape(-1, len(flat))
        # With no more rows than unknowns, least squares would pass through every one.
        on_slopes, on_states = (1e-12 * self._rows, 1e-3) if self._spare > 0 else (1, 1)
        gram.flat[:: len(gram) + 1] += [on_slopes] * width + [on_states] * sum(shape)
        return np.asarray(maps @ dgesv(gram, flat @ self._moments[:, :-1, -1].ravel())[2])

    def _separate_fits(self, pooled: Floats) -> tuple[Floats, Floats]:
        """Each setting's own coefficients and variance, by ridge regression towards the pooled fit.

        A priori, a coefficient differs from the pooled one by about the pooled residual's size.
        """
        width, spare = pooled.shape[1], self._spare
        common = max(self._squares(pooled).sum() / spare if spare > 0 else 1, self._least_variance)
        variances = np.full(len(pooled), common)
        if len(pooled) == 1:
            return pooled, variances
        gram = self._moments[:, :-1, :-1]
        pull = self._moments[:, :-1, -1:] - gram @ pooled[..., None]
        for _ in range(3):
            prior = np.maximum(variances / common, 1e-9)[:, None, None] * np.eye(width)
            inverse = np.linalg.inv(gram + prior)
            coefficients = pooled + (inverse @ pull)[..., 0]
            dof = np.maximum(self._counts - np.einsum("gij,gji->g", inverse, gram), 0)
            variances = self._shrink_variances(self._squares(coefficients), dof, common)
        return coefficients, variances

    def _shrink_variances(self, squares: Floats, dof: Floats, common: float) -> Floats:
        """Each setting's variance: its squares, and a few rows' worth of a prior.

        The prior is the common variance for a setting with next to no rows, and moves to the
        setting's own as they grow, so a truly quiet setting is not swamped.
        """
        own = np.maximum(squares / np.maximum(dof, 1e-9), self._least_variance)
        own_share = dof**2 / (dof**2 + 50)
        prior = own**own_share * common ** (1 - own_share)
        return (dof * own + VARIANCE_PRIOR_ROWS * prior) / (dof + VARIANCE_PRIOR_ROWS)

    def _squares(self, coefficients: Floats) -> Floats:
        """Each setting's sum of squared residuals."""
        residual = np.ones((len(coefficients), coefficients.shape[1] + 1, 1))
        residual[:, :-1, 0] = -coefficients
        return np.maximum((residual.swapaxes(1, 2) @ self._moments @ residual).ravel(), 0)


def fit_linear_node(
    scales: Mapping[str, LinearScale], family: Family, report: FitReport
) -> Normal | Categorical:
    """A ``Normal`` node, or a table for a discrete child."""
    states = [family.states[name] for name in family.discrete]
    what = f"the table of {quoted(family.child)}"
    require("table_rows", math.prod(map(len, states)), what, "give it fewer discrete parents")
    keys: list[Setting] = list(itertools.product(*states))
    if family.child not in family.states:
        laws = dict(zip(keys, LinearFit(family, scales).rows(), strict=True))
        return Normal.from_rows(family.child, family.parents, family.discrete, laws, report)
    rows = dict(zip(keys, _table(family), strict=True))
    own = family.states[family.child]
    return Categorical.from_rows(family.child, own, family.parents, rows, fit=report)


def _table(family: Family) -> list[ProperRow]:
    """The probabilities of a discrete child, with a row for each setting of its parents."""
    if not family.parents:
        counts = np.bincount(family.data[family.child]).tolist()
        return [ProperRow(ratio(count, family.rows) for count in counts)]
    codes = np.indices([len(family.states[name]) for name in family.parents])
    points = {name: grid.ravel() for name, grid in zip(family.parents, codes, strict=True)}
    units = round_simplex(Frequencies(family).probabilities(points), 1, _TABLE_DENOMINATOR)
    return [ProperRow([ratio(unit, _TABLE_DENOMINATOR) for unit in row]) for row in units.tolist()]


def moments(values: Floats, groups: Indices, size: int) -> Floats:
    """Σ v vᵀ over the rows of each group."""
    if size == 1:
        return (values.T @ values)[None]
    order = groups.astype(np.min_scalar_type(size)).argsort(kind="stable")  # a radix sort
    ordered, ends = values.take(order, axis=0), np.bincount(groups, minlength=size).cumsum()
    parts = (ordered[start:end] for start, end in itertools.pairwise([0, *ends.tolist()]))
    return np.array([part.T @ part for part in parts])


def _round(value: float, noise: float) -> sp.Rational:
    """Round to a short decimal, with an error far below the noise."""
    power = math.floor(math.log10(_ROUNDING_TO_NOISE * noise) + 1e-4)
    return ratio(round(value / 10.0**power) * 10 ** max(power, 0), 10 ** max(-power, 0))
