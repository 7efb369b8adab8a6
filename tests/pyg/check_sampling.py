"""Compares batches with fanout -1 to those of PyG's loaders, as sets, on the awkward graph."""

import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.loader import LinkNeighborLoader, NeighborLoader

import farhop

AWKWARD = Path(__file__).resolve().parents[1] / "data/awkward"
EVERY_EDGE, BATCH = [-1, -1], 16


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


def compare(options: str, theirs: Iterable[Data]) -> None:
    run(f"sample graph --fanout all,all --batch-size {BATCH} --out batches --overwrite {options}")
    # Which of a pair's edges lends it its id is left open by PyG.
    with_ids, edges = "bidirectional" not in options, 0
    for ours, expected in zip(farhop.read_batches("batches"), theirs, strict=True):
        assert as_sets(ours, with_ids) == as_sets(expected, with_ids), options
        edges += len(ours.e_id)
    assert edges > 0
    print(f"{options or 'plain'}: equal, in {edges:,} edges")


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
    np.save("x.npy", np.load(AWKWARD / "features.npy"))
    run(
        "partition --edges edges.npy --features x.npy --edge-data edge_time=t.npy"
        " --node-data born=born.npy --parts 3 --out graph"
    )

    def nodes(**options: Any) -> NeighborLoader:
        return NeighborLoader(data, EVERY_EDGE, batch_size=BATCH, **options)

    def pairs(**options: Any) -> LinkNeighborLoader:
        return LinkNeighborLoader(data, EVERY_EDGE, links, batch_size=BATCH, **options)

    by_edge_time = "--time edge_time --seed-times times.npy"
    compare("", nodes())
    compare("--disjoint", nodes(disjoint=True))
    compare(f"{by_edge_time} --disjoint", nodes(time_attr="edge_time", input_time=times))
    compare(
        "--time edge_time --before 25 --disjoint",
        nodes(time_attr="edge_time", input_time=torch.full((200,), 25)),
    )
    compare("--time born --seed-times times.npy", nodes(time_attr="born", input_time=times))
    compare("--time born", nodes(time_attr="born"))
    compare("--subgraph induced", nodes(subgraph_type="induced"))
    compare("--subgraph bidirectional", nodes(subgraph_type="bidirectional"))
    compare("--links links.npy", pairs())
    compare("--links links.npy --disjoint", pairs(disjoint=True))
    compare(
        f"--links links.npy {by_edge_time}", pairs(time_attr="edge_time", edge_label_time=times)
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
