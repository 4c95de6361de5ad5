"""Arrays of exact weights with named axes, and their contraction.

The weights of a spline in many variables are too many to store. So they are kept as a product of
small arrays, called cores, summed over latent axes that only join one core to another:

    w[i, j, k] = Σ_a Σ_b A[i, a] · B[a, j, b] · C[b, k]
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import gcd, prod
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike, NDArray

from symmop.core.columns import Floats
from symmop.core.errors import ModelError, quoted
from symmop.core.limits import require
from symmop.mop.polynomial.local_form import FractionArray

Axis = str | int
A = TypeVar("A")


@dataclass(frozen=True, eq=False)
class Core:
    """The rational array weights / denominator. An axis is a variable's name, or a latent int."""

    axes: tuple[Axis, ...]
    weights: NDArray[Any]
    denominator: int = 1

    def __post_init__(self) -> None:
        axes, weights = tuple(self.axes), np.asarray(self.weights)
        weights = np.array(weights) if weights.flags.writeable else weights
        if weights.dtype.kind not in "iuO":
            raise ModelError(f"a core's weights must be integers, not {weights.dtype}")
        if weights.ndim != len(axes) or len(set(axes)) < len(axes):
            raise ModelError(f"axes {quoted(axes)} do not name those of a {weights.shape} array")
        if not isinstance(self.denominator, Integral) or self.denominator < 1:
            raise ModelError("a core's denominator must be a whole number of at least 1")
        weights.flags.writeable = False
        object.__setattr__(self, "axes", axes)
        object.__setattr__(self, "weights", weights)
        object.__setattr__(self, "denominator", int(self.denominator))

    @classmethod
    def of(cls, axes: Sequence[Axis], values: ArrayLike) -> Core:
        """Build a core from an array of SymPy rationals, over their least common denominator."""
        return cls(tuple(axes), *FractionArray.of(values))

    def __reduce__(self) -> tuple[object, ...]:
        return Core, (self.axes, self.weights, self.denominator)

    def __repr__(self) -> str:
        return f"<Core {self.sizes}>"

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Core)
            and (self.axes, self.denominator) == (other.axes, other.denominator)
            and np.array_equal(self.weights, other.weights)
        )

    def __hash__(self) -> int:
        return hash((self.axes, self.weights.shape))

    @property
    def sizes(self) -> dict[Axis, int]:
        """The length of each axis."""
        return dict(zip(self.axes, self.weights.shape, strict=True))

    @cached_property
    def floats(self) -> Floats:
        """The values as floats, however many digits the integers have."""
        is_short = self.weights.dtype != object and self.denominator < 2**63
        weights = self.weights if is_short else self.weights.astype(object)
        return np.asarray(weights / self.denominator, dtype=float)

    def value(self) -> sp.Rational:
        """The one entry of a core without axes."""
        return sp.Rational(int(self.weights.item()), self.denominator)

    def take(self, axis: Axis, index: int | slice, renamed: Axis | None = None) -> Core:
        """Fix an axis at an index; or keep a slice of it, under the name `renamed`."""
        if axis not in self.axes:
            return self
        position = self.axes.index(axis)
        axes = (*self.axes[:position], *([] if renamed is None else [renamed]))
        weights = self.weights[(slice(None),) * position + (index, ...)]
        return Core(axes + self.axes[position + 1 :], weights, self.denominator)


def contract(cores: Sequence[Core], kept: Sequence[Axis]) -> Core:
    """Multiply the cores and sum over every axis that is not `kept`, in exact integers."""
    sizes = {axis: size for core in cores for axis, size in core.sizes.items()}
    require(
        "tensor_cells",
        prod(sizes[axis] for axis in kept),
        "multiplying out this spline",
        "give some of its variables a value first",
    )
    labels = {axis: label for label, axis in enumerate(sizes)}
    operands: list[Any] = []
    for core in cores:
        operands += [core.weights.astype(object), [labels[axis] for axis in core.axes]]
    weights = np.array(np.einsum(*operands, [labels[axis] for axis in kept]), dtype=object)
    denominator = prod(core.denominator for core in cores)
    shared = gcd(denominator, *weights.flat)
    return Core(tuple(kept), np.array(weights // shared, dtype=object), denominator // shared)


def next_contraction(
    shapes: Sequence[Mapping[A, int]], pairs: Iterable[tuple[int, int]], latent: type, fully: bool
) -> tuple[int, int, tuple[A, ...]] | None:
    """One step of greedy contraction: the pair of arrays whose product is smallest, and its axes.

    `pairs` are the candidates, as positions in `shapes`. An axis of the type `latent` is summed
    out of a product if no other array has it. Unless `fully`, a pair is passed over when its
    product is larger than both of its arrays. The result is None if no pair is left.

    >>> shapes = [{"x": 9, 0: 4}, {0: 4, 1: 4}, {1: 4, "y": 5}]
    >>> next_contraction(shapes, [(0, 1), (1, 2)], int, fully=False)
    (1, 2, (0, 'y'))
    """
    uses = Counter(axis for shape in shapes for axis in shape)
    options = []
    for i, j in pairs:
        left, right = shapes[i], shapes[j]
        sizes = {**left, **right}
        kept = [a for a in sizes if uses[a] > (a in left) + (a in right) or type(a) is not latent]
        cells = prod(sizes[axis] for axis in kept)
        if fully or cells <= max(prod(left.values()), prod(right.values())):
            options.append((cells, i, j, tuple(kept)))
    return min(options)[1:] if options else None


def merge(cores: Sequence[Core], *, fully: bool) -> tuple[Core, ...]:
    """Contract cores in pairs, smallest result first, summing out the latent axes.

    Unless `fully`, stop where a pair would give a larger array than either of the two.
    """
    pending = list(cores)
    while len(pending) > 1:
        pairs = combinations(range(len(pending)), 2)
        if not (best := next_contraction([core.sizes for core in pending], pairs, int, fully)):
            return tuple(pending)
        i, j, kept = best
        pending[i] = contract([pending[i], pending.pop(j)], kept)
    return (_sum_lone_latents(pending[0], []),)


def _sum_lone_latents(core: Core, others: Sequence[Core]) -> Core:
    """The core summed over the latent axes that none of the others has."""
    elsewhere = {axis for other in others for axis in other.axes}
    kept = tuple(axis for axis in core.axes if isinstance(axis, str) or axis in elsewhere)
    return core if kept == core.axes else contract([core], kept)


def flatten(cores: Sequence[Core], droppable: Collection[str]) -> tuple[Core, ...]:
    """Simplify without multiplying out: sum lone latent axes, and drop axes that do not matter.

    An axis does not matter to a core that is constant along it, if it is `droppable` or latent.
    A chain of stochastic matrices melts away like this, one link after another.
    """
    pending = list(cores)
    changed = True
    while changed:
        changed = False
        for i, core in enumerate(pending):
            core = _sum_lone_latents(core, pending[:i] + pending[i + 1 :])
            for axis in core.axes:
                if isinstance(axis, int) or axis in droppable:
                    along = np.moveaxis(core.weights, core.axes.index(axis), 0)
                    core = core.take(axis, 0) if (along == along[:1]).all() else core
            changed |= core is not pending[i]
            pending[i] = core
    return tuple(pending)
