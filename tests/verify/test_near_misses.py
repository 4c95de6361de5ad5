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
