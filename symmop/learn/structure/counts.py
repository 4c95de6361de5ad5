"""Score a discrete child of discrete parents, with every candidate counted in one product."""

from __future__ import annotations

import itertools
import math
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from symmop.core.columns import Floats
from symmop.learn.data.coding import CodedTable
from symmop.learn.stacking.frequencies import settings
from symmop.learn.structure.climb import Parents
from symmop.learn.structure.constraints import MAX_SETTINGS

if TYPE_CHECKING:
    from scipy.sparse import csc_array

# The values of a that each parent set chooses among.
_PRIOR_ROWS = np.array([0.5, 2, 8], dtype=np.float32)[:, None, None]
# Each setting that has rows gives chance another opening.
_NATS_PER_SETTING = 1.0


class CountScores:
    """The leave-one-out log-likelihood of smoothed counts, less a nat for each setting.

    With n_ck rows of class k in setting c, and p the child's marginal, that is the most over a of

        Σ_ck n_ck log((n_ck - 1 + a p_k) / (n_c - 1 + a)).

    The table has fewer than 2¹⁵ rows, so that counts fit in short integers.
    """

    def __init__(self, table: CodedTable) -> None:
        self._table, self._names = table, list(table.columns)
        self._sizes = [len(table.states.get(name, ())) for name in self._names]
        widths = [size * (size <= MAX_SETTINGS) for size in self._sizes]
        # A column of indicators for each state, the variable that owns it, and that one's size.
        self._owners = np.repeat(np.arange(len(widths)), widths)
        self._widths = np.repeat(widths, widths)
        self._indicators = np.zeros((table.rows, len(self._owners)), dtype=np.int16)
        starts, self._marginals = np.arange(table.rows) * len(self._owners), {}
        for at, size in filter(lambda pair: pair[1], enumerate(self._sizes)):
            codes = table.columns[self._names[at]]
            marginal = (np.bincount(codes, minlength=size) + 0.5) / (table.rows + size / 2)
            self._marginals[at] = marginal.astype(np.float32)[:, None]
            if widths[at]:
                self._indicators.ravel()[starts + codes] = 1
                starts += size
        self._picks = lru_cache(64)(self._summing_matrix)

    def around(self, child: int, parents: Parents) -> Floats:
        """The score if each variable joins or leaves the parents; at the child, if none does."""
        members, size = [child, *parents], len(self._sizes)
        shape = [self._sizes[at] for at in members]
        cells = settings(self._table.columns, [self._names[at] for at in members], shape)
        own = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
        picks, count = self._picks(own.size), own.size // shape[0]
        picks.indices[:] = cells
        fits = self._widths <= MAX_SETTINGS // count
        larger = picks @ (self._indicators if fits.all() else self._indicators[:, fits])
        tables = [own, *(own.sum(axis=axis) for axis in range(1, len(shape))), larger]
        blocks = [table.reshape(shape[0], -1) for table in tables]
        terms = _held_out(np.concatenate(blocks, axis=1, dtype=np.float32), self._marginals[child])
        *starts, end = itertools.accumulate((b.shape[1] for b in blocks[:-1]), initial=0)
        by_state = terms[:, end:].reshape(len(terms), count, -1).sum(axis=1)
        scores = np.array([np.bincount(self._owners[fits], row, size) for row in by_state], float)
        scores[:, members] = np.add.reduceat(terms[:, :end], starts, axis=1)
        best = scores.max(axis=0)
        return np.where(best < 0, best, -np.inf)

    def _summing_matrix(self, cells: int) -> csc_array:
        """It sums rows by their cells, once those are its `indices`. Making one is slow."""
        from scipy.sparse import csc_array

        rows = self._table.rows
        parts = np.ones(rows, np.int16), np.zeros(rows, np.intp), np.arange(rows + 1)
        return csc_array(parts, (cells, rows))


def _held_out(counts: NDArray[np.float32], marginal: NDArray[np.float32]) -> Floats:
    """The score of each setting, as [a, setting], from counts as [class, setting]."""
    totals = counts.sum(axis=0)
    chances = np.maximum(counts - 1, 0) + _PRIOR_ROWS * marginal
    chances /= np.maximum(totals - 1, 0) + _PRIOR_ROWS
    terms = np.log(chances, out=chances) * counts
    return np.subtract(terms.sum(axis=1), _NATS_PER_SETTING * (totals > 0), dtype=float)
