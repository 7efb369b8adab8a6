"""The modules and functions that farhop runs, as items of its list of layers (docs/models.md)."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch_geometric.nn as pyg
from torch import nn


class UnsupportedModel(ValueError):
    """The model does something that farhop can't run."""


_CONVOLUTIONS = (pyg.SAGEConv, pyg.GCNConv, pyg.GATConv, pyg.GATv2Conv, pyg.GINConv)
_OTHERS = (nn.Linear, pyg.Linear, nn.BatchNorm1d, nn.LayerNorm, pyg.LayerNorm, nn.PReLU)

# What follows the input in each function's signature, with its default.
_PARAMETERS: dict[str, dict[str, Any]] = {
    "relu": {},
    "selu": {},
    "silu": {},
    "tanh": {},
    "sigmoid": {},
    "elu": {"alpha": 1.0},
    "leaky_relu": {"negative_slope": 0.01},
    "gelu": {"approximate": "none"},
    "softmax": {"dim": None},
    "log_softmax": {"dim": None},
    "normalize": {"p": 2, "dim": 1, "eps": 1e-12},
    "layer_norm": {"normalized_shape": None, "weight": None, "bias": None, "eps": 1e-5},
}


def is_layer(module: nn.Module) -> bool:
    """Whether a module is taken or refused whole. The others are followed call by call."""
    return isinstance(module, pyg.MessagePassing) or type(module) in _OTHERS


def item(name: str, **options: object) -> str:
    return ":".join([name, *(f"{option}={value}" for option, value in options.items())])


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise UnsupportedModel(otherwise)


def module_item(name: str, module: nn.Module) -> str:
    """Raises UnsupportedModel with the option that is in the way."""
    require(not set(name) & set(",:"), "a comma or colon in its name")
    if isinstance(module, pyg.MessagePassing):
        return _convolution_item(name, module)
    if isinstance(module, nn.BatchNorm1d):
        require(module.track_running_stats, "track_running_stats=False")
        return item(name, eps=module.eps)
    if isinstance(module, nn.LayerNorm | pyg.LayerNorm):
        require(getattr(module, "mode", "node") == "node", "mode='graph', which mixes all nodes")
        if module.weight is None:
            return item("layer_norm", eps=module.eps)
        return item(name, kind="layer_norm", eps=module.eps)
    return item(name, kind="prelu") if isinstance(module, nn.PReLU) else name


def _convolution_item(name: str, conv: Any) -> str:
    require(type(conv) in _CONVOLUTIONS, "not SAGEConv, GCNConv, GATConv, GATv2Conv or GINConv")
    require(conv.flow == "source_to_target", f"flow={conv.flow!r}")
    aggr = "sum" if conv.aggr == "add" else conv.aggr
    chooses = isinstance(conv, pyg.SAGEConv | pyg.GINConv)
    require(aggr in (("mean", "sum", "max") if chooses else ("sum",)), f"aggr={conv.aggr!r}")
    if isinstance(conv, pyg.SAGEConv):
        require(not conv.project, "project=True")
        return item(name, aggr=aggr, normalize=bool(conv.normalize))
    if isinstance(conv, pyg.GINConv):
        return item(name, aggr=aggr)
    if isinstance(conv, pyg.GCNConv):
        for option, usual in ("normalize", True), ("add_self_loops", True), ("improved", False):
            require(getattr(conv, option) == usual, f"{option}={not usual}")
        return name
    require(conv.edge_dim is None, "edge_dim")
    options = {"negative_slope": conv.negative_slope, "add_self_loops": bool(conv.add_self_loops)}
    if conv.bias is None and getattr(conv, "res", None) is None:
        options["concat"] = bool(conv.concat)  # otherwise their shapes show it
    return item(name, **options)


def function_item(name: str, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> str:
    """For a function of one tensor. `arguments` are those after it."""
    require(name in _PARAMETERS, "")
    defaults = _PARAMETERS[name]
    given = dict(zip(defaults, arguments, strict=False)) | dict(keywords)
    options = {option: given.get(option, usual) for option, usual in defaults.items()}
    require(options.pop("dim", 1) in (1, -1, None), "across nodes")
    require(options.pop("p", 2) == 2, "another p than 2")
    require(options.pop("weight", None) is None, "weights outside a LayerNorm")
    require(options.pop("bias", None) is None, "a bias outside a LayerNorm")
    require(len(options.pop("normalized_shape", [0])) == 1, "across nodes")
    return "gelu_tanh" if options.pop("approximate", "") == "tanh" else item(name, **options)
