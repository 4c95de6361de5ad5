"""Numbers such as -999 that stand for "no value", and would be fitted as measurements."""

import re

import numpy as np

from symmop.core.columns import Floats
from symmop.core.errors import DataError, quoted

# The usual codes: -1, -9, 99, 998, -9999, 999.9, 9999000, 7777, -88 and their like.
_CODE = re.compile(r"-[1-9]|-?9+\.?9*[5-9]0*|-?7{2,}|-?8{2,}|-1{3,}")
# A survey may have several, such as 997, 998 and 999.
_MAX_CODES = 4
# The gap to a usual code, over the distance from the last true value to its quartile.
_CODE_GAP = 1.5
# The gap to any other repeated number, over the range of the true values.
_ANY_GAP = 100


def refuse_missing_codes(name: str, ordered: Floats) -> None:
    """Refuse sorted values with a repeated one that is far from the rest, and looks like a code.

    Zero is never one. A cap or a heavy tail is not either, since other values lead up to it.
    """
    codes = [*_codes_on_top(ordered, 1), *_codes_on_top(-ordered[::-1], -1)]
    if not codes:
        return
    is_code = np.isin(ordered, codes)
    rest, typed = ordered[~is_code], [f"{code:.15g}" for code in sorted(codes)]
    raise DataError(
        f"column {quoted(name)} holds {' or '.join(typed)} in {is_code.sum():,} rows, while its "
        f"other values run from {rest[0]:.12g} to {rest[-1]:.12g}, so that looks like a code for a "
        f"missing value; mark it as missing with table.replace([{', '.join(typed)}], float('nan'))"
        f", or keep it with types={{{quoted(name)}: 'continuous'}}"
    )


def _codes_on_top(ordered: Floats, sign: int) -> list[float]:
    """The codes at the upper end of sorted values, which are the column's own times ``sign``."""
    if len(set(ordered[-_MAX_CODES - 1 :].tolist())) > _MAX_CODES:  # none of the last repeats
        return []
    distinct, starts, counts = np.unique(ordered, return_index=True, return_counts=True)
    # The rest must have two values, or there is no telling which side is the odd one.
    for size in range(min(_MAX_CODES, len(distinct) - 2), 0, -1):
        top, rest = distinct[-size:], ordered[: starts[-size]]
        if counts[-size:].max() < 2 or 0 in top:
            continue
        gap, width = top[0] - rest[-1], rest[-1] - rest[0]
        usual = all(_CODE.fullmatch(f"{sign * value:.15g}") for value in top)
        tail = max(rest[-1] - np.quantile(rest, 0.75), width / 4) * (1 + 10 / len(rest))
        # Below a quantity that is never negative, -99 is a code however wide the range.
        is_apart = sign < 0 and rest[-1] <= 0 and top[0] >= 9 and gap > 4 * _end_step(rest)
        is_far = gap > max(_CODE_GAP * tail, 4 * _end_step(rest))
        if (usual and (is_far or is_apart)) or (
            size == 1 and len(distinct) > 5 and gap > _ANY_GAP * width
        ):
            return [float(sign * value) for value in top]
    return []


def _end_step(ordered: Floats) -> float:
    """The usual distance between the last few different values."""
    return float(np.median(np.diff(np.unique(ordered)[-6:])))
