import pickle
import random

import pytest
import sympy as sp

import symmop as sm

x, y, t = sp.symbols("x y t")
R = sp.Rational
BETA = sm.MoP({(0, 1): 6 * x - 6 * x**2}, x)
TENT = sm.MoP({(0, 1): x, (1, 2): 2 - x}, x)
BELL = sp.exp(-((x - 1) ** 2) / 8) / sp.sqrt(8 * sp.pi)


@pytest.fixture(autouse=True)
def ample_time():
    """No verdict here may hang on the speed of the machine."""
    with sm.limits(formula_seconds=100):
        yield


@pytest.mark.parametrize(
    ("claim", "against"),
    [
        ("6x(1−x)", BETA),
        ("f(x) = 6.0*x - 6*x**2", sm.Density(BETA)),
        ("1.5 − 6(x − 0.5)²", BETA),
        ("6x(1-x) on [0, 1]", BETA),
        (6 * sp.Symbol("x", positive=True) * (1 - x), BETA),
        ("x if 0 <= x < 1; 2 - x if 1 <= x <= 2; 0 otherwise", TENT),
        ("x for 0<x<1, 2-x for 1<x<2", TENT),
        ("{x, 0 ≤ x < 1; 2 − x, 1 ≤ x ≤ 2}", TENT),
        ("x if x in [0, 1)\n2-x if x in [1, 2]", TENT),
        ("Piecewise((0, x < 0), (x, x < 1), (2 - x, (x >= 1) & (x <= 2)))", TENT),
        ("1 - |x - 1|", TENT),
        ("min(x, 2-x)", TENT),
        ("max(0, min(x, 2-x)) if x > -7 else 0", TENT),
        (sm.MoP({(0, "1/2"): x, ("1/2", 1): x, (1, 2): 2 - x}, x), TENT),
        ("xy", sm.MoP({((0, 1), (0, 2)): x * y}, x, y)),
        ("e^(-(x^2 - 2x + 1)/8)/(2 sqrt(2pi))", BELL),
        ("1/(1+exp(-3/4))", sp.exp(R(3, 4)) / (1 + sp.exp(R(3, 4)))),
        ("log(2) + log(3)", sp.log(6)),
        ("sqrt(2) + sqrt(3)", sp.sqrt(5 + 2 * sp.sqrt(6))),
        ("0.1 + 0.2", 0.3),
        ("sin(x)^2 + cos(x)^2", 1),
        ("2^x * 3^x", 6**x),
        ("integrate(6x(1-x), (x, 0, 1/2))", "1/2"),
        ("abs(x - y)", sp.Max(x - y, y - x)),
        ("t*x", sm.MoP({(0, 1): t * x}, x)),
        ("2 E + pi", sm.MoP({((0, 1), (0, 1)): 2 * sp.Symbol("E") + sp.Symbol("pi")}, "E", "pi")),
        ("2 x 1", sm.MoP({(0, 1): 2 * sp.Symbol("x 1")}, "x 1")),
    ],
)
def test_true_claims_are_proved(claim, against):
    assert sm.check(claim, against=against).status == "proved"


@pytest.mark.parametrize(
    ("claim", "against", "hint"),
    [
        ("x(1-x)", BETA, "constant factor is missing: multiply by 6"),
        ("6x(x-1)", BETA, "sign"),
        ("6x(1-x) + 1", BETA, "add -1"),
        ("3x^2 - 2x^3", BETA, "cdf"),
        ("6y(1-y)", BETA, "'y'"),
        ("6x(1-x) if 0 < x < 2", BETA, "0 outside"),
        ("5.999x - 6x^2", BETA, "tolerance"),
        ("exp(-(x-1)^2/8)", BELL, "constant factor"),
        ("exp(-(x-1)^2/4)/sqrt(8pi)", BELL, "exponent"),
        ("exp(-(x+1)^2/8)/sqrt(8pi)", BELL, "wrong sign"),
        ("log(100)", 2, "base 10"),
        ("3", "log(8)", "base 2"),
        ("x", TENT, None),
        ("x if 0 <= x < 1.000001; 2 - x if 1.000001 <= x <= 2", TENT, None),
        ("7 if x = 1/2; 6x(1-x) if 0 <= x <= 1", BETA, None),
        ("sqrt(x^2)", x, None),
        ("1 + 1e-200", 1, None),
    ],
)
def test_false_claims_are_refuted_with_their_slip(claim, against, hint):
    verdict = sm.check(claim, against=against)
    assert verdict.status == "refuted"
    assert not verdict
    assert verdict.claimed != verdict.actual
    assert hint is None or hint in verdict.hint


def test_the_witness_gives_both_values():
    verdict = sm.check("x^2 y", against=sm.MoP({((0, 1), (0, 2)): x * y}, x, y))
    at = verdict.witness
    assert (verdict.claimed, verdict.actual) == (at["x"] ** 2 * at["y"], at["x"] * at["y"])
    assert pickle.loads(pickle.dumps(verdict)) == verdict


def test_a_claim_that_agrees_at_every_simple_point_is_still_refuted():
    bump = sp.prod(x - R(p, q) for q in range(1, 8) for p in range(q + 1) if sp.gcd(p, q) == 1)
    assert sm.check(6 * x * (1 - x) + bump / 10**30, against=BETA).status == "refuted"


def test_a_narrow_difference_is_never_proved():
    assert sm.check(BELL + sp.exp(-(10**12) * (x - R(22, 7)) ** 2), BELL).status != "proved"
    spike = sp.Piecewise((1, (x - 5) ** 2 + (y - 5) ** 2 < R(1, 10**9)), (0, True))
    assert sm.check(x * y + spike, x * y).status != "proved"


@pytest.mark.parametrize(
    ("claim", "against", "enough", "too_little"),
    [
        ("5.99x - 6x^2", BETA, "0.01", "0.00999"),
        ("0.1995 exp(-0.125(x-1)^2)", BELL, "0.00003", "0.000028"),
        ("exp(x)", sm.MoP({(0, 1): 1 + x + x**2 / 2}, x), "0.2183", "0.2182"),
        ("0.3334 x y", sm.MoP({((0, 1), (0, 3)): x * y / 3}, x, y), "0.0002", "0.00019"),
        ("0.159 exp(-(x^2 - xy + y^2))", "exp(-x^2 + xy - y^2)/(2pi)", "0.00016", "0.00015"),
        ("exp(-0.333(x - y)^2 - y^2)", "exp(-(x - y)^2/3 - y^2)", "0.001", "0.0003"),
        ("3.14", sp.pi, "0.0016", "0.0015"),
    ],
)
def test_tolerance_bounds_the_largest_difference(claim, against, enough, too_little):
    assert sm.check(claim, against, tolerance=enough).status == "proved"
    verdict = sm.check(claim, against, tolerance=too_little)
    assert verdict.status == "refuted"
    assert abs(verdict.claimed - verdict.actual) > R(too_little)


def test_what_only_agrees_numerically_is_undecided():
    with sm.limits(formula_seconds=8):  # SymPy searches for an antiderivative until time is up
        verdict = sm.check("integrate(x^x, (x, 1, 2))", "integrate((3-x)^(3-x), (x, 1, 2))")
    assert verdict.status == "undecided"
    assert "numerically" in verdict.reason


def test_tables_and_steps():
    net = sm.datasets.five_node_example()
    posterior = net.posterior("Y", {"U": 1})
    assert sm.check({0: "1/(1+e^(3/4))", 1: "1/(1+e^(-3/4))"}, posterior)
    assert sm.check({0: "1/2", 1: "1/2"}, posterior).witness == {"Y": "0"}
    steps = net.mpe({"U": 1}, order=list("YSTW")).derivation
    assert sm.check("0.9/sqrt(2pi)", steps.step("h3"))
    assert sm.check("max(e^(-(W+1)^2/2), e^(-(W-2)^2/2))/(2sqrt(2pi))", steps.step("h1"))
    assert sm.check("e^(-(W-2)^2/2)/(2sqrt(2pi))", steps.step("h1")).status == "refuted"
    unscaled = sm.check("max(e^(-(W+1)^2/2), e^(-(W-2)^2/2))", steps.step("h1"))
    assert unscaled.hint.endswith("multiply by 1/(2*sqrt(2*pi))")
    assert sm.check(1, steps[-1])
    assert not sm.check(0, steps[-1])


def test_check_steps_finds_the_first_wrong_line():
    lines = ["(x+y)^2 - (x-y)^2", "= x^2 + 2xy + y^2 - (x^2 - 2xy + y^2)", "= 4xy", "2xy", "xy"]
    assert sm.check_steps(lines[:3]).status == "proved"
    assert sm.check_steps(lines[:3]).step is None
    assert (sm.check_steps(lines).status, sm.check_steps(lines).step) == ("refuted", 3)
    assert sm.check_steps(["xy + x", "x(y + 1)"])
    assert sm.check_steps(["1/3 + 1/6", sp.Rational(1, 2), 0.5])


@pytest.mark.parametrize(
    "claim", ["6x(1-", "__import__('os')", "", None, "x +* 2", float("nan"), "log(diff(2, x))"]
)
def test_an_unreadable_claim_is_an_error(claim):
    with pytest.raises(sm.SymmopError, match="the claim"):
        sm.check(claim, against=BETA)


def generated(seed):
    """A function, a rewriting of it as text, and whether that was then made subtly wrong."""
    rng = random.Random(seed)
    is_wrong, kind = seed % 2, seed // 2 % 5

    def number():
        return R(rng.choice([-1, 1]) * rng.randint(1, 9), rng.randint(1, 6))

    def typed(expr):
        return str(expr).replace("**", "^").replace("-", "−")

    slip = is_wrong * R(rng.choice([-1, 1]), 10 ** rng.choice([1, 3, 9, 25]))
    a, b, c = number(), number(), number()
    if kind == 0:
        poly = a * (x - b) * (x - c) ** rng.randint(1, 4)
        return sm.MoP({(b, b + 2): poly}, x), typed(sp.expand(poly) + slip * x**3), is_wrong
    if kind == 1:
        left, right = a * x**2 + b, c * x + a
        cut = 1 + slip / 2 if left.subs(x, 1) != right.subs(x, 1) else 1
        right_typed = right + (slip if cut == 1 else 0)
        claim = f"{typed(left)} if 0 <= x < {cut}; {typed(right_typed)} if {cut} <= x <= 3"
        return sm.MoP({(0, 1): left, (1, 3): right}, x), claim, is_wrong
    if kind == 2:
        poly = (a * x + b * y) ** 2 * (y - c)
        claim = typed(sp.expand(poly) + slip * x * (x - 1) * y)
        return sm.MoP({((0, 1), (0, 2)): poly, ((1, 2), (1, 2)): poly}, x, y), claim, is_wrong
    if kind == 3:
        v, w = abs(b), abs(c)
        bells = sp.exp(-((x - a) ** 2) / (2 * v) - (y - x) ** 2 / (2 * w)) / (
            2 * sp.pi * sp.sqrt(v * w)
        )
        first = f"exp({typed(sp.expand(-((x - a - slip) ** 2) / (2 * v)))})/sqrt(2 pi ({v}))"
        return bells, f"{first} * e^(-(x-y)^2/(2({w})))/sqrt(2({w}) pi)", is_wrong
    p, q = rng.randint(2, 30), rng.randint(2, 30)
    value = sp.log(p * q) + sp.exp(a) / (1 + sp.exp(a)) + sp.sqrt(4 * p)
    return value, f"log({p}) + ln({q}) + 1/(1 + e^(-({a}))) + ({2 + slip}) sqrt({p})", is_wrong


def test_generated_claims_get_no_false_verdict_and_nearly_all_are_decided():
    decided = 0
    for seed in range(240):
        against, claim, is_wrong = generated(seed)
        status = sm.check(claim, against=against).status
        assert status != ("proved" if is_wrong else "refuted"), claim
        decided += status != "undecided"
    assert decided >= 0.95 * 240


POSITIVE, WHOLE = sp.Symbol("p", positive=True), sp.Symbol("n", integer=True)
FLAT, RAMP = sm.MoP({(0, 1): 1}, x), sm.MoP({(0, sp.sqrt(2)): x}, x)
PLANE = sm.MoP({((0, 1), (0, 2)): x * y}, x, y)


@pytest.mark.parametrize(
    ("claim", "against"),
    [
        ("x if x > 0 and x^2 < sqrt(2) x", RAMP),
        ("x if x > 0 and sqrt(x) < 2^(1/4)", RAMP),
        ("1 if x > 0 and exp(x) < e", FLAT),
        ("1 if log(x) < 0", FLAT),
        ("xy if 0 < x < 1, 0 < y < 2", PLANE),
        ("|x + y| xy/(x + y)", PLANE),
        ("sqrt(x^2 + 2x + 1)", "|x + 1|"),
        ("|x||y|", "|xy|"),
        ("2log(|x|)", "log(x^2)"),
        ("log(x^2 - 1)", "log(x - 1) + log(x + 1)"),
        ("log(1 + e^x)", "x + log(1 + e^(-x))"),
        ("x^a x^b", "x^(a + b)"),
        ("max(x, y, t)", "max(max(t, y), x)"),
        ("max(x, 1, 2, 3, 4, 5)", "max(x, 5)"),
        ("max(e^(-x^2), 2e^(-(x-1)^2))", "exp(max(-x^2, log(2) - (x-1)^2))"),
        ("p if p^2 + 3p + 1 > 0; 7 otherwise", POSITIVE),
        ("n if n^2 >= n", WHOLE),
        ("y x", "xy"),
        ("xy", "yx"),
        ("x exp(x)", "xe^x"),
        ("½𝑥.", x / 2),
        ("exp(-exp^2)", sp.exp(-(sp.Symbol("exp") ** 2))),
        ("log(8, 2)", 3),
        ("integrate(exp(-(x-y)^2/2 - x^2/2), (x, -oo, oo))", "sqrt(pi) exp(-y^2/4)"),
        ("integrate(|x|, (x, 1, -2))", "-5/2"),
        ("integrate(1/x, (x, 1, 2))", "log(2)"),
        ("integrate(exp(-x^2/(2v)), (x, -oo, oo))", "sqrt(2 pi v)"),
        ([["1", "0"], ["0", "2/2"]], sp.eye(2)),
        ({0: "0.1", 1: "9/10"}, sm.datasets.five_node_example()["S"]),
        ("integrate(|t|, (t, 0, x))", "x|x|/2"),
        ("integrate((1 if 0 < t < 1), (t, -oo, x))", "min(1, max(0, x))"),
        ("diff(|x|, x)", "x/|x|"),
        (x * sp.DiracDelta(2 * x - 2), sp.DiracDelta(x - 1) / 2),
    ],
)
def test_kinks_roots_logs_and_calculus_are_proved(claim, against):
    assert sm.check(claim, against).status == "proved"


@pytest.mark.parametrize(
    ("claim", "against"),
    [
        ("xy if 0 < x < 1 and 0 < y < 2 and x + y < 2.9999", PLANE),
        ("sqrt(x^2 + 2x + 1)", "x + 1"),
        ("sqrt(x - 2)", BETA),
        ("sqrt(x) Heaviside(x) + 5 Heaviside(-x)", "sqrt(x) Heaviside(x)"),
        ("1 if exp(x) = 2", 0),
        ("n if n > 1", sp.Piecewise((WHOLE, WHOLE >= 1), (0, True))),
        ("x", sm.MoP({}, x)),
        (sp.DiracDelta(x), 2 * sp.DiracDelta(x)),
    ],
)
def test_differences_in_odd_places_are_refuted(claim, against):
    assert sm.check(claim, against).status == "refuted"


def test_a_step_that_loses_part_of_the_domain_needs_positive_symbols():
    lines = ["log(x^2 y)", "2log(x) + log(y)"]
    assert sm.check_steps(lines).status == "undecided"
    assert sm.check_steps(lines).witness["x"] < 0
    assert sm.check_steps(lines, positive="x").status == "proved"
    assert "positive" in sm.check("1/s", "1/sqrt(s^2)").hint
    assert sm.check("1/s", "1/sqrt(s^2)", positive=["s"]).status == "proved"


def test_a_divergent_integral_has_no_value():
    assert sm.check("integrate(1/x^2, (x, -1, 1))", -2).status != "proved"


def test_work_without_end_is_cut_off():
    with sm.limits(formula_seconds=1):
        with pytest.raises(sm.TooLargeError, match="formula_seconds"):
            sm.check("diff(exp(sin(x^2))/(1 + x^x), x, 20)", BETA)
        kinks = "+".join(f"|a{i}|" for i in range(40))
        verdict = sm.check(f"({kinks})(x + 1)", f"({kinks})x + {kinks}")
    assert verdict.status == "undecided"
    assert "formula_seconds" in verdict.reason


def test_a_verdict_on_a_huge_number_can_be_shown():
    assert "e99999" in repr(sm.check("1e99999", BETA))
    assert not sm.check("log(1e9999 + 1)", BETA, tolerance=1)


def kinked(rng, depth):
    """A random formula with kinks, as two different texts and as a Python function."""
    if depth == 0:
        a, b, c = (rng.randint(-2, 2) for _ in range(3))
        typed = f"({a}x + ({b})y + ({c}))"
        return typed, typed, lambda x, y: a * x + b * y + c
    (f, f2, own), (g, g2, other) = kinked(rng, depth - 1), kinked(rng, rng.randrange(depth))
    *texts, operation = rng.choice(
        [
            (f"max({f}, {g})", f"(({f2} + {g2} + abs({f2} - {g2}))/2)", max),
            (f"min({f}, {g})", f"({f2} if {f2} < {g2} else {g2})", min),
            (f"abs({f} {g})", f"(sqrt({f2}^2) abs({g2}))", lambda u, v: abs(u * v)),
            (f"({f} - {g})", f"(-{g2} + {f2})", lambda u, v: u - v),
        ]
    )
    return *texts, lambda x, y: operation(own(x, y), other(x, y))


@pytest.mark.parametrize("seed", range(10))
def test_random_kinks_are_decided_and_witnesses_are_true(seed):
    rng = random.Random(seed)
    first, second, function = kinked(rng, 2)
    assert sm.check(second, first).status == "proved"
    verdict = sm.check(f"{second} + max(0, min(x - y - 50, 50.001 - x + y))", first)
    assert verdict.status == "refuted"
    assert 50 < verdict.witness["x"] - verdict.witness["y"] < 51
    assert verdict.actual == function(verdict.witness["x"], verdict.witness["y"])


@pytest.mark.parametrize(
    "lines",
    [
        ["E[X^2]", "E[X]^2"],
        ["f(x+y)", "f(x)+f(y)"],
        ["g(2x+2y)", "2g(x+y)"],
        ["f^2(x+y)", "f(x+y)^2"],
        ["2½", "1"],
        ["x*x", "x2"],
    ],
)
def test_notation_beyond_the_grammar_gets_no_verdict(lines):
    with pytest.raises(sm.SymmopError, match="cannot read"):
        sm.check_steps(lines)


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        (["a(b+c)", "ab + ac"], "proved"),
        (["λ(x+1)", "λx + λ"], "proved"),
        (["integrate(exp(-x),(x,0,infinity))", "1"], "proved"),
        (["(xy)^2", "xy^2"], "refuted"),
        (["sigma + x1 + `rate`", "1"], "refuted"),
        (["rate + 1", "rate"], "refuted"),
        (["half x", "x/2"], "undecided"),
        (["i^2", "-1"], "undecided"),
        (["e + e - 1", "2e-1"], "undecided"),
        (["integrate(2(x+1), x)", "(x+1)^2"], "proved"),
    ],
)
def test_a_verdict_does_not_hang_on_a_doubtful_reading(lines, status):
    assert sm.check_steps(lines).status == status


def test_a_hint_holds_for_the_whole_claim():
    prior = sm.datasets.five_node_example().posterior("S")
    assert sm.check({0: "9/10", 1: "1/10"}, prior).hint == "the two rows have changed places"
    assert sm.check({0: 1, 1: 9}, prior).hint.endswith("multiply by 1/10")
    assert sm.check({0: "1/5", 1: "9/10"}, prior).hint is None
    assert sm.check([1, 2], [1, 4]).hint is None
    assert sm.check("h1", 1).hint == "the claim holds 'h1', but the answer is a number"
    assert sm.check("1.501 + 99(x - 1/2)^3", BETA).hint is None


def test_only_a_row_of_probability_zero_may_be_left_out():
    net = sm.Network([sm.Categorical("K", {"a": "1/3", "b": "2/3", "c": 0})])
    assert sm.check({"a": "1/3", "b": "2/3"}, net.posterior("K"))
    with pytest.raises(sm.SymmopError, match="leaves out 'b'"):
        sm.check({"a": "1/3"}, net.posterior("K"))


@pytest.mark.parametrize(
    ("claim", "against", "status"),
    [
        ("abs(x)^n", "x^n", "refuted"),
        ("(a^b)^c", "a^(b*c)", "refuted"),
        ("(x^2)^n", "x^(2n)", "refuted"),
        ("(-1)^n", 1, "refuted"),
        ("0^x", 0, "refuted"),
        ("(ab)^n", "a^n b^n", "proved"),
        ("x^n x^(n-1)", "x^(2n-1)", "proved"),
        ("diff(x^n, x)", "n x^(n-1)", "proved"),
        ("(-1)^(n+2)", "(-1)^n", "proved"),
        ("sqrt(x)^2", "x", "undecided"),
        ("exp(log(x))", "x", "undecided"),
        ("sqrt(x) sqrt(x)", sm.MoP({(0, 1): x}, x), "proved"),
        ("0 if x<=0; 1 otherwise", "0 if x<0; 1 otherwise", "refuted"),
        ("0 if x<=0; 1 if 0<x<1", FLAT, "proved"),
        ("1 if x<y else 0", "1 if x<=y else 0", "refuted"),
        ("1 if x^2+y^2<1 else 0", "1 if x^2+y^2<=1 else 0", "refuted"),
        ("x^2+y^2 if x^2+y^2<1 else 1", "min(1, x^2+y^2)", "proved"),
        ("1 if x>0", "1 if x>=0", "undecided"),
        (sp.Max(0, 1 - abs(WHOLE)), 0, "refuted"),
        ("Heaviside(0)", "1/2", "proved"),
        ("Heaviside(x)", sp.Heaviside(x), "proved"),
        ("1 if x>0; 2 if x>1", "1 if x>0", "undecided"),
        ("1 if 0<x<1; 7 if 0<x<1/2", FLAT, "undecided"),
        ("1 if 0<x<1; 1 if 0<x<1/2", FLAT, "proved"),
        ("0 if x<=0; 1 if x>=0", "0 if x<=0; 1 otherwise", "undecided"),
        ("0 if x<0; x if x<1; 1 otherwise", "min(1, max(0, x))", "proved"),
        ("θx", sp.Symbol("theta") * x, "proved"),
        ("θ", "theta", "proved"),
        ("x_1 + x₂", "x1 + x_2", "proved"),
        ("x_1", "x_2", "refuted"),
        ("2x", sm.MoP({(0, 1): "2X"}, "X"), "proved"),
        ("2x", "2X", "undecided"),
        ("cos(t) + i*sin(t)", "e^(i*t)", "undecided"),
        ("i + 1", "i + 2", "refuted"),
        ("x+y for 0<x,y<1", sm.MoP({((0, 1), (0, 1)): x + y}, x, y), "proved"),
        ("1 if 0<y, x<y", "1 if y>0 and x<y", "proved"),
        ("integrate(exp(t*x), (x,0,1))", "(exp(t)-1)/t", "proved"),
        ("(exp(t)-1)/t", "integrate(exp(t*x), (x,0,1))", "proved"),
    ],
)
def test_negative_bases_cuts_and_spellings(claim, against, status):
    assert sm.check(claim, against).status == status


def test_a_cut_that_the_claim_leaves_out_refutes_nothing():
    rows = {"a": FLAT, "b": sm.MoP({(0, 2): "1/2"}, x)}
    prior = sm.Categorical("W", {"a": "1/2", "b": "1/2"})
    chance = sm.Network([prior, sm.Conditional(rows, child=x, given="W")]).posterior("W", {x: t})
    assert "leave out" in sm.check("2/3 if 0<t<1; 0 if 1<t<2", chance["a"]).reason
    assert sm.check("2/3 if 0<=t<=1; 0 if 1<t<2", chance["a"])
    assert sm.check("2/3 if 0<=t<1; 0 if 1<=t<2", chance["a"]).witness == {"t": 1}


def test_a_computed_float_refutes_only_what_rounding_cannot_explain():
    ramp, net = sm.Density(sm.MoP({(0, 1): 2 * x}, x)), sm.datasets.five_node_example()
    exact, rounded = (net.posterior("W", {"U": 1}, exact=way) for way in (True, False))
    for right, value in [
        (sp.sqrt(2) / 2, ramp.median()),
        (R(1, 9), ramp.cdf(1 / 3)),
        (R(1, 9), ramp.cdf([1 / 3]).astype("float32")),
        (R(1, 10), net.posterior("S", {"U": 1}, exact=False)["0"]),
        (exact.as_expr(), rounded),
    ]:
        assert sm.check(right, value).status != "refuted"
        assert sm.check(right, value, tolerance=1e-6).status != "refuted"
        assert sm.check(right * R(1001, 1000), value).status == "refuted"
    assert sm.check(ramp.median(), "1/sqrt(2)").status == "undecided"


def test_a_tolerance_does_not_add_up_from_line_to_line():
    verdict = sm.check_steps(["1", "1.009", "1.018"], tolerance=0.01)
    assert (verdict.status, verdict.step, verdict.actual) == ("refuted", 2, 1)
    assert "within 1/100" in sm.check_steps(["1", "1.009", "1.001"], tolerance=0.01).reason


@pytest.mark.parametrize(
    "integral", ["x/(pi*(1+x^2)), (x,-oo,oo)", "x, (x,-oo,oo)", "1/x, (x,-1,1)", "tan(x), (x,0,pi)"]
)
def test_infinite_parts_of_an_integral_do_not_cancel(integral):
    assert "diverge" in sm.check(f"integrate({integral})", 0).reason


def test_a_claim_is_called_undefined_only_where_it_is():
    verdict = sm.check("(-1)^n", "cos(pi n)")
    assert verdict.status == "undecided"
    assert not verdict.witness["n"].is_integer


def test_a_standard_deviation_is_positive_for_a_node_as_for_a_model():
    node, bell = sm.Normal("x", mean="m", sd="s"), "φ((x - m)/s)/s"
    in_a_model = sm.model("x ~ Normal(m, sd=s)")["x"]
    for against in (node, in_a_model, sm.Network([node]).posterior("x")):
        assert sm.check(bell, against).status == "proved"
        assert sm.check("φ((x - m)/s)", against).status == "refuted"
    assert sm.check(bell, node, assume="s < 0").status == "refuted"
    assert sm.check("φ((x - s)/s)/s", sm.Normal("x", mean="s", variance="s^2")).status == "refuted"


def test_a_node_by_itself_grants_what_its_distribution_needs():
    node = sm.Exponential("x", "r")
    assert sm.check("|r| exp(-r x) for x >= 0", node).status == "proved"
