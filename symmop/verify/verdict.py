"""The outcome of a check."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import sympy as sp

from symmop.core.display.latex import latex, latex_name, latex_words
from symmop.core.display.text import plain_name, text
from symmop.core.errors import TooLargeError, quoted
from symmop.core.timeout import in_time

Status = Literal["proved", "refuted", "undecided"]
#: An exact number or a state for each of some variables, by name.
Witness: TypeAlias = Mapping[str, sp.Expr | str]

#: How SymPy gives up on extreme formulas, such as the log of a number of 10,000 digits.
OBSTACLES = (
    ValueError,
    TypeError,
    ArithmeticError,
    NotImplementedError,
    RecursionError,
    sp.BasePolynomialError,
)
NUMERICAL = "it agrees numerically, to 50 digits, but no proof was found"


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether a claim holds. Only a proved verdict is true in an ``if``.

    A refutation has a ``witness``, which maps names to values, and there the ``claimed`` and the
    ``actual`` value. ``hint`` names a common mistake that explains it. ``step`` is the index of
    the line at fault, where several were checked.
    """

    status: Status
    reason: str = ""
    witness: Witness | None = None
    claimed: Any = None
    actual: Any = None
    hint: str | None = None
    step: int | None = None

    def __bool__(self) -> bool:
        return self.status == "proved"

    def at(self, values: Witness) -> "Verdict":
        """The same verdict, with more coordinates in its witness if it has one."""
        return self if self.witness is None else replace(self, witness={**self.witness, **values})

    def _headline(self) -> str:
        place = "" if self.step is None else f" at step {self.step}"
        return f"{self.status}{place}" + (f": {self.reason}" if self.reason else "")

    def figures(self) -> list[str]:
        """The witness and the two values there, in words."""
        parts = [f"at {witness_text(self)}"] if self.witness else []
        if self.claimed is not None and self.actual is not None:
            parts.append(f"claimed {text(self.claimed)}, actual {text(self.actual)}")
        return parts

    def __repr__(self) -> str:
        return f"<{'; '.join(filter(None, [self._headline(), *self.figures(), self.hint]))}>"

    def _repr_latex_(self) -> str:
        lines = latex_words(self._headline())
        if self.witness:
            pairs = (f"{latex_name(name)} = {latex(value)}" for name, value in self.witness.items())
            lines.append(r"\text{at }" + r",\ ".join(pairs))
        if self.claimed is not None and self.actual is not None:
            lines.append(
                rf"\text{{claimed }} {latex(self.claimed)} \text{{, actual }} {latex(self.actual)}"
            )
        lines += latex_words(self.hint or "")
        return r"$\displaystyle \begin{array}{l} " + r" \\ ".join(lines) + r" \end{array}$"


PROVED = Verdict("proved")


def witness_text(verdict: Verdict) -> str:
    """The witness as text, such as ``x = 1/2, K = a``."""
    return ", ".join(f"{plain_name(n)} = {text(at)}" for n, at in (verdict.witness or {}).items())


def attempt(work: Callable[[], Verdict], what: str, name: str, share: float) -> Verdict:
    """The verdict of ``work()``; undecided if it passes a limit, or if SymPy gives up on it."""
    try:
        return in_time(work, what, name, share)
    except TooLargeError as refusal:
        return Verdict("undecided", str(refusal))
    except OBSTACLES as obstacle:
        return Verdict("undecided", f"the algebra failed: {quoted(str(obstacle), 100)}")


def any_refuted(verdicts: Iterable[Verdict]) -> bool:
    """Whether one of the verdicts is a refutation."""
    return any(verdict.status == "refuted" for verdict in verdicts)


def in_doubt(verdict: Verdict, reason: str) -> Verdict:
    """A refutation made undecided, since the claim may be meant in another way."""
    is_refuted = verdict.status == "refuted"
    return Verdict("undecided", reason, step=verdict.step) if is_refuted else verdict


def first_fault(verdicts: Iterable[Verdict], reason: str = "") -> Verdict:
    """Combine the verdicts on the parts of a claim, all of which must hold.

    One refuted part refutes the whole. Otherwise one undecided part leaves it undecided. If every
    part is proved, or there are none, the whole is proved for ``reason``.
    """
    undecided = None
    for verdict in verdicts:
        if verdict.status == "refuted":
            return verdict
        if verdict.status == "undecided" and (undecided is None or undecided.reason == NUMERICAL):
            undecided = verdict
    return Verdict("proved", reason) if undecided is None else undecided
