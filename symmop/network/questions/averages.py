"""Probabilities and expectations, from the posteriors of as few variables as will do.

    P(A and B | e) = P(A | e) P(B | A, e)
    E[f + g | e]   = E[f | e] + E[g | e]
    E[f | e]       = Σ P(case | e) E[f | case, e],   over the cases of a max, an abs or the like

What these rules leave is a polynomial, or an interval, under one small posterior. Anything else
goes to the engine for written models, as does every question about a written model.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import cast

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symmop.core.distribution import Distribution
from symmop.core.errors import EvidenceError, SymmopError, quoted
from symmop.core.limits import require
from symmop.core.parsing.size_guards import expanded_terms
from symmop.core.piecewise import indicator, kinks_in, split_at
from symmop.core.ranges import pieces_of
from symmop.core.states import as_setting
from symmop.core.summaries import written
from symmop.gaussian.mixture.mixture import GaussianMixture
from symmop.inference.results import JointPosterior
from symmop.mop.collapse import MixedJoint
from symmop.mop.density import Density
from symmop.network.engines import engine_for, is_gaussian, is_written
from symmop.network.questions.conditions import conjuncts, continuous_in, is_linear, sort_conditions
from symmop.network.questions.given import Knowledge
from symmop.network.questions.helpers import SMALL_TABLE, Helpers
from symmop.network.questions.posing import pose
from symmop.network.questions.reading import lies_in, variables_in
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import impossible
from symmop.nodes.probabilities import Probabilities
from symmop.regions.closed_form import NoClosedForm

_FEW_RELATIONS = 12  # in the alternatives of an event that is split into disjoint cases
_FEW_KINKS = 4  # in a term that is split into cases


def probability(network: Dag, event: Boolean, given: Knowledge, exact: bool) -> sp.Expr:
    """P(event | given)."""
    event = given.put_into(event)
    average = Averager(network, given, event, exact)
    if is_written(average.dag) or not variables_in(network, event):
        return average.of(indicator(event))
    discrete, spans, others = sort_conditions(network, conjuncts(event), average.is_gaussian)
    if average.is_gaussian and len(others) == 1 and not discrete and not spans:
        outside = sort_conditions(network, conjuncts(~others[0]), True)
        if not outside.others and any(span.free_symbols for span in outside.spans.values()):
            return 1 - probability(network, ~others[0], given, exact)
    if others:
        if (cases := _disjoint_cases(average, event, others)) is None:
            return average.by_regions(indicator(event))
        return sp.Add(*(probability(network, case, given, exact) for case in cases))
    links = [*_batches(average.helpers, discrete), *average.span_groups(spans)]
    chance = sp.S.One if links else average.of(sp.S.One)
    for index, link in enumerate(links, start=1):
        if isinstance(link, Mapping):
            chance *= average.mass(link)
            link = sp.And(*(lies_in(network, form, span) for form, span in link.items()))
        else:
            chance *= average.of(indicator(link))
        if chance.is_zero or index == len(links):
            break
        given = given.also(network, link)
        average = Averager(network, given, event, exact)
    return chance


def _disjoint_cases(average: "Averager", event: Boolean, others: list[Boolean]) -> list | None:
    """Split ``A or B`` into ``A`` and ``B and not A``, if the engine can take each relation."""
    relations = sp.Tuple(*others).atoms(Relational)
    sorted_leaves = (sort_conditions(average.dag, [r], average.is_gaussian) for r in relations)
    if len(relations) > _FEW_RELATIONS or any(leaf.others for leaf in sorted_leaves):
        return None
    discrete, spans, (split, *rest) = sort_conditions(
        average.dag, conjuncts(event), average.is_gaussian
    )
    if not isinstance(split, sp.Or):
        return None
    common = sp.And(*discrete, *rest, *(lies_in(average.dag, *pair) for pair in spans.items()))
    return [common & option & ~sp.Or(*split.args[:i]) for i, option in enumerate(split.args)]


def _batches(helpers: Helpers, conditions: list[Boolean]) -> Iterator[Boolean]:
    """Conditions on states, joined as far as one small table can hold them."""
    batch: list[Boolean] = []
    for condition in conditions:
        if batch and helpers.size(sp.Tuple(*batch, condition)) > SMALL_TABLE:
            yield sp.And(*batch)
            batch = []
        batch.append(condition)
    yield from [sp.And(*batch)] if batch else []


def expectation(network: Dag, formula: sp.Expr, given: Knowledge, exact: bool) -> sp.Expr:
    """E[formula | given]."""
    return Averager(network, given, formula, exact).of(formula)


class Averager:
    """Averages over the variables of a formula, `about`, given what is known."""

    def __init__(self, network: Dag, given: Knowledge, about: sp.Basic, exact: bool) -> None:
        self.network, self.given, self.exact = network, given, exact
        posed = pose(network, given, variables_in(network, about))
        self.helpers, self.evidence = posed.helpers, posed.evidence
        self.is_gaussian = is_gaussian(posed.dag)

    @property
    def dag(self) -> Dag:
        """The part of the network that matters, with the nodes that the question has added."""
        return self.helpers.dag

    def of(self, formula: sp.Expr) -> sp.Expr:
        """The expectation of a formula."""
        formula = _defined(self.given.put_into(formula), formula)
        if is_written(self.dag):
            return self.by_regions(formula)
        means: list[sp.Expr] = []
        polynomials = defaultdict(list)
        for term in sp.Add.make_args(formula):
            symbols = continuous_in(self.dag, term)
            kinks = kinks_in(term)
            if not symbols or (not kinks and term.is_polynomial(*symbols)):
                for part in self._monomials(term) if symbols else [self.helpers.shrink(term)]:
                    polynomials[tuple(variables_in(self.dag, part))].append(part)
            elif 0 < len(kinks) <= _FEW_KINKS:
                means += self._by_cases(term, kinks[0])
            else:
                means.append(self._by_mgf(term) or self.by_regions(term))
        if (means or len(polynomials) > 1) and () in polynomials:
            means += polynomials.pop(())  # The other terms show that the evidence is possible.
        return sp.Add(*means, *(self._mean(sp.Add(*parts), {}) for parts in polynomials.values()))

    def span_groups(self, spans: Mapping[sp.Expr, sp.Set]) -> list[Mapping[sp.Expr, sp.Set]]:
        """The spans in groups for `mass`. A joint density of MoPs is large, so there one by one."""
        if self.is_gaussian:
            return [spans] if spans else []
        return [{x: spans[x]} for x in sorted(spans, key=lambda x: not spans[x].is_Interval)]

    def mass(self, spans: Mapping[sp.Expr, sp.Set]) -> sp.Expr:
        """The probability that each linear form lies in its span."""
        event = sp.And(*(lies_in(self.dag, form, span) for form, span in spans.items()))
        is_observed = self.given.put_into(event) != event
        if is_written(self.dag) or is_observed:
            return self.of(indicator(event))
        within = {self.helpers.form(form): span for form, span in spans.items()}
        return self._mean(sp.S.One, within)

    def by_regions(self, formula: sp.Expr) -> sp.Expr:
        """The expectation of a formula, from the engine for written models."""
        from symmop.network.checked_engine import checked_expectation

        names = [*variables_in(self.dag, formula), *self.evidence]
        part = self.dag.relevant(names or self.dag.topological[:1])
        engine_for(part)  # It refuses nodes that no engine takes.
        try:
            return checked_expectation(part, formula, self.evidence)
        except NoClosedForm:
            if len(variables_in(self.dag, formula)) == 1:  # as for √T, whose density is simple
                with suppress(SymmopError):
                    name = formula.name if formula.is_Symbol else self.helpers.written(formula)
                    return sp.S(self._distribution(name).mean())
            raise

    def _monomials(self, term: sp.Expr) -> tuple[sp.Expr, ...]:
        """A term multiplied out. A sum of Gaussians stays whole, as one more Gaussian."""
        if self.is_gaussian:
            sums = (f.as_base_exp()[0] for f in sp.Mul.make_args(term))
            long = (s for s in sums if s.is_Add and continuous_in(self.dag, s))
            forms = [form for form in long if is_linear(self.dag, form)]
            term = term.xreplace({form: sp.Symbol(self.helpers.form(form)) for form in forms})
        require("monomials", expanded_terms(term), "this formula, multiplied out,")
        return sp.Add.make_args(sp.expand(term, power_exp=False, log=False))

    def _by_mgf(self, term: sp.Expr) -> sp.Expr | None:
        """E[c exp(t X)] for a linear form X in Gaussians. Their variances may be symbols."""
        from symmop.inference.clg.truncated import split_spans

        symbols = [*map(sp.Symbol, variables_in(self.dag, term))]
        scale, power = sp.powsimp(term).as_independent(*symbols)
        if not self.is_gaussian or split_spans(self.evidence)[0] or not isinstance(power, sp.exp):
            return None
        if not is_linear(self.dag, form := sp.expand_mul(power.exp)):
            return None
        return scale * self._distribution(self.helpers.form(form)).mgf(1)

    def _distribution(self, name: str) -> Distribution:
        part = self.dag.relevant([name, *self.evidence])
        return cast(Distribution, engine_for(part).posterior(part, [name], self.evidence, True))

    def _by_cases(self, term: sp.Expr, kink: sp.Expr) -> Iterator[sp.Expr]:
        earlier = sp.false
        for branch, holds in split_at(term, kink):
            case, earlier = holds & ~earlier, earlier | holds
            chance = probability(self.network, case, self.given, self.exact)
            if not chance.is_zero and branch != 0:
                given = self.given.also(self.network, case)
                yield chance * expectation(self.network, branch, given, self.exact)

    def _mean(self, formula: sp.Expr, within: Mapping[str, sp.Set]) -> sp.Expr:
        """E[formula · 1(within)], for a formula that is a polynomial in the continuous variables.

        A Gaussian network takes no intervals as evidence. There the answer is the ratio
        E[formula · 1(within) · 1(intervals) | values] / P(intervals | values).
        """
        from symmop.inference.clg.truncated import split_spans

        known, evidence = split_spans(self.evidence) if self.is_gaussian else ({}, self.evidence)
        spans = known | {n: span & known[n] if n in known else span for n, span in within.items()}
        if not all(
            isinstance(p, sp.Interval | sp.FiniteSet) for s in spans.values() for p in pieces_of(s)
        ):
            events = (lies_in(self.dag, sp.Symbol(name), span) for name, span in within.items())
            return self.by_regions(formula * indicator(sp.And(*events)))
        names = list(dict.fromkeys([*spans, *variables_in(self.dag, formula)]))
        part = self.dag.relevant([*names, *evidence] or self.dag.topological[:1])
        if not names:
            engine_for(part, evidence).log_evidence(part, evidence, self.exact)
            return formula
        posterior = engine_for(part, evidence).posterior(part, names, evidence, self.exact)
        tops, bottoms = [], []
        for weight, value, density in self._cases(posterior, formula):
            mean = _integral(density, value, spans)
            if mean is None:
                return self.by_regions(formula)
            tops.append(weight * mean)
            bottoms.append(weight * _integral(density, sp.S.One, known) if known else weight)
        mass = sp.piecewise_fold(sp.Add(*bottoms)) if known else sp.S.One
        if mass.is_zero:
            raise impossible(self.evidence)
        if mass.is_Piecewise and mass.args[-1].expr == 0:  # There the evidence is impossible.
            mass = sp.Piecewise(*mass.args[:-1])
        return sp.Add(*tops) / mass

    def _cases(
        self, posterior: Probabilities | Distribution, formula: sp.Expr
    ) -> Iterator[tuple[sp.Expr, sp.Expr, Distribution | None]]:
        """For each possible setting: its probability, the formula there, and the rest's density."""
        if not isinstance(posterior, Probabilities):
            yield sp.S.One, formula, posterior
            return
        for key, weight in posterior.items():
            if weight != 0:
                try:
                    value = self.helpers.at(formula, posterior.variables, as_setting(key))
                except TypeError:  # SymPy refuses to compare what is not real.
                    value = sp.nan
                rest = posterior.given(key) if isinstance(posterior, JointPosterior) else None
                yield sp.S(weight), _defined(value, formula), rest


def _defined(value: sp.Expr, formula: sp.Expr) -> sp.Expr:
    if value.has(sp.nan, sp.zoo) or value.is_extended_real is False:
        raise EvidenceError(
            f"{quoted(written(formula))} is undefined for a possible value, like 1/0"
        )
    return value


def _integral(
    density: Distribution | None, polynomial: sp.Expr, spans: Mapping[str, sp.Set]
) -> sp.Expr | None:
    """∫ polynomial · density over the spans, or `None` if the density cannot tell."""
    from symmop.inference.clg.truncated import truncated_mean

    if density is None:
        return polynomial
    if isinstance(density, GaussianMixture) and (spans or len(density.names) > 1):
        return truncated_mean(density, polynomial, spans)
    if spans:
        (span,) = spans.values()
        return polynomial * sp.Add(*map(density.prob, pieces_of(span)))
    if len(density.names) > 1 and not isinstance(density, Density | MixedJoint):
        return None
    terms = sp.Poly(polynomial, *map(sp.Symbol, density.names)).terms()
    require("degree", max(max(orders) for orders, _ in terms), "this moment")
    moment = cast(Density, density)._moment
    return sp.Add(*(coefficient * moment(*orders) for orders, coefficient in terms))
