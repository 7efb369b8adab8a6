"""Every kind of sampling, done naively, one node at a time."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphs import Graph
from harness import Arrays

Edge = tuple[int, int, int, int]  # tree, source, target, id


def random_graph(seed: int, nodes: int = 400) -> Graph:
    """Directed, with loops, repeats, two hubs, dead ends, zero weights and many ties."""
    rng = np.random.default_rng(seed)
    sources, targets = rng.integers(20, nodes, 9000), rng.integers(10, nodes - 5, 9000)
    targets[:3000], sources[3000:6000] = 0, 1
    edges = rng.permutation(np.stack([sources, targets]), axis=1)
    node_data = {
        "x": rng.standard_normal((nodes, 12), np.float32),
        "born": rng.integers(-20, 80, nodes).astype(np.float32) / 4,
    }
    edge_data = {
        "w": rng.integers(0, 8, 9000).astype(np.float32) / 2,
        "t": rng.integers(0, 100, 9000) + 2**60,  # no double can tell these apart
    }
    return Graph(edges, np.arange(nodes), node_data, edge_data)


def nodes_of(batch: Arrays) -> list[tuple[int, int]]:
    """Each node with its tree, which for links is not the `batch` vector."""
    trees = np.zeros(len(batch["n_id"]), int)
    if "batch" in batch:
        trees = np.arange(len(trees))
        for ends in batch["edge_index"].T:
            trees[ends] = trees[ends].min()
    return list(zip(trees.tolist(), batch["n_id"].tolist(), strict=True))


def edges_of(batch: Arrays) -> list[Edge]:
    nodes, pairs = nodes_of(batch), zip(*batch["edge_index"], batch["e_id"].tolist(), strict=True)
    return [(*nodes[source], nodes[target][1], edge) for source, target, edge in pairs]


def given_links(batch: Arrays) -> np.ndarray:
    """The ids of their sources and targets, without the negatives."""
    if "src_index" in batch:
        return batch["n_id"][np.stack([batch["src_index"], batch["dst_pos_index"]])]
    if "edge_label" in batch:
        return batch["n_id"][batch["edge_label_index"]][:, batch["edge_label"] != 0]
    return np.empty((2, 0), int)


class Naive:
    """Redoes a batch. Where a draw is random it checks the batch's own, and goes on from that."""

    def __init__(self, graph: Graph, options: dict[str, Any]) -> None:
        self.graph, self.options = graph, options
        self.sides = {"in": [1], "out": [0], "both": [1, 0]}[options.get("direction", "in")]
        self.excluded: set[tuple[int, int]] = set()

    def check(self, batch: Arrays, times: Sequence[float] | None = None) -> None:
        nodes, edges = nodes_of(batch), edges_of(batch)
        assert len(set(nodes)) == len(nodes)
        frontier = list(dict.fromkeys(nodes[i] for i in batch["seed_index"]))
        self.exclude_links(batch)
        drawn: dict[tuple[int, int], list[int]] = {}
        for edge in edges:
            drawn.setdefault((edge[0], edge[1 + self.sides[0]]), []).append(edge[3])
        layers, expected = [frontier], []
        for fanout in self.options["fanout"]:
            hop = [
                (tree, *self.graph.edges[:, edge].tolist(), edge)
                for side in self.sides
                for tree, node in layers[-1]
                for edge in self.pick(
                    node, side, fanout, times and times[tree], drawn.get((tree, node), [])
                )
            ]
            known = {node for layer in layers for node in layer}
            layers.append({(edge[0], end) for edge in hop for end in edge[1:3]} - known)
            expected.append(hop)

        by_layer = np.split(np.arange(len(nodes)), np.cumsum(batch["num_sampled_nodes"])[:-1])
        assert [{nodes[i] for i in layer} for layer in by_layer] == [set(each) for each in layers]
        self.check_edges(batch, expected)
        if "batch" in batch:
            links = len(given_links(batch).T) or len(nodes)
            assert batch["batch"].tolist() == [tree % links for tree, _ in nodes]
        for name in batch.keys() & self.graph.edge_data.keys():
            assert np.array_equal(batch[name], self.graph.edge_data[name][batch["e_id"]])

    def exclude_links(self, batch: Arrays) -> None:
        self.excluded = set()
        if self.options.get("exclude"):
            self.excluded = set(zip(*given_links(batch).tolist(), strict=True))
        if self.options.get("exclude") == "both":
            self.excluded |= {(target, source) for source, target in self.excluded}

    def is_kept(self, edge: int) -> bool:
        return tuple(self.graph.edges[:, edge].tolist()) not in self.excluded

    def pick(self, node: int, side: int, fanout: int, time: Any, drawn: list[int]) -> list[int]:
        graph, options = self.graph, self.options
        edges = np.flatnonzero(graph.edges[side] == node)
        if name := options.get("weight"):
            edges = edges[graph.edge_data[name][edges] > 0]
            edges = edges[np.argsort(-graph.edge_data[name][edges], kind="stable")]
        if name := options.get("time"):
            times = graph.edge_data.get(name)
            times = graph.node_data[name][graph.edges[1 - side]] if times is None else times
            edges = edges[times[edges] <= options.get("before", time)]
            edges = edges[np.argsort(times[edges], kind="stable")[::-1]]
        if fanout < 0 or options.get("strategy") in ("top", "last"):
            return [e for e in edges[: None if fanout < 0 else fanout].tolist() if self.is_kept(e)]
        assert set(drawn) <= set(edges.tolist())
        if options.get("replace"):
            assert len(drawn) == (fanout if len(edges) else 0)
        else:
            assert len(set(drawn)) == len(drawn)
            if options.get("strategy") != "labor" or len(edges) <= fanout:
                assert len(drawn) == min(fanout, len(edges))
        return drawn

    def check_edges(self, batch: Arrays, hops: list[list[Edge]]) -> None:
        edges, drawn = edges_of(batch), [edge for hop in hops for edge in hop]
        subgraph = self.options.get("subgraph")
        assert ("num_sampled_edges" in batch) == (subgraph is None)
        if subgraph == "induced":
            inside = np.flatnonzero(np.isin(self.graph.edges, batch["n_id"]).all(axis=0))
            kept = filter(self.is_kept, inside.tolist())
            assert sorted(edges) == sorted((0, *self.graph.edges[:, e].tolist(), e) for e in kept)
        elif subgraph == "bidirectional":
            reverses = {(tree, target, source, edge) for tree, source, target, edge in drawn}
            pairs = {edge[:3] for edge in drawn}
            assert sorted(e[:3] for e in edges) == sorted(pairs | {e[:3] for e in reverses})
            assert all(e in (set(drawn) if e[:3] in pairs else reverses) for e in edges)
        else:
            ends, seen = np.cumsum([0, *batch["num_sampled_edges"]]), set()
            assert ends[-1] == len(edges)
            for first, end, hop in zip(ends, ends[1:], hops, strict=False):
                fresh = set(hop) - seen if len(self.sides) > 1 else hop
                assert Counter(edges[first:end]) == Counter(fresh)
                seen |= set(hop)


def assert_fits(counts: Counter, chances: dict[Any, float]) -> None:
    """Pearson's test, at five standard deviations."""
    assert counts.keys() <= chances.keys()
    total, freedom = counts.total(), len(chances) - 1
    score = sum((counts[key] - total * p) ** 2 / (total * p) for key, p in chances.items())
    assert score < freedom + 5 * (2 * freedom) ** 0.5 + 5
