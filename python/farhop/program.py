"""A model's steps on each node's row, and the list of layers that they become.

Beside each tensor of the forward pass stand its *cells*: integers of the same shape, each saying
which column of which step the tensor has there, and for which node. A function that only moves
values, such as `view` or `stack`, is followed by calling it on the cells.
"""

import bisect
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from .layers import require

_ACROSS_NODES = "it works across nodes, or on only some of them"
# The program's limits.
_MOST_ITEMS = 1024
_MOST_BYTES = 64 << 10


@dataclass(eq=False)
class Step:
    item: str  # "{}" in it stands for the name under which the constants are saved
    inputs: Sequence["Step"]
    first: int  # the columns of all steps are numbered in one run
    width: int
    constants: Mapping[str, Tensor] = field(default_factory=dict)


class Program:
    def __init__(self, nodes: int, features: int) -> None:
        self.nodes = nodes
        self.steps = [Step("", (), 0, features)]  # in the order they were made
        self._gathered: dict[tuple[int, ...], Step] = {}

    def cells_of(self, step: Step) -> Tensor:
        columns = torch.arange(step.first, step.first + step.width)
        return columns * self.nodes + torch.arange(self.nodes)[:, None]

    def on_rows(self, item: str, rows: Tensor, width: int, **constants: Tensor) -> Tensor:
        """For cells with a row for each node, in order."""
        return self.cells_of(self._add(item, [self.gather(rows)], width, constants))

    def on_lines(
        self, item: str, cells: Tensor, dim: int, width: int | None = None, **constants: Tensor
    ) -> Tensor:
        """For a function of each line along `dim`, which gives lines of `width` or of the same."""
        lines = cells.movedim(dim, -1)
        flat = lines.reshape(-1, lines.shape[-1])
        result = flat.new_empty(len(flat), width or flat.shape[1])
        for places in self._places(flat[:, 0]).T:
            result[places] = self.on_rows(item, flat[places], result.shape[1], **constants)
        return result.view(*lines.shape[:-1], -1).movedim(-1, dim)

    def on_elements(self, item: str, *operands: Tensor, **constants: Tensor) -> Tensor:
        """For a function of each element. The cells and constants are broadcast together."""
        given = [*operands, *constants.values()]
        shape = torch.broadcast_shapes(*(tensor.shape for tensor in given))
        places = self._places(operands[0].expand(shape))
        rows = [tensor.expand(shape).flatten()[places] for tensor in given]
        inputs = [self.gather(cells) for cells in rows[: len(operands)]]
        own = {}
        for name, values in zip(constants, rows[len(operands) :], strict=True):
            require(values.isfinite().all(), "a constant is NaN, infinite or a divisor of 0")
            require(
                (values == values[0]).all(),
                "a tensor differs from node to node and doesn't come from the features, such as "
                "degrees, embeddings or noise",
            )
            own[name] = values[0]
        result = places.new_empty(places.numel())
        result[places] = self.cells_of(self._add(item, inputs, places.shape[1], own))
        return result.view(shape)

    def gather(self, rows: Tensor) -> Step:
        """The step whose rows these cells are."""
        require(rows.dim() == 2 and len(rows) == self.nodes and rows.numel(), _ACROSS_NODES)
        numbers = rows[0] // self.nodes
        in_order = numbers * self.nodes + torch.arange(self.nodes)[:, None]
        require(torch.equal(rows, in_order), _ACROSS_NODES)
        columns = tuple(numbers.tolist())
        if columns not in self._gathered:
            self._gathered[columns] = self._join(columns)
        return self._gathered[columns]

    def as_list(self, output: Step) -> tuple[str, dict[str, Tensor]]:
        """The list of layers that gives `output`, and the constants that it names."""
        labels = {self.steps[0]: "x"}

        def label(step: Step) -> str:
            return labels.setdefault(step, f"h{len(labels)}")

        # Each item works on the result of the one before. Any other input goes by a label.
        items: dict[Step, list[str]] = {}
        constants: dict[str, Tensor] = {}
        current, *others = self.needed_for([output])
        for number, step in enumerate(others):
            inputs = list(step.inputs)
            commutes = step.item in ("add", "max", "mul") and current in inputs
            main = inputs.pop(inputs.index(current) if commutes else -1)
            name = f"farhop/item{number}"
            constants |= {f"{name}.{key}": value.float() for key, value in step.constants.items()}
            own = step.item.format(name) if step.constants else step.item
            items[step] = [] if main is current else [f"from:{label(main)}"]
            items[step].append(":".join([own, *map(label, inputs)]))
            current = step
        for step in items.keys() & labels.keys():
            items[step].append(f"keep:{labels[step]}")
        text = ",".join(item for group in items.values() for item in group)
        require(
            text.count(",") < _MOST_ITEMS and len(text.encode()) <= _MOST_BYTES,
            f"The model's list of layers would pass the limit of {_MOST_ITEMS} items or 64 KiB.",
        )
        return text, constants

    def needed_for(self, outputs: Iterable[Step]) -> list[Step]:
        """In order, from the features on."""
        needed = set(outputs)
        for step in reversed(self.steps):
            if step in needed:
                needed.update(step.inputs)
        return [step for step in self.steps if step in needed]

    def steps_in(self, columns: Iterable[int]) -> list[Step]:
        """Those that have these columns, each once."""
        firsts = [step.first for step in self.steps]
        return list(dict.fromkeys(self.steps[bisect.bisect(firsts, i) - 1] for i in columns))

    def _add(
        self, item: str, inputs: Sequence[Step], width: int, constants: Mapping[str, Tensor]
    ) -> Step:
        last = self.steps[-1]
        self.steps.append(Step(item, inputs, last.first + last.width, width, constants))
        return self.steps[-1]

    def _places(self, cells: Tensor) -> Tensor:
        """For each node, the places of its cells among the flattened ones."""
        nodes = cells.flatten() % self.nodes
        counts = nodes.bincount(minlength=self.nodes)
        require(counts[0] > 0 and (counts == counts[0]).all(), _ACROSS_NODES)
        return nodes.argsort(stable=True).view(self.nodes, -1)

    def _join(self, columns: Sequence[int]) -> Step:
        parts = self.steps_in(columns)
        numbers = [i for part in parts for i in range(part.first, part.first + part.width)]
        joined = parts[0] if len(parts) == 1 else self._add("cat", parts, len(numbers), {})
        if numbers == list(columns):
            return joined
        place_of = {number: place for place, number in enumerate(numbers)}
        ranges = _as_ranges([place_of[number] for number in columns])
        return self._add(":".join(["columns", *ranges]), [joined], len(columns), {})


def _as_ranges(numbers: Sequence[int]) -> list[str]:
    groups = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in group] for _, group in groups)
    return [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
