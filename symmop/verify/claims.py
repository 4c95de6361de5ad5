"""Checking what a student or a paper claims."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import starmap
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.derivation.steps import Cases, Step
from symmop.core.distribution import Distribution
from symmop.core.errors import SymmopError
from symmop.core.numbers import rational
from symmop.core.parsing.formula import letters_in
from symmop.core.states import as_setting
from symmop.core.variables import Variable, names_of
from symmop.inference.results import Explanation
from symmop.network.assumptions import Assume, condition_of
from symmop.nodes.dag import Dag
from symmop.nodes.node import Node
from symmop.nodes.normal import Normal
from symmop.nodes.probabilities import Probabilities
from symmop.nodes.written import Written
from symmop.verify.verdict import Verdict

# `from symmop import *` loads this module, so the provers are imported where they are used.
if TYPE_CHECKING:
    from symmop.verify.sides import Options

Names = Variable | Iterable[Variable] | None
Tolerance: TypeAlias = float | Fraction | str | sp.Expr


def check(
    claim: object,
    against: Any,
    tolerance: Tolerance = 0,
    *,
    assume: Assume = None,
    positive: Names = None,
    rounded: bool = False,
    reveal: bool = True,
) -> Verdict:
    """Prove or refute that a claim equals a density, a formula, a number, a table or a step.

    A claim is a SymPy expression, a MoP, or text such as ``"6x(1−x)"``, also in LaTeX. Against a
    MoP or a density, a claim without cases is compared on the support only. Against a table of
    states, it gives a value for each. Against an explanation it gives one for each variable, and
    any tied optimum is right. Against a network it is an equation in P, E, Var and Cov.
    Against a typed equation or inequality, it must have the same real solutions.

    ``tolerance`` bounds the largest absolute difference. With ``rounded``, decimals need only be
    right to the digits typed. Symbols are real. ``assume`` says more of them, as in
    ``"0 < p < 1, n integer"``, and ``positive="x"`` is ``assume="x > 0"``.
    "Proved" rests on algebra or on interval arithmetic over the whole domain, never on samples.
    With ``reveal=False``, neither the verdict nor an error holds anything of the answer.

    >>> x = sp.Symbol("x")
    >>> f = sm.MoP({(0, 1): 6 * x - 6 * x**2}, x)
    >>> sm.check("6x(1−x)", against=f).status
    'proved'
    >>> sm.check("x(1−x)", against=f)
    <refuted: the sides differ; at x = 1/2; claimed 1/4, actual 3/2;
    a constant factor is missing: multiply by 6>
    """
    options = options_of(tolerance, positive, rounded, assume)
    return _with_feedback(partial(compared, claim), [claim], against, options, reveal)


def compared(claim: object, against: Any, options: Options) -> Verdict:
    """The verdict of `check`, before any slip of the question is looked for."""
    from symmop.verify.assignments import check_assignment, same_state
    from symmop.verify.densities import with_point_masses
    from symmop.verify.lists import check_lists, listing
    from symmop.verify.solution_sets import check_solutions
    from symmop.verify.statements import items
    from symmop.verify.tables import as_assignment, check_entries, check_table, combine

    options = _assuming(options, granted_by(against, options.assumed))
    same = partial(compared, options=options)
    if isinstance(against, Explanation):

        def within(claim: object, value: object, tolerance: sp.Expr) -> Verdict:
            return compared(claim, value, options._replace(tolerance=tolerance))

        claim = as_assignment(claim, against.assignment)
        return check_assignment(claim, against, options.tolerance, within)
    if isinstance(against, Step):
        if isinstance(against.result, str):
            return same_state(claim, against.result)
        against = against.result
    if hasattr(against, "as_cases") and against.as_cases().variables:
        against = against.as_cases()
    if isinstance(claim, str) and isinstance(against, Distribution):
        claim, masses = with_point_masses(claim, against.names[0])
        if masses:
            return combine(starmap(same, [*masses, (claim, against)]), "both sides are equal")
    claim, against = (_entries(side) for side in (claim, against))
    if isinstance(claim, str) and isinstance(against, str):
        for way in (check_lists, partial(check_solutions, options=options)):
            if (verdict := way(claim, against, same)) is not None:
                return verdict
    if isinstance(against, Mapping):
        rows = {as_setting(key): value for key, value in against.items()}
        if not isinstance(against, Probabilities):
            return check_entries(claim, rows, same)
        against = Cases(against.variables, rows)
    if isinstance(against, Cases):
        return check_table(claim, against, same)
    if isinstance(against, sp.Tuple | tuple | list):
        if isinstance(claim, str):
            typed = found.items if (found := listing(claim)) else items(claim)
            claim = typed if len(typed) == len(against) > 1 else claim
        claims = claim if isinstance(claim, sp.Tuple | tuple | list) else [claim] * len(against)
        if len(claims) != len(against):
            raise SymmopError(f"the answer has {len(against)} parts, and the claim {len(claims)}")
        return combine(map(same, claims, against), "all parts agree")
    if against is None:
        raise SymmopError(
            "what the claim is checked against must be a number or a formula, not None"
        )
    return replace(_on_lines([claim], against, options, is_worked=False), step=None)


def check_steps(
    lines: Iterable[object],
    tolerance: Tolerance = 0,
    *,
    against: Any = None,
    assume: Assume = None,
    positive: Names = None,
    rounded: bool = False,
    reveal: bool = True,
) -> Verdict:
    """Check a worked solution. ``step`` is the first line that does not follow, from 0.

    Each formula must equal the one before, and each equation must have the solutions of the one
    before. A line such as ``E[X] = 1/2`` defines a term for the later ones. ``against`` is a
    network that gives P, E, Var and Cov their values, or the answer that the last line must reach.
    A line is refuted only if it is wrong however it is meant.
    With a ``tolerance``, each formula must also be that near to the first.

    >>> sm.check_steps(["(x+1)^2 - 1", "x^2 + 2x + 1 - 1", "x(x + 1)"]).step
    2
    >>> sm.check_steps(["3 - 2W = 0", "W = 3/2"]).status
    'proved'
    """
    from symmop.verify.statements import chains_of, lines_of

    if isinstance(lines, str):
        lines = lines_of(lines)
    lines = list(lines) if isinstance(lines, Iterable) else []
    chains = chains_of(lines)
    if not lines or (against is None and sum(map(len, chains)) < 2 and not lines[1:]):
        raise SymmopError("check_steps needs a list of at least two lines")
    options = options_of(tolerance, positive, rounded, assume)
    return _with_feedback(partial(compared_steps, lines), lines, against, options, reveal)


def compared_steps(lines: Sequence[object], against: object, options: Options) -> Verdict:
    """The verdict of `check_steps`, before any slip of the question is looked for."""
    options = _assuming(options, granted_by(against, options.assumed))
    return _on_lines(lines, against, options, is_worked=True)


def _on_lines(
    lines: Sequence[object], against: object, options: Options, is_worked: bool
) -> Verdict:
    from symmop.verify.punctuation import unless_misread
    from symmop.verify.solutions import verdict_on
    from symmop.verify.statements import chains_of

    return unless_misread(lines, lambda x: verdict_on(chains_of(x), against, options, is_worked))


def _with_feedback(
    decide: Callable[[object, Options], Verdict],
    lines: list[object],
    against: object,
    options: Options,
    reveal: bool,
) -> Verdict:
    from symmop.verify.feedback import discreetly, explained

    def verdict(answer: object) -> Verdict:
        return explained(partial(decide, answer), lines, answer, options, compared)

    return verdict(against) if reveal else discreetly(verdict, against)


def _entries(value: object) -> object:
    """A matrix or an array as a list, and ∞ as text. An array's floats keep their precision."""
    if value is sp.oo or value is -sp.oo:
        return str(value)
    if isinstance(value, np.ndarray):
        return list(value) if value.ndim else value[()]
    return value.tolist() if isinstance(value, sp.MatrixBase) else value


def options_of(
    tolerance: Tolerance, positive: Names, rounded: bool, assume: Assume = None
) -> Options:
    """The options of a check, as its caller gave them."""
    from symmop.verify.sides import Options

    bound = rational(tolerance, "the tolerance", SymmopError)
    if bound < 0:
        raise SymmopError(f"the tolerance is {bound}; it must not be negative")
    typed = condition_of(assume, letters_in([assume]) if isinstance(assume, str) else ())
    signs = (sp.Symbol(name) > 0 for name in names_of(positive))
    return _assuming(Options(bound, sp.true, rounded), sp.And(typed, *signs))


def granted_by(answer: object, stated: Boolean = sp.true) -> Boolean:
    """What an answer, and the model behind it, take for granted of the parameters.

    That includes what its distributions need, as Uniform(a, b) needs a < b, and that a standard
    deviation is positive. A node by itself is a model too.
    """
    from symmop.inference.regions.parameters import assumptions_of

    model = getattr(getattr(answer, "selection", None), "model", answer)
    known = getattr(answer, "assumptions", sp.true)
    parts = model if isinstance(model, Dag) else [model]
    nodes: list[Node] = [*parts] if isinstance(model, Dag | Normal | Written) else []
    if not any(node.free_symbols for node in nodes):
        return known
    if isinstance(model, Dag) or not nodes[0].parents:
        known &= assumptions_of(Dag.trusted(nodes, getattr(model, "assumptions", sp.true)))
    free = _deviations(nodes, stated) - {symbol.name for symbol in known.free_symbols}
    return sp.And(known, *(sp.Symbol(name) > 0 for name in free))


def _deviations(nodes: Iterable[Node], stated: Boolean) -> set[str]:
    """The parameters called σ, and each s of which nothing is known but a normal's variance s²."""
    squared, others = set[str](), set[str]()
    for node in nodes:
        if not isinstance(node, Normal):
            others.update(symbol.name for symbol in node.free_symbols)
            continue
        for row in filter(None, node.rows.values()):
            base, power = row.variance.as_base_exp()
            is_square = base.is_Symbol and power == 2 and base.is_positive is None
            (squared if is_square else others).update(s.name for s in row.variance.free_symbols)
            others.update({s.name for s in row.mean.free_symbols} - {*node.parents})
    sigmas = {name for name in squared | others if re.fullmatch(r"(?:σ|sigma)(?:_\w+)?", name)}
    return sigmas | (squared - others - {symbol.name for symbol in stated.free_symbols})


def _assuming(options: Options, more: Boolean) -> Options:
    """The options with more assumptions, in which a symbol is its name."""
    from symmop.verify.equality.assumptions import possible

    plain = more.xreplace({symbol: sp.Symbol(symbol.name) for symbol in more.free_symbols})
    return options._replace(assumed=possible(options.assumed & plain))
