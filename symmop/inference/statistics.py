"""The derivation of probabilities and moments, and of formulas in those, on any network."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import mul

import sympy as sp

from symmop.core.derivation.steps import Recorder, Step
from symmop.core.display.tables import as_cases
from symmop.core.errors import SymmopError
from symmop.core.variables import substitute
from symmop.inference.elimination import eliminate
from symmop.inference.engine import Engine
from symmop.inference.factor import fixed_values, is_fixed
from symmop.inference.recording import record_sums, weight_name
from symmop.inference.regions.recording import Transcript
from symmop.inference.regions.recording_queries import record_moments, with_formulas
from symmop.inference.regions.summation import sum_out
from symmop.inference.working import bells_of, by_states, is_plain, regions_of, tail_lines
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence
from symmop.regions.closed_form import NoClosedForm


@dataclass(frozen=True)
class Statistics:
    """E[g | evidence] for each named g of the `moments`, and some `formulas` in those.

    A probability is the moment of an indicator. The symbols of a formula are the names of moments
    and of earlier formulas. `conditions` is the evidence as text, and `mean` answers without
    showing how.
    """

    dag: Dag
    evidence: Evidence
    engine: Engine
    moments: Mapping[str, sp.Expr]
    formulas: Mapping[str, sp.Expr]
    conditions: str
    mean: Callable[[sp.Expr], sp.Expr]

    def derive(self, record: Recorder) -> None:
        """Average over the engine's own posterior. Where that fails, each g joins the factors."""
        names = {s.name for g in self.moments.values() for s in g.free_symbols}
        free = (name for name in self.dag.topological if not is_fixed(name, self.evidence))
        targets, steps = [name for name in free if name in names], None
        if targets and self.engine.family != "written":
            with suppress(SymmopError):
                found = self.engine.posterior(self.dag, targets, self.evidence, True).derivation
                is_own = found and not any(step.details.get("pending") == () for step in found)
                if found and is_own and found[-1].rule in ("normalize", "collapse"):
                    steps = self._averages([*found], targets)
        steps = steps or record_moments(self.dag, self.evidence, self.moments, self.conditions)
        for step in with_formulas(steps, self.formulas):
            record(step)

    def _averages(self, steps: list[Step], targets: Sequence[str]) -> list[Step]:
        """The steps of a posterior, and then the sum of each g times that posterior."""
        posterior, notes, sums = steps[-1], Transcript(self.dag, sp.true, steps), {}
        for name, formula in self.moments.items():
            title = self._average(notes, posterior, targets, name, formula)
            sums[notes.steps[-1].name] = (title, posterior.name), tuple(targets[::-1])
        place = next(index for index, step in enumerate(steps) if step.rule == "buckets")
        question, states = steps[place].details["question"], dict(self.dag.states)
        question = replace(question, states=states, weights=notes.formulas, sums=sums)
        steps[place] = replace(steps[place], details={**steps[place].details, "question": question})
        start = next(index for index, step in enumerate(steps) if step.rule != "given")
        return [*steps[:start], *notes.givens, *steps[start:], *notes.steps]

    def _average(
        self,
        notes: Transcript,
        posterior: Step,
        targets: Sequence[str],
        name: str,
        formula: sp.Expr,
    ) -> str:
        """Take down the sum of a formula times a posterior. Return the name of the formula."""
        seen = fixed_values(self.evidence)
        g, density = by_states(substitute(formula, seen), self.dag.states), posterior.result
        continuous = [x for x in targets if x not in self.dag.states]
        own = [x for x in continuous if x in map(str, formula.free_symbols)]
        given = partial(notes.given, weight_name(formula), formula=formula, details={"pending": ()})
        if is_plain(density, is_short=False) and is_plain(g) and _is_polynomial(g, continuous):
            title, found = given(g), list[Step]()
            bells = {title: bells_of(g, own), posterior.name: bells_of(density, continuous)}
            visit = record_sums(found.append, self.dag)
            left = eliminate(bells, targets[::-1], visit=visit, first=notes.next_number())
            if len(left) > 1:
                inputs = {n: factor.shown() for n, factor in left.items()}
                found.append(Step("product", name, reduce(mul, left.values()).shown(), inputs))
            notes.extend(found, name)
            return title
        try:
            factors = {"g": regions_of(g, own), "p": regions_of(density, continuous)}
            sum_out(factors, targets)
        except NoClosedForm:  # A normal tail with a symbolic variance is outside that algebra.
            if targets[1:]:
                raise
            inputs = {(title := given(g)): g, posterior.name: density}
            details = {"work": work} if (work := tail_lines(density, g, *targets)) else {}
            step = Step("integrate", name, self.mean(formula), inputs, targets[0], details)
            notes.extend([step], name)
            return title
        notes.name(factors["g"], title := given(notes.shown(factors["g"])))
        notes.name(factors["p"], posterior.name)
        notes.finish(sum_out(factors, targets, watch=notes).values(), name)
        return title


def _is_polynomial(value: object, names: Sequence[str]) -> bool:
    symbols = [*map(sp.Symbol, names)]
    return not names or all(row.is_polynomial(*symbols) for row in as_cases(value).rows.values())
