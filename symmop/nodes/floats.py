"""Definitions in floats, for whole columns at once: their values, draws and log densities."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping
from functools import lru_cache, reduce

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from symmop.core.columns import Flags, Floats, Indices
from symmop.core.errors import ModelError
from symmop.core.lambdify import vectorize
from symmop.core.numbers import to_float
from symmop.core.piecewise import KINKS, flat_cases
from symmop.mop.sampling import solve
from symmop.nodes.laws import FiniteLaw, Law, TableLaw, TypedLaw
from symmop.regions.closed_form import NoClosedForm
from symmop.regions.function import RegionFunction
from symmop.regions.reading import ZERO, function_of, indicator_of
from symmop.regions.writing import RegionCase, cases_in

#: A column of floats for each symbol, by name.
Values = Mapping[str, Floats]

_OWN = sp.Symbol("\0")  # It sorts before every name, so each delta is solved for it.
_JOINS = {
    sp.Add: np.add, sp.Mul: np.multiply, sp.Pow: np.power, sp.Max: np.maximum, sp.Min: np.minimum,
    sp.And: np.logical_and, sp.Or: np.logical_or,
}  # fmt: skip
_FUNCTIONS = {sp.exp: np.exp, sp.log: np.log, sp.Abs: np.abs, sp.Not: np.logical_not}
_FUNCTIONS |= {f: np.vectorize(getattr(math, f.__name__), [float]) for f in (sp.erf, sp.erfc)}
_ORDERS = {"<": operator.lt, ">": operator.gt}
_log_gamma = np.vectorize(math.lgamma, otypes=[float])


def evaluate(
    formula: sp.Basic, values: Values, rng: np.random.Generator | None = None
) -> np.ndarray:
    """A formula or a condition at each row. With `rng`, its draws are made.

    A draw whose parameters are not valid is NaN. The column of `values` that is named ``""`` may
    serve to give the number of rows.
    """
    shape = np.broadcast_shapes(*(np.shape(column) for column in values.values()))

    @lru_cache(None)  # so that a draw that stands in two places is made once
    def value(part: sp.Basic) -> np.ndarray:
        if part.is_Symbol and part.name in values:
            return values[part.name]
        if part in (sp.true, sp.false):
            return np.asarray(bool(part))
        if not part.args or getattr(part, "is_number", False):
            return np.asarray(to_float(part))
        if isinstance(part, Law):
            return draw(part)
        if isinstance(part, sp.Piecewise):
            conditions = [np.broadcast_to(value(holds), shape) for _, holds in part.args]
            return np.select(conditions, [value(case) for case, _ in part.args], np.nan)
        parts = [value(arg) for arg in part.args]
        if isinstance(part, Relational):
            return _compare(part.rel_op, *parts)
        if isinstance(part, sp.ITE):
            return np.where(*parts)
        if part.func in _JOINS:
            return reduce(_JOINS[part.func], parts)
        if part.func in _FUNCTIONS:
            return np.asarray(_FUNCTIONS[part.func](*parts))
        if part.func is sp.factorial:
            return np.exp(_log_gamma(np.maximum(parts[0], 0) + 1))
        slots = sp.symbols(f"v:{len(parts)}")
        return np.asarray(vectorize(slots, part.func(*slots))(*parts))

    def draw(law: Law) -> Floats:
        assert rng is not None
        if isinstance(law, TypedLaw):
            return _quantile(law, values, rng.random(shape))
        drawn, is_valid = np.full(shape, np.nan), np.broadcast_to(value(law.needs), shape)
        arguments = law.masses.values() if isinstance(law, TableLaw) else law.parameters
        columns = np.array([np.broadcast_to(value(argument), shape) for argument in arguments])
        is_valid = is_valid & np.isfinite(columns).all(axis=0)
        if isinstance(law, TableLaw):
            running = np.cumsum(columns[:, is_valid], axis=0)
            codes = (running[:-1] <= rng.random(running.shape[1:])).sum(axis=0)
            drawn[is_valid] = np.array([*map(to_float, law.masses)])[codes]
        else:
            drawn[is_valid] = law.draw(rng, *columns[:, is_valid])
        return drawn

    with np.errstate(all="ignore"):
        return np.broadcast_to(value(formula), shape)


def is_tie(left: Floats, right: Floats | float) -> Flags:
    """Whether two floats stand for one number, as 0.1 + 0.2 and 0.3 do."""
    return np.isclose(left, right, rtol=1e-13, atol=0)


def _compare(sign: str, left: Floats, right: Floats) -> Flags:
    tie = is_tie(left, right)
    if sign in ("==", "!="):
        return tie == (sign == "==")
    return np.where(tie, "=" in sign, _ORDERS[sign[0]](left, right))


def _quantile(law: TypedLaw, values: Values, levels: Floats) -> Floats:
    """Solve F(x) = level. It is NaN where the density has too little mass."""
    formulas, goals = (_typed_cdf(law), law.density(_OWN)), levels.ravel()
    names = (symbol.name for symbol in law.free_symbols)
    columns = {name: np.broadcast_to(values[name], levels.shape).ravel() for name in names}

    def excess(x: Floats, rows: Indices) -> tuple[Floats, Floats]:
        point = {name: column[rows] for name, column in columns.items()} | {_OWN.name: x}
        below, density = (evaluate(formula, point) for formula in formulas)
        return np.where(abs(below - goals[rows]) < 1e-15, 0, below - goals[rows]), density

    ends = np.full(goals.shape, np.inf)
    return solve(excess, -ends, ends).reshape(levels.shape)


@lru_cache(256)
def _typed_cdf(law: TypedLaw) -> sp.Expr:
    """F(x) = ∫ f(u) du over u ≤ x. A factor without u stands outside, so it may be anything."""
    (u,), density = law.args[0].args
    names, terms = {_OWN.name, *(symbol.name for symbol in density.free_symbols)}, []
    for value, holds in flat_cases(density):
        scale, shape = value.as_independent(u, as_Add=False)
        part = function_of(shape, names) * indicator_of(holds & (u <= _OWN), names)
        for area, inside, _, _ in cases_in(part.integrate(u.name).disjoint()):
            terms.append(sp.Piecewise((scale * area, inside), (0, True), evaluate=False))
    return sp.Add(*terms)


def log_density(formula: sp.Expr, own: Floats, values: Values) -> Floats:
    """The log density of a definition at `own`; at a point mass, the log of its probability."""
    with np.errstate(all="ignore"):
        if not formula.has(Law):
            return np.log(is_tie(own, evaluate(formula, values)) * 1.0)
        if isinstance(formula, sp.Piecewise) and not any(c.has(Law) for _, c in formula.args):
            conditions = [evaluate(holds, values) for _, holds in formula.args]
            return np.select(conditions, [log_density(v, own, values) for v, _ in formula.args])
        law, *others = formula.atoms(Law)
        linear = formula.xreplace({law: _OWN})
        if others or linear.has(*KINKS) or (slope := linear.diff(_OWN)).has(_OWN):
            return _by_integration(formula, {**values, _OWN.name: own})
        scale, shift = evaluate(slope, values), evaluate(linear.xreplace({_OWN: sp.S.Zero}), values)
        logs = _log_law(law, (own - shift) / scale, values)
        logs = logs if law.is_discrete else logs - np.log(abs(scale))
        return np.where(scale == 0, np.log(is_tie(own, shift) * 1.0), logs)


def _log_law(law: Law, x: Floats, values: Values) -> Floats:
    at = {**values, _OWN.name: x}
    if isinstance(law, TableLaw):
        masses = (is_tie(x, to_float(v)) * evaluate(p, at) for v, p in law.masses.items())
        return np.log(sum(masses))
    if not law.is_discrete:
        return _log(law.density(_OWN), at)
    count, top = np.rint(x), evaluate(law.ends[1], at)
    is_possible = evaluate(law.needs, at) & is_tie(x, count) & (count >= 0) & (count <= top)
    logs = _log(law.mass(_OWN), {**at, _OWN.name: np.where(is_possible, count, 0)})
    return np.where(is_possible, logs, -np.inf)


def _log(formula: sp.Expr, values: Values) -> Floats:
    """log |formula|, factor by factor, so that a far tail does not underflow."""
    if isinstance(formula, sp.Piecewise):
        conditions = [evaluate(holds, values) for _, holds in formula.args]
        return np.select(conditions, [_log(value, values) for value, _ in formula.args], -np.inf)
    if formula.is_Rational and formula:
        return np.asarray(math.log(abs(formula.p)) - math.log(formula.q))
    if formula.is_Mul:
        return reduce(np.add, (_log(factor, values) for factor in formula.args))
    if isinstance(formula, sp.exp | sp.Pow):
        power = evaluate(formula.exp, values)
        return np.where(power == 0, 0.0, power * _log(formula.base, values))
    if isinstance(formula, sp.binomial):
        n, k = formula.args
        return _log(sp.factorial(n) / sp.factorial(k) / sp.factorial(n - k), values)
    if isinstance(formula, sp.factorial):
        return np.asarray(_log_gamma(np.maximum(evaluate(formula.args[0], values), 0) + 1))
    return np.log(abs(evaluate(formula, values)))


def _by_integration(formula: sp.Expr, values: Values) -> Floats:
    own = values[_OWN.name]
    density, mass = np.zeros(own.shape), np.zeros(own.shape)
    for value, condition, deltas, _ in _integrated(formula, frozenset(values)):
        holds = evaluate(condition, values)
        for delta in deltas:
            holds = holds & is_tie(own, evaluate(_OWN - delta, values))
        total = mass if deltas else density
        total += np.where(holds, evaluate(value, values), 0)
    return np.log(np.where(mass > 0, mass, np.maximum(density, 0)))


@lru_cache(256)
def _integrated(formula: sp.Expr, names: frozenset[str]) -> list[RegionCase]:
    try:
        return [*cases_in(_density(formula, names).disjoint())]
    except NoClosedForm:
        raise ModelError("it has no closed form; give each draw a line of its own") from None


def _density(formula: sp.Expr, names: frozenset[str]) -> RegionFunction:
    """p(x) = ∫ δ(x - formula(u)) Π p(uᵢ) du, over the draws u, the outer ones first."""
    laws = [*dict.fromkeys(p for p in sp.preorder_traversal(formula) if isinstance(p, Law))]
    for law in laws:
        if isinstance(law, FiniteLaw) and not sp.Tuple(*law.args).has(Law):
            parts = ((formula.xreplace({law: v}), p) for v, p in law.masses.items())
            return sum((function_of(p, names) * _density(f, names) for f, p in parts), ZERO)
    draws = {law: sp.Symbol(f"\1{index}") for index, law in enumerate(laws)}
    names |= {symbol.name for symbol in draws.values()}
    function = function_of(sp.DiracDelta(_OWN - formula.xreplace(draws)), names)
    for law, u in draws.items():
        density = law.func(*(part.xreplace(draws) for part in law.args)).density(u)
        function = (function * function_of(density, names)).integrate(u.name)
    return function
