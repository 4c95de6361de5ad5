"""The MPE on learned networks of MoPs, beside SCIP and SciPy's global optimisers."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd
from scipy import optimize

import symmop as sm
from benchmarks.measure import SHARED, Figure, seconds

SCIP_SECONDS = 10
MISS = 1e-3  # nats below the optimum
TABLES = {"ecoli": ["Sequence.Name"], "seattle_weather": ["date"], "abalone": []}


def learned(table: pd.DataFrame) -> sm.Network:
    """A network of plain densities, which the peers can take."""
    numeric = table.select_dtypes("number")
    return sm.fit_network(table, types={c: "continuous" for c in numeric if table[c].nunique() > 2})


def chain(length: int) -> sm.Network:
    """Each variable is a learned, wavy function of the one before it, plus noise."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 1000)
    table = {"x": x, "y": 1.5 * np.sin(2 * x) + rng.normal(0, 0.4, len(x))}
    step = sm.fit_conditional(table, "y", "x").spline
    nodes = [sm.fit_density({"x0": table["y"]}, "x0")]
    for k in range(1, length):
        names = {"x": f"x{k - 1}", "y": f"x{k}"}
        cores = [
            type(c)([names.get(a, a) for a in c.axes], c.weights, c.denominator) for c in step.cores
        ]
        spline = type(step)({names[name]: basis for name, basis in step.bases.items()}, cores)
        nodes.append(sm.Conditional.from_spline(spline, names["y"], [names["x"]]))
    return sm.Network(nodes)


def scipy_best(net: sm.Network, evidence: Mapping[str, object], method: str, seed: int) -> float:
    """The log density that a global optimiser reaches. A state is a rounded coordinate."""
    free = [name for name in net.variables if name not in evidence]
    box = [(0, len(net.states[n]) - 1e-9) if n in net.states else net[n].support for n in free]

    def cost(points: np.ndarray) -> np.ndarray:
        columns = dict(zip(free, np.reshape(points, (len(free), -1)), strict=True))
        table = {name: [value] * len(columns[free[0]]) for name, value in evidence.items()}
        for name, own in columns.items():
            table[name] = np.take(net.states[name], own.astype(int)) if name in net.states else own
        return np.minimum(-net.logpdf(table), 1e3).reshape(np.shape(points)[1:])

    options = {"vectorized": True, "updating": "deferred", "tol": 1e-5}
    options = options if method == "differential_evolution" else {"maxfun": 3000}
    return -float(getattr(optimize, method)(cost, np.array(box, float), seed=seed, **options).fun)


def scip_bounds(net: sm.Network, evidence: Mapping[str, object]) -> tuple[float, float]:
    """SCIP's bounds on the log density. A binary variable chooses each state and knot interval."""
    from pyscipopt import Model, log, quicksum

    model, splines = Model(), [node.spline for node in net]
    splines = [s.subs({n: x for n, x in evidence.items() if n in s.names}) for s in splines]

    def one_of(count: int) -> list:
        chosen = [model.addVar(vtype="B") for _ in range(count)]
        model.addCons(quicksum(chosen) == 1)
        return chosen

    def named(formula: object) -> object:
        model.addCons((variable := model.addVar(lb=0)) == formula)
        return variable

    functions = {name: one_of(len(states)) for name, states in net.states.items()}
    for name in (name for name in net.variables if name not in net.states and name not in evidence):
        bases = {spline.bases[name] for spline in splines if name in spline.bases}
        cuts = np.array(sorted({knot for basis in bases for knot in basis.breaks}), float)
        chosen, order = one_of(len(cuts) - 1), max(basis.order for basis in bases)
        powers = []
        for pick in chosen:
            model.addCons((share := model.addVar(ub=1)) <= pick)
            powers += [pick, share, *(named(share**k) for k in range(2, order))]
        shares = (np.arange(order) + 0.5) / order
        for basis in bases:
            values = (basis.matrix(a + shares * (b - a)) for a, b in zip(cuts, cuts[1:]))  # noqa: B905, RUF007
            rows = np.vstack(
                [np.linalg.solve(np.vander(shares, increasing=True), v) for v in values]
            )
            terms = (
                (c * p for c, p in zip(own, powers, strict=True) if abs(c) > 1e-13)
                for own in rows.T
            )
            functions[name, basis] = [named(quicksum(own)) for own in terms]

    def contract(weights: np.ndarray, axes: list) -> object:
        if not axes:
            return float(weights)
        pairs = zip(axes[0], weights, strict=True)
        return named(quicksum(f * contract(part, axes[1:]) for f, part in pairs if part.any()))

    logs, constant = [], 0.0
    for spline in splines:
        keys = [(n, spline.bases[n]) if n in spline.bases else n for n in spline.names]
        value = contract(spline.tensor().floats, [functions[key] for key in keys])
        if not keys:
            constant += np.log(value)
            continue
        model.addCons(value >= 1e-8)
        logs.append(model.addVar(lb=-20))
        model.addCons(logs[-1] <= log(value))
    model.setObjective(quicksum(logs) + constant, "maximize")
    model.hideOutput()
    model.setParams({"limits/time": SCIP_SECONDS, "limits/absgap": 1e-6, "timing/clocktype": 1})
    model.optimize()
    return model.getPrimalbound(), model.getDualbound()


def against_scip(
    count: str, net: sm.Network, evidence: Mapping[str, object], target: float | None
) -> Figure:
    found: list[tuple[float, float]] = []
    theirs = seconds(lambda: found.append(scip_bounds(net, evidence)), 1)
    ours = seconds(partial(net.mpe, evidence), 1)  # A second run would find its roots in a cache.
    detail = f"{theirs:.1f} s; its bounds {found[0]}, ours {float(net.mpe(evidence).log_density)}"
    title = f"penguins, {count} continuous unobserved: times as fast as SCIP"
    return Figure(title, theirs / ours, target, detail=detail)


def run() -> Iterator[Figure]:
    penguins = pd.DataFrame(sm.datasets.penguins()).dropna().drop(columns="year")
    nets = {"penguins": learned(penguins)}
    for name, dropped in TABLES.items() if SHARED.exists() else ():
        table = pd.read_csv(SHARED / "tables" / f"{name}.csv", nrows=500)
        nets[name] = learned(table.drop(columns=dropped))
    for name, net in nets.items():
        title = f"{name}, {len(net)} variables: seconds"
        yield Figure(title, seconds(net.mpe), at_most=0.25 if len(net) <= 7 else None)

    two = {"bill_length_mm": 45, "body_mass_g": 4000}
    yield against_scip("two", nets["penguins"], two, 100)
    yield against_scip("one", nets["penguins"], {**two, "bill_depth_mm": 17}, None)

    beaten = 0
    # Annealing asks for one point at a time, which is slow.
    runs = {"differential_evolution": [*nets.values()], "dual_annealing": [nets["penguins"]]}
    for method, chosen in runs.items():
        shortfalls = [
            float(net.mpe().bounds[1]) - scipy_best(net, {}, method, seed)
            for net in chosen
            for seed in range(2)
        ]
        beaten += sum(shortfall < -1e-9 for shortfall in shortfalls)
        detail = f"of {len(shortfalls)}, by up to {max(shortfalls):.2g} nats"
        yield Figure(f"{method}: misses", sum(s > MISS for s in shortfalls), detail=detail)
    yield Figure("runs in which a peer exceeds the proved bound", beaten, at_most=0)
    for length, most, repeats in ((20, 0.35, 3), (200, 9, 1)):
        time = seconds(chain(length).mpe, repeats)
        yield Figure(f"a chain of {length}: seconds", time, at_most=most)
