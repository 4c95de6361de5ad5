"""What a model assumes of its parameters."""

from collections.abc import Collection, Iterable
from typing import TypeAlias

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.errors import ModelError, quoted
from symmop.core.numbers import exact
from symmop.core.parsing.formula import read_all
from symmop.core.parsing.relations import RelationParser
from symmop.nodes.notation import NotationPrinter
from symmop.nodes.typed import facts_about
from symmop.regions.closed_form import NoClosedForm
from symmop.regions.reading import indicator_of

#: Linear relations among parameters: text such as ``"0 < p < 1"``, SymPy, or a list of these.
Assume: TypeAlias = str | Boolean | Iterable[str | Boolean] | None


def read_assumptions(assume: Assume, variables: Collection[str]) -> Boolean:
    """Assumptions as one condition, which some values of the parameters must meet."""
    condition = condition_of(assume)
    for name in sorted(s.name for s in condition.free_symbols if s.name in variables):
        raise ModelError(
            f"assume speaks of parameters, but {quoted(name)} is a variable; to condition on it, "
            "give evidence to the query"
        )
    facts = sp.And.make_args(condition) - {sp.true}
    for group in {facts_about(fact, {}, condition) & fact for fact in facts}:
        shown = NotationPrinter().doprint(group)
        try:
            if not indicator_of(group, ()):
                raise ModelError(f"the assumptions contradict each other: {shown}")
        except NoClosedForm:
            raise ModelError(f"assumptions must be linear in the parameters: {shown}") from None
    return condition


def condition_of(assume: Assume, names: Collection[str] = ()) -> Boolean:
    """Assumptions of any kind as one condition. The `names` multiply if they stand together."""
    if assume is None:
        return sp.true
    if isinstance(assume, str):
        parser = RelationParser(assume, names, is_assumed=True)
        return read_all(parser, parser.relation) if assume.strip() else sp.true
    if isinstance(assume, bool | Boolean) and not isinstance(assume, sp.Symbol):
        condition = sp.S(assume)
        return condition.xreplace({number: exact(number) for number in condition.atoms(sp.Float)})
    if isinstance(assume, list | tuple | set):
        return sp.And(*(condition_of(fact, names) for fact in assume))
    raise ModelError(f"assume takes text such as 'a > 0', not {quoted(assume)}")
