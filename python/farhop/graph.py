"""Saves a PyG graph as the input of `farhop partition`."""

import os
import re
import shlex
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

_OWN_OPTIONS = {"x": "--features", "y": "--labels"}
_TENSOR_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
# Batches use these for their own arrays.
_RESERVED = {"n_id", "e_id", "seed_index", "batch", "edge_label", "edge_label_index"}


def export_graph(
    data: Data,
    folder: str | os.PathLike[str],
    *,
    parts: int = 4,
    out: str | os.PathLike[str] = "graph",
    overwrite: bool = False,
    masks: bool = False,
) -> list[str]:
    """Writes the graph's files, and prints and returns the command that cuts it into `out`.

    Each node or edge tensor becomes NAME.npy. A mask such as `train_mask` becomes the seed list
    train.txt, or with several splits train-0.txt and so on. With `masks` it is a node tensor too,
    which a loader takes by its name. A warning names what is left out.
    """
    if not isinstance(data, Data):
        raise TypeError(f"export_graph takes a homogeneous Data, not {type(data).__name__}.")
    if data.edge_index is None:
        raise ValueError("The graph has no edge_index. Export it before ToSparseTensor.")
    root = Path(folder)
    if not overwrite and root.exists() and any(root.iterdir()):
        raise FileExistsError(f"{folder} is not empty. Pass overwrite=True, or choose another.")
    root.mkdir(parents=True, exist_ok=True)

    def save(name: str, tensor: Tensor) -> str:
        np.save(root / f"{name}.npy", _to_numpy(tensor))
        return str(root / f"{name}.npy")

    command = ["farhop", "partition", "--edges", save("edge_index", data.edge_index)]
    if data.num_edges == 2:
        command += ["--edges-in", "columns"]
    has_node_tensor = False
    for name, value in data.items():
        if name in ("edge_index", "num_nodes"):
            continue
        domain = _domain(data, name, value)
        if domain is None:
            reason = "it is not a node or edge tensor under a name that farhop takes"
            warnings.warn(f"export_graph leaves out {name}: {reason}.", stacklevel=2)
            continue
        is_mask = domain == "node" and name.endswith("_mask") and value.dtype == torch.bool
        if is_mask:
            _save_seeds(root, name.removesuffix("_mask"), _to_numpy(value))
        if masks or not is_mask:
            has_node_tensor |= domain == "node"
            own = _OWN_OPTIONS.get(name) if domain == "node" else None
            path = save(name, value)
            command += [own, path] if own else [f"--{domain}-data", f"{name}={path}"]
    if not has_node_tensor:
        # Only a node tensor tells farhop of the nodes that have no edge.
        command += ["--node-data", f"node={save('node', torch.arange(data.num_nodes))}"]
    command += ["--parts", str(parts), "--out", os.fspath(out)]
    print(shlex.join(command))
    return command


def _domain(data: Data, name: str, value: object) -> str | None:
    if not _TENSOR_NAME.fullmatch(name) or name in _RESERVED:
        return None
    if not isinstance(value, Tensor) or value.dim() == 0:
        return None
    if len(value) == data.num_nodes and data.is_node_attr(name):
        return "node"
    return "edge" if len(value) == data.num_edges else None


def _to_numpy(tensor: Tensor) -> np.ndarray:
    tensor = tensor.detach().cpu().to_dense()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()


def _save_seeds(folder: Path, name: str, masks: np.ndarray) -> None:
    for split, mask in enumerate(masks.reshape(len(masks), -1).T):
        stem = name if masks.ndim == 1 else f"{name}-{split}"
        np.savetxt(folder / f"{stem}.txt", np.flatnonzero(mask), fmt="%d")
