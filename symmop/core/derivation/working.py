"""What a textbook writes under a sum: the question, each integral's working, and the answer."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import groupby, islice
from typing import TYPE_CHECKING

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.derivation.notation import TextNotation, from_the_left
from symmop.core.derivation.terms import (
    Between,
    CompletedSquare,
    Line,
    RegionTerm,
    Sifting,
    Terms,
    exponent_of,
)
from symmop.core.derivation.values import is_short
from symmop.core.display.tables import as_cases
from symmop.core.tidying import inner_point

if TYPE_CHECKING:
    from symmop.core.derivation.steps import Question, Step

_LONGEST = 130  # characters of an antiderivative that is still written out
_LONGEST_EVENT = 40  # characters of an event that fits under a sum or an integral
_FEW_TERMS = 4  # of a sum or a product whose numbers are written out
_WORDS = TextNotation(full=False)
_EVENT = re.compile(r"1\((.*)\)'*")


def question_lines(question: "Question", write: TextNotation) -> list[str]:
    """What is asked, as sums and integrals of the factors. The answer comes first."""

    def whole(names: Sequence[str], variables: Sequence[str]) -> str:
        is_summed = {*question.states, *question.counts}.__contains__
        summed, integrated = sp.sift(variables, is_summed, binary=True)
        return total(dict.fromkeys(names), summed, integrated, write)

    lines = [
        write.equation(write.name(name), write.in_names(formula))
        for name, formula in reversed([*question.formulas.items()])
    ]
    lines += [write.equation(write.name(n), whole(*parts)) for n, parts in question.sums.items()]
    if question.targets and (question.factors[1:] or question.hidden or not lines):
        sign = write.proportional if question.conditions else " = "
        lines.append(
            write.name(question.posterior) + sign + whole(question.factors, question.hidden)
        )
    return lines


def total(
    factors: Mapping[str, object],
    summed: Sequence[str],
    integrated: Sequence[str],
    write: TextNotation,
    ends: Sequence[sp.Expr] = (),
) -> str:
    """A product, summed and then integrated. A factor such as 1(X < Y) limits the range."""
    events = {n: e[1] for n in factors if (e := _EVENT.fullmatch(n)) and len(n) < _LONGEST_EVENT}
    events = {n: e for n, e in events.items() if e not in {f"{k} >= 0" for k in write.counts}}
    ranges = [
        [events.pop(n) for n, event in [*events.items()] if {*re.findall(r"\w+", event)} & {*over}]
        for over in (summed, integrated)
    ]
    placed = {*ranges[0], *ranges[1]}
    inner = write.product({n: v for n, v in factors.items() if n.rstrip("'")[2:-1] not in placed})
    if len(summed) == len(ranges[0]) == 1 and chosen_state(summed[0], factors):
        inner = write.at_value(inner, write.name(ranges[0][0]))
    elif summed:
        inner = write.operator("sum", summed, inner, events=[*map(write.name, ranges[0])])
    if integrated:
        inner = write.operator("integral", integrated, inner, ends, [*map(write.name, ranges[1])])
    return inner


def chosen_state(variable: str, factors: Iterable[str]) -> str | None:
    """An event such as D = ill among the factors, which leaves one term of a sum over D."""
    found = (re.fullmatch(rf"1\(({re.escape(variable)} = \w+)\)'*", name) for name in factors)
    return next((match[1] for match in found if match), None)


def table_working(step: "Step", states: Mapping[str, str], write: TextNotation) -> str:
    """The numbers that are multiplied and added for one row of a small table, or nothing."""
    tables = {name: as_cases(value) for name, value in step.inputs.items()}
    if step.rule not in ("sum", "product") or len(tables) > _FEW_TERMS:
        return ""
    x, terms = str(step.variable), []
    columns = ((t, t.variables.index(x)) for t in tables.values() if x in t.variables)
    options = {key[i]: {x: key[i]} for table, i in islice(columns, 1) for key in table.rows}
    if len(options) > _FEW_TERMS or bool(options) != (step.rule == "sum"):
        return ""
    for setting in ({**states, **option} for option in options.values() or [{}]):
        row = {
            name: table.rows.get(tuple(setting.get(n, "") for n in table.variables), sp.S.Zero)
            for name, table in tables.items()
        }
        if not all(is_short(value, 20) and not value.has(sp.exp) for value in row.values()):
            return ""
        if 0 not in row.values():
            factors = (value for name, value in row.items() if not _EVENT.fullmatch(name))
            terms.append(write.times.join(write.factor(write.tidy(f)) for f in factors) or "1")
    return write.joined(terms)


def integral_lines(step: "Step", name: str, result: str, write: TextNotation) -> list[str]:
    """An integral: what is integrated, the working on each region, and the result."""
    x, work = sp.Symbol(str(step.variable)), step.details.get("work", ())
    shown = sorted(work[: write.most_rows], key=partial(_position, x, work))
    if work[write.most_rows :] and not all(is_short(line.term.value, _LONGEST) for line in shown):
        shown = []  # Pieces with rounded numbers are no use to a reader.
    operation = total(step.inputs, [], [x.name], write, () if shown else _range(step, x.name))
    if not shown:
        return [write.equation(name, operation, result)]
    line, *others = shown
    if not (others or line.states):
        *sides, value = _sides(line, step, write)
        if isinstance(line, CompletedSquare) and line.value.has(sp.exp) and line.value.free_symbols:
            result = value if line.term[1:] == (sp.true, ()) else result
        reasons = (write.under("", reason) for reason in _reasons(line, x, write))
        return [write.equation(name, operation, *sides, result), *reasons]
    lines = [write.equation(name, operation)]

    def words(line: Line) -> str:
        return _WORDS.place(line.states, _region(line, x))

    for _, alike in groupby(shown, lambda line: re.sub("(?<=[<>])=", "", words(line))):
        group = [*alike]  # These differ at most in their borders, so the least region is named.
        least = min(group, key=lambda line: len(words(line)))
        place = write.place(least.states, _region(least, x))
        rows = [
            row
            for line in group
            for row in (write.equation(*_sides(line, step, write)), *_reasons(line, x, write))
        ]
        if place and rows[1:]:
            lines += [
                write.under("", place + write.words(":")),
                *(write.under("", write.under("", r)) for r in rows),
            ]
        else:
            lines += [write.under(place, row) for row in rows]
    parts = [line.value for line in work if not (line.states or line.term.deltas)]
    is_sum = len(parts) == len(work) <= _FEW_TERMS and all(part.is_Rational for part in parts)
    is_sum &= all(line.term.condition is sp.true for line in work)
    added = [write.joined([*map(write.atom, parts)])] * is_sum
    return [*lines, *write.more(len(work) - len(shown)), write.equation(name, *added, result)]


def _inside(line: Line, x: sp.Symbol) -> Boolean:
    """Where the integrand of a line is taken."""
    ends = ((sp.Gt, line.low), (sp.Lt, line.high)) if isinstance(line, Between) else ()
    bounds = (kind(x, end, evaluate=False) for kind, end in ends if not end.is_infinite)
    return sp.And(line.term.condition, *bounds)


def _position(x: sp.Symbol, work: Sequence[Line], line: Line) -> tuple[object, ...]:
    """A key that lists the regions from left to right, and the ranges of x in each likewise."""
    first = next(index for index, other in enumerate(work) if other.states == line.states)
    region = _region(line, x)
    deltas = line.term.deltas[isinstance(line, Sifting) :]
    *masses, point = from_the_left(RegionTerm(line.value, region, deltas))
    place, inside = str(region).replace("=", ""), inner_point(_inside(line, x)).get(x, 0)
    return first, *masses, place != "True", point, place, isinstance(line, Sifting), inside


def _range(step: "Step", x: str) -> tuple[sp.Expr, ...]:
    """The limits of an integral of MoPs that has no working to show them."""
    spans = []
    for value in step.inputs.values():
        rows = as_cases(value).rows.values()
        if rows and all(x in getattr(row, "names", ()) for row in rows):
            lows, highs = zip(*(row.bounds[row.names.index(x)] for row in rows), strict=True)
            spans.append((sp.Min(*lows), sp.Max(*highs)))
    if not spans:
        return ()
    return sp.Max(*(low for low, _ in spans)), sp.Min(*(high for _, high in spans))


def _sides(line: Line, step: "Step", write: TextNotation) -> list[str]:
    """The equal sides of one line of working. The last is its value."""
    x, (integrand, condition, deltas) = sp.Symbol(str(step.variable)), line.term
    carried = deltas[isinstance(line, Sifting) :]
    value = write.term(RegionTerm(line.value, condition, carried))
    if not (isinstance(line, CompletedSquare) and integrand.is_Mul):
        integrand = write.tidy(integrand, _inside(line, x))
    if isinstance(line, Between):
        ends = line.low, line.high
        if not (write.full or is_short(line.antiderivative, _LONGEST)):
            is_plain = is_short(integrand, _LONGEST // 2)
            inside = write.factor(integrand) if is_plain else write.product(step.inputs)
            return [write.operator("integral", [x.name], inside, ends), value]
        moving = line.antiderivative.as_independent(x, as_Add=True)[1]
        moving = line.antiderivative if moving.has(sp.erfc) else moving  # Its 1 is part of Φ.
        primitive = write.atom(write.tidy(moving, _inside(line, x)))
        sides = [write.operator("integral", [x.name], write.factor(integrand), ends)]
        sides += [write.bracket(primitive, *ends)] * integrand.has(x)
    elif isinstance(line, CompletedSquare):
        sides = [write.operator("integral", [x.name], write.factor(integrand), (-sp.oo, sp.oo))]
    else:
        spike = write.term(RegionTerm(integrand, _inside(line, x), deltas[:1]))
        at_root = write.at_value(write.atom(integrand), write.setting(x.name, line.root))
        factors = [at_root if integrand.has(x) else write.factor(integrand)]
        factors += [write.jacobian(sp.diff(deltas[0], x))] * (line.jacobian != 1)
        sides = [write.operator("integral", [x.name], spike)]
        sides += [write.times.join(factors)] * (line.jacobian != 1 or integrand.has(x))
    return [*(write.times.join([*map(write.delta, carried), side]) for side in sides), value]


def _region(line: Line, x: sp.Symbol) -> Boolean:
    """Where a line holds, in the variables that remain."""
    condition = line.term.condition
    return condition.xreplace({x: line.root}) if isinstance(line, Sifting) else condition


def _reasons(line: Line, x: sp.Symbol, write: TextNotation) -> list[str]:
    return [*_square(line, x.name, write), *_euler(line, x, write)]


def _euler(line: Line, x: sp.Symbol, write: TextNotation) -> list[str]:
    """The beta or gamma integral, which is the short way where an antiderivative is long.

    ∫ xᵃ (1 - x)ᵇ dx = a! b! / (a + b + 1)! from 0 to 1, and ∫ xᵃ exp(-r x) dx = a! / rᵃ⁺¹ from 0.
    """
    if not (isinstance(line, Between) and line.low == 0 and line.high in (1, sp.oo)):
        return []
    integrand = write.tidy(line.term.value, _inside(line, x))
    powers, rate = integrand.as_powers_dict(), -exponent_of(integrand).diff(x)
    a, b = sp.S(powers.get(x, 0)), sp.S(powers.get(1 - x, 0))
    is_beta = line.high == 1
    if not (a.is_Integer and b.is_Integer and min(a, b if is_beta else a) > 1):
        return []
    kernel = x**a * ((1 - x) ** b if is_beta else sp.exp(-rate * x))
    if rate.has(x) or (
        scale := sp.powsimp(integrand / kernel, deep=True).replace(
            sp.exp, lambda e: sp.exp(e.expand())
        )
    ).has(x):
        return []
    if is_beta:
        share = write.fraction(f"{a}!{write.times}{b}!", f"{a + b + 1}!")
    else:
        share = write.fraction(f"{a}!", write.atom(sp.Pow(rate, a + 1, evaluate=False)))
    words = write.words(f"or, as a {'beta' if is_beta else 'gamma'} integral")
    scaled = write.times.join([*[write.factor(write.tidy(scale))] * (scale != 1), share])
    return [write.after(words, write.equation(scaled, write.atom(write.tidy(line.value))))]


def _square(line: Line, name: str, write: TextNotation) -> list[str]:
    """The exponent with its square completed, unless it is written so already."""
    if not isinstance(line, CompletedSquare):
        return []
    exponent = exponent_of(sp.Add.make_args(line.term.value)[0])
    moving = [t for t in sp.Add.make_args(exponent) if name in map(str, t.free_symbols)]
    if len(moving) < 2:
        return []
    x = next(symbol for symbol in exponent.free_symbols if symbol.name == name)
    rest = sp.factor(sp.Add(*moving).xreplace({x: line.mean}))
    sides = write.atom(sp.Add(*moving)), write.square(x, line.mean, line.variance, rest)
    return [write.after(write.words("by completing the square"), write.equation(*sides))]


def answer_lines(step: "Step", write: TextNotation) -> list[str]:
    """What is worth saying of a posterior: its name, or its point masses."""
    variables, lines = step.details.get("variables", ()), []
    if laws := step.details.get("laws"):
        names = [write.name(f"w{index}") for index in range(1, len(laws) + 1)] if laws[1:] else []
        parts = [write.times.join([*names[i : i + 1], write.law(w)]) for i, w in enumerate(laws)]
        lines.append(write.words("This is") + write.space + " + ".join(parts))
        for name, weight in zip(names, (write.tidy(law.weight) for law in laws), strict=False):
            lines.append(write.under("", f"{name} = {write.atom(weight)}{write.rounded(weight)}"))
    terms = step.result.terms if isinstance(step.result, Terms) else ()
    for value, condition, deltas in sorted((t for t in terms if t.deltas), key=from_the_left):
        if len(deltas) == len(variables) == 1 and condition is sp.true:
            point = {variables[0]: sp.Symbol(variables[0]) - deltas[0]}
            mass = (
                write.words("There is a point mass of")
                + write.space
                + write.atom(write.tidy(value))
            )
            lines.append(mass + write.given + write.settings(point))
    return lines[: write.most_rows]
