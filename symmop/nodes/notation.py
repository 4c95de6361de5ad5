"""Definitions as text that `sm.model` reads back, and as LaTeX."""

import re
from collections.abc import Collection, Iterable, Mapping

import sympy as sp
from sympy.core.relational import Relational
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from symmop.core.digits import rational_text
from symmop.core.display.conditions import condition_parts
from symmop.core.display.latex import LatexWriter, latex_name, latex_text
from symmop.core.display.text import display_form, plain_name
from symmop.core.parsing.arithmetic import WORDS
from symmop.core.piecewise import by_cases, leaves
from symmop.core.state_values import State, state_value
from symmop.core.states import Setting, States
from symmop.nodes.laws import GammaLaw, Law, NormalLaw, TableLaw, TrialsLaw, TypedLaw

_RESERVED = {*WORDS, "if", "else", "for", "when", "where", "otherwise", "elsewhere", "and", "or"}
_RESERVED |= {"in", "on", "not", "given", "assume", "clip", "proportional", "true", "false"}
_RESERVED -= {"E"}
_PLAIN = re.compile(r"[^\W\d_]\w*", re.ASCII)
_LETTER = re.compile(r"[α-ορ-ωΑ-Ω][0-9]*")


def name_text(name: str) -> str:
    """A name, in backticks unless it is a plain word that means nothing else."""
    is_plain = (_PLAIN.fullmatch(name) or _LETTER.fullmatch(name)) and name not in _RESERVED
    return name if is_plain else f"`{plain_name(name)}`"


def state_text(state: str, names: Collection[str] = ()) -> str:
    """A state, in quotes unless it is a number, or a plain word that is none of the `names`."""
    is_word = _PLAIN.fullmatch(state) and state not in _RESERVED and state not in names
    if is_word or state_value(state).is_Rational:
        return state
    return f"'{plain_name(state)}'" if '"' in state else f'"{plain_name(state)}"'


def law_name(law: sp.Expr) -> str:
    """What a law or a function is called."""
    return type(law).__name__.removesuffix("Law").replace("Trials", "Binomial")


def _call(law: Law) -> tuple[str, list[tuple[str, sp.Expr]]]:
    """The name of a law and its arguments, each with the keyword that it needs."""
    name, arguments = law_name(law), [("", p) for p in law.parameters]
    if isinstance(law, GammaLaw | TrialsLaw) and law.args[0] == 1:
        return "Exponential" if name == "Gamma" else "Bernoulli", arguments[1:]
    if keyword := {"Gamma": "rate", "Laplace": "scale"}.get(name):
        arguments[1] = keyword, law.args[1]
    return "N" if isinstance(law, NormalLaw) else name, arguments


def by_settings(parents: tuple[str, ...], rows: Mapping[Setting, sp.Expr]) -> sp.Expr:
    """One definition by cases, from a definition for each setting of some discrete parents."""
    *others, (_, last) = rows.items()
    cases = []
    for setting, row in (pair for pair in others if pair[1] != last):
        pairs = zip(map(sp.Symbol, parents), map(state_value, setting), strict=True)
        cases.append((row, sp.And(*(sp.Eq(*pair, evaluate=False) for pair in pairs))))
    return by_cases(cases, last)


class NotationPrinter(StrPrinter):
    """Writes formulas exactly. `names` are the variables, and `quoted` go in backticks."""

    def __init__(
        self,
        names: Collection[str] = (),
        quoted: Collection[str] = (),
        states: States | None = None,
    ) -> None:
        super().__init__()
        self.names, self.quoted, self.states = names, quoted, states or {}

    def right_side(self, definition: sp.Basic) -> str:
        """A line without its variable: the sign, and then the definition."""
        is_drawn = any(isinstance(leaf, Law) for leaf in leaves(definition))
        if isinstance(definition, TypedLaw):
            return f"~ {self.cases(definition.args[0].expr, is_density=True)}"
        return f"{'~' if is_drawn else '='} {self.cases(definition)}"

    def cases(self, formula: sp.Basic, is_density: bool = False) -> str:
        """A whole right side, whose cases need no brackets."""
        if not isinstance(formula, sp.Piecewise):
            return str(self.doprint(formula))
        word = "for" if is_density else "if"
        parts = [
            self.doprint(value) + ("" if holds is sp.true else f" {word} {self.doprint(holds)}")
            for value, holds in formula.args
        ]
        return " else ".join(parts[:-1] if is_density and parts[-1] == "0" else parts)

    def doprint(self, expr: sp.Basic) -> str:
        return str(self._print(expr))

    def _print(self, expr: object, **options: object) -> str:
        if isinstance(expr, State):
            return state_text(expr.name, [expr.name])  # A bare word would be a parameter.
        if isinstance(expr, TableLaw):
            pairs = zip(expr.states, expr.parameters[1::2], strict=True)
            return "{" + ", ".join(f"{state_text(s)}: {self._print(p)}" for s, p in pairs) + "}"
        if isinstance(expr, TypedLaw):
            return f"({self.cases(expr.args[0].expr, is_density=True)})"
        if isinstance(expr, Law):
            name, arguments = _call(expr)
            texts = (f"{key}{'=' * bool(key)}{self.cases(value)}" for key, value in arguments)
            return f"{name}({', '.join(texts)})"
        if isinstance(expr, sp.Max | sp.Min | sp.Abs):
            return f"{type(expr).__name__.lower()}({self.stringify(sp.ordered(expr.args), ', ')})"
        if isinstance(expr, sp.Rational):
            return rational_text(expr)
        return str(super()._print(expr, **options))

    def _print_Symbol(self, expr: sp.Symbol) -> str:
        return f"`{plain_name(expr.name)}`" if expr.name in self.quoted else name_text(expr.name)

    def _print_Exp1(self, expr: sp.Expr) -> str:
        return "exp(1)"

    def _print_Pow(self, expr: sp.Pow, rational: bool = False) -> str:
        if expr.exp in (-1, sp.S.Half, -sp.S.Half):
            return str(super()._print_Pow(expr))
        return "^".join(self.parenthesize(part, PRECEDENCE["Pow"]) for part in expr.args)

    def _print_Piecewise(self, expr: sp.Piecewise) -> str:
        return f"({self.cases(expr)})"

    def _print_Relational(self, expr: Relational) -> str:
        expr = expr.reversed if expr.lhs.is_number else expr
        right = self._print(expr.rhs)
        if isinstance(expr, sp.Eq | sp.Ne) and expr.lhs.is_Symbol:
            states = (*self.states.get(expr.lhs.name, ()), getattr(expr.rhs, "name", ""))
            typed = (state_text(s, self.names) for s in states if state_value(s) == expr.rhs)
            right = next(typed, right)
        return f"{self._print(expr.lhs)} {expr.rel_op.replace('==', '=')} {right}"

    def _print_And(self, expr: sp.And | sp.Or) -> str:
        return " and ".join(condition_parts(expr, self._print))

    _print_Or = _print_And

    def _print_Not(self, expr: sp.Not) -> str:
        return f"not ({self._print(expr.args[0])})"

    def _print_ITE(self, expr: sp.ITE) -> str:
        return f"({self._print(expr.to_nnf(simplify=False))})"


class _LatexNotation(LatexWriter):
    def _print(self, expr: object, **options: object) -> str:
        if isinstance(expr, State):
            return latex_text(expr.name)
        if not isinstance(expr, Law):
            return str(super()._print(expr, **options))
        if isinstance(expr, TypedLaw):
            return self._print(expr.args[0].expr)
        if isinstance(expr, TableLaw):
            pairs = zip(expr.parameters[::2], expr.parameters[1::2], strict=True)
            body = r",\ ".join(rf"{self._print(s)}\colon {self._print(p)}" for s, p in pairs)
            body = rf"\left\lbrace {body}\right\rbrace"
        else:
            name, arguments = _call(expr)
            texts = (f"{latex_text(key)} = " * bool(key) + self._print(p) for key, p in arguments)
            body = latex_text(name) + r"\left(" + r",\ ".join(texts) + r"\right)"
        return body + (f"^{{{options['exp']}}}" if options.get("exp") else "")


def formula_latex(formula: sp.Basic) -> str:
    """A formula that may hold draws and states, as LaTeX mathematics."""
    return str(_LatexNotation().doprint(display_form(formula)))


def line_latex(names: Iterable[str], definition: sp.Basic) -> tuple[str, str]:
    """The two halves of a line: the variables, and the sign with the definition."""
    is_drawn = any(isinstance(leaf, Law) for leaf in leaves(definition))
    sign = r"\sim" if is_drawn else "="
    return r",\ ".join(map(latex_name, names)), f"{sign} {formula_latex(definition)}"
