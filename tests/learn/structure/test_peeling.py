import graphlib

import numpy as np
import pytest

from symmop.learn.structure.peeling import peel


@pytest.mark.parametrize("seed", range(5))
def test_a_graph_whose_nodes_all_have_two_parents_is_found(seed):
    rng = np.random.default_rng(seed)
    values, true = rng.normal(size=(12, 20_000)), [[] for _ in range(12)]
    for child in range(6, 12):
        true[child] = [child - 6, (child - 5) % 6]
        values[child] += rng.uniform(0.5, 1, 2) @ values[true[child]]
    found = peel(values)
    assert all(map(set.issuperset, map(set, found), true))
    assert sum(map(len, found)) <= 12 + 1  # by chance


def test_copies_and_constants_give_a_graph_without_cycles():
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    found = peel(np.array([a, a, b, a + b, 0 * a, -b]))
    assert len([*graphlib.TopologicalSorter(dict(enumerate(found))).static_order()]) == 6
