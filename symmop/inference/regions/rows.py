"""One question for many rows of a table, through its answer as a formula in the evidence."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import sympy as sp

from symmop.core.errors import SymmopError
from symmop.core.numbers import to_float
from symmop.core.timeout import in_time
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence
from symmop.nodes.formulas import settle

_FEW_ROWS = 8  # that are as quickly asked one by one


class FormulaForRows:
    """Calls `ask`. Once rows have often had the same states and gaps, it asks with symbols.

    A row is still asked by itself at a pole of the formula, outside its cases, or if there is none.
    """

    def __init__(self, ask: Callable[[Dag, Evidence], Sequence[sp.Expr]]) -> None:
        self._ask, self._seen = ask, Counter[tuple]()
        self._formulas: dict[tuple, tuple[Sequence[sp.Expr], set[sp.Expr]]] = {}

    def __call__(self, dag: Dag, evidence: Evidence) -> list[float]:
        names = [n for n in evidence if not (n in dag.states or getattr(dag[n], "is_count", False))]
        symbolic = {**evidence, **{name: sp.Symbol(f"{name} as seen") for name in names}}
        self._seen[kind := (*symbolic.items(),)] += 1
        if self._seen[kind] == _FEW_ROWS:
            with suppress(SymmopError):
                work = partial(self._ask, dag, symbolic)
                found = sp.Tuple(*in_time(work, "this formula", "formula_seconds"))
                poles = {p.base for p in found.atoms(sp.Pow) if p.exp.is_negative}
                self._formulas[kind] = found, poles | {log.args[0] for log in found.atoms(sp.log)}
        row = {symbolic[name].name: evidence[name] for name in names}
        formulas, poles = self._formulas.get(kind, ((), set()))
        with suppress(TypeError, SymmopError):  # The formula may not be real there.
            values = [to_float(settle(formula, row)) for formula in formulas]
            if values and np.isfinite(values).all() and all(settle(p, row) != 0 for p in poles):
                return values
        return [*map(to_float, self._ask(dag, evidence))]
