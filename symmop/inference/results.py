"""What queries return."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, NoReturn, TypeAlias

import sympy as sp

from symmop.core.derivation.steps import Derivation
from symmop.core.display.latex import latex_name
from symmop.core.display.tables import braces, cell_latex, cell_text, grid_latex
from symmop.core.display.text import text
from symmop.core.distribution import Distribution
from symmop.core.errors import EvidenceError, ModelError, SymmopError
from symmop.core.numbers import Value
from symmop.core.ranges import read_given
from symmop.core.states import as_setting
from symmop.core.variables import Variable, by_name, name_of
from symmop.gaussian.weight_expr import square_root
from symmop.inference.conditioning import condition_mixture
from symmop.nodes.probabilities import Probabilities, normalized

#: A state of one discrete variable, or a tuple of states of several.
Key: TypeAlias = str | tuple[str, ...]


class JointPosterior(Probabilities):
    """A posterior of discrete and continuous variables together.

    It maps each setting of the discrete ``variables`` to its probability. :meth:`given` is the
    distribution of the ``continuous`` ones in that setting. ``overall`` is their distribution
    with the discrete ones summed out.
    """

    def __init__(
        self,
        variables: tuple[str, ...],
        rows: Mapping[Key, Value],
        components: Mapping[Key, Distribution | SymmopError],
        overall: Any,
        derivation: Derivation | None = None,
    ) -> None:
        super().__init__(variables, rows, derivation)
        self._components, self.overall = dict(components), overall
        self.continuous = tuple(variable.name for variable in overall.variables)

    def given(self, key: object) -> Any:
        """The distribution of the continuous variables for a state, or a tuple of states.

        A mapping may give states, values and ranges of any of the variables, by name.
        """
        if isinstance(key, Mapping):
            return self._given(by_name(key, EvidenceError))
        if self._key(key) not in self._components:
            raise EvidenceError(f"{key!r} has probability zero, so nothing is defined given it")
        component = self._components[self._key(key)]
        if isinstance(component, SymmopError):
            raise component
        states = dict(zip(self.variables, as_setting(self._key(key)), strict=True))
        component.selection = self.selection and self.selection.also(states)
        return component

    def _given(self, values: Mapping[str, object]) -> "Posterior":
        numbers = {name: value for name, value in values.items() if name in self.continuous}
        rows, kept = self._matching({n: value for n, value in values.items() if n not in numbers})
        points, ranges = read_given(numbers, self.continuous)
        weights = normalized({key: self[key] for key in rows})
        if not kept:
            return self.given(*rows).given(numbers)
        parts = {as_setting(rows[k]): (p, self.given(k)) for k, p in weights.items() if p != 0}
        found, overall = condition_mixture(parts, points, ranges)
        shares = {short: found.get(as_setting(short), weights[key]) for key, short in rows.items()}
        if overall is None:
            return Probabilities(kept, shares)
        given = {s: self.given(k).given(numbers) for k, s in rows.items() if shares[s] != 0}
        return JointPosterior(kept, shares, given, overall)

    def distribution(self) -> NoReturn:
        raise ModelError("this posterior has several variables; take .marginal(name) first")

    def has_density(self, key: object) -> bool:
        """Whether `given` answers for this state, or tuple of states."""
        return not isinstance(self._components.get(self._key(key), SymmopError()), SymmopError)

    def refusing(self, errors: Mapping[Key, SymmopError]) -> "JointPosterior":
        """This posterior, except that `given` raises these errors for these keys."""
        components = {**self._components, **errors}
        return JointPosterior(self.variables, self._rows, components, self.overall, self.derivation)

    def marginal(self, variable: Variable) -> Any:
        name = name_of(variable)
        return self.overall.marginal(name) if name in self.continuous else super().marginal(name)

    def __repr__(self) -> str:
        return f"<JointPosterior of {text(', '.join(self.variables + self.continuous))}>"


#: For each variable, a state, a number, or a formula.
Assignment: TypeAlias = dict[str, str | Value]

#: What a posterior is, if its targets are discrete (or of both kinds), or else continuous.
Posterior: TypeAlias = Probabilities | Distribution


@dataclass(frozen=True, repr=False)
class Ties:
    """The optima other than the best. There can be exponentially many, so they are found as read.

    ``others`` starts the search afresh at each call. It must pickle, as a ``partial`` does.
    """

    others: Callable[[], Iterable[Assignment]]

    def __iter__(self) -> Iterator[Assignment]:
        return iter(self.others())

    def __bool__(self) -> bool:
        return next(iter(self), None) is not None

    def __repr__(self) -> str:
        count = len(list(islice(self, 11)))
        return f"<{'over 10' if count > 10 else count} other optim{'um' if count == 1 else 'a'}>"


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """The result of `mpe` or `map`. Its `assignment` maps each variable to its best value.

    ``log_density`` is log p(assignment, evidence). ``ties`` holds the other optimal assignments.
    ``bounds`` enclose the best log density, and the spans of ``enclosure`` hold every optimum,
    where a query proves those. ``approximate`` says that the assignment comes from a search with
    no guarantee, or that the bounds stayed further apart than was asked.
    """

    assignment: Mapping[str, str | Value]
    log_density: Value
    ties: Iterable[Assignment] = ()
    derivation: Derivation | None = None
    bounds: tuple[Value, Value] | None = None
    approximate: bool = False
    enclosure: Mapping[str, tuple[Value, Value]] | None = None

    @property
    def density(self) -> Value:
        """p(assignment, evidence), exact whenever the log density is."""
        value = self.log_density
        if not isinstance(value, sp.Expr):
            return float(sp.exp(value))
        return exp_of(value)

    def __repr__(self) -> str:
        values = braces((repr(name), cell_text(value)) for name, value in self.assignment.items())
        kind = "approximate " if self.approximate else ""
        return f"<{kind}Explanation {values}, log density {cell_text(self.log_density)}>"

    def _repr_latex_(self) -> str:
        rows = ([latex_name(name), cell_latex(value)] for name, value in self.assignment.items())
        header = [
            r"\text{variable}",
            rf"\text{{{'approximate' if self.approximate else 'best'} value}}",
        ]
        footer = [r"\text{log density}", cell_latex(self.log_density)]
        return f"${grid_latex(header, rows, len(self.assignment), footer)}$"


def exp_of(log_value: sp.Expr) -> sp.Expr:
    """The exact number that has this log."""
    return sp.Mul(*map(_exp, sp.Add.make_args(log_value)))


def _exp(term: sp.Expr) -> sp.Expr:
    """exp(term). SymPy would try to factor a long number under the root in exp(log(a) / 2)."""
    power, rest = term.as_coeff_Mul(rational=True)
    if isinstance(rest, sp.log) and power.q == 2:
        return square_root(rest.args[0] ** power.p)
    return sp.exp(term)
