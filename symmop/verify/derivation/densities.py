"""The factor that a line of a written model stands for, worked out from the line itself.

The densities here are the verifier's own. A part of the line gives way to an auxiliary variable
only if it is that variable's definition.
"""

from collections.abc import Callable, Mapping

import sympy as sp
from sympy.core.relational import Relational

from symmop.core.state_values import state_value
from symmop.nodes.laws import Law
from symmop.verify.derivation.calculus import CannotCheck

Case = tuple[sp.Expr, sp.Basic]


def _triangle(x: sp.Expr, a: sp.Expr, c: sp.Expr, b: sp.Expr) -> list[Case]:
    rising = [(2 * (x - a) / (b - a) / (c - a), (a <= x) & (x < c) & (c <= b))] * (a != c)
    falling = [(2 * (b - x) / (b - a) / (b - c), (a <= c) & (c < x) & (x <= b))] * (c != b)
    return [*rising, *falling, (2 / (b - a), sp.Eq(x, c) & (a <= c) & (c <= b) & (a < b))]


def _spikes(x: sp.Expr, masses: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    return sp.Add(*(p * sp.DiracDelta(x - at, evaluate=False) for at, p in masses.items()))


def _trials(x: sp.Expr, n: sp.Expr, p: sp.Expr) -> list[Case]:
    masses = {k: sp.binomial(n, k) * p**k * (1 - p) ** (n - k) for k in sp.Range(n + 1)}
    return [(_spikes(x, masses), (p >= 0) & (p <= 1))]


def _table(x: sp.Expr, *entries: sp.Expr) -> list[Case]:
    masses = {state_value(s.name): p for s, p in zip(entries[::2], entries[1::2], strict=True)}
    return [(_spikes(x, masses), sp.And(*(p >= 0 for p in masses.values())))]


#: The density of each law, by cases in x and its parameters. It is 0 where none holds.
DENSITIES: Mapping[str, Callable[..., list[Case]]] = {
    "N": lambda x, m, v: [(sp.exp(-((x - m) ** 2) / (2 * v)) / sp.sqrt(2 * sp.pi * v), v > 0)],
    "Uniform": lambda x, a, b: [(1 / (b - a), (a <= x) & (x <= b) & (a < b))],
    "Triangular": _triangle,
    "Exponential": lambda x, r: DENSITIES["Gamma"](x, 1, r),
    "Gamma": lambda x, k, r: [
        (r**k * x ** (k - 1) * sp.exp(-r * x) / sp.gamma(k), (x >= 0) & (r > 0))
    ],
    "Beta": lambda x, a, b: [
        (
            x ** (a - 1) * (1 - x) ** (b - 1) * sp.gamma(a + b) / sp.gamma(a) / sp.gamma(b),
            (x >= 0) & (x <= 1),
        )
    ],
    "Laplace": lambda x, m, s: [(sp.exp(-abs(x - m) / s) / (2 * s), (s > 0) & (1 / s > 0))],
    "Typed": lambda x, f: [(f.expr.xreplace({f.variables[0]: x}), sp.true)],
    "Trials": _trials,
    "Table": _table,
}


def _cases(cases: list[Case]) -> sp.Expr:
    return sp.Piecewise(*(c for c in cases if c[1] is not sp.false), (0, True), evaluate=False)


def density(x: sp.Expr, formula: sp.Expr) -> sp.Expr:
    """The density at x of a formula that has at most one draw in each case, times a number."""
    if not formula.has(Law):
        return sp.DiracDelta(x - formula, evaluate=False)
    if isinstance(formula, sp.Piecewise) and not any(holds.has(Law) for _, holds in formula.args):
        return _cases([(density(x, value), holds) for value, holds in formula.args])
    rest, noise = formula.as_independent(Law, as_Add=True)
    scale, law = noise.as_coeff_Mul(rational=True)
    name = type(law).__name__.removesuffix("Law").replace("Normal", "N")
    if not isinstance(law, Law) or name not in DENSITIES or sp.Tuple(*law.parameters).has(Law):
        raise CannotCheck("a factor could not be traced to its line of the model")
    return _cases(DENSITIES[name]((x - rest) / scale, *law.parameters)) / abs(scale)


def folded(line: sp.Expr, used: set[sp.Symbol], meanings: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """A formula with the auxiliary variables that are `used`, in place of what they stand for."""

    def whole(part: sp.Basic) -> sp.Basic:
        if part in meanings:
            return whole(meanings[part])
        parts = [*map(whole, part.args)]
        if isinstance(part, sp.Max | sp.Min):
            parts = [a for p in parts for a in (p.args if isinstance(p, part.func) else [p])]
        return _rebuilt(part, parts)

    def fold(part: sp.Basic) -> sp.Basic:
        if part in names:
            return names[part]
        if isinstance(part, Relational) and not isinstance(part, sp.Eq | sp.Ne):
            return part.func(fold(part.lhs - part.rhs), 0, evaluate=False)
        parts = [*part.args]
        for meaning in names if isinstance(part, sp.Add | sp.Max | sp.Min) else ():
            if meaning.func is part.func and {*meaning.args} <= {*parts}:
                parts = [names[meaning], *(p for p in parts if p not in meaning.args)]
        return _rebuilt(part, [*map(fold, parts)])

    names: dict[sp.Basic, sp.Basic] = {}
    for u in sorted(used & meanings.keys(), key=str):
        names[meaning := whole(u)] = u
        if isinstance(meaning, sp.Piecewise) and (first := meaning.args[0])[0].has(Law):
            # A draw may be made only in the case that needs it. Elsewhere, u says nothing of it.
            guarded = (u, meanings[u].args[0][1]), (sp.Dummy(), True)
            names.setdefault(first[0], sp.Piecewise(*guarded, evaluate=False))
    return fold(whole(line)) if names else line


def _rebuilt(formula: sp.Basic, parts: list[sp.Basic]) -> sp.Basic:
    """SymPy would take seconds to simplify a maximum or cases."""
    if (*parts,) == formula.args:
        return formula
    is_slow = isinstance(formula, sp.Max | sp.Min | sp.Piecewise)
    return formula.func(*parts, evaluate=False) if is_slow else formula.func(*parts)
