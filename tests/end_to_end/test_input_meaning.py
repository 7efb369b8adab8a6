"""Files as other tools write them give the graph that was meant, or a message that leads to it."""

import gzip
import json
import re
import shlex
import shutil
import subprocess
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from harness import ROOT
from stored_graph import cut, refusal, stored_edges, stored_rows

VECTORS = [[0.5, 0.1, 2.0], [0.2, 0.3, 1.0], [0.7, 0.9, 0.0]]
TRIANGLE = [(1, 2), (2, 3), (1, 3)]


@pytest.fixture
def case(farhop):
    def copy(name):
        shutil.copytree(ROOT / "tests/data/cases" / name, farhop.folder, dirs_exist_ok=True)

    return copy


def features(farhop):
    return [row for _, row in sorted(stored_rows(farhop, "x").items())]


def test_dates_become_seconds(farhop, case):
    case("dates-become-ranks")
    cut(farhop, "--edges iso.csv --edge-data time=iso.csv:date")
    (batch,) = farhop.sample("graph", [0], fanout=[-1], time="time", before=1612137600)
    assert batch["e_id"].tolist() == [0]
    words = "--edges us.csv --edge-data time=us.csv:date"
    assert "--date-format" in refusal(farhop, words)
    cut(farhop, f"{words} --date-format %m/%d/%Y")
    assert [time for *_, time in stored_edges(farhop, "time")] == [
        1567641600,
        1664928000,
        1614902400,
    ]


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "h", "s", "ms", "ns"])
def test_datetime64_becomes_seconds(farhop, unit):
    dates = np.array(["1969-12-31T23:59:59.5", "2021-06-05T10:30", "2000-02-29"], f"M8[{unit}]")
    np.save(farhop.folder / "t.npy", dates)
    np.savez(farhop.folder / "t.npz", t=dates.astype(dates.dtype.newbyteorder(">")))
    farhop.write("e.csv", ["1,2", "2,3", "1,3"])
    cut(farhop, "--edges e.csv --edge-data a=t.npy --edge-data b=t.npz")
    seconds = dates.astype("M8[s]").astype(int).tolist()
    assert [edge[2:] for edge in stored_edges(farhop, "a", "b")] == [(s, s) for s in seconds]


@pytest.mark.parametrize("column", ["4", "weight"])
def test_attributes_in_a_dictionary_are_columns(farhop, case, column):
    case("networkx-weights-become-ranks")
    cut(farhop, f"--edges g.edgelist --edge-data weight=g.edgelist:{column}")
    assert stored_edges(farhop, "weight") == [(1, 0, 10), (2, 0, 9), (3, 0, 100)]


def test_attributes_go_by_key(farhop):
    rows = ["a,b,{'w': np.float64(0.5), 'note': 'x, y'}", "b,c,{'note': 'z', 'w': 2}"]
    cut(farhop, f"--edges {farhop.write('g.txt', rows * 40)} --edge-data w=g.txt:w")
    assert stored_edges(farhop, "w") == [("a", "b", 0.5), ("b", "c", 2)] * 40


def test_numbers_with_a_unit_are_no_classes(farhop, case):
    case("units")
    assert "with a unit" in refusal(farhop, "--edges edges.csv --edge-data weight=edges.csv:amount")


def test_a_later_reverse_does_not_hide_an_earlier_edge(farhop, case):
    case("later-reverse")
    words = "--edges edges.csv --edge-data time=edges.csv:time"
    cut(farhop, f"{words} --undirected", warning="--add-reverses")
    cut(farhop, f"{words} --add-reverses")
    (batch,) = farhop.sample("graph", [0], fanout=[-1], time="time", before=50)
    assert batch["n_id"].tolist() == [0, 1]


def test_reverses_of_many_edges(farhop):
    rng = np.random.default_rng(0)
    edges, times = rng.integers(700, size=(140_000, 2)), rng.integers(3, size=140_000)
    np.save(farhop.folder / "e.npy", edges)
    np.save(farhop.folder / "t.npy", times)
    np.save(farhop.folder / "same.npy", edges.sum(axis=1))
    given = [(*edge, time) for edge, time in zip(edges.tolist(), times.tolist(), strict=True)]
    pairs, triples = {edge[:2] for edge in given}, set(given)
    unlike = sum((v, u) in pairs and (v, u, t) not in triples for u, v, t in given)
    cut(farhop, "--edges e.npy --edge-data t=t.npy --undirected", warning=f"{unlike:,} edges")
    cut(farhop, "--edges e.npy --edge-data t=same.npy --undirected")
    cut(farhop, "--edges e.npy --edge-data t=t.npy --add-reverses")
    assert sorted(stored_edges(farhop, "t")) == sorted(given + [(v, u, t) for u, v, t in given])


@pytest.mark.parametrize("file", ["ratings.csv", "out.members"])
def test_two_kinds_of_node_are_kept_apart_by_a_prefix(farhop, case, file):
    case("bipartite-ids-overlap")
    cut(farhop, f"--edges {file}", warning="--src-prefix")
    cut(farhop, f"--edges {file} --src-prefix u")
    assert stored_edges(farhop) == [("u1", "1"), ("u2", "1"), ("u1", "2"), ("u3", "2")]


@pytest.mark.parametrize(
    "header",
    [
        "follower,followee",
        "user_id,friend_id",
        "paper_id,cited_paper_id",
        "mentor_id,mentee_id",
        "protein1,protein2",
        "parent_id,child_id",
    ],
)
def test_names_of_roles_draw_no_warning(farhop, header):
    cut(farhop, "--edges " + farhop.write("e.csv", [header, "1,2", "2,3", "1,3"]))
    assert stored_edges(farhop) == TRIANGLE


GRID = ["(0, 0)", "(0, 1)", "(1, 1)"]


@pytest.mark.parametrize(
    ("name", "file", "edges"),
    [
        ("time-column-first", "contacts.tsv", [(11, 12), (12, 13), (11, 13), (13, 12)]),
        ("neo4j-id-spaces", "rels.csv", [(1, 2), (1, 3), (2, 4), (4, 1)]),
        ("tuples-in-brackets", "rdd", TRIANGLE),
        ("tuples-in-brackets", "grid.edgelist", [(GRID[u - 1], GRID[v - 1]) for u, v in TRIANGLE]),
        ("ragged-rows", "mixed.edgelist", [(5, 7), (7, 9), (5, 9)]),
        ("ragged-rows", "g.adjlist", [(7, 3), (7, 5), (7, 9), (3, 5), (5, 9)]),
        ("spark-partition-by", "edges", [(0, 1), (0, 2), (2, 1)]),
    ],
)
def test_edges_of_other_tools(farhop, case, name, file, edges):
    case(name)
    cut(farhop, f"--edges {file}")
    assert stored_edges(farhop) == edges


def test_an_adjacency_matrix_is_not_taken_for_edges(farhop, case):
    case("adjacency-matrix-as-edges")
    edges = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 0)]
    cut(farhop, "--edges matrix.txt", warning="--format matrix")
    cut(farhop, "--edges matrix.txt --format matrix")
    assert stored_edges(farhop) == edges
    assert "--format matrix" in refusal(farhop, "--edges matrix.csv")
    cut(farhop, "--edges matrix.csv --format matrix")
    assert stored_edges(farhop) == [("PQRS"[u], "PQRS"[v]) for u, v in edges]


def test_the_column_that_has_the_edges_ids_is_advised(farhop, case):
    case("wrong-id-column-advice")
    words = "--edges edges.csv --features nodes.csv:days"
    said = refusal(farhop, words)
    assert "--id-column new_id" in said
    assert "--fill-missing" not in said
    cut(farhop, f"{words} --fill-missing", warning="none of its ids")
    cut(farhop, f"{words} --id-column new_id")
    assert stored_rows(farhop, "x") == {0: [6], 1: [7], 2: [5]}


def test_a_dimacs_file_is_converted_as_advised(farhop, case):
    case("dimacs-advice")
    said = refusal(farhop, "--edges road.gr")
    assert "--header" not in said
    command = re.search("awk.*txt", said)[0].replace("FILE", "road.gr")
    subprocess.run(["sh", "-c", command], cwd=farhop.folder, check=True, timeout=10)
    cut(farhop, "--edges edges.txt")
    assert stored_edges(farhop) == TRIANGLE


def test_a_vector_in_one_column(farhop, case):
    case("vector-in-one-column")
    farhop.write("brackets.csv", ["id,x", *(f"{i},{row}" for i, row in enumerate(VECTORS))])
    farhop.write("semicolons.csv", ["id,x", "0,0;1;0", "1,1;0;0", "2,1;1;0"])
    bits = [[0, 1, 0], [1, 0, 0], [1, 1, 0]]
    files = {"nodes.csv": VECTORS, "colons.tsv": VECTORS, "brackets.csv": VECTORS}
    for file, rows in (files | {"nodes.tsv": bits, "semicolons.csv": bits}).items():
        cut(farhop, f"--edges edges.csv --features {file}:2 --id-column 1")
        np.testing.assert_array_equal(features(farhop), np.float32(rows))
    words = "--edges edges.csv --features pairs.csv:2 --id-column 1"
    cut(farhop, words, warning="--separator x=comma")
    cut(farhop, f"{words} --separator x=comma")
    assert features(farhop) == [[1, 5], [2, 7], [0, 3]]
    cut(farhop, f"{words} --separator x=none")
    np.testing.assert_array_equal(features(farhop), np.float32([[1.5], [2.7], [0.3]]))


@pytest.mark.parametrize("option", ["", "--id-column 1"])
def test_word2vecs_format(farhop, case, option):
    case("word2vec-embeddings")
    cut(farhop, f"--edges edges.txt --features nodes.emb {option}")
    rows = [[0.5, 0.6, 0.7, 0.8], [0.1, 0.2, 0.3, 0.4], [0.9, 0.1, 0.2, 0.3]]
    np.testing.assert_array_equal(features(farhop), np.float32(rows))


def test_an_edge_tensor_from_several_files(farhop, case):
    case("edge-data-of-two-files")
    np.save(farhop.folder / "a.npy", [5, 6])
    np.save(farhop.folder / "b.npy", [7, 8])
    farhop.write("c.csv", ["time,note", "7,u", "8,v"])
    for a, b in ("a.csv:time", "b.csv:time"), ("a.csv:3", "c.csv:1"), ("a.npy", "b.npy"):
        cut(farhop, f"--edges a.csv b.csv --edge-data time={a} --edge-data time={b}")
        assert stored_edges(farhop, "time") == [(0, 1, 5), (0, 2, 6), (2, 1, 7), (2, 3, 8)]


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_sparse_matrices_as_edges_and_features(farhop, form):
    adjacency = scipy.sparse.random(300, 300, 0.005, form, np.float32, random_state=0)
    x = scipy.sparse.random(300, 500, 0.02, form, random_state=1)
    scipy.sparse.save_npz(farhop.folder / "a.npz", adjacency)
    scipy.sparse.save_npz(farhop.folder / "x.npz", x, compressed=False)
    cut(farhop, "--edges a.npz --features x.npz")
    assert sorted(stored_edges(farhop, "weight")) == sorted(
        zip(*scipy.sparse.find(adjacency), strict=True)
    )
    np.testing.assert_array_equal(features(farhop), x.toarray().astype(np.float32))


def test_a_sparse_matrix_with_a_wrong_index_is_refused(farhop):
    rng = np.random.default_rng(0)
    for key in ["indices", "indptr", "shape"] * 6:
        arrays = {"data": [1, 1, 1], "indices": [1, 2, 2], "indptr": [0, 2, 3, 3], "shape": [3, 3]}
        arrays[key][rng.integers(len(arrays[key]))] = rng.choice([-1, 4, 1 << 40])
        np.savez(farhop.folder / "g.npz", format="csr", **arrays)
        assert "g.npz" in refusal(farhop, "--edges g.npz")


def test_sparse_matrices_under_a_prefix(farhop):
    arrays = {"data": [1, 1, 1], "indices": [1, 2, 2], "indptr": [0, 2, 3, 3], "shape": [3, 3]}
    np.savez(farhop.folder / "g.npz", **{f"adj_{key}": value for key, value in arrays.items()})
    cut(farhop, "--edges g.npz:adj --first-id 1")
    assert stored_edges(farhop) == sorted(TRIANGLE)
    assert farhop.info("graph")["tensors"] == {}


@pytest.mark.parametrize("size", [512, 16384])
def test_hdf5_with_a_user_block(farhop, size):
    with h5py.File(farhop.folder / "g.h5", "w", userblock_size=size) as file:
        file["edges"] = TRIANGLE
    with (farhop.folder / "g.h5").open("r+") as file:
        file.write("0,1\n" * (size // 4))
    cut(farhop, "--edges g.h5")
    assert stored_edges(farhop) == TRIANGLE


def test_formats_that_are_not_read_are_named(farhop):
    folder = farhop.folder
    scipy.io.savemat(folder / "MATLAB", {"edges": TRIANGLE})
    with zipfile.ZipFile(folder / "Excel", "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    with h5py.File(folder / "lzf", "w") as file:
        file.create_dataset("edges", data=np.zeros((500, 2), int), compression="lzf")
    texts = {
        "encrypted Parquet": b"PARE\x15\x04\x15\x30\0\0PARE",
        "GraphML": b'<?xml version="1.0"?>\n<graphml xmlns="x">\n<graph/></graphml>',
        "GML": b'Creator "someone"\ngraph\n[\n  node\n  [\n    id 0\n  ]\n]\n',
        "Pajek": b'*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2\n',
        "DOT": b"digraph G {\n a -> b;\n}\n",
        "JSON": b"[[0, 1], [1, 2]]",
        "UTF-16": "0,1\n".encode("utf-16"),
        "tar": gzip.compress(b"a".ljust(257, b"\0") + b"ustar\0"),
    }
    for name, content in texts.items():
        (folder / name).write_bytes(content)
    for name in ["MATLAB", "Excel", "lzf", *texts]:
        (folder / name).rename(folder / "input")
        assert name in refusal(farhop, "--edges input")
    cut(farhop, "--edges " + farhop.write("genes.txt", ["PAR1 ORC1", "ORC1 BZh"]))
    assert stored_edges(farhop) == [("PAR1", "ORC1"), ("ORC1", "BZh")]


def test_parquet_is_refused_with_the_cure_that_fits_the_build(farhop):
    """tests/pyg/check_parquet.py has the files that are read."""
    (farhop.folder / "input").write_bytes(b"PAR1\x15\x04\x15\x30\0\0PAR1")
    has_arrow = json.loads(farhop.run("doctor", json=True).stdout)["arrow"] is not None
    cure = "Copy or save it again" if has_arrow else "-DFARHOP_PARQUET=ON"
    assert cure in refusal(farhop, "--edges input")
    (farhop.folder / "lake/_delta_log").mkdir(parents=True)
    assert "Delta Lake" in refusal(farhop, "--edges lake")


def test_an_ogb_folder_keeps_its_types_and_names_what_it_leaves_out(farhop):
    (farhop.folder / "ogb/raw").mkdir(parents=True)
    tables = {
        "edge": ["0,1", "1,0", "2,2"],
        "edge-feat": ["0.5,1", "0.25,1", "2,1"],
        "node-label": ["1", "nan", "0"],
        "num-node-list": [3],
        "num-edge-list": [3],
    }
    for name, rows in tables.items():
        farhop.write(f"ogb/raw/{name}.csv", rows)
    cut(farhop, "--edges ogb --add-reverses")
    attributes = farhop.info("graph")["tensors"]["edge_attr"]
    assert (attributes["dtype"], attributes["shape"]) == ("float32", [6, 2])
    assert stored_edges(farhop, "edge_attr")[-2:] == [(2, 2, [2, 1])] * 2
    farhop.write("ogb/raw/graph-label.csv", [1])
    cut(farhop, "--edges ogb", warning="graph-label.csv is left out")


def test_attach_reads_dates_and_warns_too(farhop):
    farhop.write("e.csv", ["src,dst,day,size", "1,2,01.02.1970,5 m", "2,3,02.01.1970,10 m"])
    cut(farhop, "--edges e.csv")
    words = "--edge-data t=e.csv:day --edge-data size=e.csv:size --date-format %d.%m.%Y --quiet"
    assert "with a unit" in farhop.run("attach", "graph", *shlex.split(words)).stderr
    (batch,) = farhop.sample("graph", [2], fanout=[-1])
    assert batch["t"].tolist() == [31 * 86400]
