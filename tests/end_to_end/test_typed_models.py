"""Models on a typed graph: PyG's answers in `infer` and `serve`, from stored files."""

import csv
import os
import shutil
import signal

import numpy as np
import pytest

from harness import ROOT, THREE_RANKS, Farhop, Layout
from interruptions import pid_of_rank
from reference import assert_close
from resumable import Job
from serving import serve_files

MODELS = ROOT / "tests/data/format-2/models"
TWO_HOSTS = Layout(ranks=1, hosts=2)
LINKS = [(3, 0), (59, 44), (3, 0), (0, 3), (17, 20)]  # users and items


def model(name):
    return MODELS / f"{name}.safetensors"


def pyg(name, node_type):
    return np.load(MODELS / f"{name}.{node_type}.npy")


def link_scores(name):
    users, items = np.array(LINKS).T
    return (pyg(name, "user")[users] * pyg(name, "item")[items]).sum(axis=1)


@pytest.fixture(scope="module")
def shop(program, tmp_path_factory):
    user = Farhop(program, tmp_path_factory.mktemp("shop"))
    user.run("partition", schema=MODELS / "schema.toml", parts=3, out="graph")
    return user.folder / "graph"


@pytest.mark.parametrize(
    ("name", "node_type", "fanout"),
    [
        ("mixed", "user", None),
        ("mixed", "tag", [-1, -1]),
        ("rgat", "item", None),
        ("rgcn", "item", [-1, -1]),
        ("rgcn_named", "region", None),
    ],
)
def test_every_node_of_a_type_equals_pyg(farhop, shop, name, node_type, fanout):
    options = {"model": model(name), "node_type": node_type, "fanout": fanout, "batch_size": 16}
    assert_close(farhop.infer(shop, on=TWO_HOSTS, **options), pyg(name, node_type))


def test_a_hub_is_folded_one_edge_type_at_a_time(farhop):
    """Repeating all edges of a type changes no mean and no softmax."""
    files = shutil.copytree(MODELS, farhop.folder / "files")
    np.save(files / "rates.npy", np.tile(np.load(files / "rates.npy"), 1000))
    farhop.run("partition", schema="files/schema.toml", parts=2, out="graph")
    for name in "sage", "rgat":
        rows = farhop.infer("graph", model=model(name), node_type="item", on=TWO_HOSTS)
        assert_close(rows, pyg(name, "item"))


def test_a_model_with_one_output_needs_no_type(farhop, shop):
    seeds = [44, 0, 7, 44]
    assert_close(farhop.infer(shop, seeds, model=model("rgat")), pyg("rgat", "item")[seeds])


@pytest.mark.parametrize("fanout", [None, [-1, -1]], ids=["exact", "sampled"])
def test_a_link_scores_the_outputs_of_its_two_types(farhop, shop, fanout):
    links = farhop.write("links.csv", ["source,target", *(f"{a},{b}" for a, b in LINKS)])
    options = {"model": model("sage"), "edge_type": "rates", "links": links, "fanout": fanout}
    farhop.run("infer", shop, out="scores.csv", on=TWO_HOSTS, **options)
    _, *rows = csv.reader((farhop.folder / "scores.csv").read_text().splitlines())
    assert [(int(a), int(b)) for a, b, _ in rows] == LINKS
    assert_close(np.array([float(score) for *_, score in rows]), link_scores("sage"))


def test_a_sample_is_the_same_on_any_ranks_and_lacks_what_the_model_does_not_read(farhop, shop):
    options = {"model": model("sage"), "node_type": "user", "fanout": [3, 2], "batch_size": 8}
    alone = farhop.infer(shop, **options)
    assert np.abs(alone - pyg("sage", "user")).max() > 1e-2
    assert_close(farhop.infer(shop, on=TWO_HOSTS, cache="4K", **options), alone, within=1e-5)

    def edges(**more):
        report = farhop.report("infer", shop, out="y.npy", **options, **more)
        return report["sampled_edges"]

    assert edges(fanout_of="hosts=9,9") == edges() > edges(fanout_of="follows=0,0")


def test_each_type_keeps_its_own_saved_output(farhop, shop):
    options = {"model": model("sage"), "save_as": "emb", "tensor_dir": "saved"}
    farhop.run("infer", shop, node_type="user", on=TWO_HOSTS, **options)
    farhop.run("infer", shop, node_type="tag", fanout=[-1, -1], **options)
    for node_type in "user", "tag":
        out = f"{node_type}.npy"
        farhop.run("pull", shop, node_type=node_type, tensor="emb", tensor_dir="saved", out=out)
        assert_close(np.load(farhop.folder / out), pyg("sage", node_type))
    said = farhop.run("infer", shop, node_type="user", resume=True, **options).stderr
    assert "is finished already" in said


@pytest.mark.parametrize("is_killed", [False, True], ids=["stopped", "killed"])
def test_exact_inference_goes_on_from_a_saved_pass(farhop, shop, is_killed):
    job = Job("infer", "y.npy", {"model": model("mixed"), "node_type": "item"}, "passes/pass-*")
    if is_killed:
        with job.held(farhop, shop, saves=2, on=TWO_HOSTS) as gate:
            os.kill(pid_of_rank(gate.process, 1), signal.SIGKILL)
            assert gate.await_stop() != 0
    else:
        job.stop(farhop, shop)
    other = job.options | {"node_type": "user", "out": job.out, "resume": True}
    farhop.refuses("infer", shop, saying=["--node-type was item"], **other)
    assert "resuming after pass" in job.run(farhop, shop, resume=True, on=THREE_RANKS).stderr
    assert_close(np.load(farhop.folder / job.out), pyg("mixed", "item"))


def test_the_server_answers_for_any_type(farhop, shop):
    requests = [
        {"op": "infer", "nodes": [5, 59]},
        {"op": "infer", "node_type": "tag", "nodes": [19, 2], "fanout": [-1, -1]},
        {"op": "infer", "edge_type": "views", "links": LINKS},
        {"op": "infer", "node_type": "item", "nodes": []},
        {"op": "infer", "node_type": "region", "nodes": [0]},
    ]
    options = {"model": model("sage"), "node_type": "user", "on": TWO_HOSTS}
    [users, tags, links, none, regions], _ = serve_files(farhop, shop, [requests, []], **options)
    assert_close(np.array(users["output"]), pyg("sage", "user")[[5, 59]])
    assert_close(np.array(tags["output"]), pyg("sage", "tag")[[19, 2]])
    assert tags["prediction"] == pyg("sage", "tag")[[19, 2]].argmax(axis=1).tolist()
    assert_close(np.array(links["output"]), link_scores("sage"))
    assert none["output"] == []
    assert "no output for region" in regions["error"]


def test_only_the_types_that_the_result_needs_must_fit(farhop):
    files = shutil.copytree(MODELS, farhop.folder / "files")
    schema = (files / "schema.toml").read_text()
    (files / "schema.toml").write_text(schema.replace('x = { file = "user', 'z = { file = "user'))
    farhop.run("partition", schema="files/schema.toml", parts=2, out="graph")
    items = farhop.infer("graph", model=model("rgcn_named"), node_type="tag")
    assert_close(items, pyg("rgcn_named", "tag"))
    options = {"model": model("sage"), "node_type": "item", "out": "y.npy"}
    farhop.refuses("infer", "graph", saying=["no features for user"], **options)


def test_what_does_not_fit_is_refused(farhop, shop, shards, awkward):
    links = farhop.write("links.csv", ["source,target", "0,0"])
    for name, options, saying in [
        ("sage", {}, "give --node-type"),
        ("sage", {"node_type": "region"}, "no output for region"),
        ("sage", {"node_type": "user", "fanout": [5]}, "the model has 2 layers"),
        ("sage", {"node_type": "user", "fanout_of": "rates=1,1"}, "--fanout"),
        ("mixed", {"edge_type": "has", "links": links}, "8 values for item and 1 for tag"),
        ("mixed", {"node_type": "user", "edge_weight": "size"}, "no edge tensor 'size'"),
    ]:
        farhop.refuses("infer", shop, model=model(name), out="y.npy", saying=[saying], **options)
    untyped = ROOT / "tests/data/layers/sage_max.safetensors"
    options = {"node_type": "user", "out": "y.npy"}
    farhop.refuses("infer", shop, model=untyped, saying=["a model without types"], **options)
    farhop.refuses("infer", shards(awkward), model=model("sage"), out="y.npy", saying=["no types"])
