"""A network's graph, in layers from the roots down."""

import textwrap
from collections import Counter
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from symmop.core.columns import Floats
from symmop.core.errors import TooLargeError
from symmop.nodes.dag import Dag
from symmop.plot import style

_MOST_NODES = 300
# An arrow that leaves the picture is this much worse than one that crosses a box.
_OUTSIDE_COST = 5
#: The position of each node: across from 0 to 1, and down by whole layers from 0.
Places = Mapping[str, tuple[float, float]]


def layout(dag: Dag, zigzag: float = 0.17) -> Places:
    """The position of each node.

    A node sits one layer above its highest child. Each layer is then sorted, several times over, by
    the mean position of each node's neighbours. This is the barycentre heuristic for few crossings.
    """
    depth: dict[str, int] = {}
    children: dict[str, list[str]] = {name: [] for name in dag.variables}
    for name in dag.topological:
        depth[name] = max((depth[parent] + 1 for parent in dag[name].parents), default=0)
        for parent in dag[name].parents:
            children[parent].append(name)
    for name in reversed(dag.topological):
        depth[name] = min((depth[child] - 1 for child in children[name]), default=depth[name])
    levels = range(max(depth.values()) + 1)
    layers = [[name for name in dag.variables if depth[name] == level] for level in levels]
    near = {name: (name, *dag[name].parents, *children[name]) for name in dag.variables}
    across = dict.fromkeys(dag.variables, 0.5)
    for _ in range(8):
        for layer in layers:
            pull = {name: np.mean([across[other] for other in near[name]]) for name in layer}
            for place, name in enumerate(sorted(layer, key=lambda n: pull[n])):
                across[name] = (place + 0.5) / len(layer)
    # Lone nodes zigzag, so that an edge can pass them.
    for level, layer in enumerate(layers):
        if len(layer) == 1 and len(dag.edges) >= len(dag):
            across[layer[0]] += zigzag * (-1) ** level
    return {name: (across[name], -depth[name]) for name in dag.variables}


def extent(places: Places) -> tuple[int, int]:
    """The number of nodes in the fullest layer, and the number of layers."""
    counts = Counter(level for _, level in places.values())
    return max(counts.values()), len(counts)


def _clearest_bend(
    start: Floats, end: Floats, centres: Floats, halves: Floats, room: Bbox
) -> float:
    """How much to bend an arrow so that the least of it lies over other boxes, or outside the room.

    The boxes are given by their centres and half sizes, in pixels. The least bend wins a tie.
    """
    t = np.linspace(0, 1, 40)[:, None]

    def crossings(bend: float) -> int:
        control = (start + end) / 2 + bend * np.array([end[1] - start[1], start[0] - end[0]])
        path = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end
        covered = (np.abs(path[:, None] - centres) < halves).all(axis=2).sum()
        return int(covered + _OUTSIDE_COST * (len(t) - room.count_contains(path)))

    return min((side * bend for bend in np.arange(0, 1.3, 0.05) for side in (1, -1)), key=crossings)


def plot_graph(dag: Dag, ax: Axes) -> None:
    """Discrete nodes as grey boxes, and continuous ones as white rounded ones."""
    if len(dag) > _MOST_NODES:
        raise TooLargeError(
            f"a picture holds at most {_MOST_NODES} nodes, and this network has {len(dag):,}; "
            "draw a part of it, such as net.ancestral([name])"
        )
    places = layout(dag)
    across, down = extent(places)
    size = float(np.clip(48 / max(across, down / 2), 3, 10))
    boxes = {}
    for name, place in places.items():
        shape, fill = ("square", "0.85") if name in dag.states else ("round", "white")
        frame = {"boxstyle": f"{shape},pad=0.5", "facecolor": fill, "edgecolor": style.INK}
        caption = "\n".join(map(style.words, textwrap.wrap(name, 20)[:3]))
        boxes[name] = ax.text(*place, caption, ha="center", va="center", fontsize=size, bbox=frame)
    ax.set(xlim=(0, 1), ylim=(0.5 - down, 0.5))
    ax.figure.figure.draw_without_rendering()  # which gives each box its size
    frames = {name: patch for name, box in boxes.items() if (patch := box.get_bbox_patch())}
    draw_edges(dag, ax, places, frames, size)
    ax.set_xlabel("grey box: discrete     rounded: continuous", fontsize="small", color="0.3")
    ax.set_title(style.words(getattr(dag, "name", None) or ""), fontsize="medium")


def draw_edges(
    dag: Dag, ax: Axes, places: Places, frames: Mapping[str, Patch], size: float
) -> None:
    """An arrow from each parent's frame to its child's, on axes that show nothing else."""
    index = {name: position for position, name in enumerate(places)}
    centres = ax.transData.transform(list(places.values()))
    halves = np.array([frame.get_window_extent().size for frame in frames.values()]) / 2 + 3
    for parent, child in dag.edges:
        ends = centres[index[parent]], centres[index[child]]
        others = [i for name, i in index.items() if name not in (parent, child)]
        bend = _clearest_bend(*ends, centres[others], halves[others], ax.bbox)
        arrow = {
            "arrowstyle": "-|>",
            "color": "0.3",
            "connectionstyle": f"arc3,rad={bend}",
            "patchA": frames[parent],
            "patchB": frames[child],
            "mutation_scale": 1.3 * size,
        }
        # Arrows are drawn after the boxes, which know their size only then.
        ax.annotate("", places[child], places[parent], arrowprops=arrow, zorder=7)
    ax.spines[:].set_visible(False)
    ax.set(xticks=[], yticks=[])
