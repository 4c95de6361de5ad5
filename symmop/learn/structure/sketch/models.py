"""The base models of a sketch. Each gives the leave-one-out density of every row."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from symmop.core.columns import Flags, Floats, Indices
from symmop.learn.data.family import most_common
from symmop.learn.data.ties import jitter
from symmop.learn.data.transforms import ColumnScale
from symmop.learn.stacking.density import law_pdf
from symmop.learn.stacking.kernel_weights import BELL_AREA, bell_kernel
from symmop.learn.stacking.weights import run_em
from symmop.learn.structure.sketch.batch import (
    CURVE,
    LINE,
    MAX_STATES,
    NEIGHBOURS,
    REACHES,
    SPREAD,
    Batch,
    squared_gaps,
)
from symmop.mop.lines import Lattice

# The kernels' bandwidths along the child, in standard units.
_WIDTHS = (0.4, 0.1, 0.025)
# The widths of the bins of the residuals' histograms, in spreads, and the bins on each side of 0.
_BINS, _BINS_A_SIDE = (0.4, 0.1), 100
# The rows choose the weights too, so each base model with this much weight is charged this much.
_USED_WEIGHT, _NATS_PER_MODEL = 0.05, 0.5
_EM_STEPS = 10


class BaseModels(NamedTuple):
    """``densities[set, model, row]``, and how quickly each model changes.

    ``rates[variable, set, model]`` is in standard units. The child comes before its parents.
    """

    densities: Floats
    rates: Floats


class Classes:
    """A discrete child: its frequencies, linear discriminants, and counts among the neighbours."""

    def __init__(self, codes: Indices) -> None:
        common = codes == most_common(codes, MAX_STATES)[:, None]
        self._codes = np.where(common.any(axis=0), common.argmax(axis=0), len(common))
        self._members = np.eye(self._codes.max() + 1)[self._codes].T
        self.rows = np.ones(len(codes), dtype=bool)
        others = _others(self.rows)
        self._layers = np.stack([others * (squared_gaps(self._codes) == 0), others], axis=1)

    def fit(self, batch: Batch) -> Floats:
        """Regress each class's indicator, and discriminate by the fits (Hastie et al., 1994)."""
        members, own = self._members, (slice(None), self._codes, np.arange(len(self._codes)))
        shares = members.mean(axis=1, keepdims=True)
        parts = [np.tile(shares[self._codes, 0], (batch.size, 1))]
        for smoother in map(batch.ridge, (LINE, CURVE)):
            fitted, held_out = smoother.fitted(members), members - smoother.errors(members)
            means = fitted @ (members / members.sum(axis=1, keepdims=True)).T
            noise = fitted - means @ members
            within = noise @ noise.transpose(0, 2, 1) / len(self._codes)
            slopes = np.linalg.solve(within + 1e-4 * np.eye(len(members)), means)
            logits = slopes.transpose(0, 2, 1) @ held_out + np.log(shares)
            logits -= (slopes * means).sum(axis=1)[..., None] / 2
            for odds in (held_out.clip(0.003), np.exp(logits - logits.max(axis=1, keepdims=True))):
                parts.append(odds[own] / odds.sum(axis=1))
        local = batch.local_means(self._layers, parts[2], 0.5)[:, :, 0]
        return np.concatenate([np.stack(parts, axis=1), local], axis=1) + 0.5 / members.size


class Density:
    """The values of a child that are no ties, in its warped units.

    A line and a curve each get normal errors, t₄ errors with a modelled spread, and histograms of
    those. Kernel estimates from the neighbours follow.
    """

    def __init__(self, cells: Floats, column: ColumnScale) -> None:
        self.rows, scale = ~np.isin(cells, column.ties), column.smooth or column
        is_count = isinstance(column.line, Lattice)
        values = scale.clip(jitter(cells, column.extent.step) if is_count else cells)
        self._widths = np.maximum(_WIDTHS, scale.min_spread(scale.warped))
        gaps, others = squared_gaps(scale.warped(values)), _others(self.rows)
        bells = [bell_kernel(gaps, w) * others / np.float32(w * BELL_AREA) for w in self._widths]
        self._layers, values = np.stack([*bells, others], axis=1), values[self.rows]
        self._targets = [
            (u(values), u.slope(values) / scale.warped.slope(values), scale.min_spread(u))
            for u in (scale.linear, scale.warped)
        ]

    def fit(self, batch: Batch) -> BaseModels:
        parts, rates, spreads = [], [], batch.ridge(SPREAD)
        for regression, (target, unit, finest) in zip((LINE, CURVE), self._targets, strict=True):
            errors = batch.ridge(regression).errors(target[None])[:, 0]
            squares, typical = errors**2 + finest**2, np.exp(np.log(unit).mean())
            sd = np.sqrt(squares.mean(axis=1, keepdims=True))
            parts.append(law_pdf("normal", errors / sd) * (unit / sd))
            rates.append(typical / sd[:, 0])
            sizes = np.log(squares[:, None]) / 2 + 0.5  # E log |t₄| = -1/2
            log_spread = np.maximum(sizes - spreads.errors(sizes), np.log(finest))[:, 0]
            spread = np.exp(log_spread)
            z, stretch, usual = errors / spread, unit / spread, np.exp(log_spread.mean(axis=1))
            parts.append(student := law_pdf("student", z) * stretch)
            rates.append(typical / usual)
            for width in _BINS:
                width = np.maximum(width, 1.3 * finest / usual)
                parts.append(_histogram(z, width[:, None]) * stretch + 0.1 / len(target) * student)
                rates.append(1.3 * typical / usual / width)
        local = batch.local_means(self._layers, student, 0.1).reshape(batch.size, -1, len(target))
        plain, unit, _ = self._targets[0]
        tail = 0.5 / len(target) * law_pdf("student", plain) * unit
        moves = np.vstack([np.ones(batch.size), batch.slopes(target)])
        kernels = np.empty((len(moves), batch.size, len(REACHES), len(_WIDTHS)))
        kernels[0], kernels[1:] = 1 / self._widths, 1 / np.array(REACHES)[:, None]
        both = [moves[..., None] * np.transpose(rates), kernels.reshape(*moves.shape, -1)]
        return BaseModels(
            np.concatenate([np.stack(parts, axis=1), local], axis=1) + tail,
            np.concatenate(both, axis=2),
        )


def stacked(densities: Floats) -> tuple[Floats, Floats]:
    """For each set, the score of the best mixture of its base models, and their weights."""
    held_out = densities.astype("f").transpose(0, 2, 1)
    # So few steps are enough if the models that are good alone start ahead.
    alone = np.log(held_out).mean(axis=1)[..., None]
    start = np.exp(np.maximum(10 * (alone - alone.max(axis=1, keepdims=True)), -3))
    weights = run_em(held_out, start, 1.75, _EM_STEPS)
    used = np.minimum(weights / _USED_WEIGHT, 1).sum(axis=(1, 2))
    fit = np.log(held_out @ weights).sum(axis=(1, 2), dtype=float)
    return fit - _NATS_PER_MODEL * used, weights[..., 0]


def _others(rows: Flags) -> Floats:
    """1 where a neighbour is among these rows, and is not the row itself."""
    return (1 - np.eye(len(rows), min(len(rows), NEIGHBOURS), dtype="f")) * rows[:NEIGHBOURS]


def _histogram(z: Floats, width: Floats) -> Floats:
    """The density at each z, from the others in its bin and in the two beside it."""
    steps, length = np.rint(z / width), 2 * _BINS_A_SIDE + 3
    bins = steps.clip(-_BINS_A_SIDE, _BINS_A_SIDE).astype(np.intp) + length // 2
    bins += length * np.arange(len(z))[:, None]
    counts = np.convolve(np.bincount(bins.ravel()), [0.25, 0.5, 0.25], "same")
    return (counts[bins] - 0.5) * (np.abs(steps) < _BINS_A_SIDE) / (z.shape[1] * width)
