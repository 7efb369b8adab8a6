"""Saves a PyG model together with what its state dict doesn't show."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
import torch_geometric.nn as pyg
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from .calling import borrowed, call, chosen_outputs
from .example import Example, make_example
from .failures import Failure, failure_of
from .layers import UnsupportedModel, is_layer, require
from .model_types import Form, Types, types_of
from .program import Step
from .tracing import Tracer

# Readers that know only models without types refuse this item.
_TYPED_FORMAT = "format:2"


def export_model(
    model: nn.Module,
    path: str | os.PathLike[str],
    *,
    edge_weight: str | None = None,
    in_channels: int | Mapping[str, int] | None = None,
    method: str | None = None,
    output: int | str | None = None,
    edge_types: Iterable[Sequence[str]] | None = None,
) -> None:
    """Writes a safetensors file that farhop runs with no further option, and checks at load.

    The model is called as `model(x, edge_index)`, or as `model(data)` if it takes one argument.
    `method` names a method or submodule to call instead, such as "encode". `output` is the index or
    key of the result to take, if there are several. `edge_weight` names the graph's edge tensor
    that the model was trained with. `in_channels` is the number of features, which is needed only
    if the model's weights don't show it, as when it drops some columns.

    A model with to_hetero or HeteroConv is given dicts by type, or a HeteroData, and may return a
    dict by node type; `in_channels` may be such a dict too. One with RGCNConv is also given
    `edge_type`, whose numbers stand for the graph's edge types in their order. `edge_types` lists
    the model's edge types, if it doesn't show them or if they are others.

    Raises UnsupportedModel, naming the cause, if farhop can't run it. The model is left as it is.
    """
    require(isinstance(model, nn.Module), f"A {type(model).__name__} is no torch.nn.Module.")
    types = types_of(model, edge_types, in_channels if isinstance(in_channels, Mapping) else ())
    _check_modules(model, types)
    export = _Export(model, types, method, output, weighted=edge_weight is not None)
    try:
        trace = export.find_trace(in_channels)
        export.confirm(trace)
    except Failure as failure:
        raise UnsupportedModel(str(failure)) from failure.__cause__

    tensors = {
        key: t
        for key, t in _with_names(model).state_dict(keep_vars=True).items()
        if isinstance(t, Tensor) and not is_lazy(t) and t.layout == torch.strided
    }
    tensors |= trace.example.tensors() | trace.constants
    tensors |= {trace.example.key("output", index): rows for index, rows in trace.outputs.items()}
    metadata = {"format": "pt", "farhop.layers": trace.layers}
    if types.form is not Form.PLAIN:
        metadata["farhop.layers"] = f"{_TYPED_FORMAT},{trace.layers}"
        metadata["farhop.node_types"] = ",".join(types.nodes)
        metadata["farhop.edge_types"] = ",".join(map(":".join, types.edges))
        metadata["farhop.outputs"] = ",".join(trace.labels)
    if edge_weight is not None:
        metadata["farhop.edge_weight"] = edge_weight
    # Copies, since safetensors refuses tensors that share memory.
    save_file({key: _own_copy(t) for key, t in tensors.items()}, os.fspath(path), metadata)


@dataclass
class _Trace:
    example: Example
    layers: str
    constants: dict[str, Tensor]
    labels: list[str]  # of the outputs, if the model has types
    outputs: dict[int, Tensor]  # by node type


@dataclass
class _Export:
    model: nn.Module
    types: Types
    method: str | None
    output: int | str | None
    weighted: bool
    weights_are_column: bool = False  # edge_attr is E x 1, as PyG's data sets have it

    def find_trace(self, in_channels: int | Mapping[str, int] | None) -> _Trace:
        if self.types.form is Form.DICTS:
            return self._trace_by_type(_widths_by_type(self.types, in_channels))
        if isinstance(in_channels, Mapping):
            raise UnsupportedModel(
                "in_channels is a dict, but the model shows no node types. Pass edge_types if it "
                "takes dicts, or else one number."
            )
        widths = [in_channels] if in_channels else _likely_widths(self.model)
        return self._first_trace([width] for width in widths)

    def _first_trace(self, choices: Iterable[Sequence[int]]) -> _Trace:
        """With the first widths that the model runs on. If none, raises the latest failure."""
        failures = []
        for widths in choices:
            for column in (False, True) if self.weighted else (False,):
                self.weights_are_column = column
                try:
                    trace = self._trace(make_example(self.types, widths, self.weighted))
                except Failure as failure:
                    failures.append(failure)
                    continue
                require(
                    all(rows.isfinite().all() for rows in trace.outputs.values()),
                    "The model gives NaN or an infinity on random features. Check its weights.",
                )
                return trace
        raise max(failures, key=lambda each: each.steps)

    def _trace_by_type(self, known: Mapping[int, int]) -> _Trace:
        """Finds the widths that aren't known, by changing those on which the model fails."""
        guess = _likely_widths(self.model)[0]
        choices = iter([[known.get(index, guess) for index in range(len(self.types.nodes))]])
        furthest = None
        while widths := next(choices, None):
            try:
                return self._first_trace([widths])
            except Failure as failure:
                if furthest is None or failure.steps > furthest.steps:
                    furthest, choices = failure, self._other_widths(widths, failure, known)
        assert furthest
        raise furthest

    def _other_widths(
        self, widths: list[int], failure: Failure, known: Mapping[int, int]
    ) -> Iterator[list[int]]:
        suspects = [index for index in failure.suspects if index not in known]
        near = _matrix_sizes(failure.module) if failure.module is not None else []
        # A convolution runs only once the widths at both its ends are right.
        both = itertools.product(near, repeat=2) if len(suspects) == 2 else ()
        changes = [dict(zip(suspects, pair, strict=True)) for pair in both]
        for width in dict.fromkeys([*near, *_likely_widths(self.model)]):
            changes += [{index: width} for index in suspects]
            changes += [dict.fromkeys(suspects, width)] if len(suspects) > 1 else []
        for change in changes:
            if (other := [change.get(i, width) for i, width in enumerate(widths)]) != widths:
                yield other

    def confirm(self, trace: _Trace) -> None:
        """What looked like a constant must be the same on a graph that is unlike the first."""
        widths = [x.shape[1] for x in trace.example.x]
        other = make_example(self.types, widths, self.weighted, larger=True)
        other.x = [20 * x.abs() for x in other.x]
        again = self._trace(other)
        require(
            (again.layers, again.labels) == (trace.layers, trace.labels)
            and all(map(torch.equal, again.constants.values(), trace.constants.values())),
            "farhop can't run a model whose steps or constants change with the graph: it uses the "
            "number of nodes or edges, a statistic of the features or edges, or a random number.",
        )

    def _trace(self, example: Example) -> _Trace:
        given = example.clone()  # the model may work in place
        attrs = [each[:, None] if self.weights_are_column else each for each in given.weights]
        inputs = given.inputs(attrs)
        named = _with_names(self.model)
        with borrowed(self.model):
            tracer = Tracer(named, given, attrs)
            try:
                with tracer:
                    result = call(self.model, self.method, inputs)
            except UnsupportedModel:
                raise
            except Exception as error:
                raise failure_of(tracer, self.types, error) from error
        outputs = self._outputs(tracer, result)
        items = {step.item for step in tracer.program.needed_for(outputs)}
        require(items & tracer.convolutions, "The output comes from no layer that passes messages.")
        require(
            tracer.uses_weights or not self.weighted,
            "edge_weight needs a GCNConv or GraphConv that is given the weights.",
        )
        by_type = {step.type: rows for step, rows in outputs.items()}
        return _Trace(example, *tracer.program.as_list(list(outputs)), by_type)

    def _outputs(self, tracer: Tracer, result: object) -> dict[Step, Tensor]:
        names = self.types.nodes if self.types.form is Form.DICTS else ()
        outputs = {}
        for name, output in chosen_outputs(result, self.output, names).items():
            step = _step_of(tracer, output)
            own = self.types.nodes[step.type]
            require(name in (None, own), f"The output for {name!r} has the rows of {own!r}.")
            # Features that only pass through a dict have no width that the model shows.
            steps = tracer.program.needed_for([step])
            if name is None or any(each.item in tracer.layers or each.constants for each in steps):
                outputs[step] = output.reshape(tracer.program.nodes[step.type], -1)
        return outputs


def _step_of(tracer: Tracer, output: Tensor) -> Step:
    cells, program = tracer.cells_of(output), tracer.program
    if isinstance(cells, str):
        raise UnsupportedModel(f"farhop can't run {cells}.")
    nodes = program.count_for(cells)
    try:
        require(cells.numel() % nodes == 0, "")
        return program.gather(cells.reshape(nodes, cells.numel() // nodes))
    except UnsupportedModel:
        raise UnsupportedModel(
            f"The output must have a row for each node, in order. For {nodes} nodes it has the "
            f"shape {list(output.shape)}, and other rows."
        ) from None


def _check_modules(model: nn.Module, types: Types) -> None:
    # A relation whose sources have dropped out is never run, so it stays lazy.
    may_be_lazy = types.form is Form.DICTS and _matrix_sizes(model)
    for name, module in model.named_modules():
        title = f"{name or 'The model'} ({type(module).__name__})"
        require(
            not isinstance(module, torch.jit.ScriptModule),
            f"{title} is TorchScript, which hides its layers. Export the module it was made from.",
        )
        require(
            not (isinstance(module, torch.fx.GraphModule) and "hetero_with_bases" in module.code),
            "farhop can't run to_hetero_with_bases. Use to_hetero, or RGCNConv with num_bases.",
        )
        for tensor in [*module.parameters(recurse=False), *module.buffers(recurse=False)]:
            if is_lazy(tensor):
                require(may_be_lazy, f"{title} is lazy. Run the model once first.")
            else:
                require(not tensor.is_meta, f"{title} has no values. Load its weights first.")


def _own_copy(tensor: Tensor) -> Tensor:
    return tensor.detach().cpu().clone(memory_format=torch.contiguous_format)


def _with_names(model: nn.Module) -> nn.Module:
    """A model that is a single layer needs a name for it."""
    return nn.ModuleDict({"conv": model}) if is_layer(model) else model


def _widths_by_type(types: Types, given: int | Mapping[str, int] | None) -> dict[int, int]:
    by_name = given if isinstance(given, Mapping) else dict.fromkeys(types.nodes, given or 0)
    return {types.nodes.index(name): width for name, width in by_name.items() if width > 0}


def _likely_widths(model: nn.Module) -> list[int]:
    widths = _matrix_sizes(model)
    require(widths, "The model has no weight matrix.")
    return widths


def _matrix_sizes(module: nn.Module) -> list[int]:
    """Those of their inputs first."""
    shapes = [t.shape for t in module.parameters() if not is_lazy(t) and t.dim() == 2]
    relational = [m.in_channels_l for m in module.modules() if isinstance(m, pyg.RGCNConv)]
    # A convolution without a root weight has no matrix for its targets.
    pairs = (getattr(m, "in_channels", None) for m in module.modules())
    declared = [width for pair in pairs if isinstance(pair, tuple) for width in pair if width > 0]
    sides = (shape[side] for side in (1, 0) for shape in shapes)
    widths = dict.fromkeys([*relational, *sides, *declared])
    # One feature broadcasts to any number, so it would pass for the right width.
    return sorted(widths, key=lambda width: width == 1)
