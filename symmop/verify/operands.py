"""One side of a check: a function, and what its text says beyond its value."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.derivation.narration import variables_of
from symmop.core.digits import decimal_value
from symmop.core.errors import listed, quoted
from symmop.core.parsing.arithmetic import UNSTATED
from symmop.core.parsing.formula import Typed
from symmop.core.variables import substitute
from symmop.mop.mop import MoP
from symmop.verify.equality.cells import rename
from symmop.verify.verdict import OBSTACLES, Witness

_DECIMAL = re.compile(r"`[^`]*`|(?<![\w.])(\d*\.\d+|^-?\d+(?=\s*%?$))(…?)([eE][-+]?\d+)?")


class Digits(NamedTuple):
    """A typed decimal, the range of numbers that it may stand for, and its significant digits."""

    value: sp.Expr
    low: sp.Expr
    high: sp.Expr
    digits: int


class Operand(NamedTuple):
    """One side of a check: a function, and notes on how its text could have been misread."""

    function: Any
    is_density: bool = False
    typed: Typed | None = None
    words: frozenset[str] = frozenset()  # names such as "half", which were read as variables
    scientific: str | None = None  # a number such as 2e-1
    is_open: bool = False  # whether any constant may be added, as after "+ const" or to ∫ f dx
    hides_a_constant: bool = False  # as x ∫ f dx does
    rounding: sp.Expr = sp.S.Zero  # the relative error that a value in floats may have
    variables: tuple[str, ...] = ()  # those of a density, or the arguments of a label
    needs: Boolean = sp.true  # what its sums take for granted
    source: Any = None  # what was read
    reread: Callable[[str], sp.Expr] | None = None  # reads another text as this one was read
    rival: "Operand | None" = None  # the other reading of a text such as e^x/2

    @property
    def text(self) -> str:
        """What was typed. A float is as good as its printed digits."""
        return str(self.source) if isinstance(self.source, str | float | Decimal) else ""

    @property
    def has_digits(self) -> bool:
        """Whether it has a typed number that may have been rounded."""
        return any(found[1] for found in _DECIMAL.finditer(self.text))

    def with_decimals(self) -> tuple[sp.Expr, dict[sp.Symbol, Digits]]:
        """The formula with a symbol for each decimal. One that ends in dots may be cut off."""
        decimals: dict[sp.Symbol, Digits] = {}

        def symbol(found: re.Match[str]) -> str:
            if not found[1]:
                return found[0]
            number = Decimal(found[1] + (found[3] or ""))
            value, (_, digits, exponent) = decimal_value(number), number.as_tuple()
            half, name = sp.S(10) ** exponent / 2, f"#{len(decimals)}"
            high = value + half * (2 if found[2] else 1)
            decimals[sp.Symbol(name)] = Digits(value, value - half, high, len(digits))
            return f"(`{name}`)"

        assert self.reread is not None
        return self.reread(_DECIMAL.sub(symbol, self.text)), decimals

    def renamed(self, names: Mapping[str, str]) -> "Operand":
        """The same formula, with other names for some of its variables."""
        if not names:
            return self
        variables = tuple(names.get(name, name) for name in self.variables)
        values = {old: sp.Symbol(new) for old, new in names.items()}
        return self.given(values)._replace(variables=variables)

    def given(self, values: Mapping[str, sp.Expr]) -> "Operand":
        """The same formula, with values for some of its names."""
        change, reread, typed = partial(substitute, values=values), self.reread, self.typed
        if typed:
            lists = [[tuple(map(change, case)) for case in cases] for cases in typed.lists]
            typed = typed._replace(value=change(typed.value), lists=lists)
        return self._replace(
            function=change(self.function),
            typed=typed,
            words=self.words - values.keys(),
            reread=reread and (lambda text: change(reread(text))),
        )

    @property
    def is_law(self) -> bool:
        """Whether it was typed as the name of a distribution."""
        return isinstance(self.source, str) and self.typed is None

    @property
    def only_case(self) -> Boolean | None:
        """The condition of a formula such as ``x for x > 0``, which says nothing of other x."""
        cases = self.typed.value if self.typed else sp.S.Zero
        is_alone = cases.is_Piecewise and cases.args[1:] == ((UNSTATED, True),)
        return cases.args[0][1] if is_alone else None

    @property
    def covered(self) -> Boolean:
        """Where one of its typed cases holds."""
        if not self.stated or not self.stated[0].is_Piecewise:
            return sp.true
        return sp.Or(*(holds for value, holds in self.stated[0].args if value is not sp.nan))

    def on_case_of(self, other: "Operand") -> "Operand":
        """The formula under the other's one condition, as ``|x|`` is before ``x for x > 0``."""
        case, density = other.only_case, other.function
        if other.is_law and density.is_Piecewise and self.typed:
            case = sp.Or(*(holds for value, holds in density.args if value != 0))
        if self.has_cases or case is None:
            return self
        return self._replace(function=sp.Piecewise((self.function, case), (0, True)))

    @staticmethod
    def is_stated(value: sp.Expr) -> bool:
        """Whether the value of a case was typed, and does not stand for the cases left out."""
        return value is not UNSTATED

    @property
    def has_cases(self) -> bool:
        """Whether the function says where it is 0."""
        if isinstance(self.function, MoP) or self.function.has(sp.Heaviside):
            return True
        return self.typed.has_cases if self.typed else bool(self.function.has(sp.Piecewise))

    @property
    def stated(self) -> list[sp.Expr]:
        """The formula, with NaN wherever none of its cases applies; empty if one always does."""
        if self.typed is None or not self.typed.value.has(UNSTATED):
            return []
        return [self.typed.value.xreplace({UNSTATED: sp.nan})]

    @property
    def names(self) -> set[str]:
        """The names of its variables and parameters."""
        return {*variables_of(self.function), *(s.name for s in self.function.free_symbols)}

    def doubt(self, other: "Operand", witness: Witness) -> str | None:
        """Why a difference from the other side at the witness may come from the reading alone."""
        if strays := sorted(self.words - other.names):
            return (
                f"only one side has {listed(strays)}, which was read as a real variable; "
                "if it is one, put it between backticks"
            )
        for name in sorted(self.names - other.names) if self.typed else ():
            if self.typed and sp.Symbol(name) in self.typed.integrated:
                return f"{quoted(name)} stands outside its integral too; bracket the integrand"
            if re.search(rf"\d{re.escape(name)}(?<=\d)", self.text):  # as in 3x4 and 5P1
                return f"{quoted(name)} was read as one variable; to multiply, write *"
        respelt = {name.casefold(): name for name in other.names - self.names}
        for name in sorted(self.names - other.names) if self.typed else ():
            if name.casefold() in respelt:
                return (
                    f"one side has {quoted(name)} and the other {quoted(respelt[name.casefold()])}"
                )
        for name in self.words & other.words & {"i", "I"}:
            if _vanishes_if_imaginary(self.function - other.function, name, witness):
                return f"{quoted(name)} was read as a real variable; there are no complex numbers"
        formula = other.function if isinstance(other.function, sp.Expr) else sp.S.Zero
        if self.scientific and any(p.is_number for p in formula.atoms(sp.exp, type(sp.E))):
            return f"{self.scientific} was read as a power of ten; for Euler's number write *e"
        if self.hides_a_constant:
            return "an integral without limits is fixed only up to a constant; give it limits"
        return None


def _vanishes_if_imaginary(gap: sp.Expr, name: str, witness: Witness) -> bool:
    with suppress(*OBSTACLES):
        return not abs(complex(rename(gap, {**witness, name: sp.I}))) > 1e-9
    return False
