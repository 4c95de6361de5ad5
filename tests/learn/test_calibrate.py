import numpy as np
import pytest
from scipy import stats

import symmop as sm

FITS = [sm.fit_density, lambda x: sm.fit_network({"x": x}).posterior("x", exact=False)]


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(
    "law", [stats.lognorm(1.5), stats.t(2), stats.pareto(1.5), stats.poisson(0.12), stats.zipf(2.2)]
)
def test_moments_are_those_of_the_rows(fit, law):
    rows = law.rvs(size=800, random_state=1)
    fitted = fit(rows)
    assert float(fitted.mean()) == pytest.approx(rows.mean(), abs=3 * stats.sem(rows))
    assert float(fitted.std()) == pytest.approx(rows.std(), rel=0.15)
    assert fitted.pdf(2 * rows.max()) > 0


def test_a_wide_range_does_not_swell_a_narrow_conditional():
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 50, 99)
    b = rng.normal(3 * a, 2)
    table = {"a": a, "b": b, "d": rng.normal(2 * b, 2)}
    through = sm.fit_network(table).posterior("d", {"a": 10}, exact=False)
    for fitted in (through, sm.fit_conditional(table, "d", "a").given({"a": 10})):
        assert float(fitted.std()) == pytest.approx(20**0.5, rel=0.2)


@pytest.mark.parametrize("fit", FITS)
def test_100_is_a_hard_edge_for_percentages_but_not_for_a_few_round_gifts(fit):
    rng = np.random.default_rng(0)
    assert fit(np.minimum(rng.normal(90, 15, 500), 100)).support()[1] == 100
    assert fit(np.r_[rng.exponential(10, 1000), [100] * 12]).pdf(250) > 0


@pytest.mark.parametrize("fit", FITS)
def test_the_first_and_last_dates_are_no_hard_edges(fit):
    dates = fit(np.repeat(2000 + np.arange(180) / 12, 12))
    assert (dates.pdf([1999.5, 2015.5, 2020]) > 0).all()
    assert dates.sf(2015) < 0.001
    assert dates.pdf(2014.9) == pytest.approx(1 / 15, rel=0.2)


def test_a_lone_outlier_keeps_its_share_of_the_variance_on_fine_bases():
    rng = np.random.default_rng(0)
    a, b, noise, first, second = rng.normal(size=(5, 1000))
    y = a + b + noise
    y[np.argsort(a * a + b * b)[800]] = 100
    table = {"a": a, "b": b, "y": y, "a2": a + first / 30, "b2": b + second / 30}
    net = sm.fit_network(table, edges=[("a", "y"), ("b", "y"), ("a", "a2"), ("b", "b2")])
    assert net.posterior("y", exact=False).std() == pytest.approx(y.std(), rel=0.12)
