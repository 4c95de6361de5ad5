"""The pages on counts read as a textbook's do, and their answers are the known ones."""

import pytest
import sympy as sp
from scipy import stats

import symmop as sm

TWO = sm.model("K ~ Poisson(2); J ~ Poisson(3); S = K + J")


def test_a_count_is_summed_under_its_own_name():
    page = str(TWO.explain("Var(K)")) + str(TWO.explain("P(K >= 2)"))
    assert "delta" not in page
    assert "4*exp(-2) * sum[K from 2 to oo] 2**(K - 2)/factorial(K - 2)" in page
    assert "sum[K from 0 to oo] P(K) - P(K=0) - P(K=1)" in page


def test_a_count_given_a_sum_is_binomial():
    derivation = TWO.posterior("K", "S = 3").derivation
    assert "sum[J: J + K = 3] P(K) * P(J)" in str(derivation)
    assert derivation.verify().status == "proved"
    masses = [derivation.result.as_expr().subs("K", k) for k in range(5)]
    assert [*map(float, masses)] == pytest.approx(stats.binom(3, 0.4).pmf(range(5)))


def test_a_generating_function_ends_in_its_coefficients():
    derivation = TWO.posterior("S").derivation
    assert str(derivation).endswith("the coefficient of z**S = 5**S*exp(-5)/factorial(S)")
    assert "z{}^{S}" in derivation.to_latex()
    assert derivation.verify().status == "proved"


def test_a_censored_count_may_be_observed_at_its_cap():
    mean = sm.model("K ~ Poisson(2); M = min(K, 3)").expect("K", given="M = 3")
    assert float(sp.N(mean)) == pytest.approx(stats.poisson(2).expect(lb=3, conditional=True))
