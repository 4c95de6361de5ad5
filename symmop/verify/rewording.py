"""Shorthand whose meaning rests on the rest of a solution, written out before it is read."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import partial

from symmop.nodes.dag import Dag
from symmop.verify.definitions import calls_in
from symmop.verify.model_terms import GIVEN_A_NAME, has_summary, summaries_in
from symmop.verify.statements import Chain, statements, text_of

#: An x between two numbers, as in ``10 x 0.5^3``, ``0.9x0.2`` and ``(1/2)x(1/3)``.
TIMES = re.compile(
    r"(?:(?<=[\d)%!] )x(?= )|(?<=\))x(?=\()|(?<=\d)x(?=\d+\.\d))(?= ?(?:\.?\d|\([^a-z()]+\)))"
)
_Z_BETWEEN = re.compile(r"Pr?\((?:([^<>≤≥|A-Z]+)(?:<=?|≤))? ?Z ?([<>]=?|[≤≥])([^<>≤≥|A-Z]+)\)")


#: What is written short, and how it is written out.
_SHORTHAND = {
    r"\(\(([d∂][^()]*(?:\([^()]*\))?)\)/\(([d∂]) ?(\w(?:\^2)?)\)\)": r"\1/\2\3",  # from a \\frac
    r"(?<!\w)[d∂](?:\^2|²) ?(\w) ?/ ?[d∂](\w)(?:\^2|²)": r"d/d\2 (d\1/d\2)",
    r"(?<!\w)[d∂] ?(\w) ?/ ?[d∂](\w)\b": r"d\1/d\2",
    r"(?<!\w)[d∂] ?\(?((?:ln|log) L)\)? ?/ ?[d∂](\w)\b": r"d/d\2 (\1)",
    r"(\w)\u0304|`(\w)(?:bar|overline)`(?![^(]*\))": r"\1\2_bar",
    r"(?<![^\W\d])([a-dnα-ω])(?=(?:E|Var)[(\[])": r"\1 ",
    # Before and after a Kalman update.
    r"(?<![^\W\d])(?!e\^)([^\W\d]\w*)\^(?:\(-\)|-(?! \d))(?= |$|[)/])": r"\1_minus",
    r"(?<![^\W\d])(?!e\^)([^\W\d]\w*)\^(?:\(\+\)|\+(?! \d))(?= |$|[)/])": r"\1_plus",
}
_NO_BRACKETS = re.compile(r"(?<![^\W\d])(?<![_`])(E|Var) ?([X-Z]+(?:\^\d|²)?)(?![\w(\[^])")
_DIFFERENTIAL = re.compile(r"(.*?) ?\bd(\w)")
_TENDS = re.compile(r"(.*?) ?(?:→|->) (.+?),? as (\w) ?(?:→|->) ?(\S+)")
_PARTIAL_FRACTIONS = re.compile(r"^[^=AB]*/[^=AB]*= \(*A\b.*/.*B.*/")
_STANDARD = re.compile(r"Z (?:= \(+[A-Z] ?- ?[\w.]+\)+/.*|~ N\(0, ?1\))")


def reworded(chains: list[Chain], model: Dag | None, answer: object) -> list[Chain]:
    """The statements with their shorthand written out."""
    for short, long in _SHORTHAND.items():
        chains = [_reworded(chain, partial(re.sub, short, long)) for chain in chains]
    if not {*(model or ())} & {"E", "EX", "EY", "EZ"} and all(c[0].value != "E" for c in chains):
        chains = [_reworded(chain, partial(_NO_BRACKETS.sub, r"\1[\2]")) for chain in chains]
    chains = _with_times([each for chain in chains for each in _with_a_limit(chain)], answer)
    if any(_PARTIAL_FRACTIONS.search(text_of(chain)) for chain in chains):
        chains = [each for chain in chains for each in _for_all_x(chain)]
    if any(re.fullmatch(r"f\(x, ?y\)", str(chain[0].value)) for chain in chains):
        chains = [_reworded(c, partial(re.sub, r"\bf_([xy])\b(?!\()", r"df/d\1")) for c in chains]
    chains = chains if "Z" in (model or ()) else _with_standard_normal(chains)
    return chains if model is None else list(_in_terms_of(model, chains))


def as_a_derivative(chain: Chain) -> Chain:
    """``du/dx = 2x`` for ``du = 2x dx``."""
    found = _DIFFERENTIAL.fullmatch(str(chain[-1].value))
    if len(chain) != 2 or not found or not re.fullmatch(r"d\w", str(chain[0].value)):
        return chain
    slope = f"{found[1]}1" if found[1] in ("", "-") else found[1]
    return [
        chain[0]._replace(value=f"{chain[0].value}/d{found[2]}"),
        chain[1]._replace(value=slope),
    ]


def as_roots(chain: Chain, unknowns: Collection[str]) -> Chain:
    """The statement with x for the labels x_1 and x_2, if x is being solved for."""

    def stem(found: re.Match[str]) -> str:
        return found[1] if found[1] in unknowns and found[0] not in unknowns else found[0]

    head = re.sub(
        r"(?:^|(?<=, )|(?<= or )|(?<= and ))(\w)_?[123₁₂₃](?= ?=|$)", stem, str(chain[0].value)
    )
    is_changed = isinstance(chain[0].value, str) and head != chain[0].value
    return (
        [chain[0]._replace(value=head.replace(" and ", " or ")), *chain[1:]]
        if is_changed
        else chain
    )


def _with_a_limit(chain: Chain) -> list[Chain]:
    """A chain that ends in ``→ 2x as h → 0``, with that limit as a statement of its own."""
    *rest, last = chain
    found = _TENDS.fullmatch(str(last.value))
    if not found or not (found[1] or rest):
        return [chain]
    rest += [last._replace(value=found[1])] * bool(found[1])
    limit = last._replace(sign="", value=f"lim_({found[3]}→{found[4]}) ({rest[-1].value})")
    return [rest, [limit, last._replace(sign="=", value=found[2])]]


def _for_all_x(chain: Chain) -> list[Chain]:
    """A statement on partial fractions without the "x = 1" that finds a constant."""
    found = re.fullmatch(r"[a-z] ?= ?-?[\d./]+(?:, (.+))?", text_of(chain))
    if not found:
        return [chain]
    return list(statements(found[1], chain[0].line)) if found[1] else []


def _with_times(chains: list[Chain], answer: object) -> list[Chain]:
    """The statements with * for each x between numbers, unless x is a variable somewhere."""
    changed = [_reworded(chain, partial(TIMES.sub, "*")) for chain in chains]
    values = [part.value for chain in changed for part in chain]
    is_plain = answer is None or isinstance(answer, str | int | float)
    if not (is_plain or getattr(answer, "is_number", False)):
        return chains
    has_x = any(re.search("(?<![eE])x|x(?!p)", str(value)) for value in [*values, answer])
    return chains if has_x else changed


def _with_standard_normal(chains: list[Chain]) -> list[Chain]:
    """The statements with Φ for each ``P(Z < a)``, if they use Φ and none of them is about Z."""

    def by_phi(text: str) -> str:
        for term in summaries_in(text):
            if found := _Z_BETWEEN.fullmatch(term):
                low, sign, end = found.groups()
                if sign[0] in "<≤":
                    text = text.replace(term, f"(Φ({end}) - Φ({low}))" if low else f"(Φ({end}))")
                elif not low:
                    text = text.replace(term, f"(1 - Φ({end}))")
        return text

    has_phi = any(re.search("Φ|Phi", str(part.value)) for chain in chains for part in chain)
    rest = [chain for chain in chains if not _STANDARD.fullmatch(text_of(chain))]
    if not (has_phi and rest) or any("Z" in str(chain[0].value) for chain in rest):
        return chains
    return [_reworded(chain, by_phi) for chain in rest]


def _in_terms_of(model: Dag, chains: list[Chain]) -> Iterator[Chain]:
    """The statements with no random variable of their own.

    After ``Z = X - 1``, Z is replaced by its formula; a Z of the model must not differ from it.
    ``E[K | X] = 4X`` is ``E[K | X = x] = 4x``.
    """
    formulas: dict[str, str] = {}
    if not any(re.match(r"F(?:_\w+)?\([a-z]\)", str(chain[0].value)) for chain in chains):
        chains = [_reworded(chain, partial(_with_cdfs, model)) for chain in chains]
    for chain in chains:
        name, formula = str(chain[0].value), str(chain[-1].value)
        is_new = re.fullmatch("[A-Z]", name) and name not in model and name not in formulas
        is_random = any(re.search(_alone(v), formula) for v in [*model.variables, *formulas])
        if (
            is_new
            and is_random
            and [p.sign for p in chain] == ["", "="]
            and not has_summary(formula)
        ):
            formulas[name] = f"({_replaced(formulas, formula)})"
            continue
        if (
            name in model
            and not re.search(_alone(name), formula)
            and is_random
            and chain[1:]
            and not has_summary(formula)
            and chain[-1].sign == "="
        ):
            gap = chain[0]._replace(value=f"E[({name} - ({formula}))^2]")
            chain = [gap, chain[-1]._replace(value="0")]
        chain = _reworded(chain, partial(_replaced, formulas))
        given = GIVEN_A_NAME.fullmatch(str(chain[0].value))
        if given and given["name"] in model and given["name"] not in model.states:
            chain = _reworded(chain, partial(_at_a_value, given["name"]))
        yield chain


def _with_cdfs(model: Dag, text: str) -> str:
    """The text with P(X <= 2) for F_X(2), and for F(2) if X is the only variable."""
    for call in calls_in(text):
        name = model.variables[0] if call.name == "F" and not model.variables[1:] else call.name[2:]
        if (
            call.name in ("F", f"F_{name}")
            and name in model
            and call.key == (call.name, 1)
            and not call.order
        ):
            text = text.replace(call.text, f"P({name} <= {call.arguments[0]})")
    return text


def _alone(name: str) -> str:
    return rf"(?<![^\W\d])(?<!_){re.escape(name)}(?![\w(\[])"


def _replaced(formulas: dict[str, str], text: str) -> str:
    for name, formula in formulas.items():
        text = formula.join(re.split(_alone(name), text))
    return text


def _at_a_value(name: str, text: str) -> str:
    """The text with the value x for the variable X, outside P and E and after their bars."""
    done = ""
    for term in [*summaries_in(text), None]:
        before, _, text = text.partition(term) if term else (text, "", "")
        done += name.lower().join(re.split(rf"(?<![^\W\d]){re.escape(name)}(?!\w)", before))
        given = GIVEN_A_NAME.fullmatch(term or "")
        is_given = given and given["name"] == name
        done += f"{term[:-1]} = {name.lower()}{term[-1]}" if term and is_given else term or ""
    return done


def _reworded(chain: Chain, change: Callable[[str], str]) -> Chain:
    return [p._replace(value=change(p.value)) if isinstance(p.value, str) else p for p in chain]
