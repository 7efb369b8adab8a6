"""`farhop walk`: its steps, its files, and the same walks on any layout."""

import csv
from itertools import pairwise

import h5py
import numpy as np
import pytest

from graphs import graph_of, renamed
from harness import Layout, read_arrays
from serving import serve_files

THREE_HOSTS = Layout(ranks=1, hosts=3)


def walk(farhop, graph, **options):
    farhop.run("walk", graph, out="walks.npy", overwrite=True, **options)
    return np.load(farhop.folder / "walks.npy")


@pytest.mark.parametrize(
    "options",
    [{"direction": "in"}, {"direction": "out", "weight": "w", "p": 2, "q": 0.5, "restart": 0.1}],
    ids=["uniform", "all-together"],
)
def test_walks_follow_edges_and_are_the_same_on_any_layout(farhop, shards, timed, options):
    options = options | {"length": 12, "walks": 2, "batch_size": 150}
    walks = walk(farhop, shards(timed, out_edges=True), **options)
    other = shards(timed, 5, method="random", out_edges=True)
    assert np.array_equal(walk(farhop, other, on=THREE_HOSTS, **options), walks)

    assert walks.shape == (800, 13)
    assert np.array_equal(walks[:, 0], np.repeat(timed.ids, 2))
    edges = timed.edges[:, timed.edge_data["w"] > 0] if "weight" in options else timed.edges[::-1]
    steps, can_step = set(zip(*edges.tolist(), strict=True)), set(edges[0].tolist())
    assert 0 < np.mean(walks[:, -1] == -1) < 1
    for nodes in walks.tolist():
        for here, there in pairwise(nodes):
            restarts = "restart" in options and there == nodes[0] and here != -1
            assert here not in can_step if there == -1 else restarts or (here, there) in steps

    request = {"op": "walk", "nodes": list(range(150))}
    del options["batch_size"]
    [[reply]] = serve_files(farhop, other, [[request]], **options)
    assert reply["walks"] == [[node for node in nodes if node != -1] for nodes in walks[:300]]


@pytest.mark.parametrize("names", [["=a", "b c", "007"], [-1, 5, 2**40]], ids=["text", "integers"])
def test_dead_ends_are_marked_in_every_format(farhop, shards, names):
    graph = shards(renamed(graph_of([(1, 0), (2, 1)], 3), names), 2)
    options = {"length": 3, "nodes": farhop.write("seeds.txt", [names[1], names[0]])}
    is_text = isinstance(names[0], str)
    blank = "" if is_text else -1

    assert "against its edges" in farhop.run("walk", graph, out="w.h5", **options).stderr
    with h5py.File(farhop.folder / "w.h5") as file:
        arrays = read_arrays(file)
    assert arrays["steps"].tolist() == [1, 2]
    assert arrays["walks"].tolist() == [[*names[1:], blank, blank], [*names, blank]]

    assert "against" not in farhop.run("walk", graph, out="w.csv", direction="in", **options).stderr
    cells = [f"'{name}" if name == "=a" else str(name) for name in names]
    assert list(csv.reader((farhop.folder / "w.csv").read_text().splitlines())) == [
        ["steps", "node_0", "node_1", "node_2", "node_3"],
        ["1", *cells[1:], "", ""],
        ["2", *cells, ""],
    ]
    farhop.refuses("walk", graph, out="w.npy", saying=["Use .h5 or .csv"], **options)


def test_rejected_steps_count_against_a_requests_limit(farhop, shards):
    ring = shards(graph_of([(i, (i + step) % 9) for i in range(9) for step in (1, 2)], 9), 1)
    requests = [{"op": "walk", "nodes": [0], "length": 100, "p": p} for p in (1, 0.01)]
    [[plain, biased]] = serve_files(farhop, ring, [requests], max_edges=1000)
    assert len(plain["walks"][0]) == 101
    assert "more than 1,000 edges" in biased["error"]


def test_an_undirected_graph_needs_no_warning(farhop, shards, timed):
    graph = shards(timed, undirected=True)
    assert "warning" not in farhop.run("walk", graph, length=2, discard=True).stderr
    for options, saying in [
        ({"direction": "both"}, "a walk with --direction both is not supported"),
        ({"walks": 2**19}, "their product at most"),
        ({"walks": 2**16}, "Pass --batch-size 170 or less"),
        ({"p": 0}, "--p takes a number from 0.01 to 100"),
    ]:
        farhop.refuses("walk", graph, length=4, out="w.npy", saying=[saying], **options)
