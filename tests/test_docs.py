"""The manual agrees with the code. Its snippets run as doctests."""

import pkgutil
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import symmop as sm
from symmop.cli.arguments import build_parser
from symmop.core.limits import DEFAULTS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_reference_is_current():
    written = runpy.run_path(str(ROOT / "docs/build_reference.py"))["page"]()
    assert read("docs/reference.md").split() == written.split(), "run `make reference`"


def test_the_reference_has_every_public_name():
    documented = set(re.findall(r"^### (\w+)", read("docs/reference.md"), re.MULTILINE))
    assert documented == {*sm.__all__, "ConditionalDensityEstimator"} - {"Posterior"}


def test_every_limit_is_stated_with_its_value():
    stated = re.findall(r"^\| `(\w+)` \| ([\d,]+) \|", read("docs/limits.md"), re.MULTILINE)
    assert {name: int(value.replace(",", "")) for name, value in stated} == DEFAULTS


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere_and_snippets_are_doctests(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([^)]*))?\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    assert "```python" not in text


def test_the_architecture_page_names_code_that_exists():
    places = re.findall(r"`([\w/]+)\.py: ([\w.]+)`", read("docs/architecture.md"))
    assert len(places) > 30
    for path, name in places:
        pkgutil.resolve_name(f"symmop.{path.replace('/', '.')}:{name}")


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in read("README.md")] == []


def test_the_public_names_load_no_engine_prover_or_learner():
    program = "import sys; from symmop import *; print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    loaded = " ".join(name for name in run.stdout.split() if name.startswith("symmop"))
    assert re.findall(r"\w+\.engine\b(?<!inference.engine)|equality|stacking|pspline", loaded) == []


def test_the_public_names_load_no_heavy_library():
    heavy = "{'scipy', 'pandas', 'matplotlib', 'sklearn', 'lark', 'joblib'}"
    program = f"import sys; from symmop import *; print(*{heavy} & set(sys.modules))"
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert run.stdout.strip() == ""


def test_help_needs_no_extra_and_the_estimator_names_its_own():
    program = """
import pydoc, sys, symmop
sys.modules["sklearn"] = None
assert "fit_network" in pydoc.render_doc(symmop)
symmop.ConditionalDensityEstimator
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "symmop's extra 'sklearn'" in run.stderr.splitlines()[-1]


def test_the_shell_session_that_ci_runs_holds_every_command():
    page = read("docs/command-line.md")
    commands = re.findall(r"^    (\w+) ", build_parser().format_help(), re.MULTILINE)
    assert commands and set(re.findall(r"^symmop (\w+)", page, re.MULTILINE)) == set(commands)
