"""Parent sets that differ in their last parent, with the regressions and kernel sums of them all.

An array's first axis is over the parent sets, and its last is over the rows.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import reduce
from itertools import combinations

import numpy as np

from symmop.core.columns import Flags, Floats, Indices
from symmop.learn.data.coding import CodedTable
from symmop.learn.data.family import most_common
from symmop.learn.data.transforms import ColumnScale
from symmop.learn.stacking.kernel_weights import STATE_DISTANCE, Singles, bell_kernel

#: The kernels' bandwidths among the parents, in standard units.
REACHES = (0.5, 0.15, 0.03)
#: Kernel sums are much of the work, so they are taken over this many rows.
NEIGHBOURS = 300
#: Only this many of a column's states are told apart, the commonest first.
MAX_STATES = 12
#: The regressions: a straight line, a curve, and a stiffer curve for the log of the spread.
LINE, CURVE, SPREAD = range(3)
# This many states of a parent may change another's effect.
_CROSSED_STATES = 3
# The quantiles at which a curve may bend.
_HINGES = (0.15, 0.5, 0.85)
# The ridge penalty that keeps a feature out of a regression.
_OFF = 1e9
# Each feature's penalty in each regression.
_RAW, _WARPED, _HINGE = (0.01, 1, _OFF), (_OFF, 0.01, 10), (_OFF, 3, 50)
_INDICATOR, _PRODUCT = (0.01, 0.05, 3), (_OFF, 3.0, _OFF)


class Layout:
    """Each column's features, their penalties, and its kernels between the rows.

    One more column, number -1, is constant. As a parent it changes nothing.
    """

    def __init__(self, table: CodedTable, scales: Mapping[str, ColumnScale]) -> None:
        size, rows = len(table.columns) + 1, table.rows
        width = max([3 + len(_HINGES), *(min(len(s), MAX_STATES) for s in table.states.values())])
        self.features = np.zeros((size, width, rows))
        self.penalties = np.full((size, width, 3), _OFF)
        self.crossed = np.zeros((size, _CROSSED_STATES), dtype=bool)
        self.kernels = np.ones((len(REACHES), size, rows, min(rows, NEIGHBOURS)), "f")
        for at, (name, cells) in enumerate(table.columns.items()):
            if scale := scales.get(name):
                values, tied = scale.clip(cells), np.isin(cells, scale.effects)
                u = scale.warped(values)
                hinges = np.sqrt((u - np.quantile(u, _HINGES)[:, None]) ** 2 + 0.1)
                own = np.array([u, scale.linear(values), tied, *hinges])
                penalties = [_WARPED, _RAW, _INDICATOR, *[_HINGE] * len(hinges)]
                distances = squared_gaps(u) + STATE_DISTANCE * squared_gaps(tied)
            else:
                own = cells == most_common(cells, MAX_STATES)[:, None]
                penalties = [_INDICATOR] * len(own)
                distances = STATE_DISTANCE * (squared_gaps(cells) > 0)
            self.features[at, : len(own)] = own - own.mean(axis=1, keepdims=True)
            self.penalties[at, : len(own)] = penalties
            self.crossed[at, : 1 if scale else len(own) - (len(own) == 2)] = True
            for out, reach in zip(self.kernels[:, at], REACHES, strict=True):
                bell_kernel(distances, reach, out)
        self._is_density = [name in scales for name in table.columns]

    def additive_gains(self, child: int, parents: Collection[int], others: list[int]) -> Floats:
        """The nats that each other column adds to a regression, with the features that pay."""
        width, rows = self.features.shape[1:]
        base = self.features[sorted(parents)].reshape(-1, rows)
        targets = self.features[child, : 1 if self._is_density[child] else None]
        new = np.vstack([targets, *self.features[others]])
        new -= np.linalg.solve(base @ base.T + 1e-6 * np.eye(len(base)), base @ new.T).T @ base
        targets, new = new[: len(targets)], new[len(targets) :].reshape(-1, width, rows)
        gram = new @ new.transpose(0, 2, 1) + 1e-7 * rows * np.eye(width)
        units = targets / (np.linalg.norm(targets, axis=1, keepdims=True) + 1e-6)
        shares = np.linalg.solve(np.linalg.cholesky(gram), new @ units.T) ** 2
        gains = -rows / 2 * np.log(np.maximum(1 - shares.cumsum(axis=1), 1e-9))
        return np.asarray((gains - np.arange(width)[:, None] / 2).max(axis=1).sum(axis=1))


class Batch:
    """Each row of ``sets`` holds the parents' numbers. Only the chosen ``rows`` are fitted."""

    def __init__(self, layout: Layout, sets: Indices, rows: Flags) -> None:
        self._layout, self._rows = layout, rows
        self._base, self._candidates = sets[0, :-1].tolist(), sets[:, -1]
        self.size, penalties = len(sets), layout.penalties[sets]
        self._owners, kept = np.nonzero(penalties.min(axis=(0, 3)) < _OFF)
        blocks = [layout.features[sets[:, self._owners], kept]]
        crossed = layout.features[sets, :_CROSSED_STATES] * layout.crossed[sets, :, None]
        used = zip(crossed.swapaxes(0, 1), layout.crossed[sets].max(axis=0), strict=True)
        for first, second in combinations([own[:, on] for own, on in used], 2):
            blocks.append((first[:, None] * second[:, :, None]).reshape(self.size, -1, len(rows)))
        blocks.append(np.ones((self.size, 1, len(rows))))
        self._design = np.concatenate(blocks, axis=1).compress(rows, axis=2)
        self._penalties = np.tile(_PRODUCT, (*self._design.shape[:2], 1))
        self._penalties[:, : len(kept)] = penalties[:, self._owners, kept]
        self._penalties[:, -1] = 1e-6

    def ridge(self, regression: int) -> Smoother:
        penalties = self._penalties[..., regression]
        used = penalties.min(axis=0) < _OFF
        return Smoother(self._design[:, used], penalties[:, used])

    def slopes(self, target: Floats) -> Floats:
        """How far a curve for the target moves with each parent, as [parent, set]."""
        gram = self._design @ self._design.transpose(0, 2, 1)
        ridge = self._penalties[..., CURVE, None] * np.eye(gram.shape[1])
        terms = np.linalg.solve(gram + ridge, (self._design @ target)[..., None])
        owned = np.zeros((len(self._base) + 1, 1, gram.shape[1], 1))
        owned[self._owners, 0, np.arange(len(self._owners))] = 1
        own = owned * terms
        return np.sqrt(np.abs((own * (gram @ own)).sum(axis=(2, 3))) / len(target))

    def local_means(self, layers: Singles, prior: Floats, prior_rows: float) -> Floats:
        """Kernel-weighted means over each row's neighbours, as [set, reach, layer, row].

        ``layers[n, k, m]`` is what neighbour m says of row n. The last layer says whether it counts
        at all. The ``prior`` decides where few are near. A kernel among several parents is the
        product of their own.
        """
        sums = []
        for kernels in self._layout.kernels:
            near = [kernels[parent] for parent in self._base]
            weighted = layers * reduce(np.multiply, near)[:, None] if near else layers
            sums.append(kernels[self._candidates].transpose(1, 0, 2) @ weighted.transpose(0, 2, 1))
        totals = np.transpose(sums, (2, 0, 3, 1)).compress(self._rows, axis=3)
        return (totals[:, :, :-1] + prior_rows * prior[:, None, None]) / (
            totals[:, :, -1:] + prior_rows
        )


class Smoother:
    """A ridge regression for each parent set. A row's held-out error is e / (1 - leverage)."""

    def __init__(self, design: Floats, penalties: Floats) -> None:
        ridge = penalties[..., None] * np.eye(design.shape[1])
        self._pulls = np.linalg.inv(design @ design.transpose(0, 2, 1) + ridge) @ design
        leverage = np.einsum("spn,spn->sn", design, self._pulls)
        self._design, self._inflation = design, 1 / np.maximum(1 - leverage, 1e-6)

    def fitted(self, targets: Floats) -> Floats:
        """The fits to targets that are laid out as [set, target, row], or are the same for all."""
        return targets @ self._pulls.transpose(0, 2, 1) @ self._design

    def errors(self, targets: Floats) -> Floats:
        """Each row's error under a fit to all the others."""
        return (targets - self.fitted(targets)) * self._inflation[:, None]


def squared_gaps(values: Floats | Flags) -> Singles:
    """Between each row and each neighbour."""
    single = values.astype("f")
    return np.square(single[:, None] - single[:NEIGHBOURS])
