import numpy as np
import pytest
import sympy as sp
from scipy import stats

import symmop as sm
from tests.plot.reading import curves, legend

x, y = sp.symbols("x y")
ODD = r"_a$\frac{$b"


def test_a_density_shows_its_values_knots_and_data(ax):
    density = sm.Density(sm.MoP({(0, 1): x, (1, 2): 2 - x}, x))
    assert density.plot(ax, data={"x": density.rvs(200, random_state=0)}) is ax
    ((points, heights),) = curves(ax)
    np.testing.assert_allclose(heights, np.maximum(0, 1 - abs(points - 1)), atol=1e-12)
    assert list(ax.lines[-1].get_xdata()) == [0, 1, 2]
    assert legend(ax) == ["data, all 200 rows", "knots"]


def test_a_density_that_goes_negative_shows_that(ax):
    sm.approximate(sp.exp(-(x**2) / 2), x, knots=[-3, 0, 3], order=2, method="taylor").plot(ax)
    ((points, heights),) = curves(ax)
    assert points[0] <= -3 and points[-1] >= 3
    assert ax.get_ylim()[0] < heights.min() < -0.1


def test_a_normal_node_has_a_curve_for_each_state(ax):
    sm.Normal("x", given="K", mean={"a": -1, "b": 20}, sd=2).plot(ax)
    for (points, heights), mean in zip(curves(ax), (-1, 20), strict=True):
        np.testing.assert_allclose(heights, stats.norm.pdf(points, mean, 2))
        assert points[0] < mean - 6 < mean + 6 < points[-1]


def test_a_heat_map_has_the_parent_across(ax):
    mop = sm.MoP({((0, 1), (2, 3)): 1 + (2 * x - 1) * (y - 2)}, x, y)
    sm.Conditional(mop, child=x).plot(ax)
    shades = ax.collections[0].get_array()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("y", "x")
    assert (shades[0, 0], shades[0, -1], shades[-1, -1]) == pytest.approx((1, 0, 2))


def test_slices_differ_in_more_than_colour(ax):
    mop = sm.MoP({((0, 1), (2, 3)): 1 + (2 * x - 1) * (y - 2)}, x, y)
    sm.Conditional(mop, child=x).plot(ax, at=[2, 3])
    assert [heights[-1] for _, heights in curves(ax)] == pytest.approx([1, 2])
    assert len({line.get_linestyle() for line in ax.lines}) == 2


def test_a_basis_sums_to_one(ax):
    sm.bspline_basis(x, [0, 1, 3, 4], 3).plot(ax)
    np.testing.assert_allclose(np.nansum([heights for _, heights in curves(ax)], axis=0), 1)


def test_the_envelope_is_the_greater_term(ax):
    sm.datasets.five_node_example().mpe({"U": 1}, order=list("YSTW")).derivation.plot(ax)
    points, heights = ax.lines[0].get_data()
    np.testing.assert_allclose(heights, stats.norm.pdf(points[:, None], [-1, 2]).max(axis=1) / 2)


def test_the_search_path(ax):
    fit = sm.fit_density(sm.datasets.penguins(), ["flipper_length_mm"], method="ml").fit
    fit.plot(ax)
    assert list(curves(ax)[0][1]) == [step.score for step in fit.search_path]


def test_a_learned_conditional_in_several_parents_says_what_it_holds_fixed(ax):
    parents = ["flipper_length_mm", "body_mass_g", "sex"]
    node = sm.fit_conditional(sm.datasets.penguins(), "bill_depth_mm", parents)
    node.plot(ax, given={"sex": "male"})
    assert "sex = male, body_mass_g = " in ax.get_title()


@pytest.mark.parametrize(
    ("pick", "count"),
    [
        (lambda net: net, lambda ax: len(ax.texts) == 2 + 1),
        (
            lambda net: net.posterior(ODD),
            lambda ax: [bar.get_width() for bar in ax.patches] == [0.25, 0.75],
        ),
        (lambda net: net.posterior("$w$^"), lambda ax: "mass 0.25" in ax.texts[-1].get_text()),
        (
            lambda net: sm.Categorical("$", {ODD: {ODD: 1}}, given=ODD),
            lambda ax: len(ax.patches) == 1,
        ),
    ],
)
def test_odd_names_are_drawn_as_text(ax, pick, count):
    mode = sm.Categorical(ODD, {ODD: "1/4", "b": "3/4"})
    net = sm.Network([mode, sm.Normal("$w$^", given=ODD, mean=0, variance={ODD: 0, "b": 1})])
    pick(net).plot(ax)
    assert count(ax)


def test_three_variables_have_no_picture(ax):
    with pytest.raises(sm.ModelError, match="one or two variables"):
        sm.MoP({((0, 1),) * 3: 1}, "a", "b", "c").plot(ax)
