"""A batch's NumPy arrays as PyG's loaders give them. Nothing is copied."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data

from .to_torch import to_tensor

_COUNTS = "num_sampled_nodes", "num_sampled_edges"


def plain_data(arrays: Mapping[str, Any]) -> Data:
    data = Data()
    for name, array in arrays.items():
        # NeighborLoader gives its counts as lists, and no tensor holds text.
        if isinstance(array, np.ndarray):
            is_list = name in _COUNTS or array.dtype == object
            array = array.tolist() if is_list else to_tensor(array)
        data[name] = array
    return data


def to_data(arrays: Mapping[str, Any]) -> Data:
    """For a subgraph. The first `batch_size` nodes of the result are its distinct seeds."""
    batch = plain_data(arrays)
    batch.num_nodes = len(arrays["n_id"])
    batch.batch_size = batch.num_sampled_nodes[0]
    return batch


def adjacency(batch: Data) -> torch.Tensor:
    """The CSR matrix with a 1 for each edge, repeats included. They must be in order of target."""
    sources, targets = batch.edge_index
    counts = torch.bincount(targets + 1, minlength=batch.num_nodes + 1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        return torch.sparse_csr_tensor(
            counts.cumsum_(0),
            sources,
            torch.ones(len(sources)),
            (batch.num_nodes, batch.num_nodes),
            check_invariants=False,
        )
