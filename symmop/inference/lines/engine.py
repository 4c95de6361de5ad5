"""The engine for MoPs, for networks that may have learned point masses.

It puts the evidence on the latent lines, lets `MopEngine` answer there, and collapses the answer.

>>> counts = sm.fit_network({"k": np.random.default_rng(0).poisson(0.5, 1000)})
>>> found = LineEngine().posterior(counts, ["k"], {"k": sp.Interval.open(0, 2)}, True)
>>> found.point_masses
{1: 1}
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from symmop.core.columns import Columns, Floats
from symmop.core.numbers import Value
from symmop.inference.engine import Engine
from symmop.inference.lines import peaks, rows
from symmop.inference.lines.latent import LatentQuestion, has_lines
from symmop.inference.mop.engine import MopEngine
from symmop.inference.mop.predict import beyond_tensors
from symmop.inference.mop.rows import quantiles
from symmop.inference.recording import posterior_title
from symmop.inference.results import JointPosterior, Posterior
from symmop.mop.collapse import collapse
from symmop.mop.density import Density
from symmop.mop.lines import cell_widths
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence, given_title
from symmop.nodes.probabilities import Probabilities

_LATENT = MopEngine()


def posterior(dag: Dag, targets: Sequence[str], evidence: Evidence, exact: bool) -> Posterior:
    """p(targets | evidence)."""
    if not has_lines(dag):
        return _LATENT.posterior(dag, targets, evidence, exact)
    question = LatentQuestion.of(dag, evidence)
    found = _LATENT.posterior(question.dag, targets, question.evidence, exact)
    return _collapsed(found, targets, question)


def posteriors(dag: Dag, evidence: Evidence, exact: bool) -> dict[str, Posterior]:
    """The posterior of every variable that is not observed at a value."""
    if not has_lines(dag):
        return _LATENT.posteriors(dag, evidence, exact)
    question = LatentQuestion.of(dag, evidence)
    found = _LATENT.posteriors(question.dag, question.evidence, exact)
    return {name: _collapsed(each, [name], question) for name, each in found.items()}


def log_evidence(dag: Dag, evidence: Evidence, exact: bool) -> Value:
    """log p(evidence), in which a value on a point mass counts with its probability."""
    question = LatentQuestion.of(dag, evidence)
    return question.log_mass(_LATENT.log_evidence(question.dag, question.evidence, exact))


def predict(dag: Dag, columns: Columns, target: str) -> Floats:
    """For each row, the probabilities of the target's states, or its posterior mean."""
    return rows.summaries(dag, columns, target).values


def sample(
    dag: Dag, evidence: Evidence, size: int, rng: np.random.Generator, drawn: Columns | None = None
) -> Columns:
    """Draws of the unobserved variables, given the evidence and the columns already `drawn`."""
    question = LatentQuestion.of(dag, evidence)
    places, lines = rows.on_lines(drawn or {}, question.lines), question.lines
    found = _LATENT.sample(question.dag, question.evidence, size, rng, places)
    return {n: lines[n].values(cells) if n in lines else cells for n, cells in found.items()}


class LineEngine(MopEngine):
    """On a network without lines it is `MopEngine` itself."""

    posterior = staticmethod(posterior)
    posteriors = staticmethod(posteriors)
    log_evidence = staticmethod(log_evidence)
    map = staticmethod(peaks.map_query)
    predict = staticmethod(predict)
    sample = staticmethod(sample)

    def log_masses(self, dag: Dag, columns: Columns) -> Floats:
        question = LatentQuestion.of(dag, {})
        logs = _LATENT.log_masses(question.dag, rows.on_lines(columns, question.lines))
        return logs + np.log(cell_widths(question.lines, columns))

    def quantiles(self, dag: Dag, columns: Columns, target: str, levels: Floats) -> Floats:
        question = LatentQuestion.of(dag, {})
        places = rows.on_lines(columns, question.lines)
        if target not in question.lines:
            return _LATENT.quantiles(question.dag, places, target, levels)
        if beyond_tensors(question.dag, places).any():
            return Engine.quantiles(self, dag, columns, target, levels)
        return quantiles(question.dag, places, target, levels, question.lines[target])


def _collapsed(found: Posterior, targets: Sequence[str], question: LatentQuestion) -> Posterior:
    """A posterior on the lines, as one of the variables themselves."""
    title = posterior_title(targets, given_title(question.asked))
    lines, derivation = question.lines, question.restate(found.derivation, title, targets)
    if not isinstance(found, Probabilities):
        return collapse(cast(Density, found), lines, derivation)
    if not isinstance(found, JointPosterior):
        return Probabilities(found.variables, found, derivation)
    parts = {key: collapse(found.given(key), lines) for key in found if found.has_density(key)}
    overall = _collapsed(found.overall, found.continuous, question)
    return JointPosterior(found.variables, found, parts, overall, derivation)
