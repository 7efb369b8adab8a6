"""`serve` and the Python loaders give what the commands do on a graph with types."""

import shutil

import numpy as np
import pytest

from harness import Layout, read_batches
from serving import serve_files
from typed_graphs import assert_same

RATES = "user", "rates", "item"
TWO_HOSTS = Layout(ranks=1, hosts=2)


@pytest.fixture
def graph(farhop, shards, shop):
    return shutil.copytree(shards(shop), farhop.folder / "graph")


def by_paths(reply):
    return {
        f"{domain}/{kind}/{name}": array
        for domain in ("nodes", "edges")
        for kind, arrays in reply[domain].items()
        for name, array in arrays.items()
    }


def test_requests_name_their_types(farhop, graph, shop):
    items, links = shop.ids["item"][:4], shop.pairs(RATES)[100:104]
    requests = [
        {"op": "sample", "nodes": items, "node_type": "item", "fanout_of": {"rates": [1, "all"]}},
        {"op": "sample", "links": links, "edge_type": "user__rates__item", "negatives": 1},
        {"op": "walk", "nodes": items, "metapath": ["rev_rates", "rates"], "length": 3},
        {"op": "pull", "nodes": shop.ids["user"][:2], "tensor": "x"},
        {"op": "pull", "nodes": items, "tensor": "x", "node_type": "item"},
        {"op": "sample", "nodes": items},
        {"op": "sample", "links": links},
        {"op": "sample", "nodes": [], "fanout_of": [1, 1]},
    ]
    options = {"fanout": [3, 2], "node_type": "user", "cache": "4K", "on": TWO_HOSTS}
    first, second = serve_files(farhop, graph, [requests] * 2, **options)
    assert first == second

    options = {"fanout": [3, 2], "tensors": "n_id"}
    expected = farhop.sample(graph, items, node_type="item", fanout_of="rates=1,all", **options)
    assert_same([by_paths(first[0])], expected)
    farhop.write("links.csv", ["source,target", *(f"{a},{b}" for a, b in links)])
    expected = farhop.sample(graph, links="links.csv", edge_type="rates", negatives=1, **options)
    assert_same([by_paths(first[1])], expected)
    nodes = farhop.write("items.txt", items)
    farhop.run("walk", graph, nodes=nodes, metapath="rev_rates,rates", length=3, out="walks.csv")
    rows = (farhop.folder / "walks.csv").read_text().replace('"', "").splitlines()[1:]
    assert first[2]["walks"] == [row.rstrip(",").split(",")[1:] for row in rows]
    assert first[3]["rows"] == shop.node_data["user"]["x"][:2].tolist()
    assert first[4]["rows"] == shop.node_data["item"]["x"][:4].tolist()
    assert f"user {items[0]} is not in the graph" in first[5]["error"]
    assert "edge-type" in first[6]["error"]
    assert '"fanout_of" takes' in first[7]["error"]


def test_a_request_overrides_the_fanouts_and_may_not_turn_a_metapath(farhop, graph, shop):
    sample = {"op": "sample", "node_type": "item", "nodes": shop.ids["item"][:1]}
    walk = {"op": "walk", "nodes": [], "metapath": ["follows"], "length": 1, "direction": "in"}
    requests = [sample, sample | {"fanout": [3]}, walk]
    [replies] = serve_files(farhop, graph, [requests], fanout=[0, 0], fanout_of="rates=2,0")
    counts = [reply["edges"]["user__rates__item"]["num_sampled_edges"] for reply in replies[:2]]
    assert counts == [[2, 0], [3]]
    assert "goes along" in replies[2]["error"]


def test_each_type_saves_its_own_tensor_of_a_name(farhop, graph, shop):
    push = {"op": "push", "tensor": "emb"}
    requests = [
        push | {"node_type": "user", "nodes": shop.ids["user"][3:4], "rows": [[1, 2]]},
        push | {"node_type": "item", "nodes": shop.ids["item"][5:6], "rows": [[7]]},
        {"op": "save"},
    ]
    new = "--new-tensor", "user.emb:2", "--new-tensor", "item.emb:1"
    [_, replies] = serve_files(farhop, graph, [[], requests], *new, on=TWO_HOSTS)
    assert replies[2]["saved"] == ["user.emb", "item.emb"]
    for kind, place, row in ("user", 3, [1, 2]), ("item", 5, [7]):
        farhop.run("pull", graph, tensor="emb", node_type=kind, out=f"{kind}.npy")
        expected = np.zeros((len(shop.ids[kind]), len(row)))
        expected[place] = row
        assert np.array_equal(np.load(farhop.folder / f"{kind}.npy"), expected)


def load_every_kind(items, links):
    import farhop

    cache = farhop.Cache("6K", [3, 2], "user")
    graph = farhop.open("graph", time_attr="time", weight_attr="weight", cache=cache)
    fanouts = dict.fromkeys(graph.edge_types, (3, 2)) | {RATES: [1, 0]}
    loaders = [
        farhop.NeighborLoader(graph, fanouts, "user", batch_size=16, shuffle=True),
        farhop.NeighborLoader(
            graph, [3, 2], ("item", items), [40] * 9, time_attr="time", batch_size=4
        ),
        farhop.NeighborLoader(
            graph, [3, 2], ("item", np.arange(30) < 9), weight_attr="weight", batch_size=4
        ),
        farhop.LinkNeighborLoader(
            graph,
            [3, 2],
            (RATES, list(zip(*links, strict=True))),
            neg_sampling="triplet",
            batch_size=4,
        ),
    ]
    return [list(loader.arrays()) for loader in loaders]


def test_loaders_give_the_batches_of_sample(farhop, python, graph, shop):
    items, links = shop.ids["item"][:9], shop.pairs(RATES)[100:109]
    farhop.write("items.txt", items)
    farhop.write("links.csv", ["source,target", *(f"{a},{b}" for a, b in links)])
    farhop.write("times.txt", [40] * 9)
    commands = [
        "--node-type user --fanout-of rates=1,0 --batch-size 16 --shuffle --seed-columns input_id",
        "--node-type item --nodes items.txt --time time --seed-times times.txt --batch-size 4"
        " --seed-columns input_id,seed_time",
        "--node-type item --nodes items.txt --weight weight --batch-size 4 --seed-columns input_id",
        "--edge-type rates --links links.csv --negatives 1 --negative-mode triplet --batch-size 4"
        " --seed-columns input_id",
    ]
    ranks = python.call(load_every_kind, items, links, on=Layout(ranks=1, hosts=3))
    for number, command in enumerate(commands):
        farhop.run("sample", graph, *command.split(), fanout=[3, 2], out=f"out{number}")
        for loaded in ranks:
            assert_same(loaded[number], read_batches(farhop.folder / f"out{number}"))


def use_the_graph(user, item):
    import farhop

    graph = farhop.open("graph", new_tensors={("item", "emb"): 2})
    assert graph.num_features == {"user": 3, "item": 5, "tag": 2, "shop": 0, "ghost": 0}
    assert (graph.num_nodes_dict["user"], graph.num_edges_dict[RATES]) == (40, 200)
    assert graph.metadata()[1][:2] == [RATES, ("item", "rev_rates", "user")]
    assert graph.tensors[RATES, "stamp"].of_edges
    graph.push("emb", [item], [[1, 2]], "item")
    assert graph.pull("emb", [item], "item").tolist() == [[1, 2]]
    assert graph.save() == ["item.emb"]
    path = [RATES, "rev_rates"]
    [batch] = farhop.WalkLoader(graph, 2, ("user", [user]), metapath=path).arrays()
    assert batch["walks"][0][0] == str(user)
    refused = {
        "node_type takes one of": lambda: graph.pull("x", [user]),
        "no node tensor 'emb' of user": lambda: graph.pull("emb", [user], "user"),
        "give a node type": lambda: farhop.NeighborLoader(graph, [1], [user]),
        "no node type 'users'": lambda: farhop.NeighborLoader(graph, [1], "users"),
        "lacks the edge type": lambda: farhop.NeighborLoader(graph, {RATES: [1]}, "user"),
        "give an edge type": lambda: farhop.LinkNeighborLoader(graph, [1], [[user], [item]]),
        "goes along": lambda: farhop.WalkLoader(graph, 2, [user], metapath=path, direction="in"),
        "item nothing is not": lambda: farhop.LinkNeighborLoader(
            graph, [1], [list(RATES), [[user], ["nothing"]]]
        ),
        "no rank has all": lambda: farhop.LinkNeighborLoader(graph, [1], RATES),
        "40 nodes of user": lambda: farhop.NeighborLoader(graph, [1], ("user", [True] * 30)),
    }
    for message, call in refused.items():
        with pytest.raises(ValueError, match=message):
            call()


def test_an_open_graph_knows_its_types(python, graph, shop):
    python.run(use_the_graph, shop.ids["user"][0], shop.ids["item"][0])
