"""Score a linear Gaussian child, with every candidate read off one Gram matrix for each setting."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from itertools import product, starmap

import numpy as np

from symmop.core.columns import Floats, Indices
from symmop.learn.clg import VARIANCE_PRIOR_ROWS, LinearScale, moments
from symmop.learn.data.coding import CodedTable
from symmop.learn.stacking.frequencies import settings
from symmop.learn.structure.climb import Parents
from symmop.learn.structure.constraints import MAX_SETTINGS
from symmop.learn.structure.peeling import peel

# Of each diagonal entry. It keeps the regressions solvable when columns are collinear.
_RIDGE = 1e-10
# Of a column's own. A smaller residual variance would be the ridge's doing.
_LEAST_VARIANCE = 1e-8
# The sums over the settings are kept for this many sets of discrete parents.
_KEPT_SETS = 32


class GaussianScores:
    """BIC: the log-likelihood, less half of log N for each parameter.

    Let G be the Gram matrix, A the child y with its regressors, and K the inverse of G_AA. The
    child's sum of squared residuals is 1 / K_yy. Losing a parent z takes K_yz² / K_zz from K_yy.
    A new parent x adds B_y² / (G_xx - G_xA B) to it, where B = K G_Ax.
    """

    def __init__(self, table: CodedTable, scales: Mapping[str, LinearScale]) -> None:
        self._table, self._names = table, list(table.columns)
        names = enumerate(self._names)
        self._sizes = {at: len(table.states[name]) for at, name in names if name in table.states}
        # A row for each variable. A discrete one holds 1s, and so does the last: the intercept.
        self._values = np.ones((len(self._names) + 1, table.rows))
        self._floors = [_LEAST_VARIANCE] * len(self._names)
        for at, name in enumerate(self._names):
            if scale := scales.get(name):
                self._values[at] = scale.standardize(table.columns[name])
                self._floors[at] = max(scale.least_variance, _LEAST_VARIANCE)
        self._ones = np.ones(table.rows * len(self._sizes))
        self._grams = lru_cache(_KEPT_SETS)(self._gram)
        self._neighbours = lru_cache(_KEPT_SETS)(self._neighbouring_sums)

    def likely_parents(self) -> dict[int, Parents]:
        """A guess at the edges among the continuous variables, if there are rows enough for one."""
        numeric = [at for at in range(len(self._names)) if at not in self._sizes]
        if self._table.rows < 2 * len(numeric):
            return {}
        values = self._values[numeric]
        for at in self._sizes:  # A discrete parent would link all its children.
            codes = self._table.columns[self._names[at]]
            counts = np.maximum(np.bincount(codes), 1)
            for row in values:
                row -= (np.bincount(codes, row) / counts)[codes]
        found = zip(numeric, peel(values), strict=True)
        return {child: frozenset(numeric[at] for at in parents) for child, parents in found}

    def around(self, child: int, parents: Parents) -> Floats:
        """The score if each variable joins or leaves the parents; at the child, if none does."""
        discrete = parents.intersection(self._sizes)
        members = np.array([*(parents - discrete), -1, child])
        gram, diagonal, counts, owners = self._grams(discrete)
        given = gram.take(members, axis=1)
        inverse = np.linalg.inv(given.take(members, axis=2))
        slopes = inverse @ given
        left = np.maximum(diagonal - (slopes * given).sum(axis=1), _RIDGE * diagonal)
        change = slopes[:, -1] ** 2 / left
        change[:, members] = inverse[:, -1] ** 2 / -inverse.diagonal(0, 1, 2)
        change[:, child] = 0
        squares = 1 / np.maximum(inverse[:, -1, -1:] + change, 1e-100)
        widths = np.zeros(len(self._values)) + len(members)
        widths[members], widths[child] = len(members) - 2, len(members) - 1
        scores = self._bic(child, squares.ravel(), counts, widths, owners)[:-1]
        if self._sizes:
            scores[list(self._sizes)] = self._with_other_settings(members.tolist(), discrete)
        return scores

    def _with_other_settings(self, members: list[int], discrete: Parents) -> Floats:
        """The score if each discrete variable joins or leaves. The child is the last member."""
        sums, owners = self._neighbours(discrete)
        entries = np.concatenate([*starmap(sums, product(members, repeat=2))])
        gram = entries.reshape(len(members), len(members), -1).T
        squares = np.linalg.cholesky(gram)[:, -1, -1] ** 2
        widths = np.full(len(self._sizes), len(members) - 1.0)
        scores = self._bic(members[-1], squares, sums(-1, -1), widths, owners)
        return np.where(np.bincount(owners, minlength=len(widths)), scores, -np.inf)

    def _count(self, discrete: Parents) -> int:
        """The number of settings."""
        return math.prod(self._sizes[at] for at in discrete)

    def _settings(self, discrete: Parents) -> Indices:
        """The setting of each row."""
        names = [self._names[at] for at in discrete]
        return settings(self._table.columns, names, [self._sizes[at] for at in discrete])

    def _gram(self, discrete: Parents) -> tuple[Floats, Floats, Floats, Indices]:
        """G for each setting that has rows, and its diagonal. Then `_bic`'s counts and owners."""
        gram = moments(self._values.T, self._settings(discrete), self._count(discrete))
        gram = gram[gram[:, -1, -1] > 0]
        gram += _RIDGE * np.eye(gram.shape[1]) * (gram + 1)
        cells, owners = np.indices(gram.shape[:2]).reshape(2, -1)
        return gram, gram.diagonal(0, 1, 2).copy(), gram[cells, -1, -1], owners

    def _neighbouring_sums(self, discrete: Parents) -> tuple[Callable[[int, int], Floats], Indices]:
        """An entry of G, for every setting of every set that differs by one discrete variable.

        Only settings with rows count. With the function comes the variable that each is for.
        """
        from scipy.sparse import csc_array

        cells, sizes = [], [0] * len(self._sizes)
        for place, other in enumerate(self._sizes):
            if (size := self._count(discrete ^ {other})) <= MAX_SETTINGS:
                cells.append(self._settings(discrete ^ {other}) + sum(sizes))
                sizes[place] = size
        places = np.array(cells, dtype=np.int32).T.ravel()
        starts = np.arange(self._table.rows + 1, dtype=np.int32) * len(cells)
        picks = csc_array(
            (self._ones[: len(places)], places, starts), (sum(sizes), len(starts) - 1)
        )
        seen = np.flatnonzero(np.bincount(places))

        @cache
        def sums(first: int, second: int) -> Floats:
            if first > second:
                return sums(second, first)
            total = (picks @ (self._values[first] * self._values[second]))[seen]
            return np.asarray(total + _RIDGE * (total + 1) if first == second else total)

        return sums, np.repeat(np.arange(len(sizes)), sizes)[seen]

    def _bic(
        self, child: int, squares: Floats, counts: Floats, widths: Floats, owners: Indices
    ) -> Floats:
        """The score of each candidate, which has ``widths`` regressors.

        The other arrays have an entry for each setting of each candidate, which is its owner.
        Each setting has its own variance, which leans on the pooled one if its rows are few.
        """
        size, used = len(widths), widths[owners]
        spare = np.maximum(counts - used, 1e-30)
        squares = np.maximum(squares, self._floors[child] * spare)
        pooled = np.bincount(owners, squares)[owners] / np.bincount(owners, spare)[owners]
        variances = (squares + VARIANCE_PRIOR_ROWS * pooled) / (spare + VARIANCE_PRIOR_ROWS)
        misfit = counts * np.log(variances) + squares / variances
        return np.bincount(owners, misfit + (used + 1) * math.log(self._table.rows), size) / -2
