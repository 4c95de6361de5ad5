"""Evidence at a point where several limits compete, against masses worked out by hand."""

import pytest
import sympy as sp

import symmop as sm


def test_all_the_integrals_of_a_query_take_the_same_limit():
    net = sm.model("A ~ Uniform(0, 2); B ~ Poisson(1); C ~ Exp(1); D = 2C + A; G = min(A - B, C)")
    # A = B is 0 or 1, which are equally likely, and then C is 1 or 1/2.
    expected = sp.exp(-sp.S.Half) / (sp.exp(-1) + sp.exp(-sp.S.Half))
    assert float(net.expect("A", {"D": 2, "G": 0})) == pytest.approx(float(expected))
    assert net.explain("E[A | D = 2, G = 0]").verify().status == "proved"


def test_a_point_mass_does_not_win_where_its_weight_falls_to_zero():
    net = sm.model(
        "A ~ Uniform(-1, 1); B ~ Exp(1); C ~ Uniform(0, 2); D = min(A - C, B); "
        "G = D if C >= 1 else A"
    )
    d, g = sp.symbols("d g")
    # The case C >= 1 has the weight -g/4. At 0 that leaves the other, in which A = G.
    assert net.expect("A", {"D": d, "G": g}).subs({d: 0, g: 0}) == 0
