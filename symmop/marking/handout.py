"""`solve`: the worked solutions to all the questions of a key."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from symmop.core.derivation.render import latex_document
from symmop.core.derivation.steps import Derivation
from symmop.core.errors import SymmopError, quoted
from symmop.formats import disk
from symmop.marking.marks import fresh_path, questions_of
from symmop.verify.claims import options_of


@dataclass(frozen=True, repr=False)
class Handout:
    """The solutions to a key. ``answers`` has the answer to each question, by its name."""

    answers: Mapping[str, object]
    _pages: tuple[Derivation, ...]
    _sources: tuple[Path, ...] = ()

    def to_markdown(self) -> str:
        """The solutions as Markdown, which is also what Jupyter shows."""
        return "\n".join(page.to_markdown() for page in self._pages)

    def to_latex(self) -> str:
        """The solutions as one document for pdfLaTeX."""
        return latex_document("\n".join(page.to_latex(standalone=False) for page in self._pages))

    def save(self, path: disk.PathLike) -> None:
        """Write the solutions as ``.tex``, ``.md`` or ``.txt``."""
        file = fresh_path(path, self._sources)
        write = {".tex": self.to_latex, ".md": self.to_markdown, ".txt": self.__str__}
        with disk.at(file, SymmopError):
            if file.suffix.lower() not in write:
                raise SymmopError("the extension must be .tex, .md or .txt")
            with disk.atomic_write(file) as draft:
                draft.write_text(write[file.suffix.lower()](), "utf-8")

    def __str__(self) -> str:
        return "\n\n\n".join(map(str, self._pages))

    def __repr__(self) -> str:
        return f"<Handout: {len(self.answers)} questions>"

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def solve(key: disk.PathLike) -> Handout:
    """Work out each question of a key, as `mark` reads it, and show the steps.

    >>> handout = sm.solve("X ~ Uniform(0, 1)\\nq1: Var(X)\\nq2: median of X^2")
    >>> handout.answers
    {'q1': 1/12, 'q2': 1/4}
    >>> handout.save("solutions.tex")
    """
    from symmop.marking.key import answer_step

    questions, sources = questions_of(key, options_of(0, None, False))
    pages = []
    for name, question in questions.items():
        try:
            steps = list(question.working())
        except SymmopError as error:
            warnings.warn(f"{quoted(name)} is shown without its working: {error}", stacklevel=2)
            steps = [answer_step("answer", question.answer)]
        pages.append(Derivation(f"{name}: {question.asked}", steps))
    answers = {name: question.answer for name, question in questions.items()}
    return Handout(answers, tuple(pages), tuple(sources))
