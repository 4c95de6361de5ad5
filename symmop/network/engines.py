"""Which engine answers a question."""

from collections.abc import Iterator

from symmop.core.errors import ModelError, quoted
from symmop.inference.engine import Engine
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence
from symmop.nodes.node import is_table


def engines() -> Iterator[Engine]:
    """A question goes to the first of these that can answer it. Each is imported when it is due."""
    from symmop.inference.clg.engine import GaussianEngine
    from symmop.inference.tables.engine import TableEngine

    yield from (TableEngine(), GaussianEngine())

    from symmop.inference.lines.engine import LineEngine
    from symmop.inference.regions.engine import RegionEngine
    from symmop.network.checked_engine import CheckedEngine, CheckedRegionEngine

    yield from (CheckedEngine(), LineEngine(), CheckedRegionEngine(), RegionEngine())


def engine_for(dag: Dag, evidence: Evidence | None = None) -> Engine:
    """The first engine that can answer on a network, given this evidence."""
    from symmop.inference.clg.truncated import split_spans
    from symmop.inference.clg.truncated_engine import TruncatedEngine
    from symmop.inference.tables.hybrid import with_arrays

    if evidence and split_spans(evidence)[0] and is_gaussian(dag):
        return with_arrays(TruncatedEngine(), dag, evidence)
    engine = _first_engine(dag)
    return engine if engine.family == "table" else with_arrays(engine, dag, evidence or {})


def _first_engine(dag: Dag) -> Engine:
    for engine in engines():
        if engine.can_answer(dag):
            return engine
    from symmop.inference.regions.engine import RegionEngine

    families: dict[str, str] = {}
    for node in (node for node in dag if not is_table(node)):
        taker = next((engine for engine in engines() if engine.takes(node)), None)
        if taker is None:
            raise ModelError(f"no engine takes {quoted(node.name)}, a {type(node).__name__}")
        families.setdefault(taker.family, node.name)
    kinds = (f"the {kind} node {quoted(name)}" for kind, name in families.items())
    way_out = "turn the Gaussian nodes into MoPs with to_mop()"
    if RegionEngine.family in families:
        way_out = "write its probabilities as polynomials, or estimate the answer from sample()"
    raise ModelError(f"this query mixes {' with '.join(kinds)}; {way_out}")


def is_gaussian(dag: Dag) -> bool:
    """Whether a network has only Gaussian nodes and tables."""
    from symmop.inference.clg.engine import GaussianEngine

    return GaussianEngine().can_answer(dag)


def is_written(dag: Dag) -> bool:
    """Whether a network needs the engine for written models."""
    from symmop.inference.regions.engine import RegionEngine

    return isinstance(_first_engine(dag), RegionEngine)
