"""Variables that a question sees only through one linear form, as P(A < B) sees A - B.

Any joint distribution under which that form has the same law then gives the same answer. So the
first variable takes the law of the whole form, and the others are 0. If the form is only compared
with numbers, the mass between two of those numbers may as well lie at one point. Other
variables may then be needed whole, as C is in E[C | A < B]: each such point has a spline in them.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from operator import mul
from typing import NamedTuple

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from symmop.core.boxes import point_in
from symmop.core.distribution import Distribution
from symmop.mop.collapse import MixedJoint, collapse
from symmop.mop.density import Density
from symmop.mop.linear_image import LinearImage, Weights
from symmop.mop.mop import MoP
from symmop.mop.spline.cores import Core
from symmop.mop.spline.tensor_product import Spline
from symmop.regions.cases import Case, function_from
from symmop.regions.distribution import function_of_distribution
from symmop.regions.function import RegionFunction
from symmop.regions.mops import function_of_mop


class Use(NamedTuple):
    """A linear form, whose first slope is 1, and the number it is compared with, if that is all."""

    slopes: tuple[sp.Expr, ...]
    cut: sp.Rational | None


def uses_in(formulas: Iterable[sp.Basic], names: Sequence[str]) -> Iterator[Use]:
    """Every place at which some formulas hold the named variables."""
    for formula in formulas:
        is_relation = isinstance(formula, Relational) and isinstance(formula.lhs, sp.Expr)
        if not any(symbol.name in names for symbol in formula.free_symbols):
            continue
        if not (is_relation or formula.is_Add or formula.is_Symbol):
            yield from uses_in(formula.args, names)
            continue
        terms = dict((formula.lhs - formula.rhs if is_relation else formula).as_coefficients_dict())
        slopes = [terms.pop(sp.Symbol(name), sp.S.Zero) for name in names]
        if any(slopes):
            lead, is_cut = next(filter(None, slopes)), is_relation and terms.keys() <= {1}
            cut = -terms.get(sp.S.One, sp.S.Zero) / lead if is_cut else None
            yield Use(tuple(slope / lead for slope in slopes), cut)
        for term in terms:
            # A variable under other assumptions is still that variable, in an unknown form.
            yield from uses_in([sp.Symbol(term.name) if term.is_Symbol else term], names)


def function_of_form(joint: Distribution, uses: set[Use]) -> RegionFunction | None:
    """The stand-in for a joint spline, if the `uses` of some variables are all of one form."""
    latent, lines = (joint.latent, joint.lines) if isinstance(joint, MixedJoint) else (joint, {})
    spline = latent.mop.spline if isinstance(latent, Density) else None
    form = max((use.slopes for use in uses), key=np.count_nonzero, default=())
    slopes = {name: slope for name, slope in zip(joint.names, form, strict=False) if slope}
    own = {use for use in uses if any(map(mul, use.slopes, form))}
    rest, cuts = [name for name in joint.names if name not in slopes], {use.cut for use in own}
    is_one_form = len(slopes) > 1 and all(use.slopes == form for use in own)
    if not spline or not is_one_form or (rest and None in cuts):
        return None

    def in_the_rest(weights: Weights) -> RegionFunction:
        if not rest:
            return RegionFunction.constant(weights)
        part = Spline({name: spline.bases[name] for name in rest}, [Core.of(rest, weights)])
        mass = (mop := MoP.from_spline(part)).integrate()
        density = collapse(Density.trusted(mop * (1 / mass)), lines)
        return function_of_distribution(density) * RegionFunction.constant(mass)

    (first, *others), image = map(sp.Symbol, slopes), LinearImage.of(spline, slopes, lines)
    masses, parts = [*image.point_masses.items()], []
    if None in cuts:
        parts.append(function_of_mop(MoP.from_pieces(image.pieces(first), first)))
    else:
        whole = image.spread_below(sp.oo) if rest else 1 - sum(mass for _, mass in masses)
        inner = sorted(cut for cut in cuts if cut is not None)
        below = {-sp.oo: 0, **{cut: image.spread_below(cut) for cut in inner}, sp.oo: whole}
        masses += [(point_in((a, b)), below[b] - below[a]) for a, b in pairwise(below)]
    for x, weights in (pair for pair in masses if np.any(pair[1])):
        parts.append(
            function_from([Case(sp.S.One, deltas=(first - x,))], slopes) * in_the_rest(weights)
        )
    zeros = function_from([Case(sp.S.One, deltas=tuple(others))], slopes)
    return RegionFunction.sum(parts) * zeros
