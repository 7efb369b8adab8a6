"""Predicts a label for each (node, time) from a database's past, as RelBench's models do.

The graph has a node type for each table, and the tensor `time` where rows have one. A task's file
has a node, a date and a label of 0 or 1 in each row. See docs/typed.md for a graph to try:

mpirun --bind-to none python relational.py graph/ customer --train train.csv --test test.csv
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch_geometric.data import HeteroData
from torch_geometric.nn import HeteroConv, SAGEConv

import farhop

WIDTH, FANOUT = 32, [16, 4]
DAY = 86_400


class Model(nn.Module):
    def __init__(self, graph: farhop.Graph, entity: str) -> None:
        super().__init__()
        self.entity = entity
        # Each row also gets its age, which is 0 if it has no time.
        self.encoders = nn.ModuleDict(
            {kind: nn.Linear(width + 1, WIDTH) for kind, width in graph.num_features.items()}
        )
        self.layers = nn.ModuleList(
            HeteroConv({kind: SAGEConv(WIDTH, WIDTH) for kind in graph.edge_types}) for _ in FANOUT
        )
        self.head = nn.Linear(WIDTH, 1)

    def forward(self, batch: HeteroData) -> Tensor:
        seeds, rows = batch[self.entity], {}
        for kind, nodes in batch.node_items():
            age = torch.zeros(nodes.num_nodes)
            if "time" in nodes:
                age = torch.log1p((seeds.seed_time[nodes.batch] - nodes.time) / DAY) - 4
            inputs = [nodes.x, age[:, None]] if "x" in nodes else [age[:, None]]
            rows[kind] = self.encoders[kind](torch.cat(inputs, 1)).relu()
        for layer in self.layers:
            rows |= {kind: new.relu() for kind, new in layer(rows, batch.edge_index_dict).items()}
        return self.head(rows[self.entity][: seeds.batch_size]).squeeze(1)


def task(graph: farhop.Graph, entity: str, path: Path) -> tuple[farhop.NeighborLoader, Tensor]:
    """A node recurs with different times, so a seed's label is found by its `input_id`."""
    with path.open(newline="") as file:
        nodes, dates, labels = zip(*list(csv.reader(file))[1:], strict=True)
    loader = farhop.NeighborLoader(
        graph,
        FANOUT,
        (entity, list(nodes)),
        input_time=np.array(dates, "datetime64[s]"),
        time_attr="time",
        temporal_strategy="last",
        batch_size=64,
        shuffle=True,
        split="even",
    )
    return loader, torch.tensor([float(label) for label in labels])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", help="shards with types")
    parser.add_argument("entity", help="the node type that has the labels")
    parser.add_argument("--train", type=Path, required=True)
    parser.add_argument("--test", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=4)
    args = parser.parse_args()

    graph = farhop.open(args.graph, time_attr="time")
    farhop.init_process_group()
    torch.manual_seed(0)
    model = Model(graph, args.entity)
    # The last layer's other types don't reach the loss.
    replicated = nn.parallel.DistributedDataParallel(model, find_unused_parameters=True)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    loader, labels = task(graph, args.entity, args.train)
    for _ in range(args.epochs):
        for batch in loader:
            optimizer.zero_grad()
            truth = labels[batch[args.entity].input_id]
            nn.functional.binary_cross_entropy_with_logits(replicated(batch), truth).backward()
            optimizer.step()

    loader, labels = task(graph, args.entity, args.test)
    right = torch.zeros(1)
    with torch.no_grad():
        for batch in loader:
            right += ((model(batch) > 0) == labels[batch[args.entity].input_id]).sum()
    dist.all_reduce(right)
    if farhop.rank() == 0:
        print(f"the commoner label's share {max(labels.mean(), 1 - labels.mean()):.4f}")
        print(f"test accuracy {float(right) / len(labels):.4f}")


if __name__ == "__main__":
    main()
