"""PyG at weighted, temporal and link sampling, and at walks. None gathers features.

Its sampler uses one core, so batches go to a pool of threads. That is faster than a loader's worker
processes, which have to send each batch back.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import pyg_lib
import torch
from torch_geometric.data import Data
from torch_geometric.sampler import (
    EdgeSamplerInput,
    NegativeSampling,
    NeighborSampler,
    NodeSamplerInput,
    SamplerOutput,
)

import common
from common import BATCH, FANOUT, WALK_LENGTH, Args, Result, load


def load_structure(args: Args) -> Data:
    edges = load(args, "edge_index").flip(0)  # symmetric, so now sorted by destination
    return Data(edge_index=edges, num_nodes=int(edges.max()) + 1)


def in_threads(args: Args, sample: Callable[[slice], SamplerOutput]) -> Result:
    seeds = len(load(args, "seeds"))
    torch.set_num_threads(1)

    def counts(first: int) -> tuple[int, int]:
        end = min(first + BATCH, seeds)
        return end - first, len(sample(slice(first, end)).row)

    with ThreadPoolExecutor(args.threads) as pool:
        return common.throughput(args, lambda: pool.map(counts, range(0, seeds, BATCH)))


def weighted(args: Args) -> Result:
    data, seeds = load_structure(args), load(args, "seeds")
    data.edge_weight = load(args, "weights")
    sampler = NeighborSampler(data, FANOUT, weight_attr="edge_weight", is_sorted=True)
    return in_threads(args, lambda at: sampler.sample_from_nodes(NodeSamplerInput(None, seeds[at])))


def temporal(args: Args) -> Result:
    data, seeds, times = load_structure(args), load(args, "seeds"), load(args, "seed_times")
    data.edge_time = load(args, "times")
    sampler = NeighborSampler(data, FANOUT, time_attr="edge_time")
    return in_threads(
        args, lambda at: sampler.sample_from_nodes(NodeSamplerInput(None, seeds[at], times[at]))
    )


def links(args: Args) -> Result:
    sampler = NeighborSampler(load_structure(args), FANOUT, is_sorted=True)
    pairs, negatives = load(args, "links"), NegativeSampling("binary", 1)
    return in_threads(
        args, lambda at: sampler.sample_from_edges(EdgeSamplerInput(None, *pairs[:, at]), negatives)
    )


def walks(args: Args) -> Result:
    data, seeds = load_structure(args), load(args, "seeds")
    neighbors, nodes = data.edge_index
    offsets = torch.searchsorted(nodes, torch.arange(data.num_nodes + 1))
    result, _ = common.timed(
        args, lambda: pyg_lib.sampler.random_walk(offsets, neighbors, seeds, WALK_LENGTH)
    )
    return result | {"seeds": len(seeds), "sampled_edges": len(seeds) * WALK_LENGTH}


MODES = {"weighted": weighted, "temporal": temporal, "links": links, "walks": walks}
