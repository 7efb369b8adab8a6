"""PyTorch's functions as steps of a Program. Each has its namesake's arguments."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .layers import UnsupportedModel, item, require
from .program import Program

# These give the values of their first argument as they are,
COPIES = {"clone", "contiguous", "cpu", "data", "deepcopy", "detach", "float", "requires_grad"}
COPIES |= {"to", "type", "type_as"}
# these give them in other places,
MOVES = {"getitem", "narrow", "select", "index_select", "gather", "flip", "roll"}
MOVES |= {"view", "view_as", "reshape", "reshape_as", "flatten", "unflatten", "ravel"}
MOVES |= {"squeeze", "unsqueeze", "permute", "transpose", "swapaxes", "movedim", "t", "T", "mT"}
MOVES |= {"expand", "expand_as", "repeat", "repeat_interleave", "tile"}
MOVES |= {"chunk", "split", "tensor_split", "unbind"}
MOVES |= {"cat", "concat", "concatenate", "hstack", "vstack", "column_stack", "stack"}

_AFFINE = item("{}", kind="affine")
# A longer sum within a row is one product, since each term would take several items.
_MOST_TERMS = 32


@dataclass
class Traced:
    """An argument that comes from the features."""

    cells: Tensor


def follow(
    program: Program, name: str, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Tensor:
    """Raises UnsupportedModel with what is in the way, which is empty for an unknown function."""
    require(name in _FUNCTIONS, "")
    function = _FUNCTIONS[name]
    given = {
        "dim" if key == "axis" else key: value
        for key, value in keywords.items()
        if value is not None and key not in ("inplace", "dtype", "_stacklevel")
    }
    try:
        inspect.signature(function).bind(program, *arguments, **given)
    except TypeError:
        raise UnsupportedModel("it has these arguments") from None
    if function not in (_add, _subtract, _multiply, _divide, _maximum, _minimum, _max, _min):
        others = [*arguments[1:], *given.values()]
        require(
            not any(isinstance(other, Traced) for other in others),
            "another argument than the first comes from the features",
        )
    return function(program, *arguments, **given)


def _constant(value: Any) -> Tensor:
    return torch.as_tensor(value).double()


def _scaled(program: Program, x: Any, scale: Any = 1, shift: Any = 0) -> Any:
    if not isinstance(x, Traced):
        return _constant(x) * scale + shift
    scale, shift = _constant(scale), _constant(shift)
    if (scale == 1).all() and (shift == 0).all():
        return Traced(torch.broadcast_tensors(x.cells, scale, shift)[0])
    return Traced(program.on_elements(_AFFINE, x.cells, weight=scale, bias=shift))


def _traced_first(one: Any, other: Any) -> tuple[Traced, Any]:
    return (one, other) if isinstance(one, Traced) else (other, one)


def _add(program: Program, x: Any, other: Any, *, alpha: float = 1) -> Tensor:
    x, other = _traced_first(x, _scaled(program, other, alpha))
    if isinstance(other, Traced):
        return program.on_elements("add", x.cells, other.cells)
    return _scaled(program, x, shift=other).cells


def _subtract(program: Program, x: Any, other: Any, *, alpha: float = 1) -> Tensor:
    return _add(program, x, other, alpha=-alpha)


def _multiply(program: Program, x: Any, other: Any) -> Tensor:
    x, other = _traced_first(x, other)
    if isinstance(other, Traced):
        return program.on_elements("mul", x.cells, other.cells)
    return _scaled(program, x, other).cells


def _divide(program: Program, x: Any, other: Any) -> Tensor:
    require(not isinstance(other, Traced), "the divisor comes from the features")
    return _multiply(program, x, 1 / _constant(other))


def _power(program: Program, x: Traced, exponent: Any) -> Tensor:
    require(isinstance(exponent, int | float) and exponent == 2, "another exponent than 2")
    return _multiply(program, x, x)


def _maximum(program: Program, x: Any, other: Any) -> Tensor:
    x, other = _traced_first(x, other)
    if not isinstance(other, Traced):
        other = _scaled(program, x, 0, other)
    return program.on_elements("max", x.cells, other.cells)


def _negative(program: Program, x: Traced) -> Tensor:
    return _scaled(program, x, -1).cells


def _minimum(program: Program, x: Any, other: Any) -> Tensor:
    largest = _maximum(program, _scaled(program, x, -1), _scaled(program, other, -1))
    return _negative(program, Traced(largest))


def _clamp(program: Program, x: Traced, min: Any = None, max: Any = None) -> Tensor:
    x = x if min is None else Traced(_maximum(program, x, min))
    return x.cells if max is None else _minimum(program, x, max)


def _dims(x: Traced, dim: int | Sequence[int] | None) -> Sequence[int]:
    return [dim] if isinstance(dim, int) else dim or range(x.cells.dim())


def _reduced(program: Program, join: str, x: Traced, dim: Any) -> Tensor:
    """Keeps the dimensions."""
    cells = x.cells
    for each in _dims(x, dim):
        terms = cells.shape[each]
        if join == "add" and terms > _MOST_TERMS and each % cells.dim() != 0:
            cells = program.on_lines("{}", cells, each, 1, weight=torch.ones(1, terms))
        elif terms > 1:
            cells = program.on_elements(join, *cells.split(1, each))
    return cells


def _sum(program: Program, x: Traced, dim: Any = None, keepdim: bool = False) -> Tensor:
    return _reduced(program, "add", x, dim)


def _mean(program: Program, x: Traced, dim: Any = None, keepdim: bool = False) -> Tensor:
    total = _reduced(program, "add", x, dim)
    return _multiply(program, Traced(total), total.numel() / x.cells.numel())


def _max(program: Program, x: Any, dim: Any = None, keepdim: bool = False) -> Tensor:
    if isinstance(dim, Traced | Tensor):
        return _maximum(program, x, dim)
    return _reduced(program, "max", x, dim)


def _min(program: Program, x: Any, dim: Any = None, keepdim: bool = False) -> Tensor:
    if isinstance(dim, Traced | Tensor):
        return _minimum(program, x, dim)
    return _negative(program, Traced(_reduced(program, "max", _scaled(program, x, -1), dim)))


def _linear(program: Program, x: Traced, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    require(weight.dim() <= 2, "a batch of matrices")
    matrix = torch.atleast_2d(weight)
    product = program.on_lines("{}", x.cells, -1, len(matrix), weight=matrix)
    return product if bias is None else _add(program, Traced(product), bias)


def _matmul(program: Program, x: Traced, other: Tensor) -> Tensor:
    return _linear(program, x, other.T if other.dim() == 2 else other)


def _softmax(name: str, program: Program, x: Traced, dim: int | None = None) -> Tensor:
    implied = 0 if x.cells.dim() in (0, 1, 3) else 1  # PyTorch's rule
    return program.on_lines(name, x.cells, implied if dim is None else dim)


def _normalize(
    program: Program, x: Traced, p: float = 2, dim: int = 1, eps: float = 1e-12
) -> Tensor:
    require(p == 2, "another p than 2")
    require(isinstance(dim, int), "more than one dimension")
    return program.on_lines(item("normalize", eps=eps), x.cells, dim)


def _layer_norm(
    program: Program,
    x: Traced,
    normalized_shape: Sequence[int],
    weight: Any = 1,
    bias: Any = 0,
    eps: float = 1e-5,
) -> Tensor:
    require(len(normalized_shape) == 1, "more than one dimension")
    standard = program.on_lines(item("layer_norm", eps=eps), x.cells, -1)
    return _scaled(program, Traced(standard), weight, bias).cells


def _dropout(program: Program, x: Traced, p: float = 0.5, training: bool = True) -> Tensor:
    require(
        not (training and p),
        "it is on in evaluation too. Pass training=self.training, or under to_hetero, which keeps "
        "the value that it finds there, use nn.Dropout",
    )
    return x.cells


def _activation(name: str, program: Program, x: Traced, **options: float) -> Tensor:
    return program.on_elements(item(name, **{k: float(v) for k, v in options.items()}), x.cells)


_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    **{
        name: functools.partial(_activation, name)
        for name in ("relu", "selu", "silu", "tanh", "sigmoid", "exp")
    },
    "elu": lambda program, x, alpha=1: _activation("elu", program, x, alpha=alpha),
    "leaky_relu": lambda program, x, negative_slope=0.01: _activation(
        "leaky_relu", program, x, negative_slope=negative_slope
    ),
    "gelu": lambda program, x, approximate="none": _activation(
        "gelu_tanh" if approximate == "tanh" else "gelu", program, x
    ),
    "softmax": functools.partial(_softmax, "softmax"),
    "log_softmax": functools.partial(_softmax, "log_softmax"),
    "normalize": _normalize,
    "layer_norm": _layer_norm,
    **dict.fromkeys(["dropout", "dropout1d", "alpha_dropout"], _dropout),
    **dict.fromkeys(["add", "radd", "iadd"], _add),
    **dict.fromkeys(["sub", "subtract", "isub"], _subtract),
    "rsub": lambda program, x, other: _subtract(program, other, x),
    **dict.fromkeys(["mul", "multiply", "rmul", "imul"], _multiply),
    **dict.fromkeys(["div", "divide", "true_divide", "truediv", "idiv", "itruediv"], _divide),
    **dict.fromkeys(["neg", "negative"], _negative),
    "pow": _power,
    "square": lambda program, x: _multiply(program, x, x),
    "abs": lambda program, x: _maximum(program, x, _scaled(program, x, -1)),
    "maximum": _maximum,
    "minimum": _minimum,
    **dict.fromkeys(["clamp", "clip", "clamp_min"], _clamp),
    "clamp_max": lambda program, x, max: _clamp(program, x, max=max),
    "sum": _sum,
    "mean": _mean,
    **dict.fromkeys(["max", "amax"], _max),
    **dict.fromkeys(["min", "amin"], _min),
    "linear": _linear,
    **dict.fromkeys(["matmul", "mm", "mv"], _matmul),
}
