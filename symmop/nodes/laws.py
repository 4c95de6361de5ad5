"""The named distributions, as draws that can stand inside a formula.

``X = T + Uniform(-1, 1)`` is a SymPy expression in which one term is a `Law`.
"""

from __future__ import annotations

from math import comb
from typing import ClassVar

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.boxes import LINE, Span
from symmop.core.columns import Floats
from symmop.core.limits import require
from symmop.core.state_values import state_value
from symmop.regions.closed_form import NoClosedForm


class Law(sp.Function):
    """One draw from a distribution. Its arguments are the parameters, and then a number.

    The number tells the draws of one formula apart, so that two of them do not add up to twice one.
    """

    is_real = True
    is_number = False  # or SymPy would try to evaluate Uniform(0, 1)
    #: Whether its values are separate points, each with a probability.
    is_discrete: ClassVar[bool] = False
    #: The parameters that must be whole numbers, each with its position and its least value.
    whole: ClassVar[dict[str, tuple[int, int]]] = {}
    #: Whether `density` has its intended value on the borders too. If not, it takes a limit there.
    owns_borders: ClassVar[bool] = True

    @property
    def parameters(self) -> tuple[sp.Expr, ...]:
        """The arguments without the number of the draw."""
        return self.args[:-1]

    @property
    def needs(self) -> Boolean:
        """The condition on the parameters under which this is a distribution."""
        return sp.true

    @property
    def ends(self) -> Span:
        """The least and the greatest value, as formulas in the parameters."""
        return LINE

    @property
    def standardized(self) -> sp.Expr:
        """The same draw as a shifted and scaled standard one, if its law has such a form."""
        return self

    @staticmethod
    def draw(rng: np.random.Generator, *parameters: Floats) -> Floats:
        """One draw for each entry of the parameters, which are valid and have one shape."""
        raise NotImplementedError

    def cases(self, x: sp.Expr) -> list[tuple[sp.Expr, Boolean]]:
        """The density at x, by cases that do not overlap. It is 0 elsewhere."""
        raise NotImplementedError

    def density(self, x: sp.Expr) -> sp.Expr:
        """The density at x, which is 0 where the parameters are not valid."""
        needs = self.needs
        cases = [(value, holds & needs) for value, holds in self.cases(x)]
        return sp.Piecewise(*(c for c in cases if c[1] is not sp.false), (0, True), evaluate=False)


class UniformLaw(Law):
    """Uniform(low, high)."""

    @property
    def ends(self) -> Span:
        return self.args[0], self.args[1]

    @staticmethod
    def draw(rng: np.random.Generator, *parameters: Floats) -> Floats:
        return np.asarray(rng.uniform(parameters[0], parameters[1]))

    @property
    def needs(self) -> Boolean:
        low, high = self.parameters
        return low < high

    @property
    def standardized(self) -> sp.Expr:
        low, high, number = self.args
        return low + (high - low) * UniformLaw(0, 1, number)

    def cases(self, x: sp.Expr) -> list[tuple[sp.Expr, Boolean]]:
        low, high = self.parameters
        return [(1 / (high - low), (low <= x) & (x <= high))]


class TriangularLaw(Law):
    """Triangular(low, mode, high)."""

    @property
    def ends(self) -> Span:
        return self.args[0], self.args[2]

    @staticmethod
    def draw(rng: np.random.Generator, *parameters: Floats) -> Floats:
        low, mode, high = parameters
        return np.asarray(rng.triangular(low, mode, high))

    @property
    def needs(self) -> Boolean:
        low, mode, high = self.parameters
        return (low <= mode) & (mode <= high) & (low < high)

    def cases(self, x: sp.Expr) -> list[tuple[sp.Expr, Boolean]]:
        low, mode, high = self.parameters
        peak = 2 / (high - low)
        rising = [(peak * (x - low) / (mode - low), (low <= x) & (x < mode))]
        falling = [(peak * (high - x) / (high - mode), (mode <= x) & (x <= high) & (mode < high))]
        top = [(peak, sp.Eq(x, high) & sp.Eq(mode, high))]
        return rising * (low != mode) + falling * (mode != high) + top


class BetaLaw(Law):
    """Beta(a, b), for whole numbers a and b."""

    whole: ClassVar = {"a": (0, 1), "b": (1, 1)}

    @property
    def ends(self) -> Span:
        return sp.S.Zero, sp.S.One

    @staticmethod
    def draw(rng: np.random.Generator, *parameters: Floats) -> Floats:
        return np.asarray(rng.beta(parameters[0], parameters[1]))

    def cases(self, x: sp.Expr) -> list[tuple[sp.Expr, Boolean]]:
        a, b = self.parameters
        scale = sp.factorial(a + b - 1) / sp.factorial(a - 1) / sp.factorial(b - 1)
        return [(scale * x ** (a - 1) * (1 - x) ** (b - 1), (x >= 0) & (x <= 1))]


class GammaLaw(Law):
    """Gamma(shape, rate), for a whole shape. With shape 1 it is Exponential(rate)."""

    whole: ClassVar = {"the shape": (0, 1)}

    @property
    def ends(self) -> Span:
        return sp.S.Zero, sp.oo

    @staticmethod
    def draw(rng: np.random.Generator, *parameters: Floats) -> Floats:
        return rng.gamma(parameters[0]) / parameters[1]

    @property
    def needs(self) -> Boolean:
        return self.parameters[1] > 0

    @property
    def standardized(self) -> sp.Expr:
        shape, rate, number = self.args
        return GammaLaw(shape, 1, number) / rate

    def cases(self, x: sp.Expr) -> list[tuple[sp.Expr, Boolean]]:
        shape, rate = self.parameters
        value = rate**shape * x ** (shape - 1) * sp.exp(-rate * x) / sp.factorial(shape - 1)
        return [(value, x >= 0)]


class LaplaceLaw(Law):
    """Laplace(center, scale)."""

    @staticmethod
    def draw(rng: np.random.Generator, *parameters: Floats) -> Floats:
        return np.asarray(rng.laplace(parameters[0], parameters[1]))

    @property
    def needs(self) -> Boolean:
        return (self.parameters[1] > 0) & (1 / self.parameters[1] > 0)

    @property
    def standardized(self) -> sp.Expr:
        center, scale, number = self.args
        return center + scale * LaplaceLaw(0, 1, number)

    def cases(self, x: sp.Expr) -> list[tuple[sp.Expr, Boolean]]:
        center, scale = self.parameters
        sides = ((x - center, x < center), (center - x, x >= center))
        return [(sp.exp(gap / scale) / (2 * scale), holds) for gap, holds in sides]


class NormalLaw(Law):
    """N(mean, variance)."""

    @staticmethod
    def draw(rng: np.random.Generator, *parameters: Floats) -> Floats:
        return np.asarray(rng.normal(parameters[0], np.sqrt(parameters[1])))

    @property
    def needs(self) -> Boolean:
        return self.parameters[1] > 0

    @property
    def standardized(self) -> sp.Expr:
        mean, variance, number = self.args
        return mean + sp.sqrt(variance) * NormalLaw(0, 1, number)

    def cases(self, x: sp.Expr) -> list[tuple[sp.Expr, Boolean]]:
        mean, variance = self.parameters
        bell = sp.exp(-((x - mean) ** 2) / (2 * variance))
        return [(bell / sp.sqrt(2 * sp.pi * variance), sp.true)]


class CountLaw(Law):
    """A draw from 0, 1, 2, ..., whose values cannot be listed beforehand."""

    is_discrete = True

    @property
    def ends(self) -> Span:
        return sp.S.Zero, sp.oo

    def cases(self, x: sp.Expr) -> list[tuple[sp.Expr, Boolean]]:
        raise NoClosedForm("a count has a case for each of infinitely many values")

    def generating(self, z: sp.Expr, order: int = 0) -> sp.Expr:
        """The generating function E[z^K], or its derivative of some order in z."""
        raise NotImplementedError

    def mass(self, k: sp.Expr) -> sp.Expr:
        """P(K = k) as a formula in k."""
        raise NotImplementedError

    def pmf(self, k: int) -> sp.Expr:
        """P(K = k)."""
        return self.generating(sp.S.Zero, k) / sp.factorial(k)


class PoissonLaw(CountLaw):
    """Poisson(mean)."""

    @staticmethod
    def draw(rng: np.random.Generator, *parameters: Floats) -> Floats:
        return np.asarray(rng.poisson(parameters[0]), float)

    def mass(self, k: sp.Expr) -> sp.Expr:
        """The probability of k events."""
        (mean,) = self.parameters
        return mean**k * sp.exp(-mean) / sp.factorial(k)

    @property
    def needs(self) -> Boolean:
        return self.parameters[0] >= 0

    def generating(self, z: sp.Expr, order: int = 0) -> sp.Expr:
        (mean,) = self.parameters
        return mean**order * sp.exp(mean * (z - 1))


class _Successes(Law):
    """The number of successes in n trials, each with probability p."""

    @property
    def ends(self) -> Span:
        return sp.S.Zero, self.args[0]

    @staticmethod
    def draw(rng: np.random.Generator, *parameters: Floats) -> Floats:
        return np.asarray(rng.binomial(np.rint(parameters[0]).astype(int), parameters[1]), float)

    def mass(self, k: sp.Expr) -> sp.Expr:
        """The probability of k successes."""
        n, p = self.parameters
        return sp.binomial(n, k) * p**k * (1 - p) ** (n - k)


class BinomialLaw(_Successes, CountLaw):
    """Binomial(n, p), where n is itself a count."""

    @property
    def needs(self) -> Boolean:
        n, p = self.parameters
        return (n >= 0) & (p >= 0) & (p <= 1)

    def generating(self, z: sp.Expr, order: int = 0) -> sp.Expr:
        n, p = self.parameters
        falling = sp.Mul(*(n - j for j in range(order)))
        return falling and falling * p**order * (1 - p + p * z) ** (n - order)


class TypedLaw(Law):
    """A density that was typed. Its one parameter is ``Lambda(x, formula)``, of mass 1."""

    owns_borders = False

    def cases(self, x: sp.Expr) -> list[tuple[sp.Expr, Boolean]]:
        (formula,) = self.parameters
        return [(formula.expr.xreplace({formula.variables[0]: x}), sp.true)]


class FiniteLaw(Law):
    """A law with finitely many values. Its density is Σ p δ(x - value)."""

    is_discrete = True
    owns_borders = False

    @property
    def masses(self) -> dict[sp.Expr, sp.Expr]:
        """The probability of each value."""
        raise NotImplementedError

    def cases(self, x: sp.Expr) -> list[tuple[sp.Expr, Boolean]]:
        spikes = (p * sp.DiracDelta(x - v, evaluate=False) for v, p in self.masses.items())
        return [(sp.Add(*spikes), sp.true)]


class TableLaw(FiniteLaw):
    """{state: p, ...}. Its parameters are a `State` and its probability, in turn."""

    @property
    def states(self) -> tuple[str, ...]:
        """The states as they were typed."""
        return tuple(state.name for state in self.parameters[::2])

    @property
    def masses(self) -> dict[sp.Expr, sp.Expr]:
        return dict(zip(map(state_value, self.states), self.parameters[1::2], strict=True))

    @property
    def needs(self) -> Boolean:
        return sp.And(*(p >= 0 for p in self.parameters[1::2]))

    @property
    def ends(self) -> Span:
        values = self.masses
        return (min(values), max(values)) if all(v.is_Rational for v in values) else LINE


class TrialsLaw(_Successes, FiniteLaw):
    """Binomial(n, p), where n has finitely many values. With n = 1 it is Bernoulli(p)."""

    whole: ClassVar = {"n": (0, 0)}

    @property
    def masses(self) -> dict[sp.Expr, sp.Expr]:
        n, p = self.parameters
        if not n.is_Integer:
            raise NoClosedForm("a Binomial with a random n needs a line of its own")
        require("table_rows" if p.is_Rational else "degree", int(n), "this Binomial")
        if not p.is_Rational:
            return {k: self.mass(k) for k in sp.Range(n + 1)}
        n, hit, miss = int(n), p.p, p.q - p.p
        ways = (comb(n, k) * hit**k * miss ** (n - k) for k in range(n + 1))
        return {sp.Integer(k): sp.Rational(count, p.q**n) for k, count in enumerate(ways)}

    @property
    def needs(self) -> Boolean:
        return (self.parameters[1] >= 0) & (self.parameters[1] <= 1)
