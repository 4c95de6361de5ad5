"""P, E, Var and Cov where no model gives them values.

Each is a formula in unknown moments: Var(X) is E[X²] − E[X]², and P(A or B) is the mean of
a + b − ab for the indicators a and b. A rule holds in every model if both sides have one formula.
A value that a solution gives fixes one moment, and so may fix other terms.
"""

import re
from collections.abc import Callable, Mapping
from functools import reduce

import sympy as sp

from symmop.core.errors import SymmopError
from symmop.core.parsing.formula import parse_claim, read_all
from symmop.core.parsing.relations import RelationParser
from symmop.core.timeout import in_time
from symmop.core.variables import substitute
from symmop.verify.brackets import outside_brackets, split
from symmop.verify.verdict import OBSTACLES

Mean = sp.Function("Mean")
Event = sp.Function("Event")  # the indicator of a named event
Above = sp.Function("Above")  # Above(X, c, 1) is that of X > c, and Above(X, c, 0) that of X ≥ c

_NOT = re.compile(r"(?:not |¬|~)(.+)|(.+?)(?:\^\(?[cC]\)?|['′ᶜ])|`(\w+)(?:bar|overline)`")
_JOINERS = (r"∪|∨|\bor\b", r"∩|∧|&|,|\band\b")
_MOST_EVENTS = 8


class Moments:
    """The terms met so far, and what is known of their moments."""

    def __init__(self, are_independent: bool) -> None:
        self.are_independent = are_independent
        self.formulas: dict[sp.Symbol, sp.Expr] = {}
        self.known: dict[sp.Expr, sp.Expr] = {}

    def value(self, term: str, given: Mapping[str, sp.Expr]) -> sp.Expr:
        """The value of a term, if what is known fixes it. Otherwise a symbol for it."""
        symbol = sp.Symbol("".join(term.split()).replace("[", "(").replace("]", ")"))
        self.formulas[symbol] = _guarded(lambda: _formula(term, given), Mean(symbol))
        value = _guarded(lambda: self._expanded(symbol), sp.nan)
        return symbol if value.has(Mean, sp.nan, sp.zoo) else value

    def are_in(self, formula: object) -> bool:
        """Whether a formula has a term with no value."""
        return isinstance(formula, sp.Expr) and bool(formula.free_symbols & self.formulas.keys())

    def learn(self, gap: sp.Expr) -> None:
        """Note that a formula is 0, by solving it for the highest moment in which it is linear."""
        top = _guarded(lambda: self._expanded(gap), sp.S.Zero).as_numer_denom()[0]
        for moment in sorted(top.atoms(Mean), key=lambda m: (-len(str(m)), str(m))):
            if not (slope := top.diff(moment)).has(moment) and slope != 0:
                value = -top.xreplace({moment: 0}) / slope
                self.known = {m: v.xreplace({moment: value}) for m, v in self.known.items()}
                self.known[moment] = value
                return

    def agree(self, left: sp.Expr, right: sp.Expr, sign: str) -> bool:
        """Whether a rule holds, perhaps by what its notation takes for granted.

        A variable in a term such as P(X = 0) is a count, and μ is its mean. The cases of a total
        probability cover all there is, and do not overlap.
        """

        def decide() -> sp.Expr:
            if sign == "∝":  # as in Bayes' rule, whose evidence is free of the first event
                first = re.split(r"[(|,)]", f"{left}(")[1]
                return sp.S(self._expanded(left / right).has(Event(sp.Symbol(first))) * 1)
            gap = (left - right).xreplace(self.formulas)
            readings = [gap]
            if re.search(r"\([A-Z]\w*=\d", f"{left}{right}"):
                readings.append(gap.replace(Mean, lambda f: _mean(f.replace(Above, _for_a_count))))
            if "μ" in {symbol.name for symbol in gap.free_symbols} and len(xs := _random(gap)) == 1:
                readings.append(substitute(gap, {"μ": Mean(xs[0])}))
            if (
                cases := sorted(
                    set(re.findall(r"\|(\w+)\)\*P\(\1\)|P\((\w+)\)\*P\(\w+\|\2\)", str(right)))
                )
            )[1:]:
                *others, last = (Event(sp.Symbol("".join(case))) for case in cases)
                rest = {last: 1 - sp.Add(*others)}
                readings.append(sp.cancel(gap).replace(Mean, lambda f: _mean(f.xreplace(rest))))
            if self.are_independent:
                readings.append(gap.replace(Mean, _factored))
            return sp.S(all(self._expanded(each) != 0 for each in readings) * 1)

        return bool(_guarded(decide, sp.S.One) == 0)

    def _expanded(self, formula: sp.Expr) -> sp.Expr:
        found = formula.xreplace(self.formulas).xreplace(self.known)
        return sp.cancel(found) if found.has(Mean) or found.is_rational_function() else found


def _guarded(work: Callable[[], sp.Expr], otherwise: sp.Expr) -> sp.Expr:
    try:
        return in_time(work, "this rule", "formula_seconds", 1 / 4)
    except (SymmopError, LookupError, *OBSTACLES):
        return otherwise


def _formula(term: str, given: Mapping[str, sp.Expr]) -> sp.Expr:
    """A term in moments. Capitals are random, and other letters are constants."""
    name, inside = re.split(r"\s?[(\[{]", term[:-1], maxsplit=1)
    if name.startswith("F_"):
        return _formula(f"P({name[2:]} <= {inside})", given)
    if name[0] in "FMG":
        raise SymmopError("it is no formula in a few moments")
    if name not in ("E", "𝔼") and name.lower() not in ("var", "cov", "corr", "sd", "std"):
        sides = split(inside, r"\||\bgiven\b")
        event = _indicator(sides[0], given)
        condition = _indicator(sides[1], given) if sides[1:] else sp.S.One
        named = re.findall(r"\b[A-Z]\w*", inside)
        # In P(R and R) the letter stands for two draws.
        if sides[2:] or (len(set(named)) < len(named) and (event * condition).has(Event)):
            raise SymmopError("it is no plain event")
        return _mean(event * condition) / _mean(condition)
    parts = [_read(text, given) for text in split(inside, ",")]
    if not all(_random(part) for part in parts):
        raise SymmopError("it has no capital, so its random variable is not known")

    def covariance(x: sp.Expr, y: sp.Expr) -> sp.Expr:
        return _mean(x * y) - _mean(x) * _mean(y)

    x, y = parts[0], parts[-1]
    if name.lower() in ("corr", "sd", "std"):
        spread = sp.sqrt(covariance(x, x))
        return covariance(x, y) / spread / sp.sqrt(covariance(y, y)) if parts[1:] else spread
    return _mean(x) if len(name) == 1 else covariance(x, y)


def _read(text: str, given: Mapping[str, sp.Expr]) -> sp.Expr:
    if re.search(r"E[(\[]", text):
        raise SymmopError("one term is inside another")
    value = parse_claim(
        text, {*re.findall(r"[A-Z](?![a-z_\d])|\b[a-d](?=[A-Z])", text), *given}
    ).value
    return substitute(value, {n: v for n, v in given.items() if n.islower() or _random(v)})


def _random(formula: sp.Expr) -> list[sp.Symbol]:
    return [s for s in formula.free_symbols if s.name[0].isupper()]


def _indicator(text: str, given: Mapping[str, sp.Expr]) -> sp.Expr:
    if len(re.findall("|".join(_JOINERS), text)) > _MOST_EVENTS:
        raise SymmopError("it has too many events")
    for joiner in _JOINERS:
        if (parts := split(text, joiner))[1:]:
            each = [_indicator(part, given) for part in parts]
            is_union = joiner == _JOINERS[0]
            return reduce(lambda a, b: a + b - a * b, each) if is_union else sp.Mul(*each)
    if found := _NOT.fullmatch(text):
        return 1 - _indicator(found[1] or found[2] or found[3], given)
    if re.fullmatch(r"\(_*\)", outside_brackets(text)):
        return _indicator(text[1:-1], given)
    if not re.search(r"[<>≤≥≠]|= ?-?[\d.]", text):
        return Event(sp.Symbol("".join(text.split())))
    parser = RelationParser(text, re.findall(r"[A-Z](?![a-z_\d])", text))
    relation = substitute(
        read_all(parser, parser.relation), {n: v for n, v in given.items() if n.islower()}
    )
    return sp.Mul(*map(_bound, sp.And.make_args(relation)))


def _bound(relation: sp.Rel) -> sp.Expr:
    """The indicator of a relation, as bounds on its random part."""
    rest, random = (
        (relation.lhs - relation.rhs).expand().as_independent(*_random(relation), as_Add=True)
    )
    scale, random = random.as_content_primitive()
    if random.could_extract_minus_sign():
        scale, random, relation = -scale, -random, relation.reversedsign
    above, from_ = (Above(random, -rest / scale, strict) for strict in (1, 0))
    kinds = {">": above, ">=": from_, "<": 1 - from_, "<=": 1 - above, "==": from_ - above}
    return (kinds | {"!=": 1 - from_ + above})[relation.rel_op]


def _mean(formula: sp.Expr) -> sp.Expr:
    """E by linearity. An indicator is its own square, and of two lower bounds the higher counts."""
    total, formula = sp.S.Zero, formula.expand()
    for term in sp.Add.make_args(formula):
        constant, rest = term.as_independent(*_random(formula), Event, Above, as_Add=False)
        rest = rest.replace(lambda f: f.is_Pow and f.base.func in (Event, Above), lambda f: f.base)
        bounds = [b for b in rest.atoms(Above) if b.args[1].is_number]
        for bound in bounds:
            if bound.args[1:] != max(b.args[1:] for b in bounds if b.args[0] == bound.args[0]):
                rest = rest.xreplace({bound: sp.S.One})
        total += constant * (1 if rest == 1 else Mean(rest))
    return total


def _for_a_count(count: sp.Expr, bound: sp.Expr, is_strict: int) -> sp.Expr:
    least = sp.floor(bound) + 1 if is_strict else sp.ceiling(bound)
    return sp.S.One if least.is_nonpositive else Above(count, least, 0)


def _factored(product: sp.Expr) -> sp.Expr:
    factors = sp.Mul.make_args(product)
    names = [symbol for factor in factors for symbol in factor.free_symbols]
    return sp.Mul(*map(Mean, factors)) if len(set(names)) == len(names) else Mean(product)
