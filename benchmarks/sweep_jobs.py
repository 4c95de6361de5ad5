"""The jobs of `sweep`. Each takes a size, prepares its inputs, and returns the work."""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import sympy as sp

import symmop as sm
from symmop.cli.main import main

Work = Callable[[], object]
x = sp.Symbol("x")


@dataclass(frozen=True)
class Job:
    """`name` has a place for the size. `power` is how the job itself grows with that size."""

    name: str
    size: int
    prepare: Callable[[int], Work]
    power: float = 1


def table(rows: int) -> pd.DataFrame:
    """Plots of land, with a soil, two smooth columns, a skewed one and a count."""
    rng = np.random.default_rng(0)
    soil = rng.choice(["clay", "loam", "sand"], rows)
    rain = rng.normal(5 + 2 * (soil == "loam"), 1.5)
    crop = rng.normal(3 + rain / 2 + np.sin(rain), 0.7)
    cost, pests = rng.lognormal(crop / 5, 0.3), rng.poisson(1 + (soil == "clay"))
    return pd.DataFrame({"soil": soil, "rain": rain, "crop": crop, "cost": cost, "pests": pests})


def with_gaps(rows: int) -> pd.DataFrame:
    return table(rows).mask(np.random.default_rng(1).random((rows, 5)) < 0.1)


@cache
def learned() -> sm.Network:
    return sm.fit_network(table(400))


def _lines(first: str, step: str, steps: int) -> str:
    return "\n".join([first, *(step.format(t=t, s=t - 1) for t in range(1, steps + 1))])


#: The text of a model of each kind, by its number of steps. Each has a chain X0, X1, ...
TEXTS = {
    "table": partial(_lines, "X0 ~ Bern(0.3)", "X{t} ~ Bern(0.8) if X{s} = 1 else Bern(0.1)"),
    "Gaussian": partial(_lines, "X0 ~ N(0, 1)", "X{t} ~ N(X{s}/2 + 1, 2)"),
    "written": partial(_lines, "X0 ~ Exp(1)", "W{t} ~ Exp(2)\nX{t} = X{s} + W{t}"),
    "switching": partial(
        _lines,
        "X0 ~ N(0, 1)",
        "S{t} ~ Bern(0.3)\nX{t} ~ N(X{s}/2 + 1, 1/2) if S{t} = 1 else N(X{s}/2 - 1, 1/2)\n"
        "O{t} ~ N(X{t}, 1)",
    ),
}


def chain(kind: str, steps: int) -> sm.Network:
    if kind == "MoP":
        return chain("Gaussian", steps).to_mop(pieces=16).unchecked()
    return sm.model(TEXTS[kind](steps))


def tents(pieces: int) -> sm.MoP:
    return sm.MoP({(k, k + 1): (x - k) * (k + 1 - x) * (k % 7 + 1) for k in range(pieces)}, x)


def draw(thing: object, **options: object) -> None:
    thing.plot(**options).figure.savefig(io.BytesIO(), format="png")


def shown(thing: object) -> object:
    return str(thing), repr(thing), thing._repr_latex_()


def reopened(thing: object, name: str) -> object:
    sm.save(thing, name)
    return sm.load(name)


def on(make: Callable[[int], object], work: Callable[..., object]) -> Callable[[int], Work]:
    """The job that does `work(input, size)` on the input that `make` builds from the size."""
    return lambda size: partial(work, make(size), size)


def _on_chains(kind: str, size: int, power: float = 1) -> list[Job]:
    def end(n: int) -> dict[str, object]:
        return {f"X{n}": sp.Rational(n, 2) if kind == "written" else 1}

    questions = {
        "prob": lambda net, n: net.prob("X0 < 1/2", end(n)),
        "expect": lambda net, n: net.expect(f"X{n}^2"),
        "posteriors": lambda net, n: net.posteriors(end(n)),
        "explain, read": lambda net, n: str(net.explain("E[X0]", end(n))),
        "mpe": lambda net, n: net.mpe(end(n)),
        "do": lambda net, n: net.do({"X1": 1}).expect(f"X{n}"),
        "sample(given=)": lambda net, n: net.sample(1000, 0, given=end(n)),
        "print": lambda net, _: shown(net),
        "save and load": lambda net, _: reopened(net, "chain.json"),
    }
    return [
        Job(f"{kind} chain of {{}}: {name}", size, on(partial(chain, kind), ask), power)
        for name, ask in questions.items()
    ]


def _switching_mpe(steps: int) -> Work:
    values = np.random.default_rng(0).normal(size=steps).round(2)
    return partial(chain("switching", steps).mpe, {f"O{t}": v for t, v in enumerate(values, 1)})


def _joined(word: str) -> Callable[[int], Work]:
    coins = partial(_lines, "X0 ~ Bern(0.5)", "X{t} ~ Bern(0.9) if X{s} = 1 else Bern(0.2)")
    return on(
        lambda n: sm.model(coins(n)),
        lambda net, n: net.prob(f" {word} ".join(f"X{t} = 1" for t in range(n))),
    )


def _marking(students: int) -> Work:
    key = "X ~ Uniform(0, 2)\nY ~ Uniform(0, X)\nq1: P(Y < 1/2)\nq2: E[Y]"
    answers = [f"{k % 40}/80" for k in range(students)]
    return partial(sm.mark, key, {"student": [*range(students)], "q1": answers, "q2": answers})


def command(line: str) -> Callable[[int], Work]:
    """A command on rows.csv and land.json, without the start of Python, which `importing` times."""

    def prepare(rows: int) -> Work:
        with_gaps(rows).to_csv("rows.csv", index=False)
        sm.save(learned(), "land.json")
        Path("chain.model").write_text(TEXTS["Gaussian"](rows if "chain" in line else 1))
        return partial(_succeed, line.format(rows).split())

    return prepare


def _succeed(words: list[str]) -> None:
    if main(words):
        raise RuntimeError(f"{words} failed")


def _read(suffix: str) -> Callable[[int], Work]:
    def prepare(rows: int) -> Work:
        write = pd.DataFrame.to_csv if suffix == "csv" else pd.DataFrame.to_excel
        write(with_gaps(rows), f"rows.{suffix}", index=False)
        return partial(sm.read_table, f"rows.{suffix}")

    return prepare


def _disjoint(count: int) -> list[sm.MoP]:
    return [sm.MoP({(k, k + 1): x - k}, x) for k in range(count)]


def _uniforms(count: int) -> str:
    return _lines("X0 ~ U(0, 1)", "U{t} ~ U(0, 1)\nX{t} = X{s} + U{t}", count - 1)


def _summaries(density: sm.Distribution) -> object:
    return density.mean(), density.var(), density.ppf(0.3), density.rvs(1000, random_state=0)


def _asked(text: str, evidence: str, size: int) -> Work:
    def work() -> object:
        net = sm.model(text.replace("#", str(size)))
        found = net.posterior("X", evidence.replace("#", str(size)))
        return found.mean(), found.var(), found.ppf(0.3), shown(found), draw(found)

    return work


_POINTS = np.linspace(0, 1, 1000)
#: Models with a number `#` that grows, each with its evidence. The question is about X.
_PROBLEMS = [
    ("up to {} trials", "X ~ Uniform{1, ..., #}; K ~ Binomial(X, 1/3)", "K = 5"),
    ("a coin tossed {} times", "X ~ Beta(2, 3); K ~ Binomial(#, X)", "K = 4"),
    ("a prior worth {} tosses", "X ~ Beta(#, 30); C ~ Bernoulli(X)", "C = 1"),
    ("a rate, after {} events", "X ~ Gamma(2, rate=1); K ~ Poisson(5X)", "K = #"),
    ("a count of mean {}", "X ~ Poisson(#)", "X > #"),
    ("a wait for {} arrivals", "X ~ Gamma(#, rate=2)", "X > 3"),
    ("two dice of {} faces", "X, Y ~ Uniform{1, ..., #}", "X < Y"),
    ("a mixture of {} Gaussians", "K ~ Uniform{1, ..., #}; X ~ N(K, 2); Y ~ N(X, 9)", "Y = 4"),
]

#: Jobs whose time should grow as `power` of the size. Exact digits that grow too make that 2.
GROWING = [
    Job("sum of {} disjoint MoPs", 50, on(_disjoint, lambda parts, _: sum(parts))),
    Job("MoP of {} pieces: build", 50, lambda n: partial(tents, n)),
    Job("MoP of {} pieces: square, integrate", 50, on(tents, lambda f, _: (f * f).integrate())),
    Job("MoP of {} pieces: print", 50, on(tents, lambda f, _: (shown(f), f.as_expr()))),
    Job(
        "MoP of {} pieces: summaries",
        50,
        on(tents, lambda f, _: _summaries(sm.Density(f.normalize()))),
    ),
    Job("MoP of {} pieces: mode", 50, on(tents, lambda f, _: sm.Density(f.normalize()).mode())),
    Job("MoP of {} pieces: plot", 50, on(tents, lambda f, _: draw(f))),
    Job(
        "MoP of {} pieces: check its own text",
        20,
        on(tents, lambda f, _: sm.check(str(f.as_expr()), against=f)),
    ),
    Job(
        "first pdf of degree {}",
        20,
        lambda n: lambda: sm.Density(sm.MoP({(0, 1): (n + 1) * x**n}, x)).pdf(_POINTS),
        2,
    ),
    Job("{} B-splines", 10, lambda n: partial(sm.bspline_basis, x, knots=range(n), order=3)),
    *(
        Job(f"model: {kind} chain of {{}}", 20, on(text, lambda text, _: sm.model(text)))
        for kind, text in TEXTS.items()
    ),
    *(Job(f"written: {name}", 10, partial(_asked, *rest), 2) for name, *rest in _PROBLEMS),
    Job(
        "sum of {} dice",
        3,
        lambda n: (
            lambda: sm.model(f"D1, ..., D{n} ~ U{{1, ..., 6}}").prob(
                " + ".join(f"D{k + 1}" for k in range(n)) + f" > {4 * n}"
            )
        ),
        2,
    ),
    Job(
        "sum of {} uniforms: summaries",
        2,
        on(_uniforms, lambda text, n: _summaries(sm.model(text).posterior(f"X{n - 1}"))),
        3,
    ),
    *_on_chains("table", 20),
    *_on_chains("Gaussian", 10),
    *_on_chains("MoP", 2),
    *_on_chains("written", 2, power=2),
    Job("an event of {} terms, with and", 50, _joined("and")),
    Job("an event of {} terms, with or", 50, _joined("or")),
    Job("exact MPE, switching chain of {}", 30, _switching_mpe, 2),
    Job(
        "compile_mpe, Gaussian chain of {}",
        10,
        on(partial(chain, "Gaussian"), lambda net, n: net.compile_mpe([f"X{n}"])),
    ),
    Job("to_mop, chain of {}", 2, on(partial(chain, "Gaussian"), lambda net, _: net.to_mop())),
    Job(
        "plot, chain of {}", 5, on(partial(chain, "table"), lambda net, _: draw(net, evidence="X1"))
    ),
    Job("certify, chain of {}", 5, on(partial(chain, "written"), lambda net, _: sm.certify(net))),
    Job("mark {} students", 30, _marking),
    Job("read_table, {} rows of CSV", 5000, _read("csv")),
    Job("read_table, {} rows of Excel", 300, _read("xlsx")),
    Job("fit_density, {} rows", 500, on(table, lambda t, _: sm.fit_density(t[["cost"]]))),
    Job(
        "fit_conditional, {} rows",
        500,
        on(table, lambda t, _: sm.fit_conditional(t, "crop", ["rain"])),
    ),
    Job("pdf of a node, {} rows", 100_000, on(table, lambda t, _: learned()["crop"].pdf(t))),
    Job("predict, {} rows", 500, on(with_gaps, lambda t, _: learned().predict(t, "crop"))),
    Job(
        "predict on a written model, {} rows",
        100,
        lambda n: partial(chain("written", 1).predict, {"X1": np.linspace(0.1, 5, n)}, "X0"),
    ),
    Job("logpdf, {} rows", 500, on(with_gaps, lambda t, _: learned().logpdf(t))),
    Job("impute, {} rows", 500, on(with_gaps, lambda t, _: learned().impute(t))),
    Job("compare, {} rows", 500, on(with_gaps, lambda t, _: learned().compare(t))),
    Job("sample {} rows, given", 1000, lambda n: partial(learned().sample, n, 0, given="cost > 4")),
    Job("plot beside {} rows", 500, on(table, lambda t, _: draw(learned()["crop"], data=t))),
    Job("symmop learn, {} rows", 200, command("learn rows.csv --out out.json")),
    Job("symmop predict, {} rows", 500, command("predict land.json rows.csv --target soil")),
    Job("symmop sample, {} rows", 1000, command("sample land.json -n {}")),
    Job("symmop query, chain of {}", 20, command("query chain.model P(X0>1|X{}=1)")),
    Job("symmop mpe, chain of {}", 20, command("mpe chain.model --given X{}=1")),
]

#: Questions to the learned network, which have no size.
SINGLE: dict[str, Callable[[sm.Network], object]] = {
    "P(rain < crop)": lambda net: net.prob("rain < crop"),
    "P(rain < crop), in floats": lambda net: net.prob("rain < crop", exact=False),
    "P(rain + cost < 2 crop)": lambda net: net.prob("rain + cost < 2 crop"),
    "the density of rain - crop": lambda net: net.posterior("rain - crop"),
    "the soil, given rain < crop": lambda net: net.posterior("soil", "rain < crop"),
    "E[cost | rain < crop]": lambda net: net.expect("cost", "rain < crop"),
    "E[rain crop cost]": lambda net: net.expect("rain crop cost"),
    "1,000 rows given rain < crop": lambda net: net.sample(1000, 0, given="rain < crop"),
    "Corr(rain, cost)": lambda net: net.expect("Corr(rain, cost)"),
    "a posterior's summaries": lambda net: _summaries(net.posterior("rain", {"cost": 4})),
    "a posterior, printed and drawn": lambda net: (
        shown(p := net.posterior("rain", "cost > 4")),
        draw(p),
    ),
    "mpe": lambda net: net.mpe({"cost": 4}),
    "do": lambda net: net.do({"rain": 5}).expect("cost"),
    "explain, read": lambda net: str(net.explain("P(crop > 7 | soil = clay)")),
    "print": shown,
    "plot with evidence": lambda net: draw(net, evidence={"cost": 4}),
    "save, load and pickle": lambda net: pickle.loads(pickle.dumps(reopened(net, "land.json"))),
    "certify": sm.certify,
}
