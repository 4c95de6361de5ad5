"""Linear forms of splines, against the integrals over polyhedra that the same pieces give."""

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import symmop as sm
from symmop.inference.regions import upstream
from symmop.mop.linear_image import LinearImage
from symmop.mop.spline.tensor_product import Basis, Core, Spline


def test_a_sum_of_uniforms_is_irwin_hall():
    names = "wxyz"
    cube = Spline(dict.fromkeys(names, Basis([0, 1], order=1)), [])
    image = LinearImage.of(cube, dict.fromkeys(names, 1), {})
    assert image.spread_below(sp.Rational(3, 2)) == sp.Rational(77, 384)
    assert sm.MoP.from_pieces(image.pieces(sp.Symbol("s")), "s")(2) == sp.Rational(2, 3)


def _network():
    rng = np.random.default_rng(0)
    bases = {"A": Basis([0, "1/3", 2], order=3), "B": Basis([-1, 0, "5/2"], order=2)}

    def spline(*names):
        weights = rng.integers(1, 9, [bases[name].size for name in names])
        return Spline({name: bases[name] for name in names}, [Core(names, weights)])

    roots = [sm.Density(sm.MoP.from_spline(spline(name)).normalize()) for name in bases]
    tilt = sm.Categorical("C", {"no": "1 - A/2", "yes": "A/2"}, given="A")
    axes = {"B": bases["B"], "F": Basis([0, 1, 3], order=1, normalized=True)}
    child = Spline(axes, [Core(("B", "F"), np.array([[1, 3], [2, 2], [4, 0]]), 4)])
    return sm.Network([*roots, tilt, sm.Conditional.from_spline(child, "F", ["B"])])


@pytest.mark.parametrize(
    "ask",
    [
        lambda net: net.prob("A < B"),
        lambda net: net.prob("0 < 2B - 3A < 1 or C = yes", "A > 1/4"),
        lambda net: net.prob("A < B and A + B > 1"),
        lambda net: net.prob("A < B and A > 1"),
        lambda net: net.expect("A", "A < B"),
        lambda net: net.posterior("F", "A < B and C = yes").mop,
        lambda net: net.prob("A < B and C = no or F > 2"),
        lambda net: net.expect("|A/2 + B|", "A + 2B > 1"),
        lambda net: dict(net.posterior("C", "A + B > 1")),
        lambda net: net.posterior("A - B/3", {"C": "yes"}).mop,
        lambda net: net.with_nodes(sm.Deterministic("D", "B - A", given=["A", "B"])).prob(
            "C = yes", {"D": "1/5"}
        ),
    ],
)
def test_answers_equal_those_of_the_whole_joint(ask, monkeypatch):
    answer = ask(_network())
    monkeypatch.setattr(upstream, "function_of_form", lambda joint, uses: None)
    assert answer == ask(_network())


def test_counts_and_point_masses_agree_with_draws():
    rng = np.random.default_rng(0)
    visits = rng.poisson(2, 300)
    spent = rng.gamma(2 + visits) * (rng.random(300) < 0.6)
    table = pd.DataFrame({"visits": visits, "spent": spent, "calls": rng.poisson(1 + visits / 2)})
    net = sm.fit_network(table, edges=[("visits", "spent"), ("visits", "calls")])
    rows = net.sample(40_000, 0)
    events = ["spent < visits", "spent <= visits", "calls == visits", "spent + calls > visits"]
    for event in [*events, "spent < visits or calls == 2", "calls == visits or spent > 0"]:
        assert float(net.prob(event)) == pytest.approx(rows.eval(event).mean(), abs=0.01)
