"""Checking the steps whose values are functions on regions, and the working that steps show."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product

import sympy as sp

from symmop.core.derivation.steps import Cases, Question, Step
from symmop.core.derivation.terms import Line, Terms
from symmop.core.display.tables import as_cases
from symmop.core.errors import quoted
from symmop.core.state_values import state_value
from symmop.core.variables import substitute
from symmop.mop.mop import MoP
from symmop.regions.relations import LevelSet
from symmop.verify.derivation.calculus import CannotCheck
from symmop.verify.derivation.counts import sum_over_count
from symmop.verify.derivation.densities import DENSITIES, density, folded
from symmop.verify.derivation.integrals import check_line, half_open, integrand_of, value_of
from symmop.verify.derivation.inverses import near_roots, solve_bounds, where_defined
from symmop.verify.derivation.partition import same
from symmop.verify.derivation.pieces import (
    ONE,
    Pieces,
    RegionPiece,
    multiply,
    outside,
    pieces_of,
    region_of,
)
from symmop.verify.derivation.point_limits import limit_at_points
from symmop.verify.verdict import PROVED, Verdict, first_fault

#: A function for each setting of some discrete variables. A setting that is left out has 0.
Rows = dict[frozenset[tuple[str, str]], Pieces]

_ANY_FUNCTION = sp.Function("any function")


def has_terms(value: object) -> bool:
    """Whether a step's value holds a function on regions."""
    return any(isinstance(row, Terms) for row in as_cases(value).rows.values())


def is_written(step: Step, question: Question | None) -> bool:
    """Whether a step is one for `check_written`."""
    if question and question.assumptions is not sp.true:
        return True
    is_special = step.rule in ("limit", "formula") or "work" in step.details
    rows = [row for v in (step.result, *step.inputs.values()) for row in as_cases(v).rows.values()]
    is_special |= "mass" in step.details and any(
        isinstance(row, sp.Expr) and row.has(sp.erf, sp.erfc) for row in rows
    )
    return is_special or any(isinstance(row, Terms) for row in rows)


def same_values(claim: object, actual: object) -> Verdict:
    """Whether two values of steps are the same function."""
    return _same_rows(_rows(claim), _rows(actual), ONE)


def check_written(step: Step, question: Question | None, results: Mapping[str, object]) -> Verdict:
    """Whether a step's result follows from its inputs, within what the question assumes."""
    known = region_of(question.assumptions if question else sp.true)
    result = _rows(step.result)
    if step.rule == "formula":
        return _check_formula(step, known)
    joint = _product(map(_rows, step.inputs.values()))
    match step.rule:
        case "product" | "equal":
            return _same_rows(result, joint, known)
        case "sum" if question and step.variable in question.counts:
            return first_fault(_check_series(step, joint, known))
        case "sum" if all(step.variable in dict(key) for key in joint):
            rests = ((dict(key), row) for key, row in joint.items())
            rows = (({n: s for n, s in k.items() if n != step.variable}, row) for k, row in rests)
            return _same_rows(result, _added(rows), known)
        case "integrate" if "work" in step.details and not (
            question and step.variable in question.counts
        ):
            return first_fault(_check_work(step, joint, known))
        case "limit" if question:
            return _check_limit(step, joint, question, known)
        case "normalize" if question and step.details.get("mass") in results:
            mass = _rows(results[step.details["mass"]])
            if _same_rows(mass, {}, known):
                return Verdict("refuted", "the total mass is 0", {})
            beyond: Rows = {frozenset(): _outside_of([p for row in mass.values() for p in row])}
            verdict = _same_rows(_product([result, mass]), joint, known)
            return verdict and _same_rows(_product([result, beyond]), {}, known)
        case "normalize" if question and not question.conditions:
            return _same_rows(result, joint, known)
    raise CannotCheck("it does not show the working by which it could be checked")


def check_given(step: Step, formula: object, question: Question) -> Verdict:
    """Whether a factor is the model's formula, at the evidence that it has entered."""
    pending = step.details.get("pending", ())
    seen = {n: v for n, v in question.evidence.items() if n not in pending}
    points = {n: v for n, v in seen.items() if isinstance(v, sp.Expr)}
    rows, random = [], [*map(sp.Symbol, question.variables)]
    for key, row in (cases := as_cases(formula)).rows.items():
        row = getattr(row, "mop", row)
        if isinstance(row, MoP):
            row = row.subs({name: at for name, at in points.items() if name in row.names})
        symbols = row.free_symbols if isinstance(row, sp.Expr) else ()
        names = sorted({symbol.name for symbol in symbols} & question.states.keys())
        for setting in product(*(question.states[name] for name in names)):
            states = dict(zip((*cases.variables, *names), (*key, *setting), strict=True))
            if all(seen.get(name, state) == state for name, state in states.items()):
                values = points | {name: state_value(state) for name, state in states.items()}
                value = substitute(row, values) if isinstance(row, sp.Expr) else row
                if isinstance(value, LevelSet):
                    name = step.details["observed"]
                    offset = sp.Symbol(name) - question.evidence[name]
                    value = near_roots(value.args[0], offset, has_atoms=bool(value.args[2]))
                rows.append(
                    (
                        {n: s for n, s in states.items() if n not in seen},
                        solve_bounds(where_defined(pieces_of(value), random), random),
                    )
                )
    verdict = _same_rows(_rows(step.result), _added(rows), region_of(question.assumptions))
    return _because(verdict, f"{quoted(step.name)} is not a factor of the model")


def check_definition(step: Step, question: Question) -> Verdict:
    """Whether a factor is the density of the line of the model that it stands for."""
    name, line, meanings = question.definitions[step.name]
    x, factor = sp.Symbol(name), question.model[step.name]
    line = folded(line, factor.free_symbols - {x}, meanings)
    if name in question.states:
        formula = sp.Piecewise((1, sp.Eq(x, line)), (0, True), evaluate=False)
    else:
        formula = density(x, line)
    if formula == factor or check_given(step, formula, question):
        return PROVED
    # At a kink, two cases may write the same point mass in different ways.
    # They agree if they do with any function in place of δ.
    claim, actual = (pieces_of(f.replace(sp.DiracDelta, _ANY_FUNCTION)) for f in (factor, formula))
    if same(claim, actual, region_of(question.assumptions)):
        return PROVED
    return Verdict("undecided", f"{quoted(step.name)} is not shown to be the density of its line")


def check_laws(step: Step, question: Question | None) -> Verdict:
    """Whether a result is the distribution, or the mixture, that it is said to be."""
    x = sp.Symbol(*step.details["variables"])

    named = [
        piece
        for law in step.details["laws"]
        for value, holds in DENSITIES[law.name](x, *law.parameters)
        for piece in multiply(
            [RegionPiece(law.weight * value)],
            region_of(sp.And(*(part for part in sp.And.make_args(holds) if part.has(x)))),
        )
    ]
    known = region_of(question.assumptions if question else sp.true)
    verdict = same(named, pieces_of(step.result), known, borders=False)
    return _because(verdict, "the result is not the distribution that it names")


def check_coefficients(step: Step, question: Question | None) -> Verdict:
    """Whether a result is the power series that it is said to be."""
    _, z, k, pmf = step.details["coefficients"]
    terms = multiply(pieces_of(pmf), [RegionPiece(z**k)], region_of(k >= 0))
    known = region_of(question.assumptions if question else sp.true)
    verdict = same(pieces_of(step.result), sum_over_count(terms, k, is_formal=True), known)
    return _because(verdict, "those are not the coefficients of the result")


def _check_limit(step: Step, joint: Rows, question: Question, known: Pieces) -> Verdict:
    limit = limit_at_points(joint, step.details["evidence"], known, question.variables)
    return _same_rows(_rows(step.result), limit, known)


def _check_work(step: Step, joint: Rows, known: Pieces) -> Iterator[Verdict]:
    x, lines = sp.Symbol(str(step.variable)), list[Line](step.details["work"])
    covered = _added((line.states, half_open(integrand_of(line, x), x)) for line in lines)
    whole = {key: half_open(row, x) for key, row in joint.items()}
    # The edges of a MoP's boxes follow a convention, and carry no mass.
    borders = not any(isinstance(row, MoP) for row in as_cases(step.result).rows.values())
    verdict = _same_rows(covered, whole, known, borders)
    yield _because(verdict, "its regions and limits do not make up the integrand")
    for line in lines:
        yield from (verdict.at(line.states) for verdict in check_line(line, x, known))
    values = _added((line.states, value_of(line, x)) for line in lines)
    verdict = _same_rows(_rows(step.result), values, known, borders)
    yield _because(verdict, "its result is not the sum of its lines")


def _check_series(step: Step, joint: Rows, known: Pieces) -> Iterator[Verdict]:
    """The sum over a count, and each of the parts that it shows."""
    k, result = sp.Symbol(str(step.variable)), _rows(step.result)
    yield _same_rows(result, {key: sum_over_count(f, k) for key, f in joint.items()}, known)
    values = []
    for line in step.details.get("series", ()):
        counted = region_of(sp.Eq(k, line.first) if line.is_single else k >= 0)
        term = _added([(line.states, multiply(pieces_of(line.term), counted))])
        terms = _product([term, _rows(step.inputs[step.details["pmf"]])])
        values.append((line.states, pieces_of(line.term._replace(value=line.value))))
        actual = {key: sum_over_count(f, k) for key, f in terms.items()}
        yield _because(_same_rows(_added(values[-1:]), actual, known), "a part of its sum is wrong")
    if values:
        yield _because(_same_rows(result, _added(values), known), "its parts have another sum")


def _check_formula(step: Step, known: Pieces) -> Verdict:
    """The result, times the formula's denominator, must be its numerator."""

    def evaluate(formula: sp.Expr) -> Pieces:
        if formula.is_Add:
            return [piece for term in formula.args for piece in evaluate(term)]
        if formula.is_Mul:
            return multiply(*map(evaluate, formula.args))
        if formula.is_Pow and formula.exp.is_Integer:
            return multiply(*[evaluate(formula.base)] * int(formula.exp))
        return pieces_of(substitute(formula, step.inputs))

    if isinstance(formula := step.details["formula"], sp.Derivative):
        slopes = [
            p._replace(value=p.value.diff(*formula.variables)) for p in evaluate(formula.expr)
        ]
        return same(pieces_of(step.result), slopes, known, borders=False)
    top, bottom = map(evaluate, formula.as_numer_denom())
    if bottom != ONE and same(bottom, [], known):
        return Verdict("refuted", "it divides by 0", {})
    result = pieces_of(step.result)
    verdict = same(multiply(result, bottom), top, known)
    return verdict and same(multiply(result, _outside_of(bottom)), [], known)


def _outside_of(divisor: Pieces) -> Pieces:
    """Where a divisor has no piece. A quotient must claim nothing there."""
    return outside([RegionPiece(sp.S.One, piece.bounds) for piece in divisor])


def _because(verdict: Verdict, reason: str) -> Verdict:
    return replace(verdict, reason=reason) if verdict.status == "refuted" else verdict


def _rows(value: object) -> Rows:
    cases: Cases = as_cases(value)
    settings = (dict(zip(cases.variables, key, strict=True)) for key in cases.rows)
    return _added(zip(settings, map(pieces_of, cases.rows.values()), strict=True))


def _added(rows: Iterable[tuple[Mapping[str, str], Pieces]]) -> Rows:
    total: Rows = defaultdict(list)
    for states, function in rows:
        total[frozenset(states.items())] += function
    return dict(total)


def _product(tables: Iterable[Rows]) -> Rows:
    joint: Rows = {frozenset(): ONE}
    for table in tables:
        pairs = product(joint.items(), table.items())
        joint = {
            a | b: multiply(f, g) for (a, f), (b, g) in pairs if len(dict(a | b)) == len(a | b)
        }
    return joint


def _same_rows(claim: Rows, actual: Rows, known: Pieces, borders: bool = True) -> Verdict:
    return first_fault(
        same(claim.get(key, []), actual.get(key, []), known, borders).at(dict(sorted(key)))
        for key in {**actual, **claim}
    )
