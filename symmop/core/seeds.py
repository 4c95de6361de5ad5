"""The seed and the size of a random sample, as a user gives them."""

from __future__ import annotations

from numbers import Integral
from typing import TypeAlias

import numpy as np

from symmop.core.errors import SymmopError, quoted
from symmop.core.limits import require

#: What fixes a run of random numbers. `None` gives a new run each time.
Seed: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"


def check_size(size: object, width: int, error: type[SymmopError] = SymmopError) -> None:
    """Refuse a sample size that is not a count, or is too large at `width` values a draw."""
    if isinstance(size, bool) or not isinstance(size, Integral) or size < 0:
        raise error(f"the sample size is {quoted(size)}; it must be a whole number, 0 or more")
    require("draws", int(size) * width, "this sample", "draw it in parts")


def generator(random_state: Seed) -> np.random.Generator:
    """A random generator from ``None``, a seed, or a generator."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise SymmopError(
            f"random_state must be None, a whole number of at least 0 or a NumPy generator, "
            f"not {random_state!r}"
        ) from None
