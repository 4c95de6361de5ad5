"""LaTeX, rewritten in the plain notation. There is then one grammar for both.

Text without LaTeX passes unchanged, and so does a command that is not known here. The lexer then
points at it.
"""

import re
from collections.abc import Collection

from symmop.core.errors import ModelError, quoted
from symmop.core.limits import require
from symmop.core.parsing.idioms import without_idioms
from symmop.core.parsing.spelling import GREEK_LETTERS

_SIGNS = {
    "*": "cdot times ast", "/": "div", "<=": "le leq leqslant", ">=": "ge geq geqslant",
    "<": "lt", ">": "gt", "!=": "ne neq", "≈": "approx simeq", "∝": "propto", "~": "sim",
    "=": "equiv", "∈": "in", "∉": "notin", "∧": "wedge land", "∨": "vee lor", "¬": "neg lnot",
    "∩": "cap", "∪": "cup", "|": "mid vert lvert rvert", "∞": "infty", "π": "pi", "±": "pm",
    "∓": "mp", "∅": "emptyset varnothing",
    "∫": "int", "∫∫": "iint", "∑": "sum", "∏": "prod", "∂": "partial", "→": "to rightarrow",
    "…": "ldots dots cdots vdots", "%": "%", "{": "{ lbrace", "}": "} rbrace", "[": "lbrack",
    "]": "rbrack", "_": "_", "$": "$", " choose ": "choose", " floor(": "lfloor", " ceil(": "lceil",
    ")": "rfloor rceil", "φ": "varphi", "θ": "vartheta", "ε": "varepsilon", "\n": "\\ newline",
    " ⇒ ": "Rightarrow implies Longrightarrow Leftrightarrow iff therefore",
    "ℓ": "ell", " ": ", ; : > quad qquad ( ) [ ]",
    "": "! displaystyle textstyle limits middle big Big bigg Bigg bigl Bigl biggl Biggl bigr Bigr "
    "biggr Biggr nonumber",
}  # fmt: skip
_COMMANDS = {name: sign for sign, names in _SIGNS.items() for name in names.split()} | {" ": " "}
_COMMANDS |= {name: letter for letter, name in GREEK_LETTERS.items()}
_FUNCTION = re.compile(r"(arc)?(sin|cos|tan|sec|csc|cot)h?|ln|lg|log|exp|max|min|lim|Pr")
_FONT = re.compile(r"math(rm|it|sf|bf|bb|bbm|ds|cal)|operatorname|text(rm|it|bf)?|mbox|boxed")
_TOKEN = re.compile(r"""\\[A-Za-z]+|\\.|`[^`]*`|"[^"]*"|.""", re.S)
_DOLLARS = re.compile(r"(?<![\w\\$])\$\$?([^$]+)(?<!\\)\$\$?(?![\w$])")
_NAME_AT_END = re.compile(r"[^\W\d]\w*$")
_DERIVATIVE = re.compile(r"[d∂](\^\(?\d\)?)?\s*/\s*[d∂]\s*(\w+)\s*(?(1)\1)")


def plain_text(formula: str, names: Collection[str] = ()) -> str:
    r"""The formula without LaTeX. ``names`` are the variables, which may be set in any font.

    >>> plain_text(r"$\frac{1}{\sqrt{2\pi}} e^{-x_{1}^2/2}$")
    '((1)/(sqrt(2π))) e^(-x_1 ^2/2)'
    """
    require("formula_length", len(formula), "the formula")
    formula = without_idioms(formula, names)
    tokens = _TOKEN.findall(formula)
    bare = "".join(token if token[0] not in '`"' else " " for token in tokens)
    if not (re.search(r"\\|_\{|^\s*\$", bare)) or any(n in bare for n in names if "\\" in n):
        return formula.strip()
    reader = _Reader(formula, _TOKEN.findall(_DOLLARS.sub(r"\1", formula)), names)
    return reader.until("").strip()


class _Reader:
    """Goes through the tokens once. Each method returns the plain text of what it has read."""

    def __init__(self, formula: str, tokens: list[str], names: Collection[str]) -> None:
        self.formula, self.names, self.depth = formula, names, 0
        self.pending = ["", *reversed(tokens)]

    def take(self) -> str:
        """The next token that is not a space."""
        while self.peek().isspace():
            self.pending.pop()
        if not self.peek():
            raise ModelError(f"cannot read {quoted(self.formula)}: it ends too early")
        return self.pending.pop()

    def peek(self) -> str:
        return self.pending[-1]

    def until(self, *ends: str) -> str:
        """Read up to one of the `ends`, which is left in place."""
        self.depth += 1
        require("formula_depth", self.depth, "the nesting of the formula")
        done = ""
        while self.peek() not in ends:
            token = " " if self.peek().isspace() else ""
            if token:
                self.pending.pop()
            done += token or self.piece(self.take(), done[-60:])
        self.depth -= 1
        return done

    def argument(self) -> str:
        """A group in braces, or one token."""
        token = self.take()
        if token != "{":
            return self.piece(token, "").strip()
        inside = self.until("}")
        self.take()
        return inside.strip()

    def piece(self, token: str, before: str) -> str:
        """The plain text of one token and of its arguments. `before` is the text up to here."""
        if token == "{":
            self.pending.append(token)
            inside = re.sub(r"^(.*)\\over\b(.*)", r"(\1)/(\2)", self.argument())
            is_bare = not re.search(r"\w|∞", inside) or before.endswith("RootOf ")
            return inside if is_bare else f"({inside})" if ":" not in inside else f"{{{inside}}}"
        if token == "^" and self.peek() == "{":
            return f"^({self.argument()})"
        if token == "_":
            return self.subscript(before)
        if token[0] != "\\":
            return "" if token == "&" else token
        plain = self.command(token[1:], before)
        # Two letters must not run together into a name. After a slash, they stay in doubt.
        if _NAME_AT_END.search(before) and plain[:1].isalpha() and not re.search(r"/\w+$", before):
            plain = f" {plain}"
        return f"{plain} " if plain[-1:].isalpha() and self.peek().isalpha() else plain

    def subscript(self, before: str) -> str:
        """An index, which is part of a name; or a lower limit, which keeps its underscore."""
        name = _NAME_AT_END.search(before)
        if self.peek() != "{":
            return "_"
        index = self.argument()
        if name and name[0] not in ("log", "lim", "int", "sum") and index.isalnum():
            return f"_{index} "
        return f"_{index}" if index[:1] + index[-1:] == "{}" else f"_({index})"

    def command(self, name: str, before: str) -> str:
        if name in _COMMANDS:
            return _COMMANDS[name]
        if _FUNCTION.fullmatch(name):
            return name + " " * (self.peek().isalnum() or self.peek()[:1] == "\\" != self.peek())
        if _FONT.fullmatch(name):
            return self.words(name)
        if name in ("frac", "dfrac", "tfrac", "cfrac"):
            return self.fraction(before)
        if name in ("binom", "dbinom", "tbinom"):
            return f"binomial({self.argument()}, {self.argument()})"
        if name == "sqrt" and self.peek() == "[":
            self.take()
            degree, _ = self.until("]"), self.take()
            return f"root({self.argument()}, {degree})"
        if name == "sqrt":
            return f"sqrt({self.argument()})"
        if name in ("bar", "hat", "tilde", "overline"):
            return f"`{self.argument()}{name}`"
        if name == "left":
            return self.delimited()
        return self.environment() if name == "begin" else f"\\{name}"

    def words(self, font: str) -> str:
        """Text in some font. Upright letters are one name, unless they are a function or a word."""
        inside = self.argument()
        is_word = re.fullmatch(r"\w|if|for|else|otherwise|and|or|const", inside)
        is_call = inside.isalpha() and self.peek() in ("(", "[", "{", "^", "\\left")
        if inside in self.names or (font in ("mathrm", "mathit") and not (is_word or is_call)):
            return f"`{inside}`"
        return f" {inside} " if font.startswith(("text", "mbox")) and not is_call else inside

    def fraction(self, before: str) -> str:
        top, bottom = self.argument(), self.argument()
        if derivative := _DERIVATIVE.fullmatch(f"{top}/{bottom}"):
            return f"d{derivative[1] or ''}/d{derivative[2]}{derivative[1] or ''} "
        if top.isdigit() and bottom.isdigit() and re.search(r"(?<![\w.^])[0-9]+\s*$", before):
            raise ModelError(
                f"cannot read {quoted(self.formula)}: a number before {top}/{bottom} may make a "
                r"mixed number or a product; put + or \cdot between them"
            )
        name = _NAME_AT_END.search(before)
        times = "*" if name and len(name[0]) == 1 else ""
        return f"{times}(({top})/({bottom}))"

    def delimited(self) -> str:
        r"""From ``\left`` to ``\right``."""
        opening, inside, _ = self.argument(), self.until("\\right"), self.take()
        closing = self.argument()
        if opening == closing == "|":
            return f"abs({inside})"
        return f"({inside})" if "." in (opening, closing) else f"{opening}{inside}{closing}"

    def environment(self) -> str:
        """Cases, a matrix, a table, or aligned lines."""
        kind, rows = self.argument(), [[""]]
        if kind == "array":
            self.argument()
        while True:
            rows[-1][-1] = self.until("&", "\\\\", "\\end")
            end = self.take()
            if end == "\\end":
                break
            if end == "&":
                rows[-1].append("")
            else:
                rows.append([""])
        self.argument()
        if kind.endswith("matrix") and kind != "vmatrix":
            lists = (
                ", ".join(cell.strip() for cell in row) for row in rows if "".join(row).strip()
            )
            return f"[{', '.join(f'[{row}]' for row in lists)}]"
        if ruled := [i for i, row in enumerate(rows) if "\\hline" in row[0]]:  # a printed table
            body = rows[ruled[0] : [*ruled, len(rows)][1]]
            if len(rows) == 2 and all("=" in title for title in rows[0]):  # one on its side
                body = [*map(list, zip(*rows, strict=True))]
            entries = (f"({', '.join(states)}): {value}" for *states, value in body)
            return "; ".join(entries).replace("\\hline", "")
        if kind not in ("cases", "dcases", "array"):
            return "\n".join(" ".join(row) for row in rows)
        cells = ([cell.strip(" ,.;") for cell in row] for row in rows)
        return f"({'; '.join(', '.join(row) for row in cells if any(row))})"
