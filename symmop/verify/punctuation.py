"""Marks beside a number that may be meant in another way than the grammar reads them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from symmop.verify.verdict import OBSTACLES, Verdict

_OTHER_READINGS = {
    r"(?<![\d.·])(\d+)·(\d+)(?![\d.·]*[.·]\d)": (r"\1.\2", "a raised dot may be a decimal point"),
    r"(?<![\d.])(\d+\.) (\d+\.?)$": (r"\1\2", "the space may be inside a decimal"),
    r"(\.\d+|%)!+$": (r"\1", "the ! may be no factorial"),
    r"(?<=[\d)}]) (\([\d./]+\)\.?)$": (r"*\1", "the last bracket may be a factor"),
}


def unless_misread(
    lines: Sequence[object], decide: Callable[[Sequence[object]], Verdict]
) -> Verdict:
    """The verdict on some lines. A refutation is undecided if another reading is right."""
    verdict = decide(lines)
    for mark, (meant, doubt) in _OTHER_READINGS.items() if verdict.status == "refuted" else ():
        other = [re.sub(mark, meant, x) if isinstance(x, str) else x for x in lines]
        with suppress(*OBSTACLES):
            if other != list(lines) and decide(other).status != "refuted":
                return Verdict("undecided", doubt, step=verdict.step)
    return verdict
