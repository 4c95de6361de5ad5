"""Solutions with words, functions and systems. In «a¦b», a is right and b is a slip."""

import re

import pytest

import symmop as sm
from symmop.core.display.latex import latex

NET = sm.model("""
    D ~ Bernoulli(1/100)
    T ~ Bernoulli(95/100) if D else Bernoulli(1/10)
    X ~ Beta(2, 2)
    K ~ Binomial(3, 1/2)
    Z = Uniform(0, 1) + Uniform(0, 1)
    G ~ N(1, 4) if D else N(0, 1)
    J ~ Poisson(3)
""")
PAIR = sm.model("X ~ Uniform(0, 1); Y ~ Uniform(0, X); K ~ Binomial(4, X)")

WORK = [
    ("5/16", "«10¦5» x 0.5^5"),
    ("5/16", "«5¦7» out of 16"),
    ("1/3", "p ~ 0.«33¦35»"),
    ("1/18", "Var(X) = E[X^2] - E[X]^2\n= 1/2 «-¦+» (2/3)^2"),
    ("3/10", "P(A|B) = P(A ∩ B)/P(B)\n= 0.12/0.«4¦5»"),
    (None, "P(X > 12) = P(Z > 2/«2¦4»)\n= 1 - Φ(1)"),
    (NET, "E[E[T|D]] = 0.«1085¦95»"),
    (NET, "S = 2X + 1\nVar(S) = «4¦2»Var(X)"),
    (PAIR, "Var(K) = E[Var(K|X)] + Var(E[K|X])\n= 2/3 + «4¦1»/3"),
    (PAIR, "E(K|X) = «4¦3»X"),
    (PAIR, "f(y|x) = f(x,y)/f_X(x)\n= «1¦2»/x"),
    (PAIR, "f(y|x) = f(x,y)/f_X(x)\n= «1¦2»/x for 0<y<x"),
    (PAIR, "f(y|x) = «1¦2»/x for 0<y<x, 0 otherwise"),
    (PAIR, "f_{X,Y}(x,y) = «1¦2»/x, 0<y<x<1"),
    ("5/16", "The probability is «5¦7»/16 (by symmetry)."),
    ("5/16", "(a) P = 10(0.5)^2(0.5)^3 = 0.«31¦41» (2 d.p.)"),
    ("5/16", "There are 32 outcomes.\nAnswer: about 0.«31¦33»"),
    ("X", "prior: 1\nposterior ∝ x(1-x)\nwhich is Beta(2, «2¦3»)"),
    ("X", "f(θ) = «6¦5»θ(1-θ) for θ in (0,1) and 0 otherwise"),
    ("K", "C(3,k)/«8¦6» for k = 0, 1, ..., 3"),
    ("K", "B(3, 1/«2¦3»)"),
    ("J", "«3¦2»^k/k! e^(-3), k = 0, 1, 2, ..."),
    ("Z", "If 0 < z < 1, f(z) = «z¦z^2»\nIf 1 < z < 2, f(z) = 2 - z"),
    (NET, "By total probability,\nP(T) = P(T|D)P(D) + P(T|D^c)P(D^c) = 0.«1085¦1185»"),
    (NET, "$P(T) = 0.1085$\n$P(D \\mid T) = \\frac{0.0095}{0.1085} \\approx 0.«088¦078»$"),
    (NET, "F(x) = 3x^2 - 2x^3\nP(1/4 < X < 1/2) = F(1/2) - F(1/4) = «11¦13»/32"),
    (NET, "P(X < x) = «3¦2»x^2 - 2x^3"),
    (NET, "μ = E[X] = 1/2, E[X^2] = 3/10\nσ^2 = E(X²) - μ^2\nσ = 1/«√20¦20»"),
    (None, "F(x) = x^2 for 0<x<1\nF(1) = «1¦0»"),
    (None, "F(x) = x^3\nDifferentiating, dF/dx = «3¦2»x^2"),
    (None, "f(x) = kx(1-x)\n∫_0^1 f(x) dx = 1\nk = «6¦3»"),
    (None, "l(p) = 3p - p^2\nl'(p) = 3 - 2p = 0\n\\hat{p} = «3¦1»/2"),
    (None, "n = 10, p = 0.3\nE[X] = np = «3¦4»"),
    (None, "L(p) = e^(3p)\nl(p) = log L(p) = «3¦2»p"),
    (None, "F(x) = x^2\nF(1) - F(1/2)\n= «3/4¦1/2»"),
    (None, "(a) 2x = 4\nx = 2\n(b) 3x = 9\nx = «3¦2»"),
    (NET, "F(x) = 3x^2 - 2x^3 for 0 < x < «1¦2»"),
    (None, "p = 0.3\np(1-p) = 0.«21¦09»"),
    (None, "x + y = 3  (1)\nx - y = 1  (2)\nAdding, 2x = «4¦2»\nx = «2¦1»"),
    (None, "np = 6\nnp(1-p) = 2.4\n1 - p = 0.4\np = 0.6, n = «10¦12»"),
]


@pytest.mark.parametrize(("against", "work"), WORK, ids=[work for _, work in WORK])
def test_right_work_is_proved_and_its_twin_is_refuted(against, work):
    right, wrong = (re.sub("«(.*?)¦(.*?)»", choice, work) for choice in (r"\1", r"\2"))
    is_posterior = isinstance(against, str) and against in NET
    answer = NET.posterior(against) if is_posterior else against
    check = sm.check_steps if "\n" in work else sm.check
    assert check(right, against=answer).status == "proved"
    assert check(wrong, against=answer).status == "refuted"


def status(lines, against=None):
    try:
        return sm.check_steps(lines, against=against).status
    except sm.SymmopError:
        return "refused"


@pytest.mark.parametrize(
    "work",
    [
        "The answer is not 5/16",
        "The answer is twice 5/16",
        "The answer is the reciprocal of 5/16",
        "5/16 (squared)",
        "5/16 (or 3/8)",
        "exp(1/2x) = 5/16",
        "P = 5/16\nActually it must be 3/8",
        "a = 1/2\nThe sum a + a is 2\nP = 5/16",
    ],
)
def test_words_that_may_change_the_value_are_not_passed_over(work):
    assert status(work, "5/16") != "proved"


@pytest.mark.parametrize(
    "work",
    [
        "m^2 = 1/4\nm = 1/2 (the positive root)",
        "x^3\nDifferentiate.\n3x^2",
        "log(p^2 (1-p)^2)\n= log p^2 + log (1-p)^2",
    ],
)
def test_a_step_that_may_be_meant_otherwise_is_not_refuted(work):
    assert status(work) in ("undecided", "refused")


@pytest.mark.parametrize(
    "rule",
    [
        "Var(X) = E[X^2] + E[X]^2",
        "E[XY] = E[X] E[Y]",
        "E[X | Y > 0] = E[X]",
        "P(A|B) = P(B|A)",
        "P(A or B) = P(A) + P(B)",
        "P(X > 1) = P(X > 5)",
    ],
)
def test_a_rule_that_needs_a_model_is_undecided_but_the_other_links_are_checked(rule):
    assert status([rule, "= 1/4 + 1/4", "= 1/2"], "1/2") == "undecided"
    assert sm.check_steps([rule, "= 1/4 + 1/4", "= 1/8"]).step == 2


def test_an_x_that_may_be_a_variable_is_no_times_sign():
    assert status("f(x) = 2x\np = 10 x 0.5^5", "5/16") == "undecided"
    assert sm.check("2 x 0.5^2", against="x/2")


def test_a_wrong_step_in_two_unknowns_is_no_second_equation():
    assert sm.check_steps(["2x + 2y = 6", "x + y = 4", "x = 4 - y"]).step == 1


def test_what_is_printed_is_read():
    best = sm.datasets.five_node_example().mpe({"U": 1})
    for result in [*map(NET.posterior, ["K", ["D", "T"], "G", "J"]), best]:
        for printed in (repr(result), result._repr_latex_()):
            assert sm.check(printed, result), printed
    for name in "XJ":
        third = NET.posterior(name).quantile("1/3")
        assert sm.check(latex(third), third)
