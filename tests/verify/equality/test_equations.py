import random

import pytest
import sympy as sp

import symmop as sm


@pytest.mark.parametrize(
    "lines",
    [
        ["3-2W=0", "W=3/2"],
        ["x = 2x - 1", "x = 1"],
        ["x = 1.5", "2x = 3"],
        ["2x(x+1)=0", "x=0 or x=-1"],
        ["x(x - 1) = 2", "x² - x - 2 = 0", "x = 2 or x = -1", "x = -1, x = 2."],
        ["(x - 1)^2 (x^2 + 1) = 0", "x/2 = 1/2"],
        ["(x + 1)^2 = x^2 + 2x + 1", "0 = 0"],
        ["x^2 = -1", "1 = 0"],
    ],
)
def test_equations_with_the_same_solutions_are_proved(lines):
    assert sm.check_steps(lines).status == "proved"


@pytest.mark.parametrize(
    ("lines", "step", "witness", "reason"),
    [
        (["x^2 = x", "x^2 - x = 0", "x = 1"], 2, 0, "lost"),
        (["2x = 4", "x^2 = 4"], 1, -2, "has a solution"),
        (["x(x+1) = 0", "x(x+2) = 0"], 1, -1, "lost"),
        (["x^2 = 2", "x = 1.414"], 1, -sp.sqrt(2), "lost"),
        (["x + x = 2x", "x = 1"], 1, 0, "lost"),
    ],
)
def test_a_solution_lost_or_gained_is_the_witness(lines, step, witness, reason):
    verdict = sm.check_steps(lines)
    assert (verdict.status, verdict.step, verdict.witness) == ("refuted", step, {"x": witness})
    assert reason in verdict.reason
    assert (verdict.claimed == 0) != (verdict.actual == 0)


def test_only_positive_solutions_count_for_a_positive_variable():
    assert sm.check_steps(["v^2 = 4", "v = 2"], positive="v").status == "proved"


def test_random_equations_are_judged_by_their_sets_of_roots():
    rng, x = random.Random(0), sp.Symbol("x")
    for _ in range(40):
        roots = [rng.choices([-1, 0, 2], k=rng.randint(1, 4)) for _ in range(2)]
        lines = [f"{sp.expand(sp.prod(x - r for r in each))} + 1 = 1" for each in roots]
        expected = "proved" if set(roots[0]) == set(roots[1]) else "refuted"
        assert sm.check_steps(lines).status == expected


@pytest.mark.parametrize(
    ("lines", "assume", "status"),
    [
        (["x^2 < 4", "-2 < x < 2"], "", "proved"),
        (["x^2 < 4", "x < 2"], "", "refuted"),
        (["x^2 <= 4", "-2 < x < 2"], "", "refuted"),
        (["2x + 2y = 2", "y = 1 - x"], "", "proved"),
        (["e^(-λm) = 1/2", "m = ln(2)/λ"], "λ > 0", "proved"),
        (["e^(-λm) = 1/2", "m = λ ln(2)"], "λ > 0", "refuted"),
        (["integrate(c(4x-2x^2),(x,0,2)) = 1", "c = 3/8"], "", "proved"),
        (["m^2 = 1/2", "m = 1/√2", "m ≈ 0.707"], "m > 0", "proved"),
        (["m^2 = 1/2", "m ≈ 0.708"], "m > 0", "refuted"),
        (["m^2 = 1/2", "m = 1/√2 ≈ 0.707"], "m > 0", "proved"),
        (["x^2 = 4", "x = ±2"], "", "proved"),
        (["x^2 = 4", "x = 2, -2"], "", "proved"),
        (["x^2/x = 0", "x = 0"], "", "refuted"),
        (["x^2/x = 0", "no solution"], "", "proved"),
        (["x in [0, 1)", "0 <= x and x < 1"], "", "proved"),
        (["|x-1| > 2", "x in (-∞,-1) ∪ (3,∞)"], "", "proved"),
        (["sqrt(x+2) = x", "x = 2"], "", "proved"),
        (["sqrt(x+2) = x", "x + 2 = x^2"], "", "undecided"),
        (["sqrt(x+2) = x", "x + 2 = x^2", "x = 2 or x = -1"], "", "refuted"),
        (["x+y = 3, x-y = 1", "x = 2, y = 1"], "", "proved"),
        (["x^2+y^2 = 1", "y = ±sqrt(1-x^2)"], "", "proved"),
        (["x^2+y^2 = 1", "y = sqrt(1-x^2)"], "", "refuted"),
        (["a x^2 + b x + c = 0", "x = (-b ± sqrt(b^2-4ac))/(2a)"], "a != 0", "proved"),
        (["u = 1 - e^(-λx)", "x = -ln(1-u)/λ"], "λ > 0", "proved"),
        (["1 - e^(-λx) <= u", "x <= -ln(1-u)/λ"], "λ > 0, 0<u<1", "proved"),
        (["p = 1/(1+e^(-z))", "z = ln(p/(1-p))"], "", "proved"),
        (["log(x) + log(x-3) = log(4)", "x = 4"], "", "proved"),
        (["sin(x) = 1/2", "x = π/6"], "", "refuted"),
        (["1/x < 1", "x < 0 or x > 1"], "", "proved"),
        (["λ = 2", "e^(-λm) = 1/2", "m = ln(2)/2"], "", "proved"),
        (["2^x = 8", "x = 3"], "", "proved"),
        (["(1/2)^n < 0.01", "n >= 7"], "n integer", "proved"),
        (["k/p - (n-k)/(1-p) = 0", "p = k/n"], "0 < k < n", "proved"),
        (["xy = 0", "x = 0 or y = 0"], "", "proved"),
        (["x^2 + y^2 = 0", "x = 0 and y = 0"], "", "proved"),
        (["sqrt(x)^2 = -1", "x = -1"], "", "refuted"),
        (["(x^0.5)^2 = -1", "x = -1"], "", "refuted"),
        (["|x| = 1", "x = 1"], "", "refuted"),
        (["y = 2x", "x = y/2"], "", "proved"),
        (["xy = 0", "x = 0"], "", "refuted"),
        (["x + y = 3, x - y = 1", "x = 2"], "", "proved"),
    ],
)
def test_relations_are_compared_by_their_real_solutions(lines, assume, status):
    assert sm.check_steps(lines, assume=assume).status == status


@pytest.mark.parametrize("line", ["2", "x = 2 and x = -2", "x < -2, x > 2", "x < ±2"])
def test_a_doubtful_line_is_refused(line):
    with pytest.raises(sm.SymmopError, match=r"a later line|two values|unclear"):
        sm.check_steps(["x^2 = 4", line])


def test_one_label_is_passed_over():
    assert sm.check_steps(["p(x) = px(1-p)", "p(x) = px - p^2 x", "= (1-p) x p"])
    assert sm.check_steps(["E[X^2] = 1/3 + 1/6", "= 1/2"])
    assert sm.check("x(1-x) = 2x", "2x").status == "refuted"
    assert sm.check_steps(["1 + 1 = 2 = 3", "3"]).step == 0
