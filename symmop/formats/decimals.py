"""Exact numbers from the decimal text of files."""

import re

import sympy as sp

from symmop.core.digits import DECIMAL, decimal_value
from symmop.core.errors import ModelError, quoted
from symmop.core.limits import require
from symmop.core.number_table import ratio

_SIGNED = re.compile(rf"[-+]?{DECIMAL}")
_EXPONENT = re.compile(r"[0-9.][eE][-+]?([0-9]{4,})")
# A number of fewer characters needs no check against the limit on digits.
_SHORT = 30


def require_small_exponents(text: str) -> None:
    """Refuse numbers such as ``1e99999``, whose few bytes would each fill a page of memory."""
    for digits in _EXPONENT.findall(text):
        require("exponent", int(digits[:18]), f"the exponent in {quoted(text)}")


def read_decimal(text: str) -> sp.Rational:
    """The exact value of a number such as ``-1.5e-3``."""
    whole, _, decimals = text.partition(".")
    if len(text) < _SHORT and (digits := whole + decimals).isdigit() and digits.isascii():
        return ratio(int(digits), 10 ** len(decimals))
    if not _SIGNED.fullmatch(text):
        raise ModelError(f"{quoted(text)} is not a number")
    if "e" in text or "E" in text:
        require_small_exponents(text)
    return decimal_value(text)
