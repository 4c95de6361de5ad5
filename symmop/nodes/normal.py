"""Conditional linear Gaussian nodes."""

import copy
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import sympy as sp

from symmop.core.boxes import LINE
from symmop.core.columns import Columns, Floats, Table, flat_columns
from symmop.core.derivation.steps import Cases
from symmop.core.display.latex import latex, latex_name
from symmop.core.display.plottable import Plottable
from symmop.core.display.tables import cases_latex
from symmop.core.display.text import plain_name, text
from symmop.core.errors import ModelError, quoted
from symmop.core.intervals import decide_sign
from symmop.core.numbers import exact, to_float
from symmop.core.seeds import Seed, generator
from symmop.core.states import Setting, given_text, row_groups, states_in
from symmop.core.variables import Variable, name_of, names_of
from symmop.gaussian.weight_expr import square_root
from symmop.mop.fit_report import FitReport
from symmop.mop.storage import Domain
from symmop.nodes.answers import RootAnswers
from symmop.nodes.node import Node, heading, never_estimated
from symmop.nodes.rows import complete_rows, flatten_rows, keyed_rows


class _CallError(ModelError, TypeError):
    """A call whose arguments could mean two things."""


@dataclass(frozen=True)
class LinearGaussian:
    """N(intercept + Σ coefficients[z]·z, variance), in exact numbers. Variance 0 is a point."""

    intercept: sp.Expr
    coefficients: Mapping[str, sp.Expr]
    variance: sp.Expr

    @property
    def mean(self) -> sp.Expr:
        """The mean, as an expression in the continuous parents."""
        return self.intercept + sum(c * sp.Symbol(z) for z, c in self.coefficients.items())

    def density(self, child: str) -> sp.Expr:
        """The density of ``child``, as it is written in a textbook."""
        residual = sp.Symbol(child) - self.mean
        if self.variance == 0:
            return sp.DiracDelta(residual)
        return sp.exp(-(residual**2) / (2 * self.variance)) / square_root(2 * sp.pi * self.variance)


class Normal(RootAnswers, Plottable):
    """A continuous node, N(α(d) + β(d)ᵀz, v(d)) given discrete parents d and continuous ones z.

    ``mean`` is linear in the symbols of the continuous parents. The spread is ``variance`` or
    ``sd``. Each may be a mapping from a state of the discrete parent, or from a tuple of states
    in the order of ``given``. Any parameter may hold other symbols too.

    >>> w = sp.Symbol("W")
    >>> node = sm.Normal("T", given=["S", "W"], mean={0: -w, 1: w}, sd=2)
    >>> node.rows[("0",)]
    LinearGaussian(intercept=0, coefficients={'W': -1}, variance=4)
    """

    is_proper = True
    states: tuple[str, ...] = ()
    support = LINE
    fit: FitReport | None = None

    def __init__(
        self,
        name: Variable,
        *unnamed: object,
        given: Variable | Iterable[Variable] | None = None,
        mean: object = None,
        variance: object = None,
        sd: object = None,
    ) -> None:
        name, parents = name_of(name), names_of(given)
        if unnamed or mean is None or (variance is None) == (sd is None):
            raise _CallError(
                f"Normal({quoted(name)}, ...) needs mean= and one spread, by name: say sd= or "
                "variance=, since a bare number could be either"
            )
        kind, spread = ("sd", sd) if variance is None else ("variance", variance)
        typed = keyed_rows(name, flatten_rows(mean))
        spreads = keyed_rows(name, flatten_rows(spread))
        means = {k: exact(m, f"mean of {quoted(name)}", names=parents) for k, m in typed.items()}
        in_mean = {found.name for value in means.values() for found in value.free_symbols}
        settings = list(dict.fromkeys(key for key in (*means, *spreads) if key)) or [()]
        discrete = [parent for parent in parents if parent not in in_mean][: len(settings[0])]
        if any(len(setting) != len(discrete) for setting in settings):
            raise ModelError(
                f"the mean and {kind} of {quoted(name)} must be keyed by one state of each "
                f"discrete parent, but given= is {quoted(list(parents))}"
            )
        unused = {p.casefold(): p for p in parents if p not in in_mean and p not in discrete}
        for found in sorted(in_mean.difference(parents)):
            if found.casefold() in unused:
                raise ModelError(
                    f"the mean of {quoted(name)} holds {quoted(found)}, but its parent is "
                    f"spelt {quoted(unused[found.casefold()])}"
                )
        rows = {}
        for setting in settings:
            place = f"of {quoted(name)}{given_text(discrete, setting)}"
            center, width = (table.get(setting, table.get(())) for table in (means, spreads))
            if center is None or width is None:
                raise ModelError(f"the row for the mean or the {kind} {place} is missing")
            width = _spread(exact(width, f"{kind} {place}", names=parents), f"{kind} {place}")
            linear = _linear(center, parents, f"mean {place}")
            rows[setting] = LinearGaussian(*linear, width**2 if kind == "sd" else width)
        self._fill(name, parents, tuple(discrete), rows)

    @classmethod
    def from_rows(
        cls,
        name: str,
        parents: Iterable[str],
        discrete_parents: Iterable[str],
        rows: Mapping[Setting, LinearGaussian | None],
        fit: FitReport | None = None,
    ) -> "Normal":
        """A node from one exact row per setting; ``None`` marks a row never estimated."""
        node = cls.__new__(cls)
        node.fit = fit
        node._fill(name_of(name), names_of(parents), tuple(discrete_parents), dict(rows))
        return node

    def _fill(
        self,
        name: str,
        parents: tuple[str, ...],
        discrete: tuple[str, ...],
        rows: Mapping[Setting, LinearGaussian | None],
    ) -> None:
        self.name, self.parents, self.rows = name, parents, rows
        self.discrete_parents = discrete
        self.continuous_parents = tuple(parent for parent in parents if parent not in discrete)
        self.parent_states = states_in(discrete, rows)
        if not rows:
            raise ModelError(f"the table of {quoted(name)} is missing its rows")
        for setting, row in rows.items():
            if row is not None and not (row.variance.is_Rational and row.variance.p >= 0):
                _spread(row.variance, f"variance of {quoted(name)}{given_text(discrete, setting)}")

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        """The symbols among the parameters."""
        rows = filter(None, self.rows.values())
        values = (v for r in rows for v in (r.intercept, r.variance, *r.coefficients.values()))
        return {found for value in values if not value.is_Rational for found in value.free_symbols}

    @property
    def domain(self) -> Domain:
        """Empty, since the node is defined for every value of its parents."""
        return {}

    def bind(self, parents: Mapping[str, Node]) -> "Normal":
        """This node, checked against its parents, with a row for each of their settings."""
        states = {name: parent.states for name, parent in parents.items() if parent.states}
        used = {z for row in self.rows.values() if row is not None for z in row.coefficients}
        for parent in sorted(used - (parents.keys() - states.keys())):
            raise ModelError(
                f"the mean of {quoted(self.name)} uses {quoted(parent)} as a number, but that is "
                "not a continuous parent; for a discrete one, give a mean for each state"
            )
        rows = complete_rows(self.name, self.rows, states)
        if tuple(states) == self.discrete_parents and list(rows) == list(self.rows):
            return self
        bound = copy.copy(self)
        bound._fill(self.name, self.parents, tuple(states), rows)
        return bound

    def as_cases(self) -> Cases:
        """The density for each setting of the discrete parents that has been estimated."""
        rows = {key: row.density(self.name) for key, row in self.rows.items() if row is not None}
        return Cases(self.discrete_parents, rows)

    def moments(self, columns: Columns, size: int) -> tuple[Floats, Floats]:
        """The mean and the variance in floats, at each of `size` rows.

        `columns` has a flat array for each parent, with states given by their index. A row with a
        missing cell gives NaN.
        """
        mean, variance = np.full(size, np.nan), np.full(size, np.nan)
        for setting, group in row_groups(self.parent_states, columns, size):
            row = self.rows.get(setting)
            if row is None:
                raise never_estimated(self, setting)
            slopes = (to_float(c) * columns[z][group] for z, c in row.coefficients.items())
            mean[group] = to_float(row.intercept) + sum(slopes)
            variance[group] = to_float(row.variance)
        return mean, variance

    def logpdf(self, table: Table) -> Floats:
        """The log density of the child at each row. A point mass counts with its probability."""
        columns, shape = flat_columns(table, [self.name, *self.parents], self.parent_states)
        mean, variance = self.moments(columns, math.prod(shape))
        child = columns[self.name]
        with np.errstate(divide="ignore", invalid="ignore"):
            spread = -((child - mean) ** 2 / variance + np.log(2 * np.pi * variance)) / 2
            point = np.log(np.isclose(child, mean, rtol=1e-12, atol=0) + 0 * (child - mean))
        return np.where(variance == 0, point, spread).reshape(shape)

    def pdf(self, table: Table) -> Floats:
        """The density of the child at each row."""
        return np.exp(self.logpdf(table))

    def rvs(self, table: Table, random_state: Seed = None) -> Floats:
        """One draw of the child for each row of the parents."""
        columns, shape = flat_columns(table, self.parents, self.parent_states)
        mean, variance = self.moments(columns, math.prod(shape))
        noise = generator(random_state).standard_normal(mean.size)
        return (mean + np.sqrt(variance) * noise).reshape(shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Normal) and {**vars(self), "fit": 0} == {**vars(other), "fit": 0}

    def __hash__(self) -> int:
        return hash((self.name, self.parents))

    def __repr__(self) -> str:
        return f"<Normal {plain_name(heading(self))}>"

    def _repr_latex_(self) -> str:
        def law(row: LinearGaussian | None) -> str:
            if row is None:
                return r"\text{not estimated}"
            return rf"\mathcal{{N}}\left({latex(row.mean)},\ {latex(row.variance)}\right)"

        table = cases_latex(Cases(self.discrete_parents, self.rows), law)
        return rf"$\displaystyle {latex_name(self.name)} \sim {table}$"


def _spread(value: sp.Expr, what: str) -> sp.Expr:
    if decide_sign(value) == -1 or value.is_negative:
        raise ModelError(f"{what} is {text(value)}; it must be positive, or 0 for a point mass")
    return value


def _linear(
    mean: sp.Expr, parents: tuple[str, ...], what: str
) -> tuple[sp.Expr, dict[str, sp.Expr]]:
    """The intercept and the slopes of a mean that is linear in the parents."""
    found = {symbol.name: symbol for symbol in mean.free_symbols}
    symbols = [found[parent] for parent in parents if parent in found]
    slopes = {z.name: sp.diff(mean, z) for z in symbols}
    slopes = {z: sp.expand(slope) if slope.has(*symbols) else slope for z, slope in slopes.items()}
    if any(slope.has(*symbols) for slope in slopes.values()) or mean.has(sp.Piecewise):
        raise ModelError(f"{what} is {text(mean)}; it must be linear in the continuous parents")
    intercept = mean.xreplace(dict.fromkeys(symbols, sp.S.Zero))
    return intercept, {z: slope for z, slope in slopes.items() if slope != 0}
