"""The engine for Gaussian networks whose evidence has intervals.

A variable with an interval becomes one more target, and the posterior mixture is then integrated in
error functions. That answers for discrete targets. A continuous target is left with a normal
density times Φ, which the engine for written models can hold.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, product
from typing import cast

import sympy as sp

from symmop.core.boxes import by_value
from symmop.core.errors import EvidenceError, listed
from symmop.core.limits import require
from symmop.core.numbers import Value, to_float
from symmop.core.ranges import pieces_of
from symmop.core.seeds import Seed, generator
from symmop.core.variables import Variable, name_of
from symmop.gaussian.mixture.mixture import GaussianMixture
from symmop.inference.clg.interval import condition_on_intervals
from symmop.inference.clg.posterior import log_evidence, posterior
from symmop.inference.clg.sampling import sample
from symmop.inference.clg.truncated import split_spans, truncated_mean
from symmop.inference.factor import is_fixed
from symmop.inference.mpe.query import mpe
from symmop.inference.ordering import require_last
from symmop.inference.recording import posterior_title
from symmop.inference.regions.engine import RegionEngine
from symmop.inference.results import Explanation, JointPosterior, Posterior
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence, given_title, impossible

_LISTED_TIES = 1000


class TruncatedEngine(RegionEngine):
    """It answers from the Gaussian posterior that leaves the intervals out."""

    family = "Gaussian"
    sample = staticmethod(sample)

    def posterior(
        self, dag: Dag, targets: Sequence[str], evidence: Evidence, exact: bool
    ) -> Posterior:
        spans, values = split_spans(evidence)
        if not all(name in dag.states for name in targets):
            if len(spans) > 1:
                self.log_evidence(dag, evidence, False)  # It refuses correlated intervals.
            return super().posterior(dag, targets, evidence, exact)
        require_last(dag.order or (), spans, "is no longer Gaussian within its interval")
        joint = cast(JointPosterior, posterior(dag, [*targets, *spans], values))
        title = posterior_title(targets, given_title(evidence))
        return condition_on_intervals(joint, evidence, title, exact)

    def log_evidence(self, dag: Dag, evidence: Evidence, exact: bool) -> Value:
        spans, values = split_spans(evidence)
        mixture = cast(GaussianMixture, posterior(dag.relevant(evidence), [*spans], values))
        if (mass := truncated_mean(mixture, sp.S.One, spans)) == 0:
            raise impossible(evidence)
        log = log_evidence(dag.ancestral(values), values) + sp.log(mass)
        return log if exact else to_float(log)

    def map(
        self, dag: Dag, targets: Sequence[str], evidence: Evidence, exact: bool, gap: float
    ) -> Explanation:
        if all(name in dag.states for name in targets):
            return self.map_of_states(dag, targets, evidence, exact)
        if all(name in targets or is_fixed(name, evidence) for name in dag.variables):
            return self.mpe(dag, evidence, None, exact)
        raise EvidenceError(
            f"with an interval for {listed(split_spans(evidence)[0])}, the density of a continuous "
            "target has no peak in closed form; use mpe(), or posterior(...).mode()"
        )

    def mpe(
        self, dag: Dag, evidence: Evidence, order: Iterable[Variable] | None, exact: bool
    ) -> Explanation:
        """The best assignment with each variable in its span, ends included.

        With symbols for those variables, the best log density is a maximum of concave quadratics.
        Each is greatest where every variable is at an end, or else has a slope of zero.
        """
        spans, values = split_spans(evidence)
        spans = {name: span.closure for name, span in spans.items()}
        if any(span.free_symbols for span in spans.values()) or any(n.free_symbols for n in dag):
            raise EvidenceError(
                "an MPE within intervals needs numbers; substitute some for symbols"
            )
        free = mpe(dag, values, None, True)
        if not free.ties and all(free.assignment[name] in span for name, span in spans.items()):
            return free if exact else mpe(dag, values, None, False)
        order = order and [name for name in map(name_of, order) if name not in spans]
        symbols = {name: sp.Symbol(name) for name in spans}
        scores = _quadratics(mpe(dag, {**values, **symbols}, order, True).log_density)
        peaks = [peak for score in scores for peak in _peaks(score, spans)]
        top = by_value(max((score for score, _ in peaks), key=by_value))
        points = dict.fromkeys(point for score, point in peaks if not by_value(score) < top)
        optima = []
        for point in (dict(zip(spans, point, strict=True)) for point in points):
            best = mpe(dag, {**values, **point}, order, exact)
            chosen = {name: x if exact else to_float(x) for name, x in point.items()}
            for rest in chain([best.assignment], islice(best.ties, _LISTED_TIES)):
                whole = {**rest, **chosen}
                optima.append({name: whole[name] for name in dag.variables if name in whole})
        return Explanation(optima[0], best.log_density, tuple(optima[1:]))

    def anneal(
        self,
        dag: Dag,
        targets: Sequence[str] | None,
        evidence: Evidence,
        random_state: Seed,
        sweeps: int | None,
    ) -> Explanation:
        """Take turns: anneal the states, and move the Gaussians to their best within the spans."""
        from symmop.inference.clg.annealing import anneal  # it needs SciPy, which is slow to import

        (spans, values), rng = split_spans(evidence), generator(random_state)
        if targets is not None:
            raise EvidenceError(
                f"with an interval for {listed(spans)}, annealing serves only mpe(); "
                "leave out method= for an exact map() of discrete targets"
            )
        point: Evidence = {}
        found: list[Explanation] = []
        while len(found) < 2 or found[-1].log_density > found[-2].log_density:
            guess = anneal(dag, None, {**values, **point}, rng, sweeps).assignment
            states = {name: state for name, state in guess.items() if name in dag.states}
            best = self.mpe(dag, {**evidence, **states}, None, True)
            point = {name: best.assignment[name] for name in spans}
            whole = states | {name: to_float(x) for name, x in best.assignment.items()}
            assignment = {name: whole[name] for name in dag.variables if name in whole}
            found.append(Explanation(assignment, to_float(best.log_density), approximate=True))
        return found[-2]


def _quadratics(score: sp.Expr) -> list[sp.Expr]:
    """The formulas among which a sum of piecewise scores chooses."""
    if isinstance(score, sp.Piecewise):
        return [found for case, _ in score.args for found in _quadratics(case)]
    if not score.has(sp.Piecewise):
        return [score]
    options = [_quadratics(part) for part in score.args]
    require("closed_form_cases", sp.prod(map(len, options)), "an MPE within intervals")
    return [score.func(*choice) for choice in product(*options)]


def _peaks(score: sp.Expr, spans: Mapping[str, sp.Set]) -> Iterator[tuple[sp.Expr, tuple]]:
    """The highest point of a concave quadratic on each face of the spans, with its height."""
    symbols = [sp.Symbol(name) for name in spans]
    ends = [
        [None, *(p for e in pieces_of(s.boundary) for p in e if p.is_finite)]
        for s in spans.values()
    ]
    require("closed_form_cases", sp.prod(map(len, ends)), "an MPE within intervals")
    for face in product(*ends):
        point = {x: end for x, end in zip(symbols, face, strict=True) if end is not None}
        if free := [x for x in symbols if x not in point]:
            (solution,) = sp.linsolve([score.xreplace(point).diff(x) for x in free], free)
            point |= zip(free, solution, strict=True)
        if all(point[x] in spans[x.name] for x in symbols):
            yield score.xreplace(point), tuple(point[x] for x in symbols)
