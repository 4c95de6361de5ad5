"""Simulated annealing, for MPE and MAP queries that elimination refuses.

Only the discrete targets are annealed: for any states, the continuous variables are maximised or
integrated in closed form. A move takes a small block of neighbouring variables, scores every
setting of it, and draws one with probability proportional to ``density ** (1 / temperature)``.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from numbers import Integral

import numpy as np

from symmop.core.columns import Floats
from symmop.core.errors import EvidenceError, SymmopError, quoted
from symmop.core.seeds import Seed, generator
from symmop.inference.clg.annealing_objective import IMPOSSIBLE, LogTable, Objective, SummedTable
from symmop.inference.clg.least_squares import LeastSquares, Residual
from symmop.inference.clg.marginal_map import maximize_targets
from symmop.inference.clg.sum_product import SumQuery
from symmop.inference.mpe.query import mpe
from symmop.inference.results import Explanation
from symmop.nodes.dag import Dag
from symmop.nodes.evidence import Evidence, evidence_text

_SWEEPS = 60
_HOT, _COLD = 1.5, 0.1  # temperatures, in nats
_QUENCH = 0.2  # the share of the sweeps that come last and take only the best setting
_MOST_RUNS, _RUN_VARIABLES = 5, 300  # a small problem is annealed several times
# The settings that one move scores, if each takes a look-up, a solve, or an elimination.
_TABLE_BLOCK, _EQUATION_BLOCK, _SUMMED_BLOCK = 2048, 128, 4


def anneal(
    dag: Dag, targets: Sequence[str] | None, evidence: Evidence, seed: Seed, sweeps: int | None
) -> Explanation:
    """A good assignment of the targets, or of all unobserved variables, with no guarantee.

    Each of the `sweeps` of a run moves every discrete target at least once. The log density is
    that of the assignment, in floats.
    """
    sweeps = _SWEEPS if sweeps is None else sweeps
    if not isinstance(sweeps, Integral) or sweeps < 1:
        raise SymmopError(f"sweeps is {quoted(sweeps)}; it must be a whole number of at least 1")
    random, objective = generator(seed), Objective.of(dag, targets, evidence)
    runs = min(max(_RUN_VARIABLES // max(len(objective.sizes), 1), 1), _MOST_RUNS)
    ends = (_Annealer(objective, random).best(int(sweeps)) for _ in range(runs))
    found = []
    for end in dict.fromkeys(tuple(codes.items()) for codes in ends):
        with suppress(EvidenceError):
            found.append(_complete(dag, targets, evidence, {n: dag.states[n][c] for n, c in end}))
    if not found:
        raise EvidenceError(
            f"annealing found no possible states given {evidence_text(evidence) or 'nothing'}; "
            "the evidence may be impossible, or more sweeps may be needed"
        )
    return max(found, key=lambda each: each.log_density)


def _complete(
    dag: Dag, targets: Sequence[str] | None, evidence: Evidence, states: Mapping[str, str]
) -> Explanation:
    """Some states, with the best values of the continuous targets and the true log density."""
    known = {**evidence, **states}
    if targets is None:
        rest = mpe(dag, known, None, exact=False)
    else:
        query = SumQuery.of(dag, known, [name for name in targets if name not in states])
        rest = maximize_targets(query, exact=False, gap=None)
    values = {**rest.assignment, **states}
    assignment = {name: values[name] for name in targets or dag.variables if name in values}
    return Explanation(assignment, rest.log_density, approximate=True)


class _Annealer:
    """The current states of the discrete targets, and the moves between them."""

    def __init__(self, objective: Objective, random: np.random.Generator) -> None:
        self.sizes, self.tables, self.random = objective.sizes, objective.tables, random
        self.codes = {name: int(random.integers(size)) for name, size in self.sizes.items()}
        self.equations = LeastSquares(objective.equations, objective.integrated, self.codes)
        self.neighbours = objective.neighbours()
        self.tables_of = _holders(self.sizes, objective.tables)
        self.equations_of = _holders(self.sizes, objective.equations)
        self.largest_block = {name: self._largest_block(name) for name in self.sizes}

    def best(self, sweeps: int) -> dict[str, int]:
        """Cool down, go back to the best states met, and descend from there."""
        quench = math.ceil(_QUENCH * sweeps)
        best, lead = dict(self.codes), 0.0
        for temperature in np.geomspace(_HOT, _COLD, sweeps - quench):
            for block in self._blocks():
                lead += self._move(block, temperature)
                if lead > 0:
                    best, lead = dict(self.codes), 0.0
        self._set(best)
        for _ in range(quench):
            for block in self._blocks():
                self._move(block, 0)
        return self.codes

    def _largest_block(self, name: str) -> int:
        if any(isinstance(self.tables[index], SummedTable) for index in self.tables_of[name]):
            return _SUMMED_BLOCK
        return _EQUATION_BLOCK if self.equations_of[name] else _TABLE_BLOCK

    def _blocks(self) -> Iterator[list[str]]:
        """Random connected blocks that together hold every variable."""
        names, visited = list(self.sizes), set()
        for start in self.random.permutation(len(names)):
            if names[start] in visited:
                continue
            block: list[str] = []
            frontier, settings, most = [names[start]], 1, _TABLE_BLOCK
            while frontier:
                name = frontier.pop(int(self.random.random() * len(frontier)))
                if name in block:
                    continue
                most = min(most, self.largest_block[name])
                if block and settings * self.sizes[name] > most:
                    break
                block.append(name)
                settings *= self.sizes[name]
                frontier += self.neighbours[name]
            visited.update(block)
            yield block

    def _move(self, block: Sequence[str], temperature: float) -> float:
        """Draw new states for a block, and return the gain in log density."""
        shape = [self.sizes[name] for name in block]
        grid = np.indices(shape).reshape(len(block), -1)
        current = int(np.ravel_multi_index([self.codes[name] for name in block], shape))
        try:
            gains = np.nan_to_num(self._gains(block, grid, current), nan=-np.inf)
        except np.linalg.LinAlgError:  # the variances of two settings differ beyond floats
            return 0.0
        # Adding Gumbel noise to the logarithms and taking the largest draws from the softmax.
        chosen = int(np.argmax(gains + temperature * self.random.gumbel(size=gains.size)))
        self._set(dict(zip(block, grid[:, chosen].tolist(), strict=True)))
        return float(gains[chosen])

    def _gains(self, block: Sequence[str], grid: np.ndarray, current: int) -> Floats:
        candidates = self.codes | dict(zip(block, grid, strict=True))
        touched = sorted({index for name in block for index in self.equations_of[name]})
        indices = sorted({index for name in block for index in self.tables_of[name]})
        logs = np.array([self.tables[index].at(candidates) for index in indices])
        # Zeros are counted apart, since their stand-in would swamp the digits of the others.
        is_zero = logs == IMPOSSIBLE
        zeros, logs = is_zero.sum(axis=0), np.where(is_zero, 0, logs).sum(axis=0)
        gains = logs - logs[current] + self.equations.gains(touched, candidates, logs.size, current)
        return np.where(zeros == zeros[current], gains, IMPOSSIBLE * (zeros - zeros[current]))

    def _set(self, codes: dict[str, int]) -> None:
        changed = [name for name, code in codes.items() if code != self.codes[name]]
        self.codes.update(codes)
        self.equations.update({i for name in changed for i in self.equations_of[name]}, self.codes)


def _holders(
    names: Iterable[str], factors: Sequence[LogTable | SummedTable | Residual]
) -> dict[str, list[int]]:
    """For each discrete variable, the factors that it switches."""
    holders: dict[str, list[int]] = {name: [] for name in names}
    for index, factor in enumerate(factors):
        for name in factor.switches:
            holders[name].append(index)
    return holders
