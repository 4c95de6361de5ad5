"""What every distribution of numbers offers, whatever formula stands behind it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import combinations_with_replacement
from numbers import Integral
from typing import TYPE_CHECKING, TypeAlias, TypeVar, cast

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.cdf import Stretch, cdf_formula, exact_quantile
from symmop.core.columns import Floats
from symmop.core.coverage import Coverage, score_rows
from symmop.core.derivation.steps import Derivation
from symmop.core.display.latex import latex
from symmop.core.display.plottable import Plottable
from symmop.core.display.text import text
from symmop.core.errors import (
    ModelError,
    SymmopError,
    TooLargeError,
    listed,
    quoted,
    unknown,
)
from symmop.core.float_methods import FloatMethods, Item
from symmop.core.float_methods import PerVariable as PerVariable
from symmop.core.float_methods import Points as Points
from symmop.core.limits import require
from symmop.core.numbers import Number, Value, exact, to_float, with_float_constants
from symmop.core.ranges import Range, read_given, read_range
from symmop.core.seeds import Seed, check_size, generator
from symmop.core.tidying import with_signs
from symmop.core.timeout import in_time
from symmop.core.variables import Variable, by_name, names_of, unify

if TYPE_CHECKING:
    from symmop.regions.joint import RegionDistribution

Self = TypeVar("Self", bound="Distribution")
#: An exact matrix, or an array where ``exact=False`` was asked for.
Matrix: TypeAlias = sp.ImmutableMatrix | Floats


class Distribution(FloatMethods, Plottable):
    """A distribution of numbers: floats as in ``scipy.stats``, and exact summaries."""

    _derivation: Derivation | None = None
    _assumptions: Boolean = sp.true
    _exact = True

    @property
    def assumptions(self) -> Boolean:
        """The conditions on the parameters under which the formulas hold."""
        if self._assumptions == sp.true and self.selection:
            return self.selection.assumptions
        return self._assumptions

    @property
    def derivation(self) -> Derivation | None:
        """The steps that led to a posterior, a marginal or an approximation."""
        return self._derivation

    @property
    def exact(self) -> bool:
        """False for a posterior that was computed in floats."""
        return self._exact

    def logpdf(self, points: Points) -> Floats:
        """The log of `pdf`. A learned model also scores points beyond the ends of its pieces."""
        if not self._coverage:
            return self._logpdf(points)
        columns = dict(zip(self.names, self._columns(points), strict=True))
        return score_rows(self._logpdf, columns, self._coverage)

    def _logpdf(self, points: Points) -> Floats:
        return log_density(self.pdf(points))

    @property
    def _coverage(self) -> Mapping[str, Coverage]:
        return {}

    @property
    def point_masses(self) -> Mapping[Value, Value]:
        """The exact probability of each value that has some. It is empty for a density."""
        return {}

    def mean(self) -> PerVariable[Value]:
        """The exact mean; in several variables, of each by name."""
        return self.moment(1)

    def var(self) -> PerVariable[Value]:
        """The exact variance; in several variables, of each by name."""
        return self._by_name([self._covariance(name, name) for name in self.names])

    def cov(self) -> Matrix:
        """The exact covariance matrix, in the order of the variables."""
        return self._matrix(self._covariance_rows())

    def corr(self) -> Matrix:
        """The exact matrix of correlations, in the order of the variables."""
        rows = self._covariance_rows()
        for name in (name for k, name in enumerate(self.names) if rows[k][k] == 0):
            raise ModelError(f"{quoted(name)} is constant, so it has no correlations")
        sds = [_root(row[k], self.assumptions) for k, row in enumerate(rows)]
        scaled = [
            [c / (a * b) for c, b in zip(row, sds, strict=True)]
            for row, a in zip(rows, sds, strict=True)
        ]
        return self._matrix([[*row[:k], 1, *row[k + 1 :]] for k, row in enumerate(scaled)])

    @abstractmethod
    def as_expr(self) -> sp.Expr:
        """The density as a SymPy expression."""

    @abstractmethod
    def mode(self) -> Value | Mapping[str, Value]:
        """The point of greatest density; in several variables, by name."""

    def rvs(
        self, size: int | tuple[int, ...] | None = None, random_state: Seed = None
    ) -> PerVariable[Floats]:
        """Independent draws: an array, or in several variables a mapping from names to arrays."""
        shape = () if size is None else tuple(np.array(size, dtype=object, ndmin=1))
        values = len(self.variables)
        for length in shape:
            check_size(length, values)
            values *= max(int(length), 1)
        columns = self._draw(int(np.prod(shape)), generator(random_state))
        return self._by_name([column.reshape(shape)[()] for column in columns])

    def moment(self, order: int) -> PerVariable[Value]:
        """The exact E[Xⁿ]; in several variables, of each by name."""
        if not isinstance(order, Integral) or order < 0:
            raise SymmopError(f"the order of a moment is {quoted(order)}; it must be 0, 1, 2, ...")
        require("degree", int(order), "this moment")
        return self._by_name(
            [self._result(self._joint_moment({n: int(order)})) for n in self.names]
        )

    def std(self) -> PerVariable[Value]:
        """The exact standard deviation; in several variables, of each by name."""
        variances = self.var()
        each = variances.values() if isinstance(variances, dict) else [variances]
        return self._by_name([_root(variance, self.assumptions) for variance in each])

    def prob(self, low: Number | Mapping[Variable, object] = -sp.oo, high: Number = sp.oo) -> Value:
        """The exact P(low ≤ X ≤ high). Or pass an ``sp.Interval``, or {name: (low, high), ...}."""
        if not isinstance(low, Mapping):
            self._require_one_variable("prob(low, high)")
            low = {self.names[0]: low if isinstance(low, sp.Set) else (low, high)}
        ranges = {name: read_range(name, ends) for name, ends in by_name(low).items()}
        self._require_known(ranges)
        return self._result(self._mass(ranges) if ranges else sp.S.One)

    def marginal(self: Self, *variables: Variable | Iterable[Variable]) -> Self:
        """The distribution of some of the variables, with the others integrated out.

        >>> x, y = sp.symbols("x y")
        >>> sm.Density(sm.MoP({((0, 1), (0, 2)): x * y}, x, y)).marginal("y").mop
        MoP({(0, 2): y/2}, y)
        """
        names = names_of(name for group in variables for name in names_of(group))
        if not names:
            raise ModelError(f"name the variables to keep, among {listed(self.names)}")
        self._require_known(names)
        marginal = self._marginal(names)
        marginal.selection = self.selection
        return marginal

    def given(self, values: Mapping[Variable, object]) -> Distribution:
        """The distribution given a number, a symbol or a range for some of the variables.

        A variable with a range stays, and one with a value goes.

        >>> x, y = sp.symbols("x y")
        >>> sm.Density(sm.MoP({((0, 1), (0, 1)): x + y}, x, y)).given({"y": y}).mean()
        (3*y + 2)/(3*(2*y + 1))
        """
        points, ranges = read_given(values, self.names)
        if len(points) == len(self.names):
            raise ModelError(f"with values for {listed(self.names)}, no variable is left")
        return self._given(points, ranges) if points or ranges else self

    def cdf_expr(self) -> sp.Expr:
        """P(X ≤ x) as an exact formula in the variable."""
        self._require_one_variable("cdf_expr")
        return self._formula(cdf_formula(self._stretches(), self.variables[0]))

    def quantile(self, level: Number) -> Value:
        """The exact least x with P(X ≤ x) ≥ level: a closed form, or the root of a polynomial.

        The level may be a symbol. Where there is no such form, `ppf` gives a float.

        >>> sm.Density(sm.MoP({(0, 1): "2x"}, "x")).quantile("1/2")
        sqrt(2)/2
        """
        self._require_one_variable("quantile")
        share = exact(level, "the level", SymmopError)
        if Range(sp.S.Zero, sp.S.One).holds(share) is sp.false:
            raise SymmopError(f"the level is {text(share)}; it must lie between 0 and 1")
        if share in (0, 1):
            return cast(tuple, self.support())[int(share)]
        if not self.exact:
            return float(self.ppf(to_float(share)))
        try:
            root = in_time(partial(self._quantile, share), "the search", "formula_seconds")
            why = "it has no closed form"
        except (ModelError, TooLargeError) as cause:
            root, why = None, str(cause)
        if root is None:
            raise ModelError(f"no exact quantile was found ({why}); ppf() gives it as a float")
        return with_signs(root, self.assumptions)

    def mgf(self, t: Number = "t") -> Value:
        """The moment generating function E[exp(tX)], at a symbol or a number.

        The formula has cases only where it converges. At a number beyond those it is infinite.

        >>> sm.Density(sm.MoP({(0, 1): 1}, "x")).mgf("t")
        Piecewise((1, Eq(t, 0)), ((exp(t) - 1)/t, True))
        """
        self._require_one_variable("mgf")
        point, inner = exact(t, "the argument of the mgf"), sp.Dummy("argument of the mgf")
        if point == 0:
            return self._result(sp.S.One)
        try:
            formula = self._mgf(inner)
        except ModelError as cause:
            raise ModelError(
                f"no formula was found for the mgf ({cause}); moment() gives each moment"
            ) from None
        if point.free_symbols:
            return self._formula(unify(formula.xreplace({inner: point})))
        value = formula.subs(inner, point)
        return self._result(sp.oo if value is sp.nan else value)

    def _draw(self, count: int, rng: np.random.Generator) -> Iterable[Floats]:
        """A column of draws for each variable. One variable can invert its cdf."""
        return [self._inverse(rng.random(count), upper=False)]

    @abstractmethod
    def _moment(self, order: int) -> sp.Expr: ...

    @abstractmethod
    def _mass(self, ranges: Mapping[str, Range]) -> sp.Expr: ...

    def _marginal(self: Self, names: tuple[str, ...]) -> Self:
        """The distribution of these variables. One variable is its own marginal."""
        return self

    @cached_property
    def _regions(self) -> RegionDistribution:
        """This distribution in the algebra that has the exact methods for every kind."""
        from symmop.regions.distribution import on_regions

        return on_regions(self)

    def _stretches(self) -> Sequence[Stretch]:
        return self._regions._stretches()

    def _quantile(self, level: sp.Expr) -> sp.Expr | None:
        inner = sp.Dummy() if level.free_symbols else level  # It may have the variable's name.
        root = exact_quantile(self._stretches(), self.variables[0], inner, self._assumptions)
        return None if root is None else root.xreplace({inner: level})

    def _mgf(self, t: sp.Symbol) -> sp.Expr:
        return self._regions._mgf(t)

    def _given(self, points: Mapping[str, sp.Expr], ranges: Mapping[str, Range]) -> Distribution:
        from symmop.inference.conditioning import condition

        return condition(self, points, ranges)

    def _joint_moment(self, powers: Mapping[str, int]) -> sp.Expr:
        """The mean of a product of powers of the named variables."""
        part = self._marginal(tuple(powers)) if len(self.names) > 1 else self
        return part._moment(*powers.values())

    def _covariance(self, first: str, second: str) -> Value:
        means = {name: self._joint_moment({name: 1}) for name in {first, second}}
        product = self._joint_moment({first: 2} if first == second else {first: 1, second: 1})
        return self._result(product - means[first] * means[second])

    def _covariance_rows(self) -> list[list[Value]]:
        pairs = combinations_with_replacement(self.names, 2)
        entries = {frozenset(pair): self._covariance(*pair) for pair in pairs}
        return [[entries[frozenset((a, b))] for b in self.names] for a in self.names]

    def _formula(self, formula: sp.Expr) -> sp.Expr:
        formula = with_signs(formula, self.assumptions)
        return formula if self.exact else with_float_constants(formula)

    def _result(self, value: sp.Expr) -> Value:
        return with_signs(value, self.assumptions) if self.exact else to_float(value)

    def _weighted_latex(self, weight: sp.Expr) -> str:
        """The density times a weight, as it is shown beside point masses."""
        return rf"\left({latex(self._result(weight))}\right) \cdot {latex(self.as_expr())}"

    def _matrix(self, rows: Sequence[Value | Sequence[Value]]) -> Matrix:
        return sp.ImmutableMatrix(rows) if self.exact else np.array(rows, dtype=float)

    def _by_name(self, values: list[Item]) -> PerVariable[Item]:
        return values[0] if len(values) == 1 else dict(zip(self.names, values, strict=True))

    def _for_each(self: Self, summarize: Callable[[Self], Item]) -> PerVariable[Item]:
        if len(self.variables) == 1:
            return summarize(self)
        return {name: summarize(self._marginal((name,))) for name in self.names}

    def _require_known(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.names:
                raise ModelError(unknown("variable", name, self.names))


def _root(variance: sp.Expr, known: Boolean) -> Value:
    if isinstance(variance, float):
        return variance**0.5
    is_long = variance.is_Rational and (variance.p * variance.q).bit_length() > 1000
    # SymPy would try to factor the digits.
    return with_signs(sp.Pow(variance, sp.S.Half, evaluate=not is_long), known)


def log_density(values: Floats) -> Floats:
    """Logs, with -inf for every value that is not positive."""
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(values, 0))
