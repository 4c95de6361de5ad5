"""Posteriors, and the probability of the evidence, in networks of MoPs and tables."""

import itertools
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial, reduce
from operator import add, mul
from typing import Any

import sympy as sp

from symmop.core.derivation.steps import Cases, Derivation, Recorder, Step
from symmop.core.errors import ModelError, TooLargeError, listed
from symmop.core.intervals import decide_sign, is_zero
from symmop.core.limits import require
from symmop.core.numbers import Value, to_float
from symmop.core.states import Setting, as_key
from symmop.inference.factor import ShownFactor, is_fixed
from symmop.inference.junction_tree import propagate
from symmop.inference.mop.factored import work_of
from symmop.inference.mop.query import MopQuery
from symmop.inference.mop.symbolic_evidence import formulas_in, quotients, with_closed_edges
from symmop.inference.mop.values import Formula, symbol_of
from symmop.inference.recording import bayes_step, conditions_of, posterior_title, record_mass
from symmop.inference.results import JointPosterior, Posterior
from symmop.mop.density import Density
from symmop.mop.mop import MoP
from symmop.mop.polynomial.poly import tidy
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence, evidence_text, given_title, impossible
from symmop.nodes.probabilities import Probabilities

#: What it costs to plan one node of one query, in multiply-adds.
_PLANNING = 10_000_000

#: The formulas of which a posterior is made. ``("probability", setting)`` is the probability of a
#: setting of the discrete targets, ``("given", setting)`` is the MoP of the continuous targets
#: given that setting, and ``("density", ())`` is their marginal MoP.
_Parts = dict[tuple[str, Setting], Formula]


def posterior(dag: Dag, targets: Sequence[str], evidence: Evidence, exact: bool) -> Posterior:
    """p(targets | evidence), by eliminating every other variable and dividing by what is left."""
    settings = math.prod(len(dag.states[name]) for name in targets if name in dag.states)
    require("table_rows", settings, "this posterior")
    parts = with_closed_edges(partial(_bayes_rule, dag, targets, exact), dag, evidence)
    return _distribution(dag, targets, parts, evidence, exact)


def posteriors(dag: Dag, evidence: Evidence, exact: bool) -> dict[str, Posterior]:
    """The posterior of every variable that is not observed at a value.

    There are two ways, and the cheaper is taken. One propagation through a junction tree shares its
    messages, but must carry every node. Separate queries each leave out their barren nodes and
    choose their own order, which on a dense network can cost far less.

    Separate queries run as one plan, so that a step which several need is taken once. If that would
    pass a limit, they run one after another.
    """
    names = [name for name in dag.variables if not is_fixed(name, evidence)]

    def part(name: str) -> Dag:
        return dag.relevant([name, *evidence])

    @cache
    def alone(name: str) -> ShownFactor:
        return MopQuery(part(name), (name,), evidence, exact).joint()

    if formulas_in(evidence):
        return {name: posterior(part(name), (name,), evidence, exact) for name in names}
    if not names:
        log_evidence(dag, evidence, exact)  # Impossible evidence is still refused.
        return {}
    with suppress(TooLargeError):
        query = MopQuery(dag, (), evidence, exact)
        marginals, masses = propagate(query.factors, query.order)
        factors = [reduce(mul, masses), *(marginals[name] for name in names)]
        work = work_of(factors, exact) - _PLANNING * len(names) * len(dag)
        if work < 0 or work < work_of([*map(alone, names)], exact):
            mass, *tables = query.values(factors)
            require_possible(dag, mass.rows.get((), sp.S.Zero), evidence)
        else:
            tables = query.values([*map(alone, names)])
        return {
            n: _distribution(dag, (n,), _parts(query, (n,), cases, evidence), evidence, exact)
            for n, cases in zip(names, tables, strict=True)
        }
    # The heaviest goes first, so that a refusal comes before any long work.
    by_work = sorted(names, key=lambda name: work_of([alone(name)], exact), reverse=True)
    found = {name: posterior(part(name), (name,), evidence, exact) for name in by_work}
    return {name: found[name] for name in names}


def log_evidence(dag: Dag, evidence: Evidence, exact: bool) -> Value:
    """log p(evidence): the integral of the product of all the nodes."""

    def integral(seen: Evidence) -> dict[str, sp.Expr]:
        query = MopQuery(dag, (), seen, exact)
        mass = query.mass()
        require_possible(dag, mass, seen)
        return {"mass": mass.subs(query.symbolic) if query.symbolic else tidy(mass)}

    return logarithm(with_closed_edges(integral, dag, evidence)["mass"], exact)


def logarithm(mass: sp.Expr, exact: bool) -> Value:
    """The log of a positive mass, which may be far too small for a float."""
    if exact:
        return sp.log(mass, evaluate=not mass.has(sp.CRootOf))  # SymPy is slow to find its sign.
    return float(sp.log(mass.evalf(30, maxn=2000)))


def require_possible(dag: Dag, mass: Formula, evidence: Evidence) -> None:
    """Refuse evidence that has no mass, or a negative one from an improper conditional."""
    if _vanishes(mass) and evidence:
        raise impossible(evidence)
    if _vanishes(mass) or (not isinstance(mass, MoP) and decide_sign(mass) == -1):
        improper = listed(node.name for node in dag if not node.is_proper)
        subject = f"the evidence {evidence_text(evidence)}" if evidence else "the network"
        raise ModelError(
            f"{subject} has no positive mass, since the conditional of {improper} is improper; "
            "fit it by a proper method"
        )


def _vanishes(mass: Formula) -> bool:
    if isinstance(mass, MoP):
        return bool(mass == 0)
    return is_zero(mass) if mass.free_symbols else decide_sign(mass) == 0


def _bayes_rule(dag: Dag, targets: Sequence[str], exact: bool, evidence: Evidence) -> _Parts:
    """Compute p(targets, evidence), and divide it by its mass.

    For discrete targets D and continuous targets C together, the parts are p(D | e), p(C | D, e)
    and p(C | e).
    """
    query = MopQuery(dag, targets, evidence, exact)
    joint = query.joint()
    discrete = [name for name in targets if name in dag.states]
    continuous = [name for name in targets if name not in discrete]
    if not (discrete and continuous):
        return _parts(query, targets, query.values([joint])[0], evidence)
    summed = reduce(lambda factor, name: factor.eliminate(name), discrete, joint)
    cases, overall = query.values([joint, summed])
    rows = _reorder(cases, discrete)
    masses = {setting: row.integrate(*continuous) for setting, row in rows.items()}
    parts = _parts(query, discrete, Cases(tuple(discrete), masses), evidence)
    for setting, row in rows.items():
        if not _vanishes(masses[setting]):
            parts["given", setting] = _normalize(query, continuous, {(): row}, evidence)[()]
    return parts | _parts(query, continuous, overall, evidence)


def _parts(query: MopQuery, targets: Sequence[str], joint: Cases, evidence: Evidence) -> _Parts:
    """Normalise a joint whose targets are all continuous, or all discrete."""
    states = query.dag.states
    if targets[0] not in states:
        return {("density", ()): _normalize(query, targets, joint.rows, evidence)[()]}
    by_setting = _normalize(query, (), _reorder(joint, targets), evidence)
    settings = itertools.product(*(states[name] for name in targets))
    return {("probability", setting): by_setting.get(setting, sp.S.Zero) for setting in settings}


def _distribution(
    dag: Dag, targets: Sequence[str], parts: _Parts, evidence: Evidence, exact: bool
) -> Posterior:
    """Put the parts together as a `Density`, `Probabilities` or a `JointPosterior`."""

    def of(kind: str) -> dict[Any, Any]:
        return {as_key(setting): value for (k, setting), value in parts.items() if k == kind}

    def density(names: Sequence[str]) -> Density:
        derivation = _derivation(dag, names, evidence)
        return Density.trusted(parts["density", ()], derivation=derivation, exact=exact)

    discrete = tuple(name for name in targets if name in dag.states)
    if not discrete:
        return density(targets)
    by_setting = {key: p if exact else to_float(p) for key, p in of("probability").items()}
    probabilities = Probabilities(discrete, by_setting, _derivation(dag, discrete, evidence))
    if len(discrete) == len(targets):
        return probabilities
    return JointPosterior(
        discrete,
        probabilities,
        {key: Density.trusted(mop, exact=exact) for key, mop in of("given").items()},
        density([name for name in targets if name not in discrete]),
        _derivation(dag, targets, evidence),
    )


def _normalize(
    query: MopQuery, continuous: Sequence[str], rows: Mapping[Setting, Formula], evidence: Evidence
) -> dict[Setting, Formula]:
    """Divide each row by the total mass, Σ ∫ row, integrating over the ``continuous`` targets."""
    masses = [row.integrate(*continuous) if continuous else row for row in rows.values()]
    total = reduce(add, masses) if masses else sp.S.Zero
    require_possible(query.dag, total, evidence)
    symbols = [symbol_of(query.dag[name]) for name in continuous]
    if query.symbolic:
        return quotients(rows, total, query.symbolic, symbols)
    if continuous:
        return {key: _in_symbols(row * _reciprocal(total), symbols) for key, row in rows.items()}
    return {key: tidy(row / total) for key, row in rows.items()}


def _reciprocal(total: sp.Expr) -> sp.Expr:
    """1 / total, with no square root below the line: sums of such fractions are slow to cancel."""
    return sp.radsimp(1 / total) if total.is_algebraic and total.is_number else 1 / total


def _in_symbols(mop: MoP, symbols: Sequence[sp.Symbol]) -> MoP:
    """The MoP in the symbols that the nodes themselves use.

    A child may have written its parent with another symbol of the same name.
    """
    mop = mop.reorder(*symbols)
    return mop if mop.variables == tuple(symbols) else MoP.from_pieces(mop.pieces, *symbols)


def _reorder(cases: Cases, names: Sequence[str]) -> dict[Setting, Formula]:
    """The rows of a table, with the states in each key in the order of ``names``."""
    axes = [cases.variables.index(name) for name in names]
    return {tuple(setting[axis] for axis in axes): row for setting, row in cases.rows.items()}


def _derivation(dag: Dag, targets: Sequence[str], evidence: Evidence) -> Derivation:
    title = posterior_title(targets, given_title(evidence))
    return Derivation(title, partial(_derive, dag, targets, evidence))


def _derive(dag: Dag, targets: Sequence[str], evidence: Evidence, record: Recorder) -> None:
    """Run the query again in exact arithmetic, and record its steps."""
    query = MopQuery(dag.relevant([*targets, *evidence]), targets, evidence)
    left = query.remaining(record)
    inputs = {name: factor.shown() for name, factor in left.items()}
    (joint,) = query.values([reduce(mul, left.values())])
    continuous = [name for name in targets if name not in dag.states]
    result = _normalize(query, continuous, joint.rows, evidence)
    conditions, mass = conditions_of(evidence), None
    if query.symbolic:
        product = step_value(joint.variables, joint.rows)
        rows = {key: row.subs(query.symbolic) for key, row in joint.rows.items()}
        observed, details = step_value(joint.variables, rows), {"evidence": query.symbolic}
        record(Step("product", "joint", product, inputs))
        record(Step("evidence", "observed", observed, {"joint": product}, details=details))
        inputs = {"observed": observed}
    elif evidence or not all(node.is_proper for node in dag):
        mass = record_mass(record, dag, left, targets, conditions).name
    else:
        mass = ""
    record(bayes_step(inputs, step_value(joint.variables, result), targets, conditions, mass))


def step_value(discrete: tuple[str, ...], rows: Mapping[Setting, Formula]) -> Cases | Formula:
    """The rows as a derivation shows them: as cases, or as one formula if there are none."""
    return Cases(discrete, rows) if discrete else rows[()]
