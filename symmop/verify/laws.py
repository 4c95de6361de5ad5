"""Claims that name a distribution, such as ``N(1, 4)`` or ``Beta(2, 2)``."""

import re
from collections.abc import Callable, Collection, Sequence

import sympy as sp

from symmop.core.errors import ModelError
from symmop.core.parsing.formula import read_all
from symmop.core.parsing.functions import FUNCTIONS
from symmop.nodes.grammar import LAWS, DefinitionParser
from symmop.nodes.laws import Law
from symmop.verify.brackets import outside_brackets, split

_CALL = re.compile(rf"(?<![^\W\d])({'|'.join(LAWS)})\s*[(\[{{]")
_JOINT_NORMAL = re.compile(
    r"(?<![^\W\d])(?:N|𝒩|MVN)(?:_?\d)? ?\((?=\s*[\[(].*[\])]\s*,\s*(?:\[\s*\[|\(\s*\([^()]*,))"
)
#: Names that are functions elsewhere, but mean a law if they are all that is typed for a density.
_OTHER_NAME = re.compile(
    r"^(?:(?P<Binomial>B|binom(?:ial)?)(?=\([^(),]*, ?(?:0?\.\d+|\d+/\d+)\)$)"
    r"|(?P<Beta>B|Be|beta|β)(?=\([^()]*\)$)|(?P<Exp>exp)(?=\([\d./]+\)$))"
)
_AT_A_POINT = re.compile(r"(?<=[N𝒩]\()\s*([^\W\d]\w*)\s*[;|]")  # as in N(x; 0, 1)


def laws_in(text: str, names: Collection[str], is_expected: bool) -> dict[Law, sp.Expr]:
    """The weight of each law, if the text is one law or a mixture of them. Else nothing.

    Exp, Gamma, Beta and Binomial are functions too. They are laws only where one `is_expected`.
    """
    if is_expected:
        text = _OTHER_NAME.sub(lambda found: f"{found.lastgroup}", text)
    called = {name for name in _CALL.findall(text) if name not in names}
    if not is_expected:
        called = {n for n in called if n.lower() not in (*FUNCTIONS, "gamma", "beta", "γ")}
    if not called:
        return {}
    try:
        parser = DefinitionParser(_in_the_models_words(text), names, {})
        terms = sp.Add.make_args(read_all(parser, parser.definition))
    except ModelError:
        if re.fullmatch(r"\w+\s*\(_*\)", outside_brackets(text)) and "," in text:
            raise
        return {}
    pairs = [term.as_independent(Law, as_Add=False) for term in terms]
    usable = (pair for pair in pairs if isinstance(pair[1], Law))
    weights = {law: w for w, law in usable if hasattr(law, "mass") or not law.is_discrete}
    total = sp.simplify(sum(weights.values()))
    is_rounded = len(terms) > 1 and bool(re.search(r"\d\.\d|`#", text))
    is_near = is_rounded and ("`#" in text or (total.is_number and abs(total - 1) < 0.02))
    return weights if len(weights) == len(terms) and (total == 1 or is_near) else {}


def with_joint_normals(
    text: str, variables: Sequence[str], read: Callable[[str], sp.Expr]
) -> tuple[str, dict[str, sp.Expr]]:
    """The text with a name for each ``N([0, 0], [[1, 0], [0, 1]])``, and the density of each.

    The density is exp(−(x − μ)ᵀ Σ⁻¹ (x − μ)/2) / √det(2πΣ).
    """
    densities: dict[str, sp.Expr] = {}
    while found := _JOINT_NORMAL.search(text):
        end = found.end() + outside_brackets(text[found.end() - 1 :]).find(")")
        means, rows = (
            [[*map(read, _entries(row))] for row in _entries(part)]
            for part in [*split(text[found.end() : end - 1], ","), ""][:2]
        )
        mean, size = sp.Matrix([entry for row in means for entry in row]), len(variables)
        is_square = {len(mean), len(rows), *map(len, rows)} == {size}
        if not (is_square and (covariance := sp.Matrix(rows)).is_symmetric()):
            raise ModelError(
                "N(means, matrix) needs a mean for each variable, and a symmetric matrix"
            )
        if covariance.is_positive_definite is False:
            raise ModelError("the covariance matrix must be positive definite")
        gap = sp.Matrix([*map(sp.Symbol, variables)]) - mean
        square = sp.expand((gap.T * covariance.LUsolve(gap))[0])
        name = f"#N{len(densities)}"
        densities[name] = sp.exp(-square / 2) / sp.sqrt((2 * sp.pi) ** size * covariance.det())
        text = f"{text[: found.start()]}(`{name}`){text[end:]}"
    return text, densities


def _entries(text: str) -> list[str]:
    """What a bracket lists. Any other text is one entry."""
    bare = outside_brackets(text)
    is_list = re.fullmatch(r"\[_*\]", bare) or (re.fullmatch(r"\(_*\)", bare) and "," in text)
    return split(text[1:-1], ",") if is_list else [text]


def _in_the_models_words(text: str) -> str:
    """``N(x; μ = 0, σ² = 1)`` and ``Beta(α = 2, β = 2)`` as a model would write them."""
    text = re.sub(r"(?:σ|sigma) ?(?:²|\^2|\^\(2\)) ?=", "variance=", _AT_A_POINT.sub("", text))
    return re.sub(r"Beta ?\((?:α|alpha) ?=([^,]*), ?(?:β|beta) ?=", r"Beta(\1,", text)


def variable_in(text: str) -> str | None:
    """The x of ``N(x; 0, 1)``."""
    found = _AT_A_POINT.search(text)
    return found[1] if found else None


def density_of(weights: dict[Law, sp.Expr], x: sp.Symbol) -> sp.Expr:
    """The density of a mixture of laws. For a count it is the probability of x."""

    def density(law: Law) -> sp.Expr:
        return law.mass(x) if law.is_discrete else sp.Piecewise(*law.cases(x), (0, True))

    return sp.Add(*(weight * density(law) for law, weight in weights.items()))
