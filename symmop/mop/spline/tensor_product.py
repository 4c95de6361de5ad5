"""Equations (3) and (4) of Varando et al. (2015): splines, as weights and bases."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from symmop.core.columns import Floats
from symmop.core.errors import ModelError, quoted, unknown
from symmop.core.states import match_state
from symmop.core.variables import Variable, by_name
from symmop.mop.spline.basis import Basis
from symmop.mop.spline.cores import Axis, Core, flatten, merge
from symmop.mop.spline.evaluate import spline_function

__all__ = ["Core", "Spline"]


@dataclass(frozen=True)
class Spline:
    """A weighted sum of B-splines: Equations (3) and (4) of Varando et al. (2015).

        f(x) = sum_j a_j B_j(x)                                                      (3)
        f(x_1, ..., x_n) = sum_j1 ... sum_jn a[j1, ..., jn] B_j1(x_1) ... B_jn(x_n)  (4)

    `bases` has the B-splines of each variable, and a `Core` holds the weights a, with a named axis
    for each variable. An axis named in `states` is indexed by a discrete variable.

    With several cores, a is their product, summed over the axes that are named by integers. Those
    are latent states. A chain of cores joined by them stands for a tensor far too large to store.

    >>> hats = Basis([0, 1, 2], order=2)
    >>> tent = Spline({"x": hats}, [Core(("x",), np.array([0, 1, 0]))])  # Equation (3)
    >>> tent.subs({"x": "1/2"}).value(), tent.integrate("x").value()
    (1/2, 1)
    >>> weights = Core(("x", "y"), np.diag([0, 1, 0]))
    >>> Spline({"x": hats, "y": hats}, [weights]).subs({"x": "1/2", "y": "1/2"}).value()  # (4)
    1/4
    """

    bases: Mapping[str, Basis]
    cores: Sequence[Core]
    states: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "bases", dict(self.bases))
        object.__setattr__(self, "states", {name: tuple(s) for name, s in self.states.items()})
        if both := self.bases.keys() & self.states.keys():
            raise ModelError(f"{quoted(min(both))} has both a basis and states")
        sizes: dict[Axis, int] = {name: basis.size for name, basis in self.bases.items()}
        sizes.update({name: len(states) for name, states in self.states.items()})
        for core in self.cores:
            for axis, size in core.sizes.items():
                if isinstance(axis, str) and axis not in sizes:
                    raise ModelError(unknown("axis", axis, self.names, "of a spline"))
                if sizes.setdefault(axis, size) != size or size == 0:
                    raise ModelError(
                        f"axis {quoted(axis)} has {size} weights; it needs {sizes[axis] or 'some'}"
                    )
        used = {axis for core in self.cores for axis in core.axes}
        ones = [Core((n,), np.ones(sizes[n], dtype=np.int64)) for n in self.names if n not in used]
        object.__setattr__(self, "cores", (*self.cores, *ones) or (Core((), np.array(1)),))

    def __reduce__(self) -> tuple[object, ...]:
        return Spline, (self.bases, self.cores, self.states)

    def __hash__(self) -> int:
        return hash(self.cores)

    def __repr__(self) -> str:
        count = sum(core.weights.size for core in self.cores)
        return f"<Spline in {quoted(list(self.names), 200)}: {count:,} weights>"

    @property
    def names(self) -> tuple[str, ...]:
        """The continuous variables, then the discrete ones."""
        return (*self.bases, *self.states)

    def evaluate(self, columns: Mapping[str, ArrayLike]) -> Floats:
        """Values in floats. A discrete variable's column holds indices into its states."""
        values = self._function(*(columns[name] for name in self.names))
        # Rounding can leave -1e-17 where a spline falls to 0.
        return np.maximum(values, 0, out=values) if self.has_no_negative_weight else values

    @cached_property
    def has_no_negative_weight(self) -> bool:
        """Whether no weight is below 0, which proves that no value is: B-splines never are."""
        return all((core.weights >= 0).all() for core in self.cores)

    @cached_property
    def _function(self) -> Callable[..., Floats]:
        return spline_function(self.bases, self.states, self.cores)

    def subs(self, values: Mapping[Variable, object]) -> Spline:
        """Fix continuous variables at rational values, and discrete ones at states."""
        values = by_name(values)
        cores = list(self.cores)
        for name, value in values.items():
            if name in self.states:
                index = self.states[name].index(match_state(value, self.states[name], name))
                cores = [core.take(name, index) for core in cores]
            else:
                cores = _weighted_sum(cores, name, *self._basis(name).at(value))
        return self._without(values, cores)

    def integrate(self, name: str, lower: sp.Expr = -sp.oo, upper: sp.Expr = sp.oo) -> Spline:
        """Integrate a continuous variable out, between rational limits; or sum a discrete one."""
        if name in self.states:
            weights: Sequence[sp.Rational] = [sp.S.One] * len(self.states[name])
        elif (lower, upper) == (-sp.oo, sp.oo) and not self._basis(name).constant_extension:
            weights = self.bases[name].integrals
        else:
            weights = self._basis(name).integrals_between(lower, upper)
        return self._without([name], _weighted_sum(self.cores, name, 0, weights))

    def moment(self, powers: Mapping[str, int]) -> sp.Rational:
        """The integral between the knots, with each variable's power as a factor."""
        cores = self.cores
        for name, power in powers.items():
            weights = self.bases[name].moments(power)
            cores = merge(_weighted_sum(cores, name, 0, weights), fully=False)
        return self._without(powers, cores).value()

    def scale(self, factor: sp.Rational) -> Spline:
        """This spline times a rational number."""
        return self if factor == 1 else self._without([], [*self.cores, Core.of((), factor)])

    def tensor(self, names: Sequence[str] | None = None) -> Core:
        """All the cores multiplied out into one, with its axes in the order of `names`."""
        (core,) = merge(self.cores, fully=True)
        names = self.names if names is None else tuple(names)
        weights = core.weights.transpose([core.axes.index(name) for name in names])
        return Core(names, weights, core.denominator)

    def value(self) -> sp.Rational:
        """The value of a spline that has no variable left."""
        return self.tensor().value()

    def constant(self) -> sp.Rational | None:
        """The spline's value, if its weights show it to be constant throughout the bases' range.

        B-splines sum to 1, so equal weights along an axis make the variable drop out. A long
        chain is never multiplied out for this.
        """
        partitions = [name for name, basis in self.bases.items() if not basis.normalized]
        droppable = [*partitions, *self.states]
        cores = flatten(self.cores, droppable)
        if any(core.axes for core in cores):
            cores = flatten(merge(cores, fully=False), droppable)
        if any(core.axes for core in cores):
            return None
        return sp.Mul(*(core.value() for core in cores))

    def _basis(self, name: str) -> Basis:
        if name not in self.bases:
            raise ModelError(unknown("variable", name, self.names))
        return self.bases[name]

    def _without(self, names: Container[str], cores: Sequence[Core]) -> Spline:
        bases = {name: basis for name, basis in self.bases.items() if name not in names}
        states = {name: states for name, states in self.states.items() if name not in names}
        return Spline(bases, merge(cores, fully=False), states)


def _weighted_sum(
    cores: Sequence[Core], name: str, first: int, weights: Sequence[sp.Rational]
) -> list[Core]:
    """Sum a variable's axis against a vector of weights, which starts at index `first`.

    Fixing a variable and integrating it are both such sums. The axis becomes a latent one, and the
    vector becomes one more core.
    """
    latent = 1 + max((a for core in cores for a in core.axes if isinstance(a, int)), default=0)
    window = slice(first, first + len(weights))
    return [*(core.take(name, window, latent) for core in cores), Core.of([latent], weights)]
