import random

import pytest
import sympy as sp

from symmop.core.display.conditions import condition_text
from symmop.core.display.text import text
from symmop.core.parsing.formula import parse
from symmop.core.tidying import tidied

x, y, p = sp.symbols("x y p")


@pytest.mark.parametrize(
    ("value", "known", "shown"),
    [
        (168 * x**7 - 336 * x**6 + 168 * x**5, (x > 0) & (x < 1), "168*x**5*(1 - x)**2"),
        (-3 * (y**2 - 6 * y + 5) / 32, (y > 1) & (y < 5), "3*(5 - y)*(y - 1)/32"),
        ((x * p - x) / (x * p - x - y), sp.true, "x*(1 - p)/(x - p*x + y)"),
        (1 / (6 / (7 * sp.E) + 1), sp.true, "7*E/(6 + 7*E)"),
        (sp.sqrt(y**2) * x, y > 0, "x*y"),
    ],
)
def test_it_is_left_as_a_textbook_would(value, known, shown):
    assert text(tidied(value, known)) == shown


def test_neither_tidying_nor_printing_changes_a_value():
    rng = random.Random(0)
    parts = [x - 1, 2 - y, -x - y, x * y - 3, sp.exp(-x - x * y), sp.exp(x - x**2), 1 - sp.exp(-y)]
    parts += [sp.sqrt(y + 1), sp.sqrt(1 / y), 1 / sp.sqrt(sp.pi), sp.sqrt(6), sp.Rational(-3, 4)]
    point = {x: sp.Rational(3, 7), y: sp.Rational(11, 5)}
    for _ in range(25):
        value = sp.Mul(*(part ** rng.choice([-1, 1, 1, 2]) for part in rng.sample(parts, 4)))
        value += rng.choice([0, 0, *parts])
        short = tidied(value, rng.choice([sp.true, (x > 0) & (x < y), y > 2]))
        read = parse(text(short, full=True).replace("E", "e"))
        at = {symbol: point[sp.Symbol(symbol.name)] for symbol in read.free_symbols}
        assert float(read.xreplace(at)) == pytest.approx(float(value.xreplace(point)))


def test_inequalities_are_chained_through_variables_only():
    assert condition_text((y > 0) & (y < x) & (x <= 1)) == "0 < y < x <= 1"
    assert condition_text((x < 1) & (y > 1)) == "y > 1, x < 1"
