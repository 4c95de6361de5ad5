"""The terms that a solution defines on its way, such as ``m``, ``E[X]`` and ``F(x)``."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.errors import SymmopError, quoted
from symmop.core.parsing.arithmetic import UNSTATED
from symmop.core.variables import substitute
from symmop.verify.brackets import outside_brackets, split
from symmop.verify.operands import Operand

Formula = TypeVar("Formula", bound=sp.Basic)

_CALL = re.compile(r"(?<![^\W\d])([^\W\d]\w*)('*)\(")
LEIBNIZ = re.compile(r"\bd(\w)/d(\w)\b")
_DASHED = re.compile(r"(?<![^\W\d])([^\W\d])('+)(?![('])")
_CLOSED = {sp.Lt: sp.Le, sp.Gt: sp.Ge}


class Call(NamedTuple):
    """A text such as ``F'(1/2)``: a name, the order of its derivative, and its arguments."""

    text: str
    name: str
    order: int
    arguments: list[str]

    @property
    def key(self) -> tuple[str, int]:
        """What tells the function from others: f(x) is not f(x, y)."""
        return self.name + "|" * ("|" in self.text), len(self.arguments)


def calls_in(text: str) -> list[Call]:
    """Each name in a text that has a round bracket after it, with what the bracket holds."""
    calls = []
    for found in _CALL.finditer(text):
        if call := re.match(r"[\w']+\(_*\)", outside_brackets(text[found.start() :][:200])):
            whole = text[found.start() :][: call.end()]
            arguments = split(whole[len(found[0]) : -1], ",")
            calls.append(Call(whole, found[1], len(found[2]), arguments))
    return calls


class Definitions:
    """The value of each term as it was typed, and the functions that may take other arguments."""

    def __init__(self) -> None:
        self.terms: dict[str, sp.Expr] = {}
        self.functions: dict[tuple[str, int], tuple[list[str], Operand]] = {}

    def __contains__(self, term: object) -> bool:
        return term in self.terms

    def define(self, term: str, value: Operand, is_function: bool = False) -> None:
        """From now on the term stands for the value."""
        new = value.function.as_expr()
        if term.isidentifier() and term not in self.terms:  # The formulas that have it get it too.
            names = filter(str.isidentifier, list(self.terms))
            self.terms |= {name: substitute(self.terms[name], {term: new}) for name in names}
        self.terms[term] = new
        if is_function:
            call = calls_in(term)[0]
            self.functions[call.key] = call.arguments, value
            if any(name in self.terms for name in call.arguments):  # It was read at their values.
                del self.functions[call.key]

    def put_in(self, text: str, read: Callable[[str], sp.Expr]) -> tuple[str, dict[str, sp.Expr]]:
        """The text with a name for each term that was defined, and the values of those names.

        The arguments of a function are given to `read`.
        """
        values = {term: value for term, value in self.terms.items() if term.isidentifier()}
        varying = re.findall(r"d/d(\w+)", text)  # These get their values after the derivative.
        given = {name: value for name, value in values.items() if name not in varying}

        def named(term: str, value: sp.Expr) -> str:
            values[name := f"{len(values)}#"] = value
            # A name before a bracket would look like a function.
            closed = re.sub(rf"{_pattern(term)}(?=[(\[{{])", f"(`{name}`)", text)
            return re.sub(_pattern(term), f"`{name}`", closed)

        for found in [*LEIBNIZ.finditer(text), *_DASHED.finditer(text)]:
            if found[0] not in self.terms and (slope := self.slope(found[0])) is not None:
                text = named(found[0], substitute(slope, given))
        for call in calls_in(text) if self.functions else ():
            if call.key in self.functions and call.text in text and call.text not in self.terms:
                arguments = [sp.Symbol(a) if a in varying else read(a) for a in call.arguments]
                text = named(call.text, self._applied(call, arguments, given))
        for term in sorted(self.terms.keys() - values.keys(), key=lambda t: (-len(t), t)):
            if re.search(_pattern(term), text):
                text = named(term, substitute(self.terms[term], given))
        return text, values

    def ranges_in(self, text: str) -> Iterator[Boolean]:
        """The range of each function in a text that was defined on one, as "for x > 0" does."""
        for call in calls_in(text):
            parameters, body = self.functions.get(call.key, (None, None))
            if body and parameters == call.arguments and body.only_case is not None:
                yield body.only_case

    def slope(self, term: str) -> sp.Expr | None:
        """The value of a term such as y' or dy/dx, if y or y(x) was defined, or else x in y."""
        if found := _DASHED.fullmatch(term):
            formula = self.formula(found[1])
            names = sorted(formula.free_symbols, key=str)
            variables = [x for x in names if x.name in "xt"] if names[1:] else names
            return formula.diff(variables[0], len(found[2])) if len(variables) == 1 else None
        if not (found := LEIBNIZ.fullmatch(term)):
            return None
        y, x = found.groups()
        for top, bottom, power in ((y, x, 1), (x, y, -1)):
            formula = self.terms.get(f"{top}({bottom})", self.formula(top))
            if formula.has(sp.Symbol(bottom)):
                return formula.diff(sp.Symbol(bottom)) ** power
        return None

    def formula(self, name: str) -> sp.Expr:
        """The formula of a name, or of the function of that name; 0 if there is none."""
        bodies = (body for key, (_, body) in self.functions.items() if key[0] == name)
        return self.terms.get(name, next((body.function.as_expr() for body in bodies), sp.S.Zero))

    def _applied(self, call: Call, arguments: list[sp.Expr], given: dict[str, sp.Expr]) -> sp.Expr:
        """The value of a call. A formula "for 0 < x < 1" serves at 0 and at 1 too."""
        parameters, body = self.functions[call.key]
        values = given | dict(zip(parameters, arguments, strict=True))

        def at_the_arguments(formula: sp.Expr) -> sp.Expr:
            if body.only_case is not None:
                formula = formula.replace(
                    lambda part: type(part) in _CLOSED, lambda r: _CLOSED[type(r)](*r.args)
                )
            return substitute(formula, values)

        if body.typed and at_the_arguments(body.typed.value) is UNSTATED:
            raise SymmopError(f"no case of {quoted(call.name)} covers {quoted(call.text)}")
        if call.order and parameters[1:]:
            raise SymmopError(f"say which derivative {quoted(call.text)} is, as in d/dx")
        slope = body.function.as_expr().diff(sp.Symbol(parameters[0]), call.order)
        return at_the_arguments(sp.powsimp(slope) if call.order else slope)


def with_values(formula: Formula, values: Mapping[str, sp.Expr]) -> Formula:
    """A formula with values for its names. For u = g(x), ∫ f(u) du becomes ∫ f(g(x)) g'(x) dx."""
    values = dict(values)
    for integral in formula.atoms(sp.Integral):
        (u, *ends), *others = integral.limits
        if ends or u.name not in values:
            continue
        if others or len(variables := values[u.name].free_symbols) != 1:
            del values[u.name]
        else:
            slope = values[u.name].diff(*variables)
            formula = formula.xreplace(
                {integral: sp.Integral(integral.function * slope, *variables)}
            )
    varying = {x.name for slope in formula.atoms(sp.Derivative) for x in slope.variables}
    formula = substitute(formula, {n: v for n, v in values.items() if n not in varying})
    if late := {name: values[name] for name in varying & values.keys()}:
        slopes = {slope: slope.doit() for slope in formula.atoms(sp.Derivative)}
        formula = substitute(formula.xreplace(slopes), late)
    return formula


def _pattern(term: str) -> str:
    """What matches a term with any spacing, and with round or square brackets."""
    alike = dict.fromkeys("([", r"[(\[]") | dict.fromkeys(")]", r"[)\]]") | {"²": r"(?:²|\^2)"}
    chars = "".join(term.split()).replace("^2", "²")
    body = r"\s*".join(alike.get(char, re.escape(char)) for char in chars)
    return r"(?<![^\W\d]{2})" + body + "(?![('])" * term.endswith("'")
