"""Graphs as plain arrays: what the program is given, and what its results are checked against."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from harness import ROOT, Arrays

AWKWARD = ROOT / "tests/data/awkward"
DEMO = ROOT / "data/demo"


@dataclass(frozen=True, eq=False)
class Graph:
    edges: np.ndarray  # 2 x E rows of `ids`: sources, then destinations
    ids: np.ndarray  # the user's id of each node
    node_data: Arrays = field(default_factory=dict)
    edge_data: Arrays = field(default_factory=dict)

    @cached_property
    def in_degree(self) -> np.ndarray:
        return np.bincount(self.edges[1], minlength=len(self.ids))

    @cached_property
    def _row_of(self) -> dict[object, int]:
        return {name: row for row, name in enumerate(self.ids.tolist())}

    def rows(self, ids: np.ndarray) -> np.ndarray:
        return np.array([self._row_of[name] for name in ids.tolist()], dtype=int)

    def save(self, folder: Path) -> list[str]:
        """Writes the input files, and returns the options of `partition` that name them."""
        lines = ["src,dst", *(f"{src},{dst}" for src, dst in self.ids[self.edges].T)]
        (folder / "edges.csv").write_text("\n".join(lines) + "\n")
        words = ["--edges", "edges.csv"]
        for option, tensors in ("--node-data", self.node_data), ("--edge-data", self.edge_data):
            for name, rows in tensors.items():
                np.save(folder / f"{name}.npy", rows)
                own = {"x": "--features", "y": "--labels"}.get(name)
                words += [own, f"{name}.npy"] if own else [option, f"{name}={name}.npy"]
        return words


def load_graph(folder: Path) -> Graph:
    edges = np.loadtxt(folder / "edges.csv", dtype=int, delimiter=",", skiprows=1).T
    data = {"x": np.load(folder / "features.npy")}
    if (folder / "labels.npy").exists():
        data["y"] = np.load(folder / "labels.npy")
    return Graph(edges, np.arange(len(data["x"])), data)


def graph_of(edges: Sequence[tuple[int, int]], nodes: int, features: int = 12) -> Graph:
    """A graph with random features, by default as many as the awkward graph's models take."""
    x = np.random.default_rng(0).standard_normal((nodes, features), np.float32)
    return Graph(np.array(edges, dtype=int).reshape(-1, 2).T, np.arange(nodes), {"x": x})


def renamed(graph: Graph, names: Sequence[object]) -> Graph:
    """The graph's edges under other ids. It has no features, so isolated nodes are gone."""
    used, edges = np.unique(graph.edges, return_inverse=True)
    return Graph(edges.reshape(2, -1), np.array(names)[used])
