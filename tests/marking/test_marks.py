"""Marking a class. Each answer in the key was worked out on paper."""

import csv
import datetime
import pickle

import openpyxl
import pytest

import symmop as sm

KEY = """
X ~ Beta(2, 2)
K ~ Binomial(5, X)
W ~ {sunny: 3/4,
     rainy: 1/4}
D ~ Uniform(0, 1) if W = sunny else Uniform(0, 2)
U, V ~ Uniform(0, 1)
Z = U + V
S = U^2
R ~ Exponential(2)
"""
#: For each question, cells with their status, and then perhaps words of the hint.
CELLS = {
    "Var(X)": {
        "1/20": "proved",
        "5%": "proved",
        "Var(X) = E[X^2] - E[X]^2\n= 3/10 - 1/4\n= 1/20": "proved",
        "m = 1/2\nv = 3/10 - m^2 = 0.05": "proved",
        "Var(X) = E[X^2] - E[X]^2\n= 1/3 - 1/4\n= 1/20": "refuted line 2: the final answer",
        "By symmetry, I think\n1/20": "proved",
        "V = g(3/10)\nv = 1/20": "undecided working",
        "sd(X) = 1/20": "refuted",
        "Var(X)": "unreadable",
        "0.3": "refuted E[X²]",
        "0.2236": "refuted standard deviation",
        "0,05": "proved",
        "Var(X) = 0,3 - 0,25 = 0,05": "proved",
        "0,1/(0,5+1,5) = 0,05": "proved",
        "0,3 - 0,25 = 0,15": "refuted",
        "1/7": "refuted claimed 1/7, actual 1/20",
        "n/a": "blank",
        "I don't know": "blank",
        "01-Jan": "unreadable date",
        "(1": "unreadable",
        "9^9^9^9": "undecided",
        "1+" * 100_000: "unreadable formula_length",
        "": "blank",
    },
    "P(W = sunny | D < 1)": {
        "6/7": "proved",
        "0.857": "rounded",
        "≈ 0.857": "proved",
        "0.850": "refuted",
        "0.143": "refuted complement",
        "1": "refuted reversed",
        "2/3": "refuted prior was left out",
    },
    "P(W = sunny | D < 1) [rounded]": {"0.857": "proved", "0.858": "refuted"},
    "P(W = sunny | D < 1), tolerance 0.01": {"0.85": "proved", "0.84": "refuted"},
    "density of Z": {"z if 0<z<1\n2-z if 1<=z<2": "proved", "f(z) = z, 0<z<1": "refuted"},
    "pdf of S": {"1/(2sqrt(s))": "proved", "1": "refuted Jacobian"},
    "density of 3R": {"2/3 e^(-2x/3)": "proved", "2e^(-2x/3)": "refuted Jacobian"},
    "posterior density of X given K = 4": {
        "Beta(6, 3)": "proved",
        "f(x) ∝ x^4(1-x) x(1-x)\n∝ x^5(1-x)^2": "proved",
        "x^5(1-x)^2": "refuted normalising",
        "Beta(5, 2)": "refuted prior was left out",
        "6x(1-x)": "refuted unconditional",
    },
    "distribution of W | D < 1": {
        "sunny: 6/7\nrainy: 1/7": "proved",
        "sunny: 0.857, rainy: 0.143": "rounded",
        "sunny: 3/4, rainy: 1/8": "refuted normalising",
        "sunny: 2/3, rainy: 1/3": "refuted prior was left out",
    },
    "cdf of X": {
        "3x^2 - 2x^3": "proved",
        "F(x) = 3x^2 - 2x^3, 0<x<1": "proved",
        "0 if x<0; 3x^2 - 2x^3 if x<1; 1 otherwise": "proved",
        "3x^2 - 2x^3 if 0<x<1, 0 otherwise": "refuted",
        "3x^2 - 2x^3 for x>0": "refuted",
        "6x(1-x)": "refuted density",
        "1 - 3x^2 + 2x^3": "refuted complement",
    },
    "median of R": {"ln(2)/2": "proved", "1/2": "refuted mean"},
    "90% quantile of U": {"0.9": "proved"},
    "mode of W given D > 1": {"Rainy": "proved", "W = sunny": "refuted"},
    "mgf of R": {"2/(2-t)": "proved", "1/(2-t)": "refuted"},
    "covariance of U and Z": {"1/12": "proved", "0": "refuted independence"},
    "x^2 = 4": {"x = 2 or x = -2": "proved", "x = 2": "refuted"},
    "n/a": {"n/a": "proved", "?": "blank"},
    "density of U": {"1 for 0<u<1, zero otherwise": "proved"},
    "(a+b)^2": {"a^2 + 2ab + b^2": "proved", "a^2 + b^2": "refuted"},
    "low: 1/3, high: 2/3": {"high: 2/3, low: 1/3": "proved"},
    "no": {"No.": "proved", "yes": "refuted"},
}


@pytest.mark.parametrize("asked", CELLS)
def test_each_cell_gets_its_verdict_and_hint(asked):
    cells = CELLS[asked]
    marks = sm.mark(f"{KEY}q1: {asked}", {"id": range(len(cells)), "q1": list(cells)})
    wrong = {}
    for (cell, expected), mark in zip(cells.items(), marks["q1"], strict=True):
        status, _, words = expected.partition(" ")
        if mark.status != status or words not in mark.hint:
            wrong[cell[:80]] = mark
    assert not wrong


@pytest.mark.parametrize("model", ["", "X ~ Exponential(s)"])
def test_what_the_key_assumes_holds_for_the_students(model):
    assert (
        sm.mark(f"{model}\nassume s > 0\nq1: s", {"q1": ["sqrt(s^2)"]})["q1"][0].status == "proved"
    )


PLAIN = "q1: 1/10\nq2: 2x\nrounded"


@pytest.mark.parametrize(
    "text",
    [
        "id,q1,q2\n007,0.10,2x\nNA,,x\n",
        "\ufeffWeek 3;;\r\n\r\nid;Q 1 ;Q2\r\n007;0,10;2,0x\r\n;;\r\nNA;;x\r\n",
        'id\tQuestion 2\tQ1: Find P(A), exactly\tnote\n007\t"x + x\n= 2x"\t0.10\nNA\tx\n',
    ],
)
def test_a_sheet_is_read_as_it_was_typed(text, tmp_path):
    (tmp_path / "a.csv").write_text(text, "utf-8", newline="")
    table = sm.mark(PLAIN, tmp_path / "a.csv").table
    assert list(table["id"]) == ["007", "NA"] and table["q1"][0][2:] == "10"
    assert list(table["q1 verdict"]) == ["proved", "blank"]
    assert list(table["q2 verdict"]) == ["proved", "refuted"] and list(table["proved"]) == [2, 0]


def test_a_workbook_keeps_digits_and_owns_up_to_dates(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Instructions"])
    page = book.create_sheet()
    for row in [["id", "q1"], [7, 0.1], [8, datetime.date(2020, 1, 8)], [9, "=1/8"], [1, 0.1]]:
        page.append(row)
    page["A2"].number_format, page["B2"].number_format = "000", "0.00"
    book.save(tmp_path / "a.xlsx")
    table = sm.mark("q1: 1/8", tmp_path / "a.xlsx").table
    assert list(table["q1 verdict"]) == ["refuted", "unreadable", "proved", "rounded"]
    assert table["id"][0] == "007" and "date" in table["q1 hint"][1]


def test_a_workbook_adds_no_digit_to_a_typed_percentage(tmp_path):
    book = openpyxl.Workbook()
    for row in [["q1"], [0.333], [0.3336]]:
        book.active.append(row)
    book.active["A2"].number_format = book.active["A3"].number_format = "0.00%"
    book.save(tmp_path / "a.xlsx")
    assert [m.status for m in sm.mark("q1: 1/3", tmp_path / "a.xlsx")["q1"]] == [
        "rounded",
        "refuted",
    ]


def test_a_decimal_comma_is_read_only_where_the_class_writes_them():
    assert [m.status for m in sm.mark("q1: 3/2", {"q1": ["1,5", "0,75"]})["q1"]] == [
        "proved",
        "refuted",
    ]
    (thousand,) = sm.mark("q1: 1000", {"q1": ["1,000"]})["q1"]
    assert thousand.status == "unreadable" and "decimal point" in thousand.hint
    with pytest.raises(sm.SymmopError, match="decimal point"):
        sm.check("1 - 0,5 = 0,5", against="1/2")


def test_a_row_with_a_loose_separator_is_not_shifted(tmp_path):
    (tmp_path / "a.csv").write_text("q1,q2\nmax(0,1/10),2x\n1/10,2x\n")
    assert [m.status for m in sm.mark(PLAIN, tmp_path / "a.csv")["q2"]] == ["unreadable", "proved"]


def test_students_text_stays_text(tmp_path):
    cells = ["=1+1", "-x", "+2", "@SUM(A1)", "\x1b[2J<b>"]
    marks = pickle.loads(pickle.dumps(sm.mark("q1: 2", {"=name": cells, "q1": cells})))
    marks.save(tmp_path / "m.csv")
    marks.save(tmp_path / "m.xlsx")
    text = (tmp_path / "m.csv").read_text("utf-8-sig")
    assert "\x1b" not in text
    assert not any(c[:1] in tuple("=+-@") for row in csv.reader(text.splitlines()) for c in row)
    page = openpyxl.load_workbook(tmp_path / "m.xlsx").active
    assert page["B2"].value == "=1+1" and all(c.data_type != "f" for row in page for c in row)
    assert marks.summary["proved"]["q1"] == 2


def test_the_marks_never_replace_an_input(tmp_path):
    (tmp_path / "a.csv").write_text("q1\n1\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "a.csv")
    with pytest.raises(sm.DataError, match="is an input"):
        sm.mark("q1: 1", tmp_path / "a.csv").save(tmp_path / "link.csv")


def test_a_slow_cell_spoils_only_itself():
    slow = "integrate(sin(x)^9 exp(x^3) log(1 + x^7)/(1 + x^11), (x, 0, 1))"
    with sm.limits(formula_seconds=1):
        marks = sm.mark("q1: 1", {"q1": [slow, "1"]})
    assert marks["q1"][0].status != "proved" and marks["q1"][1].status == "proved"


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("X ~ N(0, 1)\n", "at least one question"),
        ("X ~ N(0, 1)\nq1: densty of X", "line 2.*did you mean 'density'"),
        ("q1: density of X", "needs a model"),
        ("q1: (1", "line 1"),
        ("q1: 1\nQ 1: 2", "two questions"),
        ("q7: 1", "unknown column 'q7'"),
    ],
)
def test_a_faulty_key_is_refused(key, message):
    with pytest.raises(sm.SymmopError, match=message):
        sm.mark(key, {"q1": ["1"]})


def test_a_percentage_may_have_been_padded_by_a_spreadsheet():
    marks = sm.mark("q1: 1/3", {"q1": ["33.30%", "33.40%"]})["q1"]
    assert [mark.status for mark in marks] == ["rounded", "refuted"]
