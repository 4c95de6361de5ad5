"""The terms of a claim that a network gives a meaning to: P, E, Var, Cov and densities."""

import re
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, cast

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.display.text import text as printed
from symmop.core.distribution import Distribution
from symmop.core.errors import SymmopError, quoted
from symmop.core.parsing.questions import OPERATOR
from symmop.core.parsing.spelling import plain_spelling
from symmop.core.variables import substitute
from symmop.network.questions.answers import evaluate, read_question
from symmop.network.questions.given import read_given
from symmop.nodes.dag import Dag
from symmop.verify.brackets import outside_brackets, split

if TYPE_CHECKING:
    from symmop.network.network import Network

_FUNCTION = re.compile(r"(?P<kind>[fpF])(?:_\(?(?P<name>\w+)[^()]*?\)?)?\((?P<inside>[^()]*)\)")
COMPLEMENT = re.compile(r"(\w+)(?:\^c\b|\^\(c\)|['′])|`(\w+)(?:bar|overline)`")
#: A term such as ``E[K | X]``, whose condition is a bare name.
GIVEN_A_NAME = re.compile(rf"{OPERATOR.pattern}[^|]*\| ?(?P<name>\w+) ?[)\]}}]")
_DENSITY = re.compile(r"(?<![^\W\d])f(?:_\w+|_\([^()]*\))?\(([\w ,|]+)\)")


def has_summary(text: str) -> bool:
    """Whether a text holds a P, an E or one of their kin."""
    return OPERATOR.search(text) is not None


def summaries_in(text: str) -> Iterator[str]:
    """Each outermost P, E, Var and Cov in a text, as typed."""
    while found := OPERATOR.search(text):
        call = re.match(r"\w+\s?[(\[{]_*[)\]}]?", outside_brackets(text[found.start() :]))
        end = found.start() + len(call[0] if call else "P")
        yield text[found.start() : end]
        text = text[end:]


def summary_values(model: Dag, text: str, done: Container[str]) -> Iterator[tuple[str, sp.Expr]]:
    """Each P, E, Var and Cov in a text with its exact value. It skips those `done`."""
    return ((term, _value(model, term)) for term in summaries_in(text) if term not in done)


def densities_in(model: Dag, text: str) -> Iterator[tuple[str, sp.Expr]]:
    """Each term such as ``f(x, y)``, ``f_X(t)`` or ``f(y | x)`` with the model's formula for it."""
    for found in _DENSITY.finditer(text):
        arguments = split(split(found[1], r"\|")[0], ",")
        if not all(map(str.isidentifier, arguments)):
            continue
        with suppress(SymmopError):
            law = distribution_named(model, found[0], False)
            if isinstance(law, Distribution) and not any(n in model.states for n in law.names):
                names = dict(zip(law.names, sp.symbols(arguments), strict=True))
                yield found[0], substitute(law.as_expr(), names)


def support_of(density: sp.Expr) -> Boolean:
    """Where a density is not stated to be 0."""
    cases = density.args if density.is_Piecewise else [(density, sp.true)]
    return sp.Or(*(holds for value, holds in cases if value != 0))


def _random_formula(model: Dag, term: str, name: str) -> str:
    """A term such as ``E[K | X]`` as a formula in X."""
    if states := model.states.get(name):
        cases = [
            f"{printed(_value(model, f'{term[:-1]} = {state}{term[-1]}'))} if {name} = {state}"
            for state in states
        ]
        return f"({' else '.join(cases)} else 0)"
    value = _value(model, f"{term[:-1]} = {name.lower()}{term[-1]}")
    return f"({printed(substitute(value, {name.lower(): sp.Symbol(name)}))})"


@lru_cache(maxsize=256)  # A class asks for the same few terms again and again.
def _value(model: Dag, term: str) -> sp.Expr:
    def negated(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        is_event = term[0] == "P" and len(model.states.get(name, ())) == 2
        return f"(not {name})" if is_event and found[0].strip("`") not in model else found[0]

    for inner in summaries_in(re.sub(r"^\w+", "", term)):
        if (found := GIVEN_A_NAME.fullmatch(inner)) and found["name"] in model:
            term = term.replace(inner, _random_formula(model, inner, found["name"]))
    given, term = read_given(model, None), COMPLEMENT.sub(negated, term)
    for found in re.finditer(r"(?<![\w`])([a-z])([A-Z])\b", term):  # as in E[e^(tX)]
        if found[2] in model and found[0] not in model:
            term = term.replace(found[0], f"{found[1]}*{found[2]}")
    # A question refuses y beside Y as a slip of the pen. In P(X² < y) it is meant.
    is_meant = term[0] == "P" and re.search("[A-Z]", term[1:])
    twins = {name.lower() for name in model.variables if is_meant and name.isupper()}
    twins = twins & {*re.findall(r"(?<![\w`])[a-z]\b", term)} - {*model.variables}
    twins -= {symbol.name for node in model for symbol in node.free_symbols} | {"e"}
    for twin in twins - {state for states in model.states.values() for state in states}:
        term = re.sub(rf"(?<![\w`]){twin}\b", f"{twin}0", term)
    value = sp.S(evaluate(model, read_question(model, term, given), given))
    return substitute(value, {f"{twin}0": sp.Symbol(twin) for twin in twins})


def where_it_varies(value: object) -> Boolean:
    """Where a probability with cases, such as a distribution function, is neither 0 nor 1."""
    if not isinstance(value, sp.Piecewise) or all(f.is_number for f, _ in value.args):
        return sp.true
    flat, varying = sp.false, []
    for formula, holds in value.args:
        if formula in (0, 1):
            flat |= holds
        else:
            varying.append(holds & ~flat)
    return sp.Or(*varying).to_nnf()


def names_a_distribution(model: Dag, label: str, sign: str) -> bool:
    """Whether a label is held against the model. Others, such as L(p), are a student's own."""
    names = set(re.findall(r"\w+", label.partition("(")[2])) & set(model.variables)
    if not (found := _FUNCTION.fullmatch(label)):
        return sign == "~" or bool(names)
    letters = {plain_spelling(name).lower() for name in model.variables}
    first = plain_spelling(re.split("[,|]", found["inside"])[0]).lower()
    return bool(found["name"] in model if found["name"] else first in letters)


def distribution_named(model: Dag, label: str, is_law: bool) -> object:
    """The posterior that a label such as ``f_X(x)``, ``F(x | K = 4)`` or ``X | K = 4 ~`` names."""
    function = None if is_law else _FUNCTION.fullmatch(label)
    if not (is_law or function):
        raise SymmopError(
            f"{quoted(label)} has no meaning in the model; write P(...), E[...], Var(...), "
            "sd(...), Cov(...), Corr(...), a density f(x) or a distribution function F(x)"
        )
    target, *given = split(function["inside"] if function else label, r"\|")
    twins = {plain_spelling(name).lower(): name for name in model.variables}
    typed = split(target, ",")
    if function and function["name"] and not typed[1:]:
        typed = [function["name"]]
    targets = [n if n in model else twins.get(plain_spelling(n).lower(), n) for n in typed]
    bare = [c.strip() for each in given for c in split(each, ",")]  # as the x of f(y | x)
    given = [f"{twins[c]} = {c}" if c in twins and c not in model else c for c in bare]
    posterior = cast("Network", model).posterior(targets, " and ".join(given) or None)
    return posterior.cdf_expr() if function and function["kind"] == "F" else posterior
