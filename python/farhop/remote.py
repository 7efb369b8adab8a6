"""The graph as PyG's remote back end, for its own NodeLoader and LinkLoader."""

import itertools
from typing import Any, NoReturn, TypeAlias

import torch
import torch_geometric.data as pyg
from torch_geometric.sampler import (
    BaseSampler,
    EdgeSamplerInput,
    HeteroSamplerOutput,
    NegativeSampling,
    NodeSamplerInput,
    SamplerOutput,
)

from .compiled import core
from .errors import InputError
from .keywords import sampling_options
from .loaders import NumNeighbors, with_negatives
from .open_graph import Graph
from .to_pyg import plain_data, to_data
from .type_names import Arrays
from .values import as_array, as_ids, as_times

Output: TypeAlias = SamplerOutput | HeteroSamplerOutput


class FeatureStore(pyg.FeatureStore):
    """The graph's node tensors. An index is a list of node ids."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self._graph = graph

    def get_all_tensor_attrs(self) -> list[pyg.TensorAttr]:
        return [
            pyg.TensorAttr(kind, name)
            for kind in self._graph.node_types or (None,)
            for name, info in self._graph.tensors_of(kind).items()
            if not info.of_edges
        ]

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
        info = self._graph.tensors.get(self._graph._key(attr.attr_name, attr.group_name))
        if info is None or info.of_edges:
            return None
        nodes = self._graph.num_nodes_dict.get(attr.group_name, self._graph.num_nodes)
        return (nodes if attr.index is None else len(attr.index), *info.row_shape)


def _nodes_of(attr: pyg.TensorAttr) -> Any:
    if attr.index is None or isinstance(attr.index, slice):
        raise InputError(f"no rank has all of {attr.attr_name}. Give node ids as the index.")
    return attr.index


class GraphStore(pyg.GraphStore):
    """Describes the graph. Its edges are reached only through a Sampler."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        counts = graph.num_nodes_dict
        self._sizes: dict[Any, Any] = {} if counts else {None: (graph.num_nodes, graph.num_nodes)}
        self._sizes |= {kind: (counts[kind[0]], counts[kind[2]]) for kind in graph.edge_types}

    def get_all_edge_attrs(self) -> list[pyg.EdgeAttr]:
        return [pyg.EdgeAttr(kind, "csc", size=size) for kind, size in self._sizes.items()]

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

    def __init__(self, graph: Graph, num_neighbors: NumNeighbors, **keywords: Any) -> None:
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
        self._sampler_for({})

    def sample_from_nodes(self, index: NodeSamplerInput, **kwargs: Any) -> Output:
        kind = index.input_type
        batch = to_data(self._draw({"node_type": kind}, index.node, None, index.time))
        if (batch[kind] if kind else batch).batch_size != len(index.node):
            raise InputError(
                "a seed repeats within a batch, which PyG's loader would miscount. Pass "
                "disjoint=True, or use farhop.NeighborLoader and its seed_index."
            )
        return _output(batch, (index.input_id, index.time))

    def sample_from_edges(
        self, index: EdgeSamplerInput, neg_sampling: NegativeSampling | None = None
    ) -> Output:
        kind = index.input_type
        keywords = {"neg_sampling": neg_sampling, "edge_type": kind}
        batch = to_data(self._draw(keywords, index.row, index.col, index.time))
        sources, own, targets = (
            (batch[kind[0]], batch[kind], batch[kind[2]]) if kind else [batch] * 3
        )
        if "src_index" in sources:
            triplets = sources.src_index, targets.dst_pos_index, targets.dst_neg_index
            return _output(batch, (index.input_id, *triplets, index.time))
        labels, times = (
            v if v is None else as_array("links", v) for v in (index.label, index.time)
        )
        given = plain_data(with_negatives(len(own.edge_label), labels, times)).to_dict()
        label = given.get("edge_label", own.edge_label if neg_sampling else None)
        links = own.edge_label_index, label, given.get("edge_label_time")
        return _output(batch, (index.input_id, *links))

    def _sampler_for(self, keywords: dict[str, Any]) -> core.Sampler:
        options = sampling_options(self._keywords | keywords, self._graph.edge_types)
        if "negatives" not in options:
            options.pop("strict_negatives", None)
        key = repr(options)
        if key not in self._samplers:
            self._samplers[key] = core.Sampler(self._graph._store, options)
        return self._samplers[key]

    def _draw(self, keywords: dict[str, Any], nodes: Any, targets: Any, times: Any) -> Arrays:
        return self._sampler_for(keywords).sample(
            as_ids("the seeds", nodes),
            None if targets is None else as_ids("the seeds", targets),
            None if times is None else as_times("the seeds' times", times),
            next(self._calls),
            self._graph.node_types,
        )


def _output(batch: pyg.Data | pyg.HeteroData, metadata: tuple[Any, ...]) -> Output:
    is_typed = isinstance(batch, pyg.HeteroData)

    def field(name: str, row: int | None = None) -> Any:
        found = batch.collect(name, True) if is_typed else {None: getattr(batch, name, None)}
        found = {kind: value if row is None else value[row] for kind, value in found.items()}
        return found if is_typed else found[None]

    return (HeteroSamplerOutput if is_typed else SamplerOutput)(
        node=field("n_id"),
        row=field("edge_index", 0),
        col=field("edge_index", 1),
        edge=field("e_id"),
        batch=field("batch"),
        num_sampled_nodes=field("num_sampled_nodes"),
        num_sampled_edges=field("num_sampled_edges"),
        metadata=metadata,
    )
