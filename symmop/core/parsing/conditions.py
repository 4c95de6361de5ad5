"""The grammar of conditions and cases, on top of that of calculus.

::

    atom       = [("1" | "I") ["_"]] "{" condition "}" | ("1" | "I") "_" interval "(" sum ")" | ...
    formula    = sum | case {("," | ";") case}
    case       = sum ([","] "if" | ",") condition | sum "on" interval | sum [","] "otherwise"
    condition  = comparison {("and" | "," | "or") comparison}
    comparison = operands {("<" | "<=" | ">" | ">=" | "=" | "!=") operands} | operands "in" interval
    operands   = sum | name "," name {"," name}
"""

import operator
import re
from collections.abc import Iterable
from itertools import product as pairs

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.parsing.arithmetic import BRACKETS, COMPARISONS, UNSTATED
from symmop.core.parsing.calculus import CalculusParser

#: A value, and the condition under which it applies.
Case = tuple[sp.Expr, Boolean]

_CASE_ENDS = ("if", "on", "otherwise", ",", ";", ":")


class CaseParser(CalculusParser):
    """A parser of formulas that may have cases, such as ``x if 0 <= x < 1; 0 otherwise``.

    ``lists`` gathers the cases that were typed side by side, so that a check can look for overlaps.
    """

    def __init__(self, formula: str, names: Iterable[str], is_claim: bool = False) -> None:
        super().__init__(formula, names, is_claim)
        self.unstated = UNSTATED if is_claim else sp.S.Zero
        self.lists: list[list[Case]] = []
        self.has_cases = False

    def lone_formula(self) -> sp.Expr:
        """Read a formula that is not one side of an equation."""
        value = self.formula()
        if self.sees(*COMPARISONS):
            self.fail("expected a formula, not an equation or an inequality")
        return value

    def formula(self) -> sp.Expr:
        """Read a sum, and the cases that follow it if there are any."""
        start, value = len(self.domain), super().formula()
        if self.sees(":") and {*self.signs_ahead()} <= {":", "=", "+", "-", "*", "/", "^"}:
            self.fail("write a ratio or odds as a fraction, or a case with 'if'")
        if self.sees("if", "on", ",", ":"):
            value = self.cases(value)
            del self.domain[start:]
        return value

    def atom(self) -> sp.Expr:
        """Read an atom, which may be an indicator: a condition in any kind of bracket."""
        start, is_marked = self.index, self.next[:2] in (("number", "1"), ("name", "I"))
        is_marked &= self.next.text not in self.names and not self.was("^")
        self.index += is_marked
        is_lowered = is_marked and self.accept("_")
        signs = self.signs_inside(self.index) if self.sees(*BRACKETS) else ()
        first = next((sign for sign in signs if sign in (*COMPARISONS, "in", *_CASE_ENDS)), None)
        if first in (*COMPARISONS, "in"):
            condition = self.in_brackets(self.condition)
        elif is_lowered:
            x = sp.Dummy()
            inside = self.interval(x) if first else self.in_brackets(lambda: self.interval(x))
            condition = inside.xreplace({x: self.in_brackets(self.sum)})
        else:
            self.index = start
            return super().atom()
        self.has_cases = True
        return sp.Piecewise((1, condition), (0, True))

    def cases(self, value: sp.Expr) -> sp.Expr:
        """Read the cases of a formula. `value` is that of the first case, and has been read.

        Point masses that are listed beside a density are added to it.
        """
        cases: list[Case] = []
        self.has_cases = True
        listed: list[Case] = []
        self.lists.append(listed)
        while True:
            self.accept(",", ":")
            if self.accept("otherwise") is not None:
                return sp.Piecewise(*cases, (value, True))
            if self.sees("", *BRACKETS.values()) and not (listed and value.has(sp.DiracDelta)):
                return sp.Piecewise(*cases, (value, True))
            if self.sees("", *BRACKETS.values()):
                cases.append((value, sp.true))
            elif self.accept("on"):
                cases.append((value, self.interval(self.only_variable())))
            else:
                self.accept("if")
                cases.append((value, self.condition()))
            listed.append(cases[-1])
            while self.accept(",", ";", "and"):
                pass
            if self.sees("", *BRACKETS.values()):
                masses = [case for case in listed if case[0].has(sp.DiracDelta)]
                masses = masses if listed == cases != masses else []
                listed[:], cases = (
                    [c for c in each if c not in masses] for each in (listed, cases)
                )
                added = (sp.Piecewise(case, (0, True)) for case in masses)
                return sp.Add(sp.Piecewise(*cases, (self.unstated, True)), *added)
            if self.accept("otherwise"):  # as in "a if c else b"
                self.lists.append(listed := [])
            value = super().formula()

    def only_variable(self) -> sp.Symbol:
        """The variable that ``on [0, 1)`` refers to. The formula must have exactly one."""
        names = (i for i, token in enumerate(self.tokens) if token.kind == "name")
        typed = {self.tokens[i].text for i in names if not self.letter_as_function(i)}
        typed = typed or set(self.names)
        if len(typed) != 1:
            self.fail("say which variable lies in the interval, as in 'if x in [0, 1)'")
        return sp.Symbol(typed.pop())

    def condition(self) -> Boolean:
        options = [[self.comparison()]]
        while joiner := self.accept("or", "|") or self.and_between_conditions():
            if joiner in ("or", "|"):
                options.append([])
            options[-1].append(self.comparison())
        return sp.Or(*(sp.And(*option) for option in options))

    def and_between_conditions(self) -> str | None:
        """Accept the "and" or comma of ``if 0 < x < 1, 0 < y < 2``, unless it starts a new case."""
        ahead = self.signs_ahead()
        first = next((sign for sign in ahead if sign in (*COMPARISONS, "in", *_CASE_ENDS)), None)
        if self.sees("and"):
            is_a_case = first in ("if", "otherwise") and self.peek(1).kind == "number"
            return None if is_a_case else self.accept("and")
        return None if first in (*_CASE_ENDS, None) else self.accept(",")

    def comparison(self) -> Boolean:
        if self.next[:2] == ("word", "True"):
            self.index += 1
            return sp.true
        if self.next.text in ("Eq", "Ne") and self.peek(1).text == "(":  # as SymPy prints them
            self.index += 1
            return {"Eq": sp.Eq, "Ne": sp.Ne}[self.peek(-1).text](*self.arguments(self.sum))
        if self.sees("(") and self.brackets_hold_a_condition():
            return self.in_brackets(self.condition)
        left = self.operands(None)
        if self.accept("in"):
            return self.interval(*left)
        links: list[Boolean] = []
        while sign := self.accept(*COMPARISONS):
            is_after_bound = not links and left[0].is_number
            right = self.operands(sign) if is_after_bound else [self.sum()]
            links += [COMPARISONS[sign](*sides) for sides in pairs(left, right)]
            left = right
        if not links and re.search(r"[0-9],[0-9]", self.text):
            self.fail("write numbers with a decimal point, and without commas")
        if not links:
            self.fail("expected a comparison, such as 0 <= x < 1")
        return sp.And(*links)

    def operands(self, sign_before: str | None) -> list[sp.Expr]:
        """One sum, or the variables that share their bounds in ``x, y > 0`` or ``0 < x, y < 1``."""
        end = self.index
        while self.tokens[end].kind == "name" and self.tokens[end + 1][:2] == ("sign", ","):
            end += 2
        names = [token.text for token in self.tokens[self.index : end + 1 : 2]]
        after = [token.text for token in self.tokens[end + 1 : end + 3]]
        if end == self.index or self.tokens[end].kind != "name":
            return [self.sum()]
        # In "0 < x, y < x" and in "0 < x, y > 1" the comma means "and".
        goes_on = sign_before is None or (sign_before[0] in "<>" and after[0][:1] == sign_before[0])
        if not goes_on or after[-1] in names:
            return [self.sum()]
        self.index = end + 1
        return [sp.Symbol(name) for name in names]

    def brackets_hold_a_condition(self) -> bool:
        """Whether the next bracket opens a condition, as in ``(x > 0)``, and not a sum."""
        level = 0
        for kind, found, _ in self.tokens[self.index :]:
            level += kind == "sign" and (found in BRACKETS) - (found in BRACKETS.values())
            if level == 0 or (kind == "sign" and found in (*COMPARISONS, "in")):
                return level > 0
        return False

    def interval(self, *values: sp.Expr) -> Boolean:
        """Read an interval such as ``[0, 1)``, and return the condition that `values` lie in it."""
        if self.was("in") and self.next.text in ("R", "ℝ") and self.peek(1).text in ("", ",", ";"):
            self.index += 1
            return sp.true
        above = operator.ge if self.expect("[", "(") == "[" else operator.gt
        low = self.sum()
        self.expect(",")
        high = self.sum()
        below = operator.le if self.expect("]", ")") == "]" else operator.lt
        return sp.And(*(above(value, low) & below(value, high) for value in values))

    def pair(self) -> Case:
        """Read ``value, condition``, the inside of one argument of ``Piecewise``."""
        value = super().formula()
        self.expect(",")
        return value, self.condition()

    def piece(self) -> tuple[list[list[sp.Expr]], sp.Expr]:
        """Read ``box: formula``, one entry of a MoP as it prints."""
        if self.peek(1).text == "(":
            box = self.arguments(lambda: self.arguments(self.sum))
        else:
            box = [self.arguments(self.sum)]
        self.expect(":")
        return box, self.sum()

    def pieces(self) -> list[Case]:
        """Read the arguments of ``MoP({box: formula, ...}, x, ...)``."""
        pieces, variables = self.arguments(self.piece), []
        while self.accept(","):
            variables.append(self.sum())
        return [
            (value, sp.And(*((a <= x) & (x < b) for x, (a, b) in zip(variables, box, strict=True))))
            for box, value in pieces
        ]

    def call(self, function: str) -> sp.Expr:
        """Read the arguments of a function, which may be SymPy's ``Piecewise`` or a ``MoP``."""
        if function not in ("piecewise", "mop"):
            return super().call(function)
        start, self.has_cases = len(self.domain), True
        if function == "mop":
            cases = self.in_brackets(self.pieces)
        else:
            cases = self.arguments(lambda: self.in_brackets(self.pair))
        del self.domain[start:]
        return sp.Piecewise(*cases, (self.unstated, True))
