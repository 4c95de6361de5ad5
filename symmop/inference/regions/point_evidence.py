"""Evidence at a point, on variables that have no density there of their own.

The factor is a function of the offsets ε from the observed values, and the posterior is its limit
as they go to 0. Two rules settle what that limit is.

- A point mass outweighs any density. So of the terms that have mass, those win whose deltas tie
  the offsets down the most. If two tie down different ones, the answer depends on the units.
- The offsets go to 0 from above. Only if no mass lies on that side do they come from below.
"""

from collections.abc import Mapping
from itertools import islice, product

from symmop.core.errors import EvidenceError, listed
from symmop.inference.factor import Table
from symmop.inference.regions.steps import RegionTable
from symmop.regions.function import RegionFunction
from symmop.regions.near import Ties, implies, limit_at_zero, split_by_ties
from symmop.regions.reading import ONE, ZERO

_MOST_DIRECTIONS = 256  # from which the point is approached, before it is called impossible


def limit_of(table: RegionTable, offsets: Mapping[str, str]) -> RegionTable:
    """The limit of a factor. `offsets` maps each ε to its variable.

    With parameters, each set of their values takes the first candidate that has mass there.
    """
    names = tuple(offsets)
    parts = {key: split_by_ties(row, names) for key, row in table.rows.items()}
    kinds = sorted({ties for part in parts.values() for ties in part}, key=lambda t: (-len(t), t))
    others = tuple(name for name in table.continuous if name not in offsets)
    rows: dict[tuple[str, ...], RegionFunction] = {}
    winners: list[tuple[Ties, RegionFunction]] = []
    undecided = ONE
    for ties in kinds:
        rivals = [won for other, won in winners if not implies(other, ties)]
        if not undecided and not rivals:
            continue
        for signs in islice(product((1, -1), repeat=len(names)), _MOST_DIRECTIONS):
            limits = {
                k: limit_at_zero(p[ties], names, signs) for k, p in parts.items() if ties in p
            }
            possible = RegionFunction.sum(f.shadow() for f in limits.values()).support()
            if any(possible * won for won in rivals):
                raise EvidenceError(
                    f"the evidence on {listed(offsets.values())} falls on one point mass in some "
                    "cases and on another in others, so the answer would depend on the units; "
                    "observe short intervals instead"
                )
            if won := possible * undecided:
                rows |= {key: rows.get(key, ZERO) + f * won for key, f in limits.items()}
                winners.append((ties, won))
                undecided = (undecided - won).disjoint()
            if not undecided and possible:
                break
    return Table(table.discrete, others, {key: row for key, row in rows.items() if row})
