"""Reading the sides of a check, whatever their types, as MoPs or exact expressions."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from itertools import pairwise

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.derivation.steps import Step
from symmop.core.distribution import Distribution
from symmop.core.errors import ModelError, SymmopError, TooLargeError, quoted
from symmop.core.limits import require
from symmop.core.numbers import exact
from symmop.core.parsing.arithmetic import UNSTATED
from symmop.core.parsing.formula import (
    Typed,
    names_in,
    parse_claim,
    read_all,
    variables_in,
    words_in,
)
from symmop.core.parsing.relations import RelationParser
from symmop.core.parsing.spelling import plain_spelling
from symmop.core.timeout import in_time
from symmop.core.variables import substitute
from symmop.mop.mop import MoP
from symmop.nodes.dag import Dag
from symmop.verify.brackets import split
from symmop.verify.definitions import Definitions, with_values
from symmop.verify.equality.calculus import evaluate_calculus, sums_need
from symmop.verify.equality.case_split import CALCULUS
from symmop.verify.equality.equations import Relation
from symmop.verify.laws import density_of, laws_in, variable_in, with_joint_normals
from symmop.verify.operands import Operand
from symmop.verify.rewording import TIMES
from symmop.verify.verdict import OBSTACLES

_ROUNDING = sp.Rational(1, 10**9)  # that a long computation in floats may gather


class Reader:
    """Reads the values of one check, so that a name means the same variable in all of them.

    ``definitions`` has the terms that were defined on the way, such as ``E[X]``, with their values.
    """

    def __init__(
        self,
        values: Iterable[object],
        model: Dag | None = None,
        variables: tuple[str, ...] = (),
        assumed: Boolean = sp.true,
    ) -> None:
        values = list(values)
        typed = " ".join(value for value in values if isinstance(value, str))
        values += sorted(symbol.name for symbol in assumed.free_symbols)
        given = [v for v in map(_unwrap, values) if isinstance(v, MoP | sp.Basic)]
        self.names = {name for value in given for name in Operand(value).names}
        self.names |= {found.name for node in model or () for found in node.free_symbols}
        self.variables = next(filter(None, map(_variables, values)), variables)
        self.model, self.definitions, self.integrated = model, Definitions(), ()
        self.constants = {"const", "constant"} - self.names  # and C, after an integral
        # The first spelling of a name stands for all the others.
        spellings = {plain_spelling(name) for name in self.names}
        twins = [name.lower() for name in self.variables if len(name) == 1 and name not in "EI"]
        self.in_text = variables_in(v for v in values if isinstance(v, str))
        for name in [*sorted(self.in_text, key=lambda name: name not in typed), *twins]:
            if plain_spelling(name) not in spellings:
                spellings.add(plain_spelling(name))
                self.names.add(name)
        spelled = {s.name: sp.Symbol(self._known(s.name)) for s in assumed.free_symbols}
        self.assumed = substitute(assumed, spelled)

    def read(
        self,
        value: object,
        what: str,
        label: str | None = None,
        is_law: bool = False,
        is_rival: bool = False,
    ) -> Operand:
        """Read a value. `what` describes it in messages, and `label` is what it is said to be."""
        found = _unwrap(value)
        arguments = re.fullmatch(r"[^()]*(?:\(.*\))?\(([^()|;]*)[^()]*\)", label or "")
        named = re.findall(r"[^\W\d]\w*", arguments[1] if arguments else "")
        if is_law and "," in (label or "").partition("|")[0]:  # as in A, B ~ N(...)
            named = re.findall(r"[^\W\d]\w*", (label or "").partition("|")[0])
        variables = _variables(value) or tuple(self._known(name) for name in named)
        own = [self._known((label or "x").partition("|")[0].strip().lower())] * is_law
        own = [name.upper() if name in self.definitions else name for name in own]
        typed = partial(
            self._typed, what=what, variables=(*variables, *self.variables, *own), is_rival=is_rival
        )
        if isinstance(found, str):
            operand = typed(found)
        elif isinstance(found, MoP):
            operand = Operand(found)
        else:
            expr = exact(found, what, SymmopError)
            operand = Operand(_evaluate(expr, what, self.assumed), needs=sums_need(expr))
        if operand.typed and operand.typed.doubt and not is_rival:
            with suppress(SymmopError):
                operand = operand._replace(rival=self.read(value, what, label, is_law, True))
        return operand._replace(
            is_density=operand.is_density
            or isinstance(found, MoP)
            or isinstance(value, Distribution),
            rounding=_rounding(value, found),
            variables=variables or operand.variables,
            source=re.sub(r"(?<=\d)\.\.\.", "…", value) if isinstance(value, str) else value,
            reread=lambda text: typed(text).function,
        )

    def _known(self, typed: str) -> str:
        return next((n for n in self.names if plain_spelling(n) == plain_spelling(typed)), typed)

    def relation(
        self,
        text: str,
        what: str,
        rounds: bool,
        unknowns: Collection[str],
        is_rival: bool | None = None,
    ) -> Relation:
        """Read an equation or an inequality. The `unknowns` keep no value that they were given.

        Text with two readings is refused, unless `is_rival` says which to take.
        """
        text, values = self._with_meanings(text, what)
        try:
            parser = RelationParser(text, {*self.names, *values}, rounds)
            parser.may_choose, parser.is_rival = is_rival is not None, bool(is_rival)
            typed = read_all(parser, parser.relation)
        except ModelError as cause:
            raise SymmopError(f"{what}: {cause}") from None
        typed = with_values(typed, {name: v for name, v in values.items() if name not in unknowns})
        holds = _evaluate(typed, what, self.assumed) & sums_need(typed)
        return Relation(holds, parser.decimals, parser.doubt is not None)

    def _with_meanings(self, text: str, what: str) -> tuple[str, dict[str, sp.Expr]]:
        text = re.sub(r"(?<=\d)(…|\.\.\.)", "", text)
        *terms, dots = split(text, r"\+")
        if dots in ("...", "…", "⋯") and terms[2:]:  # a geometric series, if its terms show that
            values = [self._typed(term, what, ()).function for term in terms]
            if len({sp.simplify(b / a) for a, b in pairwise(values)}) == 1:
                text = f"∑_(j_=0)^∞ (({terms[0]}) (({terms[1]})/({terms[0]}))^j_)".replace(
                    "j_", "`j#`"
                )
        return self.definitions.put_in(text, lambda inner: self._typed(inner, what, ()).function)

    def _typed(
        self, text: str, what: str, variables: tuple[str, ...], is_rival: bool = False
    ) -> Operand:
        text, values = self._with_meanings(text, what)
        try:
            text, normals = with_joint_normals(
                text,
                [*dict.fromkeys(variables[: len(self.variables) or None])],
                lambda entry: self._typed(entry, what, ()).function,
            )
            values, names = values | normals, {*self.names, *values}
            if laws := laws_in(text, names - {"N", "U"}, bool(variables)):
                x = self._known(variable_in(text) or (*variables, "x")[0])
                if x.lower() in self.in_text and x.lower() not in {*names_in(text, names), *values}:
                    x = x.lower()  # as in the other lines
                density = substitute(density_of(laws, sp.Symbol(x)), values)
                return Operand(density, is_density=True, variables=(x,))
            typed = parse_claim(text, names, self.integrated, is_rival)
        except ModelError as cause:
            raise SymmopError(f"{what}: {cause}") from None
        self.integrated = typed.integrated or self.integrated
        value = with_values(typed.value, values)
        if self.model is not None and not typed.value.has(sp.zoo):
            # A ratio of densities is 0 where its denominator is.
            ratios = value.atoms(sp.Piecewise)
            value = value.xreplace({f: f.xreplace({sp.zoo: sp.S.Zero}) for f in ratios})
        typed = typed._replace(value=value)
        for name in (s.name for s in typed.value.free_symbols if s.name in (self.model or ())):
            if name not in (*variables, *self.variables):
                raise SymmopError(f"{what}: put {quoted(name)} inside P(...), E[...] or Var(...)")
        return self._operand(typed, text, names, what)

    def _operand(self, typed: Typed, text: str, names: set[str], what: str) -> Operand:
        """A formula with its calculus worked out, and any "+ C" taken off."""
        expr = exact(typed.value.xreplace({UNSTATED: sp.S.Zero}), what, SymmopError)
        scientific = re.search(r"[0-9.]+[eE][-+][0-9]\b", text)
        open_ends = [ends for i in expr.atoms(sp.Integral) for ends in i.limits if len(ends) < 3]
        if open_ends:
            inside = {s.name for i in expr.atoms(sp.Integral) for s in i.free_symbols}
            self.constants |= {"C", "c", "K", "k"} - inside
        terms = [t.as_independent(e[0])[1] for e in open_ends[:1] for t in sp.Add.make_args(expr)]
        outer = [
            term for term in terms if isinstance(term, sp.Integral) and len(term.limits[-1]) < 3
        ]
        added = {
            s for s in expr.free_symbols if s.name in self.constants and expr.diff(s) in (1, -1)
        }
        indicator = {"I"} - {s.name for s in expr.free_symbols}
        times = {"x"} if TIMES.search(text) else set()
        return Operand(
            _evaluate(expr.xreplace(dict.fromkeys(added, sp.S.Zero)), what, self.assumed),
            needs=sums_need(expr),
            typed=typed,
            words=frozenset((words_in(text, names) | times) - self.constants - indicator),
            scientific=scientific[0] if scientific else None,
            is_open=bool(open_ends or added),
            hides_a_constant=len(outer) < len(open_ends),
            variables=tuple(ends[0].name for ends in open_ends),
        )


def _variables(value: object) -> tuple[str, ...]:
    """The variables of a density. A distribution function has cases in its variable."""
    if isinstance(value, sp.Lambda):
        return tuple(x.name for x in value.variables)
    if isinstance(value, sp.Piecewise):
        bounded = (getattr(holds, "lhs", None) for _, holds in value.args)
        return tuple(dict.fromkeys(side.name for side in bounded if isinstance(side, sp.Symbol)))
    found = value if isinstance(value, Distribution) else _unwrap(value)
    if hasattr(value, "parents") and hasattr(value, "name") and not isinstance(found, MoP):
        return (value.name,)
    return found.names if isinstance(found, MoP | Distribution) else ()


def _rounding(value: object, function: object) -> sp.Expr:
    """How far a value that was computed in floats may be off, as a share of its size."""
    if isinstance(function, float | np.floating):
        return max(_ROUNDING, exact(100 * np.finfo(type(function)).eps))
    floats = function.atoms(sp.Float) if isinstance(function, sp.Basic) else ()
    if floats or (isinstance(value, Distribution) and not value.exact):
        return max([_ROUNDING, *(sp.S.Half ** (number._prec - 5) for number in floats)])
    return sp.S.Zero


def _unwrap(value: object) -> object:
    """The MoP, expression or text inside a step or a distribution."""
    if isinstance(value, Step):
        value = value.result
    value = getattr(value, "mop", value)
    if isinstance(value, MoP):
        return value
    if hasattr(value, "as_cases"):
        value = value.as_cases().rows.get((), value)
    if isinstance(value, sp.Lambda):
        return value.expr
    if hasattr(value, "as_expr") and not isinstance(value, sp.Basic):
        return value.as_expr()
    return value


def _evaluate(expr: sp.Expr, what: str, assumed: Boolean) -> sp.Expr:
    """Work out the calculus in an expression, within the limits on size and time."""
    for power in expr.atoms(sp.Pow):
        if power.exp.is_Rational and not power.is_number:
            require("digits", abs(power.exp.p), f"a power in {what}")
    if not expr.has(*CALCULUS):
        return expr
    try:
        expr = in_time(
            partial(evaluate_calculus, expr, assumed & sums_need(expr)),
            f"the calculus in {what}",
            "formula_seconds",
        )
    except TooLargeError:
        raise
    except OBSTACLES:
        expr = sp.nan
    if expr is sp.nan or expr.has(sp.zoo, sp.I):
        raise SymmopError(f"{what} has no real value once its calculus is worked out")
    return expr
