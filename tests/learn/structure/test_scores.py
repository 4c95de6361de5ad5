import numpy as np
import pandas as pd
import pytest

import symmop as sm
from symmop.learn.clg import LinearScale
from symmop.learn.data.coding import code_table
from symmop.learn.structure.counts import CountScores
from symmop.learn.structure.gaussian import GaussianScores


def held_out_one_by_one(rows, child, parents):
    codes, keys = rows[child].to_numpy(), rows[parents].to_numpy()
    marginal = (rows[child].value_counts() + 0.5) / (len(rows) + rows[child].nunique() / 2)
    totals = dict.fromkeys([0.5, 2, 8], 0.0)
    for row, code in enumerate(codes):
        others = np.delete(codes, row)[(np.delete(keys, row, axis=0) == keys[row]).all(axis=1)]
        for a in totals:
            totals[a] += np.log(((others == code).sum() + a * marginal[code]) / (len(others) + a))
    return max(totals.values()) - len(set(map(tuple, keys)))


@pytest.mark.parametrize("parents", [set(), {0}, {3, 0}])
def test_count_scores_match_leaving_each_row_out(parents):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({at: rng.integers(size, size=60) for at, size in enumerate([2, 3, 4, 5])})
    rows[1] = np.minimum(rows[1], rows[3])
    scores = CountScores(code_table(rows.astype("category"))).around(1, frozenset(parents))
    expected = [held_out_one_by_one(rows, 1, list((parents ^ {at}) - {1})) for at in range(4)]
    assert scores == pytest.approx(expected)


def bic_by_least_squares(rows, parents):
    numeric, total = [at for at in parents if at != 4], 0.0
    for _, group in rows.groupby(4) if 4 in parents else [(None, rows)]:
        design = np.column_stack([np.ones(len(group)), group[numeric]])
        (squares,) = np.linalg.lstsq(design, group[0], rcond=None)[1]
        total -= len(group) * (np.log(squares / len(group)) + 1) / 2
        total -= (len(numeric) + 2) * np.log(len(rows)) / 2
    return total


@pytest.mark.parametrize("parents", [set(), {1, 2}, {1, 4}])
def test_gaussian_gains_match_separate_regressions(parents):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(900, 4)) @ rng.normal(size=(4, 4)) + 1e6)
    rows[4] = np.where(rows[0] + rng.normal(size=900) > 1e6, "a", "b")
    table = code_table(rows)
    scales = {name: LinearScale.of(name, table.columns[name]) for name in "0123"}
    scores = GaussianScores(table, scales).around(0, frozenset(parents))
    expected = np.array([bic_by_least_squares(rows, (parents ^ {at}) - {0}) for at in range(5)])
    assert scores - scores[0] == pytest.approx(expected - expected[0], abs=0.1)


@pytest.mark.parametrize("family", ["mop", "clg"])
def test_a_noisy_chain_of_states_is_found(family):
    rng = np.random.default_rng(0)
    steps = rng.integers(3, size=(2000, 15)) * (rng.random((2000, 15)) < 0.4)
    net = sm.fit_network(pd.DataFrame(steps.cumsum(axis=1) % 3).astype("category"), family=family)
    assert {*map(frozenset, net.edges)} == {frozenset((str(k), str(k + 1))) for k in range(14)}


def test_colliders_are_found_among_many_gaussian_columns():
    cells = np.random.default_rng(0).normal(size=(1000, 30))
    cells[:, 2::3] += cells[:, 0::3] - cells[:, 1::3]
    true = {(str(k - back), str(k)) for k in range(2, 30, 3) for back in (1, 2)}
    found = set(sm.fit_network(pd.DataFrame(cells), family="clg").edges)
    assert true <= found
    assert len(found - true) < 30 * 29 / 2 / 100  # one pair in a hundred


def test_copies_and_sums_of_columns_do_not_break_the_regressions():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["a", "b"])
    rows = rows.assign(copy=rows.a, total=rows.a + rows.b, g=["u"] * 49 + ["v"])
    assert np.isfinite(sm.fit_network(rows, family="clg").logpdf(rows)).all()


@pytest.mark.parametrize("shape", ["wave", "spread", "cross"])
def test_the_screen_sees_what_no_correlation_shows(shape):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(250, 7)), columns=list("abcdexy"))
    x, noise, side = rows.x, rows.y, rng.choice([-1, 1], 250)
    shapes = {"wave": np.cos(5 * x) + noise / 3, "spread": x * noise, "cross": side * x + noise / 9}
    net = sm.fit_network(rows.assign(y=shapes[shape]))
    assert {"x", "y"} in map(set, net.edges)


def test_required_parents_may_be_too_many_for_a_tensor():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 6)), columns=list("abcdey"))
    net = sm.fit_network(rows, required=[(name, "y") for name in "abcde"])
    assert net["y"].parents == tuple("abcde")


@pytest.mark.parametrize("family", ["mop", "clg"])
@pytest.mark.parametrize("rows", [3, 9])
def test_a_handful_of_rows_can_be_searched(family, rows):
    x, y = np.random.default_rng(0).normal(size=(2, rows))
    table = {"x": x, "y": y, "twice": 2 * x, "g": list("abb" * 3)[:rows]}
    assert np.isfinite(sm.fit_network(table, family=family).logpdf(table)).all()


def test_a_sharp_parent_takes_the_place_of_the_states_that_it_follows():
    truth = sm.datasets.waste_incinerator()
    for seed in range(1, 5):
        net = sm.fit_network(truth.sample(4000, random_state=seed), family="clg")
        assert "E" in net["D"].parents


def test_the_guess_at_the_edges_obeys_the_constraints():
    cells = np.random.default_rng(0).normal(size=(400, 4))
    cells[:, 3] += cells[:, :3].sum(axis=1)
    rows = pd.DataFrame(cells, columns=list("abcy"))
    assert sm.fit_network(rows, family="clg")["y"].parents == ("a", "b", "c")
    assert ("a", "y") not in sm.fit_network(rows, family="clg", forbidden=[("a", "y")]).edges
    assert ("y", "a") in sm.fit_network(rows, family="clg", required=[("y", "a")]).edges
    assert max(len(n.parents) for n in sm.fit_network(rows, family="clg", max_parents=1)) == 1


def test_a_long_random_walk_gets_few_edges_besides_its_steps():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1000, 150)).cumsum(axis=1))[rng.permutation(150)]
    found = {*map(frozenset, sm.fit_network(rows, family="clg").edges)}
    assert found >= {frozenset((str(k), str(k + 1))) for k in range(149)}
    assert len(found) < 149 * 1.15
