"""The three synthetic models of Varando et al. (2015): true densities and seeded samplers.

Each has a parent ``y`` and a child ``x``. The paper states no domains; the boxes here
are the ones that best recover its tables.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from symmop.core.columns import Floats
from symmop.core.errors import DataError, ModelError, unknown
from symmop.core.seeds import Seed, check_size, generator

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class PaperModel:
    """A known network y -> x, with the box on which the experiments use it.

    >>> from symmop.datasets.models import paper_model
    >>> model = paper_model("gaussian")
    >>> model
    PaperModel(gaussian: y ~ N(0, 1), x | y ~ N(y, 1))
    >>> model.domain
    {'x': (-3, 3), 'y': (-2, 2)}
    >>> round(float(model.conditional(0, 0)), 4)
    0.3989
    """

    name: str
    description: str
    x_box: tuple[sp.Rational, sp.Rational]
    y_box: tuple[sp.Rational, sp.Rational]
    _prior: Callable[[Floats], Floats] = field(compare=False)
    _conditional: Callable[[Floats, Floats], Floats] = field(compare=False)
    _draw: Callable[[int, np.random.Generator], tuple[Floats, Floats]] = field(compare=False)

    def __repr__(self) -> str:
        return f"PaperModel({self.name}: {self.description})"

    @property
    def domain(self) -> dict[str, tuple[sp.Rational, sp.Rational]]:
        """The box, as the fitting functions take it."""
        return {"x": self.x_box, "y": self.y_box}

    def prior(self, y: ArrayLike) -> Floats:
        """The true density f(y), not truncated to the box."""
        return self._prior(np.asarray(y, dtype=float))

    def conditional(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """The true density f(x | y), not truncated to the box. The arguments broadcast."""
        return self._conditional(np.asarray(x, dtype=float), np.asarray(y, dtype=float))

    def sample(self, size: int, random_state: Seed = None, *, in_box: bool = False) -> pd.DataFrame:
        """Draw ``size`` rows with columns x and y; with ``in_box``, all inside the box."""
        import pandas as pd

        check_size(size, 2, DataError)
        random = generator(random_state)
        low, high = np.array([self.x_box, self.y_box], dtype=float).T
        rows = np.empty((0, 2))
        while len(rows) < size:
            fresh = np.column_stack(self._draw(size, random))
            if in_box:
                fresh = fresh[((fresh >= low) & (fresh <= high)).all(axis=1)]
            rows = np.vstack([rows, fresh])
        return pd.DataFrame(rows[:size], columns=["x", "y"])


def _normal(x: Floats, mean: Floats | float = 0.0) -> Floats:
    return np.asarray(np.exp(-((x - mean) ** 2) / 2) / np.sqrt(2 * np.pi))


def _two_normals(y: Floats) -> Floats:
    return (_normal(y, -3) + _normal(y, 3)) / 2


def _gamma(y: Floats) -> Floats:
    from scipy import stats

    return np.asarray(stats.gamma.pdf(y, 10, scale=1 / 10))


def _exponential(x: Floats, rate: Floats) -> Floats:
    return np.where(x >= 0, rate * np.exp(-rate * np.abs(x)), 0.0)


def _draw_gaussian(size: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    y = random.normal(size=size)
    return random.normal(y), y


def _draw_exp_gamma(size: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    y = random.gamma(10, 1 / 10, size=size)
    return random.exponential(1 / y), y


def _draw_mixture(size: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    y = random.normal(random.choice([-3.0, 3.0], size=size))
    return random.normal(y), y


_MODELS = (
    PaperModel(
        "gaussian",
        "y ~ N(0, 1), x | y ~ N(y, 1)",
        (sp.Integer(-3), sp.Integer(3)),
        (sp.Integer(-2), sp.Integer(2)),
        _normal,
        _normal,
        _draw_gaussian,
    ),
    PaperModel(
        "exp-gamma",
        "y ~ Gamma(shape 10, rate 10), x | y ~ Exp(rate y)",
        (sp.Integer(0), sp.Rational(9, 2)),
        (sp.Rational(9, 20), sp.Rational(17, 10)),
        _gamma,
        _exponential,
        _draw_exp_gamma,
    ),
    PaperModel(
        "mixture",
        "y ~ N(-3, 1)/2 + N(3, 1)/2, x | y ~ N(y, 1)",
        (sp.Rational(-11, 2), sp.Rational(11, 2)),
        (sp.Rational(-19, 4), sp.Rational(19, 4)),
        _two_normals,
        _normal,
        _draw_mixture,
    ),
)

PAPER_MODELS: Mapping[str, PaperModel] = MappingProxyType({model.name: model for model in _MODELS})


def paper_model(name: str) -> PaperModel:
    """The model called ``"gaussian"``, ``"exp-gamma"`` or ``"mixture"``."""
    if name not in PAPER_MODELS:
        raise ModelError(unknown("model", name, PAPER_MODELS))
    return PAPER_MODELS[name]


def paper_sample(
    name: str, size: int, random_state: Seed = None, *, in_box: bool = False
) -> pd.DataFrame:
    """Draw a table with columns x and y from one of the paper's three models.

    >>> from symmop.datasets.models import paper_sample
    >>> paper_sample("mixture", 500, random_state=0).shape
    (500, 2)
    """
    return paper_model(name).sample(size, random_state, in_box=in_box)
