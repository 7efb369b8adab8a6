"""Trains a node classifier on any number of hosts, with PyTorch's DistributedDataParallel.

mpirun --bind-to none python train.py graph/ --train train.txt --test test.txt --classes 7
"""

import argparse
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.functional import cross_entropy
from torch_geometric.nn import GraphSAGE

import farhop


def train(graph: farhop.Graph, args: argparse.Namespace, seed: int) -> torch.nn.Module:
    torch.manual_seed(seed)
    model = GraphSAGE(graph.num_features, 64, num_layers=2, out_channels=args.classes, dropout=0.5)
    replicated = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005, weight_decay=5e-4)
    # Every step waits for all ranks' gradients, so all need equally many batches.
    loader = farhop.NeighborLoader(
        graph,
        [10, 10],
        args.train,
        batch_size=args.batch_size,
        shuffle=True,
        split="even",
        seed=seed,
    )
    for _ in range(args.epochs):
        for batch in loader:
            optimizer.zero_grad()
            scores = replicated(batch.x, batch.edge_index)[: batch.batch_size]
            cross_entropy(scores, batch.y[: batch.batch_size]).backward()
            optimizer.step()
    return model.eval()


@torch.no_grad()
def accuracy(graph: farhop.Graph, model: torch.nn.Module, nodes: Path) -> float:
    right_and_all = torch.zeros(2)
    for batch in farhop.NeighborLoader(graph, [-1, -1], nodes, batch_size=256, split="even"):
        is_right = (model(batch.x, batch.edge_index).argmax(1) == batch.y)[: batch.batch_size]
        right_and_all += torch.tensor([is_right.sum(), len(is_right)])
    dist.all_reduce(right_and_all)
    return float(right_and_all[0] / right_and_all[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", help="shards with features and labels")
    parser.add_argument("--train", type=Path, required=True, help="a file of node ids")
    parser.add_argument("--test", type=Path, required=True, help="likewise")
    parser.add_argument("--classes", type=int, required=True)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=16, help="on each rank")
    parser.add_argument("--runs", type=int, default=1, help="each with another random seed")
    parser.add_argument("--store-hosts", type=int, help="only so many hosts hold the graph")
    parser.add_argument("--save", type=Path, help="a file for the last run's weights")
    args = parser.parse_args()

    graph = farhop.open(args.graph, store_hosts=args.store_hosts)
    farhop.init_process_group()
    for seed in range(args.runs):
        model = train(graph, args, seed)
        score = accuracy(graph, model, args.test)
        if farhop.rank() == 0:
            print(f"test accuracy {score:.4f}")
    if args.save and farhop.rank() == 0:
        torch.save(model.state_dict(), args.save)


if __name__ == "__main__":
    main()
