"""Expressions and names as LaTeX mathematics that TeX, MathJax and KaTeX all accept."""

import re
import textwrap
import unicodedata

import sympy as sp
from sympy.printing.latex import LatexPrinter, greek_letters_set

from symmop.core.display.text import DotsLast, Literal, display_form, plain_name, rounded_parts

# None of the replacements holds a character that HTML or Markdown would act on.
_ESCAPES = {
    "\\": r"\backslash{}",
    "{": r"\lbrace{}",
    "}": r"\rbrace{}",
    "&": r"\&{}",
    "^": r"{\wedge}",
    "~": r"{\sim}",
    "<": r"{\lt}",
    ">": r"{\gt}",
    "|": r"\vert{}",
    "*": r"{\ast}",
    "`": r"{}^{\backprime}",
    "'": r"{}^{\prime}{}",
    '"': r"{}^{\prime\prime}{}",
    "-": r"\text{-}",
    "[": r"\lbrack{}",
    "]": r"\rbrack{}",
} | {char: f"\\{char}" for char in "_$%# "}
_GREEK = greek_letters_set - {"omicron"}
#: A gap between two factors of which one is a word, so that lam · p does not read "lamp".
_BESIDE_A_WORD = re.compile(r"(\\mathrm\{[^{}]*\}(?= [A-Za-z\\])|[A-Za-z}](?= \\mathrm)) ")


def _escape(char: str) -> str:
    if char.isascii():
        return _ESCAPES.get(char, char)
    letter = unicodedata.name(char, "").removeprefix("GREEK SMALL LETTER ").lower()
    letter = "lambda" if letter == "lamda" else letter
    return rf"\{letter}{{}}" if letter in _GREEK else rf"\text{{{char}}}"


def latex_text(words: str) -> str:
    r"""Any text, upright, for use inside mathematics.

    >>> print(latex_text("a_b$ 1"))
    \mathrm{a\_b\$\ 1}
    """
    return rf"\mathrm{{{''.join(map(_escape, plain_name(words)))}}}"


def latex_words(sentence: str, width: int = 80) -> list[str]:
    """A sentence as lines of upright text for use inside mathematics."""

    def run(match: re.Match[str]) -> str:
        return rf"\text{{{match[1]}}}" if match[1] else _escape(match[0])

    lines = textwrap.wrap(plain_name(sentence), width)
    return [re.sub(r"([A-Za-z0-9 .,:;()=/+?!'-]+)|.", run, line) for line in lines]


def latex_name(name: str) -> str:
    r"""A variable's name: a letter in italics with its index lowered, and other text upright.

    >>> print(latex_name("x12"), latex_name("sigma"), latex_name("bill depth"))
    x_{12} \sigma \mathrm{bill\ depth}
    """
    match = re.fullmatch(r"([A-Za-z]+)([0-9]*)", name)
    # A variable named pi must not look like the constant.
    if match and (len(match[1]) == 1 or match[1] in _GREEK - {"pi"}):
        letter = match[1] if len(match[1]) == 1 else f"\\{match[1]}"
        return f"{letter}_{{{match[2]}}}" if match[2] else letter
    return latex_text(name)


class LatexWriter(DotsLast, LatexPrinter):
    def _print_Symbol(self, expr: sp.Symbol, style: str = "plain") -> str:
        is_formula = re.search(r"[-+*/^]", expr.name)  # -(X - Y) must not look like -X - Y.
        return f"({latex_name(expr.name)})" if is_formula else latex_name(expr.name)

    def _print_Str(self, expr: sp.core.symbol.Str) -> str:
        return latex_text(expr.name)

    def _print_Heaviside(self, expr: sp.Heaviside, exp: str | None = None) -> str:
        return rf"\,H\left({self._print(expr.args[0])}\right)" + (f"^{{{exp}}}" if exp else "")

    def _print_Literal(self, expr: Literal) -> str:
        words = expr.name.removeprefix("…")
        return words if words == expr.name else rf"\ldots\text{{{words}}}"

    def _print_MultipleOfPi(self, expr: Literal) -> str:
        return str(expr.name).replace("*", " ").replace("pi", r"\pi")

    def _print_ExpBase(self, expr: sp.exp, exp: str | None = None) -> str:
        if exp is not None or sp.count_ops(expr.exp) < 3:
            return str(super()._print_ExpBase(expr, exp))
        return rf"\exp\left({self._print(expr.exp)}\right)"

    def _print_Mul(self, expr: sp.Mul) -> str:
        # A scale in front of an exponential reads better than one tall fraction.
        powers = [arg for arg in expr.args if isinstance(arg, sp.exp) and not arg.is_number]
        scale = sp.Mul(*(arg for arg in expr.args if arg not in powers))
        if not powers or scale in (1, -1) or scale.is_Add:
            return _BESIDE_A_WORD.sub(r"\1\\, ", super()._print_Mul(expr))
        return r"\, ".join(map(self._print, [scale, *powers]))

    def _print_Float(self, expr: sp.Float) -> str:
        mantissa, power = rounded_parts(expr)
        return rf"{mantissa}{{\ldots}}" + (rf" \cdot 10^{{{power}}}" if power else "")

    def _print_Relational(self, expr: sp.Rel) -> str:
        sign = {"==": "=", "!=": r"\neq", "<": r"\lt", ">": r"\gt", "<=": r"\leq", ">=": r"\geq"}
        return f"{self._print(expr.lhs)} {sign[expr.rel_op]} {self._print(expr.rhs)}"


def latex(value: sp.Basic | float | str, full: bool = False) -> str:
    r"""A value as LaTeX mathematics, without dollars. Long parts are abbreviated unless ``full``.

    >>> print(latex(sp.Symbol("a_b") / 2))
    \frac{\mathrm{a\_b}}{2}
    """
    if isinstance(value, str):
        return latex_text(value)
    if not isinstance(value, sp.Basic):
        mantissa, _, power = f"{value:.6g}".replace("inf", r"\infty").partition("e")
        return mantissa + (rf" \cdot 10^{{{int(power)}}}" if power else "")
    expr = value.as_expr() if isinstance(value, sp.Poly) else value
    return str(LatexWriter().doprint(display_form(expr, full)))
