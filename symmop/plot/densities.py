"""Pictures of densities and posteriors, over their data."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from symmop.core.columns import Floats, Table, numeric_column
from symmop.core.distribution import Distribution
from symmop.core.errors import ModelError, listed
from symmop.core.numbers import to_float
from symmop.core.states import as_setting
from symmop.inference.results import JointPosterior
from symmop.mop.density import Density
from symmop.mop.mixed import MixedDistribution
from symmop.plot import overlay, style
from symmop.plot.events import Event, ranges_of
from symmop.plot.functions import curve, heat_map, mark_knots, require_drawable
from symmop.plot.matching import caption
from symmop.plot.spikes import Spike, Trace, atom_spikes, off_atoms, tall_spikes, trace
from symmop.plot.supports import plot_regions
from symmop.plot.window import THIN_TAIL, Window, knots_of, mass_window, pad, values_of
from symmop.regions.counts import CountDistribution
from symmop.regions.formulas import FormulaDistribution
from symmop.regions.joint import RegionDistribution

_MOST_ARROWS, _MOST_LABELS = 60, 6


def plot_distribution(
    distribution: Distribution,
    ax: Axes,
    data: Table | None = None,
    shade: Event | None = None,
    **line: Any,
) -> None:
    """A density over a histogram of the data, or a heat map in two variables."""
    names = distribution.names
    require_drawable(names, line)
    if shade is not None:
        _shade(distribution, ax, *ranges_of(shade, distribution))
    title = overlay.title_of(distribution)
    if len(names) == 2:
        _plot_surface(distribution, ax, data)
        ax.set_title(style.words(title), fontsize="medium")
        return
    window, label = _window(distribution), line.pop("label", None)
    if is_all_atoms(distribution):
        _plot_masses(distribution, ax, window, data, line)
        overlay.name(ax, overlay.curves(ax), title, label)
        style.finish(
            ax, overlay.shared_label(ax.get_xlabel(), style.words(names[0])), "probability"
        )
        return
    drawn = trace_of(distribution, window)
    if data is not None:
        _histogram(ax, data, distribution, window, tall_spikes([drawn])[0])
    curve(ax, *drawn, **line)
    overlay.name(ax, overlay.curves(ax), title, label)
    if isinstance(distribution, Density) and distribution.mop.piece_count > 1:
        mark_knots(ax, knots_of(distribution.mop, names[0]), window)
    # Alone, an arrow differs in colour from a jump of the curve. Among others it matches its own.
    own = overlay.curves(ax)
    _point_masses(distribution, ax, window, own[-1].get_color() if own[1:] else style.ACCENT)
    across = overlay.shared_label(ax.get_xlabel(), style.words(names[0]))
    overlay.finish_densities(ax, across, "density")


def _shade(distribution: Distribution, ax: Axes, ranges: list[sp.Set], label: str) -> None:
    """Fill the area of an event. Where there are only point masses, fill the space behind them."""
    window = _window(distribution)
    fill = partial(ax.fill_between, color=style.ACCENT, alpha=0.25, linewidth=0)
    fill([], [], label=style.words(label))
    margin = np.ptp(window) / 100 * is_all_atoms(distribution)
    for span in ranges:
        low, high = np.clip([to_float(span.inf), to_float(span.sup)], *window)
        if margin:
            ends = (
                low + margin * (2 * (span.inf not in span) - 1),
                high - margin * (2 * (span.sup not in span) - 1),
            )
            ax.axvspan(*ends, **fill.keywords)
        elif low < high:
            fill(*trace_of(distribution, (low, high))[:2])


def plot_joint(joint: JointPosterior, ax: Axes, data: Table | None = None) -> None:
    """For each setting of the discrete variables, a curve whose area is its probability."""
    if len(joint.continuous) > 1:
        raise ModelError(
            f"a picture shows states with one continuous variable, not {listed(joint.continuous)}; "
            "plot .marginal(name), .given(state) or .overall"
        )
    (name,), window = joint.continuous, _window(joint.overall)
    title = overlay.title_of(joint)
    masses = {key: p for key, p in joint.floats().items() if p > 0 and joint.has_density(key)}
    shown = sorted(masses, key=lambda key: -masses[key])[: style.MOST_CURVES]
    if data is not None:
        total = trace_of(joint.overall, window)
        _histogram(ax, data, joint.overall, window, tall_spikes([total])[0])
        curve(ax, *total, label="sum over the states", color="0.55", linewidth=4)
    for key in filter(shown.__contains__, masses):
        states = zip(joint.variables, as_setting(key), strict=True)
        label = f"{style.caption(dict(states))} (probability {masses[key]:.3g})"
        is_count = is_all_atoms(joint.overall)
        points, heights = (masses_in if is_count else trace_of)(joint.given(key), window)
        curve(ax, points, masses[key] * heights, label=label, marker="o" * is_count)
    if not is_all_atoms(joint.overall):
        _point_masses(joint.overall, ax, window, "0.35")
    title = style.words(title) + style.most_probable(len(shown), len(masses))
    up = style.function_label("f", [*joint.variables, name])
    overlay.finish_densities(ax, style.words(name), up, title)


def _plot_surface(distribution: Distribution, ax: Axes, data: Table | None) -> None:
    if isinstance(distribution, RegionDistribution):
        plot_regions(distribution, ax, data)
        return
    names = distribution.names
    marginals = [distribution.marginal(name) for name in names]
    windows = [_window(marginal) for marginal in marginals]
    lines = [getattr(distribution, "lines", {}).get(name) for name in names]
    spikes = [
        atom_spikes(line, marginal.pdf) if line else tall_spikes([trace_of(marginal, window)])[0]
        for line, marginal, window in zip(lines, marginals, windows, strict=True)
    ]

    def joint(*arrays: Floats) -> Floats:
        return distribution.pdf(dict(zip(names, map(off_atoms, lines, arrays), strict=True)))

    heat_map(ax, joint, names, windows, style.function_label("f", names), data, spikes)


def _window(distribution: Distribution) -> Window:
    """The range to show of a distribution in one variable.

    It leaves out thin tails. If spikes hold nearly all the mass, what remains is itself as light as
    a tail, so less is left out.
    """
    if distribution.point_masses:
        return mass_window(distribution)
    if isinstance(distribution, Density) and not distribution.is_proper:
        return pad(*map(to_float, distribution.support()))  # quantiles would hide negative tails
    (spikes,) = tall_spikes([trace_of(distribution, mass_window(distribution, THIN_TAIL / 100))])
    rest = 1 - sum(spike.mass for spike in spikes)
    return mass_window(distribution, THIN_TAIL * float(np.clip(10 * rest, 0.01, 1)))


def trace_of(distribution: Distribution, window: Window) -> Trace:
    """The points and heights of the density's curve."""
    if isinstance(distribution, Density):
        return trace(distribution.pdf, window, knots_of(distribution.mop, distribution.names[0]))
    # Quantiles find a narrow component wherever it lies.
    marks, hair = distribution.ppf(np.linspace(0.001, 0.999, 400)), 1e-7 * np.ptp(window)
    smooth = getattr(distribution, "continuous", distribution)
    if isinstance(smooth, Density):
        marks = np.union1d(marks, knots_of(smooth.mop, smooth.names[0]))
    if isinstance(smooth, FormulaDistribution):
        ends = np.array([to_float(end) for part in smooth.segments for end in part[:2]])
        marks = np.union1d(marks, ends[np.isfinite(ends)])
    places = masses_in(distribution, window)[0]
    # A density may rise without bound at an end, and its last sliver has no mass to speak of.
    ceiling = 2 * np.quantile(distribution.pdf(marks + hair), 0.85)
    is_pole = isinstance(smooth, FormulaDistribution) and np.isinf(smooth.pdf(marks)).any()

    def density(points: Floats) -> Floats:
        heights = distribution.pdf(np.where(np.isin(points, places), points + hair, points))
        return np.minimum(heights, ceiling) if is_pole else heights

    return trace(density, window, marks)


def _histogram(
    ax: Axes, data: Table, model: Distribution, window: Window, spikes: Sequence[Spike]
) -> None:
    """Bars on the scale of the density. Rows on a point mass or spike are counted in the legend."""
    column = numeric_column(data, model.names[0])
    values = column[np.isfinite(column)]
    label = caption(data, values.size)
    if not values.size:
        ax.plot([], [], " ", label=label)
        return
    apart = {spike.place: spike.holds(values) for spike in spikes}
    apart |= {place: values == place for place in map(float, model.point_masses)}
    for place, rows in list(apart.items())[:_MOST_LABELS]:
        label += f"\n{100 * float(style.share(rows.mean())):g}% of them at {place:.10g}"
    is_apart = np.any([*apart.values()], axis=0)
    shown = values[~is_apart & (window[0] <= values) & (values <= window[1])]
    width = (window[1] - window[0]) / int(np.clip(np.sqrt(shown.size) * 1.3, 8, 60))
    start, distinct = shown.min(initial=window[1]), np.unique(values)
    if 1 < distinct.size < values.size / 2:  # rounded values would make a comb of narrower bars
        step = np.diff(distinct).min()
        start, width = start - step / 2, step * np.ceil(width / step)
    edges = start + width * np.arange((shown.max(initial=start) - start) // width + 2)
    weights = np.full(shown.size, 1 / (values.size * width))
    ax.hist(shown, edges, weights=weights, color="0.85", edgecolor="white", label=label)


def is_all_atoms(distribution: Distribution) -> bool:
    if isinstance(distribution, MixedDistribution):
        return distribution.continuous is None
    return isinstance(distribution, CountDistribution)


def masses_in(distribution: Distribution, window: Window) -> tuple[Floats, Floats]:
    """The places of the point masses in a window, and their probabilities."""
    if isinstance(distribution, CountDistribution):
        places = np.arange(max(np.ceil(window[0]), 0), window[1])
    else:
        places = np.array([to_float(sp.S(place)) for place in distribution.point_masses])
    places = places[(window[0] <= places) & (places <= window[1])]
    return places, distribution.pdf(places)


def _point_masses(distribution: Distribution, ax: Axes, window: Window, color: ColorType) -> None:
    """Draw an arrow for each point mass, as tall as it is heavy. The heaviest have a label."""
    places, masses = masses_in(distribution, window)
    where = ax.get_xaxis_transform()
    arrow = {"arrowstyle": "-|>", "color": color, "linewidth": 1.8, "shrinkA": 0, "shrinkB": 0}
    for rank, k in enumerate(np.argsort(-masses)[:_MOST_ARROWS]):
        at, top = places[k], 0.05 + 0.7 * masses[k] / masses.max()
        ax.annotate("", (at, top), (at, 0), where, where, arrow)
        if rank < _MOST_LABELS:
            side = "right" if at > np.dot(window, (0.2, 0.8)) else "left"
            ax.text(at, top, f"  mass {masses[k]:.3g}  ", transform=where, va="top", ha=side)


def _plot_masses(
    distribution: Distribution, ax: Axes, window: Window, data: Table | None, line: dict[str, Any]
) -> None:
    """With no density beside them, point masses are arrows on a scale of probability."""
    places, masses = masses_in(distribution, window)
    if data is not None and (values := values_of(data, distribution.names[0])).size:
        seen, counts = np.unique(
            values[(window[0] <= values) & (values <= window[1])], return_counts=True
        )
        width = 0.8 * np.diff(places).min(initial=np.ptp(window) / 10)
        ax.bar(seen, counts / values.size, width, color="0.85", label=caption(data, values.size))
    heads = {"linestyle": "-", "marker": "^" * (len(places) <= _MOST_ARROWS), "markevery": (1, 3)}
    stems = np.column_stack([0 * masses, masses, np.nan * masses]).ravel()
    curve(ax, places.repeat(3), stems, **heads | line)
    for at, mass in zip(places, masses, strict=True) if len(places) <= _MOST_LABELS else ():
        ax.annotate(f"{mass:.3g}", (at, mass), (0, 6), textcoords="offset points", ha="center")
    ax.update_datalim([(window[0], 0), (window[1], 1.08 * masses.max())])
    ax.autoscale()
    ax.set_ylim(bottom=0)
    ax.xaxis.get_major_locator().set_params(integer=bool((places % 1 == 0).all()))  # type: ignore[call-arg]
