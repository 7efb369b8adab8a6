"""PyTorch Geometric side of the benchmark: the rows at which it is the best peer."""

import shutil
import tempfile
from pathlib import Path

import torch
from torch_geometric.data import Data
from torch_geometric.distributed import Partitioner

import common
from common import Args, Result, load


def load_graph(args: Args) -> Data:
    x = load(args, "features")
    edges = load(args, "edge_index").flip(0)  # symmetric, so now sorted by destination
    return Data(x=x, edge_index=edges, num_nodes=len(x))


def partition(args: Args) -> Result:
    """Of what PyG writes, only each node's part is kept, as DIR/pyg_cut<parts>.pt."""
    data, cut = load_graph(args), args.dir / f"pyg_cut{args.parts}.pt"
    with tempfile.TemporaryDirectory(dir=args.dir) as folder:
        partitioner = Partitioner(data, args.parts, folder)
        result, _ = common.timed(args, partitioner.generate_partition, warm_up=False)
        shutil.move(Path(folder, "node_map.pt"), cut)
    owner, (src, dst) = torch.load(cut), data.edge_index
    return result | {"edge_cut": (owner[src] != owner[dst]).float().mean().item()}


MODES = {"partition": partition}


def main() -> None:
    args = common.make_parser(__doc__, MODES).parse_args()
    common.run_mode(args, MODES[args.mode])


if __name__ == "__main__":
    main()
