"""Models as PyG users have them: every layer, its options, and the exporter's files."""

from dataclasses import replace

import numpy as np

from graphs import DEMO, graph_of
from harness import TWO_HOSTS, Layout
from reference import assert_close, forward, random_model, save_model

ONE_RANK_A_HOST = Layout(ranks=1, hosts=2)


def test_bf16_keeps_two_digits_with_or_without_the_instructions(farhop, shards, demo):
    expected = np.load(DEMO / "sage.logits.npy")
    options = {"model": DEMO / "sage.safetensors", "precision": "bf16"}
    old_cpu = Layout(env={"ONEDNN_MAX_CPU_ISA": "AVX2"})
    for how in {"on": TWO_HOSTS}, {"on": old_cpu}, {"fanout": [-1, -1]}:
        scores = farhop.infer(shards(demo), **options, **how)
        assert 1e-4 < np.abs(scores - expected).max() / np.abs(expected).max() < 1e-2
        assert np.mean(scores.argmax(axis=1) == expected.argmax(axis=1)) > 0.995


def test_a_hub_of_a_million_edges_and_float16_features_across_hosts(farhop, shards):
    nodes, rng = 50_000, np.random.default_rng(0)
    hub = np.stack([rng.integers(nodes, size=1_000_000), np.full(1_000_000, 7)], axis=1)
    graph = graph_of([*hub, *rng.integers(nodes, size=(nodes, 2)), (7, 8)], nodes, features=6)
    x = (graph.node_data["x"] + 1).astype(np.float16)
    folder = shards(replace(graph, node_data={"x": x}), parts=2)
    assert farhop.info(folder)["edge_cut"] > 0.1
    for kind in "sage", "gcn":
        model = random_model(kind, [6, 8, 3])
        path = save_model(farhop.folder / "model.safetensors", model)
        scores = farhop.infer(folder, model=path, on=ONE_RANK_A_HOST)
        expected = forward(model, x, graph.edges)
        assert_close(scores, expected, 1e-5)
        assert_close(scores[[7, 8]], expected[[7, 8]], 1e-5)
