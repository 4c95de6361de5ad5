"""Learn the edges: one climb for every family, with the score that suits each node."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from symmop.core.columns import Floats
from symmop.inference.mop.cost import is_queryable, query_load
from symmop.learn.clg import LinearScale
from symmop.learn.data.coding import CodedTable
from symmop.learn.data.transforms import ColumnScale
from symmop.learn.jobs import ProgressBar
from symmop.learn.stacking.shared_bases import Problem, least_sizes, query_problem
from symmop.learn.structure.climb import PATIENCE, Climb, NodeScore, Structure
from symmop.learn.structure.constraints import Constraints, Graph
from symmop.learn.structure.counts import CountScores
from symmop.learn.structure.gaussian import GaussianScores
from symmop.learn.structure.orders import Orders
from symmop.learn.structure.scores import AllAtOnce, NetworkScore, doubt
from symmop.learn.structure.stacked import StackedScores

# Stacked models are slow to fit, so the search sees about this many cells,
_STACKING_SEARCH_CELLS = 40_000
# in at least and at most this many rows.
_STACKING_SEARCH_ROWS = (800, 2500)
# Counts and linear regressions are quick, so with those it sees more.
_LINEAR_SEARCH_ROWS = 20_000
# When queries cannot afford both, an edge is worth more than B-splines beyond this many.
_AMPLE_BASIS_SIZE = 56
# With more gaps than give this `doubt`, filling them leaves links that mislead the first guess.
_SLIGHT_DOUBT = 0.2
# After the search over orders, turning single edges seldom gains.
_STACKING_PATIENCE = 2


def learn_linear_parents(
    table: CodedTable, scales: Mapping[str, LinearScale], rules: Constraints, shared: Floats
) -> Graph:
    """The parents of each column in a CLG network. The arguments are as for `learn_parents`."""
    sample = table.take(slice(_LINEAR_SEARCH_ROWS))
    counts, regressions = _count_scores(sample), GaussianScores(sample, scales)
    gaussian = AllAtOnce(regressions.around, len(table.columns), caution=0.5)
    scores: list[NodeScore] = [gaussian if name in scales else counts for name in table.columns]
    doubts = doubt(shared, sample.rows, table.rows)
    score = NetworkScore(sample, scores, rules, doubts)
    may_guess = doubts.max() < _SLIGHT_DOUBT and not any(score.required)
    guess = regressions.likely_parents() if may_guess else {}
    start = [
        score.permitted(child, guess[child]) if child in guess else required
        for child, required in enumerate(score.required)
    ]
    climb = Climb(score, start, bool)
    # A guess at the whole graph has few edges the wrong way round.
    climb.run(patience=3 if len(guess) == len(start) else PATIENCE)
    return _named(table, climb.exchange())


def learn_parents(
    table: CodedTable,
    scales: Mapping[str, ColumnScale],
    rules: Constraints,
    shared: Floats,
    bar: ProgressBar | None = None,
) -> Graph:
    """The parents of each column in a MoP network that is sparse enough for exact queries.

    The table is shuffled and has no gaps. ``shared`` counts the rows in which each pair of columns
    was truly seen, before gaps were filled.
    """
    least, most = _STACKING_SEARCH_ROWS
    rows = min(max(_STACKING_SEARCH_CELLS // len(table.columns), least), most)
    sample = table.take(slice(rows if scales else _LINEAR_SEARCH_ROWS))
    stacked = StackedScores(sample, scales, bar) if scales else None
    doubts = doubt(shared, sample.rows, table.rows)

    def constrained(own: NodeScore) -> NetworkScore:
        return NetworkScore(sample, [own] * len(table.columns), rules, doubts)

    score, budget = constrained(stacked or _count_scores(sample)), _Budget(table, scales, stacked)
    if stacked:
        sketch = constrained(stacked.sketch)
        guide = Climb(sketch, sketch.required, bool).run(patience=0)
        start = Orders(sketch, sketch.required).best_graph(guide, score)
        found = budget.climb(score, start).run(_STACKING_PATIENCE)
    else:  # Tables alone seldom meet the limits, and pricing each move would be most of the work.
        found = Climb(score, score.required, bool).run()
    while found != score.required and budget.tighten_for(found):
        found = budget.climb(score, found).run(_STACKING_PATIENCE if scales else PATIENCE)
    return _named(table, found)


def _count_scores(table: CodedTable) -> NodeScore:
    return AllAtOnce(CountScores(table).around, len(table.columns), caution=1)


def _named(table: CodedTable, structure: Structure) -> Graph:
    names = list(table.columns)
    return {n: tuple(names[at] for at in sorted(s)) for n, s in zip(names, structure, strict=True)}


class _Budget:
    """Decides which structures exact queries can afford.

    The search uses a quick estimate of their work, and only its winner gets the careful one.
    """

    def __init__(
        self, table: CodedTable, scales: Mapping[str, ColumnScale], stacked: StackedScores | None
    ) -> None:
        self._table, self._least, self._stacked = table, least_sizes(scales), stacked
        self._load = cache(lambda structure: query_load(*self._problem(structure)))
        self._most_load = 0.5

    def allows(self, structure: Structure) -> bool:
        return bool(self._load(tuple(structure)) <= self._most_load)

    def climb(self, score: NetworkScore, start: Structure) -> Climb:
        """Drop the edges that are missed least until the rest are allowed, and climb to a peak."""
        graph = list(start)

        def loss(edge: tuple[int, int]) -> float:
            child, parents = edge[0], graph[edge[0]]
            return score.value(child, parents) - score.value(child, parents - {edge[1]})

        while graph != score.required and not self.allows(graph):
            edges = ((n, p) for n, kept in enumerate(score.required) for p in graph[n] - kept)
            child, parent = min(edges, key=loss)
            graph[child] -= {parent}
        climb = Climb(score, graph, self.allows)
        climb.ascend()
        return climb

    def tighten_for(self, structure: Structure) -> bool:
        """If exact queries cannot afford a structure, allow only lighter ones and return True."""
        if is_queryable(*self._problem(structure)):
            return False
        self._most_load = min(self._most_load, self._load(tuple(structure)) * 0.7)
        return True

    def _problem(self, structure: Structure) -> Problem:
        sizes = dict(self._least)
        for family in enumerate(structure):
            needed = self._stacked.scored(*family).sizes.items() if self._stacked else ()
            sizes |= {n: max(min(size, _AMPLE_BASIS_SIZE), sizes[n]) for n, size in needed}
        return query_problem(_named(self._table, structure), self._table.states, sizes)
