"""A formula as a textbook would leave it. Answers, densities and derivations all end here."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from symmop.core.forms import expanded, factored, is_worth_rewriting, shortest_form
from symmop.core.intervals import decide_sign

Point = dict[sp.Expr, sp.Rational]

_TINY = 5  # parts of a number, as in 1/(e - 1)
_FEW_CASES = 3  # of the parameters, which are worth joining into one list of cases
_SWEEPS = 3


@lru_cache(1024)
def tidied(value: sp.Expr, known: Boolean = sp.true, is_printed: bool = False) -> sp.Expr:
    """The same value in its shortest form, with factors that are positive where `known` holds.

    SymPy would print (b - a)² as (-a + b)². So such a square is (a - b)², unless it `is_printed`
    by our own printers.

    >>> x, a, b = sp.symbols("x a b")
    >>> tidied(a / (a - b) - x / (a - b), (a < x) & (x < b))
    (-a + x)/(-a + b)
    >>> tidied(x**3 - 2 * x**2 + x, (x > 0) & (x < 1)), tidied(4 * x - 4 * x**3)
    (x*(1 - x)**2, 4*x*(1 - x**2))
    """
    if value.is_Atom or _is_plain_number(value):
        return value
    value = with_signs(value, known)
    if value.has(sp.Piecewise):
        return _by_cases(value, known)
    if not is_worth_rewriting(value):
        return value
    forms = dict.fromkeys(map(_one_exponential, _forms(with_squares(value))))
    return min((_turned(form, inner_point(known), is_printed) for form in forms), key=_length)


def _is_plain_number(value: sp.Expr) -> bool:
    terms = (term.as_coeff_Mul()[1] for term in sp.Add.make_args(value))
    is_sum = all(term == 1 or isinstance(term, sp.exp) for term in terms)
    return value.is_number and (is_sum or len([*sp.preorder_traversal(value)]) <= _TINY)


def with_signs(value: sp.Expr, known: Boolean) -> sp.Expr:
    """A value that uses what is known to be positive, so that √(s²) is s."""
    if known is sp.true:
        return value
    roots = (part for part in value.atoms(sp.Pow, sp.Abs) if not part.as_base_exp()[1].is_Integer)
    under = sp.Tuple(*roots, *value.atoms(sp.Abs)).atoms(sp.Symbol, sp.Add)
    facts = (fact for fact in sp.And.make_args(known) if isinstance(fact, sp.Lt | sp.Gt))
    gaps = {sp.Dummy(positive=True): fact.gts - fact.lts for fact in facts}
    signed = {way * gap: way * name for name, gap in gaps.items() for way in (1, -1)}
    return value.xreplace({part: signed[part] for part in under & signed.keys()}).xreplace(gaps)


def _by_cases(value: sp.Expr, known: Boolean) -> sp.Expr:
    conditions = {holds for part in value.atoms(sp.Piecewise) for _, holds in part.args}
    if not value.is_Piecewise and len(conditions) <= _FEW_CASES:
        value = sp.piecewise_fold(value)
    if not value.is_Piecewise or any(isinstance(holds, sp.Eq) for holds in conditions):
        value = shortest_form(value)  # The general formula may cover the case λ = μ.
    if not value.is_Piecewise:
        return value if value.has(sp.Piecewise) else tidied(value, known)
    return sp.Piecewise(
        *((tidied(v, known & when), when) for v, when in value.args), evaluate=False
    )


def _forms(value: sp.Expr) -> Iterator[sp.Expr]:
    """Ways to write a value, the preferred ones first."""
    if value.has(sp.erfc) and all((abs(f.args[0]) < 2) is sp.true for f in value.atoms(sp.erfc)):
        value = min(value, value.rewrite(sp.erf), key=lambda v: sp.count_ops(sp.together(v)))
    lowest = factored(value)
    whole = expanded(lowest)
    yield lowest
    if lowest.is_Mul and lowest.free_symbols and lowest.is_polynomial():
        yield sp.factor_terms(whole)
    yield from (whole, value)
    if value.has(sp.erf, sp.erfc):
        yield sp.factor_terms(sp.together(min(lowest, whole, value, key=sp.count_ops)))
        yield from _divided_out(value)


def _length(formula: sp.Expr) -> int:
    """Its operations, and more for each exponential and for each fraction below a bar."""
    sums = (p.base for p in formula.atoms(sp.Pow) if p.exp.is_negative and p.base.is_Add)
    fractions = [term for below in sums for term in below.args if term.as_numer_denom()[1] != 1]
    return int(sp.count_ops(formula)) + 2 * len([*formula.atoms(sp.exp), *fractions])


def _one_exponential(formula: sp.Expr) -> sp.Expr:
    """A formula with the exponentials of each product joined."""
    if not (formula.is_Add or formula.is_Mul) or not formula.has(sp.exp):
        return formula
    parts = [*map(_one_exponential, formula.args)]
    powers = [p for p in parts if formula.is_Mul and p.as_base_exp()[0] is sp.E]
    if powers[1:]:
        joined = sp.exp(sp.Add(*(power.as_base_exp()[1] for power in powers)))
        parts = [joined, *(part for part in parts if part not in powers)]
    return formula if (*parts,) == formula.args else formula.func(*parts)


def with_squares(value: sp.Expr) -> sp.Expr:
    """Each exponent with its square completed in one symbol after another, or as -(λ + μ) x."""

    def rewritten(exponent: sp.Expr) -> sp.Expr:
        if not exponent.is_Add or any(power.base.is_Add for power in exponent.atoms(sp.Pow)):
            return exponent
        squares = sp.S.Zero
        for x in sorted(exponent.free_symbols, key=str, reverse=True):
            poly = exponent.as_poly(x)
            if poly is not None and poly.degree() == 2 and poly.LC().is_number:
                a, b, c = poly.all_coeffs()
                squares += a * (x + sp.expand(b / (2 * a))) ** 2
                exponent = sp.expand(c - b**2 / (4 * a))
        common = sp.factor_terms(exponent)
        is_product = squares == 0 and common.is_Mul and common.as_coeff_Mul()[1].is_Mul
        is_product = is_product and not common.has(sp.Pow)
        return common if is_product else squares + exponent

    return value.xreplace({e: sp.exp(rewritten(e.exp)) for e in value.atoms(sp.exp)})


def _turned(product: sp.Expr, point: Point, is_printed: bool) -> sp.Expr:
    """A product with its negative sums turned round, and with no minus in front of a difference."""

    def is_negative(base: sp.Expr) -> bool:
        if base.is_number or base.free_symbols <= point.keys():
            return bool(base.xreplace(point).evalf(15).is_negative)
        minuses = [term for term in base.args if term.could_extract_minus_sign()]
        return 2 * len(minuses) > len(base.args) or (minuses == [-1] and base.is_polynomial())

    if not (product.is_Mul or product.is_Pow):
        return product
    scale, factors = product.as_coeff_mul()
    pairs = [factor.as_base_exp() for factor in factors]
    sums = [i for i, (base, power) in enumerate(pairs) if base.is_Add and power.is_Integer]
    squares = {i for i in sums if pairs[i][1].is_even and not is_printed}
    turned = {i for i in sums if is_negative(pairs[i][0])}
    turned ^= {i for i in squares if _starts_with_minus(pairs[i][0] * (-1 if i in turned else 1))}
    if (scale * sp.prod((-1) ** pairs[i][1] for i in turned)).is_negative:
        signs = ({t.could_extract_minus_sign() for t in pairs[i][0].args} for i in sums)
        mixed = [i for i, s in zip(sums, signs, strict=True) if len(s) > 1 and pairs[i][1].is_odd]
        # p (1 - p) rather than -p (p - 1), and above the bar rather than below it.
        mixed.sort(key=lambda i: (i not in turned, bool(pairs[i][1] < 0)))
        turned ^= {*mixed[:1]}
    if not turned:
        return product
    scale *= sp.prod((-1) ** pairs[i][1] for i in turned)
    parts = ((-pairs[i][0]) ** pairs[i][1] if i in turned else f for i, f in enumerate(factors))
    rest = sp.Mul(*parts)
    is_scaled_sum = rest.is_Add and abs(scale) != 1  # SymPy would multiply it out.
    return sp.Mul(scale, rest, evaluate=False) if is_scaled_sum else scale * rest


def _starts_with_minus(total: sp.Expr) -> bool:
    return bool(total.as_ordered_terms()[0].could_extract_minus_sign())


@lru_cache(1024)
def inner_point(known: Boolean) -> Point:
    """A point that should meet some linear inequalities. It decides only how a formula looks.

    Each symbol in turn moves to the middle of the range that the others leave it.
    """
    facts = (fact for fact in sp.And.make_args(known) if hasattr(fact, "gts"))
    gaps = [(fact.gts - fact.lts).as_coefficients_dict() for fact in facts]
    gaps = [gap for gap in gaps if all(t.is_Symbol or t == 1 for t in gap)]
    gaps = [gap for gap in gaps if all(c.is_Rational for c in gap.values())]
    point = dict.fromkeys(sorted({t for gap in gaps for t in gap} - {1}, key=str), sp.S.Half)
    for x in [*point] * _SWEEPS:
        lows, highs = list[sp.Rational](), list[sp.Rational]()
        for gap in (gap for gap in gaps if x in gap):
            root = point[x] - sum(c * point.get(t, 1) for t, c in gap.items()) / gap[x]
            (lows if gap[x] > 0 else highs).append(root)
        low = max(lows) if lows else min(highs) - 1
        point[x] = (low + min(highs, default=low + 1)) / 2
    return point


def _divided_out(value: sp.Expr) -> Iterator[sp.Expr]:
    """A value as a + b/Z + c/Z², where Z is a normal mass below the bar, as in μ + φ(μ)/Φ(μ)."""
    below = (p.base for p in value.atoms(sp.Pow) if p.exp.is_Integer and p.exp < 0)
    for base in sorted(below, key=sp.default_sort_key):
        for tail in sorted(base.atoms(sp.erf, sp.erfc), key=sp.default_sort_key)[:1]:
            z, (slope, rest) = sp.Dummy(), (base.coeff(tail), base.xreplace({tail: 0}))
            if slope == 0 or expanded(base - rest - slope * tail) != 0:
                continue
            others = expanded(rest / slope)
            sign = decide_sign(tail + others) or decide_sign(slope) or 1
            parts = defaultdict(list)
            in_z = value.xreplace({base: slope * sign * z}).xreplace({tail: sign * z - others})
            for term in sp.Add.make_args(expanded(in_z)):
                coefficient, power = term.as_independent(z, as_Add=False)
                parts[power].append(sp.powsimp(coefficient, combine="exp"))
            sums = (sp.factor_terms(sp.Add(*terms)) * power for power, terms in parts.items())
            yield sp.Add(*sums).xreplace({z: sign * (tail + others)})
            return
