"""The graph as PyG's remote back end, for its own NodeLoader and LinkLoader."""

import itertools
from collections.abc import Sequence
from typing import Any, NoReturn

import torch
import torch_geometric.data as pyg
from torch_geometric.sampler import (
    BaseSampler,
    EdgeSamplerInput,
    NegativeSampling,
    NodeSamplerInput,
    SamplerOutput,
)

from .compiled import core
from .errors import InputError
from .keywords import sampling_options
from .loaders import with_negatives
from .open_graph import Graph
from .to_pyg import plain_data, to_data
from .values import as_array, as_ids, as_times


class FeatureStore(pyg.FeatureStore):
    """The graph's node tensors. An index is a list of node ids."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self._graph = graph

    def get_all_tensor_attrs(self) -> list[pyg.TensorAttr]:
        tensors = self._graph.tensors.items()
        return [pyg.TensorAttr(None, name) for name, info in tensors if not info.of_edges]

    def _get_tensor(self, attr: pyg.TensorAttr) -> torch.Tensor:
        return self._graph.pull(attr.attr_name, _nodes_of(attr), attr.group_name)

    def _put_tensor(self, tensor: Any, attr: pyg.TensorAttr) -> bool:
        self._graph.push(attr.attr_name, _nodes_of(attr), tensor, attr.group_name)
        return True

    def update_tensor(self, tensor: Any, *args: Any, **kwargs: Any) -> bool:
        return self.put_tensor(tensor, *args, **kwargs)

    def _remove_tensor(self, attr: pyg.TensorAttr) -> NoReturn:
        raise InputError("a tensor can't be removed from an open graph.")

    def _get_tensor_size(self, attr: pyg.TensorAttr) -> tuple[int, ...] | None:
        info = self._graph.tensors.get(attr.attr_name)
        if info is None or info.of_edges:
            return None
        return (self._graph.num_nodes if attr.index is None else len(attr.index), *info.row_shape)


def _nodes_of(attr: pyg.TensorAttr) -> Any:
    if attr.index is None or isinstance(attr.index, slice):
        raise InputError(f"no rank has all of {attr.attr_name}. Give node ids as the index.")
    return attr.index


class GraphStore(pyg.GraphStore):
    """Describes the graph. Its edges are reached only through a Sampler."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self._size = graph.num_nodes, graph.num_nodes

    def get_all_edge_attrs(self) -> list[pyg.EdgeAttr]:
        return [pyg.EdgeAttr(None, "csc", size=self._size)]

    def _get_edge_index(self, edge_attr: pyg.EdgeAttr) -> NoReturn:
        raise InputError(
            "no rank has all of the graph's edges. Give PyG's NodeLoader or LinkLoader a "
            "farhop.Sampler, or use farhop.NeighborLoader."
        )

    def _put_edge_index(self, edge_index: Any, edge_attr: pyg.EdgeAttr) -> NoReturn:
        raise InputError("the edges of an open graph can't be changed.")

    def _remove_edge_index(self, edge_attr: pyg.EdgeAttr) -> NoReturn:
        raise InputError("the edges of an open graph can't be changed.")


class Sampler(BaseSampler):
    """Its k-th call draws what `farhop sample` draws for those seeds as batch k.

    It takes the keywords of sampling that NeighborLoader and LinkNeighborLoader take. PyG's loader
    must have num_workers=0, since a forked worker has no share in MPI.
    """

    def __init__(self, graph: Graph, num_neighbors: Sequence[int], **keywords: Any) -> None:
        if not isinstance(graph, Graph) or graph.has_text_ids:
            raise InputError(
                "a Sampler takes what farhop.open gives, for a graph with integer ids."
            )
        for name in keywords.keys() & {"neg_sampling", "neg_sampling_ratio"}:
            raise InputError(f"{name} belongs to PyG's LinkLoader, not to its sampler.")
        self._graph = graph
        self._keywords = keywords | {"num_neighbors": num_neighbors}
        self._calls = itertools.count()
        self._samplers: dict[str, core.Sampler] = {}
        self._sampler_for(None)

    def sample_from_nodes(self, index: NodeSamplerInput, **kwargs: Any) -> SamplerOutput:
        batch = to_data(self._draw(None, index.node, None, index.time))
        if batch.batch_size != len(index.node):
            raise InputError(
                "a seed repeats within a batch, which PyG's loader would miscount. Pass "
                "disjoint=True, or use farhop.NeighborLoader and its seed_index."
            )
        return _output(batch, (index.input_id, index.time))

    def sample_from_edges(
        self, index: EdgeSamplerInput, neg_sampling: NegativeSampling | None = None
    ) -> SamplerOutput:
        batch = to_data(self._draw(neg_sampling, index.row, index.col, index.time))
        if "src_index" in batch:
            triplets = batch.src_index, batch.dst_pos_index, batch.dst_neg_index
            return _output(batch, (index.input_id, *triplets, index.time))
        labels, times = (
            v if v is None else as_array("links", v) for v in (index.label, index.time)
        )
        given = plain_data(with_negatives(len(batch.edge_label), labels, times)).to_dict()
        label = given.get("edge_label", batch.edge_label if neg_sampling else None)
        links = batch.edge_label_index, label, given.get("edge_label_time")
        return _output(batch, (index.input_id, *links))

    def _sampler_for(self, negatives: NegativeSampling | None) -> core.Sampler:
        options = sampling_options(self._keywords | {"neg_sampling": negatives})
        if "negatives" not in options:
            options.pop("strict_negatives", None)
        key = repr(options)
        if key not in self._samplers:
            self._samplers[key] = core.Sampler(self._graph._store, options)
        return self._samplers[key]

    def _draw(self, negatives: Any, nodes: Any, targets: Any, times: Any) -> dict[str, Any]:
        return self._sampler_for(negatives).sample(
            as_ids("the seeds", nodes),
            None if targets is None else as_ids("the seeds", targets),
            None if times is None else as_times("the seeds' times", times),
            next(self._calls),
        )


def _output(batch: pyg.Data, metadata: tuple[Any, ...]) -> SamplerOutput:
    return SamplerOutput(
        node=batch.n_id,
        row=batch.edge_index[0],
        col=batch.edge_index[1],
        edge=batch.e_id,
        batch=batch.batch,
        num_sampled_nodes=batch.num_sampled_nodes,
        num_sampled_edges=getattr(batch, "num_sampled_edges", None),
        metadata=metadata,
    )
