"""Learn a density or a conditional density from a table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from symmop.core.columns import Table, column_names
from symmop.core.errors import DataError, ModelError, listed, quoted, unknown
from symmop.core.seeds import Seed
from symmop.core.variables import Variable, by_name, name_of, names_of
from symmop.learn import options
from symmop.learn.data.coding import CodedTable, code_table
from symmop.learn.data.transforms import ColumnScale
from symmop.learn.options import BasisOptions, Ends, Pieces
from symmop.learn.threads import one_thread
from symmop.mop.collapse import MixedJoint, collapse
from symmop.mop.conditional import Conditional
from symmop.mop.density import Density
from symmop.mop.lines import Lattice
from symmop.mop.mixed import MixedDistribution
from symmop.mop.mop import MoP
from symmop.nodes.categorical import Categorical

_KNOTS = ("equal", "quantile")


@one_thread()
def fit_density(
    table: Table,
    columns: Variable | Iterable[Variable] | None = None,
    method: str = "auto",
    order: int | None = None,
    pieces: Pieces = None,
    domain: Mapping[Variable, Ends] | Ends | None = None,
    random_state: Seed = None,
    *,
    knots: str = "equal",
    max_order: int | None = None,
    max_pieces: Pieces = None,
    types: Mapping[Variable, str] | None = None,
) -> Density | MixedDistribution | MixedJoint:
    """Learn the joint density of numeric columns, or of all: f(x) = Σ_i a_i D_i(x), exactly.

    The D_i are B-splines of mass 1, or products of them. ``method`` is ``"auto"`` (also called
    ``"penalized"``) for smoothed weights, or ``"ml"`` for the paper's maximum likelihood with
    Algorithm 4. A bare list or array stands for a column ``"x"``. The other arguments are those
    of `fit_conditional`. With counts or heavy ties, the result is a `MixedDistribution`, or a
    `MixedJoint` of several columns.

    >>> waits = {"wait": np.random.default_rng(0).exponential(size=500)}
    >>> d = sm.fit_density(waits, "wait")
    >>> d.support()[0], d.mop.integrate(), round(float(d.mean()), 1)
    (0, 1, 1.1)
    """
    from symmop.learn.joint import fit_joint
    from symmop.learn.node import scales_of
    from symmop.learn.paper_methods.bic_search import fit_ml

    method = _checked_method(method, ["ml"], "for a density")
    table = _as_table(table)
    if columns is not None and not isinstance(columns, str) and isinstance(columns, Iterable):
        columns = list(columns)
    names = names_of(column_names(table) if columns is None else columns, DataError)
    if not names:
        raise DataError("name at least one column to fit")
    coded = code_table(table, names, types)
    fixed = _checked_options(coded, method, order, pieces, domain, knots, max_order, max_pieces)
    fixed = replace(fixed, types=by_name(types or {}))
    data, report = options.usable_rows(coded, fixed.domain, method)
    options.refuse_two_values(data, names, {*coded.states, *fixed.types})
    _refuse_discrete(coded, "a density", "fit_conditional and fit_network take")
    if method == "ml":
        options.check_densities(data, fixed.types, "method 'ml'", "method 'auto'")
        return fit_ml(data, fixed, report)
    scales = scales_of(CodedTable(data, {}), fixed)
    spline, report = fit_joint(data, scales, fixed, report, options.fit_rng(random_state))
    variables = columns if isinstance(columns, list) else [columns] if columns else names
    lines = {name: scale.line for name, scale in scales.items() if scale.line}
    return collapse(Density.trusted(MoP.from_spline(spline, *variables), fit=report), lines)


@one_thread()
def fit_conditional(
    table: Table,
    child: Variable,
    parents: Variable | Iterable[Variable] | None = None,
    method: str = "auto",
    order: int | None = None,
    pieces: Pieces = None,
    domain: Mapping[Variable, Ends] | None = None,
    random_state: Seed = None,
    *,
    knots: str = "equal",
    max_order: int | None = None,
    max_pieces: Pieces = None,
    types: Mapping[Variable, str] | None = None,
    **sampler: Any,
) -> Conditional | Categorical:
    """Learn the child given its parents: a `Conditional`, or a `Categorical` if it is discrete.

    The default, ``"auto"``, is f(x | y) = Σ_j N_j(y) Σ_i a_ij D_i(x), with mass exactly 1 for
    every y. It uses P-splines for at most one parent if no column is discrete, and otherwise
    stacking, or a latent chain for many parents. ``"penalized"`` is a synonym of ``"auto"``.

    The methods of Varando et al. (2015) are ``"sampling"`` (Algorithm 1), ``"taylor"`` and
    ``"lagrange"`` (Algorithm 3), and ``"motbf"``. Algorithm 3 may go negative, and with
    ``"lagrange"`` ``order`` is that of the joint, while the result has a higher degree. Only these
    methods take ``knots`` (``"equal"`` or ``"quantile"``) and the bounds ``max_order`` and
    ``max_pieces``. Only ``"sampling"`` takes ``proposal_variance``, ``burn_in`` and ``thinning``.

    ``order`` is the degree plus 1. ``pieces`` maps names to counts, and ``domain`` to pairs
    (low, high); whatever is left out is chosen. ``types`` maps a column to ``"discrete"``,
    ``"continuous"``, ``"count"`` or ``"mixed"``; by default counts and heavy ties get point masses.
    Rows with a missing value, or outside a given domain, are left out and
    counted in ``rows_dropped``.

    >>> rng = np.random.default_rng(0)
    >>> y = rng.normal(size=500)
    >>> c = sm.fit_conditional({"x": rng.normal(y), "y": y}, "x", ["y"])
    >>> c.is_proper, round(float(c.given({"y": 1}).mean()))
    (True, 1)
    """
    from symmop.learn.node import fit_node, scales_of
    from symmop.learn.paper_methods.interpolation import fit_lagrange, fit_taylor
    from symmop.learn.paper_methods.motbf import fit_motbf
    from symmop.learn.paper_methods.sampling import fit_sampling
    from symmop.learn.pspline.column import Column
    from symmop.learn.pspline.fit import fit_column

    method = _checked_method(
        method, ["sampling", "taylor", "lagrange", "motbf"], "for a conditional"
    )
    name, given = name_of(child), names_of(parents, DataError)
    if name in given:
        raise DataError(f"{quoted(name)} is the child, so it cannot also be a parent")
    own = ("proposal_variance", "burn_in", "thinning") if method == "sampling" else ()
    for option in sampler.keys() - own:
        known = (*own, "order", "pieces", "domain", "random_state", "knots", "types")
        raise ModelError(unknown("option", option, known, f"for method {quoted(method)}"))
    coded = code_table(table, (name, *given), types)
    fixed = _checked_options(coded, method, order, pieces, domain, knots, max_order, max_pieces)
    fixed = replace(fixed, types=by_name(types or {}))
    data, report = options.usable_rows(coded, fixed.domain, method)
    options.refuse_two_values(data, [name], {*coded.states, *fixed.types})
    if method == "auto":
        rows = CodedTable(data, coded.states)
        scales, rng = scales_of(rows, fixed), options.fit_rng(random_state)
        if len(given) > 1 or coded.states or scales[name].line or any(map(_jumps, scales.values())):
            return fit_node(rows, name, given, scales, fixed, report, rng)
        fit = fit_column(*(Column.of(n, values, fixed) for n, values in data.items()))
        return Conditional.from_spline(fit.spline(), name, given, fit=fit.describe(report))
    _refuse_discrete(coded, f"method {quoted(method)}", "method 'auto' takes")
    options.check_densities(
        {name: data[name]}, fixed.types, f"method {quoted(method)}", "method 'auto'"
    )
    if method == "sampling":
        return fit_sampling(data, fixed, report, random_state, **sampler)
    fits = {"taylor": fit_taylor, "lagrange": fit_lagrange, "motbf": fit_motbf}
    return fits[method](data, fixed, report)


def _jumps(parent: ColumnScale) -> bool:
    """Whether a child may jump at a tie, which P-splines follow only along a short count."""
    is_short = isinstance(parent.line, Lattice) and parent.width <= 12 * parent.extent.step
    return len(parent.effects) > 0 and not is_short


def _checked_method(method: object, others: Sequence[str], place: str) -> str:
    """The name of the method. "penalized" is a synonym of "auto", and goes no further than here."""
    methods = ("auto", "penalized", *others)
    if not isinstance(method, str) or method not in methods:
        raise ModelError(unknown("method", method, methods, place))
    return "auto" if method == "penalized" else method


def _checked_options(
    table: CodedTable,
    method: str,
    order: int | None,
    pieces: Pieces,
    domain: Mapping[Variable, Ends] | Ends | None,
    knots: str,
    max_order: int | None,
    max_pieces: Pieces,
) -> BasisOptions:
    """Check the arguments that shape the B-splines, and gather them."""
    if not isinstance(knots, str) or knots not in _KNOTS:
        raise ModelError(unknown("kind of knots", knots, _KNOTS))
    numeric = [name for name in table.columns if name not in table.states]
    fixed = BasisOptions(
        options.checked_order(order, "order"),
        options.checked_pieces(pieces, numeric, "pieces"),
        options.checked_domain(domain, numeric),
        knots,
        options.checked_order(max_order, "max_order"),
        options.checked_pieces(max_pieces, list(table.columns), "max_pieces"),
    )
    if method == "auto" and (knots != "equal" or fixed.max_order or fixed.max_pieces):
        raise ModelError(
            "knots, max_order and max_pieces steer the paper's methods, not 'auto'; "
            "fix its size with order and pieces"
        )
    return fixed


def _refuse_discrete(table: CodedTable, what: str, way_out: str) -> None:
    if table.states:
        reason = f"{what} needs numbers; {way_out} categories"
        raise DataError(f"column {listed(table.states)} holds categories, and {reason}")


def _as_table(values: Table) -> Table:
    """A bare list, array or Series of values as a table, under its own name or as ``"x"``."""
    is_bare = isinstance(values, list | tuple) or len(getattr(values, "shape", ())) == 1
    name = getattr(values, "name", None)
    return {"x" if name in (None, "") else str(name): values} if is_bare else values
