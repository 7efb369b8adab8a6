"""`infer`: PyG's answers, exact and sampled, and the files that hold them."""

import csv
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest

from graphs import AWKWARD, DEMO
from harness import ALONE, THREE_RANKS, TWO_HOSTS, every_layout, read_arrays
from reference import assert_close, forward, forward_batch, load_model, random_model, save_model

MODELS = AWKWARD / "models"
SAGE = MODELS / "sage.safetensors"
SEEDS = [129, 199, 11, 0, 129, 2, 46, 80, 0]  # the hub, loops, isolated nodes and repeats
both_models = pytest.mark.parametrize("kind", ["sage", "gcn"])


def pyg_logits(kind):
    return np.load(MODELS / f"{kind}.logits.npy")


@both_models
def test_the_reference_itself_equals_pyg(awkward, kind):
    model = load_model(MODELS / f"{kind}.safetensors")
    assert_close(forward(model, awkward.node_data["x"], awkward.edges), pyg_logits(kind), 1e-6)


@every_layout
@both_models
@pytest.mark.parametrize("fanout", [None, [-1, -1]], ids=["exact", "all_neighbours"])
def test_every_node_equals_pyg(farhop, shards, awkward, kind, fanout, on):
    model = MODELS / f"{kind}.safetensors"
    scores = farhop.infer(shards(awkward), model=model, fanout=fanout, batch_size=32, on=on)
    assert scores.dtype == np.float32
    assert_close(scores, pyg_logits(kind))


@both_models
@pytest.mark.parametrize("seeds", [[80], SEEDS * 30 + list(range(199, 0, -1))], ids=["one", "many"])
def test_exact_gives_a_row_for_each_seed_as_given(farhop, shards, awkward, kind, seeds):
    model = MODELS / f"{kind}.safetensors"
    scores = farhop.infer(shards(awkward), seeds, model=model, on=TWO_HOSTS)
    assert_close(scores, pyg_logits(kind)[seeds])


@both_models
@pytest.mark.parametrize(
    ("widths", "on"), [([12, 3], ALONE), ([12, 70, 9, 33, 4], TWO_HOSTS)], ids=["1", "4"]
)
def test_any_depth_and_width(farhop, shards, awkward, kind, widths, on):
    model = random_model(kind, widths)
    path = save_model(farhop.folder / "model.safetensors", model)
    expected = forward(model, awkward.node_data["x"], awkward.edges)
    assert_close(farhop.infer(shards(awkward), model=path, on=on), expected)


def test_a_host_with_another_model_is_refused_until_it_has_the_same(farhop, shards, awkward):
    other = save_model(farhop.folder / "other.safetensors", random_model("sage", [12, 3]))
    on = replace(TWO_HOSTS, prepare={"host1": f"mount --bind {other} {SAGE}"})
    saying = ["host1", "another model than rank 0", "the same file"]
    farhop.refuses("infer", shards(awkward), model=SAGE, out="scores.npy", on=on, saying=saying)
    shutil.copyfile(SAGE, other)
    assert_close(farhop.infer(shards(awkward), model=SAGE, on=on), pyg_logits("sage"))


@pytest.mark.parametrize("dtype", ["float16", "float64", "uint8"])
def test_features_of_other_types(farhop, shards, awkward, dtype):
    x = np.abs(10 * awkward.node_data["x"]).astype(dtype)
    scores = farhop.infer(shards(replace(awkward, node_data={"x": x})), model=SAGE)
    assert_close(scores, forward(load_model(SAGE), x, awkward.edges))


@pytest.mark.parametrize(
    ("kind", "gcn_norm", "with_replacement", "on"),
    [
        ("sage", None, False, TWO_HOSTS),
        ("sage", None, True, ALONE),
        ("gcn", None, False, TWO_HOSTS),
        ("gcn", "graph", True, ALONE),
        ("gcn", "batch", False, THREE_RANKS),
        ("gcn", "batch", True, ALONE),
    ],
    ids=str,
)
def test_sampled_is_the_model_on_what_sample_draws(
    farhop, shards, awkward, kind, gcn_norm, with_replacement, on
):
    model = random_model(kind, [12, 20, 8, 5])
    path = save_model(farhop.folder / "model.safetensors", model)
    seeds = SEEDS + list(range(200))
    options = {"fanout": [3, 2, 2], "batch_size": 24, "seed": 5, "replace": with_replacement}
    batches = farhop.sample(shards(awkward), seeds, **options)
    expected = np.concatenate([forward_batch(model, awkward, b, gcn_norm) for b in batches])
    scores = farhop.infer(shards(awkward), seeds, model=path, gcn_norm=gcn_norm, on=on, **options)
    assert_close(scores, expected, 1e-5)


def test_local_order_still_gives_rows_as_given(farhop, shards, awkward):
    seeds = SEEDS + list(range(199, 0, -3))
    options = {"fanout": [-1, -1], "order": "local", "batch_size": 8, "on": TWO_HOSTS}
    scores = farhop.infer(shards(awkward), seeds, model=SAGE, **options)
    assert_close(scores, pyg_logits("sage")[seeds])


def read_h5(path):
    with h5py.File(path) as file:
        return read_arrays(file)


def read_csv(path):
    with path.open(newline="") as file:
        header, *rows = csv.reader(file)
    columns = dict(zip(header, np.array(rows).T, strict=True))
    output = [values for name, values in columns.items() if name.startswith("output")]
    return {
        "node_id": columns["node_id"].astype(int),
        "prediction": columns["prediction"].astype(int),
        "output": np.array(output, dtype=np.float32).T,
    }


@pytest.mark.parametrize("fanout", [None, [-1, -1]], ids=["exact", "sampled"])
@pytest.mark.parametrize(("out", "read"), [("a b.h5", read_h5), ("a b.csv", read_csv)])
def test_h5_and_csv_hold_the_users_ids_outputs_and_predictions(
    farhop, shards, awkward, out, read, fanout
):
    graph = shards(replace(awkward, ids=awkward.ids + 1000), first_id=1000)
    ids = [seed + 1000 for seed in SEEDS]
    options = {"nodes": farhop.write("seeds.txt", ids), "fanout": fanout, "batch_size": 2}
    farhop.run("infer", graph, model=SAGE, out=out, on=THREE_RANKS, **options)
    result, expected = read(farhop.folder / out), pyg_logits("sage")[SEEDS]
    assert result["node_id"].tolist() == ids
    assert result["prediction"].tolist() == expected.argmax(axis=1).tolist()
    assert_close(result["output"], expected, 1e-5)
    assert {path.name for path in farhop.folder.iterdir()} == {out, f".{out}.farhop", "seeds.txt"}


def test_the_demo_gives_pygs_outputs_and_says_what_it_understood_once(farhop, shards, demo):
    options = {"model": DEMO / "sage.safetensors", "nodes": DEMO / "test.txt", "out": "scores.npy"}
    result = farhop.run("infer", shards(demo), on=THREE_RANKS, **options)
    nodes = np.loadtxt(DEMO / "test.txt", dtype=int)
    expected = np.load(DEMO / "sage.logits.npy")[nodes]
    assert_close(np.load(farhop.folder / "scores.npy"), expected)
    accuracy = np.mean(expected.argmax(axis=1) == demo.node_data["y"][nodes])
    assert accuracy > 0.9
    assert (result.stdout + result.stderr).lower().count(f"accuracy {accuracy:.4f}") == 1
    assert result.stderr.count("GraphSAGE, 16 → 32 → 4, mean, ReLU") == 1


def test_no_accuracy_without_labels(farhop, shards, awkward):
    graph = shards(replace(awkward, node_data={"x": awkward.node_data["x"]}))
    result = farhop.run("infer", graph, model=MODELS / "gcn.safetensors", out="scores.npy")
    assert "GCN, 12 → 16 → 5" in result.stderr
    assert "accuracy" not in (result.stdout + result.stderr).lower()
