"""Checks the Python helpers against PyG, and runs the walk-through of docs/python.md.

`./run test-pyg` runs this under PyG's Python, with the program on the PATH.
"""

import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import tomllib
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import NeighborLoader
from torch_geometric.transforms import ToUndirected
from torch_geometric.utils import index_to_mask

import farhop

sys.path.append(str(Path(__file__).resolve().parents[1] / "end_to_end"))
from stored_types import StoredTypes

PAGE = Path(__file__).resolve().parents[2] / "docs/python.md"
RUNS = 5


def shell(script: str) -> None:
    subprocess.run(["timeout", "120", "bash", "-ec", script], check=True)


def check_round_trip() -> None:
    """What goes out through export_graph comes back in batches, as from NeighborLoader."""
    data = Data(
        x=torch.rand(50, 3).bfloat16(),
        edge_index=torch.randint(45, (2, 200)),
        edge_attr=torch.rand(200, 2),
        year=torch.randint(2000, (50,)),
        train_mask=torch.rand(50, 2) < 0.5,
        title="not a tensor",
    )
    with warnings.catch_warnings(record=True) as caught:
        command = farhop.export_graph(data, "raw files")
    assert ["title" in str(warning.message) for warning in caught] == [True]
    subprocess.run(command, check=True)
    shell(
        "farhop sample graph --nodes 'raw files/train-1.txt' --fanout all,all --batch-size 8"
        " --epochs 2 --out batches"
    )
    theirs = NeighborLoader(data, [-1, -1], batch_size=8, input_nodes=data.train_mask[:, 1])
    batches = farhop.read_batches("batches")
    assert [len(batches), *map(len, batches.epochs)] == [2 * len(theirs), len(theirs), len(theirs)]
    ours = torch.utils.data.DataLoader(batches.epochs[1], batch_size=None, num_workers=2)
    for batch, expected in zip(ours, theirs, strict=True):
        for name in "batch_size", "num_nodes", "num_sampled_nodes", "num_sampled_edges":
            assert getattr(batch, name) == getattr(expected, name), name
        assert batch.n_id[: batch.batch_size].equal(expected.n_id[: batch.batch_size])
        assert batch.e_id.sort().values.equal(expected.e_id.sort().values)
        assert batch.n_id[batch.edge_index].equal(data.edge_index[:, batch.e_id])
        assert batch.x.equal(data.x[batch.n_id].float())
        assert batch.year.equal(data.year[batch.n_id])
        assert batch.edge_attr.equal(data.edge_attr[batch.e_id])


def check_bare_graph() -> None:
    """Two edges make a square array, and only num_nodes tells of the last node."""
    data = Data(edge_index=torch.tensor([[0, 1], [2, 2]]), num_nodes=4)
    subprocess.run(farhop.export_graph(data, "raw", parts=1), check=True)
    shell("farhop sample graph --fanout all --out batches")
    [batch] = farhop.read_batches("batches")
    assert batch.n_id.tolist() == [0, 1, 2, 3]
    assert batch.edge_index.equal(data.edge_index)


def typed_graph() -> HeteroData:
    data = HeteroData(title="of the whole graph")
    data["user"].x = torch.randint(9, (30, 2))
    data["user"].train_mask = torch.rand(30) < 0.5
    data["café"].x = torch.rand(20, 3)
    data["café"].time = torch.arange(20)
    data["tag"].num_nodes = 7
    data["nothing"].x = torch.zeros(0, 4)
    data["nothing"].test_mask = torch.zeros(0, dtype=torch.bool)
    data["user", "rates", "café"].edge_index = torch.randint(20, (2, 90))
    data["user", "rates", "café"].edge_attr = torch.tensor([[1.0, torch.nan]]).repeat(90, 1)
    data["user", "rates", "café"].train_mask = torch.rand(90) < 0.5
    data["user", "knows", "user"].edge_index = torch.randint(30, (2, 40))
    data["tag", "marks", "café"].edge_index = torch.tensor([[0, 1], [2, 3]])
    data["tag", "marks", "café"].weight = torch.tensor([1.0, 2.0])
    data["nothing", "is", "user"].edge_index = torch.zeros(2, 0, dtype=torch.long)
    data = ToUndirected()(data)
    data["café", "rev_marks", "tag"].weight = torch.tensor([1.0, 3.0])
    data["user", "lives", "town"].edge_index = torch.tensor([[0, 1, 2], [4, 0, 1]])
    data["town", "has", "user"].edge_index = torch.tensor([[4, 0, 1], [0, 1, 2]])
    return data


def check_typed_round_trip() -> None:
    data = typed_graph()
    with warnings.catch_warnings(record=True) as caught:
        command = farhop.export_graph(data, "raw [1]", masks=True)
    assert ["title" in str(warning.message) for warning in caught] == [True]
    assert "town" not in data.node_types
    subprocess.run([*command, "--quiet"], check=True)
    graph = StoredTypes(Path("graph"))
    counts = {name: len(graph.ids(name)) for name in graph.node_types}
    assert counts == {"user": 30, "café": 20, "tag": 7, "nothing": 0, "town": 5}
    assert list(graph.edge_types) == ["__".join(kind) for kind in data.edge_types]
    for kind, store in data.node_items() + data.edge_items():
        name = kind if isinstance(kind, str) else "__".join(kind)
        for key, value in store.items():
            if key == "edge_index":
                assert graph.edges(name) == dict(enumerate(map(tuple, value.T.tolist()))), name
            elif key != "num_nodes":
                np.testing.assert_array_equal(graph.rows(name, key), value.numpy(), strict=True)
    edges = tomllib.loads(Path("raw [1]/schema.toml").read_text())["edges"]
    reverses = {each["type"][1]: each["reverse"] for each in edges if "reverse" in each}
    assert reverses == {"rates": "rev_rates", "is": "rev_is", "lives": "has"}
    seeds = np.loadtxt("raw [1]/nodes/user/train.txt", dtype=int)
    assert seeds.tolist() == data["user"].train_mask.nonzero().flatten().tolist()

    data["../user"].num_nodes = 1
    with pytest.raises(ValueError, match="cannot name a type"):
        farhop.export_graph(data, "refused")
    assert not Path("refused").exists()


def load_cora(folder: Path) -> Data:
    edges = np.loadtxt(folder / "edges.csv", dtype=np.int64, delimiter=",", skiprows=1)
    data = Data(
        x=torch.from_numpy(np.load(folder / "features.npy")),
        edge_index=torch.from_numpy(edges.T.copy()),
        y=torch.from_numpy(np.load(folder / "labels.npy")),
    )
    for split in "train", "val", "test":
        nodes = torch.from_numpy(np.loadtxt(folder / f"{split}.txt", dtype=np.int64))
        data[f"{split}_mask"] = index_to_mask(nodes, data.num_nodes)
    return data


def walk_through(cora: Data, seed: int) -> tuple[float, float]:
    """The test accuracy by the page, and by the page's training loop on PyG's loader."""
    section = PAGE.read_text().split("## From Cora to predictions")[1].split("\n## ")[0]
    page: dict[str, Any] = {}
    torch.manual_seed(seed)
    with mock.patch("torch_geometric.datasets.Planetoid", return_value=[cora]):
        for language, code in re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL):
            exec(code, page) if language == "python" else shell(code)

    def test_scores(model: Any) -> np.ndarray:
        return model.eval()(cora.x, cora.edge_index)[cora.test_mask].detach().numpy()

    table = np.loadtxt("scores.csv", delimiter=",", skiprows=1)
    expected = test_scores(page["model"])
    np.testing.assert_allclose(table[:, 1:-1], expected, atol=1e-4 * np.abs(expected).max())

    torch.manual_seed(seed)
    loader = NeighborLoader(
        cora, [10, 10], input_nodes=cora.train_mask, batch_size=32, shuffle=True
    )
    theirs = test_scores(page["train"]([loader] * 10)).argmax(axis=1)
    labels = cora.y[cora.test_mask].numpy()
    return 100 * float(np.mean(table[:, -1] == labels)), 100 * float(np.mean(theirs == labels))


def in_new_folder(check: Any, *arguments: object) -> Any:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return check(*arguments)


def main() -> None:
    if "FARHOP_TEST_DATA" not in os.environ:
        sys.exit("Set FARHOP_TEST_DATA to a folder that has cora/.")
    cora = load_cora(Path(os.environ["FARHOP_TEST_DATA"], "cora"))
    torch.manual_seed(0)
    in_new_folder(check_round_trip)
    in_new_folder(check_bare_graph)
    in_new_folder(check_typed_round_trip)
    ours, theirs = zip(*(in_new_folder(walk_through, cora, s) for s in range(RUNS)), strict=True)
    for name, values in ("farhop's batches", ours), ("NeighborLoader", theirs):
        mean, least, most = statistics.mean(values), min(values), max(values)
        print(f"{name}: test accuracy {mean:.1f}% ({least:.1f} to {most:.1f} in {RUNS} runs)")
    assert abs(statistics.mean(ours) - statistics.mean(theirs)) <= 3


if __name__ == "__main__":
    main()
