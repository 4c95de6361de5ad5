"""The commands and their options."""

import re
from argparse import ArgumentParser, ArgumentTypeError, _ActionsContainer
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import symmop
from symmop.core.errors import SymmopError, quoted
from symmop.formats.disk import local_path


class _CommandParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SymmopError(f"{message}; see `{self.prog} --help`")


def build_parser() -> ArgumentParser:
    """The parser. Each command names its function in ``run``, and only that one is imported."""
    parser = _CommandParser(prog="symmop", description=symmop.__doc__)
    parser.add_argument("--version", action="version", version=f"symmop {symmop.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for run, add_options, purpose in (
        (
            "demo:demo",
            partial(_plot, default="symmop-demo.png"),
            "Solve and mark a problem, learn from a table, and find an MPE step by step.",
        ),
        ("learning:fit", _fit_options, "Learn the distribution of one column given others."),
        ("learning:learn", _learn_options, "Learn a whole network, with its edges."),
        (
            "queries:query",
            _query_options,
            "Answer a question in P, E, Var and Cov, or compute the posterior of some variables.",
        ),
        (
            "queries:mpe",
            _mpe_options,
            "Find the most probable value of all unobserved variables together.",
        ),
        (
            "rows:predict",
            _predict_options,
            "Add to each row of a table the most probable state of a variable, or its mean.",
        ),
        ("rows:sample", _sample_options, "Draw rows from a model, given any evidence."),
        (
            "checking:check",
            _check_options,
            "Prove or refute a claim, or a solution's lines. The exit status is 0 only if proved.",
        ),
        ("checking:solve", _solve_options, "Work out the questions of a key, with their steps."),
        ("checking:mark", _mark_options, "Mark a spreadsheet of students' answers against a key."),
        (
            "learning:paper",
            _paper_options,
            "Rerun the experiments of Varando et al. (2015) on conditional MoPs.",
        ),
    ):
        command = commands.add_parser(run.partition(":")[2], help=purpose, description=purpose)
        add_options(command)
        command.set_defaults(run=f"symmop.cli.{run}")
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        _list(command, "--limit", "NAME=N", "raise a limit on large work", type=_limit)
    return parser


def with_signs(words: Sequence[str]) -> list[str]:
    """The arguments, with a space before a formula such as -x^2, lest it pass for an option."""
    is_check = list(words[:1]) == ["check"]
    return [" " * bool(is_check and re.match("-(?!-|h?$)", word)) + word for word in words]


def _fit_options(command: ArgumentParser) -> None:
    command.add_argument("--child", required=True, metavar="COLUMN", help="the column to model")
    _list(command, "--parents", "COLUMN", "the columns that it depends on")
    command.add_argument(
        "--method", default="auto", help="auto, penalized, sampling, taylor, lagrange or motbf"
    )
    command.add_argument("--order", type=int, help="of the splines: their degree plus one")
    _learning_options(command, ".json", ".json.gz")


def _learn_options(command: ArgumentParser) -> None:
    command.add_argument("--family", choices=["mop", "clg"], default="mop", help="default: mop")
    _list(command, "--columns", "COLUMN", "use only these columns")
    _list(command, "--drop", "COLUMN", "leave these columns out")
    _jobs(command)
    _learning_options(command, ".json", ".json.gz", ".net")


def _learning_options(command: ArgumentParser, *formats: str) -> None:
    _list(command, "--discrete", "COLUMN", "treat these columns as categories")
    _list(command, "--continuous", "COLUMN", "treat these columns as numbers with a density")
    _list(command, "--count", "COLUMN", "give these columns a probability for each value")
    _list(command, "--mixed", "COLUMN", "give these columns point masses beside a density")
    _seed(command)
    command.add_argument(
        "--out", metavar="MODEL", type=_destination(*formats), help="save the model here"
    )
    _plot(command)
    _table(command)


def _table(command: ArgumentParser) -> None:
    command.add_argument("table", metavar="TABLE", help="a CSV, TSV or .xlsx file")
    layout = command.add_argument_group("layout of the table, where the file leaves it open")
    layout.add_argument("--separator", metavar="CHARACTER", help=r"such as ';' or '\t'")
    layout.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ','")
    layout.add_argument("--header", type=int, metavar="LINE", help="the line of column names")
    _list(layout, "--names", "NAME", "of the columns, for a file with no line of names")
    layout.add_argument("--sheet", help="the name of a worksheet")
    _list(layout, "--missing", "TEXT", "what stands for no value, in place of NA and the like")
    _encoding(layout)


def _query_options(command: ArgumentParser) -> None:
    _question_options(command)
    question = command.add_argument(
        "question", metavar="[QUESTION]", help='as in "P(X < Y | T > 2)"'
    )
    question.required = False  # With nargs="?" it could not follow an option.
    _list(command, "--target", "VARIABLE", "or formula, whose posterior is wanted")
    _plot(command)


def _mpe_options(command: ArgumentParser) -> None:
    _question_options(command)
    _list(command, "--order", "VARIABLE", "the elimination order, first eliminated first")
    command.add_argument(
        "--method",
        choices=["elimination", "annealing"],
        default="elimination",
        help="annealing is approximate, for networks that elimination refuses",
    )
    _seed(command)


def _predict_options(command: ArgumentParser) -> None:
    _model(command)
    _table(command)
    command.add_argument("--target", required=True, metavar="VARIABLE", help="what to predict")
    command.add_argument("--probabilities", action="store_true", help="add one for each state")
    _list(command, "--quantiles", "LEVEL", "add these quantiles, such as 0.05 0.95")
    _rows_out(command)


def _sample_options(command: ArgumentParser) -> None:
    _model(command)
    command.add_argument("-n", "--size", type=int, default=10, help="rows (default: 10)")
    _given(command)
    _seed(command)
    _rows_out(command)
    _encoding(command)


def _rows_out(command: ArgumentParser) -> None:
    command.add_argument(
        "--out", metavar="CSV", type=_destination(".csv", ".tsv"), help="save the rows here"
    )
    command.add_argument("--overwrite", action="store_true", help="let --out replace a file")


def _model(command: ArgumentParser) -> None:
    command.add_argument(
        "model", metavar="MODEL", help="a .model, .json, .net, .bif, .xml, .xdsl or R file"
    )


def _given(command: ArgumentParser) -> None:
    _list(command, "--given", "EVIDENCE", 'NAME=VALUE, NAME=2..5, or a condition such as "X < Y"')


def _question_options(command: ArgumentParser) -> None:
    _model(command)
    _given(command)
    command.add_argument("--explain", action="store_true", help="show the derivation")
    command.add_argument("--floats", action="store_true", help="compute in floats, not exactly")
    _encoding(command)


def _check_options(command: ArgumentParser) -> None:
    command.add_argument(
        "claim",
        nargs="+",
        metavar="CLAIM",
        help="a formula, the lines of a solution, or - to read them",
    )
    command.add_argument("--against", metavar="ANSWER", help="a formula, or the file of a model")
    command.add_argument("--assume", metavar="FACTS", help='as in "0 < p < 1, n integer"')
    _verdict_options(command)


def _key(command: ArgumentParser) -> None:
    command.add_argument("key", metavar="KEY", help="a model, and lines such as q1: P(X < Y)")


def _solve_options(command: ArgumentParser) -> None:
    _key(command)
    command.add_argument(
        "--out", metavar="FILE", type=_destination(".tex", ".md", ".txt"), help="save them here"
    )


def _mark_options(command: ArgumentParser) -> None:
    _key(command)
    command.add_argument("answers", metavar="ANSWERS", help="a CSV or .xlsx file")
    command.add_argument(
        "--out", metavar="MARKS", type=_destination(".csv", ".xlsx"), help="save the marks here"
    )
    command.add_argument("--sheet", help="the name of a worksheet")
    _verdict_options(command)


def _verdict_options(command: ArgumentParser) -> None:
    command.add_argument("--rounded", action="store_true", help="pass what is right to its digits")
    command.add_argument("--tolerance", default="0", help="the largest difference that passes")
    command.add_argument(
        "--no-reveal", dest="reveal", action="store_false", help="keep the answer out of verdicts"
    )
    _encoding(command)


def _paper_options(command: ArgumentParser) -> None:
    command.add_argument(
        "--out", metavar="FOLDER", default="symmop-paper", help="default: %(default)s"
    )
    command.add_argument("--quick", action="store_true", help="fewer and smaller samples")
    _jobs(command)


def _list(command: _ActionsContainer, flag: str, item: str, meaning: str, **options: Any) -> None:
    """An option that takes several values, after one flag or after repeats of it."""
    command.add_argument(
        flag, nargs="+", action="extend", default=[], metavar=item, help=meaning, **options
    )


def _plot(command: ArgumentParser, default: str | None = None) -> None:
    command.add_argument(
        "--plot",
        metavar="PNG",
        type=_destination(".png", ".pdf", ".svg"),
        default=default,
        help="save a picture here" + (f" (default: {default})" if default else ""),
    )


def _seed(command: ArgumentParser) -> None:
    command.add_argument("--seed", type=int, default=0, help="for methods that sample (default: 0)")


def _jobs(command: ArgumentParser) -> None:
    command.add_argument("--jobs", type=int, default=1, help="processes to use; -1 for all cores")


def _encoding(command: _ActionsContainer) -> None:
    command.add_argument("--encoding", default="utf-8", help="of the file (default: utf-8)")


def _destination(*extensions: str) -> Callable[[str], Path]:
    """Check the path of an output now, and not after the work is done."""

    def check_path(text: str) -> Path:
        path = local_path(text)
        if not path.name.lower().endswith(extensions):
            raise ArgumentTypeError(f"{quoted(text)} must end in {' or '.join(extensions)}")
        if not path.parent.is_dir():
            raise ArgumentTypeError(f"there is no folder {quoted(str(path.parent))}")
        return path

    return check_path


def _limit(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    try:
        return name, int(float(value))
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"{quoted(text)} must look like terms=1e6") from None
