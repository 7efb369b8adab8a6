"""Finds a model's list of layers by watching one forward pass."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch_geometric.nn as pyg
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch_geometric.data import Data

from .layers import UnsupportedModel, function_item, is_layer, module_item, require

_JOINS = {"add": "add", "maximum": "max", "cat": "cat", "concat": "cat"}
_COPIES = {"clone", "contiguous", "detach", "float", "to", "cpu"}


@dataclass(eq=False)
class _Value:
    """A tensor that depends on the features, and how it was made."""

    item: str = ""
    inputs: Sequence["_Value"] = ()
    # Why farhop can't make it, which matters only if the output depends on it.
    fault: str = ""


def describe(named: nn.Module, example: Data, call: Callable[[Data], object]) -> tuple[str, Tensor]:
    """The layers that `call` runs, by their names in `named`, and its output on the example."""
    data = example.clone()  # the model may work in place
    tracer = _Tracer(named, data)
    with contextlib.ExitStack() as hooks, torch.no_grad():
        for module in named.modules():
            hooks.enter_context(module.register_forward_pre_hook(tracer.enter, with_kwargs=True))
            hooks.enter_context(module.register_forward_hook(tracer.leave))
        try:
            with tracer:
                output = call(data)
        except (RuntimeError, TypeError, AttributeError) as error:
            require(not tracer.running_fault, f"farhop can't run {tracer.running_fault}.")
            raise UnsupportedModel(
                f"The model fails on a graph with {example.num_features} features: {error}\n"
                "If it takes another number, pass in_channels; for edge weights, edge_weight."
            ) from error
    require(isinstance(output, Tensor), "The model must return one tensor, a row for each node.")
    result = tracer.value_of(output)
    require(not result.fault, f"farhop can't run {result.fault}.")
    require(tracer.passes_messages, "The model has no layer that passes messages.")
    require(example.edge_weight is None or tracer.uses_weights, "edge_weight needs a GCNConv.")
    return _as_list(tracer.values, result), output


class _Tracer(TorchFunctionMode):
    def __init__(self, named: nn.Module, data: Data) -> None:
        super().__init__()
        self.values = [_Value()]  # in the order they were made, from the features on
        self.passes_messages = self.uses_weights = False
        self._data = data
        self._names = {module: name for name, module in named.named_modules()}
        # By id. Each entry holds its tensor, so that no other gets that id.
        self._known = {id(data.x): (data.x, self.values[0])}
        self._modules: list[nn.Module] = []
        # The module that is running and is taken whole, with the value that it will give.
        self._layer: tuple[nn.Module, _Value] | None = None

    @property
    def running_fault(self) -> str:
        return self._layer[1].fault if self._layer else ""

    def value_of(self, tensor: object) -> _Value:
        if id(tensor) in self._known:
            return self._known[id(tensor)][1]
        return _Value(fault=f"a value{self._place()} that doesn't come from the features")

    def enter(self, module: nn.Module, arguments: tuple, keywords: dict[str, Any]) -> None:
        given = [*arguments, *keywords.values()]
        # GIN's own part ends where its network begins.
        if self._layer and type(self._layer[0]) is pyg.GINConv and module is self._layer[0].nn:
            self._record(given[0], self._layer[1])
            self._layer = None
        if not self._layer and (is_layer(module) or type(module) is pyg.JumpingKnowledge):
            self._layer = module, _Value()  # so that looking at the arguments isn't traced
            try:
                value = self._apply(module, keywords.get("x", given[0]), given)
            except UnsupportedModel as reason:
                value = _Value(fault=f"{self._title(module)}: {reason}")
            self._layer = module, value
        self._modules.append(module)

    def leave(self, module: nn.Module, _arguments: tuple, output: object) -> None:
        self._modules.pop()
        if self._layer and self._layer[0] is module:
            self._record(output[0] if isinstance(output, tuple) else output, self._layer[1])
            self._layer = None

    def __torch_function__(
        self, function: Any, _types: Any, arguments: tuple = (), keywords: dict | None = None
    ) -> Any:
        keywords = keywords or {}
        result = function(*arguments, **keywords)
        inputs = _tensors_in([*arguments, *keywords.values()])
        if self._layer or not any(id(tensor) in self._known for tensor in inputs):
            return result
        name = function.__name__.strip("_")
        outputs = [arguments[0]] if name == "setitem" else _tensors_in([result])
        if not outputs:
            return result  # such as a size
        try:
            value = self._call(name, inputs, arguments[1:], keywords)
            require(name not in _COPIES or result.dtype == torch.float32, "another type")
        except UnsupportedModel as reason:
            fault = f"the function {name}{self._place()}: {reason}".removesuffix(": ")
            earlier = (self.value_of(t).fault for t in inputs if id(t) in self._known)
            value = _Value(fault=next(filter(None, earlier), fault))
        for tensor in outputs:
            self._record(tensor, value)
        return result

    def _apply(self, module: nn.Module, rows: Any, given: Sequence[Any]) -> _Value:
        if type(module) is pyg.JumpingKnowledge:
            require(module.mode != "lstm", "mode='lstm'")
            return self._make(module.mode, rows)
        item = module_item(self._names[module], module)
        if isinstance(module, pyg.MessagePassing):
            self.passes_messages = True
            wanted = [self._data.edge_index]
            if type(module) is pyg.GCNConv and self._data.edge_weight is not None:
                self.uses_weights = True
                wanted.append(self._data.edge_weight)
            others = [tensor for tensor in _tensors_in(given) if tensor is not rows]
            require(isinstance(rows, Tensor), "a pair of inputs")
            require(
                len(others) == len(wanted) and all(map(torch.equal, others, wanted)),
                "other edges or edge weights than the graph's",
            )
        return self._make(item, [rows])

    def _call(
        self, name: str, inputs: list[Tensor], arguments: tuple, keywords: Mapping[str, Any]
    ) -> _Value:
        if name == "dropout":
            require(not keywords.get("training", True), "it is on in evaluation too")
        if name == "dropout" or name in _COPIES:
            return self.value_of(inputs[0])
        if name in ("cat", "concat"):
            require(keywords.get("dim", [*arguments, 0][0]) in (1, -1), "across nodes")
        elif name in _JOINS:
            same = len(inputs) == 2 and inputs[0].shape == inputs[1].shape
            require(same and keywords.get("alpha", 1) == 1, "not of two equal shapes")
        else:
            return self._make(function_item(name, arguments, keywords), inputs[:1])
        return self._make(_JOINS[name], inputs)

    def _make(self, item: str, tensors: Sequence[Tensor]) -> _Value:
        inputs = [self.value_of(tensor) for tensor in tensors]
        if item in _JOINS.values() and len(inputs) == 1:
            return inputs[0]
        self.values.append(_Value(item, inputs, next((v.fault for v in inputs if v.fault), "")))
        return self.values[-1]

    def _record(self, tensor: object, value: _Value) -> None:
        self._known[id(tensor)] = tensor, value

    def _title(self, module: nn.Module) -> str:
        return f"{self._names.get(module) or 'the model'} ({type(module).__name__})"

    def _place(self) -> str:
        return f" in {self._title(self._modules[-1])}" if self._modules else ""


def _tensors_in(things: Sequence[Any]) -> list[Tensor]:
    groups = (thing if isinstance(thing, list | tuple) else [thing] for thing in things)
    return [member for group in groups for member in group if isinstance(member, Tensor)]


def _as_list(values: Sequence[_Value], output: _Value) -> str:
    """Each item works on the result of the one before. Any other input goes by a label."""
    needed = {output}
    for value in reversed(values):
        if value in needed:
            needed.update(value.inputs)
    labels = {values[0]: "x"}

    def label(value: _Value) -> str:
        return labels.setdefault(value, f"h{len(labels)}")

    items: dict[_Value, list[str]] = {}
    current = values[0]
    for value in filter(needed.__contains__, values[1:]):
        inputs = list(value.inputs)
        commutes = value.item in ("add", "max") and current in inputs
        main = inputs.pop(inputs.index(current) if commutes else -1)
        items[value] = [] if main is current else [f"from:{label(main)}"]
        items[value].append(":".join([value.item, *map(label, inputs)]))
        current = value
    for value in items.keys() & labels.keys():
        items[value].append(f"keep:{labels[value]}")
    return ",".join(item for group in items.values() for item in group)
