"""Graphs, seed lists and layouts that are odd but valid."""

import numpy as np
import pytest

from graphs import AWKWARD, graph_of
from harness import ALONE, THREE_RANKS, TWO_HOSTS, Layout
from reference import assert_close, check_batch, forward, load_model, seeds_of

SAGE, GCN = (AWKWARD / f"models/{kind}.safetensors" for kind in ("sage", "gcn"))
RING = graph_of([(v, (v + 1) % 5) for v in range(5)], 5)
CASES = {
    "no_edges": (graph_of([], 6), 2, TWO_HOSTS),
    "only_self_loops": (graph_of([(0, 0), (1, 1), (1, 1), (3, 3)], 4), 2, ALONE),
    "repeated_edges": (graph_of([(0, 1)] * 5 + [(1, 2), (2, 1)] * 2, 3), 2, ALONE),
    "one_node": (graph_of([], 1), 1, ALONE),
    "more_parts_than_nodes": (RING, 9, THREE_RANKS),
    "more_ranks_than_batches_and_hosts_than_shards": (RING, 1, TWO_HOSTS),
}


@pytest.mark.parametrize("case", CASES)
def test_sample_and_infer_work(farhop, shards, case):
    graph, parts, on = CASES[case]
    folder = shards(graph, parts)
    [batch] = farhop.sample(folder, fanout=[3, 2], on=on)
    assert seeds_of([batch]) == graph.ids.tolist()
    check_batch(graph, batch, [3, 2])
    for model, fanout in (GCN, None), (SAGE, [-1, -1]):
        expected = forward(load_model(model), graph.node_data["x"], graph.edges)
        assert_close(farhop.infer(folder, model=model, fanout=fanout, on=on), expected)


def test_isolated_and_repeated_seeds(farhop, shards, awkward):
    [batch] = farhop.sample(shards(awkward), [199, 102, 199, 199], fanout=[3, 3])
    assert batch["n_id"].tolist() == [199, 102]
    assert batch["seed_index"].tolist() == [0, 1, 0, 0]
    assert batch["num_sampled_nodes"].tolist() == [2, 0, 0]
    assert batch["edge_index"].shape == (2, 0)


@pytest.mark.parametrize("on", [ALONE, Layout(ranks=1, hosts=2)], ids=str)
def test_an_empty_seed_list_gives_an_empty_result(farhop, shards, awkward, on):
    assert farhop.sample(shards(awkward), [], fanout=[3], on=on) == []
    assert (farhop.folder / "batches").is_dir()
    for fanout in None, [2, 2]:
        assert farhop.infer(shards(awkward), [], model=SAGE, fanout=fanout, on=on).shape == (0, 5)


def test_undirected_adds_each_missing_reverse_under_its_originals_id(farhop, shards):
    graph = graph_of([(0, 1), (1, 2), (2, 1), (3, 3)], 4)
    [batch] = farhop.sample(shards(graph, 2, undirected=True), fanout=[-1])
    edges = np.vstack([batch["n_id"][batch["edge_index"]], batch["e_id"]]).T.tolist()
    assert sorted(edges) == [[0, 1, 0], [1, 0, 0], [1, 2, 1], [2, 1, 2], [3, 3, 3]]
