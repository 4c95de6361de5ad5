"""Write ``reference.md`` from the docstrings of the public names."""

import inspect
import re
from functools import cached_property, reduce
from pathlib import Path

import symmop as sm

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = (
    "Every public name, written from the docstrings by `make reference`. Most objects also have "
    "[`plot`](pictures.md). For type annotations, `sm.Posterior` is a `Distribution` or a "
    "`Probabilities`."
)
SECTIONS = {
    "Networks": "model Network Likelihood",
    "Distributions": "Distribution Density GaussianMixture FormulaDistribution MixedDistribution "
    "MixedJoint CountDistribution RegionDistribution Probabilities JointPosterior",
    "Nodes": "Node Categorical Normal Conditional Logistic Uniform Triangular Beta Exponential "
    "Gamma Laplace Bernoulli Binomial Poisson Deterministic",
    "Optima": "Explanation CompiledMPE Explanations",
    "Mixtures of polynomials": "MoP bspline_basis bspline_expr BSplines approximate",
    "Learning": "fit_network fit_conditional fit_density FitReport ConditionalDensityEstimator",
    "Showing and checking": "Derivation Step check check_steps certify Verdict mark Marks "
    "solve Handout",
    "Files and data": "read_table load save "
    + " ".join(f"datasets.{name}" for name in sm.datasets.__all__),
    "Errors and limits": "SymmopError ModelError DataError EvidenceError TooLargeError limits",
}
# Types that symmop returns, and that a user does not build.
RESULTS = """
    BSplines CompiledMPE CountDistribution Distribution Explanation Explanations FitReport
    FormulaDistribution Handout JointPosterior Marks MixedJoint Node Probabilities
    RegionDistribution Verdict
"""
FAMILIES = (sm.Distribution, sm.Probabilities, sm.Node)
# Members that one part of symmop offers to another, and `plot`, which has a page of its own.
INTERNAL = """
    as_cases at axis bind cases chances closed counts domain from_components from_pieces from_rows
    from_spline function has_density has_formulas has_no_negative_weight in_order is_count known_cdf
    moments needs negative_value nonzero_boxes numbers of_cases on parent_states parts patches
    places plot probabilities refusing relevant replace_nodes sampler segments trusted with_leaf
    with_only with_parents wrong_mass
"""


def _prose(item: object) -> str:
    """A docstring without its examples, and with Markdown's quotes for code."""
    words = (inspect.getdoc(item) or "").split(">>>")[0].strip()
    return re.sub(r"(?::\w+:)?`+", "`", words)


def _call(name: str, function: object) -> str:
    """The signature as a caller sees it, without annotations."""
    shown = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "unnamed", "unknown_options")
    ]
    return f"{name}{inspect.Signature(shown)}"


def _rows(kind: type) -> dict[str, str]:
    """Each public member as it is called, with its summary."""
    rows = {}
    for name in sorted({name for name in dir(kind) if name[0] != "_"} - {*INTERNAL.split()}):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        member = getattr(kind, name)
        is_property = isinstance(member, property | cached_property)
        # scikit-learn attaches methods of its own to the estimator's class.
        is_own = is_property or getattr(member, "__module__", "").startswith("symmop")
        if owner.__module__.startswith("symmop") and is_own and (is_property or callable(member)):
            summary = " ".join(_prose(member).split()).replace("|", r"\|")
            rows[name if is_property else _call(name, member)] = summary
    return rows


def _members(kind: type) -> list[str]:
    """A table of the members that a class adds to those of its family."""
    rows, notes = _rows(kind), []
    for base in FAMILIES:
        # Node is a protocol, which the node classes do not inherit from.
        is_node = base is sm.Node and kind.__name__ in SECTIONS["Nodes"].split()[1:]
        if is_node or base in kind.__mro__[1:]:
            notes.append(f"It has the members of [{base.__name__}](#{base.__name__.lower()}).")
            rows = {call: rows[call] for call in sorted(rows.keys() - _rows(base).keys())}
    if not issubclass(kind, sm.Distribution):
        # The docstrings of Node and Probabilities say that they borrow these.
        borrowed = _rows(sm.Distribution).items()
        rows = {call: text for call, text in rows.items() if (call, text) not in borrowed}
    lines = [f"| `{call}` | {summary} |" for call, summary in rows.items()]
    return notes + (["\n".join(["| Member | |", "|---|---|", *lines])] if rows else [])


def page() -> str:
    """The whole reference."""
    parts = ["# Reference", INTRODUCTION]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}")
        for name in names.split():
            item = reduce(getattr, name.split("."), sm)
            if not callable(item):
                continue
            parts.append(f"### {name}")
            if name not in RESULTS.split() and not name.endswith("Error"):
                parts.append(f"`sm.{_call(name, item)}`")
            parts.append(_prose(item))
            # The named distributions all have the members of the first.
            is_repeat = item.__module__ == sm.Uniform.__module__ and item is not sm.Uniform
            if inspect.isclass(item) and not is_repeat:
                parts += _members(item)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
