"""Algorithm 2: a Metropolis-Hastings sample whose density is proportional to f(x | y)."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from symmop.core.columns import Floats
from symmop.core.errors import ModelError, SymmopError, quoted
from symmop.core.limits import require
from symmop.core.numbers import to_float
from symmop.core.seeds import Seed, generator
from symmop.learn.options import checked_count
from symmop.mop.quotient import Quotient

if TYPE_CHECKING:
    import pandas as pd

# The paper's settings: discard this many steps, and then keep one in THINNING.
BURN_IN = 1000
THINNING = 3

# Evaluating one point costs about as much as evaluating hundreds. So the chain looks this many
# steps ahead, and evaluates at once every state that it could reach in them.
_LOOKAHEAD = 9
# The chain must start where the quotient is positive, which may be a small region.
_START_CANDIDATES = 1000


def metropolis_hastings(
    quotient: Quotient,
    size: int,
    *,
    proposal_variance: float | None = None,
    burn_in: int = BURN_IN,
    thinning: int = THINNING,
    random_state: Seed = None,
) -> pd.DataFrame:
    """Algorithm 2 of Varando et al. (2015): draw rows with density proportional to the quotient.

    With q(x, y) = f(x, y) / f(y), one step from the state (x, y) is:

    1. Propose y' uniformly on the parents' domain, and x' ~ N(x, ``proposal_variance``).
    2. Move to (x', y') with probability min(1, q(x', y') / q(x, y)), or else stay.

    The first ``burn_in`` steps are discarded. Then one in ``thinning`` is kept, until there are
    ``size`` rows. In them y is uniform, and x follows f(x | y). The proposal's variance is by
    default a quarter of the child's, which is the paper's 1/2 on its Gaussian model.
    The share of accepted proposals is in the result's ``.attrs["acceptance_rate"]``.

    >>> from symmop.learn.paper_methods.metropolis import metropolis_hastings
    >>> from symmop.mop.quotient import Quotient
    >>> x, y = sp.symbols("x y")
    >>> joint = sm.Density(sm.MoP({((0, 1), (0, 1)): 4 * x * y}, x, y))
    >>> rows = metropolis_hastings(Quotient(joint, x), 2000, random_state=0)
    >>> rows.mean().round(1).to_dict()
    {'x': 0.7, 'y': 0.5}
    """
    import pandas as pd

    check_chain(proposal_variance, burn_in, thinning)
    checked_count(size, "size")
    names, steps = [quotient.child, *quotient.parents], burn_in + thinning * size
    require("tensor_cells", steps * len(names), "the chain", "draw fewer rows, or thin less")
    if proposal_variance is None:
        proposal_variance = to_float(quotient.joint.marginal(quotient.child).var()) / 4

    random = generator(random_state)
    joint, marginal = quotient.joint.mop.reorder(*names), quotient.marginal.mop.lambdify()
    low, high = np.array([[to_float(end) for end in span] for span in joint.bounds]).T
    density = joint.lambdify()

    def reciprocals(points: Floats) -> Floats:
        # Where the marginal is 0 so is the joint, and the proposal is to be refused.
        values = marginal(*points[:, 1:].T)
        return np.divide(1, values, out=np.zeros_like(values), where=values > 0)

    # Start where the quotient is highest among some random points.
    trials = random.uniform(low, high, (_START_CANDIDATES, len(names)))
    heights = density(*trials.T) * reciprocals(trials)
    if not heights.max() > 0:
        raise ModelError("the joint is 0 on nearly all its domain, so the chain cannot start")
    # No proposal depends on the state, if it holds x' - x and y'. So all are drawn at once.
    proposals = random.uniform(low, high, (steps + 1, len(names)))
    proposals[:, 0] = random.normal(0, math.sqrt(proposal_variance), steps + 1)
    proposals[0] = trials[heights.argmax()]
    accepted = _acceptances(density, proposals, reciprocals(proposals), random.random(steps + 1))

    # At each step, x is the sum of the accepted moves, and y is the last accepted proposal.
    child = np.cumsum(np.where(accepted, proposals[:, 0], 0))
    chain = proposals[np.maximum.accumulate(np.where(accepted, np.arange(steps + 1), 0))]
    chain[:, 0] = child.clip(low[0], high[0])
    rows = pd.DataFrame(chain[burn_in + thinning :: thinning], columns=names)
    rows.attrs["acceptance_rate"] = float(accepted[1:].mean())
    return rows


def _acceptances(
    density: Callable[..., Floats], proposals: Floats, reciprocals: Floats, uniforms: Floats
) -> NDArray[np.bool_]:
    """Step 2 of Algorithm 2 for the whole chain. Return which proposals are accepted.

    Row 0 of ``proposals`` is the start, and the others hold x' - x and y'. ``reciprocals`` holds 1
    / f(y'). A proposal is accepted if u · q(x, y) < q(x', y'), with u from ``uniforms``.
    """
    # Row s of `taken` says which of the coming steps were accepted: the bits of the number s.
    taken = (np.arange(2**_LOOKAHEAD)[:, None] >> np.arange(_LOOKAHEAD)) & 1
    latest = (taken * np.arange(_LOOKAHEAD)).max(axis=1)
    accepted = np.zeros(len(proposals), dtype=bool)
    child = height = 0.0
    for start in range(0, len(proposals), _LOOKAHEAD):
        count = min(_LOOKAHEAD, len(proposals) - start)
        children = child + taken[: 2**count, :count] @ proposals[start : start + count, 0]
        rows = start + latest[: 2**count]
        heights = density(children, *proposals[rows, 1:].T) * reciprocals[rows]
        state = 0
        for step in range(count):
            if uniforms[start + step] * height < heights[state | 1 << step]:
                state |= 1 << step
                child, height, accepted[start + step] = children[state], heights[state], True
    return accepted


def check_chain(proposal_variance: float | None, burn_in: int, thinning: int) -> None:
    """Refuse settings that no chain can run with."""
    checked_count(burn_in, "burn_in", least=0)
    checked_count(thinning, "thinning")
    if proposal_variance is not None and not (
        isinstance(proposal_variance, Real) and 0 < float(proposal_variance) < math.inf
    ):
        raise SymmopError(f"proposal_variance is {quoted(proposal_variance)}; it must be positive")
