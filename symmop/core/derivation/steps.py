"""The record of a computation, as steps that can be read and rechecked."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Rational
from typing import TYPE_CHECKING, Any, overload

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.derivation import render
from symmop.core.display.plottable import Plottable
from symmop.core.display.tables import Cases as Cases
from symmop.core.display.text import plain_name
from symmop.core.errors import SymmopError, quoted, unknown
from symmop.core.numbers import exact

if TYPE_CHECKING:
    from symmop.verify.verdict import Verdict

#: What each rule asserts. ``variable`` and ``details`` are the fields of :class:`Step`.
#: A value is a SymPy expression, a MoP, `Terms` on regions, or :class:`Cases` of those. A maximum
#: of Gaussian terms is ``Max(*terms, evaluate=False)``.
RULES = {
    "given": "the result is part of the model; there are no inputs. In a written model it is taken "
    "at the evidence, but for the variables in details['pending']",
    "limit": "the result is the product of the inputs, in the limit as some variables go to the "
    "values details['evidence']. Point masses outweigh densities, and above goes before below",
    "formula": "the result is details['formula'], whose symbols are the names of the inputs",
    "evidence": "the result is the input at details['evidence']: name -> state, value or Interval",
    "buckets": "details['buckets'] maps each variable, in order, to the names put in its bucket; "
    "details['question'] is the Question that the derivation answers",
    "product": "the result is the product of the inputs",
    "sum": "the result is the product of the inputs, summed over the states of the variable; "
    "for a count, details['series'] may list the parts of the sum, with the input details['pmf']",
    "integrate": "the result is the product of the inputs, integrated over the variable; "
    "details['work'] may list the lines of working, one for each region",
    "argmax": "the result is a Tuple: for each term of the input, the value of the variable "
    "at which its derivative is zero",
    "maximize": "the result is the product of the inputs, maximised over the variable",
    "prune": "the result keeps some terms of the input, and equals it",
    "screen": "the result keeps some settings and terms of the product of the inputs. What all "
    "such steps drop leaves the maximum of the model as it is",
    "traceback": "the result is a state or value of the variable at which the product of the "
    "inputs is greatest, given details['assignment'] for the other variables",
    "mode": "the result is a Tuple of values of details['variables'] at which the product of "
    "the inputs is greatest, in the states details['assignment'] if it has discrete variables; "
    "with details['bounds'], the log of the greatest value lies between those",
    "peak": "the result is a Tuple of values of details['variables']. There, in the states "
    "details['assignment'] and at details['evidence'], the product of the inputs is "
    "details['height'], if only as a limit from details['inside']. Wherever all of them are "
    "positive, its log is at most details['gap'] greater",
    "normalize": "the result is the product of the inputs, divided by its total mass over "
    "details['variables'], or over all its variables; details['mass'] may name the step that "
    "found that mass, and details['laws'] the distributions of which the result is the mixture",
    "collapse": "the result is the input with the mass of each cell of the question's lines moved "
    "onto the value that the cell stands for",
    "divided difference": "the result is Equation (2) in the variable, for the B-spline on "
    "details['knots'], its order + 1 knots",
    "pieces": "the result is a MoP that equals the input expression on details['domain']: (lo, hi)",
    "taylor": "the result is the series of the input expression at details['point']: "
    "name -> value, up to details['degree'] in each of those variables",
    "lagrange": "the result is a polynomial that equals the input expression at each of "
    "details['points'], tuples of values of details['variables'], to within "
    "details['tolerance'] if there is one",
    "quotient": "the result is the first input divided by the second, on details['box']: "
    "name -> (lo, hi), or everywhere if there is none",
    "join": "the result is a MoP that equals each input on its box in details['boxes'], plus its "
    "constant in details['lifts'] and to within its own of details['tolerances'], if there are any",
    "equal": "the result is the input, written another way",
}


@dataclass(frozen=True)
class Question:
    """The query that a derivation on a network answers. The verifier holds the steps to it.

    ``model`` has the factors by name. Their product at the ``evidence`` is summed over the
    ``hidden`` variables. What remains is maximised over the ``targets`` if ``is_maximum``, and is
    otherwise normalised over them, which gives the step that is named ``posterior``. ``factors``
    are the names of the factors at the evidence, and ``conditions`` is all that is given, as text.
    A variable is summed over its ``states``, or over 0, 1, 2, ... if it is one of the ``counts``.
    For a factor of a written model, ``definitions`` has its variable, the formula that this equals,
    and what each auxiliary variable stands for.
    A posterior ends by collapsing the latent ``lines`` of its targets, if they have any.

    A probability or a moment needs more. ``weights`` are further factors, such as x². Each of the
    ``sums`` is a product of named factors, summed over some variables. ``formulas`` combine those,
    as E[X²] - E[X]² does. The last name of all is the answer.
    """

    model: Mapping[str, Any]
    evidence: Mapping[str, Any]
    hidden: tuple[str, ...]
    targets: tuple[str, ...]
    is_maximum: bool
    posterior: str = ""
    factors: tuple[str, ...] = ()
    conditions: str = ""
    states: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    counts: frozenset[str] = frozenset()
    definitions: Mapping[str, tuple[str, sp.Expr, Mapping[sp.Symbol, sp.Expr]]] = field(
        default_factory=dict
    )
    lines: Mapping[str, Any] = field(default_factory=dict)
    assumptions: Boolean = sp.true
    facts: Boolean = sp.true  # of the parameters; the page uses them, and no step relies on them
    weights: Mapping[str, sp.Expr] = field(default_factory=dict)
    sums: Mapping[str, tuple[tuple[str, ...], tuple[str, ...]]] = field(default_factory=dict)
    formulas: Mapping[str, sp.Expr] = field(default_factory=dict)

    @property
    def variables(self) -> frozenset[str]:
        """The random variables that are not observed at a value."""
        summed = (name for _, variables in self.sums.values() for name in variables)
        return frozenset([*self.hidden, *self.targets, *summed])


@dataclass(frozen=True, repr=False)
class Step(Plottable):
    """One line of a derivation: ``name = result``, from ``inputs`` by the named ``rule``.

    An input that bears the name of an earlier step is that step's result. ``source`` cites the
    equation or algorithm, and ``note`` is a remark for the reader.
    """

    rule: str
    name: str
    result: Any
    inputs: Mapping[str, Any] = field(default_factory=dict)
    variable: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    source: str = ""
    note: str = ""

    def __post_init__(self) -> None:
        if self.rule not in RULES:
            raise SymmopError(f"unknown rule {self.rule!r}")
        if not (isinstance(self.inputs, Mapping) and isinstance(self.details, Mapping)):
            raise SymmopError("the inputs and the details of a step must map names to values")
        # Python's numbers, typed formulas and symbols are as welcome here as anywhere.
        if self.rule not in ("traceback", "buckets"):
            object.__setattr__(self, "result", _as_value(self.result, quoted(self.name)))
        inputs = {name: _as_value(value, quoted(name)) for name, value in self.inputs.items()}
        object.__setattr__(self, "inputs", inputs)
        if isinstance(self.variable, sp.Symbol):
            object.__setattr__(self, "variable", self.variable.name)

    def __repr__(self) -> str:
        return f"<Step {self.rule}: {plain_name(self.name)}>"

    def __str__(self) -> str:
        return render.as_text("", {None: self}, False, None)

    def _repr_markdown_(self) -> str:
        return render.as_markdown("", {None: self}, False, None)


def _as_value(value: object, what: str) -> object:
    if isinstance(value, tuple | list):
        return sp.Tuple(*(_as_value(part, what) for part in value))
    if isinstance(value, float):
        return sp.Float(value)
    return exact(value, what, SymmopError) if isinstance(value, str | Rational) else value


#: Algorithms take ``record: Recorder | None``, and call it with each step if there is one.
Recorder = Callable[[Step], None]


class Derivation(Sequence[Step], Plottable):
    """A titled sequence of steps.

    ``steps`` may be a picklable function, such as a ``functools.partial``, which takes
    ``record=``. It is run when the steps are first read, so an unread derivation costs nothing.
    """

    def __init__(self, title: str, steps: Iterable[Step] | Callable[..., object]) -> None:
        self.title = title
        self._numbers: range | None = None
        self._asked: Question | None = None
        self._steps = steps if callable(steps) else tuple(steps)
        if not (callable(self._steps) or all(isinstance(step, Step) for step in self._steps)):
            raise SymmopError("a derivation is made of a title and a list of Steps")

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps, in the order of the computation."""
        if callable(self._steps):
            recorded: list[Step] = []
            self._steps(record=recorded.append)
            self._steps = tuple(recorded)
        return self._steps

    @property
    def numbers(self) -> range:
        """The number of each step. A slice keeps the numbers that its steps had in the whole."""
        return range(len(self)) if self._numbers is None else self._numbers

    def _question(self) -> Question | None:
        asked = (step.details.get("question") for step in self.steps if step.rule == "buckets")
        return next(asked, self._asked)

    def _numbered(self) -> dict[int | None, Step]:
        return dict(zip(self.numbers, self.steps, strict=True))

    @property
    def result(self) -> Any:
        """The result of the last step."""
        return self.steps[-1].result

    @overload
    def __getitem__(self, index: int | str) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> "Derivation": ...
    def __getitem__(self, index: int | str | slice) -> "Step | Derivation":
        if isinstance(index, str):
            return self.step(index)
        if isinstance(index, slice):
            part = Derivation(self.title, self.steps[index])
            part._numbers, part._asked = self.numbers[index], self._question()
            return part
        return self.steps[index]

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)

    def __repr__(self) -> str:
        return f"<Derivation: {plain_name(self.title)}>"

    def __str__(self) -> str:
        return self.to_text()

    def to_text(self, full: bool = False) -> str:
        """The steps as plain text. Long numbers, lists and derivations are cut unless ``full``."""
        return render.as_text(self.title, self._numbered(), full, self._question())

    def to_markdown(self, full: bool = False) -> str:
        """The steps as Markdown with ``$$`` mathematics, which is also what Jupyter shows."""
        return render.as_markdown(self.title, self._numbered(), full, self._question())

    def to_latex(self, full: bool = False, standalone: bool = True) -> str:
        """The steps as a LaTeX document, or as just its body."""
        return render.as_latex(self.title, self._numbered(), full, self._question(), standalone)

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def step(self, name: str) -> Step:
        """The last step whose result bears this name, such as ``"h3"``."""
        named = {step.name: step for step in self.steps}
        if name not in named:
            raise SymmopError(unknown("step", name, named))
        return named[name]

    def verify(self) -> "Verdict":
        """Work every step out again by independent code, and return the verdict."""
        from symmop.verify.derivation.steps import verify_derivation

        return verify_derivation(self)
