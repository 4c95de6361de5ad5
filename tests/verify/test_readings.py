"""A line is refuted only if no reading makes it right. In «a¦b», a is right and b is a slip."""

import random
import re

import pytest

import symmop as sm

WORK = [
    # A consequence of the lines above
    "p = 1/2\np^2 = «1/4¦1/2»\n1 - p^2 = 3/4",
    "p + q = 1\np/(1 - q^2) = p/((1-q)(1+q)) = 1/(1 «+¦-» q)",
    "y = 2x + 1\nx = (y «-¦+» 1)/2\ndx/dy = 1/2",
    # An equation to be solved
    "∫_0^1 cx dx = c/2\nc/2 = 1\nc = «2¦1/2»",
    "∫_0^1 Ax dx = A/2 = 1,\nso $A = «2¦1»$. ✓",
    "1 = ∫_0^1 kx^2 dx\n= k/3\nso k = «3¦2»",
    "l(λ) = n log λ - λs\ndl/dλ = n/λ - s = 0\nλ_MLE = «n/s¦s/n»",
    "u = x + y, v = x - y\nx = (u + v)/2, y = (u «-¦+» v)/2",
    "y = 2x\ny = 6 - x\n2x = 6 - x\nx = «2¦3»",
    "Solve x^2 = x\nDividing by x, x = «0 or x = 1¦1»",
    "x^2 = 5x - 6\nx = 2\nx = «3¦2»",
    "sqrt(x + 6) = x\nx + 6 = x^2\nx = 3 or x = -2\nx = «3¦-2»",
    "m^2 = 1/4\nm = «1¦-1»/2 (since m > 0)",
    "0.8^n < 0.1\nn > 10.32\nn = «11¦10»",
    "Case 1: x < 0\n2x - x = 6\nx = «6¦-6»",
    "1 - e^(-5m) = 1/2\nm = ln «2¦3»/5",
    "0.9^n < 0.05\nn ≥ «29¦31»",
    "∫_0^m 2x dx = 1/4\nm = 1/«2¦4»",
    "Φ(c/10) = 0.95\nc/10 ≈ 1.645\nc = «16.45¦1.645»",
    "x^2 - x ≥ 6\nx^2 - x = 6\nx = 3 or x = -2\nx ≤ -«2¦1» or x ≥ 3",
    "2/(x(x+2)) = A/x + B/(x+2)\n2 = A(x+2) + Bx\nx = 0: A = 1\nx = -2: B = «-¦»1",
    # A root that is struck out
    "sqrt(x + 2) = x\nx + 2 = x^2\nx = 2 or x = -1\nreject x = «-1¦2»",
    "sqrt(x + 2) = x\nx + 2 = x^2\nx = 2 or x = -1« (rejected)¦»",
    "sqrt(x + 2) = x\nx + 2 = x^2\nx = 2 or x = -1\nx «≥ 0¦≤ 0»",
    # A name that says what it is
    "y = x^2 e^x\ny' = (x^2 «+¦-» 2x)e^x",
    "f(x, y) = x^2 y\nf_x = «2¦»xy",
    "L(p) = 10p^3 (1-p)^2\nl(p) = 3 ln p + «2¦3» ln(1-p)",
    "4/n ≤ 0.1\nn ≥ «40¦4»",
    # Calculus in names that have values
    "A = x(8 - x)\ndA/dx = 8 - 2x = 0\nx = 4\nd^2A/dx^2 = «-¦»2",
    "∫ 3x^2 cos(x^3) dx\nu = x^3\n= ∫ «¦3»cos u du\n= sin(x^3) + C",
    "u = x^2\n∫_0^3 x e^(x^2) dx\n= (1/2)∫_0^«9¦3» e^u du",
    "((x+h)^2 - x^2)/h = 2x + h\n→ «2¦»x as h → 0",
    "S = 1 + 1/4 + 1/16 + ...\n= «4/3¦5/4»",
    # A definition, and what it fixes
    "x = 2, Sxy = 6, Sxx = 4\nb = Sxy/Sxx = «3/2¦2/3»",
    "L = θ(0.1)^(θ-1) θ(0.2)^(θ-1)\n= θ^2 (0.«02¦3»)^(θ-1)",
    "EX = 2, EX^2 = 7\nVar X = «3¦5»",
    "P(A) = 0.6, P(B) = 0.5, P(A ∪ B) = 0.8\nP(A | B) = 0.3/0.«5¦6»",
    "P(X ≤ 2) = 1/8 + 6/8\nP(X > 2) = 1/«8¦2»",
    "x = 2\nf(x) = x^2\nf(3) = «9¦4»",
    "X ~ Bin(4, 1/2)\nP(X = 1) = «4¦1»/16",
    "E[T] = 1 + E[T]/2\nE[T] = «2¦1/2»",
    "P(X > 2) = 1 - P(X ≤ 2)\nwhere P(X ≤ 2) = 1/4\nso P(X > 2) = «3¦1»/4",
    # Numbers put in
    "E[X] = ∫_0^1 x f(x) dx\n= ∫_0^1 x · 4x^3 dx\n= «4¦1»/5",
    "Var(X) = np(1-p) = 10(0.3)(0.7)\n= 2.«1¦7»",
    "P(X ≥ 1) = 1 - P(X = 0)\n= 1 - (5/6)^2\n= «11¦25»/36",
    "p(θ | x) ∝ p(x | θ) p(θ)\n∝ θ^3 · θ(1-θ)\n= θ^«4¦3» (1-θ)",
    "E[X] = ∑ k P(X = k)\n= 1(0.2) + 2(0.8)\n= 1.«8¦6»",
    # A new start
    "(a) (x+1)^2\n= x^2 + 2x + 1\n(b) -(x-1)^2\n= 2x - x^2 «-¦+» 1",
    "z = (60 - 50)/10 = 1\nz = (45 - 50)/10 = «-¦»0.5",
    "x = 10, K = 1/2\nx = x + K(12 - x) = «11¦12»",
]


def version(work, choice):
    return re.sub("«(.*?)¦(.*?)»", choice, work)


@pytest.mark.parametrize("work", WORK)
def test_right_work_is_proved_and_its_slip_is_refuted(work):
    assert sm.check_steps(version(work, r"\1")).status == "proved"
    assert sm.check_steps(version(work, r"\2")).status == "refuted"


@pytest.mark.parametrize("work", WORK)
def test_right_work_that_stops_early_is_not_refuted(work):
    lines = version(work, r"\1").splitlines()[:-1]
    # A list of roots that stops early has too few of them or too many.
    if lines[1:] and not (work.startswith("x^2 =") or lines[-1].endswith(("x = -1", "x = -2"))):
        assert sm.check_steps(lines).status != "refuted"


@pytest.mark.parametrize(
    "work",
    [
        "x = 2\nx^2 = 4",
        "m^2 = 1/4\nm = 1/2",
        "x + y = 3\nx - y = 1\nx = 1 + y",
        "x + y = 10\ny = 2x",
        "sqrt(x + 2) = x\nx + 2 = x^2",
        "x^2/(x-1) = 1/(x-1)\nx^2 = 1\nx = ±1\nthe positive root is extraneous",
        "E[X] = ∫_0^1 2x^2 dx = 2/3\nE[X] = ∫_0^2 x/2 dx = 1",
        "y = x^2\ndy/dx = 2x\ny = sin x\ndy/dx = cos x",
        "x^2 = 4\nx = ±2\n2x = 6\nx = 3",
        "f(x) = 3x^2\nF(x) = x^2\nF(1/2) = 1/4",
        "Var(X) = 9 - 5 = 4\nσ = 4\nz = 8/σ = 2",
        "L(p) = p^3 (1-p)\nl(p) = -3 ln p - ln(1-p)",
        "∫_0^1 cx dx\n= c/2\nc/3 = 1\nc = 3",
        "p/(1 - q^2)\n= 1/(1 + q)",
        "tan θ = 1\nθ = π/4",
        "n = 9.8^2 = 96.04\nn = 97",
        "y = x^3\nx = 2\nd/dx (y) = 12",
        "ax = b\nx = b/a",
        "2/6 = 1/3\n= 0.333",
        "λ = 3\nλ = 2 × 3 = 6",
        "l(p) = 3p - p^2\nl'(p) = 3 - 2p\np = 2/3",
        "l(p) = 3p - p^2\nl'(p) = 3 - 2p\n3 + 2p = 0\np = -3/2",
        "Var(X) = np(1-p) = 10(0.3)(0.3)\n= 0.9",
        "Var(2X) = 4Var(X) = 2 · 9\n= 18",
        "F(y) = P(X < y/2) = P(2X < y)\nf(y) = 1/2",
        "X ~ N(0, 2)\nVar(X) = 2^2 = 4",
        "f(x) = x + x = 2x\ng(x) = 3x",
    ],
)
def test_a_line_that_is_right_under_a_doubtful_reading_only_is_undecided(work):
    assert sm.check_steps(work).status == "undecided"


@pytest.mark.parametrize(
    "work", ["2x + y = 7\ny = 7 + 2x", "2x + 4y = 6\nso x + y = 3", "v = u + at\nt = (v + u)/a"]
)
def test_an_equation_that_rewrites_the_one_before_is_no_second_equation(work):
    verdict = sm.check_steps(work)
    assert (verdict.status, verdict.step) == ("refuted", 1)


def test_a_rounded_answer_does_not_refute_exact_work():
    work = "p = 1 - Φ(2/2)\n= 1 - Φ(1)"
    assert sm.check_steps(work, against="0.1587").status == "undecided"
    assert sm.check_steps(work, against="0.1587", rounded=True)
    assert sm.check_steps(work, against="0.1590", rounded=True).status == "refuted"


def test_a_greek_letter_may_be_spelled_out_in_the_assumptions():
    assert sm.check_steps("3/λ - s = 0\nλ = 3/s", assume="lambda, s > 0")


def test_the_answer_vouches_for_a_range():
    assert sm.check_steps("m^2 = 1/4\nm = 1/2", against="1/2")
    assert sm.check_steps("m^2 = 1/4\nm = -1/2", against="1/2").status == "refuted"


def test_the_answer_may_be_the_rounded_value_that_exact_work_ends_with():
    assert sm.check_steps("p = 1 - Φ(1)\n≈ 0.1587", against="0.1587")
    assert sm.check_steps("p = 1 - Φ(2)\n≈ 0.0228", against="0.1587").status == "refuted"


def test_a_distribution_function_is_the_networks():
    net, work = sm.model("X ~ Uniform(0, 4)"), "P(1 < X < 2) = F(2) - F(1)\n= 1/2 - «1/4¦1/3»"
    assert sm.check_steps(version(work, r"\1"), against=net)
    assert sm.check_steps(version(work, r"\2"), against=net).step == 1


def test_solving_is_proved_only_if_it_ends_with_the_roots_that_it_began_with():
    rng = random.Random(0)
    for _ in range(30):
        letter = rng.choice("xpλ")
        roots = [set(rng.choices([-1, 0, 1, 2], k=rng.randint(1, 2))) for _ in range(2)]
        roots.append(rng.choice(roots))
        lines = [" ".join(f"({letter} - ({r}))" for r in each) + " = 0" for each in roots[:2]]
        lines.append(" or ".join(f"{letter} = {r}" for r in roots[2]))
        lines[0] = rng.choice(["", "We have "]) + lines[0]
        verdict = sm.check_steps(lines)
        assert not verdict or roots[0] == roots[2] <= roots[1], lines
        assert verdict or not roots[0] == roots[1] == roots[2], lines
