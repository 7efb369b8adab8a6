"""What needs PyTorch, but not PyG."""

import functools
import os

import numpy as np
import torch


def to_tensor(array: np.ndarray) -> torch.Tensor:
    """Over the same memory."""
    if array.dtype.names == ("bfloat16",):
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


@functools.cache
def keep_to_share(cores: int) -> None:
    """Each of a host's ranks would otherwise start a thread of PyTorch's on every core."""
    if "OMP_NUM_THREADS" not in os.environ and torch.get_num_threads() > cores:
        torch.set_num_threads(cores)
