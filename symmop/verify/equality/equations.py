"""Whether two relations, such as equations or inequalities, have the same real solutions."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.digits import decimal_value
from symmop.core.errors import listed
from symmop.verify.equality.assumptions import point_under
from symmop.verify.equality.case_split import value_at
from symmop.verify.equality.cells import Point, rename
from symmop.verify.verdict import Verdict

ROUNDED = Verdict("proved", "its solutions are right to the digits typed")


class Relation(NamedTuple):
    """A condition as it was typed. A symbol stands for each decimal that may have been rounded."""

    typed: Boolean
    decimals: Mapping[sp.Symbol, Decimal]
    has_a_rival: bool = False  # whether its text has another reading

    @property
    def exact(self) -> Boolean:
        """The condition, with each decimal taken at its word."""
        return self.typed.xreplace({s: decimal_value(d) for s, d in self.decimals.items()})

    def widened(self, way: int) -> Boolean:
        """Where it holds for some values of its lone decimals (`way` is 1), or for all (-1)."""

        def moved(relation: sp.Rel) -> Boolean:
            lone = (s for side in relation.args for s in (side, -side) if s in self.decimals)
            if (symbol := next(lone, None)) is None:
                return relation
            half = way * sp.S(10) ** self.decimals[symbol].as_tuple().exponent / 2
            if isinstance(relation, sp.Eq | sp.Ne):
                gap = relation.lhs - relation.rhs
                return (gap <= half) & (-gap <= half) if isinstance(relation, sp.Eq) else relation
            return relation.gts - relation.lts + half >= 0

        changes = {relation: moved(relation) for relation in self.typed.atoms(sp.Rel)}
        return self._replace(typed=self.typed.xreplace(changes)).exact


def same_solutions(line: Relation, before: Boolean, assumed: Boolean, is_step: bool) -> Verdict:
    """Whether a line has the solutions of the one before, exactly or to the digits typed."""
    verdict = _compare(line.exact, line.exact, before, assumed, is_step)
    if verdict.status != "refuted" or not line.decimals:
        return verdict
    outer, inner = line.widened(1), line.widened(-1)
    near = _compare(outer, inner, before, assumed, is_step)
    options = sp.Or.make_args(sp.to_dnf(outer))
    found = [point_under(assumed, option & before) for option in options] if near else []
    if near and all(isinstance(point, dict) for point in found):
        return ROUNDED
    sides = {side for relation in line.typed.atoms(sp.Rel) for side in relation.args}
    are_alone = all({symbol, -symbol} & sides for symbol in line.decimals)
    if are_alone and (near.status == "refuted" or True in found):
        return replace(verdict, reason="it is wrong in the digits typed")
    return Verdict("undecided", "it is not exact, and its rounded numbers may or may not be why")


def _compare(
    outer: Boolean, inner: Boolean, before: Boolean, assumed: Boolean, is_step: bool
) -> Verdict:
    """Whether the solutions of `before` are among those of `outer`, and hold those of `inner`."""
    verdict = Verdict("proved", "both have the same real solutions")
    other = "the line before" if is_step else "the answer"
    for holds, fails, reason in (
        (before, outer, f"a solution of {other} is lost"),
        (inner, before, f"it has a solution that {other} has not"),
    ):
        point = point_under(assumed, holds, fails)
        strays = sorted({s.name for s in fails.free_symbols - holds.free_symbols})
        # Beside x, the names x1, x2 and X may well stand for it.
        stems = {s.name.casefold()[0] for s in sp.Tuple(holds, fails).free_symbols}
        is_respelt = len(stems) < len(sp.Tuple(holds, fails).free_symbols)
        if point is True:
            continue
        if point is False:
            verdict = Verdict("undecided", "whether the solutions are the same was not settled")
        elif strays and holds.free_symbols and (is_step or is_respelt):
            verdict = Verdict("undecided", f"only one of the two speaks of {listed(strays)}")
        else:
            values = (_miss(fails, point), sp.S.Zero)[:: 1 if fails is outer else -1]
            witness = {x.name: point[x] for x in sorted(point, key=str)}
            return Verdict("refuted", reason, witness, *(() if None in values else values))
    return verdict


def _miss(relation: Boolean, point: Point) -> sp.Expr | None:
    """The left side less the right side, if the relation is one equation."""
    if not isinstance(relation, sp.Eq):
        return None
    value = value_at(rename(relation.lhs - relation.rhs, {x.name: x for x in point}), point)
    return None if value in (None, sp.nan) else sp.expand(value)
