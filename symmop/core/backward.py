"""Exact draws given evidence, by going backwards through the buckets.

When X is eliminated, its bucket holds every factor that still depends on X. So the product of the
bucket is in proportion to p(X | the variables that are eliminated later, evidence). Drawing in the
reverse order of elimination is thus the chain rule, and no draw is ever rejected (Dawid,
"Applications of a general propagation algorithm for probabilistic expert systems", 1992).

Each engine's `sampling.py` draws from its own kind of bucket, for all the rows at once.
"""

from __future__ import annotations

import numpy as np

from symmop.core.columns import Floats, Indices
from symmop.core.errors import ModelError, quoted


def choose(logs: Floats, rng: np.random.Generator, name: str) -> Indices:
    """One column for each row, with probability in proportion to exp(logs). It draws `name`."""
    tops = logs.max(axis=1, keepdims=True, initial=-np.inf)
    if not np.isfinite(tops).all():
        raise lost_in_floats(name)
    running = np.cumsum(np.exp(logs - tops), axis=1)
    return (running[:, :-1] <= rng.random((len(logs), 1)) * running[:, -1:]).sum(axis=1)


def lost_in_floats(name: str) -> ModelError:
    """The error for a bucket that has no mass at the values drawn so far."""
    return ModelError(
        f"the distribution of {quoted(name)} given this evidence is too fine for floats to draw "
        "from; posterior() has it exactly"
    )
