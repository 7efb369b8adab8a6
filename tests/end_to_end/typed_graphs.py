"""Random graphs with types, as tables with a schema, and what a sample of every edge must hold."""

import csv
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

NO_TIME = -np.inf


@dataclass(eq=False)
class Edges:
    ends: np.ndarray  # 2 x E places among the nodes of their types
    data: dict[str, np.ndarray] = field(default_factory=dict)
    has_reverse: bool = False


@dataclass(eq=False)
class TypedGraph:
    ids: dict[str, list]
    node_data: dict[str, dict[str, np.ndarray]]
    given_edges: dict[tuple[str, str, str], Edges]

    @property
    def edges(self) -> dict[tuple[str, str, str], Edges]:
        """With the reverses."""
        found = {}
        for (source, relation, target), edges in self.given_edges.items():
            found[source, relation, target] = edges
            if edges.has_reverse:
                found[target, f"rev_{relation}", source] = replace(edges, ends=edges.ends[::-1])
        return found

    def pairs(self, kind: tuple[str, str, str]) -> list[tuple]:
        sources, targets = self.ids[kind[0]], self.ids[kind[2]]
        return [(sources[a], targets[b]) for a, b in self.edges[kind].ends.T]

    def save(self, folder: Path) -> list[str]:
        """Returns partition's options."""
        schema = []
        for kind, ids in self.ids.items():
            schema += [f"[nodes.{kind}]", f'file = "{kind}.csv"', 'id = "key"']
            schema += write_table(folder / f"{kind}.csv", {"key": ids}, self.node_data[kind])
        for kind, edges in self.given_edges.items():
            schema += ["[[edges]]", f"type = {list(kind)}", f'file = "{kind[1]}.csv"']
            schema += ['source = "from"', 'target = "to"']
            schema += [f'reverse = "rev_{kind[1]}"'] * edges.has_reverse
            pairs = self.pairs(kind)
            ends = {"from": [a for a, _ in pairs], "to": [b for _, b in pairs]}
            schema += write_table(folder / f"{kind[1]}.csv", ends, edges.data)
        (folder / "schema.toml").write_text("\n".join(schema))
        return ["--schema", str(folder / "schema.toml")]

    def times_of(self, kind: tuple[str, str, str], name: str | None) -> np.ndarray:
        edges = self.edges[kind]
        times = np.full(edges.ends.shape[1], NO_TIME)
        if name in self.node_data[kind[0]]:
            times = self.node_data[kind[0]][name][edges.ends[0]]
        return np.maximum(times, edges.data.get(name, NO_TIME))

    def neighborhood(
        self,
        roots: list[tuple],
        hops: int,
        time: str | None = None,
        left_out: Collection = (),
        direction: str = "in",
    ) -> tuple[Counter, Counter]:
        """A root is (type, id, tree, time). Gives what `as_sets` does."""
        nodes = {(kind, node, tree) for kind, node, tree, _ in roots}
        bounds = {tree: bound for _, _, tree, bound in roots}
        frontier, drawn = set(nodes), set()
        for _ in range(hops):
            found = set()
            for kind in self.edges:
                pairs, times = self.pairs(kind), self.times_of(kind, time)
                for number, (a, b) in enumerate(pairs):
                    for tree, bound in bounds.items() if (kind, a, b) not in left_out else ():
                        ends = (kind[0], a, tree), (kind[2], b, tree)
                        for near, far in {"in": [(1, 0)], "out": [(0, 1)]}.get(
                            direction, [(1, 0), (0, 1)]
                        ):
                            if ends[near] in frontier and (time is None or times[number] <= bound):
                                drawn.add((kind[1], *ends, number))
                                found.add(ends[far])
            frontier = found - nodes
            nodes |= found
        return Counter(nodes), Counter(drawn)


def write_table(path: Path, keys: dict[str, list], data: dict[str, np.ndarray]) -> list[str]:
    """Returns the schema's lines for its tensors."""
    columns, lines = dict(keys), []
    for name, values in data.items():
        own = {name: values} if values.ndim == 1 else {f"f{i}": v for i, v in enumerate(values.T)}
        columns |= own
        lines.append(f"tensors.{name} = {list(own) if values.ndim > 1 else repr(name)}")
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return lines


def random_typed_graph(seed: int, text_ids: bool = True) -> TypedGraph:
    """It has empty types, one that is never a target, two relations between two types, and a hub.

    Some nodes have the time `born`, some edges `stamp` and `weight`, and some of both `time`.
    """
    rng = np.random.default_rng(seed)
    ids = {
        "user": rng.permutation(90)[:40].tolist(),
        "item": [f"i-{i}" if text_ids else i for i in rng.permutation(30).tolist()],
        "tag": list(range(6)),
        "shop": [5, 3, 4],
        "ghost": [],
    }
    widths = {"user": 3, "item": 5, "tag": 2}
    node_data = {kind: {} for kind in ids}
    for kind, width in widths.items():
        node_data[kind]["x"] = rng.integers(-8, 8, (len(ids[kind]), width)) / 4
    for kind, name in ("user", "born"), ("item", "born"), ("item", "time"):
        node_data[kind][name] = rng.integers(100, size=len(ids[kind]))

    def edges(
        source: str, target: str, count: int, names: Collection = (), has_reverse: bool = False
    ) -> Edges:
        ends = [rng.integers(max(len(ids[kind]), 1), size=count) for kind in (source, target)]
        data = {name: rng.integers(4 if name == "weight" else 100, size=count) for name in names}
        return Edges(np.stack(ends), data, has_reverse)

    given = {
        ("user", "rates", "item"): edges("user", "item", 200, ["stamp", "time", "weight"], True),
        ("user", "views", "item"): edges("user", "item", 40),
        ("user", "follows", "user"): edges("user", "user", 30, ["time"], True),
        ("item", "resembles", "item"): edges("item", "item", 30, ["stamp"]),
        ("tag", "marks", "item"): edges("tag", "item", 25, ["weight"]),
        ("item", "has", "tag"): edges("item", "tag", 20),
        ("shop", "sells", "item"): edges("shop", "item", 20),
        ("ghost", "haunts", "user"): edges("ghost", "user", 0),
    }
    given["user", "rates", "item"].ends[1, :100] = 0
    return TypedGraph(ids, node_data, given)


def group_of(kind: str | tuple[str, str, str]) -> str:
    return f"nodes/{kind}/" if isinstance(kind, str) else f"edges/{'__'.join(kind)}/"


def nodes_in(batch: dict, kind: str) -> list[tuple]:
    ids = list(batch[group_of(kind) + "n_id"])
    trees = batch.get(group_of(kind) + "batch", [0] * len(ids))
    return [(kind, node, tree) for node, tree in zip(ids, trees, strict=True)]


def as_sets(graph: TypedGraph, batch: dict) -> tuple[Counter, Counter]:
    """Nodes as (type, id, tree), and edges as (relation, source, target, id)."""
    nodes = {kind: nodes_in(batch, kind) for kind in graph.ids}
    edges = Counter(
        (kind[1], nodes[kind[0]][a], nodes[kind[2]][b], number)
        for kind in graph.edges
        for a, b, number in zip(
            *batch[group_of(kind) + "edge_index"], batch[group_of(kind) + "e_id"], strict=True
        )
    )
    return Counter(node for some in nodes.values() for node in some), edges


def check_tensors(graph: TypedGraph, batch: dict) -> None:
    for kind, ids in graph.ids.items():
        places = [ids.index(node) for node in batch[group_of(kind) + "n_id"]]
        for name, values in graph.node_data[kind].items():
            assert np.array_equal(batch[group_of(kind) + name], values[places]), (kind, name)
    for kind, edges in graph.edges.items():
        for name, values in edges.data.items():
            rows = values[batch[group_of(kind) + "e_id"]]
            assert np.array_equal(batch[group_of(kind) + name], rows), (kind, name)


def assert_same(batches: list[dict], others: list[dict]) -> None:
    assert len(batches) == len(others) > 0
    for batch, other in zip(batches, others, strict=True):
        assert batch.keys() == other.keys()
        for name, array in batch.items():
            assert np.asarray(array).tolist() == np.asarray(other[name]).tolist(), name
