"""Conditions as they are written on a blackboard, with inequalities in chains."""

from collections.abc import Callable, Mapping

import sympy as sp

from symmop.core.display.latex import latex
from symmop.core.display.text import text

_TEXT_SIGNS = {"<": "<", "<=": "<=", "or": "or", "and": "and"}
_LATEX_SIGNS = {"<": r"\lt", "<=": r"\leq", "or": r"\text{ or }", "and": r"\text{ and }"}


def condition_parts(
    condition: sp.Basic, show: Callable[[sp.Basic], str], signs: Mapping[str, str] = _TEXT_SIGNS
) -> list[str]:
    """The parts of a conjunction, with each inequality joined to one that starts where it ends.

    >>> x, y, z = sp.symbols("x y z")
    >>> condition_parts((y > 0) & (y < x) & (x <= 1) & ((z < 0) | (z > 1)), str)
    ['(z < 0 or z > 1)', '0 < y < x <= 1']
    """
    parts = sorted(set(sp.And.make_args(condition)) - {sp.true}, key=sp.default_sort_key)
    bounds, others = sp.sift(parts, lambda part: hasattr(part, "lts"), binary=True)
    chains = [[bound] for bound in sorted(bounds, key=lambda b: len(b.free_symbols))]
    while joints := [
        (a, b)
        for a in chains
        for b in chains
        if a is not b and a[-1].gts == b[0].lts and not b[0].lts.is_Number
    ]:
        # The two bounds for which a variable is solved belong together.
        first, second = max(joints, key=lambda pair: pair[0][-1].lhs == pair[1][0].lhs)
        chains.remove(second)
        first += second

    def whole(part: sp.Basic) -> str:
        if not isinstance(part, sp.Or):
            return show(part)
        options = (f" {signs['and']} ".join(condition_parts(p, show, signs)) for p in part.args)
        either = f" {signs['or']} ".join(sorted(options))
        return f"({either})" if parts[1:] else either

    def joined(chain: list[sp.Rel]) -> str:
        links = (f" {signs[link.rel_op.replace('>', '<')]} {show(link.gts)}" for link in chain)
        return show(chain[0].lts) + "".join(links) if chain[1:] else show(chain[0])

    return [*map(whole, others), *map(joined, chains)]


def condition_text(condition: sp.Basic, full: bool = False) -> str:
    """A condition as text, with commas for "and"."""

    def show(part: sp.Basic) -> str:
        return " = ".join(map(show, part.args)) if isinstance(part, sp.Eq) else text(part, full)

    return ", ".join(condition_parts(condition, show))


def condition_latex(condition: sp.Basic, full: bool = False) -> str:
    """A condition as LaTeX mathematics, with commas for "and"."""
    return r",\ ".join(condition_parts(condition, lambda part: latex(part, full), _LATEX_SIGNS))
