"""Saves a PyG model together with what its state dict doesn't show."""

import os
import traceback
from dataclasses import dataclass

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch_geometric.data import Data

from .calling import NAME_THE_WEIGHTS, ONE_TYPE, WEIGHT_NAMES, borrowed, call, chosen_output
from .layers import UnsupportedModel, is_layer, require
from .tracing import Tracer, users_line

_NODES = 24
_EDGES = 90


def export_model(
    model: nn.Module,
    path: str | os.PathLike[str],
    *,
    edge_weight: str | None = None,
    in_channels: int | None = None,
    method: str | None = None,
    output: int | str | None = None,
) -> None:
    """Writes a safetensors file that farhop runs with no further option, and checks at load.

    The model is called as `model(x, edge_index)`, or as `model(data)` if it takes one argument.
    `method` names a method or submodule to call instead, such as "encode". `output` is the index or
    key of the result to take, if there are several. `edge_weight` names the graph's edge tensor
    that the model was trained with. `in_channels` is the number of features, which is needed only
    if the model's weights don't show it, as when it drops some columns.

    Raises UnsupportedModel, naming the cause, if farhop can't run it. The model is left as it is.
    """
    _check_modules(model)
    export = _Export(model, method, output, weighted=edge_weight is not None)
    trace = export.first_trace([in_channels] if in_channels else _likely_widths(model))
    export.confirm(trace)

    state = _with_names(model).state_dict().items()
    tensors = {key: t for key, t in state if isinstance(t, Tensor) and t.layout == torch.strided}
    tensors |= {f"farhop/{key}": tensor for key, tensor in trace.example.items()}
    tensors |= {"farhop/output": trace.output, **trace.constants}
    metadata = {"format": "pt", "farhop.layers": trace.layers}
    if edge_weight is not None:
        metadata["farhop.edge_weight"] = edge_weight
    # Copies, since safetensors refuses tensors that share memory.
    save_file({key: _own_copy(t) for key, t in tensors.items()}, os.fspath(path), metadata)


@dataclass
class _Trace:
    example: Data
    layers: str
    constants: dict[str, Tensor]
    output: Tensor


class _Failure(UnsupportedModel):
    """The model raised an error, after `steps` steps."""

    steps = 0


@dataclass
class _Export:
    model: nn.Module
    method: str | None
    output: int | str | None
    weighted: bool
    weights_are_column: bool = False  # edge_attr is E x 1, as PyG's data sets have it

    def first_trace(self, widths: list[int]) -> _Trace:
        """With the first width that the model runs on. If none, raises the latest failure."""
        failures = []
        for width in widths:
            for column in (False, True) if self.weighted else (False,):
                self.weights_are_column = column
                try:
                    trace = self._trace(_example(width, self.weighted))
                except _Failure as failure:
                    failures.append(failure)
                    continue
                require(
                    trace.output.isfinite().all(),
                    "The model gives NaN or an infinity on random features. Check its weights.",
                )
                return trace
        furthest = max(failures, key=lambda failure: failure.steps)
        raise UnsupportedModel(str(furthest)) from furthest.__cause__

    def confirm(self, trace: _Trace) -> None:
        """What looked like a constant must be the same on a graph that is unlike the first."""
        other = _example(trace.example.num_features, self.weighted, _NODES + 7, _EDGES + 41)
        other.x = 20 * other.x.abs()
        again = self._trace(other)
        require(
            again.layers == trace.layers
            and all(map(torch.equal, again.constants.values(), trace.constants.values())),
            "farhop can't run a model whose steps or constants change with the graph: it uses the "
            "number of nodes or edges, a statistic of the features or edges, or a random number.",
        )

    def _trace(self, example: Data) -> _Trace:
        data = example.clone()  # the model may work in place
        data.adj_t = data.edge_index
        if self.weighted:
            data.edge_attr = (
                data.edge_weight[:, None] if self.weights_are_column else data.edge_weight
            )
        named = _with_names(self.model)
        with borrowed(self.model):
            tracer = Tracer(named, data)
            try:
                with tracer:
                    result = call(self.model, self.method, data)
            except UnsupportedModel:
                raise
            except Exception as error:
                raise _failure(tracer, error) from error
        output = chosen_output(result, self.output)
        cells, program = tracer.cells_of(output), tracer.program
        if isinstance(cells, str):
            raise UnsupportedModel(f"farhop can't run {cells}.")
        try:
            require(cells.numel() % program.nodes == 0, "")
            last = program.gather(cells.reshape(program.nodes, cells.numel() // program.nodes))
        except UnsupportedModel:
            raise UnsupportedModel(
                f"The output must have a row for each node, in order. For {program.nodes} nodes it "
                f"has the shape {list(output.shape)}, and other rows."
            ) from None
        items = {step.item for step in program.needed_for([last])}
        require(items & tracer.convolutions, "The output comes from no layer that passes messages.")
        require(
            tracer.uses_weights or not self.weighted,
            "edge_weight needs a GCNConv or GraphConv that is given the weights.",
        )
        return _Trace(example, *program.as_list(last), output.reshape(program.nodes, -1))


def _failure(tracer: Tracer, error: Exception) -> UnsupportedModel:
    program, inputs = tracer.program, tracer.failed_on
    if fault := tracer.fault_in(inputs):
        return UnsupportedModel(f"farhop can't run {fault}.")
    features = program.steps[0].width
    message = (
        f"The model fails{tracer.failed_in} on a graph of {program.nodes} nodes with {features} "
        f"features: {type(error).__name__}: {error}"
        + users_line(traceback.extract_tb(error.__traceback__))
    )
    traced: list[Tensor] = [
        tracer.cells_of(tensor) for tensor in inputs if tracer.is_traced(tensor)
    ]
    own = [tensor for tensor in inputs if not tracer.is_traced(tensor)]
    # A matrix that the features are multiplied by has a row for each feature.
    is_product = "multiplied" in str(error) and any(map(tracer.is_traced, inputs[:1]))
    if "NoneType" in str(error) and any(name in message for name in WEIGHT_NAMES):
        message += f"\n{NAME_THE_WEIGHTS}"
    elif traced and not is_product and any(_may_have_node_rows(t, program.nodes) for t in own):
        message += "\nA tensor of the model seems to have a row for each node of one graph."
    elif traced and tracer.is_traced(inputs[0]) and isinstance(error, RuntimeError | IndexError):
        steps = program.needed_for(program.steps_in((traced[0] // program.nodes).unique().tolist()))
        # After a matrix, the width no longer depends on that of the features.
        if all(
            s.width == s.inputs[0].width or s.item.startswith(("cat", "col")) for s in steps[1:]
        ):
            message += "\nIf it takes another number of features, pass in_channels."
    failure = _Failure(message)
    failure.steps = len(program.steps)
    return failure


def _may_have_node_rows(tensor: Tensor, nodes: int) -> bool:
    return (tensor.dim() > 1 or not tensor.is_floating_point()) and tensor.shape[:1] > (nodes,)


def _check_modules(model: nn.Module) -> None:
    require(isinstance(model, nn.Module), f"A {type(model).__name__} is no torch.nn.Module.")
    for name, module in model.named_modules():
        title = f"{name or 'The model'} ({type(module).__name__})"
        require(
            not isinstance(module, torch.jit.ScriptModule),
            f"{title} is TorchScript, which hides its layers. Export the module it was made from.",
        )
        is_converted = isinstance(module, torch.fx.GraphModule) and "hetero" in module.code
        require(not is_converted, ONE_TYPE)
        for tensor in [*module.parameters(recurse=False), *module.buffers(recurse=False)]:
            require(not nn.parameter.is_lazy(tensor), f"{title} is lazy. Run the model once first.")
            require(not tensor.is_meta, f"{title} has no values. Load its weights first.")


def _own_copy(tensor: Tensor) -> Tensor:
    return tensor.detach().cpu().clone(memory_format=torch.contiguous_format)


def _with_names(model: nn.Module) -> nn.Module:
    """A model that is a single layer needs a name for it."""
    return nn.ModuleDict({"conv": model}) if is_layer(model) else model


def _likely_widths(model: nn.Module) -> list[int]:
    """The sizes of the model's matrices, those of their inputs first."""
    shapes = [tensor.shape for tensor in model.parameters() if tensor.dim() == 2]
    require(shapes, "The model has no weight matrix.")
    widths = dict.fromkeys(shape[side] for side in (1, 0) for shape in shapes)
    # One feature broadcasts to any number, so it would pass for the right width.
    return sorted(widths, key=lambda width: width == 1)


def _example(width: int, weighted: bool, nodes: int = _NODES, edges: int = _EDGES) -> Data:
    """A graph with self-loops, repeated edges and an isolated node, which tell layers apart."""
    generator = torch.Generator().manual_seed(0)
    drawn = torch.randint(nodes - 1, (2, edges), generator=generator)
    edge_index = torch.cat([drawn, drawn[:, :3], torch.tensor([[0, 1, 1], [0, 1, 1]])], dim=1)
    x = torch.randn(nodes, width, generator=generator, dtype=torch.float32)
    example = Data(x=x, edge_index=edge_index)
    if weighted:
        example.edge_weight = 0.1 + 2 * torch.rand(edge_index.shape[1], generator=generator).float()
    return example
