"""A model that is refused gives PyG's outputs once it is saved or run as the message says."""

import json
import re

import numpy as np
import pytest

from graphs import AWKWARD
from reference import assert_close, forward, load_model, save_model

STATES = AWKWARD / "models"
EXPORTED = AWKWARD.parent / "layers"
SAGE, GCN, CUSTOM = STATES / "sage", STATES / "gcn", STATES / "sage_custom"
MAX, WEIGHTED = EXPORTED / "sage_max", EXPORTED / "gcn_weighted_max"
LAYERS = "--layers conv1,relu,conv2,relu,lin"
AGAIN = "Save the model with"


class Trial:
    """Runs the file model.safetensors on the awkward graph."""

    def __init__(self, farhop, graph):
        self.farhop, self.graph = farhop, graph
        self.file = farhop.folder / "model.safetensors"

    def run(self, words, status):
        options = {"model": self.file, "out": "scores.npy", "overwrite": True, "status": status}
        return self.farhop.run("infer", self.graph, *words.split(), **options).stderr

    def refusal(self, words=""):
        return self.run(words, 2)

    def scores(self, words=""):
        self.run(words, 0)
        return np.load(self.farhop.folder / "scores.npy")


@pytest.fixture
def trial(farhop, shards, awkward):
    return Trial(farhop, shards(awkward))


def logits(model):
    return np.load(f"{model}.logits.npy")


def state(model):
    return load_model(model.with_suffix(".safetensors"))


def with_header(text, length=None, data=bytes(8)):
    return (length or len(text)).to_bytes(8, "little") + text.encode() + data


def with_tensor(**entry):
    return with_header(json.dumps({"w": {"dtype": "F32", "shape": [1]} | entry}))


def content(model, *changes):
    """The model's file, with each (text, replacement) applied to its header."""
    whole = model.with_suffix(".safetensors").read_bytes()
    end = 8 + int.from_bytes(whole[:8], "little")
    header = whole[8:end].decode()
    for change in changes:
        header = header.replace(*change)
    return with_header(header, data=whole[end:])


@pytest.mark.parametrize(
    ("damaged", "cause", "cure", "model"),
    [
        (b"weights", "not a safetensors file", AGAIN, SAGE),
        (with_header("{}", 2**30), "claims a header", AGAIN, SAGE),
        (with_header("{w}"), "not valid JSON", AGAIN, SAGE),
        (with_tensor(), "lacks a valid", AGAIN, SAGE),
        (with_tensor(data_offsets=[0, 8]), "does not match", AGAIN, SAGE),
        (with_tensor(data_offsets=[4, 8]), "leave a gap", AGAIN, SAGE),
        (with_tensor(data_offsets=[0, 8], dtype="F8_E4M3"), "has the type", "float()", SAGE),
        (content(SAGE)[:-1], "truncated", "save it again", SAGE),
        (with_header("{}", data=b""), "no tensors", "Save the model's state dict", SAGE),
        (content(SAGE, ("F32", "I32")), "not floats", "without quantising", SAGE),
        (content(MAX, ("farhop/x", "x")), "is missing", "whole state dict", MAX),
        (content(MAX, ("farhop.layers", "layers")), "no list of layers", "Export it again", MAX),
        (content(MAX, ("[2,96]", "[96,2]")), "example is damaged", "Export it again", MAX),
        (content(MAX, (",relu,convs.1", ",relu,keep")), "the shape of", "Export it again", MAX),
        (content(MAX, ("=max", "=sum")), "don't reproduce", "Export it again", MAX),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_saved_again(trial, damaged, cause, cure, model):
    trial.file.write_bytes(damaged)
    said = trial.refusal()
    assert cause in said
    assert cure in said
    trial.file.write_bytes(content(model))
    assert_close(trial.scores(), logits(model))


@pytest.mark.parametrize(
    ("model", "wrong", "saying", "right"),
    [
        (CUSTOM, "", "List them with their activations", LAYERS),
        (CUSTOM, "--layers a,b", "names before the dots", LAYERS),
        (CUSTOM, "--layers lin", "List the model's convolutions", LAYERS),
        (CUSTOM, "--layers conv1,relu,conv2", "must list every module", LAYERS),
        (CUSTOM, "--layers conv1,lin,conv2", "another order", LAYERS),
        (CUSTOM, "--layers conv1,conv2,lin --activation relu", "Put it in the list", LAYERS),
        (CUSTOM, "--layers conv1:,conv2", "Write NAME", LAYERS),
        (CUSTOM, "--layers ,", "such as conv1,relu,conv2", LAYERS),
        (CUSTOM, "--layers conv1,rectifier", "The functions are", LAYERS),
        (CUSTOM, f"{LAYERS},keep", "as in keep:h", f"{LAYERS},keep:h"),
        (CUSTOM, f"{LAYERS},max:h", "needs keep:h", f"{LAYERS},keep:h,max:h"),
        (CUSTOM, f"{LAYERS},columns", "as in columns:", f"{LAYERS},columns:0:1-4"),
        (GCN, "--aggregation max", "Leave it out", ""),
        (SAGE, "--edge-weight weight", "Leave it out", ""),
        (SAGE, "--fanout all", "one number for each layer", "--fanout all,all"),
        (MAX, "--layers convs.0", "Leave out --layers", ""),
        (MAX, "--aggregation mean", "Leave that option out", ""),
        (MAX, "--activation elu", "Leave that option out", ""),
        (WEIGHTED, "--no-edge-weight", "Leave out --no-edge-weight", ""),
        (WEIGHTED, "--edge-weight y", "Name another", "--edge-weight weight"),
    ],
    ids=lambda value: value if isinstance(value, str) else value.name,
)
def test_options_are_changed(trial, model, wrong, saying, right):
    trial.file.write_bytes(content(model))
    assert saying in trial.refusal(wrong)
    assert_close(trial.scores(right), logits(model))


def test_the_tensor_of_edge_weights_is_named(trial):
    trial.file.write_bytes(content(WEIGHTED, ("farhop.edge_weight", "other")))
    assert "Pass --edge-weight" in trial.refusal()
    assert_close(trial.scores("--edge-weight weight"), logits(WEIGHTED))


def test_the_layers_that_are_offered_for_jumping_knowledge(trial):
    save_model(trial.file, state(SAGE) | {"lin.weight": np.eye(5)})
    layers = re.search("For jk='last', pass (.*)", trial.refusal())[1]
    assert_close(trial.scores(layers), np.maximum(logits(SAGE), 0))

    unexported = ("farhop.", "other."), ("farhop/output", "farhop/other")
    trial.file.write_bytes(content(WEIGHTED, *unexported))
    words = "--activation gelu --edge-weight weight"
    layers = re.search("For jk='max', pass (.*)", trial.refusal(words))[1]
    assert_close(trial.scores(f"{words} {layers}"), logits(WEIGHTED))


def test_the_layers_that_are_offered_for_a_layer_norm(trial, awkward):
    weights = state(SAGE)
    save_model(trial.file, weights | {"norms.0.weight": np.full(16, 2)})
    layers = re.search("mode='node', pass (.*)", trial.refusal())[1]

    def convolve(name, rows):
        own = {key.replace(name, "convs.0"): w for key, w in weights.items() if name in key}
        return forward(own, rows, awkward.edges)

    h = convolve("convs.0", awkward.node_data["x"])
    h = 2 * (h - h.mean(1, keepdims=True)) / np.sqrt(h.var(1, keepdims=True) + 1e-5)
    assert_close(trial.scores(layers), convolve("convs.1", np.maximum(h, 0)))


def test_an_unclear_module_is_listed_with_its_kind(trial):
    """A PReLU of slope 0 is a ReLU, and an identity matrix changes nothing."""
    save_model(trial.file, state(SAGE) | {"slope.weight": np.zeros(1)})
    assert "list its layers with --layers" in trial.refusal()
    assert "Add :kind=prelu" in trial.refusal("--layers convs.0,slope,convs.1")
    assert_close(trial.scores("--layers convs.0,slope:kind=prelu,convs.1"), logits(SAGE))

    old = {key.replace(".lin", ""): weights.T for key, weights in state(GCN).items()}
    save_model(trial.file, old | {"head.weight": np.eye(5)})
    layers = "--layers convs.0,relu,convs.1,head"
    assert "or :kind=linear" in trial.refusal(layers)
    assert_close(trial.scores(f"{layers}:kind=linear"), logits(GCN))


def test_the_graph_is_partitioned_with_what_the_model_needs(farhop):
    trial = Trial(farhop, "graph")
    trial.file.write_bytes(content(WEIGHTED))
    np.save(farhop.folder / "narrow.npy", np.ones((200, 3), np.float32))
    options = {"edges": AWKWARD / "edges.csv", "parts": 1, "out": "graph", "overwrite": True}
    farhop.run("partition", **options)
    for saying, cure in [
        ("Partition it with --features", {"features": "narrow.npy"}),
        ("partition with the model's own", {"features": AWKWARD / "features.npy"}),
        ("--edge-data weight=FILE", {"edge_data": f"weight={AWKWARD}/weights.npy"}),
    ]:
        assert saying in trial.refusal()
        options |= cure
        farhop.run("partition", **options)
    assert_close(trial.scores(), logits(WEIGHTED))
