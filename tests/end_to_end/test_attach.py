"""`attach`: tensors that join a set later are the same as those that `partition` stores."""

import contextlib
import dataclasses
import shutil

import h5py
import numpy as np
import pytest

from graphs import AWKWARD, renamed
from harness import TIME_LIMIT, TWO_HOSTS


def saved(farhop, name, rows):
    np.save(farhop.folder / f"{name}.npy", rows)
    return f"{name}.npy"


def pull(farhop, graph, tensor, **options):
    farhop.run("pull", graph, tensor=tensor, out="rows.npy", overwrite=True, **options)
    return np.load(farhop.folder / "rows.npy")


@pytest.mark.parametrize("undirected", [False, True])
def test_attaching_equals_partitioning_with_the_tensors(farhop, shards, awkward, undirected):
    bare = dataclasses.replace(awkward, node_data={"y": awkward.node_data["y"]}, edge_data={})
    graph = shutil.copytree(shards(bare, undirected=undirected), farhop.folder / "graph")
    awkward.save(farhop.folder)
    tensors = {"features": "x.npy", "node_data": "half=half.npy", "edge_data": "weight=weight.npy"}
    farhop.run("attach", graph, **tensors)
    np.testing.assert_equal(
        farhop.sample(graph, fanout=["all"], on=TWO_HOSTS),
        farhop.sample(shards(awkward, undirected=undirected), fanout=["all"]),
    )


def test_replacing_keeps_the_set_whole_and_its_saved_tensors(farhop, graph, awkward):
    farhop.run("infer", graph, model=AWKWARD / "models/sage.safetensors", save_as="emb")
    emb, before = pull(farhop, graph, "emb"), farhop.info(graph)
    (graph / "attached-0123456789abcdef.h5").write_bytes(b"left by a killed attach")
    for width in 3, 5:  # first in place of the part files' tensor, then of an attached one
        x = np.random.default_rng(width).random((200, width))
        farhop.run("attach", graph, features=saved(farhop, "x", x), overwrite=True)
        farhop.run("info", graph, verify=True)
    np.testing.assert_array_equal(pull(farhop, graph, "x"), x)
    np.testing.assert_array_equal(pull(farhop, graph, "emb"), emb)
    after = farhop.info(graph)
    assert (after["set_id"], after["tensors"].keys()) == (
        before["set_id"],
        before["tensors"].keys(),
    )
    farhop.refuses("attach", graph, node_data="emb=x.npy", saying=["emb is saved", "--overwrite"])

    [attached] = graph.glob("attached-*.h5")
    with attached.open("r+b") as file:
        file.seek(300)  # outside the rows
        file.write(b"!")
    farhop.refuses("pull", graph, tensor="x", out="no.npy", saying=[attached.name, "damaged"])


@pytest.mark.parametrize("name", ["n{}".format, lambda i: 10**12 - 7 * i], ids=["text", "sparse"])
def test_a_table_is_joined_by_id(farhop, shards, awkward, name):
    named = renamed(awkward, [name(i) for i in range(200)])
    graph = shutil.copytree(shards(named), farhop.folder / "graph")
    order = np.random.default_rng(0).permutation(len(named.ids))
    rows = ["id,label", *(f"{named.ids[i]},{i}" for i in order)]
    farhop.refuses("attach", graph, labels=farhop.write("y.csv", rows[:-1]), saying=["y.csv"])
    farhop.run("attach", graph, labels=farhop.write("y.csv", rows))
    labels = pull(farhop, graph, "y", nodes=farhop.write("nodes.txt", named.ids))
    assert labels.tolist() == list(range(len(named.ids)))


def test_an_edge_tensor_larger_than_the_window(farhop):
    edges = np.random.default_rng(0).integers(50_000, size=(2, 1_100_000))
    options = {"parts": 3, "method": "random", "undirected": True, "out": "graph"}
    farhop.run("partition", edges=saved(farhop, "edges", edges), **options)
    farhop.run("attach", "graph", edge_data="row=" + saved(farhop, "row", np.arange(1_100_000)))
    ids = []
    for path in sorted(farhop.folder.glob("graph/part-*.h5")):
        with h5py.File(path) as file:
            ids.append(file["edges/default/in/entries"][:][:, 1])
    with h5py.File(next(farhop.folder.glob("graph/attached-*.h5"))) as file:
        np.testing.assert_array_equal(file["edges/default/tensors/row"], np.concatenate(ids))


def test_attaches_at_once_all_count_and_partition_can_replace_them(farhop, graph, awkward):
    rows = saved(farhop, "rows", np.arange(200))
    with contextlib.ExitStack() as stack:
        starts = (farhop.start("attach", graph, node_data=f"{name}={rows}") for name in "abcd")
        for process in [stack.enter_context(start) for start in starts]:
            process.communicate(timeout=TIME_LIMIT)
            assert process.returncode == 0
    farhop.run("info", graph, verify=True)
    assert farhop.info(graph)["tensors"].keys() >= set("abcd")
    farhop.run("partition", *awkward.save(farhop.folder), parts=1, out=graph, overwrite=True)
    assert {path.name for path in graph.iterdir()} == {"manifest.json", "part-00000.h5"}


def test_a_refusal_changes_nothing(farhop, graph):
    good, short = saved(farhop, "good", np.ones(200)), saved(farhop, "short", np.ones(199))
    farhop.refuses("attach", graph, saying=["nothing to attach"])
    farhop.refuses("attach", graph, labels=good, saying=["has a tensor y", "--overwrite"])
    farhop.refuses("attach", graph, node_data=f"weight={good}", saying=["has a tensor weight"])
    farhop.refuses("attach", graph, node_data=f"n_id={good}", saying=["cannot name a tensor"])
    farhop.refuses("attach", graph, node_data=f"a={short}", saying=["199 rows", "200 nodes"])
    both = {"node_data": f"a={good}", "edge_data": f"b={good}"}
    farhop.refuses("attach", graph, **both, saying=["200 rows", "edges"])
