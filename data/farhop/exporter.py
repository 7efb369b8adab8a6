"""Saves a PyG model together with what its state dict doesn't show."""

import copy
import inspect
import os

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch_geometric.data import Data

from .layers import UnsupportedModel, is_layer
from .tracing import describe

_NODES = 24
_EDGES = 90


def export_model(
    model: nn.Module,
    path: str | os.PathLike[str],
    *,
    edge_weight: str | None = None,
    in_channels: int | None = None,
) -> None:
    """Writes a safetensors file that farhop runs with no further option, and checks at load.

    The model is called as `model(x, edge_index)`, or as `model(data)` if it takes one argument.
    `edge_weight` names the graph's edge tensor that a GCN was trained with. `in_channels` is
    needed only if the first layer that the model defines isn't the one that takes the features.

    Raises UnsupportedModel, naming the layer, if farhop can't run it. The model is left as it is.
    """
    stored = _with_names(model).state_dict()
    # farhop computes in float32, whatever the type of the weights.
    model = copy.deepcopy(model).cpu().float().eval()
    example = _example(in_channels or _in_channels(model), weighted=edge_weight is not None)
    for module in model.modules():
        if getattr(module, "cached", False):
            module._cached_edge_index = module._cached_adj_t = None  # of the training graph
    layers, output = describe(_with_names(model), example, lambda data: _call(model, data))

    # Copies, since safetensors refuses tensors that share memory.
    tensors = {key: _own_copy(tensor) for key, tensor in stored.items()}
    tensors |= {f"farhop/{key}": _own_copy(tensor) for key, tensor in example.items()}
    tensors["farhop/output"] = _own_copy(output)
    metadata = {"format": "pt", "farhop.layers": layers}
    if edge_weight is not None:
        metadata["farhop.edge_weight"] = edge_weight
    save_file(tensors, os.fspath(path), metadata)


def _own_copy(tensor: Tensor) -> Tensor:
    return tensor.detach().cpu().clone(memory_format=torch.contiguous_format)


def _with_names(model: nn.Module) -> nn.Module:
    """A model that is a single layer needs a name for it."""
    return nn.ModuleDict({"conv": model}) if is_layer(model) else model


def _in_channels(model: nn.Module) -> int:
    for tensor in model.parameters():
        if not nn.parameter.is_lazy(tensor) and tensor.dim() == 2:
            return tensor.shape[1]
    raise UnsupportedModel("The model has no weight matrix. If it is lazy, run it once first.")


def _example(width: int, weighted: bool) -> Data:
    """A graph with self-loops, repeated edges and an isolated node, which tell layers apart."""
    generator = torch.Generator().manual_seed(0)
    drawn = torch.randint(_NODES - 1, (2, _EDGES), generator=generator)
    edges = torch.cat([drawn, drawn[:, :3], torch.tensor([[0, 1, 1], [0, 1, 1]])], dim=1)
    example = Data(x=torch.randn(_NODES, width, generator=generator), edge_index=edges)
    if weighted:
        example.edge_weight = 0.1 + 2 * torch.rand(edges.shape[1], generator=generator)
    return example


def _call(model: nn.Module, data: Data) -> object:
    parameters = list(inspect.signature(model.forward).parameters.values())
    if len(parameters) == 1 and parameters[0].kind is not inspect.Parameter.VAR_POSITIONAL:
        return model(data)
    if data.edge_weight is None:
        return model(data.x, data.edge_index)
    if any(parameter.name == "edge_weight" for parameter in parameters):
        return model(data.x, data.edge_index, edge_weight=data.edge_weight)
    return model(data.x, data.edge_index, data.edge_weight)
