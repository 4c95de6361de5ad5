"""Many rows through one formula, against an ordinary query for each row."""

import numpy as np
import pytest

import symmop as sm
from symmop.inference.regions import rows


@pytest.mark.parametrize(
    "model",
    [
        "X ~ Exp(1); Y ~ Exp(2); Z = X + Y",
        "X ~ Uniform(0, 2); Z = min(X + Uniform(0, 1), 2)",
        "X ~ {a: 1/3, b: 2/3}; Z = max(1, Exp(1)) if X = a else Uniform(0, 2)",
        "X ~ Uniform(0, 2); Z ~ Uniform(0, X)",
        "X ~ Uniform(0, 2); Z ~ N(X, 1/100)",
        "X ~ Gamma(2, rate=1); Z ~ Poisson(X)",
    ],
)
def test_a_formula_gives_each_row_its_own_answer(model, monkeypatch):
    net, table = sm.model(model), {"Z": np.array([0.3, 1, 2, 1e-9, 0, -1, 1.7, 3, 40])}

    def answers():
        means = np.asarray(net.predict(table, "X"))
        return means, net.logpdf({name: np.full(9, np.nan) for name in net.variables} | table)

    monkeypatch.setattr(rows, "_FEW_ROWS", 1)
    ours = answers()
    monkeypatch.setattr(rows, "_FEW_ROWS", 0)
    for found, expected in zip(ours, answers(), strict=True):
        if found.dtype.kind == "f":
            np.testing.assert_allclose(found, expected, rtol=1e-12)
        else:
            assert found.tolist() == expected.tolist()
