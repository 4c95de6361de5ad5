"""A network as the lines that `model` reads, or as a summary where those would be too long."""

import math
from collections.abc import Iterator

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.boxes import is_infinite
from symmop.core.display.latex import latex_text
from symmop.core.display.text import plain_name, text
from symmop.core.errors import ModelError, SymmopError, listed, quoted
from symmop.core.parsing.formula import read_all
from symmop.core.parsing.spelling import plain_spelling
from symmop.core.piecewise import by_cases
from symmop.core.state_values import State
from symmop.mop.conditional import Conditional
from symmop.mop.lines import Lattice
from symmop.mop.mop import MoP
from symmop.mop.polynomial.piece import within
from symmop.nodes.categorical import Categorical
from symmop.nodes.dag import Dag
from symmop.nodes.grammar import DefinitionParser
from symmop.nodes.joint import JointMember
from symmop.nodes.laws import NormalLaw, TableLaw
from symmop.nodes.logistic import Logistic
from symmop.nodes.node import Node, heading, never_estimated
from symmop.nodes.normal import Normal
from symmop.nodes.notation import NotationPrinter, by_settings, formula_latex, line_latex, name_text
from symmop.nodes.on_lines import lines_of
from symmop.nodes.stand_in import StandIn
from symmop.nodes.typed import typed_law
from symmop.nodes.written import Tabulated, Written

_MOST_ROWS = 300  # of all the tables of a network that is printed in full
_MOST_CHARACTERS = 12_000
_MOST_LINES_IN_LATEX = 20


def notation(dag: Dag) -> str:
    """The lines of a network. Raise a `ModelError` if the notation cannot say one of its nodes."""
    printer = NotationPrinter(dag.variables, _parameters_to_quote(dag), dag.states)
    lines = [f"assume {printer.doprint(facts)}" for facts in _assumed(dag)]
    for node, names, definition in _definitions(dag):
        used = {symbol.name for symbol in definition.free_symbols} - {*names}
        natural = tuple(name for name in dag.variables if name in used)
        is_implied = natural == node.parents or (
            isinstance(node, Written) and {*natural} == {*node.parents}
        )
        given = "" if is_implied else f" | {', '.join(map(name_text, node.parents))}"
        lines.append(f"{', '.join(map(name_text, names))}{given} {printer.right_side(definition)}")
    return "\n".join(lines)


def network_text(dag: Dag) -> str:
    """The lines of a small network. A learned or a large one gives a summary of each node."""
    if _is_small(dag):
        try:
            if len(lines := notation(dag)) <= _MOST_CHARACTERS:
                return lines
        except ModelError:
            pass
    headings = [plain_name(heading(node)) for node in dag]
    width = min(max(map(len, headings)), 40)
    rows = (f"{head:{width}}  {_summary(node)}" for head, node in zip(headings, dag, strict=True))
    return "\n".join([repr(dag), *rows])


def lines_latex(dag: Dag) -> str | None:
    """The lines of a small network as a LaTeX array, or `None`."""
    if len(dag) > _MOST_LINES_IN_LATEX or network_text(dag).startswith("<"):
        return None
    rows = [(latex_text("assume"), formula_latex(facts)) for facts in _assumed(dag)]
    rows += [line_latex(names, definition) for _, names, definition in _definitions(dag)]
    body = r" \\ ".join(map(" & ".join, rows))
    return rf"\begin{{array}}{{rl}} {body} \end{{array}}" if len(body) < 5000 else None


def _is_small(dag: Dag) -> bool:
    if any(getattr(node, "spline", None) or getattr(node, "_fit", None) for node in dag):
        return False
    if any(isinstance(node, Categorical | Normal) and vars(node).get("fit") for node in dag):
        return False
    tables = (node for node in dag if not isinstance(node, Written | Tabulated))
    return sum(math.prod(map(len, node.parent_states.values())) for node in tables) <= _MOST_ROWS


def _summary(node: Node) -> str:
    if isinstance(node, Written | Tabulated):
        return repr(node)[1:-1]
    kind = next(k.__name__ for k in type(node).__mro__ if k.__name__ in _KINDS or k is object)
    if node.states:
        return f"{_KINDS.get(kind, type(node).__name__)} over {listed(node.states, 4)}"
    low, high = (text(end if is_infinite(end) else sp.Float(end, 6)) for end in node.support)
    span = "" if isinstance(node, Normal) else f" on [{low}, {high}]".replace("…", "")
    if line := lines_of(node).get(node.name):
        return ("point masses" if isinstance(line, Lattice) else "a MoP and point masses") + span
    return _KINDS.get(kind, type(node).__name__) + span


_KINDS = {
    "Categorical": "probabilities",
    "Logistic": "a softmax",
    "Normal": "a linear Gaussian",
    "Conditional": "a MoP",
}


def _assumed(dag: Dag) -> list[Boolean]:
    """The assumptions, with those that SymPy's symbols carry, or nothing if there are none."""
    facts = [dag.assumptions]
    for symbol in {symbol for node in dag for symbol in node.free_symbols}:
        signs = {"positive": sp.Gt, "nonnegative": sp.Ge, "negative": sp.Lt, "nonpositive": sp.Le}
        known = (kind for key, kind in signs.items() if symbol.assumptions0.get(key))
        facts += [kind(sp.Symbol(symbol.name), 0) for kind in known][:1]
    return [] if (whole := sp.And(*facts)) is sp.true else [whole]


def _parameters_to_quote(dag: Dag) -> set[str]:
    """The parameters that would be misread without backticks, as ``x`` would beside ``X``."""
    symbols = dag.assumptions.free_symbols.union(*(node.free_symbols for node in dag))
    names = {symbol.name for symbol in symbols}
    folded = {plain_spelling(name).lower() for name in dag.variables}
    spellings = [*map(plain_spelling, names)]

    def is_misread(name: str) -> bool:
        if plain_spelling(name).lower() in folded or spellings.count(plain_spelling(name)) > 1:
            return True
        others = [*dag.variables, *folded, *(names - {name})]
        try:
            parser = DefinitionParser(name, others, {})
            return bool(read_all(parser, parser.definition) != sp.Symbol(name))
        except SymmopError:
            return True

    return set(filter(is_misread, names))


def _definitions(dag: Dag) -> Iterator[tuple[Node, tuple[str, ...], sp.Expr]]:
    """For each line: a node, the variables that the line defines, and its right side."""
    for node in dag:
        for word in (node.name, *node.states, *(symbol.name for symbol in node.free_symbols)):
            is_name = word not in node.states or word == node.name
            if not word.isprintable() or (is_name and "`" in word) or {*"\"'"} <= {*word}:
                raise ModelError(f"the notation has no way to write {quoted(word)}")
        if not (isinstance(node, JointMember) and node.is_complete_in(dag)):
            yield node, (node.name,), _definition(node)
        elif node.name == node.partners[0]:
            yield node, node.partners, typed_law(node.name, node.density)


def _definition(node: Node) -> sp.Expr:
    if isinstance(node, Written | Tabulated):
        return (node if isinstance(node, Written) else node.written).formula
    if isinstance(node, Categorical | Conditional) and node.storage.pieces_to_build() > _MOST_ROWS:
        raise ModelError(f"the spline of {quoted(node.name)} has too many pieces to write out")
    is_plain = not (isinstance(node, StandIn | Logistic) or lines_of(node))
    if not (is_plain and isinstance(node, Categorical | Normal | Conditional) and node.is_proper):
        raise ModelError(f"the notation has no way to write the node {quoted(node.name)}")
    rows = {}
    for setting, row in node.rows.items():
        if row is None:
            raise never_estimated(node, setting)
        if isinstance(row, MoP):
            rows[setting] = typed_law(node.name, _cases(row))
        elif isinstance(row, tuple):
            entries = [_cases(p) if isinstance(p, MoP) else p for p in row]
            if any(isinstance(p, MoP) for p in row):  # so that they sum to 1 off the boxes too
                entries[-1] = 1 - sp.Add(*entries[:-1])
            pairs = zip(map(State, node.states), entries, strict=True)
            rows[setting] = TableLaw(*(part for pair in pairs for part in pair), 0)
        else:
            rows[setting] = NormalLaw(row.mean, row.variance, 0) if row.variance else row.mean
    return by_settings(node.discrete_parents, rows)


def _cases(mop: MoP) -> sp.Expr:
    """A MoP as cases. A box holds its lower edges, and the top of the whole MoP."""
    cases = []
    for box, poly in mop.pieces:
        spans = zip(mop.names, box, strict=True)
        sides = (within(sp.Symbol(name), span, mop.closed[name]) for name, span in spans)
        cases.append((poly.as_expr(), sp.And(*sides)))
    return by_cases(cases)
