"""Samples are uniform, and depend on the graph, the options and the seed alone."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chisquare

from graphs import graph_of, renamed
from harness import THREE_RANKS, TWO_HOSTS, Layout
from reference import assert_same_batches, seeds_of

# Every run is seeded, so a test that passes once always does.
SIGNIFICANCE = 1e-3
OPTIONS = {"fanout": [5, 3, 2], "batch_size": 16, "seed": 7}


@pytest.mark.parametrize("with_replacement", [False, True])
def test_ranks_threads_hosts_and_parts_change_no_bit(farhop, shards, awkward, with_replacement):
    options = OPTIONS | {"replace": with_replacement}
    expected = farhop.sample(shards(awkward, 1), threads=1, **options)
    for parts, threads, on in [(2, 3, Layout()), (7, 2, THREE_RANKS), (4, 2, TWO_HOSTS)]:
        actual = farhop.sample(shards(awkward, parts), threads=threads, on=on, **options)
        assert_same_batches(actual, expected)


def test_nor_do_they_with_text_ids(farhop, shards, awkward):
    graph = renamed(awkward, [f"n{i}" for i in range(200)])
    expected = farhop.sample(shards(graph, 1), **OPTIONS)
    three_hosts = Layout(ranks=1, hosts=3)
    assert_same_batches(farhop.sample(shards(graph, 5), on=three_hosts, **OPTIONS), expected)


def test_local_order_depends_only_on_the_partitioning(farhop, shards, awkward):
    expected = farhop.sample(shards(awkward), order="local", threads=1, **OPTIONS)
    for on in THREE_RANKS, replace(TWO_HOSTS, ranks=1):
        actual = farhop.sample(shards(awkward), order="local", threads=2, on=on, **OPTIONS)
        assert_same_batches(actual, expected)


def test_the_seed_changes_the_draws_and_is_0_by_default(farhop, shards, awkward):
    default, zero, one = (farhop.sample(shards(awkward), fanout=[2], seed=s) for s in (None, 0, 1))
    assert_same_batches(default, zero)
    assert seeds_of(one) == seeds_of(zero)
    assert set(one[0]["e_id"]) != set(zero[0]["e_id"])


def fans(nodes, degree):
    """Node v has `degree` in-edges, whose ids are v * degree and those after it."""
    edges = [((v + k + 1) % nodes, v) for v in range(nodes) for k in range(degree)]
    return graph_of(edges, nodes, features=1)


def count_draws(batches, degree, fanout):
    """How often each choice of positions among a node's in-edges was drawn."""
    draws = np.concatenate([np.sort(batch["e_id"]).reshape(-1, fanout) for batch in batches])
    return Counter(map(tuple, (draws % degree).tolist()))


def assert_subsets_equally_likely(batches, degree, fanout):
    counts = count_draws(batches, degree, fanout)
    assert counts.keys() == set(itertools.combinations(range(degree), fanout))
    assert chisquare(list(counts.values())).pvalue > SIGNIFICANCE


@pytest.mark.parametrize(("degree", "fanout"), [(5, 2), (8, 4), (20, 19), (24, 2), (70, 1)])
def test_all_subsets_are_equally_likely_over_nodes(farhop, shards, degree, fanout):
    batches = farhop.sample(shards(fans(5000, degree), 1), fanout=[fanout], no_features=True)
    assert_subsets_equally_likely(batches, degree, fanout)


def test_all_subsets_are_equally_likely_over_batches(farhop, shards):
    batches = farhop.sample(
        shards(fans(50, 5)), [3] * 400, fanout=[2], batch_size=1, no_features=True, on=TWO_HOSTS
    )
    assert_subsets_equally_likely(batches, 5, 2)


def test_draws_with_replacement_are_uniform_and_independent(farhop, shards):
    nodes, degree, fanout = 5000, 4, 3
    batches = farhop.sample(shards(fans(nodes, degree), 1), fanout=[fanout], replace=True)
    counts = count_draws(batches, degree, fanout)
    ways = Counter(tuple(sorted(draw)) for draw in itertools.product(range(degree), repeat=fanout))
    expected = [nodes * ways[draw] / math.pow(degree, fanout) for draw in ways]
    assert chisquare([counts[draw] for draw in ways], expected).pvalue > SIGNIFICANCE
