"""The leave-one-out log-likelihood of a sketch, less the cost of its parents and of compiling."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from symmop.core.columns import Floats
from symmop.learn.data.coding import CodedTable
from symmop.learn.data.ties import tie_codes
from symmop.learn.data.transforms import ColumnScale
from symmop.learn.jobs import ProgressBar, track
from symmop.learn.stacking.knots import MAX_BODY_PIECES, MIN_PIECES, joint_loss, quadratic_loss
from symmop.learn.stacking.shared_bases import pieces_that_fit
from symmop.learn.structure.climb import MIN_GAIN, Parents
from symmop.learn.structure.sketch.batch import Batch, Layout
from symmop.learn.structure.sketch.models import Classes, Density, stacked

# Among many candidates some gain a little by chance, so a parent must gain more.
_NATS_PER_PARENT = 3.0
# Knots gather where the rows are, so their spacing there is this share of an even one.
_GATHERING = 0.65
# A coarse basis is paid for once, though several families may each call for it, and the final
# bases give most pieces to the variables that need them.
_SHARE_OF_COARSENING = 0.15
# The candidates that are sketched at once, for each of two ways to rank them.
_SHORTLIST = 3
# A density is not sketched from fewer rows that are no ties.
_MIN_SMOOTH_ROWS = 6


class _Sketch(NamedTuple):
    """A score in nats. Base model k explains ``rows[k]`` rows, and changes ``changes[k]`` times."""

    value: float
    changes: Floats
    rows: Floats


class SketchScores:
    """A `NodeScore`. The likeliest candidates are sketched, and a regression ranks the rest."""

    def __init__(
        self, table: CodedTable, scales: Mapping[str, ColumnScale], bar: ProgressBar | None
    ) -> None:
        self._table, self._scales, self._names = table, scales, list(table.columns)
        self._layout, self._bar = Layout(table, scales), bar
        # The length that each column's pieces cover, in standard units.
        self._spans = np.zeros(len(self._names) + 1)
        for at, (name, cells) in enumerate(table.columns.items()):
            if s := scales.get(name):
                self._spans[at] = _GATHERING * s.width * np.median(s.warped.slope(s.clip(cells)))
        self._known: dict[tuple[int, Parents], _Sketch] = {}
        self._explored, self._parts = cache(self._explore), lru_cache(32)(self._parts_of)
        self._coarsening, self.most_pieces = cache(self._loss_to_coarsening), cache(self._most)

    def value(self, child: int, parents: Parents) -> float:
        if not self.most_pieces(parents | {child}):
            return -math.inf
        self._sketch(child, parents, [-1])
        return self._known[child, parents].value

    def gains(self, child: int, parents: Parents) -> Floats:
        gains, value = self._explored(child, parents).copy(), self.value(child, parents)
        for other in range(len(gains)):
            if known := self._known.get((child, parents ^ {other})):
                gains[other] = known.value - value
        return gains

    def hopes(self, child: int, parents: Parents) -> Floats:
        """The greater of each gain and the regression's own estimate of it."""
        return np.maximum(self.gains(child, parents), self._explored(child, parents))

    def charge(self, child: int, parents: Parents) -> float:
        """The nats that these parents must gain."""
        most = self.most_pieces(parents | {child})
        shared = (child, *parents) if len(parents) > 1 else ()
        return self._cost(child) * len(parents) + sum(self._coarsening(at, most) for at in shared)

    def _cost(self, child: int) -> float:
        """Of one parent. The many parts of a density give chance more openings."""
        rows, is_density = self._table.rows, self._names[child] in self._scales
        return _NATS_PER_PARENT + 30 / rows + is_density * (1 + rows / 1000)

    def _loss_to_coarsening(self, variable: int, pieces: int) -> float:
        """What a variable's strongest link to another loses if it has only this many pieces.

        A variable has one basis, so a large tensor blurs the other nodes that it is in.
        """
        closest = self.gains(variable, frozenset()).argmax().item()
        best = self._known[variable, frozenset({closest} - {variable})]
        fine, coarse = (quadratic_loss(best.changes / k) for k in (MAX_BODY_PIECES, pieces))
        return _SHARE_OF_COARSENING * float((coarse - fine) @ best.rows)

    def _most(self, family: frozenset[int]) -> int:
        """The pieces that one tensor can give each of these variables; 0 if they are too few."""
        most = pieces_that_fit([self._names[at] for at in family], self._table.states, self._scales)
        return 0 if len(family) > 1 and most < 2 * MIN_PIECES else max(most, MIN_PIECES)

    def _explore(self, child: int, parents: Parents) -> Floats:
        """Sketch the likeliest candidates, and estimate the gains of all. Removals are tried last.

        An additive regression ranks them. So does what each was worth alone, which shows clusters.
        """
        gains, family = np.full(len(self._names), -np.inf), parents | {child}
        gains[list(parents)] = 2 * MIN_GAIN
        others = [at for at in range(len(gains)) if at not in family]
        if others := [at for at in others if self.most_pieces(family | {at})]:
            gains[others] = self._layout.additive_gains(child, parents, others) - self._cost(child)
        if parents:
            alone = self.gains(child, frozenset())
            others.sort(key=lambda at: -gains[at])
            rest = sorted(others[_SHORTLIST:], key=lambda at: -alone[at])
            others[_SHORTLIST:] = rest[:_SHORTLIST]
        self._sketch(child, parents, [-1, *others])
        return gains

    def _parts_of(self, child: int) -> list[Classes | Density]:
        """A child with ties has a class, which says which tie if any, and then a density."""
        name = self._names[child]
        cells, scale = self._table.columns[name], self._scales.get(name)
        if not scale:
            return [Classes(cells)]
        codes = tie_codes(cells, scale.ties)
        is_smooth = np.count_nonzero(codes == 0) >= _MIN_SMOOTH_ROWS
        return [
            *([Classes(codes)] if codes.any() else []),
            *([Density(cells, scale)] if is_smooth else []),
        ]

    def _sketch(self, child: int, base: Parents, candidates: Sequence[int]) -> None:
        """Score the base with each candidate, unless that is known. Candidate -1 adds nothing."""
        sets = {at: base | {at} - {-1} for at in candidates}
        sets = {at: parents for at, parents in sets.items() if (child, parents) not in self._known}
        if not sets:
            return
        families = np.array([[child, *sorted(base), at] for at in sets])
        most = np.array([[self.most_pieces(parents | {child})] for parents in sets.values()])
        values, changes, rows = np.zeros(len(sets)), *np.zeros((2, len(sets), 0))
        for part in track(self._parts(child), len(self._parts(child)), self._bar):
            batch = Batch(self._layout, families[:, 1:], part.rows)
            if isinstance(part, Classes):
                values += stacked(part.fit(batch))[0]
                continue
            densities, rates = part.fit(batch)
            rates *= self._spans[families.T, None]
            blur = joint_loss(quadratic_loss(rates / most))
            scores, weights = stacked(densities * np.exp(-blur)[..., None])
            values, changes, rows = values + scores, rates[0], weights * part.rows.sum()
        for parents, value, *detail in zip(sets.values(), values, changes, rows, strict=True):
            self._known[child, parents] = _Sketch(value - self.charge(child, parents), *detail)
