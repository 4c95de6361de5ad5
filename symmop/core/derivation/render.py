"""A derivation as a whole page: plain text, Markdown or a LaTeX document."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, groupby, pairwise
from typing import TYPE_CHECKING, TypeAlias

from symmop.core.derivation.latex_notation import LatexNotation
from symmop.core.derivation.narration import formulas, heading
from symmop.core.derivation.notation import TextNotation
from symmop.core.derivation.text_signs import wrapped
from symmop.core.display.latex import latex_name, latex_text
from symmop.core.display.text import plain_name

if TYPE_CHECKING:
    from symmop.core.derivation.steps import Question, Step

#: Steps by their numbers. A step that stands alone has none.
Numbered: TypeAlias = Mapping[int | None, "Step"]

_FIRST, _LAST = 45, 15  # steps that a long derivation shows

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath,amssymb,graphicx,iftex}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.7em}
"""
# \board sets a formula, and shrinks it if it is wider than the page.
_MACROS = r"""\providecommand{\lt}{<}
\providecommand{\gt}{>}
\providecommand{\board}[1]{\par\sbox0{$\displaystyle #1$}%
  \ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi\par}
"""
_TEX_TEXT = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
} | {char: f"\\{char}" for char in "{}_$%#&"}


def _without_repeats(steps: list["Step"]) -> list["Step"]:
    """Where a step only gives a name to the result before it, that result takes the name."""
    for index, (step, after) in enumerate(pairwise([*steps])):
        is_naming = after.details.get("mass") == "" and [*after.inputs] == [step.name]
        if is_naming and step.rule in ("sum", "integrate"):
            steps[index] = replace(step, name=after.name, result=after.result)
            details = {**after.details, "heading": heading(step), "is_restated": True}
            steps[index + 1] = replace(after, details=details)
    return steps


def _blocks(numbered: Numbered, write: TextNotation) -> Iterator[tuple[str, str]]:
    """Yield the page as pairs of a kind ("heading", "formula" or "note") and its content.

    Steps in a row with the same heading share it. A source is cited where it is first used.
    """
    numbers, steps = [*numbered], _without_repeats([*numbered.values()])
    hidden = range(0) if write.full else range(_FIRST, len(steps) - _LAST)
    cited = {""}
    for words, run in groupby(range(len(steps)), lambda i: i not in hidden and heading(steps[i])):
        indices = list(run)
        if not words:
            yield "note", f"{len(hidden):,} steps are left out here; full=True shows them."
            continue
        span = "–".join(map(str, dict.fromkeys([numbers[indices[0]], numbers[indices[-1]]])))
        source = steps[indices[0]].source
        citation = f" [{source}]" * (source not in cited)
        yield "heading", f"{span}. " * (numbers != [None]) + write.lettered(words) + citation
        cited.add(source)
        for note, alike in groupby((steps[index] for index in indices), lambda step: step.note):
            yield from (("formula", line) for step in alike for line in formulas(step, write))
            if note:
                yield "note", note


def as_text(title: str, steps: Numbered, full: bool, question: "Question | None") -> str:
    """The steps as plain text."""
    lines = [plain_name(title)]
    for kind, content in _blocks(steps, TextNotation(full, question)):
        if kind == "heading":
            lines += ["", *textwrap.wrap(plain_name(content), 100, subsequent_indent="  ")]
        else:
            body = content if kind == "formula" else textwrap.fill(plain_name(content), 90)
            rows = textwrap.indent(body, "    ").split("\n")
            lines += rows if full else chain.from_iterable(map(wrapped, rows))
    return "\n".join(line.rstrip() for line in "\n".join(lines).strip().splitlines())


def as_markdown(title: str, steps: Numbered, full: bool, question: "Question | None") -> str:
    """The steps as Markdown."""

    def words(sentence: str) -> str:
        # MathJax looks for dollars after Markdown is done, but not across an element's edge.
        escaped = re.sub(r"[\\`*_\[\]<>&#|~!@:]", lambda m: f"&#{ord(m[0])};", plain_name(sentence))
        return re.sub(
            r"\$|&#92;", lambda m: f"<span>{'&#36;' if m[0] == '$' else m[0]}</span>", escaped
        )

    parts = [f"#### {words(title)}"] if title else []
    for kind, content in _blocks(steps, LatexNotation(full, question)):
        if kind == "formula":
            parts.append(rf"$\displaystyle {content}$")
        else:
            parts.append(f"**{words(content)}**" if kind == "heading" else words(content))
    return "\n\n".join(parts) + "\n"


def as_latex(
    title: str, steps: Numbered, full: bool, question: "Question | None", standalone: bool
) -> str:
    """The steps as a LaTeX document, or as a body that needs amsmath, amssymb and graphicx."""

    def words(sentence: str) -> str:
        return re.sub(r"[<>]=|\^[0-9]+|\w+|.", token, plain_name(sentence))

    def token(match: re.Match[str]) -> str:
        """Signs, powers and names such as theta or u1 are set as mathematics."""
        word = match[0]
        is_name = word.isidentifier() and latex_name(word) not in (word, latex_text(word))
        if is_name or (word[1:] and word[0] in "<>^"):
            return rf"{{\boldmath ${LatexNotation(full).name(word)}$}}"
        return "".join(_TEX_TEXT.get(char, char) for char in word)

    parts = [rf"\section*{{{words(title)}}}"]
    for kind, content in _blocks(steps, LatexNotation(full, question)):
        if kind == "formula" and full:
            # TeX cannot measure a box that holds thousands of digits.
            parts.append(rf"$\displaystyle {content}$")
        elif kind == "formula":
            parts.append(rf"\board{{{content}}}")
        elif kind == "heading":
            parts.append(rf"\textbf{{{words(content)}}}\nopagebreak")
        else:
            parts.append(words(content))
    body = _MACROS + "\n\n".join(parts) + "\n"
    return latex_document(body) if standalone else body


def latex_document(body: str) -> str:
    """A document for pdfLaTeX round the bodies of some derivations."""
    return f"{_PREAMBLE}{_stand_ins(body)}\\begin{{document}}\n{body}\\end{{document}}\n"


def _stand_ins(body: str) -> str:
    """Declarations that let pdfTeX print a code point where its fonts have no letter."""
    known = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]|[ßæøœłÆØŒŁ…–]")
    foreign = sorted(
        ord(char)
        for char in set(body)
        if not char.isascii() and not known.fullmatch(unicodedata.normalize("NFD", char))
    )
    lines = [rf"\DeclareUnicodeCharacter{{{code:04X}}}{{[U+{code:04X}]}}" for code in foreign]
    return "\n".join([r"\ifPDFTeX", *lines, r"\fi", ""]) if lines else ""
