"""Bad input gives one message with the cause and the cure, ends every rank, and leaves nothing."""

import shutil

import numpy as np
import pytest

from graphs import AWKWARD
from harness import THREE_RANKS, TWO_HOSTS, every_layout
from reference import load_model, random_model, save_model

SAGE = AWKWARD / "models/sage.safetensors"
FEATURES = AWKWARD / "features.npy"
EDGES = AWKWARD / "edges.csv"


def cut_short(source, target):
    data = source.read_bytes()
    target.write_bytes(data[: len(data) * 2 // 3])
    return target.name


@pytest.mark.parametrize("option", ["edges", "features", "labels", "config"])
def test_partition_with_a_missing_file(farhop, option):
    options = {"edges": EDGES, "features": FEATURES, option: "absent.npy"}
    farhop.refuses("partition", parts=2, out="graph", saying=["absent.npy"], **options)


def test_truncated_features(farhop):
    name = cut_short(FEATURES, farhop.folder / "short.npy")
    farhop.refuses("partition", edges=EDGES, features=name, parts=2, out="graph", saying=[name])


def test_a_malformed_line(farhop):
    edges = farhop.write("edges.csv", ["src,dst", "0,1", "1,2", "2", "2,3"])
    farhop.refuses("partition", edges=edges, parts=2, out="graph", saying=["edges.csv, line 4"])


def test_an_id_without_a_feature_row(farhop):
    edges = farhop.write("edges.csv", ["src,dst", "1,2", "200,1"])
    saying = ["edges.csv, line 3", "node 200", "features.npy", "--first-id 1"]
    farhop.refuses("partition", edges=edges, features=FEATURES, parts=2, out="g", saying=saying)


@pytest.mark.parametrize("missing", ["graph", "model", "nodes"])
def test_infer_with_a_missing_file(farhop, shards, awkward, missing):
    options = {"graph": shards(awkward), "model": SAGE, missing: "absent"}
    graph = options.pop("graph")
    farhop.refuses("infer", graph, out="scores.h5", on=THREE_RANKS, saying=["absent"], **options)


@pytest.mark.parametrize("damage", ["missing", "truncated"])
def test_a_damaged_shard_on_the_second_host(farhop, shards, awkward, damage):
    graph = shutil.copytree(shards(awkward), farhop.folder / "graph")
    shard = max(graph.glob("*.h5"))
    if damage == "missing":
        shard.unlink()
    else:
        cut_short(shard, shard)
    farhop.refuses("sample", graph, fanout=[2], out="batches", on=TWO_HOSTS, saying=[shard.name])


@every_layout
def test_an_unknown_seed_after_many_good_ones(farhop, shards, awkward, on):
    nodes = farhop.write("seeds.txt", [*range(200)] * 10 + [4242, 1])
    options = {"nodes": nodes, "fanout": [2], "batch_size": 16, "out": "batches", "on": on}
    farhop.refuses("sample", shards(awkward), saying=["seeds.txt, line 2001", "4242"], **options)


def test_a_mask_of_the_wrong_length(farhop, shards, awkward):
    np.save(farhop.folder / "mask.npy", np.ones(150, dtype=bool))
    options = {"model": SAGE, "nodes": "mask.npy", "out": "scores.csv"}
    farhop.refuses("infer", shards(awkward), saying=["mask.npy", "150", "200"], **options)


def test_a_truncated_model(farhop, shards, awkward):
    model = cut_short(SAGE, farhop.folder / "short.safetensors")
    farhop.refuses("infer", shards(awkward), model=model, out="scores.npy", saying=[model])


def test_a_model_of_the_wrong_width(farhop, shards, awkward):
    model = save_model(farhop.folder / "wide.safetensors", random_model("sage", [77, 4])).name
    options = {"model": model, "out": "scores.npy", "on": TWO_HOSTS}
    farhop.refuses("infer", shards(awkward), saying=[model, "77", "12"], **options)


def test_a_key_that_is_not_understood(farhop, shards, awkward):
    state = load_model(SAGE) | {"convs.0.gate.weight": np.ones(3)}
    model = save_model(farhop.folder / "odd.safetensors", state).name
    saying = [model, "convs.0.gate.weight"]
    farhop.refuses("infer", shards(awkward), model=model, out="scores.npy", saying=saying)


def test_infer_on_a_graph_without_features(farhop):
    farhop.run("partition", edges=EDGES, parts=2, out="graph")
    farhop.refuses("infer", "graph", model=SAGE, out="scores.npy", saying=["--features"])


def test_an_existing_output_is_kept_unless_overwritten(farhop, shards, awkward):
    commands = [
        ["partition", "--edges", EDGES, "--parts", 2, "--out", "graph"],
        ["sample", shards(awkward), "--fanout", 2, "--out", "batches"],
        ["infer", shards(awkward), "--model", SAGE, "--out", "scores.csv"],
    ]
    for command in commands:
        farhop.run(*command)
        farhop.refuses(*command, saying=[command[-1], "--overwrite"])
    farhop.refuses(*commands[-1], on=TWO_HOSTS, saying=["scores.csv", "--overwrite"])


def test_overwrite_replaces_the_whole_result(farhop, shards, awkward):
    assert len(farhop.sample(shards(awkward), fanout=[2], batch_size=10, on=THREE_RANKS)) == 20
    assert len(farhop.sample(shards(awkward), fanout=[2])) == 1


def test_a_failed_overwrite_keeps_the_old_result(farhop, shards, awkward):
    farhop.infer(shards(awkward), model=SAGE)
    options = {"nodes": farhop.write("seeds.txt", [1, 999]), "out": "scores.npy", "overwrite": True}
    farhop.refuses("infer", shards(awkward), model=SAGE, saying=["999"], **options)


def test_overwrite_spares_a_folder_of_other_files(farhop, shards, awkward):
    (farhop.folder / "thesis").mkdir()
    farhop.write("thesis/chapter.tex", ["years of work"])
    options = {"fanout": [2], "out": "thesis", "overwrite": True}
    farhop.refuses("sample", shards(awkward), saying=["thesis"], **options)


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ({"fanout": "3,x"}, "--fanout"),
        ({"fanout": "3,-2"}, "--fanout"),
        ({"fanout": "3,3,3"}, "--fanout"),  # the model has two layers
        ({"batch_size": 0}, "--batch-size"),
        ({"threads": "many"}, "--threads"),
        ({"order": "sideways"}, "--order"),
        ({"gcn_norm": "none"}, "--gcn-norm"),
        ({"model": None}, "--model"),
        ({"out": "scores.xlsx"}, ".csv"),
        ({"fan_out": 3, "on": THREE_RANKS}, "--fan-out"),
    ],
    ids=str,
)
def test_a_bad_option_is_named(farhop, shards, awkward, options, saying):
    options = {"model": SAGE, "out": "scores.npy"} | options
    farhop.refuses("infer", shards(awkward), saying=[saying], **options)
