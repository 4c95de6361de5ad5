"""Queries on networks whose splines stand in for Normal or Logistic nodes.

Each answer is right to about 2%, or it is refused. The answer is that of the stored splines, and is
exact for them. It is checked against a reference network, which answers the same question in
floats:

1. The original network is the reference, if it is Gaussian and can answer quickly.
2. Otherwise each stand-in is replaced by a twin: a spline for the same node with half as many
   pieces. If that disagrees, twins with 3/2 times as many pieces have the last word.

Pieces that the user fixed are taken as they are. Only twins, which keep those knots, are asked
then.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple, TypeVar

import numpy as np
import sympy as sp

from symmop.core.boxes import WHOLE_LINE
from symmop.core.columns import Columns, Flags, Floats, Indices
from symmop.core.errors import EvidenceError, ModelError, TooLargeError, listed, quoted
from symmop.core.limits import limit, limits
from symmop.core.numbers import Value, to_float
from symmop.core.numbers import exact as exact_number
from symmop.inference.clg.engine import GaussianEngine
from symmop.inference.engine import Engine
from symmop.inference.factor import is_fixed
from symmop.inference.lines.engine import LineEngine
from symmop.inference.lines.rows import summaries
from symmop.inference.mop.symbolic_evidence import symbol_names
from symmop.inference.regions.engine import RegionEngine, expectation
from symmop.inference.results import Explanation, JointPosterior, Posterior
from symmop.network.agreement import differences, probabilities_differ, scales_differ
from symmop.network.to_mop import originals, pilot_sample, stand_ins
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence, given_title

T = TypeVar("T")

_GAUSSIAN, _SPLINES, _REGIONS = GaussianEngine(), LineEngine(), RegionEngine()
#: With more mixture components than this, the twins are quicker than the Gaussian network.
_FEW_COMPONENTS = 2000
#: The numbers of pieces of the twins, relative to the stand-in's.
_TWINS = (1 / 2, 3 / 2)
_TOLERANCE = 0.02
# Errors fall at least as the square of the pieces' width, so the finer twin shows 5/9 of one.
_TWIN_TOLERANCE = 0.012
#: A peak may move by this many tolerances, since a small error moves a flat top far.
_FLAT_TOP = 3


class _Reference(NamedTuple):
    """A network, its engine, and by how much its answers may differ from ours."""

    dag: Dag
    engine: Engine
    tolerance: float


def posterior(dag: Dag, targets: Sequence[str], evidence: Evidence, exact: bool) -> Posterior:
    """p(targets | evidence).

    In a joint posterior, the density given one setting may be off while the rest is right. Then
    only that density is refused, when it is asked for.
    """
    _require_checkable(dag, evidence)
    ours = _own_engine(dag).posterior(dag, targets, evidence, exact)

    def compare(reference: _Reference) -> list[bool]:
        theirs = reference.engine.posterior(reference.dag, targets, evidence, False)
        return differences(ours, theirs, reference.tolerance)

    what = f"the posterior of {listed(targets)}{given_title(evidence)}"
    is_off, *are_off = _disagreements(dag, evidence, compare)
    if is_off:
        raise _refusal(dag, evidence, what)
    if not isinstance(ours, JointPosterior) or not any(are_off):
        return ours
    keys = (key for key, is_off in zip(ours, are_off, strict=True) if is_off)
    return ours.refusing({key: _refusal(dag, evidence, f"{what} in {key!r}") for key in keys})


def posteriors(dag: Dag, evidence: Evidence, exact: bool) -> dict[str, Posterior]:
    """The posterior of every variable that is not observed at a value."""
    _require_checkable(dag, evidence)
    ours = _own_engine(dag).posteriors(dag, evidence, exact)

    def compare(reference: _Reference) -> list[bool]:
        theirs = reference.engine.posteriors(reference.dag, evidence, False)
        return [any(differences(ours[name], theirs[name], reference.tolerance)) for name in ours]

    are_off = np.resize(_disagreements(dag, evidence, compare), len(ours))
    if wrong := [name for name, is_off in zip(ours, are_off, strict=True) if is_off]:
        raise _refusal(dag, evidence, f"the posterior of {listed(wrong)}{given_title(evidence)}")
    return ours


def log_evidence(dag: Dag, evidence: Evidence, exact: bool) -> Value:
    """log p(evidence)."""
    _require_checkable(dag, evidence)
    ours = _own_engine(dag).log_evidence(dag, evidence, exact)

    def compare(reference: _Reference) -> list[bool]:
        theirs = reference.engine.log_evidence(reference.dag, evidence, False)
        return [abs(float(ours) - theirs) > reference.tolerance]

    if any(_disagreements(dag, evidence, compare)):
        raise _refusal(dag, evidence, f"the log evidence{given_title(evidence)}")
    return ours


def map_query(
    dag: Dag, targets: Sequence[str], evidence: Evidence, exact: bool = True, gap: float = 1e-9
) -> Explanation:
    """The argmax of p(targets, evidence). It must be nearly optimal in the reference too."""
    _require_checkable(dag, evidence)
    ours = _own_engine(dag).map(dag, targets, evidence, exact, gap)
    best = ours.assignment
    chosen = {n: x if n in dag.states else exact_number(float(x)) for n, x in best.items()}

    def compare(reference: _Reference) -> list[bool]:
        top = reference.engine.map(reference.dag, targets, evidence, False, 1e-9).log_density
        there = reference.engine.log_evidence(reference.dag, {**evidence, **chosen}, False)
        # On a bell, this is the distance from the top in deviations.
        distance = math.sqrt(2 * max(top - there, 0))
        return [max(abs(float(ours.log_density) - top), distance / _FLAT_TOP) > reference.tolerance]

    if any(_disagreements(dag, evidence, compare)):
        raise _refusal(dag, evidence, f"the MAP of {listed(targets)}{given_title(evidence)}")
    return ours


def predict(dag: Dag, columns: Columns, target: str) -> Floats:
    """For each row, the probabilities of the target's states, or its posterior mean.

    These are floats in any case. So a row that is off takes the Gaussian network's answer, if there
    is one, and only otherwise is the table refused.
    """
    ours, tolerance = summaries(dag, columns, target, True), _TWIN_TOLERANCE

    def differ(rows: Indices, theirs: Floats, tolerance: float) -> Flags:
        if target in dag.states:
            return probabilities_differ(ours.values[rows], theirs, tolerance)
        return ~(np.abs(ours.values[rows] - theirs) <= tolerance * ours.deviations[rows])

    rows = np.arange(len(ours.values))
    truth = _ask_gaussian(dag, {}, lambda original: _GAUSSIAN.predict(original, columns, target))
    if truth is not None:
        # The tolerance is a share of our own deviation, which may be many times too large.
        return np.where(differ(rows, truth, tolerance / 10), truth.T, ours.values.T).T
    is_beyond = np.zeros(len(rows), dtype=bool)
    for name, (low, high) in _ranges(dag).items():
        is_beyond |= ((columns[name] < low) | (columns[name] > high)) & (name != target)
    rows = rows[~np.isnan(ours.log_masses)]
    with suppress(TooLargeError):
        for twin in _twins(dag):
            cells = {name: column[rows] for name, column in columns.items()}
            values, deviations, logs = summaries(twin, cells, target, True)
            is_off = differ(rows, values, tolerance)
            is_off |= scales_differ(ours.log_masses[rows] - logs, tolerance)
            if target not in dag.states:
                is_off |= scales_differ(np.log(ours.deviations[rows] / deviations), tolerance)
            if not len(rows := rows[is_off]):
                break
    if len(rows := np.union1d(rows, np.flatnonzero(is_beyond))):
        others = f" and {len(rows) - 1:,} more" * (len(rows) > 1)
        raise _refusal(dag, {}, f"the prediction of {quoted(target)} in row {rows[0] + 1}{others}")
    return ours.values


def sample(
    dag: Dag, evidence: Evidence, size: int, rng: np.random.Generator, drawn: Columns | None = None
) -> Columns:
    """Draws from the splines, if the posterior of each variable passes its check."""
    posteriors(dag, evidence, False)
    return _SPLINES.sample(dag, evidence, size, rng, drawn)


def checked_expectation(dag: Dag, formula: sp.Expr, evidence: Evidence) -> sp.Expr:
    """E[formula | evidence], by the engine for written models. Any stand-ins are checked."""
    if not stand_ins(dag):
        return expectation(dag, formula, evidence)
    _require_checkable(dag, evidence)
    ours = expectation(dag, formula, evidence)

    def compare(reference: _Reference) -> list[bool]:
        twins = _twins(dag) if reference.engine is _GAUSSIAN else [reference.dag]
        theirs = (to_float(expectation(twin, formula, evidence)) for twin in twins)
        return [all(probabilities_differ([to_float(ours)], [x], _TWIN_TOLERANCE) for x in theirs)]

    if any(_disagreements(dag, evidence, compare)):
        raise _refusal(dag, evidence, f"this answer{given_title(evidence)}")
    return ours


class _Checked(Engine):
    """An engine whose answers are checked against a reference network."""

    def can_answer(self, dag: Dag) -> bool:
        return bool(stand_ins(dag)) and super().can_answer(dag)

    posterior = staticmethod(posterior)
    posteriors = staticmethod(posteriors)
    log_evidence = staticmethod(log_evidence)
    map = staticmethod(map_query)


class CheckedEngine(_Checked, LineEngine):
    """The engine for MoPs, checked."""

    predict = staticmethod(predict)
    sample = staticmethod(sample)

    def quantiles(self, dag: Dag, columns: Columns, target: str, levels: Floats) -> Floats:
        """Those of the Gaussian network if there is one, or else of a checked query by row."""
        truth = _ask_gaussian(dag, {}, lambda g: _GAUSSIAN.quantiles(g, columns, target, levels))
        return Engine.quantiles(self, dag, columns, target, levels) if truth is None else truth

    def log_masses(self, dag: Dag, columns: Columns) -> Floats:
        """Those of the splines as they are, as for a row without gaps."""
        return _SPLINES.log_masses(dag, columns)


class CheckedRegionEngine(_Checked, RegionEngine):
    """The same check, where formulas or events stand below the splines."""

    def mean(self, dag: Dag, target: str, evidence: Evidence) -> sp.Expr:
        return checked_expectation(dag, sp.Symbol(target), evidence)


def _own_engine(dag: Dag) -> Engine:
    return _SPLINES if _SPLINES.can_answer(dag) else _REGIONS


def _disagreements(
    dag: Dag, evidence: Evidence, compare: Callable[[_Reference], Sequence[bool]]
) -> Flags:
    """For each part of an answer, whether no reference confirms it.

    ``compare`` says which parts differ from one reference's answer. If no reference can be asked,
    the result is a single true flag, which stands for all the parts.
    """
    are_off = _ask_gaussian(dag, evidence, lambda g: compare(_Reference(g, _GAUSSIAN, _TOLERANCE)))
    if are_off is not None:
        return np.array(are_off)
    log = partial(_own_engine(dag).log_evidence, evidence=evidence, exact=False)
    ours, left = log(dag.relevant(evidence)) if evidence else 0, np.array([True])
    with suppress(TooLargeError):
        for twin in _twins(dag):
            theirs = log(twin.relevant(evidence)) if evidence else 0
            if not scales_differ(ours - theirs, _TWIN_TOLERANCE):
                reference = _Reference(twin, _own_engine(dag), _TWIN_TOLERANCE)
                left = left & np.array(compare(reference), dtype=bool)
            if not left.any():
                break
    return left


def _is_gaussian(dag: Dag, evidence: Evidence) -> bool:
    """Whether the original network can answer in closed form."""
    are_points = all(is_fixed(name, evidence) for name in evidence)
    return are_points and all(map(_GAUSSIAN.takes, originals(dag)))


def _ask_gaussian(dag: Dag, evidence: Evidence, ask: Callable[[Dag], T]) -> T | None:
    """The original network's answer.

    It is None if that network is not Gaussian or is too large, or if the user fixed the pieces.
    """
    has_fixed_pieces = any(node.fixed for node in stand_ins(dag))
    if _is_gaussian(dag, evidence) and not has_fixed_pieces:
        with suppress(TooLargeError), limits(components=min(limit("components"), _FEW_COMPONENTS)):
            return ask(dag.replace_nodes(originals(dag)))
    return None


def _twins(dag: Dag) -> Iterator[Dag]:
    """The network with coarser twins in place of its stand-ins, and then with finer ones."""
    sample = cache(lambda: pilot_sample(dag.replace_nodes(originals(dag))))
    for ratio in _TWINS:
        yield dag.replace_nodes(node.twin(ratio, sample) for node in stand_ins(dag))


def _ranges(dag: Dag) -> dict[str, tuple[float, float]]:
    """The two ends of the spline of each Gaussian variable."""
    ranges = {n.name: dag[n.name].support for n in stand_ins(dag) if n.name not in dag.states}
    return {name: (to_float(low), to_float(high)) for name, (low, high) in ranges.items()}


def _require_checkable(dag: Dag, evidence: Evidence) -> None:
    """Refuse symbols, and evidence beyond the ends of a spline. Neither can be checked."""
    if symbols := symbol_names(dag, evidence):
        raise ModelError(
            f"a formula in {listed(symbols)} would be wrong where the splines for "
            f"{_spline_names(dag)} are no good; give numbers, or ask net.unchecked() for the "
            "formula of the splines as they are"
        )
    for name, (low, high) in _ranges(dag).items():
        seen = evidence.get(name, WHOLE_LINE)
        start, stop = (seen, seen) if is_fixed(name, evidence) else (seen.inf, seen.sup)
        if to_float(stop) < low or to_float(start) > high:
            way_out = "ask net.original" if _is_gaussian(dag, evidence) else "leave it out"
            raise EvidenceError(
                f"the evidence for {quoted(name)} is too far out for its spline, which ends at "
                f"{low:.12g} and {high:.12g}; check its unit, or {way_out}"
            )


def _spline_names(dag: Dag) -> str:
    return listed(node.name for node in stand_ins(dag))


def _refusal(dag: Dag, evidence: Evidence, what: str) -> ModelError:
    """The error for an answer that no reference confirms, with a way out."""
    if _is_gaussian(dag, evidence):
        way_out = "ask the Gaussian network, net.original, which is exact"
    else:
        way_out = "leave out the least likely evidence, or " * bool(evidence)
        way_out += "ask net.unchecked() for the splines' own answer, however far off"
    return ModelError(
        f"{what} cannot be given to within {_TOLERANCE:.0%} by the splines for "
        f"{_spline_names(dag)}: it rests on their far tails, or on detail that is finer than their "
        f"knots; {way_out}"
    )
