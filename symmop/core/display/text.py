"""Expressions as plain text, with long numbers and long sums abbreviated."""

import sympy as sp
from sympy.printing.printer import Printer
from sympy.printing.str import StrPrinter

from symmop.core.digits import digit_count, integer_text

SHORT_NUMBER = 14  # digits above and below the bar that a fraction may show
SHORT_SUM = 12  # terms that a sum or a maximum may show
_OVER_ROOT_PI = 1 / sp.sqrt(sp.pi)


class Literal(sp.Symbol):
    """Digits or dots that stand in a displayed expression. Printers show them as they are."""


class Coefficient(sp.Symbol):
    """A small letter that stands before the capitals in its product, as in λX."""


class MultipleOfPi(Literal):
    """2π or the like as one factor, which SymPy would otherwise take apart under a root."""


def display_form(expr: sp.Basic, full: bool = False) -> sp.Basic:
    """An expression to print in place of ``expr``, with long numbers and long sums cut short.

    With ``full`` nothing is cut, and numbers too long for Python's ``str`` become `Literal` digits.
    """
    if expr.is_Rational:
        return _display_number(expr, full)
    if not expr.args or isinstance(expr, sp.Poly | sp.Derivative):
        return expr
    if isinstance(expr, sp.CRootOf):
        plain = display_form(expr.expr, full) == expr.expr
        return expr if plain else expr.evalf(30 if full else 6)
    if expr.is_Mul and _OVER_ROOT_PI in expr.args and not _has_long_root(expr):
        return _under_one_root(expr, full)
    if expr.is_Pow and expr.exp == sp.S.Half and expr.base.as_numer_denom()[0] == 1:
        return 1 / sp.sqrt(display_form(1 / expr.base, full))
    args = list(expr.args)
    if expr.is_Mul and len(args) == 2 and args[0].is_Pow and _is_all_minus(args[1]):
        return sp.Mul(-1, display_form(args[0], full), display_form(-args[1], full))
    is_list = isinstance(expr, sp.Add | sp.Max | sp.Min)
    if is_list and not full and len(args) > SHORT_SUM:
        kept = [display_form(arg) for arg in args[:4]]
        return expr.func(*kept, Literal(f"… ({len(args) - 4} more terms)"), evaluate=False)
    parts = [display_form(arg, full) for arg in args]
    bases = (arg.as_base_exp()[0] for arg in args if expr.is_Mul)
    letters = [base for base in bases if type(base) is sp.Symbol]
    if any(letter.name[0].isupper() for letter in letters):
        first = {letter: Coefficient(letter.name) for letter in letters if letter.name[0].islower()}
        parts = [p.xreplace(first) if p.as_base_exp()[0] in first else p for p in parts]
    if parts == args:
        return expr
    is_scaled_sum = expr.is_Mul and len(parts) == 2 and parts[1].is_Add
    if is_scaled_sum or isinstance(expr, sp.Max | sp.Min | sp.Piecewise | sp.Rel | sp.exp):
        return expr.func(*parts, evaluate=False)
    shown = expr.func(*parts)
    # Rounded terms that merge may cancel, and leave no true digit.
    has_merged = expr.is_Add and len(sp.Add.make_args(shown)) < len(args)
    return expr.evalf(6) if has_merged and expr.is_number else shown


def _is_all_minus(expr: sp.Expr) -> bool:
    return expr.is_Add and all(term.could_extract_minus_sign() for term in expr.args)


def _has_long_root(product: sp.Mul) -> bool:
    return any(f.is_Pow and f.base.is_Rational and f.base > 10**9 for f in product.args)


def _under_one_root(product: sp.Mul, full: bool) -> sp.Expr:
    """A product with √π below the bar, where its other roots join it, as in 1/√(2πv)."""
    roots, rest = sp.sift(product.args, lambda f: f.is_Pow and abs(f.exp) == sp.S.Half, binary=True)
    under = [root.base ** (-2 * root.exp) for root in roots if root != _OVER_ROOT_PI]
    number, symbols = (sp.Mul(*p) for p in sp.sift(under, lambda f: f.is_Rational, binary=True))
    scale = display_form(sp.Mul(number.q, *rest), full)
    pi = MultipleOfPi(f"{number.p * number.q}*pi".removeprefix("1*"))
    return scale / sp.sqrt(pi * display_form(symbols, full))


def _display_number(number: sp.Rational, full: bool) -> sp.Expr:
    length = digit_count(number.p) + digit_count(number.q)
    if not full:
        # Float(number) would write all the digits of an integer out first.
        return number if length <= SHORT_NUMBER + 2 else number.evalf(6)
    if length < 4000:
        return number
    top = Literal(integer_text(abs(number.p))) * (1 if number.p > 0 else -1)
    return top if number.q == 1 else top / Literal(integer_text(number.q))


def plain_name(name: str) -> str:
    """A name or state on one line, with no character that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in name)


def rounded_parts(number: sp.Float) -> tuple[str, str]:
    """The six leading digits of a rounded number, and its power of ten, if it needs one."""
    mantissa, _, power = sp.sstr(sp.Float(number, 6), min=-4, max=6, full_prec=False).partition("e")
    # Beside a power of ten, "5…" would hide that five zeros follow.
    if mantissa.endswith(".0"):
        mantissa = mantissa + "0000" if power else mantissa.removesuffix(".0")
    return mantissa, power.lstrip("+")


class DotsLast(Printer):
    """A printer that puts the dots of an abbreviated sum at its end.

    It also starts a sum with a positive term, as in θ - μ, unless its powers set the order.
    """

    def _print_Add(self, expr: sp.Add, order: str | None = None) -> str:
        dots = [arg for arg in expr.args if isinstance(arg, Literal) and arg.name[0] == "…"]
        is_by_powers = len(expr.args) > 2 and expr.is_polynomial() and expr.has(sp.Pow)
        if not dots and order is None and not is_by_powers:
            terms = expr.as_ordered_terms()
            first = next((t for t in terms if not t.could_extract_minus_sign()), terms[0])
            if first != terms[0]:
                terms.remove(first)
                expr, order = sp.Add(first, *terms, evaluate=False), "none"
        if not dots:
            return str(super()._print_Add(expr, order))
        kept = sp.Add(*(arg for arg in expr.args if arg not in dots), evaluate=False)
        return f"{self._print(kept)} + {self._print(dots[0])}"


class _TextPrinter(DotsLast, StrPrinter):
    def _print_Symbol(self, expr: sp.Symbol) -> str:
        name = plain_name(expr.name)
        return name if name.isidentifier() else f"`{name}`"

    def _print_Pow(self, expr: sp.Pow, rational: bool = False) -> str:
        is_inverse = expr.exp.is_Integer and expr.exp < -1
        return f"1/{self._print(1 / expr)}" if is_inverse else str(super()._print_Pow(expr))

    def _print_Str(self, expr: sp.core.symbol.Str) -> str:
        return repr(expr.name)

    def _print_Literal(self, expr: Literal) -> str:
        return str(expr.name)

    def _print_Float(self, expr: sp.Float) -> str:
        mantissa, power = rounded_parts(expr)
        return f"{mantissa}…e{power}" if power else f"{mantissa}…"


def text(value: sp.Basic | float | str, full: bool = False) -> str:
    """A value as text. Long numbers become six digits and dots, unless ``full``.

    >>> text(sp.Rational(1, 3)), text(sp.Rational(10**5000 + 1, 3 * 10**5000))
    ('1/3', '0.333333…')
    """
    if isinstance(value, str):
        return plain_name(value)
    if not isinstance(value, sp.Basic):
        return repr(float(value)) if full else f"{value:.6g}"
    expr = value.as_expr() if isinstance(value, sp.Poly) else value
    return str(_TextPrinter().doprint(display_form(expr, full)))
