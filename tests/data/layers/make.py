"""Exports a small model for each layer and option, with PyG's output on the awkward graph.

Needs PyG. From the project's root: PYTHONPATH=python python tests/data/layers/make.py NAME...
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from safetensors.torch import load_file
from torch import Tensor, nn
from torch_geometric.data import Data

from farhop import export_model

HERE = Path(__file__).resolve().parent
AWKWARD = HERE.parent / "awkward"
SIZES = {"in_channels": 12, "hidden_channels": 18, "out_channels": 5}


class Residual(nn.Module):
    """Linear layers before and after, and both kinds of residual connection."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Linear(12, 21)
        self.conv1 = pyg.SAGEConv(21, 21, normalize=True)
        self.layer_norm = nn.LayerNorm(21, eps=0.01)
        self.conv2 = pyg.GATConv(21, 3, heads=2)
        self.skip = nn.Linear(12, 6, bias=False)
        self.head = pyg.MLP([6, 7, 5], act="selu", dropout=0.5)

    def embed(self, x: Tensor, edge_index: Tensor) -> tuple[Tensor, Tensor]:
        h = self.encoder(x).tanh()
        first = F.gelu(self.layer_norm(self.conv1(h, edge_index)), approximate="tanh")
        first += h
        second = self.conv2(F.dropout(first, 0.5, self.training), edge_index) + self.skip(x)
        return first, torch.sigmoid(second)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.head(self.embed(x, edge_index)[1]).log_softmax(dim=-1)


class Branches(nn.Module):
    """Takes a Data, runs two layers side by side, and keeps the features to the end."""

    def __init__(self) -> None:
        super().__init__()
        network = nn.Sequential(nn.Linear(12, 6), nn.ReLU(inplace=True), nn.Linear(6, 6))
        self.gin = pyg.GINConv(network, train_eps=True, aggr="max")
        self.gcn = pyg.GCNConv(12, 6, cached=True)
        self.lin = nn.Linear(24, 5)

    def forward(self, data: Data) -> Tensor:
        left = F.normalize(self.gin(data.x, data.edge_index))
        right = F.layer_norm(self.gcn(data.x, data.edge_index), (6,))
        return F.softmax(self.lin(torch.cat([torch.maximum(left, right), data.x, left], 1)), 1)


class WeightedSums(nn.Module):
    """Each aggregation with edge weights, and one without."""

    def __init__(self) -> None:
        super().__init__()
        self.gcn = pyg.GCNConv(12, 20, normalize=False)
        self.mean = pyg.GraphConv(20, 7, aggr="mean")
        self.largest = pyg.GraphConv(7, 7, aggr="max")
        self.plain = pyg.GraphConv(7, 5, aggr="mean")

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
        for conv in self.gcn, self.mean, self.largest:
            x = conv(x, edge_index, edge_weight).relu()
        return self.plain(x, edge_index)


class Probability(nn.Module):
    """Arithmetic and picked columns, which end in one probability."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("scale", torch.ones(12))
        self.conv = pyg.SAGEConv(12, 6)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        left, right = self.conv((x - 0.1) / self.scale, edge_index).chunk(2, dim=1)
        gated = left * right.sigmoid()
        return gated.view(-1, 3)[:, :2].log_softmax(1).exp()[:, 1].clamp(0.01, 0.99)


MODELS: dict[str, Callable[[], nn.Module]] = {
    "sage_sum_cat": lambda: pyg.GraphSAGE(**SIZES, num_layers=3, aggr="sum", jk="cat", act="elu"),
    "gcn_weighted_max": lambda: pyg.GCN(
        **SIZES, num_layers=2, jk="max", act="gelu", norm="layer_norm", norm_kwargs={"mode": "node"}
    ),
    "gin_last": lambda: pyg.GIN(
        **SIZES, num_layers=2, jk="last", act="leaky_relu", norm="batch_norm", act_first=True
    ),
    "gat_residual": lambda: pyg.GAT(
        **SIZES,
        num_layers=2,
        heads=3,
        act="silu",
        residual=True,
        negative_slope=0.05,
        add_self_loops=False,
    ),
    "gatv2_shared": lambda: pyg.GAT(
        12, 42, 2, 5, heads=2, v2=True, act="prelu", share_weights=True, bias=False
    ),
    "residual": Residual,
    "branches": Branches,
    "weighted_sums": WeightedSums,
    "probability": Probability,
}
STORED_AS = {"sage_sum_cat": torch.float16, "gatv2_shared": torch.bfloat16}


def randomize(model: nn.Module) -> None:
    """Biases, norms and GIN's eps start as zeros and ones, which would hide their misuse."""
    for key, tensor in model.state_dict().items():
        if tensor.dim() == 1:
            tensor.uniform_(*((0.5, 1.5) if key.endswith(("weight", "_var")) else (-0.5, 0.5)))


def save_cases(names: list[str]) -> None:
    edges = np.loadtxt(AWKWARD / "edges.csv", dtype=int, delimiter=",", skiprows=1).T
    x, edge_index = torch.tensor(np.load(AWKWARD / "features.npy")), torch.tensor(edges)
    weights = torch.tensor(np.load(AWKWARD / "weights.npy"))
    for name, make in MODELS.items():
        if name not in names:
            continue
        torch.manual_seed(0)
        model = make()
        randomize(model)
        model.to(STORED_AS.get(name, torch.float32))
        weighted = {"edge_weight": weights} if "weighted" in name else {}
        graph = [Data(x, edge_index)] if name == "branches" else [x, edge_index]
        output = model.float().eval()(*graph, **weighted)
        np.save(HERE / f"{name}.logits.npy", output.reshape(len(x), -1).numpy())
        if name == "residual":
            for layer, rows in enumerate(model.embed(x, edge_index), 1):
                np.save(HERE / f"{name}.layer{layer}.npy", rows.numpy())
        model.to(STORED_AS.get(name, torch.float32)).train()
        export_model(
            model, HERE / f"{name}.safetensors", edge_weight="weight" if weighted else None
        )

    if "sage_max" not in names:
        return
    sage_max = pyg.GraphSAGE(12, 16, 2, 5, aggr="max")
    sage_max.load_state_dict(load_file(AWKWARD / "models/sage_max.safetensors"))
    export_model(sage_max, HERE / "sage_max.safetensors")
    np.save(HERE / "sage_max.logits.npy", sage_max.eval()(x, edge_index).numpy())


if __name__ == "__main__":
    with torch.no_grad():
        save_cases(sys.argv[1:])
