"""Distributions whose density lies outside the algebra, found from a transform that lies inside.

The density of Y = X² is 1/(2√y), but P(Y ≤ y) is an ordinary question with a parameter y. In the
same way, the probabilities of a count are the coefficients of E[zᴷ].
"""

import copy
from collections.abc import Iterator
from itertools import count

import sympy as sp

from symmop.core.cdf import end_value
from symmop.core.errors import quoted
from symmop.core.forms import factored
from symmop.core.piecewise import indicator
from symmop.core.tidying import tidied
from symmop.inference.regions.parameters import assumptions_of, parameters_of
from symmop.inference.regions.query import joint
from symmop.inference.regions.summation import total
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence
from symmop.regions.closed_form import NoClosedForm
from symmop.regions.function import WAY_OUT, RegionFunction
from symmop.regions.polyhedra import Polyhedron, bounds_of, contains, is_flat
from symmop.regions.ratios import divide, in_symbols, quotient
from symmop.regions.reading import indicator_of, possible_values, sign_cases
from symmop.regions.rows import solve
from symmop.regions.writing import cases_in


def cdf_pieces(
    dag: Dag, name: str, evidence: Evidence, mass: RegionFunction
) -> list[tuple[sp.Expr, sp.Expr, sp.Expr]]:
    """(low, high, P(Y ≤ y | evidence)) from left to right, where `mass` is that of the evidence."""
    own, y = sp.Symbol(name), new_symbol(dag, evidence, name.lower() if name.isalnum() else "y")
    try:
        below = total(joint(dag, evidence, weight=indicator(own <= y)))
    except NoClosedForm:
        raise NoClosedForm(
            f"the density of {quoted(name)} has no exact form here: its formula is not linear, "
            "nor a function of one variable with an inverse and a cdf in closed form; ask "
            f"expect() for its moments, or {WAY_OUT}"
        ) from None
    cdf = in_symbols(divide(below, mass), [y.name])
    allowed = indicator_of(assumptions_of(dag, evidence), ()) * possible_values(cdf.coordinates)
    for symbol in (symbol for symbol in cdf.symbols if not symbol.has(y)):
        if len((narrower := allowed * sign_cases(symbol)).terms) == 1:  # as a > 0 makes a² > 0
            allowed = narrower
    cdf = (cdf * allowed).disjoint()
    known = frozenset.intersection(*(r.inequalities for r in allowed.on(cdf.coordinates).terms))
    too_vague = NoClosedForm(
        f"the pieces of the density of {quoted(name)} depend on the parameters; "
        f'assume more of them, or ask prob("{name} <= {y}")'
    )
    column, found = cdf.coordinates.index(y.name), []
    for value, _, _, (cell, _) in cases_in(cdf):
        if is_flat(cell):
            continue
        lowers, uppers, rest = bounds_of(cell, column)
        sides = [
            [solve(r, column, cdf.ring).as_expr(*cdf.symbols) for r, _ in side]
            for side in (lowers, uppers)
        ]
        is_vague = any(side[1:] and sp.Tuple(*side).free_symbols for side in sides)
        if is_vague or not contains(rest, known):
            raise too_vague
        ends = sp.Max(-sp.oo, *sides[0]), sp.Min(sp.oo, *sides[1])
        found.append((cell, frozenset(lowers), (*ends, tidied(value).xreplace({y: own}))))

    def cells_below(lowers: Polyhedron) -> int:
        return sum(is_flat(cell | lowers) for cell, _, _ in found)

    pieces = [piece for *_, piece in sorted(found, key=lambda entry: cells_below(entry[1]))]
    symbols = sp.Tuple(*pieces).free_symbols - {own}
    signed = {s: sp.Dummy(positive=True) for s in symbols if not allowed * indicator_of(s <= 0, ())}
    for before, (low, _, after) in zip([sp.S.Zero, *(p[2] for p in pieces)], pieces, strict=False):
        if symbols and low.is_finite is not False:  # A jump of unknown size would pass for none.
            jump = end_value((after - before).xreplace(signed), own, low.xreplace(signed), "+")
            if sp.simplify(jump) != 0:
                raise too_vague
    return pieces


def pmf_formula(dag: Dag, name: str, evidence: Evidence, mass: RegionFunction) -> sp.Expr:
    """P(K = k | evidence) for k = 0, 1, 2, ..., as a formula in the variable's own symbol."""
    k, z = sp.Symbol(name), new_symbol(dag, evidence, "z")
    dag = copy.copy(dag)
    dag.assumptions &= (z > 0) & (z < 1)
    # Bounds on the count itself only cut the formula off. Summed, they cost a case for each value.
    others = {other: value for other, value in evidence.items() if other != name}
    top = total(joint(dag, others, weight=z**k))
    generating = quotient(top, mass, assumptions_of(dag, evidence))
    if isinstance(generating, sp.Piecewise) and len(generating.args) == 1:
        generating = generating.args[0][0]  # The evidence is impossible in the other cases.
    general, first = sp.S.Zero, sp.S.Zero
    for term in _simple_terms(generating, z):
        if term.is_polynomial(z):
            first += term
        elif (coefficient := _coefficient(term, z, k)) is not None:
            general += coefficient
        else:
            raise NoClosedForm(
                f"{quoted(name)} depends on a count, and its distribution has no one formula; "
                f'ask prob("{name} <= 2") or expect("{name}"), or {WAY_OUT}'
            )
    extra = sp.Poly(first, z).terms() if first else []
    cases = [(tidied(general.subs(k, j) + more), sp.Eq(k, j)) for (j,), more in reversed(extra)]
    formula = sp.Piecewise(*cases, (sp.powsimp(sp.factor_terms(general)), True))
    if name not in evidence:
        return formula
    bounds = sp.And.make_args(evidence[name].as_relational(k))
    ends = (bound for bound in bounds if not bound.has(sp.oo, -sp.oo))
    return sp.piecewise_fold(sp.Piecewise((formula, sp.And(*ends)), (0, True)))


def _simple_terms(formula: sp.Expr, z: sp.Symbol) -> Iterator[sp.Expr]:
    """A formula as a sum of partial fractions, and of powers times exponentials."""
    if formula.is_rational_function(z):
        yield from sp.Add.make_args(sp.apart(formula, z))
    else:
        yield from sp.Add.make_args(sp.expand(formula))


def _coefficient(term: sp.Expr, z: sp.Symbol, k: sp.Symbol) -> sp.Expr | None:
    """The coefficient of zᵏ in c zʲ exp(a z) or in c / (b - z)ⁿ; `None` for any other term."""
    scale, rest = factored(term).as_independent(z, as_Add=False)
    base, power = rest.as_base_exp()
    if power.is_Integer and power < 0 and not base.diff(z).has(z) and base.subs(z, 0) != 0:
        at_zero, ways = base.subs(z, 0), sp.prod(k + j for j in range(1, -power))
        ratio = sp.factor(-base.diff(z) / at_zero)
        return scale * at_zero**power * ways / sp.factorial(-power - 1) * ratio**k
    powers = sp.Mul(*(factor for factor in sp.Mul.make_args(rest) if factor.as_base_exp()[0] == z))
    j, rate = sp.S(powers.as_powers_dict()[z]), sp.cancel((rest / powers).diff(z) / (rest / powers))
    if not j.is_Integer or j < 0 or rate == 0 or rate.has(z) or term.has(sp.Piecewise):
        return None
    falling = sp.prod(k - i for i in range(j))
    return scale * (rest / powers).subs(z, 0) * falling * rate ** (k - j) / sp.factorial(k)


def new_symbol(dag: Dag, evidence: Evidence, name: str) -> sp.Symbol:
    """A symbol that is neither a variable nor a parameter."""
    taken = {*dag.variables, *parameters_of(dag, evidence)}
    return sp.Symbol(next(n for size in count() if (n := name + "_" * size) not in taken))
