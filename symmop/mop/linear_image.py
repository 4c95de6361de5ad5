"""The distribution of a linear form a₁X₁ + ... + a_d X_d, where the joint density is a spline.

A B-spline is a sum of truncated powers T_m(x - t) = (x - t)₊^(m-1) / (m-1)!, one for each jump in
a derivative, and a point mass is T₀ = δ. These convolve by adding knots and orders:

    T_m(· - s) * T_n(· - t) = T_(m+n)(· - s - t)

So the form's density has one truncated power for each weight of the spline, and no piece is built.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import pairwise
from math import comb, factorial, lcm, prod
from operator import add
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import sympy as sp
from sympy import QQ

from symmop.core.limits import require
from symmop.mop.lines import Atoms, Lattice, Line, Lines
from symmop.mop.polynomial.local_form import FractionArray
from symmop.mop.polynomial.piece import Piece
from symmop.mop.polynomial.poly import Scalar, from_field
from symmop.mop.spline.basis import Basis
from symmop.mop.spline.tensor_product import Spline

#: For each knot t and order m, the coefficient of T_m(x - t) in each B-spline that has one.
Jumps = dict[tuple[sp.Rational, int], dict[int, Scalar]]
#: A number, or an array of numbers.
Weights: TypeAlias = Any


class LinearImage(NamedTuple):
    """The density of `steps` times the form: Σ powers[t, m] T_m(· - t) / denominator.

    The factor `steps` makes every knot an integer. If the spline has variables that are not in the
    form, each coefficient is an array of weights for their B-splines.

    >>> from symmop.mop.linear_image import LinearImage
    >>> from symmop.mop.spline.tensor_product import Basis, Spline
    >>> flat = Basis([0, 1], order=1)
    >>> difference = LinearImage.of(Spline({"x": flat, "y": flat}, []), {"x": 1, "y": -1}, {})
    >>> [*difference.pieces(sp.Symbol("d"))], difference.spread_below(sp.S.Half)
    ([Piece((-1, 0): d + 1), Piece((0, 1): 1 - d)], 7/8)
    """

    powers: dict[tuple[int, int], Weights]
    denominator: int
    steps: int

    @classmethod
    def of(cls, spline: Spline, slopes: Mapping[str, sp.Rational], lines: Lines) -> LinearImage:
        """The image of a spline with a bounded support. The variables with `lines` have atoms."""
        axes = {n: _jumps(spline.bases[n], lines.get(n), sp.S(a)) for n, a in slopes.items()}
        way_out = "estimate the answer from the rows of sample()"
        rest = [name for name in spline.names if name not in axes]
        cells = 10 * prod(map(len, axes.values())) * prod(spline.bases[n].size for n in rest)
        require("tensor_cells", cells, "this sum of variables", way_out)
        steps = lcm(*(knot.q for jumps in axes.values() for knot, _ in jumps))
        # Long axes have several orders at a knot. Their sums coincide, so they go first.
        names = sorted(axes, key=lambda name: -len(axes[name]))
        core = spline.tensor([*names, *rest])
        powers: dict[tuple[int, int], Weights] = {(0, 0): core.weights.astype(object)}
        denominator = core.denominator
        for jumps in map(axes.__getitem__, names):
            # Each turn takes the first axis from B-splines to truncated powers, and convolves.
            shares = [c / steps**m for (_, m), row in jumps.items() for c in row.values()]
            numerators, scale = FractionArray.of(shares)
            keys, weights, each = [*powers], np.array([*powers.values()]), iter(numerators)
            powers, denominator = defaultdict(int), denominator * scale
            for (knot, n), row in jumps.items():
                t = int(knot * steps)
                column = reduce(add, (weights[:, i] * next(each) for i in row))
                for (s, m), weight in zip(keys, column, strict=True):
                    powers[s + t, m + n] += weight
        return cls({key: w for key, w in powers.items() if rest or w}, denominator, steps)

    @property
    def point_masses(self) -> dict[sp.Rational, Weights]:
        """The probability of each value that has one."""
        atoms = ((t, weight) for (t, m), weight in self.powers.items() if m == 0)
        return {sp.Rational(t, self.steps): w * sp.Rational(1, self.denominator) for t, w in atoms}

    def spread_below(self, value: sp.Expr) -> Weights:
        """The probability below a value, without the point masses: ∫ T_m = T_(m+1)."""
        end = min(value * self.steps, sp.Integer(max(self.powers)[0]))
        p, q, sums = int(end.p), int(end.q), defaultdict[int, Weights](int)
        for (t, m), weight in self.powers.items():
            if m and t * q < p:
                sums[m] += weight * (p - t * q) ** m
        scales = {m: sp.Rational(1, q**m * factorial(m) * self.denominator) for m in sums}
        return sum(total * scales[m] for m, total in sums.items())

    def pieces(self, variable: sp.Symbol) -> Iterator[Piece]:
        """The density without the point masses. Each knot adds its powers to the last piece."""
        starting = defaultdict(list)
        for (t, m), weight in self.powers.items():
            if m:
                starting[t].append((m - 1, weight))
        way_out = "ask for the probability of an interval, or use sample()"
        require("pieces", len(starting), "the density of this sum of variables", way_out)
        top = max((m for _, m in self.powers), default=0)
        totals, denominator = [0] * top, self.denominator * factorial(top)
        for low, high in pairwise(sorted(starting)):
            for n, weight in starting[low]:
                weight *= factorial(top) // factorial(n)
                for k in range(n + 1):
                    totals[k] += weight * comb(n, k) * (-low) ** (n - k) * self.steps ** (k + 1)
            poly = from_field({(k,): QQ(c, denominator) for k, c in enumerate(totals)}, (variable,))
            yield Piece(((sp.Rational(low, self.steps), sp.Rational(high, self.steps)),), poly)


def _jumps(basis: Basis, line: Line | None, slope: sp.Rational) -> Jumps:
    """The B-splines of X, as truncated powers of slope · X."""
    jumps: Jumps = defaultdict(lambda: defaultdict(int))
    if line:
        for atom in line.atoms_in(basis.support):
            first, values = basis.at(line.place(atom))
            for index, value in enumerate(values, first):
                jumps[slope * atom, 0][index] = QQ.from_sympy(value * line.width)
    for (low, high), first, matrix in () if isinstance(line, Lattice) else basis.local_pieces:
        width, start = high - low, max(low, line.low) if isinstance(line, Atoms) else low
        for edge, sign in ((start, 1), (high, -1)) if start < high else ():
            taylor, scale = matrix.rescale(1, (edge - low) / width, 1 / (slope * width))
            unit = QQ(sign, scale) / QQ.from_sympy(slope)
            for k, column in enumerate(taylor.T):
                row = jumps[slope * edge, k + 1]
                for index, c in enumerate(column, first):
                    row[index] += c * factorial(k) * unit
    rows = {key: {i: c for i, c in row.items() if c} for key, row in jumps.items()}
    return {key: row for key, row in rows.items() if row}
