import numpy as np
import pytest
from scipy import stats

import symmop as sm

SQUARE = "X ~ Uniform(0, 1); Y ~ Uniform(0, 1); "
SWITCH = "S ~ Bernoulli(1/2); X ~ N(0, 1); Y = 1 if S = 1 else X + N(0, 1)"


@pytest.mark.parametrize(
    ("model", "given", "cdf"),
    [
        ("X ~ N(0, 1); Y ~ N(X, 1)", "X > 50", stats.truncnorm(50, np.inf).cdf),
        ("X ~ N(0, 1); Y ~ N(X, 1)", "Y = 10^7", stats.norm(5e6, 0.5**0.5).cdf),
        ("X ~ N(10^9, 1); Y ~ N(X, 1)", "Y = 10^9 + 2", stats.norm(1e9 + 1, 0.5**0.5).cdf),
        (SWITCH, "Y = 1", stats.norm.cdf),
        (SQUARE + "Z = X + Y", "Z = 1/2", stats.uniform(0, 0.5).cdf),
        (SQUARE, "X + Y > 1.9999", stats.triang(1, 0.9999, 0.0001).cdf),
        ("X ~ Uniform(0, 1); Y ~ Uniform(0, X)", "Y = 1/4", stats.loguniform(0.25, 1).cdf),
        ("T ~ Exponential(1); Y ~ Uniform(0, 1); X = T + Y", "X > 900", stats.expon(900).cdf),
        ("X, B ~ 8 X B for 0 < B < X < 1", "B = 1/2", lambda x: (4 * x**2 - 1) / 3),
        ("X ~ Exponential(1); K ~ Poisson(X)", "K = 3", stats.gamma(4, scale=0.5).cdf),
        ("X ~ Uniform(0, 1); Y ~ N(X, 1)", "Y = 3", stats.truncnorm(-3, -2, loc=3).cdf),
        ("V ~ Uniform(0, 1); X = V^2", "X < 1/4", lambda x: 2 * x**0.5),
    ],
)
def test_draws_follow_a_known_law(model, given, cdf):
    drawn = sm.model(model).sample(1500, random_state=1, given=given)["X"]
    assert stats.kstest(drawn, cdf).pvalue > 0.001


def test_a_tie_is_split_between_its_causes():
    rows = sm.model(SQUARE + "Z = max(X, Y); T ~ Uniform(0, X)").sample(2000, 0, given="Z = 3/5")
    assert (rows[["X", "Y"]].max(axis=1) == 0.6).all() and (rows["T"] < rows["X"]).all()
    assert (rows["X"] == 0.6).mean() == pytest.approx(0.5, abs=0.04)
    assert stats.kstest(rows[["X", "Y"]].min(axis=1), stats.uniform(0, 0.6).cdf).pvalue > 0.001


def test_a_point_mass_outweighs_a_density():
    written = "S ~ Bernoulli(0.001); X ~ Uniform(0, 2); Y = 1 if S = 1 else X"
    for model in (SWITCH, written):
        assert set(sm.model(model).sample(200, 0, given="Y = 1")["S"]) == {"1"}


def test_counts_given_their_sum_are_binomial():
    rows = sm.model("K ~ Poisson(2); J ~ Poisson(3); S = K + J").sample(3000, 0, given="S = 4")
    expected = 3000 * stats.binom(4, 0.4).pmf(range(5))
    assert (rows["K"] + rows["J"] == 4).all()
    assert stats.chisquare(np.bincount(rows["K"].astype(int)), expected).pvalue > 0.001


def test_evidence_too_rare_for_a_float():
    rows = {"a": [0.01, 0.99], "b": [0.01001, 0.98999]}
    clues = [sm.Categorical(f"C{k}", rows, given="H", states="yn") for k in range(500)]
    net = sm.Network([sm.Categorical("H", {"a": 0.5, "b": 0.5}), *clues])
    drawn = net.sample(2000, 0, given={clue.name: "y" for clue in clues})
    assert (drawn["H"] == "a").mean() == pytest.approx(1 / (1 + 1.001**500), abs=0.04)


def test_a_seed_repeats_and_no_rows_may_be_asked_for():
    net = sm.model(SQUARE)
    assert net.sample(5, 3, given="X < Y").equals(net.sample(5, 3, given="X < Y"))
    assert net.sample(0, given="X < Y").shape == (0, 2)


@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        (SQUARE, "X > 2", "impossible"),
        ("X ~ Uniform(0, a)", "X > 1", "needs numbers"),
        ("X = Poisson(2) + Uniform(0, 1)", "X > 3", "its own line"),
        ("X ~ N(0, 1); Y ~ N(X, 1)", "X > 0, Y > 0", "keep the rows"),
    ],
)
def test_refusals(model, given, message):
    with pytest.raises(sm.SymmopError, match=message):
        sm.model(model).sample(5, given=given)


def test_draws_do_not_stick_at_a_pole_of_a_typed_density():
    draws = sm.model("X ~ 1/(4 sqrt(|x|)) for -1 < x < 1").sample(2000, random_state=0)["X"]
    assert stats.kstest(draws, lambda x: (1 + np.sign(x) * np.sqrt(abs(x))) / 2).pvalue > 0.01
