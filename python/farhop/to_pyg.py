"""A batch's NumPy arrays as PyG's loaders give them. Nothing is copied."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData

from .to_torch import to_tensor
from .type_names import groups_of, key_of

_COUNTS = "num_sampled_nodes", "num_sampled_edges"


def plain_data(arrays: Mapping[str, Any]) -> Data:
    data = Data()
    _fill(data, arrays)
    return data


def to_data(arrays: Mapping[str, Any]) -> Data | HeteroData:
    """For a subgraph. The first `batch_size` nodes of the seeds' type are its distinct seeds."""
    groups = groups_of(arrays)
    batch = Data() if "" in groups else HeteroData()
    for group, some in groups.items():
        store = batch[key_of(group)] if group else batch
        _fill(store, some)
        if "n_id" in some:
            store.num_nodes = len(some["n_id"])
        if "n_id" in some and "seed_index" in some:
            store.batch_size = store.num_sampled_nodes[0]
    return batch


def add_adjacency(batch: Data | HeteroData) -> None:
    """Each type's `adj_t` has a 1 for each edge, repeats included. The edges go by target."""
    if isinstance(batch, Data):
        batch.adj_t = _matrix(batch.edge_index, batch.num_nodes, batch.num_nodes)
        return
    for (source, _, target), store in batch.edge_items():
        store.adj_t = _matrix(store.edge_index, batch[target].num_nodes, batch[source].num_nodes)


def _fill(store: Any, arrays: Mapping[str, Any]) -> None:
    for name, array in arrays.items():
        # NeighborLoader gives its counts as lists, and no tensor holds text.
        if isinstance(array, np.ndarray):
            is_list = name in _COUNTS or array.dtype == object
            array = array.tolist() if is_list else to_tensor(array)
        store[name] = array


def _matrix(edge_index: torch.Tensor, rows: int, columns: int) -> torch.Tensor:
    sources, targets = edge_index
    counts = torch.bincount(targets + 1, minlength=rows + 1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        return torch.sparse_csr_tensor(
            counts.cumsum_(0),
            sources,
            torch.ones(len(sources)),
            (rows, columns),
            check_invariants=False,
        )
