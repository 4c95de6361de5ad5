import numpy as np
import pytest

from symmop.learn.data.coding import code_table
from symmop.learn.node import scales_of
from symmop.learn.options import BasisOptions
from symmop.learn.structure.sketch.batch import CURVE, Batch, Layout, Smoother
from symmop.learn.structure.sketch.scores import SketchScores
from symmop.learn.structure.stacked import StackedScores

ROWS = 300
NONE = frozenset()


def coded(columns):
    table = code_table(columns)
    return table, scales_of(table, BasisOptions())


def test_held_out_errors_are_those_of_fits_without_the_row():
    rng = np.random.default_rng(0)
    design, penalties, y = rng.normal(size=(2, 4, 20)), rng.random((2, 4)), rng.normal(size=20)
    errors = Smoother(design, penalties).errors(y[None])[:, 0]
    for which, row in np.ndindex(2, 20):
        x, rest = np.delete(design[which], row, axis=1), np.delete(y, row)
        terms = np.linalg.solve(x @ x.T + np.diag(penalties[which]), x @ rest)
        assert errors[which, row] == pytest.approx(y[row] - terms @ design[which, :, row])


def test_a_set_is_fitted_alike_in_any_batch():
    rng = np.random.default_rng(1)
    columns = {"a": rng.normal(size=ROWS), "b": rng.choice(list("xyz"), ROWS)}
    layout = Layout(*coded({**columns, "c": rng.exponential(size=ROWS)}))
    rows, y = np.ones(ROWS, bool), rng.normal(size=(1, ROWS))
    together = Batch(layout, np.array([[0, -1], [0, 1], [0, 2]]), rows).ridge(CURVE).errors(y)
    for at, parents in enumerate(([0], [1, 0], [2, 0])):
        alone = Batch(layout, np.array([parents]), rows).ridge(CURVE).errors(y)
        assert together[at] == pytest.approx(alone[0], abs=1e-6)


def test_a_normal_parent_gains_its_mutual_information():
    rng = np.random.default_rng(2)
    x = rng.normal(size=ROWS)
    y = x + rng.normal(size=ROWS) / 2
    scores = SketchScores(*coded({"x": x, "y": y}), None)
    information = -ROWS / 2 * np.log(1 - np.corrcoef(x, y)[0, 1] ** 2)
    gain = scores.gains(1, NONE)[0] + scores.charge(1, frozenset({0}))
    assert gain == pytest.approx(information, abs=6)


@pytest.mark.parametrize(
    "child_of",
    [
        lambda x, noise: np.cos(2 * x) + noise / 4,
        lambda x, noise: np.exp(x) * noise,
        lambda x, noise: np.sign(noise) * (1 + np.abs(x)) + np.sin(99 * noise) / 9,
        lambda x, noise: np.where(np.abs(x) + noise / 4 > 0.8, "far", "near"),
        lambda x, noise: np.where(x + noise / 2 > 0, 0, np.exp(np.sin(99 * noise))),
    ],
    ids=["curve", "spread", "fork", "class", "ties"],
)
def test_only_the_true_parent_gains(child_of):
    x, noise, *idle = np.random.default_rng(3).normal(size=(10, ROWS))
    columns = {"y": child_of(x, noise), "x": x, **{f"idle{k}": v for k, v in enumerate(idle)}}
    gains = SketchScores(*coded(columns), None).gains(0, NONE)
    assert gains[1] > 30
    assert gains[2:].max() < 0


def test_a_useless_parent_gets_no_credit_for_blurring_a_sharp_node():
    x, idle, noise = np.random.default_rng(4).normal(size=(3, ROWS))
    scores = StackedScores(*coded({"y": x + noise / 1e4, "x": x, "idle": idle}), None)
    assert scores.value(0, frozenset({1, 2})) < scores.value(0, frozenset({1}))


def test_a_large_tensor_pays_for_coarsening_a_sharp_link():
    a, b, c, d, noise = np.random.default_rng(5).normal(size=(5, ROWS))
    loose, sharp = (
        SketchScores(*coded({"a": a, "b": b, "c": c, "d": d, "copy": d + size * noise}), None)
        for size in (1, 0.02)
    )
    parents = frozenset({1, 2, 3})
    assert sharp.charge(0, parents) > loose.charge(0, parents) + 30
