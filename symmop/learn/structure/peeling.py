"""A start for the climb among Gaussian variables: peel off those that have no children.

Two variables are linked in the precision matrix K if one is a parent of the other, or if they share
a child. Integrating out a variable j turns K into K - K_·j K_j· / K_jj. If j has no children, that
adds no link, and may remove some among its parents. Otherwise it tends to add links. So we take out
the variables that leave the fewest links, and their neighbours are their parents. Compare Squires,
Amaniampong and Uhler, Efficient Permutation Discovery in Causal DAGs (2020).
"""

from __future__ import annotations

import math

import numpy as np

from symmop.core.columns import Floats, Indices

# A variable is judged by this many of its closest neighbours.
_NEIGHBOURS = 8
# Among n variables, chance gives each a χ² of about 2 log n with some other. So the strength of a
# partial correlation is its χ² over log n, where n counts as at least this.
_FEW_VARIABLES = 20
# A link counts from this strength on. It counts as one with that much more, and never as two.
_NOISE, _ONE_LINK = 0.5, 4
# A neighbour is a parent from this strength on.
_PARENT = 3
# In links: what each neighbour adds to a variable's cost, and how far from the best a cost may be.
_PER_NEIGHBOUR, _SLACK = 0.15, 0.5
# Of each diagonal entry, so that collinear columns have a precision matrix too.
_RIDGE = 1e-6


def peel(values: Floats) -> list[list[int]]:
    """The likely parents of each variable, from centred values in standard units, a row for each.

    >>> from symmop.learn.structure.peeling import peel
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
    >>> [sorted(parents) for parents in peel(np.array([a, a + b + noise, b]))]
    [[], [0, 2], []]
    """
    left, rows = np.arange(len(values)), values.shape[1]
    gram = values @ values.T
    precision = np.linalg.inv(gram + np.diag(_RIDGE * (gram.diagonal() + rows)))
    parents: list[list[int]] = [[] for _ in left]
    while len(left) > 1:
        scale = np.sqrt(precision.diagonal())
        precision /= scale * scale[:, None]
        near = np.argsort(-abs(precision))[:, 1 : _NEIGHBOURS + 1]
        own = precision[np.arange(len(left))[:, None], near]
        unit = (rows - len(left)) / math.log(max(len(values), _FEW_VARIABLES))
        costs = _costs(precision, near, own, unit)
        is_parent, stays = own**2 * unit > _PARENT, np.ones(len(left), dtype=bool)
        waiting: set[int] = set()
        for at in costs.argsort()[: np.count_nonzero(costs <= costs.min() + _SLACK)].tolist():
            if at not in waiting:  # Its cost is out of date once a neighbour has gone.
                found = near[at, is_parent[at]]
                found = found[stays[found]]
                parents[left[at]], stays[at] = left[found].tolist(), False
                waiting.update(found.tolist())
                precision -= precision[at] * (precision[at, :, None] / precision[at, at])
        precision, left = precision[stays][:, stays], left[stays]
    return parents


def _costs(precision: Floats, near: Indices, own: Floats, unit: float) -> Floats:
    """The links that appear among each variable's neighbours if it goes, less those that vanish.

    K has a unit diagonal, and ``own`` holds each variable's entries for those ``near`` it. A
    correlation of 1 would have the strength ``unit``.
    """

    def links(correlations: Floats) -> Floats:
        excess = np.maximum(correlations**2 * unit - _NOISE, 0)
        return 2 * excess / (excess + _ONE_LINK)

    before, shrunk = precision[near[:, :, None], near[:, None]], np.sqrt(1 - own**2)
    after = (before - own[:, :, None] * own[:, None]) / (shrunk[:, :, None] * shrunk[:, None])
    change = (links(after) - links(before)).sum(axis=(1, 2)) / 2
    return np.asarray(change + _PER_NEIGHBOUR * links(own).sum(axis=1))
