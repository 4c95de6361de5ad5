"""Long formulas, broken into short steps.

The cost of a factor grows fast with its number of variables. So a long formula is first broken
into steps, each with an auxiliary variable: S = A + B + C becomes u1 = A + B and S = u1 + C.
A variable that equals a formula has the factor δ(variable - formula).
"""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache, reduce
from itertools import count, product

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symmop.core.errors import listed
from symmop.core.limits import require
from symmop.core.piecewise import KINKS, cases_of, indicator
from symmop.core.state_values import state_values
from symmop.core.variables import substitute, unused_name
from symmop.inference.factor import Table, fixed_values
from symmop.inference.regions.definitions import is_bent, noise_in
from symmop.inference.regions.parameters import assumptions_of, parameters_of
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence
from symmop.nodes.laws import CountLaw, Law
from symmop.regions.closed_form import NoClosedForm
from symmop.regions.function import RegionFunction
from symmop.regions.reading import function_of, indicator_of

RegionTable = Table[RegionFunction]

_WIDTH = 3  # variables in a formula, beyond which it is broken into steps
_function_of = lru_cache(1024)(function_of)  # The queries on one model read the same formulas.


class StepList:
    """Turns formulas into factors. `variables` lists the unobserved ones, parents first.

    `counts` has the law of each variable that is summed over 0, 1, 2, ...
    """

    def __init__(self, dag: Dag, evidence: Evidence, weight: sp.Expr = sp.S.One) -> None:
        self.dag, self.evidence = dag, evidence
        self.inlined: dict[str, sp.Expr] = {}
        self.counts: dict[str, CountLaw] = {}
        self.parameters = parameters_of(dag, evidence, weight)
        self._facts = sp.And.make_args(assumptions_of(dag, evidence, weight))
        self.factors: dict[str, RegionTable] = {}
        #: For a derivation: the formula of each factor, and of each auxiliary variable.
        self.formulas: dict[str, sp.Expr] = {}
        self.definitions: dict[str, sp.Expr] = {}
        #: The variable of a factor, and the formula that it equals.
        self.lines: dict[str, tuple[str, sp.Expr]] = {}
        self.variables: list[str] = []
        self.offsets: dict[str, str] = {}
        self._observed = fixed_values(evidence)
        self._values = dict(self._observed)
        self._steps: dict[sp.Basic, sp.Symbol] = {}
        self._ranks: dict[str, int] = {}
        self._taken = {*dag.variables, *self.parameters}

    def _drawn(self, formula: sp.Expr, guard: Boolean) -> sp.Expr:
        """The formula with a step for each of its draws."""
        if isinstance(formula, Law):
            return self._step(formula, guard)
        if not formula.has(Law):
            return formula
        if not isinstance(formula, sp.Piecewise):
            return formula.func(*(self._drawn(part, guard) for part in formula.args))
        cases = []
        for value, holds in formula.args:
            holds = self._drawn(holds, guard)
            cases.append((self._drawn(value, guard & holds), holds))
            guard &= ~holds
        return sp.Piecewise(*cases, evaluate=False)

    def _count(self, law: CountLaw, guard: Boolean) -> sp.Symbol:
        """An auxiliary variable for a count."""
        if law not in self._steps:
            law_of_steps = law.func(*(self._drawn(p, guard) for p in law.parameters), 0)
            self._add_count(name := self._auxiliary(law), law_of_steps)
            self._steps[law] = sp.Symbol(name)
            self._enter(name)
        return self._steps[law]

    def _add_count(self, name: str, law: CountLaw) -> None:
        """Add the factor of a count. It has no pmf: the sum over the count brings that."""
        law = substitute(law, self._observed)
        self.counts[name], names = substitute(law, self.parameters), sorted(self._random_in(law))
        discrete, continuous = sp.sift(names, self.dag.states.__contains__, binary=True)
        row = self._within(indicator_of(sp.Symbol(name) >= 0, [name]), self.counts[name])
        rows = dict.fromkeys(product(*(self.dag.states[n] for n in discrete)), row)
        self._put(f"1({name} >= 0)", Table((*discrete,), (name, *continuous), rows))

    def _density(self, own: sp.Symbol, formula: sp.Expr, guard: Boolean) -> sp.Expr:
        """The density of a variable that equals a formula. It is used only where `guard` holds."""
        if isinstance(formula, CountLaw):
            if (k := self._values.get(own.name)) is None or own.name in self.offsets.values():
                return sp.DiracDelta(own - self._count(formula, guard), evaluate=False)
            if k.free_symbols:
                raise NoClosedForm("a count is observed at a number, and not at a symbol")
            law = formula.func(*(self._drawn(p, guard) for p in formula.parameters), 0)
            return law.pmf(int(k)) if k.is_Integer and k >= 0 else sp.S.Zero
        if noise := noise_in(formula):
            scale, law, rest = noise
            parameters = (self._shorten(p, guard, is_linear=True) for p in law.parameters)
            law, rest = law.func(*parameters, law.args[-1]), self._shorten(rest, guard, True)
            return law.density((own - rest) / scale) / abs(scale)
        if not (isinstance(formula, KINKS) and self._is_random(formula)):
            return sp.DiracDelta(own - self._shorten(formula, guard, True), evaluate=False)
        if not isinstance(formula, sp.Piecewise):
            *others, last = self._in_order(self._shorten(arg, guard, True) for arg in formula.args)
            if isinstance(formula, sp.Max | sp.Min):
                kind, (*others, last) = formula.func, self._rivals([*others, last], guard)
                step = reduce(lambda a, b: self._step(kind(a, b, evaluate=False), guard), others)
                formula = kind(step, last, evaluate=False)
            else:
                formula = formula.func(
                    self._shorten(formula.args[0], guard, True), *formula.args[1:]
                )
        cases = []
        for value, holds in cases_of(formula):
            cases.append((self._density(own, value, guard & holds), self._condition(holds)))
            guard &= ~holds
        return sp.Piecewise(*cases, (0, True), evaluate=False)

    def _rivals(self, formulas: list[sp.Expr], guard: Boolean) -> Iterator[sp.Expr]:
        """The arguments of a maximum. A sum that shares nothing with the others is a step."""
        for formula in formulas:
            own = self._random_in(formula) - self.dag.states.keys()
            is_shared = any(own & self._random_in(other) for other in formulas if other != formula)
            yield formula if len(own) < 2 or is_shared else self._step(formula, guard)

    def _shorten(self, formula: sp.Expr, guard: Boolean, is_linear: bool) -> sp.Expr:
        """The formula with steps for its draws and its long sums; if `is_linear`, kinks too."""
        if not self._is_random(formula) or formula.is_Atom or isinstance(formula, sp.Lambda):
            return formula
        names = self._random_in(formula)
        is_wide = len(names) > _WIDTH and not is_bent(formula, names, self.dag.states)
        if isinstance(formula, Law) or (isinstance(formula, KINKS) and (is_linear or is_wide)):
            return self._step(formula, guard)
        if isinstance(formula, KINKS):
            return formula
        parts = [self._shorten(arg, guard, is_linear) for arg in formula.args]
        if not formula.is_Add:
            return formula.func(*parts)
        linear = [part for part in parts if self._is_random(part) and self._is_linear(part)]
        *early, last = self._in_order(linear) or [sp.S.Zero]
        if len(early) < 2:
            return sp.Add(*parts)
        step = reduce(lambda total, term: self._step(total + term, guard), early)
        return sp.Add(step, last, *(part for part in parts if part not in linear))

    def _condition(self, condition: Boolean) -> Boolean:
        """The condition with steps for what is long in it."""
        if isinstance(condition, Relational):
            if not self._is_random(known := substitute(condition, self._observed)):
                return known
            if len(self._random_in(condition)) <= _WIDTH + 1 and not condition.has(Law):
                return condition
            gap = self._shorten(condition.lhs - condition.rhs, sp.true, is_linear=True)
            return condition.func(gap, 0, evaluate=False)
        if condition.is_Atom:
            return condition
        parts = self._in_order(map(self._condition, condition.args))
        if not isinstance(condition, sp.And | sp.Or):
            return condition.func(*map(self._condition, condition.args))

        def join(first: Boolean, second: Boolean) -> Boolean:
            if len(self._random_in(first) | self._random_in(second)) > _WIDTH:
                first = self._step(indicator(first), sp.true) > sp.S.Half
            return condition.func(first, second)

        return reduce(join, parts)

    def _step(self, formula: sp.Expr, guard: Boolean) -> sp.Symbol:
        """An auxiliary variable that equals a formula. A draw is made only where it is used."""
        if formula.is_Symbol:
            return formula
        if isinstance(formula, CountLaw):
            return self._count(formula, guard)
        if guard is not sp.true and any(law.needs is not sp.true for law in formula.atoms(Law)):
            formula = sp.Piecewise((formula, guard), (0, True), evaluate=False)
        if formula not in self._steps:
            name = self._auxiliary(formula)
            self._add_line(f"f({name})", name, formula)
            self._steps[formula] = sp.Symbol(name)
            self._enter(name)
        return self._steps[formula]

    def _add_line(self, title: str, name: str, formula: sp.Expr) -> None:
        """Add the density of a variable that equals a formula."""
        self._add(title, self._density(sp.Symbol(name), formula, sp.true), name)
        if not formula.has(CountLaw):
            self.lines[next(reversed(self.factors))] = name, formula

    def _add(self, title: str, formula: sp.Expr, child: str | None = None) -> None:
        """Add a formula as a factor, with a row for each setting of its discrete variables."""
        names = [name for name in sorted(s.name for s in formula.free_symbols) if self._has(name)]
        discrete = tuple(n for n in names if n in self.dag.states and n not in self._observed)
        size = math.prod(len(self.dag.states[name]) for name in discrete)
        require("table_rows", size, f"the formula in {listed(discrete)}")
        rows = {}
        for setting in product(*(self.dag.states[name] for name in discrete)):
            values = self._values | state_values(discrete, setting)
            if function := self._function(_with_values(formula, values)):
                rows[setting] = function
        continuous = dict.fromkeys(name for row in rows.values() for name in row.names)
        if child is not None and child not in self._observed:
            continuous[child] = None
        self.formulas[self._put(title, Table(discrete, tuple(continuous), rows))] = formula

    def _function(self, formula: sp.Expr) -> RegionFunction:
        """A formula as a function on regions, within what is assumed of its parameters."""
        formula = substitute(formula, self.parameters)
        return self._within(_function_of(formula, frozenset(self._random_in(formula))), formula)

    def _within(self, function: RegionFunction, formula: sp.Basic) -> RegionFunction:
        for fact in self._facts:
            if not fact.free_symbols.isdisjoint(formula.free_symbols):
                function *= indicator_of(fact, ())
        return function

    def _put(self, title: str, table: RegionTable) -> str:
        title = unused_name(title, self.factors)
        self.factors[title] = table
        return title

    def _enter(self, name: str) -> None:
        self._ranks[name] = len(self.variables)
        self.variables.append(name)

    def _auxiliary(self, definition: sp.Expr) -> str:
        first = len(self._taken) - len(self.dag) - len(self.parameters) + 1
        name = self._fresh(f"u{number}" for number in count(max(first, 1)))
        self.definitions[name] = definition
        return name

    def _fresh(self, names: Iterator[str]) -> str:
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        self._ranks[name] = len(self.variables)
        return name

    def _has(self, name: str) -> bool:
        return name in self._ranks or name in self.dag

    def _random_in(self, formula: sp.Basic) -> set[str]:
        """The unobserved variables in a formula."""
        names = (symbol.name for symbol in formula.free_symbols)
        return {name for name in names if self._has(name) and name not in self._observed}

    def _is_random(self, formula: sp.Basic) -> bool:
        return bool(self._random_in(formula)) or formula.has(Law)

    def _is_linear(self, term: sp.Expr) -> bool:
        """Whether a term is a multiple of one variable, once the discrete ones have states."""
        factors = sp.Mul.make_args(term.as_coeff_Mul(rational=True)[1])
        others = [
            f for f in factors if not {s.name for s in f.free_symbols} <= self.dag.states.keys()
        ]
        return len(others) <= 1 and all(factor.is_Symbol for factor in others)

    def _in_order(self, formulas: Iterator[sp.Basic] | list[sp.Basic]) -> list[sp.Basic]:
        """Formulas by their last variable, so that a chain of steps follows the network."""
        return sorted(
            formulas,
            key=lambda f: max(map(self._ranks.__getitem__, self._random_in(f)), default=-1),
        )


def _with_values(formula: sp.Expr, values: Mapping[str, sp.Expr]) -> sp.Expr:
    """`substitute`, without the time that SymPy takes to simplify cases and deltas."""
    if isinstance(formula, sp.Piecewise):
        cases = ((_with_values(v, values), substitute(holds, values)) for v, holds in formula.args)
        return sp.Piecewise(*cases, (0, True), evaluate=False)
    if isinstance(formula, sp.DiracDelta):
        gap = substitute(formula.args[0], values)
        return sp.DiracDelta(gap, evaluate=gap.is_number)
    return substitute(formula, values)
