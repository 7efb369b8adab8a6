"""Every Python side of the rows on make_typed.py's graph. Each needs its library's Python."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

import common
from common import BATCH, Args, Result, load
from make_typed import EDGES, FEATURES, NODES

FANOUT = [10, 10]  # for each edge type
HIDDEN, CLASSES = 256, 47
EDGE_TYPES = [*EDGES, *((t, f"rev_{r}", s) for s, r, t in EDGES)]


def load_edges(args: Args) -> dict[tuple[str, str, str], Tensor]:
    edges = {kind: load(args, kind[1]) for kind in EDGES}
    return edges | {(t, f"rev_{r}", s): pairs.flip(0) for (s, r, t), pairs in edges.items()}


def hetero_sage() -> torch.nn.Module:
    from torch_geometric.nn import GraphSAGE, to_hetero

    model = GraphSAGE(FEATURES, HIDDEN, num_layers=len(FANOUT), out_channels=CLASSES)
    return to_hetero(model, (list(NODES), EDGE_TYPES)).eval()


def through(args: Args, loader: Iterable[Any]) -> Result:
    """For a loader of HeteroData."""
    model = hetero_sage() if args.infer else None

    def epoch() -> Iterator[tuple[int, int]]:
        for batch in loader:
            if model is not None:
                model(batch.x_dict, batch.edge_index_dict)
            yield len(batch["paper"].input_id), batch.num_edges

    return common.throughput(args, epoch)


def pyg(args: Args) -> Result:
    from torch_geometric.data import HeteroData
    from torch_geometric.loader import NeighborLoader

    data = HeteroData()
    for kind, count in NODES.items():
        data[kind].num_nodes = count
        if not args.no_features:
            data[kind].x = load(args, kind)
    for edge_type, pairs in load_edges(args).items():
        data[edge_type].edge_index = pairs
    seeds = "paper", load(args, "seeds")
    return through(args, NeighborLoader(data, FANOUT, input_nodes=seeds, batch_size=BATCH))


def dgl(args: Args) -> Result:
    """Its blocks let each layer compute only the rows that the next one reads."""
    from dgl import dataloading, heterograph, nn

    graph = heterograph({k: tuple(e) for k, e in load_edges(args).items()}, NODES).formats("csc")
    features = {} if args.no_features else {kind: load(args, kind) for kind in NODES}
    sampler = dataloading.NeighborSampler(FANOUT[::-1])
    loader = dataloading.DataLoader(
        graph, {"paper": load(args, "seeds")}, sampler, batch_size=BATCH
    )
    layers = [
        nn.HeteroGraphConv({kind[1]: nn.SAGEConv(*widths, "mean") for kind in EDGE_TYPES}).eval()
        for widths in pairwise([FEATURES, HIDDEN, CLASSES])
    ]

    def epoch() -> Iterator[tuple[int, int]]:
        for nodes, seeds, blocks in loader:
            x = {kind: rows.index_select(0, nodes[kind]) for kind, rows in features.items()}
            if args.infer:
                hidden = layers[0](blocks[0], x)
                layers[1](blocks[1], {kind: rows.relu_() for kind, rows in hidden.items()})
            yield len(seeds["paper"]), sum(block.num_edges() for block in blocks)

    return common.throughput(args, epoch)


def ours(args: Args) -> Result:
    import farhop

    graph = farhop.open(args.shards, threads=args.threads)
    seeds = "paper", load(args, "seeds")
    return through(args, farhop.NeighborLoader(graph, FANOUT, seeds, batch_size=BATCH))


def export(args: Args) -> Result:
    """Saves the model that `farhop infer` runs."""
    import farhop

    farhop.export_model(hetero_sage(), args.dir / "sage.safetensors", output="paper")
    return {}


MODES = {"pyg": pyg, "dgl": dgl, "farhop": ours, "export": export}


def main() -> None:
    parser = common.make_parser(__doc__, MODES)
    parser.add_argument("--infer", action="store_true", help="run the model on each batch")
    parser.add_argument("--shards", help="for farhop")
    args = parser.parse_args()
    common.run_mode(args, MODES[args.mode])


if __name__ == "__main__":
    main()
