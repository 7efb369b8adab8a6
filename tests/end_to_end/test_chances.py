"""The random kinds of sampling draw with the chances that they should."""

from collections import Counter
from itertools import pairwise, permutations

import numpy as np
import pytest

from graphs import Graph, graph_of
from kinds import assert_fits
from serving import serve_files

DRAWS = 20_000


def star(**edge_data):
    """Edge i runs from node i + 1 to node 0."""
    [count] = {len(values) for values in edge_data.values()}
    edges = np.stack([np.arange(count) + 1, np.zeros(count, int)])
    data = {name: np.array(values, float) for name, values in edge_data.items()}
    return Graph(edges, np.arange(count + 1), {}, data)


def draws(farhop, graph, fanout, **options):
    """A row of edge ids for each of many trees from node 0."""
    options |= {"fanout": fanout, "disjoint": True, "batch_size": DRAWS}
    [batch] = farhop.sample(graph, [0] * DRAWS, **options)
    return batch["e_id"].reshape(DRAWS, fanout)


def in_turn(weights, count):
    """The chance of each sequence, if each draw is in proportion to the weights that are left."""
    chances = {}
    for picks in permutations(np.flatnonzero(weights).tolist(), count):
        left = [sum(w for i, w in enumerate(weights) if i not in picks[:k]) for k in range(count)]
        chances[picks] = np.prod([weights[i] for i in picks]) / np.prod(left)
    return chances


WEIGHTS = [3, 0, 1, 5, 1, 2]
# Too light ever to be drawn, but they make the list one that is searched and not read whole.
PADDING = [1e-30] * 300


@pytest.mark.parametrize("padding", [[], PADDING], ids=["short", "long"])
def test_weighted_draws(farhop, shards, padding):
    graph = shards(star(w=WEIGHTS + padding), 1)
    assert_fits(Counter(map(tuple, draws(farhop, graph, 3, weight="w"))), in_turn(WEIGHTS, 3))
    pairs = Counter(map(tuple, draws(farhop, graph, 2, weight="w", replace=True)))
    single = in_turn(WEIGHTS, 1)
    assert_fits(pairs, {a + b: single[a] * single[b] for a in single for b in single})


@pytest.mark.parametrize("light", [5, 300], ids=["short", "long"])
def test_huge_weights_starve_none(farhop, shards, light):
    graph = shards(star(w=[1e200, 1e100, *[1e-100] * light]), 1)
    picks = draws(farhop, graph, 3, weight="w")
    assert_fits(Counter(map(tuple, picks)), {(0, 1, i + 2): 1 / light for i in range(light)})


def test_temporal_draws_are_uniform_over_the_past(farhop, shards):
    times = [9, 0.1, 7, -2, 0.2, 0, -0.0]
    graph = star(t=times)
    graph.edge_data["t"] = graph.edge_data["t"].astype(np.float32)
    picks = draws(farhop, shards(graph, 1), 2, time="t", before=0.1)
    pairs = {frozenset(pair): 1 / 6 for pair in permutations([1, 3, 5, 6], 2)}
    assert_fits(Counter(map(frozenset, picks.tolist())), pairs)


@pytest.mark.parametrize("strict", [False, True], ids=["any", "strict"])
def test_negatives_are_uniform_over_pairs(farhop, shards, strict):
    edges = [(0, 1), (1, 0), (2, 2), (3, 1), (3, 1)]
    options = {"links": farhop.write("links.txt", ["0 1"] * 20), "negatives": 500, "fanout": 0}
    [batch] = farhop.sample(shards(graph_of(edges, 5), 2), strict_negatives=strict, **options)
    drawn = batch["n_id"][batch["edge_label_index"]][:, batch["edge_label"] == 0]
    pairs = {(a, b) for a in range(5) for b in range(5)} - set(edges if strict else [])
    assert_fits(Counter(map(tuple, drawn.T.tolist())), dict.fromkeys(pairs, 1 / len(pairs)))


def test_labor_gives_each_edge_its_chance_and_shares_the_neighbours(farhop, shards):
    """Node 0 has a list that is scanned, and node 1 has the same and more, which is searched."""
    edges = [(source, node) for node, end in [(0, 42), (1, 802)] for source in range(2, end)]
    requests = [{"op": "sample", "nodes": [0, 1], "seed": seed} for seed in range(3000)]
    graph = shards(graph_of(edges, 802), 2)
    [replies] = serve_files(farhop, graph, [requests], fanout=8, strategy="labor")
    counts = np.bincount([edge for reply in replies for edge in reply["e_id"]])
    for some in counts[:40], counts[40:]:
        assert some.sum() / len(replies) == pytest.approx(8, rel=0.02)
        assert_fits(Counter(dict(enumerate(some))), dict.fromkeys(range(len(some)), 1 / len(some)))
    for reply in replies:
        taken = set(reply["e_id"])
        assert {edge - 40 for edge in taken if 40 <= edge < 80} <= taken
    assert len({tuple(edge for edge in reply["e_id"] if edge < 40) for reply in replies}) > 2900


WALK_EDGES = [(0, 1), (1, 0), (1, 2), (2, 0), (1, 3), (3, 1), (2, 1), (0, 2), (1, 3), (3, 2)]
WALK_WEIGHTS = [1, 2, 3, 1, 1, 2, 0, 4, 2, 1]


def chance_of(walk, weight=None, p=1, q=1, restart=0):
    """Summed over which of the steps to the seed were restarts, after which a walk has no past."""
    pasts = {None: 1.0}
    for here, there in pairwise(walk):
        ahead = Counter({None: restart * sum(pasts.values()) * (there == walk[0])})
        for past, chance in pasts.items():
            odds = Counter()
            for (source, to), w in zip(WALK_EDGES, WALK_WEIGHTS, strict=True):
                near = past is None or (to, past) in WALK_EDGES
                bias = 1 / p if to == past else 1 if near else 1 / q
                odds[to] += (source == here) * (w if weight else 1) * bias
            ahead[here] += chance * (1 - restart) * odds[there] / odds.total()
        pasts = ahead
    return sum(pasts.values())


@pytest.mark.parametrize(
    "options",
    [{}, {"weight": "w"}, {"p": 4, "q": 0.5}, {"weight": "w", "p": 0.5, "q": 2, "restart": 0.3}],
    ids=["uniform", "weighted", "node2vec", "all-together"],
)
def test_walks(farhop, shards, options):
    graph = graph_of(WALK_EDGES, 4)
    graph.edge_data["w"] = np.array(WALK_WEIGHTS)
    common = {"nodes": farhop.write("start.txt", [0]), "length": 3, "walks": DRAWS, "out": "w.npy"}
    farhop.run("walk", shards(graph, 2, out_edges=True), direction="out", **common, **options)
    chances = {(0, *rest): chance_of((0, *rest), **options) for rest in np.ndindex(4, 4, 4)}
    walks = Counter(map(tuple, np.load(farhop.folder / "w.npy").tolist()))
    assert_fits(walks, {walk: chance for walk, chance in chances.items() if chance > 0})
