"""What a posterior remembers of its question, for the rows in its picture and for hints."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean


class Selection(NamedTuple):
    """The ``evidence`` and further ``conditions``, and the targets that are ``formulas``.

    ``states`` has those of the discrete variables. The ``weighted`` ones had a likelihood.
    The ``model`` is the network that was asked.
    """

    evidence: Mapping[str, str | sp.Basic]
    conditions: tuple[Boolean, ...]
    formulas: Mapping[str, sp.Expr]
    states: Mapping[str, tuple[str, ...]]
    weighted: tuple[str, ...]
    model: object = None

    @property
    def assumptions(self) -> Boolean:
        """What the model assumes of its parameters."""
        return getattr(self.model, "assumptions", sp.true)

    def also(self, states: Mapping[str, str]) -> Selection:
        """This selection, narrowed to these states."""
        return self._replace(evidence={**self.evidence, **states})
