"""Refusals of options, arrays and seed files. Doing as each message says gives the right result."""

import gzip
import re
import subprocess

import h5py
import numpy as np
import pytest
import scipy.sparse

from harness import TIME_LIMIT, read_batches
from stored_graph import cut, refusal, stored_edges

EDGES = [(0, 1), (1, 2), (2, 0), (3, 0)]
X = np.arange(8, dtype=np.float32).reshape(4, 2)
MATRIX = scipy.sparse.coo_matrix((np.ones(4), np.transpose(EDGES)), shape=(4, 4))
MARKET = ["%%MatrixMarket matrix coordinate {} general", "4 4 4"]
TABLES = {
    "rest.csv": ["4.0,5.0", "6.0,7.0"],
    "dated": ["src,dst,day", *(f"{u},{v},01/02/2021" for u, v in EDGES)],
    "counted": [0, 5, 6, 7, 8],
    # Assignments
    "parts": [0] * 4,
    "few": [0] * 3,
    "pairs": ["0,0"] * 4,
    "ones": [1] * 4,
    # Seeds
    "one": [1],
    "unclear": ["a,b", "1,2"],
    "named": ["node_id,b", "1,2"],
    "numbered": ["Unnamed: 0,", "0,"],
    "flags": [0, 1, 0, 0],
    "typo": ["1x", 1],
    "wide": ["1,", "1,", "2,3"],
    "stranger": [9],
    "link": ["0,1"],
    "judged": ["src,dst,label", "0,1,0"],
    # The seeds' times
    "once": [1],
    "twice": [1, 1],
    "soon": ["soon"],
    "when": ["a,when", "7,1"],
}


@pytest.fixture
def files(farhop):
    farhop.write("e", [f"{u},{v}" for u, v in EDGES])
    arrays = {"e": np.array(EDGES), "x": X, "top": X[:2], "rest": X[2:], "wide": np.ones((2, 3))}
    arrays |= {"dense": MATRIX.toarray(), "one": np.float32(1), "flags": np.array(EDGES) > 0}
    arrays |= {"huge": np.array(EDGES, np.uint64) + np.uint64(2**63), "nan": np.array([np.nan])}
    arrays |= {
        "short": np.ones(3, bool),
        "ints": np.array([0, 1, 0, 0]),
        "cube": np.ones((2, 2, 2), int),
    }
    arrays |= {"mask": np.array([0, 1, 0, 0], bool), "one_id": np.array([1]), "link": [[0], [1]]}
    arrays |= {"square": [[0, 1], [2, 3]], "parts": [0] * 4}
    for name, array in arrays.items():
        np.save(farhop.folder / f"{name}.npy", array)
    scipy.sparse.save_npz(farhop.folder / "dia.npz", MATRIX.todia())
    scipy.sparse.save_npz(farhop.folder / "csr.npz", MATRIX.tocsr())
    with h5py.File(farhop.folder / "a.h5", "w") as file:
        file["one"], file["x"] = 1.0, X
    for kind, value in ("complex", " 1 0"), ("pattern", ""):
        entries = [f"{u + 1} {v + 1}{value}" for u, v in EDGES]
        farhop.write(f"{kind}.mtx", [MARKET[0].format(kind), MARKET[1], *entries])
    for name, rows in TABLES.items():
        farhop.write(name, rows)
    (farhop.folder / "empty").mkdir()
    return farhop


DATED = "--edges dated --edge-data time=dated:day --date-format"
TIMED = "--nodes one --time t --seed-times"


@pytest.mark.parametrize(
    ("wrong", "saying", "right"),
    [
        ("--edges dense.npy", "save_npz", "--edges csr.npz"),
        ("--edges dia.npz", "tocsr()", "--edges csr.npz"),
        ("--edges complex.mtx", "pattern matrix", "--edges pattern.mtx"),
        ("--edges flags.npy", "int64", "--edges e.npy"),
        ("--edges huge.npy", "text file", "--edges e"),
        ("--edges e.npy:edges", "Leave out :edges", "--edges e.npy"),
        ("--edges empty", "Name a file", "--edges e"),
        ("--edges e --features one.npy", "Save an array", "--edges e --features x.npy"),
        ("--edges e --features a.h5:one", "Save an array", "--edges e --features a.h5:x"),
        (
            "--edges e --features top.npy wide.npy",
            "all the same",
            "--edges e --features top.npy rest.npy",
        ),
        (
            "--edges e --features top.npy rest.csv",
            "one format",
            "--edges e --features top.npy rest.npy",
        ),
        ("--edges e --features pattern.mtx", ".npy file", "--edges e --features x.npy"),
        (
            "--edges e --features x.npy --labels top.npy",
            "each node",
            "--edges e --features x.npy --labels ints.npy",
        ),
        (
            "--edges e --features parts --classes x",
            "--node-data",
            "--edges e --node-data k=parts --classes k",
        ),
        ("--edges e --assignment few", "each node", "--edges e --assignment parts"),
        ("--edges e --assignment pairs", "one part a line", "--edges e --assignment parts"),
        (
            "--edges e --assignment parts --method metis",
            "Leave out --method",
            "--edges e --assignment parts",
        ),
        ("--edges e --assignment ones", "from 0", "--edges e --assignment parts"),
        ("--edges e --assignment ints.npy", "from 0", "--edges e --assignment parts.npy"),
        ("--edges e --assignment empty", "Name a file", "--edges e --assignment parts"),
        ("--edges e --scratch absent", "name another", "--edges e --scratch empty"),
        ("", "--edges is needed", "--edges e"),
        (
            "--edges e --features x.npy --labels counted",
            "--header NAME=yes",
            "--edges e --features x.npy --labels counted --header y=yes",
        ),
        (f"{DATED} %m/%d", "%m/%d/%Y", f"{DATED} %m/%d/%Y"),
        (f"{DATED} %m/%d/%Y%Z", "Use %z", f"{DATED} %m/%d/%Y"),
    ],
)
def test_partition(files, wrong, saying, right):
    assert saying in refusal(files, wrong)
    cut(files, right)
    first = 1 if "mtx" in right else 0
    assert sorted(stored_edges(files)) == [(u + first, v + first) for u, v in EDGES]


@pytest.mark.parametrize(
    ("wrong", "saying", "right"),
    [
        ("--nodes short.npy", "each node", "--nodes mask.npy"),
        ("--nodes ints.npy", "astype(bool)", "--nodes mask.npy"),
        ("--nodes cube.npy", "one dimension", "--nodes one_id.npy"),
        ("--nodes unclear", "node_id", "--nodes named"),
        ("--nodes numbered", "row numbers and nothing else", "--nodes one"),
        ("--nodes wide", "several fields", "--nodes one"),
        ("--nodes flags", "List the ids", "--nodes one"),
        ("--nodes flags", "boolean .npy", "--nodes mask.npy"),
        ("--nodes typo", "Use the ids", "--nodes one"),
        ("--nodes stranger", "Use the ids", "--nodes one"),
        ("--nodes named:c", "a name, or a number", "--nodes named:1"),
        ("--links cube.npy", "(2, E)", "--links link.npy"),
        ("--links square.npy", "Save it as text", "--links link"),
        ("--links link:1", "FILE:2,3", "--links link:1,2"),
        ("--links judged --negatives 1", "Leave out --negatives", "--links judged"),
        ("--nodes one --time t", "--before T", "--nodes one --time t --before 1"),
        (f"{TIMED} when", "Name their column", f"{TIMED} when:when"),
        (f"{TIMED} when:c", "a name, or a number", f"{TIMED} when:2"),
        (f"{TIMED} soon", "Give a number", f"{TIMED} once"),
        (f"{TIMED} twice", "one for each", f"{TIMED} once"),
        (
            "--nodes one_id.npy --time t --seed-times nan.npy",
            "every seed a time",
            "--nodes one_id.npy --time t --seed-times one_id.npy",
        ),
    ],
)
def test_seeds(files, wrong, saying, right):
    cut(files, "--edges e --edge-data t=ints.npy")
    options = {"fanout": [1], "out": "batches"}
    assert saying in files.run("sample", "graph", *wrong.split(), status=2, **options).stderr
    files.run("sample", "graph", *right.split(), **options)
    [batch] = read_batches(files.folder / "batches")
    assert batch["n_id"][batch["seed_index"]].tolist() == ([0, 1] if "link" in right else [1])


def test_attach(files):
    cut(files, "--edges e")
    assert "--edge-data" in files.run("attach", "graph", status=2).stderr
    assert (
        "one row for each" in files.run("attach", "graph", edge_data="w=top.npy", status=2).stderr
    )
    files.run("attach", "graph", edge_data="w=ints.npy")
    files.run("sample", "graph", nodes="one_id.npy", fanout=[-1], weight="w", discard=True)
    assert "edges/default/tensors/w" in (files.folder / "graph/manifest.json").read_text()


@pytest.mark.parametrize(
    ("wrong", "saying", "right"),
    [
        ("top.npy", "one row for each node", "ints.npy"),
        ("counted --header yes", "--header x=yes", "counted --header y=yes"),
        ("ints.npy --scratch absent", "name another", "ints.npy --scratch empty"),
    ],
)
def test_attached_labels(files, wrong, saying, right):
    cut(files, "--edges e")
    files.refuses("attach", "graph", "--labels", *wrong.split(), saying=[saying])
    files.run("attach", "graph", "--labels", *right.split())
    files.run("pull", "graph", tensor="y", out="y.npy")
    labels = [0, 1, 0, 0] if "ints" in right else [5, 6, 7, 8]
    assert np.load(files.folder / "y.npy").tolist() == labels


@pytest.mark.parametrize("method", ["", "--method metis"])
def test_the_memory_that_is_advised_is_enough(files, method):
    said = refusal(files, f"--edges e --memory 1M {method}")
    cut(files, f"--edges e {method} " + re.search("Pass (--memory .*) or more", said)[1])
    assert stored_edges(files) == EDGES


def test_a_number_of_parts_in_the_advised_range(files):
    files.refuses("partition", edges="e", parts=0, out="graph", saying=["--parts", "1 to"])
    files.run("partition", edges="e", parts=1, out="graph")
    assert stored_edges(files) == EDGES


def test_an_assignment_is_unpacked_as_advised(files):
    packed = files.folder / "cut.npy.gz"
    packed.write_bytes(gzip.compress((files.folder / "parts.npy").read_bytes()))
    assert "gunzip" in refusal(files, "--edges e --assignment cut.npy.gz")
    subprocess.run(["gunzip", packed], check=True, timeout=TIME_LIMIT)
    cut(files, "--edges e --assignment cut.npy")
    assert stored_edges(files) == EDGES


@pytest.mark.parametrize(
    ("words", "file", "saying"),
    [
        ("--edges e --assignment", "parts.npy", "a pipe or a device"),
        ("--edges", "csr.npz", "a pipe"),
    ],
)
def test_an_array_that_cannot_come_through_a_pipe(files, words, file, saying):
    command = [files.program, "partition", *words.split(), "/dev/stdin", "--parts=1", "--out=g"]
    content = (files.folder / file).read_bytes()
    piped = subprocess.run(
        command, input=content, cwd=files.folder, capture_output=True, timeout=TIME_LIMIT
    )
    assert piped.returncode == 2
    assert saying in piped.stderr.decode()
    cut(files, f"{words} {file}")
    assert stored_edges(files) == EDGES
