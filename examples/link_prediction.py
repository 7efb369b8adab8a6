"""Learns to rank a node's links above random ones, from triplets.

mpirun --bind-to none python link_prediction.py graph/ --train edges.csv --test held-out.csv
"""

import argparse
from pathlib import Path

import torch
import torch.distributed as dist
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

import farhop


def margins(model: torch.nn.Module, batch: Data) -> torch.Tensor:
    """How much more each link scores than its negative."""
    rows = model(batch.x, batch.adj_t)
    return (rows[batch.src_index] * (rows[batch.dst_pos_index] - rows[batch.dst_neg_index])).sum(1)


def triplets(graph: farhop.Graph, links: Path) -> farhop.LinkNeighborLoader:
    return farhop.LinkNeighborLoader(
        graph,
        [10, 5],
        links,
        neg_sampling="triplet",
        exclude="both",  # or the answer would be in the subgraph
        batch_size=256,
        shuffle=True,
        split="even",
        sparse=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", help="shards with features")
    parser.add_argument("--train", type=Path, required=True, help="links, saved like an edge list")
    parser.add_argument("--test", type=Path, required=True, help="links that the graph lacks")
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()

    graph = farhop.open(args.graph)
    farhop.init_process_group()
    torch.manual_seed(0)
    model = GraphSAGE(graph.num_features, 64, num_layers=2)
    replicated = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    loader = triplets(graph, args.train)
    for _ in range(args.epochs):
        for batch in loader:
            optimizer.zero_grad()
            torch.nn.functional.softplus(-margins(replicated, batch)).mean().backward()
            optimizer.step()

    with torch.no_grad():
        found = torch.cat([margins(model.eval(), batch) for batch in triplets(graph, args.test)])
    wins_and_all = torch.tensor([(found > 0).sum(), len(found)])
    dist.all_reduce(wins_and_all)
    if farhop.rank() == 0:
        print(f"test AUC {wins_and_all[0] / wins_and_all[1]:.4f}")


if __name__ == "__main__":
    main()
