"""Each kind of sampling against a naive reference, and the same on any layout."""

import numpy as np
import pytest

from graphs import AWKWARD, Graph
from harness import Layout
from kinds import Naive, random_graph
from reference import assert_close, assert_same_batches, forward, random_model, save_model
from serving import serve_files

THREE_HOSTS = Layout(ranks=1, hosts=3)
OTHER = random_graph(1)
STATS = {"op": "stats"}
START = 2**60
SEEDS = [0, 1, 7, 399, 50, 50, 0, *range(100, 120)]
SEED_TIMES = [START + time for time in [50, 99, 3, 70, 20, 80, -1, *range(5, 100, 5), 33]]
FEW = {"fanout": [4, 3], "batch_size": 16}

KINDS = {
    "weighted": FEW | {"weight": "w"},
    "weighted-replace-out": FEW | {"weight": "w", "replace": True, "direction": "out"},
    "weighted-all": {"fanout": [-1], "weight": "w"},
    "top-both": FEW
    | {"weight": "w", "strategy": "top", "direction": "both", "disjoint": True}
    | {"fanout": [2, 2, 1]},
    "before": FEW | {"time": "t", "before": START + 40},
    "last": FEW | {"time": "t", "seed_times": "times.txt", "strategy": "last"},
    "node-times-out": FEW | {"time": "born", "direction": "out", "no_features": True},
    "induced": {"fanout": [2, 1], "batch_size": 2, "weight": "w", "strategy": "top"}
    | {"subgraph": "induced"},
    "bidirectional": {"fanout": [-1], "direction": "both", "subgraph": "bidirectional"},
    "labor": FEW | {"strategy": "labor"},
}
LINKS = {
    "excluded": {"fanout": [-1], "negatives": 2, "strict_negatives": True, "exclude": "both"},
    "temporal": FEW
    | {"time": "t", "seed_times": "links.csv", "strategy": "last"}
    | {"negatives": 1, "exclude": "links"},
}


def on_two_layouts(farhop, shards, graph, **options):
    """The hosts have another partitioning, and a cache that holds some of the lists."""
    alone = farhop.sample(shards(graph, out_edges=True), **options)
    other = shards(graph, 5, method="random", out_edges=True)
    assert_same_batches(farhop.sample(other, on=THREE_HOSTS, cache="24K", **options), alone)
    return alone


@pytest.mark.parametrize("options", KINDS.values(), ids=KINDS)
def test_a_kind_agrees_with_the_reference_on_any_layout(farhop, shards, timed, options):
    farhop.write("times.txt", SEED_TIMES)
    batches = on_two_layouts(farhop, shards, timed, seeds=SEEDS, **options)
    more = farhop.sample(shards(OTHER, out_edges=True), SEEDS, **options)
    size = options.get("batch_size", len(SEEDS))
    for graph, some in (timed, batches), (OTHER, more):
        times = SEED_TIMES if "seed_times" in options else graph.node_data["born"][SEEDS].tolist()
        for first, batch in zip(range(0, len(SEEDS), size), some, strict=True):
            assert batch["n_id"][batch["seed_index"]].tolist() == SEEDS[first : first + size]
            assert ("born" in batch) != ("no_features" in options)
            Naive(graph, options).check(batch, times[first:] if "batch" in batch else None)


def write_links(farhop, graph):
    links = graph.edges[:, np.flatnonzero(graph.edges[1] != 0)[: len(SEED_TIMES)]]
    rows = (f"{b};{time};{a}" for (a, b), time in zip(links.T, SEED_TIMES, strict=True))
    farhop.write("links.csv", ["Held-out links", "", "Target;Time;Source", *rows])
    return links


@pytest.mark.parametrize("options", LINKS.values(), ids=LINKS)
def test_links_agree_with_the_reference_on_any_layout(farhop, shards, timed, options):
    links, size = write_links(farhop, timed), options.get("batch_size", 1024)
    real = set(zip(*timed.edges.tolist(), strict=True))
    batches = on_two_layouts(farhop, shards, timed, links="links.csv", **options)
    for first, batch in zip(range(0, links.shape[1], size), batches, strict=True):
        given, pairs = links[:, first : first + size], batch["n_id"][batch["edge_label_index"]]
        count, negatives = given.shape[1], options["negatives"]
        assert batch["edge_label"].tolist() == [1] * count + [0] * count * negatives
        assert np.array_equal(pairs[:, :count], given)
        if options.get("strict_negatives"):
            assert not real & set(zip(*pairs[:, count:].tolist(), strict=True))
        times = SEED_TIMES[first : first + size] * 2 * (negatives + 1)
        Naive(timed, options).check(batch, times if "batch" in batch else None)


def test_labels_and_times_stay_with_their_links_in_any_order(farhop, shards, timed):
    rows = [f"{i},{i + 1},{i / 2},{START + i - 100}" for i in range(100, 200)]
    farhop.write("links.csv", ["src,dst,label,time", *rows])
    options = {"fanout": [-1], "time": "t", "batch_size": 32, "seed_times": "links.csv"}
    batches = farhop.sample(
        shards(timed), links="links.csv", order="local", shuffle=True, **options
    )
    seen = []
    for batch in batches:
        sources, targets = batch["n_id"][batch["edge_label_index"]]
        assert np.array_equal([sources + 1, sources / 2], [targets, batch["edge_label"]])
        Naive(timed, options).check(batch, (START + sources - 100).tolist() * 2)
        seen += sources.tolist()
    assert seen != sorted(seen) == list(range(100, 200))


def test_a_hub_is_not_moved_whole(farhop, shards):
    rng, count = np.random.default_rng(0), 200_000
    edges = np.stack([rng.integers(1, 50_000, count), np.zeros(count, int)])
    x = {"x": np.zeros((50_000, 1), np.float32)}
    graph = shards(Graph(edges, np.arange(50_000), x, {"w": rng.random(count) ** 20}), 1)
    for options, asks in [
        ({"weight": "w", "subgraph": "induced"}, [{}, {"strategy": "top"}]),
        ({"time": "w", "before": 0.5}, [{}]),
        ({"strategy": "labor"}, [{}]),
    ]:
        stream = [{"op": "sample", "nodes": [0], "fanout": [10]} | ask for ask in asks]
        on = Layout(ranks=1, hosts=2)
        _, [before, *replies, after] = serve_files(
            farhop, graph, [[], [STATS, *stream, STATS]], on=on, store_hosts=1, **options
        )
        assert all(0 < len(reply["e_id"]) < 200 for reply in replies)
        moved = after["ranks"][1]["remote_bytes"] - before["ranks"][1]["remote_bytes"]
        assert 0 < moved / len(stream) < count * 8 / 20


def test_serve_draws_as_the_commands_do(farhop, shards, timed):
    graph, links = shards(timed, out_edges=True), write_links(farhop, timed)
    farhop.write("times.txt", SEED_TIMES)
    start = {"fanout": [4, 3], "time": "t", "direction": "both"}
    nodes, pairs = {"nodes": SEEDS}, {"links": links.T.tolist(), "times": SEED_TIMES}
    files = {"links": "links.csv", "seed_times": "links.csv"}
    cases = [
        (nodes | {"times": SEED_TIMES}, {"seeds": SEEDS, "seed_times": "times.txt"}, {}),
        (nodes, {"seeds": SEEDS}, {"before": START + 9, "subgraph": "bidirectional"}),
        (pairs, files, {"negatives": 2, "exclude": "both", "direction": "in", "strategy": "last"}),
    ]
    bad = {
        "are of edges": nodes,
        "1 time for 27 seeds": nodes | {"times": [1]},
        "pairs of node ids": {"links": [[1, 2, 3]]},
        'either "nodes" or "links"': nodes | pairs,
        "needs --weight": nodes | {"strategy": "top"},
        "true or false": nodes | {"disjoint": 1},
        'takes no "length"': nodes | {"length": 3},
    }
    asks = [*(seeds | same for seeds, _, same in cases), *bad.values()]
    [replies] = serve_files(farhop, graph, [[{"op": "sample"} | ask for ask in asks]], **start)
    for reply, (_, seeds, same) in zip(replies, cases, strict=False):
        [batch] = farhop.sample(graph, no_features=True, **(start | seeds | same))
        arrays = {name: batch[name].tolist() for name in batch.keys() - timed.edge_data.keys()}
        assert reply == {"id": None} | arrays
    for reply, words in zip(replies[len(cases) :], bad, strict=True):
        assert words in reply["error"]


def test_inference_sees_only_the_past(farhop, shards, timed):
    model = random_model("sage", [12, 8, 4])
    save_model(farhop.folder / "model.safetensors", model)
    options = {"model": "model.safetensors", "fanout": [-1, -1], "time": "t"}
    times = farhop.write("times.txt", [START + 30, START + 70] * 3)
    scores = farhop.infer(shards(timed), [0, 0, 50, 50, 9, 9], seed_times=times, **options)
    for first, time in enumerate([30, 70]):
        past = timed.edges[:, timed.edge_data["t"] <= START + time]
        expected = forward(model, timed.node_data["x"], past)
        assert_close(scores[first::2], expected[[0, 50, 9]])


@pytest.mark.parametrize("count", [3, 5000], ids=["by-neighbourhoods", "by-layers"])
def test_links_are_scored_by_the_dot_product(farhop, shards, awkward, count):
    links = np.random.default_rng(0).integers(200, size=(2, count))
    np.save(farhop.folder / "links.npy", links)
    model, logits = AWKWARD / "models/sage.safetensors", np.load(AWKWARD / "models/sage.logits.npy")
    expected = (logits[links[0]] * logits[links[1]]).sum(axis=1)
    options = {"model": model, "links": "links.npy", "order": "local"}
    farhop.run("infer", shards(awkward), out="s.csv", on=Layout(ranks=1, hosts=2), **options)
    table = np.genfromtxt(farhop.folder / "s.csv", delimiter=",", names=True)
    assert np.array_equal([table["source"], table["target"]], links)
    assert_close(table["output_0"], expected)
    assert_close(farhop.infer(shards(awkward), fanout=[-1, -1], **options), expected)
    request = {"links": links.T.tolist()}
    [[reply]] = serve_files(farhop, shards(awkward), [[request]], model=model, subgraph="induced")
    assert_close(np.array(reply["output"]), expected)


def test_what_is_not_supported_is_refused_by_name(farhop, shards, timed):
    farhop.write("labelled.csv", ["src,dst,label", "1,2,0"])
    farhop.write("unknown.csv", ["1,2", "3,999"])
    farhop.write("others.csv", ["node_id,time", "2,5", "1,6"])
    farhop.write("wide.txt", ["1 2 3 4 5", "6 7 8 9 10"])
    farhop.write("targets.csv", ["from,to,target", "5,6,1"])
    farhop.write("short.txt", [5])
    farhop.write("dates.txt", ["time", "5/1/2024"])
    for options, saying in [
        ({"weight": "w", "time": "t"}, "--weight with --time is not supported"),
        ({"strategy": "labor", "replace": True}, "--replace with --strategy labor"),
        ({"subgraph": "induced", "disjoint": True}, "--subgraph induced with --disjoint"),
        ({"strategy": "last"}, "--strategy last needs --time"),
        ({"subgraph": "bidirectional", "exclude": "links"}, "Use --exclude both"),
        ({"links": "wide.txt"}, "2 rows of 5 fields"),
        ({"links": "targets.csv"}, "two columns may be the target"),
        ({"negatives": 1}, "--negatives needs --links"),
        ({"direction": "out"}, "Partition the graph with --out-edges"),
        ({"weight": "born"}, "has t, w"),
        ({"time": "t"}, "Pass --before T for all, or --seed-times"),
        ({"time": "t", "before": "noon"}, "--before takes a number"),
        ({"time": "t", "seed_times": "short.txt"}, "1 time for 400 seeds"),
        ({"time": "t", "seed_times": "dates.txt"}, "line 2: '5/1/2024' is no ISO 8601 date"),
        ({"time": "t", "seed_times": "others.csv"}, "not the file of the seeds"),
        ({"links": "labelled.csv", "negatives": 1}, "links with the label 0"),
        ({"links": "unknown.csv"}, "line 2: node 999 is not in the graph"),
    ]:
        farhop.refuses("sample", shards(timed), fanout=2, out="b", saying=[saying], **options)
    gcn = {"model": AWKWARD / "models/gcn.safetensors", "weight": "w", "out": "s.npy"}
    farhop.refuses("infer", shards(timed), saying=["--weight is for sampled inference"], **gcn)
    farhop.refuses("infer", shards(timed), fanout=[2, 2], saying=["--gcn-norm batch"], **gcn)
    gcn |= {"weight": None, "links": "labelled.csv", "exclude": "links"}
    farhop.refuses("infer", shards(timed), fanout=[2, 2], saying=["--gcn-norm batch"], **gcn)


@pytest.mark.parametrize(
    ("value", "option", "saying"),
    [
        (-1, {"weight": "w"}, "edge 1 has the weight -1"),
        (np.nan, {"weight": "w"}, "edge 1 has the weight nan"),
        (np.nan, {"time": "w", "before": 1}, "a time that is NaN"),
    ],
)
def test_a_bad_value_is_refused(farhop, shards, value, option, saying):
    graph = Graph(np.array([[0, 1], [1, 0]]), np.arange(2), {}, {"w": np.array([1.0, value])})
    farhop.refuses("sample", shards(graph, 1), fanout=1, out="b", saying=[saying], **option)
