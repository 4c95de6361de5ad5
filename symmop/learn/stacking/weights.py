"""Weights for a mixture of fitted models, from how well each predicts rows it has not seen."""

import numpy as np
from numpy.typing import ArrayLike

from symmop.core.columns import Floats

# The weights need not be precise, so a fixed number of steps is enough.
_EM_STEPS = 24
# A model with less weight is dropped, which saves evaluating it later.
_MIN_WEIGHT = 0.01
# Each level of sharpness is charged like one parameter in Akaike's criterion.
_NATS_PER_LEVEL = 1.0
# Charged as well at each level past the first, where bumps begin to show.
_SHARP_NATS_PER_ROW = 0.003


def stacking_weights(held_out: Floats, levels: ArrayLike) -> Floats:
    """Return the w that maximise Σ_n log Σ_m w_m held_out[n, m], by EM.

    ``held_out[n, m]`` is the leave-one-out density of row n under base model m. ``levels[m]``
    grades that model's sharpness in one or more respects, from 0. A sharp model always finds some
    chance clump to fit. So EM runs once for each ceiling on the levels, and a higher ceiling pays a
    penalty.

    >>> from symmop.learn.stacking.weights import stacking_weights
    >>> stacking_weights(np.array([[1, 1e-9]] * 3 + [[1e-9, 1]]), [[0], [1]]).round(3)
    array([0.75, 0.25])
    """
    levels = np.asarray(levels)
    ceilings = np.array(sorted(set(map(tuple, levels.tolist()))))
    admitted = (levels[:, None] <= ceilings).all(axis=2)
    weights = run_em(held_out, admitted.astype(float), boldness=1.75)
    sharp = (_NATS_PER_LEVEL + _SHARP_NATS_PER_ROW * len(held_out)) * np.maximum(ceilings - 1, 0)
    cost = (_NATS_PER_LEVEL * ceilings + sharp).sum(axis=1)
    best = weights[:, np.argmax(np.log(held_out @ weights).sum(axis=0) - cost)]
    kept, final = best >= _MIN_WEIGHT, np.zeros(len(best))
    final[kept] = run_em(held_out[:, kept], best[kept, None])[:, 0] if kept.sum() > 1 else 1
    return final


def optimism(weights: Floats, levels: ArrayLike) -> float:
    """The nats by which a stack's score overstates its fit, since those rows chose its weights."""
    sharpest = np.asarray(levels)[weights > 0].max(axis=0)
    return float(_NATS_PER_LEVEL * sharpest.sum() + (np.count_nonzero(weights) - 1) / 4)


def run_em(
    held_out: Floats, weights: Floats, boldness: float = 1, steps: int = _EM_STEPS
) -> Floats:
    """EM multiplies each weight by its gradient; a power of that below 2 gets there sooner.

    Each column of ``weights`` is a start of its own. Both arrays may be stacks of matrices.
    """
    by_model = held_out.swapaxes(-1, -2)
    for _ in range(steps):
        weights = weights * (by_model @ (1 / (held_out @ weights))) ** boldness
        weights /= weights.sum(axis=-2, keepdims=True)
    return weights
