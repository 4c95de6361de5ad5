import pytest

import symmop as sm


@pytest.mark.parametrize(
    "claim, meant",
    [("0·375", "3/8"), ("0. 375", "3/8"), ("0.375!", "3/8"), ("(1/2) (0.5)", "1/4")],
)
def test_a_claim_is_refuted_only_if_both_readings_are_wrong(claim, meant):
    assert sm.check(claim, meant).status == "undecided"
    assert sm.check(claim, "1/7").status == "refuted"


def test_the_usual_reading_is_proved():
    assert sm.check("0·1/4 + 2·3", "6")


def test_a_solution_may_end_in_a_factor():
    assert sm.check_steps(["P = 1/4", "= 1/2 (0.5)"]).status == "undecided"


@pytest.mark.parametrize("claim", ["Ans. 3/8", "I think 3/8", "37.5% chance"])
def test_words_round_a_number_are_passed_over(claim):
    assert [sm.check(claim, answer).status for answer in ("3/8", "1/8")] == ["proved", "refuted"]
