"""The spellings of one name. ``θ`` and ``theta`` are printed alike, as are ``x_1`` and ``x1``."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_LETTERS = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "epsilon", "ζ": "zeta", "η": "eta",
    "θ": "theta", "ι": "iota", "κ": "kappa", "λ": "lambda", "μ": "mu", "ν": "nu", "ξ": "xi",
    "ρ": "rho", "σ": "sigma", "τ": "tau", "υ": "upsilon", "φ": "phi", "χ": "chi", "ψ": "psi",
    "ω": "omega",
}  # fmt: skip
GREEK = frozenset(_LETTERS.values())
GREEK_LETTERS = _LETTERS | {letter.upper(): name.capitalize() for letter, name in _LETTERS.items()}
_SPELLED_OUT = str.maketrans(GREEK_LETTERS)


def plain_spelling(name: str) -> str:
    """A name with its Greek letters written out, and its index run on.

    >>> plain_spelling("θ_1"), plain_spelling("x₂"), plain_spelling("sigma_x")
    ('theta1', 'x2', 'sigma_x')
    """
    spelled = unicodedata.normalize("NFKC", name).translate(_SPELLED_OUT)
    return re.sub(r"(?<=[^\W\d_])_(?=[0-9]+$)", "", "lambda" if spelled == "lam" else spelled)


def by_spelling(names: Iterable[str]) -> dict[str, str]:
    """Each name under its plain spelling, unless two of them share that spelling."""
    spellings = {name: plain_spelling(name) for name in names}
    counts = Counter(spellings.values())
    return {plain: name for name, plain in spellings.items() if counts[plain] == 1}
