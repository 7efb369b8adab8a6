"""OGB's heterogeneous folders, in the layouts of ogbn-mag and ogbl-biokg and the binary one."""

import gzip
import shutil

import numpy as np
import pytest

from stored_types import StoredTypes

COUNTS = {"paper": 4, "author": 3, "field_of_study": 2}
EDGES = {
    ("paper", "cites", "paper"): [(0, 1), (1, 0), (3, 3)],
    ("author", "writes-for", "paper"): [(1, 3), (0, 2)],
}
X = np.arange(8, dtype=np.float32).reshape(4, 2) / 8
YEARS, LABELS, WEIGHTS = [2010, 2011, 2019, 2012], [3, 0, 0, 1], [0.5, 0.25]


def save(folder, name, rows):
    path = folder / f"{name}.csv.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (",".join(map(str, np.atleast_1d(row))) + "\n" for row in rows)
    path.write_bytes(gzip.compress("".join(lines).encode()))


def save_tables(raw):
    save(raw, "num-node-dict", [list(COUNTS), list(COUNTS.values())])
    save(raw, "triplet-type-list", EDGES)
    save(raw, "nodetype-has-label", [list(COUNTS), [True, False, False]])
    for number, (kind, edges) in enumerate(EDGES.items()):
        relation = raw / "relations" / "___".join(kind)
        save(relation, "edge", edges)
        save(relation, "num-edge-list", [len(edges)])
        save(relation, "edge_reltype", [number] * len(edges))
    save(raw, "relations/author___writes-for___paper/edge-feat", WEIGHTS)
    save(raw, "node-feat/paper/node-feat", X)
    save(raw, "node-feat/paper/node_year", YEARS)
    save(raw, "node-label/paper/node-label", LABELS)


def save_archives(raw):
    raw.mkdir(parents=True)
    edges = {"___".join(kind): np.array(pairs).T for kind, pairs in EDGES.items()}
    np.savez(raw / "num_nodes_dict", **{name: [count] for name, count in COUNTS.items()})
    np.savez(raw / "num_edges_dict", **{name: [pairs.shape[1]] for name, pairs in edges.items()})
    np.savez(raw / "edge_index_dict", **edges)
    numbers = {name: [number] * edges[name].shape[1] for number, name in enumerate(edges)}
    np.savez(raw / "edge_reltype", **numbers)
    np.savez(raw / "edge_feat_dict", **{"author___writes-for___paper": np.float32(WEIGHTS)})
    np.savez(raw / "node_feat_dict", paper=X)
    np.savez(raw / "node_year", paper=YEARS)
    np.savez(raw / "node-label", paper=LABELS)


def cut(farhop, **options):
    options |= {"parts": 2, "out": "graph", "overwrite": True, "quiet": True}
    said = farhop.run("partition", edges="mag", **options).stderr
    return StoredTypes(farhop.folder / "graph"), said


@pytest.mark.parametrize(
    ("write", "reverses"), [(save_tables, "add_reverses"), (save_archives, "undirected")]
)
def test_a_folder_brings_its_types_tensors_and_splits(farhop, write, reverses):
    write(farhop.folder / "mag/raw")
    split = farhop.folder / "mag/split/time"
    save(split, "nodetype-has-split", [list(COUNTS), [True, False, False]])
    save(split, "paper/train", [3, 0])
    save(split, "paper/test", [2])
    graph, said = cut(farhop, **{reverses: True})
    assert said == ""
    assert {name: graph.ids(name) for name in graph.node_types} == {
        name: list(range(count)) for name, count in COUNTS.items()
    }
    for number, ((source, relation, target), edges) in enumerate(EDGES.items()):
        forward, backward = f"{source}__{relation}__{target}", f"{target}__rev_{relation}__{source}"
        assert graph.edges(forward) == dict(enumerate(edges))
        assert graph.edges(backward) == dict(enumerate(edge[::-1] for edge in edges))
        assert graph.rows(backward, "edge_reltype").tolist() == [number] * len(edges)
    assert len(graph.edge_types) == 4
    weights = graph.rows("author__writes-for__paper", "edge_attr")
    assert (weights.tolist(), weights.dtype) == (WEIGHTS, np.float32)
    expected = {"x": X.tolist(), "node_year": YEARS, "y": LABELS}
    expected |= {"train_mask": [1, 0, 0, 1], "test_mask": [0, 0, 1, 0]}
    assert {name: graph.rows("paper", name).tolist() for name in expected} == expected


def test_what_is_left_out_or_wrong_is_named(farhop):
    raw = farhop.folder / "mag/raw"
    save_tables(raw)
    (farhop.folder / "mag/split/random").mkdir(parents=True)
    farhop.write("mag/split/random/train.pt", ["a pickle"])
    save(raw, "node-feat/venue/node-feat", X)
    graph, said = cut(farhop)
    assert len(graph.edge_types) == 2
    assert "train.pt is left out" in said
    assert "venue/node-feat.csv.gz is left out" in said

    def refuses(*saying, **options):
        farhop.refuses("partition", edges="mag", parts=1, out="new", saying=saying, **options)

    shutil.rmtree(farhop.folder / "mag/split")
    shutil.rmtree(raw / "node-feat/venue")
    refuses("farhop attach", features=raw / "node-feat/paper/node-feat.csv.gz")
    save(raw, "relations/author___writes-for___paper/edge", [(1, 3), (3, 2)])
    refuses("edge.csv.gz, line 2: '3' matches no node of author")
    save(raw, "triplet-type-list", [("paper", "has_topic", "field_of_study")])
    refuses("paper___has_topic___field_of_study lacks edge.csv.gz")
    save(raw, "num-node-dict", [["paper"], [4], [5]])
    refuses("one graph")
