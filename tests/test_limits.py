"""Each limit refuses a job just past it, by name, and lets the same job through just inside it."""

import re

import pytest
import sympy as sp

import symmop as sm
from support.clg import random_network, switching_chain
from symmop.core.limits import DEFAULTS
from symmop.nodes.laws import UniformLaw
from symmop.nodes.written import Event, Written

x, y, z, u = sp.symbols("x y z u")


def sample():
    return sm.datasets.paper_sample("gaussian", 60, random_state=0, in_box=True)


def quotient(method):
    return sm.fit_conditional(sample(), "x", ["y"], method=method, order=2, pieces=2)


def spline_posterior():
    w = sp.Symbol("W")
    nodes = [sm.Normal(w, mean=0, sd=1), sm.Normal("U", given=w, mean=w, sd=1)]
    return sm.Network(nodes).to_mop(pieces=12).posterior("U")


def wide_mpe():
    net, evidence = random_network(1, 6, 8)
    return net.mpe(evidence, order=[name for name in net.variables if name not in evidence])


def mixture():
    return sm.GaussianMixture(["1/2", "1/4", "1/4"], [0, 1, 3], [1, 1, 2], "x")


def race():
    draws = [Written(name, UniformLaw(0, 1, 0)) for name in "xy"]
    return sm.Network([*draws, Event("A", x < y, "xy")]).posterior("A")


def reloaded():
    sm.save(sm.MoP({(0, 1): x}, x), "f.json")
    return sm.load("f.json")


JOBS = {
    "pieces": lambda: sm.MoP({(i, i + 1): x + i for i in range(5)}, x),
    "degree": lambda: sm.MoP({(0, 1): x**4}, x) ** 2,
    "monomials": lambda: sm.MoP({((0, 1),) * 3: (x + y + z) ** 5}, x, y, z),
    "regions": race,
    "region_monomials": race,
    "table_rows": sm.datasets.waste_incinerator,
    "tensor_cells": spline_posterior,
    "operations": spline_posterior,
    "components": lambda: switching_chain(13).posterior("X12", exact=False),
    "terms": lambda: mixture().as_expr(),
    "search_cells": wide_mpe,
    "closed_form_cases": lambda: sm.datasets.five_node_example().compile_mpe(["U"]),
    "boxes": lambda: mixture().mode(),
    "coefficients": lambda: quotient("taylor"),
    "design_entries": lambda: quotient("taylor"),
    "interpolation_points": lambda: quotient("lagrange"),
    "rational_operations": lambda: quotient("lagrange"),
    "draws": lambda: mixture().rvs(10),
    "formula_length": lambda: sm.check("x + x", 2 * x),
    "formula_depth": lambda: sm.check("((x))", x),
    "exponent": lambda: sm.check("x^(7/2)", "x^3 sqrt(x)"),
    "digits": lambda: sm.MoP({(0, "1e30"): 1}, x),
    "file_bytes": reloaded,
}


# The limits on time have no sharp edge. They are tested beside the checks that they cut short.
@pytest.mark.parametrize("name", [name for name in DEFAULTS if not name.endswith("_seconds")])
def test_a_limit_from_both_sides(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def refusal(value):
        try:
            with sm.limits(**{name: value}):
                JOBS[name]()
        except sm.TooLargeError as error:
            return str(error)
        return None

    refused, allowed = 1, 2
    message = refusal(refused)
    assert f"sm.limits({name}=" in message
    while (message := refusal(allowed)) is not None:
        needed = int(re.search(rf"{name}=([\d,]+)", message)[1].replace(",", ""))
        refused, allowed = allowed, max(needed, 2 * allowed)
    while allowed - refused > 1:
        middle = (refused + allowed) // 2
        refused, allowed = (middle, allowed) if refusal(middle) else (refused, middle)
    assert allowed < DEFAULTS[name]
    assert refusal(allowed - 1)
    assert refusal(allowed) is None


def test_limits_end_with_their_block_and_know_their_names():
    with sm.limits(degree=1), pytest.raises(sm.TooLargeError):
        JOBS["degree"]()
    assert JOBS["degree"]().integrate() == sp.Rational(1, 9)
    with pytest.raises(sm.SymmopError, match="did you mean 'pieces'"), sm.limits(piece=1):
        pass
