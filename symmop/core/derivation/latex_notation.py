"""The notation in which a derivation is written for LaTeX and for Jupyter."""

import re
from collections.abc import Iterable, Sequence

import sympy as sp

from symmop.core.derivation.notation import TextNotation
from symmop.core.display.conditions import condition_latex
from symmop.core.display.latex import latex_name, latex_text, latex_words
from symmop.core.display.tables import grid_latex, value_latex
from symmop.core.display.text import SHORT_SUM

_NAME = 15
_LINE = 85  # printed characters, roughly, that fit across a page
_ROW = 65  # of those, what one side of an equation may take
#: What stands in for each piece of LaTeX when a formula is measured.
_WIDTHS = (
    (r"\\\\(\[[\w.]+\])?", "\n"),
    (r"\\begin\{array\}\{\w+\}|\\begin\{\w+\}", "⟨"),
    (r"\\end\{\w+\}", "⟩"),
    (r"\\frac", "÷"),
    (r"\\(left|right|displaystyle|text|mathrm|operatorname)", ""),
    (r"[-+=]|\\(q?quad|exp|log|max|int|sum|[lg]eq|[lg]t|mid|approx|ldots)", "xx"),
    (r"\\[A-Za-z]+", "x"),
    (r"\\,|\{\}|[&^_ ]", ""),
)
#: The signs that a label may hold, such as that of ``P(X <= 1 | K=2)``.
_SIGNS = {
    " | ": r"\mid ",
    " in ": r"\in ",
    " and ": r"\text{ and }",
    " or ": r"\text{ or }",
    " & ": r"\text{ and }",
    "<=": r"\leq ",
    ">=": r"\geq ",
    "!=": r"\neq ",
    "<": r"\lt ",
    ">": r"\gt ",
    "*": r"\,",
    "|": r"\vert ",
    "[": r"\lbrack ",
    "]": r"\rbrack ",
    "…": r"\ldots{}",
    " ": r"\,",
} | {sign: sign for sign in "(),=+-/"}
_TOKEN = re.compile(
    r"(?:\^|\*\*)([0-9]+|[A-Za-z]\w*)|([0-9.]+)|"
    rf"(?: (?=[-+=<>!]))?({'|'.join(map(re.escape, _SIGNS))})"
    r"(?:(?<=[-+=<>,]) )?|(\w+|.)"
)


class LatexNotation(TextNotation):
    """Formulas as LaTeX mathematics."""

    times, given, space = r" \cdot ", r" \quad\text{at } ", r"\ "
    indent, at_least = r"\qquad ", r"{}\geq "
    proportional, about, at_most, has_bars = r" \propto ", r" \approx ", r" \leq ", True

    def atom(self, value: object) -> str:
        """A value. If it is wider than the page, its longest sum is set on several lines."""
        whole = value_latex(value := self.shown(value), self.full)
        if self.full or not isinstance(value, sp.Expr) or _width(whole) <= _ROW:
            return whole
        if value.is_Add and len(value.args) <= SHORT_SUM:
            return self.joined([*map(self.atom, value.as_ordered_terms())])
        sums = [factor for factor in value.args if value.is_Mul and factor.is_Add]
        if not sums:
            return whole
        longest = max(sums, key=sp.count_ops)
        scale = sp.Mul(*(factor for factor in value.args if factor is not longest))
        return {1: "", -1: "-"}.get(scale, self.atom(scale)) + self.brackets(self.atom(longest))

    def joined(self, items: Sequence[str], sign: str = " + ") -> str:
        rows = [*items[:1]]
        for item in items[1:]:
            addition = super().joined(["", item], sign)
            if _width(rows[-1] + addition) > _ROW:
                rows.append(r"\quad {}" + addition)
            else:
                rows[-1] += addition
        return _aligned([f"&{row}" for row in rows]) if rows[1:] else "".join(rows)

    def by_states(self, rows: Sequence[tuple[str, str]]) -> str:
        rows = [(value, states and rf"\text{{if }} {states}") for value, states in rows]
        if any(re.search(r"[A-Za-z]", re.sub(r"\\[a-z]+", "", value)) for value, _ in rows):
            return self.pieces(rows, is_sum=False)
        lines = r" \\[0.5ex] ".join(map(" & ".join, rows))  # Mere numbers are set small.
        return rf"\left\lbrace \begin{{array}}{{ll}} {lines} \end{{array}} \right."

    def region(self, condition: sp.Basic) -> str:
        return condition_latex(self.shown(condition), self.full)

    def stack(self, operation: str, lines: Sequence[str]) -> str:
        if operation == "sum":
            lines = [lines[0], *(f"{{}}{'' if s.startswith('-') else '+'} {s}" for s in lines[1:])]
        array = r"\begin{array}{l} " + r" \\[1ex] ".join(rf"\displaystyle {s}" for s in lines)
        array += r" \end{array}"
        if operation == "cases":
            return rf"\left\lbrace {array} \right."
        return self.maximum(array) if operation == "max" else array

    def maximum(self, terms: str) -> str:
        return rf"\max\left( {terms} \right)"

    def listed(self, items: Iterable[str]) -> str:
        return r",\ ".join(items)

    def words(self, words: str) -> str:
        return r"\ ".join(latex_words(words.replace("…", "...")))

    def variable(self, name: str) -> str:
        return latex_name(self.lettered(name))

    def name(self, name: str) -> str:
        """A label such as ``f(U=1 | W)``. Every part between its signs is escaped."""
        if (name := self.lettered(name)).isidentifier():
            return latex_name(name)

        def token(match: re.Match[str]) -> str:
            power, number, sign, word = match.groups()
            if word:
                return latex_name(word) if word.isidentifier() else latex_text(word)
            power = latex_name(power) if power and power.isidentifier() else power
            return f"{{}}^{{{power}}}" if power else number or _SIGNS[sign]

        return re.sub(r"^1\(", r"\\mathbf{1}(", _TOKEN.sub(token, name))

    def operator(
        self,
        kind: str,
        variables: Sequence[str],
        operand: str,
        ends: Sequence[sp.Expr] = (),
        events: Sequence[str] = (),
    ) -> str:
        over, where = self.listed(map(self.variable, variables)), self.listed(events)
        if kind == "slope":
            return rf"\frac{{\partial}}{{\partial {over}}} \left[ {operand} \right]"
        if kind == "integral":
            sign = "\\" + "i" * len(variables) + "nt" if len(variables) < 4 else r"\int\cdots\int"
            steps = self.first([rf"\, d{self.variable(name)}" for name in variables])
            limits = f"_{{{where}}}" if events else self.limits(*ends) if ends else ""
            return f"{sign}{limits} {operand} {''.join(steps)}"
        if ends:
            return rf"\sum_{{{over}={self.atom(ends[0])}}}^{{{self.atom(ends[1])}}} {operand}"
        over += rf"\colon {where}" * bool(events)
        sign = {"sum": r"\sum", "max": r"\max", "argmax": r"\operatorname*{arg\,max}"}[kind]
        return rf"{sign}_{{{over}}} {operand}"

    def definition(self, words: str, latex: str) -> str:
        for name, letter in self.letters.items():
            latex = latex.replace(latex_name(name), letter, 1)
        return latex

    def limits(self, low: sp.Expr, high: sp.Expr) -> str:
        return f"_{{{self.atom(low)}}}^{{{self.atom(high)}}}"

    def bracket(self, inside: str, low: sp.Expr, high: sp.Expr) -> str:
        return rf"\left[ {inside} \right]{self.limits(low, high)}"

    def brackets(self, inside: str) -> str:
        return rf"\left( {inside} \right)"

    def at_value(self, formula: str, setting: str) -> str:
        return rf"\left. {formula} \,\right\vert_{{{setting}}}"

    def jacobian(self, slope: sp.Expr) -> str:
        return self.fraction("1", rf"\left\vert {self.atom(slope)} \right\vert")

    def delta(self, argument: sp.Expr) -> str:
        return rf"\delta{self.brackets(self.atom(argument))}"

    def bell(self, gap: str, variance: str) -> str:
        return "-" + self.fraction(f"{gap}^{{2}}", f"2{self.times}{variance}")

    def pieces(self, rows: Sequence[tuple[str, str]], is_sum: bool) -> str:
        if len(rows) == 1:
            return rows[0][0] + (rf" \quad {rows[0][1]}" if rows[0][1] else "")
        plus = [r"{}+ " * (is_sum and i > 0 and row[0] != "-") for i, (row, _) in enumerate(rows)]
        lines = [rf"\displaystyle {p}{a} & {b}" for p, (a, b) in zip(plus, rows, strict=True)]
        array = r"\begin{array}{ll} " + r" \\[2ex] ".join(lines) + r" \end{array}"
        return self.brackets(array) if is_sum else rf"\left\lbrace {array} \right."

    def under(self, lead: str, line: str) -> str:
        return self.indent + (self.after(lead, line) if lead else line)

    def after(self, lead: str, line: str) -> str:
        if _width(lead) + _width(line) > _LINE - _NAME // 2 or line.startswith(r"\begin{aligned}"):
            return _aligned([rf"&{lead}\colon", rf"&\qquad {line}"])
        return rf"{lead}\colon\quad {line}"

    def implies(self, premise: str, conclusion: str) -> str:
        if _width(premise + conclusion) < _ROW + _NAME:
            return rf"{premise} \quad\Rightarrow\quad {conclusion}"
        return _aligned([f"&{premise}", rf"&\Rightarrow\quad {conclusion}"])

    def fraction(self, top: str, bottom: str) -> str:
        return rf"\frac{{{top}}}{{{bottom}}}"

    def equation(self, *sides: str) -> str:
        first, *rest = sides
        is_name = _width(first) <= _NAME  # The equals signs line up after a short left side.
        rows = [f"{first} &= {rest.pop(0)}" if is_name else f"&{first}"]
        used = _width(rows[0])
        for side in rest:
            if (used := used + _width(side)) > _LINE:
                rows.append(f"&= {side}" if is_name else rf"&\quad = {side}")
                used = _width(first) * is_name + _width(side)
            else:
                rows[-1] += f" = {side}"
        return _aligned(rows) if rows[1:] else " = ".join(sides)

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        return grid_latex(header, rows, len(rows), most=2 * self.most_rows)


def _aligned(rows: Sequence[str]) -> str:
    return r"\begin{aligned} " + r" \\ ".join(rows) + r" \end{aligned}"


def _width(formula: str) -> int:
    """About how many characters a formula takes when it is printed."""

    def widest(parts: Iterable[str]) -> str:
        return max(parts, key=len)

    for pattern, stand_in in _WIDTHS:
        formula = re.sub(pattern, stand_in, formula)
    count = 1
    while count:  # From the inside out, each group gives way to as many characters as it takes.
        formula, fractions = re.subn(
            r"÷\{([^{}]*)\}\{([^{}]*)\}", lambda m: widest(m.groups()), formula
        )
        formula, arrays = re.subn("⟨([^⟨⟩{}]*)⟩", lambda m: widest(m[1].split("\n")), formula)
        formula, groups = re.subn(r"(?<![÷}])\{([^{}]*)\}", r"\1", formula)
        count = fractions + arrays + groups
    return len(re.sub("[{}]", "", formula))
