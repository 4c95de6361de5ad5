"""The usual slips in probability, each with the wrong answer that it leads to.

They need the question, and not only its answer: P(A | B) = 1/12 does not tell what P(B | A) is.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, cast

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.display.selection import Selection
from symmop.core.distribution import Distribution
from symmop.core.state_values import state_value
from symmop.core.summaries import Covariance, Expectation, Probability, Summary, Variance
from symmop.core.timeout import in_time
from symmop.core.variables import substitute
from symmop.network.questions.answers import evaluate
from symmop.network.questions.given import read_given
from symmop.network.questions.reading import variables_in
from symmop.nodes.dag import Dag
from symmop.nodes.laws import Law
from symmop.nodes.normal import Normal
from symmop.nodes.probabilities import Probabilities, normalized
from symmop.nodes.written import Written
from symmop.regions.cases import Segment
from symmop.regions.formulas import FormulaDistribution
from symmop.verify.verdict import OBSTACLES

if TYPE_CHECKING:
    from symmop.network.network import Network

#: Sentences that name a slip, each with the answer that it gives.
Slips: TypeAlias = list[tuple[str, object]]

_UNCONDITIONAL = "this is the unconditional answer, or the prior; what is given was not used"
_JOINT = "this is the joint, not the conditional; divide by the probability of what is given"
_INDEPENDENT = "independence was assumed, and does not hold"
_NO_PRIOR = "the prior was left out; this uses the likelihood alone"
_NO_JACOBIAN = "the Jacobian of the change of variable is missing"
_NO_ROOT = "this standardises with the variance; divide by the standard deviation"
_OTHER_END = {sp.Lt: sp.Le, sp.Le: sp.Lt, sp.Gt: sp.Ge, sp.Ge: sp.Gt}


class Unnormalized(NamedTuple):
    """A density that stands for all its multiples."""

    density: Distribution


@lru_cache(maxsize=128)
def slips_of_question(model: Dag, question: sp.Expr) -> Slips:
    """The wrong answers to a question in P, E, Var and Cov."""
    value = partial(evaluate, model, given=read_given(model, None))
    others = ((words, partial(value, other)) for words, other in _misread(model, question))
    return _worked_out(chain(others, [(_NO_ROOT, partial(_by_the_variance, question, value))]))


def _by_the_variance(question: sp.Expr, value: Callable[[sp.Expr], sp.Expr]) -> sp.Expr | None:
    """A normal probability with Φ((x − μ)/σ²) for each Φ((x − μ)/σ)."""
    if not isinstance(question, Probability) or not (right := value(question)).has(sp.erf):
        return None
    event, given = question.args
    (variance,) = {value(Variance(bound.lhs - bound.rhs, given)) for bound in event.atoms(sp.Rel)}
    return right.replace(sp.erf, lambda z: sp.erf(z / sp.sqrt(variance)))


def slips_of_posterior(posterior: object) -> Slips:
    """The wrong answers to the question that a posterior remembers, if it does."""
    selection: Selection | None = getattr(posterior, "selection", None)
    if selection is None or selection.model is None:
        return []
    if "_slips" not in vars(posterior):
        vars(posterior)["_slips"] = _worked_out(_other_distributions(posterior, selection))
    return cast(Slips, vars(posterior)["_slips"])


def _worked_out(candidates: Iterator[tuple[str, Callable[[], object]]]) -> Slips:
    """The candidates that have a value, as far as a short time allows."""
    found: Slips = []

    def collect() -> None:
        for sentence, work in candidates:
            with suppress(*OBSTACLES):
                if (value := work()) is not None:
                    found.append((sentence, value))

    with suppress(*OBSTACLES):
        in_time(collect, "the hints", "formula_seconds", 1 / 4)
    return found


def _misread(model: Dag, question: sp.Expr) -> Iterator[tuple[str, sp.Expr]]:
    """The questions that are often answered in place of this one."""
    if isinstance(question**2, Variance):
        yield "this is the variance, not the standard deviation", question**2
        yield from ((words, sp.sqrt(other)) for words, other in _misread(model, question**2))
    for covariance in question.atoms(Covariance) - {question} if question.is_Mul else ():
        yield "this is the covariance, not the correlation", covariance
    if not isinstance(question, Summary):
        return
    *asked, given = question.args
    if isinstance(question, Probability):
        yield from _other_probabilities(model, asked[0], given)
    elif isinstance(question, Expectation):
        names = [sp.Symbol(name) for name in variables_in(model, asked[0])]
        at_means = asked[0].xreplace({x: Expectation(x, given) for x in names})
        if len(names) > 1 and asked[0].is_Mul:
            yield _INDEPENDENT, sp.Mul(*(Expectation(factor, given) for factor in asked[0].args))
        yield "the mean was put into the formula, but E[g(X)] is not g(E[X])", at_means
        yield _JOINT, question * Probability(given, sp.true)
    elif isinstance(question, Variance):
        mean, square = Expectation(asked[0], given), Expectation(asked[0] ** 2, given)
        yield "this is E[X²], the second moment; subtract the square of the mean", square
        yield "this is the standard deviation, not the variance", sp.sqrt(question)
        yield "the mean was subtracted without being squared", square - mean
        if len(terms := [term for term in sp.Add.make_args(asked[0]) if term.free_symbols]) > 1:
            yield _INDEPENDENT, sp.Add(*(Variance(term, given) for term in terms))
    else:
        product = Expectation(asked[0] * asked[1], given)
        yield "this is E[XY]; subtract the product of the means", product
        yield _INDEPENDENT, sp.S.Zero
    if given != sp.true:
        yield _UNCONDITIONAL, question.func(*asked, sp.true)


def _other_probabilities(
    model: Dag, event: Boolean, given: Boolean
) -> Iterator[tuple[str, sp.Expr]]:
    yield "this is the probability of the complement", 1 - Probability(event, given)
    if given != sp.true:
        yield (
            "the conditional is reversed; this is P(B | A) for P(A | B)",
            Probability(given, event),
        )
        yield _JOINT, Probability(event & given, sp.true)

        def likelihood(case: Boolean) -> sp.Expr:  # but for a factor that all cases share
            return Probability(case, given) / Probability(case, sp.true)

        yield _NO_PRIOR, likelihood(event) / (likelihood(event) + likelihood(~event))
        name, *others = variables_in(model, event)
        if not others and isinstance(event, sp.Eq) and 2 < len(model[name].states) < 10:
            cases = (sp.Eq(sp.Symbol(name), state_value(state)) for state in model[name].states)
            yield _NO_PRIOR, likelihood(event) / sp.Add(*map(likelihood, cases))
    parts = [Probability(part, given) for part in event.args if isinstance(event, sp.And | sp.Or)]
    if isinstance(event, sp.And):
        yield _INDEPENDENT, sp.Mul(*parts)
    if isinstance(event, sp.Or):
        yield _INDEPENDENT, 1 - sp.Mul(*(1 - part for part in parts))
        yield "the events overlap, so their probabilities do not add", sp.Add(*parts)
    if type(event) in _OTHER_END:
        other = _OTHER_END[type(event)](*event.args)
        yield "the end point was miscounted; check < against <=", Probability(other, given)


def _other_distributions(
    posterior: object, selection: Selection
) -> Iterator[tuple[str, Callable[[], object]]]:
    model = cast("Network", selection.model)
    names = [str(variable) for variable in getattr(posterior, "variables", ())]
    if isinstance(posterior, Distribution) and len(names) == 1:
        formula = selection.formulas.get(names[0], sp.Symbol(names[0]))
        yield _NO_JACOBIAN, partial(_without_jacobian, posterior, model, formula)
    elif isinstance(posterior, Distribution):
        twins = {name: sp.Symbol(name.lower()) for name in names}
        densities = (_inside(posterior.marginal(name)) for name in names)
        yield _INDEPENDENT, lambda: substitute(sp.Mul(*densities), twins)
    if selection.evidence or selection.conditions or selection.weighted:
        prior = model.posterior(names, exact=getattr(posterior, "exact", True))
        yield _UNCONDITIONAL, lambda: prior
        yield _NO_PRIOR, partial(_likelihood, posterior, prior)


def _likelihood(posterior: object, prior: object) -> object:
    """Posterior over prior. A table is normalised, and a density is right up to a factor."""
    if isinstance(posterior, Probabilities) and isinstance(prior, Probabilities):
        ratios = {state: p / prior[state] for state, p in posterior.items() if prior[state] != 0}
        return Probabilities(posterior.variables, normalized(ratios))
    if not isinstance(posterior, Distribution) or not isinstance(prior, Distribution):
        return None
    if not (weight := _inside(prior)).has(*prior.variables):
        return None
    return Unnormalized(on_support(posterior, _inside(posterior) / weight))


def _without_jacobian(posterior: Distribution, model: Dag, formula: sp.Expr) -> object:
    """For Y = g(X), the density f_X(x) at x = g⁻¹(y), which is f_Y(y) |g'(x)|."""
    node = model[formula.name] if formula.is_Symbol else None
    if isinstance(node, Written):
        formula = node.definition
    elif isinstance(node, Normal) and (row := node.rows.get(())) and row.variance == 0:
        formula = row.mean
    elif node is not None:
        return None
    (name,), (own,) = variables_in(model, formula), posterior.variables
    if formula.has(Law):
        return None
    low, _ = cast(tuple, posterior.support())
    x, y = sp.Dummy(real=True), sp.Dummy(real=True, positive=low == 0 or None)
    g = substitute(formula, {name: x})
    (slope,) = {abs(g.diff(x).subs(x, root)) for root in sp.solve(g - y, x)}
    return on_support(posterior, _inside(posterior) * slope.xreplace({y: own}))


def _inside(distribution: Distribution) -> sp.Expr:
    """A density's formula on its support."""
    density = distribution.as_expr()
    if not density.is_Piecewise:
        return density
    *cases, (last, _) = (case for case in density.args if case[0] != 0)
    return sp.Piecewise(*cases, (last, True))


def on_support(law: Distribution, formula: sp.Expr) -> Distribution:
    """A formula that is to be compared as the law's density is. It needs no cdf and no mass."""
    low, high = map(sp.S, cast(tuple, law.support()))
    return FormulaDistribution(law.variables[0], [Segment(low, high, formula)], law.assumptions)
