"""Algorithm 1: a conditional density as a rescaled joint, fitted to a sample of the quotient."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from symmop.core.columns import Columns
from symmop.core.errors import ModelError
from symmop.core.seeds import Seed, generator
from symmop.learn.options import BasisOptions
from symmop.learn.paper_methods.bic_search import fit_ml
from symmop.learn.paper_methods.interpolation import fit_quotient
from symmop.learn.paper_methods.metropolis import (
    BURN_IN,
    THINNING,
    check_chain,
    metropolis_hastings,
)
from symmop.mop.conditional import Conditional
from symmop.mop.fit_report import FitReport
from symmop.mop.quotient import Quotient

if TYPE_CHECKING:
    import pandas as pd


def fit_sampling(
    data: Columns,
    options: BasisOptions,
    report: FitReport,
    random_state: Seed = None,
    proposal_variance: float | None = None,
    burn_in: int = BURN_IN,
    thinning: int = THINNING,
) -> Conditional:
    """Algorithm 1 of Varando et al. (2015), for the first column x given the others, y.

    1. Fit the joint f(x, y) by Equation (4) and Algorithm 4.
    2. Integrate out x, which gives the marginal f(y).
    3. Draw a sample with density proportional to f(x, y) / f(y), by Algorithm 2.
    4. Fit a joint g(x, y) to that sample, as in step 1.
    5. Return f(x | y) = g(x, y) · (the volume of the domain of y).

    A fixed order or number of pieces holds for both fits.

    >>> data = dict(zip("xy", 2 * np.random.default_rng(0).random((2, 50))))
    >>> conditional = fit_sampling(data, BasisOptions(), FitReport("sampling", 50), 0)
    >>> conditional.mop.bounds[1], conditional.mop.integrate()  # mass 1 on average over y
    ((1/50, 2), 99/50)
    """
    check_chain(proposal_variance, burn_in, thinning)
    chain = {
        "size": report.rows_used,
        "proposal_variance": proposal_variance and float(proposal_variance),
        "burn_in": int(burn_in),
        "thinning": int(thinning),
        "random_state": int(generator(random_state).integers(2**32)),
    }
    return refit(fit_quotient(data, options, report), chain, options)


def refit(quotient: Quotient, chain: Mapping[str, Any], options: BasisOptions) -> Conditional:
    """Steps 3 to 5 of Algorithm 1: sample the quotient, fit a joint to that, and rescale it.

    ``chain`` holds the arguments of `metropolis_hastings`. In its sample the parents are uniform,
    so their joint with the child is f(x | y) / volume. The result is continuous and non-negative,
    but its mass is 1 only on average over the parents.
    """
    sample = metropolis_hastings(quotient, **chain)
    joint = quotient.joint
    box = dict(zip(joint.mop.names, joint.mop.bounds, strict=True))
    report = joint.fit or FitReport("sampling", len(sample))
    report = replace(report, method="sampling", details={"chain": dict(chain), **sample.attrs})
    data = {name: sample[name].to_numpy() for name in sample}
    flattened = fit_ml(data, replace(options, domain=box), report)
    volume = math.prod(box[name][1] - box[name][0] for name in quotient.parents)
    return Conditional(flattened.mop * volume, child=quotient.child, joint=joint, fit=flattened.fit)


def chain_sample(conditional: Conditional) -> pd.DataFrame:
    """The Metropolis-Hastings sample that a fit with ``method="sampling"`` was made from.

    The fit keeps its joint and its seed, not the rows, so the same chain is run again.
    """
    fit, joint = conditional.fit, conditional.joint
    if fit is None or joint is None or "chain" not in fit.details:
        raise ModelError("only a conditional fitted with method='sampling' has a chain")
    return metropolis_hastings(Quotient(joint, conditional.name), **fit.details["chain"])
