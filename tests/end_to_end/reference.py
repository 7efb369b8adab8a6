"""What a batch and a forward pass must be, in plain numpy."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from graphs import Graph
from harness import Arrays

STRUCTURE = {"n_id", "edge_index", "e_id", "num_sampled_nodes", "num_sampled_edges", "seed_index"}


def distinct(values: np.ndarray) -> list[Any]:
    return list(dict.fromkeys(values.tolist()))


def by_hop(values: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    assert counts.sum() == values.shape[-1]
    return np.split(values, np.cumsum(counts, dtype=int)[:-1], axis=-1)


def check_batch(graph: Graph, batch: Arrays, fanout: Sequence[int], replace: bool = False) -> None:
    """Asserts that `batch` is a possible sample around its seeds, in the documented layout."""
    rows, edges, e_id = graph.rows(batch["n_id"]), batch["edge_index"], batch["e_id"]
    assert len(set(rows)) == len(rows)
    assert edges.shape == (2, len(e_id))
    assert np.array_equal(rows[edges], graph.edges[:, e_id])

    nodes = by_hop(np.arange(len(rows)), batch["num_sampled_nodes"])
    hop_edges = by_hop(edges, batch["num_sampled_edges"])
    hop_ids = by_hop(e_id, batch["num_sampled_edges"])
    assert (len(nodes), len(hop_edges)) == (len(fanout) + 1, len(fanout))
    assert distinct(batch["seed_index"]) == nodes[0].tolist()

    known = 0
    for hop, limit in enumerate(fanout):
        frontier, (sources, targets) = nodes[hop], hop_edges[hop]
        degree = graph.in_degree[rows[frontier]]
        if replace and limit >= 0:
            draws = np.where(degree > 0, limit, 0)
        else:
            draws = degree if limit < 0 else np.minimum(degree, limit)
            assert len(set(hop_ids[hop])) == len(hop_ids[hop])
        assert np.array_equal(np.sort(targets), np.repeat(frontier, draws))
        known += len(frontier)
        assert distinct(sources[sources >= known]) == nodes[hop + 1].tolist()

    for name in batch.keys() - STRUCTURE:
        is_node_data = name in graph.node_data
        expected = graph.node_data[name][rows] if is_node_data else graph.edge_data[name][e_id]
        assert batch[name].dtype == expected.dtype, name
        assert np.array_equal(batch[name], expected), name


def seeds_of(batches: Sequence[Arrays]) -> list[Any]:
    return [seed for batch in batches for seed in batch["n_id"][batch["seed_index"]].tolist()]


def assert_same_batches(actual: Sequence[Arrays], expected: Sequence[Arrays]) -> None:
    assert len(actual) == len(expected) > 0
    for k, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        assert ours.keys() == theirs.keys()
        for name in ours:
            assert ours[name].dtype == theirs[name].dtype
            assert np.array_equal(ours[name], theirs[name]), f"{name} of batch {k}"


def assert_close(actual: np.ndarray, expected: np.ndarray, within: float = 1e-4) -> None:
    """`within` is a fraction of the largest expected value."""
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() <= within * np.abs(expected).max()


def load_model(path: Path) -> Arrays:
    """Reads a safetensors file of float32 tensors."""
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    return {
        name: np.frombuffer(data[start:][slice(*t["data_offsets"])], "<f4").reshape(t["shape"])
        for name, t in json.loads(data[8:start]).items()
    }


def save_model(path: Path, model: Arrays) -> Path:
    header, data = {}, b""
    for name, tensor in model.items():
        span = [len(data), len(data) + 4 * tensor.size]
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": span}
        data += tensor.astype("<f4").tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)
    return path


def random_model(kind: str, widths: Sequence[int]) -> Arrays:
    """The state dict of PyG's GraphSAGE ("sage") or GCN ("gcn")."""
    keys = {"sage": ["lin_l.weight", "lin_l.bias", "lin_r.weight"], "gcn": ["lin.weight", "bias"]}
    rng, model = np.random.default_rng(0), {}
    for layer in range(len(widths) - 1):
        for key in keys[kind]:
            shape = [widths[layer + 1]] if "bias" in key else [widths[layer + 1], widths[layer]]
            model[f"convs.{layer}.{key}"] = rng.normal(0, widths[layer] ** -0.5, shape)
    return model


def gcn_degree(edges: np.ndarray, nodes: int) -> np.ndarray:
    """PyG replaces a node's self-loops by exactly one."""
    return 1 + np.bincount(edges[1, edges[0] != edges[1]], minlength=nodes)


def forward(
    model: Arrays,
    x: np.ndarray,
    edges: np.ndarray,
    degree: np.ndarray | None = None,
    scale: np.ndarray | float = 1.0,
) -> np.ndarray:
    """PyG's forward pass. A GCN may be given other degrees, and a scale for each node's sum."""
    n, h = len(x), x.astype(np.float64)
    layers = len({key.split(".")[1] for key in model})
    for layer in range(layers):
        prefix = f"convs.{layer}."
        w = {key.removeprefix(prefix): model[key] for key in model if key.startswith(prefix)}
        if "lin_l.weight" in w:
            src, dst = edges
            mean = csr_array((1 / np.bincount(dst, minlength=n)[dst], (dst, src)), (n, n))
            h = mean @ (h @ w["lin_l.weight"].T) + w["lin_l.bias"] + h @ w["lin_r.weight"].T
        else:
            d = gcn_degree(edges, n) if degree is None else degree
            src, dst = edges[:, edges[0] != edges[1]]
            weight = np.broadcast_to(scale, n)[dst] / np.sqrt(d[src] * d[dst])
            h = h @ w["lin.weight"].T
            h = csr_array((weight, (dst, src)), (n, n)) @ h + h / d[:, None] + w["bias"]
        if layer < layers - 1:
            h = np.maximum(h, 0)
    return h


def forward_batch(model: Arrays, graph: Graph, batch: Arrays, gcn_norm: str | None) -> np.ndarray:
    """The outputs for a batch's seeds, as given."""
    rows, edges = graph.rows(batch["n_id"]), batch["edge_index"]
    x = graph.node_data["x"][rows]
    if gcn_norm == "batch":
        return forward(model, x, edges)[batch["seed_index"]]
    degree = gcn_degree(graph.edges, len(graph.ids))[rows]
    drawn = np.bincount(edges[1], minlength=len(rows))
    scale = graph.in_degree[rows] / np.maximum(drawn, 1)
    return forward(model, x, edges, degree, scale)[batch["seed_index"]]
