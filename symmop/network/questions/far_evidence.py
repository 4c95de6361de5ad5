"""Refuse evidence that only the tails of a learned network would answer."""

from collections.abc import Mapping

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symmop.core.coverage import far_evidence, refuse_far_values
from symmop.core.errors import quoted
from symmop.core.summaries import written
from symmop.network.questions.conditions import conjuncts, span_of, unfold
from symmop.network.questions.given import Knowledge
from symmop.nodes import spans
from symmop.nodes.dag import Dag

#: The values that each of some variables may take.
_Box = Mapping[sp.Symbol, sp.Set]


def refuse_far_evidence(dag: Dag, given: Knowledge) -> None:
    """Refuse a value far beyond the table, and conditions that can hold only out there."""
    refuse_far_values(given.evidence, dag.coverage)
    condition = given.put_into(sp.And(*given.conditions))
    covered = {s: dag.coverage[s.name] for s in condition.free_symbols if s.name in dag.coverage}
    box: dict[sp.Symbol, sp.Set] = {}
    for symbol, coverage in covered.items():
        box[symbol] = sp.Interval(sp.Rational(coverage.floor), sp.Rational(coverage.ceiling))
        if isinstance(seen := given.evidence.get(symbol.name), sp.Set) and not seen.free_symbols:
            box[symbol] &= seen
    # What can hold nowhere is impossible, and has an error of its own.
    if box and not _can_hold(dag, condition, box) and _can_hold(dag, condition, {}):
        named = {symbol.name: covered[symbol] for symbol in sorted(covered, key=str)}
        raise far_evidence(quoted(written(sp.And(*given.conditions))), named)


def _can_hold(dag: Dag, condition: Boolean, box: _Box) -> bool:
    """Whether a condition may hold somewhere in a box. False is certain, and True is not.

    The parts on one variable narrow the box, and interval arithmetic decides the others.
    """
    box, others = dict(box), []
    for part in (piece for whole in conjuncts(condition) for piece in conjuncts(unfold(whole))):
        form, span = span_of(dag, part) or (None, None)
        if form is not None and span is not None and form.is_Symbol and not span.free_symbols:
            box[form] = box.get(form, sp.S.Reals) & span
        else:
            others.append(part)
    if sp.EmptySet in box.values() or sp.false in others:
        return False
    return all(
        any(_can_hold(dag, option, box) for option in part.args)
        if isinstance(part, sp.Or)
        else _relation_can_hold(part, box)
        for part in others
    )


def _relation_can_hold(relation: Boolean, box: _Box) -> bool:
    if not isinstance(relation, Relational) or not relation.free_symbols <= box.keys():
        return True
    ends = {symbol.name: (span.inf, span.sup) for symbol, span in box.items()}
    low, high = spans.span_of(relation.lhs - relation.rhs, ends)
    can_be_below = isinstance(relation, sp.Gt | sp.Ge | sp.Ne) or low <= 0
    can_be_above = isinstance(relation, sp.Lt | sp.Le | sp.Ne) or high >= 0
    return bool(can_be_below and can_be_above)
