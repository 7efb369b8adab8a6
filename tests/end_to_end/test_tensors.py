"""Named tensors: `pull`, pushes, saving, `infer --save-as`, and ranks that hold none of them."""

import csv
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest

from graphs import AWKWARD, graph_of, renamed
from harness import ALONE, THREE_RANKS, TWO_HOSTS, Layout, read_arrays
from reference import assert_close
from serving import serve_files, serve_sockets

SAGE = AWKWARD / "models/sage.safetensors"
SEEDS = [129, 199, 11, 0, 129, 2]
EVERY_NODE = list(range(200))


def pull(farhop, graph, tensor, seeds=None, out="rows.npy", **options):
    nodes = None if seeds is None else farhop.write("nodes.txt", seeds)
    farhop.run("pull", graph, tensor=tensor, nodes=nodes, out=out, overwrite=True, **options)
    path = farhop.folder / out
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            return read_arrays(file)
    return np.load(path) if path.suffix == ".npy" else list(csv.reader(path.open()))


def assert_same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert np.array_equal(actual, expected)


@pytest.mark.parametrize(("tensor", "gather"), [("x", "get"), ("half", "owner"), ("y", "get")])
def test_pull_keeps_the_type_and_the_order(farhop, shards, awkward, tensor, gather):
    graph, rows = shards(awkward), awkward.node_data[tensor]
    assert_same(pull(farhop, graph, tensor, on=TWO_HOSTS, gather=gather, batch_size=16), rows)

    arrays = pull(farhop, graph, tensor, SEEDS, "rows.h5")
    assert arrays.keys() == {"node_id", "output"}
    assert arrays["node_id"].tolist() == SEEDS
    assert_same(arrays["output"], rows[SEEDS])

    header, *lines = pull(farhop, graph, tensor, SEEDS, "rows.csv")
    table = np.array(lines, dtype=float)
    assert (header[0], len(header)) == ("node_id", table.shape[1])
    assert table[:, 0].tolist() == SEEDS
    assert_same(table[:, 1:].astype(rows.dtype), rows[SEEDS].reshape(len(SEEDS), -1))


def test_rows_pushed_by_text_id_are_pulled_by_it(farhop, shards, awkward):
    graph = renamed(awkward, [f"{i:03}" for i in range(200)])
    ids, options = graph.ids[[7, 150]].tolist(), {"tensor_dir": "saved"}
    push = {"op": "push", "tensor": "emb", "nodes": ids, "rows": [[1, 2], [3, 4]]}
    serve_files(farhop, shards(graph), [[push]], new_tensor="emb:2", save_on_exit=True, **options)
    _, *lines = pull(farhop, shards(graph), "emb", ids[::-1], "rows.csv", on=TWO_HOSTS, **options)
    assert lines == [[ids[1], "3", "4"], [ids[0], "1", "2"]]


def test_pull_names_the_tensors_that_exist(farhop, shards, awkward):
    farhop.refuses("pull", shards(awkward), tensor="z", out="rows.npy", saying=["z", "half"])


# Open MPI's rdma component can deadlock whenever this buffer wraps, so it is made to wrap often.
SMALL_RDMA_BUFFER = replace(TWO_HOSTS, env={"OMPI_MCA_osc_rdma_buffer_size": "128"})


@pytest.mark.parametrize(
    ("on", "gather"),
    [(SMALL_RDMA_BUFFER, "get"), (Layout(ranks=1, hosts=4), "owner"), (Layout(ranks=4), None)],
    ids=str,
)
def test_concurrent_adds_all_count_and_are_saved(farhop, shards, awkward, on, gather):
    rng, total, streams = np.random.default_rng(0), np.zeros((200, 8), np.float32), []
    for count in 600, 40, 300, 1:
        nodes = rng.choice([0, 50, 100, 129, 150, 199], size=(count, 9))  # so each has repeats
        rows = rng.integers(-9, 100, size=(count, 9, 8))
        np.add.at(total, nodes, rows)
        push = {"op": "push", "tensor": "emb", "mode": "add"}
        pairs = zip(nodes.tolist(), rows.tolist(), strict=True)
        streams.append([push | {"nodes": n, "rows": r} for n, r in pairs])
    graph, saved = shards(awkward), {"tensor_dir": "saved"}
    options = {"new_tensor": "emb:8", "save_on_exit": True, "gather": gather, "on": on}
    replies = serve_files(farhop, graph, streams, **options, **saved)
    assert replies == [[{"id": None, "ok": True}] * len(stream) for stream in streams]
    assert_same(pull(farhop, graph, "emb", on=Layout(ranks=1, hosts=3), **saved), total)


def test_a_push_is_seen_by_every_rank_and_a_save_by_later_runs(farhop, shards, awkward):
    graph = shutil.copytree(shards(awkward), farhop.folder / "graph")
    before = {path: path.read_bytes() for path in graph.iterdir()}
    on = replace(TWO_HOSTS, prepare={"host1": f"mount -t tmpfs tmpfs '{graph}'"})
    with serve_sockets(farhop, graph, new_tensor="emb:2", store_hosts=1, on=on) as server:
        clients = [server.connect(rank) for rank in range(4)]
        for step in range(40):
            rows = [[-1, -1], [step, 0.5], [step, 1]]  # of a repeated node, the last row stays
            assert clients[step % 4].ask(op="push", tensor="emb", nodes=[7, 190, 7], rows=rows)[
                "ok"
            ]
            for client in clients:
                assert client.ask(op="pull", tensor="emb", nodes=[190, 7])["rows"] == rows[1:]
        assert "does not see" in clients[3].ask(op="save")["error"]
        assert clients[1].ask(op="save") == {"id": None, "ok": True, "saved": ["emb"]}
        assert clients[2].ask(op="push", tensor="emb", nodes=[7], rows=[[0, 0]])["ok"]
        server.stop(3)
    assert all(path.read_bytes() == content for path, content in before.items())

    farhop.refuses("serve", graph, socket="s", new_tensor="emb:3", saying=["emb", "--overwrite"])
    add = {"op": "push", "tensor": "emb", "nodes": [7], "rows": [[1, 1]], "mode": "add"}
    get = {"op": "pull", "tensor": "emb", "nodes": [7, 8]}
    [[_, kept]] = serve_files(farhop, graph, [[add, get]])
    assert kept["rows"] == [[40, 2], [0, 0]]
    words = ["--new-tensor", "emb:3", "--new-tensor", "other:1", "--overwrite"]
    [[fresh, saved]] = serve_files(farhop, graph, [[get, {"op": "save"}]], *words)
    assert (fresh["rows"], saved["saved"]) == ([[0, 0, 0]] * 2, ["emb", "other"])


@pytest.mark.parametrize("fanout", [None, [3, 2]], ids=["exact", "sampled"])
def test_saved_output_is_pulled_and_served_on_other_rank_counts(farhop, shards, awkward, fanout):
    graph, saved = shards(awkward), {"tensor_dir": "saved"}
    options = {"model": SAGE, "fanout": fanout, "batch_size": 32}
    exact = np.load(AWKWARD / "models/sage.logits.npy")
    expected = farhop.infer(graph, on=ALONE, **options) if fanout else exact
    farhop.run("infer", graph, save_as="scores", on=TWO_HOSTS, **options, **saved)
    rows = pull(farhop, graph, "scores", **saved)
    assert_close(rows, expected)

    request = {"op": "pull", "tensor": "scores", "nodes": EVERY_NODE}
    [[], [], [reply]] = serve_files(farhop, graph, [[], [], [request]], on=THREE_RANKS, **saved)
    assert_same(np.array(reply["rows"], np.float32), rows)
    farhop.refuses("infer", graph, save_as="scores", saying=["--overwrite"], **options, **saved)


@pytest.mark.parametrize("limit", [{"store_hosts": 1}, {"store_ranks": 1}], ids=str)
def test_a_host_without_shards_needs_neither_folder_nor_room(farhop, shards, limit):
    bulky = graph_of([(v, (7 * v + 1) % 10_000) for v in range(10_000)], 10_000, features=1200)
    graph, seeds = shards(bulky), range(0, 10_000, 10)
    hide = f"mount -t tmpfs tmpfs '{graph}' && mount -o remount,size=16m /dev/shm"
    on = replace(TWO_HOSTS, prepare={"host1": hide})
    rows = pull(farhop, graph, "x", seeds, batch_size=4, on=on, **limit)
    assert_same(rows, bulky.node_data["x"][seeds])
