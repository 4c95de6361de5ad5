"""Single answers that are lists, solution sets, or have a unit or a second reading."""

import pytest
import sympy as sp

import symmop as sm


def status(claim, answer, **options):
    try:
        return sm.check(claim, against=answer, **options).status
    except sm.SymmopError:
        return "refused"


@pytest.mark.parametrize(
    ("right", "wrong", "answer"),
    [
        ("(p, q) = (3, 4/2)", "(2, 3)", "(3, 2)"),
        ("{5, 1, 1}", "{1, 5, 6}", "{1, 10/2}"),
        (r"\begin{pmatrix}1&0\\t&1\end{pmatrix}", "[[1, t], [0, 1]]", "Matrix([[1, 0], [t, 1]])"),
        ("{t, -t}", "{t, 2t}", "±|t|"),
        ("(2, 5]", "[2, 5]", "2 < t <= 5"),
        ("(-∞, 0) U (3, ∞)", "(0, 3)", "t^2 > 3t"),
        ("(0, 2) ∪ [2, 3)", "(0, 2) ∪ (2, 3)", "(0, 3)"),
        ("±3", "3", "t^2 = 9"),
        ("5/2", "2", "2t + 1 = 6"),
        ("(4, 1)", "(1, 4)", "x + y = 5, x - y = 3"),
        ("none", "all real numbers", "t^2 < -1"),
        ("not (t > 2)", "not (t >= 2)", "{t : t <= 2}"),
        ("(3.5, 4.5)", "(3, 5)", "4 ± 0.5"),
        ("E[X] = ∞", "7", "infinity"),
        ("6 minutes", "5 minutes", "6"),
        ("1/λ hours", "λ hours", "1/lam"),
        ("ln5/2", "ln5/3", "log(5)/2"),
        ("e^t/4", "e^t/5", "exp(t)/4"),
        ("e^{- 2 t}", "e^{+ 2 t}", "exp(-2t)"),
        ("lg 1000", "lg 100", "3"),
        ("2 in 45", "2 in 44", "2/45"),
        ("2.5x10^-2", "2.5x10^2", "1/40"),
        (r"0.2\overline{7}", r"0.\overline{27}", "5/18"),
        ("6P3", "6C3", "120"),
        (r"\Phi^{-1}(1/2)", r"\Phi^{-1}(3/4)", "0"),
        ("0.999^3000", "0.999^3001", "(999/1000)^3000"),
        ("(1 - t)^4000", "(1 - t)^4001", "(t - 1)^4000"),
        ("ln|3t| + C", "ln|t|/3 + C", "ln|t| + C"),
        (r"\int_1^2 \frac{dt}{t}", "∫_1^3 dt/t", "ln 2"),
        ("∫_0^1 t + 1 dt / 3", "∫_0^1 t dt / 3", "1/2"),
        ("∑_(k=1)^3 k + k^2", "∑_(k=1)^3 k + 1", "20"),
        (r"\lim_{t \to 0^-} |t|/t", "lim_(t→0+) |t|/t", "-1"),
        ("d²/dt² t^4", "d/dt t^4", "12t^2"),
        ("sqrt(1 - sin(t)^2)", "cos(t)", "|cos(t)|"),
        ("(7 + 5√2)^(1/3) - (5√2 - 7)^(1/3)", "2 + 10^(-200)", "2"),
        ("cos(π/9) cos(2π/9) cos(4π/9)", "1/8 + 10^(-200)", "1/8"),
        ("atan(1/2) + atan(1/3)", "atan(2) + atan(3) - 2π", "π/4"),
    ],
)
def test_the_right_answer_is_proved_and_its_twin_is_refuted(right, wrong, answer):
    assert (status(right, answer), status(wrong, answer)) == ("proved", "refuted")


@pytest.mark.parametrize(
    ("claim", "answer"),
    [
        ("e^t/4", "exp(t/4)"),
        ("ln5/2", "log(2.5)"),
        ("lg 16", "4"),
        ("d/dt t^2 + t", "2t + 1"),
        ("360 seconds", "6"),
        ("6 hours", "6 minutes"),
        ("3x5", "15"),
        ("2, 3", "3, 2"),
        ("[2, 3]", "(2, 3)"),
        ("4 ± 1", "3 < t < 5"),
        ("between 3 and 5", "3 < t < 5"),
        ("6", "2t + 1 = 6"),
        ("1", "s + t = 1"),
    ],
)
def test_what_may_be_meant_otherwise_gets_no_verdict(claim, answer):
    assert status(claim, answer) in ("undecided", "refused")


@pytest.mark.parametrize(
    ("claim", "generic", "assume"),
    [
        ("∫_0^(2π) cos(n t) dt", "0", "n integer"),
        ("∫_0^∞ (a-5)^2 e^(-(a-5)^2 t) dt", "1", None),
        ("lim_(t→∞) ((a-5)t + 1)/((a-5)t + 3)", "1", None),
        ("lim_(t→0) (sin(a t) - t)/(tan(a t) - t)", "1", None),
    ],
)
def test_a_formula_that_fails_for_one_parameter_is_not_proved(claim, generic, assume):
    assert status(claim, generic, assume=assume) in ("refuted", "undecided")


def test_only_a_claim_may_hold_a_high_power():
    with pytest.raises(sm.TooLargeError, match="exponent"):
        sm.model("X ∝ (1 + X)^5000 for 0 < X < 1")


def test_joint_normals_point_masses_and_nodes_read_back():
    net = sm.model(
        "assume 0 < p < 1; A ~ N(1, 4); B ~ N(2A, 1); U ~ U(0, 1); Z = max(U, 1/4);"
        "H ~ Bernoulli(p); V = H U; K ~ Bernoulli(1/3); Y ~ N(0, 1) if K = 1 else N(A, 2)"
    )
    joint, mixed = net.posterior(["A", "B"]), net.posterior("Z")
    for result in (joint, joint.cov(), mixed, net["B"], net.posterior("A", {"Y": 1})):
        assert sm.check(result._repr_latex_(), against=result)
    assert sm.check(str(net.posterior("V")), against=net.posterior("V"))
    assert status("B, A ~ N([2, 1], [[17, 8], [8, 4]])", joint) == "proved"
    assert status("A, B ~ N([2, 1], [[17, 8], [8, 4]])", joint) == "refuted"
    assert status("P(Z = 1/4) = 1/4, f(z) = 1 for 1/4 < z < 1", mixed) == "proved"
    assert status("P(Z = 1/4) = 1/3, f(z) = 1 for 1/4 < z < 1", mixed) == "refuted"
    assert status("P(Z = 1/4) = 1/4 ≈ 0.3333, f(z) = 1 for 1/4 < z < 1", mixed) == "refuted"


def test_a_law_or_its_variable_may_go_by_another_name():
    posterior = sm.model("X ~ Beta(3, 2)").posterior("X")
    for claim in ("beta(3, 2)", "B(3, 2)", "∝ p^2 (1 - p)"):
        assert status(claim, posterior) == "proved"
    assert status("6y(1 - y)", sm.MoP({(0, 1): "6x(1 - x)"}, sp.Symbol("x"))) != "proved"
    key = "assume lam > 0\nT ~ Exponential(lam)\nq: mgf of T"
    marks = sm.mark(key, {"q": ["λ/(λ - t), t < λ", "λ/(λ - s)", "λ/(λ + t)"]})
    assert [mark.status for mark in marks["q"]] == ["proved", "proved", "refuted"]
