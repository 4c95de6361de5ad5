"""The last step of a fit in floats: make the weights agree with the rows, and round them.

A likelihood hardly notices a thousandth of the mass that lies far out, yet that can multiply a
variance. Nor does a smooth model give a count's values their frequencies. Here a[j, i] is the mass
of the child's B-spline i, for the product j of the parents' B-splines.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from symmop.core.columns import Columns, Flags, Floats
from symmop.core.numbers import to_floats
from symmop.core.states import States
from symmop.learn.data.family import count
from symmop.learn.simplex import normalize
from symmop.mop.spline.basis import Basis
from symmop.mop.spline.quasi_interpolation import DENOMINATOR

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The model's variance may be this many times the rows' own, or that much smaller, and is left.
_VARIANCE_SLACK = 1.1
# The same for its mean, in standard errors.
_MEAN_SLACK = 1.5
# A stronger tilt would change the shape, and not just the balance of the tails.
_MAX_TILT = 0.3
# Tails are never cut within this many mean deviations of the median, nor within this quantile of
# the rows, so the shape that the rows show is kept.
_LEAST_REACH, _KEPT_QUANTILE = 3.0, 0.99
# Beyond the cut, masses fall off by this power more. They stay positive, for rows unlike any seen.
_DECAY = 4
# In standard deviations. One row so far out can make much of a variance.
_FAR = 5
# Of the rows beyond all that were seen, this share may come from any setting of the parents.
_STRAY_SHARE = 0.02
# The share of the variance that the least weight, one unit of the denominator, may add.
_FLOOR_SHARE = 0.01
# Exact queries slow with the digits of the weights.
_MAX_DENOMINATOR = 2**44
# The rows' worth of trust in the smooth model of a count, among which the likelihood chooses.
_PRIOR_ROWS = 2.0 ** np.arange(-2, 11)
# A piece with this share of the rows is given just that share, and the others share the rest.
_TRUSTED_SHARE = 0.09
_RAKING_PASSES = 6
# A far row is added to its own column only if the parents' bases are smaller than this.
_COARSE_SIZE = 32


def row_design(bases: Mapping[str, Basis], states: States, points: Columns) -> csr_array:
    """The sparse matrix N[n, j] of the parents' B-splines, and then their states, at the points."""
    from scipy.sparse import csr_array

    rows, size = count(points), 1
    places, values = np.zeros((rows, 1), dtype=np.int64), np.ones((rows, 1))
    for name in (*bases, *states):
        cells, length = points[name], bases[name].size if name in bases else len(states[name])
        first, own = bases[name].design(cells) if name in bases else (cells, np.ones((rows, 1)))
        indices = first[:, None] + np.arange(own.shape[1])
        places = (places[:, :, None] * length + indices[:, None]).reshape(rows, -1)
        values, size = (values[:, :, None] * own[:, None]).reshape(rows, -1), size * length
    starts = np.arange(rows + 1) * places.shape[1]
    return csr_array((values.ravel(), places.ravel(), starts), (rows, size))


@dataclass(frozen=True, eq=False)
class Calibration:
    """The child's ``values`` in the rows, its ``basis``, and the `row_design` of the parents.

    ``step`` is the width of a count's cells, or 0. ``parents`` are the continuous ones' values,
    and ``sizes`` are those of their bases.
    """

    basis: Basis
    values: Floats
    design: csr_array
    step: float = 0.0
    parents: Sequence[Floats] = ()
    sizes: Sequence[int] = ()

    def match_moments(self, weights: Floats) -> Floats:
        """Change the tails until the mean and the variance are near those that the rows show.

        Let z be the distance from a column's median, in mean deviations. A biased mean is tilted
        by exp(λ asinh z). Too light a tail gets the farthest rows added to it. Too heavy a tail is
        multiplied by min(1, (c / z)⁴), for the largest c that is enough.
        """
        weights, (means, variances) = self._hold_ends(weights), self._moments
        medians = means[(np.cumsum(weights, axis=1) < 0.5).sum(axis=1)]
        distances = np.sqrt((means - medians[:, None]) ** 2 + variances + self.step**2 / 12)
        deviations = (weights * distances).sum(axis=1)
        # Narrow columns add little to the variance, and a stray row would cost them most.
        deviations = np.maximum(deviations, np.mean(self.design @ deviations))
        scores = np.abs(self._offsets - self.design @ medians) / (self.design @ deviations)
        least = max(_LEAST_REACH, np.quantile(scores, _KEPT_QUANTILE, method="lower"))
        weights = self._unbiased(
            weights, np.arcsinh((means - medians[:, None]) / deviations[:, None])
        )
        if self._ratio(weights) < 1 / _VARIANCE_SLACK:
            return self._with_rows(weights, (scores > least) * (scores / scores.max()) ** 2)
        if self._ratio(weights) <= _VARIANCE_SLACK:
            return weights
        fading = (deviations[:, None] / distances) ** _DECAY

        def cut(reach: float) -> Floats:
            return normalize(weights * np.minimum(1, reach**_DECAY * fading))

        # If the middle is what is too wide, little is gained by squeezing the tails to the last.
        goal = _VARIANCE_SLACK**0.5 * max(1, self._ratio(cut(least)))
        reaches = least * 1.02 ** np.arange(511, -1, -1)
        enough = bisect_left(reaches[:-1], True, key=lambda c: self._ratio(cut(c)) <= goal)
        return cut(reaches[enough])

    def match_frequencies(self, weights: Floats) -> Floats:
        """Rake a count's pieces to their frequencies (Deming and Stephan, 1940).

        A piece with n rows, where the model expects e, is given e (n + a) / (e + a). That is the
        posterior mean under a gamma prior, whose strength a maximises the marginal likelihood.
        """
        from scipy.special import gammaln

        seen = np.bincount(self.basis.design(self.values)[0], minlength=self.basis.size)
        rows = self.design.sum(axis=0)
        expected, a = rows @ weights, _PRIOR_ROWS[:, None]
        fits = gammaln(seen + a) - gammaln(a) + a * np.log(a) - (seen + a) * np.log(expected + a)
        prior = _PRIOR_ROWS[fits.sum(axis=1).argmax()]
        wanted = expected * (seen + prior) / (expected + prior)
        is_rare = seen < _TRUSTED_SHARE * seen.sum()
        left = seen[is_rare].sum() / wanted[is_rare].sum() if seen[is_rare].any() else 1
        wanted = np.where(is_rare, left * wanted, seen)
        for _ in range(_RAKING_PASSES):
            weights = normalize(weights * (wanted / (rows @ weights)))
        return weights

    def denominator(self, weights: Floats) -> int:
        """A power of two so large that one unit on every B-spline hardly adds to the variance."""
        means, variances = self._moments
        needed = (means**2 + variances).sum() / (_FLOOR_SHARE * self._variance(weights))
        return 2 ** math.ceil(math.log2(np.clip(needed, DENOMINATOR, _MAX_DENOMINATOR)))

    def _hold_ends(self, weights: Floats) -> Floats:
        """Let no column have more of a tail than it has of the outermost row's neighbourhood.

        A tail that all columns share alike says nothing of the parents. Then a bird a little
        heavier than any seen would be as likely to be of the smallest species as of the largest.
        """
        held, means = weights.copy(), self._moments[0]
        for side in (1, -1):
            view, last = held[:, ::side], (side * self._offsets).max()
            end = int(np.abs(side * means[::side] - last).argmin())
            shares = view[:, end:].sum(axis=1)
            by_row = self.design @ shares
            shares = (shares + _STRAY_SHARE * by_row.mean()) / by_row.max()
            tail = view[:, end + 1 :]
            ceilings = shares[:, None] * (self.design @ tail).max(axis=0)
            np.minimum(tail, ceilings, out=tail, where=shares[:, None] < 1)
        return normalize(held)

    def _with_rows(self, weights: Floats, amounts: Floats) -> Floats:
        """Add these amounts of the rows to their columns, until the variance is enough."""
        rows = np.flatnonzero(amounts)
        splines = normalize(replace(self.basis, normalized=False).matrix(self.values[rows]))
        added = self.design[rows].T @ (amounts[rows, None] * splines)
        seen = self.design.sum(axis=0)[:, None]
        if not self._is_far_with_parent[rows].any():
            added, seen = self._spread(added), self._spread(seen)
        added /= seen + 0.25
        shares = 2.0 ** np.arange(-6, 5.1, 0.125)

        # An added row also draws its column's mean, so the spread is taken about the old means.
        old, wanted = self._predicted(weights), self._variance(weights) / self._ratio(weights)

        def is_enough(share: float) -> bool:
            trial = normalize(weights + share * added)
            means, variance = self._predicted(trial), self._variance(trial)
            is_wide = variance + means.var() >= _VARIANCE_SLACK * self._offsets.var()
            return bool(is_wide or variance + np.mean((means - old) ** 2) >= wanted)

        return normalize(weights + shares[bisect_left(shares[:-1], True, key=is_enough)] * added)

    def _spread(self, columns: Floats) -> Floats:
        """Sums over nearby columns. On fine bases, new rows seldom fall in an old row's column."""
        from scipy.ndimage import uniform_filter

        windows = [1 + 2 * (size // _COARSE_SIZE) for size in self.sizes]
        means = uniform_filter(columns.reshape(*self.sizes, -1), [*windows, 1], mode="constant")
        return np.asarray(math.prod(windows) * means.clip(0).reshape(columns.shape))

    def _unbiased(self, weights: Floats, slopes: Floats) -> Floats:
        """The least tilt that brings the mean within one standard error of the rows'."""

        def tilted(strength: float) -> Floats:
            return normalize(weights * np.exp(strength * slopes))

        def bias(trial: Floats) -> float:
            return float(np.mean(self._predicted(trial) - self._offsets))

        error, side = self._offsets.std() / np.sqrt(len(self.values)), np.sign(bias(weights))
        if side * bias(weights) <= _MEAN_SLACK * error:
            return weights
        tilts = -side * np.linspace(0, _MAX_TILT, 32)
        return tilted(
            tilts[bisect_left(tilts[:-1], True, key=lambda t: side * bias(tilted(t)) <= error)]
        )

    def _ratio(self, weights: Floats) -> float:
        """The model's variance over the mean squared residual.

        If a row x is far out with its parent, and the model's mean m falls short of it, the
        variance must make up x² - m². With only (x - m)², the marginal would lack that row's part.
        """
        predicted = self._predicted(weights)
        residuals = self._offsets - predicted
        shortfalls = 2 * residuals * (predicted - self._offsets.mean()) * self._is_far_with_parent
        wanted = np.mean(residuals**2) + max(shortfalls.mean(), 0)
        return self._variance(weights) / max(float(wanted), 1e-300)

    def _predicted(self, weights: Floats) -> Floats:
        """The child's mean at each row's parents."""
        return np.asarray(self.design @ (weights @ self._moments[0]))

    def _variance(self, weights: Floats) -> float:
        """The variance of the child given its parents, averaged over the rows."""
        means, variances = self._moments
        first, second = (self.design @ (weights @ m) for m in (means, means**2 + variances))
        return float(max(np.mean(second - first**2), 1e-6 * self._offsets.var(), 1e-300))

    @cached_property
    def _is_far_with_parent(self) -> Flags:
        own, *parents = (
            np.abs(v - v.mean()) > _FAR * v.std() for v in (self.values, *self.parents)
        )
        return np.asarray(own & np.any(parents, axis=0))

    @cached_property
    def _origin(self) -> float:
        return float(np.median(self.values))

    @cached_property
    def _offsets(self) -> Floats:
        return self.values - self._origin

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """Each B-spline's mean, which is that of its knots, and its variance."""
        knots, order = to_floats(self.basis.knot_vector) - self._origin, self.basis.order
        windows = np.lib.stride_tricks.sliding_window_view(knots, order + 1)
        return windows.mean(axis=1), windows.var(axis=1) / (order + 2) - self.step**2 / 12
