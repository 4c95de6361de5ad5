"""Answers that rest on the splines for Normal and Logistic nodes are right to 2%, or refused."""

import math
import pickle
from contextlib import nullcontext, suppress

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from scipy import integrate, special, stats

import symmop as sm

x, y = sp.symbols("X Y")
UNIFORM = sm.Density(sm.MoP({(0, 1): 1}, x))


def alarm(far=20, **options):
    state = sm.Categorical("S", {"ok": "0.99", "bad": "0.01"})
    reading = sm.Normal(x, given="S", mean={"ok": 0, "bad": far}, sd=1)
    return sm.Network([state, reading]).to_mop(**options)


def chance_of_bad(value, far=20):
    return special.expit(math.log(1 / 99) + far * value - far**2 / 2)


def sensor(sd=0.1, **options):
    nodes = [sm.Normal(x, mean=0, sd=1), sm.Normal(y, given=x, mean=x, sd=sd)]
    return sm.Network(nodes).to_mop(**options)


def switch(log_odds, parent=UNIFORM):
    return sm.Network([parent, sm.Logistic("B", log_odds, given=x, states=["no", "yes"])])


def refusable(is_ordinary):
    """A context in which only unusual evidence may be refused."""
    return nullcontext() if is_ordinary else suppress(sm.ModelError, sm.EvidenceError)


@pytest.mark.parametrize("far", [6, 12, 20, 100])
def test_a_reading_between_two_bells(far):
    net = alarm(far)
    for value in np.linspace(-4, far + 4, 29):
        with refusable(min(abs(value), abs(value - far)) <= 4):
            found = float(net.posterior("S", {x: value})["bad"])
            assert found == pytest.approx(chance_of_bad(value, far), rel=0.02, abs=1e-3)


def test_an_interval_between_two_bells():
    net = alarm()
    for low in range(-2, 22):
        ok, bad = (stats.norm.sf(abs(low + 0.5 - m) - 0.5) for m in (0, 20))
        ok, bad = (p - stats.norm.sf(abs(low + 0.5 - m) + 0.5) for p, m in ((ok, 0), (bad, 20)))
        with refusable(not 3 < low < 16):
            found = float(net.posterior("S", {x: sp.Interval(low, low + 1)})["bad"])
            assert found == pytest.approx(bad / (bad + 99 * ok), rel=0.02, abs=1e-3)


@pytest.mark.parametrize("query", ["posterior", "map", "posteriors", "log_evidence"])
def test_a_refusal_names_its_cause_and_a_way_out_that_works(query):
    net, targets = alarm(), ["S"] * (query in ("posterior", "map"))
    with pytest.raises(sm.ModelError, match=r"given X=14 .* far tails.* net\.original"):
        getattr(net, query)(*targets, {x: 14})
    getattr(net.original, query)(*targets, {x: 14})
    assert float(net.original.posterior("S", {x: 14})["bad"]) == pytest.approx(1)


def test_evidence_beyond_the_spline_is_not_called_impossible():
    with pytest.raises(sm.EvidenceError, match="too far out for its spline"):
        alarm().posterior("S", {x: 40})


def test_predict_is_right_in_every_row():
    values = np.array([0, 9, 10.2, 14, 20, 40])
    found = alarm().predict({"X": values}, "S", probabilities=True)["bad"]
    np.testing.assert_allclose(found, chance_of_bad(values), atol=1e-3)


@pytest.mark.parametrize("sd", [1, 0.1, 0.03])
def test_a_narrow_sensor(sd):
    net, spread = sensor(sd), sd / math.hypot(1, sd)
    for value in (0, 1, -2, 3, 4, -4, 4.5, 5, 6):
        with refusable(abs(value) <= (4 if sd >= 0.1 else 2)):
            found = net.posterior(x, {y: value}, exact=False)
            assert found.std() == pytest.approx(spread, rel=0.02)
            assert found.mean() == pytest.approx(value / (1 + sd**2), abs=0.02 * spread)


@pytest.mark.parametrize("offset", [0, -20, -200, -1000])
def test_a_rare_state_of_a_logistic_node(offset):
    def moment(k):
        return integrate.quad(lambda t: t**k / (math.exp(-2 * t) + math.exp(offset)), 0, 1)[0]

    with refusable(offset > -1000):
        found = float(switch(offset + 2 * x).posterior(x, {"B": "yes"}).mean())
        assert found == pytest.approx(moment(1) / moment(0), abs=1e-3)


@pytest.mark.parametrize("slope", [1, 2, 4, 8])
def test_a_rare_state_that_pulls_a_gaussian_into_its_tail(slope):
    # The odds are so long that the posterior is N(slope, 1).
    net = switch(slope * x - 150, sm.Normal(x, mean=0, sd=1)).to_mop()
    with refusable(slope == 1):
        found = net.posterior(x, {"B": "yes"}, exact=False)
        assert (found.mean(), found.std()) == pytest.approx((slope, 1), abs=0.02)


def test_predict_refuses_a_row_that_nothing_confirms():
    net = alarm().with_nodes(sm.Logistic("B", x - 10, given=x))
    assert net.predict({"X": [0, 20], "B": ["0", "1"]}, "S").tolist() == ["ok", "bad"]
    with pytest.raises(sm.ModelError, match="in row 2"):
        net.predict({"X": [0, 14], "B": ["0", "1"]}, "S")


def test_fixed_pieces_are_taken_as_they_are():
    net = sensor(pieces=8)
    assert net.error > 1
    for value in (0, 1, 3):
        assert net.posterior(x, {y: value}).var() == net.unchecked().posterior(x, {y: value}).var()


def test_fixed_pieces_do_not_excuse_the_floor():
    with pytest.raises(sm.ModelError, match="far tails"):
        alarm(pieces=200).posterior("S", {x: 14})


def test_a_formula_is_given_only_for_the_unchecked_splines():
    net, seen = alarm(pieces=4), {x: sp.Symbol("t")}
    with pytest.raises(sm.ModelError, match=r"net\.unchecked\(\)"):
        net.posterior("S", seen)
    assert net.unchecked().posterior("S", seen)["bad"].free_symbols


def test_to_mop_has_no_order():
    with pytest.raises(sm.ModelError, match="unknown option 'order'"):
        alarm(order=0)


@pytest.mark.parametrize("pieces", [None, 40])
def test_saved_and_pickled_networks_keep_their_checks(pieces, tmp_path):
    net = alarm(pieces=pieces).with_nodes(sm.Logistic("B", x - 10, given=x))
    sm.save(net, tmp_path / "alarm.json")
    for copy in (sm.load(tmp_path / "alarm.json"), pickle.loads(pickle.dumps(net))):
        assert copy == net and copy.original == net.original
        assert copy["X"].fixed == net["X"].fixed
        assert float(copy.posterior("S", {"B": "1"})["bad"]) > 0.9
        with pytest.raises(sm.ModelError, match="far tails"):
            copy.posterior("S", {x: 14})


def test_a_predicted_mean_is_checked_below_a_written_node():
    splines = sm.Network([sm.Normal("X", mean=0, variance=1)]).to_mop()
    net = sm.Network([*splines.nodes, sm.Uniform("Y", "X - 1", "X + 1", given="X")])
    near = net.predict(pd.DataFrame({"Y": [1.0]}), "X")
    assert near.item() == pytest.approx(stats.truncnorm(0, 2).mean(), rel=0.02)
    with pytest.raises(sm.ModelError, match="within 2%"):
        net.predict(pd.DataFrame({"Y": [float(net["X"].support[1]) + 0.9]}), "X")
