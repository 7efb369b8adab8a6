"""What infer and serve make of a model's outputs: predictions, names, figures and warnings."""

import csv
import json

import h5py
import numpy as np
import pytest

from graphs import AWKWARD
from harness import Layout
from reference import assert_close, forward, load_model, random_model, save_model
from serving import serve_files

ONE_RANK_A_HOST = Layout(ranks=1, hosts=2)
EXPORTED = AWKWARD.parent / "layers"
GCN = AWKWARD / "models/gcn.safetensors"


def partition(farhop, graph, x=None, weight=None, labels=None):
    """Labels are an array, or a list of words."""
    np.save(farhop.folder / "edges.npy", graph.edges)
    np.save(farhop.folder / "x.npy", graph.node_data["x"] if x is None else x)
    options = {}
    if weight is not None:
        np.save(farhop.folder / "weight.npy", weight)
        options["edge_data"] = "weight=weight.npy"
    if isinstance(labels, list):
        rows = [f"{node},{word}" for node, word in enumerate(labels)]
        options["labels"] = farhop.write("y.csv", ["node_id,label", *rows]) + ":label"
    elif labels is not None:
        np.save(farhop.folder / "y.npy", labels)
        options["labels"] = "y.npy"
    farhop.run("partition", edges="edges.npy", features="x.npy", parts=2, out="graph", **options)
    return "graph"


def read_csv(farhop, name):
    with (farhop.folder / name).open() as file:
        return list(csv.DictReader(file))


def ask(farhop, graph, requests, **options):
    """The replies, and what a quiet server printed."""
    farhop.write("in", [json.dumps(request) for request in requests])
    streams = {"requests": "in", "replies": "out", "overwrite": True}
    said = farhop.run("serve", graph, quiet=True, **streams, **options).stderr
    return [json.loads(line) for line in (farhop.folder / "out").read_text().splitlines()], said


@pytest.mark.parametrize("kind", ["logit", "probability"])
def test_one_score_predicts_two_classes(farhop, awkward, kind):
    if kind == "logit":
        state = random_model("sage", [12, 8, 1])
        scores = forward(state, awkward.node_data["x"], awkward.edges)[:, 0]
        state["convs.1.lin_l.bias"] -= np.quantile(scores, 0.4)
        model, threshold = save_model(farhop.folder / "model.safetensors", state), 0
    else:
        model, threshold = EXPORTED / "probability.safetensors", 0.5
    labels = np.random.default_rng(0).integers(-1, 2, 200)
    graph = partition(farhop, awkward, labels=labels)
    report = farhop.report("infer", graph, model=model, out="out.h5", on=ONE_RANK_A_HOST)
    with h5py.File(farhop.folder / "out.h5") as file:
        scores, predictions = file["output"][:, 0], file["prediction"][()]
    assert np.array_equal(predictions, scores > threshold)
    assert 0.1 < predictions.mean() < 0.9
    assert report["accuracy"] == pytest.approx(np.mean((predictions == labels)[labels >= 0]))
    differences = scores[labels == 1][:, None] - scores[labels == 0]
    assert report["roc_auc"] == pytest.approx(
        (np.sign(differences).mean(dtype=float) + 1) / 2, abs=1e-12
    )

    clear = np.flatnonzero(np.abs(scores - threshold) > 1e-4)
    [[reply]] = serve_files(farhop, graph, [[{"nodes": clear.tolist()}]], model=model)
    assert reply["prediction"] == predictions[clear].tolist()


def test_a_regression_has_no_accuracy_and_embeddings_no_prediction(farhop, awkward):
    model = save_model(farhop.folder / "model.safetensors", random_model("sage", [12, 8, 1]))
    graph = partition(farhop, awkward, labels=np.arange(200) % 3)
    assert "accuracy" not in farhop.run("infer", graph, model=model, out="all.csv").stderr
    assert "means nothing" in farhop.run("infer", graph, model=model, layer=2, out="2.csv").stderr
    assert {row["prediction"] for row in read_csv(farhop, "2.csv")} == {"0"}


def test_predictions_get_their_names_on_request(farhop, awkward):
    words = ["cat", "=dog", "Émeu", "ant", "bee"]
    labels = [words[node % 5] for node in range(200)]
    graph, model = partition(farhop, awkward, labels=labels), GCN
    farhop.run("pull", graph, tensor="y", out="y.npy")
    name_of = dict(zip(np.load(farhop.folder / "y.npy").ravel(), labels, strict=True))

    farhop.run("infer", graph, model=model, out="plain.csv")
    farhop.run("infer", graph, model=model, out="named.csv", class_names=True, on=ONE_RANK_A_HOST)
    plain, named = read_csv(farhop, "plain.csv"), read_csv(farhop, "named.csv")
    assert list(named[0]) == [*plain[0], "class_name"]
    names = [name_of[int(row["prediction"])] for row in plain]
    assert len(set(names)) > 2
    assert [row["class_name"] for row in named] == [name.replace("=", "'=") for name in names]
    farhop.run("infer", graph, model=model, out="named.h5", class_names=True)
    with h5py.File(farhop.folder / "named.h5") as file:
        assert file["class_name"].asstr()[()].tolist() == names

    nodes = {"nodes": list(range(200))}
    (without, given), said = ask(farhop, graph, [nodes, nodes | {"class_names": True}], model=model)
    assert list(given) == [*without, "class_name"]
    assert (given["class_name"], said) == (names, "")

    other = save_model(farhop.folder / "seven.safetensors", random_model("sage", [12, 7]))
    [reply], said = ask(farhop, graph, [nodes], model=other, class_names=True)
    assert reply["class_name"] == [name_of.get(number, "") for number in reply["prediction"]]
    assert "predicts 7 classes and the labels have 5" in said
    farhop.refuses("infer", graph, model=model, class_names=True, out="a.npy", saying=[".csv"])


def test_labels_that_were_numbers_have_no_names(farhop, shards, awkward):
    options = {"model": GCN, "class_names": True, "out": "out.csv"}
    farhop.refuses("infer", shards(awkward), saying=["given as words"], **options)


@pytest.mark.parametrize("cause", ["are negative", "features hold NaN", "'convs.1.bias' holds NaN"])
def test_nan_is_counted_and_explained_even_when_quiet(farhop, awkward, cause):
    x, weight, state = (
        awkward.node_data["x"].copy(),
        np.ones(awkward.edges.shape[1]),
        load_model(GCN),
    )
    if "negative" in cause:
        weight[-1] = -1000
    elif "features" in cause:
        x[150, 3] = np.nan
    else:
        state["convs.1.bias"] = np.full_like(state["convs.1.bias"], np.nan)
    graph = partition(farhop, awkward, x=x, weight=weight)
    model = {"model": save_model(farhop.folder / "m.safetensors", state), "edge_weight": "weight"}
    said = [
        farhop.run("infer", graph, out="out.npy", quiet=True, on=ONE_RANK_A_HOST, **model).stderr
    ]
    count = np.isnan(np.load(farhop.folder / "out.npy")).any(axis=1).sum()
    said.append(farhop.run("infer", graph, save_as="a", quiet=True, **model).stderr)
    said.append(
        farhop.run("infer", graph, save_as="b", fanout=[-1, -1], quiet=True, **model).stderr
    )
    said.append(ask(farhop, graph, 2 * [{"nodes": list(range(200))}], **model)[1])
    for text in said:
        assert text.count(f"warning: the output holds NaN for {count} of 200 seeds") == 1
        assert cause in text
        assert len(text.splitlines()) == 2


def test_weights_that_a_model_could_take_are_pointed_out(farhop, shards, awkward):
    graph, options = shards(awkward), {"out": "out.npy", "overwrite": True, "quiet": True}
    assert "--edge-weight weight" in farhop.run("infer", graph, model=GCN, **options).stderr
    assert "--edge-weight weight" in ask(farhop, graph, [], model=GCN)[1]
    for cure in {"edge_weight": "weight"}, {"no_edge_weight": True}:
        assert farhop.run("infer", graph, model=GCN, **cure, **options).stderr == ""
    assert_close(np.load(farhop.folder / "out.npy"), np.load(AWKWARD / "models/gcn.logits.npy"))
    sage = AWKWARD / "models/sage.safetensors"
    assert farhop.run("infer", graph, model=sage, **options).stderr == ""
