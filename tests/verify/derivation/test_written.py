"""Derivations on written models are proved, and no spoilt one is."""

import pickle
import random
from dataclasses import replace
from functools import cache

import pytest
import sympy as sp

import symmop as sm
from support.derivations import STICK, WRITTEN, tampered, written
from symmop.core.derivation.terms import Between, RegionTerm, Terms
from symmop.core.variables import substitute

MUTANTS = 6  # of each derivation
X, Y = sp.symbols("X Y")


@cache
def derivation_of(case):
    return written(*WRITTEN[case][0])


def verdict_on(steps):
    return sm.Derivation("mutant", steps).verify()


@pytest.mark.parametrize("case", WRITTEN)
def test_it_is_proved_and_ends_in_the_known_answer(case):
    derivation, answer = derivation_of(case), WRITTEN[case][1]
    assert derivation.verify().status == "proved"
    assert answer is None or sm.check(answer, against=derivation[-1].result)


def spoilt_details(step):
    """Each way to change one claim in the details of a step."""
    work = step.details.get("work", ())
    for index, line in enumerate(work):
        lines = [(), (line, line)] if line.value != 0 and hasattr(line, "low") else []
        for field in line._fields[2:]:
            old = getattr(line, field)
            lines.append(
                (
                    line._replace(
                        **{
                            field: old * 2 + sp.Rational(1, 7)
                            if old.is_finite is not False
                            else sp.Integer(9)
                        }
                    ),
                )
            )
        for others in lines:
            yield {"work": (*work[:index], *others, *work[index + 1 :])}
    for index, line in enumerate(series := step.details.get("series", ())):
        for others in ((line, line), (line._replace(value=line.value + 1),)):
            yield {"series": (*series[:index], *others, *series[index + 1 :])}
    if found := step.details.get("coefficients"):
        yield {"coefficients": found._replace(pmf=found.pmf.subs(found.k, found.k + 1))}
    for law in step.details.get("laws", ()):
        yield {"laws": (law._replace(parameters=(law.parameters[0] + 1, *law.parameters[1:])),)}
    for name, value in step.details.get("evidence", {}).items():
        yield {"evidence": {**step.details["evidence"], name: tampered(value)}}


def mutants(steps):
    for index, step in enumerate(steps):
        others = [[replace(step, details={**step.details, **new})] for new in spoilt_details(step)]
        others += [[]]
        if step.rule != "buckets":
            others.append([replace(step, result=tampered(step.result))])
        for name in step.inputs:
            others.append(
                [replace(step, inputs={n: v for n, v in step.inputs.items() if n != name})]
            )
        yield from ([*steps[:index], *other, *steps[index + 1 :]] for other in others)


@pytest.mark.parametrize("case", WRITTEN)
def test_no_mutant_is_proved(case):
    options = list(mutants(list(derivation_of(case))))
    for mutant in random.Random(case).sample(options, min(MUTANTS, len(options))):
        assert not verdict_on(mutant)


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ((STICK, "E[X | Y = 1/4]"), (STICK.replace("(0, 1)", "(0, 2)"), "E[X | Y = 1/4]")),
        ((STICK, "Var(Y)"), (STICK.replace("(0, X)", "(0, 2X)"), "Var(Y)")),
        ((STICK, "E[X | Y = 1/4]"), (STICK, "E[X | Y = 1/3]")),
        ((STICK, "X", "Y < 1/4"), (STICK, "X")),
        ((STICK, "E[Y]"), (STICK, "E[Y^2]")),
    ],
)
def test_right_working_of_another_question_is_not_proved(asked, answered):
    """A limit, a factor or the evidence is changed, and all that follows is worked out again."""
    question = written(*asked)["buckets"]
    assert not verdict_on([question if s.rule == "buckets" else s for s in written(*answered)])


def test_a_factor_cannot_be_dropped_and_the_rest_worked_out_again():
    whole = written("X ~ Beta(2, 1); K ~ Bernoulli(X)", "X", "K = 1")
    flat = list(written("X ~ Uniform(0, 1); K ~ Bernoulli(X)", "X", "K = 1"))
    *_, last = whole
    fallacy = replace(
        last, inputs={"P(K=1 | X)": last.inputs["P(K=1 | X)"]}, result=flat[-1].result
    )
    assert verdict_on([*whole[:-1], fallacy]).reason == "'f(X)' is left out of the result"


def test_steps_without_their_question_are_not_proved():
    steps = [step for step in derivation_of("point evidence") if step.rule != "buckets"]
    assert verdict_on(steps).status == "undecided"


def test_a_variance_must_use_its_own_formula():
    *steps, last = derivation_of("variance with logs")
    formula = sp.Add(
        *(abs(t.as_coeff_Mul()[0]) * t.as_coeff_Mul()[1] for t in last.details["formula"].args)
    )
    wrong = replace(last, result=substitute(formula, last.inputs), details={"formula": formula})
    assert verdict_on([*steps, wrong]).status == "refuted"


def by_hand(integrand, low, high, antiderivative, result):
    inputs = {"f": Terms((RegionTerm(integrand, (low < X) & (high > X)),))}
    line = Between({}, RegionTerm(integrand), sp.S(result), sp.S(low), sp.S(high), antiderivative)
    return verdict_on([sm.Step("integrate", "h", result, inputs, "X", {"work": (line,)})])


def test_the_fundamental_theorem_is_held_to_its_conditions():
    assert by_hand(1 / X**2, 1, 2, -1 / X, sp.S.Half)
    assert not by_hand(1 / X**2, -1, 1, -1 / X, -2)
    assert not by_hand(X, 0, 2, X**2 / 2 + sp.Piecewise((1, X > 1), (0, True)), 3)
    assert not by_hand(sp.exp(X), 0, sp.oo, sp.exp(X), -1)
    assert not by_hand(sp.exp(-X * Y), 0, sp.oo, -sp.exp(-X * Y) / Y, 1 / Y)
    assert not by_hand(sp.S.One, Y, 1, X, 1 - Y)


@pytest.mark.parametrize(
    ("case", "lines"),
    [
        ("beta", ["30*T**5*(1 - T)**2", "from 0 to 1 = 5/28", "/ p(K=4)", "This is Beta(6, 3)"]),
        ("gamma", ["from 0 to oo", "This is Gamma(4, rate=3)"]),
        ("normal", ["(T - m)**2", "completing the square", "This is N((m + 12)/5, 4/5)"]),
        ("point evidence", ["Y ~ Uniform(0, X)", "[log(X)] from 1/4 to 1 = 2*log(2)"]),
        ("evidence on a maximum", ["M = max(X, Y)", "a point mass of 1/2 at X = 3/5"]),
        ("jacobian", ["delta(Z - 2*X) = 1 * 1/|-2| = 1/2"]),
        ("normal reading", ["X ~ N(T, 1)", "[Phi(T - 1)] from 0 to 1 = Phi(1) - 1/2 ≈ 0.341345"]),
        ("event", ["integral[X, Y: X < Y] f(X) * f(Y)", "P(X < Y) = 3/8 + 1/2 = 7/8"]),
        ("covariance", ["for 0 < Y < X < 1", "4*Y*(1 - Y**2)", "4/9 - (4/5)*(8/15) = 4/225"]),
        ("symbolic rates", ["a*exp(-a*X)", "f(Y) * h1(Y)"]),
        ("symbolic tail", ["[Phi((X - m)/s)] from t to oo = Phi((m - t)/s)"]),
        ("uniform plus normal", ["p(S) = integral[Z]", "= Phi(S) - Phi(S - 1)"]),
        ("triangle", ["This is Triangular(0, 1, 2)"]),
        ("density of a square", ["where Y = X^2", "for 0 < y < 1:"]),
        ("tables", ["Take S = u", "3/8 + 1/4 = 5/8"]),
        ("a point mass at a symbol", ["2/5 if z = 1", "2/3 if 0 <= z < 1"]),
    ],
)
def test_the_page_reads_as_a_textbook_does(case, lines):
    page = " ".join(str(derivation_of(case)).split())
    assert [line for line in lines if line not in page] == []
    assert " 1(" not in page


def test_the_limit_at_a_symbol_must_choose_the_point_mass():
    """At z = 1 the densities would give 2/3. The later steps are not reached."""
    steps = list(derivation_of("a point mass at a symbol"))
    index = next(index for index, step in enumerate(steps) if step.rule == "limit")
    inside = sp.Symbol("z") >= 0, sp.Symbol("z") <= 1
    rows = {("u",): sp.Rational(1, 4), ("v",): sp.Rational(1, 8)}
    rows = {key: sp.Piecewise((p, sp.And(*inside)), (0, True)) for key, p in rows.items()}
    steps[index] = replace(steps[index], result=replace(steps[index].result, rows=rows))
    verdict = verdict_on(steps)
    assert (verdict.status, verdict.step) == ("refuted", index)


def test_a_quotient_has_no_value_where_the_evidence_is_impossible():
    *steps, last = derivation_of("a point mass at a symbol")
    z = sp.Symbol("z")
    assert not verdict_on([*steps, replace(last, result=last.result.xreplace({z < 1: z < 2}))])


def test_a_slice_keeps_its_numbers_and_a_derivation_pickles():
    derivation = written(STICK, "Var(Y)")
    assert str(pickle.loads(pickle.dumps(derivation))) == str(derivation)
    assert "\n8. " in str(derivation[6:][2:]) and "\n0. " not in str(derivation[6:])
