"""Hill climbing over graphs: add, remove or reverse the edge that gains most (Heckerman, 1995).

A network's score is a sum over its nodes, so a move changes the gains of one or two nodes only.
Those gains may be estimates. A move is scored truly once it is the best on offer, and is made only
if it still is. Variables are numbered here.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

import numpy as np

from symmop.core.columns import Floats

Parents: TypeAlias = frozenset[int]
Structure: TypeAlias = Sequence[Parents]

# A move must gain more than rounding error, or the climb might never end.
MIN_GAIN = 1e-4
# This many vain attempts in a row to leave a peak end the search.
PATIENCE = 8


class NodeScore(Protocol):
    """A score of each node given its parents, in nats."""

    def value(self, child: int, parents: Parents) -> float:
        """The score, or -∞ if the child may not have these parents."""

    def gains(self, child: int, parents: Parents) -> Floats:
        """For each variable, about how much is gained if it joins the parents, or leaves them."""


class Climb:
    """A graph, and what each move from it would gain.

    ``_paths[a, b]`` counts the paths from a to b. The edge a → b may be removed, or b → a added in
    its place, exactly when no other path leads from a to b.
    """

    def __init__(
        self, score: NodeScore, start: Structure, affordable: Callable[[Structure], bool]
    ) -> None:
        size = len(start)
        self._score, self._affordable = score, affordable
        self._edges, self._paths = np.zeros((size, size), bool), np.eye(size, dtype=np.int64)
        self._gains, self._values = np.empty((size, size)), [0.0] * size
        self.parents: list[Parents] = [frozenset()] * size
        self._change(dict(enumerate(start)))

    @property
    def value(self) -> float:
        return sum(self._values)

    def run(self, patience: int = PATIENCE) -> Structure:
        """Climb to a peak. Then leave it by reversing an edge, and climb again, while that helps.

        The edges that keep the greatest share of their worth when reversed come first.
        """
        self.ascend()
        tried, failures = np.zeros_like(self._edges), 0
        while failures < patience:
            kept, turned = -self._gains.T, self._gains
            untried = (
                self._edges & ~tried & (self._paths == 1) & (kept < np.inf) & (turned > -np.inf)
            )
            if not untried.any():
                break
            parent, child = _best(np.where(untried, turned / np.clip(kept, 1, 1e300), -np.inf))
            tried[parent, child] = tried[child, parent] = True
            peak, height = list(self.parents), self.value
            saved = self._values.copy(), self._edges.copy(), self._paths.copy(), self._gains.copy()
            changes = self._move(parent, child)
            if self._is_possible(changes):
                self._change(changes)
                self.ascend(fixed=(parent, child))
            if self.value < height - MIN_GAIN:
                self.parents, (self._values, self._edges, self._paths, self._gains) = peak, saved
            elif self.value > height + MIN_GAIN:
                self.ascend()
                tried[[old != new for old, new in zip(peak, self.parents, strict=True)]] = False
            failures = 0 if self.value > height + MIN_GAIN else failures + 1
        return self.parents

    def ascend(self, fixed: tuple[int, int] | None = None) -> None:
        """Make the best move until none gains. The edge between a ``fixed`` pair stays as it is."""
        while True:
            gains = self._gains.copy()
            np.add(gains, self._gains.T, out=gains, where=self._edges)
            np.putmask(gains, self._paths != self._edges, -np.inf)
            if fixed:
                gains[fixed] = gains[fixed[::-1]] = -np.inf
            child, other = _best(gains)
            if gains[child, other] <= MIN_GAIN:
                return
            changes = self._move(child, other)
            if self._is_as_promised(changes, {child: other, other: child}):
                if self._is_possible(changes):
                    self._change(changes)
                else:
                    self._gains[child, other] = -np.inf

    def exchange(self) -> Structure:
        """Where an edge may not be reversed, let another parent take its place if that gains."""
        for parent, child in np.argwhere(self._edges & (self._gains == -np.inf)).tolist():
            if self._edges[parent, child] and self._gains[child, parent] > -np.inf:
                fewer = self.parents[child] - {parent}
                is_free = (self._paths[child] == 0) & ~self._edges[:, child]
                gains = np.where(is_free, self._score.gains(child, fewer), -np.inf)
                other, least = int(gains.argmax()), self._values[child] + MIN_GAIN
                changes = {child: fewer | {other}}
                may_gain = self._score.value(child, fewer) + gains[other] > least
                gains_truly = may_gain and self._score.value(child, changes[child]) > least
                if gains_truly and self._is_possible(changes):
                    self._change(changes)
                    self.ascend()
        return self.parents

    def _move(self, child: int, other: int) -> dict[int, Parents]:
        """The new parent sets, if the other joins or leaves the child's parents."""
        reversal = {other: self.parents[other] - {child}} if child in self.parents[other] else {}
        return {**reversal, child: self.parents[child] ^ {other}}

    def _is_as_promised(self, changes: dict[int, Parents], toggled: dict[int, int]) -> bool:
        """Replace the estimates of a move by its true gains, until one proves too hopeful."""
        for node, parents in changes.items():
            promised = self._gains.item(node, toggled[node])
            gain = self._score.value(node, parents) - self._values[node]
            self._gains[node, toggled[node]] = gain
            if gain < promised - MIN_GAIN / 4:
                revised = self._score.gains(node, self.parents[node])
                np.minimum(self._gains[node], revised, out=self._gains[node])
                return False
        return True

    def _is_possible(self, changes: dict[int, Parents]) -> bool:
        trial = list(self.parents)
        for node, parents in changes.items():
            if self._score.value(node, parents) == -np.inf:
                return False
            trial[node] = parents
        return self._affordable(trial)

    def _change(self, changes: dict[int, Parents]) -> None:
        """Give nodes new parents. Old edges go first, so that there is never a cycle."""
        for node, parents in changes.items():
            for parent in self.parents[node] - parents:
                self._edges[parent, node] = False
                self._paths -= self._paths[:, parent, None] * self._paths[node]
        for node, parents in changes.items():
            for parent in parents - self.parents[node]:
                self._edges[parent, node] = True
                self._paths += self._paths[:, parent, None] * self._paths[node]
            self.parents[node], self._values[node] = parents, self._score.value(node, parents)
            self._gains[node] = self._score.gains(node, parents)


def _best(gains: Floats) -> tuple[int, int]:
    return divmod(int(gains.argmax()), len(gains))
