"""Score a MoP node by its stacked model. A fit is dear, so a sketch says which are worth one."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from symmop.core.columns import Floats
from symmop.learn.data.coding import CodedTable
from symmop.learn.data.family import Family
from symmop.learn.data.transforms import ColumnScale
from symmop.learn.jobs import ProgressBar, track
from symmop.learn.stacking.knots import MIN_PIECES, joint_loss
from symmop.learn.stacking.select import Model, fit_model
from symmop.learn.structure.climb import Parents
from symmop.learn.structure.sketch.scores import SketchScores

# Kernel sums are most of the work, so the search builds them from this many rows.
_KERNEL_ROWS = 600
# Every query and every file must carry each stored weight.
_NATS_PER_WEIGHT = 3e-5
# The search needs only a rough idea of the pieces that a model wants.
_DETAIL_ROWS = 200
# In nats a row. A variable asks for more pieces until its knots lose no more than this.
_MAX_KNOT_LOSS = 0.02
# In nats a row. Beyond this, the loss to coarse knots is known only roughly.
_HEAVY_PENALTY = 0.7
# Once this many of the sketch's candidates have proved useless to a node, the rest get no fit.
_MAX_MISSES = 2
# In nats. The climb tries dropping a parent whose sketch gains less than this.
_DOUBTFUL_WORTH = 5.0
# The estimate of the loss to coarse knots is high, since the final knots adapt to the model.
_SHARE_OF_LOSS = 0.7


class ScoredFamily(NamedTuple):
    """A score in nats, and the size of basis that each continuous variable needs to earn it."""

    value: float
    sizes: Mapping[str, int]
    log_likelihood: float


class StackedScores:
    """The leave-one-out log-likelihood, less the cost of each parent and of compiling."""

    def __init__(
        self, table: CodedTable, scales: Mapping[str, ColumnScale], bar: ProgressBar | None
    ) -> None:
        self._bar = bar
        self._table, self._scales, self._names = table, scales, list(table.columns)
        self.sketch = SketchScores(table, scales, bar)
        self._known: dict[tuple[int, Parents], ScoredFamily] = {}

    def value(self, child: int, parents: Parents) -> float:
        return self.scored(child, parents).value

    def gains(self, child: int, parents: Parents) -> Floats:
        """True gains where they are known, and else the sketch's."""
        known = (self._known.get((child, parents ^ {at})) for at in range(len(self._names)))
        gains = np.array([k.value if k else np.nan for k in known]) - self.value(child, parents)
        estimates = self.sketch.hopes(child, parents)
        if np.count_nonzero(np.delete(gains, list(parents)) <= 0) >= _MAX_MISSES:
            estimates = np.minimum(estimates, 0)
        for parent in parents:
            worth = self.sketch.value(child, parents) - self.sketch.value(child, parents - {parent})
            estimates[parent] = _DOUBTFUL_WORTH - worth
        return np.where(np.isnan(gains), estimates, gains)

    def scored(self, child: int, parents: Parents) -> ScoredFamily:
        if (child, parents) not in self._known:
            [self._known[child, parents]] = track([self._fit(child, parents)], 1, self._bar)
        return self._known[child, parents]

    def _fit(self, child: int, parents: Parents) -> ScoredFamily:
        name, *given = (self._names[at] for at in (child, *sorted(parents)))
        family = Family.of(self._table, name, given, self._scales)
        if not (most := self.sketch.most_pieces(parents | {child})):
            return ScoredFamily(-math.inf, {}, -math.inf)
        model = fit_model(family, _KERNEL_ROWS)
        fit, charge = float(model.log_densities.sum()), self.sketch.charge(child, parents)
        penalty, sizes = self._resolution(model, most) if name in self._scales else (0, {})
        value = fit - model.optimism - charge - penalty
        # A useless parent blurs a sharp model, and so can shrink a heavy penalty. That is no gain.
        for parent in parents if penalty > _HEAVY_PENALTY * family.rows else ():
            fewer = self.scored(child, parents - {parent})
            if fewer.log_likelihood > fit:
                value = min(value, fewer.value - charge / len(parents))
        return ScoredFamily(value, sizes, fit)

    def _resolution(self, model: Model, most: int) -> tuple[float, dict[str, int]]:
        """The nats lost to detail that ``most`` pieces cannot hold, and the basis sizes needed.

        Otherwise the search would choose a sharp model that the final spline then blurs.
        """
        sizes, losses = {}, []
        for name, detail in model.details(_DETAIL_ROWS):
            # Knots gather where the rows are, which about halves their spacing there.
            span = self._scales[name].width / 2
            losses.append(detail.loss(span / most))
            pieces = 2 * MIN_PIECES
            while pieces < most and detail.loss(span / pieces) > _MAX_KNOT_LOSS:
                pieces = min(most, pieces * 5 // 4)
            sizes[name] = self._scales[name].basis_size(pieces)
        penalty = _SHARE_OF_LOSS * float(joint_loss(np.array(losses))) * model.family.rows
        return penalty + _NATS_PER_WEIGHT * model.family.weights(sizes), sizes
