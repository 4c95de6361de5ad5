"""Results with derivations of every kind, and a way to spoil the value of a step."""

import sympy as sp
from sympy.core.symbol import Str

import symmop as sm
from symmop.core.derivation.steps import Cases
from symmop.core.derivation.terms import Terms

x, y, u = sp.symbols("x y u")
R = sp.Rational


def five():
    return sm.datasets.five_node_example()


def mop_network():
    child = sm.MoP({((0, 1), (0, 1)): 1 + (2 * x - 1) * (2 * y - 1)}, x, y)
    rows = {"a": sm.MoP({(0, 1): 2 * y}, y), "b": sm.MoP({(0, "1/2"): 2}, y)}
    rising = sm.MoP({(0, 1): x}, x)
    return sm.Network(
        [
            sm.Categorical("K", {"a": "1/3", "b": "2/3"}),
            sm.Conditional(rows, child=y, given="K"),
            sm.Conditional(child, child=x),
            sm.Categorical("Z", {"yes": rising, "no": sm.MoP({(0, 1): 1 - x}, x)}),
        ]
    )


def complement_network():
    rising = sm.MoP({(0, "1/2"): x}, x)
    prior = sm.Density(sm.MoP({(0, 1): 2 * x}, x))
    return sm.Network([prior, sm.Categorical("Z", {"yes": rising, "no": 1 - rising})])


def point_mass_network():
    return sm.Network(
        [
            sm.Categorical("K", {"a": "1/3", "b": "2/3"}),
            sm.Normal("x", given="K", mean={"a": 0, "b": 1}, variance={"a": 0, "b": 1}),
            sm.Normal("y", given="x", mean=2 * x + 1, variance=0),
        ]
    )


def long_network():
    variances = [R(10**70 + k, 10**70) for k in (1, 3, 7)]
    return sm.Network(
        [
            sm.Normal("x", mean=0, variance=variances[0]),
            sm.Normal("y", given="x", mean=x, variance=variances[1]),
            sm.Normal("u", given="y", mean=y, variance=variances[2]),
        ]
    )


def quotient(method):
    table = sm.datasets.paper_sample("gaussian", 200, random_state=0, in_box=True)
    sizes = {"order": 3, "pieces": {"x": 2, "y": 1}}
    return sm.fit_conditional(table, "x", ["y"], method=method, **sizes)


def curved_network():
    """Its MPE is a root of a quartic."""
    prior = sm.Density(sm.MoP({(0, 1): 4 * x * (1 - x**2)}, x))
    child = sm.MoP({((0, 1), (0, 1)): 6 * y * (1 - y) * (2 * x * y - x + 1)}, y, x)
    return sm.Network([prior, sm.Conditional(child, child=y)])


PROVABLE = {
    "mpe": lambda: five().mpe({"U": 1}, order=list("YSTW")),
    "mpe without evidence": lambda: five().mpe(order=list("UTWSY")),
    "mpe of waste": lambda: sm.datasets.waste_incinerator().mpe({"C": -0.9, "L": 1.1}),
    "discrete posterior": lambda: five().posterior("Y", {"U": 1}),
    "mixture posterior": lambda: five().posterior("T", {"U": 1}),
    "symbolic posterior": lambda: five().posterior("W", {"U": u}),
    "closed form": lambda: five().mpe({"U": u}),
    "gaussian interval": lambda: five().posterior("Y", {"U": sp.Interval(0, sp.oo)}),
    "point mass hit": lambda: point_mass_network().posterior("K", {"y": 1}),
    "point mass posterior": lambda: point_mass_network().posterior("x", {"y": 1}),
    "point mass map": lambda: point_mass_network().map(["x"], {"y": 1}),
    "long roots": lambda: long_network().posterior("x", {"u": 1}),
    "closed edge": lambda: complement_network().posterior("Z", {"x": "1/2"}),
    "symbolic state": lambda: complement_network().posterior("Z", {"x": u}),
    "discrete map": lambda: five().map(["Y", "S"], {"U": 1}),
    "mop posterior": lambda: mop_network().posterior("y", {"Z": "yes"}),
    "mop posterior of a state": lambda: mop_network().posterior("K", {"x": "1/4"}),
    "interval evidence": lambda: mop_network().posterior("K", {"x": sp.Interval(0, R(1, 3))}),
    "mop map": lambda: mop_network().map(["y"], {"x": "1/4"}),
    "mop map with states": lambda: mop_network().map(["K", "y"], {"x": "1/4"}),
    "mop map of states": lambda: mop_network().map(["K", "Z"]),
    "mop map at a jump": lambda: sm.Network(
        [sm.Density(sm.MoP({(0, 1): x, (1, 2): "1/2"}, x))]
    ).map("x"),
    "mop mpe": lambda: curved_network().mpe(),
    "spline mpe": lambda: five().to_mop(pieces=6).unchecked().mpe({"U": 1}),
    "written mpe": lambda: sm.model("X ~ Beta(2, 3)\nY ~ Exponential(2)\nS = X + Y").mpe({"S": 1}),
    "mixture marginal": lambda: five().posterior(["W", "T"], {"U": 1}).marginal("T"),
    "b-splines": lambda: sm.bspline_basis(x, [0, 1, 1, 3], 3, ends="clamped"),
    "marginal": lambda: sm.Density(sm.MoP({((0, 1), (0, 2)): x * y}, x, y)).marginal("y"),
    "taylor quotient": lambda: quotient("taylor"),
    "lagrange quotient": lambda: quotient("lagrange"),
    "taylor density": lambda: sm.approximate(sp.exp(-(x**2) / 2), x, [-2, 0, 2], 4, "taylor"),
    "lagrange density": lambda: sm.approximate(sp.exp(-(x**2) / 2), x, [-2, 0, 2], 4, "lagrange"),
}


def written(model, question, evidence=None):
    """The derivation of a question, or of the posterior of a variable, in a one-line model."""
    net = sm.model(model.replace(";", "\n"))
    return (
        net.posterior(question, evidence).derivation if question in net else net.explain(question)
    )


TWO = "X ~ Uniform(0, 1); Y ~ Uniform(0, 1)"
STICK = "X ~ Uniform(0, 1); Y ~ Uniform(0, X)"
RACE = "X ~ Exponential(a); Y ~ Exponential(b)"
COIN = "S ~ {u: 1/2, v: 1/2}"
#: For each case: the arguments of `written`, and the last result from a textbook or by hand.
WRITTEN = {
    "event": (("X ~ Uniform(0, 2); Y ~ Uniform(1, 3)", "P(X < Y)"), "7/8"),
    "variance with logs": ((STICK, "Var(Y)"), "7/144"),
    "point evidence": ((STICK, "E[X | Y = 1/4]"), "3/(8*log(2))"),
    "covariance": (("X, Y ~ 8 X Y for 0 < Y < X < 1", "Cov(X, Y)"), "4/225"),
    "symbolic rates": ((RACE, "P(X < Y)"), "a/(a + b)"),
    "rates that may tie": ((RACE, "P(X + Y > 1)"), None),
    "evidence on a sum": (
        ("X ~ Exponential(1); Y ~ Exponential(2); S = X + Y", "E[X | S = 1]"),
        "1/(e - 1)",
    ),
    "evidence on a maximum": ((f"{TWO}; M = max(X, Y)", "X", "M = 3/5"), None),
    "evidence at an edge": (("X ~ Uniform(0, 1); Z = 2X", "E[X | Z = z]"), None),
    "jacobian": (
        (f"{COIN}; X ~ Uniform(0, 1); Z = X if S = u else 2X", "P(S = u | Z = 1/2)"),
        "2/3",
    ),
    "beta": (("T ~ Beta(2, 2); K ~ Binomial(5, T)", "T", "K = 4"), None),
    "gamma": (("L ~ Gamma(3, rate=2); W ~ Exponential(L)", "L", "W = 1"), None),
    "normal reading": (("T ~ Uniform(0, 1); X ~ N(T, 1)", "E[T | X = 1]"), None),
    "winner": (("A ~ N(0, 1); B ~ N(0, 1)", "E[A | A > B]"), "1/sqrt(pi)"),
    "normal": (("T ~ N(m, 4); X ~ N(T, 1)", "T", "X = 3"), None),
    "normal variance": (("T ~ N(m, 4); X ~ N(T, 1)", "Var(T | X = 3)"), "4/5"),
    "normal tail": (("X ~ N(m, v)", "P(X > 1)"), None),
    "density of a square": (("X ~ Uniform(0, 1); Y = X^2", "Y"), None),
    "evidence on a square": (("X ~ Uniform(-1, 2); Y = X^2", "E[X^2 + X | Y = 1/2]"), "1/2"),
    "poisson": (("L ~ Gamma(3, rate=2); K ~ Poisson(L)", "Var(K)"), "9/4"),
    "poisson tail": (("K ~ Poisson(3)", "P(K >= 2)"), "1 - 4*exp(-3)"),
    "thinning": (("N ~ Poisson(m); K ~ Binomial(N, 1/4)", "Var(K)"), "m/4"),
    "thinning at a value": (("N ~ Poisson(4); K ~ Binomial(N, 1/4)", "P(K = 2)"), "exp(-1)/2"),
    "thinning in symbols": (
        ("N ~ Poisson(m); K ~ Binomial(N, p)", "P(K = 1)"),
        "m*p*exp(-m*p)",
    ),
    "two counts": (("K ~ Poisson(2); J ~ Poisson(3); S = K + J", "E[K | S = 3]"), "6/5"),
    "negative binomial": (("L ~ Gamma(2, rate=1); K ~ Poisson(L)", "K"), "1/(2 - z)^2"),
    "a sum in a maximum": (
        ("A ~ Uniform(0, 1); B ~ Uniform(0, 1); T = max(A + B, 1)", "E[T]"),
        "7/6",
    ),
    "an event on a minimum": (
        ("X ~ Exponential(1); Y ~ Exponential(2); M = min(X, Y)", "P(M > 1)"),
        "exp(-3)",
    ),
    "square": (("X ~ Uniform(0, 1); Y = X^2", "P(Y < 1/2)"), "1/sqrt(2)"),
    "symbolic tail": (("X ~ N(m, sd=s)", "P(X > t)"), None),
    "symbolic interval": (("X ~ N(m, v)", "P(a < X < b)"), None),
    "truncated normal": (("X ~ N(0, 1)", "E[X | X > 0]"), "sqrt(2/pi)"),
    "uniform plus normal": (("U ~ Uniform(0, 1); Z ~ N(0, 1); S = U + Z", "S"), None),
    "triangle": ((f"{TWO}; S = X + Y", "S"), None),
    "reciprocal": (("X ~ Uniform(1, 2); Y = 1/X", "Y"), None),
    "cube": (("X ~ Uniform(-1, 1)", "P(X^3 < -1/8)"), "1/4"),
    "density of a cube": (("X ~ Uniform(0, 1); Y = X^3", "Y"), None),
    "ratio": ((TWO, "P(X/Y < 2)"), "3/4"),
    "weight with a pole": ((TWO, "E[1/(X + Y)]"), "2 log(2)"),
    "random variance": (("X ~ Uniform(1, 2); Y ~ N(0, X)", "Var(Y)"), "3/2"),
    "kink or draw": (
        (f"{COIN}; Z = abs(Uniform(-1, 1)) if S = u else Uniform(0, 1)", "P(S = u | Z = 0)"),
        "1/2",
    ),
    "a point mass at a symbol": (
        (
            f"{COIN}; X ~ Uniform(0, 2) if S = u else Uniform(0, 4); Z = min(X, 1)",
            "P(S = u | Z = z)",
        ),
        None,
    ),
    "long sum": (
        (
            f"{TWO}; V ~ Uniform(0, 1); W ~ Uniform(0, 1); Z ~ Uniform(0, 1)",
            "P(V + W + X + Y + Z < 1)",
        ),
        "1/120",
    ),
    "tables": (
        (f"{COIN}; K ~ Binomial(2, 1/2) if S = u else Bernoulli(1/2)", "P(S = u | K > 0)"),
        "3/5",
    ),
}


def tampered(value):
    if isinstance(value, Terms):
        first, *others = value.terms
        return Terms((first._replace(value=tampered(first.value)), *others))
    if isinstance(value, Cases):
        key = next(iter(value.rows))
        return Cases(value.variables, {**value.rows, key: tampered(value.rows[key])})
    if isinstance(value, sp.Tuple):
        return sp.Tuple(value[0] + R(1, 1000), *value[1:])
    if isinstance(value, str):
        return {"0": "1", "1": "0", "yes": "no"}.get(value, f"not {value}")
    if isinstance(value, sp.Basic) and value.has(Str):
        return value.xreplace({Str("0"): Str("1"), Str("1"): Str("0")})
    return R(1, 1000) if value == 0 else value * R(1001, 1000)
