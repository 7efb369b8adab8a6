"""Batches and results say which seeds they hold, and carry the other columns of a seed file."""

import csv
import shutil

import h5py
import numpy as np
import pytest

from graphs import AWKWARD, Graph
from harness import TWO_HOSTS, every_layout, read_arrays

STRUCTURE = {"n_id", "e_id", "edge_index", "num_sampled_nodes", "num_sampled_edges", "seed_index"}
SAGE = AWKWARD / "models/sage.safetensors"
# Node 7 comes three times, each with a time and a label of its own.
EVENTS = [(7, 5, 1, "a"), (150, 2, 0, "=b"), (7, 9, 0, "007"), (3, 1, 1, "é, f"), (7, 5, 2, "")]


@pytest.fixture(scope="module")
def graph(shards, awkward):
    rng = np.random.default_rng(0)
    nodes = awkward.node_data | {"born": rng.integers(10, size=200)}
    return shards(
        Graph(
            awkward.edges, awkward.ids, nodes, {"t": rng.integers(10, size=awkward.edges.shape[1])}
        )
    )


def save_events(farhop, header=("node_id", "time", "label", "note"), above="", **dialect):
    with open(farhop.folder / "events.csv", "w", newline="", encoding="utf-8") as file:
        file.write(above)
        csv.writer(file, **dialect).writerows([header, *EVENTS])
    return {"nodes": "events.csv", "seed_times": "events.csv", "time": "t", "fanout": [2, 2]}


def rows_of(batches):
    """The events that the batches hold, by their input_id."""
    rows = {}
    for batch in batches:
        columns = (
            batch["n_id"][batch["seed_index"]],
            batch["seed_time"],
            batch["label"],
            batch["note"],
        )
        rows |= dict(zip(batch["input_id"], zip(*columns, strict=True), strict=True))
    return [rows[place] for place in range(len(rows))]


@every_layout
def test_each_seed_keeps_its_place_time_and_columns(farhop, graph, on):
    options = save_events(farhop) | {"batch_size": 2, "shuffle": True, "order": "local"}
    chosen = ["x", "input_id", "seed_time", "label", "note"]
    batches = farhop.sample(graph, tensors=chosen, strictly_before=True, on=on, **options)
    assert rows_of(batches) == EVENTS
    assert batches[0].keys() == STRUCTURE | {"batch", *chosen}
    assert batches[0]["label"].dtype == batches[0]["seed_time"].dtype == np.int64
    plain = farhop.sample(graph, strictly_before=True, **options)
    assert plain[0].keys() == STRUCTURE | {"batch", "x", "y", "half", "born", "t"}
    for ours, expected in zip(batches, plain, strict=True):
        for name in ours.keys() & expected.keys():
            np.testing.assert_array_equal(ours[name], expected[name])


@pytest.mark.parametrize(
    "saving",
    [
        {"delimiter": ";", "header": ("Node ID", "Time", "LABEL", "Note")},
        {"delimiter": "\t", "lineterminator": "\n\n"},
        {"above": "\ufeffEvents of March\n\n", "quoting": csv.QUOTE_ALL},
    ],
)
def test_columns_are_found_however_the_file_was_saved(farhop, graph, saving):
    options = save_events(farhop, **saving) | {"tensors": "input_id, seed_time, label, note"}
    assert rows_of(farhop.sample(graph, **options)) == EVENTS
    assert farhop.run("sample", graph, discard=True, quiet=True, **options).stderr == ""


def test_a_masks_seeds_have_their_places_in_the_mask(farhop, graph):
    np.save(farhop.folder / "mask.npy", np.isin(np.arange(200), [3, 90, 199]))
    [batch] = farhop.sample(graph, nodes="mask.npy", fanout=[1], tensors="input_id")
    assert batch["input_id"].tolist() == [3, 90, 199]
    [batch] = farhop.sample(graph, fanout=[0], tensors="input_id")
    assert batch["input_id"].tolist() == list(range(200))


def test_seed_time_is_also_a_common_time_or_a_nodes_own(farhop, graph):
    [batch] = farhop.sample(graph, [7, 3], fanout=[1], time="t", before=4.5, tensors="seed_time")
    assert batch["seed_time"].tolist() == [4.5, 4.5]
    [batch] = farhop.sample(
        graph, [7, 3, 7], fanout=[1], time="born", tensors="seed_time,born", on=TWO_HOSTS
    )
    assert np.array_equal(batch["seed_time"], batch["born"][batch["seed_index"]])


def test_saved_tensors_can_be_chosen(farhop, graph):
    shutil.copytree(graph, farhop.folder / "graph")
    scores = farhop.infer("graph", model=SAGE, save_as="emb", tensor_dir="saved")
    [batch] = farhop.sample("graph", [7], fanout=[3], tensors="emb", tensor_dir="saved")
    assert np.array_equal(batch["emb"], scores[batch["n_id"]])


def test_infer_writes_the_columns_after_prediction(farhop, graph):
    options = save_events(farhop) | {"model": SAGE, "seed_columns": "seed_time,label,note"}
    options |= {"batch_size": 2, "order": "local", "on": TWO_HOSTS}
    farhop.run("infer", graph, out="scores.csv", **options)
    with open(farhop.folder / "scores.csv", newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header[-4:] == ["prediction", "seed_time", "label", "note"]
    assert [(int(r[0]), int(r[-3]), int(r[-2]), r[-1].removeprefix("'")) for r in rows] == EVENTS
    assert rows[1][-1] == "'=b"
    farhop.run("infer", graph, out="scores.h5", **options)
    with h5py.File(farhop.folder / "scores.h5") as file:
        table = read_arrays(file)
    assert list(zip(*(table[name] for name in ("node_id", *header[-3:])), strict=True)) == EVENTS


def test_resume_knows_the_seeds_times_and_columns(farhop, graph):
    options = save_events(farhop) | {"tensors": "x,label", "out": "batches", "resume": True}
    farhop.run("sample", graph, **options)
    assert "finished already" in farhop.run("sample", graph, **options).stderr
    farhop.refuses(
        "sample",
        graph,
        saying=["--tensors was x,label and is now y,label"],
        **options | {"tensors": "y,label"},
    )
    events = farhop.folder / "events.csv"
    events.write_bytes(events.read_bytes().replace(b"150,2,0", b"150,2,1"))
    assert "the seed list has changed" in farhop.run("sample", graph, status=2, **options).stderr


def test_a_column_called_like_a_tensor_is_taken_by_its_own_option(farhop, graph):
    options = save_events(farhop, header=("node_id", "time", "y", "note"))
    said = farhop.run("sample", graph, tensors="y", discard=True, **options).stderr
    assert "its column 'y' is ignored" in said
    farhop.refuses(
        "sample",
        graph,
        seed_columns="y",
        out="out",
        saying=["Give --tensors without it"],
        **options,
    )
    [batch] = farhop.sample(graph, seed_columns="y", tensors="x", **options)
    assert batch["y"].tolist() == [event[2] for event in EVENTS]


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ({"tensors": "z"}, ["no file of seeds", '"half"']),
        ({"tensors": "z", "nodes": "seeds.csv"}, ["no column 'z'", "'long'", '"half"']),
        ({"tensors": "z", "nodes": "seeds.npy"}, ["is an array"]),
        ({"tensors": "long", "nodes": "seeds.csv"}, ["line 2", "longer than 1024 bytes"]),
        ({"tensors": "twin", "nodes": "seeds.csv"}, ["several columns 'twin'"]),
        ({"tensors": "x,batch"}, ["batches use that name"]),
        ({"tensors": "Churn Label", "nodes": "seeds.csv"}, ["write _ for a space"]),
        ({"tensor_dir": "saved"}, ["Add --tensors"]),
        ({"tensors": "seed_time"}, ["seed_time needs --time"]),
        ({"tensors": "x", "no_features": True}, ["either it or --no-features"]),
        ({"seed_columns": "batch", "nodes": "seeds.csv"}, ["batches use that name"]),
    ],
)
def test_what_cannot_be_written_is_refused(farhop, graph, options, saying):
    farhop.write("seeds.csv", ["node_id,long,twin,twin", f"1,{'x' * 1025},1,2"])
    np.save(farhop.folder / "seeds.npy", [1, 2])
    farhop.refuses("sample", graph, fanout=[1], out="out", saying=saying, **options)


def test_a_column_that_may_not_be_what_was_meant_draws_a_warning(farhop, graph):
    farhop.write("seeds.csv", ["node_id;half;Unit Price", "1;a;1,250", "2;b;3"])
    options = {"nodes": "seeds.csv", "fanout": [1], "tensors": "half,unit_price"}
    said = farhop.run("sample", graph, discard=True, quiet=True, **options).stderr
    assert "its column 'half' is ignored" in said
    assert "unit_price is kept as text, since its commas" in said
    farhop.write("seeds.csv", ["node_id;Unit Price", "1;1,250", "2;3,5"])
    assert farhop.sample(graph, **options)[0]["unit_price"].tolist() == [1.25, 3.5]


def test_infer_keeps_the_label_column_that_it_warned_of(farhop, graph):
    options = {"model": SAGE, "nodes": farhop.write("seeds.csv", ["node,target", "1,2"])}
    assert "--seed-columns" in farhop.run("infer", graph, out="a.csv", **options).stderr
    farhop.run("infer", graph, out="b.csv", seed_columns="target", **options)
    assert (farhop.folder / "b.csv").read_text().endswith(",2\n")


def test_infer_refuses_columns_that_its_result_has_no_room_for(farhop, graph):
    options = {"model": SAGE, "nodes": farhop.write("seeds.csv", ["node_id,prediction", "1,2"])}
    farhop.refuses(
        "infer", graph, seed_columns="input_id", out="a.npy", saying=["needs a table"], **options
    )
    farhop.refuses(
        "infer", graph, seed_columns="prediction", out="a.csv", saying=["Rename"], **options
    )
