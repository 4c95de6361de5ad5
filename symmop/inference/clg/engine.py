"""The engine for conditional linear Gaussian (CLG) networks, and for networks of tables."""

from collections.abc import Sequence

from symmop.core.seeds import Seed
from symmop.inference.clg.marginal_map import map_query
from symmop.inference.clg.posterior import log_evidence, posterior, posteriors
from symmop.inference.clg.predict import predict
from symmop.inference.clg.rows import log_masses, quantiles
from symmop.inference.clg.sampling import sample
from symmop.inference.engine import Engine
from symmop.inference.mpe.compiled import compile_mpe
from symmop.inference.mpe.query import mpe
from symmop.inference.results import Explanation
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence
from symmop.nodes.node import Node, is_table
from symmop.nodes.normal import Normal


class GaussianEngine(Engine):
    """Its potentials are sums of terms scale * exp(quadratic), or for an MPE their maxima."""

    family = "Gaussian"

    def takes(self, node: Node) -> bool:
        return isinstance(node, Normal) or is_table(node)

    posterior = staticmethod(posterior)
    posteriors = staticmethod(posteriors)
    log_evidence = staticmethod(log_evidence)
    map = staticmethod(map_query)
    predict = staticmethod(predict)
    sample = staticmethod(sample)
    log_masses = staticmethod(log_masses)
    quantiles = staticmethod(quantiles)
    mpe = staticmethod(mpe)
    compile_mpe = staticmethod(compile_mpe)

    def anneal(
        self,
        dag: Dag,
        targets: Sequence[str] | None,
        evidence: Evidence,
        random_state: Seed,
        sweeps: int | None,
    ) -> Explanation:
        from symmop.inference.clg.annealing import anneal  # it needs SciPy, which is slow to import

        return anneal(dag, targets, evidence, random_state, sweeps)
