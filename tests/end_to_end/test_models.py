"""Models as PyG users have them: every layer, its options, and the exporter's files."""

import numpy as np
import pytest

from graphs import AWKWARD, DEMO, load_graph
from harness import TWO_HOSTS, Layout
from reference import assert_close, forward, load_model, random_model, save_model
from serving import serve_files

ONE_RANK_A_HOST = Layout(ranks=1, hosts=2)
MODELS = AWKWARD / "models"
EXPORTED = AWKWARD.parent / "layers"

NAMES = ["sage", "gcn", "gat", "gatv2", "gin", "sage_max", "sage3_bn", "sage_custom"]
OPTIONS = {
    "sage_max": {"aggregation": "max"},
    "sage_custom": {"layers": "conv1,relu,conv2,relu,lin"},
    "gcn_weighted": {"edge_weight": "weight"},
}


def check_exact_and_served(farhop, graph, model, expected, **options):
    """Exact inference goes layer by layer, and a request runs as a sampled batch does."""
    assert_close(farhop.infer(graph, model=model, on=ONE_RANK_A_HOST, **options), expected)
    nodes = list(range(len(expected)))
    [[reply]] = serve_files(farhop, graph, [[{"id": 1, "nodes": nodes}]], model=model, **options)
    assert_close(np.array(reply["output"]), expected)


@pytest.mark.parametrize("name", [*NAMES[2:], "gcn_weighted"])  # test_infer.py has the first two
def test_state_dicts_equal_pyg(farhop, shards, awkward, name):
    model, expected = MODELS / f"{name}.safetensors", np.load(MODELS / f"{name}.logits.npy")
    check_exact_and_served(farhop, shards(awkward), model, expected, **OPTIONS.get(name, {}))


@pytest.mark.parametrize("name", sorted(path.stem for path in EXPORTED.glob("*.safetensors")))
def test_exported_models_equal_pyg_with_no_option(farhop, shards, awkward, name):
    model, expected = EXPORTED / f"{name}.safetensors", np.load(EXPORTED / f"{name}.logits.npy")
    check_exact_and_served(farhop, shards(awkward), model, expected)


@pytest.fixture(scope="module")
def cora(cora_folder):
    return load_graph(cora_folder)


@pytest.mark.parametrize("name", NAMES[2:])  # test_cora.py has the first two
def test_models_trained_on_cora_equal_pyg(farhop, shards, cora, cora_folder, name):
    model = cora_folder / f"models/{name}.safetensors"
    scores = farhop.infer(shards(cora), model=model, on=ONE_RANK_A_HOST, **OPTIONS.get(name, {}))
    assert_close(scores, np.load(cora_folder / f"models/{name}.logits.npy"))


def test_a_hidden_layer_needs_only_its_own_hops(farhop, shards, awkward):
    options = {"model": EXPORTED / "residual.safetensors", "layer": 1, "fanout": [-1]}
    result = farhop.run("infer", shards(awkward), out="rows.npy", batch_size=32, **options)
    assert_close(np.load(farhop.folder / "rows.npy"), np.load(EXPORTED / "residual.layer1.npy"))
    assert "accuracy" not in result.stderr


def weighted_gcn(model, x, edges, weights, whole=None, scale=1.0):
    """`whole` is the degree and loop weight of each node, if they are not those of `edges`."""
    (src, dst), others = edges, edges[0] != edges[1]
    loop = np.ones(len(x))
    loop[dst[~others]] = weights[~others]
    degree, loop = whole or (loop + np.bincount(dst, weights * others, len(x)), loop)
    matrix = np.zeros((len(x), len(x)))
    np.add.at(matrix, (dst, src), weights * others)
    matrix = (matrix * scale + np.diag(loop)) / np.sqrt(np.outer(degree, degree))
    h = matrix @ x @ model["convs.0.lin.weight"].T + model["convs.0.bias"]
    h = matrix @ np.maximum(h, 0) @ model["convs.1.lin.weight"].T + model["convs.1.bias"]
    return h, degree, loop


@pytest.mark.parametrize(("norm", "cache"), [("graph", "1M"), ("batch", "0")])
def test_sampled_edge_weights_are_those_of_the_drawn_edges(farhop, shards, awkward, norm, cache):
    path = MODELS / "gcn_weighted.safetensors"
    model, x, weights = load_model(path), awkward.node_data["x"], awkward.edge_data["weight"]
    exact, degree, loop = weighted_gcn(model, x, awkward.edges, weights)
    assert_close(exact, np.load(MODELS / "gcn_weighted.logits.npy"), 1e-6)

    sampling, expected = {"fanout": [3, 2], "batch_size": 24}, []
    for batch in farhop.sample(shards(awkward), **sampling):
        nodes, edges = batch["n_id"], batch["edge_index"]
        drawn = np.maximum(np.bincount(edges[1], minlength=len(nodes)), 1)
        whole = (degree[nodes], loop[nodes]), (awkward.in_degree[nodes] / drawn)[:, None]
        given = whole if norm == "graph" else ()
        rows, _, _ = weighted_gcn(model, x[nodes], edges, weights[batch["e_id"]], *given)
        expected.append(rows[batch["seed_index"]])
    options = {"model": path, "edge_weight": "weight", "gcn_norm": norm, "cache": cache}
    scores = farhop.infer(shards(awkward), on=ONE_RANK_A_HOST, **options, **sampling)
    assert_close(scores, np.concatenate(expected), 1e-5)


def test_what_would_give_wrong_numbers_is_said_or_refused(farhop, shards, awkward):
    graph, out = shards(awkward), {"out": "scores.npy"}
    exported = (EXPORTED / "sage_max.safetensors").read_bytes()
    (farhop.folder / "altered.safetensors").write_bytes(exported.replace(b"=max", b"=sum"))
    farhop.refuses("infer", graph, model="altered.safetensors", saying=["reproduce"], **out)
    custom = MODELS / "sage_custom.safetensors"
    farhop.refuses("infer", graph, model=custom, saying=["--layers", "export_model"], **out)
    gcn = MODELS / "gcn.safetensors"
    farhop.refuses("infer", graph, model=gcn, edge_weight="y", saying=["--edge-data y="], **out)
    said = farhop.run("infer", graph, model=MODELS / "sage_max.safetensors", **out).stderr
    assert "assumed PyG's defaults" in said
    assert "aggr='mean'" in said


def test_bf16_keeps_two_digits_with_or_without_the_instructions(farhop, shards, demo):
    expected = np.load(DEMO / "sage.logits.npy")
    options = {"model": DEMO / "sage.safetensors", "precision": "bf16"}
    old_cpu = Layout(env={"ONEDNN_MAX_CPU_ISA": "AVX2"})
    for how in {"on": TWO_HOSTS}, {"on": old_cpu}, {"fanout": [-1, -1]}:
        scores = farhop.infer(shards(demo), **options, **how)
        assert 1e-4 < np.abs(scores - expected).max() / np.abs(expected).max() < 1e-2
        assert np.mean(scores.argmax(axis=1) == expected.argmax(axis=1)) > 0.995


def test_a_hub_of_a_million_edges_and_float16_features_across_hosts(farhop):
    nodes, rng = 50_000, np.random.default_rng(0)
    hub = np.stack([rng.integers(nodes, size=1_000_000), np.full(1_000_000, 7)], axis=1)
    edges = np.concatenate([hub, rng.integers(nodes, size=(nodes, 2)), [(7, 8)]])
    x = rng.normal(1, 1, (nodes, 6)).astype(np.float16)
    np.save(farhop.folder / "edges.npy", edges.T.copy())
    np.save(farhop.folder / "x.npy", x)
    folder = "graph"
    farhop.run("partition", edges="edges.npy", features="x.npy", parts=2, out=folder)
    assert farhop.info(folder)["edge_cut"] > 0.1
    for kind in "sage", "gcn":
        model = random_model(kind, [6, 8, 3])
        path = save_model(farhop.folder / "model.safetensors", model)
        scores = farhop.infer(folder, model=path, on=ONE_RANK_A_HOST)
        expected = forward(model, x, edges.T)
        assert_close(scores, expected, 1e-5)
        assert_close(scores[[7, 8]], expected[[7, 8]], 1e-5)
