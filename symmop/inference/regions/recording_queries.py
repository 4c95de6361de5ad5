"""Whole derivations on a written model: the factors, the question, the sums, and the division."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.derivation.steps import Derivation, Question, Recorder, Step
from symmop.core.derivation.terms import Coefficients, RegionTerm, Terms, terms_of
from symmop.core.derivation.values import with_powers
from symmop.core.piecewise import indicator
from symmop.core.summaries import written
from symmop.core.tidying import tidied
from symmop.core.variables import substitute
from symmop.inference.factor import is_fixed
from symmop.inference.recording import (
    bayes_step,
    conditions_of,
    is_discrete,
    joint_name,
    line_texts,
    posterior_name,
    weight_name,
)
from symmop.inference.regions.counts import EndlessSum
from symmop.inference.regions.parameters import assumptions_of, parameters_of
from symmop.inference.regions.query import joint
from symmop.inference.regions.recording import Transcript
from symmop.inference.regions.steps import RegionTable
from symmop.inference.regions.summation import sum_out
from symmop.inference.regions.transforms import new_symbol
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import HOLDS, Evidence, given_title
from symmop.nodes.laws import CountLaw, Law
from symmop.nodes.normal import Normal
from symmop.nodes.written import Event, Written
from symmop.regions.ratios import divide, quotient
from symmop.regions.reading import ONE, function_of

_FEW_SYMBOLS = 4  # of an event that needs no auxiliary variables


def posterior_derivation(dag: Dag, targets: Sequence[str], evidence: Evidence) -> Derivation:
    """The derivation of a posterior. It is worked out when it is first read."""
    return Derivation(_title(targets, evidence), partial(_derive, dag, targets, evidence))


def _title(targets: Sequence[str], evidence: Evidence) -> str:
    kind = "posterior" if evidence else "distribution"
    return f"The {kind} of {', '.join(targets)}{given_title(evidence)}"


def _with_events(dag: Dag, targets: Sequence[str], evidence: Evidence) -> tuple[Dag, Evidence]:
    """The question with the event A > B, where it was posed as an interval for a node A - B."""
    nodes, seen = {node.name: node for node in dag}, dict(evidence)
    for name in evidence.keys() - {*targets, *(n for node in dag for n in node.parents)}:
        row = node.rows.get(()) if isinstance(node := dag[name], Normal) else None
        if row and row.variance == 0 and name == written(row.mean) and not is_fixed(name, evidence):
            bounds = sp.And.make_args(evidence[name].as_relational(sp.Symbol(name)))
            holds = sp.And(*(b.canonical for b in bounds if not b.has(sp.oo, -sp.oo))).subs(
                sp.Symbol(name), row.mean
            )
            nodes[name], seen[name] = Event(name, holds, node.parents), HOLDS
    return (dag if seen == evidence else Dag.trusted(nodes.values(), dag.assumptions)), seen


def _derive(dag: Dag, targets: Sequence[str], evidence: Evidence, record: Recorder) -> None:
    conditions, (dag, evidence) = conditions_of(evidence), _with_events(dag, targets, evidence)
    notes = Transcript(dag, assumptions_of(dag, evidence))
    if not targets[1:] and all(is_fixed(name, evidence) for name in dag[targets[0]].parents):
        notes.bare_counts = targets
    table = joint(dag, evidence, targets, watch=notes)
    laws = {name: law for name, law in notes.laws.items() if name in targets}
    names = (*notes.names_of(table), *(notes.pmfs[name] for name in laws))
    hidden, mass = tuple(notes.summed), ""
    if conditions or not all(node.is_proper for node in dag):
        if names[1:] and not laws:
            table = notes.finish([table], joint_name(targets, conditions))
        left = sum_out({"joint": table}, table.scope, watch=notes, counts=laws)
        total = notes.finish(
            left.values(), f"p({conditions})" if conditions else "c", "The evidence"
        )
        table, mass = table.apply(partial(divide, mass=total.rows[()])), notes.steps[-1].name
    inputs, result = {name: notes.values[name] for name in names}, notes.shown(table)
    for name, law in laws.items():
        result = _times_pmf(result, sp.Symbol(name), law)
    last = bayes_step(inputs, result, targets, conditions, mass)
    question = replace(
        _question(notes, evidence, conditions),
        hidden=hidden,
        targets=tuple(targets),
        posterior=posterior_name(targets, conditions),
        factors=tuple(notes.used),
    )
    for step in (*_steps(notes, question), last):
        record(step)


def _times_pmf(value: object, k: sp.Symbol, law: CountLaw) -> Terms:
    """A function of a count, times the probabilities of that count."""

    def term(scale: sp.Expr, holds: Boolean, deltas: tuple[sp.Expr, ...]) -> RegionTerm:
        at = dict(f.args for f in sp.And.make_args(holds) if isinstance(f, sp.Eq) and f.lhs == k)
        return RegionTerm(sp.powsimp(with_powers(scale) * law.mass(k)).xreplace(at), holds, deltas)

    return Terms(tuple(term(*each) for each in terms_of(value)))


def record_joint(
    dag: Dag, targets: Sequence[str], evidence: Evidence, record: Recorder
) -> tuple[RegionTable, dict[str, object]]:
    """Record the steps to p(targets, evidence), for a maximum. Return it, and it as an input."""
    notes, conditions = Transcript(dag, assumptions_of(dag, evidence)), conditions_of(evidence)
    table = joint(dag, evidence, targets, watch=notes)
    table = notes.finish([table], joint_name(targets, conditions))
    question = replace(
        _question(notes, evidence, conditions),
        hidden=tuple(notes.summed),
        targets=tuple(targets),
        is_maximum=True,
        factors=tuple(notes.used),
    )
    for step in _steps(notes, question):
        record(step)
    return table, {name: notes.values[name] for name in notes.names_of(table)}


def cdf_derivation(dag: Dag, name: str, evidence: Evidence) -> Derivation:
    """The density of a nonlinear formula, from its cdf."""
    return Derivation(_title([name], evidence), partial(_by_cdf, dag, name, evidence))


def _by_cdf(dag: Dag, name: str, evidence: Evidence, record: Recorder) -> None:
    conditions, at = conditions_of(evidence), new_symbol(dag, evidence, name.lower())
    cdf = "P" + posterior_name([f"{name} <= {at}"], conditions)[1:]
    steps = record_moments(dag, evidence, {cdf: indicator(sp.Symbol(name) <= at)}, conditions)
    slope = {posterior_name([at.name], conditions): sp.Derivative(sp.Symbol(cdf), at)}
    for step in with_formulas(steps, slope):
        record(step)


def count_derivation(dag: Dag, name: str, evidence: Evidence, pmf: sp.Expr) -> Derivation:
    """The `pmf` of a count: by Bayes' rule if its law is known, or from its generating function."""
    return Derivation(_title([name], evidence), partial(_of_count, dag, name, evidence, pmf))


def _of_count(dag: Dag, name: str, evidence: Evidence, pmf: sp.Expr, record: Recorder) -> None:
    try:
        _derive(dag, [name], evidence, record)
    except EndlessSum:
        conditions, z, k = conditions_of(evidence), new_symbol(dag, evidence, "z"), sp.Symbol(name)
        dag = Dag.trusted(dag, dag.assumptions & (z > 0) & (z < 1))
        generating = f"E[{z}^{name}{' | ' * bool(conditions)}{conditions}]"
        *steps, last = record_moments(dag, evidence, {generating: z**k}, conditions)
        found = Coefficients(posterior_name([name], conditions), z, k, pmf)
        for step in (*steps, replace(last, details={**last.details, "coefficients": found})):
            record(step)


def record_moments(
    dag: Dag, evidence: Evidence, moments: Mapping[str, sp.Expr], conditions: str
) -> list[Step]:
    """E[g | evidence] = ∫ g p(x, evidence) dx / p(evidence), for each named g, term by term."""
    parameters = parameters_of(dag, evidence, *moments.values())
    notes = Transcript(dag, assumptions_of(dag, evidence, *moments.values()))
    notes.asked = {symbol.name for g in moments.values() for symbol in g.free_symbols}
    sums: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {}
    # Only evidence at a point of a continuous variable has a density in place of a probability.
    letter = "P" if all(is_discrete(dag[n]) for n in evidence if is_fixed(n, evidence)) else "p"

    def integral(weight: sp.Expr, name: str, heading: str = "") -> sp.Symbol:
        if name in sums:
            return sp.Symbol(name)
        if isinstance(weight, sp.Piecewise) and (extremes := _extremes(dag, evidence, weight)):
            weight = substitute(weight, extremes)
            notes.inlined |= {n: line_texts(n, formula) for n, formula in extremes.items()}
        names = [symbol.name for symbol in weight.free_symbols if symbol.name in dag]
        table = joint(dag.relevant([*names, *evidence]), evidence, weight=weight, watch=notes)
        notes.finish([table], name, heading)
        sums[notes.steps[-1].name] = tuple(notes.used), tuple(notes.summed)
        return sp.Symbol(notes.steps[-1].name)

    def name_of(term: sp.Expr) -> str:
        """E[X] for a term of a sum, P(A, B) above the bar of P(A | B), or else I1, I2, ..."""
        words = weight_name(term)
        if words.startswith("1(") and (is_whole or conditions):
            events = (f"({e})" if " or " in e else e for e in (words[2:-1], conditions) if e)
            return f"{letter}({', '.join(events)})"
        return f"E[{words}]" if is_whole and words != "g" else f"I{len(sums) + is_whole}"

    is_whole = not evidence and all(node.is_proper for node in dag)
    whole = f"{letter}({conditions})" if conditions else "c"
    mass, formulas = 1 if is_whole else integral(sp.S.One, whole, "The evidence"), {}
    for name, formula in moments.items():
        terms = sp.Add.make_args(substitute(formula, parameters))
        if is_whole and len(terms) == 1:
            formulas[name] = integral(terms[0], name)
        else:
            parts = (term.as_coeff_Mul() for term in terms)
            top = sp.Add(*(c * (mass if g == 1 else integral(g, name_of(g))) for c, g in parts))
            formulas[name] = top / mass
    question = replace(_question(notes, evidence, conditions), sums=sums)
    return with_formulas(
        _steps(notes, question), {n: f for n, f in formulas.items() if f != sp.Symbol(n)}
    )


def _extremes(dag: Dag, evidence: Evidence, event: sp.Expr) -> dict[str, sp.Expr]:
    """The maxima and minima of a few variables in an event. It is plainer in those variables."""
    others = dag.ancestral(evidence)
    names = sorted(x.name for x in event.free_symbols if x.name in dag and x.name not in others)
    formulas = {n: node.definition for n in names if isinstance(node := dag[n], Written)}
    found = {n: f for n, f in formulas.items() if isinstance(f, sp.Max | sp.Min) and not f.has(Law)}
    is_small = len(substitute(event, found).free_symbols) <= _FEW_SYMBOLS
    return found if is_small and all(a.is_Atom for f in found.values() for a in f.args) else {}


def with_formulas(steps: list[Step], formulas: Mapping[str, sp.Expr]) -> list[Step]:
    """The steps, and then one for each formula in their results, which the question now has too."""
    place = next(index for index, step in enumerate(steps) if step.rule == "buckets")
    question: Question = steps[place].details["question"]
    values = {step.name: step.result for step in steps}
    for name, formula in formulas.items():
        inputs = {n: values[n] for n in sorted(values.keys() & map(str, formula.free_symbols))}
        if isinstance(formula, sp.Derivative):
            slope = function_of(sp.diff(*inputs.values(), *formula.variables), ())
            values[name] = quotient(slope, ONE, question.assumptions)
        elif any(value.has(sp.Piecewise) for value in inputs.values()):
            top, bottom = (function_of(substitute(p, inputs), ()) for p in formula.as_numer_denom())
            values[name] = quotient(top, bottom, question.assumptions)
        else:
            values[name] = tidied(substitute(formula, inputs), question.assumptions)
        steps = [*steps, Step("formula", name, values[name], inputs, details={"formula": formula})]
    question = replace(question, formulas={**question.formulas, **formulas})
    asked = replace(steps[place], details={**steps[place].details, "question": question})
    return [*steps[:place], asked, *steps[place + 1 :]]


def _question(notes: Transcript, evidence: Evidence, conditions: str) -> Question:
    """Evidence on an interval is one of the factors, so only values are left to enter."""
    fixed = {name: value for name, value in evidence.items() if is_fixed(name, evidence)}
    question = Question(
        notes.formulas, fixed, (), (), False, conditions=conditions, counts=frozenset(notes.counts)
    )
    question = replace(question, states=dict(notes.dag.states), definitions=notes.definitions)
    return replace(question, assumptions=notes.assumptions)


def _steps(notes: Transcript, question: Question) -> list[Step]:
    details = {"buckets": {}, "question": question, "heading": "What is asked"}
    details["definitions"] = tuple(notes.inlined.values())
    return [*notes.givens, Step("buckets", "buckets", None, details=details), *notes.steps]
