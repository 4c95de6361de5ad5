"""Claims that are nearly right, or right in a form that is easy to misread."""

import pytest

import symmop as sm


@pytest.fixture(scope="module")
def normals():
    return sm.model("A ~ N(1, 4); B ~ N(A, 1)")


@pytest.mark.parametrize("claim", ["a^2 + b^2 = 0", "a^4 + b^2 = 0", "a^2 + ab + b^2 <= 0"])
def test_a_lone_solution_in_whole_numbers_is_found(claim):
    verdict = sm.check(claim, "no solution", assume="a, b integer")
    assert (verdict.status, verdict.witness) == ("refuted", {"a": 0, "b": 0})


def test_roots_that_differ_in_sign_off_the_answers_domain_are_not_proved():
    sides = "sqrt((x-3)(x-5))", "sqrt(x-3) sqrt(x-5)"
    assert sm.check(*sides).status == "undecided"
    assert sm.check(*sides, assume="x > 5").status == "proved"


def test_a_proof_says_if_the_claim_has_the_larger_domain():
    assert "only the claim" in sm.check("log(x^2)", "2log(x)").reason
    assert "only the claim" not in sm.check("log(x^2)", "2log(x)", assume="x > 0").reason


def test_a_density_is_no_negative_multiple():
    density = sm.model("X ~ Beta(2, 2)").posterior("X")
    assert sm.check("∝ x(x-1)", density).status == "undecided"
    assert sm.check("x(1-x)/B(2, 2) on [0, 1]", density).status == "proved"


@pytest.mark.parametrize(
    ("claim", "against", "status"),
    [
        ("(x-1)_+", "max(x-1, 0)", "proved"),
        ("(x-1)_{+}^2", "(x-1)^2", "refuted"),
        ("2/13 (≈ 0.154)", "2/13", "proved"),
        ("2/13 (≈ 0.254)", "2/13", "refuted"),
        ("θ^3 (0.1)^(θ - 1)", "θ^3 * 10^(1 - θ)", "proved"),
        (r"\sum_{n \ge 2} 2^{-n}", "1/2", "proved"),
        ("x : 0 < x < 1", "x if 0 < x < 1", "proved"),
    ],
)
def test_notation(claim, against, status):
    assert sm.check(claim, against).status == status


@pytest.mark.parametrize("ratio", ["A:B = 1", "2:11"])
def test_a_ratio_is_not_read_as_a_case(ratio):
    with pytest.raises(sm.SymmopError, match="as a fraction"):
        sm.check("1", ratio)


@pytest.mark.parametrize(
    "form", ["(A, B) = (1, #)", "A = B = #", "A* = 1, B^* = #", r"so \hat{a} = 1, \hat{b} = #."]
)
def test_ways_to_type_an_optimum(normals, form):
    verdicts = [sm.check(form.replace("#", value), normals.mpe()) for value in "12"]
    assert [verdict.status for verdict in verdicts] == ["proved", "refuted"]


def test_an_optimum_of_one_variable_needs_no_name(normals):
    assert sm.check("2.6", normals.mpe({"B": 3})).status == "proved"
    best = sm.model("D ~ {yes: 0.1, no: 0.9}").mpe()
    statuses = [sm.check(claim, best).status for claim in ("no", "yes", "D = No")]
    assert statuses == ["proved", "refuted", "undecided"]


def test_the_hint_for_a_variance_inside_phi(normals):
    for claim in ("P(A > 3) = 1 - Φ(2/4)", "P(-1 < A < 3) ≈ 0.383"):
        assert "divide by the standard deviation" in sm.check(claim, normals).hint
    assert sm.check("P(A > 3) = 1 - Φ(1/3)", normals).hint is None


def test_every_kind_of_posterior_brings_the_assumptions_of_its_model():
    net = sm.model("assume s > 0, 0 < p < 1; X ~ N(m, s^2); K ~ Bernoulli(p)")
    assert sm.check("φ((x - m)/s)/s", net.posterior("X")).status == "proved"
    assert sm.check("m + s Φ^-1(0.9)", net.posterior("X").quantile("0.9")).status == "proved"
    assert sm.check("0: 1 - p, 1: sqrt(p^2)", net.posterior("K")).status == "proved"


@pytest.mark.parametrize(
    ("law", "sd"), [("N(0, a^2)", "a"), ("Exponential(a)", "1/a"), ("Uniform(a, b)", "(b-a)/√12")]
)
def test_a_standard_deviation_uses_the_signs_that_are_assumed(law, sd):
    assert sm.check(sd, sm.model(f"assume 0 < a < b; X ~ {law}").posterior("X").std())


def test_an_mgf_may_not_claim_too_wide_a_range():
    mgf = sm.model("T ~ Exponential(1/2)").posterior("T").mgf("t")
    statuses = [sm.check(f"1/(1 - 2t){end}", mgf).status for end in ("", ", t < 1/2", ", t < 2")]
    assert statuses == ["proved", "proved", "undecided"]


@pytest.mark.parametrize("line", [r", x \in \mathbb{R}", " for all x"])
def test_a_density_on_the_whole_line(line):
    net = sm.model("X ~ Laplace(0, scale=1); T ~ Exponential(1)")
    assert sm.check(f"exp(-|x|)/2{line}", net.posterior("X")).status == "proved"
    assert sm.check(f"exp(-x){line}", net.posterior("T")).status == "refuted"


def test_a_witness_is_a_valid_model():
    net = sm.model("U ~ Uniform(a, b); X ~ N(m, sigma^2)")
    assert sm.check("sd(U) = (b - a)/√12", net).status == "proved"
    assert sm.check("sd(U) = (a - b)/√12", net).status == "refuted"
    assert sm.check("φ((x - m)/σ)/σ", net.posterior("X")).status == "proved"


@pytest.mark.parametrize(
    ("claim", "against", "status"),
    [
        ("lim_(x→0) 1/x^2", "∞", "proved"),
        ("-∞", "lim_(x→0+) log(x)", "proved"),
        ("lim_(x→0+) log(x)", "∞", "refuted"),
        ("lim_(x→0) 1/x", "∞", "undecided"),
        ("lim_(x→∞) x sin(x)^2", "∞", "undecided"),
        ("lim_(x→∞) a x", "∞", "undecided"),
    ],
)
def test_infinite_limits(claim, against, status):
    assert sm.check(claim, against).status == status


def test_an_answer_may_be_infinite():
    beyond = sm.model("T ~ Exponential(1)").posterior("T").mgf(2)
    assert [sm.check(claim, beyond).status for claim in ("∞", "-1")] == ["proved", "refuted"]
