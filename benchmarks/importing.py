"""What it costs to start symmop, beside the two libraries that it cannot do without."""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from benchmarks.measure import Figure

_COMMAND = "from symmop.cli.main import main; main({})".format
#: Each start, with the most that it may cost.
_STARTS = {
    "import symmop": ("import symmop", 1.5),
    "from symmop import *": ("from symmop import *", 1.5),
    "a first model and prob": ("import symmop; symmop.model('X ~ U(0, 1)').prob('X < 1/2')", 2),
    "symmop --version": (_COMMAND(["--version"]), 0.5),
    "symmop check": (_COMMAND(["check", "x + x", "--against", "2x"]), 2),
}


def _seconds(statement: str, cache: str) -> float:
    # An installed package has its bytecode, whatever this shell says about writing it.
    settings = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-c", statement], env=settings, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run() -> Iterator[Figure]:
    statements = ["import sympy, numpy", *(statement for statement, _ in _STARTS.values())]
    with tempfile.TemporaryDirectory() as cache:
        # They take turns, so that a busy spell slows them all.
        rounds = [[_seconds(statement, cache) for statement in statements] for _ in range(8)]
        theirs, *times = map(min, zip(*rounds, strict=True))
        for (start, (_, most)), ours in zip(_STARTS.items(), times, strict=True):
            name = f"{start}, over import sympy, numpy"
            yield Figure(name, ours / theirs, at_most=most, detail=f"{ours:.2f} s")
