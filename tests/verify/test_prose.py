"""The words and the asides round a final answer."""

import pytest

import symmop as sm


@pytest.mark.parametrize(
    "form",
    [
        "{fraction} ({decimal})",
        "{decimal} ({fraction})",
        "The answer is {fraction} ({percent}).",
        "P = {fraction}, or {decimal}",
        "{decimal} i.e. {percent}",
        "I get {fraction} using the law of total probability",
        "I think it's {decimal}",
        "So the coin is fair with probability {fraction}",
        "ca. {percent}",
    ],
)
def test_an_answer_is_judged_whatever_surrounds_it(form):
    claim = form.format(fraction="5/8", decimal="0.625", percent="62.5%")
    statuses = [sm.check(claim, against=answer).status for answer in ("5/8", "25/63")]
    assert statuses == ["proved", "refuted"]


@pytest.mark.parametrize(
    ("lines", "answer"),
    [
        (["3/4 (0.5)"], "3/8"),
        (["1/3 (0.3)"], "1/10"),
        (["0.5 (0.5)"], "1/4"),
        (["P = 1/2 (0.5)", "= 0.25"], "1/4"),
        (["1 - e^-1 (0.632)"], "1 - exp(-1)"),
    ],
)
def test_a_factor_in_brackets_is_told_from_a_restatement(lines, answer):
    assert sm.check_steps(lines, against=answer)
