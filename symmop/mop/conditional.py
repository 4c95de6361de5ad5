"""Conditional densities of one continuous child, as MoPs in the child and its parents."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import product
from math import prod
from typing import Any

import numpy as np
import sympy as sp

from symmop.core.answers import Answers, require_root
from symmop.core.boxes import Box, Span, is_bounded
from symmop.core.columns import Columns, Floats, Table, flat_columns, read_columns
from symmop.core.coverage import refuse_far_values, score_rows
from symmop.core.derivation.steps import Derivation
from symmop.core.display.latex import latex_name
from symmop.core.display.plottable import Plottable
from symmop.core.display.tables import Cases, cases_latex
from symmop.core.display.text import text
from symmop.core.distribution import Distribution, log_density
from symmop.core.errors import EvidenceError, ModelError, listed, quoted, unknown
from symmop.core.intervals import decide_sign, is_zero
from symmop.core.numbers import exact
from symmop.core.seeds import Seed, generator
from symmop.core.states import Setting, as_setting, given_text, match_state, row_groups, states_in
from symmop.core.variables import Variable, by_name, name_of, names_of
from symmop.mop.density import Density
from symmop.mop.display import listing, summary
from symmop.mop.fit_report import FitReport, Fitted
from symmop.mop.mop import MoP
from symmop.mop.nonnegativity import Finding, find_negative, find_unequal, negative_boxes
from symmop.mop.sampling import draw
from symmop.mop.spline.tensor_product import Spline
from symmop.mop.storage import Entry, RowStorage, SplineStorage, StoredNode


class Conditional(StoredNode[MoP], Fitted, Answers, Plottable):
    """A density f(x | y) of a continuous child, for each value of its parents.

    The variables of `mop` other than `child` are the continuous parents. With discrete parents,
    named in `given`, pass a MoP for each state, or for each tuple of states. A conditional is
    proper if it is nowhere negative and has mass 1 for every parent value that its boxes cover.
    Improper ones are allowed, since the paper's algorithms make them; `is_proper` tells.

    `name` is the child's name, and `parents` lists the `discrete_parents` and `continuous_parents`.
    Each of the `rows` is a MoP in the child and then the continuous parents.

    >>> x, y = sp.symbols("x y")
    >>> c = sm.Conditional(sm.MoP({((0, 1), (0, 1)): 1 + y * (2 * x - 1)}, x, y), child=x)
    >>> c.is_proper, c.given({y: "1/2"}).mean()
    (True, 7/12)
    """

    states: tuple[str, ...] = ()

    def __init__(
        self,
        mop: MoP | Density | Mapping[Any, object],
        child: Variable,
        *,
        given: Variable | Iterable[Variable] | None = None,
        fit: FitReport | None = None,
        joint: Density | None = None,
        derivation: Derivation | None = None,
    ) -> None:
        name, parents = name_of(child), names_of(given)
        rows = _read_rows(name, mop)
        symbols = {v.name: v for row in rows.values() for v in row.variables}
        discrete = [parent for parent in parents if parent not in symbols]
        if name in parents or any(len(setting) != len(discrete) for setting in rows):
            raise ModelError(
                f"{quoted(name)} needs a MoP for each setting of its discrete parents, "
                f"which given= names as {quoted(discrete)}"
            )
        states = states_in(discrete, rows)
        for setting in product(*states.values()):
            if setting not in rows:
                place = given_text(discrete, setting)
                raise ModelError(f"the table of {quoted(name)} is missing the row{place}")
        parents += tuple(other for other in symbols if other not in (name, *parents))
        order = [symbols[other] for other in (name, *parents) if other in symbols]
        rows = {key: row.reorder(*order) for key, row in rows.items()}
        storage = RowStorage(rows, states)
        if not discrete and (spline := rows[()].spline) is not None:
            storage = SplineStorage(spline, order)
        self._place(name, parents, storage)
        self._fit, self._joint, self._derivation = fit, joint, derivation

    @classmethod
    def from_spline(
        cls,
        spline: Spline,
        child: Variable,
        parents: Iterable[Variable] | None = None,
        *,
        fit: FitReport | None = None,
        joint: Density | None = None,
        derivation: Derivation | None = None,
    ) -> Conditional:
        """A conditional that stays factored. The spline's other variables are the parents."""
        name = name_of(child)
        others = tuple(other for other in spline.names if other != name)
        ordered = others if parents is None else names_of(parents)
        is_density = name in spline.bases and not spline.bases[name].constant_extension
        if not is_density or set(ordered) != set(others):
            raise ModelError(
                f"a spline in {listed(spline.names)} is not a density of {quoted(name)} "
                f"given {quoted(list(ordered))}"
            )
        node = cls.__new__(cls)
        node._place(name, ordered, SplineStorage(spline, (name, *ordered)))
        node._fit, node._joint, node._derivation = fit, joint, derivation
        return node

    @property
    def support(self) -> Span:
        """The least and the greatest value that the child can take."""
        return self.storage.span(self.name)

    @property
    def mop(self) -> MoP:
        """The MoP in the child and then the parents, if all of those are continuous."""
        if self.parent_states:
            raise ModelError(
                f"{quoted(self.name)} has a MoP for each setting of {listed(self.parent_states)}; "
                "find them in .rows"
            )
        return self.rows[()]

    @property
    def joint(self) -> Density | None:
        """The joint density behind a conditional that approximates joint / marginal."""
        return self._joint

    @property
    def derivation(self) -> Derivation | None:
        """The steps that led from that quotient to this conditional."""
        return self._derivation

    def bind(self, parents: Mapping[str, object]) -> Conditional:
        """Return this conditional unchanged, since it needs nothing from its parents' nodes."""
        return self

    def as_cases(self) -> Cases:
        """The rows, with the names of the discrete parents."""
        return Cases(self.discrete_parents, self.rows)

    def mass(self) -> Entry | dict[Setting, Entry]:
        """The exact integral over the child: a MoP in the parents, or a number if there are none.

        With discrete parents, the result is a mapping from each tuple of their states to that
        integral.
        """
        masses = {key: row.integrate(self.name) for key, row in self.rows.items()}
        return masses if self.parent_states else masses[()]

    def negative_boxes(self) -> tuple[Box, ...] | dict[Setting, tuple[Box, ...]]:
        """The boxes of the pieces that go below 0.

        With discrete parents, the result is a mapping from each tuple of their states to those
        boxes.
        """
        boxes = {key: negative_boxes(row) for key, row in self.rows.items()}
        return boxes if self.parent_states else boxes[()]

    @property
    def is_proper(self) -> bool:
        """Whether the mass is exactly 1 throughout, and no negative value is found.

        `symmop.certify` gives the reason, and tells a proof from a search that found nothing.
        """
        return self.wrong_mass[1] == Finding(True) and self.negative_value[1].witness is None

    @cached_property
    def wrong_mass(self) -> tuple[Setting, Finding]:
        """The row and the finding of a search for parent values at which the mass is not 1."""
        if self.storage.weights_sum_to_one(self.name):
            return (), Finding(True)
        masses = ((key, row.integrate(self.name)) for key, row in self.rows.items())
        return _first((key, find_unequal(mass, sp.S.One)) for key, mass in masses)

    @cached_property
    def negative_value(self) -> tuple[Setting, Finding]:
        """The row and the finding of a search for a point with a negative value."""
        if self.storage.has_no_negative_weight():
            return (), Finding(True)
        return _first((key, find_negative(row)) for key, row in self.rows.items())

    def pdf(self, table: Table) -> Floats:
        """f(child | parents) at each row, in floats; NaN for a row with a missing cell."""
        return self._pdf(read_columns(table, [self.name, *self.parents], self.parent_states))

    def logpdf(self, table: Table) -> Floats:
        """The log of `pdf`. A learned node also scores rows beyond the ends of its pieces."""
        columns = read_columns(table, [self.name, *self.parents], self.parent_states)
        return score_rows(lambda rows: log_density(self._pdf(rows)), columns, self._coverage)

    def _pdf(self, columns: Columns) -> Floats:
        return self.storage.density(columns, lambda: self.negative_value[1].witness is None)[()]

    def rvs(self, table: Table, random_state: Seed = None) -> Floats:
        """One draw of the child for each row of the parents; NaN for a row with a missing cell."""
        setting, finding = self.negative_value
        if finding.witness:
            finding.refuse_negative(self.rows[setting], "it cannot be sampled from")
        columns, shape = flat_columns(table, self.parents, self.parent_states)
        rng, values = generator(random_state), np.full(prod(shape), np.nan)
        complete = np.ones(len(values), dtype=bool)
        for name, column in columns.items():
            complete &= column >= 0 if name in self.parent_states else ~np.isnan(column)
        for setting, group in row_groups(self.parent_states, columns, len(values)):
            row, chosen = self.rows[setting], group[complete[group]]
            parents = {name: columns[name][chosen] for name in self.continuous_parents}
            values[chosen] = draw(row, self.name, parents, len(chosen), rng)
        if (failed := np.flatnonzero(complete & np.isnan(values))).size:
            raise self._outside(f"in row {failed[0] + 1}")
        return values.reshape(shape)[()]

    def given(self, values: Mapping[Variable, object] | None = None) -> Density:
        """The density of the child for a value of every parent; normalised, if it is improper."""
        found = self._parent_values({} if values is None else values)
        setting = tuple(found.pop(name) for name in self.parent_states)
        section = self.rows[setting].subs(found)
        mass = section.integrate()
        if decide_sign(mass) in (0, -1):
            raise self._outside(given_text(found, map(text, found.values())).strip())
        is_one = is_zero(mass - 1) or (mass.free_symbols and self.is_proper)
        return Density.trusted(section if is_one else section / mass)

    def distribution(self) -> Distribution:
        """The distribution of a node without parents. It answers `prob`, `mean` and the rest."""
        require_root(self.name, self.parents)
        return self.given()

    def _parent_values(self, values: Mapping[Variable, object]) -> dict[str, str | sp.Expr]:
        if not hasattr(values, "keys"):
            raise EvidenceError(f"give a mapping with a value for each of {listed(self.parents)}")
        found = by_name(values, EvidenceError)
        # A row of a table may well have other columns; a mapping that was typed may not.
        for name in found if isinstance(values, Mapping) else ():
            if name not in self.parents:
                raise EvidenceError(unknown("parent", name, self.parents))
        if missing := [name for name in self.parents if name not in found]:
            raise EvidenceError(f"a value of {listed(missing)} is needed too")
        known = {
            name: match_state(found[name], self.parent_states[name], name)
            if name in self.parent_states
            else exact(found[name], f"the value of {quoted(name)}", EvidenceError)
            for name in self.parents
        }
        refuse_far_values(known, self._coverage)
        return known

    def _outside(self, place: str) -> EvidenceError:
        return EvidenceError(
            f"the conditional of {quoted(self.name)} has no mass {place}, "
            "which is outside the support of its parents"
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Conditional):
            return NotImplemented
        if (self.name, self.discrete_parents) != (other.name, other.discrete_parents):
            return False
        return self.storage == other.storage

    def __hash__(self) -> int:
        return hash((self.name, self.discrete_parents))

    def __repr__(self) -> str:
        given = f" given {listing(self.parents)}" if self.parents else ""
        size = f"{len(self.rows):,} MoPs" if self.parent_states else summary(self.mop)
        return f"<Conditional of {listing((self.name,))}{given}: {size}{self._rows_note()}>"

    def _repr_latex_(self) -> str:
        given = rf" \mid {', '.join(map(latex_name, self.parents))}" if self.parents else ""
        formula = cases_latex(self.as_cases(), most=4)
        return rf"$\displaystyle f({latex_name(self.name)}{given}) = {formula}$"


def _read_rows(child: str, rows: object) -> dict[Setting, MoP]:
    """Read the `mop` argument as one MoP for each setting of the discrete parents.

    It may be a single MoP or Density, or a mapping to them. The keys of a mapping are states or
    tuples of states, and mappings may be nested.
    """
    table = rows if isinstance(rows, Mapping) and rows else {(): rows}
    found = {}
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            found.update({as_setting(key) + k: row for k, row in _read_rows(child, value).items()})
            continue
        row = value.mop if isinstance(value, Density) else value
        if not isinstance(row, MoP):
            raise ModelError(f"a Conditional is made from MoPs, not from a {type(row).__name__}")
        if not is_bounded(row.bounds[row.axis(child)]):
            raise ModelError(f"the boxes are unbounded along the child {quoted(child)}")
        if found.setdefault(as_setting(key), row) is not row:
            raise ModelError(f"{quoted(child)} has two rows for {quoted(as_setting(key))}")
    return found


def _first(findings: Iterable[tuple[Setting, Finding]]) -> tuple[Setting, Finding]:
    """Combine the searches of several rows.

    A witness in any row settles the matter. Otherwise the result is a proof only if every row has
    one.
    """
    outcome: tuple[Setting, Finding] = (), Finding(True)
    for setting, finding in findings:
        if finding.witness is not None:
            return setting, finding
        if not finding.decided:
            outcome = setting, finding
    return outcome
