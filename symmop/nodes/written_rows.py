"""A written node at the rows of a table: its log densities, and its draws."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from symmop.core.columns import Floats, Table, flat_columns
from symmop.core.errors import ModelError, quoted
from symmop.core.numbers import to_float
from symmop.core.seeds import Seed, generator
from symmop.core.state_values import has_numbers, state_value, state_values
from symmop.core.states import decode, row_groups
from symmop.nodes.floats import Values, evaluate, log_density
from symmop.nodes.formulas import (
    settle,
)
from symmop.nodes.laws import (
    Law,
    TypedLaw,
)

if TYPE_CHECKING:
    from symmop.nodes.written import Written


def _groups(
    node: Written, columns: Mapping[str, np.ndarray], size: int
) -> Iterator[tuple[NDArray[np.intp], sp.Expr, Values]]:
    """Sets of complete rows that share a formula, each with it and its parents as floats."""
    fixed = sp.Tuple(*node.formula.atoms(TypedLaw), *_whole_parameters(node.formula))
    keyed = {
        name: states
        for name, states in node.parent_states.items()
        if not has_numbers(states) or sp.Symbol(name) in fixed.free_symbols
    }
    values = {"": np.zeros(size)}
    for name in (name for name in node.parents if name not in keyed):
        states = node.parent_states.get(name)
        values[name] = _numbers(states)[columns[name]] if states else columns[name]
    is_complete = np.isnan([*values.values()]).sum(axis=0) == 0
    for setting, group in row_groups(keyed, columns, size):
        group = group[is_complete[group]]
        formula = settle(node.formula, state_values(keyed, setting))
        yield group, formula, {name: column[group] for name, column in values.items()}


def written_logpdf(node: Written, table: Table) -> Floats:
    """The log density of each row. A point mass counts with its probability."""
    states = {**node.parent_states, **({node.name: node.states} if node.states else {})}
    columns, shape = flat_columns(table, [node.name, *node.parents], states)
    own = _numbers(node.states)[columns[node.name]] if node.states else columns[node.name]
    logs = np.full(own.size, np.nan)
    for group, formula, values in _groups(node, columns, own.size):
        try:
            logs[group] = log_density(formula, own[group], values)
        except ModelError as error:
            raise ModelError(f"the density of {quoted(node.name)}: {error}") from None
    return np.where(np.isnan(own), np.nan, logs).reshape(shape)


def written_rvs(node: Written, table: Table, random_state: Seed = None) -> np.ndarray:
    """One draw for each row of the parents."""
    columns, shape = flat_columns(table, node.parents, node.parent_states)
    rng, drawn = generator(random_state), np.full(math.prod(shape), np.nan)
    for group, formula, values in _groups(node, columns, drawn.size):
        drawn[group] = evaluate(formula, values, rng)
    if not node.states:
        return drawn.reshape(shape)
    found, codes = np.unique(drawn, return_inverse=True)
    nearest = abs(found[:, None] - _numbers(node.states)[:-1]).argmin(axis=1)
    nearest[np.isnan(found)] = -1
    return decode(nearest[codes], node.states).reshape(shape)


def _numbers(states: Sequence[str]) -> Floats:
    """The states as floats, and last a NaN for the code of a missing cell."""
    return np.array([*(to_float(state_value(state)) for state in states), np.nan])


def _whole_parameters(formula: sp.Expr) -> Iterator[sp.Expr]:
    return (law.args[index] for law in formula.atoms(Law) for index, _ in law.whole.values())
