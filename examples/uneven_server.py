"""Each rank answers its own stream of requests: many, few or none. No rank waits for another.

A request is a line of node ids, and its reply a line of their classes, by a model of train.py's.

mpirun --bind-to none python uneven_server.py graph/ model.pt 'requests.{rank}' 'replies.{rank}'
"""

import argparse
from pathlib import Path

import torch
from torch_geometric.nn import GraphSAGE

import farhop


def load_model(path: str) -> torch.nn.Module:
    state = torch.load(path)
    hidden, features = state["convs.0.lin_l.weight"].shape
    model = GraphSAGE(features, hidden, num_layers=2, out_channels=len(state["convs.1.lin_l.bias"]))
    model.load_state_dict(state)
    return model.eval()


@torch.no_grad()
def answer(graph: farhop.Graph, model: torch.nn.Module, nodes: list[str]) -> str:
    try:
        loader = farhop.NeighborLoader(graph, [-1, -1], nodes, batch_size=256)
    except farhop.InputError as error:
        return f"error: {str(error).splitlines()[0]}"
    classes = [model(batch.x, batch.edge_index)[batch.seed_index].argmax(1) for batch in loader]
    return " ".join(str(int(each)) for some in classes for each in some)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "graph", "model", "requests", "replies":
        parser.add_argument(name)
    args = parser.parse_args()

    graph, model = farhop.open(args.graph), load_model(args.model)
    paths = [Path(pattern.format(rank=farhop.rank())) for pattern in (args.requests, args.replies)]
    with paths[0].open() as requests, paths[1].open("w") as replies:
        for line in requests:
            print(answer(graph, model, line.split()), file=replies, flush=True)
    # A rank that ends here stays readable until all have ended.


if __name__ == "__main__":
    main()
