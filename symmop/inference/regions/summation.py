"""The sum over some variables, in an order that has closed forms and keeps the factors small."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import chain
from operator import mul
from types import MappingProxyType

from symmop.core.errors import quoted
from symmop.inference.elimination import Bucket, eliminate
from symmop.inference.factor import Table
from symmop.inference.ordering import connected_parts, min_fill, neighbours, require_last
from symmop.inference.regions.counts import sum_over_count
from symmop.inference.regions.factors import FactorList
from symmop.inference.regions.steps import RegionTable
from symmop.inference.regions.upstream import Upstream
from symmop.nodes.laws import CountLaw
from symmop.regions.closed_form import PLAIN, NoClosedForm
from symmop.regions.function import WAY_OUT, DivergentIntegral, RegionFunction
from symmop.regions.near import near_zero
from symmop.regions.reading import ONE, ZERO

Factors = dict[str, RegionTable]

_MANY_TERMS = 12  # from which a function in several variables is worth rewriting
_RETRIES = 4  # of one order, each with the variable that had no closed form put last


class Watcher:
    """Is shown each turn of a query. This one looks away; a derivation takes them down."""

    is_recording = False
    #: Counts that are kept without their probabilities, by which the watcher multiplies.
    bare_counts: Collection[str] = ()

    def collapses(self, part: Upstream) -> bool:
        """Whether a part of the network may be handed to its own engine."""
        return True

    def waits_for_limit(
        self, tables: Collection[RegionTable], offsets: Collection[str]
    ) -> set[str]:
        """The variables that must not be eliminated until the offsets have gone to 0."""
        return set()

    def start(self, factors: FactorList) -> None:
        """These are the factors."""

    def multiplied(self, factors: Iterable[RegionTable], product: RegionTable) -> None:
        """Some factors have been multiplied."""

    def eliminated(self, bucket: Bucket[RegionTable]) -> None:
        """A variable has been summed or integrated out."""

    def counted(self, table: RegionTable, name: str, law: CountLaw, result: RegionTable) -> None:
        """A factor has been averaged over a count."""

    def limited(self, table: RegionTable, offsets: Mapping[str, str], limit: RegionTable) -> None:
        """Some offsets have gone to 0."""


UNWATCHED = Watcher()


def product_of(factors: Iterable[RegionTable], watch: Watcher) -> RegionTable:
    product = reduce(mul, factors := [*factors], Table((), (), {(): ONE}))
    watch.multiplied(factors, product)
    return product


def sum_out(
    factors: Mapping[str, RegionTable],
    variables: Sequence[str],
    order: Sequence[str] | None = None,
    offsets: Collection[str] = (),
    watch: Watcher = UNWATCHED,
    counts: Mapping[str, CountLaw] = MappingProxyType({}),
) -> dict[str, RegionTable]:
    """Eliminate variables, listed parents first. Closed forms may need a particular order.

    Y ~ Uniform(0, X) below an exponential X is an example: Y must go first. So an order that
    fails is tried again with the culprit last, and then the children go before their parents.

    The `counts` go last, and then the variables in their laws. By then it shows which of a
    count's values matter.
    """
    present = {name for table in factors.values() for name in table.scope}
    laws = {name: law for name, law in counts.items() if name in present}
    late = {*laws, *(symbol.name for law in laws.values() for symbol in law.free_symbols)}
    early = [name for name in variables if name in present and name not in late]
    named = [name for name in order or () if name in variables and name in present]
    require_last(named, late, "is in the law of a count, whose sum comes last")
    left = _in_some_order(factors, early, order, offsets, watch, is_bounded=not laws)
    if not laws:
        return left
    parts = connected_parts({title: table.scope for title, table in left.items()})
    joined = {" ".join(part): product_of(map(left.__getitem__, part), watch) for part in parts}
    for name in (name for name in reversed(variables) if name in late):
        if name in laws:
            title = next(title for title, table in joined.items() if name in table.scope)
            table = joined[title]
            joined[title] = sum_over_count(table, name, laws[name], offsets)
            watch.counted(table, name, laws[name], joined[title])
        else:
            joined = _in_some_order(joined, [name], None, offsets, watch, is_bounded=False)
    return joined


def total(table: RegionTable) -> RegionFunction:
    """A factor summed over all its variables, which leaves a function of the parameters."""
    return reduce(mul, sum_out({"f": table}, table.scope).values()).rows.get((), ZERO)


def _in_some_order(
    factors: Mapping[str, RegionTable],
    variables: Sequence[str],
    order: Sequence[str] | None,
    offsets: Collection[str],
    watch: Watcher,
    is_bounded: bool,
) -> dict[str, RegionTable]:
    scopes = [table.scope for table in factors.values()]
    present = {name for scope in scopes for name in scope}
    variables = [name for name in variables if name in present]
    functions = [row for table in factors.values() for row in table.rows.values()]
    shapes = {shape for f in functions for form in f.terms.values() for shape in form.terms}
    if watch.is_recording or any(shape.specials for shape in shapes):
        offsets = ()  # A derivation shows whole functions, and a pole may lie at the very point.
    is_polynomial = is_bounded and all(shape._replace(constant=1) == PLAIN for shape in shapes)
    first = 1 + max((int(t[1:]) for t in factors if re.fullmatch(r"h\d+", t)), default=0)

    def run(attempt: list[str], is_greedy: bool, buckets: list[Bucket[RegionTable]]) -> Factors:
        remove = partial(_remove, attempt, offsets, is_polynomial)
        left = dict(factors)
        todo = attempt
        while todo:
            turn = [_cheapest(left, todo)] if is_greedy else todo
            left = eliminate(
                left, turn, remove=remove, visit=buckets.append, first=first + len(buckets)
            )
            todo = [name for name in todo if name not in turn]
        return left

    # A variable with a factor to itself is a fresh draw. Using a delta up on it costs the least.
    draws = {scope[0] for scope in scopes if len(scope) == 1}
    starts = [min_fill(scopes, sorted(variables, key=lambda n: n not in draws)), variables[::-1]]
    if order is not None:
        starts = [[n for n in variables if n not in order] + [n for n in order if n in variables]]
    failure: tuple[str, NoClosedForm] | None = None
    for attempt in starts:
        for _ in range(1 if order else _RETRIES):
            buckets: list[Bucket[RegionTable]] = []
            try:
                left = run(attempt, is_polynomial and order is None, buckets)
            except DivergentIntegral:
                # It may diverge only where another factor is 0, as ∫ dx/(x + y) does for y < 0.
                if len(factors) == 1:
                    raise
                whole = {f"h{first}": product_of(factors.values(), watch)}
                return _in_some_order(whole, variables, order, offsets, watch, is_bounded)
            except NoClosedForm as error:
                culprit = attempt[len(buckets)]
                failure = failure or (culprit, error)
                if culprit == attempt[-1]:
                    break
                attempt = [*(name for name in attempt if name != culprit), culprit]
            else:
                for bucket in (
                    _depth_first(buckets) if watch.is_recording and not order else buckets
                ):
                    watch.eliminated(bucket)
                return left
    assert failure is not None
    way_out = "try another order, or leave order= out" if order else WAY_OUT
    raise NoClosedForm(
        f"the integral over {quoted(failure[0])} has no closed form: {failure[1]}; {way_out}"
    )


def _depth_first(buckets: Iterable[Bucket[RegionTable]]) -> list[Bucket[RegionTable]]:
    """The same buckets as a reader would take them: each line of work is finished in one go."""
    runs: dict[str, list[Bucket[RegionTable]]] = {}
    for bucket in buckets:
        below = sorted((runs.pop(name) for name in bucket.factors if name in runs), key=len)
        runs[bucket.name] = [*chain.from_iterable(reversed(below)), bucket]
    return [*chain.from_iterable(runs.values())]


def _cheapest(factors: Factors, variables: Sequence[str]) -> str:
    """The variable that adds the fewest edges, and of those, the one with the least product."""
    graph = neighbours(table.scope for table in factors.values())
    sizes: dict[str, int] = defaultdict(lambda: 1)
    for table in factors.values():
        monomials = sum(function.size for function in table.rows.values())
        for name in table.scope:
            sizes[name] *= monomials

    def cost(name: str) -> tuple[int, int, int]:
        around = graph.get(name, set())
        fill = sum(len(around - graph[other]) - 1 for other in around)
        return fill, sizes[name], len(around)

    return min(variables, key=cost)


def _remove(
    order: Sequence[str],
    offsets: Collection[str],
    is_polynomial: bool,
    product: RegionTable,
    variable: str,
) -> RegionTable:
    """Sum or integrate a variable out, and write what is left as briefly as is cheap.

    With polynomials alone, each node's support is bounded, so no integral can diverge.
    """
    if variable in product.discrete:
        message = product.eliminate(variable)
    else:
        others = tuple(name for name in product.continuous if name != variable)
        rows = {key: f.integrate(variable, is_polynomial) for key, f in product.rows.items()}
        message = Table(product.discrete, others, rows)

    def shortest(function: RegionFunction) -> RegionFunction:
        function = near_zero(function, offsets)
        if len(function.coordinates) == 1:
            return function.disjoint()
        if is_polynomial and len(function.terms) >= _MANY_TERMS:
            return min(function, function.heaviside_form(order), key=lambda f: len(f.terms))
        return function

    rows = {key: short for key, row in message.rows.items() if (short := shortest(row))}
    return Table(message.discrete, message.continuous, rows)
