"""The joint of some variables and the evidence, in a written model."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import dropwhile

import sympy as sp

from symmop.core.display.text import text
from symmop.core.errors import ModelError, quoted
from symmop.core.piecewise import indicator
from symmop.core.timeout import in_time
from symmop.inference.ordering import connected_parts
from symmop.inference.regions.factors import FactorList
from symmop.inference.regions.point_evidence import limit_of
from symmop.inference.regions.steps import RegionTable
from symmop.inference.regions.summation import UNWATCHED, Watcher, product_of, sum_out, total
from symmop.inference.regions.upstream import Upstream, upstream_parts
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence
from symmop.nodes.joint import JointMember
from symmop.nodes.laws import Law
from symmop.nodes.written import Written
from symmop.regions.closed_form import NoClosedForm
from symmop.regions.function import WAY_OUT, DivergentIntegral
from symmop.regions.near import infinite_density
from symmop.regions.relations import undefined_in


class NotLinear(NoClosedForm):
    """A variable that was to be kept is a nonlinear formula, and so has no factor of its own."""


def joint(
    dag: Dag,
    evidence: Evidence,
    kept: Collection[str] = (),
    weight: sp.Expr = sp.S.One,
    order: Sequence[str] | None = None,
    watch: Watcher = UNWATCHED,
) -> RegionTable:
    """weight · p(kept, evidence), with every other variable summed or integrated out.

    Evidence on a variable such as X + Y is a limit. That is taken as soon as the ancestors of the
    evidence are dealt with, since the question itself must be asked at the very point.
    """
    require_defined(dag, evidence, weight)
    try:
        work = partial(_joint, dag, evidence, kept, weight, order or dag.order, watch)
        if watch.is_recording:  # Writing the working down takes far longer than doing it.
            return in_time(work, "writing this derivation", "verify_seconds")
        return in_time(work, "this question", "region_seconds")
    except DivergentIntegral as error:
        # Densities have mass 1, so without a weight the evidence is to blame.
        if weight == 1 and error.rate is None:
            raise infinite_density() from None
        raise


def _joint(
    dag: Dag,
    evidence: Evidence,
    kept: Collection[str],
    weight: sp.Expr,
    order: Sequence[str] | None,
    watch: Watcher = UNWATCHED,
) -> RegionTable:
    factors, above = FactorList(dag, evidence, weight), dag.ancestral(evidence)
    collapsed, held = set[str](), {*kept, *(order or ())}.difference(watch.bare_counts)
    asked = [*kept, *(symbol.name for symbol in weight.free_symbols)]
    for part in filter(watch.collapses, upstream_parts(dag, evidence, asked)):
        seen = _formulas_outside(dag, part, evidence, kept, weight) if watch is UNWATCHED else ()
        factors.add_joint(part.table(seen), part.evidence)
        collapsed.update(part.dag.variables)
    for name in (name for name in above.topological if name not in collapsed):
        factors.add_node(dag[name], held)
    first = dict(factors.factors)
    factors.leave_limits()
    for name in (name for name in dag.topological if name not in above and name not in collapsed):
        factors.add_node(dag[name], held)
    factors.add_weight(weight)
    if bent := [name for name in kept if name in factors.inlined]:
        raise NotLinear(
            f"{quoted(bent[0])} is not linear in its parents, so it has no joint density with "
            f"other variables here; use prob() or expect(), or {WAY_OUT}"
        )
    watch.start(factors)
    tables, hidden = factors.factors, [name for name in factors.variables if name not in kept]
    if factors.offsets:
        parts = connected_parts({title: table.scope for title, table in first.items()})
        tied = (p for p in parts if any(n in factors.offsets for t in p for n in first[t].scope))
        first = {title: first[title] for part in tied for title in part}
        rest = {title: table for title, table in tables.items() if title not in first}
        needed = {name for table in rest.values() for name in table.scope}
        needed |= watch.waits_for_limit(first.values(), factors.offsets)
        early = [name for name in hidden if name not in needed]
        if order:
            waiting = [*dropwhile(early.__contains__, filter(hidden.__contains__, order))]
            early = [name for name in early if name not in waiting]
        left = sum_out(first, early, order, factors.offsets, watch, factors.counts)
        tables = rest | dict(_limits(left, factors, watch))
    left = sum_out(tables, hidden, order, (), watch, factors.counts)
    return product_of(left.values(), watch)


def _formulas_outside(
    dag: Dag, part: Upstream, evidence: Evidence, kept: Collection[str], weight: sp.Expr
) -> list[sp.Basic]:
    """All that the rest of a question sees of a part. A variable that is needed whole is bare."""
    formulas, whole = [weight], [*kept, *(n for n in evidence if n not in part.evidence)]
    for node in (node for node in dag if node.name not in part.dag):
        if isinstance(node, Written) and not isinstance(node, JointMember):
            formulas.append(node.definition)
        else:
            whole += node.parents
    return [*formulas, *map(sp.Symbol, whole)]


def require_defined(dag: Dag, evidence: Evidence, weight: sp.Expr) -> None:
    """Refuse a formula that has no value with positive probability, as log(X) has if X < 0."""

    def is_random(part: sp.Basic) -> bool:
        return part.has(Law) or any(symbol.name in dag for symbol in part.free_symbols)

    formulas = {node.name: node.definition for node in dag if isinstance(node, Written)}
    for name, formula in (*formulas.items(), (None, weight)):
        if (gaps := undefined_in(formula, is_random)) is sp.false:
            continue
        seen = {n: v for n, v in evidence.items() if name not in dag.ancestral(n).variables}
        part = dag.ancestral([*seen, *(s.name for s in gaps.free_symbols if s.name in dag)])
        if not total(_joint(part, seen, (), indicator(gaps), None)).is_null():
            raise ModelError(
                f"{quoted(name or text(weight))} can have no value: it takes the log or a root of "
                "a negative number, or divides by 0; define it by cases"
            )


def _limits(
    left: Mapping[str, RegionTable], factors: FactorList, watch: Watcher
) -> Iterator[tuple[str, RegionTable]]:
    for part in connected_parts({title: table.scope for title, table in left.items()}):
        table = limit = product_of(map(left.__getitem__, part), watch)
        # Their order is the direction of the limit, which all the integrals of a query must share.
        offsets = {name: seen for name, seen in factors.offsets.items() if name in table.scope}
        if offsets:
            watch.limited(table, offsets, limit := limit_of(table, offsets))
        yield f"limit of {part[0]}", limit
