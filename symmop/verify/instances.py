"""Whether a formula is a general one with numbers put in, as 10(0.3)(0.7) is np(1 − p)."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import islice, permutations, product

import sympy as sp

from symmop.core.errors import SymmopError
from symmop.verify.brackets import outside_brackets, split

_MOST_TRIES = 1500
_MOST_PIECES = 40
_CUTS = (r"(?<=[^-+*/^(])[-+−]", r"[*×·]|(?<=\))\s*(?=[\w(])|(?<=[\d])\s*(?=\()", "/", r"\^")


def is_an_instance(
    general: sp.Expr, letters: Collection[sp.Symbol], text: str, read: Callable[[str], sp.Expr]
) -> bool:
    """Whether some pieces of a text, put in for the letters, give the text's value."""
    values, target = [], read(text)
    for piece in islice(_pieces(text), _MOST_PIECES):
        with suppress(SymmopError):
            values.append(read(piece))
    has_squares = any(power.exp == 2 and power.base in letters for power in general.atoms(sp.Pow))
    pieces = values + [sp.sqrt(v) for v in values if has_squares and v.is_Rational and v > 0]
    pieces += [-value for value in values if "-" in text]
    pieces = [p for i, p in enumerate(pieces) if pieces[:i].count(p) < 2]
    wholes = [p for p in pieces if p.is_Integer and p >= 0]

    def merged(*factors: sp.Expr) -> sp.Expr:
        once = [f for f in factors if f in letters and general.count(f) == 1]
        return sp.Mul(*(f for f in factors if f not in once[1:]))

    # A product such as P(B | A) P(A) may be given as one number.
    for formula, some in product((general.replace(sp.Mul, merged), general), (wholes, pieces)):
        used = [letter for letter in letters if formula.has(letter)]
        tries = islice(
            dict.fromkeys(islice(permutations(some, len(used)), 10 * _MOST_TRIES)), _MOST_TRIES
        )
        values_of = (formula.xreplace(dict(zip(used, each, strict=True))) for each in tries)
        if (formula != general and formula.is_Symbol) or target in values_of:
            return True
    return False


def _pieces(text: str) -> Iterator[str]:
    """A text's terms, their factors, and so on down to its numbers."""
    bare = outside_brackets(text)
    for cut in _CUTS:
        if (parts := [part for part in split(text, cut) if part])[1:]:
            for part in parts:
                yield from [part] * (not re.fullmatch(r"\([\d.]+\)", part))
                yield from _pieces(part)
            return
    for found in re.finditer(r"(?<=\()_+(?=\))|(?<=√)[\d.]+|^[\d.]+(?=[^\d.])", bare):
        yield text[found.start() : found.end()]
        yield from _pieces(text[found.start() : found.end()])
