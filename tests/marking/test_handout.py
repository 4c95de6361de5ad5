"""The solutions to a key. Each answer was worked out on paper."""

import pickle
import shutil
import subprocess

import pytest
import sympy as sp

import symmop as sm
from symmop.cli.main import main

KEY = r"""
W ~ {dry: 3/4, wet: 1/4}
T ~ Exponential(1) if W = dry else Exponential(2)
X ~ Uniform(0, 2)
N ~ Poisson(3)
K ~ Binomial(4, 1/2)
q1: P(W = dry) [rounded]
q2: variance of X
q3: density of X^2
q4: cdf of X
q5: median of T given W = wet
q6: mgf of T given W = dry
q7: mode of W given T > 1
q8: distribution of N
q9: mode of K
\input_8%: 6x(1-x)
"""
ENDS = ["3/4", "1/3", "1/(4*sqrt(", "X/2", "0.346574", "1/(1 - t)", "W = dry"]
ENDS += ["3**N", "K = 2", "6x(1-x)"]


@pytest.fixture(scope="module")
def handout():
    return sm.solve(KEY)


def test_each_solution_ends_in_its_answer(handout):
    pages = str(pickle.loads(pickle.dumps(handout))).split("\n\n\n")
    for page, end in zip(pages, ENDS, strict=True):
        assert end in page.split("\n\n")[-1]
    assert handout.answers["q5"] == sp.log(2) / 2
    assert handout.to_markdown().count("#### ") == len(ENDS)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdfLaTeX")
def test_the_document_compiles(handout, tmp_path):
    handout.save(tmp_path / "s.tex")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "s.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_a_question_without_a_derivation_still_gets_its_answer():
    with pytest.warns(UserWarning, match="'q1' is shown without its working"):
        handout = sm.solve("X ~ Uniform(0, 1)\nq1: E[X | X > 1/2] - E[X]")
    assert str(handout).endswith("1/4")


def test_the_command_never_replaces_the_key(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (key := tmp_path / "key.txt").write_text(lines := "X ~ Uniform(0, 1)\nq1: E[X^2]")
    assert main(["solve", "key.txt"]) == 0 and "1/3" in capsys.readouterr().out
    assert main(["solve", "key.txt", "--out", "key.txt"]) == 2 and key.read_text() == lines
    assert main(["solve", "key.txt", "--out", "s.md"]) == 0 and (tmp_path / "s.md").exists()
