"""The derivation of a query on a written model, taken down while the real algorithm runs."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice
from operator import mul

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.derivation.steps import Cases, Step
from symmop.core.derivation.terms import Summand, terms_of
from symmop.core.piecewise import indicator
from symmop.core.state_values import state_values
from symmop.core.variables import substitute, unused_name
from symmop.inference.elimination import Bucket
from symmop.inference.factor import is_fixed
from symmop.inference.recording import label, line_of, line_texts, weight_name
from symmop.inference.regions.counts import parts_of
from symmop.inference.regions.factors import FactorList
from symmop.inference.regions.steps import RegionTable
from symmop.inference.regions.summation import Watcher
from symmop.inference.working import by_states, settings
from symmop.mop.mop import MoP
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence, evidence_text
from symmop.nodes.joint import JointMember
from symmop.nodes.laws import CountLaw, Law, PoissonLaw
from symmop.nodes.written import Written
from symmop.regions.function import RegionFunction
from symmop.regions.reading import function_of
from symmop.regions.relations import LevelSet
from symmop.regions.showing import MOST_TERMS, Writer

_MOST_SUMMANDS = 12  # of a sum over a count that is shown with its working


class Transcript(Watcher):
    """Collects the `givens` and the `steps` of one or several runs on one model.

    The algorithm hands over its factors themselves, which are recognised by their identity. What
    an earlier run has worked out already is not written down again.
    """

    is_recording = True

    def __init__(self, dag: Dag, assumptions: Boolean, earlier: Iterable[Step] = ()) -> None:
        self.dag, self.assumptions = dag, assumptions
        self.givens: list[Step] = []
        self.steps: list[Step] = []
        #: The formula of each given, and the value of each step.
        self.formulas: dict[str, object] = {}
        self.definitions: dict[str, tuple[str, sp.Expr, dict[sp.Symbol, sp.Expr]]] = {}
        self.values: dict[str, object] = {step.name: step.result for step in earlier}
        #: The givens of the latest run, and the variables that it has summed out.
        self.used: list[str] = []
        self.summed: list[str] = []
        self.counts: set[str] = set()
        #: The law of each count of the latest run, and the given that has its probabilities.
        self.laws: Mapping[str, CountLaw] = {}
        self.pmfs: dict[str, str] = {}
        #: The lines of the variables that have no factor, since their formulas are put in.
        self.inlined: dict[str, tuple[str, str]] = {}
        #: What the question asks about. With the evidence entered first, its parts share steps.
        self.asked: set[str] = set()
        self._write = Writer(dag.topological, assumptions)
        self._offsets: dict[str, tuple[str, sp.Expr]] = {}
        self._names: dict[int, tuple[RegionTable, tuple[str, ...]]] = {}
        self._done: dict[tuple[object, ...], str] = {}

    def start(self, factors: FactorList) -> None:
        evidence, self.used, self.summed, self.pmfs = factors.evidence, [], [], {}
        self.laws, self.counts = factors.counts, self.counts | factors.counts.keys()
        self._offsets = {e: (name, evidence[name]) for e, name in factors.offsets.items()}
        self._write = Writer([*factors.variables, *factors.offsets.values()], self.assumptions)
        self.inlined |= {name: line_texts(name, f) for name, f in factors.inlined.items()}
        nodes = {label(node, evidence): node for node in self.dag}
        meanings = {
            sp.Symbol(name): substitute(formula, factors.parameters)
            for name, formula in factors.definitions.items()
        }
        for title, table in factors.factors.items():
            line = factors.lines.get(title)
            pending = tuple(
                factors.offsets[name] for name in table.scope if name in factors.offsets
            )
            formula, details = factors.formulas.get(title), dict[str, object](pending=pending)
            scope = [factors.offsets.get(name, name) for name in table.scope]
            has_steps = not factors.definitions.keys().isdisjoint(scope)
            if node := nodes.get(title):
                fixed = (n for n in evidence if is_fixed(n, evidence) and n not in pending)
                seen = {name: evidence[name] for name in fixed}
                title, details = label(node, seen), details | line_of(node)
                if isinstance(node, JointMember) and node.is_complete_in(self.dag):
                    if node.factor == 1:  # The last partner has the whole density.
                        self.name(table)
                        continue
                    title, details = _label(node.partners, node.parents, seen), {"pending": pending}
                elif has_steps and isinstance(node, Written) and "definition" in details:
                    title = (title[0] if node.states else "f") + _label([node.name], scope, seen)[
                        1:
                    ]
                    drawn = node.definition.xreplace(_draws(scope, factors.definitions))
                    details["definition"] = line_texts(node.name, drawn)
                if formula is None:
                    formula = _inlined(node.as_cases(), factors.inlined)
            elif (name := title[2:-1]) in factors.definitions:
                details["definition"] = line_texts(name, factors.definitions[name])
                title = _label([name], scope, {})
            elif has_steps and isinstance(formula, sp.Expr):
                title = weight_name(formula)  # An event or a weight, in its auxiliary variables.
            formula = _inlined(formula, factors.parameters) if formula is not None else None
            if isinstance(formula, LevelSet):
                details["observed"] = factors.offsets[formula.args[1].name]
                details["heading"] = "A nonlinear formula, as it acts in the limit at the evidence"
            self.name(table, title := self.given(title, self.shown(table), formula, details))
            if line:
                self.definitions[title] = line[0], substitute(line[1], factors.parameters), meanings
            if (count := table.continuous[:1]) and count[0] in factors.counts.keys() - self.pmfs:
                self._add_pmf(count[0], factors)

    def _add_pmf(self, name: str, factors: FactorList) -> None:
        """A count's probabilities, which the algorithm brings in only with the sum over it."""
        law = factors.counts[name]
        pmf, evidence = law.mass(sp.Symbol(name)), factors.evidence
        if name in self.dag:
            seen = {n: value for n, value in evidence.items() if is_fixed(n, evidence)}
            title, line = label(self.dag[name], seen), line_of(self.dag[name])
        else:
            given = sorted(x.name for x in law.free_symbols if x.name in factors.variables)
            title, line = f"P{_label([name], given, {})[1:]}", {"definition": line_texts(name, law)}
        value = by_states(pmf, self.dag.states)
        self.pmfs[name] = self.given(title, value, pmf, {"pending": (), **line})

    def given(
        self, title: str, value: object, formula: object, details: Mapping[str, object]
    ) -> str:
        """Take down a factor, unless an earlier run had it too. Return its name."""
        name, formula = title.rstrip("'"), value if formula is None else formula
        while (
            name in self.used
            or (name in self.values and self.formulas.get(name) != formula)
            or self.values.get(name, value) != value
        ):
            name += "'"
        if name not in self.values:
            self.givens.append(Step("given", name, value, details=details))
            self.values[name], self.formulas[name] = value, formula
        self.used.append(name)
        return name

    def waits_for_limit(
        self, tables: Collection[RegionTable], offsets: Collection[str]
    ) -> set[str]:
        return self.asked

    def multiplied(self, factors: Iterable[RegionTable], product: RegionTable) -> None:
        self.name(product, *self.names_of(*factors))

    def eliminated(self, bucket: Bucket[RegionTable]) -> None:
        x, details = bucket.variable, {}
        size = sum(len(row.terms) for row in bucket.product.rows.values())
        if x not in bucket.product.discrete and size <= MOST_TERMS:
            rows = ((states, self._at_values(f)) for states, f in settings(bucket.product))
            details["work"] = (*(line for s, f in rows for line in self._write.lines(s, f, x)),)
        rule = "sum" if x in bucket.product.discrete else "integrate"
        self._add(rule, self.names_of(*bucket.factors.values()), bucket.message, x, details)

    def counted(self, table: RegionTable, name: str, law: CountLaw, result: RegionTable) -> None:
        """A window round each offset becomes a factor only here."""
        names = [*self.names_of(table), self.pmfs[name]]
        for observed, value in (self._offsets[e] for e in table.scope if e in self._offsets):
            window = indicator(abs(sp.Symbol(observed) - value) < 1)
            shown = self._write.value(function_of(window, [observed]))
            names.append(self.given(f"near({observed})", shown, window, {"pending": (observed,)}))
        lines = [*islice(self._series(table, name, law), _MOST_SUMMANDS + 1)]
        is_shown = len(lines) <= _MOST_SUMMANDS and self._offsets.keys().isdisjoint(table.scope)
        details = {"series": (*lines,), "pmf": self.pmfs[name]} if is_shown else {}
        self._add("sum", names, result, name, details)

    def _series(self, table: RegionTable, name: str, law: CountLaw) -> Iterator[Summand]:
        """The working of the sum over a count."""
        k = sp.Symbol(name)
        for states, function in settings(table):
            own = substitute(law, state_values([*states], [*states.values()]))
            for scale, mean, j, z in parts_of(function, name, own, self._offsets):
                weight = 1 if z is None else sp.prod(k - i for i in range(j)) * z**k
                rate = own.parameters[0] * z if z and isinstance(own, PoissonLaw) else None
                for term in terms_of(self._write.value(scale)):
                    weighted = term._replace(value=term.value * weight)
                    yield Summand(states, weighted, term.value * mean, j, z is None, rate)

    def limited(self, table: RegionTable, offsets: Mapping[str, str], limit: RegionTable) -> None:
        evidence = dict(self._offsets[offset] for offset in offsets)
        self._add("limit", self.names_of(table), limit, None, {"evidence": evidence})

    def name(self, table: RegionTable, *names: str) -> None:
        """Know a factor, from now on, as the product of some steps."""
        self._names[id(table)] = table, names

    def names_of(self, *tables: RegionTable) -> tuple[str, ...]:
        """The steps whose product some factors are."""
        return tuple(name for table in tables for name in self._names[id(table)][1])

    def shown(self, table: RegionTable) -> object:
        """A factor as the value of a step."""
        rows = {key: self._write.value(self._at_values(row)) for key, row in table.rows.items()}
        return Cases(table.discrete, rows) if table.discrete else rows.get((), sp.S.Zero)

    def finish(self, factors: Iterable[RegionTable], name: str, heading: str = "") -> RegionTable:
        """Write down the product of some factors under a name, and return it."""
        product, names = reduce(mul, factors := [*factors]), self.names_of(*factors)
        name = unused_name(name, self.values)
        if self.steps and names == (self.steps[-1].name,) and names[0] in self._done.values():
            step = replace(self.steps.pop(), name=name)
            self._done = {key: done for key, done in self._done.items() if done != names[0]}
            del self.values[names[0]]
        else:
            inputs = {n: self.values[n] for n in names}
            step = Step("product" if names[1:] else "equal", name, self.shown(product), inputs)
        self.steps.append(replace(step, details={**step.details, "heading": heading}))
        self.values[name] = step.result
        self.name(product, name)
        return product

    def next_number(self) -> int:
        """The number of the next message, as in h1, h2, and so on."""
        numbers = (name[1:] for name in self.values if name.startswith("h"))
        return 1 + max((int(number) for number in numbers if number.isdecimal()), default=0)

    def extend(self, steps: Sequence[Step], name: str) -> None:
        """Take down steps that were recorded elsewhere, the last of them under a name."""
        name = unused_name(name, self.values)
        self.steps += [*steps[:-1], replace(steps[-1], name=name)]
        self.values |= {step.name: step.result for step in self.steps}

    def _add(
        self,
        rule: str,
        names: Sequence[str],
        result: RegionTable,
        variable: str | None,
        details: Mapping[str, object],
    ) -> None:
        key = rule, frozenset(names), variable
        if key not in self._done:
            name = f"h{self.next_number()}"
            inputs = {n: self.values[n] for n in names}
            self.steps.append(Step(rule, name, self.shown(result), inputs, variable, details))
            self.values[name], self._done[key] = self.steps[-1].result, name
        self.summed += [variable] if variable else []
        self.name(result, self._done[key])

    def _at_values(self, function: RegionFunction) -> RegionFunction:
        """A function of the observed variables themselves, in place of their offsets."""
        for offset in (name for name in function.names if name in self._offsets):
            name, value = self._offsets[offset]
            shift = sp.DiracDelta(sp.Symbol(name) - value - sp.Symbol(offset))
            function = (function * function_of(shift, [name, offset])).integrate(offset)
        return function


def _label(own: Sequence[str], others: Sequence[str], seen: Evidence) -> str:
    """A label such as ``f(X, Y=1 | W)``."""
    sides = (
        ", ".join(evidence_text({n: seen[n]}) if n in seen else n for n in names)
        for names in (own, [name for name in others if name not in own])
    )
    return f"f({' | '.join(filter(None, sides))})"


def _draws(names: Iterable[str], definitions: Mapping[str, sp.Expr]) -> dict[sp.Expr, sp.Symbol]:
    """The auxiliary variable for each draw that some variables are made of."""
    draws: dict[sp.Expr, sp.Symbol] = {}
    for name in (name for name in names if name in definitions):
        draws |= _draws(map(str, definitions[name].free_symbols), definitions)
        draws |= {definitions[name]: sp.Symbol(name)} if isinstance(definitions[name], Law) else {}
    return draws


def _inlined(value: object, formulas: Mapping[str, sp.Expr]) -> object:
    """A formula, or `Cases` of formulas and MoPs, with formulas in place of some symbols."""
    if isinstance(value, Cases):
        return Cases(value.variables, {k: _inlined(row, formulas) for k, row in value.rows.items()})
    if isinstance(value, MoP) and not formulas.keys() & {
        *value.names,
        *map(str, value.free_symbols),
    }:
        return value
    return substitute(value.as_expr() if isinstance(value, MoP) else value, formulas)
