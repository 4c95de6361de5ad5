"""From a density on latent lines to the distribution of the variables themselves, and back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from itertools import groupby, product
from math import prod
from typing import cast

import numpy as np
import sympy as sp

from symmop.core.boxes import Span, by_value, is_bounded
from symmop.core.columns import Floats
from symmop.core.derivation.steps import Derivation
from symmop.core.display.tables import Cases, as_cases
from symmop.core.distribution import Distribution, PerVariable, Points
from symmop.core.limits import require
from symmop.core.numbers import Value
from symmop.core.ranges import Range
from symmop.mop.density import Density
from symmop.mop.display import listing
from symmop.mop.fit_report import FitReport, Fitted
from symmop.mop.lines import Atoms, Lattice, Line, Lines, cell_widths
from symmop.mop.mixed import MixedDistribution
from symmop.mop.mop import MoP
from symmop.mop.polynomial.local_form import LocalPatch
from symmop.mop.polynomial.poly import tidy

_MODE_GAP = 1e-12  # relative, between the bounds on a peak


def collapse(
    latent: Density, lines: Lines, derivation: Derivation | None = None
) -> Density | MixedDistribution | MixedJoint:
    """The distribution of x = φ(u), given the density of u.

    >>> from symmop.mop.collapse import collapse
    >>> from symmop.mop.lines import Atoms
    >>> uniform = sm.Density(sm.MoP({(-1, 0): "1/4", (0, 3): "1/4"}, "x"))
    >>> collapse(uniform, {"x": Atoms((sp.S(2),), sp.S(0), sp.S(1))}).point_masses
    {2: 1/4}
    """
    own = {name: lines[name] for name in latent.names if name in lines}
    if not own:
        return Density.trusted(latent.mop, latent.fit, derivation, latent.exact)
    if len(latent.names) > 1:
        return MixedJoint(latent, own, derivation)
    (line,), masses, pieces = own.values(), {}, []
    for patch in _patches(latent.mop):
        if atoms := line.atoms_in(patch.box[0]):
            masses.update(dict.fromkeys(atoms, tidy(patch.moment([0]) / len(atoms))))
        else:
            pieces.append(patch)
    rest, (variable,) = None, latent.variables
    if pieces:
        weight = tidy(sp.Add(*(patch.moment([0]) for patch in pieces)))
        scaled = (LocalPatch(box, c.affine(1 / weight, sp.S.Zero)) for box, c in pieces)
        mop = MoP.from_pieces([patch.piece(latent.variables) for patch in scaled], variable)
        rest = Density.trusted(mop, exact=latent.exact)
    return MixedDistribution.trusted(variable, masses, rest, latent.fit, derivation, latent.exact)


def collapsed_formulas(latent: object, lines: Lines) -> Cases | sp.Expr:
    """A MoP on the lines, or cases of those, as formulas with a ``DiracDelta`` for each atom."""
    cases = as_cases(latent)
    rows = {
        key: MixedJoint(Density.trusted(row), lines).as_expr() if isinstance(row, MoP) else row
        for key, row in cases.rows.items()
    }
    return Cases(cases.variables, rows) if cases.variables else rows[()]


def spread_out(mixed: MixedDistribution) -> tuple[MoP, Line]:
    """The inverse of `collapse`: a line for the point masses, and the density on it."""
    (masses, weight), (variable,), rest = mixed.parts, mixed.variables, mixed.continuous
    rest = cast(Density | None, rest)
    atoms, pieces = tuple(masses), {}
    line: Line = Lattice(reduce(sp.gcd, atoms) or sp.S.One)
    if rest is not None:
        low, high = rest.mop.bounds[0]
        line = Atoms(atoms, low, (high - low) / 8)
        pieces = {box[0]: weight * poly.as_expr() for box, poly in rest.mop.pieces}
    # Neighbouring cells of one height make one piece.
    cells = [(line.place(atom) - line.width / 2, mass) for atom, mass in masses.items()]
    keys = ((u - k * line.width, mass) for k, (u, mass) in enumerate(cells))
    for (_, mass), run in groupby(zip(keys, cells, strict=True), key=lambda pair: pair[0]):
        starts = [u for _, (u, _) in run]
        pieces[starts[0], starts[-1] + line.width] = mass / line.width
    return MoP(pieces, variable), line


def _patches(mop: MoP) -> Iterator[LocalPatch]:
    return (p for p in mop.patches() if all(map(is_bounded, p.box)) and not p.coefficients.is_zero)


class MixedJoint(Fitted, Distribution):
    """A learned distribution of several variables, of which some have point masses.

    Along a variable that is on a point mass, `pdf` gives a probability. A `marginal` of one such
    variable is a `MixedDistribution`.
    """

    def __init__(self, latent: Density, lines: Lines, derivation: Derivation | None = None) -> None:
        self.latent, self.lines, self._derivation = latent, dict(lines), derivation
        self._fit: FitReport | None = latent.fit

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        """The variables, in order."""
        return self.latent.variables

    @property
    def exact(self) -> bool:
        """False for a posterior that was computed in floats."""
        return self.latent.exact

    @property
    def is_proper(self) -> bool:
        """False if the density is found to go negative."""
        return self.latent.is_proper

    def pdf(self, points: Points) -> Floats:
        """The density in floats; a probability along each variable that is on a point mass."""
        columns = dict(zip(self.names, self._columns(points), strict=True))
        places = {name: line.places(columns[name]) for name, line in self.lines.items()}
        return (self.latent.pdf(columns | places) * cell_widths(self.lines, columns))[()]

    def support(self) -> PerVariable[tuple[Value, Value]]:
        """The least and the greatest value of each variable, by name."""
        return self._for_each(lambda part: cast(Span, part.support()))

    def mode(self) -> dict[str, Value]:
        """The most probable point, once probability has decided which variables are on atoms."""
        from symmop.inference.peaks.mode import mode_of

        parts, masses, peaks = [*self.parts()], defaultdict(list), []
        for atoms, part in parts:
            masses[(*atoms,)].append(reduce(MoP.integrate, getattr(part, "names", ()), part))
        chosen = max(masses, key=lambda names: (by_value(sp.Add(*masses[names])), len(names)))
        for atoms, part in (pair for pair in parts if (*pair[0],) == chosen):
            if isinstance(part, MoP):
                top = mode_of(part, _MODE_GAP)
                atoms, part = {**atoms, **top}, top.bounds[0]
            peaks.append((by_value(part), atoms))
        best = max(peaks, key=lambda peak: peak[0])[1]
        return {name: self._result(best[name]) for name in self.names}

    def as_expr(self) -> sp.Expr:
        """The density as a SymPy expression, with a ``DiracDelta`` for each point mass."""
        symbols = dict(zip(self.names, self.variables, strict=True))
        return sp.Add(*(
            sp.Mul(part.as_expr(), *(sp.DiracDelta(symbols[n] - at) for n, at in atoms.items()))
            for atoms, part in self.parts()
        ))  # fmt: skip

    def parts(self) -> Iterator[tuple[dict[str, sp.Expr], MoP | sp.Expr]]:
        """Each setting of point masses that can occur, with the density of the other variables.

        The integral of that density is the probability of the setting.
        """
        mop, options = self.latent.mop, []
        for name, line in self.lines.items():
            own = line.atoms_in(self.latent.marginal(name).mop.bounds[0])
            options.append([*own, None] if isinstance(line, Atoms) else own)
        way_out = "take a marginal, or give an interval as evidence"
        require("table_rows", prod(map(len, options)), "the list of these point masses", way_out)
        for setting in product(*options):
            atoms = {n: at for n, at in zip(self.lines, setting, strict=True) if at is not None}
            part = (
                mop.subs({n: self.lines[n].place(at) for n, at in atoms.items()}) if atoms else mop
            )
            for name, line in self.lines.items():
                if name not in atoms and isinstance(line, Atoms):
                    part = part.restrict({name: sp.Interval(line.low, sp.oo)})
            if part != 0:
                yield atoms, part * prod(self.lines[name].width for name in atoms)

    def _moment(self, *orders: int) -> sp.Expr:
        """A piece is flat across its cells, so there a power is its average over their atoms."""
        terms, lines = [], [self.lines.get(name) for name in self.names]
        for patch in _patches(self.latent.mop):
            powers, scale = list(orders), sp.S.One
            for axis, line in enumerate(lines):
                if line and (atoms := line.atoms_in(patch.box[axis])):
                    scale *= sp.Add(*(atom ** orders[axis] for atom in atoms)) / len(atoms)
                    powers[axis] = 0
            terms.append(scale * patch.moment(powers))
        return sp.Add(*terms)

    def _tail(self, points: Floats, upper: bool) -> Floats:
        return self._marginal(self.names)._tail(points, upper)

    def _log_tail(self, points: Floats, upper: bool) -> Floats:
        return self._marginal(self.names)._log_tail(points, upper)

    def _quantiles(self, tails: Floats, upper: bool, slack: Floats) -> Floats:
        return self._marginal(self.names)._quantiles(tails, upper, slack)

    def _draw(self, count: int, rng: np.random.Generator) -> Iterable[Floats]:
        draws = zip(self.names, self.latent._draw(count, rng), strict=True)
        return [self.lines[name].values(u) if name in self.lines else u for name, u in draws]

    def _mass(self, ranges: Mapping[str, Range]) -> sp.Expr:
        options = [
            self.lines[name].spans(within) if name in self.lines else [within[:2]]
            for name, within in ranges.items()
        ]
        boxes = (zip(ranges, box, strict=True) for box in product(*options))
        return sp.Add(*(self.latent._mass({n: Range(*span) for n, span in box}) for box in boxes))

    def _marginal(self, names: tuple[str, ...]) -> Distribution:  # type: ignore[override]
        return collapse(self.latent.marginal(names), self.lines)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MixedJoint):
            return NotImplemented
        return (self.latent, self.lines) == (other.latent, other.lines)

    def __hash__(self) -> int:
        return hash(self.latent)

    def __repr__(self) -> str:
        note = f"point masses in {listing(tuple(self.lines))}{', approximate' * (not self.exact)}"
        return f"<MixedJoint of {listing(self.names)}: {note}{self._rows_note()}>"
