import itertools
from functools import cache

import numpy as np
import pytest

from symmop.learn.structure.climb import Climb
from symmop.learn.structure.orders import Orders

SIZE = 5
EMPTY = [frozenset()] * SIZE


class ParentWorths:
    """Each parent has a worth, and more parents have diminishing returns."""

    def __init__(self, seed):
        worths = np.random.default_rng(seed).exponential(size=(SIZE, SIZE))
        self.value = cache(lambda child, parents: worths[child, list(parents)].sum() ** 0.8)

    def gains(self, child, parents):
        values = [self.value(child, parents ^ {other}) for other in range(SIZE)]
        return np.array(values) - self.value(child, parents)


@pytest.mark.parametrize("seed", range(10))
def test_the_graph_of_the_best_order_is_the_best_of_all_graphs(seed):
    score = ParentWorths(seed)
    found = Orders(score, EMPTY).best_graph(Climb(score, EMPTY, bool).run(), score)
    best = max(
        sum(score.value(node, frozenset(order[:at])) for at, node in enumerate(order))
        for order in itertools.permutations(range(SIZE))
    )
    assert sum(itertools.starmap(score.value, enumerate(found))) == pytest.approx(best, abs=0.02)


@pytest.mark.filterwarnings("error")
def test_a_set_that_proves_impossible_is_passed_over():
    score, worths = ParentWorths(0), ParentWorths(0)
    score.gains = worths.gains
    score.value = lambda child, parents: -np.inf if 0 in parents else worths.value(child, parents)
    found = Orders(score, EMPTY).best_graph(EMPTY, score)
    assert not any(0 in parents for parents in found)
    assert sum(map(len, found)) >= 4
