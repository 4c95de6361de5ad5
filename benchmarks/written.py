"""Written models: course problems beside sympy.stats, and three large problems."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import sympy as sp
from sympy import stats

import symmop as sm
from benchmarks.measure import Figure, seconds
from symmop.core import forms, tidying
from symmop.core.timeout import in_time
from symmop.inference.regions import steps
from symmop.regions import cells, polyhedra

_CAP = 5  # seconds after which the peer is stopped, which makes its ratio a lower bound

_ACTIVITIES = {
    (0, 1): (1, 2, 4),
    (0, 2): (2, 3, 6),
    (1, 2): (0, 3),
    (1, 3): (2, 4, 5),
    (2, 3): (1, 3),
    (2, 4): (1, 2, 5),
    (3, 4): (0, 2),
    (3, 5): (2, 3, 5),
    (4, 5): (1, 4),
    (5, 6): (1, 2, 3),
}


def _uniforms(count: int) -> list[str]:
    return [f"X{k} ~ Uniform(0, 1)" for k in range(count)]


def pert() -> list[str]:
    """The time of each event is that of the longest path to it."""
    lines = []
    for event in range(1, 7):
        paths = [
            f"{f'T{start} + ' if start else ''}{'Triangular' if law[2:] else 'Uniform'}{law}"
            for (start, end), law in _ACTIVITIES.items()
            if end == event
        ]
        lines.append(f"T{event} = " + (f"max({', '.join(paths)})" if paths[1:] else paths[0]))
    return lines


def _fourth_of_eight() -> list[str]:
    """Insertion sort by min and max, which keeps the four smallest."""
    lines, smallest = _uniforms(8), ["X0"]
    for k in range(1, 8):
        carried, kept = f"X{k}", []
        for j, other in enumerate(smallest):
            lines += [f"A{k}{j} = min({other}, {carried})", f"B{k}{j} = max({other}, {carried})"]
            carried, kept = f"B{k}{j}", [*kept, f"A{k}{j}"]
        smallest = [*kept, carried][:4]
    return lines


def _cold(job: Callable[[], object]) -> float:
    """The time of a job that finds nothing in a cache."""

    def afresh() -> None:
        sp.core.cache.clear_cache()
        for module in (cells, forms, polyhedra, steps, tidying):
            for function in vars(module).values():
                getattr(function, "cache_clear", lambda: None)()
        job()

    return seconds(afresh, 2)


def _peer(job: Callable[[], object]) -> float:
    def capped() -> None:
        with sm.limits(formula_seconds=_CAP), suppress(sm.TooLargeError):
            in_time(job, "the peer", "formula_seconds")

    return seconds(capped, 1)


def _ask(lines: list[str], method: str, *question: object) -> object:
    return getattr(sm.model("\n".join(lines)), method)(*question)


def run() -> Iterator[Figure]:
    u = [stats.Uniform(f"u{k}", 0, 1) for k in range(5)]
    e = [stats.Exponential(f"e{k}", k) for k in (1, 2, 3)]
    two = ["X ~ Uniform(0, 2)", "Y ~ Uniform(1, 3)"]
    rates = [f"X{k} ~ Exponential({k})" for k in (1, 2, 3)]
    problems = {
        "P(X < Y), two uniforms": (
            (two, "prob", "X < Y"),
            lambda: stats.P(stats.Uniform("x", 0, 2) < stats.Uniform("y", 1, 3)),
        ),
        "two people meet": (
            (_uniforms(2), "prob", "|X0 - X1| <= 1/4"),
            lambda: stats.P(abs(u[0] - u[1]) <= sp.Rational(1, 4)),
        ),
        "a sum of 5 uniforms is at most 2": (
            (_uniforms(5), "prob", "X0 + X1 + X2 + X3 + X4 <= 2"),
            lambda: stats.P(sum(u) <= 2),
        ),
        "the mean of the greatest of 4": (
            (_uniforms(4), "expect", "max(X0, X1, X2, X3)"),
            lambda: stats.E(sp.Max(*u[:4])),
        ),
        "a sum of 3 exponentials exceeds 2": (
            (rates, "prob", "X1 + X2 + X3 > 2"),
            lambda: stats.P(sum(e) > 2),
        ),
        "E[X | X + Y = 1], two exponentials": (
            ([*rates[:2], "S = X1 + X2"], "expect", "X1", {"S": 1}),
            lambda: stats.E(e[0], sp.Eq(e[0] + e[1], 1)),
        ),
    }
    for name, (question, peer) in problems.items():
        ours, theirs = _cold(partial(_ask, *question)), _peer(peer)
        detail = f"{ours:.3f} s against {'over ' * (theirs >= _CAP)}{theirs:.1f} s"
        target = 100 if theirs > 1 else None
        yield Figure(f"{name}: times as fast as sympy.stats", theirs / ours, target, detail=detail)

    total = "S = " + " + ".join(f"X{k}" for k in range(30))
    walk = ["X0 ~ Uniform(-1, 1)", *(f"X{k + 1} = X{k} + Uniform(-1, 1)" for k in range(49))]
    inside = {f"X{k}": sp.Interval(-1, 1) for k in range(50)}
    large = {
        "the density of a sum of 30 uniforms": (([*_uniforms(30), total], "posterior", "S"), 1.25),
        "the end of a walk kept in [-1, 1] for 50 steps": ((walk, "posterior", "X49", inside), 0.7),
        "the mean of a PERT network of 10 activities": ((pert(), "expect", "T6"), 2.1),
        "the density of the 4th smallest of 8": ((_fourth_of_eight(), "posterior", "A73"), None),
    }
    for name, (question, most) in large.items():
        yield Figure(f"{name}, seconds", _cold(partial(_ask, *question)), at_most=most)
