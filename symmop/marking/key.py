"""A key: the lines of a model, and a line ``name: question`` for each question."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import starmap
from typing import NamedTuple

import sympy as sp

from symmop.core.derivation.steps import Step
from symmop.core.distribution import Distribution
from symmop.core.errors import ModelError, quoted, unknown
from symmop.core.numbers import rational
from symmop.core.state_values import state_value
from symmop.inference.results import Explanation, Posterior
from symmop.marking.sheets import fold
from symmop.network.network import Network
from symmop.network.notation.reading import model
from symmop.network.notation.statements import at_line
from symmop.network.questions.answers import evaluate, read_question
from symmop.network.questions.given import read_given
from symmop.nodes.probabilities import Probabilities
from symmop.regions.counts import CountDistribution
from symmop.verify.brackets import split
from symmop.verify.claims import compared, granted_by, options_of
from symmop.verify.model_terms import has_summary
from symmop.verify.sides import Options
from symmop.verify.slips import Slips, on_support, slips_of_posterior, slips_of_question
from symmop.verify.tables import as_mapping

_LINE = re.compile(r"(?![Aa]ssume\b)([^:~∼=∝{|]+?)\s*:(?!=)\s*(.*)")
_ASSUME = re.compile(r"[Aa]ssume\b:?\s*(.*)")
_OPTION = r"(?P<option>rounded|exact|tolerance)(?:[\s:=]+(?P<value>[\d./eE-]+|yes|true))?"
_TRAILING = re.compile(rf"\s*[,;(\[]\s*{_OPTION}\s*[)\]]?$", re.I)
_PHRASE = re.compile(
    r"(?i:(?:the\s+)?(?:(?:joint|marginal|conditional|posterior|cumulative)\s+)*)"
    r"(?P<level>[\d./]+%?)?[\s-]*(?P<kind>[A-Za-z ]+?)\s+of\s+(?P<rest>.+)"
)
_SUMMARIES = {
    **dict.fromkeys(["mean", "expectation", "expected value"], "E[{}]"),
    **dict.fromkeys(["sd", "standard deviation"], "sd({})"),
    "variance": "Var({})",
    "probability": "P({})",
    "covariance": "Cov({})",
    "correlation": "Corr({})",
}
_LAWS = ("density", "pdf", "pmf", "distribution", "posterior", "marginal", "law")
_CDFS = ("cdf", "distribution function")
_KINDS = (*_SUMMARIES, *_LAWS, *_CDFS, "median", "quantile", "mode", "mgf")


class Word(str):
    """An answer such as yes, or a state, which is no formula."""


class KeyQuestion(NamedTuple):
    """What was `asked`, its `answer`, and the wrong answers that known `slips` lead to."""

    asked: str
    answer: object
    options: Options
    model: Network | None
    slips: Callable[[], Slips] = list
    #: For a distribution function, the part of the answer that lies on the support.
    on_support: Distribution | None = None
    #: The steps to the answer. There are none if the key states it.
    working: Callable[[], Iterable[Step]] = list


def answer_step(name: str, answer: object) -> Step:
    """A last step that states an answer, which is a state or a formula."""
    value = state_value(answer) if isinstance(answer, str) else sp.S(answer)
    is_irrational = value.is_number and not value.is_Rational
    note = f"That is about {value.evalf(6)}." if is_irrational else ""
    return Step("equal", name, value, details={"heading": "The answer"}, note=note)


def _steps(result: Posterior | Explanation, answers: Mapping[str, object]) -> list[Step]:
    """The steps to a result, and then the answers that are read off it."""
    return [*(result.derivation or ()), *starmap(answer_step, answers.items())]


def read_key(text: str, options: Options) -> dict[str, KeyQuestion]:
    """The questions of a key by name, with their answers worked out."""
    definitions: list[str] = []
    lines: dict[str, tuple[int, str]] = {}
    for number, raw in enumerate(text.splitlines(), 1):
        line, so_far = re.sub(r"(^|\s)#.*", "", raw).strip(), "".join(definitions)
        is_open = sum(map(so_far.count, "([{")) > sum(map(so_far.count, ")]}"))
        setting, found = re.fullmatch(_OPTION, line, re.I), not is_open and _LINE.fullmatch(line)
        definitions.append("" if setting or found else line)
        with at_line(number):
            if setting:
                options = _with_option(options, setting)
            elif found and fold(found[1]) in map(fold, lines):
                raise ModelError(f"there are two questions {quoted(found[1])}")
            elif found:
                lines[found[1]] = number, found[2]
    if not lines:
        raise ModelError("a key needs at least one question, on a line such as q1: P(X < 1)")
    stated = [found[1] for line in definitions if (found := _ASSUME.fullmatch(line))]
    network = model("\n".join(definitions)) if sum(map(bool, definitions)) > len(stated) else None
    facts = granted_by(network) if network else ", ".join(stated) or None
    options = options._replace(assumed=options_of(0, None, False, facts).assumed)
    questions = {}
    for name, (number, asked) in lines.items():
        with at_line(number):
            own = options
            while setting := _TRAILING.search(asked):
                own, asked = _with_option(own, setting), asked[: setting.start()]
            questions[name] = _question(asked, network, own)
    return questions


def _with_option(options: Options, setting: re.Match[str]) -> Options:
    option = setting["option"].lower()
    if option == "tolerance":
        return options._replace(tolerance=abs(rational(setting["value"], "the tolerance")))
    if option == "exact":
        return options._replace(rounded=False, tolerance=sp.S.Zero)
    return options._replace(rounded=True)


def _question(asked: str, network: Network | None, options: Options) -> KeyQuestion:
    question, phrase = (
        partial(KeyQuestion, asked, options=options, model=network),
        _PHRASE.fullmatch(asked),
    )
    if not phrase and not (network and has_summary(asked)):
        states = (s for each in network.states.values() for s in each) if network else ()
        if asked.isalpha() and (asked.lower() in ("yes", "no", "true", "false") or asked in states):
            return question(Word(asked))
        answer = as_mapping(asked) if ":" in asked else asked
        compared(answer, answer, options)  # What cannot be read must fail here, and only once.
        return question(answer)
    if network is None:
        raise ModelError(f"{quoted(asked)} needs a model; add lines such as X ~ Uniform(0, 1)")
    if phrase:
        kind = phrase["kind"].lower()
        if kind not in _KINDS:
            raise ModelError(unknown("question", kind, _KINDS))
        if kind not in _SUMMARIES:
            return _about_a_distribution(network, kind, phrase, question)
        rest = phrase["rest"]
        asked = _SUMMARIES[kind].format(rest.replace(" and ", ", ", kind.startswith("co")))
    given = read_given(network, None)
    formula = read_question(network, asked, given)
    slips = partial(slips_of_question, network, formula)
    working = partial(network.explain, asked)
    return question(evaluate(network, formula, given), slips=slips, working=working)


def _about_a_distribution(
    network: Network, kind: str, phrase: re.Match[str], question: Callable[..., KeyQuestion]
) -> KeyQuestion:
    """A question such as "cdf of X given K = 3"."""
    target, *given = split(phrase["rest"], r"\bgiven(?: that)?\b|\s\|\s")
    if target.count("|") % 2:
        target, *given = target.rsplit("|", 1)
    targets = split(re.sub(r"^\((\w+\s*,[^()]*)\)$", r"\1", target), r",|\band\b")
    if kind == "mode":
        best = network.map(targets, given)
        return question(best, working=partial(_steps, best, best.assignment))
    posterior = network.posterior(targets, given)
    steps = partial(_steps, posterior)
    if kind in _LAWS:
        # The steps of a count stop at its generating function.
        pmf = {"pmf": posterior.as_expr()} if isinstance(posterior, CountDistribution) else {}
        question = partial(question, working=partial(steps, pmf))
        return question(posterior, slips=partial(slips_of_posterior, posterior))
    law = posterior.distribution() if isinstance(posterior, Probabilities) else posterior
    if kind == "mgf":
        mgf = sp.S(law.mgf())  # Its cases are for t = 0, and for where it diverges.
        question = partial(question, working=partial(steps, {"mgf": mgf}))
        cases = [case for case in mgf.args if case[0].free_symbols] if mgf.is_Piecewise else []
        if len(cases) != 1:
            return question(mgf)
        posed, (formula, converges) = question(None), cases[0]
        t = next(x for x in mgf.free_symbols if x.name == "t")
        assumed = options_of(0, None, False, converges).assumed & posed.options.assumed
        return posed._replace(
            answer=sp.Lambda(t, formula), options=posed.options._replace(assumed=assumed)
        )
    if kind in _CDFS:
        cdf = law.cdf_expr()
        question = partial(question, working=partial(steps, {"cdf": cdf}))
        if law.point_masses:
            return question(cdf)
        slips: Slips = [
            ("this is the density, not the distribution function", law),
            ("this is the probability of the complement", on_support(law, 1 - cdf)),
        ]
        return question(cdf, slips=slips.copy, on_support=on_support(law, cdf))
    if kind == "quantile" and not phrase["level"]:
        raise ModelError("give the level, as in 0.9 quantile of X")
    value = law.quantile(phrase["level"] or "1/2")
    question = partial(question, working=partial(steps, {kind: value}))
    return question(value, slips=lambda: [(f"this is the mean, not the {kind}", law.mean())])
