"""Checks that export_model names what it can't export, and that farhop takes the rest.

`./run test-pyg` runs this under PyG's Python, with the program on the PATH.
"""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch_geometric.nn as pyg
from torch import nn

from farhop import UnsupportedModel, export_model

SIZES = {"in_channels": 12, "hidden_channels": 18, "out_channels": 5}

UNSUPPORTED: dict[str, Callable[[], nn.Module]] = {
    "convs.0 (EdgeConv)": lambda: pyg.EdgeCNN(**SIZES, num_layers=1),
    "conv (GCNConv): improved=True": lambda: pyg.GCNConv(4, 4, improved=True),
    "aggr='min'": lambda: pyg.GraphSAGE(**SIZES, num_layers=2, aggr="min"),
    "norms.0 (LayerNorm): mode='graph'": lambda: pyg.GCN(**SIZES, num_layers=2, norm="layer_norm"),
    "norms.0 (PairNorm)": lambda: pyg.GCN(12, 4, 2, norm=pyg.PairNorm()),
    "act (Softplus)": lambda: pyg.GCN(**SIZES, num_layers=2, act="softplus"),
    "jk (JumpingKnowledge): mode='lstm'": lambda: pyg.GCN(**SIZES, num_layers=2, jk="lstm"),
}

SUPPORTED: list[Callable[[], nn.Module]] = [
    lambda: pyg.GATv2Conv(12, 4, heads=3, concat=False),
    lambda: pyg.GraphSAGE(-1, 256, 4, 40, aggr="sum", root_weight=False, norm="batch_norm"),
    lambda: pyg.Sequential(
        "x, edge_index",
        [(pyg.GCNConv(12, 8), "x, edge_index -> x"), nn.PReLU(8), nn.Dropout(), nn.Linear(8, 3)],
    ),
]


def check_refusals(path: Path) -> None:
    for words, make in UNSUPPORTED.items():
        try:
            export_model(make(), path)
            message = "it was exported"
        except UnsupportedModel as error:
            message = str(error)
        assert words in message and not path.exists(), f"expected {words}, but: {message}"


def check_outputs(folder: Path) -> None:
    def run(words: str) -> None:
        command = ["farhop", *words.split(), "--quiet", "--overwrite"]
        subprocess.run(command, cwd=folder, check=True, timeout=60)

    x, edge_index = torch.randn(100, 12), torch.randint(100, (2, 500))
    np.save(folder / "x.npy", x.numpy())
    np.save(folder / "edges.npy", edge_index.numpy())
    run("partition --edges edges.npy --features x.npy --parts 2 --out graph")
    for make in SUPPORTED:
        model = make()
        expected = model.eval()(x, edge_index).detach().numpy()
        export_model(model.train(), folder / "model.safetensors")
        assert model.training
        run("infer graph --model model.safetensors --out scores.npy")
        error = np.abs(np.load(folder / "scores.npy") - expected).max()
        assert error <= 1e-4 * np.abs(expected).max(), model


if __name__ == "__main__":
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        check_refusals(Path(scratch, "model.safetensors"))
        check_outputs(Path(scratch))
    print("the exporter is right")
