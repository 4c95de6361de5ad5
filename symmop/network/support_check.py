"""The check that each conditional is defined wherever its parents have mass."""

from collections.abc import Mapping, Sequence

import sympy as sp

from symmop.core.boxes import Box, box_text, overlay
from symmop.core.errors import ModelError, listed, quoted
from symmop.core.states import Setting, given_text
from symmop.mop.mop import MoP
from symmop.mop.polynomial.piece import Piece
from symmop.nodes.categorical import TrustedTable
from symmop.nodes.dag import Dag
from symmop.nodes.node import Node
from symmop.nodes.written import Written
from symmop.regions.ratios import is_impossible


def check_coverage(dag: Dag) -> None:
    """Raise a ModelError if parents have mass where the conditional of their child is undefined.

    Comparing boxes settles nearly every node. Where the parents' ranges reach past the child's
    boxes, the mass that they have there is computed exactly. A node below a Gaussian is skipped,
    since `to_mop()` checks it again.
    """
    for node in dag:
        parents = [dag[name] for name in node.continuous_parents]
        if parents and all(map(_is_exact, parents)) and node.domain:
            supports = tuple(parent.support for parent in parents)
            gaps = {setting: _gaps(supports, boxes) for setting, boxes in node.domain.items()}
            if any(gaps.values()):
                _refuse_mass(dag, node, gaps)


def _is_exact(node: Node) -> bool:
    from symmop.inference.mop.engine import MopEngine

    is_written = isinstance(node, Written) or getattr(node, "has_formulas", False)
    return is_written or MopEngine().takes(node)


def _gaps(ranges: Box, defined: Sequence[Box]) -> list[Box]:
    """The parts of a box that none of the `defined` boxes covers."""
    return [box for box, cover in overlay([ranges, *dict.fromkeys(defined)]) if cover == (0,)]


def _refuse_mass(dag: Dag, node: Node, gaps: Mapping[Setting | None, list[Box]]) -> None:
    """Raise an error if the parents fall in one of the gaps with positive probability."""
    ancestors, names = dag.ancestral(node.parents), node.continuous_parents
    if not all(map(_is_exact, ancestors)):
        return
    one = sp.Poly(1, *map(sp.Symbol, names))
    for setting, boxes in gaps.items():
        indicator = MoP.from_pieces([Piece(box, one) for box in boxes], *names)
        # Its one state has probability 1 where the conditional is undefined, and else 0.
        probe = TrustedTable.from_rows(
            node.name, ["undefined"], names, {(): [indicator]}, continuous_parents=names
        )
        states = dict(zip(node.discrete_parents, setting or (), strict=False))
        if boxes and _has_mass(ancestors, probe, states):
            raise ModelError(
                f"the conditional of {quoted(node.name)}{given_text(states, states.values())} is "
                f"undefined for {listed(names)} in {box_text(boxes[0])}"
                f"{' and elsewhere' * (len(boxes) > 1)}, but there the parents have mass; "
                "give the nodes the same domain, or extend the conditional's boxes"
            )


def _has_mass(ancestors: Dag, probe: Node, states: Mapping[str, str]) -> bool:
    from symmop.inference.lines.latent import LatentQuestion
    from symmop.inference.mop.engine import MopEngine
    from symmop.inference.mop.query import MopQuery
    from symmop.inference.regions.query import joint
    from symmop.inference.regions.summation import total

    dag = Dag.trusted([*ancestors, probe], ancestors.assumptions)
    evidence = {probe.name: "undefined", **states}
    if all(map(MopEngine().takes, ancestors)):
        return bool(MopQuery(LatentQuestion.of(dag, {}).dag, (), evidence).mass() != 0)
    return not is_impossible(total(joint(dag, evidence)))
