"""What the formula of a written node shows about how it can enter a query."""

from collections.abc import Collection

import sympy as sp

from symmop.core.piecewise import KINKS
from symmop.nodes.laws import CountLaw, FiniteLaw, LaplaceLaw, Law, NormalLaw
from symmop.nodes.node import Node
from symmop.nodes.normal import Normal
from symmop.nodes.written import Written
from symmop.regions.monotone import T


def takes_a_limit(node: Node) -> bool:
    """Whether a node may lack a density at a point, so that evidence on it means a limit."""

    def has_density(formula: sp.Expr) -> bool:
        if isinstance(formula, sp.Piecewise):
            return all(has_density(value) for value, _ in formula.args)
        if (noise := noise_in(formula)) and noise[1] != formula:
            return isinstance(noise[1], NormalLaw | LaplaceLaw)  # These have no borders.
        return isinstance(formula, Law) and formula.owns_borders

    if isinstance(node, Normal):
        return any(row is not None and row.variance == 0 for row in node.rows.values())
    return isinstance(node, Written) and not node.states and not has_density(node.definition)


def count_law(node: Node, discrete: Collection[str]) -> CountLaw | None:
    """The law of a node that is one count. Cases on states become cases in its parameters."""
    formula = node.definition if isinstance(node, Written) else sp.S.Zero
    cases = formula.args if isinstance(formula, sp.Piecewise) else [(formula, sp.true)]
    laws, conditions = zip(*cases, strict=True)
    if not isinstance(laws[0], CountLaw) or any(law.func is not laws[0].func for law in laws):
        return None
    columns = zip(*(law.parameters for law in laws), strict=True)
    parameters = sp.Tuple(*(sp.Piecewise(*zip(c, conditions, strict=True)) for c in columns))
    is_by_states = {symbol.name for symbol in sp.Tuple(*conditions).free_symbols} <= {*discrete}
    return laws[0].func(*parameters, 0) if is_by_states and not parameters.has(Law) else None


def is_bent(formula: sp.Expr, variables: Collection[str], discrete: Collection[str]) -> bool:
    """Whether a formula is not piecewise linear with rational slopes, once states are put in."""

    def moves(part: sp.Expr) -> bool:
        names = (symbol.name for symbol in part.free_symbols)
        return part.has(Law) or any(n in variables and n not in discrete for n in names)

    def bends(part: sp.Expr) -> bool:
        if part.is_Atom or isinstance(part, Law) or not moves(part):
            return False
        if isinstance(part, sp.Piecewise):
            return any(bends(value) for value, _ in part.args)
        if not part.is_Mul:
            return not (part.is_Add or isinstance(part, KINKS)) or any(map(bends, part.args))
        first, *others = filter(moves, part.args)
        slopes = (factor for factor in part.args if factor != first and not factor.is_Rational)
        symbols = ({symbol.name for symbol in slope.free_symbols} for slope in slopes)
        return bool(others) or bends(first) or not all(s and s <= {*discrete} for s in symbols)

    return bends(formula)


def by_values(formula: sp.Expr) -> sp.Expr:
    """A product such as X · Bernoulli(p) as one case for each value of the draw, each linear."""
    for product in sorted(formula.atoms(sp.Mul), key=sp.default_sort_key):
        for law in (factor for factor in product.args if isinstance(factor, FiniteLaw)):
            if not (product / law).is_number:
                cases = [(product.xreplace({law: v}), sp.Eq(law, v)) for v in law.masses]
                listed = sp.Piecewise(*cases[:-1], (cases[-1][0], True), evaluate=False)
                return by_values(formula.xreplace({product: listed}))
    return formula


def may_make_atoms(node: Node) -> bool:
    """Whether a continuous variable at or below this node may owe it a point mass."""
    if not isinstance(node, Written):
        return takes_a_limit(node)
    laws = node.definition.atoms(Law)
    is_discrete = any(
        isinstance(law, CountLaw) or (not law.owns_borders and law.density(T).has(sp.DiracDelta))
        for law in laws
    )
    return (
        is_discrete
        or bool(node.discrete_parents)
        or (not isinstance(node.definition, Law) and node.definition.has(*KINKS))
    )


def noise_in(formula: sp.Expr) -> tuple[sp.Rational, Law, sp.Expr] | None:
    """A formula as scale · draw + rest, whose density is that of the draw, moved and stretched."""
    for term in reversed(sp.Add.make_args(formula)):
        scale, law = term.as_coeff_Mul(rational=True)
        if isinstance(law, Law) and not isinstance(law, CountLaw):
            return None if (formula - term).has(law) else (scale, law, formula - term)
    return None
