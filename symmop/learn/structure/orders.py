"""A start for the climb, by ordering-based search (Teyssier and Koller, 2005).

Given an order of the variables, each takes its best parent set among those before it. Moving one
variable turns many edges at once, and so crosses valleys that stop a climb over single edges.
A sketch of the score finds the good orders, and the parent sets that they choose are then scored
truly.
"""

from __future__ import annotations

import graphlib

import numpy as np

from symmop.learn.structure.climb import MIN_GAIN, NodeScore, Parents, Structure

# The orders that are improved.
_ORDERS = 12
# A variable stops looking for larger parent sets once it has this many: at least, at most, and
# between those, its share of a total.
_SKETCHED_SETS, _TRUE_SETS = (10, 16, 112), (4, 8, 56)
# In nats. A set is scored truly unless its sketch is behind by more than this.
_HOPE = 5.0
# For an order that puts a required parent after its child. It is finite, so that scores can be
# subtracted.
_IMPOSSIBLE = -1e12


class Orders:
    """Each variable's parent sets with their scores, best first.

    ``_known`` holds the sketches. ``_true`` holds the true scores, once ``_score`` is set.
    """

    def __init__(self, sketch: NodeScore, required: Structure) -> None:
        self._sketch, self._required, self._nodes = sketch, required, range(len(required))
        self._most_known, self._most_true = (
            min(max(total // len(required), least), most)
            for least, most, total in (_SKETCHED_SETS, _TRUE_SETS)
        )
        self._known: list[dict[Parents, float]] = [{} for _ in required]
        self._true: list[dict[Parents, float]] = [{} for _ in required]
        self._score: NodeScore | None = None
        self._options: list[list[tuple[float, Parents]]] = [[] for _ in required]
        for node, parents in enumerate(required):
            self._learn(node, parents)
            # The best few single parents are all built on.
            gains = sketch.gains(node, parents)
            others = [at for at in self._nodes if at != node and gains[at] > -np.inf]
            for other in sorted(others, key=lambda at: -gains[at])[: self._most_known // 4]:
                self._learn(node, parents | {other})
            self._settle(node, set(self._nodes))

    def best_graph(self, guide: Structure, score: NodeScore) -> Structure:
        """The graph of the best order that is reached from the guide's or from a random one."""
        for family in enumerate(guide):
            self._learn(*family)
        rng = np.random.default_rng(0)
        orders = [list(graphlib.TopologicalSorter(dict(enumerate(guide))).static_order())]
        # The second round of true scores is for orders that only those scores make good.
        for judge in (None, score, score):
            self._score = judge
            for family in enumerate(self._required):
                self._learn(*family)
            orders[_ORDERS // 2 :] = []
            orders += [rng.permutation(len(guide)).tolist() for _ in range(_ORDERS - len(orders))]
            self._rank(orders)
        return [self._choice(n, set(orders[0][: orders[0].index(n)]))[1] for n in self._nodes]

    def _rank(self, orders: list[list[int]]) -> None:
        """Improve and sort the orders, until the best one chooses no set that is a mere guess."""
        while True:
            orders.sort(key=self._improve, reverse=True)
            if not self._settle_all(orders[0]):
                return
            self._improve(orders[0])
            while self._settle_all(orders[0]):
                self._improve(orders[0])

    def _choice(self, node: int, before: set[int]) -> tuple[float, Parents]:
        for option in self._options[node]:
            if option[1] <= before:
                return option
        return _IMPOSSIBLE, self._required[node]

    def _improve(self, order: list[int]) -> float:
        """Move one variable at a time to its best place until no move gains. Return the score."""
        moved = True
        while moved:
            moved = False
            for node in list(order):
                place = order.index(node)
                order.remove(node)
                before: set[int] = set()
                totals, passed = [self._choice(node, before)[0]], 0.0
                for other in order:
                    value, parents = self._choice(other, before | {node})
                    if node in parents:
                        passed += self._choice(other, before)[0] - value
                    before.add(other)
                    totals.append(self._choice(node, before)[0] + passed)
                # Sums that hold an impossible score are rounded coarsely.
                if max(totals) > totals[place] + 100 * MIN_GAIN:
                    place, moved = totals.index(max(totals)), True
                order.insert(place, node)
        return sum(self._choice(node, set(order[:at]))[0] for at, node in enumerate(order))

    def _settle_all(self, order: list[int]) -> int:
        return sum(self._settle(node, set(order[:at])) for at, node in enumerate(order))

    def _settle(self, node: int, before: set[int]) -> int:
        """Score a node's choices until its best is no guess. Return how many were new."""
        settled = self._true[node] if self._score else self._known[node]
        count = len(settled)
        while (parents := self._choice(node, before)[1]) not in settled:
            self._learn(node, parents)
        return len(settled) - count

    def _learn(self, node: int, parents: Parents) -> None:
        """Score a set, and rank the node's options again."""
        known, true = self._known[node], self._true[node]
        known[parents] = self._sketch.value(node, parents)
        values = _with_larger(self._sketch, node, known, self._most_known)
        if self._score:
            true[parents] = self._score.value(node, parents)
            # A sketch may fall short of the truth by more than it has yet for this node.
            hope = max(true[p] - known[p] for p in true if known[p] > -np.inf) + _HOPE
            guesses = {each: value + hope for each, value in values.items()}
            values = _with_larger(self._score, node, true, self._most_true)
            for each in guesses.keys() - true.keys() if len(true) < self._most_true else ():
                values[each] = max(guesses[each], values.get(each, -np.inf))
        options = [(float(value), parents) for parents, value in values.items()]
        self._options[node] = sorted(options, key=lambda option: -option[0])


def _with_larger(
    score: NodeScore, node: int, known: dict[Parents, float], most: int
) -> dict[Parents, float]:
    """The known sets that beat their subsets and, while they are few, those one parent larger."""
    useful = {p: v for p, v in known.items() if all(v > known[q] for q in known if q < p)}
    values = dict(useful)
    for base, value in useful.items() if len(known) < most else ():
        gains = score.gains(node, base)
        for other in np.flatnonzero(gains > 0).tolist():
            if other != node and (grown := base | {other}) not in known:
                values[grown] = max(values.get(grown, -np.inf), value + gains[other])
    return values
