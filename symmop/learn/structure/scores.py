"""The score that the climb sees: a family's own, within the constraints, and wary of gaps."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from symmop.core.columns import Floats
from symmop.learn.data.coding import CodedTable
from symmop.learn.structure.climb import NodeScore, Parents
from symmop.learn.structure.constraints import MAX_SETTINGS, Constraints

# A parent must gain this much for each unit of `doubt`, besides a nat for each degree of freedom.
_NATS_PER_DOUBT = 5.0
# Fewer rows that have both columns cannot tell an edge from chance.
_MIN_EDGE_ROWS = 8


class AllAtOnce:
    """A `NodeScore` from a function that scores a parent set together with all its neighbours.

    Among many sets of k parents some gain by chance. So a set also pays ``caution`` times the log
    of their number, as in the extended BIC (Chen and Chen, 2008).
    """

    def __init__(self, around: Callable[[int, Parents], Floats], size: int, caution: float) -> None:
        self._around, self._scored = around, cache(self._score)
        self._costs = [caution * math.log(math.comb(size, k) or 1) for k in range(size + 1)]

    def value(self, child: int, parents: Parents) -> float:
        return self._scored(child, parents)[0]

    def gains(self, child: int, parents: Parents) -> Floats:
        return self._scored(child, parents)[1]

    def _score(self, child: int, parents: Parents) -> tuple[float, Floats]:
        scores, k = self._around(child, parents), len(parents)
        value = scores.item(child) - self._costs[k]
        scores -= value + self._costs[k + 1]
        for parent in parents:
            scores[parent] += self._costs[k + 1] - self._costs[k - 1]
        return value, scores


class NetworkScore:
    """Each column's own `NodeScore`, less what its parents may gain by chance.

    ``doubts`` holds the `doubt` of each pair of columns.
    """

    def __init__(
        self, table: CodedTable, scores: list[NodeScore], rules: Constraints, doubts: Floats
    ) -> None:
        names = {name: at for at, name in enumerate(table.columns)}
        self._scores, self._most, self._doubts = scores, rules.max_parents, doubts.tolist()
        self._sizes = [len(table.states.get(name, ())) or 1 for name in names]
        self._freedoms = [size - 1 or 2 for size in self._sizes]  # a curve counts as two
        self.required = [
            frozenset(map(names.__getitem__, rules.required.get(n, ()))) for n in names
        ]
        self._barred = np.where(
            rules.allowed(list(names), table.states) & (doubts < np.inf), 0, np.inf
        )
        for child, parents in enumerate(self.required):
            self._barred[child, list(parents)] = np.inf
        self._has_doubts, self._judged = doubts.any(), cache(self._judge)

    def value(self, child: int, parents: Parents) -> float:
        return self._judged(child, parents)[0]

    def gains(self, child: int, parents: Parents) -> Floats:
        chance = self._judged(child, parents)[1]
        if chance is None:
            return np.full(len(self._sizes), -np.inf)
        gains = self._scores[child].gains(child, parents) - self._barred[child]
        if chance:  # Losing a parent saves this much at most.
            gains[list(parents)] += chance
        return gains

    def permitted(self, child: int, parents: Parents) -> Parents:
        """Those of these parents that the child may have; none, if they may not stand together."""
        parents = frozenset(at for at in parents if not self._barred.item(child, at))
        return parents if self.value(child, parents) > -math.inf else frozenset()

    def _judge(self, child: int, parents: Parents) -> tuple[float, float | None]:
        """The value, and the gain by chance. That is None if the parents are too many.

        Required parents may be so. They are then kept, and no others are tried.
        """
        settings = math.prod(map(self._sizes.__getitem__, parents))
        fits = len(parents) <= self._most and settings <= MAX_SETTINGS
        value = self._scores[child].value(child, parents) if fits else -math.inf
        if value == -math.inf:
            return 0.0 if parents == self.required[child] else value, None
        chance = self._chance_gain(child, parents) if self._has_doubts else 0.0
        return value - chance, chance

    def _chance_gain(self, child: int, parents: Parents) -> float:
        """The nats that parents may gain only because the draws repeat the noise of few rows.

        A chance link between two parents helps too, so each is judged by its rarest partner.
        """
        total = 0.0
        for parent in parents - self.required[child]:
            worst = max(map(self._doubts[parent].__getitem__, parents ^ {child, parent}))
            total += worst * (_NATS_PER_DOUBT + self._freedoms[child] * self._freedoms[parent])
        return total


def doubt(shared: Floats, scored: int, rows: int) -> Floats:
    """By how much filling the gaps inflates the gain of an edge that is not there.

    Two columns were both seen in ``shared`` of the table's ``rows``. The draws copy their chance
    correlation into the other rows, and the search then measures it on ``scored`` rows.
    """
    inflation = (1 - shared / rows) * scored / np.maximum(shared, 1)
    return np.where(shared >= _MIN_EDGE_ROWS, inflation, np.inf)
