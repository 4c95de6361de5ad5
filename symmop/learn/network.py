"""Learn a whole network from a table."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from symmop.core.columns import Table
from symmop.core.coverage import Coverage
from symmop.core.errors import DataError, ModelError, listed, quoted, unknown
from symmop.core.seeds import Seed
from symmop.core.variables import Variable, by_name
from symmop.learn.data.coding import CodedTable, code_table
from symmop.learn.data.family import Family
from symmop.learn.jobs import ProgressBar, parallel_map, track
from symmop.learn.options import (
    BasisOptions,
    check_densities,
    check_jobs,
    check_spread,
    checked_count,
    fit_rng,
)
from symmop.learn.structure.constraints import Constraints, Edges, Graph, parents_in
from symmop.learn.threads import one_thread
from symmop.mop.fit_report import FitReport
from symmop.mop.spline.basis import Basis
from symmop.mop.spline.tensor_product import Spline
from symmop.network.network import Network

if TYPE_CHECKING:
    from symmop.learn.stacking.select import Model

# A MoP node's size is exponential in its continuous parents; a Gaussian one's is linear.
_DEFAULT_MAX_PARENTS = {"mop": 4, "clg": 10}


@one_thread()
def fit_network(
    table: Table,
    edges: Edges = None,
    family: str = "mop",
    random_state: Seed = None,
    *,
    required: Edges = None,
    forbidden: Edges = None,
    types: Mapping[Variable, str] | None = None,
    max_parents: int | None = None,
    n_jobs: int | None = 1,
    progress: bool | None = None,
) -> Network:
    """Learn a network with a node for each column. Cells may be missing at random.

    ``edges`` lists (parent, child) pairs. With ``None`` they are learned: all of ``required``,
    none of ``forbidden``, at most ``max_parents`` into a node, and never so many that exact
    queries would be refused. ``family`` is ``"mop"``, for densities of any shape, or ``"clg"``.
    ``types`` maps a column to ``"discrete"``, ``"continuous"``, ``"count"`` or ``"mixed"``. A
    progress bar shows on a terminal after two seconds, unless ``progress`` says otherwise.

    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=200)
    >>> table = {"x": x, "y": x**2 + rng.normal(size=200) / 2, "z": rng.normal(size=200)}
    >>> sm.fit_network(table).edges
    [('x', 'y')]
    """
    from tqdm import tqdm

    from symmop.learn.clg import LinearScale, fit_linear_node
    from symmop.learn.gaps.chained import fill_gaps, shared_rows
    from symmop.learn.node import as_node, scales_of
    from symmop.learn.structure.search import learn_linear_parents, learn_parents

    _check_options(family, max_parents, n_jobs)
    if edges is not None and not (required is None and forbidden is None):
        raise ModelError("required and forbidden guide the search; with them, leave edges as None")
    coded = code_table(table, types=types, two_values_discrete=family == "mop")
    for name in [name for name in coded.columns if name not in coded.states]:
        check_spread(name, coded.complete([name])[name])
    _warn_of_row_numbers(coded, by_name(types or {}))
    if edges is None:
        parents = parents_in(required, coded, "required")
    else:
        parents = parents_in(edges, coded, "edges")
    if max_parents is None:
        max_parents = max(_DEFAULT_MAX_PARENTS[family], *map(len, parents.values()))
    banned = parents_in(forbidden, coded, "forbidden")
    rules = Constraints(max_parents, family == "clg", parents, banned)
    rules.check(coded.states)

    rng = fit_rng(random_state)
    _require_shared_rows(coded, parents)
    has_values = np.any([coded.present([name]) for name in coded.columns], axis=0)
    observed = coded.take(has_values).shuffle(rng)
    filled = fill_gaps(observed, rng)
    declared = by_name(types or {})
    shared, dropped = shared_rows(observed), coded.rows - observed.rows
    hidden = None if progress is None else not progress
    with tqdm(desc="learning", total=0, disable=hidden, delay=0 if progress else 2) as bar:
        if rules.gaussian:
            numbers = {name: c for name, c in coded.columns.items() if name not in coded.states}
            check_densities(numbers, declared, "family 'clg'", "family 'mop'")
            linear = {name: LinearScale.of(name, filled.columns[name]) for name in numbers}
            if edges is None:
                parents = learn_linear_parents(filled, linear, rules, shared)
            families = [Family.of(filled, name, parents[name], {}) for name in parents]
            reports = _reports(family, observed, parents, dropped)
            nodes = map(partial(fit_linear_node, linear), families, reports)
            return Network(track(nodes, len(families), bar))
        scales = scales_of(filled, BasisOptions(types=declared))
        if edges is None:
            parents = learn_parents(filled, scales, rules, shared, bar)
        families = [Family.of(filled, name, parents[name], scales) for name in parents]
        reports = _reports(family, observed, parents, dropped)
        splines = fit_splines(families, BasisOptions(), n_jobs, bar, edges is not None)
    return Network(map(as_node, splines, families, reports))


def fit_splines(
    families: Sequence[Family],
    options: BasisOptions,
    n_jobs: int | None = 1,
    bar: ProgressBar | None = None,
    prefer_chains: bool = False,
) -> list[Spline]:
    """A proper spline for each family of a network, with one basis for each variable.

    The bases are kept coarse enough for exact queries, wherever the edges allow that. A family
    too large for a tensor gets a chain; with ``prefer_chains``, so does any that it suits.
    """
    from symmop.learn.stacking.select import fit_model
    from symmop.learn.stacking.shared_bases import needs_chain, shared_bases

    tensors = [family for family in families if not needs_chain(family)]
    parents = {family.child: family.parents for family in families}
    fitted = list(track(parallel_map(fit_model, tensors, n_jobs=n_jobs), len(tensors), bar))
    bases = shared_bases(fitted, options, parents)
    models = dict(zip(tensors, fitted, strict=True))
    finish = partial(_spline_of, bases, options, prefer_chains)
    splines = parallel_map(finish, families, map(models.get, families), n_jobs=n_jobs)
    return list(track(splines, len(families), bar))


def _spline_of(
    bases: Mapping[str, Basis],
    options: BasisOptions,
    prefer_chains: bool,
    family: Family,
    model: Model | None,
) -> Spline:
    from symmop.learn.node import fit_latent_chain, tensor_or_chain
    from symmop.learn.stacking.compile import compile_model

    if model is None:
        return fit_latent_chain(family, options)
    spline = compile_model(model, family, bases)
    return tensor_or_chain(spline, model, family, options) if prefer_chains else spline


def _require_shared_rows(table: CodedTable, parents: Graph) -> None:
    for pair in ([child, parent] for child in parents for parent in parents[child]):
        if not table.present(pair).any():
            raise DataError(
                f"no row has a value in each of the columns {listed(pair)}, so the "
                "table says nothing of the edge between them; leave that edge out"
            )


def _reports(method: str, table: CodedTable, parents: Graph, dropped: int) -> list[FitReport]:
    """For each node, its rows that had no gap, and the range that its variables covered."""
    numeric = (name for name in table.columns if name not in table.states)
    coverage = {name: list(Coverage.of(table.complete([name])[name])) for name in numeric}
    reports = []
    for names in ([child, *own] for child, own in parents.items()):
        details = {
            "rows_complete": int(np.count_nonzero(table.present(names))),
            "coverage": {name: coverage[name] for name in names if name in coverage},
        }
        reports.append(FitReport(method, table.rows, dropped, details=details))
    return reports


def _check_options(family: str, max_parents: int | None, n_jobs: int | None) -> None:
    if not isinstance(family, str) or family not in _DEFAULT_MAX_PARENTS:
        raise ModelError(unknown("family", family, _DEFAULT_MAX_PARENTS))
    if max_parents is not None:
        checked_count(max_parents, "max_parents", least=0)
    check_jobs(n_jobs)


def _warn_of_row_numbers(table: CodedTable, declared: Collection[str]) -> None:
    for name, cells in table.columns.items():
        may_be = name not in declared and table.rows > 20 and (cells[0] - cells[1]) % 1 == 0
        if may_be and np.ptp(cells) == table.rows - 1 and (np.diff(np.sort(cells)) == 1).all():
            warnings.warn(
                f"column {quoted(name)} looks like an identifier, since it numbers the rows; "
                f"leave it out, or say types={{{quoted(name)}: 'continuous'}}",
                stacklevel=4,
            )
