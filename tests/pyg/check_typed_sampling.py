"""Compares typed batches with fanout -1 to PyG's, as sets: on random graphs, MovieLens and Chinook.

They come from the command, from farhop's loaders, and from PyG's over the remote back end.
"""

import os
import shutil
import sys
import tempfile
import tomllib
import warnings
from collections import Counter
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch_geometric.loader as pyg
from check_sampling import run
from jobs import ROOT
from torch_geometric.data import HeteroData

import farhop

sys.path.append(str(ROOT / "tests/end_to_end"))
from typed_graphs import Edges, TypedGraph, random_typed_graph

EVERY_EDGE, BATCH = [-1, -1], 8
SEED_KEYWORDS = "input_time", "edge_label", "edge_label_time"


def as_pyg(graph: TypedGraph) -> HeteroData:
    data = HeteroData()
    for kind, ids in graph.ids.items():
        data[kind].num_nodes = len(ids)
        for name, values in graph.node_data[kind].items():
            data[kind][name] = torch.tensor(values)
    for kind, edges in graph.edges.items():
        data[kind].edge_index = torch.tensor(edges.ends.copy())
        for name, values in edges.data.items():
            data[kind][name] = torch.tensor(values)
    return data


def as_sets(batch: HeteroData, ids: dict[str, list] | None, with_ids: bool) -> tuple[Any, ...]:
    """A node is its type, its id and its subgraph. PyG's are places among `ids`."""
    nodes = {}
    for kind, store in batch.node_items():
        found = np.asarray(store.n_id).tolist()
        found = [ids[kind][place] for place in found] if ids else found
        trees = store.batch.tolist() if "batch" in store else [0] * len(found)
        nodes[kind] = list(zip([kind] * len(found), found, trees, strict=True))
    edges, links = Counter(), []
    for (source, relation, target), store in batch.edge_items():
        # A row of a table that gives no edge still has its id.
        numbers = store.get("row", store.get("e_id")) if with_ids else 0 * store.edge_index[0]
        for a, b, number in zip(*store.edge_index.tolist(), numbers.tolist(), strict=True):
            edges[relation, nodes[source][a], nodes[target][b], number] += 1
        if "edge_label_index" in store:
            links = [(nodes[source][a], nodes[target][b]) for a, b in store.edge_label_index.T]
    return Counter(node for some in nodes.values() for node in some), edges, links


def check_attributes(batch: HeteroData, expected: HeteroData, kind: Any) -> None:
    for name in "input_id", "edge_label", "edge_label_time", "seed_time":
        if name in expected[kind]:
            assert batch[kind][name].equal(expected[kind][name]), name
    assert batch[kind].get("batch_size") == expected[kind].get("batch_size")
    for name in "num_sampled_nodes", "num_sampled_edges":
        assert expected.collect(name, True).items() <= batch.collect(name, True).items(), name


class Comparison:
    """For the shards in graph/, which have the content of `graph`."""

    def __init__(self, title: str, graph: TypedGraph) -> None:
        self.title, self.graph, self.data = title, graph, as_pyg(graph)

    def nodes(self, kind: str, count: int, options: str = "", **keywords: Any) -> None:
        ids = self.graph.ids[kind][:count]
        Path("seeds.txt").write_text("\n".join(map(str, ids)))
        options = f"--node-type {kind} --nodes seeds.txt {options}"
        self.compare("NeighborLoader", kind, torch.arange(count), ids, options, keywords)

    def links(
        self, kind: tuple[str, str, str], count: int, options: str = "", **keywords: Any
    ) -> None:
        pairs = self.graph.pairs(kind)[-count:]
        Path("seeds.txt").write_text("source,target\n" + "\n".join(f"{a},{b}" for a, b in pairs))
        options = f"--edge-type {'__'.join(kind)} --links seeds.txt {options}"
        places, ids = self.data[kind].edge_index[:, -count:], list(zip(*pairs, strict=True))
        self.compare("LinkNeighborLoader", kind, places, ids, options, keywords)

    def compare(
        self, loader: str, kind: Any, places: torch.Tensor, ids: list, options: str, keywords: dict
    ) -> None:
        times = keywords.get("input_time", keywords.get("edge_label_time"))
        if times is not None:
            np.save("times.npy", times.numpy())
            options += " --seed-times times.npy"
        if time := keywords.get("time_attr"):
            options += f" --time {time}"
        # Which of a pair's edges lends it its id is left open by PyG.
        with_ids = "bidirectional" not in options
        common = f"--fanout all,all --batch-size {BATCH} --tensors n_id --out batches --overwrite"
        run(f"sample graph {common} {options}")
        keywords, edges = keywords | {"batch_size": BATCH}, 0
        with farhop.open("graph", time_attr=time) as graph:
            theirs = getattr(pyg, loader)(self.data, EVERY_EDGE, (kind, places), **keywords)
            live = getattr(farhop, loader)(
                graph, EVERY_EDGE, (kind, ids), tensors=["x"], **keywords
            )
            others = [] if graph.has_text_ids else [remote(graph, kind, ids, dict(keywords))]
            sides = theirs, farhop.read_batches("batches"), live, *others
            for expected, *ours in zip(*sides, strict=True):
                sets = as_sets(expected, self.graph.ids, with_ids)
                assert all(as_sets(batch, None, with_ids) == sets for batch in ours), options
                for batch in ours[1:]:
                    check_attributes(batch, expected, kind)
                edges += sets[1].total()
        assert edges > 0
        print(f"{self.title}, {options}: equal, in {edges:,} edges")


def remote(graph: farhop.Graph, kind: Any, ids: list, keywords: dict) -> Any:
    own = {name: keywords.pop(name) for name in (*SEED_KEYWORDS, "batch_size") if name in keywords}
    loader = pyg.NodeLoader if isinstance(kind, str) else pyg.LinkLoader
    sampler = farhop.Sampler(graph, EVERY_EDGE, **keywords)
    return loader(graph.stores(), sampler, (kind, torch.tensor(ids)), **own)


def check_random(seed: int) -> None:
    graph = random_typed_graph(seed, text_ids=seed % 2 == 0)
    run(f"partition {' '.join(graph.save(Path()))} --parts 3 --out graph --overwrite")
    compare, times = Comparison(f"graph {seed}", graph), torch.randint(100, (20,))
    rates, follows = ("user", "rates", "item"), ("user", "follows", "user")
    compare.nodes("item", 20)
    compare.nodes("tag", 6, "--disjoint", disjoint=True)
    compare.nodes("user", 20, time_attr="born")
    compare.nodes("tag", 6, time_attr="born", input_time=times[:6])
    compare.nodes("user", 20, time_attr="stamp", input_time=times)
    compare.nodes("user", 20, "--subgraph bidirectional", subgraph_type="bidirectional")
    compare.links(rates, 20, edge_label=times % 3)
    compare.links(follows, 20, "--disjoint", disjoint=True)
    compare.links(rates, 20, time_attr="stamp", edge_label_time=times)


def from_tables(folder: Path, name: str) -> TypedGraph:
    """Partitions a data set, and reads its keys and times again with pandas."""
    shutil.copytree(folder / name, name)
    path = Path(shutil.copy(ROOT / f"examples/schemas/{name}.toml", name))
    run(f"partition --schema {path} --parts 3 --out graph --overwrite")
    schema = tomllib.loads(path.read_text())
    graph = TypedGraph({}, {}, {})
    for kind, nodes in schema["nodes"].items():
        graph.ids[kind], graph.node_data[kind] = [], {}
        if "file" in nodes:
            table = pd.read_csv(Path(name, nodes["file"]))
            graph.ids[kind] = table[nodes["id"]].tolist()
        if column := nodes.get("tensors", {}).get("time"):
            graph.node_data[kind]["time"] = table[column].to_numpy("datetime64[s]").astype(int)
    for edges in schema["edges"]:
        columns, ends = [edges["source"], edges["target"]], []
        table = pd.read_csv(Path(name, edges["file"])).dropna(subset=columns)
        for kind, column in zip(edges["type"][::2], columns, strict=True):
            graph.ids[kind] = list(dict.fromkeys([*graph.ids[kind], *table[column].tolist()]))
            ends.append(pd.Index(graph.ids[kind]).get_indexer(table[column]))
        data = {"row": table.index.to_numpy()}
        data |= {"time": table["timestamp"].to_numpy()} if "timestamp" in table else {}
        graph.given_edges[tuple(edges["type"])] = Edges(np.stack(ends), data, "reverse" in edges)
    return graph


def check_public_data(folder: Path) -> None:
    compare = Comparison("MovieLens", from_tables(folder, "movielens"))
    rates, in_1997 = ("user", "rates", "movie"), torch.arange(4) * 10**6 + 86 * 10**7
    compare.nodes("user", 3)
    compare.nodes("movie", 4, time_attr="time", input_time=in_1997)
    compare.links(rates, 2)
    compare.links(rates, 2, time_attr="time", edge_label_time=torch.full((2,), 148 * 10**7))

    compare = Comparison("Chinook", from_tables(folder, "chinook"))
    invoice_dates = torch.tensor(compare.graph.node_data["invoice"]["time"][::21])
    compare.nodes("employee", 8)
    compare.nodes("invoice", 20, time_attr="time")
    compare.nodes("customer", 20, time_attr="time", input_time=invoice_dates)
    compare.links(("invoice_line", "sells", "track"), 8)
    billed = "invoice", "billed_to", "customer"
    compare.links(billed, 20, time_attr="time", edge_label_time=invoice_dates)


if __name__ == "__main__":
    torch.manual_seed(0)
    warnings.filterwarnings("ignore", "Cannot convert to bidirectional|a link's subgraph")
    data_folder = os.environ.get("FARHOP_TEST_DATA")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for graph_seed in range(2):
            check_random(graph_seed)
        if data_folder:
            check_public_data(Path(data_folder))
        else:
            print("MovieLens and Chinook: skipped, as FARHOP_TEST_DATA is not set")
