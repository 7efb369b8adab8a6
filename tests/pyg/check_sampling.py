"""Compares batches with fanout -1 to those of PyG's loaders, as sets, on the awkward graph.

They come from the command, from farhop's loaders, and from PyG's over the remote back end.
"""

import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch_geometric.loader as pyg
from torch_geometric.data import Data

import farhop

AWKWARD = Path(__file__).resolve().parents[1] / "data/awkward"
EVERY_EDGE, BATCH = [-1, -1], 16
SEED_KEYWORDS = "input_time", "edge_label", "edge_label_time"


def run(command: str) -> None:
    subprocess.run(["timeout", "120", "farhop", *command.split(), "--quiet"], check=True)


def as_sets(batch: Data, with_ids: bool) -> dict[str, Any]:
    """A node is its id, with its subgraph's number if the batch is disjoint."""
    owners = batch.batch.tolist() if "batch" in batch else [0] * len(batch.n_id)
    nodes = list(zip(owners, batch.n_id.tolist(), strict=True))
    ids = batch.e_id.tolist() if with_ids else [0] * batch.edge_index.size(1)
    edges = [
        (nodes[a], nodes[b], e) for a, b, e in zip(*batch.edge_index.tolist(), ids, strict=True)
    ]
    links = batch.get("edge_label_index", torch.empty(2, 0)).T.tolist()
    return {
        "nodes": sorted(nodes),
        "edges": sorted(edges),
        "links": [(nodes[a], nodes[b]) for a, b in links],
    }


def compare(options: str, kind: str, data: Data, *arguments: Any, **keywords: Any) -> None:
    """`kind` names a loader that both have. All of ours get the same arguments as PyG's."""
    run(f"sample graph --fanout all,all --batch-size {BATCH} --out batches --overwrite {options}")
    # Which of a pair's edges lends it its id is left open by PyG.
    with_ids, edges = "bidirectional" not in options, 0
    with farhop.open("graph", time_attr=keywords.get("time_attr")) as graph:
        theirs, live = (
            getattr(module, kind)(source, EVERY_EDGE, *arguments, batch_size=BATCH, **keywords)
            for module, source in ((pyg, data), (farhop, graph))
        )
        sides = theirs, live, remote(graph, *arguments, **keywords), farhop.read_batches("batches")
        for expected, *ours in zip(*sides, strict=True):
            for batch in ours:
                assert as_sets(batch, with_ids) == as_sets(expected, with_ids), options
            for batch in ours[:2]:
                check_attributes(batch, expected, data)
            edges += len(expected.e_id)
    assert edges > 0
    print(f"{options or 'plain'}: equal, in {edges:,} edges")


def remote(graph: farhop.Graph, links: Any = None, **keywords: Any) -> Iterable[Data]:
    """PyG's own loader over the remote back end."""
    seeds = {name: keywords.pop(name) for name in SEED_KEYWORDS if name in keywords}
    sampler = farhop.Sampler(graph, EVERY_EDGE, **keywords)
    if links is None:
        nodes = torch.arange(graph.num_nodes)
        return pyg.NodeLoader(graph.stores(), sampler, nodes, batch_size=BATCH, **seeds)
    return pyg.LinkLoader(graph.stores(), sampler, (None, links), batch_size=BATCH, **seeds)


def check_attributes(batch: Data, expected: Data, data: Data) -> None:
    assert batch.x.equal(data.x[batch.n_id])
    for name in "input_id", "edge_label", "edge_label_time", "seed_time":
        if name in expected:
            assert batch[name].dtype == expected[name].dtype, name
            assert batch[name].equal(expected[name]), name
    for name in "batch_size", "num_sampled_nodes", "num_sampled_edges":
        assert name not in expected or batch[name] == expected[name], name


def main() -> None:
    torch.manual_seed(0)
    edges = np.loadtxt(AWKWARD / "edges.csv", dtype=int, delimiter=",", skiprows=1).T
    data = Data(edge_index=torch.from_numpy(edges.copy()), num_nodes=200)
    data.edge_time, data.born = torch.randint(50, (data.num_edges,)), torch.randint(50, (200,))
    times, links = (
        torch.randint(50, (200,)),
        data.edge_index[:, torch.randperm(len(edges[0]))[:200]],
    )
    for name, values in {
        "t": data.edge_time,
        "born": data.born,
        "times": times,
        "links": links,
    }.items():
        np.save(f"{name}.npy", values.numpy())
    np.save("edges.npy", edges)
    data.x = torch.from_numpy(np.load(AWKWARD / "features.npy"))
    np.save("x.npy", data.x.numpy())
    run(
        "partition --edges edges.npy --features x.npy --edge-data edge_time=t.npy"
        " --node-data born=born.npy --parts 3 --out graph"
    )

    def nodes(options: str, **keywords: Any) -> None:
        compare(options, "NeighborLoader", data, **keywords)

    def pairs(options: str, **keywords: Any) -> None:
        compare(f"--links links.npy {options}", "LinkNeighborLoader", data, links, **keywords)

    by_edge_time = "--time edge_time --seed-times times.npy"
    nodes("")
    nodes("--disjoint", disjoint=True)
    nodes(f"{by_edge_time} --disjoint", time_attr="edge_time", input_time=times)
    all_at_25 = torch.full((200,), 25)
    nodes("--time edge_time --before 25 --disjoint", time_attr="edge_time", input_time=all_at_25)
    nodes("--time born --seed-times times.npy", time_attr="born", input_time=times)
    nodes("--time born", time_attr="born")
    nodes("--subgraph induced", subgraph_type="induced")
    nodes("--subgraph bidirectional", subgraph_type="bidirectional")
    pairs("", edge_label=times % 3)
    pairs("--disjoint", disjoint=True)
    pairs(by_edge_time, time_attr="edge_time", edge_label_time=times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
