import os
import pickle
import shutil
import subprocess
from itertools import pairwise

import pytest
import sympy as sp

import symmop as sm
from support.derivations import WRITTEN, written

NAMES = [
    "E",
    "pi",
    "e",
    "exp",
    "lambda",
    "x 1",
    "a_b$",
    "len('abc')",
    r"\input{x}%#&^~",
    "é名α",
    "<b>",
]


def example():
    return sm.datasets.five_node_example().mpe({"U": 1}, order=list("YSTW")).derivation


def oddly_named():
    nodes = [sm.Categorical("$k_", {"a&b": "1/3", "<i>}": "2/3"})]
    nodes.append(sm.Normal(NAMES[0], given="$k_", mean={"a&b": 0, "<i>}": 1}, variance=1))
    for parent, name in pairwise(NAMES):
        nodes.append(sm.Normal(name, given=parent, mean=sp.Symbol(parent), variance=1))
    return sm.Network(nodes)


def learned():
    table = sm.datasets.penguins()
    prior = sm.fit_density(table, ["flipper_length_mm"])
    conditional = sm.fit_conditional(table, "bill_depth_mm", ["flipper_length_mm"])
    return sm.Network([prior, conditional]).posterior("flipper_length_mm", {"bill_depth_mm": 17})


def test_the_board_shows_buckets_potentials_derivatives_and_the_traceback():
    board = str(example())
    for line in ["P(Y), f(W | Y)", "h1(W) = max[Y]", "= 3 - 2*W = 0", "W = 3/2", "Trace back"]:
        assert line in board
    assert r"\frac{\partial}{\partial W}" in example().to_markdown()


def test_an_unread_derivation_pickles():
    assert str(pickle.loads(pickle.dumps(example()))) == str(example())


def test_long_work_is_abbreviated_with_the_whole_available():
    derivation = learned().derivation
    assert max(map(len, str(derivation).splitlines())) < 200
    assert len(str(derivation)) < 6000 < len(derivation[-1:].to_text(full=True))
    splines = sm.bspline_basis("x", range(40), 2).derivation
    assert "steps are left out" in str(splines)
    assert "left out" not in splines.to_text(full=True)


def test_long_formulas_are_broken_and_lose_nothing():
    total = sp.Add(*((n + 1000) * sp.Symbol("length") ** n for n in range(12)))
    derivation = sm.Derivation("A long sum", [sm.Step("given", "f(length)", total)])
    assert max(map(len, str(derivation).splitlines())) <= 100
    assert str(derivation).split() == derivation.to_text(full=True).split()
    assert derivation.to_latex().count(r"\\ &\quad {} +") >= 1


@pytest.mark.parametrize("target", ["A", "S", "A-B"])
def test_no_variable_is_named_by_a_formula(target):
    net = sm.model("S ~ {a: 1/2, b: 1/2}; A ~ N(1, 1) if S = a else N(0, 1); B ~ N(0, 2)")
    derivation = net.posterior(target, None if "B" in target else "A > B").derivation
    assert "`" not in str(derivation)
    assert derivation.verify().status == "proved"


def test_a_conjugate_posterior_shows_the_beta_or_gamma_integral():
    coin = sm.model("T ~ Beta(3, 2); K ~ Binomial(6, T)").posterior("T", "K = 2")
    rate = sm.model("L ~ Gamma(3, rate=2); K ~ Poisson(L)").posterior("L", "K = 2")
    assert "180 * 4! * 5! / 10! = 1/7" in str(coin.derivation)
    assert "2 * 4! / 3**5 = 16/81" in str(rate.derivation)


def test_names_stay_text_in_markdown():
    page = oddly_named().mpe({NAMES[-1]: 1}).derivation.to_markdown()
    assert "<b>" not in page
    assert "<i>" not in page
    assert r"\input" not in page


DOCUMENTS = {
    "mpe": lambda: example().to_latex(),
    "names": lambda: oddly_named().mpe({NAMES[-1]: 1}).derivation.to_latex(),
    "closed form": lambda: oddly_named().mpe({NAMES[1]: sp.Symbol("u_$")}).derivation.to_latex(),
    "mixture": lambda: oddly_named().posterior(NAMES[6], {NAMES[8]: 1}).derivation.to_latex(),
    "written": lambda: written(*WRITTEN["evidence on a maximum"][0]).to_latex(),
    "question": lambda: written(*WRITTEN["rates that may tie"][0]).to_latex(),
    "learned": lambda: learned().derivation.to_latex(),
    "b-splines": lambda: sm.bspline_basis("a_b$", [0, 1, 3], 3).derivation.to_latex(full=True),
}


@pytest.mark.parametrize("case", DOCUMENTS)
def test_the_document_compiles(case, tmp_path):
    if not shutil.which("pdflatex") and not os.environ.get("SYMMOP_REQUIRE_ALL"):
        pytest.skip("pdflatex is not installed")
    (tmp_path / "board.tex").write_text(DOCUMENTS[case](), encoding="utf-8")
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "board.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120, check=False)
    assert run.returncode == 0, run.stdout.decode(errors="replace")[-2000:]
    assert (tmp_path / "board.pdf").stat().st_size > 1000
