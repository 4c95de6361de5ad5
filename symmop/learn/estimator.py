"""`fit_conditional` as a scikit-learn estimator. It needs the extra ``symmop[sklearn]``."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from symmop.core.columns import (
    Columns,
    Floats,
    Indices,
    Table,
    column_names,
    discrete_column,
    flat_columns,
    is_discrete,
    numeric_column,
)
from symmop.core.distribution import log_density
from symmop.core.errors import DataError, ModelError, quoted
from symmop.core.limits import require
from symmop.core.seeds import Seed, generator
from symmop.core.states import match_state
from symmop.core.variables import name_of
from symmop.learn.data.support import indistinct
from symmop.learn.fit import fit_conditional
from symmop.learn.options import Ends
from symmop.mop.conditional import Conditional
from symmop.mop.lines import Atoms, Lines
from symmop.mop.spline.tensor_product import Core, Spline

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils import Tags
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d
except ImportError as error:
    error.msg = "the estimator needs scikit-learn 1.6 or later, or symmop's extra 'sklearn'"
    raise


class _CellTypeError(DataError, TypeError):
    """A cell that is neither text nor a number, for which scikit-learn expects a TypeError."""


class _Cases(NamedTuple):
    """Rows of parents. Case i stands for the row `rows[i]` of X with probability `weights[i]`."""

    table: Columns
    rows: Indices
    weights: Floats

    def average(self, values: Floats) -> Floats:
        """For each row of X, the weighted mean of the values of its cases."""
        return np.bincount(self.rows, self.weights * values).astype(float)


class ConditionalDensityEstimator(RegressorMixin, BaseEstimator):
    """The density of a numeric target y given the features X, for pipelines and cross-validation.

    The parameters are those of `fit_conditional`. In ``pieces``, ``domain`` and ``types``, the
    columns of an array are called ``"x0"``, ``"x1"``, ..., and an unnamed target ``"y"``.
    After `fit`, ``conditional_`` is the exact `Conditional`. A feature that is constant in
    training is left out of it. A category that training never saw gets a warning, and the average
    of the known ones, weighted by their frequencies.

    >>> from sklearn.model_selection import cross_val_score
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 1))
    >>> y = rng.normal(X[:, 0])
    >>> round(float(cross_val_score(sm.ConditionalDensityEstimator(), X, y, cv=3).mean()), 1)
    -1.4
    """

    conditional_: Conditional

    def __init__(
        self,
        method: str = "auto",
        order: int | None = None,
        pieces: Mapping[str, int] | int | None = None,
        domain: Mapping[str, Ends] | None = None,
        random_state: Seed = None,
        types: Mapping[str, str] | None = None,
    ) -> None:
        self.method = method
        self.order = order
        self.pieces = pieces
        self.domain = domain
        self.random_state = random_state
        self.types = types

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.regressor_tags.poor_score = True  # The bar for a good score is set for R².
        return tags

    def fit(self, X: Table, y: ArrayLike) -> ConditionalDensityEstimator:
        """Learn f(y | X). Text and categorical columns of a DataFrame are discrete parents."""
        features = _features(X, least_rows=2)
        label = getattr(y, "name", None)
        child = label if label and isinstance(label, str) else "y"
        while child in features:
            child += "_"
        table = {child: _target(y, features), **features}
        # A target of two values is refused unless its type is given, and here it must be a number.
        target = np.unique(table[child])
        kind = {child: "mixed"} if np.count_nonzero(~np.isnan(target)) == 2 else {}
        options = self.get_params() | {"types": {**kind, **(self.types or {})}}
        parents = _varying_features(table, child, options["types"])
        constant = features.keys() - set(parents)
        for option in ("pieces", "domain"):
            if isinstance(given := options[option], Mapping):
                options[option] = {k: v for k, v in given.items() if name_of(k) not in constant}
        conditional = fit_conditional(table, child, parents, **options)
        if not isinstance(conditional, Conditional):
            raise ModelError(f"the target {quoted(child)} must be continuous, to have a density")
        self.conditional_, self.n_features_in_ = conditional, len(features)
        self._names, self._frequencies = tuple(features), {}
        for name, states in conditional.parent_states.items():
            codes = discrete_column(table, name, states)[0]
            self._frequencies[name] = np.bincount(codes[codes >= 0]) / (codes >= 0).sum()
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.array(list(features), dtype=object)
        return self

    def score_samples(self, X: Table, y: ArrayLike | None = None) -> Floats:
        """log f(y | X) at each row, or NaN if a cell is missing. By default y is `predict(X)`.

        Where y is on a point mass, as a count always is, this is a log probability.
        """
        features = self._named_features(X)
        cases = self._cases(features)
        values = cases.average(self._means(cases)) if y is None else _target(y, features)
        table = {**cases.table, self.conditional_.name: values[cases.rows]}
        return log_density(cases.average(self.conditional_.pdf(table)))

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean of log f(y | X) over the complete rows, in nats. Higher is better."""
        scores = self.score_samples(X, y)
        weights = np.ones(len(scores)) if sample_weight is None else np.asarray(sample_weight)
        kept = ~np.isnan(scores) & (weights != 0)
        return float(np.average(scores[kept], weights=weights[kept])) if kept.any() else np.nan

    def predict(self, X: Table) -> Floats:
        """The mean of y given each row; NaN at a row with a missing cell."""
        cases = self._cases(self._named_features(X))
        return cases.average(self._means(cases))

    def sample(self, X: Table, random_state: Seed = None) -> Floats:
        """One draw of y for each row."""
        cases, rng = self._cases(self._named_features(X)), generator(random_state)
        draws = self.conditional_.rvs(cases.table, rng)
        # Of independent exponential clocks, each rings first in proportion to its rate.
        order = np.lexsort((rng.exponential(1 / cases.weights), cases.rows))
        return draws[order[np.unique(cases.rows, return_index=True)[1]]]

    def _means(self, cases: _Cases) -> Floats:
        model = self.conditional_
        columns, _ = flat_columns(cases.table, model.parents, model.parent_states)
        if model.spline is not None and model.is_proper:
            return _spline_means(model.spline, model.name, model.places(columns), model.lines)
        # The paper's methods need not have mass 1, so the mean is a ratio of two integrals.
        child = model.mop.variables[0]
        moment, mass = (
            mop.integrate(child).lambdify()(*columns.values())
            for mop in (model.mop * child, model.mop)
        )
        return np.divide(moment, mass, out=np.full(len(cases.rows), np.nan), where=mass > 0)

    def _named_features(self, X: Table) -> dict[str, ArrayLike]:
        """The columns of X under the fitted names: by name if both have names, else in order."""
        check_is_fitted(self)
        features = _features(X, least_rows=0)
        if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            return features
        if len(features) != self.n_features_in_:
            raise DataError(
                f"X has {len(features)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return dict(zip(self._names, features.values(), strict=True))

    def _cases(self, features: Mapping[str, ArrayLike]) -> _Cases:
        """Each row as one case. One with a new category becomes a case for each known category."""
        model, count = self.conditional_, _count(features)
        rows, weights = np.arange(count), np.ones(count)
        table: dict[str, NDArray[Any]] = {
            n: numeric_column(features, n) for n in model.continuous_parents
        }
        for name, states in model.parent_states.items():
            codes = _codes(features, name, states)[rows]
            copies = np.where(codes == len(states), len(states), 1)
            require("tensor_cells", copies.sum(), "the average over new categories")
            source = np.repeat(np.arange(len(rows)), copies)
            table = {other: column[source] for other, column in table.items()}
            rows, weights, codes = rows[source], weights[source], codes[source]
            is_new = codes == len(states)
            codes[is_new] = np.arange(is_new.sum()) % len(states)
            weights[is_new] *= self._frequencies[name][codes[is_new]]
            table[name] = np.array([*states, None], dtype=object)[codes]
        # With no parents, a column that is not read gives the number of rows.
        return _Cases(table or {model.name: weights}, rows, weights)


def _codes(features: Mapping[str, ArrayLike], name: str, states: tuple[str, ...]) -> Indices:
    """Indices into the states, with -1 for a gap and ``len(states)`` for a new category."""

    def code(label: str) -> int:
        try:
            return states.index(match_state(label, states, name, DataError))
        except DataError as error:
            warnings.warn(f"{error} (its rows get the average of the known states)", stacklevel=2)
            return len(states)

    positions, labels = discrete_column(features, name)
    return np.array([*map(code, labels), -1])[positions]


def _varying_features(table: Table, child: str, types: Mapping[str, str]) -> list[str]:
    """The features that take more than one value in the rows which a fit can use."""

    def numbers(name: str) -> Floats:
        if types[name] == "discrete" if name in types else is_discrete(table, name):
            codes = discrete_column(table, name)[0]
            return np.where(codes < 0, np.nan, codes)
        return numeric_column(table, name)

    def varies(values: Floats) -> bool:
        if np.isinf(values).any():
            return True  # The fit reports that cell.
        return len(values) > 0 and not indistinct(values.min(), values.max())

    # The gaps of a constant feature cost no rows, so those features go first.
    columns = {name: numbers(name) for name in table}
    names = [name for name, v in columns.items() if name != child and varies(v[~np.isnan(v)])]
    complete = ~np.isnan([columns[name] for name in (child, *names)]).any(axis=0)
    return [name for name in names if varies(columns[name][complete]) or not complete.any()]


@contextmanager
def _as_data_error(advice: str = "") -> Iterator[None]:
    """Keep the words of scikit-learn's checks, which its users and its tests know."""
    try:
        yield
    except ValueError as error:
        raise DataError(f"{advice}{error}") from None


def _features(X: Table, least_rows: int) -> dict[str, ArrayLike]:
    if hasattr(X, "columns") and (names := column_names(X)):
        for name in names:
            if names.count(name) > 1:
                raise DataError(f"X has {names.count(name)} columns named {quoted(name)}")
        return {name: X[key] for name, key in zip(names, X.columns, strict=True)}
    with _as_data_error():
        array = check_array(
            X.toarray() if hasattr(X, "toarray") else np.asarray(X),
            dtype=None,
            ensure_all_finite=False,
            ensure_min_samples=least_rows,
        )
    for cell in array.flat if array.dtype == object else ():
        if isinstance(cell, Mapping | list | set):
            raise _CellTypeError(
                f"each cell of the X argument must be a string or a number, not {quoted(cell)}"
            )
    return {f"x{index}": column for index, column in enumerate(array.T)}


def _count(features: Mapping[str, ArrayLike]) -> int:
    return np.shape(next(iter(features.values())))[0]


def _target(y: ArrayLike, features: Mapping[str, ArrayLike]) -> Floats:
    """The targets as floats. As everywhere in scikit-learn, they pair with X by position."""
    with _as_data_error("y needs one number for each row of X: "):
        values = numeric_column({"y": column_or_1d(y, warn=True)}, "y")
    if len(values) != _count(features):
        raise DataError(f"y has {len(values)} values, and X has {_count(features)} rows")
    return values


def _spline_means(spline: Spline, child: str, columns: Columns, lines: Lines) -> Floats:
    """Put each D_i's mean in its place. The mean of a B-spline is the mean of its knots."""
    basis = spline.bases[child]
    knots, span = basis.knot_vector, basis.order + 1
    centres = [sum(knots[i : i + span]) / span for i in range(basis.size)]
    if isinstance(line := lines.get(child), Atoms):
        centres[: len(line.atoms) * basis.order] = np.repeat(line.atoms, basis.order)
    means = Core.of([-1], centres)
    cores = [*(core.take(child, slice(None), -1) for core in spline.cores), means]
    bases = {name: other for name, other in spline.bases.items() if name != child}
    # A missing state has the code -1. It is looked up as state 0, and its row blanked.
    known = {name: np.maximum(columns[name], 0) for name in spline.states}
    values = Spline(bases, cores, spline.states).evaluate({**columns, **known})
    # Outside a domain that was given there is no density, and so no mean.
    missing = [columns[name] < 0 for name in spline.states]
    missing += [other.design(columns[name])[1].sum(axis=1) == 0 for name, other in bases.items()]
    return np.where(np.any(missing, axis=0), np.nan, values)
