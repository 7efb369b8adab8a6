"""DGL at weighted, temporal and link sampling, and at walks. None gathers features."""

from collections.abc import Iterator

import dgl
import dgl.graphbolt as gb
import torch
from torch import Tensor

import common
from common import BATCH, FANOUT, WALK_LENGTH, Args, Result, load


def load_graph(args: Args) -> dgl.DGLGraph:
    """The graph is symmetric and sorted, so its edges keep their order in either format."""
    dst, src = load(args, "edge_index").to(torch.int32 if args.int32 else torch.int64)
    return dgl.graph((src, dst))


def graphbolt_graph(args: Args, **edge_data: Tensor) -> gb.FusedCSCSamplingGraph:
    offsets, sources, _ = load_graph(args).adj_tensors("csc")
    return gb.fused_csc_sampling_graph(offsets, sources, edge_attributes=edge_data)


def graphbolt_epoch(args: Args, pipe: gb.ItemSampler, seeds_per_item: int = 1) -> Result:
    loader = gb.DataLoader(pipe)

    def epoch() -> Iterator[tuple[int, int]]:
        for batch in loader:
            edges = sum(len(hop.sampled_csc.indices) for hop in batch.sampled_subgraphs)
            yield len(batch.seeds) // seeds_per_item, edges

    return common.throughput(args, epoch)


def load_ids(args: Args, name: str) -> Tensor:
    return load(args, name).to(torch.int32 if args.int32 else torch.int64)


def weighted(args: Args) -> Result:
    seeds, weights = load_ids(args, "seeds"), load(args, "weights")
    if args.api == "graphbolt":
        pipe = gb.ItemSampler(gb.ItemSet(seeds, names="seeds"), batch_size=BATCH)
        graph = graphbolt_graph(args, w=weights)
        return graphbolt_epoch(args, pipe.sample_neighbor(graph, FANOUT[::-1], prob_name="w"))
    graph = load_graph(args).formats("csc")
    graph.edata["w"] = weights
    sampler = dgl.dataloading.NeighborSampler(FANOUT[::-1], prob="w")
    loader = dgl.dataloading.DataLoader(graph, seeds, sampler, batch_size=BATCH)
    return common.throughput(
        args, lambda: ((len(out), sum(b.num_edges() for b in hops)) for _, out, hops in loader)
    )


def temporal(args: Args) -> Result:
    """Only GraphBolt has it."""
    seeds = load_ids(args, "seeds")
    items = gb.ItemSet((seeds, load(args, "seed_times")[: len(seeds)]), ("seeds", "timestamp"))
    pipe = gb.ItemSampler(items, batch_size=BATCH).temporal_sample_neighbor(
        graphbolt_graph(args, t=load(args, "times")), FANOUT[::-1], edge_timestamp_attr_name="t"
    )
    return graphbolt_epoch(args, pipe)


def links(args: Args) -> Result:
    pairs = load_ids(args, "links").T[: args.seeds].contiguous()
    if args.api == "graphbolt":  # whose negatives keep their link's source
        graph = graphbolt_graph(args)
        pipe = gb.ItemSampler(gb.ItemSet(pairs, names="seeds"), batch_size=BATCH)
        pipe = pipe.sample_uniform_negative(graph, 1).sample_neighbor(graph, FANOUT[::-1])
        return graphbolt_epoch(args, pipe, seeds_per_item=2)
    # By hand, since as_edge_prediction_sampler also builds a graph of the pairs.
    graph, sampler = load_graph(args).formats("csc"), dgl.dataloading.NeighborSampler(FANOUT[::-1])

    def epoch() -> Iterator[tuple[int, int]]:
        for given in pairs.split(BATCH):
            ends = torch.cat([given, torch.randint(graph.num_nodes(), given.shape)])
            _, _, hops = sampler.sample(graph, ends.unique(return_inverse=True)[0])
            yield len(given), sum(block.num_edges() for block in hops)

    return common.throughput(args, epoch)


def walks(args: Args) -> Result:
    graph, seeds = load_graph(args).reverse().formats("csr"), load_ids(args, "seeds")
    result, (nodes, _) = common.timed(
        args, lambda: dgl.sampling.random_walk(graph, seeds, length=WALK_LENGTH)
    )
    return result | {"seeds": len(seeds), "sampled_edges": int((nodes[:, 1:] >= 0).sum())}


MODES = {"weighted": weighted, "temporal": temporal, "links": links, "walks": walks}
