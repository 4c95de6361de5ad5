"""A discrete child of discrete parents: counts, drawn towards what the parents say one by one."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from symmop.core.columns import Columns, Flags, Floats, Indices
from symmop.learn.data.family import Family, count
from symmop.learn.simplex import normalize, softmax
from symmop.learn.stacking.knots import Detail

# The values of a that leave-one-out chooses among, from weak to strong smoothing.
_PRIOR_ROWS = 2.0 ** np.arange(-1, 5)


class Frequencies:
    """P(k | setting) = (count + a · prior) / (rows + a), with a chosen by leave-one-out.

    With one parent the prior is the child's marginal. With more it is naive Bayes, so a
    setting that was never seen still reflects each parent's own effect. A root keeps its
    plain frequencies.
    """

    optimism = 0.0

    def __init__(self, family: Family) -> None:
        self.family, names = family, (*family.parents, family.child)
        shape = [len(family.states[name]) for name in names]
        self._cells = settings(family.data, names, shape)
        self._counts = np.bincount(self._cells, minlength=math.prod(shape)).reshape(shape)
        # The rows of a cell are alike, so one of each is left out.
        self._seen = np.flatnonzero(self._counts)
        *places, codes = np.unravel_index(self._seen, shape)
        counts, prior = self._evidence(places, left_out=codes[:, None] == np.arange(shape[-1]))
        own, a = (np.arange(len(codes)), codes), _PRIOR_ROWS[:, None]
        options = np.log((counts[own] + a * prior[own]) / (counts.sum(axis=1) + a))
        best = np.argmax(options @ self._counts.take(self._seen))
        self._prior_rows, self._held_out = _PRIOR_ROWS[best], options[best]

    @property
    def log_densities(self) -> Floats:
        """The leave-one-out log probability of each row."""
        return np.asarray(self._held_out[self._seen.searchsorted(self._cells)])

    def probabilities(self, points: Columns) -> Floats:
        """P(class | point), points by classes."""
        nothing = np.zeros((count(points), 1), dtype=bool)
        counts, prior = self._evidence([points[name] for name in self.family.parents], nothing)
        return normalize(counts + self._prior_rows * prior)

    def details(self, rows: int) -> Iterator[tuple[str, Detail]]:
        """Nothing, since no variable is continuous."""
        return iter(())

    def _evidence(self, places: Sequence[Indices], left_out: Flags) -> tuple[Indices, Floats]:
        """The class counts at each setting, and the prior there."""
        axes = range(len(places))
        marginal = normalize(np.maximum(self._counts.sum(axis=(*axes,)) - left_out, 0.5))
        log_prior = np.log(marginal)
        for axis in axes if len(places) > 1 else ():
            counts = self._counts.sum(axis=tuple(other for other in axes if other != axis))
            log_prior += np.log(
                normalize(counts[places[axis]] - left_out + 2 * marginal) / marginal
            )
        return self._counts[tuple(places)] - 1.0 * left_out, softmax(log_prior, floor=-np.inf)


def settings(points: Columns, names: Sequence[str], shape: Sequence[int]) -> Indices:
    """Number each point's setting of the named discrete variables, the last one fastest."""
    if not names:
        return np.zeros(count(points), dtype=np.intp)
    numbers = points[names[0]].astype(np.intp)
    for name, size in zip(names[1:], shape[1:], strict=True):
        numbers *= size
        numbers += points[name]
    return numbers
